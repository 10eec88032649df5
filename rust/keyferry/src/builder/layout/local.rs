//! A run of world matrices as poses in a frame: continuous through mirrors, zero scales and shear.

use std::ops::Range;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::at;
use crate::scene::Transform;

/// Relative error of an axis of a single-precision matrix that went through a host's chain of
/// products.
const AXIS_NOISE: f64 = 2e-6;
/// Relative error of a single-precision position.
const POSITION_NOISE: f64 = 1.5e-7;
/// A matrix that is rebuilt this closely, relative to its size, has no shear.
const REBUILT: f64 = 2e-5;
/// An axis this much shorter than the frame's longest has collapsed.
const COLLAPSED: f64 = 1e-6;

/// A pose, and how much of it is rounding. The noise is infinite where the matrices say nothing.
#[derive(Clone, Copy, Debug)]
pub(in crate::builder) struct Local {
    pub(in crate::builder) pose: Transform,
    pub(in crate::builder) translation_noise: DVec3,
    /// In radians.
    pub(in crate::builder) rotation_noise: f64,
    pub(in crate::builder) scale_noise: f64,
}

/// The poses of one node, moment by moment.
pub(super) struct Poses {
    pub(super) outer: Vec<Local>,
    /// Empty without shear; else the rotation of a second node inside the first.
    pub(super) inner: Vec<DQuat>,
}

impl Poses {
    pub(super) fn keeps_scale(&self) -> bool {
        let mut known = self.outer.iter().filter(|local| local.scale_noise.is_finite());
        let Some(first) = known.next() else { return true };
        known.all(|local| {
            local.pose.scale.abs_diff_eq(first.pose.scale, local.scale_noise + first.scale_noise)
        })
    }
}

/// Where a node must be.
pub(super) struct Problem<'a> {
    pub(super) world: &'a [DAffine3],
    /// The stretches of `world` that are continuous in time.
    pub(super) runs: &'a [Range<usize>],
    /// The local matrix to assume where a collapsed frame hides it.
    pub(super) guess: DAffine3,
    /// The rest pose, if the host stated it in parts.
    pub(super) stated: Option<Transform>,
    /// Of the model, in metres.
    pub(super) size: f64,
}

impl Problem<'_> {
    /// The poses in `frames`, or `None` if they do not give the world matrices back.
    pub(super) fn solve(&self, frames: &[DAffine3], shear: bool) -> Option<Poses> {
        self.poses(frames, shear, true)
    }

    /// The nearest that `frames` allows.
    pub(super) fn approximate(&self, frames: &[DAffine3]) -> Poses {
        self.poses(frames, true, false).expect("only exact poses can fail")
    }

    fn poses(&self, frames: &[DAffine3], shear: bool, exact: bool) -> Option<Poses> {
        let floor =
            COLLAPSED * frames.iter().map(|frame| longest(&frame.matrix3)).fold(1e-30, f64::max);
        let mut poses = Poses { outer: Vec::with_capacity(self.world.len()), inner: Vec::new() };
        let mut rest = (self.stated.unwrap_or_default(), DQuat::IDENTITY);
        for run in self.runs.iter().filter(|run| run.end <= self.world.len()) {
            let mut local = self.opening(run, frames, floor);
            let mut state = split(&local, &rest, shear);
            for moment in run.clone() {
                let (frame, world) = (at(frames, moment), &self.world[moment]);
                let gain;
                (local, gain) = relative(frame, world, &local, floor);
                state = split(&local, &state, shear);
                let (pose, inner) = (state.0, shear.then_some(state.1));
                if exact && !self.rebuilds(frame, world, &pose, inner, floor) {
                    return None;
                }
                poses.outer.push(self.with_noise(pose, frame, world, gain));
                poses.inner.extend(inner);
            }
            if run.start == 0 {
                rest = state;
            }
        }
        let tidy = |scale: f64| {
            if (scale.abs() - 1.0).abs() < AXIS_NOISE { scale.signum() } else { scale }
        };
        poses.outer[0].pose.scale = poses.outer[0].pose.scale.map(tidy);
        Some(poses)
    }

    /// The local matrix from which a run starts. What begins at scale 0 begins as it is when it
    /// first shows, so that it need not swing round.
    fn opening(&self, run: &Range<usize>, frames: &[DAffine3], floor: f64) -> DAffine3 {
        if run.start == 0 && self.stated.is_some() {
            return self.guess;
        }
        let shows = |&moment: &usize| self.world[moment].matrix3.determinant() != 0.0;
        match run.clone().chain(0..self.world.len()).find(shows) {
            Some(first) => relative(at(frames, first), &self.world[first], &self.guess, floor).0,
            None => self.guess,
        }
    }

    /// How far rounding may have moved a node, in metres.
    fn blur(&self, frame: &DAffine3, world: &DAffine3) -> f64 {
        POSITION_NOISE * (world.translation.length() + frame.translation.length())
            + AXIS_NOISE * self.size / 2.0
    }

    /// Whether `pose`, with the rotation `inner` inside it, takes `frame` to `world`.
    fn rebuilds(
        &self,
        frame: &DAffine3,
        world: &DAffine3,
        pose: &Transform,
        inner: Option<DQuat>,
        floor: f64,
    ) -> bool {
        let pose = pose.to_affine();
        let rebuilt = *frame * inner.map_or(pose, |inner| pose * DAffine3::from_quat(inner));
        let apart = longest(&(rebuilt.matrix3 - world.matrix3));
        let astray = rebuilt.translation.distance(world.translation);
        let is_bent = apart > REBUILT * longest(&world.matrix3) + floor * 1e-3;
        let is_moved = astray > 10.0 * self.blur(frame, world) + 1e-9;
        !is_bent && !is_moved
    }

    /// `gain` is how many local units a metre comes to along each axis.
    fn with_noise(
        &self,
        pose: Transform,
        frame: &DAffine3,
        world: &DAffine3,
        gain: DVec3,
    ) -> Local {
        let noise = AXIS_NOISE * (gain.max_element() * longest(&frame.matrix3)).min(50.0);
        let unless = |hidden: bool, noise: f64| if hidden { f64::INFINITY } else { noise };
        let is_gone = gain.min_element().is_infinite();
        Local {
            pose,
            translation_noise: gain * self.blur(frame, world).max(1e-12),
            rotation_noise: unless(is_gone || world.matrix3 == DMat3::ZERO, noise),
            scale_noise: unless(is_gone, noise * pose.scale.abs().max_element()),
        }
    }
}

