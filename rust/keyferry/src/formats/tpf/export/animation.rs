//! Fits each clip's keys to the parts that it moves, more finely until the tolerance is met.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::Export;
use super::keys::Fit;
use super::offset::{Cast, Offsets, Role};
use super::outputs::Outputs;
use super::rest::Rest;
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::tpf::events::{self, Clock, State};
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
pub(super) struct Stage<'a> {
    pub(super) export: &'a Export<'a>,
    pub(super) model: &'a Model,
    pub(super) rest: &'a Rest,
    /// For each level of detail.
    pub(super) shapes: Vec<Shapes>,
    /// Where a level has several, each clip uses the first that it moves.
    pub(super) casts: Vec<Cast>,
    /// For each level, each skin's part and the node that its mesh came from.
    pub(super) skins: Vec<Vec<(usize, NodeId)>>,
    /// For each clip, in metres.
    pub(super) tolerances: Vec<f64>,
}

/// What one clip does to one level of detail.
pub(super) struct Take<'a> {
    pub(super) cast: &'a Cast,
    /// By part.
    pub(super) keys: BTreeMap<usize, Keys>,
    /// Those of them that the model already has.
    pub(super) unchanged: BTreeSet<usize>,
    /// Parts that the game shows or hides by its own rules, whatever the clip says.
    pub(super) unjudged: BTreeSet<usize>,
}

impl<'a> Stage<'a> {
    /// For each clip, its takes. Refuses those that cannot be followed closely enough.
    pub(super) fn fit(
        &'a self,
        outputs: &Outputs<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Vec<Take<'a>>>, Refused> {
        let (scene, mut all, mut faults) = (self.export.scene, Vec::new(), Vec::new());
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
                let takes =
                    self.takes(index, reduced.take().as_ref(), room * share, outputs, log)?;
                let worst =
                    self.deviation(index, &takes, self.model, |take, part| take.keys.get(&part));
                if worst.total(clip) <= tolerance {
                    all.push(takes);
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

    fn takes(
        &'a self,
        index: usize,
        reduced: Option<&Clip>,
        allowed: f64,
        outputs: &Outputs<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Take<'a>>, Refused> {
        let Export { scene, wishes, axes, .. } = self.export;
        let (clip, event) = (&scene.clips[index], &wishes.events[index]);
        let (exact, sparse) = (
            Offsets::new(scene, Some(clip), axes),
            Offsets::new(scene, reduced.or(Some(clip)), axes),
        );
        // Remembered times are void once the clip's length has changed.
        let lasts = |longest: f64| (longest / 1000.0 - clip.duration).abs() < 0.001;
        let remembers = lasts(
            wishes
                .nodes
                .iter()
                .filter_map(|node| node.keys.get(event)?.last())
                .fold(0.0, |a, b| b.max(a)),
        );
        let is_same_length = lasts(
            self.model
                .parts()
                .filter_map(|part| part.keys(event))
                .map(Keys::length)
                .fold(0.0, f64::max),
        );
        let mut takes: Vec<Take<'_>> = Vec::new();
        for cast in &self.casts {
            if takes.iter().any(|take| take.cast.lod == cast.lod) {
                continue;
            }
            let mut take = Take {
                cast,
                keys: BTreeMap::new(),
                unchanged: BTreeSet::new(),
                unjudged: BTreeSet::new(),
            };
            for role in &cast.roles {
                let (node, part) =
                    (role.matched.node.0, &self.model.lods[cast.lod].parts[role.part]);
                if exact.tracks(role).next().is_none() && !self.rest.rebound[node] {
                    take.unjudged.extend(self.rest.woken[node].then_some(role.part));
                    continue;
                }
                let fit = self.fit_of(role, &exact, clip.duration, allowed, cast.lod);
                let link = part.entries.get(event).and_then(|entry| entry.file.as_ref());
                let is_ours = link.is_some_and(|link| {
                    link.reference.starts_with(&outputs.prefix(Kind::Animation))
                });
                let present = part
                    .keys(event)
                    .filter(|keys| !is_ours && is_same_length && fit.is_followed_by(keys));
                let times = wishes.nodes[node].keys.get(event).filter(|_| remembers);
                let keys = match present.cloned().or_else(|| fit.remembered(times?)) {
                    Some(keys) => keys,
                    None => tidied(Fit { offsets: &sparse, ..fit }.keys(log)?, event, &fit),
                };
                if self.is_generated(role, event, &keys) {
                    take.unjudged.insert(role.part);
                } else if times.is_some() || self.rest.woken[node] || !is_still(&keys, &fit) {
                    take.unchanged.extend(present.map(|_| role.part));
                    take.keys.insert(role.part, keys);
                }
            }
            takes.extend((!take.keys.is_empty()).then_some(take));
        }
        Ok(takes)
    }

    fn fit_of<'f>(
        &self,
        role: &'f Role,
        offsets: &'f Offsets<'f>,
        duration: f64,
        allowed: f64,
        lod: usize,
    ) -> Fit<'f> {
        // The same reach in every level gives the same keys, and so one file for all.
        let same_node = |cast: &Cast| {
            let other = cast.roles.iter().find(|other| other.matched.node == role.matched.node)?;
            Some(self.shapes[cast.lod].reach[other.part])
        };
        let reach = self
            .casts
            .iter()
            .filter_map(same_node)
            .fold(self.shapes[lod].reach[role.part], f64::max);
        Fit {
            offsets,
            role,
            duration,
            reach,
            scale: largest_scale(&self.model.lods[lod].parts[role.part].world),
            allowed,
        }
    }

    /// Whether the node is marked with the event's state, so that [`Stage::entries`] supplies the
    /// entry, or none is due.
    fn is_generated(&self, role: &Role, event: &str, keys: &Keys) -> bool {
        let state = events::switch(event).and_then(|(name, _)| State::named(name));
        let marked =
            state.filter(|state| self.export.wishes.states[role.matched.node.0].contains(state));
        marked.is_some_and(|state| keys.times.len() == 1 || !role.matched.states.contains(&state))
    }
}

fn is_still(keys: &Keys, fit: &Fit<'_>) -> bool {
    (0..keys.times.len()).all(|key| {
        fit.distance(&keys.key(key), &DAffine3::IDENTITY) <= STILL.min(fit.allowed / 10.0)
    })
}

/// A state that holds one pose needs one key, and a loop that closes but for rounding is closed
/// exactly.
fn tidied(keys: Keys, event: &str, fit: &Fit<'_>) -> Keys {
    let (first, last) = (keys.key(0), keys.times.len() - 1);
    if events::switch(event).is_some() && (0..=last).all(|key| keys.key(key) == first) {
        return Keys::new(vec![0.0], vec![first]);
    }
    let may_loop = events::clock(event).is_none_or(|clock| clock == Clock::Loop);
    let closes = may_loop && fit.distance(&first, &keys.key(last)) <= fit.allowed / 4.0;
    Keys::new(
        keys.times.clone(),
        (0..=last).map(|key| if closes && key == last { first } else { keys.key(key) }).collect(),
    )
}
