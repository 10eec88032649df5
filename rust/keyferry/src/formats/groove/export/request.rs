//! The scene as the export needs it: rigid meshes, and each moving node in one loop.

use std::collections::{BTreeSet, HashMap, HashSet};

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};

use super::target::Target;
use super::{geometry, presets};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::export::losses::{Carried, Feature, NOT_CARRIED};
use crate::format::Context;
use crate::formats::groove::extras::{EXTRAS, NodeExtras, Origin};
use crate::formats::groove::options::{Game, WriteOptions};
use crate::formats::groove::playback::Moment;
use crate::formats::groove::timing::Sweep;
use crate::rig::Cut;
use crate::scene::body::{Body, Bounds, Size};
use crate::scene::{Clip, Mesh, Node, NodeId, Player, Property, Scene, Track, Transform, Wrap};
use crate::schedule::JUMP_SECONDS;

/// The indices of a face have 16 bits.
const MOST_VERTICES: usize = 65_535;
/// A default aim widens to this share of the whole scene's diagonal, and at least to these metres.
const WIDEST_SHARE: f64 = 0.001;
const LEAST_WIDEST: f64 = 0.001;
pub(super) const REST_POSE: &str = "the rest pose";

/// What a blended skin loses is measured, so its influences need no word.
const CARRIED: Carried<'_> = Carried {
    format: "Carmageddon",
    features: &[
        Feature::ManyInfluences,
        Feature::Unlit,
        Feature::DoubleSided,
        Feature::AlphaMask,
        Feature::AlphaBlend,
        Feature::ColorMaps,
        Feature::Wrap(Wrap::Repeat),
    ],
};

pub(super) struct Request<'a> {
    /// Without clips. A node that a loop moves rests as it is at [`Loop::parked`].
    pub(super) scene: Scene,
    /// Of each node.
    pub(super) extras: Vec<NodeExtras>,
    /// The rotation and scale of each node before any clip posed it.
    pub(super) unposed: Vec<DMat3>,
    pub(super) loops: Vec<Loop>,
    /// The loop that moves each node.
    pub(super) owners: Vec<Option<usize>>,
    /// The clips of an import that show what a slot drives, with that slot.
    pub(super) sweeps: Vec<(i32, Clip)>,
    /// For each piece of a skin: its vertices as they really move.
    pub(super) skins: HashMap<NodeId, Body>,
    /// Nodes that were not imported, but stand for an actor because they have its name.
    pub(super) adopted: BTreeSet<NodeId>,
    /// Vertices that only the target has and that a moving node takes along, in its space and in
    /// metres.
    pub(super) carried_points: HashMap<NodeId, Vec<DVec3>>,
    pub(super) size: Size,
    /// For each loop.
    pub(super) allowances: Vec<Allowance>,
    /// For each of the sweeps.
    pub(super) sweep_allowances: Vec<Allowance>,
    /// For what no loop moves.
    pub(super) at_rest: Allowance,
    /// Metres that a default aim may widen to. A motion that misses by more is no wave, and is
    /// refused. It is also the least shift that is worth a word.
    pub(super) widest: f64,
    pub(super) game: Option<Game>,
    pub(super) options: &'a WriteOptions,
}

/// A clip that is to repeat for ever. All loops play at once.
pub(super) struct Loop {
    /// With only the tracks that it alone has, and that change.
    pub(super) clip: Clip,
    /// Keys of the clip as it came.
    pub(super) keys: usize,
    /// The time of its first key. Blender's scenes begin at frame 1, and the wait until then is no
    /// part of the loop.
    pub(super) start: f64,
}

impl Loop {
    /// Where it stands while another is measured: just clear of any leap at its start.
    pub(super) fn parked(&self) -> f64 {
        (self.start + 3.0 * JUMP_SECONDS).min(self.clip.duration)
    }
}

pub(super) fn extras(scene: &Scene, log: &mut Diagnostics) -> Vec<NodeExtras> {
    let read = |id: NodeId| {
        let mut extras: NodeExtras = EXTRAS.load(&scene[id].extras, &scene.label(id), log);
        extras.actor = extras.actor.filter(Origin::is_consistent);
        extras
    };
    scene.node_ids().map(read).collect()
}

impl<'a> Request<'a> {
    pub(super) fn new(
        scene: &Scene,
        extras: Vec<NodeExtras>,
        target: &Target,
        options: &'a WriteOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        CARRIED.report_losses(scene, log);
        let mut request = Self {
            scene: scene.clone(),
            extras,
            unposed: Vec::new(),
            loops: Vec::new(),
            owners: Vec::new(),
            sweeps: Vec::new(),
            skins: HashMap::new(),
            adopted: BTreeSet::new(),
            carried_points: HashMap::new(),
            size: scene.size(&scene.clips),
            allowances: Vec::new(),
            sweep_allowances: Vec::new(),
            at_rest: Allowance::new(&Scene::default(), &Clip::default(), cx),
            widest: 0.0,
            game: target.file.game,
            options,
        };
        request.adopt(target);
        presets::bind_wheels(&mut request, target, log)?;
        request.adopt(target);
        request.unposed = request.scene.node_ids().map(|node| request.rest(node).matrix3).collect();
        request.sort_clips(log);
        request.cut_meshes();
        request.owners.resize(request.scene.nodes.len(), None);
        request.unposed.resize(request.scene.nodes.len(), DMat3::IDENTITY);
        request.find_carried_points(target);
        request.set_allowances(cx);
        Ok(request)
    }

