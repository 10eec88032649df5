//! The comments by which an export finds its own earlier self, and what that wrote.
//!
//! ```text
//! ; keyferry export "mill" clip "Spin"
//! ; keyferry record 0 0 0 0 350 -100 -20
//! ; keyferry nodes 1b0e77aa
//! ; keyferry owns 5f3a09c1 0c77e2b4
//! ; keyferry origin 350 -100 -20
//! ; keyferry slot 0 reads 9d4a53cc
//! ```
//!
//! Meshes and sounds cannot hold a comment, so their CRC-32 is listed. One that an artist has
//! edited since no longer matches. The last line does the same for the block's own text. Other
//! tools rewrite records, so those are listed in full.
//!
//! A slot that several clips place has a line `clip "name"` for each further one. The `id` and the
//! records after a clip's line are its own, and `source` is the id of the whole export.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::record_list::RecordList;

/// After a `MODEL` or `SFX` line that we added.
pub(super) const OUR_LINE: &str = "; keyferry";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'"').add(b'%').add(b';').add(b'{').add(b'}');
/// Keeps the lines as short as the template's.
const SUMS_PER_LINE: usize = 8;

const PREFIX: &str = "; keyferry ";

/// What tells one export from another.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExportName {
    pub(crate) name: String,
    /// Lasts through renames, and counts instead of the name.
    pub(crate) id: Option<String>,
    /// The name of exports without an id that count as this one.
    pub(crate) adopts: Option<String>,
}

impl ExportName {
    /// A name is a file's stem, whose case Windows ignores.
    pub(super) fn wrote(&self, mark: &Mark) -> bool {
        let is_named = |name: &String| name.to_lowercase() == mark.name.to_lowercase();
        match mark.id {
            Some(_) => self.id == mark.id,
            None => self.adopts.iter().any(is_named) || self.id.is_none() && is_named(&self.name),
        }
    }
}

/// What tells one clip of an export from another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClipName {
    pub(crate) name: String,
    pub(crate) id: Option<String>,
}

impl ClipName {
    pub(super) fn matches(&self, other: &Self) -> bool {
        match (&self.id, &other.id) {
            (Some(own), Some(others)) => own == others,
            _ => self.name == other.name,
        }
    }

