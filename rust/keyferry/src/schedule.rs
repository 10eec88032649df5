//! When to look at a clip so that nothing it does goes unseen.

use std::f64::consts::FRAC_PI_4;

use crate::scene::{Clip, Interpolation, Property, Track, angle_between};

/// How long a jump may take, in seconds.
pub(crate) const JUMP_SECONDS: f64 = 0.001;

/// Times a second at which any clip is looked at.
pub(crate) const GRID_RATE: f64 = 60.0;
/// The grid widens in clips so long that it would have more times than this.
const LARGEST_GRID: f64 = 20_000.0;
/// Radians a track may turn between two times. Whole turns are invisible in a pose, so they must be
/// watched happening.
const LARGEST_TURN: f64 = FRAC_PI_4;
/// Cubic curves can wander far between keys that lie close.
const CUBIC_PIECES: usize = 4;
const MOST_KEYS_IN_A_JUMP: usize = 16;

/// A sudden change: a stepped key, a change of visibility, or a leap between keys at most 1 ms
/// apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Jump {
    /// The last time at which the old state holds, or approaches. Equal to `end` for a stepped
    /// key.
    pub(crate) start: f64,
    /// The first time at which the new state holds.
    pub(crate) end: f64,
}

/// Times at which to sample a clip. Between two neighbours its motion is smooth and small, or is a
/// jump.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schedule {
    /// Rising, from 0 to the clip's end.
    pub(crate) times: Vec<f64>,
    /// In order, and apart from each other.
    pub(crate) jumps: Vec<Jump>,
}

impl Schedule {
    /// The clip's key times, a 60 Hz grid, and as many more as fast spins need.
    pub(crate) fn of(clip: &Clip) -> Self {
        let mut times = vec![0.0, clip.duration];
        let mut jumps = Vec::new();
        let mut listed: &[f32] = &[];
        for track in clip.tracks.iter().filter(|track| !track.is_constant()) {
            if listed != &*track.times {
                listed = &track.times;
                times.extend(listed.iter().copied().map(f64::from));
            }
            jumps.extend(jumps_of(track));
            for key in 0..track.times.len() - 1 {
                times.extend(inner_times(
                    track.times[key].into(),
                    track.times[key + 1].into(),
                    pieces_of(track, key),
                ));
            }
        }
        let mut schedule =
            Self { times: vec![0.0, clip.duration], jumps: merged(jumps, clip.duration) };
        schedule.add(times);
        let step = f64::max(1.0 / GRID_RATE, clip.duration / LARGEST_GRID);
        // The slack keeps keys baked at 60 Hz, whose gaps are only nearly equal, from being halved.
        let pieces = |gap: f64| (gap / step - 0.05).ceil() as usize;
        let grid: Vec<f64> = schedule
            .times
            .windows(2)
            .flat_map(|w| inner_times(w[0], w[1], pieces(w[1] - w[0])))
            .collect();
        schedule.add(grid);
        schedule
    }

    /// Adds times, such as the keys of a result. Those outside the clip are ignored.
    pub(crate) fn add(&mut self, times: impl IntoIterator<Item = f64>) {
        let span = self.times[0]..=self.times[self.times.len() - 1];
        self.times.extend(times.into_iter().filter(|time| span.contains(time)));
        self.times.sort_by(f64::total_cmp);
        self.times.dedup();
    }

    /// The part from `start` to `end`.
    pub(crate) fn between(&self, start: f64, end: f64) -> Self {
        let mut part = Self { times: vec![start, end], jumps: self.jumps.clone() };
        part.add(self.times.iter().copied());
        part
    }
}

/// The times that cut `start..end` into equal pieces.
pub(crate) fn inner_times(start: f64, end: f64, pieces: usize) -> impl Iterator<Item = f64> {
    (1..pieces).map(move |piece| start + (end - start) * piece as f64 / pieces as f64)
}

fn rotation_at(track: &Track, key: usize) -> glam::DQuat {
    glam::DQuat::from_vec4(
        glam::Vec4::from_slice(track.key(key)).as_dvec4().normalize_or(glam::DVec4::W),
    )
}

