//! Key reduction under a bound, in world space, on every vertex at every time.
//!
//! [`plan`] picks keys quickly, and [`rounding`] how many bits they get, both from an estimate of
//! the error. [`bound`] then plays the result beside the source, and wherever it strays too far the
//! plan is made again with less room. So the promise rests on `bound` alone, and on the
//! [`limb`]s that it is given.

mod algebra;
mod bound;
mod clip_job;
mod clip_set;
mod company;
mod curve;
mod extents;
mod grid;
mod lanes;
mod limb;
mod lossless;
mod morph;
mod plan;
mod reach;
pub(crate) mod rounding;
mod spans;
#[cfg(test)]
mod tests;

use self::clip_job::{ClipJob, Request};
pub(crate) use self::clip_set::{ClipSet, StillChannels};
use self::extents::Extents;
pub(crate) use self::extents::largest;
use self::lanes::Width;
pub(crate) use self::reach::Details;
use self::reach::Reach;
use self::rounding::Storage;
use crate::diagnostic::codes;
use crate::measure::Deviation;
use crate::scene::body::Ball;
use crate::scene::{Clip, Property, Scene};

codes! {
    /// Keys that the tolerance would allow to go were kept. Usually the file would have grown: each
    /// thinned track needs its own list of times, which can cost more than a few keys save. Try a
    /// larger `--tolerance`, or `--set pack=meshopt` for a file that is compressed already. Clips
    /// that move GPU instances keep their keys at any tolerance.
    NOT_REDUCED = Note "not-reduced";
}

/// The properties that make up a pose.
const POSE: [Property; 3] = [Property::Translation, Property::Rotation, Property::Scale];
/// Keys stay well short of half a turn apart, where a spin would lose its direction.
const LARGEST_TURN: f64 = 150.0_f64.to_radians();

/// What a clip that plays alone must keep to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// Farthest any vertex may stray from the clip's tracks, in metres.
    pub(crate) tolerance: f64,
    /// Radians between neighbouring linear rotation keys. Up to 90°, larger steps of the source
    /// are split as well.
    pub(crate) largest_turn: f64,
    /// Whether a track that only repeats the rest pose keeps one key, instead of going.
    pub(crate) keeps_tracks: bool,
}

impl Goal {
    pub(crate) fn within(tolerance: f64) -> Self {
        Self { tolerance, largest_turn: LARGEST_TURN, keeps_tracks: false }
    }
}

/// Reduces the clips of one valid scene: one by one, or as a [`ClipSet`].
pub(crate) struct Reducer<'a> {
    reach: Reach<'a>,
    width: Width,
}

impl<'a> Reducer<'a> {
    pub(crate) fn new(scene: &'a Scene) -> Self {
        Self::with_details(scene, Details::default())
    }

    pub(crate) fn with_details(scene: &'a Scene, details: Details) -> Self {
        Self { reach: Reach::of(scene, details), width: Width::widest() }
    }

    /// The clip with fewer keys. Keys are only removed, never changed. A track that holds still
    /// gets one key, or none if that is the rest pose. Cubic curves, the edges of stepped tracks,
    /// the clip's length and the set of trees that it animates are kept.
    pub(crate) fn reduce(&self, clip: &Clip, goal: Goal) -> Clip {
        let request = Request {
            reach: &self.reach,
            clip: &lossless::tidy(clip, goal.largest_turn),
            foreign_tracks: Vec::new(),
            rooms: &vec![goal.tolerance; self.reach.scene.nodes.len()],
            is_dispensable: &|_| !goal.keeps_tracks,
            largest_turn: goal.largest_turn,
            storage: Storage::Floats,
            width: self.width,
        };
        let (mut reduced, _) = request.reduce();
        reduced.hold_until(clip.last_key());
        reduced
    }

    /// In each node's space, a ball around the vertices that it moves, however the clips morph them.
    pub(crate) fn balls(&self) -> Vec<Ball> {
        let scene = self.reach.scene;
        let extents = Extents::of(&self.reach, scene.clips.iter().flat_map(|clip| &clip.tracks));
        self.reach.grown_balls(&extents, &vec![0.0; scene.nodes.len()])
    }

    /// How far `result`, a clip on the same nodes, strays from `clip`. Hidden parts count as shown,
    /// and a jump is given no time. Far quicker than `measure`, and a little more cautious.
    pub(crate) fn deviation(&self, clip: &Clip, result: &Clip) -> Deviation {
        clip_job::deviation(&self.reach, clip, result, self.width)
    }
}
