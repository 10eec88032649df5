//! Tells the artist where a loop of grooves differs from a clip.

use glam::{DAffine3, DVec3};

use super::keys::{Part, Plan};
use super::request::Request;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::export::losses::NOT_CARRIED;
use crate::formats::groove::binary::{ActorId, Model};
use crate::formats::groove::bound::BoundGrooves;
use crate::formats::groove::codes::{ACTOR_CHANGED, CLOCK_SHIFT, ONE_SHOT, SEAM, TICKING};
use crate::formats::groove::definition::{Action, Groove};
use crate::formats::groove::extras::Origin;
use crate::formats::groove::fit::Step;
use crate::formats::groove::playback::Moment;
use crate::length::Length;
use crate::scene::NodeId;
use crate::wording::decimal;

/// The most that the games' sine table and 16-bit angles take off a turn, in degrees.
const LARGEST_TICK: f64 = 1.0 + 360.0 / 65536.0;

impl Part {
    /// Whether it ends elsewhere than it began, in a way that no groove repeats.
    pub(super) fn is_one_shot(&self, request: &Request<'_>) -> bool {
        self.misses() && self.gap > self.budget && !request.options.open_loops
    }

    /// The node to name in a message: the outermost that moves, whose keys the artist must look at.
    pub(super) fn culprit(&self, request: &Request<'_>) -> NodeId {
        let mut moving = self.nodes.iter().copied().filter(|node| request.owners[node.0].is_some());
        if let (Some(only), None) = (moving.next(), moving.next()) { only } else { self.node() }
    }
}

pub(super) fn endings(request: &Request<'_>, plan: &Plan, log: &mut Diagnostics) {
    log.extend(
        plan.parts.iter().filter(|part| !part.kept).filter_map(|part| ending(request, part)),
    );
}

pub(super) fn clocks(request: &Request<'_>, plan: &Plan, log: &mut Diagnostics) {
    for (it, &clock) in request.loops.iter().zip(&plan.clocks).filter(|(_, clock)| **clock != 0.0) {
        let message = format!(
            "{:?} begins {} s into the game's clock, as grooves have no phase",
            it.clip.name,
            decimal(clock, 3)
        );
        log.push(
            CLOCK_SHIFT
                .with(message)
                .clip(&it.clip.name)
                .help("it looks the same in the game, whose clock never restarts"),
        );
    }
}

/// Warns of what a node changes besides the motion of the actor whose name it has. `place` is where
/// that stood still.
pub(super) fn takeover(
    request: &Request<'_>,
    node: NodeId,
    place: Option<DVec3>,
    replaced: Option<&Model>,
    log: &mut Diagnostics,
) {
    let name = request.scene.label(node);
    let warning = |change: String| {
        let problem = ACTOR_CHANGED
            .with(format!("{name:?} has the name of one of the file's actors, and {change}"));
        problem.object(&name).help(
            "to add it as a new actor, rename it; to change only the motion, import the file and \
             animate that",
        )
    };
    let world = request
        .scene
        .lineage(node)
        .fold(DAffine3::IDENTITY, |below, node| request.rest(node) * below);
    let moved = place.map_or(0.0, |place| world.translation.distance(place * request.options.unit));
    if moved > request.widest {
        log.push(warning(format!("moves it by {}", Length::Metres(moved))).distance(moved));
    }
    log.extend(replaced.map(|model| warning(format!("replaces its model {:?}", model.name))));
}

/// What there is to say about how a part's clip ends.
fn ending(request: &Request<'_>, part: &Part) -> Option<Diagnostic> {
    let name = request.scene.label(part.culprit(request));
    let rates = |groove: &Groove| {
        groove
            .parameters()
            .iter()
            .filter_map(|it| it.wave())
            .map(|(_, rate)| rate)
            .collect::<Vec<_>>()
    };
    let Some(owner) = part.owner.map(|owner| &request.loops[owner]) else {
        let had_waves = request
            .origin(part.node())
            .and_then(Origin::groove)
            .is_some_and(|groove| !rates(&groove).is_empty());
        let problem = NOT_CARRIED.with(format!(
            "no clip moves {name:?} any more, so it loses the timed groove that it had"
        ));
        return had_waves.then(|| {
            problem.object(name).help("if that is not meant, export it with its animation")
        });
    };
    let (clip, length) = (&owner.clip, owner.clip.duration - owner.start);
    let grooves = part.fit.steps.iter().filter_map(|step| {
        if let Step::Moving(it) | Step::Sized(it) = step { Some(it) } else { None }
    });
    let in_mid_cycle =
        grooves.flat_map(rates).any(|rate| (rate * length - (rate * length).round()).abs() > 1e-3);
    let gap = part.gap * request.options.unit;
    let ends = format!(
        "when the clip {:?} ends, {name:?} is {} from where it began",
        clip.name,
        Length::Metres(gap)
    );
    let problem = if part.is_one_shot(request) {
        ONE_SHOT
            .with(format!("{ends}, but a groove repeats for ever and cannot play a move once"))
            .help("key it back to its first pose on the last frame")
            .advise("let a steady turn go on and a steady slide snap back", "open_loops", true)
    } else if part.misses() {
        return None;
    } else if in_mid_cycle {
        SEAM.with(format!(
            "{name:?} is in mid-cycle when the clip {:?} ends; in the game it carries on from \
             there, and does not start over",
            clip.name
        ))
        .help("if it should start over, make the clip a whole number of its cycles long")
    } else if part.gap > part.budget {
        SEAM.with(format!("{ends}, so it snaps back each time"))
            .help("key it back to its first pose, if it should return smoothly")
    } else {
        return None;
    };
    Some(problem.object(name).clip(&clip.name).time(clip.duration).distance(gap))
}

/// How far the games' whole degrees move the points of some actors, which are in game units and
/// named.
pub(super) fn ticking<'a>(
    bound: &BoundGrooves<'_>,
    parts: impl Iterator<Item = (ActorId, &'a str, &'a [DVec3])>,
    unit: f64,
) -> Option<Diagnostic> {
    let still = Moment::default();
    let tick = |(actor, name, points): (ActorId, &'a str, &[DVec3])| {
        let radius = |turning: ActorId| {
            let groove = &bound.mover(turning)?.groove;
            let Action::Turn { axis: Some(axis), .. } = groove.action()? else { return None };
            let (own, pivot) = (bound.world(actor, still), bound.world(turning, still));
            let (centre, axis) = (
                pivot.transform_point3(groove.pivot()),
                pivot.matrix3.col(*axis).normalize_or_zero(),
            );
            points
                .iter()
                .map(|&point| axis.cross(own.transform_point3(point) - centre).length())
                .reduce(f64::max)
        };
        (
            bound.assembly.actors.lineage(actor).filter_map(radius).sum::<f64>()
                * LARGEST_TICK.to_radians()
                * unit,
            name,
        )
    };
    let (distance, name) = parts
        .map(tick)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(distance, _)| *distance > 0.0)?;
    let problem = TICKING.with(format!(
        "the game turns in whole degrees, which adds about {} to the error of {name:?}",
        Length::Metres(distance)
    ));
    Some(problem.object(name).distance(distance).advise(
        "see how slow turns tick, in an import",
        "exact",
        true,
    ))
}
