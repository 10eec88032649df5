//! Baked geometry as the game's meshes, not yet shaded.

use std::collections::HashMap;

use glam::{DVec3, IVec3, Vec2, Vec3, Vec4};

use super::materials::{Appearance, Look, Looks};
use super::request::Request;
use super::skeleton::Member;
use super::tiling::{self, Corner};
use crate::formats::rvgl::binary::mesh::{self, ANIMATED_TEXTURE, Mesh, Polygon, QUAD};
use crate::formats::rvgl::model::{Drawing, Model};
use crate::rig::Piece;
use crate::scene::axes::Axes;
use crate::scene::{Material, MaterialPose, NodeId, Primitive, Scene};

/// A flat triangle may need three vertices of its own.
const VERTICES_OF_FLAT: usize = 3;

/// The most vertices, and the most triangles, that one piece of these nodes may have.
pub(super) fn largest_piece(scene: &Scene, nodes: &[NodeId]) -> usize {
    let meshes = nodes.iter().filter_map(|&node| scene[node].mesh);
    let is_flat = |primitive: &Primitive| primitive.normals.is_empty();
    match meshes.flat_map(|mesh| &scene[mesh].primitives).any(is_flat) {
        true => mesh::LARGEST / VERTICES_OF_FLAT,
        false => mesh::LARGEST,
    }
}

/// How much of a model's [`mesh::LARGEST`] vertices or polygons a piece may take.
pub(super) fn size_of(piece: &Piece) -> usize {
    let triangles = piece.primitives.iter().map(|it| it.triangles.len()).sum();
    let vertices = piece.primitives.iter().map(|it| match it.normals.is_empty() {
        true => VERTICES_OF_FLAT * it.triangles.len(),
        false => it.positions.len(),
    });
    vertices.sum::<usize>().max(triangles)
}

/// One model of a member's pieces; `None` if it has none. Its vertices begin with those of the
/// pieces, in order, which the replay measures.
pub(super) fn model(request: &Request<'_>, member: &Member, looks: &Looks) -> Option<Model> {
    let scene = request.scene;
    let first = member.pieces.first()?.node;
    let extras = &request.node_settings[first.0].extras;
    let mut model =
        Model { label: scene.label(first), known_as: extras.model.clone(), ..Model::default() };
    if extras.placeholder == Some(true) && model.known_as.is_some() {
        return Some(model);
    }
    let time = super::flipbook::material_time(member);
    let mut builder = MeshBuilder::new(&member.pieces, request.axes.inverse());
    for piece in &member.pieces {
        let is_painted = is_painted(scene, piece.node);
        let is_drawn = super::materials::is_drawn(request, piece.node);
        let first_polygon = builder.drawing.len();
        for primitive in &piece.primitives {
            let material = primitive.material.filter(|_| is_drawn);
            let pose = match material {
                Some(id) => MaterialPose::at(&scene[id], id, request.clip, time),
                None => MaterialPose::rest(&Material::default()),
            };
            let look = &looks[&material];
            builder.add(primitive, look, &look.appearance(pose), is_painted);
        }
        if !is_drawn {
            builder.drawing[first_polygon..].fill(Drawing::Undrawn);
        }
        model.surfaces.resize(builder.mesh.polygons.len(), request.surface_of(piece.node));
    }
    Some(Model { mesh: Some(builder.mesh), drawing: builder.drawing, ..model })
}

/// Whether a node's mesh has vertex colours that vary.
fn is_painted(scene: &Scene, node: NodeId) -> bool {
    let mut primitives = scene[node].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives);
    primitives.any(|it| it.colors.iter().any(|color| color[..3] != it.colors[0][..3]))
}

struct MeshBuilder {
    game_from_gltf: Axes,
    mesh: Mesh,
    drawing: Vec<Drawing>,
    /// The vertex at which the next primitive's own begin.
    next: usize,
    /// The vertices that were added to those of the pieces, by position and rounded normal.
    added: HashMap<([u32; 3], IVec3), u16>,
}

impl MeshBuilder {
    /// Starts with the pieces' vertices. Those without a normal get it from their first triangle.
    fn new(pieces: &[Piece], game_from_gltf: Axes) -> Self {
        let mut builder = Self {
            game_from_gltf,
            mesh: Mesh::default(),
            drawing: Vec::new(),
            next: 0,
            added: HashMap::new(),
        };
        for point in pieces.iter().flat_map(Piece::points) {
            builder.mesh.vertices.push(builder.in_game(point, DVec3::ZERO));
        }
        builder
    }

