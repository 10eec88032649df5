//! A clip as a tree of rigid parts, for games that can only move whole meshes.
//!
//! Each world matrix is factored into a rigid frame and a shape. The shape (scale, mirror, shear) is
//! baked into the mesh, nodes whose frames move together share a part, and skins are cut by joint.
//! That always gives an answer; [`Rig::deformations`] says where it is only an approximation.

mod deformation;
mod isometry;
mod piece;
mod samples;

pub(crate) use self::deformation::{CODES, Deformation};
pub(crate) use self::isometry::Isometry;
pub(crate) use self::piece::{Cut, Piece};
use self::samples::Factored;
pub(crate) use self::samples::{Sample, Series};
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits;
use crate::scene::body::Body;
use crate::scene::{Clip, NodeId, Player, Pose, Property, Scene};
use crate::schedule::Schedule;

/// Share of the tolerance below which a relative motion counts as none.
const NEGLIGIBLE: f64 = 0.02;
/// Strain that single-precision keys cause by themselves.
const NOISE: f64 = 1e-5;

/// What to make a rig of.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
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
    /// Times at which a keyframe must begin.
    pub(crate) knots: &'a [f64],
    /// Whether the first pose is held for a millisecond.
    pub(crate) waits: bool,
}

impl<'a> Request<'a> {
    /// All of `cast`, with no special wishes.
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
            knots,
            waits: false,
        }
    }
}

/// Rigid parts and their poses.
#[derive(Debug)]
pub(crate) struct Rig {
    /// From 0 to the clip's end.
    pub(crate) samples: Vec<Sample>,
    /// Parents first. The first is the only root: the ground, which holds all that stands still, and may be empty.
    pub(crate) parts: Vec<Part>,
    /// The meshes that may not be rigid, each once, at its worst. Most are far inside the tolerance or far outside.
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
    pub(crate) is_strained: bool,
}

impl Part {
    fn new(node: Option<NodeId>, parent: Option<usize>, world: Series<Isometry>) -> Self {
        Self { node, parent, world, visible: Series::constant(true), pieces: Vec::new(), is_strained: false }
    }

    /// How far its farthest vertex lies from its origin, in metres; `None` without geometry.
    pub(crate) fn radius(&self) -> Option<f64> {
        self.pieces.iter().flat_map(Piece::points).map(|point| point.length()).reduce(f64::max)
    }
}

impl Rig {
    pub(crate) fn new(request: &Request<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let Request { scene, clip, .. } = *request;
        let shown = request.cast.iter().filter(|node| !request.without_geometry.contains(node));
        let cuts: Vec<Cut> = shown.flat_map(|&node| Cut::all(scene, clip, node, true, request.largest_piece)).collect();
        let Selection { still, changing } = Selection::new(request, &cuts);

        let player = Player::new(scene, Some(clip));
        let samples = samples::choose(request, &player);
        limits::SAMPLES.check(samples.len() * changing.len(), log)?;
        let factored = samples::factor(request, &player, &samples, &still, &changing);

        let mut builder = Builder::new(request, &player, &samples, &factored, &cuts);
        for &node in still.iter().chain(&changing) {
            builder.place(node);
        }
        let mut rig = Self { samples: Vec::new(), parts: Vec::new(), deformations: Vec::new(), never_seen: Vec::new() };
        let mut suspects = Vec::new();
        for cut in &cuts {
            match builder.attach(cut) {
                Some((part, true)) => suspects.push((part, builder.parts[part].pieces.len() - 1)),
                Some((_, false)) => {}
                None => rig.never_seen.push(cut.node),
            }
        }
        rig.never_seen.dedup();
        rig.parts = builder.parts;
        rig.deformations = deformation::find(&player, &samples, &rig.parts, &suspects);
        rig.samples = samples;
        Ok(rig)
    }

    /// A part's pose in its parent's space at a sample.
    pub(crate) fn local(&self, part: usize, sample: usize) -> Isometry {
        let Part { parent, world, .. } = &self.parts[part];
        parent.map_or(world[sample], |parent| self.parts[parent].world[sample].inverse() * world[sample])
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
}

impl Selection {
    fn new(request: &Request<'_>, cuts: &[Cut]) -> Self {
        let scene = request.scene;
        let (mut needed, mut changes) = (vec![false; scene.nodes.len()], vec![false; scene.nodes.len()]);
        for track in
            request.clip.tracks.iter().filter(|track| track.property != Property::Weights && !track.is_constant())
        {
            changes[track.node.0] = true;
            needed[track.node.0] |= request.keep_bare && !request.without_geometry.contains(&track.node);
        }
        for node in cuts.iter().flat_map(|cut| [cut.node, cut.anchor]).chain(request.own_parts.iter().copied()) {
            needed[node.0] = true;
        }
        let mut order = scene.parents_first();
        for (node, parent) in order.iter().filter_map(|&node| Some((node, scene[node].parent?))) {
            changes[node.0] |= changes[parent.0];
        }
        for (node, parent) in order.iter().rev().filter_map(|&node| Some((node, scene[node].parent?))) {
            needed[parent.0] |= needed[node.0];
        }
        order.retain(|node| needed[node.0]);
        let (changing, still) = order.into_iter().partition(|node| changes[node.0]);
        Self { still, changing }
    }
}

/// Sorts nodes and their geometry into parts.
struct Builder<'a> {
    request: &'a Request<'a>,
    player: &'a Player<'a>,
    samples: &'a [Sample],
    factored: &'a [Option<Factored>],
    /// The source's pose at the reference sample last asked for.
    pose: (Option<usize>, Pose),
    /// How far from each node the geometry that follows it lies, in metres.
    radii: Vec<f64>,
    /// The part that each node moves with.
    carriers: Vec<usize>,
    parts: Vec<Part>,
}

