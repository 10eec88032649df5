//! A vehicle's metadata: seats, axles, bogies, direction and its place in the buy menu.

use std::collections::BTreeMap;

use super::{Checker, carrier_of, listed, warning};
use crate::formats::tpf::codes::{
    FAKE_BOGIES, MENU_GROUP, NOT_REVERSIBLE, SEAT_ANIMATION, TWO_POSITIONS, UNKNOWN_NODE,
};
use crate::formats::tpf::events::{Carrier, PEOPLE};
use crate::formats::tpf::lua::Value;
use crate::formats::tpf::model::{Lod, Model};
use crate::formats::tpf::references::{Game, Kind, Target};
use crate::names::did_you_mean;

/// Lists of node names in Transport Fever 3's metadata.
const NODE_LISTS: [&str; 4] = ["axles", "wheels", "steeringParts", "toHide"];

impl Checker<'_> {
    pub(super) fn vehicle(&mut self, model: &Model) {
        let metadata = model.metadata();
        let seats = metadata["seatProvider"]["seats"].list();
        for (owner, items) in
            [("a seat", seats), ("a camera", metadata["cameraConfig"]["positions"].list())]
        {
            for item in items.iter().filter(|item| !item["group"].is_nil()) {
                self.node_reference(model, &item["group"], owner, item, "group");
            }
        }
        for (seat, pose) in seats.iter().filter_map(|seat| Some((seat, seat["animation"].text()?)))
        {
            if !PEOPLE.contains(&pose) {
                let problem = SEAT_ANIMATION
                    .with(format!("a seat has the animation {pose:?}, which people do not play"));
                self.report_in(
                    problem.help(format!("use one of {}", PEOPLE.join(", "))),
                    seat,
                    "animation",
                );
            }
        }
        if self.game == Game::Tf3 {
            self.node_lists(model, metadata);
        }
        for (_, vehicle) in metadata.fields().filter(|(key, _)| key.ends_with("Vehicle")) {
            match self.game {
                Game::Tf3 => self.config(model, vehicle),
                Game::Tf2 => vehicle["configs"]
                    .list()
                    .iter()
                    .zip(0..model.lods.len())
                    .for_each(|(config, lod)| self.tf2_config(model, lod, config)),
            }
        }
        if carrier_of(model).is_none_or(Carrier::is_on_rails) {
            self.direction(model, seats);
        }
        self.menu_group(&metadata["transportVehicle"], &[".mdl"]);
    }

    /// The part of a level that a name, or before Transport Fever 3 a number, refers to.
    fn part_in(&self, lod: &Lod, reference: &Value) -> Option<usize> {
        match self.game {
            Game::Tf3 => lod
                .parts
                .iter()
                .position(|part| part.name.is_some() && part.name.as_deref() == reference.text()),
            Game::Tf2 => reference.count().filter(|&number| number < lod.parts.len()),
        }
    }

    /// A node may be missing from some levels, but not from all.
    fn node_reference(
        &mut self,
        model: &Model,
        reference: &Value,
        owner: &str,
        table: &Value,
        key: &str,
    ) {
        if model.lods.iter().any(|lod| self.part_in(lod, reference).is_some())
            || model.parts().next().is_none()
        {
            return;
        }
        let help = match reference.text().and_then(|name| {
            did_you_mean(name, model.parts().filter_map(|part| part.name.as_deref()))
        }) {
            _ if self.game == Game::Tf2 => {
                "nodes are numbered depth first, from 0 for the root".to_owned()
            }
            Some(help) => help,
            None => "Transport Fever 3 refers to nodes by their name".to_owned(),
        };
        let problem = UNKNOWN_NODE.with(format!(
            "{owner} refers to the node {}, which the model does not have",
            shown(reference)
        ));
        self.report_in(problem.help(help), table, key);
    }

    fn node_lists(&mut self, model: &Model, table: &Value) {
        for (key, list) in table.fields().filter(|(key, _)| NODE_LISTS.contains(key)) {
            let items = list.list().iter().flat_map(|item| {
                if item.table().is_some() { item.list() } else { std::slice::from_ref(item) }
            });
            items.for_each(|item| self.node_reference(model, item, key, table, key));
        }
        table
            .list()
            .iter()
            .chain(table.fields().map(|(_, value)| value))
            .for_each(|inner| self.node_lists(model, inner));
    }

    fn config(&mut self, model: &Model, vehicle: &Value) {
        let (config, lists) = (&vehicle["config"], vehicle["config"]["fakeBogies"].list());
        let (fault, help) = if !config.list().is_empty() {
            (
                "config holds an extra table".to_owned(),
                "write config = { axles = …, fakeBogies = … }, with one pair of braces",
            )
        } else if lists.iter().any(|list| list.fields().next().is_some() || list.table().is_none())
        {
            (
                "fakeBogies is a flat list of bogies".to_owned(),
                "wrap them in one list for each level of detail",
            )
        } else if !lists.is_empty() && lists.len() != model.lods.len() {
            let fault = format!(
                "fakeBogies has lists for {} of {} levels of detail",
                lists.len(),
                model.lods.len()
            );
            (fault, "give each level exactly one list, which may be empty")
        } else {
            return lists
                .iter()
                .enumerate()
                .for_each(|(lod, list)| self.fake_bogies(model, lod, list.list(), config));
        };
        self.report_in(FAKE_BOGIES.with(fault).help(help), vehicle, "config");
    }

    fn tf2_config(&mut self, model: &Model, lod: usize, config: &Value) {
        self.fake_bogies(model, lod, config["fakeBogies"].list(), config);
        let level = &model.lods[lod];
        for key in ["axles", "wheels"] {
            let shows = |mesh: &&str| {
                level
                    .parts
                    .iter()
                    .flat_map(|part| &part.mesh)
                    .any(|own| own.mesh.reference == *mesh)
            };
            for mesh in
                config[key].list().iter().filter_map(Value::text).filter(|mesh| !shows(mesh))
            {
                let problem = UNKNOWN_NODE.with(format!(
                    "{key} names {mesh:?}, which no node in level of detail {lod} shows"
                ));
                self.report_in(
                    warning(problem).help("name the mesh of the wheels, or they do not turn"),
                    config,
                    key,
                );
            }
        }
        self.tf2_lists(level, lod, config);
    }

    /// Each list of parts or lights shows and hides its nodes, whatever the others say.
    fn tf2_lists(&mut self, level: &Lod, lod: usize, config: &Value) {
        let switches = |key: &str| key.ends_with("wardParts") || key.contains("Light");
        let mut lists_of_part: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for (key, list) in config.fields().filter(|(key, _)| switches(key)) {
            for number in list.list() {
                if let Some(part) = self.part_in(level, number) {
                    lists_of_part.entry(part).or_default().push(key);
                    continue;
                }
                let problem = UNKNOWN_NODE.with(format!(
                    "{key} lists node {}, which level of detail {lod} lacks",
                    shown(number)
                ));
                let problem = problem.help("nodes are numbered depth first, from 0 for the root");
                self.report_in(warning(problem), config, key);
            }
        }
        for (part, mut lists) in lists_of_part {
            lists.dedup();
            if lists.len() > 1 {
                let name = &level.parts[part].label;
                let problem =
                    TWO_POSITIONS.with(format!("{name:?} is in {}", listed(lists.iter().copied())));
                let problem = problem
                    .object(name)
                    .help("give each case a node of its own with the same mesh");
                self.report_in(warning(problem), config, lists[0]);
            }
        }
    }

    fn fake_bogies(&mut self, model: &Model, lod: usize, bogies: &[Value], config: &Value) {
        let level = &model.lods[lod];
        let mut pivots = BTreeMap::<usize, Vec<f64>>::new();
        for bogie in bogies {
            let pivot = bogie["position"]
                .number()
                .zip(bogie["offset"].number())
                .map(|(position, offset)| position + offset);
            let fault = match (self.part_in(level, &bogie["group"]), pivot) {
                (None, _) => format!(
                    "has the group {}, which is no node of that level",
                    shown(&bogie["group"])
                ),
                (_, None) => "lacks a number for position or offset".to_owned(),
                _ if !matches!(bogie["upright"], Value::Nil | Value::Bool(_)) => {
                    "has an upright that is not true or false".to_owned()
                }
                (Some(part), Some(pivot)) => {
                    pivots.entry(part).or_default().push(pivot);
                    continue;
                }
            };
            let problem =
                FAKE_BOGIES.with(format!("a fake bogie in level of detail {lod} {fault}"));
            self.report_in(
                problem.help("write { group = NODE, position = METRES, offset = METRES }"),
                bogie,
                "group",
            );
        }
        for (part, pivots) in pivots {
            let name = &level.parts[part].label;
            let real = real_bogies(level, part, config);
            let problem = match pivots[..] {
                [_, _, _, ..] => FAKE_BOGIES.with(format!(
                    "{name:?} has {} fake bogies in level of detail {lod}",
                    pivots.len()
                )),
                [a, b] if a == b => warning(
                    FAKE_BOGIES.with(format!("both fake bogies of {name:?} have the same pivot")),
                ),
                // One fake bogie is how a road vehicle follows its lane, whatever holds its wheels.
                [_] if carrier_of(model) == Some(Carrier::Road) => continue,
                _ if pivots.len() + real > 2 => warning(
                    FAKE_BOGIES.with(format!("the fake bogies of {name:?} override its real ones")),
                ),
                _ => continue,
            };
            self.report_in(
                problem
                    .object(name)
                    .help("a node follows the track on two bogies, at different places"),
                config,
                "fakeBogies",
            );
        }
    }

    fn direction(&mut self, model: &Model, seats: &[Value]) {
        let metadata = model.metadata();
        let lists = metadata["railVehicle"]["configs"].list().iter().flat_map(Value::fields);
        let list = lists
            .filter(|(key, list)| key.ends_with("BackwardParts") && !list.list().is_empty())
            .map(|(key, _)| key);
        let parts = model
            .events()
            .into_iter()
            .filter(|event| event.contains("backward_parts"))
            .chain(list)
            .next();
        let seat = seats
            .iter()
            .any(|seat| seat["forward"].is(false))
            .then_some("a seat with forward = false");
        if let Some(reason) =
            parts.or(seat).filter(|_| !metadata["transportVehicle"]["reversible"].is(true))
        {
            let problem =
                NOT_REVERSIBLE.with(format!("the model has {reason}, but is not reversible"));
            let help = "set reversible = true in transportVehicle, unless it is an unpowered \
                        coach in the middle of a train";
            self.report_in(problem.help(help), metadata, "transportVehicle");
        }
    }

    /// `owner` has the `groupFileName`, which must have one of `endings`.
    fn menu_group(&mut self, owner: &Value, endings: &[&str]) {
        const KEY: &str = "groupFileName";
        let Some(name) = owner[KEY].text().filter(|name| !name.is_empty()) else { return };
        let fault =
            |fault: &str, help: &str| MENU_GROUP.with(format!("{KEY} {name:?} {fault}")).help(help);
        if name.chars().any(char::is_uppercase) {
            self.report_in(
                self.since_tf3(fault(
                    "has upper case, which crashes the game",
                    "use lower case, in the file's name too",
                )),
                owner,
                KEY,
            );
        }
        if !endings.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            return self.report_in(
                fault("names no model", "name the .mdl that heads the group, or write \"\""),
                owner,
                KEY,
            );
        }
        let link =
            self.link(Kind::Model, name).extended(if name.ends_with(".mu") { ".lua" } else { "" });
        if self.resources.target(&link) == Target::Here(self.document.path.clone()) {
            return self.report_in(
                warning(fault("is this file itself", "the head of a group leaves it empty")),
                owner,
                KEY,
            );
        }
        let head = self
            .reference(&link, owner.at(), KEY)
            .then(|| self.resources.document(&link, self.log));
        let Some(Ok(Some(head))) = head else { return };
        let vehicle = if link.reference.ends_with(".lua") {
            &head.value
        } else {
            &head.value["metadata"]["transportVehicle"]
        };
        let has_nodes = head.value["lods"].list().iter().any(|lod| {
            !lod["node"]["mesh"].is_nil()
                || !lod["node"]["children"].list().is_empty()
                || !lod["children"].is_nil()
        });
        if vehicle[KEY].text().is_some_and(|group| !group.is_empty()) {
            self.report_in(
                warning(fault(
                    "belongs to a group itself",
                    "groups do not nest; name the head of that group",
                )),
                owner,
                KEY,
            );
        } else if link.reference.ends_with(".mdl")
            && !has_nodes
            && !vehicle["multipleUnitOnly"].is(true)
        {
            self.report_in(
                warning(fault(
                    "has no geometry, but can be bought",
                    "set multipleUnitOnly = true in it",
                )),
                owner,
                KEY,
            );
        }
    }

    /// A `.mu.lua`, which alone tells whether a whole train can reverse.
    pub(super) fn unit(&mut self) {
        let unit = &self.document.value;
        self.menu_group(unit, &[".mdl", ".mu", ".mu.lua"]);
        let members = unit["vehicles"].list();
        let mut needed = Vec::new();
        let mut is_meant_to_reverse = false;
        for (place, member) in members.iter().enumerate() {
            let link = self.link(Kind::Model, member["name"].text().unwrap_or_default());
            let file = self
                .reference(&link, member.at(), "name")
                .then(|| self.resources.document(&link, self.log));
            let Some(Ok(Some(file))) = file else { continue };
            let metadata = &file.value["metadata"];
            let is_powered =
                metadata.fields().any(|(_, block)| !block["engines"].list().is_empty());
            let duty = [
                (place == 0, "leads"),
                (place + 1 == members.len(), "ends"),
                (is_powered, "powers"),
            ]
            .into_iter()
            .find(|duty| duty.0);
            if metadata["transportVehicle"]["reversible"].is(true) {
                is_meant_to_reverse = true;
            } else {
                needed.extend(duty.map(|(_, duty)| (member, link.reference, duty)));
            }
        }
        for (member, name, duty) in needed.into_iter().filter(|_| is_meant_to_reverse) {
            let problem = NOT_REVERSIBLE.with(format!(
                "{name:?} {duty} the unit but is not reversible, so the unit is not"
            ));
            self.report_in(
                problem
                    .help("set reversible = true in the first, the last and every powered vehicle"),
                member,
                "name",
            );
        }
    }
}

/// The children of a part that carry axles.
fn real_bogies(level: &Lod, part: usize, config: &Value) -> usize {
    let is_axle = |index: &usize| {
        let names = [
            level.parts[*index].name.as_deref(),
            level.parts[*index].mesh.as_ref().map(|own| own.mesh.reference.as_str()),
        ];
        config["axles"]
            .list()
            .iter()
            .any(|axle| axle.text().is_some() && names.contains(&axle.text()))
    };
    let mut bogies: Vec<usize> =
        level.subtree(part).filter(is_axle).filter_map(|axle| level.parts[axle].parent).collect();
    bogies.retain(|&bogie| level.parts[bogie].parent == Some(part));
    bogies.dedup();
    bogies.len()
}

fn shown(value: &Value) -> String {
    match value {
        Value::Text(name) => format!("{name:?}"),
        Value::Number(number) => number.to_string(),
        _ => "nil".to_owned(),
    }
}
