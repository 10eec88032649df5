//! What a `.mdl` says: levels of detail, each a tree of parts with their tracks. In the game's
//! axes.

mod read;
mod tf1;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::DAffine3;

use super::lua::{Document, Value, table};
use super::references::Game;
use super::resources::Link;
use super::track::Keys;
use crate::files::stem_of;
use crate::names::UniqueNames;

/// Parts of two levels of detail that rest this close, in metres, are in the same place.
const SAME_PLACE: f64 = 0.01;

/// A level of detail, a part of it, and an event.
pub(super) type Place = (usize, usize, String);

pub(super) struct Model {
    pub(super) document: Document,
    pub(super) game: Game,
    pub(super) lods: Vec<Lod>,
}

#[derive(Clone, Default)]
pub(super) struct Lod {
    /// Depth first, so that an index is the number by which the game knows the node.
    pub(super) parts: Vec<Part>,
    /// The distances at which it is shown, in metres.
    pub(super) from: f64,
    pub(super) to: f64,
}

/// A node of the model.
#[derive(Clone, Default)]
pub(super) struct Part {
    /// Optional and often repeated before Transport Fever 3.
    pub(super) name: Option<String>,
    /// What it is called in glTF and in messages; unique in its level of detail.
    pub(super) label: String,
    pub(super) parent: Option<usize>,
    /// Its key in its parent's `children`.
    pub(super) slot: usize,
    /// The rest pose in the parent's space.
    pub(super) transf: DAffine3,
    /// The rest pose in the model's space.
    pub(super) world: DAffine3,
    pub(super) mesh: Option<Geometry>,
    pub(super) skin: Option<Geometry>,
    /// By event.
    pub(super) entries: BTreeMap<String, Entry>,
    /// Its constructor in the model's text.
    pub(super) at: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Geometry {
    pub(super) mesh: Link,
    pub(super) materials: Vec<Link>,
}

/// What a part does in one event.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) file: Option<Link>,
    pub(super) forward: bool,
    /// As they are stored.
    pub(super) stored: Option<Arc<Keys>>,
    /// As they are played. `None` if their file is missing.
    pub(super) keys: Option<Arc<Keys>>,
    /// Its constructor in the model's text.
    pub(super) at: Option<usize>,
}

/// The entry that plays an `.ani` file.
pub(super) fn file_entry(reference: &str) -> Value {
    table! { "params" => table! { "id" => reference }, "type" => "FILE_REF" }
}

impl Model {
    /// The most detailed level. Older models list theirs from far to near.
    pub(super) fn nearest_lod(&self) -> Option<usize> {
        (0..self.lods.len()).min_by(|&a, &b| self.lods[a].from.total_cmp(&self.lods[b].from))
    }

    pub(super) fn metadata(&self) -> &Value {
        &self.document.value["metadata"]
    }

    /// The parts of all levels.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.lods.iter().flat_map(|lod| &lod.parts)
    }

    /// The entries of all parts.
    pub(super) fn entries(&self) -> impl Iterator<Item = (Place, &Entry)> {
        self.lods.iter().enumerate().flat_map(|(lod, level)| {
            level.parts.iter().enumerate().flat_map(move |(index, part)| {
                part.entries.iter().map(move |(event, entry)| ((lod, index, event.clone()), entry))
            })
        })
    }

    /// An entry as the model's text gives it.
    pub(super) fn entry_table(&self, (lod, part, event): &Place) -> &Value {
        let root = &self.document.value["lods"].nth(lod + 1)["node"];
        let node = self.slots(*lod, *part).fold(root, |node, slot| node["children"].nth(slot));
        &node["animations"][event]
    }

    /// The keys that lead through the lists of children from a level's root to a part.
    fn slots(&self, lod: usize, part: usize) -> impl Iterator<Item = usize> {
        let lineage: Vec<usize> = self.lods[lod].lineage(part).collect();
        lineage.into_iter().rev().skip(1).map(move |part| self.lods[lod].parts[part].slot)
    }

    pub(super) fn events(&self) -> BTreeSet<&str> {
        self.parts().flat_map(|part| part.entries.keys()).map(String::as_str).collect()
    }

    /// A part's table in `value`, which has the shape of this model's document.
    pub(super) fn table_in<'a>(
        &self,
        value: &'a mut Value,
        lod: usize,
        part: usize,
    ) -> &'a mut Value {
        let root = value.slot("lods").nth_mut(lod + 1).slot("node");
        self.slots(lod, part).fold(root, |node, slot| node.slot("children").nth_mut(slot))
    }
}

