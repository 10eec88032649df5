//! What an artist should know about an export that succeeded.

use std::collections::HashMap;

use glam::DVec3;

use super::brief::Brief;
use super::object::Attempt;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::export::losses::NOT_CARRIED;
use crate::formats::rvgl::animation::{EASINGS, Keyframe, MOST_BONES, Mode, doubt};
use crate::formats::rvgl::codes::{APPROXIMATED, OPEN_LOOP, OVERLAP, TRACK_NOTE, UNCONFIRMED};
use crate::formats::rvgl::import::PLACEHOLDER;
use crate::formats::rvgl::options::{Deform, Placing};
use crate::formats::rvgl::playback::Performance;
use crate::length::Length;
use crate::rig::Piece;
use crate::scene::body::Body;
use crate::scene::{NodeId, Player};
use crate::schedule::JUMP_SECONDS;
use crate::wording::{counted, decimal};

pub(super) fn give(brief: &Brief<'_>, attempt: &Attempt, log: &mut Diagnostics) {
    let mut advice: Vec<_> = approximation(brief, attempt)
        .into_iter()
        .chain(edited_placeholders(brief, attempt))
        .collect();
    // Keyframes that came from a track play there as they always did.
    if !attempt.is_verbatim {
        advice.extend(attempt.cast.notes.iter().cloned());
        advice.extend(
            [
                open_loop(brief, attempt),
                wait(brief, attempt),
                easing(brief, attempt),
                combined_steps(brief, attempt),
                swing(brief, attempt),
                split(brief, attempt),
            ]
            .into_iter()
            .flatten(),
        );
    }
    log.extend(advice.into_iter().map(|diagnostic| diagnostic.clip(&brief.clip.name)));
}

/// Each clip is an object of its own, and all of them play at once.
pub(super) fn overlap(briefs: &[Brief<'_>]) -> Option<Diagnostic> {
    let mut shown_by = HashMap::new();
    let placed = briefs.iter().filter(|brief| brief.options.placement != Placing::None);
    let mut shown = placed.flat_map(|brief| {
        brief
            .cast
            .iter()
            .filter(|&&node| brief.scene[node].mesh.is_some())
            .map(move |node| (brief, node))
    });
    shown.find_map(|(brief, &node)| {
        let (first, name) = (shown_by.insert(node, &brief.clip.name)?, brief.scene.label(node));
        let message = format!(
            "{first:?} and {:?} each become an object, so {name:?} is in the track more than \
             once, at one spot",
            brief.clip.name
        );
        let help = "join the animations into one, choose with --clip, or place each by hand with \
                    --set placement=none";
        Some(OVERLAP.with(message).help(help).object(name))
    })
}

fn approximation(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let (cast, worst) = (&attempt.cast, &attempt.verdict.approximate);
    let (first, others) = cast.approximated.split_first()?;
    let (form, help) = match brief.options.deform {
        Deform::Flipbook => {
            let pages = cast.members.iter().filter(|member| member.window.is_some()).count();
            (
                format!("a flipbook of {}", counted(pages, "still mesh")),
                "more pages make it smoother: raise flipbook_rate, or export fewer clips",
            )
        }
        _ => (
            "rigid pieces".to_owned(),
            "look at the result; --set deform=flipbook keeps the shape but moves in steps",
        ),
    };
    let name = if worst.part.is_empty() { brief.scene.label(*first) } else { worst.part.clone() };
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(" (with {})", counted(others.len(), "other mesh"))
    };
    let (distance, time) = (worst.total(brief.clip), decimal(worst.time, 3));
    let message = format!(
        "{name:?}{more} became {form}, up to {} off at {time} s of {:?}",
        Length::Metres(distance),
        brief.clip.name
    );
    Some(APPROXIMATED.with(message).help(help).object(name).time(worst.time).distance(distance))
}

