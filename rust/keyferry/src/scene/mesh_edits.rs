//! The steps that get a primitive ready for a game. Each returns a new primitive.

use std::collections::HashMap;

use bytemuck::Pod;
use glam::{DAffine3, DMat3, DVec3, Vec3, Vec4};

use super::{Array, Influences, Primitive};

impl Primitive {
    /// A vertex's joints, each once, with weights that sum to 1. Empty if it has no weight at all.
    pub(crate) fn influences_of(&self, vertex: usize) -> Vec<(usize, f64)> {
        let mut merged: Vec<(usize, f64)> = Vec::new();
        let stored = self
            .influences
            .iter()
            .flat_map(|set| set.joints[vertex].into_iter().zip(set.weights[vertex]));
        for (joint, weight) in stored.filter(|(_, weight)| *weight > 0.0) {
            match merged.iter_mut().find(|(known, _)| *known == usize::from(joint)) {
                Some((_, sum)) => *sum += f64::from(weight),
                None => merged.push((joint.into(), weight.into())),
            }
        }
        normalized(merged)
    }

    /// The `most` heaviest joints of a vertex, heaviest first and the lower joint on a tie, with
    /// weights that sum to 1.
    pub(crate) fn heaviest_influences(&self, vertex: usize, most: usize) -> Vec<(usize, f64)> {
        let mut influences = self.influences_of(vertex);
        influences.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        influences.truncate(most);
        normalized(influences)
    }

    /// In the shape that these morph weights give it, and without morph targets.
    pub(crate) fn morphed(&self, weights: &[f32]) -> Self {
        let mut positions = self.positions.to_vec();
        for (offsets, &weight) in self.morphs.iter().zip(weights) {
            for (position, &offset) in positions.iter_mut().zip(offsets.iter()) {
                *position = (Vec3::from(*position) + weight * Vec3::from(offset)).into();
            }
        }
        Self { positions: positions.into(), morphs: Vec::new(), ..self.clone() }
    }

    /// Moved by `matrix`. A mirror turns its triangles round, so that their fronts stay outside.
    pub(crate) fn transformed(&self, matrix: &DAffine3) -> Self {
        let moved = self.transformed_by_vertex(|_| *matrix);
        if matrix.matrix3.determinant() < 0.0 { moved.turned_round() } else { moved }
    }

    /// With each vertex moved by a matrix of its own. The triangles stay as they are.
    pub(crate) fn transformed_by_vertex(&self, matrix_of: impl Fn(usize) -> DAffine3) -> Self {
        let matrices: Vec<DAffine3> = (0..self.positions.len()).map(matrix_of).collect();
        let each = |vectors: &Array<[f32; 3]>, moved: fn(&DAffine3, DVec3) -> DVec3| {
            let pairs = matrices.iter().zip(vectors.iter());
            pairs.map(|(matrix, &vector)| narrow(moved(matrix, widen(vector)))).collect()
        };
        let tangent = |(matrix, &tangent): (&DAffine3, &[f32; 4])| {
            let tangent = Vec4::from(tangent);
            let direction = matrix.transform_vector3(tangent.truncate().as_dvec3());
            let handedness = tangent.w * matrix.matrix3.determinant().signum() as f32;
            direction.normalize_or(DVec3::X).as_vec3().extend(handedness).to_array()
        };
        Self {
            positions: each(&self.positions, DAffine3::transform_point3),
            normals: each(&self.normals, |matrix, normal| moved_normal(&matrix.matrix3, normal)),
            tangents: matrices.iter().zip(self.tangents.iter()).map(tangent).collect(),
            morphs: self.morphs.iter().map(|it| each(it, DAffine3::transform_vector3)).collect(),
            ..self.clone()
        }
    }

    /// With the front and the back of every triangle swapped.
    pub(crate) fn turned_round(&self) -> Self {
        let triangles = self.triangles.iter().map(|&[a, b, c]| [a, c, b]).collect();
        Self { triangles, ..self.clone() }
    }

    /// Only these vertices, in this order, under `triangles`, which count in that order.
    pub(crate) fn select(&self, vertices: &[u32], triangles: Array<[u32; 3]>) -> Self {
        let influences = |set: &Influences| Influences {
            joints: pick(&set.joints, vertices),
            weights: pick(&set.weights, vertices),
        };
        Self {
            positions: pick(&self.positions, vertices),
            normals: pick(&self.normals, vertices),
            tangents: pick(&self.tangents, vertices),
            uvs: pick(&self.uvs, vertices),
            colors: pick(&self.colors, vertices),
            influences: self.influences.iter().map(influences).collect(),
            morphs: self.morphs.iter().map(|offsets| pick(offsets, vertices)).collect(),
            triangles,
            material: self.material,
        }
    }

    /// With a vertex of its own for each corner.
    pub(crate) fn unwelded(&self) -> Self {
        let firsts = (0..self.triangles.len() as u32).map(|triangle| 3 * triangle);
        self.select(self.triangles.as_flattened(), firsts.map(|i| [i, i + 1, i + 2]).collect())
    }

