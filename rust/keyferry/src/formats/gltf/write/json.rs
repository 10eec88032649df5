//! JSON that is opened only where it is edited.
//!
//! All else stays the text it was, so numbers of any size keep their digits, and the thousands of
//! accessors of a baked file cost next to nothing.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::formats::gltf::schema;

type Members<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

#[derive(Clone, Debug)]
pub(super) enum Json<'a> {
    /// Any valid JSON, without space around it.
    Text(Cow<'a, str>),
    Index(usize),
    Array(Vec<Json<'a>>),
    Object(Members<'a>),
}

impl Default for Json<'_> {
    fn default() -> Self {
        Self::Object(Vec::new())
    }
}

impl From<usize> for Json<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<Value> for Json<'_> {
    fn from(value: Value) -> Self {
        match value {
            Value::Array(items) => items.into_iter().collect(),
            Value::Object(members) => {
                Self::Object(members.into_iter().map(|(key, v)| (key.into(), v.into())).collect())
            }
            _ => Self::of(&value),
        }
    }
}

impl<'a, T: Into<Json<'a>>> FromIterator<T> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<'a> Json<'a> {
    /// A value that will not be edited further. Floats get the fewest digits that read back the
    /// same.
    pub(super) fn of(value: &(impl Serialize + ?Sized)) -> Self {
        let mut text = serde_json::to_string(value).unwrap_or_default();
        // Most are a few bytes in a buffer of 128, and a baked file has thousands.
        text.shrink_to_fit();
        Self::Text(text.into())
    }

    /// Valid JSON text.
    pub(super) fn raw(text: &'a str) -> Self {
        Self::Text(text.trim_ascii().into())
    }

    /// Splits the text of an array or object, one level deep.
    fn open(&mut self) {
        if let Self::Text(Cow::Borrowed(text)) = *self {
            let mut parser = serde_json::Deserializer::from_str(text);
            let opened = match text.as_bytes().first() {
                Some(b'{') => parser.deserialize_map(MembersVisitor).map(Self::Object),
                Some(b'[') => Vec::<&RawValue>::deserialize(&mut parser)
                    .map(|items| items.into_iter().map(|item| Self::raw(item.get())).collect()),
                _ => return,
            };
            if let Ok(opened) = opened {
                *self = opened;
            }
        }
    }