/// A placeholder's model is not ours to rewrite, so scaling it, or moving it on its bone, has no
/// effect.
fn edited_placeholders(brief: &Brief<'_>, attempt: &Attempt) -> Vec<Diagnostic> {
    let corners = PLACEHOLDER.map(|corner| brief.axes.point(glam::Vec3::from(corner).as_dvec3()));
    let stray = |point: DVec3| {
        corners.iter().map(|corner| corner.distance(point)).fold(f64::INFINITY, f64::min)
    };
    let pieces = attempt.cast.members.iter().flat_map(|member| &member.pieces);
    let warn = |piece: &Piece| {
        let distance = Some(piece.points().map(stray).fold(0.0, f64::max))
            .filter(|&distance| distance > brief.tolerance)?;
        let name = brief.scene.label(piece.node);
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
        .filter(|piece| brief.notes[piece.node.0].extras.placeholder == Some(true))
        .filter_map(warn)
        .collect()
}

/// The keyframe that waits for the trigger holds still, which the tolerance allows as it does a
/// jump.
fn wait(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let lags = |(_, distance): &(NodeId, f64)| {
        brief.needs_trigger() && *distance > attempt.verdict.exact.distance
    };
    let (node, distance) = farthest_move(brief, attempt, JUMP_SECONDS).filter(lags)?;
    let name = brief.scene.label(node);
    let message = format!(
        "{name:?} starts 1 ms after its trigger, {} behind, and catches up in the next",
        Length::Metres(distance)
    );
    Some(TRACK_NOTE.with(message).object(name).time(JUMP_SECONDS).distance(distance))
}

/// The node that at `time` is farthest from where it starts, and how far.
fn farthest_move(brief: &Brief<'_>, attempt: &Attempt, time: f64) -> Option<(NodeId, f64)> {
    let player = Player::new(brief.scene, Some(brief.clip));
    let (first, last) = (player.at(0.0), player.at(time));
    let jump = |body: &Body| {
        let [mut from, mut to]: [Vec<DVec3>; 2] = Default::default();
        body.place(&last, &mut from);
        body.place(&first, &mut to);
        let seen = first.visible[body.node] && last.visible[body.node];
        from.iter().zip(to).filter(|_| seen).map(|(from, to)| from.distance(to)).fold(0.0, f64::max)
    };
    let pieces = attempt
        .cast
        .members
        .iter()
        .flat_map(|member| &member.pieces)
        .map(|piece| (piece.node, jump(&piece.source)));
    let bare = attempt
        .cast
        .members
        .iter()
        .filter(|member| member.pieces.is_empty())
        .filter_map(|member| member.node);
    let shells =
        bare.map(|node| (node, jump(&Body::shell(node.0, &first.world[node.0], brief.shell))));
    pieces.chain(shells).max_by(|a, b| a.1.total_cmp(&b.1))
}

fn open_loop(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let (scene, clip) = (brief.scene, brief.clip);
    let jumps =
        |(_, distance): &(NodeId, f64)| brief.mode() == Mode::Loop && *distance > brief.tolerance;
    let (node, distance) = farthest_move(brief, attempt, clip.duration).filter(jumps)?;
    let name = scene.label(node);
    let message = format!(
        "{:?} does not end where it begins: {name:?} will jump {} at each repeat",
        clip.name,
        Length::Metres(distance)
    );
    let help = "make the last pose equal the first, or use --set mode=ping_pong or --set mode=once";
    Some(OPEN_LOOP.with(message).help(help).object(name).time(clip.duration).distance(distance))
}

fn easing(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let mut gap = 0.0_f64;
    for take in &attempt.takes {
        let performance = Performance::new(&take.animation, &brief.axes);
        let radius = |member: usize| {
            attempt.cast.members[member]
                .pieces
                .iter()
                .flat_map(Piece::points)
                .map(DVec3::length)
                .fold(0.0, f64::max)
        };
        let reaches = performance.reaches(
            take.animation
                .bones
                .iter()
                .map(|bone| bone.model.map_or(brief.shell, radius))
                .collect(),
        );
        for (index, keyframe) in take.animation.keyframes.iter().enumerate() {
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
        brief.clip.name,
        Length::Metres(gap)
    );
    (gap > 0.0).then(|| {
        UNCONFIRMED
            .with(message)
            .help("the poses at the keys are right either way; linear keyframes leave no doubt")
            .distance(gap)
    })
}

fn combined_steps(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let member = attempt.takes.iter().flat_map(|take| &take.combined).next()?;
    let name = attempt.cast.members[*member]
        .node
        .map_or_else(|| brief.clip.name.clone(), |node| brief.scene.label(node));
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

fn swing(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let name = &brief.clip.name;
    let in_doubt = |keyframe: &Keyframe| {
        keyframe.kind != 0 || keyframe.steps.iter().any(|step| step.visible.is_some())
    };
    let (unfolded, mirrored): (Vec<_>, Vec<_>) =
        attempt.takes.iter().partition(|take| take.is_unfolded);
    if brief.mode() == Mode::PingPong
        && brief.import.is_none()
        && mirrored.iter().any(|take| take.animation.keyframes.iter().any(in_doubt))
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

fn split(brief: &Brief<'_>, attempt: &Attempt) -> Option<Diagnostic> {
    let slots = attempt.takes.len();
    let message = format!(
        "{:?} needs more than {MOST_BONES} bones, so it is {slots} objects that stand at the same \
         spot",
        brief.clip.name
    );
    (slots > 1).then(|| {
        TRACK_NOTE.with(message).help("if you move it in the game's editor, move them all")
    })
}
