//! How Keyferry knows its own work in a file.
//!
//! The mark lies between the last section and the index, where no reader looks and where a tool
//! that saves the file anew drops it. It is JSON, then the length of that, then a seal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::container::{INDEX_OFFSET, Reader};
use super::{modl, root};
use crate::export::outputs::{Ownership, SEAL_BYTES, seal};
use crate::formats::m3::model::Model;

/// The name inside a model is of no use to the game, and ours starts so. The first release left no
/// other mark.
const NAME_PREFIX: &str = "Keyferry/";

/// The name to store in a new file.
pub(super) fn name(model: &Model) -> String {
    format!("{NAME_PREFIX}{}", model.file)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mark {
    /// The checksum of each texture as it was written, by its path in the game.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) textures: BTreeMap<String, u32>,
    /// Present once clips have been added to the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) merged: Option<Merged>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Merged {
    /// The checksum of each clip that was added or replaced, by its name.
    pub(crate) clips: BTreeMap<String, u32>,
    /// Whether the file was ours, and untouched, each time.
    pub(crate) only_ours: bool,
    /// Where the sections ended before the first clip was added. What we put after that closes up
    /// each time, so that exporting again and again does not make the file grow.
    pub(crate) fixed_bytes: usize,
}

impl Mark {
    /// The mark of a file, empty if it has none, and whose the file is.
    pub(crate) fn of(file: &[u8]) -> (Self, Ownership) {
        match Self::find(file) {
            Some((mark, ownership, _)) => (mark, ownership),
            None => (Self::default(), Self::origin(file)),
        }
    }

    /// Whose a file is where no seal vouches for it.
    pub(crate) fn origin(file: &[u8]) -> Ownership {
        let name = Reader::open(file).and_then(|reader| root(&reader)?.text(modl::NAME));
        let is_ours = name.is_ok_and(|name| name.starts_with(NAME_PREFIX));
        if is_ours { Ownership::Unverified } else { Ownership::Foreign }
    }

    /// How many bytes at the start of a file must stay in place when clips are added.
    pub(crate) fn fixed_bytes(file: &[u8]) -> usize {
        Self::of(file).0.merged.map_or_else(|| end_of_sections(file), |merged| merged.fixed_bytes)
    }

    /// The mark, what its seal says, and the byte where it starts.
    fn find(file: &[u8]) -> Option<(Self, Ownership, usize)> {
        let seal_at = index_offset(file)?.checked_sub(SEAL_BYTES)?;
        let ownership = Ownership::of_seal(file, seal_at)?;
        let (before, length) = file[..seal_at].split_last_chunk()?;
        let start = before.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
        Some((serde_json::from_slice(&before[start..]).ok()?, ownership, start))
    }

    /// Puts the mark into a file that was just written.
    pub(crate) fn sign(&self, mut file: Vec<u8>) -> Vec<u8> {
        let index = file.split_off(index_offset(&file).expect("the file has a header"));
        let mut text = serde_json::to_vec(self).expect("its keys are text");
        text.resize((text.len() + size_of::<u32>()).next_multiple_of(16) - size_of::<u32>(), b' ');
        file.extend(&text);
        file.extend((text.len() as u32).to_le_bytes());

        let seal_at = file.len();
        file.resize(seal_at + SEAL_BYTES, 0);
        let moved = (file.len() as u32).to_le_bytes();
        file[INDEX_OFFSET..][..moved.len()].copy_from_slice(&moved);
        file.extend(index);
        seal(&mut file, seal_at);
        file
    }
}

/// Where the last section ends: at our mark or at the index, unless some section lies beyond that.
pub(super) fn end_of_sections(file: &[u8]) -> usize {
    let end = Mark::find(file).map(|(.., start)| start).or(index_offset(file)).unwrap_or_default();
    let is_beyond = |[_, offset, count, _]: [u32; 4]| count > 0 && offset as usize >= end;
    let is_last = Reader::open(file).is_ok_and(|reader| !reader.entries().any(is_beyond));
    if is_last { end } else { file.len() }
}

fn index_offset(file: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(INDEX_OFFSET..)?.first_chunk()?) as usize)
}
