//! The URIs of buffers and images: inline data, or a file inside the root.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;
use percent_encoding::percent_decode_str;

use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::gltf::MALFORMED;
use crate::text::Text;

pub(in crate::formats::gltf) fn is_inline(uri: &str) -> bool {
    uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"))
}

/// The path that a URI names. Escapes that are not UTF-8 are taken for Windows-1252.
pub(in crate::formats::gltf) fn decode(uri: &str) -> String {
    Text::decode("", &percent_decode_str(uri).collect::<Vec<u8>>()).string
}

/// `None` if it names a file that does not exist.
pub(super) fn load(
    uri: &str,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Option<Bytes>, Refused> {
    if is_inline(uri) {
        let damaged = |cause| {
            log.refuse(MALFORMED.with(format!("{:?} has a damaged data URI: {cause}", cx.path)))
        };
        return inline(uri).map(|bytes| Some(bytes.into())).map_err(damaged);
    }
    let path = decode(uri);
    let file = match cx.find(&path, log)? {
        // Some exporters do not escape, so that `100%25.bin` may be the file's very name.
        None if path != uri => cx.find(uri, log)?,
        found => found,
    };
    Ok(file.map(|file| file.bytes))
}

fn inline(uri: &str) -> Result<Vec<u8>, String> {
    let (kind, data) = uri.split_once(',').ok_or("it has no comma")?;
    if !kind.ends_with(";base64") {
        return Ok(percent_decode_str(data).collect());
    }
    let lenient =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient)
        .decode(data)
        .map_err(|error| error.to_string())
}
