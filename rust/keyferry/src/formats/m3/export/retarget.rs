//! Gives a scene the very skeleton of a model, while every clip goes on looking the same.
//!
//! Where a node has other axes or another parent than its bone, a new node takes over its motion,
//! in the bone's terms. The old node hangs still below that, and keeps its mesh and its children.

use std::collections::HashSet;

use glam::DAffine3;

use super::skeleton::{idle_nodes, inverse};
use crate::bake::Formula;
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::m3::model::Model;
use crate::measure::{Pair, measure};
use crate::scene::body::Body;
use crate::scene::{Clip, Node, NodeId, Player, Property, Scene, Track, Transform};
use crate::schedule::Schedule;

/// The share of the tolerance that following one bone's motion may cost.
const SHARE_OF_TOLERANCE: f64 = 0.02;

/// A bone whose motion has to be worked out anew.
struct Conversion {
    /// In the scene, and the node that stands for the bone from now on.
    old: NodeId,
    new: NodeId,
    /// From the nodes' last common ancestor down to the node of the nearest bone above, and down to
    /// the bone's own node.
    above: Vec<NodeId>,
    own: Vec<NodeId>,
    /// From the space of that node above to the space of the bone's parent.
    to_parent: DAffine3,
    /// From the bone's space to its node's.
    offset: DAffine3,
}

impl Conversion {
    /// The bone's pose in its parent's space. `near` decides the signs of its scale.
    fn pose(&self, player: &Player<'_>, time: f64, near: &Transform) -> Transform {
        let through = |nodes: &[NodeId]| -> DAffine3 {
            let local = |&node: &NodeId| player.local(node, time).to_affine();
            nodes.iter().map(local).fold(DAffine3::IDENTITY, |outer, inner| outer * inner)
        };
        let up = inverse(&through(&self.above)).unwrap_or_default();
        Transform::from_affine_near(&(self.to_parent * up * through(&self.own) * self.offset), near)
    }
}

/// `nodes` are those of the model's bones, and `offsets` lead from each bone's space to its node's.
/// Returns the node that stands for each bone afterwards; a bone that had none gets one that rests
/// as the model does. What the new keys cost is added to each clip's `bake_error`.
pub(super) fn apply(
    scene: &mut Scene,
    base: &Model,
    nodes: &[Option<NodeId>],
    offsets: &[DAffine3],
    tolerance: f64,
    log: &mut Diagnostics,
) -> Result<Vec<NodeId>, Refused> {
    let before = scene.clone();
    let idle = idle_nodes(&before);
    let mut holders: Vec<NodeId> = Vec::new();
    let mut conversions = Vec::new();
    for (index, bone) in base.bones.iter().enumerate() {
        let parent = bone.parent.map(|parent| holders[parent]);
        let Some(old) = nodes[index] else {
            let node =
                Node { rest: bone.rest, visible: bone.visible, ..Node::new(&bone.name, parent) };
            holders.push(scene.add_node(node));
            continue;
        };
        let mut conversion = conversion(&before, base, nodes, offsets, index, old);
        let between = &conversion.own[..conversion.own.len().saturating_sub(1)];
        let is_plain = [conversion.to_parent, conversion.offset] == [DAffine3::IDENTITY; 2]
            && bone.parent.is_none_or(|parent| nodes[parent].is_some())
            && conversion.above.is_empty()
            && between.iter().all(|node| idle[node.0]);
        if !is_plain {
            let rest = conversion.pose(&Player::new(&before, None), 0.0, &bone.rest);
            conversion.new = scene.add_node(Node {
                rest,
                visible: before[old].visible,
                ..Node::new(&before[old].name, parent)
            });
            let node = &mut scene[old];
            node.matrix = inverse(&conversion.offset);
            node.rest = Transform::from_affine(&node.matrix.unwrap_or_default());
            (node.parent, node.visible) = (Some(conversion.new), true);
        }
        holders.push(conversion.new);
        conversions.extend((!is_plain).then_some(conversion));
    }
    if !conversions.is_empty() {
        convert_clips(scene, &before, &conversions, tolerance, log)?;
    }
    Ok(holders)
}