    /// With equal vertices stored once, in the order of their first use, and unused ones left out.
    pub(crate) fn welded(&self) -> Self {
        let mut kept = Vec::new();
        let mut by_content = HashMap::new();
        let mut numbers = vec![None; self.positions.len()];
        let mut number_of = |vertex: u32| {
            *numbers[vertex as usize].get_or_insert_with(|| {
                *by_content.entry(self.bytes_of(vertex as usize)).or_insert_with(|| {
                    kept.push(vertex);
                    kept.len() as u32 - 1
                })
            })
        };
        let triangles = self.triangles.iter().map(|corners| corners.map(&mut number_of)).collect();
        self.select(&kept, triangles)
    }

    /// Everything that is stored for one vertex.
    fn bytes_of(&self, vertex: usize) -> Vec<u8> {
        fn at<T: Pod>(values: &Array<T>, vertex: usize) -> &[u8] {
            values.get(vertex).map_or(&[], bytemuck::bytes_of)
        }
        let Self { positions, normals, tangents, uvs, colors, influences, morphs, .. } = self;
        let mut bytes = [
            at(positions, vertex),
            at(normals, vertex),
            at(tangents, vertex),
            at(uvs, vertex),
            at(colors, vertex),
        ]
        .concat();
        for set in influences {
            bytes.extend(at(&set.joints, vertex));
            bytes.extend(at(&set.weights, vertex));
        }
        for offsets in morphs {
            bytes.extend(at(offsets, vertex));
        }
        bytes
    }

    /// With normals. One that has none is flat, as glTF prescribes, which renumbers its vertices.
    pub(crate) fn with_normals(&self) -> Self {
        if !self.normals.is_empty() || self.triangles.is_empty() {
            return self.clone();
        }
        // Adding 0 turns -0 into 0, so that the faces of one plane share their vertices.
        let flat = |triangle| [narrow(self.area_of(triangle).normalize_or(DVec3::Y) + 0.0); 3];
        let normals = self.triangles.iter().flat_map(flat).collect();
        Self { normals, tangents: Array::default(), ..self.unwelded() }.welded()
    }

    /// A triangle's normal, twice as long as its area.
    pub(crate) fn area_of(&self, triangle: &[u32; 3]) -> DVec3 {
        let [a, b, c] = triangle.map(|vertex| widen(self.positions[vertex as usize]));
        (b - a).cross(c - a)
    }
}

/// Where a normal points once `matrix` has moved its surface. The cofactors are the inverse
/// transpose times the determinant, and exist for flattened shapes too.
pub(crate) fn moved_normal(matrix: &DMat3, normal: DVec3) -> DVec3 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = *matrix;
    let moved = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * normal;
    let outward = if matrix.determinant() < 0.0 { -moved } else { moved };
    outward.normalize_or(DVec3::Y)
}

fn normalized(mut influences: Vec<(usize, f64)>) -> Vec<(usize, f64)> {
    let total: f64 = influences.iter().map(|(_, weight)| weight).sum();
    for (_, weight) in &mut influences {
        *weight /= total;
    }
    influences
}

/// An empty array stays empty.
fn pick<T: Pod + Send>(values: &Array<T>, vertices: &[u32]) -> Array<T> {
    vertices.iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect()
}

fn widen(vector: [f32; 3]) -> DVec3 {
    Vec3::from(vector).as_dvec3()
}

fn narrow(vector: DVec3) -> [f32; 3] {
    vector.as_vec3().to_array()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A square on the floor, and a triangle that stands on its edge.
    fn step() -> Primitive {
        let positions = [[0, 0, 0], [0, 0, 1], [1, 0, 1], [1, 0, 0], [0, 1, 0], [9, 9, 9]];
        Primitive {
            positions: positions.into_iter().map(|p| p.map(|x: i8| x.into())).collect(),
            triangles: vec![[0, 1, 2], [0, 2, 3], [0, 3, 4]].into(),
            ..Primitive::default()
        }
    }

    #[test]
    fn a_primitive_without_normals_is_split_only_at_its_edges() {
        let flat = step().with_normals();
        assert_eq!(*flat.triangles, [[0, 1, 2], [0, 2, 3], [4, 5, 6]]);
        assert_eq!(flat.normals[..4], [[0.0, 1.0, 0.0]; 4]);
        assert_eq!(flat.normals[4..], [[0.0, 0.0, 1.0]; 3]);
    }

    #[test]
    fn normals_and_fronts_agree_after_a_mirror() {
        let mirror = DAffine3::from_scale(DVec3::new(2.0, -3.0, 1.0));
        let moved = step().with_normals().transformed(&mirror);
        assert_eq!(moved.normals[0], [0.0, -1.0, 0.0]);
        for triangle in moved.triangles.iter() {
            let normal = widen(moved.normals[triangle[0] as usize]);
            assert_eq!(moved.area_of(triangle).normalize(), normal);
        }
    }

    #[test]
    fn the_heaviest_joints_share_the_whole_weight() {
        let set = |joints, weights| Influences {
            joints: vec![joints].into(),
            weights: vec![weights].into(),
        };
        let influences = vec![set([5, 1, 2, 5], [1.0, 2.0, 1.0, 5.0]), set([0; 4], [0.0; 4])];
        let primitive = Primitive { influences, ..Primitive::default() };
        let heaviest = primitive.heaviest_influences(0, 2);
        assert_eq!([heaviest[0].0, heaviest[1].0], [5, 1]);
        assert!((heaviest[0].1 - 0.75).abs() < 1e-12 && (heaviest[1].1 - 0.25).abs() < 1e-12);
    }
}
