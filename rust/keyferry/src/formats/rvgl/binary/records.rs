//! `.fob` and `.tri`: the track's objects and trigger boxes. Both are a count and records of one
//! size, most of them not ours, so records stay bytes until one is looked into.

use bytes::{Buf, BufMut};
use glam::{DAffine3, DMat3, Vec3};

use super::{get_floats, put_floats, take};
use crate::formats::rvgl::guesses::TRIGGER_FLAG;
use crate::rig::Isometry;
use crate::scene::Transform;
use crate::scene::axes::Axes;

pub(crate) const OBJECT_SIZE: usize = 56;
pub(crate) const TRIGGER_SIZE: usize = 68;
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

/// One placed copy of an animation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    /// The slot, then start delay, time-trial switch and trigger id in a disputed order.
    flags: [i32; 4],
    /// Position, +Y axis and +Z axis, in the game's space.
    vectors: [Vec3; 3],
}

impl Placement {
    /// `axes` lead from the game's space to glTF's, here and below.
    pub(crate) fn new(slot: usize, pose: Isometry, axes: &Axes) -> Self {
        let mut placement = Self { flags: [slot as i32, 0, 0, 0], vectors: Default::default() };
        placement.set_pose(pose, axes);
        placement
    }

    /// `None` for the track's other objects.
    pub(crate) fn parse(mut record: &[u8]) -> Option<Self> {
        let kind = record.get_i32_le();
        let flags = std::array::from_fn(|_| record.get_i32_le());
        (kind == ANIMATED_OBJECT).then(|| Self {
            flags,
            vectors: std::array::from_fn(|_| get_floats(&mut record).into()),
        })
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let mut bytes: Vec<u8> = [ANIMATED_OBJECT]
            .iter()
            .chain(&self.flags)
            .flat_map(|word| word.to_le_bytes())
            .collect();
        self.vectors.iter().for_each(|vector| put_floats(&mut bytes, vector.as_ref()));
        bytes
    }

    /// The same spot and flags for another slot.
    pub(crate) fn for_slot(mut self, slot: usize) -> Self {
        self.flags[0] = slot as i32;
        self
    }

    pub(crate) fn is_of(&self, slot: usize) -> bool {
        usize::try_from(self.flags[0]) == Ok(slot)
    }

    pub(crate) fn trigger_id(&mut self) -> &mut i32 {
        &mut self.flags[TRIGGER_FLAG]
    }

    /// The origin if the numbers are not finite.
    pub(crate) fn pose(&self, axes: &Axes) -> Isometry {
        let [position, up, look] = self.vectors.map(|vector| vector.as_dvec3());
        let matrix = axes.matrix(&DAffine3::from_mat3_translation(
            DMat3::from_cols(up.cross(look), up, look),
            position,
        ));
        if matrix.is_finite() { Transform::from_affine(&matrix).into() } else { Isometry::IDENTITY }
    }

    pub(crate) fn set_pose(&mut self, pose: Isometry, axes: &Axes) {
        let DAffine3 { matrix3, translation } = axes.inverse().matrix(&pose.to_affine());
        self.vectors =
            [translation, matrix3.y_axis, matrix3.z_axis].map(|vector| vector.as_vec3() + 0.0);
    }
}

/// A box that starts the objects of a trigger id when a car enters it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Trigger {
    pub(crate) id: u8,
    /// 0 for any, -1 for the last.
    pub(crate) lap: i16,
    /// From the cube -1..1 to glTF's world.
    pub(crate) cube: Transform,
}

impl Trigger {
    pub(crate) fn to_bytes(self, axes: &Axes) -> Vec<u8> {
        let Transform { translation, rotation, scale } = axes.inverse().transform(&self.cube);
        let turn = DMat3::from_quat(rotation);
        let mut bytes = Vec::with_capacity(TRIGGER_SIZE);
        bytes.put_i32_le(ANIMATION_TRIGGER);
        bytes.put_u16_le(self.id.into());
        bytes.put_i16_le(self.lap);
        for vector in [translation, turn.x_axis, turn.y_axis, turn.z_axis, scale.abs() / axes.unit]
        {
            put_floats(&mut bytes, (vector.as_vec3() + 0.0).as_ref());
        }
        bytes
    }

    /// Whether a record is a box for the objects of this trigger id.
    pub(crate) fn starts(mut record: &[u8], id: u8) -> bool {
        record.get_i32_le() == ANIMATION_TRIGGER && record.get_u16_le() == u16::from(id)
    }
}
