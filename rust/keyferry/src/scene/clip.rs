//! Clips, their tracks, and the value of a track at a time.

use std::f64::consts::PI;

use glam::{DQuat, DVec3, DVec4};

use super::{Array, Extras, MaterialTrack, NodeId, Transform};

/// One animation, on a clock that starts at 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clip {
    /// May be empty, and need not be unique.
    pub name: String,
    /// In seconds; no key lies later.
    pub duration: f64,
    /// At most one per node and property.
    pub tracks: Vec<Track>,
    /// At most one per material and property.
    pub material_tracks: Vec<MaterialTrack>,
    /// The same motion as a game file states it, for editors. Empty for other sources; `tracks`
    /// are the truth.
    pub segments: Vec<Segment>,
    /// Settings of the clip, such as `looping`.
    pub extras: Extras,
    /// How far `tracks` may stray from the motion they were sampled from, in metres. Every
    /// reported error includes it.
    pub bake_error: f64,
    /// Channels that are no track of either kind (a lamp's colour, say), by their JSON pointer.
    /// Only glTF output carries them.
    pub(crate) other_channels: Vec<String>,
    /// The keys of those `other_channels` that can be moved in time.
    pub(crate) pointer_tracks: Vec<PointerTrack>,
    /// Its glTF source has extras or extensions, which go only where the clip stays one animation.
    pub(crate) has_payload: bool,
    /// Index among the animations of the scene's glTF source.
    pub(crate) origin: Option<usize>,
}

impl Clip {
    /// A clip that lasts until its last key.
    pub fn new(name: impl Into<String>, tracks: Vec<Track>) -> Self {
        let duration = tracks
            .iter()
            .filter_map(|track| track.times.last())
            .fold(0.0, |end, &time| f64::max(end, time.into()));
        Self { name: name.into(), duration, tracks, ..Self::default() }
    }

    /// The track that drives a property of a node.
    pub fn track(&self, node: NodeId, property: Property) -> Option<&Track> {
        self.tracks.iter().find(|track| track.node == node && track.property == property)
    }

    /// Keys of all tracks together.
    pub fn key_count(&self) -> usize {
        self.tracks.iter().map(|track| track.times.len()).sum()
    }
}

/// The keys of a channel that only glTF can play.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PointerTrack {
    /// What it drives, by the numbers of the scene's glTF source.
    pub(crate) pointer: String,
    /// As a track of weights, since those may have any width.
    pub(crate) keys: Track,
    /// Numbers in one element of its accessor, from 1 to 4. A list of weights has 1.
    pub(crate) components: usize,
    /// Whether it drives a switch, whose keys are bytes.
    pub(crate) is_switch: bool,
}

/// What a track replaces in its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Property {
    /// x, y, z in metres.
    Translation,
    /// A quaternion x, y, z, w; normalised when played.
    Rotation,
    /// x, y, z.
    Scale,
    /// One number, 0 for hidden. Always [`Interpolation::Step`].
    Visibility,
    /// One number per morph target.
    Weights,
}

/// What happens between two keys, as glTF defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The earlier key holds.
    Step,
    /// A straight line; for rotations, the shorter arc.
    Linear,
    /// A Hermite curve. Each key stores its in-tangent, value and out-tangent.
    Cubic,
}

/// The keys of one property of one node. The first and last value hold outside them.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// The node it moves.
    pub node: NodeId,
    /// What it replaces there.
    pub property: Property,
    /// How it gets from key to key.
    pub interpolation: Interpolation,
    /// In seconds, never falling; at least one.
    pub times: Array<f32>,
    /// [`Track::width`] numbers a key, or three times that if cubic.
    pub values: Array<f32>,
    /// Index among the channels of its clip's glTF animation.
    pub(crate) origin: Option<usize>,
}

/// A time's place among a track's keys.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    /// The last key at or before the time; the first if there is none.
    key: usize,
    /// Share of the way to the next key; 0 where there is none.
    share: f64,
    /// Seconds to the next key.
    span: f64,
}

impl Cursor {
    pub(crate) fn find(times: &[f32], time: f64) -> Self {
        // Baked keys are evenly spaced, so the time's share of the track usually finds its key
        // without a search.
        let (first, last) = (f64::from(times[0]), times.len() - 1);
        let guess =
            ((time - first) / (f64::from(times[last]) - first) * last as f64 + 0.5) as usize;
        let holds = |&key: &usize| {
            key < last && f64::from(times[key]) <= time && time < f64::from(times[key + 1])
        };
        let near = [guess, guess.wrapping_sub(1)].into_iter().find(holds);
        let key = near.unwrap_or_else(|| {
            times.partition_point(|&key| f64::from(key) <= time).saturating_sub(1)
        });
        let start = f64::from(times[key]);
        match times.get(key + 1) {
            Some(&next) if time > start => {
                let span = f64::from(next) - start;
                Self { key, share: (time - start) / span, span }
            }
            _ => Self { key, share: 0.0, span: 0.0 },
        }
    }
}

