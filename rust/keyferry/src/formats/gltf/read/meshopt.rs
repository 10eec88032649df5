//! Buffer views compressed with meshoptimizer.

use bytes::Bytes;
use meshoptimizer_rs::{Workspace, codec};
use serde_json::Value;

use super::{Data, Fault};
use crate::formats::gltf::extensions::MESHOPT;
use crate::formats::gltf::schema::index;

/// The extension object of a compressed view.
pub(super) fn packing(view: &gltf_json::buffer::View) -> Option<&Value> {
    let extensions = &view.extensions.as_ref()?.others;
    MESHOPT.iter().find_map(|name| extensions.get(*name))
}

/// Whether a buffer only serves readers that cannot decompress.
pub(super) fn is_fallback(buffer: &gltf_json::Buffer) -> bool {
    let extensions = buffer.extensions.iter().flat_map(|extensions| &extensions.others);
    extensions
        .into_iter()
        .any(|(name, value)| MESHOPT.contains(&name.as_str()) && value["fallback"] == true)
}

pub(super) fn decode(packing: &Value, data: &Data<'_>) -> Result<Bytes, Fault> {
    let number = |key: &str| {
        index(&packing[key]).ok_or_else(|| format!("a compressed buffer view has no {key}"))
    };
    let (count, stride) = (number("count")?, number("byteStride")?);
    let packed =
        data.buffer(number("buffer")?, number("byteOffset").unwrap_or(0), number("byteLength")?)?;
    data.spend(count, stride)?;
    let damaged = |error| Fault::from(format!("its meshopt data is damaged ({error})"));
    // `decode_buffer_view` would do all this, but refuses the streams of the KHR extension.
    let workspace = &mut Workspace::default();
    let mut bytes = match packing["mode"].as_str() {
        Some("ATTRIBUTES") => codec::decode_vertex_buffer(count, stride, &packed, workspace),
        Some("TRIANGLES") => codec::decode_index_buffer(count, stride, &packed, workspace),
        Some("INDICES") => codec::decode_index_sequence(count, stride, &packed, workspace),
        _ => return Err(format!("the meshopt mode {} is unknown", packing["mode"]).into()),
    }
    .map_err(damaged)?;
    match packing["filter"].as_str() {
        None | Some("NONE") => Ok(()),
        Some("OCTAHEDRAL") => codec::decode_filter_oct(&mut bytes, count, stride, workspace),
        Some("QUATERNION") => codec::decode_filter_quat(&mut bytes, count, stride, workspace),
        Some("EXPONENTIAL") => codec::decode_filter_exp(&mut bytes, count, stride, workspace),
        Some("COLOR") => codec::decode_filter_color(&mut bytes, count, stride, workspace),
        Some(filter) => return Err(format!("the meshopt filter {filter:?} is unknown").into()),
    }
    .map_err(damaged)?;
    Ok(bytes.into())
}
