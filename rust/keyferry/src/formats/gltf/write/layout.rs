//! Lays all data out in one buffer, leaving out what the edit has made useless.
//!
//! Only what we saw in use can become useless: the rest may belong to an extension that we do not
//! know.

use std::collections::BTreeMap;

use bytes::Bytes;
use gltf_json::accessor::{GenericComponentType, Type};
use gltf_json::buffer::{ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER};
use gltf_json::validation::Checked;

use super::Json;
use super::store::{Purpose, Store};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::gltf::extensions::MESHOPT;
use crate::formats::gltf::{MALFORMED, Original, Rope};

pub(super) const ACCESSOR_USERS: &[&str] = &[
    "meshes/*/primitives/*/attributes/*",
    "meshes/*/primitives/*/indices",
    "meshes/*/primitives/*/targets/*/*",
    "skins/*/inverseBindMatrices",
    "animations/*/samplers/*/input",
    "animations/*/samplers/*/output",
    "nodes/*/extensions/EXT_mesh_gpu_instancing/attributes/*",
];

/// All but the first use their view whole.
pub(super) const VIEW_USERS: &[&str] = &[
    "accessors/*/bufferView",
    "accessors/*/sparse/indices/bufferView",
    "accessors/*/sparse/values/bufferView",
    "images/*/bufferView",
    "meshes/*/primitives/*/extensions/KHR_draco_mesh_compression/bufferView",
];

/// For each item of a list, whether one of `users` holds its index.
pub(super) fn referenced(document: &mut Json<'_>, list: &str, users: &[&str]) -> Vec<bool> {
    let mut used = vec![false; document.list(list).len()];
    for path in users {
        document.visit(path, &mut |index| {
            index.index().and_then(|i| used.get_mut(i)).into_iter().for_each(|u| *u = true)
        });
    }
    used
}

