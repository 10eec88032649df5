//! Translation, rotation and scale, and how to get them back out of a matrix.

use glam::{DAffine3, DMat3, DQuat, DVec3};

/// A pose in the parent's space: scale first, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// In metres.
    pub translation: DVec3,
    /// Unit length.
    pub rotation: DQuat,
    /// May be negative or 0.
    pub scale: DVec3,
}

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self =
        Self { translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE };

    /// A pose without scale.
    pub const fn rigid(translation: DVec3, rotation: DQuat) -> Self {
        Self { translation, rotation, scale: DVec3::ONE }
    }

    /// The same pose as a matrix.
    #[inline]
    pub fn to_affine(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    /// Splits a matrix, dropping any shear. A mirror goes to the X axis.
    pub fn from_affine(matrix: &DAffine3) -> Self {
        Self::from_affine_near(matrix, &Self::IDENTITY)
    }

    /// Splits a matrix so that a run of them stays continuous: the signs of the scale, the
    /// quaternion's hemisphere, and the direction of axes scaled to 0 all follow `previous`.
    pub(crate) fn from_affine_near(matrix: &DAffine3, previous: &Self) -> Self {
        let columns = [0, 1, 2].map(|axis| matrix.matrix3.col(axis));
        let mut signs = previous.scale.signum();
        if matrix.matrix3.determinant() * signs.element_product() < 0.0 {
            signs.x = -signs.x;
        }
        let rotation =
            orientation([0, 1, 2].map(|axis| columns[axis] * signs[axis]), previous.rotation);
        let scale = DVec3::from_array(columns.map(DVec3::length)) * signs;
        Self { translation: matrix.translation, rotation, scale }
    }

    /// Splits any matrix exactly, shear included, into an outer pose and an inner rotation:
    /// `matrix = outer · inner`, to be carried by two nested nodes. `previous` keeps a run
    /// continuous.
    pub(crate) fn from_sheared(matrix: &DAffine3, previous: &(Self, DQuat)) -> (Self, DQuat) {
        // One-sided Jacobi SVD: turn pairs of columns until all are at right angles. Starting from
        // the last answer and always taking the smaller turn keeps the axes from swapping places.
        let mut turn = previous.1.conjugate();
        for _ in 0..12 {
            for (a, b, about) in [(0, 1, DVec3::Z), (1, 2, DVec3::X), (2, 0, DVec3::Y)] {
                let turned = matrix.matrix3 * DMat3::from_quat(turn);
                let (u, v) = (turned.col(a), turned.col(b));
                if u.dot(v).abs() > 1e-13 * u.length() * v.length() {
                    let angle =
                        0.5 * (2.0 * u.dot(v) / (u.length_squared() - v.length_squared())).atan();
                    turn = (turn * DQuat::from_axis_angle(about, angle)).normalize();
                }
            }
        }
        (
            Self::from_affine_near(&(*matrix * DAffine3::from_quat(turn)), &previous.0),
            turn.conjugate(),
        )
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// The rotation whose axes point along `axes`, in `previous`'s hemisphere. Zero axes are filled in.
fn orientation(axes: [DVec3; 3], previous: DQuat) -> DQuat {
    let lengths = axes.map(DVec3::length_squared);
    let mut order = [0, 1, 2];
    // Longest first. Every sample of a host comes through here, so it is sorted without a call.
    for place in [0, 1, 0] {
        if lengths[order[place]] < lengths[order[place + 1]] {
            order.swap(place, place + 1);
        }
    }
    let [first, second, third] = order;
    let Some(longest) = axes[first].try_normalize() else { return previous };
    let rotation = match axes[second].reject_from_normalized(longest) {
        across if across.length() > 1e-12 * axes[first].length() => {
            let mut frame = [DVec3::ZERO; 3];
            (frame[first], frame[second]) = (longest, across.normalize());
            frame[third] = frame[(third + 1) % 3].cross(frame[(third + 2) % 3]);
            DQuat::from_mat3(&DMat3::from_cols(frame[0], frame[1], frame[2])).normalize()
        }
        _ => (DQuat::from_rotation_arc(previous * DVec3::AXES[first], longest) * previous)
            .normalize(),
    };
    if rotation.dot(previous) < 0.0 { -rotation } else { rotation }
}

/// Radians from one rotation to another. glam's `angle_between` goes through `acos`, which is too
/// coarse near 0.
pub(crate) fn angle_between(a: DQuat, b: DQuat) -> f64 {
    let between = a.conjugate() * b;
    2.0 * between.xyz().length().atan2(between.w.abs())
}

/// A turn about a unit axis. Fits and replays make millions of small ones, for which a series is
/// exact and much faster.
#[inline]
pub(crate) fn turn_about(axis: DVec3, radians: f64) -> DQuat {
    let (half, square) = (radians / 2.0, radians * radians / 4.0);
    if square > 0.01 {
        return DQuat::from_axis_angle(axis, radians);
    }
    let series = |terms: [f64; 4]| {
        1.0 + square * (terms[0] + square * (terms[1] + square * (terms[2] + square * terms[3])))
    };
    let sine = half * series([-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5_040.0, 1.0 / 362_880.0]);
    DQuat::from_vec4((axis * sine).extend(series([
        -1.0 / 2.0,
        1.0 / 24.0,
        -1.0 / 720.0,
        1.0 / 40_320.0,
    ])))
}

/// The turn from one rotation to another, as axis times radians in the axes of `from`.
#[inline]
pub(crate) fn shortest_turn(from: DQuat, to: DQuat) -> DVec3 {
    let between = from.conjugate() * to;
    let tangent = between.xyz() / between.w;
    match tangent.length_squared() {
        // The arc tangent's series, which at this size is within 1e-13.
        square @ ..1e-3 => {
            tangent * (2.0 - square * (2.0 / 3.0 - square * (2.0 / 5.0 - square * (2.0 / 7.0))))
        }
        _ => {
            let sine = between.xyz().length();
            between.xyz() * (2.0 * (sine / between.w).atan() / sine)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirrors_and_zero_scales_split_and_rebuild() {
        let rotation = DQuat::from_scaled_axis(DVec3::new(0.3, -1.1, 0.7));
        for scale in [[1.0, 2.0, 3.0], [1.0, -2.0, 3.0], [0.0, 2.0, 3.0], [0.0, 0.0, 3.0], [0.0; 3]]
        {
            let matrix =
                Transform { translation: DVec3::X, rotation, scale: scale.into() }.to_affine();
            assert!(
                Transform::from_affine(&matrix).to_affine().abs_diff_eq(matrix, 1e-12),
                "{scale:?}"
            );
        }
    }

    #[test]
    fn turns_agree_with_glam_on_both_sides_of_their_series() {
        let (axis, start) = (DVec3::new(2.0, -1.0, 2.0) / 3.0, DQuat::from_rotation_x(0.7));
        for radians in [0.0, 1e-9, -0.063, 0.064, 0.199, -0.201, 3.0] {
            let turn = DQuat::from_axis_angle(axis, radians);
            assert!(turn_about(axis, radians).abs_diff_eq(turn, 1e-15), "{radians}");
            assert!(
                shortest_turn(start, -(start * turn)).abs_diff_eq(axis * radians, 1e-13),
                "{radians}"
            );
        }
    }

    #[test]
    fn a_growing_shear_splits_exactly_and_without_jumps() {
        let mut previous = (Transform::IDENTITY, DQuat::IDENTITY);
        for step in 1..=50 {
            let slant = DVec3::new(0.02 * f64::from(step), 1.0, 0.01 * f64::from(step));
            let matrix = DAffine3::from_mat3(DMat3::from_cols(DVec3::X, slant, DVec3::Z));
            let (outer, inner) = Transform::from_sheared(&matrix, &previous);
            assert!((outer.to_affine() * DAffine3::from_quat(inner)).abs_diff_eq(matrix, 1e-10));
            assert!(step == 1 || angle_between(inner, previous.1) < 0.02);
            previous = (outer, inner);
        }
    }
}