impl Lod {
    /// Names the parts and works out their rest poses.
    fn new(mut parts: Vec<Part>, table: &Value) -> Self {
        let mut labels = UniqueNames::default();
        // A part that is alone with its name keeps it, whatever the others are numbered.
        let first: Vec<bool> = parts
            .iter()
            .map(|part| part.name.as_ref().is_some_and(|n| labels.reserve(n)))
            .collect();
        for (index, first) in first.into_iter().enumerate() {
            let parent =
                parts[index].parent.map_or(DAffine3::IDENTITY, |parent| parts[parent].world);
            let part = &mut parts[index];
            part.world = parent * part.transf;
            part.label = part
                .name
                .clone()
                .filter(|_| first)
                .unwrap_or_else(|| labels.claim(part.kin(), usize::MAX));
        }
        let distance = |key: &str| table[key].number();
        Self {
            parts,
            from: distance("visibleFrom").unwrap_or(0.0),
            to: distance("visibleTo").unwrap_or(0.0),
        }
    }

    /// A part, then its parent, and so on.
    pub(super) fn lineage(&self, part: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(part), |&part| self.parts[part].parent)
    }

    /// A part and its descendants, which follow it.
    pub(super) fn subtree(&self, part: usize) -> std::ops::Range<usize> {
        let inside =
            self.parts[part + 1..].iter().take_while(|other| other.parent >= Some(part)).count();
        part..part + 1 + inside
    }

    /// The part of `other` that stands for this level's `part`. Among namesakes the place decides,
    /// then the order.
    pub(super) fn counterpart(&self, part: usize, other: &Self) -> Option<usize> {
        let wanted = &self.parts[part];
        let namesakes = |lod: &Self| -> Vec<usize> {
            (0..lod.parts.len()).filter(|&index| lod.parts[index].kin() == wanted.kin()).collect()
        };
        let mut ours = namesakes(self);
        let mut theirs = namesakes(other);
        if ours.len() > 1 || theirs.len() > 1 {
            let beside = |part: &Part| {
                part.world.translation.distance(wanted.world.translation) < SAME_PLACE
            };
            ours.retain(|&index| beside(&self.parts[index]));
            theirs.retain(|&index| beside(&other.parts[index]));
        }
        theirs.get(ours.iter().position(|&index| index == part)?).copied()
    }
}

impl Part {
    /// What it has in common with its counterparts: its name, else its mesh's.
    fn kin(&self) -> &str {
        let mesh = || self.geometry().next().map(|geometry| stem_of(&geometry.mesh.reference));
        split_lod(self.name.as_deref().or_else(mesh).unwrap_or("node")).0
    }

    pub(super) fn geometry(&self) -> impl Iterator<Item = &Geometry> {
        self.mesh.iter().chain(&self.skin)
    }

    pub(super) fn keys(&self, event: &str) -> Option<&Keys> {
        self.entries.get(event)?.keys.as_deref()
    }
}

/// `("door", Some(1))` for `door_lod1`, and `("", Some(1))` for `LOD1`.
pub(super) fn split_lod(name: &str) -> (&str, Option<usize>) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let word = stem.len().checked_sub(3).and_then(|at| stem.split_at_checked(at));
    match (word, name[stem.len()..].parse()) {
        (Some((base, word)), Ok(level))
            if word.eq_ignore_ascii_case("lod") && (base.is_empty() || base.ends_with('_')) =>
        {
            (base.strip_suffix('_').unwrap_or(base), Some(level))
        }
        _ => (name, None),
    }
}
