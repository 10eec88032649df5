//! A spin, a rock or a slide as the few moves that an editor would key.

use glam::DVec3;

use super::Grooved;
use crate::formats::groove::definition::{Action, Shape};
use crate::formats::groove::playback::{Effect, Moment};
use crate::scene::{Easing, Segment};

/// The moves of an actor's outer node, in a clip of `length` that begins at `clock`. There are none
/// for motion that is no single wave, or for swings that the clip cuts in two: no easing is half a
/// swing.
pub(super) fn of(actor: &Grooved, clock: f64, length: f64) -> Vec<Segment> {
    let groove = &actor.nesting.mover.groove;
    let mut timed = groove.parameters();
    timed.retain(|parameter| parameter.drive.is_timed());
    let ([parameter], false) = (&timed[..], matches!(groove.action(), Some(Action::Warp { .. })))
    else {
        return Vec::new();
    };
    let Some((shape, rate)) = parameter.wave() else { return Vec::new() };
    let (slide, axis, turns) = match parameter.effect {
        Effect::Slide(axis) => {
            (DVec3::AXES[axis] * parameter.amplitude * actor.nesting.unit, DVec3::Y, 0.0)
        }
        Effect::Turn(axis) => (DVec3::ZERO, DVec3::AXES[axis], parameter.amplitude / 360.0),
        Effect::Circle | Effect::Warp(_) => return Vec::new(),
    };
    let pose = |time: f64| actor.nesting.poses(Moment::at(clock + time))[0];
    let segment = |start, duration, easing, from, amount: f64| Segment {
        node: actor.nodes[0],
        start,
        duration,
        easing,
        from,
        translation: slide * amount,
        axis,
        turns: turns * amount,
    };
    // `phase` is the share of a cycle at which the wave is at its lowest.
    let swings = |phase: f64, easing, amount: f64| {
        let half = 0.5 / rate.abs();
        let (first, count) = (clock / half - 2.0 * phase, length / half);
        let are_whole = [first, count].iter().all(|halves| (halves - halves.round()).abs() < 1e-4);
        let swing = |index: usize| {
            let (start, rises) =
                (index as f64 * half, (first.round() as usize + index).is_multiple_of(2));
            segment(start, half, easing, pose(start), if rises { amount } else { -amount })
        };
        (0..if are_whole { count.round() as usize } else { 0 }).map(swing).collect()
    };
    match shape {
        Shape::Continuous if !parameter.jumps() => {
            vec![segment(0.0, length, Easing::Linear, pose(0.0), rate * length)]
        }
        Shape::Harmonic => swings(-0.25, Easing::Sine, 2.0 * rate.signum()),
        Shape::Linear if rate > 0.0 => swings(0.0, Easing::Linear, 2.0),
        // Waves that leap already have no more keys than moves.
        _ => Vec::new(),
    }
}