/// Returns the first buffer. Unless `may_renumber`, the source's accessors and views keep their
/// numbers.
pub(super) fn lay_out(
    document: &mut Json<'_>,
    store: Store,
    source: &Original,
    may_renumber: bool,
    log: &mut Diagnostics,
) -> Result<Rope, Refused> {
    let dead_accessors =
        dead(&store.used_accessors, referenced(document, "accessors", ACCESSOR_USERS));
    let mut thinned = vec![false; store.used_views.len()];
    for (accessor, _) in
        document.list("accessors").iter_mut().zip(&dead_accessors).filter(|(_, dead)| **dead)
    {
        accessor
            .index_at("bufferView")
            .and_then(|view| thinned.get_mut(view))
            .into_iter()
            .for_each(|view| *view = true);
        *accessor = Json::raw(r#"{"componentType":5126,"count":1,"type":"SCALAR"}"#);
    }
    let dead_views = dead(&store.used_views, referenced(document, "bufferViews", VIEW_USERS));
    let whole = referenced(document, "bufferViews", &VIEW_USERS[1..]);

    let (accessors, views) = (document.take_list("accessors"), document.take_list("bufferViews"));
    let mut layout = Layout { source, accessors, views, binary: Rope::default(), unpacked: 0 };
    let mut accessors_left: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, accessor) in layout.accessors.iter_mut().enumerate() {
        let view = accessor
            .index_at("bufferView")
            .filter(|&view| thinned.get(view) == Some(&true) && !whole[view]);
        view.into_iter().for_each(|view| accessors_left.entry(view).or_default().push(index));
    }
    for (index, &dead) in dead_views.iter().enumerate().take(store.used_views.len()) {
        if dead {
            layout.views[index] = Json::raw(r#"{"buffer":0,"byteLength":1}"#);
        } else if accessors_left
            .get(&index)
            .and_then(|accessors_left| layout.thin(index, accessors_left))
            .is_none()
        {
            layout.carry(index).ok_or_else(|| {
                log.refuse(MALFORMED.with(format!("buffer view {index} lies outside its buffer")))
            })?;
        }
    }
    layout.add(store);

    let Layout { accessors, views, mut binary, unpacked, .. } = layout;
    if binary.len() == 0 && !may_renumber && !views.is_empty() {
        binary.push(Bytes::from_static(&[0]));
    }
    document.put_list("accessors", accessors);
    document.put_list("bufferViews", views);
    sweep(document, "accessors", ACCESSOR_USERS, &dead_accessors, may_renumber);
    sweep(document, "bufferViews", VIEW_USERS, &dead_views, may_renumber);
    buffers(document, binary.len(), unpacked, log);
    Ok(binary)
}

fn dead(used_before: &[bool], used_now: Vec<bool>) -> Vec<bool> {
    used_now
        .into_iter()
        .enumerate()
        .map(|(index, now)| !now && used_before.get(index) == Some(&true))
        .collect()
}

/// Removes the dead items of a list. Where numbers must stay, the dead remain as stubs of a few
/// bytes.
fn sweep(document: &mut Json<'_>, list: &str, users: &[&str], dead: &[bool], may_renumber: bool) {
    if !may_renumber || !dead.contains(&true) {
        return;
    }
    let items = document.take_list(list);
    let alive = |index: &usize| dead.get(*index) != Some(&true);
    let mut numbers = vec![0; items.len()];
    (0..items.len()).filter(alive).enumerate().for_each(|(new, old)| numbers[old] = new);
    document.put_list(
        list,
        items.into_iter().enumerate().filter(|(index, _)| alive(index)).map(|(_, item)| item),
    );
    for path in users {
        document.visit(path, &mut |json| {
            if let Some(&new) = json.index().and_then(|old| numbers.get(old)) {
                *json = new.into();
            }
        });
    }
}

/// Leaves one buffer, and a second without data if views decompress into it.
fn buffers(document: &mut Json<'_>, length: usize, unpacked: usize, log: &mut Diagnostics) {
    let is_fallback = |buffer: &mut Json<'_>| {
        buffer
            .get("extensions")
            .is_some_and(|all| MESHOPT.iter().any(|name| all.get(name).is_some()))
    };
    let mut kept = [None, None];
    for (index, mut buffer) in document.take_list("buffers").into_iter().enumerate() {
        let slot = &mut kept[usize::from(
            is_fallback(&mut buffer) || unpacked > 0 && index > 0 && buffer.get("uri").is_none(),
        )];
        if slot.is_none() {
            *slot = Some(buffer);
        } else if buffer.get("extras").is_some() || buffer.get("extensions").is_some() {
            log.push(NOT_CARRIED.with(format!(
                "the buffers are joined, and buffer {index} loses its extras and extensions"
            )));
        }
    }
    let resized = kept.into_iter().zip([length, unpacked]).filter(|(_, length)| *length > 0).map(
        |(buffer, length)| {
            let mut buffer = buffer.unwrap_or_default();
            buffer.remove("uri");
            buffer.set("byteLength", length);
            buffer
        },
    );
    document.put_list("buffers", resized);
}

struct Layout<'a, 'b> {
    source: &'b Original,
    accessors: Vec<Json<'a>>,
    views: Vec<Json<'a>>,
    binary: Rope,
    /// Length of the buffer that compressed views unpack into.
    unpacked: usize,
}

/// Points a view, or the compressed form of one, at its bytes.
fn locate(view: &mut Json<'_>, buffer: usize, start: usize, length: usize) {
    view.set("buffer", buffer);
    view.put(&["byteOffset"], Some(start).filter(|&start| start > 0));
    view.set("byteLength", length);
}

/// The bytes that a view, or the compressed form of one, points at in the source.
fn stored(view: &mut Json<'_>, source: &Original) -> Option<Bytes> {
    let buffer = source.buffers.get(view.index_at("buffer")?)?.as_ref()?;
    buffer.slice(view.index_at("byteOffset").unwrap_or(0), view.index_at("byteLength")?)
}

