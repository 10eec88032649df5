//! Finds keyframes for one clip that a replay confirms: the imported ones if they still fit, else
//! new ones.

use rayon::prelude::*;

use super::fit::{self, Goal};
use super::geometry::model;
use super::keys::{SlotAnimation, SlotWriter};
use super::materials::Looks;
use super::replay::{Replayed, replay};
use super::request::Request;
use super::skeleton::Skeleton;
use super::{MODEL_SHARING, advice};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::animation::{Kind, MOST_KEYFRAMES, Mode};
use crate::formats::rvgl::codes::TRACK_FULL;
use crate::formats::rvgl::import::cues;
use crate::formats::rvgl::model::Model;
use crate::formats::rvgl::options::Placing;
use crate::formats::rvgl::track::Object;
use crate::limits;
use crate::measure::Deviation;
use crate::schedule::{JUMP_SECONDS, Schedule, inner_times};

/// Share of the tolerance that the first search may use. The rest is for what happens between its
/// samples.
const FIRST_AIM: f64 = 0.9;
/// The last search spends all the keyframes there are. It finds what a much tighter tolerance would
/// have reported as within reach, so the tolerance that a refusal suggests does work.
const LAST_AIM: f64 = 0.1;
/// How often the samples may be made denser.
const REFINEMENTS: usize = 3;
/// How dense they may get. A search with easing looks much farther ahead from each, and so gets a
/// twentieth.
const MOST_SAMPLES: usize = 200_000;

/// Keyframes for a skeleton, and how they did.
pub(super) struct Attempt {
    pub(super) skeleton: Skeleton,
    /// Of each member.
    models: Vec<Option<Model>>,
    pub(super) slots: Vec<SlotAnimation>,
    pub(super) replayed: Replayed,
    /// The keyframes are those that the clip was imported with.
    pub(super) is_verbatim: bool,
}