fn lengths(matrix: &DMat3) -> DVec3 {
    DVec3::new(matrix.x_axis.length(), matrix.y_axis.length(), matrix.z_axis.length())
}

fn longest(matrix: &DMat3) -> f64 {
    matrix
        .x_axis
        .length_squared()
        .max(matrix.y_axis.length_squared())
        .max(matrix.z_axis.length_squared())
        .sqrt()
}

/// `world` in the space of `frame`, and how many local units a metre comes to along each axis.
/// What a collapsed frame hides is taken from `guess`.
fn relative(frame: &DAffine3, world: &DAffine3, guess: &DAffine3, floor: f64) -> (DAffine3, DVec3) {
    if frame.matrix3.determinant() != 0.0 {
        let inverse = frame.inverse();
        let gain = lengths(&inverse.matrix3.transpose());
        if gain.max_element() * floor < 1.0 {
            return (inverse * *world, gain);
        }
    }
    // Damped least squares: exact along the axes that are left, and no change along the others.
    let across = frame.matrix3.transpose();
    let inverse =
        (across * frame.matrix3 + DMat3::IDENTITY * (100.0 * floor).powi(2)).inverse() * across;
    let (mut local, axes) = (*guess, lengths(&frame.matrix3));
    for _ in 0..if inverse.is_finite() { 2 } else { 0 } {
        let reached = *frame * local;
        local.matrix3 += inverse * (world.matrix3 - reached.matrix3);
        local.translation += inverse * (world.translation - reached.translation);
    }
    (local, axes.map(|length| if length > floor { 1.0 / length } else { f64::INFINITY }))
}

/// Splits a matrix into a pose and, with `shear`, a rotation inside it, staying near `previous`.
fn split(matrix: &DAffine3, previous: &(Transform, DQuat), shear: bool) -> (Transform, DQuat) {
    let &(outer, inner) = previous;
    if !shear {
        return (unsheared(matrix, &outer), inner);
    }
    let fits = |(outer, inner): &(Transform, DQuat)| {
        let rebuilt = outer.to_affine().matrix3 * DMat3::from_quat(*inner);
        longest(&(rebuilt - matrix.matrix3)) <= 2.0 * AXIS_NOISE * longest(&matrix.matrix3)
    };
    // Mostly only one of the two turns. Keeping the other is exact however far it has turned.
    let turned_outside =
        (unsheared(&(*matrix * DAffine3::from_quat(inner.conjugate())), &outer), inner);
    if fits(&turned_outside) {
        return turned_outside;
    }
    let moved = Transform { translation: matrix.translation, ..outer };
    let turn = Transform::from_affine_near(
        &(moved.to_affine().inverse() * *matrix),
        &Transform::rigid(DVec3::ZERO, inner),
    );
    if fits(&(moved, turn.rotation)) {
        return (moved, turn.rotation);
    }
    untwisted(Transform::from_sheared(matrix, previous), outer.rotation)
}

/// Where two scales are equal, any twist about the third axis fits, and rounding would pick it.
/// Take the least.
fn untwisted((mut outer, mut inner): (Transform, DQuat), previous: DQuat) -> (Transform, DQuat) {
    for axis in 0..3 {
        let (a, b) = (outer.scale[(axis + 1) % 3], outer.scale[(axis + 2) % 3]);
        if (a - b).abs() <= REBUILT / 2.0 * a.abs() {
            let back = outer.rotation.conjugate() * previous;
            let twist = DQuat::from_vec4(
                (back.xyz() * DVec3::AXES[axis]).extend(back.w).normalize_or(glam::DVec4::W),
            );
            (outer.rotation, inner) = (outer.rotation * twist, twist.conjugate() * inner);
        }
    }
    (outer, inner)
}

/// When a matrix becomes mirrored, the axes that turned round take the sign, so that the rotation
/// goes on smoothly.
fn unsheared(matrix: &DAffine3, previous: &Transform) -> Transform {
    let mut near = *previous;
    let signs = previous.scale.signum();
    if matrix.matrix3.determinant() * signs.element_product() < 0.0 {
        let kept = |axis: usize| {
            matrix.matrix3.col(axis).normalize_or_zero().dot(previous.rotation * DVec3::AXES[axis])
        };
        let kept = DVec3::from_array([0, 1, 2].map(kept)) * signs;
        let flips =
            DVec3::AXES.map(|axis| DVec3::ONE - 2.0 * axis).into_iter().chain([DVec3::NEG_ONE]);
        near.scale =
            signs * flips.max_by(|a, b| a.dot(kept).total_cmp(&b.dot(kept))).unwrap_or(DVec3::ONE);
    }
    Transform::from_affine_near(matrix, &near)
}
