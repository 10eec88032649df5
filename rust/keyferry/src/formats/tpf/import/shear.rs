//! Matrices that no translation, rotation and scale can rebuild: a little shear is dropped, more
//! takes two nodes.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::tpf::track::gap;
use crate::limits;
use crate::scene::{Interpolation, NodeId, Property, Track, Transform};
use crate::schedule::JUMP_SECONDS;

/// Keys are never made closer than this, in seconds.
const FINEST: f64 = JUMP_SECONDS / 10.0;

/// A pose, and the turn inside it that lets it shear.
type Split = (Transform, DQuat);

/// The pose nearest to a matrix. It changes smoothly with the matrix, which sampling needs;
/// favouring the longest axis would not, since rounding decides between axes of equal length.
pub(super) fn nearest_pose(matrix: &DAffine3, previous: &Transform) -> Transform {
    let lengths = DVec3::from_array([0, 1, 2].map(|axis| matrix.matrix3.col(axis).length()));
    let mut axes = matrix.matrix3 * DMat3::from_diagonal(lengths.recip());
    if !axes.is_finite() || axes.determinant().abs() < 0.01 {
        return Transform::from_affine_near(matrix, previous);
    }
    // Newton's iteration for the polar decomposition.
    for _ in 0..8 {
        axes = (axes + axes.inverse().transpose()) * 0.5;
    }
    Transform::from_affine_near(
        &DAffine3 { matrix3: axes * DMat3::from_diagonal(lengths), ..*matrix },
        previous,
    )
}

/// Motion that shears, as a stretched node around one that only turns.
pub(super) struct Sheared<'a> {
    /// The outer and the inner.
    pub(super) nodes: [NodeId; 2],
    pub(super) matrix: &'a dyn Fn(f64) -> DAffine3,
    pub(super) reach: f64,
    pub(super) tolerance: f64,
}

impl Sheared<'_> {
    /// The two nodes are measured together. Where a matrix stretches alike along two axes, its
    /// split is arbitrary and may leap, and only the product of the halves is smooth.
    pub(super) fn bake(
        &self,
        mut knots: Vec<f64>,
        jumps: &[f64],
        log: &mut Diagnostics,
    ) -> Result<Vec<Track>, Refused> {
        knots.extend(jumps.iter().map(|jump| (jump - FINEST).max(0.0)));
        let mut pending: Vec<f32> = knots.into_iter().map(|time| time as f32).collect();
        pending.sort_by(|a, b| b.total_cmp(a));
        pending.dedup();
        let mut keys: Vec<(f32, Split)> = Vec::new();
        while let Some(&end) = pending.last() {
            limits::SAMPLES.check(keys.len(), log)?;
            let (start, from) = keys.last().copied().unwrap_or((end, Split::default()));
            let to = Transform::from_sheared(&(self.matrix)(end.into()), &from);
            let middle = f32::midpoint(start, end);
            let strays = |share: f64| {
                let exact = (self.matrix)(f64::from(start) + f64::from(end - start) * share);
                gap(&blend(&from, &to, share), &exact, self.reach) > self.tolerance
            };
            if f64::from(end - start) > 2.0 * FINEST
                && start < middle
                && middle < end
                && [0.25, 0.5, 0.75].into_iter().any(strays)
            {
                pending.push(middle);
            } else {
                keys.push((end, to));
                pending.pop();
            }
        }
        let times: Vec<f32> = keys.iter().map(|(time, _)| *time).collect();
        let track = |node: NodeId, property: Property, value: &dyn Fn(&Split) -> Vec<f64>| {
            let values: Vec<f32> = keys
                .iter()
                .flat_map(|(_, split)| value(split))
                .map(|number| number as f32)
                .collect();
            Track::new(node, property, Interpolation::Linear, times.clone(), values)
        };
        let [outer, inner] = self.nodes;
        Ok(vec![
            track(outer, Property::Translation, &|split| split.0.translation.to_array().into()),
            track(outer, Property::Rotation, &|split| split.0.rotation.to_array().into()),
            track(outer, Property::Scale, &|split| split.0.scale.to_array().into()),
            track(inner, Property::Rotation, &|split| split.1.to_array().into()),
        ])
    }
}

/// As glTF plays the two nodes.
fn blend((a, a_inner): &Split, (b, b_inner): &Split, share: f64) -> DAffine3 {
    let outer = Transform {
        translation: a.translation.lerp(b.translation, share),
        rotation: a.rotation.slerp(b.rotation, share),
        scale: a.scale.lerp(b.scale, share),
    };
    outer.to_affine() * DAffine3::from_quat(a_inner.slerp(*b_inner, share))
}
