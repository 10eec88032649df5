//! A game's axes and unit, so that each format converts them in one place.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::Transform;

/// A change from one right-handed space to another whose axes are the same lines, renamed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Axes {
    /// A rotation of zeros and ones.
    turn: DMat3,
    /// New units per old unit.
    pub(crate) unit: f64,
}

impl Axes {
    /// From a +Z up space, such as Blender's, to glTF: `(x, y, z)` becomes `(x, z, -y)`.
    pub(crate) const FROM_Z_UP: Self = Self::new([DVec3::X, DVec3::NEG_Z, DVec3::Y], 1.0);

    /// `images` are where the old X, Y and Z axes point in the new space.
    pub(crate) const fn new(images: [DVec3; 3], unit: f64) -> Self {
        Self { turn: DMat3::from_cols(images[0], images[1], images[2]), unit }
    }

    /// The way back.
    pub(crate) fn inverse(&self) -> Self {
        Self { turn: self.turn.transpose(), unit: 1.0 / self.unit }
    }

    pub(crate) fn point(&self, point: DVec3) -> DVec3 {
        self.turn * point * self.unit
    }

    pub(crate) fn direction(&self, direction: DVec3) -> DVec3 {
        self.turn * direction
    }

    pub(crate) fn rotation(&self, rotation: DQuat) -> DQuat {
        DQuat::from_vec4(self.direction(rotation.xyz()).extend(rotation.w))
    }

    pub(crate) fn scale(&self, scale: DVec3) -> DVec3 {
        self.turn.abs() * scale
    }

    pub(crate) fn transform(&self, pose: &Transform) -> Transform {
        Transform {
            translation: self.point(pose.translation),
            rotation: self.rotation(pose.rotation),
            scale: self.scale(pose.scale),
        }
    }

    pub(crate) fn matrix(&self, matrix: &DAffine3) -> DAffine3 {
        DAffine3::from_mat3_translation(
            self.turn * matrix.matrix3 * self.turn.transpose(),
            self.point(matrix.translation),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converting_a_pose_and_a_point_commutes_with_moving_the_point() {
        let axes = Axes { unit: 0.01, ..Axes::FROM_Z_UP };
        let rotation = DQuat::from_scaled_axis(DVec3::new(0.4, 1.0, -0.3));
        let pose = Transform {
            translation: DVec3::new(1.0, 2.0, 3.0),
            rotation,
            scale: DVec3::new(2.0, 3.0, 5.0),
        };
        let point = DVec3::new(7.0, -1.0, 4.0);
        let expected = axes.point(pose.to_affine().transform_point3(point));
        for converted in [axes.transform(&pose).to_affine(), axes.matrix(&pose.to_affine())] {
            assert!(converted.transform_point3(axes.point(point)).abs_diff_eq(expected, 1e-12));
        }
        assert_eq!(Axes::FROM_Z_UP.point(point), DVec3::new(7.0, 4.0, 1.0));
    }
}
