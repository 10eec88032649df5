//! Picks keys from the root of a limb down, each track spending what those above it have left.
//!
//! The error that a part inherits is carried as a small shift and turn at every time, so errors
//! that cancel or point different ways are not paid for twice. It is an estimate: first order,
//! single precision, and blind to uneven scale.

mod shares;
mod table;
mod trial;

use pulp::Simd;

use self::table::{Table, blocks};
use self::trial::Trial;
use super::algebra::{Quaternion, Vector, stretch};
use super::curve::{self, Change};
use super::grid::Grid;
use super::lanes::{Lanes, with_lanes};
use super::limb::{Limb, Part};
use super::{ClipJob, POSE, lossless, spans};
use crate::scene::{Interpolation, Track};

/// The state of one part, in its own axes and in world units.
#[derive(Clone, Copy)]
struct Drift<L> {
    /// How far its origin has strayed.
    shift: Vector<L>,
    /// How far it has turned astray, as a rotation vector.
    turn: Vector<L>,
    /// Error of no known direction.
    loose: L,
    /// World units for each of its own.
    scale: L,
}

impl<L: Lanes> Drift<L> {
    #[inline(always)]
    fn from_columns([x, y, z, u, v, w, loose, scale]: [L; 8]) -> Self {
        Self { shift: Vector([x, y, z]), turn: Vector([u, v, w]), loose, scale }
    }

    #[inline(always)]
    fn columns(self) -> [L; 8] {
        let ([x, y, z], [u, v, w]) = (self.shift.0, self.turn.0);
        [x, y, z, u, v, w, self.loose, self.scale]
    }
}

/// What turns the drift of a part into a distance: the ball around all below it, in world units.
#[derive(Clone, Copy)]
struct Levers<L> {
    centre: Vector<L>,
    radius: L,
    /// How far the ball reaches from the origin before the part's own scale.
    reach: L,
}

impl<L: Lanes> Levers<L> {
    #[inline(always)]
    fn from_columns([x, y, z, radius, reach]: [L; 5]) -> Self {
        Self { centre: Vector([x, y, z]), radius, reach }
    }
}

/// The translation, rotation and scale of one part at every time.
#[derive(Default)]
struct Pose([Table<4>; 3]);

/// What all plans for one limb have in common.
pub(super) struct Planner<'a, 'b> {
    limb: &'b Limb,
    job: &'b ClipJob<'a>,
    times: &'b [f64],
    /// The same times in single precision.
    clock: Vec<f32>,
    /// For each part, the centre and radius of a ball in its space around it and all below it.
    balls: Vec<Table<4>>,
    /// For each track of each part, the metres that it and all above it may use together.
    limits: Vec<[f32; 3]>,
}

impl<'a, 'b> Planner<'a, 'b> {
    pub(super) fn new(limb: &'b Limb, job: &'b ClipJob<'a>, grid: &'b Grid) -> Self {
        let own = |part: &Part| part.ball.centre.extend(part.ball.radius).as_vec4().to_array();
        let mut planner = Self {
            limb,
            job,
            times: &grid.times,
            clock: grid.times.iter().map(|&time| time as f32).collect(),
            balls: limb.parts.iter().map(|part| Table::still(own(part))).collect(),
            limits: shares::limits(limb, job.source),
        };
        let (mut pose, mut grown) = (Pose::default(), Table::default());
        let rows = grid.times.len();
        for (index, parent) in limb.links().into_iter().rev() {
            planner.sample(&limb.parts[index], &mut pose);
            let (outer, inner) = (&planner.balls[parent], &planner.balls[index]);
            grown.resize(rows);
            with_lanes!(job.width, |simd| enclose(simd, outer, inner, &pose, rows, &mut grown));
            std::mem::swap(&mut planner.balls[parent], &mut grown);
        }
        planner
    }

    /// About the share of the allowance that rotations in 16 bits take.
    pub(super) fn rounding_load(&self) -> f32 {
        /// Radians, for one joint. The errors of several mostly stand at right angles.
        const ROUNDING: f32 = 4e-5;
        let ball = self.balls[0].first();
        let top = self.job.source.scene[self.limb.parts[0].node].rest.scale.abs().max_element();
        let reach = (ball.truncate().length() + ball.w) * (top * stretch(&self.limb.base)) as f32;
        let limit = self.limb.parts.iter().map(Part::limit).fold(f64::INFINITY, f64::min);
        ROUNDING * reach * (self.limb.height() as f32).sqrt() / limit as f32
    }

    fn sample(&self, part: &Part, pose: &mut Pose) {
        for (table, property) in pose.0.iter_mut().zip(POSE) {
            let curve = self.job.source.curve(part.node, property);
            table.sample(curve, self.times, &self.clock, self.job.width);
        }
    }

