//! Which nodes are a vehicle's axles, wheels and seats.

use std::collections::HashMap;

use glam::{DVec3, Vec3};

use crate::diagnostic::{Diagnostics, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::codes::VEHICLE_PARTS;
use crate::formats::tpf::events::Carrier;
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::options::PartKind::{self, Axle, Bogie, Driver, Seat, Steering, Wheel};
use crate::formats::tpf::options::word_of;
use crate::length::Length;
use crate::scene::axes::Axes;
use crate::scene::body::Bounds;
use crate::scene::{NodeId, Player, Property, Scene};

/// Words that only tell parts of one kind apart.
const PLACES: [&str; 27] = [
    "front", "rear", "back", "left", "right", "mid", "middle", "center", "centre", "inner",
    "outer", "upper", "lower", "fl", "fr", "rl", "rr", "bl", "br", "lf", "lr", "rf", "leading",
    "driving", "trailing", "window", "aisle",
];
/// Words that make a name that of something near a wheel or a seat, as in `wheel_arch`.
const FITTINGS: [&str; 16] = [
    "arch", "arches", "bearing", "belt", "box", "brake", "cover", "cushion", "fender", "frame",
    "guard", "house", "housing", "rod", "spring", "well",
];
/// Wheels this close to the foremost, in metres, steer with it.
const SAME_AXLE: f64 = 0.3;
/// The share of its radius by which a wheel's middle may lie off its origin.
const OFF_HUB: f64 = 0.1;

/// For each node, what the user says it is, or else what its name does.
pub(super) fn named_kinds(scene: &Scene, given: &[Option<PartKind>]) -> Vec<PartKind> {
    let labels: Vec<String> = scene.node_ids().map(|id| scene.label(id)).collect();
    // `rad_lod1` is what `rad` is said to be.
    let said =
        labels.iter().zip(given).filter_map(|(label, kind)| Some((split_lod(label).0, (*kind)?)));
    let said: HashMap<&str, PartKind> = said.collect();
    let kind = |(label, given): (&String, &Option<PartKind>)| {
        let (name, level) = split_lod(label);
        given
            .or_else(|| said.get(name).copied().filter(|_| level.is_some()))
            .unwrap_or_else(|| by_name(name))
    };
    labels.iter().zip(given).map(kind).collect()
}

/// The name must begin with the kind, since a `spare_wheel` does not roll.
fn by_name(name: &str) -> PartKind {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    // The word may be joined to its place, as in `FLWHEEL`.
    let spaced = spaced.to_lowercase().replace("wheel", " wheel");
    let words = spaced.split(|c: char| !c.is_alphabetic());
    let words: Vec<&str> = words.filter(|word| word.len() > 1 && !PLACES.contains(word)).collect();
    match words[..] {
        _ if words.iter().any(|word| FITTINGS.contains(word)) => PartKind::None,
        ["axle" | "wheelset" | "wheels", ..] => Axle,
        ["wheel" | "tyre" | "tire", ..] => Wheel,
        ["steering"] | ["steering", "knuckle" | "part", ..] => Steering,
        ["bogie", ..] => Bogie,
        ["driver"] | ["crew" | "driver", "seat", ..] | ["seat", "crew" | "driver", ..] => Driver,
        ["seat", ..] | ["passenger", "seat", ..] => Seat,
        _ => PartKind::None,
    }
}

/// Leaves each wheel with just one node that rolls it, and lets only those steer that can.
pub(super) fn settle(
    kinds: &mut [PartKind],
    given: &[Option<PartKind>],
    scene: &Scene,
    carrier: Carrier,
    axes: &Axes,
) {
    let rolls = |kind: PartKind| matches!(kind, Axle | Wheel);
    for id in scene.parents_first() {
        let above = || scene.lineage(id).skip(1);
        let roller = above().find(|above| rolls(kinds[above.0]));
        let kind = kinds[id.0];
        kinds[id.0] = match roller {
            Some(roller) if scene[roller].mesh.is_some() && rolls(kind) => PartKind::None,
            Some(roller) if scene[roller].mesh.is_some() => kind,
            // Transport Fever 2 knows what rolls by its mesh, so a group hands its job down.
            Some(roller) if kind == PartKind::None && given[id.0].is_none() => kinds[roller.0],
            _ => kind,
        };
    }
    let children = scene.children();
    let rest = Player::new(scene, None).at(0.0);
    let ahead = |id: NodeId| axes.inverse().point(rest.world[id.0].translation).x;
    let rolling = scene.node_ids().filter(|id| rolls(kinds[id.0]));
    let foremost = rolling.map(ahead).fold(f64::NEG_INFINITY, f64::max);
    for id in scene.node_ids() {
        let is_group = scene[id].mesh.is_none() && !children[id.0].is_empty();
        let is_steered = || scene.lineage(id).any(|above| kinds[above.0] == Steering);
        kinds[id.0] = match kinds[id.0] {
            Axle | Wheel if is_group => PartKind::None,
            Wheel if carrier.is_on_rails() => Axle,
            Wheel
                if given[id.0].is_none() && (ahead(id) < foremost - SAME_AXLE || is_steered()) =>
            {
                Axle
            }
            Steering if carrier.is_on_rails() => PartKind::None,
            kind => kind,
        };
    }
}

/// Transport Fever 2 rolls every node that shows an axle's mesh, so no other kind may share it.
pub(super) fn separate_meshes(scene: &mut Scene, kinds: &[PartKind]) {
    let mut first_kinds = HashMap::new();
    let mut copies = HashMap::new();
    for id in scene.node_ids() {
        let Some(mesh) = scene[id].mesh else { continue };
        let kind = Some(kinds[id.0]).filter(|kind| matches!(kind, Axle | Wheel));
        if *first_kinds.entry(mesh).or_insert(kind) != kind {
            let copy =
                copies.entry((mesh, kind)).or_insert_with(|| scene.add_mesh(scene[mesh].clone()));
            scene[id].mesh = Some(*copy);
        }
    }
}

/// The game turns these parts itself, and a track would turn them twice.
pub(super) fn drop_turns(scene: &mut Scene, kinds: &[PartKind], log: &mut Diagnostics) {
    let labels: Vec<String> = scene.node_ids().map(|id| scene.label(id)).collect();
    for clip in &mut scene.clips {
        clip.tracks.retain(|track| {
            let is_turned = track.property == Property::Rotation
                && matches!(kinds[track.node.0], Axle | Wheel | Steering);
            if is_turned && !track.is_constant() {
                let name = &labels[track.node.0];
                let problem = NOT_CARRIED.with(format!(
                    "the game turns {name:?} itself, so its rotation in {:?} is left out",
                    clip.name
                ));
                let problem = problem.object(name).clip(&clip.name);
                log.push(problem.advise(
                    "have the clip turn it instead",
                    "parts",
                    format!("{name}:none"),
                ));
            }
            !is_turned
        });
    }
}

pub(super) fn report(scene: &Scene, kinds: &[PartKind], axes: &Axes, log: &mut Diagnostics) {
    let names_of = |kind: PartKind| {
        let nodes = scene.node_ids().filter(|id| kinds[id.0] == kind);
        let names: Vec<String> = nodes.map(|id| format!("{:?}", scene.label(id))).collect();
        (!names.is_empty()).then(|| format!("as {} {}", word_of(kind), names.join(", ")))
    };
    let found: Vec<String> =
        [Axle, Wheel, Steering, Bogie, Seat, Driver].into_iter().filter_map(names_of).collect();
    if !found.is_empty() {
        let note = VEHICLE_PARTS.with(format!("the vehicle has {}", found.join("; ")));
        log.push(note.advise("say otherwise", "parts", "NODE:KIND"));
    }
    let rolling: Vec<NodeId> =
        scene.node_ids().filter(|id| matches!(kinds[id.0], Axle | Wheel)).collect();
    if rolling.is_empty() {
        let problem =
            VEHICLE_PARTS.with("no node is named like an axle or a wheel, so none will roll");
        let problem =
            problem.severity(Severity::Warning).help("name them axle_1, wheel_left and so on");
        log.push(problem.advise("mark them", "parts", "NODE:axle"));
    }
    let rest = Player::new(scene, None).at(0.0);
    let sideways = axes.direction(DVec3::Y);
    for id in rolling {
        let world = &rest.world[id.0];
        let primitives = scene[id].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives);
        let points = primitives.flat_map(|primitive| primitive.positions.iter());
        let across = |&point: &[f32; 3]| {
            world.transform_vector3(Vec3::from(point).as_dvec3()).reject_from(sideways)
        };
        let disc = Bounds::of(points.map(across));
        let off_hub = disc.centre().length();
        let (fault, help) = if world
            .transform_vector3(sideways)
            .normalize_or(sideways)
            .dot(sideways)
            .abs()
            < 0.99
        {
            (
                "its own sideways axis does not lie across the vehicle".to_owned(),
                "apply its rotation to its mesh",
            )
        } else if off_hub > OFF_HUB * disc.diagonal() / 2.0 {
            (
                format!("its origin lies {} from its middle", Length::Metres(off_hub)),
                "put its origin on its hub",
            )
        } else {
            continue;
        };
        let name = scene.label(id);
        let problem = VEHICLE_PARTS.with(format!("{name:?} will wobble as it rolls: {fault}"));
        log.push(problem.severity(Severity::Warning).object(name).help(help));
    }
}

/// `extent` is in the game's axes, where a vehicle travels along X.
pub(super) fn report_sideways(extent: Bounds, log: &mut Diagnostics) {
    let size = extent.max - extent.min;
    if size.y > size.x {
        let [long, wide] = [size.x, size.y].map(Length::Metres);
        let problem = VEHICLE_PARTS.with(format!(
            "the vehicle is {wide} wide and only {long} long, so it probably stands sideways"
        ));
        let problem = problem.severity(Severity::Warning);
        log.push(problem.advise("say which way its front points", "facing", "AXIS"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_makes_a_part_unless_it_is_that_of_a_fitting() {
        let names =
            ["axle_front_1", "Wheel.FL", "RearWheels.001", "SeatDriver", "seat 12", "Bogie_A"];
        assert_eq!(names.map(by_name), [Axle, Wheel, Axle, Driver, Seat, Bogie]);
        assert_eq!(
            ["FLWHEEL.ACT", "Tyre_L", "flywheel"].map(by_name),
            [Wheel, Wheel, PartKind::None]
        );
        let others = ["wheel_arch", "steering_wheel", "axle_box", "seats", "spare_wheel", "front"];
        assert_eq!(others.map(by_name), [PartKind::None; 6]);
    }
}
