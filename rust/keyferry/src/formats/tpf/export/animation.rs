//! Fits each clip's keys to the parts that it moves, more finely until the tolerance is met.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::Export;
use super::files::NewFiles;
use super::keys::TrackFitter;
use super::offset::{Matching, MovedPart, Offsets};
use super::rest::Rest;
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::tpf::events::{self, State, Timing};
use crate::formats::tpf::model::Model;
use crate::formats::tpf::playback::{Shapes, largest_scale};
use crate::formats::tpf::references::Kind;
use crate::formats::tpf::track::Keys;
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
    /// For each clip, in metres.
    pub(super) tolerances: Vec<f64>,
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
    /// How far one track may stray, in metres.
    allowed: f64,
    /// The key times that an import remembered are void once the clip's length has changed.
    trusts_remembered: bool,
    /// So are the tracks that the model has.
    trusts_present: bool,
    /// How the references to our own tracks begin.
    own_folder: String,
}

impl<'a> Animator<'a> {
    /// For each clip, its keys in each level. Refuses those that cannot be followed closely enough.
    pub(super) fn fit(
        &'a self,
        new_files: &NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Vec<LevelKeys<'a>>>, Refused> {
        let scene = self.export.scene;
        let mut all = Vec::new();
        let mut faults = Vec::new();
        let reducer = Reducer::new(scene);
        for (index, clip) in scene.clips.iter().enumerate() {
            let tolerance = self.tolerances[index];
            let room = (tolerance - clip.bake_error).max(tolerance / 10.0);
            let goal = Goal {
                largest_turn: 120.0_f64.to_radians(),
                ..Goal::within(room * REDUCTION_SHARE)
            };
            let mut reduced = Some(reducer.reduce(clip, goal));
            for (attempt, share) in TRACK_SHARES.into_iter().enumerate() {
                self.export.cx.checkpoint(log)?;
                let levels =
                    self.levels(index, reduced.take().as_ref(), room * share, new_files, log)?;
                let worst = self
                    .deviation(index, &levels, self.model, |fitted, part| fitted.keys.get(&part));
                if worst.total(clip) <= tolerance {
                    all.push(levels);
                    break;
                } else if attempt + 1 == TRACK_SHARES.len() {
                    faults.push(worst.too_far(
                        clip,
                        tolerance,
                        "animate only bones and objects, with up to 4 weights a vertex",
                    ));
                }
            }
        }
        log.refuse_all(faults).map(|()| all)
    }

    /// The keys of a clip in each level that it moves. `reduced` is the clip with fewer keys.
    fn levels(
        &'a self,
        index: usize,
        reduced: Option<&Clip>,
        allowed: f64,
        new_files: &NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<LevelKeys<'a>>, Refused> {
        let Export { scene, request, axes, .. } = self.export;
        let clip = &scene.clips[index];
        let event = &request.events[index];
        let lasts_as_long =
            |milliseconds: f64| (milliseconds / 1000.0 - clip.duration).abs() < 0.001;
        let remembered = request.nodes.iter().filter_map(|node| node.keys.get(event)?.last());
        let present = self.model.parts().filter_map(|part| part.keys(event));
        let attempt = Attempt {
            event,
            duration: clip.duration,
            exact: Offsets::new(scene, Some(clip), axes),
            sparse: Offsets::new(scene, reduced.or(Some(clip)), axes),
            allowed,
            trusts_remembered: lasts_as_long(remembered.copied().fold(0.0, f64::max)),
            trusts_present: lasts_as_long(present.map(Keys::length).fold(0.0, f64::max)),
            own_folder: new_files.paths.prefix(Kind::Animation),
        };
        let mut levels: Vec<LevelKeys<'_>> = Vec::new();
        for matching in &self.matchings {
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
        if exact.tracks(moved).next().is_none() && !self.rest.rebound[node] {
            if self.rest.starts_hidden[node] {
                level.unmeasured.insert(moved.part);
            }
            return Ok(());
        }
        let fitter = self.fitter(moved, exact, attempt.duration, attempt.allowed, lod);
        let part = &self.model.lods[lod].parts[moved.part];
        let link = part.entries.get(*event).and_then(|entry| entry.file.as_ref());
        let is_ours = link.is_some_and(|link| link.reference.starts_with(&attempt.own_folder));
        let present = part
            .keys(event)
            .filter(|keys| !is_ours && attempt.trusts_present && fitter.is_followed_by(keys));
        let times =
            self.export.request.nodes[node].keys.get(*event).filter(|_| attempt.trusts_remembered);
        let keys = match present.cloned().or_else(|| fitter.remembered(times?)) {
            Some(keys) => keys,
            None => tidied(
                TrackFitter { offsets: &attempt.sparse, ..fitter }.keys(log)?,
                event,
                &fitter,
            ),
        };
        if self.is_generated(moved, event, &keys) {
            level.unmeasured.insert(moved.part);
        } else if times.is_some() || self.rest.starts_hidden[node] || !is_still(&keys, &fitter) {
            if present.is_some() {
                level.unchanged.insert(moved.part);
            }
            level.keys.insert(moved.part, keys);
        }
        Ok(())
    }

    fn fitter<'f>(
        &self,
        moved: &'f MovedPart,
        offsets: &'f Offsets<'f>,
        duration: f64,
        allowed: f64,
        lod: usize,
    ) -> TrackFitter<'f> {
        // The same reach in every level gives the same keys, and so one file for all.
        let same_node = |matching: &Matching| {
            let other =
                matching.parts.iter().find(|other| other.matched.node == moved.matched.node)?;
            Some(self.shapes[matching.lod].reach[other.part])
        };
        let reach = self
            .matchings
            .iter()
            .filter_map(same_node)
            .fold(self.shapes[lod].reach[moved.part], f64::max);
        TrackFitter {
            offsets,
            moved,
            duration,
            reach,
            scale: largest_scale(&self.model.lods[lod].parts[moved.part].world),
            allowed,
        }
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
