//! An upper bound of how far one version of a limb strays from another.
//!
//! The difference of two world matrices is an affine map, so its size at the centre of a part's
//! ball and its stretch bound the error of every vertex in the ball. Both ends and the middle of
//! each stretch of the grid are played, and a margin from how the error bends covers the times
//! between, as in `measure`.

mod samples;

use pulp::Simd;
use rayon::prelude::*;

use self::samples::{Runs, Samples};
use super::POSE;
use super::algebra::{Matrix, Vector};
use super::curve::Curves;
use super::grid::Grid;
use super::lanes::{Doubles, Lanes, MOST_DOUBLES, Width, with_lanes};
use super::limb::{Limb, Part};
use crate::measure::{CURVE_POINTS, Deviation, PartError};
use crate::scene::{NodeId, Scene};

/// Stretches that are played at once. Few enough that a chain's poses stay in the cache.
const BATCH: usize = 128;
/// Stretches in one task.
const TASK: usize = 8 * BATCH;
/// A parabola leaves its chord by an eighth of its second difference; the rest is for higher terms.
const BEND_MARGIN: f64 = 0.25;
/// For a bend that changes its direction at the very middle, and for rounding.
const SAFETY: f64 = 1.005;

/// The bound in one stretch of the grid.
#[derive(Clone, Copy, Default)]
struct Peak {
    /// With what the clips that play along may add.
    distance: f64,
    /// The largest share of its allowance that a part takes.
    load: f64,
}

pub(super) struct Errors {
    peaks: Vec<Peak>,
    /// The part that strays most, and how far.
    worst: (NodeId, f64),
}

impl Errors {
    /// For each stretch of the grid, the largest share of its allowance that a part takes.
    pub(super) fn loads(&self) -> impl Iterator<Item = f64> {
        self.peaks.iter().map(|peak| peak.load)
    }

    /// The worse of two measurements on one grid.
    pub(super) fn max(mut self, other: Self) -> Self {
        for (peak, other) in self.peaks.iter_mut().zip(other.peaks) {
            peak.distance = peak.distance.max(other.distance);
            peak.load = peak.load.max(other.load);
        }
        self.blame(other.worst);
        self
    }

    fn blame(&mut self, (part, distance): (NodeId, f64)) {
        if distance > self.worst.1 {
            self.worst = (part, distance);
        }
    }

    pub(super) fn deviation(&self, grid: &Grid, scene: &Scene) -> Deviation {
        let mut worst = Deviation {
            part: scene.label(self.worst.0),
            curve: vec![0.0; CURVE_POINTS],
            ..Deviation::default()
        };
        let rate = CURVE_POINTS as f64 / grid.times[grid.times.len() - 1];
        let slot = |time: f64| ((time * rate) as usize).min(CURVE_POINTS - 1);
        for (peak, two) in self.peaks.iter().zip(grid.times.windows(2)) {
            for point in &mut worst.curve[slot(two[0])..=slot(two[1])] {
                *point = point.max(peak.distance as f32);
            }
            if peak.distance > worst.distance {
                (worst.distance, worst.time) = (peak.distance, two[0].midpoint(two[1]));
            }
        }
        let Deviation { distance, time, .. } = worst;
        worst.parts.insert(self.worst.0, PartError { name: worst.part.clone(), distance, time });
        worst
    }
}

