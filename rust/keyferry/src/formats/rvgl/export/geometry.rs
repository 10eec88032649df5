//! Baked geometry as the game's meshes.

use glam::{Vec3, Vec4};

use super::materials::{Look, Looks};
use super::request::Request;
use crate::formats::rvgl::binary::mesh::{Mesh, Polygon, TRANSLUCENT};
use crate::formats::rvgl::model::Model;
use crate::rig::Piece;
use crate::scene::Primitive;
use crate::scene::axes::Axes;
use crate::texture::srgb_from_linear;

/// One model of all `pieces`; `None` if there are none. Its vertices begin with those of the
/// pieces, in order, which the replay measures.
pub(super) fn model(request: &Request<'_>, pieces: &[Piece], looks: &Looks) -> Option<Model> {
    let first = pieces.first()?.node;
    let extras = &request.node_settings[first.0].extras;
    let (label, known_as) = (request.scene.label(first), extras.model.clone());
    if extras.placeholder == Some(true) && known_as.is_some() {
        return Some(Model { label, known_as, mesh: None, surfaces: Vec::new() });
    }
    let (mut mesh, mut surfaces) = (Mesh::default(), Vec::new());
    for piece in pieces {
        for primitive in &piece.primitives {
            append(&mut mesh, primitive, &looks[&primitive.material], &request.axes.inverse());
        }
        surfaces.resize(mesh.polygons.len(), request.surface_of(piece.node));
    }
    Some(Model { label, known_as, mesh: Some(mesh), surfaces })
}

fn append(mesh: &mut Mesh, primitive: &Primitive, look: &Look, game_from_gltf: &Axes) {
    let first = mesh.vertices.len();
    for (position, normal) in primitive.positions.iter().zip(normals(primitive)) {
        let [position, normal] = [Vec3::from(*position), normal].map(|vector| vector.as_dvec3());
        mesh.vertices.push(
            [game_from_gltf.point(position), game_from_gltf.direction(normal)]
                .map(|vector| vector.as_vec3() + 0.0),
        );
    }
    let color = |vertex: usize| {
        let tint =
            look.color * primitive.colors.get(vertex).map_or(Vec4::ONE, |&color| color.into());
        let alpha =
            if look.flags & TRANSLUCENT == 0 { u8::MAX } else { (tint.w * 255.0).round() as u8 };
        [srgb_from_linear(tint.z), srgb_from_linear(tint.y), srgb_from_linear(tint.x), alpha]
    };
    for triangle in primitive.triangles.iter() {
        let mut polygon = Polygon {
            flags: look.flags,
            page: look.page.map_or(-1, i16::from),
            ..Polygon::default()
        };
        // The game's front faces are clockwise.
        for (corner, vertex) in triangle.iter().rev().map(|&vertex| vertex as usize).enumerate() {
            polygon.vertices[corner] = (first + vertex) as u16;
            polygon.colors[corner] = color(vertex);
            polygon.uvs[corner] = primitive
                .uvs
                .get(vertex)
                .copied()
                .filter(|uv| uv.iter().all(|value| value.is_finite()))
                .unwrap_or_default();
        }
        mesh.polygons.push(polygon);
    }
}

/// The primitive's own, or the mean of the faces around each vertex.
fn normals(primitive: &Primitive) -> Vec<Vec3> {
    let mut normals: Vec<Vec3> = primitive.normals.iter().map(|&normal| normal.into()).collect();
    if normals.is_empty() {
        normals.resize(primitive.positions.len(), Vec3::ZERO);
        for triangle in primitive.triangles.iter() {
            let [a, b, c] = triangle.map(|vertex| Vec3::from(primitive.positions[vertex as usize]));
            triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
        }
    }
    normals.into_iter().map(|normal| normal.normalize_or(Vec3::Y)).collect()
}
