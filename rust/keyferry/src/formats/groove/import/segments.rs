//! A spin, a rock or a slide as the few moves that an editor would key.

use glam::DVec3;

use super::Grooved;
use crate::formats::groove::definition::{Action, Shape};
use crate::formats::groove::playback::{Effect, Moment};
use crate::scene::{Easing, Segment};

/// The moves of an actor's outer node, in a clip of `length` that begins at `clock`. There are none for
/// motion that is no single wave. A move stays whole, so the first and last may overhang the clip.
pub(super) fn of(actor: &Grooved, clock: f64, length: f64) -> Vec<Segment> {
    let groove = &actor.nesting.mover.groove;
    let mut timed = groove.parameters();
    timed.retain(|parameter| parameter.drive.is_timed());
    let ([parameter], false) = (&timed[..], matches!(groove.action(), Some(Action::Warp { .. }))) else {
        return Vec::new();
    };
    let Some((shape, rate)) = parameter.wave() else { return Vec::new() };
    let (slide, axis, turns) = match parameter.effect {
        Effect::Slide(axis) => (DVec3::AXES[axis] * parameter.amplitude * actor.nesting.unit, DVec3::Y, 0.0),
        Effect::Turn(axis) => (DVec3::ZERO, DVec3::AXES[axis], parameter.amplitude / 360.0),
        Effect::Circle | Effect::Warp(_) => return Vec::new(),
    };
    let period = 1.0 / rate.abs();
    // A wave before time 0 is the same wave a period later.
    let pose = |time: f64| actor.nesting.poses(Moment::at((clock + time + 1e-12).rem_euclid(period)))[0];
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
    // The times at which a move begins, from the last before the clip to the last within it.
    let starts = |phase: f64, step: f64| {
        let count = |time: f64| (clock + time) / (step * period) - phase / step;
        let counts = (count(0.0) + 1e-9).floor() as i64..(count(length) - 1e-9).ceil() as i64;
        counts
            .map(move |count| ((count as f64 * step + phase) * period - clock, if count % 2 == 0 { 1.0 } else { -1.0 }))
    };
    let swings = |phase, easing, amount: f64| {
        starts(phase, 0.5)
            .map(|(start, sign)| segment(start, period / 2.0, easing, pose(start), sign * amount))
            .collect()
    };
    match shape {
        Shape::Continuous if !parameter.jumps() => vec![segment(0.0, length, Easing::Linear, pose(0.0), rate * length)],
        Shape::Harmonic => swings(-0.25, Easing::Sine, 2.0 * rate.signum()),
        Shape::Linear if rate > 0.0 => swings(0.0, Easing::Linear, 2.0),
        // Waves that leap already have no more keys than moves.
        _ => Vec::new(),
    }
}
