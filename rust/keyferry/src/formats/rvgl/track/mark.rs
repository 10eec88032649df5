//! The comments by which an export finds its own earlier self, and what that wrote.
//!
//! ```text
//! ; keyferry export "mill" clip "Spin"
//! ; keyferry owns 5f3a09c1 0c77e2b4
//! ```
//!
//! Object records, trigger boxes and texture pages cannot hold a comment, so their CRC-32 is listed.
//! One that an artist has edited since no longer matches, and is from then on left alone.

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
}

pub(super) fn checksum(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes)
}

impl Mark {
    pub(crate) fn new(name: &str, clip: &str) -> Self {
        Self { name: name.to_owned(), clip: clip.to_owned(), owns: BTreeSet::new() }
    }

    /// The mark in the text of an `ANIMATION` block.
    pub(crate) fn find(block: &str) -> Option<Self> {
        let comments =
            |prefix: &'static str| block.split(['\n', '\r']).filter_map(move |line| line.trim().strip_prefix(prefix));
        let quoted = comments("; keyferry export ").next()?.split('"').skip(1).step_by(2);
        let mut names = quoted.map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned());
        let sums = comments("; keyferry owns ").flat_map(str::split_whitespace);
        Some(Self {
            name: names.next()?,
            clip: names.next()?,
            owns: sums.filter_map(|sum| u32::from_str_radix(sum, 16).ok()).collect(),
        })
    }

    /// Without their semicolons.
    pub(super) fn comments(&self) -> Vec<String> {
        let [name, clip] = [&self.name, &self.clip].map(|text| utf8_percent_encode(text, ESCAPED));
        let sums: Vec<String> = self.owns.iter().map(|sum| format!("{sum:08x}")).collect();
        let lines = sums.chunks(SUMS_PER_LINE).map(|sums| format!("keyferry owns {}", sums.join(" ")));
        [format!("keyferry export \"{name}\" clip \"{clip}\"")].into_iter().chain(lines).collect()
    }

    /// Whether both belong to the same export. Its name is a file's stem, whose case Windows ignores.
    pub(super) fn matches(&self, other: &Self) -> bool {
        self.name.to_lowercase() == other.name.to_lowercase() && self.clip == other.clip
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_stays_inside_its_comment() {
        let mark = Mark { owns: (0..9).collect(), ..Mark::new("Mühle \"1\" 100%", "a\n} ANIMATION {;") };
        let text: String = mark.comments().iter().map(|comment| format!("  ; {comment}\r\n")).collect();
        assert!(text.is_ascii() && text.lines().count() == 3 && !text.contains(['{', '}']));
        assert_eq!(Mark::find(&text), Some(mark));
    }
}
