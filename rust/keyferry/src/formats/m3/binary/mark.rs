//! How Keyferry knows its own work in a file.
//!
//! The mark lies between the last section and the index, where no reader looks and where a tool
//! that saves the file anew drops it. It is JSON, then the length of that, then a seal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::container::{INDEX_OFFSET, Reader};
use super::{modl, root};
use crate::export::outputs::{Ownership, SEAL_BYTES, seal};

/// The name inside a model is of no use to the game, and ours starts so. The first release left no
/// other mark.
pub(super) const NAME_PREFIX: &str = "Keyferry/";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::formats::m3) struct Mark {
    /// The checksum of each texture as it was written, by its path in the game.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(in crate::formats::m3) textures: BTreeMap<String, u32>,
}

impl Mark {
    /// The mark of a file, empty if it has none, and whose the file is.
    pub(in crate::formats::m3) fn of(file: &[u8]) -> (Self, Ownership) {
        Self::find(file).unwrap_or_else(|| {
            let name = Reader::open(file).and_then(|reader| root(&reader)?.text(modl::NAME));
            let is_ours = name.is_ok_and(|name| name.starts_with(NAME_PREFIX));
            (Self::default(), if is_ours { Ownership::Unverified } else { Ownership::Foreign })
        })
    }

    fn find(file: &[u8]) -> Option<(Self, Ownership)> {
        let seal_at = index_offset(file)?.checked_sub(SEAL_BYTES)?;
        let ownership = Ownership::of_seal(file, seal_at)?;
        let (before, length) = file[..seal_at].split_last_chunk()?;
        let start = before.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
        Some((serde_json::from_slice(&before[start..]).ok()?, ownership))
    }

    /// Puts the mark into a file that was just written.
    pub(in crate::formats::m3) fn sign(&self, mut file: Vec<u8>) -> Vec<u8> {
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

fn index_offset(file: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(INDEX_OFFSET..)?.first_chunk()?) as usize)
}
