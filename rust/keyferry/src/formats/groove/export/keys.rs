//! Decides how each node will move: by the grooves it came with, or by new ones.

use glam::DAffine3;
use rayon::prelude::*;

use super::request::Request;
use super::samples::{Aim, Sampler};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::groove::bound::Mover;
use crate::formats::groove::extras::Lollipop;
use crate::formats::groove::fit::{Slack, Solution, rounded};
use crate::formats::groove::playback::Moment;
use crate::formats::groove::timing::CLOCKS;
use crate::scene::NodeId;

/// Shifts of the clock that are tried for one loop.
const MOST_SHIFTS: usize = 40;

#[derive(Default)]
pub(super) struct Plan {
    /// Parents first.
    pub(super) parts: Vec<Part>,
    /// For each loop, the time on the game's clock at which it starts.
    pub(super) clocks: Vec<f64>,
}

/// A node that becomes an actor, with the bare nodes above it that serve only to move it.
#[derive(Clone, Debug)]
pub(super) struct Part {
    /// Outermost first.
    pub(super) nodes: Vec<NodeId>,
    /// The loop that moves them.
    pub(super) owner: Option<usize>,
    /// In game units.
    pub(super) fit: Solution,
    /// The matrix and grooves of its origin still play like its curves, and follow the steps of
    /// `fit`.
    pub(super) kept: bool,
    /// Those curves hold the game's whole degrees.
    pub(super) ticks: bool,
    pub(super) slack: Slack,
    /// The error that was aimed at, in game units.
    pub(super) budget: f64,
    /// How far from where it began it ends its loop, in game units.
    pub(super) gap: f64,
}

impl Part {
    pub(super) fn node(&self) -> NodeId {
        self.nodes[self.nodes.len() - 1]
    }

    pub(super) fn misses(&self) -> bool {
        self.fit.error > self.budget
    }
}

/// How good some parts are; less is better.
fn cost<'a>(parts: impl IntoIterator<Item = &'a Part>) -> (f64, usize) {
    let excess = |part: &Part| (part.fit.error / part.budget - 1.0).max(0.0);
    parts
        .into_iter()
        .fold((0.0, 0), |(sum, grooves), part| (sum + excess(part), grooves + part.fit.grooves()))
}

fn is_better(new: (f64, usize), old: (f64, usize)) -> bool {
    new.0 < 0.9 * old.0 || (new.0 <= old.0 && new.1 < old.1)
}

pub(super) fn make(
    request: &Request<'_>,
    aim: Aim,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Plan, Refused> {
    let planner = Planner { request, sampler: Sampler::new(request, aim), cx };
    let runs = runs(request);
    let remembered = |index: usize| {
        let mut origins = runs
            .iter()
            .filter(|run| run.1 == Some(index))
            .filter_map(|run| request.origin(*run.0.last()?));
        origins
            .find(|origin| !origin.grooves.is_empty())
            .map(|origin| origin.clock)
            .filter(|clock| CLOCKS.contains(clock))
    };
    let mut clocks: Vec<f64> =
        (0..request.loops.len()).map(|index| remembered(index).unwrap_or(0.0)).collect();
    let part = |(nodes, owner): &(Vec<NodeId>, Option<usize>)| {
        planner.part(nodes, *owner, owner.map_or(0.0, |it| clocks[it]))
    };
    let mut parts: Vec<Part> = runs.par_iter().map(part).collect();
    for (index, clock) in clocks.iter_mut().enumerate() {
        planner.shift(parts.iter_mut().filter(|part| part.owner == Some(index)).collect(), clock);
    }
    cx.checkpoint(log)?;
    Ok(Plan { parts, clocks })
}

/// The nodes and the owner of each part, parents first. Imported siblings keep their order.
fn runs(request: &Request<'_>) -> Vec<(Vec<NodeId>, Option<usize>)> {
    let (scene, children) = (&request.scene, request.scene.children());
    let run_from = |first: NodeId| {
        let (mut nodes, mut owner) = (vec![first], request.owners[first.0]);
        while let Some(&node) = nodes.last()
            && let [child] = children[node.0][..]
            && scene[node].mesh.is_none()
            && scene[node].visible
            && !request.extras[node.0].needs_actor()
            && owner.zip(request.owners[child.0]).is_none_or(|(above, below)| above == below)
        {
            nodes.push(child);
            owner = owner.or(request.owners[child.0]);
        }
        (nodes, owner)
    };
    let last_first = |siblings: &mut dyn Iterator<Item = NodeId>| {
        let mut runs: Vec<_> = siblings.map(run_from).collect();
        runs.sort_by_key(|(nodes, _)| {
            request.origin(nodes[nodes.len() - 1]).map_or(u32::MAX, |origin| origin.order)
        });
        runs.into_iter().rev()
    };
    let mut pending: Vec<_> =
        last_first(&mut scene.node_ids().filter(|&node| scene[node].parent.is_none())).collect();
    let mut runs = Vec::new();
    while let Some(run) = pending.pop() {
        pending.extend(last_first(&mut children[run.0[run.0.len() - 1].0].iter().copied()));
        runs.push(run);
    }
    runs
}

struct Planner<'a> {
    request: &'a Request<'a>,
    sampler: Sampler<'a>,
    cx: &'a Context<'a>,
}