    /// Empty for anything but an object.
    pub(super) fn members(&mut self) -> &mut [(Cow<'a, str>, Self)] {
        self.open();
        if let Self::Object(members) = self { members } else { &mut [] }
    }

    /// Empty for anything but an array.
    pub(super) fn items(&mut self) -> &mut [Self] {
        self.open();
        if let Self::Array(items) = self { items } else { &mut [] }
    }

    pub(super) fn get(&mut self, key: &str) -> Option<&mut Self> {
        self.members().iter_mut().rfind(|(known, _)| known == key).map(|(_, value)| value)
    }

    /// The member at the end of `keys`, made an empty object on the way wherever it is missing.
    pub(super) fn entry(&mut self, keys: &[&str]) -> &mut Self {
        keys.iter().fold(self, |parent, &key| {
            parent.open();
            if !matches!(parent, Self::Object(_)) {
                *parent = Self::default();
            }
            let Self::Object(members) = parent else { unreachable!("it has just been made one") };
            let index = members.iter().rposition(|(known, _)| known == key).unwrap_or_else(|| {
                members.push((key.to_owned().into(), Self::default()));
                members.len() - 1
            });
            &mut members[index].1
        })
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<Self>) {
        *self.entry(&[key]) = value.into();
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Self> {
        let value = self.get(key).map(std::mem::take);
        if let Self::Object(members) = self {
            members.retain(|(known, _)| known != key);
        }
        value
    }

    /// Sets the member at the end of `keys`, or removes it with the objects that this leaves empty.
    pub(super) fn put(&mut self, keys: &[&str], value: Option<impl Into<Self>>) {
        match (value, keys) {
            (Some(value), _) => *self.entry(keys) = value.into(),
            (None, [key, rest @ ..]) => {
                let emptied = |inner: &mut Self| {
                    inner.put(rest, None::<Self>);
                    matches!(inner, Self::Object(members) if members.is_empty())
                };
                if rest.is_empty() || self.get(key).is_some_and(emptied) {
                    self.remove(key);
                }
            }
            (None, []) => {}
        }
    }

    /// Takes the items of a list out, to be edited and given to [`Json::put_list`].
    pub(super) fn take_list(&mut self, key: &str) -> Vec<Self> {
        self.get(key)
            .map_or_else(Vec::new, |list| list.items().iter_mut().map(std::mem::take).collect())
    }

    /// glTF allows no empty list.
    pub(super) fn put_list(&mut self, key: &str, items: impl IntoIterator<Item = impl Into<Self>>) {
        let mut list = Self::from_iter(items);
        let filled = !list.items().is_empty();
        self.put(&[key], filled.then_some(list));
    }

    /// Appends to a list, and returns the index.
    pub(super) fn push(&mut self, key: &str, item: impl Into<Self>) -> usize {
        let list = self.entry(&[key]);
        list.open();
        let Self::Array(items) = list else {
            *list = Self::Array(vec![item.into()]);
            return 0;
        };
        items.push(item.into());
        items.len() - 1
    }

    pub(super) fn list(&mut self, key: &str) -> &mut [Self] {
        self.get(key).map_or(&mut [], Self::items)
    }

    pub(super) fn index(&self) -> Option<usize> {
        match self {
            Self::Index(index) => Some(*index),
            Self::Text(text) => {
                text.parse().ok().or_else(|| schema::index(&text.parse::<f64>().ok()?.into()))
            }
            _ => None,
        }
    }

    pub(super) fn index_at(&mut self, key: &str) -> Option<usize> {
        self.get(key)?.index()
    }

    pub(super) fn string(&self) -> Option<String> {
        if let Self::Text(text) = self { serde_json::from_str(text).ok() } else { None }
    }

    /// Visits the values at `path`, whose steps are separated by `/`; `*` is every item or member.
    pub(super) fn visit(&mut self, path: &str, visit: &mut dyn FnMut(&mut Self)) {
        self.follow(&path.split('/').collect::<Vec<_>>(), visit);
    }

    fn follow(&mut self, path: &[&str], visit: &mut dyn FnMut(&mut Self)) {
        match path {
            [] => visit(self),
            ["*", rest @ ..] => {
                self.items().iter_mut().for_each(|item| item.follow(rest, visit));
                self.members().iter_mut().for_each(|(_, value)| value.follow(rest, visit));
            }
            [key, rest @ ..] => {
                self.get(key).into_iter().for_each(|value| value.follow(rest, visit))
            }
        }
    }

    /// Appends its text, without spaces.
    pub(super) fn print(&self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => minify(text, out),
            Self::Index(index) => _ = write!(out, "{index}"),
            Self::Array(items) => print_all(items, *b"[]", out, Self::print),
            Self::Object(members) => print_all(members, *b"{}", out, |(key, value), out| {
                _ = serde_json::to_writer(&mut *out, key);
                out.push(b':');
                value.print(out);
            }),
        }
    }
}

fn print_all<T>(
    items: &[T],
    [open, close]: [u8; 2],
    out: &mut Vec<u8>,
    print: impl Fn(&T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        print(item, out);
    }
    out.push(close);
}

fn minify(text: &str, out: &mut Vec<u8>) {
    let (mut quoted, mut escaped) = (false, false);
    out.extend(text.bytes().filter(|&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        quoted || !byte.is_ascii_whitespace()
    }));
}

struct MembersVisitor;

impl<'a> Visitor<'a> for MembersVisitor {
    type Value = Members<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        /// A bare `Cow` is never borrowed.
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut members = Vec::new();
        while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
            members.push((key, Json::raw(value.get())));
        }
        members.shrink_to_fit();
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_edited_changes() {
        let mut json = Json::raw(
            r#"{"a": {"big": 123456789012345678901234567890, "s": "x \" \\", "n": 2.0}, "b": {"c": {"d": 1}}}"#,
        );
        assert_eq!(json.entry(&["a"]).index_at("n"), Some(2));
        json.put(&["b", "c", "d"], None::<Json>);
        json.push("list", 7);
        let mut text = Vec::new();
        json.print(&mut text);
        assert_eq!(
            text,
            br#"{"a":{"big":123456789012345678901234567890,"s":"x \" \\","n":2.0},"list":[7]}"#
        );
    }
}
