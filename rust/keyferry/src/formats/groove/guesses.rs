//! What is assumed about the games' pictures and colours. Nothing here was tried in either game.

use std::ops::RangeInclusive;

/// The sides of a picture are powers of two within this range, as those of all real ones are.
pub(super) const PICTURE_SIDES: RangeInclusive<u32> = 8..=256;

/// Carmageddon 1 shades a plain material through a range of palette entries. A range of 0 is taken
/// to show the first entry alone.
pub(super) const PLAIN_COLOR_RANGE: u8 = 0;

/// Carmageddon 1 began on DOS, so the stems of its files are kept this short.
pub(super) const LONGEST_C1_STEM: usize = 8;
