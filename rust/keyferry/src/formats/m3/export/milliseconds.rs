//! Tracks on a clock of whole milliseconds.
//!
//! A key at 30 frames per second lies a third of a millisecond off that clock. Where a fast move
//! turns sharply there, as a sword does, rounding cuts the corner by millimetres, so there are
//! finer ways to go.

use glam::DVec4;

use crate::formats::m3::model::seconds;
use crate::scene::{Interpolation, Property, Track};

/// What becomes of a key between two milliseconds, from the fewest keys to the least error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grid {
    /// One key at the nearer of them.
    Nearest,
    /// A key at each, so that only the millisecond between them is off.
    Both,
    /// Both keys lean halfway into the corner, which halves the error. No line across that
    /// millisecond does better.
    Leaning,
}

impl Grid {
    /// Milliseconds between the samples of a curve.
    fn step(self) -> i64 {
        match self {
            Self::Nearest => 16,
            Self::Both => 4,
            Self::Leaning => 1,
        }
    }
}

/// How long a pose without motion lasts: one frame.
const POSE_MILLISECONDS: i64 = 33;
/// Keys that the curves of one track may add.
const CURVE_KEYS: usize = 100_000;
/// Keys this many milliseconds apart may be the two sides of a jump, which rounding must not merge.
const CROWDED: f64 = 1.5;

/// A time in milliseconds. One that was whole before it was stored as single-precision seconds is
/// whole again.
pub(super) fn milliseconds(time: f64) -> f64 {
    let exact = time * 1000.0;
    if (exact - exact.round()).abs() <= 1e-3 + exact * f64::from(f32::EPSILON) {
        exact.round()
    } else {
        exact
    }
}

pub(super) fn is_on_the_clock(track: &Track) -> bool {
    track.interpolation != Interpolation::Cubic
        && track.times.iter().all(|&time| milliseconds(time.into()).fract() == 0.0)
}

/// Puts the tracks of one clip on whole milliseconds.
#[derive(Clone, Copy)]
pub(super) struct Resampler {
    /// In milliseconds.
    pub(super) length: i64,
    duration: f64,
    grid: Grid,
}

/// A key to make: at millisecond `at`, the value that the track has at `time` seconds, and `lean`
/// more.
#[derive(Clone, Copy)]
struct Tick {
    at: i64,
    time: f64,
    lean: DVec4,
}

impl Tick {
    fn new(at: f64, time: f64) -> Self {
        Self { at: at as i64, time, lean: DVec4::ZERO }
    }

    fn on_the_curve(at: f64) -> Self {
        Self::new(at, at / 1000.0)
    }
}

impl Resampler {
    pub(super) fn new(duration: f64, grid: Grid) -> Self {
        let exact = milliseconds(duration);
        let length = if grid == Grid::Leaning { exact.ceil() } else { exact.round() } as i64;
        Self {
            length: if duration > 0.0 { length.max(1) } else { POSE_MILLISECONDS },
            duration,
            grid,
        }
    }

    /// The same motion with keys on whole milliseconds, the first at 0 and the last at the end.
    /// It is linear unless `stepped`.
    pub(super) fn snap(&self, track: &Track, stepped: bool) -> Track {
        let mut ticks = Vec::new();
        if stepped && track.interpolation != Interpolation::Step && !track.is_constant() {
            ticks = self.ticks_of_staircase(track);
        } else {
            for key in 0..track.times.len() {
                self.ticks_of_key(track, key, stepped, &mut ticks);
                if track.interpolation == Interpolation::Cubic && key > 0 {
                    ticks.extend(self.ticks_of_curve(track, key));
                }
            }
        }
        ticks.retain(|tick| (0..self.length).contains(&tick.at));
        // The last key is the source's, wherever that lay, so that a loop stays closed.
        let end = self.duration.max(seconds(self.length).into());
        ticks.extend([Tick::new(0.0, 0.0), Tick::new(self.length as f64, end)]);
        // Of several at one millisecond, a leaning one stays, or else the latest.
        ticks.sort_by(|a, b| {
            a.at.cmp(&b.at)
                .then((a.lean == DVec4::ZERO).cmp(&(b.lean == DVec4::ZERO)))
                .then(b.time.total_cmp(&a.time))
        });
        ticks.dedup_by_key(|tick| seconds(tick.at));

        let width = track.width();
        let values = ticks.iter().flat_map(|tick| {
            (value_at(track, tick.time) + tick.lean).as_vec4().to_array().into_iter().take(width)
        });
        Track::new(
            track.node,
            track.property,
            if stepped { Interpolation::Step } else { Interpolation::Linear },
            ticks.iter().map(|tick| seconds(tick.at)).collect::<Vec<_>>(),
            values.collect::<Vec<_>>(),
        )
    }