    /// `room` is the share of the allowance to use at each time of the grid. Returns the tracks
    /// that change.
    pub(super) fn plan(&self, room: impl Iterator<Item = f32>) -> Vec<Change<'a>> {
        let (job, rows) = (self.job, self.times.len());
        let room = Table::column(room, f32::INFINITY);
        let clock = Table::column(self.clock.iter().copied(), f32::MAX);
        // The limb's parent, then each part on the way to the current one.
        let mut chain = vec![Table::default(); self.limb.height() + 1];
        chain[0].hold([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, stretch(&self.limb.base) as f32]);
        let (mut pose, mut levers, mut played) = Default::default();
        let mut changes = Vec::new();
        for ((part, balls), limits) in self.limb.parts.iter().zip(&self.balls).zip(&self.limits) {
            self.sample(part, &mut pose);
            let (above, below) = chain.split_at_mut(part.depth + 1);
            let (above, drift) = (&above[part.depth], &mut below[0]);
            drift.resize(rows);
            Table::resize(&mut levers, rows);
            with_lanes!(job.width, |simd| inherit(
                simd,
                above,
                balls,
                &pose,
                rows,
                drift,
                &mut levers
            ));
            for ((property, wanted), &limit) in POSE.into_iter().zip(&pose.0).zip(limits) {
                let Some(track) = job.source.track(part.node, property) else { continue };
                let mut trial = Trial {
                    track,
                    times: self.times,
                    clock: &clock,
                    wanted,
                    rotation: &pose.0[1],
                    levers: &levers,
                    drift,
                    room: &room,
                    limit,
                    least_cosine: (job.largest_turn / 2.0).cos() as f32,
                    width: job.width,
                };
                if let Some(result) = self.decide(&mut trial, &mut played) {
                    changes.push(Change { track, result, is_rounded: false });
                }
            }
            let scale = &pose.0[2];
            if !scale.is_still() || scale.row(0)[..3] != [1.0; 3] {
                with_lanes!(job.width, |simd| apply_scale(simd, scale, rows, drift));
            }
        }
        changes
    }

    /// Returns [`Change::result`], if anything changes.
    fn decide(&self, trial: &mut Trial<'_>, played: &mut Table<4>) -> Option<Option<Track>> {
        let (track, first) = (trial.track, trial.wanted.first());
        let is_still = track.times.len() == 1;
        let is_linear = track.interpolation == Interpolation::Linear;
        if self.job.may_drop(track) {
            let rest = curve::rest(self.job.source.scene, track.node, track.property).as_vec4();
            let may_differ = (is_still || is_linear) && self.job.may_alter(track);
            if is_still && rest == first || may_differ && trial.hold(rest) {
                return Some(None);
            }
        }
        if is_still || !is_linear {
            return None;
        }
        if trial.hold(first) {
            return Some(Some(lossless::held(track)));
        }
        let kept = trial.thin(self.job.storage.most_keys_worth_thinning(track), played)?;
        Some(Some(spans::keep(track, &kept)))
    }
}

/// Writes to `both` the balls that hold `outer`, and `inner` as `pose` places it.
#[inline(always)]
fn enclose<S: Simd>(
    simd: S,
    outer: &Table<4>,
    inner: &Table<4>,
    Pose([translation, rotation, scale]): &Pose,
    rows: usize,
    both: &mut Table<4>,
) {
    for row in blocks::<S>(rows) {
        let (outer, inner) = (Quaternion(outer.get(simd, row)), Quaternion(inner.get(simd, row)));
        let scale = Quaternion(scale.get(simd, row)).xyz();
        let turned = Quaternion(rotation.get(simd, row)).rotate(inner.xyz().scaled(scale));
        let step = Quaternion(translation.get(simd, row)).xyz() + turned - outer.xyz();
        let (gap, radius) = (step.length(), inner.0[3] * scale.largest());
        let growth = (gap + radius - outer.0[3]) * 0.5;
        let share = (growth / (gap + 1e-30)).max(gap.constant(0.0)).min(gap.constant(1.0));
        let [x, y, z] = (outer.xyz() + step * share).0;
        both.set(row, [x, y, z, (outer.0[3] + growth).max(outer.0[3]).max(radius)]);
    }
}

/// Writes the `drift` that a part gets from the one `above` it, and its `levers`.
#[inline(always)]
fn inherit<S: Simd>(
    simd: S,
    above: &Table<8>,
    balls: &Table<4>,
    Pose([translation, rotation, scale]): &Pose,
    rows: usize,
    drift: &mut Table<8>,
    levers: &mut Table<5>,
) {
    for row in blocks::<S>(rows) {
        let above = Drift::from_columns(above.get(simd, row));
        let rotation = Quaternion(rotation.get(simd, row));
        let offset = Quaternion(translation.get(simd, row)).xyz() * above.scale;
        let shift = rotation.rotate_back(above.shift + above.turn.cross(offset));
        drift.set(row, Drift { shift, turn: rotation.rotate_back(above.turn), ..above }.columns());

        let ball = Quaternion(balls.get(simd, row)) * above.scale;
        let scale = Quaternion(scale.get(simd, row)).xyz();
        let [x, y, z] = ball.xyz().scaled(scale).0;
        levers.set(row, [x, y, z, ball.0[3] * scale.largest(), ball.xyz().length() + ball.0[3]]);
    }
}

/// Makes the drift of a part the one that its children see.
#[inline(always)]
fn apply_scale<S: Simd>(simd: S, scale: &Table<4>, rows: usize, drifts: &mut Table<8>) {
    for row in blocks::<S>(rows) {
        let mut drift = Drift::from_columns(drifts.get(simd, row));
        let [x, y, z, _] = scale.get(simd, row);
        let signs = Vector([x.sign(), y.sign(), z.sign()]);
        drift.scale = drift.scale * Vector([x, y, z]).largest();
        drift.shift = drift.shift.scaled(signs);
        drift.turn = drift.turn.scaled(signs) * (signs.0[0] * signs.0[1] * signs.0[2]);
        drifts.set(row, drift.columns());
    }
}
