//! How far a result strays from its source: the figure behind every reported error.
//!
//! Both sides are played, and matching points compared. Sampling alone would miss the peak between
//! two samples, so each stretch also gets a margin from how much the error bends within it, and is
//! cut finer for as long as that margin could matter. The result may overstate, never understate.

mod pair;
mod skin;
pub(crate) mod travel;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub(crate) use self::pair::Pair;
use self::pair::Residual;
use crate::diagnostic::codes;
use crate::format::ClipReport;
use crate::scene::{Clip, NodeId, Playback, Pose};
use crate::schedule::{JUMP_SECONDS, Jump, Schedule};

codes! {
    /// The output format cannot follow the source as closely as the tolerance demands, so nothing
    /// was written. The message names the part, the time and the error that could be reached.
    /// Accept it with a larger `--tolerance`, or make the motion simpler or shorter.
    TOLERANCE_EXCEEDED = Error "tolerance-exceeded";
}

/// Points of [`Deviation::curve`].
pub(crate) const CURVE_POINTS: usize = 200;
/// Stretches handled by one task. Fixed, so that the result does not depend on the thread count.
const CHUNK: usize = 128;
/// How often a stretch may be cut in three; each time divides its margin by 9.
const REFINEMENTS: usize = 3;
/// Metres by which another player's rounding may differ from ours, even where we find no error at
/// all.
const ARITHMETIC: f64 = 1e-9;

/// The worst that a result does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Deviation {
    /// In metres.
    pub(crate) distance: f64,
    /// When, in seconds.
    pub(crate) time: f64,
    /// The name of the [`Pair`].
    pub(crate) part: String,
    /// The worst distance in each of [`CURVE_POINTS`] equal stretches of the schedule.
    pub(crate) curve: Vec<f32>,
    /// The worst of each node of the source by itself. Empty if only the whole was measured.
    pub(crate) parts: BTreeMap<NodeId, PartError>,
    /// What is left of each motion, by the node that makes it. Only an allowance fills this in.
    pub(crate) travels: BTreeMap<NodeId, Travel>,
}

/// The worst that one part does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PartError {
    pub(crate) name: String,
    /// In metres.
    pub(crate) distance: f64,
    /// In seconds.
    pub(crate) time: f64,
}

/// How far a part moves against its parent, in metres.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Travel {
    pub(crate) name: String,
    pub(crate) source: f64,
    pub(crate) result: f64,
}

impl Deviation {
    /// The worse of two measurements over the same times.
    pub(crate) fn max(self, other: Self) -> Self {
        let (mut worse, better) =
            if other.distance > self.distance { (other, self) } else { (self, other) };
        worse.curve.resize(worse.curve.len().max(better.curve.len()), 0.0);
        worse
            .curve
            .iter_mut()
            .zip(better.curve)
            .for_each(|(worse, better)| *worse = worse.max(better));
        better.parts.into_iter().for_each(|(node, error)| worse.add_part(node, error));
        better.travels.into_iter().for_each(|(node, travel)| worse.add_travel(node, travel));
        worse
    }

    /// Records the error of a part, unless a worse one is known.
    pub(crate) fn add_part(&mut self, node: NodeId, error: PartError) {
        if self.parts.get(&node).is_none_or(|known| error.distance > known.distance) {
            self.parts.insert(node, error);
        }
    }

    /// Records the travel of a part. Of all that one node moves, the farthest counts.
    pub(crate) fn add_travel(&mut self, node: NodeId, travel: Travel) {
        let known = self.travels.entry(node).or_default();
        known.result = known.result.max(travel.result);
        if travel.source > known.source {
            known.source = travel.source;
            known.name = travel.name;
        }
    }

    /// With an error that may come on top in every part, in metres.
    pub(crate) fn plus(mut self, metres: f64) -> Self {
        self.distance += metres;
        self.parts.values_mut().for_each(|part| part.distance += metres);
        self
    }

    /// The distance from the motion that `clip` stands for, whose tracks may themselves be sampled.
    pub(crate) fn total(&self, clip: &Clip) -> f64 {
        self.distance + clip.bake_error
    }