    fn set_allowances(&mut self, cx: &Context<'_>) {
        let diagonal = |points: &Vec<DVec3>| Bounds::of(points.iter().copied()).diagonal();
        let carried = || self.carried_points.iter().map(|(&node, points)| (node, diagonal(points)));
        let whole = carried().map(|(_, diagonal)| diagonal).fold(self.size.diagonal, f64::max);
        let by_default = (WIDEST_SHARE * whole).max(LEAST_WIDEST);
        let widest = cx.tolerance.map_or(by_default, |given| given.metres(whole));
        let allowance = |clip: &Clip| {
            Allowance::new(&self.scene, clip, cx).with_sizes(carried()).widening_up_to(widest)
        };
        self.allowances = self.loops.iter().map(|it| allowance(&it.clip)).collect();
        self.sweep_allowances = self.sweeps.iter().map(|(_, clip)| allowance(clip)).collect();
        self.at_rest = allowance(&Clip::new(REST_POSE, Vec::new()));
        self.widest = widest;
    }

    /// Whether any part aims below what it may widen to.
    pub(super) fn can_widen(&self) -> bool {
        let mut allowances = self.allowances.iter().chain([&self.at_rest]);
        allowances.any(|it| !it.is_given() && it.tightest() < 0.99 * self.widest)
    }

    pub(super) fn add_node(&mut self, node: Node, extras: NodeExtras) -> NodeId {
        self.extras.push(extras);
        self.scene.add_node(node)
    }

    pub(super) fn origin(&self, node: NodeId) -> Option<&Origin> {
        self.extras[node.0].actor.as_ref()
    }

    /// A node's matrix in its parent's space when it does not move, in metres.
    pub(super) fn rest(&self, node: NodeId) -> DAffine3 {
        self.scene[node].matrix.unwrap_or_else(|| self.scene[node].rest.to_affine())
    }

    pub(super) fn in_units(&self, matrix: DAffine3) -> DAffine3 {
        DAffine3 { translation: matrix.translation / self.options.unit, ..matrix }
    }

    /// A node without extras that has the very name of one of the target's actors stands for that
    /// actor.
    fn adopt(&mut self, target: &Target) {
        let bound = target.bound_grooves();
        let origins = Origin::of_all(&bound, &target.file);
        for (id, extras) in
            self.scene.node_ids().zip(&mut self.extras).filter(|(_, extras)| extras.actor.is_none())
        {
            let name = &self.scene[id].name;
            let actor = bound
                .by_name
                .get(name)
                .filter(|_| !name.is_empty() && !target.earlier.actors.contains(name));
            extras.actor = actor.map(|id| origins[id.0].clone());
            self.adopted.extend(actor.map(|_| id));
        }
    }

    /// An empty can animate a whole part of a car, and then the error is that of the part.
    fn find_carried_points(&mut self, target: &Target) {
        let (bound, actors) = (target.bound_grooves(), &target.assembly.actors);
        let in_scene =
            self.extras.iter().flat_map(|extras| &extras.actor).map(|origin| &origin.name);
        let spoken_for: HashSet<&String> = in_scene.chain(&target.earlier.actors).collect();
        let moves =
            |node: &NodeId| self.scene.lineage(*node).any(|above| self.owners[above.0].is_some());
        let aboard = |node: NodeId| {
            let carrier = *bound.by_name.get(&self.origin(node)?.name)?;
            let (mut points, mut pending) = (Vec::new(), vec![(carrier, DAffine3::IDENTITY)]);
            while let Some((actor, matrix)) = pending.pop() {
                let is_replaced = actor == carrier && geometry::real(&self.scene, node).is_some();
                let model = target.assembly.own_model(actor).filter(|_| !is_replaced);
                let stored = model
                    .iter()
                    .flat_map(|model| &model.positions)
                    .map(|&it| Vec3::from(it).as_dvec3());
                points
                    .extend(stored.map(|point| matrix.transform_point3(point) * self.options.unit));
                let riders = actors
                    .children(Some(actor))
                    .iter()
                    .filter(|&&it| !spoken_for.contains(&actors[it].name));
                pending.extend(riders.map(|&it| (it, matrix * bound.local(it, Moment::default()))));
            }
            (!points.is_empty()).then_some((node, points))
        };
        self.carried_points = self.scene.node_ids().filter(moves).filter_map(aboard).collect();
    }

