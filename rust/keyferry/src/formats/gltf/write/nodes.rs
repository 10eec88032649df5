//! Nodes, and the scenes that list them.

use std::collections::HashSet;

use glam::{DMat4, DQuat, DVec3};

use super::legal::{morph_count, original_of, posed};
use super::{Editor, Json, rename};
use crate::formats::gltf::extensions::VISIBILITY;
use crate::formats::gltf::extras::{self, Notes};
use crate::scene::{Node, NodeId, Property};

impl Editor<'_> {
    /// `meshes` gives the index of each of the scene's meshes in the document.
    pub(super) fn nodes(&mut self, meshes: &[Option<usize>]) {
        let (scene, source, blank) = (self.scene, self.source, Node::new("", None));
        let (stored, notes) = (self.json.take_list("nodes"), self.notes());
        let (posed, was_posed, children) = (posed(scene), posed(&source.scene), scene.children());
        let tracks = scene.clips.iter().flat_map(|clip| &clip.tracks);
        let blinking: HashSet<NodeId> = tracks
            .filter(|track| track.property == Property::Visibility)
            .map(|track| track.node)
            .collect();
        let mut nodes = Vec::with_capacity(scene.nodes.len());
        for (id, node) in scene.node_ids().zip(&scene.nodes) {
            let before = original_of(node, &source.scene).unwrap_or(&blank);
            let mut json = before.origin.map(|origin| stored[origin].clone()).unwrap_or_default();
            rename(&mut json, &node.name, &before.name);
            self.children(&mut json, &children[id.0]);
            let newly_posed = posed[id.0] && before.origin.is_none_or(|origin| !was_posed[origin]);
            if (node.rest, node.matrix) != (before.rest, before.matrix)
                || newly_posed && json.get("matrix").is_some()
            {
                pose(&mut json, node, posed[id.0]);
            }
            self.geometry(&mut json, node, before, meshes);
            let declared = json
                .get("extensions")
                .is_some_and(|extensions| extensions.get(VISIBILITY).is_some());
            if node.visible != before.visible || blinking.contains(&id) && !declared {
                json.entry(&["extensions", VISIBILITY]).set("visible", Json::of(&node.visible));
                self.declare(VISIBILITY);
            }
            let old_notes = before.origin.and_then(|origin| source.notes.get(&NodeId(origin)));
            if (&node.extras, notes.get(&id)) != (&before.extras, old_notes) {
                json.put(&["extras", extras::KEY], extras::versioned(&node.extras, notes.get(&id)));
            }
            nodes.push(json);
        }
        self.json.put_list("nodes", nodes);
        self.scenes();
    }

    /// Clip settings stay where they were for as long as that says the right thing.
    fn notes(&self) -> Notes {
        let inherited = self
            .source
            .notes
            .iter()
            .map(|(holder, notes)| Some((self.new_ids[holder.0]?, notes.clone())));
        let inherited: Option<Notes> = inherited.collect();
        inherited
            .filter(|_| extras::same_notes(self.scene, &self.source.scene))
            .unwrap_or_else(|| extras::notes_of(self.scene))
    }

    /// Those that stay keep their order, and new ones follow.
    fn children(&self, json: &mut Json<'_>, children: &[NodeId]) {
        let listed: Vec<usize> = json.list("children").iter().filter_map(Json::index).collect();
        let mut missing: HashSet<NodeId> = children.iter().copied().collect();
        let candidates =
            listed.iter().filter_map(|&child| self.new_ids[child]).chain(children.iter().copied());
        let wanted: Vec<usize> =
            candidates.filter(|child| missing.remove(child)).map(|child| child.0).collect();
        if wanted != listed {
            json.put_list("children", wanted);
        }
    }

    fn geometry(&self, json: &mut Json<'_>, node: &Node, before: &Node, meshes: &[Option<usize>]) {
        if (node.mesh, node.skin, &node.weights) == (before.mesh, before.skin, &before.weights) {
            return;
        }
        let mesh = node.mesh.filter(|mesh| meshes[mesh.0].is_some());
        let skinned = mesh.is_some_and(|mesh| {
            self.scene[mesh].primitives.iter().any(|p| !p.influences.is_empty())
        });
        json.put(&["mesh"], mesh.and_then(|mesh| meshes[mesh.0]));
        json.put(&["skin"], node.skin.filter(|_| skinned).map(|skin| skin.0));
        if (node.mesh, &node.weights) != (before.mesh, &before.weights) {
            let mut weights = node.weights.clone();
            weights.resize(morph_count(self.scene, node), 0.0);
            json.put_list("weights", weights.iter().map(Json::of));
        }
    }

    /// Each scene lists the roots above the nodes it held. New trees join the default scene.
    fn scenes(&mut self) {
        let (before, roots) = (&self.source.scene, self.scene.roots());
        let parent = |origin: usize| before.nodes[origin].parent;
        let same_parents =
            self.scene.nodes.iter().all(|node| node.origin.map(parent) == Some(node.parent));
        if same_parents && self.scene.nodes.len() == before.nodes.len() && !self.renumbers_nodes {
            return;
        }
        let (default, mut new_roots) =
            (self.json.index_at("scene").unwrap_or(0), vec![Vec::new(); before.nodes.len()]);
        for (new_id, old_root) in self.new_ids.iter().zip(before.roots()) {
            new_roots[old_root.0].extend(new_id.map(|new_id| roots[new_id.0].0));
        }
        let old_trees: HashSet<usize> = new_roots.iter().flatten().copied().collect();
        for (index, json) in self.json.list("scenes").iter_mut().enumerate() {
            let listed = json.take_list("nodes");
            let kept = listed
                .iter()
                .filter_map(Json::index)
                .flat_map(|root| new_roots[root].iter().copied());
            let added = roots
                .iter()
                .map(|root| root.0)
                .filter(|root| index == default && !old_trees.contains(root));
            let mut seen = HashSet::new();
            json.put_list("nodes", kept.chain(added).filter(|&root| seen.insert(root)));
        }
    }
}

/// An animated node may not have a matrix.
fn pose(json: &mut Json<'_>, node: &Node, animated: bool) {
    let (matrix, rest) = (node.matrix.filter(|_| !animated), node.rest);
    let part =
        |needed: bool, numbers: &[f64]| (needed && matrix.is_none()).then(|| Json::of(numbers));
    json.put(&["matrix"], matrix.map(|matrix| Json::of(&DMat4::from(matrix).to_cols_array())));
    json.put(&["translation"], part(rest.translation != DVec3::ZERO, &rest.translation.to_array()));
    json.put(
        &["rotation"],
        part(
            rest.rotation != DQuat::IDENTITY,
            &rest.rotation.to_array().map(|n| n.clamp(-1.0, 1.0)),
        ),
    );
    json.put(&["scale"], part(rest.scale != DVec3::ONE, &rest.scale.to_array()));
}
