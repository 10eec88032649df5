//! A scene may do things that glTF forbids. This plays the same, and does none of them.

use glam::{DQuat, Vec4};

use crate::formats::gltf::material_paths::driven_by;
use crate::scene::{Clip, Interpolation, Node, NodeId, Property, Scene, Track, Transform};

/// The validator's bound on a rotation's length is 0.00769, so that 8-bit keys pass.
const UNIT_SLACK: f32 = 0.007;

/// Whatever still is as it was in `before` is left alone, legal or not.
pub(super) fn scene(scene: &Scene, before: &Scene) -> Scene {
    let mut scene = scene.clone();
    if scene.nodes.is_empty()
        && before.clips.is_empty()
        && (!scene.clips.is_empty() || scene.timeline.is_some())
    {
        scene.add_node(Node::new("", None));
    }
    split_shears(&mut scene, before);
    for index in 0..scene.clips.len() {
        let original = scene.clips[index].origin.and_then(|origin| before.clips.get(origin));
        let mut clip = std::mem::take(&mut scene.clips[index]);
        let lost_mesh = |id: NodeId| {
            let node = &scene[id];
            morph_count(&scene, node) == 0
                && original_of(node, before).is_none_or(|old| old.mesh != node.mesh)
        };
        clip.tracks.retain(|track| track.property != Property::Weights || !lost_mesh(track.node));
        if original.is_none_or(|original| {
            original.tracks != clip.tracks
                || original.material_tracks != clip.material_tracks
                || original.duration != clip.duration
        }) {
            clip.tracks.iter_mut().for_each(track);
            if original.is_none_or(|original| original.material_tracks != clip.material_tracks) {
                material_tracks(&mut clip, &scene);
            }
            // Channels that are no tracks may be what makes the clip so long.
            let outlasted =
                |old: &Clip| old.last_key() < old.duration as f32 && old.duration == clip.duration;
            let mut ends = clip.pointer_tracks.iter().filter_map(|it| it.keys.times.last());
            let has_its_length = ends.any(|&end| end >= clip.duration as f32);
            if !has_its_length && !original.is_some_and(outlasted) {
                keep_length(&mut clip, &scene);
            }
        }
        if original.is_none_or(|original| original.pointer_tracks != clip.pointer_tracks) {
            clip.pointer_tracks.iter_mut().for_each(|it| track(&mut it.keys));
        }
        scene.clips[index] = clip;
    }
    scene
}

pub(super) fn original_of<'a>(node: &Node, before: &'a Scene) -> Option<&'a Node> {
    before.nodes.get(node.origin?)
}

pub(super) fn morph_count(scene: &Scene, node: &Node) -> usize {
    node.mesh
        .iter()
        .flat_map(|&mesh| &scene[mesh].primitives)
        .map(|p| p.morphs.len())
        .max()
        .unwrap_or(0)
}

/// For each node, whether a track replaces part of its pose.
pub(super) fn posed(scene: &Scene) -> Vec<bool> {
    let mut posed = vec![false; scene.nodes.len()];
    for track in scene.clips.iter().flat_map(|clip| &clip.tracks) {
        posed[track.node.0] |=
            matches!(track.property, Property::Translation | Property::Rotation | Property::Scale);
    }
    posed
}

/// A matrix may not shear, but two nested nodes can.
fn split_shears(scene: &mut Scene, before: &Scene) {
    for (id, posed) in scene.node_ids().zip(posed(scene)) {
        let kept = original_of(&scene[id], before).and_then(|old| old.matrix);
        let Some(matrix) = scene[id].matrix.filter(|&matrix| !posed && Some(matrix) != kept) else {
            continue;
        };
        let (rest, inner) =
            Transform::from_sheared(&matrix, &(Transform::IDENTITY, DQuat::IDENTITY));
        let outer = scene.add_node(Node {
            rest,
            ..Node::new(format!("{} shear", scene[id].name), scene[id].parent)
        });
        let node = &mut scene[id];
        (node.parent, node.matrix, node.rest) =
            (Some(outer), None, Transform { rotation: inner, ..Transform::IDENTITY });
    }
}

/// A pointer cannot move a texture that is not there.
fn material_tracks(clip: &mut Clip, scene: &Scene) {
    clip.material_tracks.retain(|it| !driven_by(it.property, &scene[it.material]).is_empty());
    for material_track in &mut clip.material_tracks {
        let mut keys = material_track.keys();
        track(&mut keys);
        *material_track = material_track.with_keys(keys);
    }
}

fn track(track: &mut Track) {
    if !track.times.is_sorted_by(|a, b| a < b) {
        track.times = rising(&track.times).into();
    }
    if track.interpolation == Interpolation::Cubic && track.times.len() == 1 {
        (track.values, track.interpolation) = (track.key(0).to_vec().into(), Interpolation::Linear);
    }
    if track.property == Property::Rotation && track.interpolation != Interpolation::Cubic {
        let keys = || track.values.chunks_exact(4).map(Vec4::from_slice);
        if keys().any(|key| (key.length_squared() - 1.0).abs() > 2.0 * UNIT_SLACK) {
            track.values = keys().flat_map(|key| key.normalize_or(Vec4::W).to_array()).collect();
        }
    }
}

/// Moves keys that share a time apart by the least step. The last of them, which is the one that
/// holds then, stays.
fn rising(times: &[f32]) -> Vec<f32> {
    let mut times = times.to_vec();
    for key in (1..times.len()).rev() {
        times[key - 1] = times[key - 1].min(times[key].next_down()).max(0.0);
    }
    for key in 1..times.len() {
        // Parsers and SIMD code flush the numbers just above 0 to 0.
        times[key] = times[key].max(times[key - 1].next_up()).max(1e-9);
    }
    times
}

/// An animation lasts until its last key and needs a channel, so one that holds still gets a key at
/// its end.
fn keep_length(clip: &mut Clip, scene: &Scene) {
    if clip.tracks.is_empty() && clip.material_tracks.is_empty() {
        let resting = |id| Track::resting(id, &scene[id], Property::Translation);
        clip.tracks.extend(own_node(clip, scene).map(resting));
    }
    clip.hold_until(clip.duration as f32);
}

/// The node that a clip without tracks is about. Failing a sign of it, one that is animated anyway:
/// a channel on a still tree would take that tree out of every other clip's cast.
fn own_node(clip: &Clip, scene: &Scene) -> Option<NodeId> {
    let namesake =
        || scene.node_ids().find(|&id| scene[id].parent.is_none() && scene[id].name == clip.name);
    let animated =
        || scene.clips.iter().flat_map(|other| &other.tracks).map(|track| track.node).next();
    let any = || {
        scene.node_ids().min_by_key(|&id| (scene[id].matrix.is_some(), scene[id].skin.is_some()))
    };
    clip.segments
        .first()
        .map(|segment| segment.node)
        .or_else(namesake)
        .or_else(animated)
        .or_else(any)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_at_one_time_part_and_the_last_stays() {
        assert_eq!(rising(&[0.0, 0.0, 1.0, 1.0, 2.0]), [0.0, 1e-9, 1.0_f32.next_down(), 1.0, 2.0]);
    }
}
