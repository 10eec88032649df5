//! What an artist should know about an export that succeeded.

use std::collections::HashMap;

use glam::DVec3;

use super::request::Request;
use super::search::{Attempt, Draft};
use super::trees;
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::rvgl::animation::{MOST_BONES, MOST_KEYFRAMES, Mode};
use crate::formats::rvgl::codes::{APPROXIMATED, OPEN_LOOP, OVERLAP, TRACK_NOTE, UNCONFIRMED};
use crate::formats::rvgl::guesses::{EASINGS, doubt};
use crate::formats::rvgl::import::PLACEHOLDER;
use crate::formats::rvgl::options::{Deform, Placing};
use crate::formats::rvgl::playback::Performance;
use crate::length::Length;
use crate::rig::Piece;
use crate::scene::body::Body;
use crate::scene::{NodeId, Player};
use crate::schedule::JUMP_SECONDS;
use crate::wording::{counted, decimal};

/// `attempts` are the portions of one group of `whole`, which has this many `copies`.
pub(super) fn give(
    whole: &Request<'_>,
    attempts: &[Attempt],
    copies: usize,
    log: &mut Diagnostics,
) {
    let mut advice = Vec::new();
    for attempt in attempts {
        let request = &attempt.draft.portion.request(whole);
        advice.extend(approximation(request, attempt));
        advice.extend(edited_placeholders(request, attempt));
        // Keyframes that came from a track play there as they always did.
        if !attempt.draft.is_verbatim {
            advice.extend(attempt.draft.skeleton.notes.iter().cloned());
            let kinds = [open_loop, wait, easing, combined_steps, swing, period, further_slots];
            advice.extend(kinds.iter().filter_map(|kind| kind(request, attempt)));
        }
    }
    if attempts.len() > 1 {
        advice.push(TRACK_NOTE.with(format!(
            "{:?} is {} objects that move independently, each with its own keyframes",
            whole.clip.name,
            attempts.len()
        )));
    }
    if copies > 0 && !attempts[0].draft.is_verbatim {
        let name = name_of(&attempts[0].draft.portion.request(whole));
        let message = format!("{name:?} is written once, and placed {} times", copies + 1);
        advice.push(TRACK_NOTE.with(message).object(name));
    }
    for diagnostic in advice {
        let diagnostic = diagnostic.clip(&whole.clip.name);
        if !log.as_slice().contains(&diagnostic) {
            log.push(diagnostic);
        }
    }
}

/// What to call a portion: its first node that moves.
fn name_of(request: &Request<'_>) -> String {
    let movers = trees::movers(request.scene, request.clip);
    let first = request.nodes.iter().find(|node| movers[node.0]).or(request.nodes.first());
    first.map_or_else(|| request.clip.name.clone(), |&node| request.scene.label(node))
}

/// Each clip is an object of its own, and all of them play at once.
pub(super) fn overlap(requests: &[Request<'_>]) -> Option<Diagnostic> {
    let mut shown_by = HashMap::new();
    let placed = requests.iter().filter(|request| request.options.placement != Placing::None);
    let mut shown = placed.flat_map(|request| {
        request
            .nodes
            .iter()
            .filter(|&&node| request.scene[node].mesh.is_some())
            .map(move |node| (request, node))
    });
    shown.find_map(|(request, &node)| {
        let (first, name) = (shown_by.insert(node, &request.clip.name)?, request.scene.label(node));
        let message = format!(
            "{first:?} and {:?} each become an object, so {name:?} is in the track more than \
             once, at one spot",
            request.clip.name
        );
        let problem = OVERLAP.with(message).object(name).help("join the animations into one");
        Some(problem.advise("choose one", "clip", first).advise(
            "place each by hand",
            "placement",
            "none",
        ))
    })
}

fn approximation(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let (skeleton, worst) = (&attempt.draft.skeleton, &attempt.replayed.approximate);
    let (first, others) = skeleton.approximated.split_first()?;
    let pages = skeleton.members.iter().filter(|member| !member.windows.is_empty()).count();
    let form = match request.deform {
        Deform::Flipbook => format!("a flipbook of {}", counted(pages, "still mesh")),
        _ => "rigid pieces".to_owned(),
    };
    let name = if worst.part.is_empty() { request.scene.label(*first) } else { worst.part.clone() };
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(" (with {})", counted(others.len(), "other mesh"))
    };
    let (distance, time) = (worst.total(request.clip), decimal(worst.time, 3));
    // Only the material changes, and nothing is out of place.
    if request.deform == Deform::Flipbook && distance < 0.01 * request.tolerance {
        let message = format!("{name:?}{more} became {form} in {:?}", request.clip.name);
        return Some(APPROXIMATED.with(message).object(name).severity(Severity::Note));
    }
    let message = format!(
        "{name:?}{more} became {form}, up to {} off at {time} s of {:?}",
        Length::Metres(distance),
        request.clip.name
    );
    let problem = APPROXIMATED.with(message).object(name).time(worst.time).distance(distance);
    Some(match request.deform {
        Deform::Flipbook => problem.advise(
            "make it smoother, if the track has models to spare",
            "flipbook_rate",
            super::flipbook::smoother_rate(request),
        ),
        _ => problem.help("look at the result").advise(
            "keep the shape but move in steps",
            "deform",
            "flipbook",
        ),
    })
}

