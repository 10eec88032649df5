//! Gets meshes ready for the game, and writes them.

use std::collections::HashMap;

use super::Export;
use super::files::NewFiles;
use super::mark::Binary;
use crate::formats::tpf::references::Kind;
use crate::formats::tpf::{lua, mesh};
use crate::scene::{Array, Influences, Mesh, Primitive, Scene};

/// The scene with its meshes as they will be written, vertex for vertex: in their rest shape, with
/// normals and tangents, and without unused vertices. A node keeps its skin only if its mesh has
/// weights.
pub(super) fn prepared(source: &Scene) -> Scene {
    let mut scene = Scene { meshes: Vec::new(), ..source.clone() };
    let mut made = HashMap::new();
    for id in source.node_ids() {
        let node = &source[id];
        let Some(old) = node.mesh else {
            scene[id].skin = None;
            continue;
        };
        let shape: Vec<u32> = node.weights.iter().map(|weight| weight.to_bits()).collect();
        let new = *made.entry((old, shape)).or_insert_with(|| {
            let solid = source[old].primitives.iter().filter(|it| !it.triangles.is_empty());
            let primitives: Vec<_> =
                solid.map(|primitive| ready(primitive, &node.weights)).collect();
            let name = source[old].name.clone();
            (!primitives.is_empty()).then(|| scene.add_mesh(Mesh { name, primitives }))
        });
        let has_weights = new.is_some_and(|new| !mesh::bones(&scene[new].primitives).is_empty());
        scene[id].name = source.label(id);
        scene[id].mesh = new;
        scene[id].skin = node.skin.filter(|_| has_weights);
    }
    scene
}

fn ready(source: &Primitive, weights: &[f32]) -> Primitive {
    Primitive { colors: Array::default(), ..source.morphed(weights) }.with_tangents().welded()
}

/// With the four heaviest joints of each vertex, renumbered by `bone`.
pub(super) fn with_bones(source: &Primitive, bone: impl Fn(usize) -> u16) -> Primitive {
    let slots = |vertex: usize| {
        let (mut joints, mut weights) = ([0; 4], [0.0; 4]);
        for (slot, (joint, weight)) in source.heaviest_influences(vertex, 4).into_iter().enumerate()
        {
            joints[slot] = bone(joint);
            weights[slot] = weight as f32;
        }
        (joints, weights)
    };
    let (joints, weights): (Vec<_>, Vec<_>) = (0..source.positions.len()).map(slots).unzip();
    let influences = vec![Influences { joints: joints.into(), weights: weights.into() }];
    Primitive { influences, ..source.clone() }
}

/// Returns the mesh's reference.
pub(super) fn write_mesh(
    name: &str,
    primitives: &[Primitive],
    export: &Export<'_>,
    new_files: &mut NewFiles<'_>,
) -> String {
    let (table, bytes) = mesh::write(primitives, &export.axes.inverse());
    let reference = new_files.reserve(Kind::Mesh, name, ".msh");
    let path = new_files.paths.file(Kind::Mesh, &reference) + ".blob";
    new_files.put(Kind::Mesh, &reference, &lua::resource(&table), vec![Binary { path, bytes }]);
    reference
}
