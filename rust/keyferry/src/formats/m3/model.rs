//! The content of an M3 file as plain data.
//!
//! Everything is in glTF's axes except the values of [`Keys`]: the file stores translations and
//! scales alike, and only the bone that a track's id names tells which one it holds.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, DVec4};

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
    pub(super) surfaces: Vec<Surface>,
    /// Around the default pose. Only written.
    pub(super) bounds: Option<Bounds>,
    /// How many there were of each thing that was not read, by its noun.
    pub(super) skipped: BTreeMap<String, usize>,
}

impl Model {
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

/// How tracks find one property of one bone.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Channel {
    pub(super) id: u32,
    /// Holds for every clip in the file.
    pub(super) stepped: bool,
}

/// A name by which game data finds a bone.
#[derive(Clone, Debug)]
pub(super) struct Attachment {
    pub(super) name: String,
    pub(super) bone: usize,
}

/// A clip.
#[derive(Clone, Debug)]
pub(super) struct Sequence {
    pub(super) name: String,
    /// In milliseconds.
    pub(super) length: u32,
    pub(super) looping: bool,
    pub(super) frequency: u32,
    pub(super) move_speed: f32,
    pub(super) settings: super::extras::ClipExtras,
    pub(super) sets: Vec<TrackSet>,
    /// Around all its poses. Only written.
    pub(super) bounds: Option<Bounds>,
}

#[derive(Clone, Debug)]
pub(super) struct TrackSet {
    pub(super) name: String,
    pub(super) priority: u16,
    pub(super) concurrent: bool,
    pub(super) tracks: Vec<Keys>,
}

/// One track.
#[derive(Clone, Debug)]
pub(super) struct Keys {
    /// The [`Channel`] it drives.
    pub(super) id: u32,
    /// Numbers in a value: 3, 4 for a rotation, 1 for a flag.
    pub(super) width: usize,
    /// Milliseconds from the clip's start; never falling, and at least one. Some lie outside the
    /// clip.
    pub(super) times: Vec<i32>,
    /// In the file's axes.
    pub(super) values: Vec<f32>,
}

/// A time of the file as a scene's tracks hold it.
pub(super) fn seconds(milliseconds: i64) -> f32 {
    (milliseconds as f64 / 1000.0) as f32
}

/// The values of a track in other axes. Rotations get unit length, and each the hemisphere of the
/// one before.
pub(super) fn converted(values: &[f32], property: Property, axes: &Axes) -> Vec<f32> {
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

/// Triangles that are drawn together: a region of the mesh with its material.
#[derive(Clone, Debug, Default)]
pub(super) struct Batch {
    pub(super) vertices: Vec<Vertex>,
    pub(super) triangles: Vec<[u16; 3]>,
    /// `None` for a material of a kind that is not read.
    pub(super) surface: Option<usize>,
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

/// The plain part of a standard material.
#[derive(Clone, Debug, Default)]
pub(super) struct Surface {
    pub(super) name: String,
    /// The diffuse texture's path in the game; empty for a flat colour.
    pub(super) texture: String,
    /// sRGB and alpha; counts only without a texture.
    pub(super) color: [u8; 4],
    /// 0 opaque, 1 by alpha, 2 added; the game has more.
    pub(super) blend: u32,
    /// Pixels with less alpha are cut out.
    pub(super) cutout: u8,
    pub(super) two_sided: bool,
    pub(super) unshaded: bool,
}