/// A placeholder's model is not ours to rewrite, so scaling it, or moving it on its bone, has no
/// effect.
fn edited_placeholders(request: &Request<'_>, attempt: &Attempt) -> Vec<Diagnostic> {
    let corners = PLACEHOLDER.map(|corner| request.axes.point(glam::Vec3::from(corner).as_dvec3()));
    let stray = |point: DVec3| {
        corners.iter().map(|corner| corner.distance(point)).fold(f64::INFINITY, f64::min)
    };
    let pieces = attempt.draft.skeleton.members.iter().flat_map(|member| &member.pieces);
    let warn = |piece: &Piece| {
        let distance = Some(piece.points().map(stray).fold(0.0, f64::max))
            .filter(|&distance| distance > request.tolerance)?;
        let name = request.scene.label(piece.node);
        let message = format!(
            "{name:?} is a placeholder, so the change of {} to its shape is not exported",
            Length::Metres(distance)
        );
        Some(
            NOT_CARRIED
                .with(message)
                .help("copy the real model into the track's custom folder, and import again")
                .object(name)
                .distance(distance),
        )
    };
    pieces
        .filter(|piece| request.node_settings[piece.node.0].extras.placeholder == Some(true))
        .filter_map(warn)
        .collect()
}

/// The keyframe that waits for the trigger holds still, which the tolerance allows as it does a
/// jump.
fn wait(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let lags = |(_, distance): &(NodeId, f64)| {
        request.needs_trigger() && *distance > attempt.replayed.exact.distance
    };
    let (node, distance) = farthest_move(request, attempt, JUMP_SECONDS).filter(lags)?;
    let name = request.scene.label(node);
    let message = format!(
        "{name:?} starts 1 ms after its trigger, {} behind, and catches up in the next",
        Length::Metres(distance)
    );
    Some(TRACK_NOTE.with(message).object(name).time(JUMP_SECONDS).distance(distance))
}

/// The node that at `time` is farthest from where it starts, and how far.
fn farthest_move(request: &Request<'_>, attempt: &Attempt, time: f64) -> Option<(NodeId, f64)> {
    let player = Player::new(request.scene, Some(request.whole_clip));
    let (first, last) = (player.at(0.0), player.at(time));
    let jump = |body: &Body| {
        let [mut from, mut to]: [Vec<DVec3>; 2] = Default::default();
        body.place(&last, &mut from);
        body.place(&first, &mut to);
        let seen = first.visible[body.node] && last.visible[body.node];
        from.iter().zip(to).filter(|_| seen).map(|(from, to)| from.distance(to)).fold(0.0, f64::max)
    };
    let pieces = attempt
        .draft
        .skeleton
        .members
        .iter()
        .flat_map(|member| &member.pieces)
        .map(|piece| (piece.node, jump(&piece.source)));
    let bare = attempt
        .draft
        .skeleton
        .members
        .iter()
        .filter(|member| member.pieces.is_empty())
        .filter_map(|member| member.node);
    let shells =
        bare.map(|node| (node, jump(&Body::shell(node.0, &first.world[node.0], request.shell))));
    pieces.chain(shells).max_by(|a, b| a.1.total_cmp(&b.1))
}