fn packing<'a, 'b>(view: &'b mut Json<'a>) -> Option<&'b mut Json<'a>> {
    let found =
        view.get("extensions")?.members().iter_mut().find(|(name, _)| MESHOPT.contains(&&**name));
    found.map(|(_, packing)| packing)
}

impl Layout<'_, '_> {
    /// Moves one of the source's views into the new buffer as it is.
    fn carry(&mut self, index: usize) -> Option<()> {
        let view = &mut self.views[index];
        let mut relocate = |json: &mut Json<'_>| {
            let bytes = stored(json, self.source)?;
            locate(json, 0, self.binary.push(bytes.clone()), bytes.len());
            Some(())
        };
        let Some(packing) = packing(view) else { return relocate(view) };
        relocate(packing)?;
        if relocate(view).is_none() {
            let length = view.index_at("byteLength")?;
            locate(view, 1, self.unpacked, length);
            self.unpacked = self.unpacked.checked_add(length.checked_next_multiple_of(4)?)?;
        }
        Some(())
    }

    /// Moves only the accessors that are left in a view. `None` if they cannot be told apart.
    fn thin(&mut self, index: usize, accessors_left: &[usize]) -> Option<()> {
        let view = &mut self.views[index];
        if packing(view).is_some() {
            return None;
        }
        let (bytes, stride) = (stored(view, self.source)?, view.index_at("byteStride"));
        let part = |&accessor: &usize| {
            let accessor = &mut self.accessors[accessor];
            let size = element_size(accessor)
                .filter(|&size| stride.is_none_or(|stride| stride == size))?;
            let start = accessor.index_at("byteOffset").unwrap_or(0);
            let end = start.checked_add(accessor.index_at("count")?.checked_mul(size)?)?;
            (end <= bytes.len()).then(|| bytes.slice(start..end))
        };
        let parts: Vec<Bytes> = accessors_left.iter().map(part).collect::<Option<_>>()?;
        // Accessors that overlap take less room as they are.
        if parts.iter().map(Bytes::len).sum::<usize>() >= bytes.len() {
            return None;
        }
        self.fill(index, accessors_left.iter().copied().zip(parts));
        Some(())
    }

    /// Makes a view hold these accessors, one after another.
    fn fill(&mut self, view: usize, accessors: impl IntoIterator<Item = (usize, Bytes)>) {
        let start = self.binary.len();
        for (index, bytes) in accessors {
            let offset = self.binary.push(bytes) - start;
            self.accessors[index].set("bufferView", view);
            self.accessors[index].put(&["byteOffset"], Some(offset).filter(|&offset| offset > 0));
        }
        locate(&mut self.views[view], 0, start, self.binary.len() - start);
    }

    /// All new keys share one view, which keeps the JSON short.
    fn add(&mut self, store: Store) {
        for (view, bytes) in self.views[store.used_views.len()..].iter_mut().zip(store.views) {
            locate(view, 0, self.binary.push(bytes.clone()), bytes.len());
        }
        let mut keys = Vec::new();
        for (index, accessor) in (store.used_accessors.len()..).zip(store.accessors) {
            let target = match accessor.purpose {
                Purpose::Times | Purpose::Keys => {
                    keys.push((index, accessor.bytes));
                    continue;
                }
                Purpose::Matrices => None,
                Purpose::Positions | Purpose::Vertices => Some(ARRAY_BUFFER),
                Purpose::Indices => Some(ELEMENT_ARRAY_BUFFER),
            };
            self.add_view([(index, accessor.bytes)], target);
        }
        if !keys.is_empty() {
            self.add_view(keys, None);
        }
    }

    fn add_view(
        &mut self,
        accessors: impl IntoIterator<Item = (usize, Bytes)>,
        target: Option<u32>,
    ) {
        let index = self.views.len();
        self.views.push(Json::default());
        self.fill(index, accessors);
        self.views[index].put(&["target"], target.map(|target| target as usize));
    }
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