    fn sort_clips(&mut self, log: &mut Diagnostics) {
        self.owners = vec![None; self.scene.nodes.len()];
        let mut clips = Vec::new();
        for clip in std::mem::take(&mut self.scene.clips) {
            match Sweep::slot_of(&clip.name) {
                Some(slot) => self.sweeps.push((slot, clip)),
                None => clips.push(clip),
            }
        }
        let mut posed = vec![false; self.scene.nodes.len()];
        for clip in clips {
            let changing =
                || clip.tracks.iter().filter(|track| clip.duration > 0.0 && !track.is_constant());
            let start = changing()
                .map(|track| f64::from(track.times[0]))
                .fold(clip.duration, f64::min)
                .max(0.0);
            let start = if start < clip.duration { start } else { 0.0 };
            let is_motion = |track: &&Track| {
                !matches!(track.property, Property::Visibility | Property::Weights)
            };
            let (own, taken): (Vec<&Track>, Vec<&Track>) =
                changing().filter(is_motion).partition(|it| self.owners[it.node.0].is_none());
            if let Some((node, first)) =
                taken.first().and_then(|track| Some((track.node, self.owners[track.node.0]?)))
            {
                let (name, first) = (self.scene.label(node), &self.loops[first].clip.name);
                let problem = NOT_CARRIED.with(format!(
                    "{:?} is left out: {name:?} can play one loop only, and plays {first:?}",
                    clip.name
                ));
                log.push(problem.object(name).clip(&clip.name).advise(
                    "choose the clip",
                    "clip",
                    "NAME",
                ));
                continue;
            }
            own.iter().for_each(|track| self.owners[track.node.0] = Some(self.loops.len()));
            let kept = Clip { tracks: own.into_iter().cloned().collect(), ..clip.clone() };
            let added = Loop { clip: kept, keys: clip.key_count(), start };
            let player = Player::new(&self.scene, Some(&clip));
            let wins =
                |node: &NodeId| !posed[node.0] || self.owners[node.0] == Some(self.loops.len());
            let nodes = clip.tracks.iter().filter(is_motion).map(|track| track.node).filter(wins);
            for (node, pose) in
                nodes.map(|node| (node, player.local(node, added.parked()))).collect::<Vec<_>>()
            {
                (self.scene[node].rest, self.scene[node].matrix, posed[node.0]) =
                    (pose, None, true);
            }
            self.loops.push(added);
        }
    }

    /// Replaces each mesh that has a skin, morph targets or too many vertices by plain pieces, each
    /// on the node it follows.
    fn cut_meshes(&mut self) {
        let rest = Player::new(&self.scene, None).at(0.0);
        for node in self.scene.node_ids() {
            let Some(mesh) = self.scene[node].mesh.map(|mesh| &self.scene[mesh]) else { continue };
            let is_morphed = self.scene[node].weights.iter().any(|&weight| weight != 0.0);
            let vertices: usize =
                mesh.primitives.iter().map(|primitive| primitive.positions.len()).sum();
            if self.scene[node].skin.is_none() && !is_morphed && vertices <= MOST_VERTICES {
                continue;
            }
            let name = self.scene.label(node);
            for cut in Cut::all(&self.scene, &Clip::default(), node, true, MOST_VERTICES) {
                // Posed with its anchor at the origin, so that an anchor scaled to 0 need not be
                // inverted.
                let (mut pose, mut anchor_from_world) =
                    (rest.clone(), rest.world[cut.anchor.0].inverse());
                if cut.body.is_rigid() {
                    (pose.world[cut.anchor.0], anchor_from_world) =
                        (DAffine3::IDENTITY, DAffine3::IDENTITY);
                }
                let primitives = cut.bake(&self.scene, &pose, &anchor_from_world).primitives;
                let mesh = Some(self.scene.add_mesh(Mesh { name: name.clone(), primitives }));
                let piece = Node {
                    mesh,
                    visible: self.scene[node].visible,
                    ..Node::new(&name, Some(cut.anchor))
                };
                let piece = self.add_node(piece, NodeExtras::default());
                self.skins.extend((!cut.body.is_rigid()).then_some((piece, cut.body)));
            }
            (self.scene[node].mesh, self.scene[node].skin) = (None, None);
        }
    }

    /// Gives a node the world's axes and an origin at `centre`, and moves its mesh and children to
    /// make up for it.
    pub(super) fn straighten(&mut self, node: NodeId, centre: DVec3) {
        let rest = Player::new(&self.scene, None).at(0.0);
        let from_world = DAffine3::from_translation(-centre);
        let cuts = Cut::all(&self.scene, &Clip::default(), node, false, usize::MAX);
        let primitives: Vec<_> = cuts
            .iter()
            .flat_map(|cut| cut.bake(&self.scene, &rest, &from_world).primitives)
            .collect();
        let mesh = (!primitives.is_empty())
            .then(|| self.scene.add_mesh(Mesh { name: self.scene.label(node), primitives }));
        let children = std::mem::take(&mut self.scene.children()[node.0]);
        if !children.is_empty() {
            let old_space = Node {
                matrix: Some(from_world * rest.world[node.0]),
                ..Node::new(self.scene.label(node), Some(node))
            };
            let old_space = self.add_node(old_space, NodeExtras::default());
            children.into_iter().for_each(|child| self.scene[child].parent = Some(old_space));
        }
        self.scene[node] = Node {
            mesh,
            rest: Transform::rigid(centre, DQuat::IDENTITY),
            ..Node::new(&self.scene[node].name, None)
        };
    }
}
