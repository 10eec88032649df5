//! Questions about the hierarchy, and about which part of it a clip concerns.

use super::{Clip, NodeId, Scene};

impl Scene {
    /// The children of each node, in storage order.
    pub(crate) fn children(&self) -> Vec<Vec<NodeId>> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        for id in self.node_ids() {
            if let Some(parent) = self[id].parent {
                children[parent.0].push(id);
            }
        }
        children
    }

    /// All nodes, depth first, each before its children. Nodes on a cycle are left out.
    pub(crate) fn parents_first(&self) -> Vec<NodeId> {
        let children = self.children();
        let mut pending: Vec<NodeId> =
            self.node_ids().rev().filter(|&id| self[id].parent.is_none()).collect();
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(children[id.0].iter().rev());
        }
        order
    }

    /// A node, then its parent, and so on up to its root.
    pub(crate) fn lineage(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&id| self[id].parent)
    }

    /// All that must be posed to place `nodes`: they, the joints of their skins, and the ancestors
    /// of both.
    pub(crate) fn with_ancestors(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut is_needed = vec![false; self.nodes.len()];
        for node in nodes {
            let joints = self[node].skin.iter().flat_map(|&skin| self[skin].joints.iter().copied());
            for start in joints.chain([node]) {
                for above in self.lineage(start) {
                    if std::mem::replace(&mut is_needed[above.0], true) {
                        break;
                    }
                }
            }
        }
        self.node_ids().filter(|node| is_needed[node.0]).collect()
    }

    /// The root of each node's tree.
    pub(crate) fn roots(&self) -> Vec<NodeId> {
        let mut roots: Vec<NodeId> = self.node_ids().collect();
        for id in self.parents_first() {
            roots[id.0] = self[id].parent.map_or(id, |parent| roots[parent.0]);
        }
        roots
    }

    /// For each node, whether one of `clips` animates its tree, or a tree holding a joint of a skin
    /// in its tree.
    pub(crate) fn animated_trees<'a>(
        &self,
        clips: impl IntoIterator<Item = &'a Clip>,
    ) -> Vec<bool> {
        let roots = self.roots();
        let mut animated = vec![false; self.nodes.len()];
        for track in clips.into_iter().flat_map(|clip| &clip.tracks) {
            animated[roots[track.node.0].0] = true;
        }
        for (node, root) in self.nodes.iter().zip(&roots) {
            let mut joints = node.skin.iter().flat_map(|&skin| &self[skin].joints);
            animated[root.0] |= joints.any(|joint| animated[roots[joint.0].0]);
        }
        roots.iter().map(|root| animated[root.0]).collect()
    }

    /// A clip's cast, parents first: the trees it animates, and the trees that no clip animates.
    pub(crate) fn cast(&self, clip: &Clip) -> Vec<NodeId> {
        self.cast_of([clip])
    }

    /// The casts of several clips together.
    pub(crate) fn cast_of<'a>(&self, clips: impl IntoIterator<Item = &'a Clip>) -> Vec<NodeId> {
        let (own, any) = (self.animated_trees(clips), self.animated_trees(&self.clips));
        let mut cast = self.parents_first();
        cast.retain(|id| own[id.0] || !any[id.0]);
        cast
    }

    /// Removes the nodes for which `keep` is false, with their tracks and segments, and renumbers
    /// the rest. No kept node may have a removed parent, and no skin a removed joint.
    pub(crate) fn retain_nodes(&mut self, keep: &[bool]) {
        let renumbered: Vec<NodeId> = keep
            .iter()
            .scan(0, |kept, &keep| Some(NodeId(std::mem::replace(kept, *kept + usize::from(keep)))))
            .collect();
        let mut verdicts = keep.iter();
        self.nodes.retain(|_| verdicts.next() == Some(&true));
        for clip in &mut self.clips {
            clip.tracks.retain(|track| keep[track.node.0]);
            clip.segments.retain(|segment| keep[segment.node.0]);
        }
        let parents = self.nodes.iter_mut().filter_map(|node| node.parent.as_mut());
        let joints = self.skins.iter_mut().flat_map(|skin| &mut skin.joints);
        let targets = self.clips.iter_mut().flat_map(|clip| {
            let tracks = clip.tracks.iter_mut().map(|track| &mut track.node);
            tracks.chain(clip.segments.iter_mut().map(|segment| &mut segment.node))
        });
        parents.chain(joints).chain(targets).for_each(|id| *id = renumbered[id.0]);
    }
}
