//! How much of the sky a mesh hides from its own vertices.
//!
//! All rays of one direction are parallel. Seen along it, each is a point and each triangle a flat
//! shape, so a grid of the points finds the rays that a triangle stops.

use std::f32::consts::PI;

use glam::{Mat3, UVec2, Vec2, Vec3};
use rayon::prelude::*;

use crate::formats::rvgl::binary::mesh::{Mesh, TRANSLUCENT};
use crate::formats::rvgl::model::Drawing;

/// Over the whole sphere; half of them leave any one face.
const DIRECTIONS: usize = 128;
/// A corner's rays start at these shares of the way to its triangle's middle, clear of the faces
/// that meet at the corner itself.
const INSETS: [f32; 2] = [0.15, 0.7];
/// And this share of the triangle's size above it.
const LIFT: f32 = 0.01;
/// What a probe counts for that sees no sky at all.
const BURIED_WEIGHT: f32 = 0.01;

/// Where the rays of one corner start.
struct Probe {
    vertex: usize,
    point: Vec3,
    normal: Vec3,
}

/// For each vertex, the share of the light around it that is stopped, from 0 to 1.
pub(super) fn of_vertices(mesh: &Mesh, drawing: &[Drawing]) -> Vec<f32> {
    let mut probes = Vec::new();
    let mut blockers = Vec::new();
    for (polygon, _) in mesh.polygons.iter().zip(drawing).filter(|(_, it)| **it != Drawing::Undrawn)
    {
        for corners in polygon.triangles() {
            let triangle @ [a, b, c] = corners.map(|corner| mesh.position(polygon, corner));
            let Some(normal) = (c - a).cross(b - a).try_normalize() else { continue };
            let middle = (a + b + c) / 3.0;
            for (&corner, point) in corners.iter().zip(triangle) {
                let vertex = polygon.vertices[corner].into();
                let lift = normal * LIFT * point.distance(middle);
                let points = INSETS.map(|inset| point.lerp(middle, inset) + lift);
                probes.extend(points.map(|point| Probe { vertex, point, normal }));
            }
            if polygon.flags & TRANSLUCENT == 0 {
                blockers.push(triangle);
            }
        }
    }
    let stopped: Vec<Vec<bool>> = (0..DIRECTIONS)
        .into_par_iter()
        .map(|it| stopped(&probes, &blockers, direction(it)))
        .collect();

    let directions: Vec<Vec3> = (0..DIRECTIONS).map(direction).collect();
    let mut vertices = vec![Mean::default(); mesh.vertices.len()];
    for (index, probe) in probes.iter().enumerate() {
        let mut lost = Mean::default();
        for (&direction, stopped) in directions.iter().zip(&stopped) {
            lost.add(f32::from(stopped[index]), probe.normal.dot(direction).max(0.0));
        }
        // Models are often built of shapes that stick in each other. A corner inside another shape
        // cannot be seen, and must not darken the rest of its face.
        vertices[probe.vertex].add(lost.value(), 1.0 - lost.value() + BURIED_WEIGHT);
    }
    vertices.into_iter().map(Mean::value).collect()
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f32,
    weight: f32,
}

impl Mean {
    fn add(&mut self, value: f32, weight: f32) {
        self.sum += value * weight;
        self.weight += weight;
    }

    fn value(self) -> f32 {
        self.sum / self.weight.max(f32::EPSILON)
    }
}

/// Spread evenly, on a Fibonacci spiral.
fn direction(index: usize) -> Vec3 {
    let height = 1.0 - (2 * index + 1) as f32 / DIRECTIONS as f32;
    let around = Vec2::from_angle(index as f32 * PI * (3.0 - 5.0_f32.sqrt()));
    (around * (1.0 - height * height).sqrt()).extend(height)
}

/// For each probe, whether its ray in this direction meets a triangle.
fn stopped(probes: &[Probe], triangles: &[[Vec3; 3]], direction: Vec3) -> Vec<bool> {
    let (across, up) = direction.any_orthonormal_pair();
    let view = Mat3::from_cols(across, up, direction).transpose();
    let points: Vec<Vec3> = probes.iter().map(|probe| view * probe.point).collect();
    let least = points.iter().fold(Vec2::MAX, |least, point| least.min(point.truncate()));
    let greatest = points.iter().fold(Vec2::MIN, |most, point| most.max(point.truncate()));
    let side = (points.len() / 4).isqrt().max(1);
    let scale = side as f32 / (greatest - least).max(Vec2::splat(f32::EPSILON));
    let cell =
        |at: Vec3| ((at.truncate() - least) * scale).as_uvec2().min(UVec2::splat(side as u32 - 1));

    let mut grid = vec![Vec::new(); side * side];
    for (index, &point) in points.iter().enumerate() {
        if probes[index].normal.dot(direction) > 0.0 {
            grid[cell(point).y as usize * side + cell(point).x as usize].push(index);
        }
    }
    let mut stopped = vec![false; probes.len()];
    for triangle in triangles {
        let seen @ [a, b, c] = triangle.map(|corner| view * corner);
        let (first, last) = (cell(a.min(b).min(c)), cell(a.max(b).max(c)));
        for row in first.y as usize..=last.y as usize {
            let cells = &grid[row * side..][first.x as usize..=last.x as usize];
            for &index in cells.iter().flatten() {
                stopped[index] = stopped[index] || lies_above(seen, points[index]);
            }
        }
    }
    stopped
}

/// Whether a triangle covers a point, seen from far along +Z.
fn lies_above(triangle: [Vec3; 3], point: Vec3) -> bool {
    let [a, b, c] = triangle.map(|corner| corner - point);
    let area = |from: Vec3, to: Vec3| from.truncate().perp_dot(to.truncate());
    let areas = Vec3::new(area(b, c), area(c, a), area(a, b));
    let weights = areas / areas.element_sum();
    weights.cmpge(Vec3::ZERO).all() && weights.dot(Vec3::new(a.z, b.z, c.z)) > 0.0
}
