//! The values that keys can be rounded to.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::RangeInclusive;

use glam::{DVec4, Vec3, Vec4, Vec4Swizzles};

/// The 1 of a rotation in 16 bits.
const UNIT: f32 = i16::MAX as f32;
/// Over the largest component, in units of its last bit, how far decoders may differ in it.
const ROOT_DOUBT: f64 = 250.0;
/// With 16 bits the smallest three would be finer than the numbers that they decode to.
pub(crate) const ROTATION_BITS: RangeInclusive<u32> = 4..=15;
/// The largest whole number that an exponent is stored with.
pub(crate) const LARGEST_MANTISSA: f32 = ((1 << 23) - 1) as f32;
/// The exponents that all decoders take.
pub(crate) const EXPONENTS: RangeInclusive<i32> = -100..=100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Precision {
    /// A rotation as four numbers of 16 bits.
    Shorts,
    /// A rotation as its [`SmallestThree`], with this many bits for each.
    SmallestThree(u32),
    /// Each axis of a vector as a multiple of a power of two.
    Steps(Vec3),
}

impl Precision {
    /// The nearest of the values around `key` that `fits`. A rotation must have unit length.
    #[inline]
    pub(super) fn round(self, key: Vec4, mut fits: impl FnMut(Vec4) -> bool) -> Option<Vec4> {
        let largest = key.abs().max_position();
        let scaled = match self {
            Self::Shorts => key.xyz() * UNIT,
            Self::SmallestThree(bits) => SmallestThree::scaled(key, largest, bits),
            Self::Steps(steps) => key.xyz() / steps,
        };
        let mut try_with = |whole: Vec3| {
            let value = match self {
                Self::Shorts => Some(whole.extend(nearest(key.w * UNIT)) / UNIT)
                    .filter(|value| value.abs().max_element() <= 1.0),
                Self::SmallestThree(bits) => SmallestThree { three: whole, largest, bits }.decode(),
                Self::Steps(steps) => Some((whole * steps).extend(0.0))
                    .filter(|_| whole.abs().max_element() <= LARGEST_MANTISSA),
            };
            value.filter(|&value| fits(value))
        };
        let first = scaled.map(nearest);
        try_with(first).or_else(|| other_corners(scaled, first).find_map(try_with))
    }
}

/// Never -0. `f32::round` would be a call into the system's library, whereas a sum this large has
/// no digits after the point.
#[inline]
fn nearest(number: f32) -> f32 {
    const WHOLE: f32 = (1 << 23) as f32;
    (number.abs() + WHOLE - WHOLE).copysign(number) + 0.0
}

/// The whole numbers around `point` after the nearest, about in order of their distance. An axis
/// that is whole already stays.
fn other_corners(point: Vec3, nearest: Vec3) -> impl Iterator<Item = Vec3> {
    let away = point - nearest;
    let mut axes = [0, 1, 2];
    axes.sort_by(|&a, &b| away[b].abs().total_cmp(&away[a].abs()));
    let [a, b, c] = axes.map(|axis| Vec3::AXES[axis] * away[axis].signum());
    let free = axes.iter().filter(|&&axis| away[axis] != 0.0).count();
    let steps = [a, b, a + b, c, a + c, b + c, a + b + c];
    steps.into_iter().take((1 << free) - 1).map(move |step| nearest + step)
}

/// A rotation without its largest component, which follows from the others and is never negative.
/// This is the quaternion filter of `EXT_meshopt_compression`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SmallestThree {
    /// The components after the largest, times √2, as whole numbers of `bits` bits.
    three: Vec3,
    largest: usize,
    bits: u32,
}

impl SmallestThree {
    fn one(bits: u32) -> i32 {
        (1 << (bits - 1)) - 1
    }

    #[inline]
    fn scaled(rotation: Vec4, largest: usize, bits: u32) -> Vec3 {
        let from_largest = match largest {
            0 => rotation,
            1 => rotation.yzwx(),
            2 => rotation.zwxy(),
            _ => rotation.wxyz(),
        };
        from_largest.yzw() * (SQRT_2 * Self::one(bits) as f32).copysign(from_largest.x)
    }

    /// Those with the fewest bits that decode to exactly these rotations, if there are any.
    pub(crate) fn exactly(rotations: &[Vec4]) -> Option<Vec<Self>> {
        rotations.iter().all(|&rotation| is_multiple(rotation, UNIT)).then_some(())?;
        let all_with = |bits: u32, side: Side| {
            rotations
                .iter()
                .map(|&rotation| Self::find(rotation, bits, side))
                .collect::<Option<_>>()
        };
        let fewest = |side: Side| ROTATION_BITS.into_iter().find_map(|bits| all_with(bits, side));
        // Keys that another tool has filtered may lie on a tie, and then decode as they did before.
        // A few keys may only look like that by chance.
        fewest(Side::Safe).or_else(|| (rotations.len() > 3).then(|| fewest(Side::Either))?)
    }

