//! Fitted spans as the game's keyframes, in the forms that play the same under every remaining
//! doubt.

use glam::{DQuat, DVec3};

use super::fit::{self, SampledBones, Span};
use super::handover::{self, Run, Stretch};
use super::request::Request;
use super::skeleton::Skeleton;
use crate::formats::rvgl::animation::{
    Animation, Bone, Keyframe, MOST_BONES, MOST_KEYFRAMES, Mode, Move,
};
use crate::formats::rvgl::effects::Effects;
use crate::formats::rvgl::playback::Leg;
use crate::rig::{Isometry, Piece, Series};
use crate::scene::{Easing, shortest_turn};

/// Share of the tolerance below which a step is not written. The next one makes up for it.
const TOO_SMALL: f64 = 0.004;
/// Metres that may be given up so that a number prints as 90 and not as 89.999997.
const ROUNDING: f64 = 2e-6;
const MOST_PLACES: i32 = 6;

/// The members of one slot, ready to be fitted.
pub(super) struct SlotWriter<'a> {
    request: &'a Request<'a>,
    skeleton: &'a Skeleton,
    /// Each with whether this slot shows it.
    members: &'a [(usize, bool)],
    /// In the object's space; its bones are `members`.
    pub(super) motion: SampledBones,
}

/// The animation of one slot's members: one slot, or several that hand over to each other. Model
/// numbers are those of members, and sound numbers indices into the sounds given.
pub(super) struct SlotChain {
    /// All have the same bones and length. Each but the first begins with a keyframe that waits.
    pub(super) slots: Vec<Animation>,
    /// The members it shows, each with its bone's id.
    pub(super) shown: Vec<(usize, usize)>,
    /// Members that slide and turn in one step because they cannot have two bones.
    pub(super) combined: Vec<usize>,
    /// Whether it plays forwards and then backwards, in place of the game's own mode for that.
    pub(super) is_unfolded: bool,
}

/// Which of a member's motion a bone makes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BoneShare {
    Whole,
    Slides,
    Turns,
}

impl<'a> SlotWriter<'a> {
    pub(super) fn new(
        request: &'a Request<'a>,
        skeleton: &'a Skeleton,
        members: &'a [(usize, bool)],
    ) -> Self {
        let (count, from_world) = (skeleton.samples.len(), request.placement.inverse());
        let bone = |&(index, shown): &(usize, bool)| {
            let member = &skeleton.members[index];
            let farthest = member
                .pieces
                .iter()
                .filter(|_| shown)
                .flat_map(Piece::points)
                .map(|point| point.length())
                .reduce(f64::max);
            fit::Bone {
                parent: members.iter().position(|&(other, _)| Some(other) == member.parent),
                radius: farthest.unwrap_or(request.shell),
                world: match from_world == Isometry::IDENTITY {
                    true => member.world.clone(),
                    false => (0..count).map(|k| from_world * member.world[k]).collect(),
                },
                visible: if shown { member.visible.clone() } else { Series::constant(true) },
            }
        };
        let bones: Vec<fit::Bone> = members.iter().map(bone).collect();
        let is_knot = |&k: &usize| {
            k == 0
                || k == count - 1
                || skeleton.samples[k].is_knot
                || bones.iter().any(|bone| bone.visible[k] != bone.visible[k - 1])
        };
        let (times, knots) = (
            skeleton.samples.iter().map(|sample| sample.time).collect(),
            (0..count).filter(is_knot).collect(),
        );
        Self { request, skeleton, members, motion: SampledBones::new(times, knots, bones) }
    }

