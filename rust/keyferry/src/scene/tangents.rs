//! Tangents that follow the UVs, by MikkTSpace, which is what normal maps are baked for.

use bevy_mikktspace::{Geometry, TangentSpace};
use glam::Vec3;

use super::Primitive;

impl Primitive {
    /// With normals and tangents. Making either renumbers the vertices.
    pub(crate) fn with_tangents(&self) -> Self {
        let source = self.with_normals();
        if !source.tangents.is_empty() || source.triangles.is_empty() {
            return source;
        }
        let across = |&normal: &[f32; 3]| {
            let normal = Vec3::from(normal).normalize_or(Vec3::Y);
            normal.any_orthonormal_vector().extend(1.0).to_array()
        };
        if source.uvs.is_empty() {
            return Self { tangents: source.normals.iter().map(across).collect(), ..source };
        }
        let primitive = source.unwelded();
        let tangents = primitive.normals.iter().map(across).collect();
        let mut corners = Corners { primitive, tangents };
        bevy_mikktspace::generate_tangents(&mut corners).expect("its error type has no values");
        Self { tangents: corners.tangents.into(), ..corners.primitive }.welded()
    }
}

/// An unwelded primitive, and the tangent of each of its corners.
struct Corners {
    primitive: Primitive,
    tangents: Vec<[f32; 4]>,
}

impl Geometry for Corners {
    fn num_faces(&self) -> usize {
        self.primitive.triangles.len()
    }

    fn num_vertices_of_face(&self, _face: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.primitive.positions[3 * face + corner]
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.primitive.normals[3 * face + corner]
    }

    /// A normal map's green points up the picture, and our V points down.
    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let [u, v] = self.primitive.uvs[3 * face + corner];
        [u, 1.0 - v]
    }

    /// A corner whose UVs give no direction keeps the tangent that it started with.
    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        if let Some(space) = space.filter(|space| Vec3::from(space.tangent()).is_normalized()) {
            self.tangents[3 * face + corner] = space.tangent_encoded();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tangents_point_along_u_and_a_mirrored_picture_is_left_handed() {
        let facing_z = |uvs: [[f32; 2]; 3]| Primitive {
            positions: vec![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]].into(),
            uvs: uvs.to_vec().into(),
            triangles: vec![[0, 1, 2]].into(),
            ..Primitive::default()
        };
        let upright = facing_z([[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]]).with_tangents();
        assert_eq!(*upright.tangents, [[1.0, 0.0, 0.0, 1.0]; 3]);
        let mirrored = facing_z([[1.0, 1.0], [0.0, 1.0], [1.0, 0.0]]).with_tangents();
        assert_eq!(*mirrored.tangents, [[-1.0, 0.0, 0.0, -1.0]; 3]);
    }
}
