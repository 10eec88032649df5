//! The normals and tangents that every vertex of an M3 model has.

use glam::DVec3;

use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::m3::guesses::VERTICES;
use crate::scene::{Array, MeshId, Primitive, Scene};

/// Gives flat normals and MikkTSpace tangents to the meshes that lack their own. Both split
/// vertices, so a model that has no room for that gets plainer ones.
pub(super) fn complete(scene: &mut Scene, log: &mut Diagnostics) {
    let shown: Vec<MeshId> = scene.nodes.iter().filter_map(|node| node.mesh).collect();
    let completed = |complete: fn(&Primitive) -> Primitive| {
        let mut meshes = vec![Vec::new(); scene.meshes.len()];
        for &mesh in &shown {
            if meshes[mesh.0].is_empty() {
                meshes[mesh.0] = scene[mesh].primitives.iter().map(complete).collect();
            }
        }
        meshes
    };
    let count = |meshes: &[Vec<Primitive>]| -> usize {
        let primitives = shown.iter().flat_map(|mesh| &meshes[mesh.0]);
        primitives.map(|primitive| primitive.positions.len()).sum()
    };

    let mut meshes = completed(Primitive::with_tangents);
    let exact = count(&meshes);
    if exact > VERTICES {
        let plainer = completed(without_splitting);
        if count(&plainer) < exact {
            meshes = plainer;
            let message = format!(
                "flat faces and tangents that follow the UVs would take {exact} vertices, and an \
                 M3 model holds {VERTICES}, so missing normals are smooth and missing tangents \
                 ignore the UVs"
            );
            log.push(
                NOT_CARRIED
                    .with(message)
                    .help("export normals and tangents with the meshes, or decimate them"),
            );
        }
    }
    for (mesh, primitives) in scene.meshes.iter_mut().zip(meshes) {
        mesh.primitives = primitives;
    }
}

fn without_splitting(primitive: &Primitive) -> Primitive {
    let mut plain = Primitive { uvs: Array::default(), ..primitive.clone() };
    if plain.normals.is_empty() {
        let mut sums = vec![DVec3::ZERO; plain.positions.len()];
        for triangle in plain.triangles.iter() {
            let area = plain.area_of(triangle);
            triangle.iter().for_each(|&vertex| sums[vertex as usize] += area);
        }
        plain.normals =
            sums.iter().map(|sum| sum.normalize_or(DVec3::Y).as_vec3().into()).collect();
    }
    Primitive { uvs: primitive.uvs.clone(), ..plain.with_tangents() }.welded()
}
