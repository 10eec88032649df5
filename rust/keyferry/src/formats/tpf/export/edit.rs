//! Changes a model's text in place. Nothing is kept unless running the new text gives just the
//! intended table.

use std::collections::BTreeMap;

use std::ops::Range;

use super::entries::Entries;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::File;
use crate::format::Context;
use crate::formats::tpf::codes::NOT_EDITABLE;
use crate::formats::tpf::lua::{self, Document, Value, outline, table};
use crate::formats::tpf::model::{Model, Place};
use crate::formats::tpf::resources::Resources;
use crate::text::{self, Text};

/// Bytes of the text, and what takes their place.
pub(super) type Splice = (Range<usize>, String);

/// What one table constructor gets.
#[derive(Default)]
struct Change {
    splices: Vec<Splice>,
    entries: Entries,
}

/// The model's bytes with `entries` in them, and those entries that have no place in the text.
pub(super) fn add_entries(model: &Model, entries: Entries, cx: &Context<'_>) -> (Vec<u8>, Entries) {
    let (changes, mut unplaced) = changes(model, entries);
    let bytes_with = |changes: &[&Change]| {
        spliced(
            &model.document.text,
            changes.iter().flat_map(|change| change.splices.clone()).collect(),
        )
    };
    let works = |changes: &[&Change]| {
        let expected = with_entries(
            model,
            model.document.value.clone(),
            changes.iter().flat_map(|change| &change.entries),
        );
        gives(&model.document, bytes_with(changes), &expected, cx)
    };
    // A constructor in a function or a loop may serve other nodes too, or be copied and changed
    // later.
    let mut good: Vec<&Change> = changes.iter().collect();
    if !works(&good) {
        good.clear();
        for change in &changes {
            good.push(change);
            if !works(&good) {
                good.pop();
                unplaced.extend(change.entries.clone());
            }
        }
    }
    (bytes_with(&good), unplaced)
}

/// The model's bytes without the entries at `places`; `None` if Lua code stands in the way.
pub(super) fn remove_entries(model: &Model, places: &[Place], cx: &Context<'_>) -> Option<Vec<u8>> {
    let text = &model.document.text;
    let mut expected = model.document.value.clone();
    let mut splices = Vec::new();
    for (lod, part, event) in places {
        let node = model.table_in(&mut expected, *lod, *part);
        node.slot("animations").table_mut().fields.remove(event);
        if node["animations"].fields().next().is_some() {
            splices.push(delete_field(text, node["animations"].at()?, event)?);
        } else {
            node.table_mut().fields.remove("animations");
            splices.push(delete_field(text, node.at()?, "animations")?);
        }
    }
    let bytes = spliced(text, splices);
    gives(&model.document, bytes.clone(), &expected, cx).then_some(bytes)
}

/// Takes out what [`set_field`] puts in: the field, its comma, and the line or the space before it.
fn delete_field(text: &Text, at: usize, key: &str) -> Option<Splice> {
    let source = &text.string;
    let Range { start, mut end } = outline::field(source, at, key)?.whole;
    let next = outline::tokens(source, end).next();
    if let Some(comma) = next.filter(|next| matches!(&source[next.clone()], "," | ";")) {
        end = comma.end;
    }
    let mut before = source[..start].trim_end_matches([' ', '\t']);
    if source[end..].starts_with(['\r', '\n']) {
        before = before.strip_suffix(text.newline().unwrap_or("\n")).unwrap_or(before);
    }
    Some((before.len()..end, String::new()))
}

/// `value`, which has the shape of the model's document, with `entries` on its nodes.
pub(super) fn with_entries<'a>(
    model: &Model,
    mut value: Value,
    entries: impl IntoIterator<Item = (&'a Place, &'a Value)>,
) -> Value {
    for ((lod, part, event), entry) in entries {
        *model.table_in(&mut value, *lod, *part).slot("animations").slot(event) = entry.clone();
    }
    value
}

fn changes(model: &Model, entries: Entries) -> (Vec<Change>, Entries) {
    let text = &model.document.text;
    let mut value = model.document.value.clone();
    let mut by_part: BTreeMap<(usize, usize), Entries> = BTreeMap::new();
    for (place, entry) in entries {
        if model.table_in(&mut value, place.0, place.1)["animations"][&place.2] != entry {
            by_part.entry((place.0, place.1)).or_default().insert(place, entry);
        }
    }
    let mut changes = BTreeMap::<usize, Change>::new();
    let mut unplaced = Entries::new();
    for ((lod, part), entries) in by_part {
        let node = model.table_in(&mut value, lod, part);
        let is_first = node["animations"].is_nil();
        let Some(at) = (if is_first { node.at() } else { node["animations"].at() }) else {
            unplaced.extend(entries);
            continue;
        };
        let mut new = table! {};
        entries.iter().for_each(|((.., event), entry)| *new.slot(event) = entry.clone());
        let fields = if is_first {
            table! { "animations" => new }
        } else {
            new
        };
        let change = changes.entry(at).or_default();
        change.splices =
            fields.fields().map(|(key, value)| set_field(text, at, key, value)).collect();
        change.entries.extend(entries);
    }
    (changes.into_values().collect(), unplaced)
}

