//! Chooses the keys of one track, so that blending their numbers follows the exact offset.

use glam::{DAffine3, DMat3};

use super::offset::{MovedPart, Offsets};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::tpf::guesses::blend;
use crate::formats::tpf::track::{Keys, gap};
use crate::limits::Limit;
use crate::scene::{Interpolation, Track};
use crate::schedule::{JUMP_SECONDS, inner_times};

/// Radians between two keys. This close, it hardly matters whether the guess about blending is
/// right.
const LARGEST_TURN: f64 = 5.0_f64.to_radians();
/// Times are written in whole microseconds.
const TICKS_PER_SECOND: f64 = 1e6;
/// Matrices are written with six places, so keys that follow a turn more closely than this share of
/// the part's reach are wasted. One stray vertex far out could otherwise ask for millions.
const FINEST_SHARE: f64 = 1e-7;
/// More would make a file that is too long to be read back.
const KEYS: Limit = Limit { what: "keys in one track", most: 500_000 };

/// One part in one clip.
pub(super) struct TrackFitter<'a> {
    pub(super) offsets: &'a Offsets<'a>,
    pub(super) moved: &'a MovedPart,
    /// In seconds.
    pub(super) duration: f64,
    /// How far the part's geometry lies from it, in its own units.
    pub(super) reach: f64,
    /// Metres per unit of the part.
    pub(super) scale: f64,
    /// How far this track alone may stray, in metres.
    pub(super) allowed: f64,
}

