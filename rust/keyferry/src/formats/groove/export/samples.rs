//! Samples the motion of nested nodes, and works out how closely it must be followed.

use glam::DAffine3;

use super::geometry;
use super::request::Request;
use crate::formats::groove::definition::Groove;
use crate::formats::groove::fit::{Problem, SIZER, SampleTimes, Slack, sizer};
use crate::formats::groove::options::Game;
use crate::scene::body::{Body, Bounds};
use crate::scene::{Clip, NodeId, Player, Property, Track};
use crate::schedule::{JUMP_SECONDS, Schedule};

const FEWEST_SAMPLES: usize = 256;
const MOST_SAMPLES: usize = 1 << 15;
/// In a whole track the default tolerance exceeds many a part, so no part aims above this share of
/// its own size.
const SHARE_OF_PART: f64 = 0.01;
/// Times at which a moving child is looked at for its parent's box.
const BOX_SAMPLES: u32 = 23;

/// What one attempt aims at.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    /// Of each part's allowance.
    pub(super) share: f64,
    /// Metres that stand in for a smaller allowance.
    pub(super) floor: f64,
}

pub(super) struct Sampler<'a> {
    request: &'a Request<'a>,
    /// Of each loop.
    players: Vec<Player<'a>>,
    /// Of each node.
    tracks: Vec<Vec<&'a Track>>,
    /// Around each node and all that it ever carries, in its own space and in metres.
    boxes: Vec<Bounds>,
    /// By how much the space of each node's parent is scaled in the world.
    magnifications: Vec<f64>,
    aim: Aim,
    /// The most moving nodes that are nested.
    depth: usize,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(request: &'a Request<'a>, aim: Aim) -> Self {
        let scene = &request.scene;
        let players = request.loops.iter().map(|it| Player::new(scene, Some(&it.clip))).collect();
        let mut tracks = vec![Vec::new(); scene.nodes.len()];
        request
            .loops
            .iter()
            .flat_map(|it| &it.clip.tracks)
            .for_each(|track| tracks[track.node.0].push(track));
        let rest = Player::new(scene, None).at(0.0);
        let scale = |node: NodeId| {
            (0..3).map(|axis| rest.world[node.0].matrix3.col(axis).length()).fold(1e-6, f64::max)
        };
        let magnifications =
            scene.nodes.iter().map(|node| node.parent.map_or(1.0, scale)).collect();
        let depth =
            |node| scene.lineage(node).filter(|above| request.owners[above.0].is_some()).count();
        let depth = scene
            .node_ids()
            .filter(|node| request.owners[node.0].is_some())
            .map(depth)
            .max()
            .unwrap_or(1);
        let carried_points =
            |node: NodeId| request.carried_points.get(&node).into_iter().flatten().copied();
        let boxes = scene
            .node_ids()
            .map(|node| Bounds::of(Body::of(scene, node).points).with(carried_points(node)))
            .collect();

        let mut sampler = Self { request, players, tracks, boxes, magnifications, aim, depth };
        for node in scene.parents_first().into_iter().rev() {
            if sampler.boxes[node.0] == Bounds::EMPTY {
                sampler.boxes[node.0] =
                    Bounds::of(Body::shell(0, &rest.world[node.0], request.size.shell).points);
            }
            let Some(parent) = scene[node].parent else { continue };
            let length = request.owners[node.0].map(|owner| request.loops[owner].clip.duration);
            let times = (0..length.map_or(1, |_| BOX_SAMPLES))
                .map(|i| length.unwrap_or(0.0) * (f64::from(i) * 0.618_034).fract());
            let swept = times.flat_map(|time| {
                sampler.boxes[node.0]
                    .corners()
                    .map(|it| sampler.local(node, time).transform_point3(it))
            });
            sampler.boxes[parent.0] = sampler.boxes[parent.0].with(swept);
        }
        sampler
    }

    pub(super) fn scales(&self, node: NodeId) -> bool {
        self.tracks[node.0].iter().any(|track| track.property == Property::Scale)
    }

    /// The product of `nodes`, outermost first, as a motion to fit. Their loop starts at `clock`.
    pub(super) fn problem(&self, nodes: &[NodeId], clock: f64) -> Problem {
        let moving = nodes.iter().filter(|node| self.request.owners[node.0].is_some()).count();
        let mut problem = self.sample(nodes, clock, &[0.0; 3], self.aim);
        problem.budget *= moving.max(1) as f64 / self.depth as f64;
        if !self.request.at_rest.is_given() {
            problem.budget = problem.budget.min(SHARE_OF_PART * problem.lever());
        }
        problem
    }

    /// The same, as a test of whether `groove` still plays it. An edit must fail that test however
    /// small the part is.
    pub(super) fn against(&self, nodes: &[NodeId], groove: &Groove, clock: f64) -> Problem {
        let rates = groove
            .parameters()
            .into_iter()
            .filter_map(|parameter| parameter.wave())
            .map(|(_, rate)| rate.abs());
        let period = rates.reduce(f64::min).map_or(0.0, f64::recip);
        // An editor's sampling must not count as an edit, so a default aim is taken at its widest.
        let floor = if self.request.at_rest.is_given() { 0.0 } else { self.request.widest };
        let idle = [0.0, 0.1, 0.3, 0.7, 1.0].map(|share| share * period);
        let mut problem = self.sample(nodes, clock, &idle, Aim { floor, ..self.aim });
        let moves = nodes.iter().any(|node| self.request.owners[node.0].is_some());
        problem.budget = problem.budget.min(if moves {
            SHARE_OF_PART * problem.lever()
        } else {
            self.rounding(&problem).length
        });
        problem
    }

    /// What a still matrix loses on its way through single precision and an editor.
    pub(super) fn rounding(&self, problem: &Problem) -> Slack {
        let length = 1e-4 * problem.lever() + 3e-6 * problem.matrices[0].translation.length();
        Slack { length: length.min(problem.budget / 4.0), ratio: 2e-6 }
    }

    /// `idle` are the times to take if the nodes stand still.
    fn sample(&self, nodes: &[NodeId], clock: f64, idle: &[f64], aim: Aim) -> Problem {
        let (request, node) = (self.request, nodes[nodes.len() - 1]);
        let product = |nodes: &[NodeId], time: f64| {
            request.in_units(
                nodes
                    .iter()
                    .fold(DAffine3::IDENTITY, |outer, &node| outer * self.local(node, time)),
            )
        };
        let owner = nodes.iter().find_map(|node| request.owners[node.0]);
        let (times, jumps) =
            owner.map_or_else(|| (idle.to_vec(), Vec::new()), |owner| self.times(nodes, owner));
        let on_clock =
            |clip_times: &[f64]| clip_times.iter().map(|time| time - times[0] + clock).collect();
        let origins_above =
            (1..nodes.len()).map(|below| product(&nodes[below..], times[0]).inverse().translation);
        let model = request.origin(node).and_then(|origin| origin.model.as_deref());
        let size = match geometry::real(&request.scene, node) {
            Some(_) => Some(Bounds::of(Body::of(&request.scene, node).points))
                .map(|it| (it.max - it.min) / request.options.unit),
            None => (model == Some(SIZER)).then(|| sizer().size()),
        };
        Problem {
            clock: SampleTimes { times: on_clock(&times), jumps: on_clock(&jumps) },
            matrices: times.iter().map(|&time| product(nodes, time)).collect(),
            corners: self.boxes[node.0].corners().map(|corner| corner / request.options.unit),
            pivots: origins_above.filter(|pivot| pivot.is_finite()).collect(),
            rest: nodes.iter().map(|&node| request.unposed[node.0]).product(),
            size: size.unwrap_or_default(),
            budget: self.room(nodes[0], owner, aim)
                / self.magnifications[nodes[0].0]
                / request.options.unit,
            most_waves: request.options.max_waves.into(),
            open_loops: request.options.open_loops,
            for_dethrace: request.game == Some(Game::C1),
        }
    }

    /// What the errors of `node` and of the nodes nested with it may add up to, in metres.
    fn room(&self, node: NodeId, owner: Option<usize>, aim: Aim) -> f64 {
        let Aim { share, floor } = aim;
        let allowance = owner.map_or(&self.request.at_rest, |it| &self.request.allowances[it]);
        let sampling = owner.map_or(0.0, |it| self.request.loops[it].clip.bake_error);
        share * allowance.room(node).max(floor - sampling)
    }

    /// The times of [`SampleTimes`] and of the leaps, on the clip's own clock.
    fn times(&self, nodes: &[NodeId], owner: usize) -> (Vec<f64>, Vec<f64>) {
        let (start, end) =
            (self.request.loops[owner].start, self.request.loops[owner].clip.duration);
        let tracks = nodes
            .iter()
            .flat_map(|node| &self.tracks[node.0])
            .map(|&track| track.clone())
            .collect();
        let Schedule { times, jumps } =
            Schedule::of(&Clip { duration: end, ..Clip::new("", tracks) });
        let count = times.len().next_power_of_two().clamp(FEWEST_SAMPLES, MOST_SAMPLES);
        let clear = 1.5 * JUMP_SECONDS;
        let middle = |index: usize| {
            let time = start + (end - start) * (index as f64 + 0.5) / count as f64;
            let near = jumps
                .get(jumps.partition_point(|jump| jump.end + clear < time))
                .filter(|jump| jump.start - clear < time);
            near.map_or(
                time,
                |jump| if time < jump.end { jump.start - clear } else { jump.end + clear },
            )
            .clamp(start, end)
        };
        (
            [start].into_iter().chain((0..count).map(middle)).chain([end]).collect(),
            jumps.iter().map(|jump| jump.end).collect(),
        )
    }

    fn local(&self, node: NodeId, time: f64) -> DAffine3 {
        self.request.owners[node.0].map_or_else(
            || self.request.rest(node),
            |owner| self.players[owner].local(node, time).to_affine(),
        )
    }
}