impl Track {
    /// A track of these keys.
    pub fn new(
        node: NodeId,
        property: Property,
        interpolation: Interpolation,
        times: impl Into<Array<f32>>,
        values: impl Into<Array<f32>>,
    ) -> Self {
        Self {
            node,
            property,
            interpolation,
            times: times.into(),
            values: values.into(),
            origin: None,
        }
    }

    /// Numbers in one value.
    pub fn width(&self) -> usize {
        match self.property {
            Property::Translation | Property::Scale => 3,
            Property::Rotation => 4,
            Property::Visibility => 1,
            Property::Weights => {
                self.values.len() / (self.times.len() * self.values_per_key()).max(1)
            }
        }
    }

    pub(crate) fn values_per_key(&self) -> usize {
        if self.interpolation == Interpolation::Cubic { 3 } else { 1 }
    }

    /// The value at a key, without its tangents.
    pub(crate) fn key(&self, key: usize) -> &[f32] {
        let (width, per_key) = (self.width(), self.values_per_key());
        &self.values[(key * per_key + per_key / 2) * width..][..width]
    }

    /// Whether it holds one value throughout.
    pub(crate) fn is_constant(&self) -> bool {
        let (values, width) = (&*self.values, self.width());
        let stride = width * self.values_per_key();
        let is_flat =
            || values[..width].iter().chain(&values[2 * width..stride]).all(|&slope| slope == 0.0);
        values[stride..] == values[..values.len() - stride]
            && (self.interpolation != Interpolation::Cubic || is_flat())
    }

    /// Writes the value at `time` to `out`, which is [`Track::width`] long.
    pub(crate) fn sample(&self, time: f64, out: &mut [f64]) {
        let at = Cursor::find(&self.times, time);
        match self.property {
            Property::Rotation => self.rotation(at).write_to_slice(out),
            _ => self.blend(at, out),
        }
    }

    #[inline]
    pub(crate) fn vector(&self, at: Cursor) -> DVec3 {
        let mut value = [0.0; 3];
        self.blend(at, &mut value);
        value.into()
    }

    #[inline]
    pub(crate) fn rotation(&self, at: Cursor) -> DQuat {
        if self.interpolation == Interpolation::Linear && at.share > 0.0 {
            let key = |key: usize| unit(glam::Vec4::from_slice(&self.values[4 * key..]).as_dvec4());
            return slerp(key(at.key), key(at.key + 1), at.share);
        }
        let mut value = [0.0; 4];
        self.blend(at, &mut value);
        unit(value.into())
    }

    /// Interpolates number by number.
    #[inline]
    pub(crate) fn blend(&self, Cursor { key, share: u, span }: Cursor, out: &mut [f64]) {
        let (values, width, per_key) = (&*self.values, out.len(), self.values_per_key());
        for (i, out) in out.iter_mut().enumerate() {
            let stored = |offset: usize| f64::from(values[(key * per_key + offset) * width + i]);
            *out = match self.interpolation {
                Interpolation::Linear if u > 0.0 => stored(0) + u * (stored(1) - stored(0)),
                Interpolation::Cubic if u > 0.0 => {
                    let (from, leaving, arriving, to) =
                        (stored(1), stored(2), stored(3), stored(4));
                    from + u * u * (3.0 - 2.0 * u) * (to - from)
                        + span * u * (1.0 - u) * ((1.0 - u) * leaving - u * arriving)
                }
                _ => stored(per_key / 2),
            };
        }
    }
}

/// Stored rotations miss unit length only by their rounding, which one Newton step makes up for
/// without a root.
#[inline]
fn unit(raw: DVec4) -> DQuat {
    let square = raw.length_squared();
    DQuat::from_vec4(if (square - 1.0).abs() < 1e-6 {
        raw * (1.5 - 0.5 * square)
    } else {
        raw.normalize_or(DVec4::W)
    })
}

/// Along the shorter arc. Baked keys lie so close that two terms of the series give the sines to
/// within 1e-9.
#[inline]
fn slerp(from: DQuat, to: DQuat, share: f64) -> DQuat {
    let cosine = from.dot(to);
    if cosine.abs() < 0.9999 {
        return from.slerp(to, share);
    }
    let weight = |u: f64| u * (1.0 + (1.0 - u * u) * (1.0 - cosine.abs()) / 3.0);
    unit((from * weight(1.0 - share) + to * weight(share).copysign(cosine)).into())
}