    fn ticks_of_key(&self, track: &Track, key: usize, stepped: bool, ticks: &mut Vec<Tick>) {
        let time = f64::from(track.times[key]);
        let exact = milliseconds(time);
        let (before, after) = (exact.floor(), exact.ceil());
        let neighbours = [key.wrapping_sub(1), key + 1].map(|other| track.times.get(other));
        let gap = neighbours
            .into_iter()
            .flatten()
            .map(|&other| (f64::from(other) - time).abs() * 1000.0)
            .fold(f64::MAX, f64::min);
        if stepped {
            ticks.push(Tick::new(exact.round(), time));
        } else if track.interpolation == Interpolation::Step || gap < 0.01 {
            // A jump in a linear channel takes the millisecond that holds it.
            ticks.extend([
                Tick::on_the_curve(after - 1.0),
                Tick::new(after, time.max(after / 1000.0)),
            ]);
        } else if before == after {
            ticks.push(Tick::new(exact, time));
        } else if self.grid == Grid::Both || gap <= CROWDED {
            ticks.extend([before, after].map(Tick::on_the_curve));
        } else if self.grid == Grid::Nearest {
            ticks.push(Tick::on_the_curve(exact.round()));
        } else {
            ticks.extend([before - 1.0, after + 1.0].map(Tick::on_the_curve));
            ticks.extend(leaning(track, time, exact));
        }
    }

    /// Small steps that follow a smooth track, for a channel that other clips keep stepped. Each
    /// holds the value at its middle.
    fn ticks_of_staircase(&self, track: &Track) -> Vec<Tick> {
        let step = self.grid.step().max(self.length / CURVE_KEYS as i64);
        let starts = (0..self.length).step_by(step as usize).map(|start| start as f64);
        let mut ticks: Vec<Tick> =
            starts.map(|at| Tick::new(at, (at + step as f64 / 2.0) / 1000.0)).collect();
        ticks.dedup_by_key(|tick| value_at(track, tick.time));
        ticks
    }

    /// Samples of the curve that ends at `key`.
    fn ticks_of_curve(&self, track: &Track, key: usize) -> impl Iterator<Item = Tick> + use<> {
        let [start, end] = [key - 1, key].map(|key| milliseconds(track.times[key].into()));
        let pieces = (((end - start) / self.grid.step() as f64).ceil() as usize)
            .min(CURVE_KEYS / track.times.len());
        crate::schedule::inner_times(start, end, pieces).map(|at| Tick::on_the_curve(at.round()))
    }
}

/// The keys on both sides of the corner at `time`, each moved half of the way that their chord
/// misses it by.
fn leaning(track: &Track, time: f64, exact: f64) -> [Tick; 2] {
    let corner = value_at(track, time);
    let ticks = [exact.floor(), exact.ceil()].map(Tick::on_the_curve);
    // A rotation may be stored with either sign.
    let sides = ticks.map(|tick| {
        let value = value_at(track, tick.time);
        let sign =
            if track.property == Property::Rotation { value.dot(corner).signum() } else { 1.0 };
        (value * sign, sign)
    });
    let miss = corner - sides[0].0.lerp(sides[1].0, exact.fract());
    [0, 1].map(|side| Tick { lean: miss / 2.0 * sides[side].1, ..ticks[side] })
}

fn value_at(track: &Track, time: f64) -> DVec4 {
    let mut value = [0.0; 4];
    track.sample(time, &mut value[..track.width()]);
    value.into()
}

/// The times of a track that [`Resampler::snap`] made.
pub(super) fn whole_milliseconds(track: &Track) -> Vec<i32> {
    track.times.iter().map(|&time| (f64::from(time) * 1000.0).round() as i32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::NodeId;

    fn along_x(interpolation: Interpolation, keys: &[(f32, f32)]) -> Track {
        let times: Vec<f32> = keys.iter().map(|key| key.0).collect();
        let values: Vec<f32> = keys.iter().flat_map(|key| [key.1, 0.0, 0.0]).collect();
        Track::new(NodeId(0), Property::Translation, interpolation, times, values)
    }

    #[test]
    fn each_finer_grid_cuts_less_of_a_corner() {
        // Out and back at 1 m per ms, turning at 33⅓ ms.
        let track = along_x(
            Interpolation::Linear,
            &[(0.0, 0.0), (1.0 / 30.0, 100.0 / 3.0), (0.1, -100.0 / 3.0)],
        );
        let errors = [Grid::Nearest, Grid::Both, Grid::Leaning].map(|grid| {
            let snapped = Resampler::new(0.1, grid).snap(&track, false);
            let error = |time: f64| value_at(&track, time).distance(value_at(&snapped, time));
            (0..=3000).map(|step| error(f64::from(step) / 30_000.0)).fold(0.0, f64::max)
        });
        assert_eq!(errors.map(|error| (error * 100.0).round()), [66.0, 44.0, 22.0]);
    }

    #[test]
    fn a_step_in_a_linear_channel_takes_one_millisecond() {
        let track = along_x(Interpolation::Step, &[(0.0, 1.0), (1.0 / 30.0, 2.0)]);
        let clock = Resampler::new(0.1, Grid::Nearest);
        assert_eq!(whole_milliseconds(&clock.snap(&track, true)), [0, 33, 100]);
        let linear = clock.snap(&track, false);
        assert_eq!(whole_milliseconds(&linear), [0, 33, 34, 100]);
        assert_eq!([0, 1, 2, 3].map(|key| linear.key(key)[0]), [1.0, 1.0, 2.0, 2.0]);
    }
}
