//! Turns the groups of an export into objects for the track, and keeps each clip's account.

use std::collections::VecDeque;

use super::copies::TreeCopy;
use super::keys::SlotChain;
use super::materials::Looks;
use super::replay::{Original, ReadBack, Replayed};
use super::request::{AIMS, Request};
use super::search::{Attempt, Search, may_need_pages};
use super::trees::{self, Group};
use super::{MODEL_SHARING, advice};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::animation::{Animation, Kind, Mode};
use crate::formats::rvgl::model::Model;
use crate::formats::rvgl::options::Placing;
use crate::formats::rvgl::track::{Object, Placement};
use crate::rig::{self, Isometry};
use crate::scene::NodeId;
use crate::schedule::Schedule;

/// What a track has room for.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) slots: usize,
    pub(super) models: usize,
    pub(super) records: usize,
}

/// The objects of an export.
pub(super) struct Made {
    pub(super) objects: Vec<Object>,
    /// How far each request's objects stray.
    pub(super) errors: Vec<Replayed>,
}

impl Made {
    fn slots(&self) -> usize {
        self.objects.iter().map(|object| object.slots.len()).sum()
    }

    fn records(&self) -> usize {
        let placed = self.objects.iter().filter(|object| object.is_placed);
        placed.map(|object| object.slots.len() * object.placements.len()).sum()
    }
}

pub(super) fn make_all(
    requests: &[Request<'_>],
    looks: &Looks,
    room: Room,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Made, Refused> {
    let last_resort = requests.iter().map(|request| request.last_resort).fold(0.0, f64::max);
    let mut maker = Maker {
        requests,
        looks,
        widest_aim: *AIMS.end(),
        saves_slots: false,
        places_copies: true,
        cx,
    };
    loop {
        let mut problems = Diagnostics::default();
        let made = maker.make(room.models, &mut problems);
        let lacks_slots = made.as_ref().is_ok_and(|made| made.slots() > room.slots);
        let has_too_many_copies =
            made.as_ref().is_ok_and(|made| made.records() > room.records.max(made.slots()));
        if has_too_many_copies && maker.places_copies {
            // As bones, many of them share a record.
            maker.places_copies = false;
        } else if lacks_slots && !maker.saves_slots {
            maker.saves_slots = true;
        } else if lacks_slots && maker.widest_aim < last_resort {
            // An aim is no reason to refuse, so it gives way where the track runs out of slots.
            maker.widest_aim = last_resort.min(4.0 * maker.widest_aim);
        } else {
            log.extend(rig::once_per_mesh(problems.into_iter().collect()));
            return made;
        }
    }
}

struct Maker<'a> {
    requests: &'a [Request<'a>],
    looks: &'a Looks,
    widest_aim: f64,
    saves_slots: bool,
    places_copies: bool,
    cx: &'a Context<'a>,
}

