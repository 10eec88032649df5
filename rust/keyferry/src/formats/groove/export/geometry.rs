//! Meshes as models, and whether a model already is a given mesh.

use std::collections::HashMap;

use glam::{DVec2, DVec3, Vec2, Vec3};

use crate::formats::groove::binary::{Face, Model};
use crate::formats::groove::extras::PLACEHOLDER_MATERIAL;
use crate::scene::{MaterialId, Mesh, MeshId, NodeId, Primitive, Scene};

/// A node's mesh, unless it has no triangles or only stands in for a missing model.
pub(super) fn real(scene: &Scene, node: NodeId) -> Option<MeshId> {
    let stands_in = |id: MaterialId| scene[id].name.starts_with(PLACEHOLDER_MATERIAL);
    let is_real = |it: &Primitive| !it.triangles.is_empty() && !it.material.is_some_and(stands_in);
    scene[node].mesh.filter(|&mesh| scene[mesh].primitives.iter().any(is_real))
}

/// A model without a name. The mesh has no more vertices than 16 bits can count.
pub(super) fn model_of(
    mesh: &Mesh,
    unit: f64,
    mut material_name: impl FnMut(MaterialId) -> String,
) -> Model {
    let (mut model, mut known, mut normals) = (Model::default(), HashMap::new(), Vec::new());
    for primitive in mesh.primitives.iter().filter(|primitive| !primitive.triangles.is_empty()) {
        let material = primitive.material.map(&mut material_name).map_or(0, |name| {
            let index = model.materials.iter().position(|known| *known == name);
            model.materials.extend(index.is_none().then_some(name));
            index.map_or(model.materials.len(), |index| index + 1) as u16
        });
        for triangle in
            primitive.triangles.iter().map(|triangle| triangle.map(|vertex| vertex as usize))
        {
            let corners = triangle.map(|vertex| {
                let position = (Vec3::from(primitive.positions[vertex]).as_dvec3() / unit)
                    .as_vec3()
                    .to_array();
                let uv = primitive.uvs.get(vertex).copied().unwrap_or_default();
                *known.entry((position.map(f32::to_bits), uv.map(f32::to_bits))).or_insert_with(
                    || {
                        model.positions.push(position);
                        model.uvs.push(uv);
                        (model.positions.len() - 1) as u16
                    },
                )
            });
            let face = Face { corners, smoothing: 0, material };
            let flat = model.normal_of(&face).normalize_or_zero().as_vec3();
            normals.push(
                triangle.map(|vertex| {
                    primitive.normals.get(vertex).map_or(flat, |&normal| normal.into())
                }),
            );
            model.faces.push(face);
        }
    }
    smooth(&mut model, &normals);
    model
}

/// Joins the faces that share a normal at a point into patches, and gives patches that touch
/// different smoothing bits.
fn smooth(model: &mut Model, normals: &[[Vec3; 3]]) {
    let mut leaders: Vec<usize> = (0..model.faces.len()).collect();
    let patch_of = |leaders: &mut [usize], mut face: usize| {
        while leaders[face] != face {
            (leaders[face], face) = (leaders[leaders[face]], leaders[face]);
        }
        face
    };
    let mut first_faces = HashMap::new();
    for (index, (face, normals)) in model.faces.iter().zip(normals).enumerate() {
        for (vertex, normal) in face.corners.into_iter().zip(normals) {
            let first = *first_faces
                .entry((model.position_key(vertex), (*normal * 100.0).round().as_ivec3()))
                .or_insert(index);
            let (a, b) = (patch_of(&mut leaders, first), patch_of(&mut leaders, index));
            leaders[a.max(b)] = a.min(b);
        }
    }
    let mut patches = vec![Vec::new(); model.faces.len()];
    (0..model.faces.len()).for_each(|face| patches[patch_of(&mut leaders, face)].push(face));
    let mut bits_at: HashMap<[u32; 3], u16> = HashMap::new();
    for faces in patches {
        let points: Vec<[u32; 3]> = faces
            .iter()
            .flat_map(|&face| model.faces[face].corners)
            .map(|it| model.position_key(it))
            .collect();
        let used =
            points.iter().filter_map(|point| bits_at.get(point)).fold(0, |used, bits| used | bits);
        // Where more than 16 patches meet, the last ones share a bit.
        let bit = 1 << used.trailing_ones().min(15);
        points.into_iter().for_each(|point| *bits_at.entry(point).or_default() |= bit);
        faces.into_iter().for_each(|face| model.faces[face].smoothing = bit);
    }
}

/// Things at points, found again from a point that has been rounded on its way.
pub(super) struct Nearby<T> {
    /// By their distance along a skew line, on which a model's points rarely coincide.
    items: Vec<(f64, DVec3, T)>,
    pub(super) radius: f64,
}

impl<T> Nearby<T> {
    const LINE: DVec3 = DVec3::new(0.537_1, 0.703_3, 0.465_7);

    pub(super) fn new(items: impl Iterator<Item = (DVec3, T)>) -> Self {
        let mut items: Vec<_> =
            items.map(|(point, item)| (point.dot(Self::LINE), point, item)).collect();
        items.sort_by(|a, b| a.0.total_cmp(&b.0));
        let radius = 1e-5 * items.iter().map(|item| item.1.length()).fold(1e-3, f64::max);
        Self { items, radius }
    }

    pub(super) fn around(&self, point: DVec3) -> impl Iterator<Item = (DVec3, &T)> {
        let along = point.dot(Self::LINE);
        let first = self.items.partition_point(|item| item.0 < along - self.radius);
        let window =
            self.items[first..].iter().take_while(move |item| item.0 <= along + self.radius);
        window
            .filter(move |item| item.1.distance(point) <= self.radius)
            .map(|item| (item.1, &item.2))
    }
}

/// Whether two models have the same faces, however an editor has split and reordered their
/// vertices.
pub(super) fn look_alike(a: &Model, b: &Model, default_material: Option<&str>) -> bool {
    let covers = |whole: &Model, part: &Model| {
        let known = Nearby::new(whole.faces.iter().map(|face| (centre(whole, face), face)));
        let noise = 10.0 * known.radius * part.size().length();
        part.faces.iter().filter(|face| part.normal_of(face).length() > noise / 100.0).all(|face| {
            let material = |model: &Model, face| {
                model.material_of(face).or(default_material).map(str::to_ascii_lowercase)
            };
            known.around(centre(part, face)).any(|(_, other)| {
                part.normal_of(face).distance(whole.normal_of(other)) <= noise
                    && uv_sum(part, face).abs_diff_eq(uv_sum(whole, other), 1e-3)
                    && material(part, face) == material(whole, other)
            })
        })
    };
    covers(a, b) && covers(b, a)
}

fn centre(model: &Model, face: &Face) -> DVec3 {
    face.corners.into_iter().map(|vertex| model.point(vertex)).sum::<DVec3>() / 3.0
}

fn uv_sum(model: &Model, face: &Face) -> DVec2 {
    face.corners
        .iter()
        .filter_map(|&vertex| model.uvs.get(usize::from(vertex)))
        .map(|&uv| Vec2::from(uv).as_dvec2())
        .sum()
}
