//! What nodes show: meshes, their surfaces and their skins.

use bytes::Bytes;
use glam::DAffine3;

use super::{Array, Extras, ImageId, MaterialId, NodeId};

/// Geometry in its node's space.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// May be empty.
    pub name: String,
    /// One per material.
    pub primitives: Vec<Primitive>,
}

/// Triangles of one material. Each per-vertex array is empty or as long as `positions`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Primitive {
    /// In metres.
    pub positions: Array<[f32; 3]>,
    /// Unit length.
    pub normals: Array<[f32; 3]>,
    /// Unit direction of +U, then the handedness (1 or -1).
    pub tangents: Array<[f32; 4]>,
    /// Where the material's colour texture is sampled; the origin is its top left corner.
    pub uvs: Array<[f32; 2]>,
    /// Linear RGBA that multiplies the material's colour.
    pub colors: Array<[f32; 4]>,
    /// Four joints a set; empty without a skin.
    pub influences: Vec<Influences>,
    /// Position offsets of each morph target.
    pub morphs: Vec<Array<[f32; 3]>>,
    /// Vertex indices, counter-clockwise from the front. Empty for points and lines.
    pub triangles: Array<[u32; 3]>,
    /// `None` is opaque white.
    pub material: Option<MaterialId>,
}

/// Four joints of every vertex.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Influences {
    /// Indices into [`Skin::joints`]; ignored where the weight is 0.
    pub joints: Array<[u16; 4]>,
    /// As stored: real files do not always sum to 1, and players divide by the sum.
    pub weights: Array<[f32; 4]>,
}

/// The joints that a skinned mesh follows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Skin {
    /// May be empty.
    pub name: String,
    /// The nodes that act as joints.
    pub joints: Vec<NodeId>,
    /// From mesh space to each joint's space at binding; one per joint.
    pub inverse_binds: Vec<DAffine3>,
}

/// The part of a surface that the game formats share.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// May be empty.
    pub name: String,
    /// Linear RGBA. Default: white.
    pub color: [f32; 4],
    /// Multiplies `color`.
    pub texture: Option<ImageId>,
    /// Tangent-space normal map.
    pub normal_texture: Option<ImageId>,
    /// 0 to 1. Default: 0.
    pub metallic: f32,
    /// 0 to 1. Default: 1.
    pub roughness: f32,
    /// What alpha means. Default: opaque.
    pub alpha: Alpha,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether it ignores light.
    pub unlit: bool,
    /// Format settings that ride on this material.
    pub extras: Extras,
    /// What else its glTF source gives it, such as `glow`. Only glTF output carries that.
    pub(crate) unread: Vec<&'static str>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            color: [1.0; 4],
            texture: None,
            normal_texture: None,
            metallic: 0.0,
            roughness: 1.0,
            alpha: Alpha::Opaque,
            double_sided: false,
            unlit: false,
            extras: Extras::new(),
            unread: Vec::new(),
        }
    }
}

/// How a material uses alpha.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Alpha {
    /// Ignored.
    Opaque,
    /// Pixels with less alpha than this are cut out.
    Mask(f32),
    /// Mixed with what lies behind.
    Blend,
}

/// A picture as its file holds it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// May be empty.
    pub name: String,
    /// PNG, JPEG, BMP, TGA, DDS or WebP, top row first. Empty when the file is missing.
    pub bytes: Bytes,
}
