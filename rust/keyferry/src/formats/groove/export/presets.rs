//! Turns a car's wheels into the actors and slots that the games steer, spring and spin.

use std::collections::HashSet;

use super::request::Request;
use super::target::Target;
use super::wheel_slots::WheelSlots;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::groove::codes::{PRESET, SETTING};
use crate::formats::groove::definition::Drive;
use crate::formats::groove::extras::{NodeExtras, Steering};
use crate::formats::groove::options::Preset;
use crate::formats::groove::syntax::Corner;
use crate::scene::body::{Body, Bounds};
use crate::scene::{Clip, Node, NodeId, Player, Scene, Transform};
use crate::wording::decimal;

/// How the games' names of wheels begin, by [`Corner`].
const PREFIXES: [&str; 4] = ["FL", "FR", "RL", "RR"];

struct Wheel {
    node: NodeId,
    corner: Corner,
    /// In the world, at rest.
    bounds: Bounds,
    /// Among the wheels of its corner, counted from that end of the car.
    axle: usize,
}

impl Wheel {
    fn radius(&self) -> f64 {
        (self.bounds.max.y - self.bounds.min.y) / 2.0
    }

    /// How its actors' names begin. Carmageddon 2 knows one inner rear axle by name.
    fn prefix(&self) -> String {
        let corner = PREFIXES[self.corner as usize];
        match self.axle {
            0 => corner.to_owned(),
            1 if !self.corner.is_front() => format!("I{corner}"),
            axle => format!("{corner}{}", axle + 1),
        }
    }
}

pub(super) fn bind_wheels(
    request: &mut Request<'_>,
    target: &Target,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let mut wheels = find_wheels(request);
    log.refuse_all(Corner::ALL.into_iter().filter_map(|corner| fault(request, &wheels, corner)))?;
    // An imported wheel has its grooves already.
    wheels.retain(|wheel| {
        request.extras[wheel.node.0].wheel.is_some()
            || request.origin(wheel.node).is_none_or(|it| it.grooves.is_empty())
    });
    let Some(last) = wheels.last() else { return Ok(()) };
    let mut slots = WheelSlots::new(&target.file, slots_of_others(request, target, &wheels));
    let settings = assign_slots(request, &wheels, &mut slots, log);
    for (wheel, extras) in wheels.iter().zip(settings) {
        bind(request, wheel, extras, log);
    }
    let z_of = |corner| wheels.iter().find(|it| it.corner == corner).map(|it| it.bounds.centre().z);
    if z_of(Corner::FrontLeft).zip(z_of(Corner::RearLeft)).is_some_and(|(front, rear)| front > rear)
    {
        let problem = SETTING.with(
            "the front wheels lie behind the rear ones: the games' cars face -Z (+Y in Blender)",
        );
        log.push(problem.help("turn the whole car by 180°"));
    }
    if let Some(words) = slots.header_words() {
        let radius = decimal(last.radius() / request.options.unit, 3);
        let message = match target.file.header() {
            None => "the wheels use the slots of a stock car",
            Some(_) => "the wheels need more slots than the car's header names",
        };
        let help = format!("the car's header must say: {words}; wheel size {radius}");
        log.push(PRESET.with(message).help(help));
    }
    Ok(())
}

/// The outermost axles first, each in the order of the corners.
fn find_wheels(request: &Request<'_>) -> Vec<Wheel> {
    let scene = &request.scene;
    let set = scene.node_ids().filter_map(|node| Some((request.extras[node.0].wheel?, node)));
    let mut found: Vec<(Corner, NodeId)> = set.collect();
    let mut wheels: Vec<Wheel> = Vec::new();
    let by_setting = found.len();
    if request.options.preset == Preset::Car {
        found.extend(wheels_by_name(scene));
    }
    for (index, (corner, node)) in found.into_iter().enumerate() {
        let wheel = Wheel { node, corner, bounds: bounds(scene, node), axle: 0 };
        // A setting wins over a name.
        let overrules = |set: &Wheel| set.node == node || share_a_place(set, &wheel);
        if index < by_setting || !wheels[..by_setting].iter().any(overrules) {
            wheels.push(wheel);
        }
    }
    // Cars face -Z.
    let inwards = |it: &Wheel| it.bounds.centre().z * if it.corner.is_front() { 1.0 } else { -1.0 };
    wheels.sort_by(|a, b| inwards(a).total_cmp(&inwards(b)));
    let mut counts = [0; 4];
    for wheel in &mut wheels {
        wheel.axle = counts[wheel.corner as usize];
        counts[wheel.corner as usize] += 1;
    }
    wheels.sort_by_key(|wheel| (wheel.axle, wheel.corner as usize));
    wheels
}

