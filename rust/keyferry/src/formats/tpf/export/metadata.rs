//! All of a new model but its nodes: what an import kept, brought up to date with them.

use std::collections::HashMap;

use glam::DVec3;

use super::tree::Tree;
use super::{Export, kept_table};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::format::NOT_CARRIED;
use crate::formats::tpf::codes::UNKNOWN_NODE;
use crate::formats::tpf::events::{Carrier, STATES};
use crate::formats::tpf::lua::{Value, table};
use crate::formats::tpf::playback::corners;
use crate::formats::tpf::references::Game;
use crate::scene::MeshId;
use crate::scene::body::Bounds;

/// The blocks of `metadata` that hold a vehicle's `config` or `configs`.
const VEHICLES: [&str; 4] = ["railVehicle", "roadVehicle", "airVehicle", "waterVehicle"];

pub(super) fn document(
    export: &Export<'_>,
    trees: &[Tree],
    meshes: &HashMap<MeshId, String>,
    game: Game,
    log: &mut Diagnostics,
) -> Result<Value, Refused> {
    let mut document = kept(export, trees, game, log)?;
    *document.slot("version") = game.version().into();
    let metadata = document.slot("metadata").table_mut();
    for (_, vehicle) in metadata.fields.iter_mut().filter(|(key, _)| VEHICLES.contains(&key.as_str())) {
        match game {
            Game::Tf2 if !vehicle["configs"].is_nil() => one_for_each_level(vehicle.slot("configs"), trees),
            Game::Tf3 if !vehicle["config"]["fakeBogies"].list().is_empty() => {
                one_for_each_level(vehicle.slot("config").slot("fakeBogies"), trees);
            }
            _ => {}
        }
    }
    if game == Game::Tf2 && !trees.is_empty() {
        renumber(document.slot("metadata"), export, trees, meshes, log);
        list_states(document.slot("metadata"), export, trees, log);
    }
    Ok(document)
}

fn kept(export: &Export<'_>, trees: &[Tree], game: Game, log: &mut Diagnostics) -> Result<Value, Refused> {
    let Some(text) = export.wishes.nodes.iter().find_map(|node| node.model.as_ref()) else { return Ok(table! {}) };
    let mut document = kept_table(text, "the root node", export.cx, log)?;
    if document["version"].count() != Some(game.version()) && document["metadata"].fields().next().is_some() {
        let written_for = document["version"].count().map_or(1, |version| version + 1);
        let message = format!(
            "the metadata is Transport Fever {written_for}'s, and is left out of a model for {}",
            game.number()
        );
        let help =
            if written_for == 1 { "write it anew".to_owned() } else { format!("--set game=tf{written_for} keeps it") };
        log.push(NOT_CARRIED.with(message).help(help));
        *document.slot("metadata") = Value::Nil;
    } else if trees.iter().any(|tree| tree.origin.as_ref().is_some_and(|origin| origin.translates)) {
        let problem = NOT_CARRIED.with("the metadata's texts are written without the _() that has them translated");
        log.push(
            problem
                .help("put it back around the name and description; clips added to the original model leave it alone"),
        );
    }
    Ok(document)
}

/// Keeps the items of the levels that were imported. A new level gets an empty one.
fn one_for_each_level(list: &mut Value, trees: &[Tree]) {
    let item = |tree: &Tree| list.list().get(tree.origin.as_ref()?.index).cloned();
    *list = trees.iter().map(|tree| item(tree).unwrap_or(table! {})).collect();
}

