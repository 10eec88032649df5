//! A clip as a tree of rigid parts, for games that can only move whole meshes.
//!
//! Each world matrix is factored into a rigid frame and a shape. The shape (scale, mirror, shear)
//! is baked into the mesh, nodes whose frames move together share a part, and skins are cut by
//! joint. That always gives an answer; [`Rig::deformations`] says where it is only an
//! approximation.

mod deformation;
mod isometry;
mod piece;
mod pivot;
mod samples;
mod sorter;

use std::collections::BTreeMap;

pub(crate) use self::deformation::{CODES, Deformation, once_per_mesh};
pub(crate) use self::isometry::Isometry;
pub(crate) use self::piece::{Cut, Piece, pairs};
use self::samples::{Factored, NOISE};
pub(crate) use self::samples::{SAME_TIME, Sample, Series};
use self::sorter::Sorter;
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits;
use crate::scene::{Clip, NodeId, Player, Pose, Property, Scene};
use crate::schedule::Schedule;

/// What to make a rig of.
#[derive(Clone, Copy)]
pub(crate) struct RigOptions<'a> {
    pub(crate) scene: &'a Scene,
    pub(crate) clip: &'a Clip,
    /// The nodes to export, parents first: the clip's cast.
    pub(crate) cast: &'a [NodeId],
    pub(crate) schedule: &'a Schedule,
    /// In metres.
    pub(crate) tolerance: f64,
    /// Radius that a part without geometry is measured on, in metres.
    pub(crate) shell: f64,
    /// The most vertices, and the most triangles, in one [`Piece`].
    pub(crate) largest_piece: usize,
    /// Nodes that become parts of their own even if they move with another.
    pub(crate) own_parts: &'a [NodeId],
    /// Nodes whose meshes are left out.
    pub(crate) without_geometry: &'a [NodeId],
    /// Whether moving nodes that carry no geometry, nor lead to any, become parts.
    pub(crate) keep_bare: bool,
    /// Whether geometry that never shows is kept.
    pub(crate) keep_hidden: bool,
    /// Times at which a keyframe must begin.
    pub(crate) knots: &'a [f64],
    /// Whether the first pose is held for a millisecond.
    pub(crate) waits: bool,
    /// Whether a part with geometry may have its origin where it turns, instead of at its node.
    pub(crate) free_pivots: bool,
}

impl<'a> RigOptions<'a> {
    /// All of `cast`, with nothing else asked for.
    pub(crate) fn new(
        scene: &'a Scene,
        clip: &'a Clip,
        cast: &'a [NodeId],
        schedule: &'a Schedule,
        tolerance: f64,
        shell: f64,
    ) -> Self {
        let (own_parts, without_geometry, knots) = (&[], &[], &[]);
        let largest_piece = usize::MAX;
        Self {
            scene,
            clip,
            cast,
            schedule,
            tolerance,
            shell,
            largest_piece,
            own_parts,
            without_geometry,
            keep_bare: true,
            keep_hidden: false,
            knots,
            waits: false,
            free_pivots: false,
        }
    }
}

/// Rigid parts and their poses.
#[derive(Debug)]
pub(crate) struct Rig {
    /// From 0 to the clip's end.
    pub(crate) samples: Vec<Sample>,
    /// Parents first. The first is the only root: the ground, which holds all that stands still,
    /// and may be empty.
    pub(crate) parts: Vec<Part>,
    /// The meshes that may not be rigid, each once, at its worst. Most are far inside the
    /// tolerance or far outside.
    pub(crate) deformations: Vec<Deformation>,
    /// Nodes with geometry that is hidden throughout, and so left out.
    pub(crate) never_seen: Vec<NodeId>,
}

/// Geometry that moves as one and shows or hides as one. Hiding a part does not hide its children.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// The node whose frame it has; `None` for the ground.
    pub(crate) node: Option<NodeId>,
    pub(crate) parent: Option<usize>,
    /// From the part's space to the world, at each sample.
    pub(crate) world: Series<Isometry>,
    /// Whether it shows from each sample to the next.
    pub(crate) visible: Series<bool>,
    pub(crate) pieces: Vec<Piece>,
    /// Whether its node's scale or shear changes, so that the frame is not all of its motion.
    pub(crate) changes_shape: bool,
}

impl Part {
    fn new(node: Option<NodeId>, parent: Option<usize>, world: Series<Isometry>) -> Self {
        Self {
            node,
            parent,
            world,
            visible: Series::constant(true),
            pieces: Vec::new(),
            changes_shape: false,
        }
    }
}

