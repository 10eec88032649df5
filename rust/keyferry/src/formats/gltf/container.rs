//! The wrapping around the JSON and the buffer: a GLB's chunks, or text in any encoding.

use bytes::Bytes;

use super::{Gltf, MALFORMED, Rope};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::limits::Limit;
use crate::text::Text;

/// VRM avatars and their animations are GLB files under other names.
pub(super) const BINARY_EXTENSIONS: [&str; 3] = ["glb", "vrm", "vrma"];
const MAGIC: &[u8] = b"glTF";
const JSON_CHUNK: [u8; 4] = *b"JSON";
const BINARY_CHUNK: [u8; 4] = *b"BIN\0";
const HEADER: usize = 12;
const CHUNK_HEADER: usize = 8;
const FILE_SIZE: Limit = Limit { what: "bytes in one GLB file", most: u32::MAX as usize };

/// What a container holds.
pub(super) struct Content {
    /// UTF-8, with no byte-order mark.
    pub(super) json: Bytes,
    pub(super) binary: Option<Rope>,
}

/// Goes by content. The name only claims a damaged file, so that the reader can say what is wrong
/// with it.
pub(super) fn sniff(name: &str, bytes: &[u8]) -> Option<Gltf> {
    const KEYS: [&str; 6] =
        ["asset", "accessors", "bufferViews", "buffers", "extensionsUsed", "scenes"];
    if bytes.starts_with(MAGIC) {
        return Some(Gltf::Binary);
    }
    let (head, name) = (Text::head(bytes, 4096), name.to_ascii_lowercase());
    let object = head.trim_start().starts_with('{');
    if name.ends_with(".gltf")
        || object && KEYS.iter().any(|key| head.contains(&format!("\"{key}\"")))
    {
        return Some(Gltf::Text);
    }
    BINARY_EXTENSIONS.contains(&name.rsplit_once('.')?.1).then_some(Gltf::Binary)
}

pub(super) fn open(bytes: &Bytes, path: &str, log: &mut Diagnostics) -> Result<Content, Refused> {
    if !bytes.starts_with(MAGIC) {
        return Ok(Content { json: utf8(bytes.clone()), binary: None });
    }
    let (json, binary, length) = split(bytes).map_err(|cause| {
        log.refuse(
            MALFORMED.with(format!("{path:?} {cause}")).help("export or download the model again"),
        )
    })?;
    let used = HEADER
        + CHUNK_HEADER
        + json.len()
        + binary.as_ref().map_or(0, |binary| CHUNK_HEADER + binary.len());
    if length > used + CHUNK_HEADER {
        log.push(
            NOT_CARRIED
                .with(format!("{path:?} ends in a chunk that is neither JSON nor the buffer")),
        );
    }
    // Old exporters pad the JSON with zeros.
    let end = json.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    Ok(Content { json: utf8(json.slice(..end)), binary: binary.map(Rope::from) })
}

/// A GLB's two chunks, and the length it claims.
fn split(bytes: &Bytes) -> Result<(Bytes, Option<Bytes>, usize), String> {
    let length = match (word(bytes, 4), word(bytes, 8)) {
        (Some(2), Some(length)) if length > bytes.len() => {
            return Err(format!("is cut short: it has {} of its {length} bytes", bytes.len()));
        }
        (Some(2), Some(length)) if length >= HEADER => length,
        (Some(version), _) if version != 2 => {
            return Err(format!("is GLB version {version}; only version 2 is read"));
        }
        _ => return Err("has a damaged header".into()),
    };
    let mut rest = bytes.slice(HEADER..length);
    let (kind, json) = next_chunk(&mut rest)?;
    if kind != JSON_CHUNK {
        return Err("has a damaged chunk: the first one is not JSON".into());
    }
    let second = if rest.is_empty() { None } else { Some(next_chunk(&mut rest)?) };
    let binary = second.filter(|(kind, _)| *kind == BINARY_CHUNK).map(|(_, binary)| binary);
    Ok((json, binary, length))
}

/// Takes a chunk off the front: its kind and its content.
fn next_chunk(rest: &mut Bytes) -> Result<([u8; 4], Bytes), String> {
    let (Some(length), Some(kind)) = (word(rest, 0), word(rest, 4)) else {
        return Err("has a damaged chunk: its header is cut short".into());
    };
    let left = rest.len() - CHUNK_HEADER;
    if length > left {
        return Err(format!("has a damaged chunk: it claims {length} bytes, and {left} are left"));
    }
    let content = rest.split_to(CHUNK_HEADER + length).slice(CHUNK_HEADER..);
    Ok(((kind as u32).to_le_bytes(), content))
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn utf8(bytes: Bytes) -> Bytes {
    let plain =
        bytes.first() == Some(&b'{') && bytes.get(1) != Some(&0) && str::from_utf8(&bytes).is_ok();
    if plain { bytes } else { Text::decode("", &bytes).string.into() }
}

/// The pieces of a GLB file.
pub(super) fn glb(
    json: &Bytes,
    binary: &Rope,
    log: &mut Diagnostics,
) -> Result<Vec<Bytes>, Refused> {
    let word = |number: usize| (number as u32).to_le_bytes();
    let padded = json.len().next_multiple_of(4);
    let mut between = vec![b' '; padded - json.len()];
    if binary.len() > 0 {
        between.extend([word(binary.len()), BINARY_CHUNK].as_flattened());
    }
    let length = HEADER + CHUNK_HEADER + json.len() + between.len() + binary.len();
    FILE_SIZE.check(length, log)?;
    let head = [MAGIC, &word(2), &word(length), &word(padded), &JSON_CHUNK].concat();
    Ok([head.into(), json.clone(), between.into()]
        .into_iter()
        .chain(binary.pieces().iter().cloned())
        .collect())
}
