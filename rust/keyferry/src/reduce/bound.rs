//! An upper bound of how far one version of a limb strays from another.
//!
//! The difference of two world matrices is an affine map, so its size at the centre of a part's
//! ball and its stretch bound the error of every vertex in the ball. Both ends and the middle of
//! each stretch of the grid are played, and a margin from how the error bends covers the times
//! between, as in `measure`.

use glam::DVec4;
use rayon::prelude::*;

use super::curve::{Curve, Curves};
use super::grid::Grid;
use super::lanes::{LANES, Lanes, Matrix, Vector};
use super::limb::{Limb, Part};
use super::{POSE, PROTECTED_SHARE};
use crate::measure::{CURVE_POINTS, Deviation};
use crate::scene::{Interpolation, NodeId, Property, Scene};

/// Stretches that each lane plays in one task. Few enough that a chain's poses stay in the cache.
const RUN: usize = 32;
/// A parabola leaves its chord by an eighth of its second difference; the rest is for higher terms.
const BEND_MARGIN: f64 = 0.25;
/// For a bend that changes its direction at the very middle, and for rounding.
const SAFETY: f64 = 1.005;

/// The bound in one stretch of the grid.
#[derive(Clone, Copy, Default)]
struct Peak {
    distance: f64,
    /// The least tolerance that allows it, which is more than the distance where parts are
    /// protected.
    demand: f64,
}

pub(super) struct Errors {
    peaks: Vec<Peak>,
    /// The part that strays most.
    worst: NodeId,
}

impl Errors {
    /// For each stretch of the grid, the least tolerance that it keeps.
    pub(super) fn demands(&self) -> impl Iterator<Item = f64> {
        self.peaks.iter().map(|peak| peak.demand)
    }

    pub(super) fn deviation(&self, grid: &Grid, scene: &Scene) -> Deviation {
        let mut worst = Deviation {
            part: scene.label(self.worst),
            curve: vec![0.0; CURVE_POINTS],
            ..Deviation::default()
        };
        let end = grid.times[grid.times.len() - 1];
        let slot = |time: f64| ((time / end * CURVE_POINTS as f64) as usize).min(CURVE_POINTS - 1);
        for (peak, two) in self.peaks.iter().zip(grid.times.windows(2)) {
            worst.curve[slot(two[0])..=slot(two[1])]
                .iter_mut()
                .for_each(|point| *point = point.max(peak.distance as f32));
            if peak.distance > worst.distance {
                (worst.distance, worst.time) = (peak.distance, two[0].midpoint(two[1]));
            }
        }
        worst
    }
}

pub(super) fn errors(limb: &Limb, source: &Curves<'_>, result: &Curves<'_>, grid: &Grid) -> Errors {
    let (stretches, first) = (grid.times.len() - 1, limb.parts[0].node);
    if limb.parts.iter().all(|part| same_motion(part.node, source, result)) {
        return Errors { peaks: vec![Peak::default(); stretches], worst: first };
    }
    let task = |stage: &mut Stage, start: usize| {
        stage.play(limb, [source, result], &grid.times[start..=stretches.min(start + LANES * RUN)])
    };
    let starts = (0..stretches).into_par_iter().step_by(LANES * RUN).with_min_len(8);
    let (peaks, worst): (Vec<_>, Vec<_>) = starts.map_init(Stage::default, task).unzip();
    let worst = worst
        .into_iter()
        .fold((0.0, first), |worst, next| if next.0 > worst.0 { next } else { worst });
    Errors { peaks: peaks.concat(), worst: worst.1 }
}

fn same_motion(node: NodeId, a: &Curves<'_>, b: &Curves<'_>) -> bool {
    (a.scene[node].matrix.is_none() || a.poses(node) == b.poses(node))
        && POSE.iter().all(|&property| a.curve(node, property) == b.curve(node, property))
}

/// A node in both versions. Its place in the world does not matter, only the gap.
#[derive(Clone, Copy, Default)]
struct Twin {
    source: Matrix,
    result: Matrix,
    /// From its origin in the source to its origin in the result.
    gap: Vector,
}

