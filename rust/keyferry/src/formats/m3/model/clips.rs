//! Clips and their tracks, whatever those drive.

use glam::{DVec3, DVec4};

use crate::formats::m3::extras::ClipExtras;
use crate::scene::Property;
use crate::scene::axes::Axes;
use crate::scene::body::Bounds;

/// The ids of the event that ends a clip, in older and in newer files.
pub(crate) const END_EVENT_IDS: [u32; 2] = [0x65BD_3215, 0x063F_6D59];
/// The id of the box around the mesh.
pub(crate) const BOUNDS_ID: u32 = 0x001F_9BD2;

/// A clip.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sequence {
    pub(crate) name: String,
    /// In milliseconds.
    pub(crate) length: u32,
    pub(crate) looping: bool,
    pub(crate) frequency: u32,
    pub(crate) move_speed: f32,
    pub(crate) settings: ClipExtras,
    pub(crate) sets: Vec<TrackSet>,
    /// Around all its poses.
    pub(crate) bounds: Option<Bounds>,
    /// How many tracks of effects could not be read.
    pub(crate) unreadable: usize,
}

impl Sequence {
    pub(crate) fn tracks(&self) -> impl Iterator<Item = &Keys> {
        self.sets.iter().flat_map(|set| &set.tracks)
    }

    /// Changes with anything that the game plays differently.
    pub(crate) fn checksum(&self) -> u32 {
        let mut sum = crc32fast::Hasher::new();
        let ClipExtras { flags, replay, blend_ms } = self.settings;
        let speed = self.move_speed.to_bits();
        sum.update(bytemuck::bytes_of(&[self.length, self.looping.into(), self.frequency, speed]));
        sum.update(bytemuck::bytes_of(&[flags, replay[0], replay[1], blend_ms]));
        for set in &self.sets {
            sum.update(bytemuck::bytes_of(&[set.priority, set.concurrent.into()]));
            for keys in &set.tracks {
                sum.update(&keys.id.to_le_bytes());
                sum.update(bytemuck::cast_slice(&keys.times));
                sum.update(&keys.values);
                for event in &keys.events {
                    sum.update(event.name.as_bytes());
                    sum.update(event.argument.as_bytes());
                }
            }
        }
        sum.finalize()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TrackSet {
    pub(crate) name: String,
    /// The name as a file has it, which is `<clip>_<name>` unless the clip was renamed since.
    pub(crate) stored_name: Option<String>,
    pub(crate) priority: u16,
    pub(crate) concurrent: bool,
    pub(crate) tracks: Vec<Keys>,
}

/// What the values of a track are, by the file's own number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueType {
    Event,
    Vec2,
    Vec3,
    Rotation,
    /// Blue, green, red and alpha in the file; red comes first among its numbers.
    Color,
    Real,
    U8,
    I16,
    U16,
    I32,
    U32,
    Flag,
    Bounds,
}

impl ValueType {
    pub(crate) fn of(property: Property) -> Self {
        match property {
            Property::Translation | Property::Scale => Self::Vec3,
            Property::Rotation => Self::Rotation,
            Property::Visibility | Property::Weights => Self::Flag,
        }
    }

    /// Numbers in one value; 0 for the types that are only ever copied.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Real | Self::Flag => 1,
            Self::Vec2 => 2,
            Self::Vec3 => 3,
            Self::Rotation | Self::Color => 4,
            Self::Bounds => 7,
            Self::Event | Self::U8 | Self::I16 | Self::U16 | Self::I32 | Self::U32 => 0,
        }
    }

    /// The numbers of stored values. A colour's are shares from 0 to 1.
    pub(crate) fn decode(self, bytes: &[u8]) -> Vec<f32> {
        let words = bytes.as_chunks::<4>().0.iter();
        match self {
            Self::Color => words
                .flat_map(|&[blue, green, red, alpha]| [red, green, blue, alpha])
                .map(|byte| f32::from(byte) / 255.0)
                .collect(),
            Self::Flag => words.map(|&flag| f32::from(flag != [0; 4])).collect(),
            _ => words.map(|&word| f32::from_le_bytes(word)).collect(),
        }
    }

    pub(crate) fn encode(self, numbers: &[f32]) -> Vec<u8> {
        match self {
            Self::Color => (numbers.as_chunks::<4>().0.iter())
                .flat_map(|&[red, green, blue, alpha]| [blue, green, red, alpha])
                .map(crate::texture::byte)
                .collect(),
            Self::Flag => {
                numbers.iter().flat_map(|&flag| u32::from(flag != 0.0).to_le_bytes()).collect()
            }
            _ => bytemuck::cast_slice(numbers).to_vec(),
        }
    }
}

