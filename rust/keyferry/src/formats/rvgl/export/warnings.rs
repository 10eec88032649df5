//! What may keep an export from showing in the game as the artist expects.

use glam::DVec3;

use super::request::Request;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::formats::rvgl::animation::Animation;
use crate::formats::rvgl::codes::{NEEDS_VERSION, NOTHING_TO_SEE, OUTSIDE_WORLD};
use crate::formats::rvgl::playback::{Performance, Placed};
use crate::formats::rvgl::track::{Object, Placement, SlotChoice};
use crate::length::Length;
use crate::scene::body::Bounds;
use crate::scene::{Playback, Pose};
use crate::wording::decimal;

/// Metres by which a thing may be outside the world's box and still count as on its edge.
const WORLD_MARGIN: f64 = 1.0;

pub(super) fn give(requests: &[Request<'_>], objects: &[Object], log: &mut Diagnostics) {
    for (index, request) in requests.iter().enumerate() {
        // What goes back to its own track is no news there.
        if matches!(request.slot_choice, SlotChoice::Home(_)) {
            continue;
        }
        let own: Vec<&Object> = objects.iter().filter(|object| object.is_of(index)).collect();
        let slots: Vec<&Animation> = own.iter().flat_map(|object| &object.slots).collect();
        let placed = own.iter().filter(|object| object.is_placed).flat_map(|object| {
            object
                .placements
                .iter()
                .filter(|placement| placement.clip == index)
                .map(move |placement| (*object, placement))
        });
        let outside =
            placed.filter_map(|(object, placement)| outside_world(request, object, placement));
        let farthest =
            outside.max_by(|a, b| a.distance.unwrap_or(0.0).total_cmp(&b.distance.unwrap_or(0.0)));
        let found = [nothing_to_see(request, &slots), farthest, needed_version(request, &slots)];
        log.extend(found.into_iter().flatten().map(|it| it.clip(&request.clip.name)));
    }
}

fn has_effects(slots: &[&Animation]) -> bool {
    slots.iter().flat_map(|slot| slot.steps()).any(|step| !step.effects.is_empty())
}

fn nothing_to_see(request: &Request<'_>, slots: &[&Animation]) -> Option<Diagnostic> {
    let has_model = slots.iter().flat_map(|slot| &slot.bones).any(|bone| bone.model.is_some());
    (!has_model && !has_effects(slots)).then(|| {
        let message =
            format!("{:?} shows no mesh, so there will be nothing to see", request.clip.name);
        NOTHING_TO_SEE
            .with(message)
            .help("export the meshes along with what moves them, and do not hide them")
    })
}

fn needed_version(request: &Request<'_>, slots: &[&Animation]) -> Option<Diagnostic> {
    let (feature, build) = if has_effects(slots) {
        ("its sounds, sparks or lights", "21.0905a")
    } else if slots.iter().any(|slot| slot.trigger_once) {
        ("a trigger that works once", "21.0905a")
    } else if slots.iter().any(|slot| slot.pre_countdown) {
        ("starting before the countdown", "20.0905a")
    } else {
        return None;
    };
    Some(
        NEEDS_VERSION
            .with(format!("{:?} needs RVGL {build} or later, for {feature}", request.clip.name)),
    )
}

fn outside_world(
    request: &Request<'_>,
    object: &Object,
    placement: &Placement,
) -> Option<Diagnostic> {
    let Bounds { min, max } = request.world?;
    let beyond = |point: DVec3| point.distance(point.clamp(min, max));
    // The middle of each model stands for it: a bone may be far from its mesh.
    let middles: Vec<DVec3> = (object.models.iter())
        .map(|model| model.mesh.iter().flat_map(|mesh| &mesh.vertices))
        .map(|vertices| {
            Bounds::of(vertices.map(|[position, _]| request.axes.point(position.as_dvec3())))
                .centre()
        })
        .collect();
    let mut farthest = (0.0, 0.0);
    let mut pose = Pose::default();
    for slot in &object.slots {
        let placed = Placed {
            performance: Performance::new(slot, &request.axes),
            placement: placement.pose,
        };
        for &time in &placed.performance.key_times {
            placed.pose(time, &mut pose);
            for (index, bone) in slot.bones.iter().enumerate() {
                let Some(model) = bone.model.filter(|_| pose.visible[index]) else { continue };
                let distance = beyond(pose.world[index].transform_point3(middles[model]));
                if distance > farthest.0 {
                    farthest = (distance, time);
                }
            }
        }
    }
    let name = placement.nodes.first().unwrap_or(&request.clip.name);
    let (distance, time) = farthest;
    if distance > WORLD_MARGIN {
        let (far, when) = (Length::Metres(distance), decimal(time, 3));
        let message = format!(
            "{name:?} is {far} outside the track's world at {when} s, where the game may hide it"
        );
        let problem = OUTSIDE_WORLD.with(message).object(name).distance(distance).time(time);
        return Some(
            problem.help("model it in the track's own space and scale, or make the world larger"),
        );
    }
    let distance = beyond(placement.pose.translation);
    (distance > WORLD_MARGIN).then(|| {
        let far = Length::Metres(distance);
        let message = format!(
            "the origin of {name:?} is {far} outside the track's world, so the game may hide it"
        );
        let problem = OUTSIDE_WORLD.with(message).object(name).distance(distance);
        problem.advise("put its origin at the object", "placement", "centre")
    })
}
