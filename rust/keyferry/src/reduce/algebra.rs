//! Vectors, quaternions and matrices of [`Lanes`].

use std::ops::{Add, Mul, Sub};

use glam::{DMat3, DVec3};

use super::lanes::Lanes;

/// Quaternions whose product is at least this are close enough for the series of
/// [`Quaternion::slerp`].
const NARROW_ARC: f64 = 0.95;

#[derive(Clone, Copy)]
pub(super) struct Vector<L>(pub(super) [L; 3]);

/// x, y, z, w. A translation or scale is one with 0 for `w`, so that all keys have one shape.
#[derive(Clone, Copy)]
pub(super) struct Quaternion<L>(pub(super) [L; 4]);

/// By columns.
#[derive(Clone, Copy)]
pub(super) struct Matrix<L>(pub(super) [Vector<L>; 3]);

impl<L: Lanes> Vector<L> {
    /// `vector` in as many lanes as `like` has.
    #[inline(always)]
    pub(super) fn constant(like: L, vector: DVec3) -> Self {
        Self([like.constant(vector.x), like.constant(vector.y), like.constant(vector.z)])
    }

    #[inline(always)]
    pub(super) fn dot(self, other: Self) -> L {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline(always)]
    pub(super) fn cross(self, Self([u, v, w]): Self) -> Self {
        let [x, y, z] = self.0;
        Self([y * w - z * v, z * u - x * w, x * v - y * u])
    }

    #[inline(always)]
    pub(super) fn length(self) -> L {
        self.dot(self).sqrt()
    }

    /// Component by component.
    #[inline(always)]
    pub(super) fn scaled(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] * x, self.0[1] * y, self.0[2] * z])
    }

    /// The size of its largest component.
    #[inline(always)]
    pub(super) fn largest(self) -> L {
        self.0[0].abs().max(self.0[1].abs()).max(self.0[2].abs())
    }
}

impl<L: Lanes> Quaternion<L> {
    #[inline(always)]
    pub(super) fn xyz(self) -> Vector<L> {
        Vector([self.0[0], self.0[1], self.0[2]])
    }

    #[inline(always)]
    pub(super) fn dot(self, other: Self) -> L {
        self.xyz().dot(other.xyz()) + self.0[3] * other.0[3]
    }

    /// One without length becomes the identity.
    #[inline(always)]
    pub(super) fn normalized(self) -> Self {
        let square = self.dot(self);
        // Stored rotations are off by their rounding alone, and there a series needs no root.
        let (excess, small) = (square + -1.0, square.constant(2e-4));
        let nearly = self * (excess * (excess * 0.375 + -0.5) + 1.0);
        if !small.any_below(excess.abs()) {
            return nearly;
        }
        let (zero, one) = (square.constant(0.0), square.constant(1.0));
        let exact =
            zero.pick_below(square, self * (one / square.sqrt()), Self([zero, zero, zero, one]));
        small.pick_below(excess.abs(), exact, nearly)
    }

    #[inline(always)]
    pub(super) fn rotate(self, vector: Vector<L>) -> Vector<L> {
        let twice = self.xyz().cross(vector + vector);
        vector + twice * self.0[3] + self.xyz().cross(twice)
    }

    #[inline(always)]
    pub(super) fn rotate_back(self, vector: Vector<L>) -> Vector<L> {
        let twice = (vector + vector).cross(self.xyz());
        vector + twice * self.0[3] + twice.cross(self.xyz())
    }

    /// The small turn from here to `other`, as a rotation vector in the axes of this one.
    #[inline(always)]
    pub(super) fn turn_to(self, other: Self) -> Vector<L> {
        let half =
            other.xyz() * self.0[3] - self.xyz() * other.0[3] + other.xyz().cross(self.xyz());
        half * (self.dot(other).sign() * 2.0)
    }

    #[inline(always)]
    pub(super) fn lerp(self, to: Self, share: L) -> Self {
        self + (to - self) * share
    }

