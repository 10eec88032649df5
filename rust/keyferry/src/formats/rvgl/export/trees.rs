//! Takes a clip apart into what moves independently, and gathers the trees that are copies.

use std::collections::{BTreeMap, HashSet};

use super::copies::{self, TreeCopy};
use super::request::Request;
use crate::formats::rvgl::animation::MOST_BONES;
use crate::rig::Isometry;
use crate::scene::{Clip, Interpolation, MaterialId, NodeId, Scene, Track};

/// Nodes of one request that are fitted once and placed together.
pub(super) struct Group {
    pub(super) request: usize,
    /// Parents first.
    pub(super) nodes: Vec<NodeId>,
    /// Other trees that differ from it only by where they stand.
    pub(super) copies: Vec<TreeCopy>,
    /// If it has copies: the pose of its root, from which their places count.
    pub(super) frame: Option<Isometry>,
}

impl Group {
    pub(super) fn new(request: usize, nodes: Vec<NodeId>) -> Self {
        Self { request, nodes, copies: Vec::new(), frame: None }
    }

    fn holds_import(&self, request: &Request<'_>) -> bool {
        request.import.as_ref().is_some_and(|import| self.nodes.contains(&import.root))
    }
}

/// If it `finds_copies`, a group for each tree that has some in any of the requests, and one for the
/// rest of each request. An imported tree comes first among its request's.
pub(super) fn groups(requests: &[Request<'_>], finds_copies: bool) -> Vec<Group> {
    let mut moving = Vec::new();
    let mut rest = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let movers = movers(request.scene, request.clip);
        for nodes in trees(request, &movers) {
            let is_imported = request.node_settings[nodes[0].0].extras.source.is_some();
            let moves = is_imported || nodes.iter().any(|node| movers[node.0]);
            if moves { &mut moving } else { &mut rest }.push(Group::new(index, nodes));
        }
    }
    if finds_copies {
        moving = copies::gather(requests, moving);
    }
    let (mut groups, single): (Vec<Group>, Vec<Group>) =
        moving.into_iter().partition(|group| !group.copies.is_empty());

    // Trees share a slot only if their records would say the same.
    let mut joined: BTreeMap<_, HashSet<NodeId>> = BTreeMap::new();
    for tree in single.into_iter().chain(rest) {
        let request = &requests[tree.request];
        let is_edited_copy = !tree.holds_import(request) && is_further_copy(request, tree.nodes[0]);
        let key = (tree.request, is_edited_copy, request.flags_of(tree.nodes[0]));
        joined.entry(key).or_default().extend(tree.nodes);
    }
    for ((index, ..), members) in joined {
        let request = &requests[index];
        let nodes: Vec<NodeId> =
            request.nodes.iter().copied().filter(|node| members.contains(node)).collect();
        let has_other_groups = nodes.len() < request.nodes.len();
        if !has_other_groups || matters(request, &nodes) {
            groups.push(Group::new(index, nodes));
        }
    }
    groups.extend(
        requests
            .iter()
            .enumerate()
            .filter(|(_, it)| it.nodes.is_empty())
            .map(|(index, _)| Group::new(index, Vec::new())),
    );
    groups.sort_by_key(|group| (group.request, !group.holds_import(&requests[group.request])));
    groups
}

/// Whether a root was imported from the same slot as the request's import.
fn is_further_copy(request: &Request<'_>, root: NodeId) -> bool {
    let source = |root: NodeId| request.node_settings[root.0].extras.source.as_ref();
    request.import.as_ref().is_some_and(|import| source(root) == source(import.root))
}

/// Whether any of the nodes has a mesh, an effect or motion.
fn matters(request: &Request<'_>, nodes: &[NodeId]) -> bool {
    let movers = movers(request.scene, request.clip);
    nodes.iter().any(|&node| {
        movers[node.0]
            || request.scene[node].mesh.is_some()
            || request.node_settings[node.0].extras.source.is_some()
            || request.effects.iter().any(|effect| effect.node == node)
    })
}

/// For each node, whether the clip changes the node itself or a material on it.
pub(super) fn movers(scene: &Scene, clip: &Clip) -> Vec<bool> {
    let mut movers = vec![false; scene.nodes.len()];
    for track in clip.tracks.iter().filter(|track| !track.is_constant()) {
        movers[track.node.0] = true;
    }
    for node in scene.node_ids() {
        movers[node.0] |=
            clip.material_tracks.iter().any(|track| shows(scene, node, track.material));
    }
    movers
}

