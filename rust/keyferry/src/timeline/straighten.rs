//! Rewrites stepped and cubic tracks as linear ones.

use glam::DQuat;

use super::keys::{Keys, difference, is_cubic, tolerance_of, value_at, widen};
use crate::limits;
use crate::scene::{Interpolation, Property, Track};
use crate::schedule::JUMP_SECONDS;

/// Turns stepped and cubic tracks into linear ones, within one budget of new keys.
pub(crate) struct Straightener {
    spare_keys: usize,
}

impl Straightener {
    pub(crate) fn new() -> Self {
        Self { spare_keys: limits::BAKED_KEYS.most }
    }

    /// The same motion in linear keys, within `share` of [`tolerance_of`]. A step takes a
    /// millisecond.
    pub(crate) fn straighten(&mut self, track: &Track, share: f64) -> Track {
        let mut keys = Keys::new(Interpolation::Linear);
        let tolerance = share * tolerance_of(track.property) * size_of_motion(track);
        keys.push(track.times[0].into(), &widen(track.key(0)));
        for key in 1..track.times.len() {
            let (start, end) = (f64::from(track.times[key - 1]), f64::from(track.times[key]));
            if is_cubic(track) {
                self.follow(track, start, end, tolerance, &mut keys);
            } else if track.interpolation == Interpolation::Step
                && track.key(key) != track.key(key - 1)
                && end - JUMP_SECONDS > start
            {
                keys.push(end - JUMP_SECONDS, &widen(track.key(key - 1)));
            }
            keys.push(end, &widen(track.key(key)));
        }
        let mut straight =
            Track { origin: track.origin, ..keys.into_track(track.node, track.property) };
        if track.property == Property::Rotation {
            straight.values = in_one_hemisphere(straight.values.to_vec()).into();
        }
        straight
    }

    /// Adds the keys between `start` and `end` that a curve needs, halving until a line is close
    /// enough.
    fn follow(&mut self, track: &Track, start: f64, end: f64, tolerance: f64, keys: &mut Keys) {
        let (from, to) = (value_at(track, start), value_at(track, end));
        let strays = |u: f64| {
            let line: Vec<f64> = match track.property {
                Property::Rotation => {
                    DQuat::from_slice(&from).slerp(DQuat::from_slice(&to), u).to_array().into()
                }
                _ => from.iter().zip(&to).map(|(a, b)| a + u * (b - a)).collect(),
            };
            // The peak of a cubic lies up to a tenth above the best of three probes.
            1.1 * difference(track.property, &line, &value_at(track, start + u * (end - start)))
                > tolerance
        };
        // On a whole millisecond, which is all that M3 can store.
        let middle = f64::from(((f64::midpoint(start, end) * 1e3).round() / 1e3) as f32);
        let room = middle - start >= JUMP_SECONDS / 2.0 && end - middle >= JUMP_SECONDS / 2.0;
        if room && self.spare_keys > 0 && [0.25, 0.5, 0.75].into_iter().any(strays) {
            self.spare_keys -= 1;
            self.follow(track, start, middle, tolerance, keys);
            keys.push(middle, &value_at(track, middle));
            self.follow(track, middle, end, tolerance, keys);
        }
    }
}

/// Below 1 for a slide shorter than a unit, so that small models are followed as closely as large
/// ones.
fn size_of_motion(track: &Track) -> f64 {
    let first = widen(track.key(0));
    let reach = (1..track.times.len())
        .map(|key| difference(track.property, &first, &widen(track.key(key))));
    if track.property == Property::Rotation { 1.0 } else { reach.fold(0.01, f64::max).min(1.0) }
}

/// Flips quaternions so that players which blend them number by number take the short way too.
fn in_one_hemisphere(mut values: Vec<f32>) -> Vec<f32> {
    for at in (4..values.len()).step_by(4) {
        if (0..4).map(|i| values[at + i] * values[at + i - 4]).sum::<f32>() < 0.0 {
            values[at..at + 4].iter_mut().for_each(|number| *number = -*number);
        }
    }
    values
}
