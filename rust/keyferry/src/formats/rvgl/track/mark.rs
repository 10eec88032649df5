//! The comments by which an export finds its own earlier self, and what that wrote.
//!
//! ```text
//! ; keyferry export "mill" clip "Spin"
//! ; keyferry owns 5f3a09c1 0c77e2b4
//! ; keyferry origin 350 -100 -20
//! ; keyferry slot 0 reads 9d4a53cc
//! ```
//!
//! Meshes, object records, trigger boxes and texture pages cannot hold a comment, so their CRC-32
//! is listed. One that an artist has edited since no longer matches. The last line does the same
//! for the block's own text.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// After a `MODEL` or `SFX` line that we added.
pub(super) const OUR_LINE: &str = "; keyferry";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'"').add(b'%').add(b';').add(b'{').add(b'}');
/// Keeps the lines as short as the template's.
const SUMS_PER_LINE: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) name: String,
    pub(crate) clip: String,
    pub(super) owns: BTreeSet<u32>,
    /// The point of the model's world that the bones count from, in the game's axes and units.
    pub(super) origin: [i64; 3],
}

/// What became of a block since we wrote it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seal {
    /// The slot that it was written for.
    pub(super) slot: usize,
    pub(super) is_broken: bool,
}

impl Seal {
    pub(super) fn find(block: &str) -> Option<Self> {
        let (slot, sum) = comments(block, "slot ").next()?.split_once(" reads ")?;
        Some(Self {
            slot: slot.parse().ok()?,
            is_broken: u32::from_str_radix(sum, 16) != Ok(text_sum(block)),
        })
    }
}

/// What follows `keyferry` and `word` in each such comment.
fn comments<'a>(block: &'a str, word: &'a str) -> impl Iterator<Item = &'a str> {
    block
        .split(['\n', '\r'])
        .filter_map(move |line| line.trim().strip_prefix("; keyferry ")?.strip_prefix(word))
}

/// Of a block's lines but for our comments, however they are indented and ended.
fn text_sum(block: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    let lines = block
        .split(['\n', '\r'])
        .map(str::trim_ascii)
        .filter(|line| !line.starts_with("; keyferry "));
    lines.for_each(|line| hasher.update(line.as_bytes()));
    hasher.finalize()
}

pub(super) fn checksum(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes)
}

impl Mark {
    pub(crate) fn new(name: &str, clip: &str) -> Self {
        Self { name: name.to_owned(), clip: clip.to_owned(), ..Self::default() }
    }

    /// The mark in the text of an `ANIMATION` block.
    pub(crate) fn find(block: &str) -> Option<Self> {
        let quoted = comments(block, "export ").next()?.split('"').skip(1).step_by(2);
        let mut names =
            quoted.map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
        let sums = comments(block, "owns ").flat_map(str::split_whitespace);
        let origin = comments(block, "origin ")
            .flat_map(str::split_whitespace)
            .filter_map(|it| it.parse().ok());
        Some(Self {
            name: names.next()?,
            clip: names.next()?,
            owns: sums.filter_map(|sum| u32::from_str_radix(sum, 16).ok()).collect(),
            origin: origin.collect::<Vec<_>>().try_into().unwrap_or_default(),
        })
    }

    /// `block`, which is the text of `slot`, with this mark and its seal below the first line.
    pub(super) fn on(&self, block: &str, slot: usize) -> String {
        let [name, clip] = [&self.name, &self.clip].map(|text| utf8_percent_encode(text, ESCAPED));
        let sums: Vec<String> = self.owns.iter().map(|sum| format!("{sum:08x}")).collect();
        let lines = sums.chunks(SUMS_PER_LINE).map(|sums| format!("owns {}", sums.join(" ")));
        let origin = Some(self.origin)
            .filter(|origin| *origin != [0; 3])
            .map(|[x, y, z]| format!("origin {x} {y} {z}"));
        let seal = format!("slot {slot} reads {:08x}", text_sum(block));
        let lines = [format!("export \"{name}\" clip \"{clip}\"")]
            .into_iter()
            .chain(lines)
            .chain(origin)
            .chain([seal]);
        block.replacen(
            '\n',
            &lines.fold("\n".to_owned(), |text, line| format!("{text}  ; keyferry {line}\n")),
            1,
        )
    }

    /// Whether both belong to the same export. Its name is a file's stem, whose case Windows
    /// ignores.
    pub(super) fn matches(&self, other: &Self) -> bool {
        self.name.to_lowercase() == other.name.to_lowercase() && self.clip == other.clip
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_stays_inside_its_comment() {
        let mark = Mark {
            owns: (0..9).collect(),
            origin: [1, -2, 3],
            ..Mark::new("Mühle \"1\" 100%", "a\n} ANIMATION {;")
        };
        let text = mark.on("first\nlast", 0).replace('\n', "\r\n");
        assert!(text.is_ascii() && text.lines().count() == 7 && !text.contains(['{', '}']));
        assert_eq!(
            [&text, &text.replace("last", "lost")].map(|it| Seal::find(it).unwrap().is_broken),
            [false, true]
        );
        assert_eq!(Mark::find(&text), Some(mark));
    }
}
