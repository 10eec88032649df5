//! Finds the objects that play a group in the fewest keyframes, and confirms them by a replay.
//!
//! Branches share their slots unless they take fewer keyframes apart. Keyframes that they share are
//! never more than the sum of their own, so only different periods or tolerances, or the game's
//! limit, can make it so.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::fit::{self, Goal, SampledBones, Span};
use super::geometry::model;
use super::handover::LONGEST_RUN;
use super::keys::{SlotChain, SlotWriter};
use super::materials::Looks;
use super::period::Period;
use super::portion::Portion;
use super::replay::{Original, ReadBack, Replayed};
use super::request::Request;
use super::skeleton::Skeleton;
use super::trees::{self, Group};
use super::{MODEL_SHARING, copies, verbatim};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::animation::{MOST_KEYFRAMES, MOST_SLOTS};
use crate::formats::rvgl::codes::TRACK_FULL;
use crate::formats::rvgl::model::Model;
use crate::formats::rvgl::options::Deform;
use crate::limits;
use crate::scene::{Easing, NodeId, Property, Track};
use crate::schedule::{Schedule, inner_times};

/// Share of the tolerance that the first search may use. The rest is for what happens between its
/// samples.
const FIRST_AIM: f64 = 0.9;
/// How often a search that missed is done again.
const RETRIES: usize = 4;
/// A rough count of keyframes from which the full search will not get down to the game's limit.
const HOPELESS_COUNT: usize = MOST_KEYFRAMES * 5 / 4;
/// How dense the samples may get. A search with easing looks much farther ahead from each, and so
/// gets a twentieth.
const MOST_SAMPLES: usize = 200_000;
/// Share of [`Request::last_resort`] by which an import's curves may miss its keyframes.
const IMPORT_ERROR: f64 = 0.15;

/// Keyframes for a portion.
pub(super) struct Draft {
    pub(super) portion: Portion,
    pub(super) skeleton: Skeleton,
    pub(super) chains: Vec<SlotChain>,
    /// The names that its sound numbers stand for.
    pub(super) sounds: Vec<String>,
    /// The metres that it was fitted within: the portion's tolerance, unless that had to widen.
    pub(super) limit: f64,
    /// The keyframes are those that the clip was imported with.
    pub(super) is_verbatim: bool,
    free_models: usize,
}

impl Draft {
    fn keyframes(&self) -> usize {
        self.chains.iter().flat_map(|chain| &chain.slots).map(|slot| slot.keyframes.len()).sum()
    }

    fn hands_over(&self) -> bool {
        self.chains.iter().any(|chain| chain.slots.len() > 1)
    }
}

/// A draft, and how it did.
pub(super) struct Attempt {
    pub(super) draft: Draft,
    /// Of each member.
    pub(super) models: Vec<Option<Model>>,
    pub(super) replayed: Replayed,
}

/// What to do about a slot that needs more than the game's keyframes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Overflow {
    /// Widen an aim, and then give up.
    GiveUp,
    /// Widen an aim, and then hand over to further slots.
    CarryOn,
}

pub(super) struct Search<'a> {
    pub(super) requests: &'a [Request<'a>],
    pub(super) group: &'a Group,
    pub(super) looks: &'a Looks,
    /// The metres that an aim may widen to before further slots are taken.
    pub(super) widest_aim: f64,
    /// The track is short of slots, so branches stay together if they can.
    pub(super) saves_slots: bool,
    pub(super) cx: &'a Context<'a>,
}

