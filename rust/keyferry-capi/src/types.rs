//! The structs in which the parts of a scene cross the boundary, in both directions, and their
//! constants.

use std::ffi::c_char;

use keyferry::builder::{Space, Up};
use keyferry::scene::{Easing, Interpolation, Property};

use crate::result::{Fallible, invalid};

/// In place of an index: there is none.
pub const KF_NONE: i32 = -1;

/// The axis that points up. Both spaces are right-handed.
pub type kf_up = u32;
/// As in glTF and Maya.
pub const KF_UP_Y: kf_up = 0;
/// As in Blender and 3ds Max. glTF's (x, y, z) is (x, -z, y).
pub const KF_UP_Z: kf_up = 1;

/// Which fields of a `kf_node` place it.
pub type kf_placement = u32;
/// `translation`, `rotation` and `scale`, in the parent's space.
pub const KF_PLACEMENT_PARTS: kf_placement = 0;
/// `matrix`, in the parent's space. A scene gives it only for a node that shears.
pub const KF_PLACEMENT_LOCAL: kf_placement = 1;
/// `matrix`, in the world. Only for the builder.
pub const KF_PLACEMENT_WORLD: kf_placement = 2;

/// What a material's alpha means.
pub type kf_alpha = u32;
/// Nothing.
pub const KF_ALPHA_OPAQUE: kf_alpha = 0;
/// Pixels with less than `alpha_cutoff` are cut out.
pub const KF_ALPHA_MASK: kf_alpha = 1;
/// The surface is mixed with what lies behind.
pub const KF_ALPHA_BLEND: kf_alpha = 2;

/// What a track replaces in its node.
pub type kf_property = u32;
/// 3 numbers a value.
pub const KF_PROPERTY_TRANSLATION: kf_property = 0;
/// 4 numbers a value.
pub const KF_PROPERTY_ROTATION: kf_property = 1;
/// 3 numbers a value.
pub const KF_PROPERTY_SCALE: kf_property = 2;
/// 1 number a value, 0 for hidden. Always stepped.
pub const KF_PROPERTY_VISIBILITY: kf_property = 3;
/// 1 number for each morph target.
pub const KF_PROPERTY_WEIGHTS: kf_property = 4;

/// What happens between two keys, as glTF defines it.
pub type kf_interpolation = u32;
/// A straight line; for rotations, the shorter arc.
pub const KF_INTERPOLATION_LINEAR: kf_interpolation = 0;
/// The earlier key holds.
pub const KF_INTERPOLATION_STEP: kf_interpolation = 1;
/// A Hermite curve. Each key holds its in-tangent, its value and its out-tangent.
pub const KF_INTERPOLATION_CUBIC: kf_interpolation = 2;

/// The share of a segment's move that is made after share u of its time.
pub type kf_easing = u32;
/// u
pub const KF_EASING_LINEAR: kf_easing = 0;
/// u * u
pub const KF_EASING_QUADRATIC_IN: kf_easing = 1;
/// u * (2 - u)
pub const KF_EASING_QUADRATIC_OUT: kf_easing = 2;
/// u * u * (3 - 2 * u)
pub const KF_EASING_SMOOTHSTEP: kf_easing = 3;
/// Backs up by a tenth, overshoots by a tenth, and settles.
pub const KF_EASING_OVERSHOOT: kf_easing = 4;
/// (1 - cos(pi * u)) / 2
pub const KF_EASING_SINE: kf_easing = 5;

/// What carries extras.
pub type kf_owner = u32;
/// A node.
pub const KF_OWNER_NODE: kf_owner = 0;
/// A material.
pub const KF_OWNER_MATERIAL: kf_owner = 1;
/// A clip.
pub const KF_OWNER_CLIP: kf_owner = 2;

// Each is indexed by the constants above.
pub(crate) const PROPERTIES: [Property; 5] = [
    Property::Translation,
    Property::Rotation,
    Property::Scale,
    Property::Visibility,
    Property::Weights,
];
pub(crate) const INTERPOLATIONS: [Interpolation; 3] =
    [Interpolation::Linear, Interpolation::Step, Interpolation::Cubic];
pub(crate) const EASINGS: [Easing; 6] = [
    Easing::Linear,
    Easing::QuadraticIn,
    Easing::QuadraticOut,
    Easing::Smoothstep,
    Easing::Overshoot,
    Easing::Sine,
];

