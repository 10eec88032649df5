//! `root_motion`: clips that play on the spot.

use glam::{DVec3, Vec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{EDITED, clip_name};
use crate::diagnostic::{Diagnostics, Refused};
use crate::length::Length;
use crate::names::did_you_mean;
use crate::options::BAD_OPTION;
use crate::scene::{Clip, Interpolation, NodeId, Player, Property, Scene, Track};
use crate::wording::decimal;

/// Metres over the ground below which a node stays where it is.
const STILL: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum RootMotion {
    /// It stays.
    Keep,
    /// The root stays above the place where it starts. It still rises, falls and turns.
    Remove,
    /// The steady travel goes and the sway stays, so that the root ends where it started.
    RemoveDrift,
}

pub(super) fn apply(
    scene: &mut Scene,
    how: RootMotion,
    named: Option<&str>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if how == RootMotion::Keep {
        return Ok(());
    }
    let may_be_root = match named {
        Some(name) => nodes_called(scene, name, log)?,
        None => carriers(scene),
    };
    let mut found_any = false;
    for index in 0..scene.clips.len() {
        let name = clip_name(scene, index);
        for travel in travels(scene, &scene.clips[index], &may_be_root, how) {
            let root = scene.label(scene.clips[index].tracks[travel.track].node);
            let clip = &mut scene.clips[index];
            let distance = Length::Metres(travel.metres);
            let mut message = format!("took {distance} of travel out of {root:?} in {name:?}");
            if travel.net_metres > STILL {
                let speed = decimal(travel.net_metres / clip.duration, 3);
                message += &format!("; to make up for it, move the model at {speed} m/s");
            }
            log.push(EDITED.with(message).clip(&name).object(root).distance(travel.metres));
            clip.segments.retain(|segment| segment.node != travel.in_place.node);
            clip.tracks[travel.track] = travel.in_place;
            found_any = true;
        }
    }
    if !found_any {
        let note = EDITED.with("no clip has root motion to take out");
        log.push(note.advise("if another node carries it, name that", "root_node", "NAME"));
    }
    Ok(())
}

fn nodes_called(scene: &Scene, name: &str, log: &mut Diagnostics) -> Result<Vec<bool>, Refused> {
    let found: Vec<bool> = scene.nodes.iter().map(|node| node.name == name).collect();
    if found.contains(&true) {
        return Ok(found);
    }
    let help = did_you_mean(name, scene.nodes.iter().map(|node| node.name.as_str()));
    let problem = BAD_OPTION.with(format!("the option root_node: there is no node {name:?}"));
    Err(log.refuse(problem.help(help.unwrap_or_default())))
}

/// For each node, whether it carries half of a skin's joints, or half of a tree that has none. What
/// a door or a hand does is no root motion.
fn carriers(scene: &Scene) -> Vec<bool> {
    let children_first: Vec<NodeId> = scene.parents_first().into_iter().rev().collect();
    let carried = |members: &mut dyn Iterator<Item = NodeId>| {
        let mut counts = vec![0_usize; scene.nodes.len()];
        members.for_each(|node| counts[node.0] = 1);
        for &id in &children_first {
            if let Some(parent) = scene[id].parent {
                counts[parent.0] += counts[id.0];
            }
        }
        counts
    };
    let roots = scene.roots();
    let joints = carried(&mut scene.skins.iter().flat_map(|skin| &skin.joints).copied());
    let nodes = carried(&mut scene.node_ids());
    let mut is_carrier: Vec<bool> = (roots.iter().enumerate())
        .map(|(id, root)| joints[root.0] == 0 && 2 * nodes[id] >= nodes[root.0])
        .collect();
    for skin in scene.skins.iter().filter(|skin| !skin.joints.is_empty()) {
        let counts = carried(&mut skin.joints.iter().copied());
        for (is_carrier, count) in is_carrier.iter_mut().zip(counts) {
            *is_carrier |= 2 * count >= skin.joints.len();
        }
    }
    is_carrier
}

/// What one root does over the ground in one clip.
struct Travel {
    /// Among the clip's.
    track: usize,
    /// That track without the travel.
    in_place: Track,
    /// The most that is taken out of a key.
    metres: f64,
    /// From the first key to the last.
    net_metres: f64,
}

/// Of the topmost nodes that may be a root and that travel.
fn travels(scene: &Scene, clip: &Clip, may_be_root: &[bool], how: RootMotion) -> Vec<Travel> {
    let start = Player::new(scene, Some(clip)).at(0.0);
    let travel = |(index, track): (usize, &Track)| {
        let parent = scene[track.node].parent.map(|parent| start.world[parent.0]);
        let to_world = parent.unwrap_or_default().matrix3;
        let from_world = Some(to_world.inverse()).filter(|matrix| matrix.is_finite())?;
        let over_ground = |vector: DVec3| from_world * (to_world * vector).with_y(0.0);
        let in_place = in_place(track, how, over_ground);
        let last = track.times.len() - 1;
        let taken = |key| (to_world * (position(track, key) - position(&in_place, key))).length();
        let (metres, net_metres) = ((0..=last).map(taken).fold(0.0, f64::max), taken(last));
        (metres > STILL).then_some(Travel { track: index, in_place, metres, net_metres })
    };
    let slides = |(_, track): &(usize, &Track)| {
        track.property == Property::Translation && may_be_root[track.node.0] && !track.is_constant()
    };
    let mut travels: Vec<Travel> =
        clip.tracks.iter().enumerate().filter(slides).filter_map(travel).collect();
    let roots: Vec<NodeId> = travels.iter().map(|travel| travel.in_place.node).collect();
    travels.retain(|it| !scene.lineage(it.in_place.node).skip(1).any(|id| roots.contains(&id)));
    travels
}

fn position(track: &Track, key: usize) -> DVec3 {
    Vec3::from_slice(track.key(key)).as_dvec3()
}

/// `over_ground` gives the level part of a vector in the track's space.
fn in_place(track: &Track, how: RootMotion, over_ground: impl Fn(DVec3) -> DVec3) -> Track {
    let last = track.times.len() - 1;
    let elapsed = |key: usize| f64::from(track.times[key] - track.times[0]);
    let start = position(track, 0);
    let velocity = over_ground(position(track, last) - start) / elapsed(last).max(1e-9);
    let per_key = track.values_per_key();
    let edited = |(part, stored): (usize, &[f32])| {
        let stored = Vec3::from_slice(stored).as_dvec3();
        let is_tangent = track.interpolation == Interpolation::Cubic && part % per_key != 1;
        let taken = match (how, is_tangent) {
            (RootMotion::RemoveDrift, true) => velocity,
            (RootMotion::RemoveDrift, false) => velocity * elapsed(part / per_key),
            (_, true) => over_ground(stored),
            (_, false) => over_ground(stored - start),
        };
        (stored - taken).as_vec3().to_array()
    };
    Track { values: track.values.chunks(3).enumerate().flat_map(edited).collect(), ..track.clone() }
}
