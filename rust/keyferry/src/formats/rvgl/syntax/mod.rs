//! The text of `custom_animations.txt`.

mod blocks;
mod parse;
pub(super) mod print;

use std::collections::BTreeMap;
use std::ops::Range;

pub(super) use self::blocks::opens_an_animation;
pub(super) use self::parse::{parse, parse_again};
use super::animation::{Animation, Assets, Kind};
use super::codes::DAMAGED_FILE;
use crate::diagnostic::Diagnostic;

/// The slide, axis and angle of a bone at rest, and of one step.
const OFFSET_FIELDS: [&str; 3] =
    ["OffsetTranslation", "OffsetRotationAxis", "OffsetRotationAmount"];
const STEP_FIELDS: [&str; 3] = ["Translation", "RotationAxis", "RotationAmount"];

/// The error for a file that is binary, or UTF-16 without a byte-order mark.
pub(super) fn not_text(path: &str) -> Diagnostic {
    let problem = DAMAGED_FILE.with(format!("{path} is not a text file"));
    problem.help("restore it, or save it from a text editor as UTF-8")
}

/// Something in a file, and which bytes of the decoded text say it.
#[derive(Clone, Debug)]
pub(super) struct Placed<T> {
    pub(super) value: T,
    pub(super) span: Range<usize>,
}

/// A parsed file, in its own order and with its duplicates, so that it can be edited in place.
#[derive(Clone, Debug)]
pub(super) struct Document {
    pub(super) assets: Vec<Placed<((Kind, usize), String)>>,
    pub(super) animations: Vec<Placed<Animation>>,
    /// Just past the brace that opens the file.
    pub(super) opening: Option<usize>,
    /// At the brace that closes the file.
    pub(super) closing: Option<usize>,
    /// Whether it needed no repair.
    pub(super) is_sound: bool,
}

impl Document {
    /// The models and sounds that count.
    pub(super) fn names(&self) -> Assets {
        self.assets.iter().map(|asset| asset.value.clone()).collect()
    }

    /// The animations that count, by slot.
    pub(super) fn slots(&self) -> BTreeMap<usize, &Animation> {
        self.animations.iter().map(|animation| (animation.value.slot, &animation.value)).collect()
    }
}

#[cfg(test)]
mod tests;
