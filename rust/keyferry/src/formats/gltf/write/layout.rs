//! Lays all data out in one buffer, leaving out what the edit has made useless.

use std::collections::BTreeMap;

use bytes::Bytes;
use gltf_json::accessor::{GenericComponentType, Type};
use gltf_json::buffer::{ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER};
use gltf_json::validation::Checked;
use rayon::prelude::*;

use super::compress::{Elements, compress};
use super::references::{ACCESSOR_USERS, INDEX_USERS, VIEW_USERS, dead, referenced, sweep};
use super::store::{Accessor, Filter, Purpose, Store};
use super::{Editor, Json};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::gltf::extensions::MESHOPT;
use crate::formats::gltf::options::Pack;
use crate::formats::gltf::{MALFORMED, Original, Rope};
use crate::limits::TOO_LARGE;

/// Where numbers must stay, dead accessors and views remain as these.
const ACCESSOR_STUB: &str = r#"{"componentType":5126,"count":1,"type":"SCALAR"}"#;
const VIEW_STUB: &str = r#"{"buffer":0,"byteLength":1}"#;

/// What one view holds.
enum Content {
    Nothing,
    /// Each piece starts at a multiple of four bytes.
    Plain(Vec<Bytes>),
    Compressed {
        bytes: Bytes,
        /// What it decodes to, if the file holds that as well.
        fallback: Option<Bytes>,
    },
}

/// The accessors and views of a document, taken out of it.
struct Layout<'a> {
    original: &'a Original,
    accessors: Vec<Json<'a>>,
    views: Vec<Json<'a>>,
    contents: Vec<Content>,
    /// What is known of the new views of keys.
    streams: BTreeMap<usize, Elements>,
}

impl<'a> Editor<'a> {
    /// Returns the document and its first buffer. If it uses unknown extensions, its accessors and
    /// views keep their numbers.
    pub(super) fn lay_out(mut self, log: &mut Diagnostics) -> Result<(Json<'a>, Rope), Refused> {
        let (document, store) = (&mut self.json, &self.store);
        let dead_accessors = dead(document, "accessors", ACCESSOR_USERS, &store.used_accessors);
        let has_gaps = stub_accessors(document, &dead_accessors, store.used_views.len());
        let dead_views = dead(document, "bufferViews", VIEW_USERS, &store.used_views);
        let is_used_whole = referenced(document, "bufferViews", &VIEW_USERS[1..]);
        let is_indices = referenced(document, "accessors", INDEX_USERS);

        let mut layout = Layout {
            original: self.source,
            accessors: document.take_list("accessors"),
            views: document.take_list("bufferViews"),
            contents: Vec::new(),
            streams: BTreeMap::new(),
        };
        let accessors_in = layout.accessors_by_view(&is_used_whole);
        for (index, &has_gaps) in has_gaps.iter().enumerate() {
            let left = accessors_in.get(&index).filter(|_| has_gaps);
            let content = if dead_views[index] {
                layout.views[index] = Json::raw(VIEW_STUB);
                Some(Content::Nothing)
            } else {
                left.and_then(|left| layout.close_gaps(index, left)).or_else(|| layout.carry(index))
            };
            layout.contents.push(content.ok_or_else(|| {
                log.refuse(MALFORMED.with(format!("buffer view {index} lies outside its buffer")))
            })?);
        }
        layout.add(&self.store, self.pack);
        let extension = self.meshopt_name();
        if self.pack == Pack::Meshopt
            && layout.compress(extension, &is_used_whole, &is_indices, log)?
        {
            self.require(extension);
        }
        let (mut binary, unpacked) = layout.place();

        let mut document = self.json;
        let has_views = !layout.views.is_empty();
        document.put_list("accessors", layout.accessors);
        document.put_list("bufferViews", layout.views);
        if self.unknown.is_empty() {
            sweep(&mut document, "accessors", ACCESSOR_USERS, &dead_accessors);
            sweep(&mut document, "bufferViews", VIEW_USERS, &dead_views);
        } else if binary.len() == 0 && has_views {
            binary.push(Bytes::from_static(&[0]));
        }
        buffers(&mut document, [binary.len(), unpacked], extension, log);
        Ok((document, binary))
    }

