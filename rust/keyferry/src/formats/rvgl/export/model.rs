//! Baked geometry as the game's meshes.

use std::collections::HashMap;

use glam::{Vec3, Vec4};

use super::brief::Brief;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::binary::mesh::{
    DOUBLE_SIDED, Mesh, NO_ENVIRONMENT_MAP, Polygon, QUAD, TRANSLUCENT,
};
use crate::formats::rvgl::codes::TRACK_CONFLICT;
use crate::formats::rvgl::options::{self, MaterialExtras};
use crate::formats::rvgl::track::{Model, Pages, Wish};
use crate::rig::Piece;
use crate::scene::axes::Axes;
use crate::scene::{Alpha, Material, MaterialId, Primitive};
use crate::texture::srgb_from_linear;

/// What a material gives its polygons.
#[derive(Clone, Copy, Debug)]
pub(super) struct Look {
    page: Option<u8>,
    flags: u16,
    color: Vec4,
}

pub(super) type Looks = HashMap<Option<MaterialId>, Look>;

/// The look of each material in the clip's cast. Textures that the track lacks are added to its
/// pages.
pub(super) fn looks(
    brief: &Brief<'_>,
    pages: &mut Pages,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Looks, Refused> {
    let (scene, plain, mut looks) = (brief.scene, Material::default(), Looks::new());
    for id in brief
        .cast
        .iter()
        .filter_map(|&node| scene[node].mesh)
        .flat_map(|mesh| &scene[mesh].primitives)
        .map(|primitive| primitive.material)
    {
        if looks.contains_key(&id) {
            continue;
        }
        let material = id.map_or(&plain, |id| &scene[id]);
        let remembered: MaterialExtras =
            options::load(&material.extras, || material.name.clone(), log);
        let flags = remembered.flags.unwrap_or(NO_ENVIRONMENT_MAP)
            & !(QUAD | DOUBLE_SIDED | TRANSLUCENT)
            | if material.double_sided { DOUBLE_SIDED } else { 0 }
            | if material.alpha == Alpha::Blend { TRANSLUCENT } else { 0 };
        // A page that was missing on import has no picture in the scene, only its number.
        let page = match material.texture {
            Some(image) => pages.page_of(scene, image, material.alpha, remembered.page, cx, log)?,
            None => remembered.page.inspect(|&page| {
                if !matches!(brief.wish, Wish::Home(_)) {
                    let message = format!(
                        "{:?} was imported without its texture, and shows this track's page {page}",
                        material.name
                    );
                    log.push(
                        TRACK_CONFLICT
                            .with(message)
                            .help("give the material a picture, or copy the page into this track"),
                    );
                }
            }),
        };
        looks.insert(id, Look { page, flags, color: material.color.into() });
    }
    Ok(looks)
}

/// One model of all `pieces`, with their vertices in order. `None` if there are none.
pub(super) fn model(brief: &Brief<'_>, pieces: &[Piece], looks: &Looks) -> Option<Model> {
    let first = pieces.first()?.node;
    let extras = &brief.notes[first.0].extras;
    let (label, known_as) = (brief.scene.label(first), extras.model.clone());
    if extras.placeholder == Some(true) && known_as.is_some() {
        return Some(Model { label, known_as, mesh: None, surfaces: Vec::new() });
    }
    let (mut mesh, mut surfaces) = (Mesh::default(), Vec::new());
    for piece in pieces {
        let settings = brief.settings.clone().or(&brief.notes[piece.node.0].settings);
        let collides = settings.collision.unwrap_or(settings.surface.is_some());
        for primitive in &piece.primitives {
            append(&mut mesh, primitive, &looks[&primitive.material], &brief.axes.inverse());
        }
        surfaces
            .resize(mesh.polygons.len(), collides.then(|| settings.surface.unwrap_or_default()));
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
