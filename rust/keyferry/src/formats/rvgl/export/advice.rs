//! What an artist should know about an export that succeeded.

use std::collections::HashMap;

use glam::DVec3;

use super::object::Attempt;
use super::request::Request;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::export::losses::NOT_CARRIED;
use crate::formats::rvgl::animation::{Keyframe, MOST_BONES, Mode};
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

pub(super) fn give(request: &Request<'_>, attempt: &Attempt, log: &mut Diagnostics) {
    let mut advice: Vec<_> = approximation(request, attempt)
        .into_iter()
        .chain(edited_placeholders(request, attempt))
        .collect();
    // Keyframes that came from a track play there as they always did.
    if !attempt.is_verbatim {
        advice.extend(attempt.skeleton.notes.iter().cloned());
        advice.extend(
            [
                open_loop(request, attempt),
                wait(request, attempt),
                easing(request, attempt),
                combined_steps(request, attempt),
                swing(request, attempt),
                split(request, attempt),
            ]
            .into_iter()
            .flatten(),
        );
    }
    log.extend(advice.into_iter().map(|diagnostic| diagnostic.clip(&request.clip.name)));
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
    let (skeleton, worst) = (&attempt.skeleton, &attempt.replayed.approximate);
    let (first, others) = skeleton.approximated.split_first()?;
    let pages = skeleton.members.iter().filter(|member| !member.windows.is_empty()).count();
    let form = match request.options.deform {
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
    let message = format!(
        "{name:?}{more} became {form}, up to {} off at {time} s of {:?}",
        Length::Metres(distance),
        request.clip.name
    );
    let problem = APPROXIMATED.with(message).object(name).time(worst.time).distance(distance);
    Some(match request.options.deform {
        Deform::Flipbook => {
            let faster = (2.0 * pages as f64 / request.clip.duration).ceil().clamp(1.0, 60.0);
            problem.help("export fewer objects").advise("make it smoother", "flipbook_rate", faster)
        }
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
    let pieces = attempt.skeleton.members.iter().flat_map(|member| &member.pieces);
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
    let player = Player::new(request.scene, Some(request.clip));
    let (first, last) = (player.at(0.0), player.at(time));
    let jump = |body: &Body| {
        let [mut from, mut to]: [Vec<DVec3>; 2] = Default::default();
        body.place(&last, &mut from);
        body.place(&first, &mut to);
        let seen = first.visible[body.node] && last.visible[body.node];
        from.iter().zip(to).filter(|_| seen).map(|(from, to)| from.distance(to)).fold(0.0, f64::max)
    };
    let pieces = attempt
        .skeleton
        .members
        .iter()
        .flat_map(|member| &member.pieces)
        .map(|piece| (piece.node, jump(&piece.source)));
    let bare = attempt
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
    let (scene, clip) = (request.scene, request.clip);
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
    for slot in &attempt.slots {
        let performance = Performance::new(&slot.animation, &request.axes);
        let radius = |member: usize| {
            attempt.skeleton.members[member]
                .pieces
                .iter()
                .flat_map(Piece::points)
                .map(DVec3::length)
                .fold(0.0, f64::max)
        };
        let reaches = performance.reaches(
            slot.animation
                .bones
                .iter()
                .map(|bone| bone.model.map_or(request.shell, radius))
                .collect(),
        );
        for (index, keyframe) in slot.animation.keyframes.iter().enumerate() {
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
    let member = attempt.slots.iter().flat_map(|slot| &slot.combined).next()?;
    let name = attempt.skeleton.members[*member]
        .node
        .map_or_else(|| request.clip.name.clone(), |node| request.scene.label(node));
    let message = format!(
        "{name:?} slides and turns in the same keyframe, as no bone was free to separate the two; \
         how the game combines them is inferred"
    );
    Some(
        UNCONFIRMED
            .with(message)
            .help("watch it in the game, or export fewer moving parts at once")
            .object(name),
    )
}

fn swing(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let name = &request.clip.name;
    let in_doubt = |keyframe: &Keyframe| {
        keyframe.kind != 0 || keyframe.steps.iter().any(|step| step.visible.is_some())
    };
    let (unfolded, mirrored): (Vec<_>, Vec<_>) =
        attempt.slots.iter().partition(|slot| slot.is_unfolded);
    if request.mode() == Mode::PingPong
        && request.import.is_none()
        && mirrored.iter().any(|slot| slot.animation.keyframes.iter().any(in_doubt))
    {
        let message = format!(
            "{name:?} is too long to write out in both directions, and how the game reverses \
             easing and visibility is unknown"
        );
        return Some(
            UNCONFIRMED.with(message).help("watch its way back in the game, or shorten it"),
        );
    }
    let message = format!(
        "{name:?} is written out forwards and backwards as a loop, since how the game reverses \
         easing and visibility is unknown"
    );
    (!unfolded.is_empty()).then(|| TRACK_NOTE.with(message))
}

fn split(request: &Request<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let slots = attempt.slots.len();
    let message = format!(
        "{:?} needs more than {MOST_BONES} bones, so it is {slots} objects that stand at the same \
         spot",
        request.clip.name
    );
    (slots > 1).then(|| {
        TRACK_NOTE.with(message).help("if you move it in the game's editor, move them all")
    })
}
