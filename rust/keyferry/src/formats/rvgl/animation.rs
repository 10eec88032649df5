//! What `custom_animations.txt` says, as plain data in the game's axes, units and degrees.

use std::collections::BTreeMap;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::effects::Effects;

pub(super) const MOST_SLOTS: usize = 256;
pub(super) const MOST_BONES: usize = 16;
pub(super) const MOST_KEYFRAMES: usize = 256;
/// Of models, and of sounds.
pub(super) const MOST_ASSETS: usize = 64;

/// The two kinds of file that an animation refers to by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Model,
    Sound,
}

/// Names of models and sounds, without extension, by their number.
pub(super) type Assets = BTreeMap<(Kind, usize), String>;

/// What happens after the last keyframe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    /// Start again from the first pose.
    #[default]
    Loop,
    /// Hold the last pose.
    Once,
    /// Play backwards, then forwards again.
    PingPong,
}

impl Mode {
    /// By the number that the file gives.
    pub(super) const ALL: [Self; 3] = [Self::Loop, Self::Once, Self::PingPong];
}

/// One `ANIMATION` block.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Animation {
    pub(super) slot: usize,
    pub(super) name: Option<String>,
    pub(super) mode: Mode,
    pub(super) needs_trigger: bool,
    pub(super) trigger_once: bool,
    pub(super) pre_countdown: bool,
    /// By rising id, starting with bone 0.
    pub(super) bones: Vec<Bone>,
    pub(super) keyframes: Vec<Keyframe>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Bone {
    pub(super) id: usize,
    pub(super) model: Option<usize>,
    /// A smaller id; 0 for bone 0 itself.
    pub(super) parent: usize,
    /// The rest pose in the parent's frame.
    pub(super) offset: Move,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Keyframe {
    /// How long it lasts, in seconds.
    pub(super) time: f64,
    /// Index into [`EASINGS`](super::guesses::EASINGS).
    pub(super) kind: usize,
    /// By rising bone id. A bone without one holds still.
    pub(super) steps: Vec<Step>,
}

/// What one bone does in one keyframe.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Step {
    pub(super) bone: usize,
    /// Takes effect as the keyframe begins, and lasts until it is set again.
    pub(super) visible: Option<bool>,
    /// Along and about the bone's own axes, as they stand when the keyframe begins.
    pub(super) motion: Move,
    pub(super) effects: Effects<Option<usize>>,
}

/// A slide and a turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    pub(super) translation: DVec3,
    /// Of any length; none means no turn.
    pub(super) axis: DVec3,
    /// By the left-hand rule, of any size.
    pub(super) degrees: f64,
}

impl Default for Move {
    fn default() -> Self {
        Self { translation: DVec3::ZERO, axis: DVec3::NEG_Y, degrees: 0.0 }
    }
}

impl Animation {
    /// When each keyframe begins, and then when the last one ends.
    pub(super) fn key_times(&self) -> Vec<f64> {
        let ends = self.keyframes.iter().scan(0.0, |time, keyframe| {
            *time += keyframe.time;
            Some(*time)
        });
        [0.0].into_iter().chain(ends).collect()
    }

    /// A bone's steps, each with the index of its keyframe.
    pub(super) fn steps_of(&self, bone: usize) -> impl Iterator<Item = (usize, &Step)> {
        let step = move |(index, keyframe): (usize, &'_ Keyframe)| {
            Some((index, keyframe.steps.iter().position(|step| step.bone == bone)?))
        };
        self.keyframes
            .iter()
            .enumerate()
            .filter_map(step)
            .map(|(index, step)| (index, &self.keyframes[index].steps[step]))
    }

    /// Every model and sound number it uses, to be read or changed.
    pub(super) fn references(&mut self) -> impl Iterator<Item = (Kind, &mut usize)> {
        let models =
            self.bones.iter_mut().filter_map(|bone| Some((Kind::Model, bone.model.as_mut()?)));
        let steps = self.keyframes.iter_mut().flat_map(|keyframe| &mut keyframe.steps);
        models.chain(steps.filter_map(|step| {
            Some((Kind::Sound, step.effects.sound.as_mut()?.name.as_mut()?.as_mut()?))
        }))
    }

    /// The models and sounds it uses.
    pub(super) fn used(&self) -> impl Iterator<Item = (Kind, usize)> {
        let models = self.bones.iter().filter_map(|bone| Some((Kind::Model, bone.model?)));
        let sounds = self.steps().filter_map(|step| step.effects.sound.as_ref()?.name?);
        models.chain(sounds.map(|sound| (Kind::Sound, sound)))
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.keyframes.iter().flat_map(|keyframe| &keyframe.steps)
    }
}

impl Keyframe {
    /// A bone's step, added if it has none yet.
    pub(super) fn step(&mut self, bone: usize) -> &mut Step {
        let index =
            self.steps.binary_search_by_key(&bone, |step| step.bone).unwrap_or_else(|index| {
                self.steps.insert(index, Step { bone, ..Step::default() });
                index
            });
        &mut self.steps[index]
    }
}