impl Maker<'_> {
    /// A group that fails does not stop the others, so that all problems are told at once.
    fn make(&self, free_models: usize, log: &mut Diagnostics) -> Result<Made, Refused> {
        let Self { requests, looks, widest_aim, saves_slots, places_copies, cx } = *self;
        // Flipbooks come last, and share the models that the others leave.
        let mut groups = trees::groups(requests, places_copies);
        groups.sort_by_cached_key(|group| may_need_pages(&requests[group.request]));
        let mut groups = VecDeque::from(groups);
        let mut made =
            Made { objects: Vec::new(), errors: vec![Replayed::default(); requests.len()] };
        let mut outcome = Ok(());
        while let Some(group) = groups.pop_front() {
            cx.checkpoint(log)?;
            let share = match may_need_pages(&requests[group.request]) {
                true => {
                    free_models.saturating_sub(distinct_models(&made.objects)) / (groups.len() + 1)
                }
                false => free_models,
            };
            let search = Search { requests, group: &group, looks, widest_aim, saves_slots, cx };
            match search
                .run(share, log)
                .and_then(|attempts| self.add(&group, attempts, &mut made, log))
            {
                Ok(unlike) => groups.extend(unlike),
                Err(refused) => outcome = Err(refused),
            }
        }
        made.objects.sort_by_key(|object| object.placements[0].clip);
        outcome.map(|()| made)
    }

    /// Adds a group's objects. Returns the trees that the replay shows to be no copies after all.
    fn add(
        &self,
        group: &Group,
        attempts: Vec<Attempt>,
        made: &mut Made,
        log: &mut Diagnostics,
    ) -> Result<Vec<Group>, Refused> {
        let whole = &self.requests[group.request];
        let mut copies: Vec<(&TreeCopy, Option<Replayed>)> =
            group.copies.iter().map(|copy| (copy, Some(Replayed::default()))).collect();
        for Attempt { draft, models, replayed } in
            attempts.iter().filter(|_| !group.copies.is_empty())
        {
            let request = draft.portion.request(whole);
            let read_back = ReadBack::new(&request, &draft.skeleton, &draft.chains, models, log)?;
            let limit = ((1.0 - MODEL_SHARING) * draft.limit).max(1.04 * replayed.exact.distance);
            for (copy, errors) in &mut copies {
                self.cx.checkpoint(log)?;
                let replayed = read_back.replay(&Original {
                    clip: &copy.clip,
                    schedule: &Schedule::of(&copy.clip),
                    allowance: &self.requests[copy.request].allowance,
                    placement: copy.from_original * request.placement,
                    counterparts: group
                        .nodes
                        .iter()
                        .copied()
                        .zip(copy.nodes.iter().copied())
                        .collect(),
                });
                let is_close = replayed.exact.distance <= limit;
                *errors = errors.take().filter(|_| is_close).map(|errors| errors.max(replayed));
            }
        }
        let (alike, unlike): (Vec<_>, Vec<_>) =
            copies.into_iter().partition(|(_, errors)| errors.is_some());

        let mut count = |request: usize, replayed: Replayed| {
            made.errors[request] = std::mem::take(&mut made.errors[request]).max(replayed);
        };
        attempts.iter().for_each(|attempt| count(group.request, attempt.replayed.clone()));
        alike
            .iter()
            .for_each(|(copy, errors)| count(copy.request, errors.clone().unwrap_or_default()));
        advice::give(whole, &attempts, alike.len(), log);
        for attempt in attempts {
            let portion = attempt.draft.portion.clone();
            let request = portion.request(whole);
            let mut placements =
                vec![self.placement(group.request, &portion.nodes, request.placement)];
            for (copy, _) in &alike {
                placements.push(self.placement(
                    copy.request,
                    &copy.nodes,
                    copy.from_original * request.placement,
                ));
            }
            made.objects.push(object(&request, attempt, placements));
        }
        Ok(unlike
            .into_iter()
            .map(|(copy, _)| Group::new(copy.request, copy.nodes.clone()))
            .collect())
    }

    fn placement(&self, clip: usize, nodes: &[NodeId], pose: Isometry) -> Placement {
        let request = &self.requests[clip];
        Placement {
            clip,
            pose,
            flags: nodes.first().map(|&node| request.flags_of(node)).unwrap_or_default(),
            nodes: nodes.iter().map(|&node| request.scene.label(node)).collect(),
        }
    }
}

fn object(
    request: &Request<'_>,
    Attempt { draft, models, .. }: Attempt,
    placements: Vec<Placement>,
) -> Object {
    let number = |member: usize| models[..member].iter().flatten().count();
    let finish = |mut animation: Animation, is_unfolded: bool| {
        for (_, member) in animation.references().filter(|(kind, _)| *kind == Kind::Model) {
            *member = number(*member);
        }
        animation.name = match &request.import {
            Some(import) => import.animation.name.clone(),
            None => Some(title(&request.clip.name)),
        };
        animation.mode = if is_unfolded { Mode::Loop } else { request.mode() };
        animation.needs_trigger = request.needs_trigger();
        animation.trigger_once = request.settings.trigger_once.unwrap_or(false);
        animation.pre_countdown = request.settings.pre_countdown.unwrap_or(false);
        animation
    };
    let slots = draft.chains.into_iter().flat_map(|SlotChain { slots, is_unfolded, .. }| {
        slots.into_iter().map(move |slot| finish(slot, is_unfolded))
    });
    Object {
        slots: slots.collect(),
        models: models.into_iter().flatten().collect(),
        model_slack: MODEL_SHARING * request.tolerance,
        sounds: draft.sounds,
        known_assets: request.import.as_ref().map(|import| import.assets.clone()),
        placements,
        is_placed: request.options.placement != Placing::None,
    }
}

/// How many files the objects' models will take, equal ones sharing theirs.
fn distinct_models(objects: &[Object]) -> usize {
    let mut distinct: Vec<&Model> = Vec::new();
    for model in objects.iter().flat_map(|object| &object.models) {
        if distinct.iter().all(|other| model.gap_to(other, 1e-3).is_none()) {
            distinct.push(model);
        }
    }
    distinct.len()
}

/// A clip's name as it may stand in the game's text.
fn title(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_ascii_alphanumeric() || " _-.()|".contains(c) { c } else { '_' })
        .take(31)
        .collect()
}