fn open_loop(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let (scene, clip) = (request.scene, request.whole_clip);
    let jumps = |(_, distance): &(NodeId, f64)| {
        request.mode() == Mode::Loop && *distance > request.tolerance
    };
    let (node, distance) = farthest_move(request, attempt, clip.duration).filter(jumps)?;
    let name = scene.label(node);
    let message = format!(
        "{:?} does not end where it begins: {name:?} will jump {} at each repeat",
        clip.name,
        Length::Metres(distance)
    );
    let problem = OPEN_LOOP
        .with(message)
        .object(name)
        .time(clip.duration)
        .distance(distance)
        .help("make the last pose equal the first")
        .advise("play it back and forth", "mode", "ping_pong")
        .advise("play it once", "mode", "once");
    Some(problem)
}

fn easing(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let mut gap = 0.0_f64;
    for slot in attempt.draft.chains.iter().flat_map(|chain| &chain.slots) {
        let performance = Performance::new(slot, &request.axes);
        let radius = |member: usize| {
            attempt.draft.skeleton.members[member]
                .pieces
                .iter()
                .flat_map(Piece::points)
                .map(DVec3::length)
                .fold(0.0, f64::max)
        };
        let reaches = performance.reaches(
            slot.bones.iter().map(|bone| bone.model.map_or(request.shell, radius)).collect(),
        );
        for (index, keyframe) in slot.keyframes.iter().enumerate() {
            let (share, mut gaps) = (doubt(EASINGS[keyframe.kind]), Vec::new());
            for ((legs, parent), reach) in
                performance.legs.iter().zip(&performance.parents).zip(&reaches)
            {
                let own = share * legs[index].slide.length()
                    + (share * legs[index].radians.abs()).min(2.0) * reach;
                gaps.push(own + parent.map_or(0.0, |parent| gaps[parent]));
            }
            gap = gaps.into_iter().fold(gap, f64::max);
        }
    }
    let message = format!(
        "{:?} has eased keyframes, whose formulas are a guess: between keys the game could be up \
         to {} off",
        request.clip.name,
        Length::Metres(gap)
    );
    (gap > 0.0).then(|| {
        UNCONFIRMED
            .with(message)
            .help("the poses at the keys are right either way; linear keyframes leave no doubt")
            .distance(gap)
    })
}

fn combined_steps(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let Draft { chains, skeleton, .. } = &attempt.draft;
    let member = chains.iter().flat_map(|chain| &chain.combined).next()?;
    let node = skeleton.members[*member].node;
    let name = node.map_or_else(|| request.clip.name.clone(), |node| request.scene.label(node));
    let (cause, help) = match skeleton.turntables.contains(member) {
        true => (
            "only one bone can carry cars round",
            "watch it in the game, or turn its collision off",
        ),
        false => (
            "no bone was free to separate the two",
            "watch it in the game, or export fewer moving parts at once",
        ),
    };
    let message = format!(
        "{name:?} slides and turns in the same keyframe, as {cause}; how the game combines them \
         is inferred"
    );
    Some(UNCONFIRMED.with(message).help(help).object(name))
}

fn swing(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let message = format!(
        "{:?} is written out forwards and backwards as a loop, since how the game reverses easing \
         and visibility is unknown",
        request.clip.name
    );
    attempt.draft.chains.iter().any(|chain| chain.is_unfolded).then(|| TRACK_NOTE.with(message))
}

fn period(request: &Request<'_>, _: &Attempt) -> Option<Diagnostic> {
    (request.repeats > 1).then(|| {
        let (name, seconds) = (name_of(request), decimal(request.clip.duration, 3));
        let message =
            format!("{name:?} repeats every {seconds} s, so that is written once and looped");
        TRACK_NOTE.with(message).object(name)
    })
}

fn further_slots(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let Draft { chains, skeleton, .. } = &attempt.draft;
    let slots: usize = chains.iter().map(|chain| chain.slots.len()).sum();
    let reason = if slots == 1 {
        return None;
    } else if slots > chains.len() {
        format!("needs more than {MOST_KEYFRAMES} keyframes")
    } else if !skeleton.turntables.is_empty() {
        "has turning parts with collision, which carry cars round only in a slot of their own"
            .to_owned()
    } else {
        format!("needs more than {MOST_BONES} bones")
    };
    let name = name_of(request);
    let message =
        format!("{name:?} {reason}, so it is {slots} objects that stand at the same spot");
    Some(
        TRACK_NOTE
            .with(message)
            .object(name)
            .help("if you move it in the game's editor, move them all"),
    )
}