impl TrackFitter<'_> {
    /// Keys from time 0 to the clip's end, with strictly rising times and numbers rounded as they
    /// are written.
    pub(super) fn keys(&self, log: &mut Diagnostics) -> Result<Keys, Refused> {
        let knots = self.knots();
        let jumps = self.jumps();
        let mut times = vec![0.0];
        for span in knots.windows(2) {
            if !within_jump(&jumps, f64::midpoint(span[0], span[1])) {
                times.extend(inner_times(
                    span[0],
                    span[1],
                    self.pieces(span[0], span[1], times.len(), log)?,
                ));
            }
            times.push(span[1]);
        }
        let keys = self.sampled(&times);
        let last = keys.times.len() - 1;
        let held = |key: usize| {
            key > 0
                && key < last
                && keys.key(key - 1) == keys.key(key)
                && keys.key(key) == keys.key(key + 1)
        };
        let (times, poses) = (0..=last)
            .filter(|&key| !held(key))
            .map(|key| (keys.times[key], keys.key(key)))
            .unzip();
        Ok(Keys::new(times, poses))
    }

    /// Keys at the milliseconds that an import remembered, if they still follow the motion.
    pub(super) fn remembered(&self, milliseconds: &[f64]) -> Option<Keys> {
        let usable = milliseconds.is_sorted_by(|a, b| a < b) && *milliseconds.first()? >= 0.0;
        let times: Vec<f64> = [0.0].iter().chain(milliseconds).map(|time| time / 1000.0).collect();
        // The source's times are single precision, and at a jump the side matters.
        let nearest_knots: Vec<f64> = times.iter().map(|&time| f64::from(time as f32)).collect();
        let keys = usable.then(|| self.sampled(&nearest_knots))?;
        let exact = |time: &f64| {
            milliseconds.get(milliseconds.partition_point(|&key| key < time - 0.02)).copied()
        };
        let exact_times = keys
            .times
            .iter()
            .map(|time| exact(time).filter(|key| (key - time).abs() <= 0.02).unwrap_or(*time));
        let keys = Keys::new(
            exact_times.collect(),
            (0..keys.times.len()).map(|key| keys.key(key)).collect(),
        );
        (keys.times.is_sorted_by(|a, b| a < b) && self.is_followed_by(&keys)).then_some(keys)
    }

    pub(super) fn is_followed_by(&self, keys: &Keys) -> bool {
        let mut times = self.knots();
        let jumps = self.jumps();
        times.extend(keys.times.iter().map(|time| time / 1000.0));
        times.sort_by(f64::total_cmp);
        let probes = times
            .windows(2)
            .filter(|span| span[1] - span[0] > 1e-5)
            .flat_map(|span| inner_times(span[0], span[1], 8));
        let mut measured =
            probes.filter(|&time| !within_jump(&jumps, time)).chain([0.0, self.duration]);
        measured.all(|time| {
            self.distance(&keys.at(time * 1000.0), &self.offsets.at(self.moved, time))
                <= self.allowed
        })
    }

    /// In metres.
    pub(super) fn distance(&self, a: &DAffine3, b: &DAffine3) -> f64 {
        gap(a, b, self.reach) * self.scale
    }

    /// The source's key times, and the moment before each jump.
    fn knots(&self) -> Vec<f64> {
        let keys = self
            .offsets
            .tracks(self.moved)
            .flat_map(|track| track.times.iter().copied().map(f64::from));
        let before_jumps = self.jumps().into_iter().map(|time| time - JUMP_SECONDS);
        let mut knots: Vec<f64> = keys
            .chain(before_jumps)
            .filter(|&time| time > 0.0)
            .chain([0.0, self.duration])
            .collect();
        knots.sort_by(f64::total_cmp);
        knots.dedup();
        knots
    }

    /// The times at which the source leaps, rising.
    fn jumps(&self) -> Vec<f64> {
        let of_track = |track: &Track| -> Vec<f64> {
            let sudden = |key: usize| {
                track.interpolation == Interpolation::Step
                    || track.times[key] == track.times[key - 1]
            };
            let leaps = (1..track.times.len())
                .filter(|&key| sudden(key) && track.key(key) != track.key(key - 1));
            leaps.map(|key| track.times[key].into()).collect()
        };
        let mut jumps: Vec<f64> = self.offsets.tracks(self.moved).flat_map(of_track).collect();
        jumps.sort_by(f64::total_cmp);
        jumps
    }

    /// Into how many equal pieces a smooth span must be cut.
    fn pieces(
        &self,
        start: f64,
        end: f64,
        keys_so_far: usize,
        log: &mut Diagnostics,
    ) -> Result<usize, Refused> {
        let finest = (end - start) * TICKS_PER_SECOND / 2.0;
        let mut pieces = 1;
        loop {
            KEYS.check(keys_so_far.saturating_add(pieces), log)?;
            let time = |piece: usize| start + (end - start) * piece as f64 / pieces as f64;
            let excess = (0..pieces)
                .map(|piece| self.excess(time(piece), time(piece + 1)))
                .fold(0.0, f64::max);
            if excess <= 1.0001 || pieces as f64 >= finest {
                return Ok(pieces);
            }
            pieces = ((pieces as f64 * excess - 1e-3).min(finest).ceil() as usize).max(pieces + 1);
        }
    }

    /// How many times too long a piece is. The error of a chord grows with the square of its
    /// length.
    fn excess(&self, start: f64, end: f64) -> f64 {
        let time = |share: f64| start + (end - start) * share;
        let from = self.offsets.at(self.moved, start);
        let to = self.offsets.at(self.moved, end);
        let stray = |share: f64| {
            self.distance(&blend(&from, &to, share), &self.offsets.at(self.moved, time(share)))
        };
        let turn = self.offsets.turn(self.moved, start, time(0.5))
            + self.offsets.turn(self.moved, time(0.5), end);
        let error = [0.25, 0.5, 0.75].map(stray).into_iter().fold(0.0, f64::max);
        let allowed = self.allowed.max(FINEST_SHARE * self.reach * self.scale);
        f64::max(turn / LARGEST_TURN, (error / allowed).sqrt())
    }

    /// Of times that round to the same tick the last counts, so that a jump keeps its outcome.
    fn sampled(&self, seconds: &[f64]) -> Keys {
        let tick = |time: f64| (time * TICKS_PER_SECOND).round();
        let last_of_tick =
            seconds.chunk_by(|a, b| tick(*a) == tick(*b)).map(|run| run[run.len() - 1]);
        let key = |time: f64| {
            (
                tick(time) * 1000.0 / TICKS_PER_SECOND,
                rounded(&self.offsets.at(self.moved, time), self.scale),
            )
        };
        let (times, poses) = last_of_tick.map(key).unzip();
        Keys::new(times, poses)
    }
}

fn within_jump(jumps: &[f64], time: f64) -> bool {
    jumps
        .get(jumps.partition_point(|&jump| jump < time))
        .is_some_and(|jump| jump - time < JUMP_SECONDS)
}

/// Six places, and more where the numbers are small or their space is large: `scale` metres to a
/// unit.
pub(super) fn rounded(matrix: &DAffine3, scale: f64) -> DAffine3 {
    let round = |number: f64, magnifier: f64| {
        let factor = 10.0_f64.powi(6 + magnifier.log10().round().clamp(0.0, 9.0) as i32);
        (number * factor).round() / factor + 0.0
    };
    let numbers = matrix.matrix3.to_cols_array();
    let largest = numbers.iter().fold(1e-3, |most, number| number.abs().max(most));
    let linear = DMat3::from_cols_array(&numbers.map(|number| round(number, 1.0 / largest)));
    DAffine3::from_mat3_translation(linear, matrix.translation.map(|number| round(number, scale)))
}
