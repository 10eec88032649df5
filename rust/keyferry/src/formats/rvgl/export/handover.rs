//! Carries a motion on past the game's 256 keyframes, in further slots of the same length. Each
//! shows the bones for its own part of the time, and waits hidden for the rest.

use std::ops::Range;

use super::fit::Span;
use super::keys::rounded;
use crate::formats::rvgl::animation::{Keyframe, MOST_KEYFRAMES};
use crate::formats::rvgl::effects::Effects;
use crate::formats::rvgl::guesses::EASINGS;
use crate::scene::Easing;
use crate::schedule::JUMP_SECONDS;

/// The keyframes that a slot has left when it waits both before and after them.
pub(super) const LONGEST_RUN: usize = MOST_KEYFRAMES - 2;

/// What becomes one keyframe.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub(super) span: Span,
    /// In seconds as they are printed. Subtracting rounded times keeps the game's sum from
    /// drifting.
    start: f64,
    end: f64,
    /// `false` while another slot has the turn.
    pub(super) is_shown: bool,
}

/// The keyframes of one slot.
pub(super) struct Run {
    pub(super) stretches: Vec<Stretch>,
    /// Which of the whole motion's stretches it shows.
    shown: Range<usize>,
}

/// `spans` on the game's clock, and then backwards if the motion `is_unfolded`. `times` are those
/// of the samples.
pub(super) fn stretches(spans: &[Span], times: &[f64], is_unfolded: bool) -> Vec<Stretch> {
    let time = |sample: usize| rounded(times[sample], 0.0);
    let forward =
        |&span: &Span| Stretch { span, start: time(span.from), end: time(span.to), is_shown: true };
    let length = 2.0 * time(times.len() - 1);
    let backward = |span: &Span| {
        let easing = match span.easing {
            Easing::QuadraticIn => Easing::QuadraticOut,
            Easing::QuadraticOut => Easing::QuadraticIn,
            symmetric => symmetric,
        };
        Stretch {
            span: Span { from: span.to, to: span.from, easing },
            start: length - time(span.to),
            end: length - time(span.from),
            is_shown: true,
        }
    };
    let way_back = spans.iter().rev().filter(|_| is_unfolded).map(backward);
    spans.iter().map(forward).chain(way_back).collect()
}

/// Shares the stretches out over as few slots as hold them.
pub(super) fn runs(all: &[Stretch]) -> Vec<Run> {
    if all.len() <= MOST_KEYFRAMES {
        return vec![Run { stretches: all.to_vec(), shown: 0..all.len() }];
    }
    let size = all.len().div_ceil(all.len().div_ceil(LONGEST_RUN));
    let length = all[all.len() - 1].end;
    let run = |first: usize| {
        let shown = first..all.len().min(first + size);
        let (head, tail) = (all[shown.start], all[shown.end - 1]);
        let wait = |from: usize, start: f64, end: f64| Stretch {
            span: Span { from, to: head.span.from, easing: Easing::Linear },
            start,
            end,
            is_shown: false,
        };
        // Each slot ends where it began, so it does not matter whether a repeat resets the pose.
        let is_last = shown.end == all.len();
        let rest = if is_last { tail.span.to } else { head.span.from };
        let before = (first > 0).then(|| wait(rest, 0.0, head.start));
        let after = (!is_last).then(|| wait(tail.span.to, tail.end, length));
        let stretches = before.into_iter().chain(all[shown.clone()].iter().copied()).chain(after);
        Run { stretches: stretches.collect(), shown }
    };
    (0..all.len()).step_by(size).map(run).collect()
}

impl Run {
    /// Keyframes with their times. A clip of one instant still gets one, since the game divides by
    /// the length.
    pub(super) fn empty_keyframes(&self) -> Vec<Keyframe> {
        if self.stretches.is_empty() {
            return vec![Keyframe { time: JUMP_SECONDS, ..Keyframe::default() }];
        }
        let keyframe = |stretch: &Stretch| Keyframe {
            time: rounded(stretch.end - stretch.start, 0.0),
            kind: EASINGS.iter().position(|&easing| easing == stretch.span.easing).unwrap_or(0),
            steps: Vec::new(),
        };
        self.stretches.iter().map(keyframe).collect()
    }

    /// Writes the `changes` to the effects of bone `id`, each of which comes with its stretch of
    /// the whole motion. The slot takes over what is going on as its turn begins, and ends it
    /// after.
    pub(super) fn write_effects(
        &self,
        id: usize,
        changes: Vec<(usize, Effects<Option<usize>>)>,
        keyframes: &mut [Keyframe],
    ) {
        let first = usize::from(self.shown.start > 0);
        let (earlier, own): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(stretch, _)| *stretch < self.shown.start);
        let mut going_on = Effects::default();
        earlier.into_iter().for_each(|(_, effects)| going_on.update(effects));
        let going_on =
            Some((self.shown.start, going_on.lasting())).filter(|(_, it)| !it.is_empty());

        let mut used = Effects::default();
        for (stretch, effects) in going_on.into_iter().chain(own) {
            if stretch < self.shown.end.max(1) {
                used.update(effects.clone());
                keyframes[first + stretch - self.shown.start].step(id).effects.update(effects);
            }
        }
        if !used.is_empty() {
            // It is unknown whether a repeat resets effects.
            keyframes[0].step(id).effects.switch_off(&used);
            if self.stretches.last().is_some_and(|last| !last.is_shown) {
                keyframes[keyframes.len() - 1].step(id).effects.switch_off(&used);
            }
        }
    }
}
