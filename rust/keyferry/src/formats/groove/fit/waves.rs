//! Explains a signal as a sum of the games' waves, by matching pursuit: again and again, add the
//! wave that explains most of what is left. Nested actors add their waves up.

use std::f64::consts::TAU;

use glam::DVec3;

use super::basis::Basis;
use super::{Problem, SLACK, middles, rounded, rounded_vector, spectrum};
use crate::formats::groove::definition::{Drive, Shape};

/// In a clip that does not loop, a wave or a spin must be seen for this many cycles to count as
/// repeating. It is below 1 for the loops whose last frame is left out.
pub(super) const LEAST_CYCLES: f64 = 0.9;
/// Enough waves of free rates follow anything for a while, a one-shot move included.
const MOST_FREE_WAVES: usize = 2;
const MOST_SHIFTS: usize = 32;

/// What a signal may be made of.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub(super) problem: &'a Problem,
    /// In the signal's unit.
    pub(super) budget: f64,
    pub(super) most_waves: usize,
    pub(super) shapes: &'a [Shape],
    pub(super) offset: bool,
    /// A steady rise, in a signal that ends elsewhere than it began.
    pub(super) slope: bool,
    /// Harmonic waves of any phase, which only circles can supply.
    pub(super) cosines: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub(super) offset: DVec3,
    /// Per second.
    pub(super) slope: DVec3,
    pub(super) terms: Vec<Term>,
    pub(super) error: f64,
    /// See [`super::Solution::shifts`].
    pub(super) shifts: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub(super) wave: Wave,
    pub(super) amplitude: DVec3,
    /// The amplitude of the same harmonic wave a quarter of a cycle earlier.
    pub(super) cosine: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Wave {
    pub(super) shape: Shape,
    pub(super) rate: f64,
}

impl Wave {
    pub(super) fn drive(self) -> Drive {
        Drive::Timed(self.shape, self.rate)
    }
}

/// A rate, less the noise of a clip length that was stored in single precision.
pub(super) fn rate_of(cycles: f64, seconds: f64) -> f64 {
    rounded(cycles / seconds, 3e-7 * (cycles / seconds).abs())
}

impl<'a> Search<'a> {
    pub(super) fn new(problem: &'a Problem, budget: f64) -> Self {
        let most_waves = problem.most_waves;
        Self {
            problem,
            budget,
            most_waves,
            shapes: &Shape::ALL,
            offset: true,
            slope: false,
            cosines: false,
        }
    }

    /// `signal` follows [`super::SampleTimes::times`].
    pub(super) fn fit(&self, signal: &[DVec3]) -> Series {
        let closes = signal[0].distance(signal[signal.len() - 1]) <= self.budget;
        let free = || {
            Self { most_waves: self.most_waves.min(MOST_FREE_WAVES), ..*self }
                .pursue(middles(signal), true)
        };
        if !closes && (self.slope || !self.problem.open_loops) {
            return free();
        }
        let looping = Self { slope: false, ..*self };
        let mut series = looping.pursue(middles(signal), false);
        if series.error > self.budget {
            series = Some(free()).filter(|free| free.error <= self.budget).unwrap_or(series);
        }
        if series.error > self.budget || (series.terms.len() > 1 && !self.cosines) {
            series.shifts = looping.shifts(middles(signal));
        }
        series
    }

    /// Unless its rates are `free`, every wave makes whole cycles in the clip.
    fn pursue(&self, signal: &[DVec3], free: bool) -> Series {
        let (mut basis, mut waves) = (self.basis(signal, &[]), Vec::new());
        let mut errors = vec![basis.largest_residual()];
        while waves.len() < self.most_waves && errors[waves.len()] > self.budget {
            let Some(wave) = self.best_wave(&basis, free) else { break };
            basis.add(self.columns(wave));
            waves.push(wave);
            errors.push(basis.largest_residual());
        }
        // Waves that hardly help are not worth their actors.
        let enough = self.budget.max(1.1 * errors.iter().copied().fold(f64::INFINITY, f64::min));
        waves.truncate(errors.iter().position(|&error| error <= enough).unwrap_or(0));
        for index in (0..waves.len().saturating_sub(1)).rev() {
            let without = [&waves[..index], &waves[index + 1..]].concat();
            if self.basis(signal, &without).largest_residual() <= enough {
                waves = without;
            }
        }
        self.series(&self.basis(signal, &waves), &waves)
    }

    fn series(&self, basis: &Basis, waves: &[Wave]) -> Series {
        let mut factors = basis.factors().into_iter();
        let mut next =
            |present: bool| if present { factors.next().unwrap_or_default() } else { DVec3::ZERO };
        // Keys joined by straight lines cut the peaks of a wave, and what the budget has left can
        // restore a round amplitude.
        let spare = (self.budget - basis.largest_residual()) / (4 * waves.len().max(1)) as f64;
        let slack = spare.max(SLACK * self.budget);
        let (offset, slope) = (rounded_vector(next(self.offset), slack), next(self.slope));
        let term = |&wave: &Wave| {
            let [amplitude, cosine] =
                [true, self.has_cosine(wave)].map(|present| rounded_vector(next(present), slack));
            Term { wave, amplitude, cosine }
        };
        Series {
            offset,
            slope,
            terms: waves.iter().map(term).collect(),
            error: basis.largest_residual(),
            shifts: Vec::new(),
        }
    }

    fn times(&self) -> &[f64] {
        middles(&self.problem.clock.times)
    }

