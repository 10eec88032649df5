//! How far a result strays from its source: the figure behind every reported error.
//!
//! Both sides are played, and matching points compared. Sampling alone would miss the peak between
//! two samples, so each stretch also gets a margin from how much the error bends within it, and is
//! cut finer for as long as that margin could matter. The result may overstate, never understate.

mod pair;
mod skin;

use rayon::prelude::*;

pub(crate) use self::pair::Pair;
use self::pair::Residual;
use crate::diagnostic::{Diagnostic, codes};
use crate::format::ClipReport;
use crate::length::Length;
use crate::scene::{Clip, Playback, Pose};
use crate::schedule::{JUMP_SECONDS, Schedule};
use crate::wording::decimal;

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
        worse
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

    /// The error to give when this is the best that could be done. `otherwise` is what else would
    /// help.
    pub(crate) fn too_far(&self, clip: &Clip, tolerance: f64, otherwise: &str) -> Diagnostic {
        let (reached, time) = (self.total(clip), decimal(self.time, 3));
        let (error, allowed) = (Length::Metres(reached), Length::Metres(tolerance));
        let enough = Length::Metres(reached * 1.25).to_string().replace(' ', "");
        if clip.bake_error > tolerance {
            let known = Length::Metres(clip.bake_error);
            let message = format!(
                "{:?} was sampled only to within {known}, and the tolerance is {allowed}",
                clip.name
            );
            let help = format!(
                "accept it with --tolerance {enough}, or sample it again for this tolerance"
            );
            return TOLERANCE_EXCEEDED.with(message).help(help).clip(&clip.name).distance(reached);
        }
        TOLERANCE_EXCEEDED
            .with(format!(
                "{:?} strays {error} at {time} s of {:?}, and the tolerance is {allowed}",
                self.part, clip.name
            ))
            .help(format!("accept it with --tolerance {enough}, or {otherwise}"))
            .object(&self.part)
            .clip(&clip.name)
            .time(self.time)
            .distance(reached)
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
    let spared =
        schedule.jumps.iter().map(|jump| (jump.start - JUMP_SECONDS, jump.end + JUMP_SECONDS));
    measure_except(source, result, pairs, schedule, &spared.collect::<Vec<_>>())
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
    let stretches = judged_stretches(schedule, spared);
    let peaks: Vec<Peak> = stretches
        .par_chunks(CHUNK)
        .flat_map_iter(|chunk| {
            Judge { source, result, pairs, poses: Default::default(), worst: 0.0 }.run(chunk)
        })
        .collect();

    let (first, last) = (schedule.times[0], schedule.times[schedule.times.len() - 1]);
    let slot = |time: f64| {
        (((time - first) / (last - first) * CURVE_POINTS as f64) as usize).min(CURVE_POINTS - 1)
    };
    let mut curve = vec![0.0_f32; CURVE_POINTS];
    for (&(start, end), peak) in stretches.iter().zip(&peaks) {
        curve[slot(start)..=slot(end)]
            .iter_mut()
            .for_each(|point| *point = point.max(peak.distance as f32));
    }
    let worst = peaks.into_iter().fold(Peak::default(), Peak::max);
    let part = pairs.get(worst.pair).map(|pair| pair.name.clone()).unwrap_or_default();
    Deviation { distance: worst.distance, time: worst.time, part, curve }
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
    peak: Peak,
}

struct Judge<'a> {
    source: &'a dyn Playback,
    result: &'a dyn Playback,
    pairs: &'a [Pair],
    poses: (Pose, Pose),
    /// The largest distance seen so far.
    worst: f64,
}

impl Judge<'_> {
    fn run(mut self, stretches: &[(f64, f64)]) -> Vec<Peak> {
        let mut previous: Option<Snapshot> = None;
        let judge = |&(start, end): &(f64, f64)| {
            let start = previous
                .take()
                .filter(|shot| shot.peak.time == start)
                .unwrap_or_else(|| self.snapshot(start));
            let end = self.snapshot(end);
            let peak = self.bound(&start, &end, REFINEMENTS);
            previous = Some(end);
            peak
        };
        stretches.iter().map(judge).collect()
    }

    fn snapshot(&mut self, time: f64) -> Snapshot {
        let (source, result) = &mut self.poses;
        self.source.pose(time, source);
        self.result.pose(time, result);
        let mut peak = Peak { distance: 0.0, time, pair: 0 };
        let residuals: Vec<Residual> =
            self.pairs.iter().map(|pair| pair.residual(source, result)).collect();
        for (index, (pair, residual)) in self.pairs.iter().zip(&residuals).enumerate() {
            let distance = pair.farthest(residual, peak.distance);
            peak = peak.max(Peak {
                distance: if distance.is_nan() { f64::MAX } else { distance },
                time,
                pair: index,
            });
        }
        self.worst = self.worst.max(peak.distance);
        Snapshot { residuals, peak }
    }

    /// An upper bound of the error from `start` to `end`.
    fn bound(&mut self, start: &Snapshot, end: &Snapshot, refinements: usize) -> Peak {
        // Two inner samples, since the error of an S-curve against a line vanishes at the middle.
        let [early, late] = [1.0, 2.0].map(|thirds| {
            self.snapshot(start.peak.time + (end.peak.time - start.peak.time) * thirds / 3.0)
        });
        let shots = [start, &early, &late, end];
        let seen = shots.iter().fold(start.peak, |peak, shot| peak.max(shot.peak));
        let bend = |three: &[&Snapshot]| {
            let of_pair = |(i, pair): (usize, &Pair)| {
                pair.bend([0, 1, 2].map(|shot| &three[shot].residuals[i]))
            };
            self.pairs.iter().enumerate().map(of_pair).fold(0.0, f64::max)
        };
        // A parabola leaves its chord by an eighth of its second difference. Three eighths also
        // cover a cubic, whose bend keeps growing towards the ends of the stretch.
        let margin = 0.375 * shots.windows(3).map(bend).fold(0.0, f64::max);
        if refinements > 0 && seen.distance + margin > 1.01 * self.worst + 1e-8 {
            return shots
                .windows(2)
                .fold(seen, |peak, two| peak.max(self.bound(two[0], two[1], refinements - 1)));
        }
        Peak { distance: seen.distance + margin, ..seen }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, DVec3};

    use super::*;
    use crate::scene::body::Body;
    use crate::schedule::Jump;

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