/// What gives an earlier export that the user has edited the nodes and bounding box of `new`.
pub(super) fn geometry(
    edited: &Document,
    new: &Value,
    log: &mut Diagnostics,
) -> Result<Vec<Splice>, Refused> {
    let Some(at) =
        edited.value.at().filter(|&at| outline::field(&edited.text.string, at, "lods").is_some())
    else {
        let problem = NOT_EDITABLE
            .with(format!("{:?} has been edited so that its lods are computed", edited.path));
        return Err(log.refuse(problem.advise("add only the clips", "mode", "add").advise(
            "write it anew",
            "mode",
            "replace",
        )));
    };
    Ok(["boundingInfo", "lods"].map(|key| set_field(&edited.text, at, key, &new[key])).into())
}

/// The smallest changes that make the document's field `key` give `wanted`; `None` if Lua code
/// stands in the way.
pub(super) fn changed_fields(
    document: &Document,
    key: &str,
    wanted: &Value,
    cx: &Context<'_>,
) -> Option<Vec<Splice>> {
    let mut expected = document.value.clone();
    let mut splices = Vec::new();
    if document.value[key] == *wanted {
        return Some(splices);
    }
    *expected.slot(key) = wanted.clone();
    differences(&document.text, &document.value, &expected, &mut splices)?;
    gives(document, spliced(&document.text, splices.clone()), &expected, cx).then_some(splices)
}

/// `None` unless both are tables whose differences all lie in named fields, at some depth.
fn differences(text: &Text, old: &Value, new: &Value, splices: &mut Vec<Splice>) -> Option<()> {
    let at = old.at().filter(|_| old.list().len() == new.list().len() && new.table().is_some())?;
    for (old, new) in old.list().iter().zip(new.list()).filter(|(old, new)| old != new) {
        differences(text, old, new, splices)?;
    }
    for (key, value) in new.fields().filter(|(key, value)| old[key] != **value) {
        let mut inner = Vec::new();
        let is_inside = differences(text, &old[key], value, &mut inner).is_some();
        splices.extend(if is_inside { inner } else { vec![set_field(text, at, key, value)] });
    }
    Some(())
}

/// Whether `bytes`, run in the document's place, give `expected`.
fn gives(document: &Document, bytes: Vec<u8>, expected: &Value, cx: &Context<'_>) -> bool {
    let file = File { path: document.path.clone(), bytes: bytes.into() };
    let result = Resources::new(cx).evaluate(&file, &mut Diagnostics::default());
    result.is_ok_and(|edited| edited.value == *expected)
}

/// Replaces the field `key` of the constructor at `at`, or puts it first, where no comma can be
/// missing.
fn set_field(text: &Text, at: usize, key: &str, value: &Value) -> Splice {
    let source = &text.string;
    let field = lua::ascii(&lua::field(key, value));
    let indent_at = |at: usize| {
        let line = &source[text.line_around(at)];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    };
    let newline = text.newline().unwrap_or("\n");
    let laid_out = |indent: &str| {
        let step = if indent.starts_with(' ') { "    " } else { "\t" };
        field.replace('\t', step).replace('\n', &format!("{newline}{indent}"))
    };
    if let Some(old) = outline::field(source, at, key) {
        return (old.whole.clone(), laid_out(indent_at(old.whole.start)));
    }
    let line = text.line_around(at);
    let first = outline::tokens(source, at + 1).next().map_or(at, |token| token.start);
    // A line comment may follow the brace, but a long one could go on below.
    if first < line.end || source[at..line.end].contains("--[") {
        return (at + 1..at + 1, format!(" {},", field.replace('\t', "").replace('\n', " ")));
    }
    let indent =
        format!("{}{}", indent_at(first), if source[first..].starts_with('}') { "\t" } else { "" });
    (line.end..line.end, format!("{newline}{indent}{},", laid_out(&indent)))
}

/// Splices that overlap make a text that [`gives`] another table than the intended one.
pub(super) fn spliced(text: &Text, splices: Vec<Splice>) -> Vec<u8> {
    text.encode(&text::splice(&text.string, splices))
}
