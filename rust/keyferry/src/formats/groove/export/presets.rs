//! Turns a car's wheels into the actors and slots that the games steer, spring and spin.

use glam::DVec3;

use super::merge::Target;
use super::request::Request;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::groove::codes::{PRESET, SETTING};
use crate::formats::groove::extras::NodeExtras;
use crate::formats::groove::options::Preset;
use crate::formats::groove::syntax::{Corner, Header, Input};
use crate::scene::body::{Body, Bounds};
use crate::scene::{Node, NodeId, Player, Scene, Transform};
use crate::wording::decimal;

/// How the games' names of wheels begin, by [`Corner`].
const PREFIXES: [&str; 4] = ["FL", "FR", "RL", "RR"];
/// Suspension, steering and spin slots as a stock car has them, by [`Corner`].
const STOCK_SLOTS: [[Option<u16>; 3]; 4] = [
    [Some(4), Some(8), Some(10)],
    [Some(3), Some(7), Some(9)],
    [Some(6), None, Some(2)],
    [Some(5), None, Some(1)],
];
const STOCK_HEADER: &str = "2 steerable wheels, 7 and 8; suspension 4,-1,-1,-1 and 3,-1,-1,-1 and \
                            6,-1 and 5,-1; driven wheels -1,-1,2,1; non-driven wheels 10,9,-1,-1";

pub(super) fn bind_wheels(
    request: &mut Request<'_>,
    target: &Target,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let mut wheels: Vec<(Corner, NodeId)> = request
        .scene
        .node_ids()
        .filter_map(|node| Some((request.extras[node.0].wheel?, node)))
        .collect();
    if request.options.preset == Preset::Car {
        let found = wheels_by_name(&request.scene);
        let is_free = |(corner, node): &(Corner, NodeId)| {
            wheels.iter().all(|known| known.0 != *corner && known.1 != *node)
        };
        wheels.extend(found.into_iter().filter(is_free).collect::<Vec<_>>());
    }
    log.refuse_all(Corner::ALL.into_iter().filter_map(|corner| {
        let names: Vec<String> = wheels
            .iter()
            .filter(|it| it.0 == corner)
            .map(|it| format!("{:?}", request.scene.label(it.1)))
            .collect();
        let message = match names.len() {
            0 if request.options.preset == Preset::Car => {
                format!("no object is named as the {} wheel", corner.words())
            }
            0 | 1 => return None,
            _ => format!("{} are each the {} wheel", names.join(" and "), corner.words()),
        };
        Some(SETTING.with(message).help(format!(
            "give one object a name such as Wheel.{}, or that wheel setting",
            PREFIXES[corner as usize]
        )))
    }))?;
    // An imported wheel has its grooves already.
    wheels.retain(|&(_, node)| {
        request.extras[node.0].wheel.is_some()
            || request.origin(node).is_none_or(|it| it.grooves.is_empty())
    });
    wheels.sort_by_key(|&(corner, _)| corner as usize);
    let boxes: Vec<Bounds> = wheels.iter().map(|&(_, node)| bounds(&request.scene, node)).collect();
    for (&(corner, node), bounds) in wheels.iter().zip(&boxes) {
        let slots = target
            .file
            .header()
            .map_or(STOCK_SLOTS[corner as usize], |header| slots_in(header, corner));
        bind(request, node, corner, bounds.centre(), slots, log);
    }
    if let [front, _, rear, _] = &boxes[..]
        && front.centre().z > rear.centre().z
    {
        let problem = SETTING.with(
            "the front wheels lie behind the rear ones: the games' cars face -Z (+Y in Blender)",
        );
        log.push(problem.help("turn the whole car by 180°"));
    }
    if let Some(wheel) = boxes.last().filter(|_| target.file.header().is_none()) {
        let radius = decimal((wheel.max.y - wheel.min.y) / 2.0 / request.options.unit, 3);
        log.push(
            PRESET
                .with("the wheels use the slots of a stock car")
                .help(format!("the car's header must say: {STOCK_HEADER}; wheel size {radius}")),
        );
    }
    Ok(())
}