    /// Primitives must come in the order of their pieces.
    fn add(
        &mut self,
        primitive: &Primitive,
        look: &Look,
        appearance: &Appearance,
        is_painted: bool,
    ) {
        let first_polygon = self.mesh.polygons.len();
        let [least, greatest] = appearance.area;
        for triangle in primitive.triangles.iter() {
            let vertices = triangle.map(|vertex| vertex as usize);
            let uvs = vertices.map(|it| primitive.uvs.get(it).map_or(Vec2::ZERO, |&uv| uv.into()));
            let colors =
                vertices.map(|it| primitive.colors.get(it).map_or(Vec4::ONE, |&c| c.into()));
            let is_shaded = look.is_shaded(appearance, uvs, is_painted);
            let moved = uvs.map(|uv| uv.as_dvec2() + appearance.uv_offset.as_dvec2());
            for part in tiling::triangles(look.axes, moved) {
                let mut polygon =
                    Polygon { flags: look.flags, page: appearance.page, ..Polygon::default() };
                // The game's front faces are clockwise.
                for (index, Corner { weights, uv }) in part.into_iter().rev().enumerate() {
                    let color = (0..3).map(|i| colors[i] * weights[i] as f32).sum();
                    polygon.vertices[index] = self.vertex(primitive, triangle, weights);
                    polygon.colors[index] = look.corner_color(appearance, color);
                    polygon.uvs[index] = (least + uv.as_vec2() * (greatest - least)).into();
                }
                self.mesh.polygons.push(polygon);
                self.drawing.push(if is_shaded { Drawing::Shaded } else { Drawing::Plain });
            }
        }
        self.next += primitive.positions.len();
        if look.flags & ANIMATED_TEXTURE != 0 {
            self.join_quads(first_polygon);
        }
    }

    /// The vertex at a point of a triangle, given by the weights of its corners.
    fn vertex(&mut self, primitive: &Primitive, triangle: &[u32; 3], weights: DVec3) -> u16 {
        let mixed = |values: &[[f32; 3]]| -> DVec3 {
            (0..3).map(|i| Vec3::from(values[triangle[i] as usize]).as_dvec3() * weights[i]).sum()
        };
        let normal = match primitive.normals.is_empty() {
            true => primitive.area_of(triangle),
            false => mixed(&primitive.normals),
        };
        let [position, normal] =
            self.in_game(mixed(&primitive.positions), normal.normalize_or(DVec3::Y));
        // Rounding lets the triangles of one plane share their vertices.
        let rounded = |normal: Vec3| (normal * 1000.0).round().as_ivec3();
        if let Some(corner) = DVec3::AXES.iter().position(|&axis| axis == weights) {
            let index = self.next + triangle[corner] as usize;
            let [_, stored] = &mut self.mesh.vertices[index];
            if *stored == Vec3::ZERO || rounded(*stored) == rounded(normal) {
                *stored = normal;
                return index as u16;
            }
        }
        let key = (position.to_array().map(f32::to_bits), rounded(normal));
        *self.added.entry(key).or_insert_with(|| {
            self.mesh.vertices.push([position, normal]);
            (self.mesh.vertices.len() - 1) as u16
        })
    }

    /// Adding 0 turns -0 into 0.
    fn in_game(&self, position: DVec3, normal: DVec3) -> [Vec3; 2] {
        let vectors = [self.game_from_gltf.point(position), self.game_from_gltf.direction(normal)];
        vectors.map(|vector| vector.as_vec3() + 0.0)
    }

    /// Makes quads again of the triangles from `first` on. A texture animation gives UVs corner by
    /// corner, so both halves of a quad would show the same half of the picture.
    fn join_quads(&mut self, first: usize) {
        let mut triangles = self.mesh.polygons.split_off(first).into_iter().peekable();
        while let Some(triangle) = triangles.next() {
            let quad = triangles.peek().and_then(|next| quad_of(&self.mesh, &triangle, next));
            triangles.next_if(|_| quad.is_some());
            self.mesh.polygons.push(quad.unwrap_or(triangle));
        }
        self.drawing.truncate(self.mesh.polygons.len());
    }
}

/// The quad that was split into these two triangles, by the game's order of corners or by
/// Blender's, which is the reverse.
fn quad_of(mesh: &Mesh, a: &Polygon, b: &Polygon) -> Option<Polygon> {
    let meet = |of_a: usize, of_b: usize| mesh.position(a, of_a) == mesh.position(b, of_b);
    let corners = if meet(0, 0) && meet(2, 1) {
        [(a, 0), (a, 1), (a, 2), (b, 2)]
    } else if meet(0, 1) && meet(2, 2) {
        [(b, 0), (a, 0), (a, 1), (a, 2)]
    } else {
        return None;
    };
    Some(Polygon {
        flags: a.flags | QUAD,
        page: a.page,
        vertices: corners.map(|(polygon, corner)| polygon.vertices[corner]),
        colors: corners.map(|(polygon, corner)| polygon.colors[corner]),
        uvs: corners.map(|(polygon, corner)| polygon.uvs[corner]),
    })
}
