//! Builds tracks key by key, and copies stretches of other tracks without changing their motion.

use glam::DQuat;

use crate::scene::{
    Interpolation, MaterialId, MaterialProperty, MaterialTrack, Node, NodeId, Property, Track,
    angle_between,
};

/// How far two values of a channel may differ and count as equal: radians for rotations, else its
/// own unit.
pub(super) fn tolerance_of(property: Property) -> f64 {
    if property == Property::Rotation { 2e-4 } else { 5e-4 }
}

/// The difference between two values, in the unit of [`tolerance_of`].
pub(super) fn difference(property: Property, a: &[f64], b: &[f64]) -> f64 {
    match property {
        Property::Rotation => angle_between(DQuat::from_slice(a), DQuat::from_slice(b)),
        _ => a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max),
    }
}

pub(super) fn value_at(track: &Track, time: f64) -> Vec<f64> {
    let mut value = vec![0.0; track.width()];
    track.sample(time, &mut value);
    value
}

/// What a property is while no track drives it. `width` counts the morph targets.
pub(crate) fn rest_value(node: &Node, property: Property, width: usize) -> Vec<f64> {
    match property {
        Property::Translation => node.rest.translation.to_array().into(),
        Property::Rotation => node.rest.rotation.to_array().into(),
        Property::Scale => node.rest.scale.to_array().into(),
        Property::Visibility => vec![node.visible.into()],
        Property::Weights => {
            (0..width).map(|i| node.weights.get(i).map_or(0.0, |&weight| weight.into())).collect()
        }
    }
}

/// A track under construction. Times that single precision cannot tell apart are pushed apart, as
/// glTF demands.
pub(crate) struct Keys {
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
}

impl Keys {
    pub(crate) fn new(interpolation: Interpolation) -> Self {
        Self { interpolation, times: Vec::new(), values: Vec::new() }
    }

    pub(crate) fn into_track(self, node: NodeId, property: Property) -> Track {
        Track::new(node, property, self.interpolation, self.times, self.values)
    }

    pub(super) fn into_material_track(
        self,
        material: MaterialId,
        property: MaterialProperty,
    ) -> MaterialTrack {
        MaterialTrack::new(material, property, self.interpolation, self.times, self.values)
    }

    /// Adds a key, with flat tangents if the track is cubic.
    pub(crate) fn push(&mut self, time: f64, value: &[f64]) {
        self.push_sloped(time, [None, Some(value), None], value.len());
    }

    /// Holds one value from `start` to `end`.
    pub(crate) fn hold(&mut self, start: f64, end: f64, value: &[f64]) {
        self.push(start, value);
        if end > start {
            self.push(end, value);
        }
    }

    /// `parts` are the in-tangent, the value and the out-tangent; `None` is all zeros.
    fn push_sloped(&mut self, time: f64, parts: [Option<&[f64]>; 3], width: usize) {
        let earliest = self.times.last().map_or(f32::MIN, |last| last.next_up());
        self.times.push(earliest.max(time as f32));
        for part in
            if self.interpolation == Interpolation::Cubic { &parts[..] } else { &parts[1..2] }
        {
            self.values.extend((0..width).map(|i| part.map_or(0.0, |numbers| numbers[i] as f32)));
        }
    }

    /// Adds a stretch of `track`, with keys at both its ends. The track must be constant or
    /// interpolate as this one does.
    pub(super) fn copy(&mut self, track: &Track, stretch: Stretch) {
        let Stretch { start, end, to, .. } = stretch;
        let (first, last) = stretch.snapped(track);
        let finish = to + (end - start);
        if track.is_constant() || last <= first {
            return self.hold(to, finish, &stored_at(track, first));
        }
        self.copy_moment(track, first, to, [false, true]);
        let inside = track.times.partition_point(|&time| f64::from(time) <= first)
            ..track.times.partition_point(|&time| f64::from(time) < last);
        for key in inside {
            let time = to + (f64::from(track.times[key]) - start);
            // Rounding, or a run of keys on one time, must not push the closing key past the end.
            if (time as f32).max(self.times[self.times.len() - 1].next_up()) < finish as f32 {
                self.copy_key(track, key, time, [true, true]);
            }
        }
        self.copy_moment(track, last, finish, [true, false]);
    }

    /// `sloped` says whether the in-tangent and the out-tangent are kept.
    fn copy_moment(&mut self, track: &Track, at: f64, time: f64, sloped: [bool; 2]) {
        if let Some(key) = key_at(track, at) {
            return self.copy_key(track, key, time, sloped);
        }
        let slope = slope_at(track, at);
        let [arriving, leaving] = sloped.map(|kept| slope.as_deref().filter(|_| kept));
        self.push_sloped(time, [arriving, Some(&stored_at(track, at)), leaving], track.width());
    }