impl Planner<'_> {
    /// The part of `nodes`, in a loop that starts at `clock`.
    fn part(&self, nodes: &[NodeId], owner: Option<usize>, clock: f64) -> Part {
        let whole = self.sampler.problem(nodes, clock);
        let smooth = self.kept_from(nodes, clock, Mover::at);
        let kept = smooth.or_else(|| self.kept_from(nodes, clock, Mover::ticking));
        let fitted = &nodes[..kept.unwrap_or(nodes.len())];
        let cancelled = self.cx.checkpoint(&mut Diagnostics::default()).is_err();
        let fit = if cancelled { Solution::default() } else { self.fit(fitted, clock) };
        let slack = if owner.is_some() { whole.slack() } else { self.sampler.rounding(&whole) };
        let (kept, ticks) = (kept.is_some(), kept != smooth);
        Part {
            nodes: nodes.to_vec(),
            owner,
            fit,
            kept,
            ticks,
            slack,
            budget: whole.budget,
            gap: whole.gap(),
        }
    }

    /// From which of `nodes` on their product is what the last one's origin plays.
    fn kept_from(
        &self,
        nodes: &[NodeId],
        clock: f64,
        play: fn(&Mover, Moment<'_>) -> DAffine3,
    ) -> Option<usize> {
        let node = *nodes.last()?;
        let (extras, origin) = (&self.request.extras[node.0], self.request.origin(node)?);
        let groove = origin.groove().unwrap_or_default();
        if extras.binds_slots()
            || extras.lollipop.is_some_and(|wanted| Lollipop::axis(wanted) != groove.lollipop)
        {
            return None;
        }
        let rest = DAffine3::from_cols_array(&origin.matrix);
        // An import nests five nodes at most.
        (nodes.len().saturating_sub(6)..nodes.len()).find(|&first| {
            let problem = self.sampler.against(&nodes[first..], &groove, clock);
            let mover = Mover { groove: groove.clone(), rest, size: problem.size };
            problem.error(|moment| play(&mover, moment)) <= problem.budget
        })
    }

    /// Fits the nodes one by one, and then all as one: a shear, or a pivot, is spread over several.
    fn fit(&self, nodes: &[NodeId], clock: f64) -> Solution {
        let moves = |node: &NodeId| self.request.owners[node.0].is_some();
        let single = |node: &NodeId| match moves(node) {
            true => self.sampler.problem(&[*node], clock).solve(),
            false => Solution::still(self.request.in_units(self.request.rest(*node))),
        };
        let one_by_one =
            |nodes: &[NodeId]| nodes.iter().map(single).fold(Solution::default(), Solution::then);
        let (still, moving) = nodes.split_at(nodes.iter().position(moves).unwrap_or(nodes.len()));
        if moving.len() < 2 {
            return one_by_one(nodes);
        }
        let whole = self.sampler.problem(moving, clock);
        let separate = std::iter::once_with(|| whole.scored(one_by_one(moving)));
        let together = std::iter::once_with(|| whole.solve());
        // Nodes that scale are most likely the pieces of a shear, which no groove follows one by
        // one.
        let fit = match moving.iter().any(|&node| self.sampler.scales(node)) {
            true => Solution::best(together.chain(separate), whole.budget),
            false => Solution::best(separate.chain(together), whole.budget),
        };
        one_by_one(still).then(fit)
    }

    /// Grooves have no phase, but a whole loop may start at any time. Moves `clock` if that suits
    /// its `parts` better.
    fn shift(&self, mut parts: Vec<&mut Part>, clock: &mut f64) {
        let is_anchored = parts.iter().any(|part| part.kept);
        let asking =
            (0..parts.len()).filter(|&index| !parts[index].fit.shifts.is_empty() && !is_anchored);
        let Some(neediest) = asking.max_by(|&a, &b| {
            cost([&*parts[a]]).partial_cmp(&cost([&*parts[b]])).unwrap_or(a.cmp(&b))
        }) else {
            return;
        };
        let mut candidates: Vec<f64> = Vec::new();
        for candidate in parts[neediest]
            .fit
            .shifts
            .iter()
            .map(|shift| rounded(rounded(*clock + shift, 1e-5), 5e-7))
        {
            let is_new =
                candidates.iter().chain([&*clock]).all(|known| (known - candidate).abs() > 1e-5);
            if is_new && CLOCKS.contains(&candidate) && candidates.len() < MOST_SHIFTS {
                candidates.push(candidate);
            }
        }
        let refit = |part: &Part, clock: f64| self.part(&part.nodes, part.owner, clock);
        for candidate in candidates {
            if !is_better(cost([&refit(parts[neediest], candidate)]), cost([&*parts[neediest]])) {
                continue;
            }
            let shifted: Vec<Part> = parts.par_iter().map(|part| refit(part, candidate)).collect();
            if is_better(cost(&shifted), cost(parts.iter().map(|part| &**part))) {
                parts.iter_mut().zip(shifted).for_each(|(part, shifted)| **part = shifted);
                *clock = candidate;
            }
            if parts[neediest].fit.shifts.is_empty() {
                break;
            }
        }
    }
}