    /// A file must not use both names of the extension.
    fn meshopt_name(&mut self) -> &'static str {
        let used: Vec<String> =
            self.json.list("extensionsUsed").iter().filter_map(Json::string).collect();
        MESHOPT.into_iter().find(|name| used.iter().any(|it| it == name)).unwrap_or(MESHOPT[0])
    }
}

/// Returns, for each of the source's `views`, whether it has lost an accessor.
fn stub_accessors(document: &mut Json<'_>, dead: &[bool], views: usize) -> Vec<bool> {
    let mut has_gaps = vec![false; views];
    let accessors = document.list("accessors").iter_mut().zip(dead);
    for (accessor, _) in accessors.filter(|(_, dead)| **dead) {
        if let Some(view) = accessor.index_at("bufferView").filter(|&view| view < views) {
            has_gaps[view] = true;
        }
        *accessor = Json::raw(ACCESSOR_STUB);
    }
    has_gaps
}

/// Leaves one buffer, and a second without data if views decompress into it.
fn buffers(document: &mut Json<'_>, lengths: [usize; 2], extension: &str, log: &mut Diagnostics) {
    let mut kept = [None, None];
    for (index, mut buffer) in document.take_list("buffers").into_iter().enumerate() {
        let is_fallback = compression(&mut buffer).is_some()
            || lengths[1] > 0 && index > 0 && buffer.get("uri").is_none();
        let slot = &mut kept[usize::from(is_fallback)];
        if slot.is_none() {
            *slot = Some(buffer);
        } else if buffer.get("extras").is_some() || buffer.get("extensions").is_some() {
            log.push(NOT_CARRIED.with(format!(
                "the buffers are joined, and buffer {index} loses its extras and extensions"
            )));
        }
    }
    let [data, fallback] = kept;
    let fallback = fallback.unwrap_or_else(|| {
        serde_json::json!({"extensions": {extension: {"fallback": true}}}).into()
    });
    let mut buffers = Vec::new();
    for (mut buffer, length) in [data.unwrap_or_default(), fallback].into_iter().zip(lengths) {
        buffer.remove("uri");
        buffer.set("byteLength", length);
        buffers.extend((length > 0).then_some(buffer));
    }
    document.put_list("buffers", buffers);
}

/// Points a view, or the compressed form of one, at its bytes.
fn locate(view: &mut Json<'_>, buffer: usize, start: usize, length: usize) {
    view.set("buffer", buffer);
    view.put(&["byteOffset"], Some(start).filter(|&start| start > 0));
    view.set("byteLength", length);
}

/// The bytes that a view, or the compressed form of one, points at in the source.
fn stored(view: &mut Json<'_>, original: &Original) -> Option<Bytes> {
    let buffer = original.buffers.get(view.index_at("buffer")?)?.as_ref()?;
    buffer.slice(view.index_at("byteOffset").unwrap_or(0), view.index_at("byteLength")?)
}

/// The meshopt extension of a view or a buffer.
fn compression<'a, 'b>(owner: &'b mut Json<'a>) -> Option<&'b mut Json<'a>> {
    let mut extensions = owner.get("extensions")?.members().iter_mut();
    extensions.find(|(name, _)| MESHOPT.contains(&&**name)).map(|(_, json)| json)
}

