//! A host's flat arrays turned into primitives: one per material, with equal corners welded.

use std::collections::{BTreeMap, HashMap};

use glam::Vec3;

use crate::scene::{Array, Influences, MaterialId, Mesh, Primitive};

/// A mesh as DCC tools hold it. Only `positions` and `triangles` are needed; the rest may be empty.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MeshArrays<'a> {
    /// May be empty.
    pub name: &'a str,
    /// x, y, z of each vertex.
    pub positions: &'a [f32],
    /// The vertex of each corner. If empty, each vertex is one corner.
    pub corners: &'a [u32],
    /// Three corners a triangle, counter-clockwise from the front.
    pub triangles: &'a [u32],
    /// The material of each triangle; negative for none.
    pub materials: &'a [i32],
    /// x, y, z of each corner.
    pub normals: &'a [f32],
    /// u, v of each corner, from the top left of the texture.
    pub uvs: &'a [f32],
    /// Linear R, G, B, A of each corner.
    pub colors: &'a [f32],
    /// Indices into the skin's joints, equally many for each vertex.
    pub joints: &'a [u16],
    /// The weight of each of `joints`; they need not sum to 1.
    pub weights: &'a [f32],
    /// x, y, z offsets of each vertex, morph target after morph target.
    pub morphs: &'a [f32],
}

impl MeshArrays<'_> {
    /// The mesh, or what is wrong with the arrays.
    pub(super) fn to_mesh(self) -> Result<Mesh, String> {
        self.check().map(|()| self.weld())
    }

    /// The mesh of arrays that have been checked.
    pub(super) fn weld(self) -> Mesh {
        let mut by_material = BTreeMap::<i32, Vec<[u32; 3]>>::new();
        for (index, triangle) in self.triangles.as_chunks().0.iter().enumerate() {
            by_material
                .entry(self.materials.get(index).map_or(-1, |&m| m.max(-1)))
                .or_default()
                .push(*triangle);
        }
        let primitives = by_material.into_iter().map(|(material, triangles)| Primitive {
            material: usize::try_from(material).ok().map(MaterialId),
            ..self.primitive(&triangles)
        });
        Mesh { name: self.name.to_owned(), primitives: primitives.collect() }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let vertices = self.positions.len() / 3;
        let corners = if self.corners.is_empty() { vertices } else { self.corners.len() };
        for (what, length, group) in [
            ("positions", self.positions.len(), 3),
            ("triangles", self.triangles.len(), 3),
            ("joints", self.joints.len(), vertices),
            ("morphs", self.morphs.len(), 3 * vertices),
        ] {
            if !length.is_multiple_of(group) {
                return Err(format!(
                    "has {length} numbers in {what}, which is no multiple of {group}"
                ));
            }
        }
        for (what, length, due, optional) in [
            ("normals", self.normals.len(), 3 * corners, true),
            ("uvs", self.uvs.len(), 2 * corners, true),
            ("colors", self.colors.len(), 4 * corners, true),
            ("materials", self.materials.len(), self.triangles.len() / 3, true),
            ("weights", self.weights.len(), self.joints.len(), false),
        ] {
            if length != due && !(optional && length == 0) {
                return Err(format!("has {length} numbers in {what}, but needs {due}"));
            }
        }
        for (what, indices, count) in
            [("vertex", self.corners, vertices), ("corner", self.triangles, corners)]
        {
            if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
                return Err(format!("refers to {what} {index}, but there are only {count}"));
            }
        }
        let numbers =
            [self.positions, self.normals, self.uvs, self.colors, self.weights, self.morphs];
        let mut named =
            ["positions", "normals", "uvs", "colors", "weights", "morphs"].into_iter().zip(numbers);
        let fault = named.find(|(_, numbers)| !numbers.iter().all(|number| number.is_finite()));
        fault.map_or(Ok(()), |(what, _)| Err(format!("has a number in {what} that is not finite")))
    }

    fn vertex(&self, corner: usize) -> usize {
        self.corners.get(corner).map_or(corner, |&vertex| vertex as usize)
    }

    fn primitive(&self, triangles: &[[u32; 3]]) -> Primitive {
        let (mut corners, mut known) = (Vec::new(), HashMap::new());
        let mut weld = |corner: u32| {
            let corner = corner as usize;
            let bits = (
                bits::<3>(self.normals, corner),
                bits::<2>(self.uvs, corner),
                bits::<4>(self.colors, corner),
            );
            *known.entry((self.vertex(corner), bits)).or_insert_with(|| {
                corners.push(corner);
                corners.len() as u32 - 1
            })
        };
        let triangles = triangles.iter().map(|triangle| triangle.map(&mut weld)).collect();
        let vertices: Vec<usize> = corners.iter().map(|&corner| self.vertex(corner)).collect();
        let unit = |normal: [f32; 3]| Vec3::from(normal).normalize_or(Vec3::Y).to_array();
        Primitive {
            positions: pick(self.positions, &vertices).collect(),
            normals: pick(self.normals, &corners).map(unit).collect(),
            uvs: pick(self.uvs, &corners).collect(),
            colors: pick(self.colors, &corners).collect(),
            influences: self.influences(&vertices),
            morphs: self
                .morphs
                .chunks(self.positions.len())
                .map(|morph| pick(morph, &vertices).collect())
                .collect(),
            triangles,
            ..Primitive::default()
        }
    }

    /// The heaviest joints come first, so that sets which no vertex needs fall away.
    fn influences(&self, vertices: &[usize]) -> Vec<Influences> {
        let each = self.joints.len() / (self.positions.len() / 3);
        let of = |&vertex: &usize| {
            let stored = (vertex * each..(vertex + 1) * each)
                .map(|slot| (self.joints[slot], self.weights[slot]));
            let mut used: Vec<(u16, f32)> = stored.filter(|(_, weight)| *weight > 0.0).collect();
            used.sort_by(|a, b| b.1.total_cmp(&a.1));
            let total: f32 = used.iter().map(|(_, weight)| weight).sum();
            used.iter_mut().for_each(|(_, weight)| *weight /= total);
            used
        };
        let all: Vec<Vec<(u16, f32)>> = vertices.iter().map(of).collect();
        let set = |set: usize| {
            let slots = |used: &Vec<_>| {
                [0, 1, 2, 3].map(|slot| used.get(4 * set + slot).copied().unwrap_or((0, 0.0)))
            };
            let joints: Array<_> =
                all.iter().map(|used| slots(used).map(|(joint, _)| joint)).collect();
            Influences {
                joints,
                weights: all.iter().map(|used| slots(used).map(|(_, weight)| weight)).collect(),
            }
        };
        (0..all.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4)).map(set).collect()
    }
}

/// Those rows of a flat array; none if it is empty.
fn pick<const N: usize>(numbers: &[f32], rows: &[usize]) -> impl Iterator<Item = [f32; N]> {
    rows.iter().filter_map(|&row| numbers.as_chunks().0.get(row).copied())
}

fn bits<const N: usize>(numbers: &[f32], row: usize) -> [u32; N] {
    numbers.as_chunks::<N>().0.get(row).map_or([0; N], |row| row.map(f32::to_bits))
}
