//! A host's axes and unit, and whole scenes carried between them and glTF's.

use glam::{DQuat, DVec3, Vec3, Vec4};

use crate::scene::axes::Axes;
use crate::scene::{Array, Clip, Mesh, Node, Property, Scene, Skin, Track};

/// The axis that points up in a right-handed space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Up {
    /// As in glTF and Maya.
    Y,
    /// As in Blender and 3ds Max; glTF's `(x, y, z)` is `(x, -z, y)`.
    Z,
}

/// The axes and unit in which a host works.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space(Axes);

const SAME: Axes = Axes::new(DVec3::AXES, 1.0);

impl Space {
    /// glTF's own: +Y up, in metres.
    pub const GLTF: Self = Self(SAME);

    /// `None` unless `metres_per_unit` is an ordinary number above 0.
    pub fn new(up: Up, metres_per_unit: f64) -> Option<Self> {
        let mut axes = if up == Up::Z { Axes::FROM_Z_UP } else { SAME };
        axes.unit = metres_per_unit;
        (metres_per_unit.is_normal() && metres_per_unit > 0.0).then_some(Self(axes))
    }

    /// A copy of `scene` in this space, for the host to read and play. It is not fit to be written.
    pub fn show(&self, scene: &Scene) -> Scene {
        let (mut scene, axes) = (scene.clone(), self.0.inverse());
        scene.nodes.iter_mut().for_each(|node| convert_node(node, &axes));
        scene.meshes.iter_mut().for_each(|mesh| convert_mesh(mesh, &axes));
        scene.skins.iter_mut().for_each(|skin| convert_skin(skin, &axes));
        scene.clips.iter_mut().for_each(|clip| convert_clip(clip, &axes));
        scene
    }

    pub(super) fn to_gltf(self) -> Axes {
        self.0
    }
}

pub(super) fn convert_node(node: &mut Node, axes: &Axes) {
    node.rest = axes.transform(&node.rest);
    node.matrix = node.matrix.map(|matrix| axes.matrix(&matrix));
}

pub(super) fn convert_skin(skin: &mut Skin, axes: &Axes) {
    skin.inverse_binds.iter_mut().for_each(|matrix| *matrix = axes.matrix(matrix));
}

pub(super) fn convert_mesh(mesh: &mut Mesh, axes: &Axes) {
    let points =
        |all: &Array<[f32; 3]>| all.iter().map(|v| narrowed(v, |v| axes.point(v))).collect();
    for primitive in mesh.primitives.iter_mut().filter(|_| *axes != SAME) {
        primitive.positions = points(&primitive.positions);
        primitive.morphs = primitive.morphs.iter().map(points).collect();
        primitive.normals =
            primitive.normals.iter().map(|v| narrowed(v, |v| axes.direction(v))).collect();
        primitive.tangents = primitive.tangents.iter().map(|v| turned(v, axes)).collect();
    }
}

/// Every conversion is linear, so the tangents of cubic tracks go the way of their values.
pub(super) fn convert_track(track: &mut Track, axes: &Axes) {
    // A ragged track stays as it is, for validation to report.
    if *axes == SAME || !track.values.len().is_multiple_of(track.width()) {
        return;
    }
    let values = track.values.chunks_exact(track.width().max(1));
    track.values = match track.property {
        Property::Translation => values.flat_map(|v| narrowed(v, |v| axes.point(v))).collect(),
        Property::Scale => values.flat_map(|v| narrowed(v, |v| axes.scale(v))).collect(),
        Property::Rotation => values.flat_map(|v| turned(v, axes)).collect(),
        Property::Visibility | Property::Weights => return,
    };
}

pub(super) fn convert_clip(clip: &mut Clip, axes: &Axes) {
    clip.tracks.iter_mut().for_each(|track| convert_track(track, axes));
    for segment in &mut clip.segments {
        segment.from = axes.transform(&segment.from);
        segment.translation = axes.point(segment.translation);
        segment.axis = axes.direction(segment.axis);
    }
}

fn narrowed(vector: &[f32], convert: impl Fn(DVec3) -> DVec3) -> [f32; 3] {
    convert(Vec3::from_slice(vector).as_dvec3()).as_vec3().to_array()
}

/// A quaternion or a tangent: a direction, and a fourth number that stays.
fn turned(vector: &[f32], axes: &Axes) -> [f32; 4] {
    axes.rotation(DQuat::from_vec4(Vec4::from_slice(vector).as_dvec4())).as_quat().to_array()
}