/// What a constant stands for.
pub(crate) fn meaning<T: Copy>(table: &[T], constant: u32, kind: &str) -> Fallible<T> {
    table.get(constant as usize).copied().ok_or_else(|| invalid(format!("{constant} is no {kind}")))
}

/// The constant that stands for something.
pub(crate) fn constant<T: PartialEq>(table: &[T], meaning: &T) -> u32 {
    table.iter().position(|known| known == meaning).expect("the tables are complete") as u32
}

pub(crate) fn space(up: kf_up, metres_per_unit: f64) -> Fallible<Space> {
    Space::new(meaning(&[Up::Y, Up::Z], up, "kf_up")?, metres_per_unit).ok_or_else(|| {
        invalid(format!("a unit of {metres_per_unit} metres is not a number above 0"))
    })
}

/// How much a scene holds.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_summary {
    /// `sizeof(kf_summary)`.
    pub size: usize,
    /// Nodes, in any order: a parent may follow its child.
    pub node_count: i32,
    /// Meshes.
    pub mesh_count: i32,
    /// Materials.
    pub material_count: i32,
    /// Images.
    pub image_count: i32,
    /// Skins.
    pub skin_count: i32,
    /// Clips.
    pub clip_count: i32,
    /// Named ranges of the first clip as JSON (see `kf_builder_set_timeline`), or NULL.
    pub timeline: *const c_char,
}

/// A place in the hierarchy. Start from `KF_NODE_INIT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_node {
    /// `sizeof(kf_node)`.
    pub size: usize,
    /// Need not be unique.
    pub name: *const c_char,
    /// A node, or `KF_NONE`.
    pub parent: i32,
    /// A mesh, or `KF_NONE`.
    pub mesh: i32,
    /// A skin, or `KF_NONE`. With one, the mesh follows the joints and not this node.
    pub skin: i32,
    /// Which of the next four fields give its rest pose.
    pub placement: kf_placement,
    /// x, y, z.
    pub translation: [f64; 3],
    /// x, y, z, w.
    pub rotation: [f64; 4],
    /// x, y, z.
    pub scale: [f64; 3],
    /// Column-major. A scene always fills it in, in the parent's space.
    pub matrix: [f64; 16],
    /// In a scene, false hides the descendants too. For the builder it hides this node alone.
    pub visible: bool,
    /// Rest weights of the mesh's morph targets.
    pub weights: *const f32,
    /// Length of `weights`.
    pub weights_len: usize,
    /// The content of `extras.keyferry`, a JSON object.
    pub extras: *const c_char,
}

/// Geometry that nodes can share.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_mesh {
    /// `sizeof(kf_mesh)`.
    pub size: usize,
    /// May be empty.
    pub name: *const c_char,
    /// Its parts, each of one material.
    pub primitive_count: i32,
}

/// Triangles as flat arrays. Only `positions` and `triangles` are needed; the others may have
/// length 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_geometry {
    /// `sizeof(kf_geometry)`.
    pub size: usize,
    /// x, y, z of each vertex.
    pub positions: *const f32,
    /// Length of `positions`.
    pub positions_len: usize,
    /// The vertex of each corner. Without it each vertex is one corner, as it always is in a
    /// scene.
    pub corners: *const u32,
    /// Length of `corners`.
    pub corners_len: usize,
    /// Three corners a triangle, counter-clockwise from the front.
    pub triangles: *const u32,
    /// Length of `triangles`.
    pub triangles_len: usize,
    /// The material of each triangle, or `KF_NONE`.
    pub materials: *const i32,
    /// Length of `materials`.
    pub materials_len: usize,
    /// x, y, z of each corner.
    pub normals: *const f32,
    /// Length of `normals`.
    pub normals_len: usize,
    /// u, v of each corner, from the top left of the texture.
    pub uvs: *const f32,
    /// Length of `uvs`.
    pub uvs_len: usize,
    /// Linear R, G, B, A of each corner.
    pub colors: *const f32,
    /// Length of `colors`.
    pub colors_len: usize,
    /// Indices into the skin's joints, equally many for each vertex.
    pub joints: *const u16,
    /// Length of `joints`.
    pub joints_len: usize,
    /// The weight of each of `joints`. They need not sum to 1.
    pub weights: *const f32,
    /// Length of `weights`.
    pub weights_len: usize,
    /// x, y, z offsets of each vertex, morph target after morph target.
    pub morphs: *const f32,
    /// Length of `morphs`.
    pub morphs_len: usize,
}

