//! Key reduction under a bound, in world space, on every vertex at every time.
//!
//! [`plan`] picks keys quickly, from an estimate of the error. [`bound`] then plays the result
//! beside the source, and wherever it strays too far the plan is made again with less room. So the
//! promise rests on `bound` alone.

mod bound;
mod curve;
mod grid;
mod lanes;
mod limb;
mod lossless;
mod morph;
mod plan;
mod reach;
mod spans;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use self::curve::{Change, Curves};
use self::grid::Grid;
use self::limb::Limb;
use self::lossless::Anchors;
use self::reach::Reach;
use crate::diagnostic::codes;
use crate::measure::Deviation;
use crate::scene::{Clip, Property, Scene, Track};

codes! {
    /// Keys that the tolerance would allow to go were kept. Usually the file would have grown: each
    /// thinned track needs its own list of times, which can cost more than a few keys save. Try a
    /// larger `--tolerance`. Clips that move GPU instances keep their keys at any tolerance.
    NOT_REDUCED = Note "not-reduced";
}

/// The share of the tolerance that a protected node may stray by.
const PROTECTED_SHARE: f64 = 0.1;
/// The share of the tolerance that the first plan aims at. The rest is for what happens between its
/// samples.
const AIM: f32 = 0.95;
/// Plans to try before a limb keeps its keys.
const ATTEMPTS: usize = 8;
/// Times multiplied by parts in one limb, above which it keeps its keys. Planning takes 16 bytes
/// for each.
const LARGEST_PLAN: usize = 24_000_000;

/// What a reduced clip must keep to.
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
    /// Keys stay well short of half a turn apart, where a spin would lose its direction.
    pub(crate) fn within(tolerance: f64) -> Self {
        Self { tolerance, largest_turn: 150.0_f64.to_radians(), keeps_tracks: false }
    }
}

/// Reduces the clips of one valid scene.
pub(crate) struct Reducer<'a> {
    reach: Reach<'a>,
}

impl<'a> Reducer<'a> {
    pub(crate) fn new(scene: &'a Scene) -> Self {
        Self { reach: Reach::of(scene) }
    }

    /// What a relative tolerance is a share of, in metres.
    pub(crate) fn diagonal(&self) -> f64 {
        self.reach.diagonal
    }

    /// The clip with fewer keys, and how far it strays. Keys are only removed, never changed. A
    /// track that holds still gets one key, or none if that is the rest pose. Cubic curves, the
    /// edges of stepped tracks, the clip's length and the set of trees that it animates are
    /// kept.
    pub(crate) fn reduce_and_measure(&self, clip: &Clip, goal: Goal) -> (Clip, Deviation) {
        let mut tracks: Vec<Track> =
            clip.tracks.iter().map(|track| lossless::tidy(track, goal.largest_turn)).collect();
        let source = Curves::of(self.reach.scene, &clip.tracks);
        let morphing = morph::reduce(&self.reach, &source, &mut tracks, goal.tolerance);
        let tidy = Curves::of(self.reach.scene, &tracks);
        let goal = Goal {
            tolerance: goal.tolerance - morphing / strictest_share(self.reach.scene),
            ..goal
        };
        let limbs = Limb::all(&self.reach, &source, &tidy);
        let anchors = Anchors::of(&self.reach, &tracks);
        let job =
            Job { source: &source, tidy: &tidy, anchors: &anchors, goal, duration: clip.duration };
        let (changes, deviations): (Vec<_>, Vec<_>) =
            limbs.par_iter().map(|limb| job.reduce(limb)).unzip();
        let mut kept: Vec<Option<Track>> = tracks.iter().cloned().map(Some).collect();
        changes
            .into_iter()
            .flatten()
            .for_each(|change| kept[tidy.index(change.track)] = change.thinned);
        let mut reduced = Clip { tracks: kept.into_iter().flatten().collect(), ..clip.clone() };
        reduced.hold_until(clip.last_key());
        (reduced, total(deviations, morphing))
    }

    /// [`Reducer::reduce_and_measure`], for a format that measures its output in its own way.
    pub(crate) fn reduce(&self, clip: &Clip, goal: Goal) -> Clip {
        self.reduce_and_measure(clip, goal).0
    }

    /// How far `result`, a clip on the same nodes, strays from `clip`. Hidden parts count as shown,
    /// and a jump is given no time. Far quicker than `measure`, and a little more cautious.
    pub(crate) fn deviation(&self, clip: &Clip, result: &Clip) -> Deviation {
        let [source, result] =
            [clip, result].map(|clip| Curves::of(self.reach.scene, &clip.tracks));
        let of_limb = |limb: &Limb| {
            let grid = Grid::of(limb, &[&source, &result], clip.duration);
            bound::errors(limb, &source, &result, &grid).deviation(&grid, self.reach.scene)
        };
        let deviations = Limb::all(&self.reach, &source, &result).par_iter().map(of_limb).collect();
        total(deviations, morph::error(&self.reach, &source, &result))
    }
}

/// The reduction of one clip's poses.
struct Job<'a> {
    source: &'a Curves<'a>,
    /// The source after the steps that lose nothing.
    tidy: &'a Curves<'a>,
    anchors: &'a Anchors,
    goal: Goal,
    duration: f64,
}

impl<'a> Job<'a> {
    fn reduce(&self, limb: &Limb) -> (Vec<Change<'a>>, Deviation) {
        let Self { source, tidy, goal, .. } = *self;
        let grid = Grid::of(limb, &[source, tidy], self.duration);
        let mut room = vec![AIM; grid.times.len()];
        let attempts =
            if limb.parts.len().saturating_mul(room.len()) <= LARGEST_PLAN { ATTEMPTS } else { 0 };
        for attempt in 1..=attempts {
            let changes = plan::plan(limb, self, &grid, &room);
            let errors = bound::errors(limb, source, &tidy.changed(&changes), &grid);
            if errors.demands().all(|demand| demand <= goal.tolerance) {
                return (changes, errors.deviation(&grid, source.scene));
            }
            // A new plan has other keys and so other peaks. Each is more careful everywhere, so
            // that this ends.
            let caution = 1.0 - 0.03 * attempt as f32;
            room.iter_mut().for_each(|room| *room *= caution);
            for (stretch, demand) in
                errors.demands().enumerate().filter(|(_, demand)| *demand > goal.tolerance)
            {
                room[stretch..][..2]
                    .iter_mut()
                    .for_each(|room| *room *= caution * (goal.tolerance / demand) as f32);
            }
        }
        (Vec::new(), bound::errors(limb, source, tidy, &grid).deviation(&grid, source.scene))
    }
}

/// The share of the tolerance that something which moves every part may take.
fn strictest_share(scene: &Scene) -> f64 {
    if scene.nodes.iter().any(|node| node.protected) { PROTECTED_SHARE } else { 1.0 }
}

/// The worst of the limbs, with what morph weights may add anywhere.
fn total(limbs: Vec<Deviation>, morphing: f64) -> Deviation {
    let mut worst = limbs.into_iter().fold(Deviation::default(), Deviation::max);
    worst.distance += morphing;
    worst.curve.resize(crate::measure::CURVE_POINTS, 0.0);
    worst.curve.iter_mut().for_each(|point| *point += morphing as f32);
    worst
}

/// The properties that make up a pose.
const POSE: [Property; 3] = [Property::Translation, Property::Rotation, Property::Scale];
