//! Numbers at several times at once, one time in each SIMD lane.
//!
//! The width is chosen at run time. Lanes never mix, and only operations that IEEE 754 defines
//! exactly are offered (no fused multiply-add), so every processor gives the same bits.
//!
//! Code on lanes must be inlined into [`with_lanes`], which alone may use the wider instructions.
//! That is why it is all `#[inline(always)]`, and uses plain loops where a closure would be usual.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

/// Lanes of the widest vector, in single and in double precision.
pub(super) const MOST_SINGLES: usize = 16;
pub(super) const MOST_DOUBLES: usize = 8;

/// The vector instructions to use.
#[derive(Clone, Copy, Debug)]
pub(super) enum Width {
    /// 128 bits, which every processor has.
    Narrow,
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Width {
    /// Those that this processor has, the narrowest first.
    pub(super) fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let wider =
            [pulp::x86::V3::try_new().map(Self::Avx2), pulp::x86::V4::try_new().map(Self::Avx512)];
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None];
        [Self::Narrow].into_iter().chain(wider.into_iter().flatten()).collect()
    }

    pub(super) fn widest() -> Self {
        Self::available().pop().unwrap_or(Self::Narrow)
    }
}

/// The bound makes the closure one that is called only once. Any other would be called through a
/// wrapper that is not inlined.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn with_avx2<T>(simd: pulp::x86::V3, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn with_avx512<T>(simd: pulp::x86::V4, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}

/// Compiles an expression once for each [`Width`], and runs the one given.
macro_rules! with_lanes {
    ($width:expr, |$simd:ident| $work:expr) => {
        match $width {
            $crate::reduce::lanes::Width::Narrow => {
                let $simd = pulp::Scalar128b;
                $work
            }
            #[cfg(target_arch = "x86_64")]
            $crate::reduce::lanes::Width::Avx2($simd) => $crate::reduce::lanes::with_avx2(
                $simd,
                #[inline(always)]
                || $work,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::reduce::lanes::Width::Avx512($simd) => $crate::reduce::lanes::with_avx512(
                $simd,
                #[inline(always)]
                || $work,
            ),
        }
    };
}
pub(super) use with_lanes;

/// Arithmetic, lane by lane.
pub(super) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// `number` in as many lanes as this has.
    fn constant(self, number: f64) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    /// `then` in the lanes that are below `limit`, and `otherwise` in the rest.
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self;
    fn any_below(self, limit: Self) -> bool;

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.if_below(other, other, self)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        other.if_below(self, other, self)
    }

    /// -1 or 1.
    #[inline(always)]
    fn sign(self) -> Self {
        self.if_below(self.constant(0.0), self.constant(-1.0), self.constant(1.0))
    }
}

macro_rules! operators {
    ($name:ident: $($operator:ident $method:ident $call:ident),*) => {$(
        impl<S: Simd> $operator for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$call(self.1, other.1))
            }
        }

        impl<S: Simd> $operator<f64> for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, number: f64) -> Self {
                self.$method(self.constant(number))
            }
        }
    )*};
}

macro_rules! lanes {
    (
        $name:ident, $number:ident, $vector:ident, $count:ident;
        $splat:ident $sqrt:ident $above:ident $select:ident
        $add:ident $sub:ident $mul:ident $div:ident
    ) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name<S: Simd>(S, S::$vector);

        impl<S: Simd> $name<S> {
            pub(super) const COUNT: usize = S::$count;

            #[inline(always)]
            pub(super) fn splat(simd: S, number: $number) -> Self {
                Self(simd, simd.$splat(number))
            }

            /// Those of `numbers` from `start` on.
            #[inline(always)]
            pub(super) fn load(simd: S, numbers: &[$number], start: usize) -> Self {
                Self(simd, bytemuck::cast_slice(&numbers[start..start + Self::COUNT])[0])
            }

            /// Overwrites those of `numbers` from `start` on.
            #[inline(always)]
            pub(super) fn store(self, numbers: &mut [$number], start: usize) {
                bytemuck::cast_slice_mut(&mut numbers[start..start + Self::COUNT])[0] = self.1;
            }
        }

        impl<S: Simd> Lanes for $name<S> {
            #[inline(always)]
            fn constant(self, number: f64) -> Self {
                Self::splat(self.0, number as $number)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(self.0, self.0.$sqrt(self.1))
            }

            #[inline(always)]
            fn abs(self) -> Self {
                // pulp's own calls a function that is not inlined.
                let all_but_sign = self.0.$splat($number::from_bits(!0 >> 1));
                let bits = self.0.and_u32s(bytemuck::cast(self.1), bytemuck::cast(all_but_sign));
                Self(self.0, bytemuck::cast(bits))
            }

            #[inline(always)]
            fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
                Self(self.0, self.0.$select(self.0.$above(limit.1, self.1), then.1, otherwise.1))
            }

            #[inline(always)]
            fn any_below(self, limit: Self) -> bool {
                let mask = self.0.$above(limit.1, self.1);
                bytemuck::bytes_of(&mask) != &[0; 4 * MOST_SINGLES][..size_of_val(&mask)]
            }
        }

        operators!($name: Add add $add, Sub sub $sub, Mul mul $mul, Div div $div);
    };
}

lanes! {
    Singles, f32, f32s, F32_LANES;
    splat_f32s sqrt_f32s greater_than_f32s select_f32s add_f32s sub_f32s mul_f32s div_f32s
}

lanes! {
    Doubles, f64, f64s, F64_LANES;
    splat_f64s sqrt_f64s greater_than_f64s select_f64s add_f64s sub_f64s mul_f64s div_f64s
}

/// A single lane, so that one formula serves for one time and for many.
impl Lanes for f64 {
    #[inline(always)]
    fn constant(self, number: f64) -> Self {
        number
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        if self < limit { then } else { otherwise }
    }

    #[inline(always)]
    fn any_below(self, limit: Self) -> bool {
        self < limit
    }
}
