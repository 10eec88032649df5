//! When grooves bend, leap and repeat, and how a slot is swept to show what it drives.

use std::ops::Range;

use super::definition::{Drive, Groove, Shape};
use super::playback::{Effect, FLASH_LAG, Parameter};
use crate::bake::LARGEST_KNOT_TURN;
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits::Limit;
use crate::schedule::inner_times;

/// Times on the game's clock at which a clip may begin, in seconds.
pub(super) const CLOCKS: Range<f64> = 0.0..1e6;
/// A clip is cut short rather than hold more cycles of its fastest wave.
const MOST_CYCLES: f64 = 2000.0;
/// A share of a cycle that is lost in the rounding of printed rates.
const NEGLIGIBLE_CYCLES: f64 = 1e-4;
const KNOTS: Limit = Limit { what: "keys for one groove", most: 200_000 };

/// A length of time after which some waves are all back where they began, or nearest to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Period {
    pub(super) seconds: f64,
    pub(super) closes: bool,
}

impl Period {
    /// For `rates` other than 0; at least one.
    pub(super) fn of(rates: &[f64], longest: f64) -> Self {
        let mut rates: Vec<f64> = rates.iter().map(|rate| rate.abs()).collect();
        rates.sort_by(f64::total_cmp);
        rates.dedup();
        let longest = longest.min(MOST_CYCLES / rates[rates.len() - 1]);
        let miss = |time: &f64| {
            rates.iter().map(|rate| (rate * time - (rate * time).round()).abs()).fold(0.0, f64::max)
        };
        let candidates =
            || (1..=(longest * rates[0] + 1e-9) as usize).map(|cycles| cycles as f64 / rates[0]);
        match candidates().find(|time| miss(time) < NEGLIGIBLE_CYCLES) {
            Some(seconds) => Self { seconds, closes: true },
            None => {
                let nearest = candidates().min_by(|a, b| miss(a).total_cmp(&miss(b)));
                Self { seconds: nearest.unwrap_or(longest), closes: false }
            }
        }
    }
}

/// The times of a clip that need a key.
#[derive(Clone, Debug, Default)]
pub(super) struct Knots {
    /// Both ends and every corner, and so many more that no turn is mistaken for another.
    pub(super) times: Vec<f64>,
    /// The first time after each leap.
    pub(super) jumps: Vec<f64>,
}

impl Knots {
    /// For a clip of `length` that begins at `clock` on the game's clock.
    pub(super) fn of(
        groove: &Groove,
        clock: f64,
        length: f64,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut knots = Self { times: vec![0.0, length], jumps: Vec::new() };
        for parameter in groove.parameters() {
            let Some((shape, rate)) = parameter.wave() else { continue };
            let every = |cycles: f64| {
                let step = cycles / rate.abs();
                let steps =
                    (clock / step + 1e-9) as u64 + 1..=((clock + length) / step + 1e-9) as u64;
                steps.map(move |count| (count, (count as f64 * step - clock).min(length)))
            };
            let steepest_quarter = match shape {
                Shape::Harmonic => std::f64::consts::FRAC_PI_2,
                Shape::Linear => 1.0,
                Shape::Continuous => 0.25,
                Shape::Flash => 0.0,
            };
            let per_cycle = 4.0 * pieces(&parameter, steepest_quarter * parameter.amplitude);
            KNOTS.check((per_cycle * rate.abs() * length) as usize, log)?;
            knots.times.extend(every(1.0 / per_cycle).map(|(_, time)| time));
            if parameter.jumps() && shape == Shape::Flash {
                let late = |(half, time): (u64, f64)| {
                    if half % 2 == 1 { time + FLASH_LAG * 1.001 } else { time }
                };
                knots.jumps.extend(every(0.5).map(late).filter(|&time| time <= length));
            } else if parameter.jumps() {
                knots.jumps.extend(every(1.0).map(|(_, time)| time));
            }
        }
        Ok(knots)
    }
}

/// Into how many pieces a `change` of a parameter must be cut.
fn pieces(parameter: &Parameter<'_>, change: f64) -> f64 {
    match parameter.effect {
        Effect::Turn(_) => (change.abs().to_radians() / LARGEST_KNOT_TURN).ceil().max(1.0),
        _ => 1.0,
    }
}

/// A slot moved through a typical range, as a clip that shows what it drives.
#[derive(Clone, Debug)]
pub(super) struct Sweep {
    pub(super) slot: i32,
    /// The slot's value at each quarter of the clip.
    values: [f64; 5],
    pieces: f64,
}

impl Sweep {
    pub(super) const SECONDS: f64 = 2.0;

    /// `None` unless a slot drives the parameter. A circle takes its slot for a period, which shows
    /// nothing.
    pub(super) fn of(parameter: &Parameter<'_>) -> Option<Self> {
        let slot = parameter.drive.slot().filter(|_| parameter.effect != Effect::Circle)?;
        let to_and_fro = |extent: f64| [0.0, extent, 0.0, -extent, 0.0];
        let controlled = matches!(parameter.drive, Drive::Controlled(_));
        let values = match parameter.effect {
            // A wheel's slot falls by 1 with each turn that it rolls forwards.
            Effect::Turn(_) if controlled && parameter.amplitude == 360.0 => {
                [0.0, -0.25, -0.5, -0.75, -1.0]
            }
            _ if controlled => to_and_fro(1.0),
            Effect::Turn(_) => to_and_fro(30.0),
            _ => to_and_fro(0.02),
        };
        let pieces =
            pieces(parameter, values[1] * if controlled { parameter.amplitude } else { 1.0 });
        Some(Self { slot, values, pieces })
    }

    pub(super) fn input(&self, time: f64) -> [(i32, f64); 1] {
        let quarters = (4.0 * time / Self::SECONDS).clamp(0.0, 4.0);
        let quarter = (quarters as usize).min(3);
        let (from, to) = (self.values[quarter], self.values[quarter + 1]);
        [(self.slot, from + (to - from) * (quarters - quarter as f64))]
    }

    pub(super) fn knots(&self, log: &mut Diagnostics) -> Result<Knots, Refused> {
        let count = (4.0 * self.pieces) as usize;
        KNOTS.check(count, log)?;
        Ok(Knots {
            times: inner_times(0.0, Self::SECONDS, count).chain([0.0, Self::SECONDS]).collect(),
            jumps: Vec::new(),
        })
    }

    pub(super) fn clip_name(&self, binding: &str) -> String {
        format!("{binding} (slot {})", self.slot)
    }

    /// The slot that a clip of this name sweeps. Names outlast extras, which editors may drop.
    pub(super) fn slot_of(clip_name: &str) -> Option<i32> {
        clip_name.rsplit_once(" (slot ")?.1.split_once(')')?.0.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_meet_again_after_a_common_period_or_nearest_to_one() {
        assert_eq!(Period::of(&[0.12, -0.14], 120.0), Period { seconds: 50.0, closes: true });
        assert_eq!(
            Period::of(&[1.0, 0.3171], 30.0),
            Period { seconds: 7.0 / 0.3171, closes: false }
        );
        assert_eq!(Period::of(&[0.001], 30.0), Period { seconds: 30.0, closes: false });
    }
}