/// The object for a clip, and how far it strays.
pub(super) fn make(
    request: &Request<'_>,
    looks: &Looks,
    free_models: usize,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(Object, Deviation), Refused> {
    let mut sounds: Vec<String> = request
        .effects
        .iter()
        .filter_map(|effect| effect.effects.sound.as_ref()?.name.clone())
        .filter(|name| !name.is_empty())
        .collect();
    sounds.sort();
    sounds.dedup();
    let attempt = search(request, looks, &sounds, free_models, cx, log)?;
    advice::give(request, &attempt, log);
    let Attempt { models, slots, replayed, .. } = attempt;

    let numbers: Vec<usize> = models
        .iter()
        .scan(0, |count, model| {
            Some(std::mem::replace(count, *count + usize::from(model.is_some())))
        })
        .collect();
    let finish = |SlotAnimation { mut animation, is_unfolded, .. }: SlotAnimation| {
        animation
            .references()
            .filter(|(kind, _)| *kind == Kind::Model)
            .for_each(|(_, member)| *member = numbers[*member]);
        animation.name = request.import.as_ref().map_or_else(
            || Some(title(&request.clip.name)),
            |import| import.animation.name.clone(),
        );
        animation.mode = if is_unfolded { Mode::Loop } else { request.mode() };
        animation.needs_trigger = request.needs_trigger();
        animation.trigger_once = request.settings.trigger_once.unwrap_or(false);
        animation.pre_countdown = request.settings.pre_countdown.unwrap_or(false);
        animation
    };
    let object = Object {
        slots: slots.into_iter().map(finish).collect(),
        models: models.into_iter().flatten().collect(),
        sounds,
        known_assets: request
            .import
            .as_ref()
            .map(|import| import.assets.clone())
            .unwrap_or_default(),
        placement: request.placement,
        is_placed: request.options.placement != Placing::None,
        is_unmoved: request.is_unmoved(),
        trigger_id: request.settings.trigger_id,
        triggers: request.triggers.clone(),
    };
    Ok((object, replayed.exact.max(replayed.approximate)))
}

fn search(
    request: &Request<'_>,
    looks: &Looks,
    sounds: &[String],
    free_models: usize,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Attempt, Refused> {
    let allowed = request.tolerance * (1.0 - MODEL_SHARING) - request.clip.bake_error;
    let (watched, mut aim) = (Schedule::of(request.clip), FIRST_AIM);
    let (mut sampled, mut closest) = (watched.clone(), None::<Deviation>);
    let mut was_crowded = false;
    for round in 0.. {
        cx.checkpoint(log)?;
        let skeleton = Skeleton::new(request, &sampled, free_models, log)?;
        let models: Vec<_> =
            skeleton.members.par_iter().map(|member| model(request, member, looks)).collect();
        if let Some(slots) =
            verbatim(request, &skeleton, sounds).filter(|_| round == 0).map(|slot| vec![slot])
        {
            let replayed = replay(request, &skeleton, &slots, &models, &watched, log)?;
            if replayed.exact.distance <= allowed {
                return Ok(Attempt { skeleton, models, slots, replayed, is_verbatim: true });
            }
        }
        let tolerance = aim * (allowed - skeleton.shape_change).max(0.05 * request.tolerance);
        let (slots, is_crowded) = fitted(request, &skeleton, tolerance, sounds, log)?;
        let replayed = replay(request, &skeleton, &slots, &models, &watched, log)?;
        if replayed.exact.distance <= allowed {
            return Ok(Attempt { skeleton, models, slots, replayed, is_verbatim: false });
        }
        let miss = replayed.exact.distance / allowed;
        closest = closest
            .filter(|closest| closest.distance < replayed.exact.distance)
            .or(Some(replayed.exact));
        was_crowded |= is_crowded;
        // A miss means that something happens between the samples: look closer, and leave more room
        // for it.
        let pieces = (2.0 * miss.sqrt()).clamp(2.0, 8.0) as usize;
        let most = if request.easings().is_empty() { MOST_SAMPLES } else { MOST_SAMPLES / 20 };
        let can_refine = sampled.times.len() * pieces
            <= most.min(limits::SAMPLES.most / request.clip.tracks.len().max(1));
        if aim == LAST_AIM || allowed <= 0.0 || (is_crowded && round == 0) {
            break;
        } else if is_crowded || !can_refine || round == REFINEMENTS {
            (sampled, aim) = (watched.clone(), LAST_AIM);
        } else {
            let finer =
                sampled.times.windows(2).flat_map(|gap| inner_times(gap[0], gap[1], pieces));
            sampled.add(finer.collect::<Vec<_>>());
            aim *= 0.9;
        }
    }
    let remedy = if was_crowded {
        format!("shorten the clip: it needs more than the game's {MOST_KEYFRAMES} keyframes")
    } else {
        "simplify the motion".to_owned()
    };
    let mut problem = closest.unwrap_or_default().too_far(request.clip, request.tolerance, &remedy);
    if was_crowded && !request.options.easing {
        problem = problem.advise("try eased keyframes", "easing", true);
    }
    Err(log.refuse(problem))
}

/// Fits each slot alone, since only its own bones share key times. Says whether one ran out of
/// keyframes.
fn fitted(
    request: &Request<'_>,
    skeleton: &Skeleton,
    tolerance: f64,
    sounds: &[String],
    log: &mut Diagnostics,
) -> Result<(Vec<SlotAnimation>, bool), Refused> {
    let easings = request.easings();
    let goal = Goal { tolerance, easings: &easings, most: MOST_KEYFRAMES };
    let fit = |members: &Vec<(usize, bool)>| {
        let slot = SlotWriter::new(request, skeleton, members);
        let within = fit::fit(&slot.motion, goal).map(|spans| (spans, false));
        let (spans, is_crowded) =
            within.or_else(|| Some((fit::closest_fit(&slot.motion, goal)?, true)))?;
        Some((slot.write(&spans, sounds), is_crowded))
    };
    let Some(fits) = skeleton.slots().par_iter().map(fit).collect::<Option<Vec<_>>>() else {
        let name = &request.clip.name;
        let problem = TRACK_FULL.with(format!(
            "the jumps, changes of visibility and effects of {name:?} alone need more than \
             {MOST_KEYFRAMES} keyframes"
        ));
        return Err(log.refuse(
            problem
                .clip(name)
                .help("shorten the clip, or use fewer constant keys: each slots two keyframes"),
        ));
    };
    let is_crowded = fits.iter().any(|(_, is_crowded)| *is_crowded);
    Ok((fits.into_iter().map(|(slot, _)| slot).collect(), is_crowded))
}

/// The imported animation on today's members, if bones, length and effects are still its own.
/// Whether the motion is, only a replay can tell.
fn verbatim(
    request: &Request<'_>,
    skeleton: &Skeleton,
    sounds: &[String],
) -> Option<SlotAnimation> {
    let import = request
        .import
        .as_ref()
        .filter(|import| import.animation.bones.len() == skeleton.members.len())?;
    let mut animation = import.animation.clone();
    let is_near = |a: f64, b: f64| (a - b).abs() <= JUMP_SECONDS + 2e-7 * a;
    let mut shown = Vec::new();
    for bone in &mut animation.bones {
        let &(node, _) = import.bones.iter().find(|(_, id)| *id == bone.id)?;
        let member = skeleton.members.iter().position(|member| member.node == Some(node))?;
        let (before, now) = (
            cues(&import.animation, bone.id, &import.assets),
            request.effects.iter().filter(|effect| effect.node == node),
        );
        if before.len() != now.clone().count()
            || !before
                .iter()
                .zip(now)
                .all(|(a, b)| is_near(a.time, b.time) && a.effects == b.effects)
        {
            return None;
        }
        bone.model = (!skeleton.members[member].pieces.is_empty()).then_some(member);
        shown.push((member, bone.id));
    }
    for sound in animation
        .keyframes
        .iter_mut()
        .flat_map(|keyframe| &mut keyframe.steps)
        .filter_map(|step| step.effects.sound.as_mut()?.name.as_mut())
    {
        *sound = sound.and_then(|id| {
            sounds.iter().position(|name| Some(name) == import.assets.get(&(Kind::Sound, id)))
        });
    }
    is_near(*animation.key_times().last()?, request.clip.duration).then_some(SlotAnimation {
        animation,
        shown,
        combined: Vec::new(),
        is_unfolded: false,
    })
}

/// A clip's name as it may stand in the game's text.
fn title(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_ascii_alphanumeric() || " _-.()|".contains(c) { c } else { '_' })
        .take(31)
        .collect()
}
