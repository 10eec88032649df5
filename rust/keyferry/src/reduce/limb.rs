//! The parts of a scene that a clip moves, in groups that can be judged one by one.

use glam::{DMat3, DVec3};

use super::company::Company;
use super::extents::Extents;
use super::reach::Reach;
use crate::scene::NodeId;
use crate::scene::body::Ball;

/// A posed node and the posed nodes below it, as far as no other clip comes between.
///
/// What lies above it is still, or is known only by how much it enlarges. A node that another clip
/// poses as well is a limb of its own.
pub(super) struct Limb {
    /// The linear part of the world matrix of its parent, or a scale that stands for any such.
    pub(super) base: DMat3,
    /// Depth first.
    pub(super) parts: Vec<Part>,
}

/// A node that is posed or lies above one that is, with the other branches that hang from it.
pub(super) struct Part {
    pub(super) node: NodeId,
    /// 0 for the first of its limb.
    pub(super) depth: usize,
    /// Around all that it carries, in its own space, wherever other clips and limbs may take that.
    pub(super) ball: Ball,
    /// Metres that what it carries may stray, through all clips that play together.
    pub(super) allowed: f64,
    /// The share of those that this limb may take.
    pub(super) share: f64,
}

impl Part {
    /// Metres that this limb may move it astray.
    pub(super) fn limit(&self) -> f64 {
        self.allowed * self.share
    }
}

/// What is known of each node when a clip is cut into limbs.
pub(super) struct Anatomy<'a> {
    pub(super) reach: &'a Reach<'a>,
    pub(super) extents: &'a Extents<'a>,
    pub(super) company: Option<&'a Company>,
    pub(super) is_posed: Vec<bool>,
    /// Around the vertices that each node has a say in.
    pub(super) balls: Vec<Ball>,
    /// Metres that those may stray.
    pub(super) allowed: Vec<f64>,
}

/// What a node carries besides the parts of its own limb.
#[derive(Clone, Copy)]
struct Load {
    ball: Ball,
    allowed: f64,
    /// The most channels of other limbs on the way to any of it.
    channels: f64,
}

impl Load {
    fn add(&mut self, other: Self) {
        self.ball = self.ball.with(other.ball);
        self.allowed = self.allowed.min(other.allowed);
        self.channels = self.channels.max(other.channels);
    }
}

impl Anatomy<'_> {
    fn is_foreign(&self, node: NodeId) -> bool {
        self.company.is_some_and(|company| company.is_foreign(node))
    }

    /// For each node, whether it continues the limb of its parent if that is in one, and its load.
    fn loads(&self) -> (Vec<bool>, Vec<Load>) {
        let own = |(&ball, &allowed)| Load { ball, allowed, channels: 0.0 };
        let mut loads: Vec<Load> = self.balls.iter().zip(&self.allowed).map(own).collect();
        // The same with the parts of the limb, for when the whole is somebody else's load.
        let mut wholes = loads.clone();
        let mut is_needed = self.is_posed.clone();
        let mut continues = vec![false; loads.len()];
        for (node, parent) in self.reach.links().rev() {
            let whole = Load {
                ball: self.extents.sweep(node, wholes[node.0].ball),
                channels: self.company.map_or(0.0, |company| company.channels_below(node)),
                ..wholes[node.0]
            };
            wholes[parent.0].add(whole);
            if is_needed[node.0] && !self.is_foreign(node) && !self.is_foreign(parent) {
                (is_needed[parent.0], continues[node.0]) = (true, true);
            } else {
                loads[parent.0].add(whole);
            }
        }
        (continues, loads)
    }

    pub(super) fn limbs(&self) -> Vec<Limb> {
        let scene = self.reach.scene;
        let (continues, loads) = self.loads();
        let magnifications = self.extents.magnifications();
        let mut limbs: Vec<Limb> = Vec::new();
        // For each part, its limb, its depth, and the limb's channels down to it.
        let mut places: Vec<Option<(usize, usize, f64)>> = vec![None; loads.len()];
        // Whether a node or one above it is posed by any clip.
        let mut moves = vec![false; loads.len()];
        for &node in &self.reach.parents_first {
            let parent = scene[node].parent;
            let parent_moves = parent.is_some_and(|parent| moves[parent.0]);
            moves[node.0] = parent_moves || self.is_posed[node.0] || self.is_foreign(node);
            let above = parent.filter(|_| continues[node.0]).and_then(|parent| places[parent.0]);
            let (limb, depth, channels) = match above {
                Some((limb, depth, channels)) => (limb, depth + 1, channels),
                None if self.is_posed[node.0] => {
                    let base = parent.map_or(DMat3::IDENTITY, |parent| {
                        if parent_moves || self.is_foreign(node) {
                            DMat3::from_diagonal(DVec3::splat(magnifications[parent.0]))
                        } else {
                            self.reach.rest[parent.0].matrix3
                        }
                    });
                    limbs.push(Limb { base, parts: Vec::new() });
                    (limbs.len() - 1, 0, 0.0)
                }
                None => continue,
            };
            let Load { mut ball, allowed, channels: further } = loads[node.0];
            let channels = channels + self.company.map_or(0.0, |it| it.own_channels(node));
            let share =
                self.company.map_or(1.0, |it| channels / (it.channels_above(node) + further));
            if self.is_foreign(node) {
                // Another clip may turn it any way.
                ball = ball.about_origin();
            }
            places[node.0] = Some((limb, depth, channels));
            limbs[limb].parts.push(Part { node, depth, ball, allowed, share });
        }
        limbs
    }
}

impl Limb {
    /// The index of each part but the first with that of its parent, parents first.
    pub(super) fn links(&self) -> Vec<(usize, usize)> {
        let mut path = Vec::new();
        let link = |(index, part): (usize, &Part)| {
            path.truncate(part.depth);
            path.push(index);
            Some((index, path[part.depth.checked_sub(1)?]))
        };
        self.parts.iter().enumerate().filter_map(link).collect()
    }

    /// Parts on its longest chain.
    pub(super) fn height(&self) -> usize {
        self.parts.iter().map(|part| part.depth + 1).max().unwrap_or(0)
    }
}