impl Search<'_> {
    /// `free_models` limits the pages of flipbooks.
    pub(super) fn run(
        &self,
        free_models: usize,
        log: &mut Diagnostics,
    ) -> Result<Vec<Attempt>, Refused> {
        let request = self.request();
        let nodes = &self.group.nodes;
        let whole = self.portion(nodes.clone());
        let is_import = whole.request(request).import.is_some();
        if is_import && let Some(attempt) = self.verbatim(&whole, free_models, log)? {
            return Ok(vec![attempt]);
        }
        let branches = if is_import { Vec::new() } else { trees::branches(request, nodes) };
        let branches = match branches.len() {
            0 | 1 => Vec::new(),
            _ => branches.into_par_iter().map(|nodes| self.portion(nodes)).collect(),
        };
        let drafts = self.fewest(whole, branches, free_models, log)?;
        in_parallel(drafts, log, |draft, log| self.confirm(draft, log))
    }

    fn request(&self) -> &Request<'_> {
        &self.requests[self.group.request]
    }

    /// Its tolerance is the least that its nodes allow, here and in the copies.
    fn portion(&self, nodes: Vec<NodeId>) -> Portion {
        let request = self.request();
        let own = nodes.iter().map(|&node| request.allowance.room(node));
        let of_copies = self
            .group
            .copies
            .iter()
            .map(|copy| self.requests[copy.request].allowance.room(copy.nodes[0]));
        let tolerance = own.chain(of_copies).reduce(f64::min).unwrap_or(request.tolerance);
        Portion::new(request, nodes, tolerance, self.group.frame)
    }

    /// The share of a limit that is left after models are shared and copies have strayed.
    fn usable(&self) -> f64 {
        let for_copies = if self.group.copies.is_empty() { 0.0 } else { copies::LARGEST_GAP };
        1.0 - MODEL_SHARING - for_copies
    }

    /// Drafts for `whole`, which may be taken apart into `branches`.
    fn fewest(
        &self,
        whole: Portion,
        branches: Vec<Portion>,
        free_models: usize,
        log: &mut Diagnostics,
    ) -> Result<Vec<Draft>, Refused> {
        if branches.len() < 2 {
            return Ok(Vec::from_iter(self.first_draft(
                whole,
                Overflow::CarryOn,
                free_models,
                log,
            )?));
        }
        let request = self.request();
        let movers = trees::movers(request.scene, whole.request(request).clip);
        let samples = whole.schedule.times.len() / whole.period.repeats;
        let is_too_large =
            samples * movers.iter().filter(|&&moves| moves).count() > limits::SAMPLES.most / 2;
        let tightest = whole.tolerance;
        let overflow = if self.saves_slots { Overflow::CarryOn } else { Overflow::GiveUp };
        let joint =
            if is_too_large { None } else { self.first_draft(whole, overflow, free_models, log)? };

        let mut kinds: BTreeMap<(usize, bool), Vec<Portion>> = BTreeMap::new();
        for branch in branches {
            let kind = (branch.period.repeats, branch.tolerance > 2.0 * tightest);
            kinds.entry(kind).or_default().push(branch);
        }
        let is_unbeaten = |joint: &Draft| {
            self.saves_slots || kinds.len() == 1 || joint.keyframes() <= kinds.len()
        };
        if joint.as_ref().is_some_and(is_unbeaten) {
            return Ok(Vec::from_iter(joint));
        }
        let sets: Vec<Vec<Portion>> = match kinds.len() {
            1 => kinds.into_values().flatten().map(|branch| vec![branch]).collect(),
            _ => kinds.into_values().collect(),
        };
        let bends = |set: &&Vec<Portion>| set.iter().any(|it| may_need_pages(&it.request(request)));
        let share = free_models / sets.iter().filter(bends).count().max(1);
        let apart = in_parallel(sets, log, |mut set, log| {
            let whole = if set.len() == 1 { set.remove(0) } else { self.joined(&set) };
            self.fewest(whole, set, share, log)
        })?;
        let mut apart: Vec<Draft> = apart.into_iter().flatten().collect();
        apart.sort_by_key(|draft| draft.portion.nodes.first().copied());
        let keyframes: usize = apart.iter().map(Draft::keyframes).sum();
        Ok(joint.filter(|joint| joint.keyframes() <= keyframes).map_or(apart, |joint| vec![joint]))
    }

    fn joined(&self, branches: &[Portion]) -> Portion {
        let members: HashSet<&NodeId> = branches.iter().flat_map(|branch| &branch.nodes).collect();
        self.portion(
            self.group.nodes.iter().filter(|node| members.contains(node)).copied().collect(),
        )
    }

    fn first_draft(
        &self,
        portion: Portion,
        overflow: Overflow,
        free_models: usize,
        log: &mut Diagnostics,
    ) -> Result<Option<Draft>, Refused> {
        let sampled = portion.period_schedule();
        match self.draft(portion, &sampled, FIRST_AIM, overflow, free_models, log)? {
            // A steady spin is one keyframe either way, and stays in step best as a whole.
            Some(draft)
                if draft.portion.period.repeats > 1
                    && draft.keyframes() == draft.chains.len()
                    && draft.skeleton.approximated.is_empty() =>
            {
                let whole = draft.portion.clone().with_period(Period::WHOLE_CLIP);
                let whole = self.first_draft(whole, Overflow::GiveUp, free_models, log)?;
                Ok(whole.filter(|whole| whole.keyframes() <= draft.keyframes()).or(Some(draft)))
            }
            Some(draft) if draft.hands_over() => self.or_looser_period(draft, log).map(Some),
            draft => Ok(draft),
        }
    }

    /// A motion may repeat within the aim that `draft` had to widen to, though not within its own.
    /// That is so when its period is no whole number of the frames that it was baked at.
    fn or_looser_period(&self, draft: Draft, log: &mut Diagnostics) -> Result<Draft, Refused> {
        let widened = draft.limit.min(self.widest_aim);
        if self.request().allowance.is_given() || widened <= draft.portion.tolerance {
            return Ok(draft);
        }
        let looser = draft.portion.with_tolerance(widened, self.request());
        if looser.period.repeats <= draft.portion.period.repeats {
            return Ok(draft);
        }
        let looped = self.first_draft(looser, Overflow::CarryOn, draft.free_models, log)?;
        Ok(looped.filter(|looped| looped.keyframes() < draft.keyframes()).unwrap_or(draft))
    }

    /// Fits each slot alone, since only its own bones share key times. `aim` is the share of the
    /// tolerance to use.
    fn draft(
        &self,
        portion: Portion,
        sampled: &Schedule,
        aim: f64,
        overflow: Overflow,
        free_models: usize,
        log: &mut Diagnostics,
    ) -> Result<Option<Draft>, Refused> {
        self.cx.checkpoint(log)?;
        let request = portion.request(self.request());
        let (skeleton, rests) = skeleton_with_rests(&request, sampled, free_models, log)?;
        let sounds = sounds(&request);
        // A mesh that bends by more than the aim, and was let through, adds its error to it.
        let bending = skeleton.shape_change;
        let limit =
            request.tolerance + if bending > 0.8 * request.tolerance { bending } else { 0.0 };
        let widest = match request.allowance.is_given() {
            true => limit,
            false => limit.max(self.widest_aim - request.clip.bake_error),
        };
        let easings = request.easings();
        let goal = |limit: f64, most: usize| {
            let left = self.usable() * limit - bending - portion.period.gap;
            Goal { tolerance: aim * left.max(0.05 * limit), easings: &easings, rests: &rests, most }
        };
        let fit_slot = |members: &Vec<(usize, bool)>| {
            let slot = SlotWriter::new(&request, &skeleton, members);
            let (spans, limit) = spans_within(&slot.motion, limit..=widest, overflow, &goal)?;
            Some((slot.write(&spans, &sounds), limit))
        };
        let fits: Option<Vec<_>> = skeleton.slots(&request).par_iter().map(fit_slot).collect();
        let Some(fits) = fits else {
            return if overflow == Overflow::GiveUp {
                Ok(None)
            } else {
                Err(too_long(&request, log))
            };
        };
        let limit = fits.iter().map(|(_, limit)| *limit).fold(limit, f64::max);
        let chains = fits.into_iter().map(|(chain, _)| chain).collect();
        drop(request);
        Ok(Some(Draft {
            portion,
            skeleton,
            chains,
            sounds,
            limit,
            is_verbatim: false,
            free_models,
        }))
    }

    /// The imported keyframes, if the curves still follow them.
    fn verbatim(
        &self,
        portion: &Portion,
        free_models: usize,
        log: &mut Diagnostics,
    ) -> Result<Option<Attempt>, Refused> {
        let request = portion.request(self.request());
        let skeleton = Skeleton::new(&request, &portion.schedule, free_models, log)?;
        let sounds = sounds(&request);
        let Some(chain) = verbatim::chain(&request, &skeleton, &sounds) else { return Ok(None) };
        let draft = Draft {
            portion: portion.clone(),
            skeleton,
            chains: vec![chain],
            sounds,
            limit: request.tolerance.max(IMPORT_ERROR * request.last_resort),
            is_verbatim: true,
            free_models,
        };
        Ok(Some(self.replay(draft, log)?).filter(|attempt| self.miss(attempt) <= 1.0))
    }

    fn replay(&self, draft: Draft, log: &mut Diagnostics) -> Result<Attempt, Refused> {
        let request = draft.portion.request(self.request());
        let members = draft.skeleton.members.par_iter();
        let models: Vec<_> = members.map(|member| model(&request, member, self.looks)).collect();
        let original = Original {
            clip: request.whole_clip,
            schedule: &draft.portion.schedule,
            allowance: &request.allowance,
            placement: request.placement,
            counterparts: HashMap::new(),
        };
        let replayed = ReadBack::new(&request, &draft.skeleton, &draft.chains, &models, log)?
            .replay(&original);
        drop(request);
        Ok(Attempt { draft, models, replayed })
    }

    /// How many times its limit an attempt strays.
    fn miss(&self, attempt: &Attempt) -> f64 {
        attempt.replayed.exact.distance / (self.usable() * attempt.draft.limit)
    }

    /// Times to add to `sampled` after an attempt has missed, up to `most` in all. They go
    /// everywhere if there is room, and otherwise only where it missed.
    fn finer_times(&self, attempt: &Attempt, sampled: &Schedule, most: usize) -> Vec<f64> {
        let wanted = (2.0 * self.miss(attempt).sqrt()).clamp(2.0, 8.0) as usize;
        let mut gaps: Vec<&[f64]> = sampled.times.windows(2).collect();
        if wanted * gaps.len() > most {
            let curve = &attempt.replayed.exact.curve;
            let limit = self.usable() * attempt.draft.limit;
            let has_missed = |time: &f64| {
                let point = time / self.request().clip.duration * curve.len() as f64;
                curve.get(point as usize).is_some_and(|&error| f64::from(error) > limit)
            };
            gaps.retain(|gap| gap.iter().any(has_missed));
        }
        let room = most.saturating_sub(sampled.times.len());
        let pieces = wanted.min(1 + room / gaps.len().max(1));
        gaps.into_iter().flat_map(|gap| inner_times(gap[0], gap[1], pieces)).collect()
    }

    /// Replays a draft, and fits it again for as long as it misses. Ends with the closest.
    fn confirm(&self, draft: Draft, log: &mut Diagnostics) -> Result<Attempt, Refused> {
        let request = self.request();
        let (portion, free_models) = (draft.portion.clone(), draft.free_models);
        let most_samples =
            if request.easings().is_empty() { MOST_SAMPLES } else { MOST_SAMPLES / 20 };
        let most_samples = most_samples
            .min(limits::SAMPLES.most / portion.request(request).clip.tracks.len().max(1));
        let mut best = self.replay(draft, log)?;
        let mut sampled = portion.period_schedule();
        let mut aim = FIRST_AIM;
        for _ in 0..RETRIES {
            let miss = self.miss(&best);
            if miss <= 1.0 {
                return Ok(best);
            }
            // Something happens between the samples: look closer, and leave more room for it.
            let finer = self.finer_times(&best, &sampled, most_samples);
            aim *= if finer.is_empty() { 0.6 } else { 0.9 };
            sampled.add(finer);
            let draft =
                self.draft(portion.clone(), &sampled, aim, Overflow::CarryOn, free_models, log)?;
            let Some(draft) = draft else { break };
            let attempt = self.replay(draft, log)?;
            if self.miss(&attempt) < miss {
                best = attempt;
            }
        }
        if self.miss(&best) > 1.0 && portion.period.repeats > 1 {
            // It does not repeat closely enough after all.
            let whole = portion.with_period(Period::WHOLE_CLIP);
            if let Some(draft) = self.first_draft(whole, Overflow::CarryOn, free_models, log)? {
                return self.confirm(draft, log);
            }
        }
        Ok(best)
    }
}