    fn basis(&self, signal: &[DVec3], waves: &[Wave]) -> Basis {
        let mut basis = Basis::new(signal);
        basis.add(self.offset.then(|| vec![1.0; signal.len()]).into_iter().collect());
        basis.add(self.slope.then(|| self.times().to_vec()).into_iter().collect());
        waves.iter().for_each(|&wave| basis.add(self.columns(wave)));
        basis
    }

    fn has_cosine(&self, wave: Wave) -> bool {
        self.cosines && wave.shape == Shape::Harmonic
    }

    fn columns(&self, wave: Wave) -> Vec<Vec<f64>> {
        let column = |lead: f64| {
            self.times().iter().map(|time| wave.shape.at(wave.rate, time + lead)).collect()
        };
        [Some(0.0), self.has_cosine(wave).then_some(0.25 / wave.rate)]
            .into_iter()
            .flatten()
            .map(column)
            .collect()
    }

    fn best_wave(&self, basis: &Basis, free: bool) -> Option<Wave> {
        let clock = &self.problem.clock;
        let may_jump = !clock.jumps.is_empty() || (self.problem.open_loops && !free);
        let shapes = || self.shapes.iter().copied().filter(move |shape| may_jump || !shape.jumps());
        let peaks = spectrum::peaks(&basis.residual, if free { 1 } else { 3 });
        let waves = peaks.into_iter().flat_map(|cycles| {
            shapes().map(move |shape| match free {
                true => self.refined(basis, shape, cycles as f64),
                false => Wave { shape, rate: rate_of(cycles as f64, clock.duration()) },
            })
        });
        let scored = waves
            .map(|wave| (basis.gain(self.columns(wave)), wave))
            .filter(|(gain, _)| *gain > 0.0);
        scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, wave)| wave)
    }

    /// The best rate within a cycle per clip of `cycles`.
    fn refined(&self, basis: &Basis, shape: Shape, cycles: f64) -> Wave {
        let (clock, gain) =
            (&self.problem.clock, |rate: f64| basis.gain(self.columns(Wave { shape, rate })));
        let slowest = if self.problem.open_loops { 0.25 } else { LEAST_CYCLES } / clock.duration();
        let best_of = |rates: &mut dyn Iterator<Item = f64>| {
            rates
                .map(|rate| rate.max(slowest))
                .map(|rate| (gain(rate), rate))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap_or_default()
        };
        let mut step = 0.125 / clock.duration();
        let (mut most, mut rate) =
            best_of(&mut (-8..=8).map(|steps| cycles / clock.duration() + f64::from(steps) * step));
        for _ in 0..if shape.jumps() { 10 } else { 18 } {
            step /= 2.0;
            (most, rate) = Some(best_of(&mut [rate - step, rate + step].into_iter()))
                .filter(|it| it.0 > most)
                .unwrap_or((most, rate));
        }
        if shape.jumps() {
            return Wave { shape, rate: self.in_step_with_jumps(shape, rate) };
        }
        let negligible = basis.residual.len() as f64 * (SLACK * self.budget).powi(2);
        let mut round = (1..9)
            .map(|places| rounded(rate, 0.5 * 0.1_f64.powi(places)))
            .filter(|&round| round >= slowest);
        Wave { shape, rate: round.find(|&round| most - gain(round) <= negligible).unwrap_or(rate) }
    }

    /// Samples place a leap only to within their spacing, but the times of all leaps are known.
    /// Some are other waves', so of the rates that the last few suggest, this takes the one
    /// that explains them all best.
    fn in_step_with_jumps(&self, shape: Shape, rate: f64) -> f64 {
        let (clock, per_cycle) =
            (&self.problem.clock, if shape == Shape::Flash { 2.0 } else { 1.0 });
        let count = (per_cycle * rate * (clock.times[0] + clock.duration()) + 0.01) as usize;
        let leaps = || (1..=count).rev().take(5).map(|leap| leap as f64 / per_cycle);
        let nearest = |time: f64| {
            clock.jumps.iter().copied().min_by(|a, b| (a - time).abs().total_cmp(&(b - time).abs()))
        };
        let miss = |rate: &f64| {
            leaps()
                .filter_map(|cycles| Some((nearest(cycles / rate)? - cycles / rate).abs()))
                .sum::<f64>()
        };
        let suggested = leaps().filter_map(|cycles| {
            let jump = nearest(cycles / rate).filter(|&jump| jump > 0.0)?;
            Some(rounded(cycles / jump, 3e-4 * rate / jump))
        });
        suggested.min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(rate)
    }

    /// The shifts that put the signal's strongest cycle in step with one of the waves. Their
    /// fundamentals all begin at a multiple of a quarter of a cycle.
    fn shifts(&self, signal: &[DVec3]) -> Vec<f64> {
        let Some(&cycles) = spectrum::peaks(signal, 1).first() else { return Vec::new() };
        let period = self.problem.clock.duration() / cycles as f64;
        let part = |wave: fn(f64) -> f64| -> DVec3 {
            self.times()
                .iter()
                .zip(signal)
                .map(|(time, value)| *value * wave(TAU * time / period))
                .sum()
        };
        let (sine, cosine) = (part(f64::sin), part(f64::cos));
        let axis = (sine * sine + cosine * cosine).max_position();
        let lead = (cosine[axis].atan2(sine[axis]) / TAU + 1e-6).rem_euclid(0.25) - 1e-6;
        (0..(4 * cycles).min(MOST_SHIFTS))
            .map(|quarters| (lead + quarters as f64 / 4.0) * period)
            .collect()
    }
}

/// Numbers as a signal.
pub(super) fn scalars(values: impl IntoIterator<Item = f64>) -> Vec<DVec3> {
    values.into_iter().map(|value| DVec3::X * value).collect()
}
