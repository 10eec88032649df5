//! Finds the point that a part turns about, where that is not its origin.
//!
//! A car on a roundabout needs a keyframe every few degrees if its origin travels, and one if that
//! stands in the middle.

use glam::{DMat3, DVec3};

use super::{Isometry, Series};

/// How much a part's axes must vary, as a mean square. A turn of about 20° does; less would put the
/// pivot far away.
const LEAST_SWING: f64 = 0.02;

/// The point of a part's space that stays within `slack` metres of one place in its parent's,
/// unless the origin does.
pub(super) fn find(
    parent: &Series<Isometry>,
    world: &Series<Isometry>,
    count: usize,
    slack: f64,
) -> Option<DVec3> {
    let local = |sample: usize| parent[sample].inverse() * world[sample];
    let stays = |point: DVec3| {
        let in_world = |sample: usize| world[sample].translation + world[sample].rotation * point;
        let in_parent = |sample: usize| {
            parent[sample].rotation.conjugate() * (in_world(sample) - parent[sample].translation)
        };
        let first = in_parent(0);
        (1..count).all(|sample| in_parent(sample).distance_squared(first) <= slack * slack)
    };
    if world.is_constant() || stays(DVec3::ZERO) {
        return None;
    }
    // Least squares on `p + R·c`, as it departs from its mean.
    let poses =
        || (0..count).map(local).map(|pose| (DMat3::from_quat(pose.rotation), pose.translation));
    let mean = |sum: (DMat3, DVec3)| (sum.0 / count as f64, sum.1 / count as f64);
    let add = |a: (DMat3, DVec3), b: (DMat3, DVec3)| (a.0 + b.0, a.1 + b.1);
    let (turn, place) = mean(poses().fold((DMat3::ZERO, DVec3::ZERO), add));
    let terms = poses()
        .map(|(r, p)| (r - turn, p - place))
        .map(|(r, p)| (r.transpose() * r, r.transpose() * p));
    let (normal, pull) = mean(terms.fold((DMat3::ZERO, DVec3::ZERO), add));
    let swing = normal.diagonal().element_sum();
    // Along a fixed axis any point would do, and this picks the nearest.
    let pivot = -(normal + DMat3::IDENTITY * swing * 1e-8).inverse() * pull;
    (swing > LEAST_SWING && stays(pivot)).then_some(pivot)
}
