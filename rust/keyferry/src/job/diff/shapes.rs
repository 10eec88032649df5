//! The distance between what two files show, where no vertex has a lasting partner: the Hausdorff
//! distance of their visible vertices at sample times. No pairing could do better, so it is a lower
//! bound.

use glam::DVec3;
use kdtree::KdTree;
use kdtree::distance::squared_euclidean;
use rayon::prelude::*;

use super::matching::{Part, Side};
use crate::measure::{CURVE_POINTS, Deviation};
use crate::scene::body::Bounds;
use crate::schedule::{JUMP_SECONDS, Schedule};

/// Each time costs two searches for every vertex.
const MOST_TIMES: usize = 600;

/// Times spread over the schedule, each clear of the jumps, about whose moment two files may
/// disagree. Never empty.
pub(super) fn steady_times(schedule: &Schedule) -> Vec<f64> {
    let is_steady = |time: &f64| {
        let next = schedule.jumps.partition_point(|jump| jump.end + 2.0 * JUMP_SECONDS < *time);
        schedule.jumps.get(next).is_none_or(|jump| *time < jump.start - 2.0 * JUMP_SECONDS)
    };
    let middles = schedule.times.windows(2).map(|two| f64::midpoint(two[0], two[1]));
    let times: Vec<f64> = middles.filter(is_steady).collect();
    if times.is_empty() { vec![schedule.times[0]] } else { times }
}

pub(super) fn deviation(sides: &[Side<'_>; 2], schedule: &Schedule) -> Deviation {
    let parts = sides.each_ref().map(Side::surfaces);
    let all = steady_times(schedule);
    let times: Vec<f64> = all.iter().copied().step_by(all.len().div_ceil(MOST_TIMES)).collect();
    let at = |&time: &f64| {
        let shown = [0, 1].map(|side| visible_points(&sides[side], &parts[side], time));
        let [ours, theirs] = [0, 1].map(|side| (farthest(&shown[side], &shown[1 - side]), side));
        let ((distance, part), side) = if theirs.0.0 > ours.0.0 { theirs } else { ours };
        let part = parts[side]
            .get(part)
            .map(|part| sides[side].scene.label(part.node))
            .unwrap_or_default();
        Deviation { distance, time, part, ..Deviation::default() }
    };
    let samples: Vec<Deviation> = times.par_iter().map(at).collect();
    let duration = schedule.times[schedule.times.len() - 1];
    let worst_in = |slot: usize| {
        let from = |slot: usize| {
            times.partition_point(|&time| time < duration * slot as f64 / CURVE_POINTS as f64)
        };
        let first = from(slot).min(times.len() - 1);
        samples[first..from(slot + 1).max(first + 1)]
            .iter()
            .map(|sample| sample.distance as f32)
            .fold(0.0, f32::max)
    };
    let curve = (0..CURVE_POINTS).map(worst_in).collect();
    Deviation { curve, ..samples.into_iter().fold(Deviation::default(), Deviation::max) }
}

/// Each with the index of its part.
fn visible_points(side: &Side<'_>, parts: &[Part], time: f64) -> Vec<(DVec3, usize)> {
    let (pose, mut placed, mut points) = (side.player.at(time), Vec::new(), Vec::new());
    for (index, part) in parts.iter().enumerate().filter(|(_, part)| pose.visible[part.node.0]) {
        part.body.place(&pose, &mut placed);
        points.extend(placed.iter().map(|&point| (point, index)));
    }
    points
}

/// How far the loneliest of `points` is from `others`, and its part.
fn farthest(points: &[(DVec3, usize)], others: &[(DVec3, usize)]) -> (f64, usize) {
    let mut tree = KdTree::new(3);
    others.iter().for_each(|(other, _)| _ = tree.add(other.to_array(), ()));
    // As when measuring an export, what shows on one side only is off by its radius.
    let radius = Bounds::of(points.iter().map(|(point, _)| *point)).diagonal() / 2.0;
    let gap = |&(point, part): &(DVec3, usize)| {
        let nearest = tree.nearest(&point.to_array(), 1, &squared_euclidean).unwrap_or_default();
        (nearest.first().map_or(radius, |(squared, _)| squared.sqrt()), part)
    };
    points.iter().map(gap).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}