    pub(super) fn write(&self, spans: &[Span], sounds: &[String]) -> SlotChain {
        // How the game reverses an easing or a change of visibility is unknown, so such a swing is
        // written out. Handing over is a change of visibility too.
        let in_doubt = spans.len() > MOST_KEYFRAMES
            || spans.iter().any(|span| span.easing != Easing::Linear)
            || self.motion.bones.iter().any(|bone| !bone.visible.is_constant());
        let swings = self.request.mode() == Mode::PingPong && self.request.import.is_none();
        let is_unfolded = swings && in_doubt;
        let stretches = handover::stretches(spans, &self.motion.times, is_unfolded);
        let runs = handover::runs(&stretches);
        let (shares, combined) = self.share_out(&stretches, runs.len() > 1);

        let mut ids = Vec::new();
        let mut bones = Vec::new();
        for (bone, &(member, is_shown)) in self.members.iter().enumerate() {
            let mut parent = self.motion.bones[bone].parent.map_or(0, |parent| ids[parent]);
            for &share in shares[bone] {
                let has_model = is_shown
                    && share != BoneShare::Slides
                    && !self.skeleton.members[member].pieces.is_empty();
                let id = bones.len();
                let model = has_model.then_some(member);
                bones.push((bone, share, Bone { id, model, parent, offset: Move::default() }));
                parent = id;
            }
            ids.push(parent);
        }
        let shown = || (0..self.members.len()).filter(|&bone| self.members[bone].1);

        let slot = |run: &Run| {
            let mut animation =
                Animation { keyframes: run.empty_keyframes(), ..Animation::default() };
            for (bone, share, written) in &bones {
                let (offset, steps) = self.moves(*bone, *share, &run.stretches);
                animation.bones.push(Bone { offset, ..written.clone() });
                for (keyframe, step) in animation.keyframes.iter_mut().zip(steps) {
                    if step != Move::default() {
                        keyframe.step(written.id).motion = step;
                    }
                }
            }
            for bone in shown() {
                self.write_visibility(bone, ids[bone], run, &mut animation.keyframes);
                let changes = self.effects(self.members[bone].0, spans, sounds);
                run.write_effects(ids[bone], changes, &mut animation.keyframes);
            }
            animation
        };
        SlotChain {
            slots: runs.iter().map(slot).collect(),
            shown: shown().map(|bone| (self.members[bone].0, ids[bone])).collect(),
            combined,
            is_unfolded,
        }
    }

    /// The bones that each member gets, and the members that must slide and turn with one.
    ///
    /// Whether a slide uses the axes from before or after the same step's turn is the least certain
    /// thing about the game. A carrier that only slides, under a bone that only turns, makes it
    /// moot.
    fn share_out(
        &self,
        stretches: &[Stretch],
        hands_over: bool,
    ) -> (Vec<&'static [BoneShare]>, Vec<usize>) {
        let mut spare = MOST_BONES - self.members.len();
        let mut shares: Vec<&[BoneShare]> = Vec::new();
        let mut combined = Vec::new();
        for (bone, &(member, _)) in self.members.iter().enumerate() {
            let (_, steps) = self.moves(bone, BoneShare::Whole, stretches);
            let slides = |step: &Move| step.translation != DVec3::ZERO;
            let turns = |step: &Move| step.degrees != 0.0;
            // A slot that has handed over goes back to its start in one step.
            let does_both = match hands_over {
                true => steps.iter().any(slides) && steps.iter().any(turns),
                false => steps.iter().any(|step| slides(step) && turns(step)),
            };
            if does_both && spare > 0 && !self.skeleton.turntables.contains(&member) {
                spare -= 1;
                shares.push(&[BoneShare::Slides, BoneShare::Turns]);
            } else {
                combined.extend(does_both.then_some(member));
                shares.push(&[BoneShare::Whole]);
            }
        }
        (shares, combined)
    }

