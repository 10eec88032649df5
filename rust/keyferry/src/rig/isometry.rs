//! A pose without scale: all that a rigid part can do.

use std::ops::Mul;

use glam::{DAffine3, DQuat, DVec3};

use crate::scene::Transform;

/// A rotation, then a translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Isometry {
    pub(crate) translation: DVec3,
    pub(crate) rotation: DQuat,
}

impl Isometry {
    pub(crate) const IDENTITY: Self = Self::at(DVec3::ZERO);

    pub(crate) const fn at(translation: DVec3) -> Self {
        Self { translation, rotation: DQuat::IDENTITY }
    }

    #[inline]
    pub(crate) fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self { translation: -(rotation * self.translation), rotation }
    }

    pub(crate) fn lerp(self, to: Self, share: f64) -> Self {
        Self {
            translation: self.translation.lerp(to.translation, share),
            rotation: self.rotation.slerp(to.rotation, share),
        }
    }

    /// The farthest that the two poses put any point within `radius` apart: `|Δp| + 2r·sin(Δθ/2)`.
    #[inline]
    pub(crate) fn distance(&self, other: &Self, radius: f64) -> f64 {
        // From the chord between the quaternions, which unlike their dot product is precise near 0.
        let near =
            if self.rotation.dot(other.rotation) < 0.0 { -other.rotation } else { other.rotation };
        let chord = (self.rotation - near).length_squared();
        self.translation.distance(other.translation)
            + 2.0 * radius * (chord * (1.0 - chord / 4.0)).sqrt()
    }

    pub(crate) fn to_affine(self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.rotation, self.translation)
    }
}

impl Mul for Isometry {
    type Output = Self;

    #[inline]
    fn mul(self, inner: Self) -> Self {
        Self {
            translation: self.translation + self.rotation * inner.translation,
            rotation: self.rotation * inner.rotation,
        }
    }
}

impl From<Transform> for Isometry {
    /// Drops the scale.
    fn from(Transform { translation, rotation, .. }: Transform) -> Self {
        Self { translation, rotation }
    }
}

impl From<Isometry> for Transform {
    fn from(pose: Isometry) -> Self {
        Self::rigid(pose.translation, pose.rotation)
    }
}