/// Whether two wheels of one corner are on the same axle.
fn share_a_place(a: &Wheel, b: &Wheel) -> bool {
    a.corner == b.corner && (a.bounds.centre().z - b.bounds.centre().z).abs() <= a.radius()
}

/// What is wrong with the wheels of one corner.
fn fault(request: &Request<'_>, wheels: &[Wheel], corner: Corner) -> Option<Diagnostic> {
    let own: Vec<&Wheel> = wheels.iter().filter(|wheel| wheel.corner == corner).collect();
    let message = match own.windows(2).find(|two| share_a_place(two[0], two[1])) {
        Some(two) => {
            let [a, b] = [two[0], two[1]].map(|wheel| request.scene.label(wheel.node));
            format!("{a:?} and {b:?} are each the {} wheel", corner.words())
        }
        None if own.is_empty() && request.options.preset == Preset::Car => {
            format!("no object is named as the {} wheel", corner.words())
        }
        None => return None,
    };
    let name = PREFIXES[corner as usize];
    let help = format!("give one object a name such as Wheel.{name}, or that wheel setting");
    Some(SETTING.with(message).help(help))
}

/// The slots that the user has chosen, and those of the target's grooves that will stay.
fn slots_of_others(request: &Request<'_>, target: &Target, wheels: &[Wheel]) -> HashSet<i32> {
    let names_of = |it: &Wheel| ["WHEEL", "PIVOT"].map(|part| format!("{}{part}.ACT", it.prefix()));
    let mut replaced: Vec<String> = wheels.iter().flat_map(names_of).collect();
    replaced.extend(target.earlier.actors.iter().cloned());
    let staying = target.file.grooves().filter(|groove| !replaced.contains(&groove.actor));
    let of_grooves = staying.flat_map(|groove| groove.drives()).filter_map(Drive::slot);
    let of_node = |it: &NodeExtras| [it.suspension_slot, it.steering_slot, it.spin_slot];
    let chosen = request.extras.iter().flat_map(of_node).flatten().map(i32::from);
    of_grooves.chain(chosen).collect()
}

/// The settings of each wheel, with its slots.
fn assign_slots(
    request: &Request<'_>,
    wheels: &[Wheel],
    slots: &mut WheelSlots,
    log: &mut Diagnostics,
) -> Vec<NodeExtras> {
    let mut all = Vec::new();
    for wheel in wheels {
        let Wheel { corner, axle, .. } = *wheel;
        let given = &request.extras[wheel.node.0];
        // Where a header leaves one of the usual four without a slot, its author meant that.
        let may_add = axle > 0;
        let suspension = given.suspension_slot.map(|slot| (slot, false));
        let suspension = suspension.or_else(|| slots.suspension(corner, may_add));
        let turns_back = request.options.rear_steering && !corner.is_front() && axle == 0;
        let steering = given.steering.or(turns_back.then_some(Steering::Opposite));
        let steers = steering.map_or(corner.is_front(), |it| it != Steering::None);
        let may_add_steering = may_add || steering.is_some();
        let steering_slot = given
            .steering_slot
            .or_else(|| steers.then(|| slots.steering(corner, may_add_steering)).flatten());
        let spin_slot = given.spin_slot.or_else(|| slots.spin(corner, may_add));
        for (is_lost, what) in [
            (may_add && suspension.is_none(), "spring"),
            (may_add_steering && steers && steering_slot.is_none(), "steer"),
            (may_add && spin_slot.is_none(), "spin"),
        ] {
            if is_lost {
                let name = request.scene.label(wheel.node);
                let message = format!("{name:?} cannot {what}: a car's header has no further slot");
                log.push(SETTING.with(message).object(name).help("join it to another wheel"));
            }
        }
        all.push(NodeExtras {
            wheel: Some(corner),
            trigger: given.trigger,
            suspension_slot: suspension.map(|(slot, _)| slot),
            negates_suspension: suspension.is_some_and(|(_, is_negated)| is_negated),
            steering,
            steering_slot,
            spin_slot,
            ..NodeExtras::default()
        });
    }
    // Steering slots that the header has left over are for the rear wheels.
    for (wheel, extras) in wheels.iter().zip(&mut all) {
        if extras.steering.is_none()
            && extras.steering_slot.is_none()
            && slots.steers_further_axles()
        {
            extras.steering_slot = slots.steering(wheel.corner, false);
        }
    }
    all
}

