//! All of a new model but its nodes: what an import kept, brought up to date with them.

use std::collections::HashMap;

use glam::DVec3;

use super::tree::{Slot, Tree};
use super::{Export, kept_table, numbering};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::events::{Carrier, STATES};
use crate::formats::tpf::extras::NodeExtras;
use crate::formats::tpf::lua::{Value, table};
use crate::formats::tpf::playback::corners;
use crate::formats::tpf::references::Game;
use crate::scene::MeshId;
use crate::scene::body::Bounds;

/// The blocks of `metadata` that hold a vehicle's `config` or `configs`.
pub(super) const VEHICLES: [&str; 4] = ["railVehicle", "roadVehicle", "airVehicle", "waterVehicle"];

/// One value that an export writes into the metadata.
#[derive(Clone)]
pub(super) struct Field {
    /// Names and places in lists, joined by dots: `railVehicle.configs.1.axles`.
    pub(super) path: String,
    pub(super) value: Value,
    /// The user asked for it, so it wins over what an import kept.
    pub(super) is_given: bool,
}

impl Field {
    pub(super) fn key(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    /// What it is claimed as: its key, and its level of detail if it has one.
    pub(super) fn name(&self) -> String {
        let level = self.path.matches(|c: char| c.is_ascii_digit());
        String::from_iter([self.key()].into_iter().chain(level))
    }

    pub(super) fn within<'a>(&self, metadata: &'a Value) -> &'a Value {
        self.path.split('.').fold(metadata, |value, step| {
            step.parse().map_or(&value[step], |place| value.nth(place))
        })
    }

    pub(super) fn slot<'a>(&self, metadata: &'a mut Value) -> &'a mut Value {
        self.path.split('.').fold(metadata, |value, step| match step.parse() {
            Ok(place) => value.nth_mut(place),
            Err(_) => value.slot(step),
        })
    }
}

pub(super) fn document(
    export: &Export<'_>,
    trees: &[Tree],
    meshes: &HashMap<MeshId, String>,
    game: Game,
    is_vehicle: bool,
    log: &mut Diagnostics,
) -> Result<Value, Refused> {
    let mut document = kept(export, trees, game, is_vehicle, log)?;
    *document.slot("version") = game.version().into();
    let metadata = document.slot("metadata").table_mut();
    for (_, vehicle) in
        metadata.fields.iter_mut().filter(|(key, _)| VEHICLES.contains(&key.as_str()))
    {
        match game {
            Game::Tf2 if !vehicle["configs"].is_nil() => {
                one_for_each_level(vehicle.slot("configs"), trees)
            }
            Game::Tf3 if !vehicle["config"]["fakeBogies"].list().is_empty() => {
                one_for_each_level(vehicle.slot("config").slot("fakeBogies"), trees);
            }
            _ => {}
        }
    }
    if game == Game::Tf2 && !trees.is_empty() {
        let find = |lod: usize, is_it: &dyn Fn(&NodeExtras) -> bool| {
            let mut nodes = trees
                .get(lod)?
                .slots
                .iter()
                .enumerate()
                .filter_map(|(number, slot)| Some((number, slot.node?)));
            nodes.find(|(_, id)| is_it(&export.request.nodes[id.0]))
        };
        let node = |lod: usize, old: usize| Some(find(lod, &|it| it.index == Some(old))?.0);
        let mesh = |lod: usize, old: &str| {
            meshes
                .get(&export.scene[find(lod, &|it| it.mesh.as_deref() == Some(old))?.1].mesh?)
                .cloned()
        };
        numbering::renumber(document.slot("metadata"), &node, &mesh, log);
        list_states(document.slot("metadata"), export, trees, false);
        report_unlisted_states(trees, log);
    }
    Ok(document)
}

