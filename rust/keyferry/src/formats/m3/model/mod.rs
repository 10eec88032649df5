//! The content of an M3 file as plain data.
//!
//! Everything is in glTF's axes except the values of [`Keys`]: the file stores translations and
//! scales alike, and only the bone that a track's id names tells which one it holds.

mod clips;
mod materials;

use std::collections::{BTreeMap, HashSet};

use glam::DAffine3;
use serde::{Deserialize, Serialize};

pub(super) use self::clips::{
    BOUNDS_ID, END_EVENT_IDS, Event, Keys, Sequence, TrackSet, ValueType, converted, seconds,
};
pub(super) use self::materials::{Animated, Field, Layer, Slot, StandardMaterial};
use crate::scene::axes::Axes;
use crate::scene::body::Bounds;
use crate::scene::{Property, Transform};

/// From the file's space to glTF's. A map cell is taken for a metre.
pub(super) const TO_GLTF: Axes = Axes::FROM_Z_UP;

/// What can be animated in a bone, in the order of [`Bone::channels`].
pub(super) const CHANNELS: [Property; 4] =
    [Property::Translation, Property::Rotation, Property::Scale, Property::Visibility];

/// The place of a property in [`CHANNELS`].
pub(super) fn slot_of(property: Property) -> Option<usize> {
    CHANNELS.iter().position(|&known| known == property)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Model {
    /// The file's name, for messages.
    pub(super) file: String,
    /// Each after its parent.
    pub(super) bones: Vec<Bone>,
    pub(super) attachments: Vec<Attachment>,
    pub(super) sequences: Vec<Sequence>,
    pub(super) batches: Vec<Batch>,
    pub(super) materials: Vec<StandardMaterial>,
    pub(super) shapes: Vec<Shape>,
    /// Around the default pose.
    pub(super) bounds: Option<Bounds>,
    /// The ids that had tracks when the file was read.
    pub(super) animated_ids: HashSet<u32>,
    /// How many there were of each thing that was not read, by its noun.
    pub(super) skipped: BTreeMap<String, usize>,
}

impl Model {
    pub(super) fn tracks(&self) -> impl Iterator<Item = &Keys> {
        self.sequences.iter().flat_map(Sequence::tracks)
    }

    /// The world matrix of each bone in the default pose.
    pub(super) fn default_pose(&self) -> Vec<DAffine3> {
        let mut worlds: Vec<DAffine3> = Vec::with_capacity(self.bones.len());
        for bone in &self.bones {
            let local = bone.rest.to_affine();
            worlds.push(bone.parent.map_or(local, |parent| worlds[parent] * local));
        }
        worlds
    }

    pub(super) fn vertices(&self) -> impl Iterator<Item = &Vertex> {
        self.batches.iter().flat_map(|batch| &batch.vertices)
    }

    pub(super) fn skip(&mut self, noun: &str, count: usize) {
        if count > 0 {
            *self.skipped.entry(noun.to_owned()).or_default() += count;
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Bone {
    pub(super) name: String,
    pub(super) parent: Option<usize>,
    /// The default pose, which need not be the bind pose.
    pub(super) rest: Transform,
    pub(super) visible: bool,
    pub(super) inverse_bind: DAffine3,
    pub(super) channels: [Channel; 4],
}

/// How tracks find one property of a bone or a material.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Channel {
    pub(crate) id: u32,
    /// Holds for every clip in the file.
    pub(crate) stepped: bool,
}

/// A name by which game data finds a bone.
#[derive(Clone, Debug)]
pub(super) struct Attachment {
    pub(super) name: String,
    pub(super) bone: usize,
}

/// Triangles that are drawn together: a region of the mesh with its material.
#[derive(Clone, Debug, Default)]
pub(super) struct Batch {
    pub(super) vertices: Vec<Vertex>,
    pub(super) triangles: Vec<[u16; 3]>,
    /// `None` for a material of a kind that is not read.
    pub(super) material: Option<usize>,
    /// The bone whose visibility shows and hides it.
    pub(super) switch: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Vertex {
    /// In the bind pose.
    pub(super) position: [f32; 3],
    pub(super) normal: [f32; 3],
    /// Zero if there is none.
    pub(super) tangent: [f32; 4],
    pub(super) uv: [f32; 2],
    /// Indices into [`Model::bones`]; 0 where the weight is.
    pub(super) bones: [u16; 4],
    /// They sum to 255 in what is written.
    pub(super) weights: [u8; 4],
}

impl Vertex {
    /// The bones that have a weight, with it.
    pub(super) fn influences(&self) -> impl Iterator<Item = (u16, u8)> + use<> {
        self.bones.into_iter().zip(self.weights).filter(|&(_, weight)| weight > 0)
    }
}

/// A box, ball or capsule that hangs on a bone and is never drawn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) purpose: Purpose,
    pub(super) bone: usize,
    pub(super) form: Form,
    /// From its own space to the bone's.
    pub(super) matrix: DAffine3,
    /// Half the sides of a box; the radius of a sphere; or a capsule's radius and the length of
    /// its straight part, which lies along Y.
    pub(super) size: [f32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    /// What a dragged frame selects. A model has one at most.
    Selection,
    /// What a click selects.
    HitTest,
    /// Where hits land.
    Volume,
}

/// In the order of the file's numbers for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Form {
    Box,
    Sphere,
    Capsule,
}