/// The request's trees. A still node that only holds moving things together, or more of them than a
/// slot can, is looked into, since those may be copies.
fn trees(request: &Request<'_>, movers: &[bool]) -> Vec<Vec<NodeId>> {
    let scene = request.scene;
    let order = scene.parents_first();
    let mut movers_below = vec![0; scene.nodes.len()];
    let mut has_mesh = vec![false; scene.nodes.len()];
    let mut has_still_mesh = vec![false; scene.nodes.len()];
    for &node in order.iter().rev() {
        movers_below[node.0] += usize::from(movers[node.0]);
        has_mesh[node.0] |= scene[node].mesh.is_some();
        if let Some(parent) = scene[node].parent {
            movers_below[parent.0] += movers_below[node.0];
            has_mesh[parent.0] |= has_mesh[node.0];
            has_still_mesh[parent.0] |= has_mesh[node.0] && movers_below[node.0] == 0;
        }
    }
    let mut is_open = vec![false; scene.nodes.len()];
    let mut tops: Vec<NodeId> = scene.node_ids().collect();
    for &node in &order {
        match scene[node].parent.filter(|parent| !is_open[parent.0]) {
            Some(parent) => tops[node.0] = tops[parent.0],
            None => {
                let only_holds = scene[node].mesh.is_none() && !has_still_mesh[node.0];
                is_open[node.0] = !movers[node.0]
                    && request.node_settings[node.0].extras.source.is_none()
                    && (only_holds || movers_below[node.0] >= MOST_BONES);
            }
        }
    }
    partition(scene, &request.nodes, |node| Some(tops[node.0]))
}

/// `nodes` as branches: each topmost moving node with all below it. What stands still goes with the
/// first.
pub(super) fn branches(request: &Request<'_>, nodes: &[NodeId]) -> Vec<Vec<NodeId>> {
    let scene = request.scene;
    let movers = movers(scene, request.clip);
    let mut tops: Vec<Option<NodeId>> = vec![None; scene.nodes.len()];
    for node in scene.parents_first() {
        let above = scene[node].parent.and_then(|parent| tops[parent.0]);
        tops[node.0] = above.or(movers[node.0].then_some(node));
    }
    let first = nodes.iter().find_map(|node| tops[node.0]);
    // A skinned mesh goes where its joints do, wherever it hangs.
    partition(scene, nodes, |node| {
        let joints = scene[node].skin.iter().flat_map(|&skin| &scene[skin].joints);
        tops[node.0].or(joints.into_iter().find_map(|joint| tops[joint.0])).or(first)
    })
}

/// Sorts `nodes` by their `key`, keeping their order. A skinned mesh and its joints stay together.
fn partition(
    scene: &Scene,
    nodes: &[NodeId],
    key: impl Fn(NodeId) -> Option<NodeId>,
) -> Vec<Vec<NodeId>> {
    let mut merged_into: BTreeMap<Option<NodeId>, Option<NodeId>> = BTreeMap::new();
    let resolved = |merged_into: &BTreeMap<_, _>, node: NodeId| {
        std::iter::successors(Some(key(node)), |key| merged_into.get(key).copied()).last().flatten()
    };
    for &node in nodes {
        for &joint in scene[node].skin.iter().flat_map(|&skin| &scene[skin].joints) {
            let [mesh, joint] = [node, joint].map(|node| resolved(&merged_into, node));
            if mesh != joint {
                merged_into.insert(joint, mesh);
            }
        }
    }
    let mut places = BTreeMap::new();
    let mut parts: Vec<Vec<NodeId>> = Vec::new();
    for &node in nodes {
        let place = *places.entry(resolved(&merged_into, node)).or_insert(parts.len());
        parts.resize(parts.len().max(place + 1), Vec::new());
        parts[place].push(node);
    }
    parts
}

/// The clip with only the tracks that `nodes` feel.
pub(super) fn clip_of(scene: &Scene, clip: &Clip, nodes: &[NodeId]) -> Clip {
    let posed = scene.with_ancestors(nodes.iter().copied());
    let tracks = clip.tracks.iter().filter(|track| posed.binary_search(&track.node).is_ok());
    let is_shown = |material| nodes.iter().any(|&node| shows(scene, node, material));
    let material_tracks = clip.material_tracks.iter().filter(|track| is_shown(track.material));
    Clip {
        name: clip.name.clone(),
        duration: clip.duration,
        tracks: tracks.map(shortened).collect(),
        material_tracks: material_tracks.cloned().collect(),
        extras: clip.extras.clone(),
        bake_error: clip.bake_error,
        ..Clip::default()
    }
}

/// Exporters bake still channels too. One key says the same, and is quicker to ask about.
fn shortened(track: &Track) -> Track {
    if !track.is_constant() {
        return track.clone();
    }
    Track::new(track.node, track.property, Interpolation::Step, vec![0.0], track.key(0).to_vec())
}

fn shows(scene: &Scene, node: NodeId, material: MaterialId) -> bool {
    let mut primitives = scene[node].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives);
    primitives.any(|primitive| primitive.material == Some(material))
}