    fn copy_key(&mut self, track: &Track, key: usize, time: f64, sloped: [bool; 2]) {
        // The outer tangents of a track's own ends never played, so they must not start to.
        let tangent =
            |part: usize, plays: bool| (plays && is_cubic(track)).then(|| stored(track, key, part));
        let (arriving, leaving) = (
            tangent(0, sloped[0] && key > 0),
            tangent(2, sloped[1] && key + 1 < track.times.len()),
        );
        self.push_sloped(
            time,
            [arriving.as_deref(), Some(&widen(track.key(key))), leaving.as_deref()],
            track.width(),
        );
    }
}

/// A part of a clock, in seconds, and where it goes on another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub(super) start: f64,
    pub(super) end: f64,
    /// Where `start` goes.
    pub(super) to: f64,
    pub(super) fps: f64,
}

impl Stretch {
    /// Frames by which a key may miss a frame and still be on it.
    pub(super) const SLACK: f64 = 0.001;

    /// This stretch of a track.
    pub(super) fn of(self, track: &Track) -> Track {
        let mut keys = Keys::new(track.interpolation);
        keys.copy(track, self);
        keys.into_track(track.node, track.property)
    }

    /// Both ends, each moved onto a key that was meant to be there: a stepped key a hair late would
    /// be lost.
    fn snapped(&self, track: &Track) -> (f64, f64) {
        let snap = |edge: f64| {
            let slack = Self::SLACK / self.fps + 2.0 * edge.abs() * f64::from(f32::EPSILON);
            let reached = track.times.partition_point(|&time| f64::from(time) <= edge + slack);
            track.times[..reached]
                .last()
                .map(|&time| time.into())
                .filter(|&time| time >= edge - slack)
                .unwrap_or(edge)
        };
        (snap(self.start), snap(self.end))
    }

    /// Whether an end falls inside a cubic turn. The key it needs would not be a unit quaternion,
    /// which glTF forbids.
    pub(super) fn breaks_a_turn(&self, track: &Track) -> bool {
        let (first, last) = self.snapped(track);
        let inside = |time: f64| {
            key_at(track, time).is_none() && slope_at(track, time).is_some_and(|s| s != [0.0; 4])
        };
        track.property == Property::Rotation && (inside(first) || inside(last))
    }
}

pub(super) fn is_cubic(track: &Track) -> bool {
    track.interpolation == Interpolation::Cubic
}

pub(super) fn widen(numbers: &[f32]) -> Vec<f64> {
    numbers.iter().copied().map(f64::from).collect()
}

/// The in-tangent (0), value (1) or out-tangent (2) of a cubic key.
fn stored(track: &Track, key: usize, part: usize) -> Vec<f64> {
    widen(&track.values[(3 * key + part) * track.width()..][..track.width()])
}

fn key_at(track: &Track, time: f64) -> Option<usize> {
    let key = track.times.partition_point(|&key| f64::from(key) <= time).checked_sub(1)?;
    (f64::from(track.times[key]) == time).then_some(key)
}

/// The value at a time, bit for bit as stored where a key holds, so that a still stretch stays
/// still.
fn stored_at(track: &Track, time: f64) -> Vec<f64> {
    let next = track.times.partition_point(|&key| f64::from(key) <= time);
    let held = track.key(next.saturating_sub(1));
    let between = (1..track.times.len()).contains(&next) && key_at(track, time).is_none();
    let moves = between
        && match track.interpolation {
            Interpolation::Step => false,
            Interpolation::Linear => held != track.key(next),
            Interpolation::Cubic => true,
        };
    if moves { value_at(track, time) } else { widen(held) }
}

/// The change per second of a cubic track between two keys; `None` for other tracks and outside the
/// keys.
fn slope_at(track: &Track, time: f64) -> Option<Vec<f64>> {
    let next = track.times.partition_point(|&key| f64::from(key) <= time);
    (is_cubic(track) && (1..track.times.len()).contains(&next)).then(|| {
        let (start, end) = (f64::from(track.times[next - 1]), f64::from(track.times[next]));
        let u = (time - start) / (end - start);
        let [from, leaving, arriving, to] = [(next - 1, 1), (next - 1, 2), (next, 0), (next, 1)]
            .map(|(key, part)| stored(track, key, part));
        let slope = |i: usize| {
            6.0 * u * (1.0 - u) * (to[i] - from[i]) / (end - start)
                + (1.0 - u) * (1.0 - 3.0 * u) * leaving[i]
                + u * (3.0 * u - 2.0) * arriving[i]
        };
        (0..track.width()).map(slope).collect()
    })
}
