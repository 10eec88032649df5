//! `.fob` and `.tri`: the track's objects and trigger boxes. Both are a count and records of one
//! size, most of them not ours, so records stay bytes until one is looked into.

use bytes::{Buf, BufMut};
use glam::{DAffine3, DMat3, DVec3, Vec3};

use super::{get_floats, put_floats, take};
use crate::formats::rvgl::guesses::{DELAY_FLAG, TIME_TRIAL_FLAG, TRIGGER_FLAG};
use crate::rig::Isometry;
use crate::scene::Transform;
use crate::scene::axes::Axes;

pub(crate) const OBJECT_SIZE: usize = 56;
pub(crate) const TRIGGER_SIZE: usize = 68;
/// Of a track's objects, and of its triggers.
pub(crate) const MOST_RECORDS: usize = 1024;
/// In tenths of a second, as the editors that write records have it.
pub(crate) const LONGEST_DELAY: i32 = 10_000;
const ANIMATED_OBJECT: i32 = 76;
const ANIMATION_TRIGGER: i32 = 9;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Records {
    pub(crate) records: Vec<Vec<u8>>,
    tail: Vec<u8>,
}

impl Records {
    pub(crate) fn parse(mut bytes: &[u8], size: usize) -> Result<Self, String> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let count = take(&mut bytes, 1, 4, "count")?.get_u32_le() as usize;
        let records =
            take(&mut bytes, count, size, "records")?.chunks(size).map(<[u8]>::to_vec).collect();
        Ok(Self { records, tail: bytes.to_vec() })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [&(self.records.len() as u32).to_le_bytes()[..], &self.records.concat(), &self.tail]
            .concat()
    }
}

/// The two kinds of record that concern animations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordKind {
    /// One placed copy of an animation.
    Object,
    /// A box that starts the objects of a trigger id when a car enters it.
    Trigger,
}

impl RecordKind {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Object => "fob",
            Self::Trigger => "tri",
        }
    }

    pub(crate) fn size(self) -> usize {
        match self {
            Self::Object => OBJECT_SIZE,
            Self::Trigger => TRIGGER_SIZE,
        }
    }
}

/// What an object's record says beside its slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectFlags {
    pub(crate) delay_tenths: i32,
    pub(crate) is_hidden_in_time_trial: bool,
    pub(crate) trigger_id: u8,
}

/// A record of either kind, in the game's axes and units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Record {
    pub(crate) kind: RecordKind,
    /// An object's slot and then its [`ObjectFlags`]; a box's trigger id and then its lap, which is
    /// 0 for any and -1 for the last.
    pub(crate) flags: [i32; 4],
    pub(crate) position: Vec3,
    /// Its +Y and +Z axes.
    pub(crate) axes: [Vec3; 2],
    /// Zero for an object.
    pub(crate) half_size: Vec3,
}

impl Record {
    /// `axes` lead from the game's space to glTF's, here and below.
    pub(crate) fn object(slot: usize, own: ObjectFlags, pose: Isometry, axes: &Axes) -> Self {
        let mut flags = [slot as i32, 0, 0, 0];
        flags[DELAY_FLAG] = own.delay_tenths;
        flags[TIME_TRIAL_FLAG] = own.is_hidden_in_time_trial.into();
        flags[TRIGGER_FLAG] = own.trigger_id.into();
        let DAffine3 { matrix3, translation } = axes.inverse().matrix(&pose.to_affine());
        Self {
            kind: RecordKind::Object,
            flags,
            position: narrow(translation),
            axes: [matrix3.y_axis, matrix3.z_axis].map(narrow),
            half_size: Vec3::ZERO,
        }
    }

    /// `cube` leads from the cube -1..1 to glTF's world.
    pub(crate) fn trigger(id: u8, lap: i16, cube: &Transform, axes: &Axes) -> Self {
        Self {
            kind: RecordKind::Trigger,
            flags: [id.into(), lap.into(), 0, 0],
            half_size: narrow(cube.scale.abs() / axes.unit),
            ..Self::object(0, ObjectFlags::default(), (*cube).into(), axes)
        }
    }

    /// `None` for the track's other objects and triggers.
    pub(crate) fn parse(kind: RecordKind, mut bytes: &[u8]) -> Option<Self> {
        let number = bytes.get_i32_le();
        let flags = match kind {
            RecordKind::Object if number == ANIMATED_OBJECT => {
                std::array::from_fn(|_| bytes.get_i32_le())
            }
            RecordKind::Trigger if number == ANIMATION_TRIGGER => {
                [bytes.get_u16_le().into(), bytes.get_i16_le().into(), 0, 0]
            }
            _ => return None,
        };
        let mut vector = || Vec3::from(get_floats(&mut bytes));
        let position = vector();
        if kind == RecordKind::Object {
            return Some(Self {
                kind,
                flags,
                position,
                axes: [vector(), vector()],
                half_size: Vec3::ZERO,
            });
        }
        let [_, up, look, half_size] = std::array::from_fn(|_| vector());
        Some(Self { kind, flags, position, axes: [up, look], half_size })
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let [up, look] = self.axes;
        let mut bytes = Vec::with_capacity(self.kind.size());
        let vectors = match self.kind {
            RecordKind::Object => {
                bytes.put_i32_le(ANIMATED_OBJECT);
                self.flags.iter().for_each(|&flag| bytes.put_i32_le(flag));
                &[self.position, up, look][..]
            }
            RecordKind::Trigger => {
                bytes.put_i32_le(ANIMATION_TRIGGER);
                bytes.put_u16_le(self.flags[0] as u16);
                bytes.put_i16_le(self.flags[1] as i16);
                &[self.position, up.cross(look) + 0.0, up, look, self.half_size]
            }
        };
        vectors.iter().for_each(|vector| put_floats(&mut bytes, vector.as_ref()));
        bytes
    }

    /// The same place and flags for another slot.
    pub(crate) fn for_slot(mut self, slot: usize) -> Self {
        self.flags[0] = slot as i32;
        self
    }

    /// Whether it is an object of this slot, or a box of this trigger id.
    pub(crate) fn is_of(&self, number: usize) -> bool {
        usize::try_from(self.flags[0]) == Ok(number)
    }

    /// An object's flags, as far as they are in range.
    pub(crate) fn object_flags(&self) -> ObjectFlags {
        ObjectFlags {
            delay_tenths: self.flags[DELAY_FLAG].clamp(0, LONGEST_DELAY),
            is_hidden_in_time_trial: self.flags[TIME_TRIAL_FLAG] != 0,
            trigger_id: u8::try_from(self.flags[TRIGGER_FLAG]).unwrap_or(0),
        }
    }

    /// The origin if the numbers are not finite.
    pub(crate) fn pose(&self, axes: &Axes) -> Isometry {
        let [up, look] = self.axes.map(|axis| axis.as_dvec3());
        let turn = DMat3::from_cols(up.cross(look), up, look);
        let matrix = axes.matrix(&DAffine3::from_mat3_translation(turn, self.position.as_dvec3()));
        if matrix.is_finite() { Transform::from_affine(&matrix).into() } else { Isometry::IDENTITY }
    }

    /// From the cube -1..1 to a box in glTF's world.
    pub(crate) fn cube(&self, axes: &Axes) -> Transform {
        Transform { scale: self.half_size.abs().as_dvec3() * axes.unit, ..self.pose(axes).into() }
    }
}

/// To single precision, without negative zeros.
fn narrow(vector: DVec3) -> Vec3 {
    vector.as_vec3() + 0.0
}
