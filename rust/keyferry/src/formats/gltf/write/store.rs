//! New accessors and buffer views, held until the buffer is laid out.

use std::collections::HashMap;

use bytes::Bytes;
use gltf_json::accessor::{ComponentType, Type};
use xxhash_rust::xxh3::xxh3_64;

use super::Json;
use super::references::{ACCESSOR_USERS, VIEW_USERS, referenced};
use crate::scene::{Array, NodeId, Property};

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

/// What a decoder of `EXT_meshopt_compression` must do to bytes before an accessor reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Filter {
    None,
    Quaternion,
    Exponential,
}

impl Filter {
    pub(super) fn name(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Quaternion => Some("QUATERNION"),
            Self::Exponential => Some("EXPONENTIAL"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Accessor {
    pub(super) purpose: Purpose,
    pub(super) kind: Type,
    pub(super) component: ComponentType,
    pub(super) normalized: bool,
    pub(super) filter: Filter,
    pub(super) bytes: Bytes,
    /// Bytes from one value to the next. The weights of a key are one value.
    pub(super) stride: usize,
    /// Keys compress best next to those of the same channel in other clips.
    pub(super) rank: Option<(Property, NodeId)>,
}

impl Accessor {
    pub(super) fn new(
        purpose: Purpose,
        kind: Type,
        component: ComponentType,
        bytes: Bytes,
    ) -> Self {
        let stride = kind.multiplicity() * component.size();
        let (normalized, filter) = (false, Filter::None);
        Self { purpose, kind, component, normalized, filter, bytes, stride, rank: None }
    }

    pub(super) fn floats(purpose: Purpose, kind: Type, bytes: &Bytes) -> Self {
        Self::new(purpose, kind, ComponentType::F32, bytes.clone())
    }

    fn reads_like(&self, other: &Self) -> bool {
        let form = |it: &Self| (it.purpose, it.kind, it.component, it.normalized, it.filter);
        form(self) == form(other) && self.bytes == other.bytes
    }

    /// All but where its bytes are.
    fn describe<'a>(&self) -> Json<'a> {
        let width = self.kind.multiplicity();
        let has_bounds = matches!(self.purpose, Purpose::Times | Purpose::Positions);
        // Room for the view and the offset as well.
        let count = 5 + usize::from(self.normalized) + 2 * usize::from(has_bounds);
        let mut members = Vec::with_capacity(count);
        members.push(("componentType".into(), (self.component.as_gl_enum() as usize).into()));
        members.push(("count".into(), (self.bytes.len() / (width * self.component.size())).into()));
        members.push(("type".into(), Json::raw(quoted(self.kind))));
        members.extend(self.normalized.then(|| ("normalized".into(), Json::raw("true"))));
        if has_bounds {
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
    pub(super) fn quantized(&self, component: ComponentType) -> Option<Self> {
        let (unit, least) = match component {
            ComponentType::I8 => (f32::from(i8::MAX), -1.0),
            ComponentType::U8 => (f32::from(u8::MAX), 0.0),
            ComponentType::I16 => (f32::from(i16::MAX), -1.0),
            _ => (f32::from(u16::MAX), 0.0),
        };
        let mut bytes = Vec::new();
        for &number in Array::<f32>::from_bytes(self.bytes.clone()).iter() {
            let stored = Some((number * unit).round())
                .filter(|stored| (stored / unit).clamp(least, 1.0) == number)?;
            bytes.extend(&(stored as i32).to_le_bytes()[..component.size()]);
        }
        Some(Self {
            normalized: true,
            ..Self::new(self.purpose, self.kind, component, bytes.into())
        })
    }
}

fn quoted(kind: Type) -> &'static str {
    match kind {
        Type::Scalar => r#""SCALAR""#,
        Type::Vec2 => r#""VEC2""#,
        Type::Vec3 => r#""VEC3""#,
        Type::Vec4 => r#""VEC4""#,
        Type::Mat2 => r#""MAT2""#,
        Type::Mat3 => r#""MAT3""#,
        Type::Mat4 => r#""MAT4""#,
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
            if self.accessors.get(twin).is_some_and(|twin| twin.reads_like(&accessor)) {
                return self.used_accessors.len() + twin;
            }
        }
        let mut json = accessor.describe();
        inherited.into_iter().for_each(|(key, value)| json.set(&key, value));
        self.accessors.push(accessor);
        document.push("accessors", json)
    }

    pub(super) fn add_view(&mut self, document: &mut Json<'_>, bytes: Bytes) -> usize {
        self.views.push(bytes);
        document.push("bufferViews", Json::default())
    }
}
