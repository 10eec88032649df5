//! Fits each clip's keys to the parts that it moves, more finely until the allowance is met.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;
use rayon::prelude::*;

use super::Export;

use super::keys::TrackFitter;
use super::offset::{Matching, MovedPart, Offsets};
use super::rest::Rest;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::formats::tpf::events::{self, State, Timing};
use crate::formats::tpf::model::Model;
use crate::formats::tpf::playback::{Shapes, largest_scale};
use crate::formats::tpf::track::Keys;
use crate::measure::Deviation;
use crate::reduce::{Goal, Reducer};
use crate::scene::{Clip, NodeId};

/// The share of the tolerance for dropping source keys, which only the first attempt does.
const REDUCTION_SHARE: f64 = 0.35;
/// The share of the tolerance for each track, attempt by attempt. The errors of nested parts add
/// up.
const TRACK_SHARES: [f64; 5] = [0.6, 0.4, 0.15, 0.05, 0.01];
/// Metres that an offset may be from none at all, for rounding in the source.
const STILL: f64 = 2e-5;

/// A model ready for motion.
pub(super) struct Animator<'a> {
    pub(super) export: &'a Export<'a>,
    pub(super) model: &'a Model,
    pub(super) rest: &'a Rest,
    /// For each level of detail.
    pub(super) shapes: Vec<Shapes>,
    /// Where a level has several, each clip uses the first that it moves.
    pub(super) matchings: Vec<Matching>,
    /// For each level, each skin's part and the node that its mesh came from.
    pub(super) skins: Vec<Vec<(usize, NodeId)>>,
    /// For each clip.
    pub(super) allowances: Vec<Allowance>,
}

/// The keys of one clip.
pub(super) struct ClipKeys<'a> {
    pub(super) levels: Vec<LevelKeys<'a>>,
    /// How far they stray.
    pub(super) deviation: Deviation,
}

/// What one clip does to one level of detail.
pub(super) struct LevelKeys<'a> {
    pub(super) matching: &'a Matching,
    /// By part.
    pub(super) keys: BTreeMap<usize, Keys>,
    /// Those of them that the model already has.
    pub(super) unchanged: BTreeSet<usize>,
    /// Parts that the game shows or hides by its own rules, whatever the clip says.
    pub(super) unmeasured: BTreeSet<usize>,
}

/// One try at the keys of one clip.
struct Attempt<'a> {
    event: &'a str,
    /// In seconds.
    duration: f64,
    exact: Offsets<'a>,
    /// The same motion with fewer keys, where this attempt drops any.
    sparse: Offsets<'a>,
    allowance: &'a Allowance,
    /// How much of its node's room one track may use.
    share: f64,
    /// The key times that an import remembered are void once the clip's length has changed.
    trusts_remembered: bool,
    /// So are the tracks that the model has.
    trusts_present: bool,
}

impl<'a> Animator<'a> {
    /// For each clip, the keys that follow it most closely. `own_folder` is how the references to
    /// our own tracks begin.
    pub(super) fn fit(
        &'a self,
        own_folder: &str,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipKeys<'a>>, Refused> {
        let scene = self.export.scene;
        let reducer = Reducer::new(scene);
        let reaches = self.reaches();
        let of_clip = |index: usize| {
            let fitter = ClipFitter {
                animator: self,
                index,
                reducer: &reducer,
                reaches: &reaches,
                own_folder,
            };
            let mut found = Diagnostics::default();
            (fitter.best(&mut found), found)
        };
        let fitted: Vec<_> = (0..scene.clips.len()).into_par_iter().map(of_clip).collect();
        let unwrapped = |(keys, found)| {
            log.extend::<Diagnostics>(found);
            keys
        };
        fitted.into_iter().map(unwrapped).collect()
    }

    /// For each node, how far the geometry of its parts lies from them. The same reach in every
    /// level gives the same keys, and so one file for all.
    fn reaches(&self) -> Vec<f64> {
        let mut reaches = vec![0.0_f64; self.export.scene.nodes.len()];
        for matching in &self.matchings {
            for moved in &matching.parts {
                let reach = &mut reaches[moved.matched.node.0];
                *reach = reach.max(self.shapes[matching.lod].reach[moved.part]);
            }
        }
        reaches
    }

