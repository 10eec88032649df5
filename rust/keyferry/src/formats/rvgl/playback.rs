//! How the game plays an animation, as far as released tracks show. Every guess about motion is
//! here.
//!
//! A bone moves like a turtle: each step adds to the last, along and about the bone's own axes as
//! they stand when the keyframe begins. Poses come out in glTF's axes and metres.

use glam::DVec3;

use super::animation::{Animation, Move, Step};
use super::guesses::EASINGS;
use crate::rig::Isometry;
use crate::scene::axes::Axes;
use crate::scene::{Easing, Playback, Pose, turn_about};

/// From the game's space (X right, Y down, Z forward) to glTF's: a half turn about X.
pub(super) fn gltf_from_game(metres_per_unit: f64) -> Axes {
    Axes::new([DVec3::X, DVec3::NEG_Y, DVec3::NEG_Z], metres_per_unit)
}

/// One bone in one keyframe.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leg {
    /// In the parent's space, as the keyframe begins.
    pub(super) start: Isometry,
    /// In the parent's space.
    pub(super) slide: DVec3,
    /// Unit length, in the bone's space.
    pub(super) axis: DVec3,
    /// By the right-hand rule.
    pub(super) radians: f64,
    pub(super) visible: bool,
}

impl Leg {
    pub(super) fn new(start: Isometry, motion: &Move, axes: &Axes) -> Self {
        // The game's positive angles turn by the left-hand rule.
        let turn = axes
            .direction(motion.axis)
            .try_normalize()
            .map(|axis| (axis, -motion.degrees.to_radians()));
        let (axis, radians) = turn.unwrap_or((DVec3::Y, 0.0));
        Self {
            start,
            slide: start.rotation * axes.point(motion.translation),
            axis,
            radians,
            visible: true,
        }
    }

    /// The pose after a share of the way.
    #[inline]
    pub(super) fn at(&self, share: f64) -> Isometry {
        let rotation = self.start.rotation * turn_about(self.axis, self.radians * share);
        Isometry { translation: self.start.translation + self.slide * share, rotation }
    }

    pub(super) fn moves(&self) -> bool {
        self.slide != DVec3::ZERO || self.radians != 0.0
    }
}

/// One forward pass of an animation. Bones are counted by their place in [`Animation::bones`].
#[derive(Clone, Debug)]
pub(super) struct Performance {
    /// When each keyframe begins, and then when the last one ends.
    pub(super) key_times: Vec<f64>,
    pub(super) easings: Vec<Easing>,
    pub(super) parents: Vec<Option<usize>>,
    /// Per bone, a leg for each keyframe and a still one after the last.
    pub(super) legs: Vec<Vec<Leg>>,
}

impl Performance {
    pub(super) fn new(animation: &Animation, axes: &Axes) -> Self {
        let legs = animation.bones.iter().map(|bone| {
            let mut pose = Leg::new(Isometry::IDENTITY, &bone.offset, axes).at(1.0);
            let mut visible = true;
            let steps = animation
                .keyframes
                .iter()
                .map(|keyframe| keyframe.steps.iter().find(|step| step.bone == bone.id));
            let leg = |step: Option<&Step>| {
                visible = step.and_then(|step| step.visible).unwrap_or(visible);
                let leg = Leg {
                    visible,
                    ..Leg::new(pose, &step.map_or_else(Move::default, |step| step.motion), axes)
                };
                pose = leg.at(1.0);
                leg
            };
            steps.chain([None]).map(leg).collect()
        });
        let place = |id: usize| animation.bones.iter().position(|bone| bone.id == id);
        Self {
            key_times: animation.key_times(),
            easings: animation.keyframes.iter().map(|keyframe| EASINGS[keyframe.kind]).collect(),
            parents: animation
                .bones
                .iter()
                .map(|bone| place(bone.parent).filter(|_| bone.id > 0))
                .collect(),
            legs: legs.collect(),
        }
    }

    pub(super) fn duration(&self) -> f64 {
        self.key_times[self.key_times.len() - 1]
    }

    /// From how far each bone's own mesh reaches, how far it and its descendants' can.
    pub(super) fn reaches(&self, mut radii: Vec<f64>) -> Vec<f64> {
        for (bone, parent) in self
            .parents
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(bone, parent)| Some((bone, (*parent)?)))
        {
            // An overshoot goes a tenth past both ends.
            let farthest = |leg: &Leg| {
                leg.at(-0.11).translation.length().max(leg.at(1.11).translation.length())
            };
            radii[parent] = radii[parent]
                .max(self.legs[bone].iter().map(farthest).fold(0.0, f64::max) + radii[bone]);
        }
        radii
    }

    /// The leg that plays at a time, and the share of it done. A keyframe of no length is over as
    /// it begins.
    fn locate(&self, time: f64) -> (usize, f64) {
        let leg = self.key_times.partition_point(|&start| start <= time).saturating_sub(1);
        let share = |end: &f64| {
            self.easings[leg].apply((time - self.key_times[leg]) / (end - self.key_times[leg]))
        };
        (leg, self.key_times.get(leg + 1).map_or(0.0, share))
    }

    /// A bone's pose in its parent's space.
    pub(super) fn local(&self, bone: usize, time: f64) -> Isometry {
        let (leg, share) = self.locate(time);
        self.legs[bone][leg].at(share)
    }
}

/// An animation where the track places it.
pub(super) struct Placed {
    pub(super) performance: Performance,
    pub(super) placement: Isometry,
}

impl Playback for Placed {
    fn pose(&self, time: f64, pose: &mut Pose) {
        pose.world.clear();
        pose.visible.clear();
        let (placement, (leg, share)) = (self.placement.to_affine(), self.performance.locate(time));
        for (legs, parent) in self.performance.legs.iter().zip(&self.performance.parents) {
            pose.world.push(
                parent.map_or(placement, |parent| pose.world[parent])
                    * legs[leg].at(share).to_affine(),
            );
            // Hiding a bone does not hide its children.
            pose.visible.push(legs[leg].visible);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Diagnostics;
    use crate::formats::rvgl::syntax;
    use crate::text::Text;

    /// Worked out by hand: a quarter turn to the right while going forward, then a step along the
    /// new heading.
    #[test]
    fn steps_follow_the_bones_own_axes_and_turn_left_handed() {
        let text = "ANIMATION { BONE { BoneID 0 OffsetTranslation 0 -100 0 } BONE { BoneID 1 \
                    OffsetTranslation 0 0 50 }
            KEYFRAME { FrameNr 0 Time 2 BONE { BoneID 0 Translation 0 0 200 RotationAmount 90 } }
            KEYFRAME { FrameNr 1 Time 1 BONE { BoneID 0 Translation 0 0 100 RotationAxis 7 0 0 \
                    RotationAmount 30 } } }";
        let document =
            syntax::parse(&Text::decode("", text.as_bytes()), &mut Diagnostics::default()).unwrap();
        let performance = Performance::new(document.slots()[&0], &gltf_from_game(0.01));
        let (object, mut pose) =
            (Placed { performance, placement: Isometry::IDENTITY }, Pose::default());
        for (time, tip) in [
            (0.0, [0.0, 1.0, -0.5]),
            (1.0, [0.35355, 1.0, -1.35355]),
            (2.0, [0.5, 1.0, -2.0]),
            (3.0, [1.43301, 0.75, -2.0]),
        ] {
            object.pose(time, &mut pose);
            assert!(
                pose.world[1].translation.abs_diff_eq(tip.into(), 1e-5),
                "{} at {time}",
                pose.world[1].translation
            );
        }
    }
}