    /// Whether one of `words` is its name or its id.
    pub(super) fn is_among(&self, words: &[String]) -> bool {
        words.iter().any(|word| *word == self.name || Some(word) == self.id.as_ref())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Mark {
    pub(super) name: String,
    pub(super) id: Option<String>,
    /// The clips that place this slot; at least one. The first release listed no records.
    pub(super) clips: Vec<(ClipName, RecordList)>,
    /// Checksums of the names of some of its nodes. The first release kept none.
    pub(super) nodes: BTreeSet<u32>,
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
        .filter_map(move |line| line.trim().strip_prefix(PREFIX)?.strip_prefix(word))
}

/// Of a block's lines but for our comments, however they are indented and ended.
fn text_sum(block: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    let lines =
        block.split(['\n', '\r']).map(str::trim_ascii).filter(|line| !line.starts_with(PREFIX));
    lines.for_each(|line| hasher.update(line.as_bytes()));
    hasher.finalize()
}

impl Mark {
    /// The mark in the text of an `ANIMATION` block.
    pub(crate) fn find(block: &str) -> Option<Self> {
        let mut mark = Self::default();
        for line in comments(block, "") {
            let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
            let quoted = rest.split('"').skip(1).step_by(2);
            let mut texts =
                quoted.map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
            let sums = rest.split_whitespace().filter_map(|sum| u32::from_str_radix(sum, 16).ok());
            let mut add_clip = |name: Option<String>| {
                mark.clips
                    .extend(name.map(|name| (ClipName { name, id: None }, RecordList::default())));
            };
            match keyword {
                "export" => {
                    mark.name = texts.next()?;
                    add_clip(texts.next());
                }
                "clip" => add_clip(texts.next()),
                "source" => mark.id = texts.next(),
                "id" => mark.clips.last_mut()?.0.id = texts.next(),
                "nodes" => mark.nodes.extend(sums),
                "owns" => mark.owns.extend(sums),
                "origin" => {
                    let numbers: Vec<i64> =
                        rest.split_whitespace().filter_map(|it| it.parse().ok()).collect();
                    mark.origin = numbers.try_into().unwrap_or_default();
                }
                _ => _ = mark.clips.last_mut()?.1.read_line(line),
            }
        }
        (!mark.clips.is_empty()).then_some(mark)
    }

    /// The name of its first clip.
    pub(crate) fn clip(&self) -> &str {
        &self.clips[0].0.name
    }

    pub(super) fn export(&self) -> ExportName {
        ExportName { name: self.name.clone(), id: self.id.clone(), adopts: None }
    }

    /// Whether both are of the same export and clip.
    pub(super) fn matches(&self, other: &Self) -> bool {
        self.export().wrote(other) && self.clips[0].0.matches(&other.clips[0].0)
    }

    /// `block`, which is the text of `slot`, with this mark and its seal below the first line.
    pub(super) fn on(&self, block: &str, slot: usize) -> String {
        let seal = format!("\n  {PREFIX}slot {slot} reads {:08x}\n", text_sum(block));
        self.instead_of_old(&block.replacen('\n', &seal, 1))
    }

    /// `block`, whose lines end in LF, with this mark in place of the one it has. Its seal stays.
    pub(super) fn instead_of_old(&self, block: &str) -> String {
        let is_old = |line: &&str| {
            line.trim().strip_prefix(PREFIX).is_some_and(|rest| !rest.starts_with("slot "))
        };
        let mut lines: Vec<String> =
            block.split('\n').filter(|line| !is_old(line)).map(str::to_owned).collect();
        lines.splice(1..1, self.lines().iter().map(|line| format!("  {PREFIX}{line}")));
        lines.join("\n")
    }

    fn lines(&self) -> Vec<String> {
        let quoted = |text: &str| format!("\"{}\"", utf8_percent_encode(text, ESCAPED));
        let mut lines = Vec::new();
        for (index, (clip, records)) in self.clips.iter().enumerate() {
            if index == 0 {
                lines.push(format!("export {} clip {}", quoted(&self.name), quoted(&clip.name)));
                lines.extend(self.id.as_ref().map(|id| format!("source {}", quoted(id))));
            } else {
                lines.push(format!("clip {}", quoted(&clip.name)));
            }
            lines.extend(clip.id.as_ref().map(|id| format!("id {}", quoted(id))));
            lines.extend(records.lines());
        }
        for (keyword, sums) in [("nodes", &self.nodes), ("owns", &self.owns)] {
            let sums: Vec<String> = sums.iter().map(|sum| format!("{sum:08x}")).collect();
            lines.extend(
                sums.chunks(SUMS_PER_LINE).map(|sums| format!("{keyword} {}", sums.join(" "))),
            );
        }
        if self.origin != [0; 3] {
            let [x, y, z] = self.origin;
            lines.push(format!("origin {x} {y} {z}"));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_stays_inside_its_comment() {
        let clip = |name: &str, id: Option<&str>, records: &str| {
            (
                ClipName { name: name.into(), id: id.map(Into::into) },
                RecordList::parse(records.lines()),
            )
        };
        let mark = Mark {
            name: "Mühle \"1\" 100%".into(),
            id: Some("}\r".into()),
            clips: vec![
                clip("a\n} ANIMATION {;", None, "record 0 0 0 1 0.1 2 3"),
                clip("b", Some("{"), "box 1 -1 0 0 1 2 3 4 5 6\nturned 1 0 0 0 1 0"),
            ],
            nodes: [7].into(),
            owns: (0..9).collect(),
            origin: [1, -2, 3],
        };
        let text = mark.on("first\nlast", 0).replace('\n', "\r\n");
        assert!(text.is_ascii() && text.lines().count() == 14 && !text.contains(['{', '}']));
        assert_eq!(
            [&text, &text.replace("last", "lost")].map(|it| Seal::find(it).unwrap().is_broken),
            [false, true]
        );
        assert_eq!(Mark::find(&text), Some(mark));
    }
}