/// The times of a run. Each lane has a run of its own.
#[derive(Default)]
struct Clock {
    /// Those of the grid.
    ends: [Vec<f64>; LANES],
    /// The start of a stretch, its middle, the start of the next, and so on.
    steps: [Vec<f64>; LANES],
}

/// One curve at each step of a run, component by component.
#[derive(Default)]
struct Samples(Vec<[[f64; LANES]; 4]>);

impl Samples {
    /// A still curve gets one step only.
    fn fill(&mut self, curve: Curve<'_>, clock: &Clock) {
        match curve {
            Curve::Still(value) => {
                self.0.clear();
                self.0.push(value.to_array().map(|number| [number; LANES]));
            }
            Curve::Moving(track) if track.interpolation == Interpolation::Linear => {
                self.sample(curve, &clock.ends, 2);
                self.fill_middles(track.property == Property::Rotation);
            }
            Curve::Moving(_) => self.sample(curve, &clock.steps, 1),
        }
    }

    /// Fills every `stride`-th step.
    fn sample(&mut self, curve: Curve<'_>, times: &[Vec<f64>; LANES], stride: usize) {
        self.0.resize((times[0].len() - 1) * stride + 1, Default::default());
        for (lane, times) in times.iter().enumerate() {
            curve.sample(times, |index, DVec4 { x, y, z, w }| {
                let slot = &mut self.0[index * stride];
                (slot[0][lane], slot[1][lane], slot[2][lane], slot[3][lane]) = (x, y, z, w);
            });
        }
    }

    /// A linear track has no key inside a stretch, so there its middle is the mean of its ends.
    fn fill_middles(&mut self, turns: bool) {
        for step in (1..self.0.len()).step_by(2) {
            let (from, to) = (self.at(step - 1), self.at(step + 1));
            let (mut before, mut after) = (Lanes::HALF, Lanes::HALF);
            if turns {
                let cosine = from[0] * to[0] + from[1] * to[1] + from[2] * to[2] + from[3] * to[3];
                before = Lanes::ONE / ((cosine.abs() + 1.0) * 2.0).sqrt();
                after = before.copysign(cosine);
            }
            self.0[step] =
                std::array::from_fn(|axis| (from[axis] * before + to[axis] * after).to_array());
        }
    }

    #[inline(always)]
    fn at(&self, step: usize) -> [Lanes; 4] {
        let [x, y, z, w] = self.0[step.min(self.0.len() - 1)];
        [x.into(), y.into(), z.into(), w.into()]
    }
}

/// One version of one node during a run.
#[derive(Default)]
struct Local {
    pose: [Samples; 3],
    /// Replaces rotation and scale.
    sheared: Option<Matrix>,
}

impl Local {
    fn fill(&mut self, curves: &Curves<'_>, node: NodeId, clock: &Clock) {
        self.sheared = curves.scene[node]
            .matrix
            .filter(|_| !curves.poses(node))
            .map(|matrix| matrix.matrix3.into());
        self.pose
            .iter_mut()
            .zip(POSE)
            .for_each(|(samples, property)| samples.fill(curves.curve(node, property), clock));
    }

    #[inline(always)]
    fn at(&self, step: usize) -> (Matrix, Vector) {
        let vector = |[x, y, z, _]: [Lanes; 4]| Vector([x, y, z]);
        let linear = match self.sheared {
            Some(matrix) => matrix,
            None => {
                Matrix::from_rotation_scale(self.pose[1].at(step), vector(self.pose[2].at(step)))
            }
        };
        (linear, vector(self.pose[0].at(step)))
    }
}

/// Memory that one task after another plays in.
#[derive(Default)]
struct Stage {
    clock: Clock,
    locals: [Local; 2],
    /// The limb's parent, then each part on the way to the current one, at every step.
    chain: Vec<Vec<Twin>>,
}