/// The skeleton, and the [`fit::rests`] of its slots, at which it has samples too.
fn skeleton_with_rests(
    request: &Request<'_>,
    sampled: &Schedule,
    free_models: usize,
    log: &mut Diagnostics,
) -> Result<(Skeleton, Vec<f64>), Refused> {
    let skeleton = Skeleton::new(request, sampled, free_models, log)?;
    let mut rests = Vec::new();
    if request.easings().contains(&Easing::Smoothstep) {
        for members in skeleton.slots(request) {
            rests.extend(fit::rests(&SlotWriter::new(request, &skeleton, &members).motion));
        }
    }
    if rests.is_empty() {
        return Ok((skeleton, rests));
    }
    // Authors give times in whole ten-thousandths at the finest.
    rests.iter_mut().for_each(|rest| *rest = (*rest * 1e4).round() / 1e4);
    rests.sort_by(f64::total_cmp);
    let mut sampled = sampled.clone();
    sampled.add(rests.iter().copied());
    Ok((Skeleton::new(request, &sampled, free_models, log)?, rests))
}

/// Spans within the least of `limits` that the game's keyframes can keep, or else as many as the
/// widest takes. Comes with that limit.
fn spans_within<'a>(
    bones: &SampledBones,
    limits: RangeInclusive<f64>,
    overflow: Overflow,
    goal: &impl Fn(f64, usize) -> Goal<'a>,
) -> Option<(Vec<Span>, f64)> {
    let (least, widest) = limits.into_inner();
    let fit = |limit: f64, most: usize| Some((fit::fit(bones, goal(limit, most))?, limit));
    if widest > least {
        // A curve takes half the keyframes at four times the tolerance.
        let count = fit::rough_count(bones, goal(least, 4 * MOST_KEYFRAMES)) as f64;
        let enough = least * (count / MOST_KEYFRAMES as f64).powi(2);
        let first = if enough <= least { least } else { 1.1 * enough };
        let mut limits = [first, 1.3 * first].into_iter().filter(|&limit| limit < widest);
        if let Some(found) = limits.find_map(|limit| fit(limit, MOST_KEYFRAMES)) {
            return Some(found);
        }
    }
    if overflow == Overflow::CarryOn {
        return fit(widest, MOST_SLOTS * LONGEST_RUN);
    }
    let is_hopeless = fit::rough_count(bones, goal(widest, HOPELESS_COUNT)) == HOPELESS_COUNT;
    if is_hopeless { None } else { fit(widest, MOST_KEYFRAMES) }
}