    /// Whether the node is marked with the event's state, so that [`Animator::entries`] supplies
    /// the entry, or none is due.
    fn is_generated(&self, moved: &MovedPart, event: &str, keys: &Keys) -> bool {
        let state = events::switch(event).and_then(|(name, _)| State::named(name));
        let marked =
            state.filter(|state| self.export.request.states[moved.matched.node.0].contains(state));
        marked.is_some_and(|state| keys.times.len() == 1 || !moved.matched.states.contains(&state))
    }
}

/// Finds the keys of one clip.
struct ClipFitter<'a, 'f> {
    animator: &'a Animator<'a>,
    index: usize,
    reducer: &'f Reducer<'f>,
    reaches: &'f [f64],
    own_folder: &'f str,
}

impl<'a> ClipFitter<'a, '_> {
    fn best(&self, log: &mut Diagnostics) -> Result<ClipKeys<'a>, Refused> {
        let allowance = &self.animator.allowances[self.index];
        let closest = self.closest(allowance, log)?;
        let missed = Some(&closest.deviation).filter(|deviation| !allowance.is_met(deviation));
        // The finest keys are wasted on an aim that they miss too.
        let Some(wider) = missed.and_then(|deviation| allowance.widened(deviation)) else {
            return Ok(closest);
        };
        let leaner = self.closest(&wider, log)?;
        Ok(if wider.is_met(&leaner.deviation) { leaner } else { closest })
    }

    /// The first attempt that meets `allowance`, or else the one that comes nearest.
    fn closest(
        &self,
        allowance: &Allowance,
        log: &mut Diagnostics,
    ) -> Result<ClipKeys<'a>, Refused> {
        let Export { scene, cx, .. } = self.animator.export;
        let mut attempt = |reduced: Option<&Clip>, share: f64| {
            cx.checkpoint(log)?;
            self.levels(reduced, allowance, share, log)
        };
        let measured = |levels: Vec<LevelKeys<'a>>| {
            let deviation =
                self.animator.deviation(self.index, &levels, self.animator.model, |level, part| {
                    level.keys.get(&part)
                });
            ClipKeys { levels, deviation }
        };
        let keys_of = |levels: &[LevelKeys<'_>]| {
            Vec::from_iter(levels.iter().map(|level| level.keys.clone()))
        };
        let room = allowance.least_room() * REDUCTION_SHARE;
        let goal = Goal { largest_turn: 120.0_f64.to_radians(), ..Goal::within(room) };
        let reduced = self.reducer.reduce(&scene.clips[self.index], goal);
        let mut best = measured(attempt(Some(&reduced), TRACK_SHARES[0])?);
        let mut last_keys = keys_of(&best.levels);
        for &share in &TRACK_SHARES[1..] {
            if allowance.is_met(&best.deviation) {
                break;
            }
            let levels = attempt(None, share)?;
            // Measuring takes the time, and a smaller share often gives the same keys.
            let keys = keys_of(&levels);
            if keys == last_keys {
                continue;
            }
            last_keys = keys;
            let finer = measured(levels);
            if allowance.used(&finer.deviation) < allowance.used(&best.deviation) {
                best = finer;
            }
        }
        Ok(best)
    }

    /// The keys of a clip in each level that it moves. `reduced` is the clip with fewer keys.
    fn levels(
        &self,
        reduced: Option<&Clip>,
        allowance: &Allowance,
        share: f64,
        log: &mut Diagnostics,
    ) -> Result<Vec<LevelKeys<'a>>, Refused> {
        let Export { scene, request, axes, .. } = self.animator.export;
        let clip = &scene.clips[self.index];
        let event = &request.events[self.index];
        let lasts_as_long =
            |milliseconds: f64| (milliseconds / 1000.0 - clip.duration).abs() < 0.001;
        let remembered = request.nodes.iter().filter_map(|node| node.keys.get(event)?.last());
        let present = self.animator.model.parts().filter_map(|part| part.keys(event));
        let attempt = Attempt {
            event,
            duration: clip.duration,
            exact: Offsets::new(scene, Some(clip), axes),
            sparse: Offsets::new(scene, reduced.or(Some(clip)), axes),
            allowance,
            share,
            trusts_remembered: lasts_as_long(remembered.copied().fold(0.0, f64::max)),
            trusts_present: lasts_as_long(present.map(Keys::length).fold(0.0, f64::max)),
        };
        let mut levels: Vec<LevelKeys<'_>> = Vec::new();
        for matching in &self.animator.matchings {
            if levels.iter().any(|level| level.matching.lod == matching.lod) {
                continue;
            }
            let mut level = LevelKeys {
                matching,
                keys: BTreeMap::new(),
                unchanged: BTreeSet::new(),
                unmeasured: BTreeSet::new(),
            };
            for moved in &matching.parts {
                self.fit_part(&attempt, moved, &mut level, log)?;
            }
            if !level.keys.is_empty() {
                levels.push(level);
            }
        }
        Ok(levels)
    }

    /// Gives a part the keys that the model has, or those at the times that an import remembered,
    /// while either still follow the motion; otherwise new ones.
    fn fit_part(
        &self,
        attempt: &Attempt<'_>,
        moved: &MovedPart,
        level: &mut LevelKeys<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let Attempt { event, exact, .. } = attempt;
        let node = moved.matched.node.0;
        let lod = level.matching.lod;
        if exact.tracks(moved).next().is_none() && !self.animator.rest.rebound[node] {
            if self.animator.rest.starts_hidden[node] {
                level.unmeasured.insert(moved.part);
            }
            return Ok(());
        }
        let part = &self.animator.model.lods[lod].parts[moved.part];
        let fitter = TrackFitter {
            offsets: exact,
            moved,
            duration: attempt.duration,
            reach: self.reaches[node],
            scale: largest_scale(&part.world),
            allowed: attempt.allowance.room(moved.matched.node) * attempt.share,
        };
        let link = part.entries.get(*event).and_then(|entry| entry.file.as_ref());
        let is_ours = link.is_some_and(|link| link.reference.starts_with(self.own_folder));
        let present = part
            .keys(event)
            .filter(|keys| !is_ours && attempt.trusts_present && fitter.is_followed_by(keys));
        let times = self.animator.export.request.nodes[node]
            .keys
            .get(*event)
            .filter(|_| attempt.trusts_remembered);
        let keys = match present.cloned().or_else(|| fitter.remembered(times?)) {
            Some(keys) => keys,
            None => tidied(new_keys(&fitter, &attempt.sparse, log)?, event, &fitter),
        };
        if self.animator.is_generated(moved, event, &keys) {
            level.unmeasured.insert(moved.part);
        } else if times.is_some()
            || self.animator.rest.starts_hidden[node]
            || !is_still(&keys, &fitter)
        {
            if present.is_some() {
                level.unchanged.insert(moved.part);
            }
            level.keys.insert(moved.part, keys);
        }
        Ok(())
    }
}