/// A surface. Start from `KF_MATERIAL_INIT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_material {
    /// `sizeof(kf_material)`.
    pub size: usize,
    /// May be empty.
    pub name: *const c_char,
    /// Linear R, G, B, A.
    pub color: [f32; 4],
    /// The image that multiplies `color`, or `KF_NONE`.
    pub texture: i32,
    /// The image of a tangent-space normal map, or `KF_NONE`.
    pub normal_texture: i32,
    /// 0 to 1.
    pub metallic: f32,
    /// 0 to 1.
    pub roughness: f32,
    /// What alpha means.
    pub alpha: kf_alpha,
    /// For `KF_ALPHA_MASK`.
    pub alpha_cutoff: f32,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether it ignores light.
    pub unlit: bool,
    /// The content of `extras.keyferry`, a JSON object.
    pub extras: *const c_char,
}

/// A picture.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_image {
    /// `sizeof(kf_image)`.
    pub size: usize,
    /// May be empty.
    pub name: *const c_char,
    /// A PNG, JPEG, BMP, TGA, DDS or WebP file; empty if it is missing.
    pub bytes: *const u8,
    /// Length of `bytes`.
    pub bytes_len: usize,
    /// 0 in a scene. With a width and a height, the builder takes `bytes` as sRGB R, G, B, A, top
    /// row first.
    pub width: u32,
    /// See `width`.
    pub height: u32,
}

/// The joints that a skinned mesh follows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_skin {
    /// `sizeof(kf_skin)`.
    pub size: usize,
    /// May be empty.
    pub name: *const c_char,
    /// Nodes.
    pub joints: *const i32,
    /// Length of `joints`.
    pub joints_len: usize,
    /// For each joint, the column-major matrix from the mesh's space to the joint's at binding.
    pub inverse_binds: *const f64,
    /// Length of `inverse_binds`: 16 for each joint.
    pub inverse_binds_len: usize,
}

/// An animation, on a clock that starts at 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_clip {
    /// `sizeof(kf_clip)`.
    pub size: usize,
    /// Need not be unique.
    pub name: *const c_char,
    /// In seconds.
    pub duration: f64,
    /// The clip's settings in `extras.keyferry`, a JSON object.
    pub extras: *const c_char,
    /// Its tracks. The builder ignores this.
    pub track_count: i32,
    /// Its segments; 0 unless it came from a game file that states them. The builder ignores this.
    pub segment_count: i32,
}

/// The keys of one property of one node. The first and the last value hold outside them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_track {
    /// `sizeof(kf_track)`.
    pub size: usize,
    /// The node it moves.
    pub node: i32,
    /// What it replaces there, in the parent's space.
    pub property: kf_property,
    /// How it gets from key to key.
    pub interpolation: kf_interpolation,
    /// In seconds, never falling.
    pub times: *const f32,
    /// Length of `times`.
    pub times_len: usize,
    /// Key after key.
    pub values: *const f32,
    /// Length of `values`.
    pub values_len: usize,
}

/// One move as a game file states it: a straight slide, and a turn of any size about one axis.
/// A node's segments follow one another and play the same motion as its tracks.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_segment {
    /// `sizeof(kf_segment)`.
    pub size: usize,
    /// The node it moves.
    pub node: i32,
    /// How slide and turn progress.
    pub easing: kf_easing,
    /// In seconds.
    pub start: f64,
    /// In seconds; 0 is a jump.
    pub duration: f64,
    /// Where it begins, in the parent's space.
    pub from_translation: [f64; 3],
    /// x, y, z, w.
    pub from_rotation: [f64; 4],
    /// x, y, z.
    pub from_scale: [f64; 3],
    /// The slide, in the parent's space.
    pub translation: [f64; 3],
    /// The unit axis of the turn, in the node's own space.
    pub axis: [f64; 3],
    /// By the right-hand rule; 0.25 is a right angle.
    pub turns: f64,
}
