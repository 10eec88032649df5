//! How far some tracks can take each node, whatever the time and however they are combined.

use std::collections::HashMap;

use glam::{DAffine3, DVec3};

use super::algebra::stretch;
use super::reach::Reach;
use crate::scene::body::Ball;
use crate::scene::{Interpolation, NodeId, Property, Scene, Track};

/// The rest pose always counts, since any clip may be switched off.
pub(super) struct Extents<'a> {
    reach: &'a Reach<'a>,
    nodes: Vec<Extent>,
    /// The size of each morph weight, for the nodes that have a track of them.
    weights: HashMap<NodeId, Vec<f64>>,
}

/// What tracks do to one node. `None` where there is none.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// From its parent's origin.
    distance: Option<f64>,
    turns: bool,
    /// The least and the most along any axis.
    scale: Option<(f64, f64)>,
}

impl<'a> Extents<'a> {
    pub(super) fn of<'t>(reach: &'a Reach<'a>, tracks: impl Iterator<Item = &'t Track>) -> Self {
        let mut nodes = vec![Extent::default(); reach.scene.nodes.len()];
        let mut weights: HashMap<NodeId, Vec<f64>> = HashMap::new();
        for track in tracks {
            let node = &mut nodes[track.node.0];
            match track.property {
                Property::Translation => {
                    let distance = DVec3::from_slice(&largest(track)).length();
                    node.distance = Some(distance.max(node.distance.unwrap_or(0.0)));
                }
                Property::Rotation => node.turns = true,
                Property::Scale => {
                    let (least, most) = node.scale.unwrap_or((f64::INFINITY, 0.0));
                    let keys = (0..track.times.len()).flat_map(|key| track.key(key));
                    let least = keys.fold(least, |least, &scale| least.min(scale.abs().into()));
                    node.scale = Some((least, largest(track).into_iter().fold(most, f64::max)));
                }
                Property::Weights => raise(weights.entry(track.node).or_default(), &largest(track)),
                Property::Visibility => {}
            }
        }
        Self { reach, nodes, weights }
    }

    /// No less than the size of each morph weight of a node.
    pub(super) fn weights(&self, node: NodeId) -> Vec<f64> {
        let at_rest = self.reach.scene[node].weights.iter();
        let mut weights: Vec<f64> = at_rest.map(|weight| weight.abs().into()).collect();
        for others in [self.weights.get(&node), self.reach.details.weights.get(&node)] {
            raise(&mut weights, others.map_or(&[], Vec::as_slice));
        }
        weights
    }

    /// The most that a node ever enlarges what it carries.
    pub(super) fn scale(&self, id: NodeId) -> f64 {
        let node = &self.reach.scene[id];
        let sheared = node.matrix.map_or(0.0, |matrix| stretch(&matrix.matrix3));
        let animated = self.nodes[id.0].scale.map_or(0.0, |(_, most)| most);
        node.rest.scale.abs().max_element().max(sheared).max(animated)
    }

    /// For each node, the most that anything in its space is enlarged on its way into the world.
    pub(super) fn magnifications(&self) -> Vec<f64> {
        let mut magnifications = vec![1.0; self.nodes.len()];
        for &id in &self.reach.parents_first {
            let above = self.reach.scene[id].parent.map_or(1.0, |parent| magnifications[parent.0]);
            magnifications[id.0] = above * self.scale(id);
        }
        magnifications
    }

    /// The opposite for one node, leaving aside the moments when it has shrunk to nearly nothing.
    pub(super) fn least_magnification(&self, node: NodeId) -> f64 {
        let least = |id: NodeId| {
            let at_rest = self.reach.scene[id].rest.scale.abs().min_element();
            let least = self.nodes[id.0].scale.map_or(at_rest, |(least, _)| least.min(at_rest));
            least.max(1e-3 * self.scale(id))
        };
        self.reach.scene.lineage(node).map(least).product()
    }

    /// In the space of a node's parent, a ball around wherever the node can take `ball`.
    pub(super) fn sweep(&self, id: NodeId, ball: Ball) -> Ball {
        let Extent { distance, turns, scale } = self.nodes[id.0];
        if distance.is_none() && !turns && scale.is_none() {
            return ball.moved(&resting(self.reach.scene, id));
        }
        let radius = ball.about_origin().radius * self.scale(id);
        let at_rest = self.reach.scene[id].rest.translation;
        match distance {
            Some(distance) => Ball::around_origin(radius + distance.max(at_rest.length())),
            None => Ball { centre: at_rest, radius },
        }
    }
}

/// The local matrix of a node that no track poses.
pub(super) fn resting(scene: &Scene, id: NodeId) -> DAffine3 {
    scene[id].matrix.unwrap_or_else(|| scene[id].rest.to_affine())
}

fn raise(numbers: &mut Vec<f64>, least: &[f64]) {
    numbers.resize(numbers.len().max(least.len()), 0.0);
    numbers.iter_mut().zip(least).for_each(|(number, least)| *number = number.max(*least));
}

/// No less than the size of any number that a track plays, component by component.
pub(crate) fn largest(track: &Track) -> Vec<f64> {
    let (times, width) = (&*track.times, track.width());
    let mut largest = vec![0.0_f32; width];
    let keys = track.values.chunks_exact((width * track.values_per_key()).max(1));
    for (key, numbers) in keys.enumerate() {
        for (index, largest) in largest.iter_mut().enumerate() {
            let size = |place: usize| numbers[place * width + index].abs();
            *largest = largest.max(if track.interpolation == Interpolation::Cubic {
                // A cubic curve stays among its Bézier points.
                let span = times[(key + 1).min(times.len() - 1)] - times[key.saturating_sub(1)];
                size(1) + size(0).max(size(2)) * span / 3.0
            } else {
                size(0)
            });
        }
    }
    largest.into_iter().map(f64::from).collect()
}