    /// The report of a clip that was written with `keys_out` keys.
    pub(crate) fn report(&self, clip: &Clip, tolerance: f64, keys_out: usize) -> ClipReport {
        // Whole micrometres, rounded up, unless that alone would cross the tolerance.
        let (exact, rounded) =
            (self.total(clip), ((self.total(clip) + ARITHMETIC) * 1e6).ceil() / 1e6);
        let max_error =
            if exact <= tolerance && rounded > tolerance { exact } else { rounded.max(exact) };
        ClipReport {
            keys_out,
            tolerance,
            max_error,
            error_curve: self.curve.clone(),
            ..ClipReport::new(clip)
        }
    }
}

/// Plays both sides over `schedule` and compares `pairs`.
///
/// The schedule must hold every time at which either side bends sharply (add the result's key times
/// to the source's), and neither side may turn much over 45° between two of its times. The
/// millisecond on each side of the schedule's jumps is not judged.
pub(crate) fn measure(
    source: &dyn Playback,
    result: &dyn Playback,
    pairs: &[Pair],
    schedule: &Schedule,
) -> Deviation {
    measure_except(source, result, pairs, schedule, &around_jumps(schedule))
}

/// The millisecond on each side of a schedule's jumps.
pub(crate) fn around_jumps(schedule: &Schedule) -> Vec<(f64, f64)> {
    let around = |jump: &Jump| (jump.start - JUMP_SECONDS, jump.end + JUMP_SECONDS);
    schedule.jumps.iter().map(around).collect()
}

/// Like [`measure`], for a writer that knows just when it makes its jumps: `spared` are those
/// stretches, in order.
pub(crate) fn measure_except(
    source: &dyn Playback,
    result: &dyn Playback,
    pairs: &[Pair],
    schedule: &Schedule,
    spared: &[(f64, f64)],
) -> Deviation {
    let limits = &vec![f64::INFINITY; pairs.len()];
    Comparison { source, result, pairs, limits }.measure(schedule, spared)
}

/// Two playbacks, and the points to compare them on.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub(crate) source: &'a dyn Playback,
    pub(crate) result: &'a dyn Playback,
    pub(crate) pairs: &'a [Pair],
    /// For each pair, the metres above which its own error must be known closely, even while
    /// another pair strays farther.
    pub(crate) limits: &'a [f64],
}

impl Comparison<'_> {
    pub(crate) fn measure(self, schedule: &Schedule, spared: &[(f64, f64)]) -> Deviation {
        let stretches = judged_stretches(schedule, spared);
        let (of_stretches, of_pairs): (Vec<_>, Vec<_>) =
            stretches.par_chunks(CHUNK).map(|chunk| PeakSearch::new(self).run(chunk)).unzip();
        let peaks = of_stretches.concat();

        let worst = peaks.iter().copied().fold(Peak::default(), Peak::max);
        let mut deviation = Deviation {
            distance: worst.distance,
            time: worst.time,
            part: self.pairs.get(worst.pair).map(|pair| pair.name.clone()).unwrap_or_default(),
            curve: curve(schedule, &stretches, &peaks),
            ..Deviation::default()
        };
        for (index, pair) in self.pairs.iter().enumerate() {
            let of_pair = of_pairs.iter().map(|chunk| chunk[index]);
            let Peak { distance, time, .. } = of_pair.fold(Peak::default(), Peak::max);
            deviation.add_part(pair.node(), PartError { name: pair.name.clone(), distance, time });
        }
        deviation
    }
}

fn curve(schedule: &Schedule, stretches: &[(f64, f64)], peaks: &[Peak]) -> Vec<f32> {
    let first = schedule.times[0];
    let last = schedule.times[schedule.times.len() - 1];
    let slot = |time: f64| {
        (((time - first) / (last - first) * CURVE_POINTS as f64) as usize).min(CURVE_POINTS - 1)
    };
    let mut curve = vec![0.0_f32; CURVE_POINTS];
    for (&(start, end), peak) in stretches.iter().zip(peaks) {
        for point in &mut curve[slot(start)..=slot(end)] {
            *point = point.max(peak.distance as f32);
        }
    }
    curve
}

