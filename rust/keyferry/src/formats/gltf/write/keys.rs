//! The smallest form in which the values of a track can be stored without changing them.
//!
//! The reducer has already rounded what it could, and leaves plain floats. Finding the precision
//! again from those means that keys which came in packed go out packed, too.

use glam::Vec4;
use gltf_json::accessor::{ComponentType, Type};

use super::store::{Accessor, Filter, Purpose};
use crate::formats::gltf::options::Pack;
use crate::reduce::rounding::{EXPONENTS, LARGEST_MANTISSA, SmallestThree};
use crate::scene::{Array, Interpolation, Property, Track};

/// `stored_as` is the component type of the accessor that the track was read from.
pub(super) fn accessor(track: &Track, stored_as: Option<usize>, pack: Pack) -> Accessor {
    let floats = |kind| Accessor::floats(Purpose::Keys, kind, track.values.bytes());
    let is_filtered = pack == Pack::Meshopt && track.interpolation != Interpolation::Cubic;
    let accessor = match track.property {
        Property::Translation | Property::Scale => {
            is_filtered.then(|| exponential(track)).flatten().unwrap_or_else(|| floats(Type::Vec3))
        }
        Property::Rotation => {
            let floats = floats(Type::Vec4);
            let shorts = || (pack != Pack::None).then(|| floats.quantized(ComponentType::I16))?;
            let packed = is_filtered.then(|| smallest_three(track)).flatten();
            packed.or_else(|| as_before(&floats, stored_as)).or_else(shorts).unwrap_or(floats)
        }
        Property::Weights => {
            let floats = floats(Type::Scalar);
            as_before(&floats, stored_as).unwrap_or(floats)
        }
        Property::Visibility => {
            let shown = track.values.iter().map(|&value| u8::from(value != 0.0)).collect();
            Accessor::new(Purpose::Keys, Type::Scalar, ComponentType::U8, shown)
        }
    };
    let stride = accessor.bytes.len() / (track.times.len() * track.values_per_key());
    Accessor { stride, rank: Some((track.property, track.node)), ..accessor }
}

/// Keys taken from an accessor of 8 or 16 bits are stored that way again.
fn as_before(floats: &Accessor, stored_as: Option<usize>) -> Option<Accessor> {
    let small = [ComponentType::I8, ComponentType::U8, ComponentType::I16, ComponentType::U16];
    floats.quantized(small.into_iter().find(|it| Some(it.as_gl_enum() as usize) == stored_as)?)
}

fn smallest_three(track: &Track) -> Option<Accessor> {
    let keys: Vec<Vec4> = track.values.chunks_exact(4).map(Vec4::from_slice).collect();
    let words: Array<[i16; 4]> =
        SmallestThree::exactly(&keys)?.iter().map(|it| it.words()).collect();
    let shorts =
        Accessor::new(Purpose::Keys, Type::Vec4, ComponentType::I16, words.bytes().clone());
    Some(Accessor { normalized: true, filter: Filter::Quaternion, ..shorts })
}

/// Each number as a whole one of 24 bits under an exponent of 8. An axis has one exponent
/// throughout, so that neighbouring keys differ by little.
fn exponential(track: &Track) -> Option<Accessor> {
    let mut words = vec![0_u32; track.values.len()];
    for axis in 0..3 {
        let numbers = || track.values[axis..].iter().step_by(3).copied();
        let exponent = numbers().filter(|&number| number != 0.0).map(lowest_bit).min().unwrap_or(0);
        if !EXPONENTS.contains(&exponent) {
            return None;
        }
        let per_step = f32::from_bits(((127 - exponent) as u32) << 23);
        for (word, number) in words[axis..].iter_mut().step_by(3).zip(numbers()) {
            let mantissa = Some(number * per_step).filter(|it| it.abs() <= LARGEST_MANTISSA)?;
            *word = (exponent as u32) << 24 | (mantissa as i32 as u32) & 0xff_ffff;
        }
    }
    let floats = Accessor::floats(Purpose::Keys, Type::Vec3, Array::from(words).bytes());
    Some(Accessor { filter: Filter::Exponential, ..floats })
}

/// The largest power of two that a number is a multiple of.
fn lowest_bit(number: f32) -> i32 {
    let (bits, leading_one) = (number.to_bits(), 1 << 23);
    (bits >> 23 & 0xff) as i32 - 150 + (bits | leading_one).trailing_zeros() as i32
}