impl Layout<'_> {
    /// The accessors of each view that has no other users.
    fn accessors_by_view(&mut self, is_used_whole: &[bool]) -> BTreeMap<usize, Vec<usize>> {
        let mut by_view: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, accessor) in self.accessors.iter_mut().enumerate() {
            let view = accessor.index_at("bufferView");
            if let Some(view) = view.filter(|&view| is_used_whole.get(view) != Some(&true)) {
                by_view.entry(view).or_default().push(index);
            }
        }
        by_view
    }

    /// One of the source's views as it is.
    fn carry(&mut self, index: usize) -> Option<Content> {
        let view = &mut self.views[index];
        let plain = stored(view, self.original);
        view.index_at("byteLength")?;
        Some(match compression(view) {
            Some(json) => {
                Content::Compressed { bytes: stored(json, self.original)?, fallback: plain }
            }
            None => Content::Plain(vec![plain?]),
        })
    }

    /// Only the accessors that are left in a view. `None` if they cannot be told apart.
    fn close_gaps(&mut self, index: usize, left: &[usize]) -> Option<Content> {
        let view = &mut self.views[index];
        if compression(view).is_some() {
            return None;
        }
        let (bytes, stride) = (stored(view, self.original)?, view.index_at("byteStride"));
        let part = |&accessor: &usize| {
            let accessor = &mut self.accessors[accessor];
            let size = element_size(accessor).filter(|&size| stride.is_none_or(|it| it == size))?;
            let start = accessor.index_at("byteOffset").unwrap_or(0);
            let end = start.checked_add(accessor.index_at("count")?.checked_mul(size)?)?;
            (end <= bytes.len()).then(|| bytes.slice(start..end))
        };
        let parts: Vec<Bytes> = left.iter().map(part).collect::<Option<_>>()?;
        // Accessors that overlap take less room as they are.
        if parts.iter().map(Bytes::len).sum::<usize>() >= bytes.len() {
            return None;
        }
        Some(self.fill(index, left.iter().copied().zip(&parts), false))
    }

    /// Makes a view hold these accessors, one after another. With `overlaps`, one that is the start
    /// of the one before shares its bytes.
    fn fill<'b>(
        &mut self,
        view: usize,
        accessors: impl Iterator<Item = (usize, &'b Bytes)>,
        overlaps: bool,
    ) -> Content {
        let mut pieces: Vec<Bytes> = Vec::new();
        let (mut offset, mut end) = (0, 0);
        for (index, bytes) in accessors {
            if !overlaps || !pieces.last().is_some_and(|last| last.starts_with(bytes)) {
                (offset, end) = (end, end + bytes.len().next_multiple_of(4));
                pieces.push(bytes.clone());
            }
            self.accessors[index].set("bufferView", view);
            self.accessors[index].put(&["byteOffset"], Some(offset).filter(|&offset| offset > 0));
        }
        // The view takes in the padding of its last piece.
        pieces.push(Bytes::new());
        Content::Plain(pieces)
    }

    /// New keys share one view, which keeps the JSON short; or one for each shape, if they are to
    /// be compressed.
    fn add(&mut self, store: &Store, pack: Pack) {
        self.contents.extend(store.views.iter().map(|bytes| Content::Plain(vec![bytes.clone()])));
        let mut streams: BTreeMap<_, Vec<(usize, &Accessor)>> = BTreeMap::new();
        for (index, accessor) in (store.used_accessors.len()..).zip(&store.accessors) {
            let target = match accessor.purpose {
                Purpose::Times | Purpose::Keys => {
                    let elements = Elements::attributes(accessor.stride, accessor.filter);
                    let shape = (accessor.purpose == Purpose::Times, elements);
                    let stream = streams.entry((pack == Pack::Meshopt).then_some(shape));
                    stream.or_default().push((index, accessor));
                    continue;
                }
                Purpose::Matrices => None,
                Purpose::Positions | Purpose::Vertices => Some(ARRAY_BUFFER as usize),
                Purpose::Indices => Some(ELEMENT_ARRAY_BUFFER as usize),
            };
            let view = self.add_view(&[(index, accessor)], false);
            self.views[view].put(&["target"], target);
        }
        for (shape, mut accessors) in streams {
            let is_times = matches!(shape, Some((true, _)));
            if is_times {
                // Baked clips differ only in where their times end, so the longest list serves all.
                accessors.sort_by(|(_, a), (_, b)| b.bytes.cmp(&a.bytes));
            } else if shape.is_some() {
                accessors.sort_by_key(|(_, accessor)| accessor.rank);
            }
            let view = self.add_view(&accessors, is_times);
            self.streams.extend(shape.map(|(_, elements)| (view, elements)));
        }
    }

    fn add_view(&mut self, accessors: &[(usize, &Accessor)], overlaps: bool) -> usize {
        let view = self.views.len();
        self.views.push(Json::default());
        // These come first in the JSON, though they are only known later.
        locate(&mut self.views[view], 0, 1, 0);
        let parts = accessors.iter().map(|(index, accessor)| (*index, &accessor.bytes));
        let content = self.fill(view, parts, overlaps);
        self.contents.push(content);
        view
    }

    /// Compresses the views that only accessors use. Returns whether there was one.
    fn compress(
        &mut self,
        extension: &str,
        is_used_whole: &[bool],
        is_indices: &[bool],
        log: &mut Diagnostics,
    ) -> Result<bool, Refused> {
        let mut wanted = Vec::new();
        for (view, accessors) in self.accessors_by_view(is_used_whole) {
            let known = self.streams.get(&view).copied();
            let elements = known.or_else(|| self.elements(view, &accessors, is_indices));
            wanted.extend(elements.map(|elements| (view, elements)));
        }
        let of_view = |&(view, elements): &(usize, Elements)| match &self.contents[view] {
            Content::Plain(pieces) => compress(padded(pieces).pieces(), elements),
            _ => None,
        };
        let results: Vec<_> = wanted.par_iter().map(of_view).collect();
        let is_any = results.iter().any(Option::is_some);
        for ((view, elements), compressed) in wanted.into_iter().zip(results) {
            match (compressed, elements) {
                (Some(compressed), _) => {
                    self.views[view].set("byteLength", compressed.length);
                    *self.views[view].entry(&["extensions", extension]) = compressed.json;
                    self.contents[view] =
                        Content::Compressed { bytes: compressed.bytes, fallback: None };
                }
                (None, Elements::Attributes(_, Filter::Quaternion | Filter::Exponential)) => {
                    let problem = TOO_LARGE.with("there are too many keys to compress");
                    return Err(log.refuse(problem.advise(
                        "leave them uncompressed",
                        "pack",
                        "quantize",
                    )));
                }
                (None, _) => {}
            }
        }
        Ok(is_any)
    }

    /// What a view of these accessors holds; `None` if no codec takes it.
    fn elements(
        &mut self,
        view: usize,
        accessors: &[usize],
        is_indices: &[bool],
    ) -> Option<Elements> {
        let stride = self.views.get_mut(view)?.index_at("byteStride");
        let sizes: Vec<_> =
            accessors.iter().map(|&it| element_size(&mut self.accessors[it])).collect();
        let size = sizes[0].filter(|_| sizes.iter().all(|size| *size == sizes[0]));
        let holds_indices = accessors.iter().all(|&it| is_indices.get(it) == Some(&true));
        match (stride, size) {
            (None, Some(size @ (2 | 4))) if holds_indices => Some(Elements::Indices(size)),
            (None, size) => Some(Elements::attributes(size.unwrap_or(4), Filter::None)),
            // A view that states its stride must be compressed with it.
            (Some(stride), _) => Some(Elements::Attributes(stride, Filter::None))
                .filter(|&elements| elements == Elements::attributes(stride, Filter::None)),
        }
    }

    /// Points every view at its bytes. Returns the buffer, and the length of the one that
    /// compressed views unpack into.
    fn place(&mut self) -> (Rope, usize) {
        let (mut binary, mut unpacked) = (Rope::default(), 0_usize);
        let mut append = |json: &mut Json<'_>, pieces: &[Bytes]| {
            let (start, mut end) = (binary.len(), binary.len());
            for piece in pieces {
                end = binary.push(piece.clone()) + piece.len();
            }
            locate(json, 0, start, end - start);
        };
        for (view, content) in self.views.iter_mut().zip(std::mem::take(&mut self.contents)) {
            match content {
                Content::Nothing => {}
                Content::Plain(pieces) => append(view, &pieces),
                Content::Compressed { bytes, fallback } => {
                    if let Some(json) = compression(view) {
                        append(json, &[bytes]);
                    }
                    if let Some(fallback) = fallback {
                        append(view, &[fallback]);
                    } else {
                        let length = view.index_at("byteLength").unwrap_or(0);
                        locate(view, 1, unpacked, length);
                        unpacked = unpacked.saturating_add(length.saturating_add(3) & !3);
                    }
                }
            }
        }
        (binary, unpacked)
    }
}

fn padded(pieces: &[Bytes]) -> Rope {
    let mut rope = Rope::default();
    pieces.iter().for_each(|piece| _ = rope.push(piece.clone()));
    rope
}

/// `None` for the small matrices, whose columns may be padded.
fn element_size(accessor: &mut Json<'_>) -> Option<usize> {
    let kind: Checked<Type> =
        serde_json::from_value(accessor.get("type")?.string()?.into()).ok()?;
    let component: Checked<GenericComponentType> =
        serde_json::from_value(accessor.index_at("componentType")?.into()).ok()?;
    match (kind, component) {
        (Checked::Valid(Type::Mat2 | Type::Mat3), _) => None,
        (Checked::Valid(kind), Checked::Valid(component)) => {
            Some(kind.multiplicity() * component.0.size())
        }
        _ => None,
    }
}