/// The stretches between neighbouring times, less those spared.
fn judged_stretches(schedule: &Schedule, spared: &[(f64, f64)]) -> Vec<(f64, f64)> {
    // For the rounding of printed and single-precision times.
    let leeway = |time: f64| 5e-6 + time.abs() * f64::from(f32::EPSILON);
    let spared: Vec<_> =
        spared.iter().map(|&(start, end)| (start - leeway(start), end + leeway(end))).collect();
    let mut cut = schedule.clone();
    cut.add(spared.iter().flat_map(|&(start, end)| [start, end]));
    let is_spared = |time: f64| {
        spared[..spared.partition_point(|s| s.0 < time)].iter().rev().take(2).any(|s| time < s.1)
    };
    let mut stretches: Vec<_> = cut
        .times
        .windows(2)
        .map(|w| (w[0], w[1]))
        .filter(|(a, b)| !is_spared((a + b) / 2.0))
        .collect();
    if stretches.is_empty() {
        stretches.extend(cut.times.last().map(|&end| (end, end)));
    }
    stretches
}

#[derive(Clone, Copy, Debug, Default)]
struct Peak {
    distance: f64,
    time: f64,
    pair: usize,
}

impl Peak {
    fn max(self, other: Self) -> Self {
        if other.distance > self.distance { other } else { self }
    }
}

/// The error of every pair at one time.
struct Snapshot {
    residuals: Vec<Residual>,
    /// For each pair. One that is no record, for its pair or for this time, may be overstated up to
    /// that record.
    distances: Vec<f64>,
    peak: Peak,
}

/// The search for the largest errors in one run of stretches.
struct PeakSearch<'a> {
    comparison: Comparison<'a>,
    poses: (Pose, Pose),
    /// The largest distance seen so far.
    worst: f64,
    /// The same for each pair.
    seen: Vec<Peak>,
    /// The upper bound so far of each pair.
    bounds: Vec<Peak>,
}

impl<'a> PeakSearch<'a> {
    fn new(comparison: Comparison<'a>) -> Self {
        let seen = vec![Peak::default(); comparison.pairs.len()];
        Self { comparison, poses: Default::default(), worst: 0.0, bounds: seen.clone(), seen }
    }

    /// The upper bound of each stretch, and that of each pair.
    fn run(mut self, stretches: &[(f64, f64)]) -> (Vec<Peak>, Vec<Peak>) {
        let mut peaks = Vec::with_capacity(stretches.len());
        let mut previous: Option<Snapshot> = None;
        for &(start, end) in stretches {
            let adjoining = previous.take().filter(|shot| shot.peak.time == start);
            let start = adjoining.unwrap_or_else(|| self.snapshot(start));
            let end = self.snapshot(end);
            peaks.push(self.bound(&start, &end, REFINEMENTS));
            previous = Some(end);
        }
        (peaks, self.bounds)
    }

    fn snapshot(&mut self, time: f64) -> Snapshot {
        let Comparison { source, result, pairs, .. } = self.comparison;
        source.pose(time, &mut self.poses.0);
        result.pose(time, &mut self.poses.1);
        let residuals: Vec<Residual> =
            pairs.iter().map(|pair| pair.residual(&self.poses.0, &self.poses.1)).collect();
        let mut distances = Vec::with_capacity(pairs.len());
        let mut peak = Peak { distance: 0.0, time, pair: 0 };
        for (pair, seen) in self.seen.iter_mut().enumerate() {
            let distance = pairs[pair].farthest(&residuals[pair], peak.distance.min(seen.distance));
            let distance = if distance.is_nan() { f64::MAX } else { distance };
            peak = peak.max(Peak { distance, time, pair });
            *seen = seen.max(Peak { distance, time, pair });
            distances.push(distance);
        }
        self.worst = self.worst.max(peak.distance);
        Snapshot { residuals, distances, peak }
    }