/// One track.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Keys {
    /// The [`Channel`](super::Channel) it drives.
    pub(crate) id: u32,
    pub(crate) value_type: ValueType,
    /// The version of its values' records.
    pub(crate) version: u32,
    pub(crate) flags: u32,
    /// Milliseconds from the clip's start; never falling, and at least one. Some lie outside the
    /// clip.
    pub(crate) times: Vec<i32>,
    /// As the file stores them, in its axes, so that a track of any meaning can be copied.
    pub(crate) values: Vec<u8>,
    /// The texts that the values of an event track refer to.
    pub(crate) events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub(crate) name: String,
    pub(crate) argument: String,
}

impl Keys {
    pub(crate) fn new(id: u32, value_type: ValueType, times: Vec<i32>, numbers: &[f32]) -> Self {
        let values = value_type.encode(numbers);
        Self { id, value_type, version: 0, flags: 0, times, values, events: Vec::new() }
    }

    pub(crate) fn numbers(&self) -> Vec<f32> {
        self.value_type.decode(&self.values)
    }

    pub(crate) fn is_constant(&self) -> bool {
        let size = self.values.len() / self.times.len();
        self.values[size..] == self.values[..self.values.len() - size]
    }

    /// Whether it only marks the clip's end or gives its bounds, which every writer does anew.
    pub(crate) fn is_routine(&self) -> bool {
        self.id == BOUNDS_ID || (END_EVENT_IDS.contains(&self.id) && self.times.len() == 1)
    }

    /// Stretches it from a clip of one length to a clip of another. No two keys come to share a
    /// millisecond, so that no event is lost.
    pub(crate) fn retime(&mut self, from: u32, to: u32) {
        if from == to {
            return;
        }
        let stretch = f64::from(to) / f64::from(from.max(1));
        let stretched = |time: i32| match from {
            0 if END_EVENT_IDS.contains(&self.id) => to as i32,
            _ => (f64::from(time) * stretch).round() as i32,
        };
        let mut times: Vec<i32> = self.times.iter().map(|&time| stretched(time)).collect();
        let mut latest = times[times.len() - 1].max(to as i32);
        for key in 1..times.len() {
            times[key] = times[key].max(times[key - 1].saturating_add(1));
        }
        for time in times.iter_mut().rev() {
            *time = latest.min(*time);
            latest = time.saturating_sub(1);
        }
        self.times = times;
    }
}

/// A time of the file as a scene's tracks hold it.
pub(crate) fn seconds(milliseconds: i64) -> f32 {
    (milliseconds as f64 / 1000.0) as f32
}

/// The values of a track in other axes. Rotations get unit length, and each the hemisphere of the
/// one before.
pub(crate) fn converted(values: &[f32], property: Property, axes: &Axes) -> Vec<f32> {
    let vectors = |convert: &dyn Fn(DVec3) -> DVec3| {
        let widened = values.chunks_exact(3).map(|value| glam::Vec3::from_slice(value).as_dvec3());
        widened.flat_map(|value| convert(value).as_vec3().to_array()).collect()
    };
    let mut previous = DVec4::ZERO;
    let rotation = |value: &[f32]| {
        let stored = glam::Vec4::from_slice(value).as_dvec4();
        let unit = axes.direction(stored.truncate()).extend(stored.w).normalize_or(DVec4::W);
        previous = if unit.dot(previous) < 0.0 { -unit } else { unit };
        previous.as_vec4().to_array()
    };
    match property {
        Property::Translation => vectors(&|value| axes.point(value)),
        Property::Scale => vectors(&|value| axes.scale(value)),
        Property::Rotation => values.chunks_exact(4).flat_map(rotation).collect(),
        Property::Visibility | Property::Weights => values.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_are_squeezed_together_stay_apart_and_within_the_clip() {
        let mut keys = Keys::new(7, ValueType::Real, vec![0, 1, 500, 999, 1000], &[0.0; 5]);
        keys.retime(1000, 100);
        assert_eq!(keys.times, [0, 1, 50, 99, 100]);
    }
}
