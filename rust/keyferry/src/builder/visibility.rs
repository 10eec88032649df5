//! In a host a hidden parent leaves its children in sight; in a scene it takes them along.

use crate::scene::{Clip, Node, NodeId, Property, Scene, Track};

/// Rearranges a scene whose nodes each state their own visibility, so that it looks as the host
/// shows it.
pub(super) fn spare_children(scene: &mut Scene) {
    let in_the_way = nodes_in_the_way(scene);
    for id in scene.node_ids().filter(|id| in_the_way[id.0]) {
        if scene[id].mesh.is_some() {
            make_leaf(scene, id);
        } else {
            scene[id].visible = true;
            for clip in &mut scene.clips {
                clip.tracks
                    .retain(|track| (track.node, track.property) != (id, Property::Visibility));
            }
        }
    }
}

/// For each node, whether it is ever hidden while a mesh below it is shown.
fn nodes_in_the_way(scene: &Scene) -> Vec<bool> {
    let mut in_the_way = vec![false; scene.nodes.len()];
    for clip in [&Clip::default()].into_iter().chain(&scene.clips) {
        let mut tracks: Vec<Option<&Track>> = vec![None; scene.nodes.len()];
        for track in clip.tracks.iter().filter(|track| track.property == Property::Visibility) {
            tracks[track.node.0] = Some(track);
        }
        let shown = |node: NodeId, time: f32| {
            let mut flag = [f64::from(scene[node].visible)];
            tracks[node.0].inspect(|track| track.sample(time.into(), &mut flag));
            flag[0] != 0.0
        };
        for node in scene.node_ids().filter(|&node| scene[node].mesh.is_some()) {
            for above in scene
                .lineage(node)
                .skip(1)
                .filter(|above| tracks[above.0].is_some() || !scene[*above].visible)
            {
                let changes = [node, above]
                    .into_iter()
                    .filter_map(|id| tracks[id.0])
                    .flat_map(|track| track.times.iter());
                in_the_way[above.0] |=
                    changes.chain(&[0.0]).any(|&time| shown(node, time) && !shown(above, time));
            }
        }
    }
    in_the_way
}

/// Puts a helper above a node that takes over its motion and its children.
fn make_leaf(scene: &mut Scene, id: NodeId) {
    let rest = std::mem::take(&mut scene[id].rest);
    let helper = scene.add_node(Node { rest, ..Node::new(scene.label(id), scene[id].parent) });
    for node in scene.nodes.iter_mut().filter(|node| node.parent == Some(id)) {
        node.parent = Some(helper);
    }
    scene[id].parent = Some(helper);
    for track in scene.clips.iter_mut().flat_map(|clip| &mut clip.tracks) {
        if track.node == id && !matches!(track.property, Property::Visibility | Property::Weights) {
            track.node = helper;
        }
    }
}
