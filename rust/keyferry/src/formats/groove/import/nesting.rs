//! An actor's matrix as the poses of nested nodes, since one node can neither shear nor turn about
//! a pivot.

use std::f64::consts::FRAC_PI_4;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::formats::groove::bound::Mover;
use crate::formats::groove::definition::Action;
use crate::formats::groove::playback::{Deformation, Effect, Moment, slant_axis};
use crate::scene::Transform;

/// Shear in a stored matrix that is only the rounding of its numbers.
const ROUNDING: f64 = 1e-5;

pub(super) struct Nesting {
    pub(super) mover: Mover,
    /// Metres in a game unit.
    pub(super) unit: f64,
    /// The axes along which it ever slants. Each takes a node.
    slants: Vec<usize>,
}

impl Nesting {
    pub(super) fn new(mover: Mover, unit: f64) -> Self {
        let slant = |effect: Effect| match (effect, mover.groove.action()?) {
            (Effect::Warp(axis), Action::Warp { percent, .. }) if axis != slant_axis(*percent) => {
                Some(axis)
            }
            _ => None,
        };
        let slants =
            mover.groove.parameters().into_iter().filter_map(|parameter| slant(parameter.effect));
        let slants = slants.filter(|&axis| mover.size[axis] != 0.0).collect();
        Self { mover, unit, slants }
    }

    /// The pose of each node, outermost first, in metres. Their number is the same at every moment.
    pub(super) fn poses(&self, moment: Moment<'_>) -> Vec<Transform> {
        let Mover { groove, rest, size } = &self.mover;
        let mut poses = match groove.action() {
            Some(action) => self.deformed(&action.deformation(*size, moment)),
            None if groove.discards_rest() => vec![Transform::IDENTITY],
            None => split(rest.matrix3),
        };
        poses[0].translation =
            (groove.position(rest.translation, moment) + groove.pivot()) * self.unit;
        if groove.pivot() != DVec3::ZERO {
            poses.push(Transform::rigid(-groove.pivot() * self.unit, DQuat::IDENTITY));
        }
        poses
    }

    /// Slants along two axes are split one by one. The axes of their joint stretch would swing
    /// about wildly whenever both pass through 0; those of one slant always lie near the
    /// diagonals of its plane.
    fn deformed(&self, deformation: &Deformation) -> Vec<Transform> {
        let (mut poses, mut turn, by) = (Vec::new(), deformation.turn, deformation.slant_axis);
        for &axis in &self.slants {
            let diagonal = DQuat::from_axis_angle(DVec3::AXES[3 - axis - by], FRAC_PI_4);
            let slant = Deformation {
                slant: DVec3::AXES[axis] * deformation.slant,
                slant_axis: by,
                ..Deformation::NONE
            };
            let unslanted = (Transform::rigid(DVec3::ZERO, diagonal), diagonal.conjugate());
            let (outer, inner) =
                Transform::from_sheared(&DAffine3::from_mat3(slant.matrix()), &unslanted);
            poses.push(Transform { rotation: turn * outer.rotation, ..outer });
            turn = inner;
        }
        poses.push(Transform {
            translation: DVec3::ZERO,
            rotation: turn,
            scale: deformation.scale,
        });
        poses
    }
}

/// A constant matrix as one pose, or as two if it shears.
fn split(matrix: DMat3) -> Vec<Transform> {
    let matrix = DAffine3::from_mat3(matrix);
    let plain = Transform::from_affine(&matrix);
    if plain.to_affine().abs_diff_eq(matrix, ROUNDING * plain.scale.abs().max_element()) {
        return vec![plain];
    }
    let (outer, inner) = Transform::from_sheared(&matrix, &(Transform::IDENTITY, DQuat::IDENTITY));
    vec![outer, Transform::rigid(DVec3::ZERO, inner)]
}
