//! The parts of a scene that a clip moves, in groups that do not affect each other.

use glam::{DAffine3, DMat3};

use super::curve::Curves;
use super::morph;
use super::reach::{Ball, Reach};
use crate::scene::{NodeId, Scene};

/// A posed node that has no posed ancestor, and all below it.
pub(super) struct Limb {
    /// The linear part of the world matrix of its parent.
    pub(super) base: DMat3,
    /// Depth first.
    pub(super) parts: Vec<Part>,
}

/// A node that is posed or lies above one that is, with the still branches that hang from it.
pub(super) struct Part {
    pub(super) node: NodeId,
    /// 0 for the first of its limb.
    pub(super) depth: usize,
    /// Around all that it carries, in its own space.
    pub(super) ball: Ball,
    pub(super) protected: bool,
}

impl Limb {
    /// The limbs that either of two versions of a clip moves.
    pub(super) fn all(reach: &Reach<'_>, source: &Curves<'_>, result: &Curves<'_>) -> Vec<Self> {
        let scene = reach.scene;
        let posed = |id: NodeId| source.poses(id) || result.poses(id);
        let mut balls = morph::grown_balls(reach, source);
        let mut protected: Vec<bool> = scene.nodes.iter().map(|node| node.protected).collect();
        let mut needed: Vec<bool> = scene.node_ids().map(posed).collect();
        for &id in reach.parents_first.iter().rev() {
            match scene[id].parent {
                Some(parent) if needed[id.0] => needed[parent.0] = true,
                Some(parent) => {
                    balls[parent.0] = balls[parent.0].with(balls[id.0].moved(&resting(scene, id)));
                    protected[parent.0] |= protected[id.0];
                }
                None => {}
            }
        }

        let (mut limbs, mut depths) = (Vec::<Self>::new(), vec![None; scene.nodes.len()]);
        for &node in reach.parents_first.iter().filter(|id| needed[id.0]) {
            let parent = scene[node].parent;
            depths[node.0] = parent
                .and_then(|parent| depths[parent.0])
                .map(|depth| depth + 1)
                .or(posed(node).then_some(0));
            let Some(depth) = depths[node.0] else { continue };
            let part = Part { node, depth, ball: balls[node.0], protected: protected[node.0] };
            match limbs.last_mut().filter(|_| depth > 0) {
                Some(limb) => limb.parts.push(part),
                None => {
                    let base =
                        parent.map_or(DMat3::IDENTITY, |parent| reach.rest[parent.0].matrix3);
                    limbs.push(Self { base, parts: vec![part] });
                }
            }
        }
        limbs
    }

    /// The index of each part's parent; `None` for the first.
    pub(super) fn parents(&self) -> Vec<Option<usize>> {
        let mut path = Vec::new();
        let parent = |(index, part): (usize, &Part)| {
            path.truncate(part.depth);
            path.push(index);
            part.depth.checked_sub(1).map(|depth| path[depth])
        };
        self.parts.iter().enumerate().map(parent).collect()
    }

    /// Parts on its longest chain.
    pub(super) fn height(&self) -> usize {
        self.parts.iter().map(|part| part.depth + 1).max().unwrap_or(0)
    }
}

/// The local matrix of a node that no track poses.
pub(super) fn resting(scene: &Scene, id: NodeId) -> DAffine3 {
    scene[id].matrix.unwrap_or_else(|| scene[id].rest.to_affine())
}
