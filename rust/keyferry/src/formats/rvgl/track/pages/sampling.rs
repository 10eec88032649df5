//! How the game samples a page: the `TEXTUREPROPS` lines of the track's `.inf`.

use std::collections::BTreeMap;

use crate::format::Context;
use crate::formats::rvgl::track::{self, listing};
use crate::scene::Wrap;
use crate::text::Text;

/// The game is only known to read the lines of pages below this.
const PAGES_WITH_PROPERTIES: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sampling {
    pub(crate) wrap: Wrap,
    /// Whether pure black is a hole.
    pub(crate) is_keyed: bool,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { wrap: Wrap::Clamp, is_keyed: true }
    }
}

impl Sampling {
    /// Of each page that departs from the default.
    pub(crate) fn of_track(cx: &Context<'_>) -> BTreeMap<u8, Self> {
        let file = listing::read(&format!("{}.inf", track::name(cx)), cx);
        let mut found = BTreeMap::new();
        for numbers in file.iter().flat_map(|file| numbers_after("TEXTUREPROPS", &file.bytes)) {
            if let [page @ ..PAGES_WITH_PROPERTIES, _mipmaps, wrap, ref rest @ ..] = numbers[..] {
                let wrap = match wrap {
                    1 => Wrap::Repeat,
                    2 => Wrap::Mirror,
                    _ => Wrap::Clamp,
                };
                found.insert(page, Self { wrap, is_keyed: rest.first() != Some(&0) });
            }
        }
        found.retain(|_, sampling| *sampling != Self::default());
        found
    }
}

/// The small whole numbers that follow each use of a keyword in one of the game's text files.
pub(super) fn numbers_after(keyword: &str, file: &[u8]) -> Vec<Vec<u8>> {
    let text = Text::decode("", file);
    let whole_part = |word: &str| word.split(['.', ',', '}']).next()?.parse().ok();
    let numbers = |line: &str| {
        let mut words = line.split(';').next()?.split_whitespace();
        words.find(|word| word.eq_ignore_ascii_case(keyword))?;
        Some(words.map_while(whole_part).collect())
    };
    text.lines().filter_map(|line| numbers(&text.string[line])).collect()
}