/// `versions` are the source and the result.
pub(super) fn errors(limb: &Limb, versions: [&Curves<'_>; 2], grid: &Grid, width: Width) -> Errors {
    let stretches = grid.times.len() - 1;
    let mut errors = Errors { peaks: Vec::new(), worst: (limb.parts[0].node, 0.0) };
    if limb.parts.iter().all(|part| same_motion(part.node, versions)) {
        errors.peaks.resize(stretches, Peak::default());
        return errors;
    }
    let task = |start: usize| {
        let times = &grid.times[start..=stretches.min(start + TASK)];
        with_lanes!(width, |simd| play(simd, limb, versions, times))
    };
    let tasks: Vec<Errors> = (0..stretches).into_par_iter().step_by(TASK).map(task).collect();
    for task in tasks {
        errors.blame(task.worst);
        errors.peaks.extend(task.peaks);
    }
    errors
}

fn same_motion(node: NodeId, [a, b]: [&Curves<'_>; 2]) -> bool {
    (a.scene[node].matrix.is_none() || a.poses(node) == b.poses(node))
        && POSE.iter().all(|&property| a.curve(node, property) == b.curve(node, property))
}

/// A node in both versions. Its place in the world does not matter, only the gap.
#[derive(Clone, Copy)]
struct Twin<L> {
    source: Matrix<L>,
    result: Matrix<L>,
    /// From its origin in the source to its origin in the result.
    gap: Vector<L>,
}

/// One version of one node during the runs.
struct Local<S: Simd> {
    pose: [Samples<S>; 3],
    /// Replaces rotation and scale.
    sheared: Option<Matrix<Doubles<S>>>,
}

impl<S: Simd> Local<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { pose: [Samples::new(simd), Samples::new(simd), Samples::new(simd)], sheared: None }
    }

    #[inline(always)]
    fn fill(&mut self, simd: S, curves: &Curves<'_>, node: NodeId, runs: &Runs<'_>) {
        self.sheared = match curves.scene[node].matrix {
            Some(matrix) if !curves.poses(node) => {
                Some(Matrix::constant(Doubles::splat(simd, 0.0), &matrix.matrix3))
            }
            _ => None,
        };
        for (samples, property) in self.pose.iter_mut().zip(POSE) {
            let keeps_length = curves.keeps_length(node, property);
            samples.fill(simd, curves.curve(node, property), keeps_length, runs);
        }
    }

    #[inline(always)]
    fn offset(&self, step: usize) -> Vector<Doubles<S>> {
        self.pose[0].at(step).xyz()
    }

    #[inline(always)]
    fn linear(&self, step: usize) -> Matrix<Doubles<S>> {
        match self.sheared {
            Some(matrix) => matrix,
            None => Matrix::from_rotation_scale(self.pose[1].at(step), self.pose[2].at(step).xyz()),
        }
    }
}