impl Stage {
    /// The peak between each two of `times`, and the part that strays most with its distance.
    fn play(
        &mut self,
        limb: &Limb,
        versions: [&Curves<'_>; 2],
        times: &[f64],
    ) -> (Vec<Peak>, (f64, NodeId)) {
        let run = (times.len() - 1).div_ceil(LANES);
        let time = |index: usize| times[index.min(times.len() - 1)];
        for (lane, (ends, steps)) in
            self.clock.ends.iter_mut().zip(&mut self.clock.steps).enumerate()
        {
            *ends = (0..=run).map(|index| time(lane * run + index)).collect();
            *steps =
                (0..=2 * run).map(|step| ends[step / 2].midpoint(ends[step.div_ceil(2)])).collect();
        }
        // A jump has no times between its ends, so it needs no margin.
        let margin =
            |index: usize| if time(index).next_up() < time(index + 1) { BEND_MARGIN } else { 0.0 };
        let margins: Vec<Lanes> =
            (0..run).map(|i| std::array::from_fn(|lane| margin(lane * run + i)).into()).collect();
        self.chain.resize_with(limb.height() + 1, Vec::new);
        self.chain[0] =
            vec![
                Twin { source: limb.base.into(), result: limb.base.into(), ..Twin::default() };
                2 * run + 1
            ];

        let (mut distances, mut demands) = (vec![Lanes::ZERO; run], vec![Lanes::ZERO; run]);
        let mut worst = (0.0, limb.parts[0].node);
        for part in &limb.parts {
            self.pose(part, versions);
            let (strictness, mut own) =
                (if part.protected { 1.0 / PROTECTED_SHARE } else { 1.0 }, Lanes::ZERO);
            judge(part, &self.chain[part.depth + 1], &margins, |stretch, distance| {
                own = own.fast_max(distance);
                distances[stretch] = distances[stretch].fast_max(distance);
                demands[stretch] = demands[stretch].fast_max(distance * strictness);
            });
            let own = own.to_array().into_iter().fold(0.0, f64::max);
            worst = if own > worst.0 { (own, part.node) } else { worst };
        }
        let pick = |all: &[Lanes], index: usize| all[index % run].to_array()[index / run];
        let peak =
            |index| Peak { distance: pick(&distances, index), demand: pick(&demands, index) };
        ((0..times.len() - 1).map(peak).collect(), worst)
    }

    fn pose(&mut self, part: &Part, versions: [&Curves<'_>; 2]) {
        self.locals
            .iter_mut()
            .zip(versions)
            .for_each(|(local, curves)| local.fill(curves, part.node, &self.clock));
        let (above, below) = self.chain.split_at_mut(part.depth + 1);
        let (parents, twins) = (&above[part.depth], &mut below[0]);
        twins.resize(parents.len(), Twin::default());
        for (step, (twin, parent)) in twins.iter_mut().zip(parents).enumerate() {
            let (linear, offset) = self.locals[0].at(step);
            twin.source = parent.source * linear;
            let wanted = parent.source * offset;
            let (linear, offset) = self.locals[1].at(step);
            twin.result = parent.result * linear;
            twin.gap = parent.gap + (parent.result * offset - wanted);
        }
    }
}

/// Gives `report` the bound of one part in each stretch of a run.
#[inline]
fn judge(part: &Part, twins: &[Twin], margins: &[Lanes], mut report: impl FnMut(usize, Lanes)) {
    let (centre, radius) = (Vector::from(part.ball.centre), Lanes::splat(part.ball.radius));
    let error = |twin: &Twin| {
        let linear = twin.result - twin.source;
        let central = linear * centre + twin.gap;
        (linear, central, central.length() + linear.stretch() * radius)
    };
    let mut start = error(&twins[0]);
    for (stretch, (two, &margin)) in twins[1..].chunks_exact(2).zip(margins).enumerate() {
        let (middle, end) = (error(&two[0]), error(&two[1]));
        let linear = (end.0 - middle.0) - (middle.0 - start.0);
        let central = (end.1 - middle.1) - (middle.1 - start.1);
        let bend = central.length() + linear.norm() * radius;
        let distance = (start.2.fast_max(middle.2).fast_max(end.2) + bend * margin) * SAFETY;
        // Overflow must not pass for a small error.
        report(stretch, distance.is_nan().blend(Lanes::splat(f64::MAX), distance));
        start = end;
    }
}
