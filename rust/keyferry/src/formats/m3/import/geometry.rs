//! Batches as skinned meshes.

use std::collections::BTreeMap;

use glam::Vec2;

use crate::files::stem_of;
use crate::formats::m3::model::{Batch, Layer, Model, Vertex};
use crate::scene::{Influences, MaterialId, Mesh, Node, NodeId, Primitive, Scene, Skin};

/// Adds one mesh for what always shows, and one below each bone that switches batches on and off.
pub(super) fn add(model: &Model, scene: &mut Scene) {
    let mut meshes: BTreeMap<Option<usize>, Vec<Primitive>> = BTreeMap::new();
    for batch in model.batches.iter().filter(|batch| !batch.triangles.is_empty()) {
        meshes.entry(batch.switch).or_default().push(primitive(batch, model));
    }
    if meshes.is_empty() {
        return;
    }
    let skin = scene.add_skin(Skin {
        name: stem_of(&model.file).to_owned(),
        joints: (0..model.bones.len()).map(NodeId).collect(),
        inverse_binds: model.bones.iter().map(|bone| bone.inverse_bind).collect(),
    });
    for (switch, primitives) in meshes {
        // Not the bone's name first: geometry called `bone_...` is not exported.
        let name = switch.map_or_else(
            || "Mesh".to_owned(),
            |bone| format!("Mesh of {}", model.bones[bone].name),
        );
        let mesh = scene.add_mesh(Mesh { name: name.clone(), primitives });
        scene.add_node(Node {
            mesh: Some(mesh),
            skin: Some(skin),
            ..Node::new(name, switch.map(NodeId))
        });
    }
}

/// Its joints are the model's bones, and its UVs hold the tiling of its material.
pub(crate) fn primitive(batch: &Batch, model: &Model) -> Primitive {
    let layer = batch.material.and_then(|index| model.materials[index].main_layer());
    let mapping = layer.map(Layer::mapping).unwrap_or_default();
    let vertices = || batch.vertices.iter();
    let has_normals = vertices().all(|vertex| vertex.normal != [0.0; 3]);
    let has_tangents = has_normals && vertices().all(|vertex| vertex.tangent[..3] != [0.0; 3]);
    let (joints, weights): (Vec<_>, Vec<_>) = vertices().map(influences).unzip();
    Primitive {
        positions: vertices().map(|vertex| vertex.position).collect(),
        normals: vertices().filter(|_| has_normals).map(|vertex| vertex.normal).collect(),
        tangents: vertices().filter(|_| has_tangents).map(|vertex| vertex.tangent).collect(),
        uvs: vertices()
            .map(|vertex| mapping.transform_point2(Vec2::from(vertex.uv)).into())
            .collect(),
        influences: vec![Influences { joints: joints.into(), weights: weights.into() }],
        triangles: batch.triangles.iter().map(|triangle| triangle.map(u32::from)).collect(),
        material: batch.material.map(MaterialId),
        ..Primitive::default()
    }
}

/// glTF wants each joint once, and weights that sum to 1.
fn influences(vertex: &Vertex) -> ([u16; 4], [f32; 4]) {
    let (mut joints, mut weights, mut used) = ([0; 4], [0.0; 4], 0);
    for (bone, weight) in vertex.influences() {
        let place = joints[..used].iter().position(|&known| known == bone).unwrap_or(used);
        used = used.max(place + 1);
        joints[place] = bone;
        weights[place] += f32::from(weight);
    }
    let total: f32 = weights.iter().sum();
    (joints, weights.map(|weight| weight / total))
}
