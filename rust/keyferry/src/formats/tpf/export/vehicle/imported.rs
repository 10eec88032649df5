//! What the metadata of an imported vehicle says of its nodes, in either game's form.

use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::tpf::export::metadata::VEHICLES;
use crate::formats::tpf::export::tree::Tree;
use crate::formats::tpf::export::{Export, kept_table};
use crate::formats::tpf::lua::{Value, table};
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::options::PartKind;
use crate::scene::NodeId;

/// The lists of the metadata that name the parts which the game turns.
pub(super) const PART_LISTS: [(&str, PartKind); 3] =
    [("axles", PartKind::Axle), ("wheels", PartKind::Wheel), ("steeringParts", PartKind::Steering)];
/// The fields of a seat that mean the same in both games.
const SEAT_FIELDS: [&str; 4] = ["animation", "crew", "forward", "transf"];

pub(super) struct Imported {
    /// Nil unless the scene came from a model.
    pub(super) metadata: Value,
}

impl Imported {
    pub(super) fn of(export: &Export<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let nodes = &export.request.nodes;
        let Some(text) = nodes.iter().find_map(|node| node.model.as_ref()) else {
            return Ok(Self { metadata: Value::Nil });
        };
        let mut metadata = kept_table(text, "the root node", export.cx, log)?["metadata"].clone();
        // Such a name is only a key into the old mod's table of texts.
        if nodes.iter().any(|node| node.lod.as_ref().is_some_and(|lod| lod.translates)) {
            *metadata.slot("description") = Value::Nil;
        }
        Ok(Self { metadata })
    }

    /// For each node, what the user says it is, or else what the metadata lists it as.
    pub(super) fn kinds(&self, export: &Export<'_>) -> Vec<Option<PartKind>> {
        let Export { scene, request, .. } = export;
        let kind = |id: NodeId| {
            let root = scene.lineage(id).find_map(|above| request.nodes[above.0].lod.as_ref());
            let level = root.map_or(0, |lod| lod.index);
            let lists_it = |&(key, _): &(&str, PartKind)| {
                let mut items = self.configs(level).flat_map(|config| config[key].list());
                items.any(|item| refers_to(item, id, export))
            };
            request.parts[id.0].or_else(|| Some(PART_LISTS.into_iter().find(lists_it)?.1))
        };
        scene.node_ids().map(kind).collect()
    }

    /// Transport Fever 3 has one table for all levels of detail, and 2 has one for each.
    fn configs(&self, level: usize) -> impl Iterator<Item = &Value> {
        let blocks = VEHICLES.iter().map(|&key| &self.metadata[key]);
        blocks.flat_map(move |block| [&block["config"], block["configs"].nth(level + 1)])
    }

    /// The seats that have a part of `tree` to sit in. `group` gives the reference of a part.
    pub(super) fn seats(
        &self,
        tree: &Tree,
        export: &Export<'_>,
        group: impl Fn(usize) -> Value,
    ) -> Value {
        let moved = |old: &Value| {
            let holds = |node: NodeId| refers_to(&old["group"], node, export);
            let part = tree.slots.iter().position(|slot| slot.node.is_some_and(holds))?;
            let mut seat = table! { "group" => group(part) };
            for (key, value) in old.fields().filter(|(key, _)| SEAT_FIELDS.contains(key)) {
                *seat.slot(key) = value.clone();
            }
            Some(seat)
        };
        self.metadata["seatProvider"]["seats"].list().iter().filter_map(moved).collect()
    }
}

/// Whether `reference` is a node's name, its old number or its old mesh.
fn refers_to(reference: &Value, id: NodeId, export: &Export<'_>) -> bool {
    let stored = &export.request.nodes[id.0];
    match reference.text() {
        Some(text) => {
            stored.mesh.as_deref() == Some(text) || split_lod(&export.scene[id].name).0 == text
        }
        None => stored.index.is_some() && stored.index == reference.count(),
    }
}