/// Keys that follow `sparse`, unless that has dropped all of the motion: a part without keys gets
/// no entry, and so its loss would not be measured.
fn new_keys(
    fitter: &TrackFitter<'_>,
    sparse: &Offsets<'_>,
    log: &mut Diagnostics,
) -> Result<Keys, Refused> {
    let keys = TrackFitter { offsets: sparse, ..*fitter }.keys(log)?;
    let mut tracks = fitter.offsets.tracks(fitter.moved);
    if is_still(&keys, fitter) && tracks.any(|track| !track.is_constant()) {
        fitter.keys(log)
    } else {
        Ok(keys)
    }
}

fn is_still(keys: &Keys, fitter: &TrackFitter<'_>) -> bool {
    (0..keys.times.len()).all(|key| {
        fitter.distance(&keys.key(key), &DAffine3::IDENTITY) <= STILL.min(fitter.allowed / 10.0)
    })
}

/// A state that holds one pose needs one key, and a loop that closes but for rounding is closed
/// exactly.
fn tidied(keys: Keys, event: &str, fitter: &TrackFitter<'_>) -> Keys {
    let first = keys.key(0);
    let last = keys.times.len() - 1;
    if events::switch(event).is_some() && (0..=last).all(|key| keys.key(key) == first) {
        return Keys::new(vec![0.0], vec![first]);
    }
    let may_loop = events::timing(event).is_none_or(|timing| timing == Timing::Loop);
    let closes = may_loop && fitter.distance(&first, &keys.key(last)) <= fitter.allowed / 4.0;
    Keys::new(
        keys.times.clone(),
        (0..=last).map(|key| if closes && key == last { first } else { keys.key(key) }).collect(),
    )
}