/// One move of one node as its author wrote it: a straight slide and a turn of any size about one
/// axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    /// The node it moves.
    pub node: NodeId,
    /// When it begins, in seconds. A node's segments follow one another; in gaps it holds still.
    pub start: f64,
    /// In seconds; 0 is a jump.
    pub duration: f64,
    /// How slide and turn progress.
    pub easing: Easing,
    /// The node's local pose when it begins.
    pub from: Transform,
    /// The slide in the parent's space, in metres.
    pub translation: DVec3,
    /// Unit axis of the turn in the node's own space, applied after `from`'s rotation.
    pub axis: DVec3,
    /// Whole turns by the right-hand rule; 0.25 is a right angle.
    pub turns: f64,
}

/// The pace of a [`Segment`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Easing {
    /// `u`
    Linear,
    /// `u²`
    QuadraticIn,
    /// `u(2 - u)`
    QuadraticOut,
    /// `u²(3 - 2u)`
    Smoothstep,
    /// Backs up by a tenth, overshoots by a tenth, and settles.
    Overshoot,
    /// `(1 - cos πu) / 2`
    Sine,
}

impl Easing {
    /// The share of the move made after share `u` of its time.
    #[inline]
    pub fn apply(self, u: f64) -> f64 {
        const PULL: f64 = 2.594_909_5;
        let back = |v: f64| v * v * ((PULL + 1.0) * v - PULL) / 2.0;
        match self {
            Self::Linear => u,
            Self::QuadraticIn => u * u,
            Self::QuadraticOut => u * (2.0 - u),
            Self::Smoothstep => u * u * (3.0 - 2.0 * u),
            Self::Overshoot if u < 0.5 => back(2.0 * u),
            Self::Overshoot => 1.0 - back(2.0 - 2.0 * u),
            Self::Sine => (1.0 - (PI * u).cos()) / 2.0,
        }
    }
}

/// Clips laid end to end on one clock, as DCC tools author them.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Timeline {
    /// Frames per second.
    pub fps: f64,
    /// The named ranges.
    pub clips: Vec<ClipRange>,
}

/// A named stretch of a [`Timeline`], both ends included.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct ClipRange {
    /// The clip's name.
    pub name: String,
    /// First frame.
    pub start: f64,
    /// Last frame.
    pub end: f64,
    /// Becomes [`Clip::extras`] when the range is cut out.
    #[serde(flatten)]
    pub extras: Extras,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(track: &Track, time: f64) -> Vec<f64> {
        let mut value = vec![0.0; track.width()];
        track.sample(time, &mut value);
        value
    }

    fn weights(interpolation: Interpolation, values: Vec<f32>) -> Track {
        Track::new(NodeId(0), Property::Weights, interpolation, vec![1.0, 3.0], values)
    }

    #[test]
    fn ends_hold_and_steps_keep_the_earlier_key() {
        let at = |track: Track| [0.0, 2.0, 3.0, 9.0].map(|time| sample(&track, time)[0]);
        assert_eq!(at(weights(Interpolation::Linear, vec![4.0, 8.0])), [4.0, 6.0, 8.0, 8.0]);
        assert_eq!(at(weights(Interpolation::Step, vec![4.0, 8.0])), [4.0, 4.0, 8.0, 8.0]);
    }

    #[test]
    fn cubic_tangents_are_per_second() {
        // t³ - 2t on 1..3, whose slopes there are 1 and 25.
        let track = weights(Interpolation::Cubic, vec![0.0, -1.0, 1.0, 25.0, 21.0, 0.0]);
        assert_eq!(sample(&track, 1.5), [1.5_f64.powi(3) - 3.0]);
    }

    #[test]
    fn close_rotations_blend_as_exactly_as_distant_ones() {
        for (angle, sign) in [(0.028, 1.0), (0.028, -1.0), (0.029, 1.0)] {
            let blend = slerp(DQuat::IDENTITY, DQuat::from_rotation_x(angle) * sign, 0.2);
            assert!(blend.abs_diff_eq(DQuat::from_rotation_x(0.2 * angle), 1e-9), "{angle}");
        }
    }

    #[test]
    fn rotations_take_the_short_arc_whatever_their_sign_and_length() {
        let values = vec![0.0, 0.0, 0.0, 2.0, 0.0, -1.0, 0.0, -1.0];
        let track = Track::new(
            NodeId(0),
            Property::Rotation,
            Interpolation::Linear,
            vec![0.0, 1.0],
            values,
        );
        assert!(
            DQuat::from_slice(&sample(&track, 0.5))
                .abs_diff_eq(DQuat::from_rotation_y(PI / 4.0), 1e-12)
        );
    }
}