fn kept(
    export: &Export<'_>,
    trees: &[Tree],
    game: Game,
    is_vehicle: bool,
    log: &mut Diagnostics,
) -> Result<Value, Refused> {
    let Some(text) = export.request.nodes.iter().find_map(|node| node.model.as_ref()) else {
        return Ok(table! {});
    };
    let mut document = kept_table(text, "the root node", export.cx, log)?;
    if document["version"].count() != Some(game.version())
        && document["metadata"].fields().next().is_some()
    {
        let written_for = document["version"].count().map_or(1, |version| version + 1);
        let fate = match is_vehicle {
            true => "only its figures, running gear and seats go into a vehicle",
            false => "is left out of a model",
        };
        let message = format!(
            "the metadata is Transport Fever {written_for}'s, and {fate} for {}",
            game.number()
        );
        let problem = NOT_CARRIED.with(message);
        log.push(match written_for {
            1 => problem.help("write it anew"),
            _ => problem.advise("keep it", "game", format!("tf{written_for}")),
        });
        *document.slot("metadata") = Value::Nil;
    } else if trees.iter().any(|tree| tree.origin.as_ref().is_some_and(|origin| origin.translates))
    {
        let problem = NOT_CARRIED
            .with("the metadata's texts are written without the _() that has them translated");
        log.push(problem.help(
            "put it back around the name and description; clips added to the original model leave \
             it alone",
        ));
    }
    Ok(document)
}

/// Keeps the items of the levels that were imported. A new level gets an empty one.
fn one_for_each_level(list: &mut Value, trees: &[Tree]) {
    let item = |tree: &Tree| list.list().get(tree.origin.as_ref()?.index).cloned();
    *list = trees.iter().map(|tree| item(tree).unwrap_or(table! {})).collect();
}

/// Transport Fever 2 has no events for states, but a list of node numbers for each.
/// With `keeps`, the numbers that a list already has stay in it.
pub(super) fn list_states(metadata: &mut Value, export: &Export<'_>, trees: &[Tree], keeps: bool) {
    let is_road = export.carrier == Some(Carrier::Road) || !metadata["roadVehicle"].is_nil();
    let vehicle = if is_road { "roadVehicle" } else { "railVehicle" };
    for (lod, tree) in trees.iter().enumerate() {
        for (state, list) in STATES.iter().filter_map(|state| Some((state, state.list?))) {
            let old = &metadata[vehicle]["configs"].nth(lod + 1)[list];
            let mut numbers = if keeps { old.list().to_vec() } else { Vec::new() };
            for number in (0..tree.slots.len())
                .filter(|&slot| tree.slots[slot].states.contains(&state))
                .map(Value::from)
            {
                numbers.extend((!numbers.contains(&number)).then_some(number));
            }
            if numbers != old.list() {
                let configs = &mut metadata.slot(vehicle).slot("configs").table_mut().list;
                configs.resize(trees.len().max(configs.len()), table! {});
                *configs[lod].slot(list) = numbers.into_iter().collect();
            }
        }
    }
}

fn report_unlisted_states(trees: &[Tree], log: &mut Diagnostics) {
    for (tree, state) in trees
        .iter()
        .flat_map(|tree| STATES.iter().filter(|it| it.list.is_none()).map(move |it| (tree, it)))
    {
        if let Some(Slot { name, .. }) = tree.slots.iter().find(|slot| slot.states.contains(&state))
        {
            let problem = NOT_CARRIED.with(format!(
                "Transport Fever 2 has no case {}, so {name:?} always shows",
                state.short_name()
            ));
            log.push(problem.object(name).help("use a front, inner or back case"));
        }
    }
}

/// The game culls by this box, so it must hold every pose. `swept` is in glTF's axes.
pub(super) fn set_bounds(document: &mut Value, swept: Bounds, export: &Export<'_>) {
    let mut bounds = Bounds::of(corners(&swept).map(|corner| export.axes.inverse().point(corner)));
    // Only the old box knows how large the meshes are that were not found.
    if export.request.nodes.iter().any(|node| node.unread.is_some()) {
        bounds = bounds.with(
            ["bbMin", "bbMax"].iter().filter_map(|key| document["boundingInfo"][key].vector()),
        );
    }
    let Bounds { min, max } =
        if bounds == Bounds::EMPTY { Bounds::of([DVec3::ZERO]) } else { bounds };
    // A turn bulges between its keys by up to this share of its radius.
    let margin = 0.001 * (max - min).length();
    *document.slot("boundingInfo") = table! {
        "bbMax" => ((max + margin) * 1000.0).ceil() / 1000.0,
        "bbMin" => ((min - margin) * 1000.0).floor() / 1000.0,
    };
}