    /// Along the shorter arc.
    ///
    /// The weights `sin(uθ) / sin θ` are the first `TERMS` of a power series in `cos θ - 1`, each
    /// less than a fortieth of the one before. Wide arcs are halved until that is so, which needs
    /// no sine from a system library, whose last digit differs between machines.
    #[inline(always)]
    pub(super) fn slerp<const TERMS: usize>(self, to: Self, mut share: L) -> Self {
        let (one, narrow) = (share.constant(1.0), share.constant(NARROW_ARC));
        let product = self.dot(to);
        let (mut from, mut to, mut cosine) = (self, to * product.sign(), product.abs());
        // Three halvings narrow even a right angle enough.
        for _ in 0..3 {
            if !cosine.any_below(narrow) {
                break;
            }
            let half = share.constant(0.5);
            let halved = ((cosine + 1.0) * 0.5).sqrt();
            let middle = (from + to) * (half / halved);
            from = cosine.pick_below(narrow, share.pick_below(half, from, middle), from);
            to = cosine.pick_below(narrow, share.pick_below(half, middle, to), to);
            let doubled = share.if_below(half, share * 2.0, share * 2.0 - one);
            share = cosine.if_below(narrow, doubled, share);
            cosine = cosine.if_below(narrow, halved, cosine);
        }
        let rest = one - share;
        let (mut before, mut after) = (one, one);
        for term in (1..TERMS + 1).rev() {
            let term = term as f64;
            let factor = (cosine - one) * (1.0 / (term * (2.0 * term + 1.0)));
            before = before * ((rest * rest + -term * term) * factor) + one;
            after = after * ((share * share + -term * term) * factor) + one;
        }
        from * (before * rest) + to * (after * share)
    }
}

/// [`Lanes::if_below`] for whole quaternions.
pub(super) trait Pick: Lanes {
    #[inline(always)]
    fn pick_below(
        self,
        limit: Self,
        Quaternion(then): Quaternion<Self>,
        Quaternion(otherwise): Quaternion<Self>,
    ) -> Quaternion<Self> {
        Quaternion([
            self.if_below(limit, then[0], otherwise[0]),
            self.if_below(limit, then[1], otherwise[1]),
            self.if_below(limit, then[2], otherwise[2]),
            self.if_below(limit, then[3], otherwise[3]),
        ])
    }
}

impl<L: Lanes> Pick for L {}

impl<L: Lanes> Matrix<L> {
    /// `matrix` in as many lanes as `like` has.
    #[inline(always)]
    pub(super) fn constant(like: L, matrix: &DMat3) -> Self {
        Self([
            Vector::constant(like, matrix.x_axis),
            Vector::constant(like, matrix.y_axis),
            Vector::constant(like, matrix.z_axis),
        ])
    }

    /// Scales, then turns by a unit quaternion.
    #[inline(always)]
    pub(super) fn from_rotation_scale(rotation: Quaternion<L>, Vector(scale): Vector<L>) -> Self {
        let [x, y, z, w] = rotation.0;
        let (x2, y2, z2, one) = (x + x, y + y, z + z, x.constant(1.0));
        let (xx, xy, xz, yy, yz, zz) = (x * x2, x * y2, x * z2, y * y2, y * z2, z * z2);
        let (wx, wy, wz) = (w * x2, w * y2, w * z2);
        Self([
            Vector([one - (yy + zz), xy + wz, xz - wy]) * scale[0],
            Vector([xy - wz, one - (xx + zz), yz + wx]) * scale[1],
            Vector([xz + wy, yz - wx, one - (xx + yy)]) * scale[2],
        ])
    }

