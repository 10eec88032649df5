//! The files that an output replaces, and whose they are.
//!
//! A glTF that passes through must stay the document it was, so our mark is no part of its content:
//! it is white space after the JSON. It holds a checksum of the main file and one of each side
//! file, a space for each 0 and a tab for each 1.

use bytes::Bytes;

use super::Json;
use crate::diagnostic::Diagnostics;
use crate::export::outputs::{Ownership, checksum};
use crate::files;
use crate::format::Context;
use crate::formats::gltf::read::uri;
use crate::formats::gltf::{Original, container};

/// How many other models in the folder are asked whether they share a side file. Reading all would
/// make a batch quadratic.
const NEIGHBOURS: usize = 32;
const BITS: usize = u32::BITS as usize;

/// The checksum of a file in pieces.
pub(super) fn checksum_of<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    pieces.into_iter().for_each(|piece| hasher.update(piece));
    hasher.finalize()
}

/// Appends the mark to finished JSON. A last tab tells it from a GLB's padding.
pub(super) fn mark(json: &mut Vec<u8>, checksums: &[u32]) {
    let bits = checksums.iter().flat_map(|sum| (0..BITS).map(move |bit| sum >> bit & 1));
    json.extend(bits.chain([1]).map(|bit| if bit == 1 { b'\t' } else { b' ' }));
}

/// The checksums in the white space after a document; none if that is no mark.
fn checksums_in(space: &[u8]) -> Vec<u32> {
    let bits = &space[..space.iter().rposition(|&byte| byte == b'\t').unwrap_or(0)];
    let sum = |bits: &[u8]| bits.iter().rfold(0, |sum, &byte| sum << 1 | u32::from(byte == b'\t'));
    let is_whole = bits.len().is_multiple_of(BITS);
    bits.chunks_exact(BITS).filter(|_| is_whole).map(sum).collect()
}

/// The main file that the output replaces.
pub(super) struct Earlier {
    pub(super) ownership: Ownership,
    /// It is the input itself.
    pub(super) is_input: bool,
    /// The paths of the side files that it alone uses, relative to it.
    pub(super) references: Vec<String>,
    /// From its mark.
    checksums: Vec<u32>,
}

impl Earlier {
    pub(super) fn find(original: &Original, cx: &Context<'_>) -> Self {
        let nothing = |ownership| Self {
            ownership,
            is_input: false,
            references: Vec::new(),
            checksums: Vec::new(),
        };
        let Ok(Some(bytes)) = cx.files.read(cx.path) else { return nothing(Ownership::Absent) };
        let Some(content) = open(&bytes) else { return nothing(Ownership::Foreign) };
        let text = content.json.trim_ascii_end();
        let checksums = checksums_in(&content.json[text.len()..]);
        let binary = content.binary.iter().flat_map(|rope| rope.pieces()).map(|it| &it[..]);
        let mut json = Json::raw(str::from_utf8(text).unwrap_or_default());
        let ownership = match checksums.first() {
            Some(&sum) if sum == checksum_of([text].into_iter().chain(binary)) => {
                Ownership::Untouched
            }
            Some(_) => Ownership::Edited,
            None if may_be_ours(&mut json, original) => Ownership::Unverified,
            None => Ownership::Foreign,
        };
        let is_input = content.json == original.json;
        let mut references = references(&mut json);
        if is_input && !references.is_empty() {
            disown_shared(&mut references, cx);
        }
        Self { ownership, is_input, references, checksums }
    }

    /// Of one of its side files.
    pub(super) fn ownership_of(&self, bytes: &[u8]) -> Ownership {
        match self.checksums.as_slice() {
            [] => self.ownership,
            [_, sides @ ..] if sides.contains(&checksum(bytes)) => Ownership::Untouched,
            _ => Ownership::Edited,
        }
    }
}

fn open(bytes: &Bytes) -> Option<container::Content> {
    container::open(bytes, "", &mut Diagnostics::default()).ok()
}

/// The first release left no mark. What it wrote has our name, or the `asset` of its source.
fn may_be_ours(json: &mut Json<'_>, original: &Original) -> bool {
    let asset = |json: &mut Json<'_>| {
        let mut text = Vec::new();
        json.get("asset")?.print(&mut text);
        Some(text)
    };
    let mut source = Json::raw(str::from_utf8(&original.json).unwrap_or_default());
    let generator = json.get("asset").and_then(|asset| asset.get("generator")?.string());
    generator.is_some_and(|name| name == "Keyferry") || asset(json) == asset(&mut source)
}

fn references(json: &mut Json<'_>) -> Vec<String> {
    let mut references = Vec::new();
    for path in ["buffers/*/uri", "images/*/uri"] {
        json.visit(path, &mut |reference| {
            let file = reference.string().filter(|reference| !uri::is_inline(reference));
            references.extend(file.as_deref().map(uri::decode));
        });
    }
    references
}

/// Gives up the side files that other models in the folder use too. Copies are named alike, and are
/// asked first.
fn disown_shared(own_references: &mut Vec<String>, cx: &Context<'_>) {
    let (folder, own) = (files::folder_of(cx.path), files::name_of(cx.path));
    let mut names = cx.files.list(folder);
    names.retain(|name| {
        name.to_ascii_lowercase().ends_with(".gltf") && !name.eq_ignore_ascii_case(own)
    });
    names.sort_by_key(|name| (!name.contains(files::stem_of(own)), name.clone()));
    let references_of = |name: &String| {
        let content = open(&cx.files.read(&files::join(folder, name)?).ok()??)?;
        Some(references(&mut Json::raw(str::from_utf8(&content.json).ok()?)))
    };
    for others in names.iter().take(NEIGHBOURS).filter_map(references_of) {
        own_references.retain(|reference| !others.contains(reference));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_survives_padding_and_any_line_end() {
        let mut space = Vec::new();
        mark(&mut space, &[7, u32::MAX, 0]);
        for end in ["", "   ", "\n", "\r\n"] {
            assert_eq!(checksums_in(&[&space, end.as_bytes()].concat()), [7, u32::MAX, 0]);
        }
        assert!(checksums_in(b"\n\t").is_empty() && checksums_in(&space[1..]).is_empty());
    }
}
