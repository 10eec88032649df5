//! Finds few keyframes for rigid bones that must all share their key times.
//!
//! Within a keyframe each bone slides along a line and turns about one axis, by any number of
//! turns, at a pace that the keyframe's easing sets. Greedy fitting does badly here: with easing, a
//! long keyframe can fit where a shorter one does not. So the search is breadth first, one layer
//! per keyframe, and keeps the few ends that reach farthest, and any [`rests`] among the others.

mod rests;
mod sampled;
mod trial;

use std::cmp::Reverse;

pub(crate) use self::rests::rests;
pub(crate) use self::sampled::{Bone, SampledBones};
use self::trial::Trial;
use crate::scene::Easing;

/// Ends kept per layer. On the motions in the tests, 8 come within 5 % of trying everything.
const BEAM: usize = 8;
/// Samples at rests that are tried on each side of the farthest end.
const RESTS_KEPT: usize = 4;

/// One keyframe: from one sample to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) easing: Easing,
}

/// What a fit must achieve, and with what.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal<'a> {
    /// How far a bone's vertices may stray at any sample, in metres.
    pub(crate) tolerance: f64,
    /// Easings that may be used besides linear.
    pub(crate) easings: &'a [Easing],
    /// Times at which an eased keyframe is likely to begin or end, rising.
    pub(crate) rests: &'a [f64],
    /// The most keyframes there may be.
    pub(crate) most: usize,
}

/// Keyframes from the first sample to the last, or `None` if too many are needed.
pub(crate) fn fit(motion: &SampledBones, goal: Goal<'_>) -> Option<Vec<Span>> {
    let mut trial = Trial::new(motion, goal);
    let mut spans = Vec::new();
    for stretch in motion.knots.windows(2) {
        let mut found =
            search(&mut trial, stretch[0], stretch[1], goal.most.checked_sub(spans.len())?)?;
        settle(&mut trial, &mut found);
        spans.append(&mut found);
    }
    Some(spans)
}

/// About how many linear keyframes [`fit`] will need, up to `goal.most`, for a tenth of its time. 0
/// with easings, which a greedy search cannot judge.
pub(crate) fn rough_count(motion: &SampledBones, goal: Goal<'_>) -> usize {
    if !goal.easings.is_empty() {
        return 0;
    }
    let mut trial = Trial::new(motion, goal);
    let mut count = 0;
    let mut length = 1;
    for stretch in motion.knots.windows(2) {
        let (mut from, end) = (stretch[0], stretch[1]);
        while from < end && count < goal.most {
            let (mut fits, mut too_far) = (from + 1, trial.horizon(from, length, end) + 1);
            while too_far - fits > 1 {
                let middle = fits.midpoint(too_far);
                if trial.promising(from, middle).is_some() {
                    fits = middle
                } else {
                    too_far = middle
                }
            }
            length = fits - from;
            from = fits;
            count += 1;
        }
    }
    count
}

/// The last keyframe of a path.
#[derive(Clone, Copy)]
struct Candidate {
    span: Span,
    /// Whether every sample was checked, not just the probes. Most candidates never lead anywhere,
    /// so that can wait.
    is_proven: bool,
}

fn search(trial: &mut Trial<'_>, start: usize, end: usize, most: usize) -> Option<Vec<Span>> {
    // Each layer lists the ends of its best paths, farthest first.
    let mut layers = vec![vec![Candidate {
        span: Span { from: start, to: start, easing: Easing::Linear },
        is_proven: true,
    }]];
    while let Some(beam) = layers.last_mut().filter(|beam| beam[0].span.to < end) {
        let mut next = extend(trial, beam, end);
        add_rests(trial, beam, &mut next, end);
        if layers.len() > most {
            return None;
        }
        layers.push(next);
    }
    let mut to = end;
    let trace = |layer: &Vec<Candidate>| {
        layer.iter().map(|it| it.span).find(|span| span.to == to).inspect(|span| to = span.from)
    };
    let mut spans: Vec<Span> = layers[1..].iter().rev().filter_map(trace).collect();
    spans.reverse();
    Some(spans)
}

