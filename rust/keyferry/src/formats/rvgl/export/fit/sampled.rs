//! Sampled bones, laid out for the search, and the step that takes a bone from one sample to
//! another.

use std::f64::consts::{PI, TAU};

use glam::{DQuat, DVec3};

use crate::rig::{Isometry, Series};
use crate::scene::shortest_turn;

/// One rigid part to be fitted.
#[derive(Clone, Debug)]
pub(crate) struct Bone {
    /// An earlier bone; `None` for the world.
    pub(crate) parent: Option<usize>,
    /// How far its farthest vertex lies from its origin, in metres.
    pub(crate) radius: f64,
    pub(crate) world: Series<Isometry>,
    /// A hidden bone may be anywhere. Visibility changes only at knots.
    pub(crate) visible: Series<bool>,
}

/// Where a bone is at a sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct State {
    pub(super) local: Isometry,
    /// The sum of all the small turns so far, in the bone's own axes. Unlike a rotation it counts
    /// whole turns.
    pub(super) turned: DVec3,
}

/// Bones over time.
#[derive(Debug)]
pub(crate) struct SampledBones {
    /// In seconds, rising.
    pub(crate) times: Vec<f64>,
    /// Samples at which a keyframe must begin or end, the first and last among them.
    pub(crate) knots: Vec<usize>,
    pub(crate) bones: Vec<Bone>,
    /// How far from each bone its vertices and its descendants' can lie, in metres.
    pub(crate) reaches: Vec<f64>,
    /// All bones at the first sample, then all at the second, and so on.
    states: Vec<State>,
}

impl SampledBones {
    pub(crate) fn new(times: Vec<f64>, knots: Vec<usize>, bones: Vec<Bone>) -> Self {
        let mut states: Vec<State> = Vec::with_capacity(times.len() * bones.len());
        let mut offsets = vec![0.0; bones.len()];
        for sample in 0..times.len() {
            for (bone, offset) in bones.iter().zip(&mut offsets) {
                let world = bone.world[sample];
                let local = bone
                    .parent
                    .map_or(world, |parent| bones[parent].world[sample].inverse() * world);
                let before = states.len().checked_sub(bones.len()).map(|before| states[before]);
                let turned = before.map_or(DVec3::ZERO, |before| {
                    before.turned + shortest_turn(before.local.rotation, local.rotation)
                });
                *offset = local.translation.length_squared().max(*offset);
                states.push(State { local, turned });
            }
        }
        let mut reaches: Vec<f64> = bones.iter().map(|bone| bone.radius).collect();
        for (index, parent) in
            bones.iter().enumerate().rev().filter_map(|(index, bone)| Some((index, bone.parent?)))
        {
            reaches[parent] = reaches[parent].max(offsets[index].sqrt() + reaches[index]);
        }
        Self { times, knots, bones, reaches, states }
    }

    #[inline]
    pub(super) fn state(&self, bone: usize, sample: usize) -> &State {
        &self.states[sample * self.bones.len() + bone]
    }

    /// A bone's pose in its parent's space.
    pub(crate) fn local(&self, bone: usize, sample: usize) -> Isometry {
        self.state(bone, sample).local
    }

    /// The turn, as axis times radians in the bone's own axes, that follows the bone between two
    /// samples.
    ///
    /// It starts at the rotation `start`, which is the bone's at `from` or a rounded form of it,
    /// and makes up the difference where it can. It may miss the end by `slack` metres if that
    /// keeps its axis true.
    #[inline]
    pub(crate) fn turn(
        &self,
        bone: usize,
        start: DQuat,
        from: usize,
        to: usize,
        slack: f64,
    ) -> DVec3 {
        let (end, summed) = (
            self.state(bone, to).local.rotation,
            self.state(bone, to).turned - self.state(bone, from).turned,
        );
        let direct = shortest_turn(start, end);
        if summed.length_squared() < (0.9 * PI).powi(2) {
            return direct;
        }
        // After whole turns the two ends say nothing about the axis, so the sum is tried first.
        let miss = shortest_turn(start * DQuat::from_scaled_axis(summed), end).length();
        let Some(axis) = direct.try_normalize().filter(|_| miss * self.reaches[bone] > slack)
        else {
            return summed;
        };
        let landing = direct + axis * TAU * ((summed.dot(axis) - direct.length()) / TAU).round();
        let tilt = 2.0 * landing.normalize_or_zero().distance(summed.normalize());
        if tilt < 4.0 * miss { landing } else { summed }
    }
}