fn conversion(
    scene: &Scene,
    base: &Model,
    nodes: &[Option<NodeId>],
    offsets: &[DAffine3],
    bone: usize,
    node: NodeId,
) -> Conversion {
    // Bones that the scene lacks hold still between this one and the nearest that it has.
    let mut from_parent = DAffine3::IDENTITY;
    let mut upper = base.bones[bone].parent;
    while let Some(lacking) = upper.filter(|&upper| nodes[upper].is_none()) {
        from_parent = base.bones[lacking].rest.to_affine() * from_parent;
        upper = base.bones[lacking].parent;
    }
    from_parent = upper.map_or(from_parent, |upper| offsets[upper] * from_parent);

    let line = |node: Option<NodeId>| -> Vec<NodeId> {
        node.into_iter().flat_map(|it| scene.lineage(it)).collect()
    };
    let (mut above, mut own) = (line(upper.and_then(|upper| nodes[upper])), line(Some(node)));
    while above.last().is_some() && above.last() == own.last() {
        above.pop();
        own.pop();
    }
    above.reverse();
    own.reverse();
    let to_parent = inverse(&from_parent).unwrap_or_default();
    Conversion { old: node, new: node, above, own, to_parent, offset: offsets[bone] }
}

fn convert_clips(
    scene: &mut Scene,
    before: &Scene,
    conversions: &[Conversion],
    tolerance: f64,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let size = before.size(&before.clips).diagonal;
    let rest = Player::new(scene, None).at(0.0).world;
    let converted: HashSet<NodeId> = conversions.iter().map(|conversion| conversion.old).collect();
    let meshes = before.node_ids().filter(|&id| before[id].mesh.is_some());
    let bodies = meshes.map(|id| Body::of(before, id));
    let pairs: Vec<Pair> = bodies.flat_map(|body| Pair::skinned("", &body, &body)).collect();

    for (index, old) in before.clips.iter().enumerate() {
        let player = Player::new(before, Some(old));
        let mut tracks: Vec<Track> =
            old.tracks.iter().filter(|it| !converted.contains(&it.node)).cloned().collect();
        for conversion in conversions {
            let node = &scene[conversion.new];
            // Lengths in the parent's space are this many metres.
            let unit = node
                .parent
                .map_or(1.0, |it| rest[it.0].matrix3.determinant().abs().cbrt())
                .max(1e-6);
            let limits = (
                SHARE_OF_TOLERANCE * tolerance / unit,
                size / unit / node.rest.scale.abs().max_element().max(1e-6),
            );
            tracks.extend(convert_tracks(conversion, node, old, &player, limits, log)?);
        }
        let mut clip = Clip { tracks, segments: Vec::new(), ..old.clone() };
        let deviation =
            measure(&player, &Player::new(scene, Some(&clip)), &pairs, &Schedule::of(old));
        clip.bake_error += deviation.distance;
        scene.clips[index] = clip;
    }
    Ok(())
}

/// The tracks of one new node. `error` and `reach` are in its parent's units and in its own.
fn convert_tracks(
    conversion: &Conversion,
    node: &Node,
    clip: &Clip,
    player: &Player<'_>,
    (error, reach): (f64, f64),
    log: &mut Diagnostics,
) -> Result<Vec<Track>, Refused> {
    let is_involved = |track: &&Track| {
        track.property != Property::Visibility
            && (conversion.own.contains(&track.node) || conversion.above.contains(&track.node))
    };
    let involved = Clip {
        duration: clip.duration,
        ..Clip::new("", clip.tracks.iter().filter(is_involved).cloned().collect())
    };
    let mut tracks = Vec::new();
    if !involved.tracks.is_empty() {
        let moving = involved.tracks.iter().filter(|track| !track.is_constant());
        let keys =
            moving.flat_map(|track| track.times.iter()).map(|&time| f64::from(time).max(0.0));
        let steps = Schedule::of(&involved).jumps.into_iter().filter(|jump| jump.start == jump.end);
        let formula = Formula {
            node: conversion.new,
            rest: node.rest,
            pose: &|time| conversion.pose(player, time, &node.rest),
            knots: keys.chain([0.0, clip.duration]).collect(),
            jumps: steps.map(|jump| jump.end).collect(),
            ramps: Vec::new(),
            reach,
        };
        tracks = formula.bake(error, log)?.tracks;
    }
    // What the old node had a track for keeps one, so that a clip underneath does not show through.
    // Any other track must do more than repeat the rest pose with rounding.
    let had = |property: Property| clip.track(conversion.old, property);
    tracks.retain(|track| {
        had(track.property).is_some()
            || !super::base::holds(track, &node.resting_value(track.property), 1e-6)
    });
    for property in [Property::Translation, Property::Rotation, Property::Scale] {
        if had(property).is_some() && tracks.iter().all(|track| track.property != property) {
            tracks.push(Track::resting(conversion.new, node, property));
        }
    }
    tracks.extend(had(Property::Visibility).map(|it| Track { node: conversion.new, ..it.clone() }));
    Ok(tracks)
}
