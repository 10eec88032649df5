//! New accessors and buffer views, held until the buffer is laid out.

use std::collections::HashMap;

use bytes::Bytes;
use gltf_json::accessor::{ComponentType, Type};
use xxhash_rust::xxh3::xxh3_64;

use super::Json;
use super::layout::{ACCESSOR_USERS, VIEW_USERS, referenced};
use crate::scene::Array;

/// What data is for, which decides the view it may share and whether it needs bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Times,
    Keys,
    Matrices,
    Positions,
    Vertices,
    Indices,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Accessor {
    pub(super) purpose: Purpose,
    kind: Type,
    component: ComponentType,
    normalized: bool,
    pub(super) bytes: Bytes,
}

impl Accessor {
    pub(super) fn new(
        purpose: Purpose,
        kind: Type,
        component: ComponentType,
        bytes: Bytes,
    ) -> Self {
        Self { purpose, kind, component, normalized: false, bytes }
    }

    pub(super) fn floats(purpose: Purpose, kind: Type, bytes: &Bytes) -> Self {
        Self::new(purpose, kind, ComponentType::F32, bytes.clone())
    }

    /// All but where its bytes are.
    fn describe<'a>(&self) -> Json<'a> {
        let width = self.kind.multiplicity();
        // Room for the view and the offset as well.
        let mut members = Vec::with_capacity(if self.purpose == Purpose::Keys { 5 } else { 7 });
        members.push(("componentType".into(), (self.component.as_gl_enum() as usize).into()));
        members.push(("count".into(), (self.bytes.len() / (width * self.component.size())).into()));
        members.push(("type".into(), Json::of(&self.kind)));
        members.extend(self.normalized.then(|| ("normalized".into(), Json::raw("true"))));
        if matches!(self.purpose, Purpose::Times | Purpose::Positions) {
            let numbers = Array::<f32>::from_bytes(self.bytes.clone());
            let bounds = |axis: usize| match self.purpose {
                Purpose::Times => (numbers[0], numbers[numbers.len() - 1]),
                _ => numbers[axis..]
                    .iter()
                    .step_by(width)
                    .fold((f32::MAX, f32::MIN), |(lo, hi), &n| (lo.min(n), hi.max(n))),
            };
            let (min, max): (Vec<f32>, Vec<f32>) = (0..width).map(bounds).unzip();
            members.extend([("min".into(), Json::of(&min)), ("max".into(), Json::of(&max))]);
        }
        Json::Object(members)
    }

    /// The same floats as normalised integers, if that loses nothing.
    fn quantized(&self, component: ComponentType, unit: f32, least: f32) -> Option<Self> {
        let mut bytes = Vec::new();
        for &number in Array::<f32>::from_bytes(self.bytes.clone()).iter() {
            let stored = Some((number * unit).round())
                .filter(|stored| (stored / unit).clamp(least, 1.0) == number)?;
            bytes.extend(&(stored as i32).to_le_bytes()[..component.size()]);
        }
        Some(Self { component, normalized: true, bytes: bytes.into(), ..*self })
    }
}

/// The data that an edit adds to a document.
pub(super) struct Store {
    /// For each of the source's accessors, whether anything that we know of used it.
    pub(super) used_accessors: Vec<bool>,
    /// The same for its buffer views.
    pub(super) used_views: Vec<bool>,
    /// Those after the source's.
    pub(super) accessors: Vec<Accessor>,
    /// Those after the source's.
    pub(super) views: Vec<Bytes>,
    /// An index into `accessors` by the hash of its bytes, so that equal ones are stored once.
    known: HashMap<(Purpose, u64), usize>,
}

impl Store {
    pub(super) fn new(document: &mut Json<'_>) -> Self {
        Self {
            used_accessors: referenced(document, "accessors", ACCESSOR_USERS),
            used_views: referenced(document, "bufferViews", VIEW_USERS),
            accessors: Vec::new(),
            views: Vec::new(),
            known: HashMap::new(),
        }
    }

    pub(super) fn add(&mut self, document: &mut Json<'_>, accessor: Accessor) -> usize {
        self.replace(None, document, accessor)
    }

    /// Adds an accessor that takes over the name, extras and extensions of `old`.
    pub(super) fn replace(
        &mut self,
        old: Option<usize>,
        document: &mut Json<'_>,
        accessor: Accessor,
    ) -> usize {
        let members = old
            .and_then(|old| document.list("accessors").get_mut(old))
            .map_or(&mut [][..], Json::members);
        let inherited: Vec<_> = members
            .iter()
            .filter(|(key, _)| matches!(&**key, "name" | "extras" | "extensions"))
            .cloned()
            .collect();
        if inherited.is_empty() {
            let twin = *self
                .known
                .entry((accessor.purpose, xxh3_64(&accessor.bytes)))
                .or_insert(self.accessors.len());
            if self.accessors.get(twin) == Some(&accessor) {
                return self.used_accessors.len() + twin;
            }
        }
        let mut json = accessor.describe();
        inherited.into_iter().for_each(|(key, value)| json.set(&key, value));
        self.accessors.push(accessor);
        document.push("accessors", json)
    }

    /// Keys taken from an accessor of 8 or 16 bits are stored that way again.
    pub(super) fn quantized_like(
        &self,
        old: Option<usize>,
        document: &mut Json<'_>,
        floats: Accessor,
    ) -> Accessor {
        let component =
            old.and_then(|old| document.list("accessors").get_mut(old)?.index_at("componentType"));
        let quantized = match component.map(|component| component as u32) {
            Some(gltf_json::accessor::BYTE) => {
                floats.quantized(ComponentType::I8, i8::MAX.into(), -1.0)
            }
            Some(gltf_json::accessor::SHORT) => {
                floats.quantized(ComponentType::I16, i16::MAX.into(), -1.0)
            }
            Some(gltf_json::accessor::UNSIGNED_BYTE) => {
                floats.quantized(ComponentType::U8, u8::MAX.into(), 0.0)
            }
            Some(gltf_json::accessor::UNSIGNED_SHORT) => {
                floats.quantized(ComponentType::U16, u16::MAX.into(), 0.0)
            }
            _ => None,
        };
        quantized.unwrap_or(floats)
    }

    pub(super) fn add_view(&mut self, document: &mut Json<'_>, bytes: Bytes) -> usize {
        self.views.push(bytes);
        document.push("bufferViews", Json::default())
    }
}