    /// An upper bound of the error from `start` to `end`.
    fn bound(&mut self, start: &Snapshot, end: &Snapshot, refinements: usize) -> Peak {
        // Two inner samples, since the error of an S-curve against a line vanishes at the middle.
        let [early, late] = [1.0, 2.0].map(|thirds| {
            self.snapshot(start.peak.time + (end.peak.time - start.peak.time) * thirds / 3.0)
        });
        let shots = [start, &early, &late, end];
        let seen = shots.iter().fold(start.peak, |peak, shot| peak.max(shot.peak));

        let mut widest_margin: f64 = 0.0;
        let mut own_bounds = Vec::with_capacity(self.seen.len());
        for (index, pair) in self.comparison.pairs.iter().enumerate() {
            let bend =
                |three: &[&Snapshot]| pair.bend([0, 1, 2].map(|i| &three[i].residuals[index]));
            // A parabola leaves its chord by an eighth of its second difference. Three eighths also
            // cover a cubic, whose bend keeps growing towards the ends of the stretch.
            let margin = 0.375 * shots.windows(3).map(bend).fold(0.0, f64::max);
            widest_margin = widest_margin.max(margin);
            let distance = shots.iter().map(|shot| shot.distances[index]).fold(0.0, f64::max);
            own_bounds.push(Peak { distance: distance + margin, ..self.seen[index] });
        }

        let is_loose = |bound: f64, seen: f64| bound > 1.01 * seen + 1e-8;
        let needs_closer_look = |(pair, own): (usize, &Peak)| {
            own.distance > self.comparison.limits[pair]
                && is_loose(own.distance, self.seen[pair].distance)
        };
        let bound = Peak { distance: seen.distance + widest_margin, ..seen };
        let matters = is_loose(bound.distance, self.worst)
            || own_bounds.iter().enumerate().any(needs_closer_look);
        if refinements > 0 && matters {
            let finer = shots.windows(2).map(|two| self.bound(two[0], two[1], refinements - 1));
            return finer.fold(seen, Peak::max);
        }
        for (known, own) in self.bounds.iter_mut().zip(own_bounds) {
            *known = known.max(own);
        }
        bound
    }
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, DVec3};

    use super::*;
    use crate::scene::body::Body;

    struct Formula<F>(F);

    impl<F: Fn(f64) -> DAffine3 + Sync> Playback for Formula<F> {
        fn pose(&self, time: f64, pose: &mut Pose) {
            (pose.world, pose.visible) = (vec![self.0(time)], vec![true]);
        }
    }

    /// Against standing still, on a ring of radius 2, by both the rigid and the point-by-point
    /// method.
    fn distances(motion: impl Fn(f64) -> DAffine3 + Sync, jumps: Vec<Jump>) -> [f64; 2] {
        let ring = || {
            Body::rigid(
                0,
                (0..500).map(f64::from).map(|a| DVec3::new(a.cos(), 0.0, a.sin()) * 2.0).collect(),
            )
        };
        let (still, motion) = (Formula(|_| DAffine3::IDENTITY), Formula(motion));
        let schedule = Schedule { times: vec![0.0, 1.0], jumps };
        [
            Pair::rigid("ring", ring(), &ring(), DAffine3::IDENTITY),
            Pair::deforming("ring", ring(), ring()),
        ]
        .map(|pair| measure(&still, &motion, &[pair], &schedule).distance)
    }

    fn assert_tight(distances: [f64; 2], truth: f64) {
        assert!(
            distances.iter().all(|distance| (truth..truth * 1.03).contains(distance)),
            "{distances:?} for {truth}"
        );
    }

    #[test]
    fn a_peak_between_the_samples_is_found() {
        let slide = |t: f64| DAffine3::from_translation(DVec3::X * t * (1.0 - t) * (1.0 - 2.0 * t));
        assert_tight(distances(slide, vec![]), 3.0_f64.sqrt() / 18.0);
    }

    #[test]
    fn a_turn_is_measured_at_the_farthest_vertex() {
        assert_tight(
            distances(|t| DAffine3::from_rotation_y(0.4 * t * (1.0 - t)), vec![]),
            4.0 * 0.05_f64.sin(),
        );
    }

    #[test]
    fn only_the_millisecond_around_a_jump_is_spared() {
        let blip = |until: f64| {
            move |t: f64| {
                DAffine3::from_translation(DVec3::X * f64::from((0.5..until).contains(&t)))
            }
        };
        let jumps = || vec![Jump { start: 0.5, end: 0.5 }];
        assert_eq!(distances(blip(0.501), jumps()), [0.0; 2]);
        assert!(distances(blip(0.502), jumps()).iter().all(|&distance| distance >= 1.0));
    }
}
