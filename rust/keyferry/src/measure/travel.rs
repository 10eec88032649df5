//! How far a part moves, as opposed to how far it strays.

use std::collections::BTreeSet;

use glam::{DAffine3, DVec3};

use crate::scene::body::Body;
use crate::scene::{Playback, Pose};

/// The golden ratio's multiples fall in step with no rhythm of the clip.
const GOLDEN: f64 = 0.618_033_988_749_895;
/// Evenly spread vertices that stand for a mesh that bends.
const BENDING_POINTS: usize = 128;

/// A few points of a part, watched from the frame that it moves against.
pub(crate) struct Probe {
    body: Body,
    /// An entry of the pose; `None` for the world.
    frame: Option<usize>,
}

impl Probe {
    pub(crate) fn new(body: &Body, points: &[usize], frame: Option<usize>) -> Self {
        Self { body: body.select(points), frame }
    }

    /// The points of a body that are likely to move the most.
    pub(crate) fn points_of(body: &Body) -> Vec<usize> {
        let mut chosen = BTreeSet::new();
        for direction in DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            chosen.extend(greatest(&body.points, |point| point.dot(direction)));
        }
        for offsets in &body.morphs {
            chosen.extend(greatest(offsets, DVec3::length_squared));
        }
        if !body.influences.is_empty() {
            let count = body.points.len();
            chosen.extend((0..count).step_by(count.div_ceil(BENDING_POINTS)));
        }
        chosen.into_iter().collect()
    }
}

fn greatest(points: &[DVec3], key: impl Fn(DVec3) -> f64) -> Option<usize> {
    (0..points.len()).max_by(|&a, &b| key(points[a]).total_cmp(&key(points[b])))
}

/// So many times of a clip. What [`travels`] finds at them is never too much, and costs little.
pub(crate) fn glimpses(duration: f64, count: usize) -> Vec<f64> {
    (0..count).map(|index| duration * (index as f64 * GOLDEN).fract()).collect()
}

/// For each probe, the greatest distance between two places of one of its points, in metres. Times
/// at which it is hidden do not count.
pub(crate) fn travels(playback: &dyn Playback, probes: &[&Probe], times: &[f64]) -> Vec<f64> {
    let mut paths = vec![Path::default(); probes.len()];
    let mut pose = Pose::default();
    let mut points = Vec::new();
    for &time in times.iter().take_while(|_| !probes.is_empty()) {
        playback.pose(time, &mut pose);
        for (probe, path) in probes.iter().zip(&mut paths) {
            if pose.visible[probe.body.node] {
                probe.body.place(&pose, &mut points);
                path.visit(&points, probe.frame.map_or(DAffine3::IDENTITY, |it| pose.world[it]));
            }
        }
    }
    paths.iter().map(Path::longest).collect()
}

/// Where the points of a probe have been, in its frame.
#[derive(Clone, Default)]
struct Path {
    /// For each point, the two places farthest apart so far.
    ends: Vec<[DVec3; 2]>,
    /// The frame at its largest, which turns its units into metres.
    world_from_frame: Option<DAffine3>,
}

impl Path {
    fn visit(&mut self, points: &[DVec3], world_from_frame: DAffine3) {
        let volume = |matrix: &DAffine3| matrix.matrix3.determinant().abs();
        if !volume(&world_from_frame).is_normal() {
            return;
        }
        if self.world_from_frame.is_none_or(|known| volume(&known) < volume(&world_from_frame)) {
            self.world_from_frame = Some(world_from_frame);
        }
        let frame_from_world = world_from_frame.inverse();
        let places = points.iter().map(|&point| frame_from_world.transform_point3(point));
        if self.ends.is_empty() {
            self.ends.extend(places.map(|place| [place; 2]));
            return;
        }
        for (ends, place) in self.ends.iter_mut().zip(places) {
            let [first, second] = ends.map(|end| end.distance_squared(place));
            if first.max(second) > ends[0].distance_squared(ends[1]) {
                ends[usize::from(first > second)] = place;
            }
        }
    }

    fn longest(&self) -> f64 {
        let in_metres = self.world_from_frame.unwrap_or_default();
        let length = |[from, to]: &[DVec3; 2]| in_metres.transform_vector3(*to - *from).length();
        self.ends.iter().map(length).fold(0.0, f64::max)
    }
}