impl<'a> Builder<'a> {
    fn new(
        request: &'a Request<'a>,
        player: &'a Player<'a>,
        samples: &'a [Sample],
        factored: &'a [Option<Factored>],
        cuts: &[Cut],
    ) -> Self {
        // The ground takes the origin of the first thing that stands on it, which keeps that mesh's numbers small.
        let standing =
            cuts.iter().filter_map(|cut| factored[cut.anchor.0].as_ref()).find(|anchor| anchor.frames.is_constant());
        let ground = standing.map_or(Isometry::IDENTITY, |anchor| Isometry::at(anchor.frames[0].translation));
        let count = request.scene.nodes.len();
        let (radii, carriers, parts) =
            (vec![request.shell; count], vec![0; count], vec![Part::new(None, None, Series::constant(ground))]);
        let mut builder = Self { request, player, samples, factored, pose: Default::default(), radii, carriers, parts };
        for cut in cuts {
            let radius = builder.radius(&cut.body, cut.anchor);
            builder.radii[cut.anchor.0] = builder.radii[cut.anchor.0].max(radius);
        }
        builder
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
        points.iter().map(|point| point.distance(pose.world[anchor.0].translation)).fold(0.0, f64::max)
    }

    /// Finds the part that a node moves with, or makes one.
    fn place(&mut self, node: NodeId) {
        let frames = &self.factored(node).frames;
        let parent = self.request.scene[node].parent.map_or(0, |parent| self.carriers[parent.0]);
        let moves_with = |part: &usize| {
            let world = &self.parts[*part].world;
            let offset = world[0].inverse() * frames[0];
            let count = if world.is_constant() && frames.is_constant() { 0 } else { self.samples.len() };
            let close = |k: usize| {
                (world[k] * offset).distance(&frames[k], self.radii[node.0]) <= NEGLIGIBLE * self.request.tolerance
            };
            // Most candidates fail at once a third of the way in, however slowly they start.
            close(count / 3) && (0..count).all(close)
        };
        let mut candidates =
            [parent].into_iter().chain(0..self.parts.len()).filter(|_| !self.request.own_parts.contains(&node));
        self.carriers[node.0] = candidates.find(moves_with).unwrap_or_else(|| {
            let is_strained = self.factored(node).strain > NOISE;
            self.parts.push(Part { is_strained, ..Part::new(Some(node), Some(parent), frames.clone()) });
            self.parts.len() - 1
        });
    }

    /// Bakes a cut into its part. Returns the part and whether the cut may deform, or `None` if it never shows.
    fn attach(&mut self, cut: &Cut) -> Option<(usize, bool)> {
        let (anchor, shown_by) = (self.factored(cut.anchor), self.factored(cut.node));
        let count = if shown_by.visible.is_constant() { 1 } else { self.samples.len() };
        (0..count).find(|&k| shown_by.visible[k])?;

        let carrier = self.carriers[cut.anchor.0];
        let fits = |part: &Part| part.pieces.is_empty() || part.visible == shown_by.visible;
        let is_twin = |part: &Part| part.parent == Some(carrier) && part.world == self.parts[carrier].world;
        let found = (carrier..self.parts.len()).find(|&i| {
            (i == carrier || is_twin(&self.parts[i]) && !self.parts[i].pieces.is_empty()) && fits(&self.parts[i])
        });
        let part = found.unwrap_or_else(|| {
            self.parts.push(Part::new(Some(cut.node), Some(carrier), self.parts[carrier].world.clone()));
            self.parts.len() - 1
        });

        let part_from_world = self.parts[part].world[anchor.reference].inverse().to_affine();
        let scene = self.request.scene;
        let piece = cut.bake(scene, self.pose(anchor.reference), &part_from_world);
        self.parts[part].pieces.push(piece);
        self.parts[part].visible = shown_by.visible.clone();
        Some((part, !cut.body.is_rigid() || anchor.strain > NOISE))
    }
}