    /// No vector grows by more than this factor.
    ///
    /// It is the lesser of two bounds on the largest eigenvalue of `MᵀM`. That of Wolkowicz and
    /// Styan is exact for a rotation with uniform scale, and at most 16 % over. The other is exact
    /// where the determinant is 0, as it is for the difference of two rotations.
    #[inline(always)]
    pub(super) fn stretch(self) -> L {
        let [a, b, c] = self.0;
        let diagonal = Vector([a.dot(a), b.dot(b), c.dot(c)]);
        let across = Vector([a.dot(b), b.dot(c), c.dot(a)]);
        let mean = (diagonal.0[0] + diagonal.0[1] + diagonal.0[2]) * (1.0 / 3.0);
        let off = diagonal - Vector([mean; 3]);
        let spread = off.dot(off) + across.dot(across) * 2.0;
        let general = mean + (spread * (2.0 / 3.0)).sqrt();

        let volume = a.dot(b.cross(c));
        let lesser_two = volume * volume / (mean + f64::MIN_POSITIVE);
        let flat = mean * 1.5 + (spread * 0.5 - mean * mean * 0.75 + lesser_two).abs().sqrt();
        general.min(flat).sqrt()
    }

    /// A rougher and quicker [`Matrix::stretch`] (the Frobenius norm).
    #[inline(always)]
    pub(super) fn norm(self) -> L {
        let [a, b, c] = self.0;
        (a.dot(a) + b.dot(b) + c.dot(c)).sqrt()
    }
}

/// [`Matrix::stretch`] of one matrix.
pub(super) fn stretch(matrix: &DMat3) -> f64 {
    Matrix::constant(0.0, matrix).stretch()
}

macro_rules! elementwise {
    ($($kind:ident $indices:tt: $operator:ident $method:ident;)*) => {$(
        elementwise!(@one $kind $indices $operator $method);
    )*};
    (@one $kind:ident [$($index:literal)*] $operator:ident $method:ident) => {
        impl<L: Lanes> $operator for $kind<L> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self([$(self.0[$index].$method(other.0[$index])),*])
            }
        }
    };
}

elementwise! {
    Vector [0 1 2]: Add add;
    Vector [0 1 2]: Sub sub;
    Quaternion [0 1 2 3]: Add add;
    Quaternion [0 1 2 3]: Sub sub;
    Matrix [0 1 2]: Sub sub;
}

impl<L: Lanes> Mul<L> for Vector<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: L) -> Self {
        self.scaled(Self([factor; 3]))
    }
}

impl<L: Lanes> Mul<L> for Quaternion<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: L) -> Self {
        let [x, y, z, w] = self.0;
        Self([x * factor, y * factor, z * factor, w * factor])
    }
}

impl<L: Lanes> Mul<Vector<L>> for Matrix<L> {
    type Output = Vector<L>;
    #[inline(always)]
    fn mul(self, Vector([x, y, z]): Vector<L>) -> Vector<L> {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }
}

impl<L: Lanes> Mul for Matrix<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, Self([a, b, c]): Self) -> Self {
        Self([self * a, self * b, self * c])
    }
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, DVec4};

    use super::*;

    #[test]
    fn the_series_is_spherical_interpolation_up_to_half_a_turn() {
        for angle in [2e-4, 0.4, 1.6, std::f64::consts::PI - 0.001] {
            for share in [0.0, 0.3, 0.5, 0.9] {
                let to = Quaternion((-DQuat::from_rotation_x(angle)).to_array());
                let blend = Quaternion(DQuat::IDENTITY.to_array()).slerp::<5>(to, share);
                let wanted = DQuat::from_rotation_x(share * angle);
                assert!(DVec4::from(blend.0).abs_diff_eq(wanted.into(), 1e-11), "{angle} {share}");
            }
        }
    }

    #[test]
    fn stretch_is_exact_for_turns_and_their_differences_and_never_too_small() {
        let turn = |radians: f64| DMat3::from_axis_angle(DVec3::new(2.0, -1.0, 2.0) / 3.0, radians);
        assert!((stretch(&(turn(1.0) * 3.0)) - 3.0).abs() < 1e-7);
        assert!((stretch(&(turn(1.001) - turn(1.0))) / 0.001 - 1.0).abs() < 1e-6);
        for scale in [[1.0, 1.0, 0.3], [1.0, 0.2, 0.1], [1.0, 0.9, 0.0], [1.0, 0.0, 0.0]] {
            let found = stretch(&(turn(0.4) * DMat3::from_diagonal(scale.into()) * turn(2.0)));
            assert!((1.0 - 1e-9..1.16).contains(&found), "{found} for {scale:?}");
        }
    }
}
