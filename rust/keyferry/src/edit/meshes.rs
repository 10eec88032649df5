//! `meshes=false`: the nodes and their clips alone.

use std::collections::HashSet;

use super::clip_name;
use crate::diagnostic::Diagnostics;
use crate::export::allowance::remember_sizes;
use crate::export::losses::NOT_CARRIED;
use crate::reduce::Reducer;
use crate::scene::{Property, Scene, Track};
use crate::tokens::Properties;

/// Skins stay, since they tell editors and engines which nodes are bones.
pub(super) fn leave_out(scene: &mut Scene, log: &mut Diagnostics) {
    remember_meshes(scene);
    let idle = idle_track(scene);
    for index in 0..scene.clips.len() {
        let mut clip = scene.clips[index].clone();
        let end = clip.last_key();
        let count = clip.tracks.len() + clip.material_tracks.len();
        Properties::pin_track_sets(scene, &mut clip);
        let morphed =
            clip.tracks.iter().find(|it| it.property == Property::Weights).map(|it| it.node);
        clip.tracks.retain(|track| track.property != Property::Weights);
        clip.material_tracks.clear();
        if clip.tracks.len() == count {
            continue;
        }
        if clip.tracks.is_empty() {
            clip.tracks.extend(idle.clone());
        }
        Properties::pin_track_sets(scene, &mut clip);
        clip.hold_until(end);
        let name = clip_name(scene, index);
        let lost = morphed.map_or("materials".to_owned(), |node| {
            format!("the morph targets of {:?}", scene.label(node))
        });
        let problem = NOT_CARRIED.with(format!("without meshes, {name:?} cannot animate {lost}"));
        log.push(problem.clip(name).advise("keep them", "meshes", true));
        scene.clips[index] = clip;
    }
    for node in &mut scene.nodes {
        node.mesh = None;
        node.skin = None;
        node.weights.clear();
    }
    scene.meshes.clear();
    scene.materials.clear();
    scene.images.clear();
}

/// A clip needs a track to keep its length. This one rests on a channel that no clip drives, so it
/// disturbs none that plays along.
fn idle_track(scene: &Scene) -> Option<Track> {
    let tracks = scene.clips.iter().flat_map(|clip| &clip.tracks);
    let driven: HashSet<_> = tracks.map(|track| (track.node, track.property)).collect();
    let nodes = scene.node_ids().filter(|&id| scene[id].matrix.is_none());
    let mut channels = nodes.flat_map(|id| [(id, Property::Scale), (id, Property::Translation)]);
    let (id, property) = channels.find(|channel| !driven.contains(channel))?;
    Some(Track::resting(id, &scene[id], property))
}

/// The clips are meant for these meshes, so a tolerance must still hold on them.
fn remember_meshes(scene: &mut Scene) {
    if scene.meshes.is_empty() {
        return;
    }
    remember_sizes(scene);
    let balls = Reducer::new(scene).balls();
    for (node, ball) in scene.nodes.iter_mut().zip(balls) {
        node.left_out = Some(ball);
    }
}