/// The peak between each two of `times`.
#[inline(always)]
fn play<S: Simd>(simd: S, limb: &Limb, versions: [&Curves<'_>; 2], times: &[f64]) -> Errors {
    let (zero, lanes) = (Doubles::splat(simd, 0.0), Doubles::<S>::COUNT);
    let base = Matrix::constant(zero, &limb.base);
    let base = Twin { source: base, result: base, gap: Vector([zero; 3]) };
    let slots = slots(limb);
    let mut twins = vec![Vec::new(); slots.iter().map(|(_, own)| own + 1).max().unwrap_or(0)];
    let mut locals = [Local::new(simd), Local::new(simd)];
    let mut errors = Errors { peaks: Vec::new(), worst: (limb.parts[0].node, 0.0) };

    for start in (0..times.len() - 1).step_by(BATCH) {
        let times = &times[start..times.len().min(start + BATCH + 1)];
        let runs = Runs::new(times, lanes);
        let margins = margins(&runs, lanes);
        let mut distances = vec![0.0; margins.len()];
        let mut loads = vec![0.0; margins.len()];
        let mut own = vec![0.0; margins.len()];
        for (part, &(above, slot)) in limb.parts.iter().zip(&slots) {
            for (local, curves) in locals.iter_mut().zip(versions) {
                local.fill(simd, curves, part.node, &runs);
            }
            match above {
                Some(above) if above == slot => {}
                Some(above) => {
                    let (parents, rest) = twins.split_at_mut(slot);
                    rest[0].clear();
                    rest[0].extend(parents[above].iter().copied());
                }
                None => {
                    twins[slot].clear();
                    twins[slot].resize_with(2 * runs.length + 1, || base);
                }
            }
            pose(&locals, &mut twins[slot]);
            bound_part(simd, part, &twins[slot], &margins, &mut own);
            let per_metre = part.allowed.max(f64::MIN_POSITIVE).recip();
            let mut farthest = zero;
            for place in (0..own.len()).step_by(lanes) {
                let distance = Doubles::load(simd, &own, place);
                farthest = farthest.max(distance);
                raise(simd, &mut distances, place, distance);
                raise(simd, &mut loads, place, distance * per_metre);
            }
            let mut by_lane = [0.0; MOST_DOUBLES];
            farthest.store(&mut by_lane, 0);
            errors.blame((part.node, by_lane.into_iter().fold(0.0, f64::max)));
        }
        let places = (0..lanes).flat_map(|lane| (lane..margins.len()).step_by(lanes));
        let peaks = places.map(|place| Peak { distance: distances[place], load: loads[place] });
        errors.peaks.extend(peaks.take(times.len() - 1));
    }
    errors
}

/// For each part, the buffer that holds the poses of its parent and the one for its own. A last
/// child takes its parent's, so that a chain of any length stays in the cache.
fn slots(limb: &Limb) -> Vec<(Option<usize>, usize)> {
    let links = limb.links();
    let mut last_children = vec![0; limb.parts.len()];
    links.iter().for_each(|&(part, parent)| last_children[parent] = part);
    let mut slots = vec![(None, 0); limb.parts.len()];
    for (part, parent) in links {
        let (_, above) = slots[parent];
        slots[part] = (Some(above), above + usize::from(last_children[parent] != part));
    }
    slots
}

/// For each stretch, lane by lane. A jump has no times between its ends, so it needs no margin.
#[inline(always)]
fn margins(runs: &Runs<'_>, lanes: usize) -> Vec<f64> {
    let margin = |place: usize| {
        let (stretch, lane) = (place / lanes, place % lanes);
        let is_jump = runs.time(lane, stretch).next_up() >= runs.time(lane, stretch + 1);
        if is_jump { 0.0 } else { BEND_MARGIN }
    };
    (0..runs.length * lanes).map(margin).collect()
}

#[inline(always)]
fn raise<S: Simd>(simd: S, numbers: &mut [f64], place: usize, least: Doubles<S>) {
    Doubles::load(simd, numbers, place).max(least).store(numbers, place);
}

/// Turns the `twins` of a part's parent into its own.
#[inline(always)]
fn pose<S: Simd>([source, result]: &[Local<S>; 2], twins: &mut [Twin<Doubles<S>>]) {
    for (step, twin) in twins.iter_mut().enumerate() {
        let wanted = twin.source * source.offset(step);
        twin.source = twin.source * source.linear(step);
        twin.gap = twin.gap + (twin.result * result.offset(step) - wanted);
        twin.result = twin.result * result.linear(step);
    }
}

/// The error of one part at one step.
#[derive(Clone, Copy)]
struct Error<L> {
    linear: Matrix<L>,
    /// At the centre of its ball.
    central: Vector<L>,
    /// Anywhere in its ball.
    distance: L,
}

impl<L: Lanes> Error<L> {
    #[inline(always)]
    fn of(twin: &Twin<L>, centre: Vector<L>, radius: L) -> Self {
        let linear = twin.result - twin.source;
        let central = linear * centre + twin.gap;
        Self { linear, central, distance: central.length() + linear.stretch() * radius }
    }
}

/// Overwrites `distances` with the bound of one part in each stretch, lane by lane.
#[inline(always)]
fn bound_part<S: Simd>(
    simd: S,
    part: &Part,
    twins: &[Twin<Doubles<S>>],
    margins: &[f64],
    distances: &mut [f64],
) {
    let radius = Doubles::splat(simd, part.ball.radius);
    let centre = Vector::constant(radius, part.ball.centre);
    let mut start = Error::of(&twins[0], centre, radius);
    for (stretch, two) in twins[1..].chunks_exact(2).enumerate() {
        let place = stretch * Doubles::<S>::COUNT;
        let middle = Error::of(&two[0], centre, radius);
        let end = Error::of(&two[1], centre, radius);
        let linear = (end.linear - middle.linear) - (middle.linear - start.linear);
        let central = (end.central - middle.central) - (middle.central - start.central);
        let bend = central.length() + linear.norm() * radius;
        let bulge = bend * Doubles::load(simd, margins, place);
        let distance = top_of_arch(start.distance.max(end.distance), middle.distance, bulge);
        let distance = distance * (SAFETY / part.share);
        // Overflow must not pass for a small error.
        let most = radius.constant(f64::MAX);
        distance.if_below(most, distance, most).store(distances, place);
        start = end;
    }
}

/// The highest point of a parabola from `a` to `b` that rises `bulge` above its chord.
#[inline(always)]
fn top_of_arch<L: Lanes>(a: L, b: L, bulge: L) -> L {
    let rise = (bulge * 4.0 - (a - b).abs()).max(a.constant(0.0));
    a.max(b) + rise * rise / (bulge * 16.0 + f64::MIN_POSITIVE)
}
