//! From posed meshes to lit triangles on the screen.

use glam::{DMat3, DVec2, DVec3, Vec2, Vec3, Vec4};

use super::Camera;
use super::surface::{Surface, srgb};
use crate::scene::body::Body;
use crate::scene::{NodeId, Pose, Primitive, Scene, moved_normal};

/// Towards the light, in the view's axes: above the camera's left shoulder.
const LIGHT: DVec3 = DVec3::new(-0.36, 0.68, 0.64);
/// How bright a surface is that the light only grazes. One that faces it has its full colour.
const GRAZED: f64 = 0.62;

/// One node's mesh.
pub(super) struct Part<'a> {
    pub(super) is_scenery: bool,
    primitives: &'a [Primitive],
    body: Body,
    /// The sRGB colour of each of the body's points.
    tints: Vec<Vec4>,
}

/// A triangle as the screen has it.
pub(super) struct Triangle<'a> {
    pub(super) corners: [Corner; 3],
    pub(super) surface: &'a Surface<'a>,
    pub(super) is_scenery: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Corner {
    /// In samples from the top left.
    pub(super) place: DVec2,
    /// How much perspective shrinks things here.
    pub(super) shrink: f32,
    /// Along the camera's axis.
    pub(super) distance: f32,
    /// The vertex colour, times the light.
    pub(super) tint: Vec4,
    pub(super) uv: Vec2,
}

/// A corner before it is projected.
#[derive(Clone, Copy)]
struct Vertex {
    seen: DVec3,
    tint: Vec4,
    uv: Vec2,
}

impl<'a> Part<'a> {
    pub(super) fn new(scene: &'a Scene, node: NodeId, is_scenery: bool) -> Self {
        let primitives = scene[node].mesh.map_or(&[][..], |mesh| &scene[mesh].primitives);
        let tints = primitives.iter().flat_map(|primitive| {
            let tint = |vertex| primitive.colors.get(vertex).map_or(Vec4::ONE, |&it| srgb(it));
            (0..primitive.positions.len()).map(tint)
        });
        Self { is_scenery, primitives, body: Body::of(scene, node), tints: tints.collect() }
    }

    /// Overwrites `points` with its vertices in the world, or with none while it is hidden.
    pub(super) fn place(&self, pose: &Pose, points: &mut Vec<DVec3>) {
        if pose.visible[self.body.node] { self.body.place(pose, points) } else { points.clear() }
    }

    /// Appends the triangles that face the camera. The last of `surfaces` stands for no material.
    pub(super) fn project<'s>(
        &self,
        pose: &Pose,
        camera: &Camera,
        samples: u32,
        surfaces: &'s [Surface<'s>],
        triangles: &mut Vec<Triangle<'s>>,
    ) {
        let mut seen = Vec::new();
        self.place(pose, &mut seen);
        if seen.is_empty() {
            return;
        }
        seen.iter_mut().for_each(|point| *point = camera.see(*point));
        // A mirror turns the order of the corners round, and the front stays the front.
        let is_mirrored = self.body.matrix(0, pose).matrix3.determinant() < 0.0;
        let mut first = 0;
        for primitive in self.primitives {
            let surface = &surfaces[primitive.material.map_or(surfaces.len() - 1, |id| id.0)];
            let normals = if surface.is_lit {
                self.normals(primitive, first, pose, camera)
            } else {
                Vec::new()
            };
            for triangle in primitive.triangles.iter() {
                let indices = triangle.map(|index| index as usize);
                let [a, b, c] = indices.map(|index| seen[first + index]);
                let flat = (b - a).cross(c - a) * if is_mirrored { -1.0 } else { 1.0 };
                let to_camera = if camera.near.is_some() { -a } else { DVec3::Z };
                let side = flat.dot(to_camera).signum();
                if side < 0.0 && !surface.is_double_sided {
                    continue;
                }
                let vertex = |index: usize| {
                    let normal = normals.get(index).copied().unwrap_or(flat) * side;
                    let light = if surface.is_lit { light_on(normal) } else { 1.0 };
                    Vertex {
                        seen: seen[first + index],
                        tint: self.tints[first + index] * Vec3::splat(light).extend(1.0),
                        uv: primitive.uvs.get(index).map_or(Vec2::ZERO, |&uv| uv.into()),
                    }
                };
                clip(indices.map(vertex), camera, |vertices| {
                    let corners = vertices.map(|vertex| vertex.projected(camera, samples));
                    triangles.push(Triangle { corners, surface, is_scenery: self.is_scenery });
                });
            }
            first += primitive.positions.len();
        }
    }

    /// In the view's axes, of the primitive whose points begin at `first`; none if it has none.
    fn normals(
        &self,
        primitive: &Primitive,
        first: usize,
        pose: &Pose,
        camera: &Camera,
    ) -> Vec<DVec3> {
        let matrix_of = |point: usize| -> DMat3 {
            camera.view_from_world * self.body.matrix(point, pose).matrix3
        };
        let shared = self.body.influences.is_empty().then(|| matrix_of(0));
        let turned = |(index, &normal): (usize, &[f32; 3])| {
            let matrix = shared.unwrap_or_else(|| matrix_of(first + index));
            moved_normal(&matrix, Vec3::from(normal).as_dvec3())
        };
        primitive.normals.iter().enumerate().map(turned).collect()
    }
}

fn light_on(normal: DVec3) -> f32 {
    let facing = normal.normalize_or_zero().dot(LIGHT);
    // The far side still varies a little, so that its shape shows.
    let range = if facing > 0.0 { 1.0 - GRAZED } else { GRAZED / 3.0 };
    (GRAZED + range * facing) as f32
}

/// Gives `draw` the triangles that remain when what is too near, or behind the camera, is cut off.
fn clip(vertices: [Vertex; 3], camera: &Camera, mut draw: impl FnMut([Vertex; 3])) {
    let beyond = |vertex: &Vertex| camera.near.map_or(1.0, |near| -vertex.seen.z - near);
    if vertices.iter().all(|vertex| beyond(vertex) >= 0.0) {
        return draw(vertices);
    }
    let mut polygon = Vec::new();
    for (index, from) in vertices.iter().enumerate() {
        let to = &vertices[(index + 1) % 3];
        if beyond(from) >= 0.0 {
            polygon.push(*from);
        }
        if (beyond(from) >= 0.0) != (beyond(to) >= 0.0) {
            polygon.push(from.toward(to, beyond(from) / (beyond(from) - beyond(to))));
        }
    }
    for last in 2..polygon.len() {
        draw([polygon[0], polygon[last - 1], polygon[last]]);
    }
}

impl Vertex {
    fn toward(&self, other: &Self, share: f64) -> Self {
        Self {
            seen: self.seen.lerp(other.seen, share),
            tint: self.tint.lerp(other.tint, share as f32),
            uv: self.uv.lerp(other.uv, share as f32),
        }
    }

    fn projected(self, camera: &Camera, samples: u32) -> Corner {
        let (pixel, shrink) = camera.project(self.seen);
        Corner {
            place: pixel * f64::from(samples),
            shrink: shrink as f32,
            distance: -self.seen.z as f32,
            tint: self.tint,
            uv: self.uv,
        }
    }
}
