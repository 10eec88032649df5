//! How large each tree is, which a percentage and the default aim go by.

use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Player, Scene};

/// The diagonal of a lone node without geometry, in metres: that of the box around its shell.
const BARE_DIAGONAL: f64 = 0.2 * 1.732_050_807_568_877_2;

/// For each node, the root that stands for its tree. A skinned mesh and its joints are one tree,
/// wherever they hang.
pub(super) fn trees(scene: &Scene) -> Vec<NodeId> {
    let roots = scene.roots();
    let mut merged_into: Vec<NodeId> = scene.node_ids().collect();
    let leader = |merged_into: &[NodeId], node: NodeId| {
        let mut root = roots[node.0];
        while merged_into[root.0] != root {
            root = merged_into[root.0];
        }
        root
    };
    for id in scene.node_ids() {
        for &joint in scene[id].skin.iter().flat_map(|&skin| &scene[skin].joints) {
            let [mesh, joint] = [id, joint].map(|node| leader(&merged_into, node));
            merged_into[mesh.max(joint).0] = mesh.min(joint);
        }
    }
    scene.node_ids().map(|node| leader(&merged_into, node)).collect()
}

/// For each node, the diagonal of its tree at rest and before any rule's fix, in metres. Always
/// above 0.
pub(super) fn diagonals(scene: &Scene, trees: &[NodeId]) -> Vec<f64> {
    let mut extents = vec![Extent::NONE; scene.nodes.len()];
    for (node, tree) in scene.nodes.iter().zip(trees) {
        let extent = &mut extents[tree.0];
        extent.remembered = extent.remembered.max(node.tree_size.unwrap_or(0.0));
    }
    let rest = Player::new(scene, None).at(0.0);
    let mut points = Vec::new();
    for (id, tree) in scene.node_ids().zip(trees) {
        let extent = &mut extents[tree.0];
        extent.origins = extent.origins.with([rest.world[id.0].translation]);
        if scene[id].mesh.is_some() && extent.remembered == 0.0 {
            let body = Body::of(scene, id);
            body.place(&rest, &mut points);
            extent.placed = extent.placed.with(points.iter().copied());
            extent.stored = extent.stored.max(Bounds::of(body.points).diagonal());
        }
    }
    trees.iter().map(|tree| extents[tree.0].diagonal()).collect()
}

/// Notes each tree's size on its nodes, ahead of a change to the rest pose that must not count.
pub(crate) fn remember_sizes(scene: &mut Scene) {
    if scene.nodes.iter().any(|node| node.tree_size.is_some()) {
        return;
    }
    let diagonals = diagonals(scene, &trees(scene));
    for (node, diagonal) in scene.nodes.iter_mut().zip(diagonals) {
        node.tree_size = Some(diagonal);
    }
}

/// Takes the notes of [`remember_sizes`] off again if no size has changed since, so that the nodes
/// are as they were.
pub(crate) fn forget_unchanged_sizes(scene: &mut Scene) {
    let remembered: Vec<_> = scene.nodes.iter_mut().map(|node| node.tree_size.take()).collect();
    let diagonals = diagonals(scene, &trees(scene));
    let has_changed = |(old, &now): (&Option<f64>, &f64)| old.is_some_and(|old| old != now);
    if remembered.iter().zip(&diagonals).any(has_changed) {
        for (node, size) in scene.nodes.iter_mut().zip(remembered) {
            node.tree_size = size;
        }
    }
}

/// What is known of the size of one tree, best first.
#[derive(Clone, Copy)]
struct Extent {
    remembered: f64,
    placed: Bounds,
    /// The diagonal of its largest mesh, which still tells the size of a tree that rests at scale
    /// 0.
    stored: f64,
    origins: Bounds,
}

impl Extent {
    const NONE: Self =
        Self { remembered: 0.0, placed: Bounds::EMPTY, stored: 0.0, origins: Bounds::EMPTY };

    fn diagonal(&self) -> f64 {
        [self.remembered, self.placed.diagonal(), self.stored]
            .into_iter()
            .find(|&diagonal| diagonal > 1e-9)
            .unwrap_or(self.origins.diagonal() + BARE_DIAGONAL)
    }
}