fn bind(
    request: &mut Request<'_>,
    wheel: NodeId,
    corner: Corner,
    centre: DVec3,
    slots: [Option<u16>; 3],
    log: &mut Diagnostics,
) {
    let (name, prefix) = (request.scene.label(wheel), PREFIXES[corner as usize]);
    let carriers: Vec<NodeId> = request.scene.lineage(wheel).collect();
    let moves = |clip: &&crate::scene::Clip| {
        clip.tracks.iter().any(|it| carriers.contains(&it.node) && !it.is_constant())
    };
    if let Some(clip) = request.scene.clips.iter().find(moves) {
        let problem = NOT_CARRIED.with(format!(
            "{name:?} follows the car's physics as a wheel, and not {:?}",
            clip.name
        ));
        log.push(
            problem
                .object(&name)
                .clip(&clip.name)
                .help("that is as it should be, unless it is no wheel"),
        );
    }
    request.scene.clips.iter_mut().for_each(|clip| clip.tracks.retain(|track| track.node != wheel));
    request.straighten(wheel, centre);
    request.scene[wheel].name = format!("{prefix}WHEEL.ACT");

    let given = std::mem::take(&mut request.extras[wheel.0]);
    let [suspension_slot, steering_slot, spin_slot] = [
        given.suspension_slot.or(slots[0]),
        given.steering_slot.or(slots[1]),
        given.spin_slot.or(slots[2]),
    ];
    let own = NodeExtras { wheel: Some(corner), trigger: given.trigger, ..NodeExtras::default() };
    request.extras[wheel.0] = NodeExtras {
        suspension_slot: suspension_slot.filter(|_| steering_slot.is_none()),
        spin_slot,
        ..own.clone()
    };
    if steering_slot.is_some() {
        let pivot = Node {
            rest: request.scene[wheel].rest,
            ..Node::new(format!("{prefix}PIVOT.ACT"), None)
        };
        let pivot = request.add_node(pivot, NodeExtras { suspension_slot, steering_slot, ..own });
        (request.scene[wheel].parent, request.scene[wheel].rest) =
            (Some(pivot), Transform::IDENTITY);
    }
}

/// The suspension, steering and spin slots that a car's header has for one wheel.
fn slots_in(header: &Header, corner: Corner) -> [Option<u16>; 3] {
    let named = |wanted: fn(Input) -> bool| {
        header.bindings.iter().filter(move |binding| wanted(binding.input))
    };
    let suspension =
        header.bindings.iter().find(|binding| binding.input == Input::Suspension(corner));
    // Stock cars list the steering right before left, and the spins in the order of the corners.
    let steering = named(|input| input == Input::Steering).nth(corner as usize ^ 1);
    let spins = || named(|input| matches!(input, Input::Spin { .. }));
    let by_column =
        (0..4).all(|column| spins().filter(|binding| binding.column == column).count() == 1);
    let spin = if by_column {
        spins().find(|binding| binding.column == corner as usize)
    } else {
        spins().nth(corner as usize)
    };
    [suspension, steering, spin].map(|binding| u16::try_from(binding?.slot).ok())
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

/// The corner in a name such as `FLWHEEL.ACT`, `Wheel.RR` or `tyre_front_left`.
fn corner_in(name: &str) -> Option<Corner> {
    let mut text = name.to_ascii_lowercase();
    let is_wheel =
        ["wheel", "tyre", "tire"].iter().any(|word| text.contains(word)) && !text.contains("pivot");
    for word in ["wheel", "tyre", "tire", "front", "rear", "back", "left", "right"] {
        text = text.replace(word, &format!(" {word} "));
    }
    let has = |words: &[&str]| {
        text.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| words.contains(&word))
    };
    let ends = [
        has(&["front", "f", "fl", "fr", "lf", "rf"]),
        has(&["rear", "back", "b", "rl", "rr", "lr", "bl", "br"]),
    ];
    let sides = [
        has(&["left", "l", "fl", "lf", "rl", "lr", "bl"]),
        has(&["right", "r", "fr", "rf", "rr", "br"]),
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