    fn find(rotation: Vec4, bits: u32, side: Side) -> Option<Self> {
        let whole = (rotation * UNIT).map(nearest);
        // Rounding may have lifted another component above the one that was left out.
        let mut order = [0, 1, 2, 3];
        order.sort_by(|&a, &b| rotation[b].total_cmp(&rotation[a]));
        let with = |largest: usize| {
            let three = Self::scaled(rotation, largest, bits).map(nearest);
            Self { three, largest, bits }
        };
        let mut candidates = order.into_iter().take_while(|&it| rotation[it] > 0.2).map(with);
        candidates.find(|candidate| candidate.gives(whole, side))
    }

    pub(super) fn bits(self) -> u32 {
        self.bits
    }

    /// As it is stored.
    pub(crate) fn words(self) -> [i16; 4] {
        let last = Self::one(self.bits) & !3 | self.largest as i32;
        self.three.as_ivec3().extend(last).to_array().map(|word| word as i16)
    }

    /// The rotation in units of the last of 16 bits, and by how much decoders may differ before
    /// they round it. They work in single precision, each in its own order.
    #[inline]
    fn unrounded(self) -> Option<(DVec4, DVec4)> {
        let one = Self::one(self.bits);
        if self.three.abs().max_element() > one as f32 {
            return None;
        }
        let three = self.three.as_dvec3() * (std::f64::consts::FRAC_1_SQRT_2 / f64::from(one));
        let exact = three.extend((1.0 - three.length_squared()).max(0.0).sqrt()) * f64::from(UNIT);
        // The root magnifies the rounding of the sum under it, the more the smaller it is.
        let doubt = (exact.truncate().abs() * 2.5e-7).extend(ROOT_DOUBT / exact.w.max(1.0));
        let in_order = |DVec4 { x, y, z, w }| match self.largest {
            0 => DVec4::new(w, x, y, z),
            1 => DVec4::new(z, w, x, y),
            2 => DVec4::new(y, z, w, x),
            _ => DVec4::new(x, y, z, w),
        };
        Some((in_order(exact), in_order(doubt)))
    }

    /// Whether it decodes to the whole numbers `wanted`.
    fn gives(self, wanted: Vec4, side: Side) -> bool {
        self.unrounded().is_some_and(|(exact, doubt)| {
            let doubt = if side == Side::Safe { doubt } else { -doubt };
            ((exact - wanted.as_dvec4()).abs() + doubt).max_element() < 0.5
        })
    }

    /// `None` if it lies so close to a tie that decoders might not agree.
    #[inline]
    fn decode(self) -> Option<Vec4> {
        let (exact, doubt) = self.unrounded()?;
        let whole = exact.as_vec4().map(nearest);
        (((exact - whole.as_dvec4()).abs() + doubt).max_element() < 0.5).then_some(whole / UNIT)
    }
}

/// Where a value may lie of a tie between two that it could be rounded to.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    /// Clear of it.
    Safe,
    /// So that some decoder may round it the right way.
    Either,
}

/// Whether a rotation is stored in 8 or 16 bits already.
pub(super) fn is_short(rotation: Vec4) -> bool {
    is_multiple(rotation, i8::MAX.into()) || is_multiple(rotation, UNIT)
}

fn is_multiple(rotation: Vec4, unit: f32) -> bool {
    (rotation * unit).map(nearest) / unit == rotation
}

/// The angle between two neighbouring rotations of this precision, in radians.
pub(super) fn rotation_step(precision: Precision) -> f32 {
    match precision {
        Precision::SmallestThree(bits) => 2.0 * FRAC_1_SQRT_2 / SmallestThree::one(bits) as f32,
        _ => 2.0 / UNIT,
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};
    use meshoptimizer_rs::{Workspace, codec};

    use super::*;

    #[test]
    fn rounded_rotations_are_what_the_filter_decodes_to() {
        for (index, bits) in (0..3000).zip(ROTATION_BITS.cycle()) {
            let turn = Vec3::new(0.37, 1.91, 0.073) * index as f32;
            let key = Vec4::from(Quat::from_scaled_axis(turn.map(|angle| 3.0 * angle.sin())));
            let precision = Precision::SmallestThree(bits);
            let mut neighbours = Vec::new();
            precision.round(key, |value| {
                neighbours.push(value);
                false
            });
            assert!(!neighbours.is_empty());
            for rounded in neighbours {
                let error = rounded.distance(key).min(rounded.distance(-key));
                // At (½, ½, ½, ½), the farthest corner of 4 bits takes the fourth component to 0.
                let steps = if bits <= 5 { 2.7 } else { 2.0 };
                assert!(error < steps * rotation_step(precision), "{error} with {bits} bits");
                let words = SmallestThree::exactly(&[rounded]).unwrap()[0].words();
                let mut bytes = bytemuck::bytes_of(&words).to_vec();
                codec::decode_filter_quat(&mut bytes, 1, 8, &mut Workspace::default()).unwrap();
                let decoded: [i16; 4] = bytemuck::pod_read_unaligned(&bytes);
                assert_eq!(Vec4::from(decoded.map(f32::from)) / UNIT, rounded);
            }
        }
    }
}