/// Transport Fever 2 refers to nodes by number and to axles by mesh, and both may have changed.
fn renumber(
    metadata: &mut Value,
    export: &Export<'_>,
    trees: &[Tree],
    meshes: &HashMap<MeshId, String>,
    log: &mut Diagnostics,
) {
    let mut update = |block: &mut Value, tree: &Tree| {
        let nodes = || tree.slots.iter().enumerate().filter_map(|(number, slot)| Some((number, slot.node?)));
        let mut update_one = |key: &str, value: &mut Value| {
            if let Some(old) = value.count() {
                let new = nodes().find(|(_, id)| export.wishes.nodes[id.0].index == Some(old));
                if new.is_none() {
                    let problem =
                        UNKNOWN_NODE.with(format!("{key} in the metadata refers to node {old}, which is gone"));
                    log.push(problem.severity(Severity::Warning).help("correct that number in the written model"));
                }
                *value = new.map_or(old, |(number, _)| number).into();
            } else if let Some((_, id)) =
                nodes().find(|(_, id)| export.wishes.nodes[id.0].mesh.as_deref() == value.text())
            {
                let written =
                    export.scene[id].mesh.and_then(|mesh| meshes.get(&mesh)).filter(|_| value.text().is_some());
                written.inspect(|reference| *value = reference.as_str().into());
            }
        };
        block.visit_fields(&mut |key, value| match value {
            Value::Number(_) if matches!(key, "group" | "child") => update_one(key, value),
            Value::Table(list)
                if key.ends_with("Parts") || key.contains("Lights") || matches!(key, "ids" | "axles" | "wheels") =>
            {
                list.list.iter_mut().for_each(|item| update_one(key, item));
            }
            _ => {}
        });
    };
    for (key, block) in &mut metadata.table_mut().fields {
        if VEHICLES.contains(&key.as_str()) && !block["configs"].is_nil() {
            block
                .slot("configs")
                .table_mut()
                .list
                .iter_mut()
                .zip(trees)
                .for_each(|(config, tree)| update(config, tree));
        } else {
            update(block, &trees[0]);
        }
    }
}

/// Transport Fever 2 has no events for states, but a list of node numbers for each.
fn list_states(metadata: &mut Value, export: &Export<'_>, trees: &[Tree], log: &mut Diagnostics) {
    let is_road = export.options.carrier == Some(Carrier::Road) || !metadata["roadVehicle"].is_nil();
    let vehicle = if is_road { "roadVehicle" } else { "railVehicle" };
    for (state, (lod, tree)) in STATES.iter().flat_map(|state| trees.iter().enumerate().map(move |tree| (state, tree)))
    {
        let numbers: Vec<usize> =
            (0..tree.slots.len()).filter(|&slot| tree.slots[slot].states.contains(&state)).collect();
        match (state.list, numbers.first()) {
            (Some(list), first) if first.is_some() || !metadata[vehicle]["configs"].nth(lod + 1)[list].is_nil() => {
                let configs = &mut metadata.slot(vehicle).slot("configs").table_mut().list;
                configs.resize(trees.len(), table! {});
                *configs[lod].slot(list) = numbers.into_iter().collect();
            }
            (None, Some(&slot)) => {
                let name = &tree.slots[slot].name;
                let problem = NOT_CARRIED
                    .with(format!("Transport Fever 2 has no case {}, so {name:?} always shows", state.short_name()));
                log.push(problem.object(name).help("use a front, inner or back case"));
            }
            _ => {}
        }
    }
}

/// The game culls by this box, so it must hold every pose. `swept` is in glTF's axes.
pub(super) fn set_bounds(document: &mut Value, swept: Bounds, export: &Export<'_>) {
    let mut bounds = Bounds::of(corners(&swept).map(|corner| export.axes.inverse().point(corner)));
    // Only the old box knows how large the meshes are that were not found.
    if export.wishes.nodes.iter().any(|node| node.unread.is_some()) {
        bounds = bounds.with(["bbMin", "bbMax"].iter().filter_map(|key| document["boundingInfo"][key].vector()));
    }
    let Bounds { min, max } = if bounds == Bounds::EMPTY { Bounds::of([DVec3::ZERO]) } else { bounds };
    // A turn bulges between its keys by up to this share of its radius.
    let margin = 0.001 * (max - min).length();
    *document.slot("boundingInfo") = table! {
        "bbMax" => ((max + margin) * 1000.0).ceil() / 1000.0,
        "bbMin" => ((min - margin) * 1000.0).floor() / 1000.0,
    };
}
