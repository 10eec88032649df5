//! Gets meshes ready for the game, and writes them.

use std::collections::{BTreeSet, HashMap};

use glam::{DAffine3, Vec3};

use super::Export;
use super::files::NewFiles;
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::references::Kind;
use crate::formats::tpf::{lua, mesh};
use crate::scene::{Array, Influences, Mesh, Primitive, Scene};

/// The scene with its meshes as they will be written, vertex for vertex: in their rest shape, with
/// normals, and without unused vertices. A node keeps its skin only if its mesh has weights.
pub(super) fn prepared(source: &Scene, log: &mut Diagnostics) -> Scene {
    let mut scene = Scene { meshes: Vec::new(), ..source.clone() };
    let mut made = HashMap::new();
    for id in source.node_ids() {
        let Some(mesh) = source[id].mesh else {
            scene[id].skin = None;
            continue;
        };
        let weights = &source[id].weights;
        let new = *made
            .entry((mesh, weights.iter().map(|weight| weight.to_bits()).collect::<Vec<_>>()))
            .or_insert_with(|| {
                let solid = source[mesh]
                    .primitives
                    .iter()
                    .filter(|primitive| !primitive.triangles.is_empty());
                if solid
                    .clone()
                    .any(|primitive| primitive.colors.iter().any(|color| *color != [1.0; 4]))
                {
                    let problem = NOT_CARRIED.with(format!(
                        "the game has no place for the vertex colours of {:?}",
                        source.label(id)
                    ));
                    log.push(problem.object(source.label(id)).help("bake them into a texture"));
                }
                let primitives: Vec<_> = solid.map(|primitive| plain(primitive, weights)).collect();
                (!primitives.is_empty())
                    .then(|| scene.add_mesh(Mesh { name: source[mesh].name.clone(), primitives }))
            });
        let weighted =
            |set: &Influences| set.weights.as_flattened().iter().any(|&weight| weight > 0.0);
        let is_skinned = new.is_some_and(|new| {
            scene[new].primitives.iter().flat_map(|p| &p.influences).any(weighted)
        });
        scene[id].name = source.label(id);
        (scene[id].mesh, scene[id].skin) = (new, source[id].skin.filter(|_| is_skinned));
    }
    scene
}

fn plain(source: &Primitive, weights: &[f32]) -> Primitive {
    fn pick<T: bytemuck::Pod + Send>(all: &Array<T>, vertices: &[u32]) -> Array<T> {
        vertices.iter().filter_map(|&vertex| all.get(vertex as usize).copied()).collect()
    }
    // Without normals glTF shades flat, which takes a vertex for each corner.
    let corners = source.triangles.as_flattened();
    let is_flat = source.normals.is_empty();
    let vertices: Vec<u32> = if is_flat {
        corners.to_vec()
    } else {
        BTreeSet::from_iter(corners).into_iter().copied().collect()
    };
    let renumbered = |corner: usize| {
        (if is_flat { corner } else { vertices.partition_point(|&v| v < corners[corner]) }) as u32
    };
    let shaped = |&vertex: &u32| {
        let offsets =
            source.morphs.iter().zip(weights).filter_map(|(morph, weight)| {
                Some(Vec3::from(*morph.get(vertex as usize)?) * *weight)
            });
        offsets
            .fold(Vec3::from(source.positions[vertex as usize]), |point, offset| point + offset)
            .to_array()
    };
    let positions: Array<[f32; 3]> = vertices.iter().map(shaped).collect();
    let face_normal = |triangle: &[[f32; 3]]| {
        let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(triangle[corner]));
        [(b - a).cross(c - a).normalize_or(Vec3::Y).to_array(); 3]
    };
    let picked = |set: &Influences| Influences {
        joints: pick(&set.joints, &vertices),
        weights: pick(&set.weights, &vertices),
    };
    Primitive {
        normals: if is_flat {
            positions.chunks(3).flat_map(face_normal).collect()
        } else {
            pick(&source.normals, &vertices)
        },
        positions,
        tangents: pick(&source.tangents, &vertices),
        uvs: pick(&source.uvs, &vertices),
        influences: source.influences.iter().map(picked).collect(),
        triangles: (0..source.triangles.len())
            .map(|triangle| [0, 1, 2].map(|corner| renumbered(3 * triangle + corner)))
            .collect(),
        material: source.material,
        ..Primitive::default()
    }
}

/// A skinned primitive moved by `placement`, with its four heaviest joints renumbered by `bone`.
pub(super) fn bound(
    source: &Primitive,
    placement: &DAffine3,
    bone: impl Fn(usize) -> u16,
) -> Primitive {
    let heaviest = |vertex: usize| {
        let mut all = source.influences_of(vertex);
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(4);
        let total: f64 = all.iter().map(|(_, weight)| weight).sum();
        let slot = |slot: usize| {
            all.get(slot)
                .map_or((0, 0.0), |&(joint, weight)| (bone(joint), (weight / total) as f32))
        };
        ([0, 1, 2, 3].map(|i| slot(i).0), [0, 1, 2, 3].map(|i| slot(i).1))
    };
    let (joints, weights): (Vec<_>, Vec<_>) = (0..source.positions.len()).map(heaviest).unzip();
    let linear = placement.matrix3.as_mat3();
    let for_normals = placement.matrix3.inverse().transpose().as_mat3();
    Primitive {
        positions: source
            .positions
            .iter()
            .map(|&p| placement.transform_point3(Vec3::from(p).as_dvec3()).as_vec3().to_array())
            .collect(),
        normals: source
            .normals
            .iter()
            .map(|&n| (for_normals * Vec3::from(n)).normalize_or(Vec3::Y).to_array())
            .collect(),
        tangents: source
            .tangents
            .iter()
            .map(|t| (linear * Vec3::from_slice(t)).normalize_or(Vec3::X).extend(t[3]).to_array())
            .collect(),
        influences: vec![Influences { joints: joints.into(), weights: weights.into() }],
        ..source.clone()
    }
}

pub(super) fn write_mesh(
    name: &str,
    primitives: &[Primitive],
    export: &Export<'_>,
    new_files: &mut NewFiles<'_>,
) -> String {
    let (table, blob) = mesh::write(primitives, &export.axes.inverse());
    let reference = new_files.reserve(Kind::Mesh, name, ".msh");
    new_files.put(Kind::Mesh, &reference, &lua::resource(&table));
    new_files.put_binary(
        Kind::Mesh,
        &format!("{reference}.blob"),
        blob.into(),
        (Kind::Mesh, &reference),
    );
    reference
}