/// Into how many pieces the stretch after a key must be cut.
fn pieces_of(track: &Track, key: usize) -> usize {
    let turns = track.property == Property::Rotation;
    match track.interpolation {
        Interpolation::Cubic => CUBIC_PIECES * if turns { 3 } else { 1 },
        Interpolation::Linear if turns => {
            let (from, to) = (rotation_at(track, key), rotation_at(track, key + 1));
            // Nearly all steps are small, and the dot product tells so without an arc tangent.
            if from.dot(to).abs() > 0.93 {
                1
            } else {
                (angle_between(from, to) / LARGEST_TURN - 1e-3).ceil() as usize
            }
        }
        _ => 1,
    }
}

fn jumps_of(track: &Track) -> impl Iterator<Item = Jump> {
    let span =
        |key: usize| Jump { start: track.times[key].into(), end: track.times[key + 1].into() };
    let change = |key: usize| match track.property {
        Property::Rotation => angle_between(rotation_at(track, key), rotation_at(track, key + 1)),
        _ => track
            .key(key)
            .iter()
            .zip(track.key(key + 1))
            .map(|(a, b)| f64::from((a - b).abs()))
            .fold(0.0, f64::max),
    };
    let speed = move |key: usize| change(key) / (span(key).end - span(key).start).max(1e-9);
    let last = track.times.len() - 1;
    (0..last).filter_map(move |key| {
        let Jump { start, end } = span(key);
        if track.interpolation == Interpolation::Step {
            return (change(key) > 0.0).then_some(Jump { start: end, end });
        }
        // Close keys alone make no jump: hosts sample fast spins that densely. It must outrun a
        // neighbour by far. A wide turn takes several keys even when it is over in a
        // millisecond.
        let is_brief = |&to: &usize| {
            span(to).end - start <= JUMP_SECONDS * 1.01 + end * f64::from(f32::EPSILON)
        };
        let is_sudden = |&to: &usize| {
            let (neighbours, total) = (
                [key.checked_sub(1), Some(to + 1).filter(|&next| next < last)],
                (key..=to).map(change).sum::<f64>(),
            );
            let around = neighbours.into_iter().flatten().map(speed).fold(0.0, f64::max);
            total > 1e-6 && total > 10.0 * around * (span(to).end - start)
        };
        (key..last)
            .take(MOST_KEYS_IN_A_JUMP)
            .take_while(is_brief)
            .find(is_sudden)
            .map(|to| Jump { start, end: span(to).end })
    })
}

/// Sorts jumps, joins those that overlap, and drops those outside the clip.
fn merged(mut jumps: Vec<Jump>, duration: f64) -> Vec<Jump> {
    jumps.retain(|jump| jump.end > 0.0 && jump.start <= duration);
    jumps.sort_by(|a, b| a.start.total_cmp(&b.start));
    jumps.dedup_by(|later, earlier| {
        let overlap = later.start <= earlier.end;
        if overlap {
            earlier.end = earlier.end.max(later.end);
        }
        overlap
    });
    jumps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::NodeId;

    fn schedule(
        property: Property,
        interpolation: Interpolation,
        times: &[f32],
        values: &[f32],
    ) -> Schedule {
        Schedule::of(&Clip::new(
            "",
            vec![Track::new(NodeId(0), property, interpolation, times.to_vec(), values.to_vec())],
        ))
    }

    #[test]
    fn steps_and_sudden_leaps_are_jumps_but_dense_keys_are_not() {
        let stepped =
            schedule(Property::Weights, Interpolation::Step, &[0.0, 0.5, 1.0], &[0.0, 1.0, 1.0]);
        assert_eq!(stepped.jumps, [Jump { start: 0.5, end: 0.5 }]);
        let times = [0.0, 0.5, 0.5005, 1.0];
        assert_eq!(
            schedule(Property::Weights, Interpolation::Linear, &times, &[0.0, 0.0, 1.0, 1.0])
                .jumps
                .len(),
            1
        );
        assert_eq!(schedule(Property::Weights, Interpolation::Linear, &times, &times).jumps, []);
    }

    #[test]
    fn a_fast_turn_is_cut_finer_than_the_grid() {
        let half_turn = [0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0];
        assert_eq!(
            schedule(Property::Rotation, Interpolation::Linear, &[0.0, 0.01], &half_turn)
                .times
                .len(),
            5
        );
    }

    #[test]
    fn a_day_long_clip_gets_a_bounded_grid() {
        assert_eq!(
            schedule(Property::Weights, Interpolation::Linear, &[0.0, 86_400.0], &[0.0, 1.0])
                .times
                .len(),
            20_001
        );
    }
}
