//! Vectors and matrices at several times at once, one time in each SIMD lane.

use std::ops::{Add, Mul, Sub};

use glam::{DMat3, DVec3};

pub(super) type Lanes = wide::f64x2;
pub(super) const LANES: usize = 2;

#[derive(Clone, Copy, Default)]
pub(super) struct Vector(pub(super) [Lanes; 3]);

/// By columns.
#[derive(Clone, Copy, Default)]
pub(super) struct Matrix(pub(super) [Vector; 3]);

impl Vector {
    #[inline(always)]
    pub(super) fn dot(self, other: Self) -> Lanes {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline(always)]
    pub(super) fn length(self) -> Lanes {
        self.dot(self).sqrt()
    }
}

impl Matrix {
    /// Scales, then turns by a unit quaternion.
    #[inline(always)]
    pub(super) fn from_rotation_scale([x, y, z, w]: [Lanes; 4], Vector(scale): Vector) -> Self {
        let (x2, y2, z2, one) = (x + x, y + y, z + z, Lanes::ONE);
        let (xx, xy, xz, yy, yz, zz) = (x * x2, x * y2, x * z2, y * y2, y * z2, z * z2);
        let (wx, wy, wz) = (w * x2, w * y2, w * z2);
        Self([
            Vector([one - (yy + zz), xy + wz, xz - wy]) * scale[0],
            Vector([xy - wz, one - (xx + zz), yz + wx]) * scale[1],
            Vector([xz + wy, yz - wx, one - (xx + yy)]) * scale[2],
        ])
    }

    /// No vector grows by more than this factor. Exact for a rotation with uniform scale, and at
    /// most 16 % over otherwise (the bound of Wolkowicz and Styan on the eigenvalues of `MᵀM`).
    #[inline(always)]
    pub(super) fn stretch(self) -> Lanes {
        let [a, b, c] = self.0;
        let (diagonal, across) =
            (Vector([a.dot(a), b.dot(b), c.dot(c)]), Vector([a.dot(b), b.dot(c), c.dot(a)]));
        let mean = (diagonal.0[0] + diagonal.0[1] + diagonal.0[2]) * (1.0 / 3.0);
        let off = diagonal - Vector([mean; 3]);
        (mean + (off.dot(off) * (2.0 / 3.0) + across.dot(across) * (4.0 / 3.0)).sqrt()).sqrt()
    }

    /// A rougher and quicker [`Matrix::stretch`] (the Frobenius norm).
    #[inline(always)]
    pub(super) fn norm(self) -> Lanes {
        let [a, b, c] = self.0;
        (a.dot(a) + b.dot(b) + c.dot(c)).sqrt()
    }
}

/// [`Matrix::stretch`] of one matrix.
pub(super) fn stretch(matrix: &DMat3) -> f64 {
    Matrix::from(*matrix).stretch().to_array()[0]
}

impl From<DVec3> for Vector {
    #[inline(always)]
    fn from(vector: DVec3) -> Self {
        Self([Lanes::splat(vector.x), Lanes::splat(vector.y), Lanes::splat(vector.z)])
    }
}

impl From<DMat3> for Matrix {
    fn from(matrix: DMat3) -> Self {
        Self([matrix.x_axis.into(), matrix.y_axis.into(), matrix.z_axis.into()])
    }
}

macro_rules! elementwise {
    ($($kind:ident: $operator:ident $method:ident;)*) => {$(
        impl $operator for $kind {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self([self.0[0].$method(other.0[0]), self.0[1].$method(other.0[1]), self.0[2].$method(other.0[2])])
            }
        }
    )*};
}

elementwise! { Vector: Add add; Vector: Sub sub; Matrix: Sub sub; }

impl Mul<Lanes> for Vector {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: Lanes) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}

impl Mul<Vector> for Matrix {
    type Output = Vector;
    #[inline(always)]
    fn mul(self, Vector([x, y, z]): Vector) -> Vector {
        self.0[0] * x + self.0[1] * y + self.0[2] * z
    }
}

impl Mul for Matrix {
    type Output = Self;
    #[inline(always)]
    fn mul(self, Self([a, b, c]): Self) -> Self {
        Self([self * a, self * b, self * c])
    }
}
