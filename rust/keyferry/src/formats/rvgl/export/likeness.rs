//! A quick estimate of how far apart two poses of a tree are. It finds periods and copies; the
//! replay then proves them.

use glam::DAffine3;

use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Pose, Scene};
use crate::schedule::{JUMP_SECONDS, Schedule};

/// Morph weights this close count as the same.
const SAME_WEIGHT: f64 = 0.01;

/// Shares of a clip to look at first. They fall in step with no period.
pub(super) fn probes(count: usize) -> impl Iterator<Item = f64> {
    (1..=count).map(|index| (index as f64 * 0.618_033_988_749_895).fract())
}

/// Whether a time is so near a jump that it could be on either side.
pub(super) fn is_at_jump(schedule: &Schedule, time: f64) -> bool {
    let next = schedule.jumps.partition_point(|jump| jump.end + JUMP_SECONDS < time);
    schedule.jumps.get(next).is_some_and(|jump| jump.start - JUMP_SECONDS <= time)
}

/// For each of `nodes`, which list parents first: how far the geometry that it carries lies from it
/// in `pose`, in metres. The nodes in `movers` carry their own.
pub(super) fn reaches(
    scene: &Scene,
    nodes: &[NodeId],
    movers: &[bool],
    pose: &Pose,
    shell: f64,
) -> Vec<f64> {
    let mut reaches = vec![shell; scene.nodes.len()];
    let mut points = Vec::new();
    let origin = |node: NodeId| pose.world[node.0].translation;
    for &node in nodes.iter().rev() {
        Body::of(scene, node).place(pose, &mut points);
        if let Some(skin) = scene[node].skin {
            let size = Bounds::of(points.iter().copied()).diagonal();
            scene[skin]
                .joints
                .iter()
                .for_each(|joint| reaches[joint.0] = size.max(reaches[joint.0]));
            reaches[node.0] = 0.0;
            continue;
        }
        let distances = points.iter().map(|point| point.distance(origin(node)));
        reaches[node.0] = distances.fold(reaches[node.0], f64::max);
        if let Some(parent) = scene[node].parent.filter(|_| !movers[node.0]) {
            let through = origin(parent).distance(origin(node)) + reaches[node.0];
            reaches[parent.0] = reaches[parent.0].max(through);
        }
    }
    nodes.iter().map(|node| reaches[node.0]).collect()
}

/// A node of each of two poses.
#[derive(Clone, Copy)]
pub(super) struct Counterparts {
    pub(super) nodes: [NodeId; 2],
    /// In metres; 0 for a skinned mesh, whose own pose means nothing.
    pub(super) reach: f64,
}

/// About the farthest that a point is, in metres, from where `second_from_first` puts its
/// counterpart. Infinite if they differ in visibility or morph weights.
pub(super) fn gap(
    [first, second]: [&Pose; 2],
    second_from_first: &DAffine3,
    counterparts: &[Counterparts],
) -> f64 {
    let gap = |&Counterparts { nodes: [a, b], reach }: &Counterparts| {
        let weight = |weights: &[f64], index: usize| weights.get(index).copied().unwrap_or(0.0);
        let weights = [&first.weights[a.0], &second.weights[b.0]];
        let is_morphed = (0..weights[0].len().max(weights[1].len())).any(|index| {
            (weight(weights[0], index) - weight(weights[1], index)).abs() > SAME_WEIGHT
        });
        if first.visible[a.0] != second.visible[b.0] || is_morphed {
            return f64::INFINITY;
        } else if !first.visible[a.0] || reach == 0.0 {
            return 0.0;
        }
        let (a, b) = (*second_from_first * first.world[a.0], second.world[b.0]);
        let turned = |axis: usize| {
            let (a, b) = (a.matrix3.col(axis), b.matrix3.col(axis));
            a.distance(b) / a.length().max(b.length()).max(1e-12)
        };
        a.translation.distance(b.translation) + reach * (0..3).map(turned).fold(0.0, f64::max)
    };
    counterparts.iter().map(gap).fold(0.0, f64::max)
}
