//! What a node carries, reduced to a box, so that a change of its matrix can be told in metres.

use glam::{DAffine3, DVec3};

use crate::scene::body::{Body, Bounds};
use crate::scene::{Player, Scene};

/// The box, in a node's space, around all that moves with it.
#[derive(Clone, Debug)]
pub(super) struct Extent {
    bounds: Bounds,
    /// The longest offset of each morph target.
    morphs: Vec<f64>,
}

impl Extent {
    /// Of every node; one that carries nothing gets a shell of radius `shell`.
    pub(super) fn of_all(scene: &Scene, shell: f64) -> Vec<Self> {
        let mut all = vec![Self { bounds: Bounds::EMPTY, morphs: Vec::new() }; scene.nodes.len()];
        for body in scene.node_ids().map(|id| Body::of(scene, id)) {
            let longest = |offsets: &Vec<DVec3>| {
                offsets.iter().map(|offset| offset.length()).fold(0.0, f64::max)
            };
            all[body.node].morphs = body.morphs.iter().map(longest).collect();
            for (index, &point) in body.points.iter().enumerate() {
                let influences = body.influences.get(index).map_or(&[][..], Vec::as_slice);
                let joints = influences.iter().map(|&(joint, _)| body.joints[joint]);
                for (node, bind) in
                    joints.chain(influences.is_empty().then_some((body.node, DAffine3::IDENTITY)))
                {
                    let shapes =
                        body.morphs.iter().map(|offsets| point + offsets[index]).chain([point]);
                    all[node].bounds =
                        all[node].bounds.with(shapes.map(|point| bind.transform_point3(point)));
                }
            }
        }
        let rest = Player::new(scene, None).at(0.0);
        for (node, extent) in
            all.iter_mut().enumerate().filter(|(_, extent)| extent.bounds == Bounds::EMPTY)
        {
            extent.bounds = Bounds::of(Body::shell(node, &rest.world[node], shell).points);
        }
        all
    }

    /// The longest vector that `matrix` makes of a point in the box.
    pub(super) fn farthest(&self, matrix: &DAffine3) -> f64 {
        let centre = matrix.transform_point3((self.bounds.min + self.bounds.max) / 2.0);
        let half = (self.bounds.max - self.bounds.min) / 2.0;
        let [x, y, z] = [0, 1, 2].map(|axis| matrix.matrix3.col(axis) * half[axis]);
        let squared = |arm: DVec3| {
            centre.length_squared() + arm.length_squared() + 2.0 * centre.dot(arm).abs()
        };
        [x + y + z, x + y - z, x - y + z, x - y - z]
            .map(squared)
            .into_iter()
            .fold(0.0, f64::max)
            .sqrt()
    }

    /// How far morph weights that differ by `change` move a point of a node at `world`.
    pub(super) fn morphed(&self, world: &DAffine3, change: impl Fn(usize) -> f64) -> f64 {
        let moved: f64 = self
            .morphs
            .iter()
            .enumerate()
            .map(|(target, reach)| reach * change(target).abs())
            .sum();
        if moved == 0.0 {
            0.0
        } else {
            moved * (0..3).map(|axis| world.matrix3.col(axis).length()).fold(0.0, f64::max)
        }
    }
}

pub(super) fn difference(a: &DAffine3, b: &DAffine3) -> DAffine3 {
    DAffine3 { matrix3: a.matrix3 - b.matrix3, translation: a.translation - b.translation }
}
