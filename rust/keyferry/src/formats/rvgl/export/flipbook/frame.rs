//! One still mesh of a flipbook.

use glam::{DAffine3, DQuat, DVec3, Vec3};

use crate::rig::{Cut, Piece};
use crate::scene::{Pose, Primitive, Scene};

/// A cut in the shape that it has in `pose`. Morph targets hold only positions, so its normals are
/// turned as its faces are; otherwise no light would play on a waving flag.
pub(super) fn freeze(
    cut: &Cut,
    scene: &Scene,
    pose: &Pose,
    carrier_from_world: &DAffine3,
) -> Piece {
    let mut piece = cut.bake(scene, pose, carrier_from_world);
    if cut.body.morphs.is_empty() {
        return piece;
    }
    let mut unmorphed = pose.clone();
    unmorphed.weights[cut.node.0].fill(0.0);
    let unmorphed = cut.bake(scene, &unmorphed, carrier_from_world);
    for (primitive, before) in piece.primitives.iter_mut().zip(&unmorphed.primitives) {
        let turns = facings(before).into_iter().zip(facings(primitive));
        let turned = |(&normal, (from, to)): (&[f32; 3], (Option<DVec3>, Option<DVec3>))| {
            let turn =
                from.zip(to).map_or(DQuat::IDENTITY, |(a, b)| DQuat::from_rotation_arc(a, b));
            (turn * Vec3::from(normal).as_dvec3()).as_vec3().to_array()
        };
        primitive.normals = primitive.normals.iter().zip(turns).map(turned).collect();
    }
    piece
}

/// For each vertex, the mean direction of the faces around it.
fn facings(primitive: &Primitive) -> Vec<Option<DVec3>> {
    let mut sums = vec![DVec3::ZERO; primitive.positions.len()];
    for triangle in primitive.triangles.iter() {
        for &vertex in triangle {
            sums[vertex as usize] += primitive.area_of(triangle);
        }
    }
    sums.into_iter().map(DVec3::try_normalize).collect()
}