/// The farthest ends that one more keyframe reaches from any of `beam`'s. The first is proven, and
/// so are their starts.
fn extend(trial: &mut Trial<'_>, beam: &mut [Candidate], end: usize) -> Vec<Candidate> {
    let mut next: Vec<Candidate> = Vec::with_capacity(BEAM + 1);
    for start in 0..beam.len() {
        let from = beam[start].span.to;
        // Keyframes tend to be as long as their neighbours.
        let guess = next
            .first()
            .map_or(from - beam[start].span.from, |farthest| farthest.span.to.saturating_sub(from));
        for to in (from + 1..=trial.horizon(from, guess, end)).rev() {
            if next.len() == BEAM && to <= next[BEAM - 1].span.to {
                break;
            }
            if beam.iter().chain(&next).any(|known| known.span.to == to) {
                continue;
            }
            let is_proven = next.first().is_none_or(|farthest| to > farthest.span.to);
            let Some(span) =
                (if is_proven { trial.feasible(from, to) } else { trial.promising(from, to) })
            else {
                continue;
            };
            if !beam[start].is_proven {
                let Some(span) = trial.feasible(beam[start].span.from, from) else { break };
                beam[start] = Candidate { span, is_proven: true };
            }
            next.push(Candidate { span, is_proven });
            next.sort_by_key(|candidate| Reverse(candidate.span.to));
            next.truncate(BEAM);
            if to == end {
                return next;
            }
        }
    }
    next
}

/// Adds to `next` the ends at the rests on either side of its farthest one. Where samples are dense
/// they are not among the farthest, but only from there does the next eased keyframe fit.
fn add_rests(trial: &mut Trial<'_>, beam: &[Candidate], next: &mut Vec<Candidate>, end: usize) {
    let farthest = next[0].span;
    let after = trial.rests().partition_point(|&rest| rest <= farthest.to);
    let near = after.saturating_sub(RESTS_KEPT)..trial.rests().len().min(after + RESTS_KEPT);
    let ends: Vec<usize> = trial.rests()[near].iter().copied().filter(|&to| to <= end).collect();
    let is_rest =
        |it: &&Candidate| it.is_proven && trial.rests().binary_search(&it.span.to).is_ok();
    let mut starts: Vec<usize> = beam.iter().filter(is_rest).map(|it| it.span.to).collect();
    starts.push(farthest.from);
    for to in ends.into_iter().filter(|&to| to > beam[0].span.to) {
        if let Some(span) = starts.iter().find_map(|&from| trial.feasible(from, to)) {
            next.retain(|candidate| candidate.span.to != to);
            next.push(Candidate { span, is_proven: true });
        }
    }
    next.sort_by_key(|candidate| Reverse(candidate.span.to));
}

/// The search leaves each knot as late as it can be. This slides it to where the error is least,
/// which for authored motion is the author's own key.
fn settle(trial: &mut Trial<'_>, spans: &mut [Span]) {
    for i in 1..spans.len() {
        let (from, to) = (spans[i - 1].from, spans[i].to);
        let mut cost = |knot: usize| f64::max(trial.estimate(from, knot), trial.estimate(knot, to));
        let (mut knot, mut stride) = (spans[i].from, 1);
        let mut least = cost(knot);
        while stride > 0 {
            let places = [knot.saturating_sub(stride), knot + stride]
                .into_iter()
                .filter(|&place| from < place && place < to);
            match places.map(|place| (place, cost(place))).find(|&(_, cost)| cost < least) {
                Some(better) => ((knot, least), stride) = (better, stride * 2),
                None => stride /= 2,
            }
        }
        if knot != spans[i].from
            && let (Some(before), Some(after)) =
                (trial.feasible(from, knot), trial.feasible(knot, to))
        {
            (spans[i - 1], spans[i]) = (before, after);
        }
    }
}

#[cfg(test)]
mod tests;
