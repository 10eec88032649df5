//! Compresses buffer views with `EXT_meshopt_compression`. Every byte decodes to what it was.

use bytes::Bytes;
use meshoptimizer_rs::Workspace;
use meshoptimizer_rs::codec::{self, IndexEncoding, VertexEncoding};

use super::Json;
use super::store::Filter;

/// The codec takes elements of up to this many bytes, in multiples of 4.
const LONGEST_STRIDE: usize = 256;
/// About what the extension adds to the JSON of a view.
const OVERHEAD: usize = 160;

/// What a view holds, as far as the codecs care.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Elements {
    /// Of so many bytes each, which are to pass through a filter after decoding.
    Attributes(usize, Filter),
    /// Of so many bytes each.
    Indices(usize),
}

impl Elements {
    /// Data of any other shape is taken as words.
    pub(super) fn attributes(stride: usize, filter: Filter) -> Self {
        let fits = (1..=LONGEST_STRIDE).contains(&stride) && stride.is_multiple_of(4);
        Self::Attributes(if fits { stride } else { 4 }, filter)
    }
}

/// One view in compressed form.
pub(super) struct Compressed {
    pub(super) bytes: Bytes,
    /// The length that it decodes to, which is padded to whole elements.
    pub(super) length: usize,
    /// All of the extension's object but where the bytes are.
    pub(super) json: Json<'static>,
}

/// `None` if the view is better left as it is. Data that needs a filter never is.
pub(super) fn compress(pieces: &[Bytes], elements: Elements) -> Option<Compressed> {
    let (mode, stride, filter) = match elements {
        Elements::Attributes(stride, filter) => (r#""ATTRIBUTES""#, stride, filter),
        // The codec for triangles would be smaller, but changes which corner comes first.
        Elements::Indices(stride) => (r#""INDICES""#, stride, Filter::None),
    };
    let mut plain = pieces.concat();
    plain.resize(plain.len().next_multiple_of(stride), 0);
    let (count, workspace) = (plain.len() / stride, &mut Workspace::default());
    let bytes = match elements {
        Elements::Attributes(..) => {
            // Later versions belong to the KHR extension.
            let encoding = VertexEncoding::new(0, 2).ok()?;
            codec::encode_vertex_buffer(&plain, count, stride, encoding, workspace)
        }
        Elements::Indices(_) => {
            let index =
                |bytes: &[u8]| bytes.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte));
            let indices: Vec<u32> = plain.chunks_exact(stride).map(index).collect();
            // The codec keeps 30 bits of a difference.
            indices.iter().all(|&index| index < 1 << 29).then_some(())?;
            codec::encode_index_sequence(&indices, IndexEncoding::DEFAULT, workspace)
        }
    };
    let bytes =
        bytes.ok().filter(|it| filter != Filter::None || it.len() + OVERHEAD < plain.len())?;

    let mut json = Json::default();
    json.set("byteStride", stride);
    json.set("mode", Json::raw(mode));
    json.put(&["filter"], filter.name().map(Json::of));
    json.set("count", count);
    Some(Compressed { bytes: bytes.into(), length: plain.len(), json })
}
