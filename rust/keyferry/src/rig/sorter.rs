//! Decides which nodes move together, and gives each part its geometry.

use std::collections::{BTreeMap, BTreeSet};

use super::samples::{Factored, NOISE};
use super::{Cut, Isometry, Part, RigOptions, Sample, Series, pivot};
use crate::scene::body::Body;
use crate::scene::{NodeId, Player, Pose};

/// Share of the tolerance below which a relative motion counts as none.
const NEGLIGIBLE: f64 = 0.02;
/// Share of the tolerance by which a pivot may wander: baked keys cut the corners of a circle.
const PIVOT_SLACK: f64 = 0.5;

/// Sorts nodes and their geometry into parts.
pub(super) struct Sorter<'a> {
    options: &'a RigOptions<'a>,
    player: &'a Player<'a>,
    samples: &'a [Sample],
    factored: &'a [Option<Factored>],
    /// The nodes that were not sampled, each with the one that it moves with.
    followers: &'a BTreeMap<NodeId, NodeId>,
    /// The source's pose at the reference sample last asked for.
    pose: (Option<usize>, Pose),
    /// How far from each node the geometry that follows it lies, in metres.
    radii: Vec<f64>,
    /// The part that each node moves with.
    carriers: Vec<usize>,
    pub(super) parts: Vec<Part>,
}

impl<'a> Sorter<'a> {
    pub(super) fn new(
        options: &'a RigOptions<'a>,
        player: &'a Player<'a>,
        samples: &'a [Sample],
        factored: &'a [Option<Factored>],
        followers: &'a BTreeMap<NodeId, NodeId>,
        cuts: &[Cut],
    ) -> Self {
        // The ground takes the origin of the first thing that stands on it, which keeps that mesh's
        // numbers small.
        let standing = cuts
            .iter()
            .filter_map(|cut| factored[cut.anchor.0].as_ref())
            .find(|anchor| anchor.frames.is_constant());
        let ground = standing
            .map_or(Isometry::IDENTITY, |anchor| Isometry::at(anchor.frames[0].translation));
        let count = options.scene.nodes.len();
        let (radii, carriers, parts) = (
            vec![options.shell; count],
            vec![0; count],
            vec![Part::new(None, None, Series::constant(ground))],
        );
        let mut sorter = Self {
            options,
            player,
            samples,
            factored,
            followers,
            pose: Default::default(),
            radii,
            carriers,
            parts,
        };
        for cut in cuts {
            let leader = followers.get(&cut.anchor).copied().unwrap_or(cut.anchor);
            let radius = sorter.radius(&cut.body, leader);
            sorter.radii[leader.0] = sorter.radii[leader.0].max(radius);
        }
        sorter
    }

    fn factored(&self, node: NodeId) -> &'a Factored {
        self.factored[node.0].as_ref().expect("the selection holds every anchor and its ancestors")
    }

    fn pose(&mut self, sample: usize) -> &Pose {
        if self.pose.0.replace(sample) != Some(sample) {
            self.samples[sample].read(self.player, &mut self.pose.1);
        }
        &self.pose.1
    }

    fn radius(&mut self, body: &Body, anchor: NodeId) -> f64 {
        let (pose, mut points) = (self.pose(self.factored(anchor).reference), Vec::new());
        body.place(pose, &mut points);
        points
            .iter()
            .map(|point| point.distance(pose.world[anchor.0].translation))
            .fold(0.0, f64::max)
    }

    /// Finds the part that a node moves with, or makes one.
    pub(super) fn place(&mut self, node: NodeId) {
        if let Some(leader) = self.followers.get(&node) {
            self.carriers[node.0] = self.carriers[leader.0];
            return;
        }
        let frames = &self.factored(node).frames;
        let parent = self.options.scene[node].parent.map_or(0, |parent| self.carriers[parent.0]);
        let moves_with = |part: &usize| {
            let world = &self.parts[*part].world;
            let offset = world[0].inverse() * frames[0];
            let count =
                if world.is_constant() && frames.is_constant() { 0 } else { self.samples.len() };
            let close = |k: usize| {
                (world[k] * offset).distance(&frames[k], self.radii[node.0])
                    <= NEGLIGIBLE * self.options.tolerance
            };
            // Most candidates fail at once a third of the way in, however slowly they start.
            close(count / 3) && (0..count).all(close)
        };
        let mut candidates = [parent]
            .into_iter()
            .chain(0..self.parts.len())
            .filter(|_| !self.options.own_parts.contains(&node));
        self.carriers[node.0] = candidates.find(moves_with).unwrap_or_else(|| {
            let changes_shape = self.factored(node).shape_change > NOISE;
            self.parts.push(Part {
                changes_shape,
                ..Part::new(Some(node), Some(parent), frames.clone())
            });
            self.parts.len() - 1
        });
    }

    /// Effects sit at their part's origin, so parts that were asked for by node keep theirs.
    pub(super) fn move_to_pivots(&mut self, cuts: &[Cut]) {
        let (count, slack) = (self.samples.len(), PIVOT_SLACK * self.options.tolerance);
        let shown: BTreeSet<usize> = cuts.iter().map(|cut| self.carriers[cut.anchor.0]).collect();
        for index in shown {
            let Part { node: Some(node), parent: Some(parent), world, .. } = &self.parts[index]
            else {
                continue;
            };
            if self.options.own_parts.contains(node) {
                continue;
            }
            if let Some(pivot) = pivot::find(&self.parts[*parent].world, world, count, slack) {
                self.parts[index].world =
                    (0..count).map(|k| world[k] * Isometry::at(pivot)).collect();
            }
        }
    }

    /// Bakes a cut into its part. Returns the part and whether the cut may deform, or `None` if it
    /// never shows.
    pub(super) fn attach(&mut self, cut: &Cut) -> Option<(usize, bool)> {
        let (anchor, shown_by) = (self.factored(cut.anchor), self.factored(cut.node));
        let count = if shown_by.visible.is_constant() { 1 } else { self.samples.len() };
        (0..count).find(|&k| shown_by.visible[k] || self.options.keep_hidden)?;

        let carrier = self.carriers[cut.anchor.0];
        let fits = |part: &Part| part.pieces.is_empty() || part.visible == shown_by.visible;
        let is_twin =
            |part: &Part| part.parent == Some(carrier) && part.world == self.parts[carrier].world;
        let found = (carrier..self.parts.len()).find(|&i| {
            (i == carrier || is_twin(&self.parts[i]) && !self.parts[i].pieces.is_empty())
                && fits(&self.parts[i])
        });
        let part = found.unwrap_or_else(|| {
            self.parts.push(Part::new(
                Some(cut.node),
                Some(carrier),
                self.parts[carrier].world.clone(),
            ));
            self.parts.len() - 1
        });

        let part_from_world = self.parts[part].world[anchor.reference].inverse().to_affine();
        let scene = self.options.scene;
        let piece = cut.bake(scene, self.pose(anchor.reference), &part_from_world);
        self.parts[part].pieces.push(piece);
        self.parts[part].visible = shown_by.visible.clone();
        Some((part, !cut.body.is_rigid() || anchor.shape_change > NOISE))
    }
}