impl Rig {
    pub(crate) fn new(options: &RigOptions<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let RigOptions { scene, clip, .. } = *options;
        let shown = options.cast.iter().filter(|node| !options.without_geometry.contains(node));
        let cuts: Vec<Cut> = shown
            .flat_map(|&node| Cut::all(scene, clip, node, true, options.largest_piece))
            .collect();
        let Selection { still, changing, leaders } = Selection::new(options, &cuts);

        let needed: Vec<NodeId> = [&still[..], &changing, options.cast].concat();
        let player = Player::new(scene, Some(clip)).only(&scene.with_ancestors(needed));
        let samples = samples::choose(options, &player);
        let mut factored = vec![None; scene.nodes.len()];
        let mut sample = |nodes: &[NodeId], factored: &mut [Option<Factored>]| {
            limits::SAMPLES.check(samples.len() * nodes.len(), log)?;
            samples::factor(options, &samples, nodes, factored);
            Ok(())
        };
        samples::factor(options, &samples[..1], &still, &mut factored);
        // A node without tracks of its own follows its leader, and costs no samples unless the
        // leader's changing scale moves it.
        let (led, sampled): (Vec<NodeId>, Vec<NodeId>) = changing
            .iter()
            .partition(|node| leaders[node.0] != Some(**node) && !options.own_parts.contains(node));
        sample(&sampled, &mut factored)?;
        let rigid_leader = |node: &NodeId| {
            let is_rigid = |it: &Factored| it.shape_change <= NOISE;
            leaders[node.0].filter(|leader| factored[leader.0].as_ref().is_some_and(is_rigid))
        };
        let followers: BTreeMap<NodeId, NodeId> =
            led.iter().filter_map(|node| Some((*node, rigid_leader(node)?))).collect();
        let carried: Vec<NodeId> =
            led.into_iter().filter(|node| !followers.contains_key(node)).collect();
        sample(&carried, &mut factored)?;
        samples::follow(&player, &samples, &followers, &mut factored);

        let mut sorter = Sorter::new(options, &player, &samples, &factored, &followers, &cuts);
        for &node in still.iter().chain(&changing) {
            sorter.place(node);
        }
        if options.free_pivots {
            sorter.move_to_pivots(&cuts);
        }
        let (mut suspects, mut never_seen) = (Vec::new(), Vec::new());
        for cut in &cuts {
            match sorter.attach(cut) {
                Some((part, true)) => suspects.push((part, sorter.parts[part].pieces.len() - 1)),
                Some((_, false)) => {}
                None => never_seen.push(cut.node),
            }
        }
        never_seen.dedup();
        let parts = sorter.parts;
        let deformations = deformation::find(&player, &samples, &parts, &suspects);
        Ok(Self { samples, parts, deformations, never_seen })
    }

    /// The part that has a node's frame.
    pub(crate) fn part_of(&self, node: NodeId) -> Option<usize> {
        self.parts.iter().position(|part| part.node == Some(node))
    }

    /// The source's pose at a sample.
    pub(crate) fn source_pose(&self, player: &Player<'_>, sample: usize) -> Pose {
        let mut pose = Pose::default();
        self.samples[sample].read(player, &mut pose);
        pose
    }
}

/// The nodes that matter, parents first, by whether a track affects them.
struct Selection {
    still: Vec<NodeId>,
    changing: Vec<NodeId>,
    /// See [`leaders`].
    leaders: Vec<Option<NodeId>>,
}

impl Selection {
    fn new(options: &RigOptions<'_>, cuts: &[Cut]) -> Self {
        let scene = options.scene;
        let leaders = leaders(scene, options.clip);
        let mut needed = vec![false; scene.nodes.len()];
        for node in scene.node_ids().filter(|&node| leaders[node.0] == Some(node)) {
            needed[node.0] = options.keep_bare && !options.without_geometry.contains(&node);
        }
        for node in cuts
            .iter()
            .flat_map(|cut| [cut.node, cut.anchor])
            .chain(options.own_parts.iter().copied())
        {
            needed[node.0] = true;
        }
        let mut order = scene.parents_first();
        for (node, parent) in
            order.iter().rev().filter_map(|&node| Some((node, scene[node].parent?)))
        {
            needed[parent.0] |= needed[node.0];
        }
        order.retain(|node| needed[node.0]);
        let (changing, still) = order.into_iter().partition(|node| leaders[node.0].is_some());
        Self { still, changing, leaders }
    }
}

/// For each node, the nearest at or above it that the clip moves or hides. Nodes with the same
/// leader keep their places among each other.
pub(crate) fn leaders(scene: &Scene, clip: &Clip) -> Vec<Option<NodeId>> {
    let mut leaders = vec![None; scene.nodes.len()];
    for track in &clip.tracks {
        if track.property != Property::Weights && !track.is_constant() {
            leaders[track.node.0] = Some(track.node);
        }
    }
    for node in scene.parents_first() {
        leaders[node.0] = leaders[node.0].or(scene[node].parent.and_then(|it| leaders[it.0]));
    }
    leaders
}
