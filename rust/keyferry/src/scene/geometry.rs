//! What nodes show: meshes and their skins.

use glam::DAffine3;

use super::{Array, MaterialId, NodeId};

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
    /// Where the material's textures are sampled; the origin is their top left corner.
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