/// A wheel that steers gets a pivot, which also takes its suspension.
fn bind(request: &mut Request<'_>, wheel: &Wheel, extras: NodeExtras, log: &mut Diagnostics) {
    let node = wheel.node;
    let name = request.scene.label(node);
    let carriers: Vec<NodeId> = request.scene.lineage(node).collect();
    let moves = |clip: &&Clip| {
        clip.tracks.iter().any(|it| carriers.contains(&it.node) && !it.is_constant())
    };
    if let Some(clip) = request.scene.clips.iter().find(moves) {
        let message =
            format!("{name:?} follows the car's physics as a wheel, and not {:?}", clip.name);
        let problem = NOT_CARRIED.with(message).object(&name).clip(&clip.name);
        log.push(problem.help("that is as it should be, unless it is no wheel"));
    }
    for clip in &mut request.scene.clips {
        clip.tracks.retain(|track| track.node != node);
    }
    request.straighten(node, wheel.bounds.centre());
    request.scene[node].name = format!("{}WHEEL.ACT", wheel.prefix());
    if extras.steering_slot.is_none() {
        request.extras[node.0] = extras;
        return;
    }
    request.extras[node.0] =
        NodeExtras { suspension_slot: None, steering_slot: None, ..extras.clone() };
    let pivot = Node {
        rest: request.scene[node].rest,
        ..Node::new(format!("{}PIVOT.ACT", wheel.prefix()), None)
    };
    let pivot = request.add_node(pivot, NodeExtras { spin_slot: None, ..extras });
    request.scene[node].parent = Some(pivot);
    request.scene[node].rest = Transform::IDENTITY;
}

/// The box around a node's mesh at rest, or else its origin, in the world.
fn bounds(scene: &Scene, node: NodeId) -> Bounds {
    let (rest, mut points) = (Player::new(scene, None).at(0.0), Vec::new());
    Body::of(scene, node).place(&rest, &mut points);
    Bounds::of(
        points.is_empty().then_some(rest.world[node.0].translation).into_iter().chain(points),
    )
}

fn wheels_by_name(scene: &Scene) -> Vec<(Corner, NodeId)> {
    let mut wheels: Vec<(Corner, NodeId)> = Vec::new();
    for (corner, node) in scene
        .parents_first()
        .into_iter()
        .filter_map(|node| Some((corner_in(&scene[node].name)?, node)))
    {
        // A tyre or a rim under its wheel is part of that wheel.
        if !wheels.iter().any(|&(known, wheel)| {
            known == corner && scene.lineage(node).any(|above| above == wheel)
        }) {
            wheels.push((corner, node));
        }
    }
    wheels
}

/// The corner in a name such as `FLWHEEL.ACT`, `Wheel.RR` or `tyre_front_left`. A middle axle
/// counts as a rear one.
fn corner_in(name: &str) -> Option<Corner> {
    let mut text = name.to_ascii_lowercase();
    let is_wheel =
        ["wheel", "tyre", "tire"].iter().any(|word| text.contains(word)) && !text.contains("pivot");
    for word in ["wheel", "tyre", "tire", "front", "rear", "back", "middle", "left", "right"] {
        text = text.replace(word, &format!(" {word} "));
    }
    let has = |words: &[&str]| {
        text.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| words.contains(&word))
    };
    let ends = [
        has(&["front", "f", "fl", "fr", "lf", "rf"]),
        has(&["rear", "back", "b", "rl", "rr", "lr", "bl", "br"])
            || has(&["middle", "mid", "ml", "mr", "irl", "irr"]),
    ];
    let sides = [
        has(&["left", "l", "fl", "lf", "rl", "lr", "bl", "ml", "irl"]),
        has(&["right", "r", "fr", "rf", "rr", "br", "mr", "irr"]),
    ];
    (is_wheel && ends[0] != ends[1] && sides[0] != sides[1])
        .then(|| Corner::ALL[2 * usize::from(ends[1]) + usize::from(sides[1])])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corners_are_told_from_names() {
        let names = [
            "FLWHEEL.ACT",
            "Wheel.RR.001",
            "tyre_front_right",
            "BackLeftWheel",
            "Steering wheel",
            "Door.FL",
        ];
        let [a, b, c, d] = Corner::ALL.map(Some);
        assert_eq!(names.map(corner_in), [a, d, b, c, None, None]);
    }
}