fn too_long(request: &Request<'_>, log: &mut Diagnostics) -> Refused {
    let name = &request.clip.name;
    let problem = TRACK_FULL.with(format!(
        "{name:?} needs more keyframes than all of a track's {MOST_SLOTS} animations hold"
    ));
    log.refuse(
        problem.clip(name).help("shorten it, or use fewer constant keys: each takes two keyframes"),
    )
}

/// Whether it may become a flipbook, and so spend many models.
pub(super) fn may_need_pages(request: &Request<'_>) -> bool {
    let Request { scene, clip, .. } = *request;
    let reshapes = |track: &Track| {
        matches!(track.property, Property::Scale | Property::Weights) && !track.is_constant()
    };
    request.deform == Deform::Flipbook
        && (!clip.material_tracks.is_empty()
            || clip.tracks.iter().any(reshapes)
            || request.nodes.iter().any(|&node| scene[node].skin.is_some()))
}

fn sounds(request: &Request<'_>) -> Vec<String> {
    let named =
        request.effects.iter().filter_map(|effect| effect.effects.sound.as_ref()?.name.clone());
    let sounds: BTreeSet<String> = named.filter(|name| !name.is_empty()).collect();
    sounds.into_iter().collect()
}

/// Does `work` on all `items`, so that all their problems are told at once, and in order.
fn in_parallel<T: Send, U: Send>(
    items: Vec<T>,
    log: &mut Diagnostics,
    work: impl Fn(T, &mut Diagnostics) -> Result<U, Refused> + Sync,
) -> Result<Vec<U>, Refused> {
    let done = items.into_par_iter().map(|item| {
        let mut own = Diagnostics::default();
        (work(item, &mut own), own)
    });
    let (results, logs): (Vec<_>, Vec<_>) = done.unzip();
    log.extend(logs.into_iter().flatten());
    results.into_iter().collect()
}
