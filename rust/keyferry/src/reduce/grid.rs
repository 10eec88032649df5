//! The times at which a limb is judged. Between two neighbours its motion is smooth and small, or
//! is a jump.

use glam::Vec4;

use super::POSE;
use super::curve::{Curve, Curves};
use super::limb::Limb;
use crate::scene::{Interpolation, Property, Track};
use crate::schedule::inner_times;

/// Radians that all joints of a chain together may turn between two times. Scaling counts by its
/// relative change.
const LARGEST_SWEEP: f32 = 0.5;
/// What the stretch between two cubic keys counts for at least: it may bend both ways.
const CUBIC_SWEEP: f32 = 2.0;
const MOST_PIECES: usize = 256;

pub(super) struct Grid {
    /// At least two, never falling. A jump lies between two that are next to each other in double
    /// precision.
    pub(super) times: Vec<f64>,
}

impl Grid {
    /// Holds every key of `versions`, the first of which decides how finely it is cut.
    pub(super) fn of(limb: &Limb, versions: &[&Curves<'_>], duration: f64) -> Self {
        let (mut times, mut listed): (_, &[f32]) = (vec![0.0, duration], &[]);
        let slots =
            || limb.parts.iter().flat_map(|part| POSE.map(|property| (part.node, property)));
        let curves = versions
            .iter()
            .flat_map(|curves| slots().map(|(node, property)| curves.curve(node, property)));
        for track in curves.filter_map(Curve::moving) {
            let keys = &*track.times;
            if track.interpolation == Interpolation::Step {
                times.extend(keys.iter().flat_map(|&key| [f64::from(key).next_down(), key.into()]));
            } else if !std::ptr::eq(listed, keys) && listed != keys {
                listed = keys;
                times.extend(keys.iter().copied().map(f64::from));
                times.extend(
                    keys.windows(2)
                        .filter(|two| two[0] == two[1])
                        .map(|two| f64::from(two[0]).next_down()),
                );
            }
        }
        times.retain(|&time| time >= 0.0);
        times.sort_by(f64::total_cmp);
        times.dedup();

        let mut cut = Vec::with_capacity(times.len());
        for (two, sweep) in times.windows(2).zip(sweeps(limb, versions[0], &times)) {
            cut.push(two[0]);
            cut.extend(inner_times(
                two[0],
                two[1],
                ((sweep / LARGEST_SWEEP).ceil() as usize).min(MOST_PIECES),
            ));
        }
        cut.resize(cut.len().max(1) + 1, times[times.len() - 1]);
        Self { times: cut }
    }
}

/// Whether a track is baked at exactly these times.
#[inline]
pub(super) fn are_same(keys: &[f32], times: &[f64]) -> bool {
    // No early exit, so that it vectorises.
    let same = |same: bool, (&key, &time): (&f32, &f64)| same & (f64::from(key) == time);
    keys.len() == times.len() && keys.iter().zip(times).fold(true, same)
}

/// For each of `keys`, the index of the first of `times` that is no earlier.
pub(super) fn places(keys: &[f32], times: &[f64]) -> Vec<usize> {
    let mut place = 0;
    let locate = |&key: &f32| {
        while place + 1 < times.len() && times[place] < f64::from(key) {
            place += 1;
        }
        place
    };
    keys.iter().map(locate).collect()
}

/// For each stretch between `times`, the most that any chain of the limb turns.
fn sweeps(limb: &Limb, curves: &Curves<'_>, times: &[f64]) -> Vec<f32> {
    let (mut most, mut chain) = (vec![0.0_f32; times.len() - 1], Vec::<Vec<f32>>::new());
    for part in &limb.parts {
        chain.truncate(part.depth);
        let mut sum = chain.last().cloned().unwrap_or_else(|| vec![0.0; most.len()]);
        for track in POSE.iter().filter_map(|&property| curves.curve(part.node, property).moving())
        {
            add_sweeps(track, times, &mut sum);
        }
        most.iter_mut().zip(&sum).for_each(|(most, sum)| *most = most.max(*sum));
        chain.push(sum);
    }
    most
}

fn add_sweeps(track: &Track, times: &[f64], sums: &mut [f32]) {
    let (keys, values) = (&*track.times, &*track.values);
    let rotation = |key: usize| Vec4::from_slice(&values[4 * key..]);
    let scale = |key: usize| glam::Vec3::from_slice(&values[3 * key..]);
    match (track.interpolation, track.property) {
        (Interpolation::Step, _) | (Interpolation::Linear, Property::Translation) => {}
        (Interpolation::Linear, Property::Rotation) => spread(keys, times, sums, |key| {
            let (from, to) = (rotation(key), rotation(key + 1));
            // Twice the chord of the quaternions is the angle, or up to a tenth less.
            2.0 * (from - to).length_squared().min((from + to).length_squared()).sqrt()
        }),
        (Interpolation::Linear, _) => spread(keys, times, sums, |key| {
            let (from, to) = (scale(key), scale(key + 1));
            ((from - to).abs() / from.abs().max(to.abs()).max(glam::Vec3::splat(f32::MIN_POSITIVE)))
                .max_element()
        }),
        (_, Property::Rotation) => spread(keys, times, sums, |key| {
            let [from, leaving, arriving, to] =
                [1, 2, 3, 4].map(|offset| rotation(3 * key + offset));
            let slopes = (leaving.length() + arriving.length()) * (keys[key + 1] - keys[key]);
            // Between keys of opposite sign the curve passes close to 0, and swings round there.
            CUBIC_SWEEP
                + (3.0 * (from - to).length() + slopes) / (from + to).length().max(0.05) * 2.0
        }),
        _ => spread(keys, times, sums, |_| CUBIC_SWEEP),
    }
}

/// Shares what happens after each key among the stretches before the next.
#[inline]
fn spread(keys: &[f32], times: &[f64], sums: &mut [f32], amount: impl Fn(usize) -> f32) {
    if are_same(keys, times) {
        return sums.iter_mut().enumerate().for_each(|(key, sum)| *sum += amount(key));
    }
    let mut stretch = times.partition_point(|&time| time < f64::from(keys[0]));
    for (key, two) in keys.windows(2).enumerate() {
        let rate = amount(key) / (two[1] - two[0]);
        while stretch < sums.len() && times[stretch] < f64::from(two[1]) {
            sums[stretch] += rate * (times[stretch + 1] - times[stretch]) as f32;
            stretch += 1;
        }
    }
}