    /// A bone's offset and its step in each stretch. The game sums the steps, so each one aims from
    /// where the printed numbers have really led, and rounding never adds up.
    fn moves(&self, bone: usize, share: BoneShare, stretches: &[Stretch]) -> (Move, Vec<Move>) {
        let (motion, axes) = (&self.motion, &self.request.axes);
        let (reach, too_small) =
            (motion.reaches[bone].max(1e-9), TOO_SMALL * self.request.tolerance);
        let (game_from_gltf, rounding) = (axes.inverse(), ROUNDING.min(too_small));
        let mut pose = Isometry::IDENTITY;
        let mut step = |target: usize, turn: &dyn Fn(DQuat) -> DVec3, too_small: f64| {
            let (slide, turn) =
                (motion.local(bone, target).translation - pose.translation, turn(pose.rotation));
            let mut step = Move::default();
            if share != BoneShare::Turns && slide.length() > too_small {
                step.translation = game_from_gltf
                    .point(pose.rotation.conjugate() * slide)
                    .map(|units| rounded(units, rounding / axes.unit));
            }
            if share != BoneShare::Slides && turn.length() * reach > too_small {
                // Of the two ways to say a turn, the one whose axis mostly points along a positive
                // direction.
                let axis = game_from_gltf.direction(turn.normalize());
                let sign = axis[axis.abs().max_position()].signum();
                step.axis = (axis * sign)
                    .map(|part| if part.abs() * reach < rounding { 0.0 } else { part })
                    .normalize()
                    .map(|part| rounded(part, 0.0));
                step.degrees =
                    rounded(-sign * turn.length().to_degrees(), (rounding / reach).to_degrees());
            }
            pose = Leg::new(pose, &step, axes).at(1.0);
            step
        };
        let first = stretches.first().map_or(0, |stretch| stretch.span.from);
        let rest = motion.local(bone, first).rotation;
        let rest = if rest.w < 0.0 { -rest } else { rest };
        let offset = step(first, &|_| rest.to_scaled_axis(), rounding);
        let slack = self.request.tolerance / 25.0;
        let steps = stretches.iter().map(|&Stretch { span, is_shown, .. }| {
            let turn = |start: DQuat| match is_shown {
                true => motion.turn(bone, start, span.from, span.to, slack),
                false => shortest_turn(start, motion.local(bone, span.to).rotation),
            };
            step(span.to, &turn, too_small)
        });
        (offset, steps.collect())
    }

    /// A bone that is ever hidden states its visibility in the first keyframe too, as it is unknown
    /// whether a repeat resets it.
    fn write_visibility(&self, bone: usize, id: usize, run: &Run, keyframes: &mut [Keyframe]) {
        let is_bare = self.skeleton.members[self.members[bone].0].pieces.is_empty();
        let visible = &self.motion.bones[bone].visible;
        let shows = |Stretch { span, is_shown, .. }: &Stretch| {
            (*is_shown || is_bare) && visible[span.from.min(span.to)]
        };
        let mut stated = run.stretches.iter().all(shows).then_some(true);
        for (keyframe, now) in keyframes.iter_mut().zip(run.stretches.iter().map(shows)) {
            if stated.replace(now) != Some(now) {
                keyframe.step(id).visible = Some(now);
            }
        }
    }

    /// The changes to a member's effects, each with the span that it begins. The first span is all
    /// that plays while waiting for a trigger, so nothing then begins there.
    fn effects(
        &self,
        member: usize,
        spans: &[Span],
        sounds: &[String],
    ) -> Vec<(usize, Effects<Option<usize>>)> {
        let earliest = usize::from(self.request.needs_trigger()).min(spans.len().saturating_sub(1));
        let node = self.skeleton.members[member].node;
        let own = self.request.effects.iter().filter(|effect| Some(effect.node) == node);
        own.map(|effect| {
            let begun =
                spans.partition_point(|span| self.motion.times[span.from] <= effect.time + 1e-4);
            let effects =
                effect.effects.renamed(|name| sounds.iter().position(|sound| sound == name));
            (begun.saturating_sub(1).max(earliest), effects)
        })
        .collect()
    }
}

/// To the fewest decimal places that stay within `slack`, and six at most.
pub(super) fn rounded(number: f64, slack: f64) -> f64 {
    let to = |places: i32| (number * 10.0_f64.powi(places)).round() / 10.0_f64.powi(places) + 0.0;
    (0..MOST_PLACES)
        .map(to)
        .find(|near| (near - number).abs() <= slack)
        .unwrap_or_else(|| to(MOST_PLACES))
}
