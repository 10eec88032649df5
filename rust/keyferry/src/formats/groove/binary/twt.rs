//! The TWT archives of Carmageddon 2.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};

use super::Damage;
use crate::files::name_of;
use crate::formats::groove::syntax::decode_name;

const NAME_BYTES: usize = 52;
const ENTRY_BYTES: usize = 4 + NAME_BYTES;

/// An archive has no signature, but opens with its own size. A damaged one is known by its
/// extension.
pub(crate) fn is_archive(name: &str, bytes: &[u8]) -> bool {
    let sized =
        bytes.first_chunk().is_some_and(|size| u32::from_le_bytes(*size) as usize == bytes.len());
    name.to_ascii_lowercase().ends_with(".twt")
        || (sized && bytes.len() > ENTRY_BYTES && bytes[7] == 0)
}

/// The files in an archive, by name.
pub(crate) fn unpack(bytes: &Bytes) -> Result<BTreeMap<String, Bytes>, Damage> {
    let cut = || Damage { offset: bytes.len(), cause: "it is cut short" };
    let count = bytes.get(4..8).ok_or_else(cut)?.get_u32_le() as usize;
    let directory = bytes[8..].get(..count.saturating_mul(ENTRY_BYTES)).ok_or_else(cut)?;
    let mut offset = 8 + directory.len();
    let file = |mut entry: &[u8]| {
        let size = entry.get_u32_le() as usize;
        let name = decode_name(entry.split(|&byte| byte == 0).next().unwrap_or_default());
        let content = bytes.get(offset..).and_then(|rest| rest.get(..size)).ok_or_else(cut)?;
        offset += size.next_multiple_of(4);
        Ok((name_of(&name).to_owned(), bytes.slice_ref(content)))
    };
    directory.chunks_exact(ENTRY_BYTES).map(file).collect()
}
