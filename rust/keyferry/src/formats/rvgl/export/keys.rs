//! Fitted spans as the game's keyframes, in the forms that play the same under every remaining
//! doubt.

use glam::{DQuat, DVec3};

use super::fit::{self, SampledBones, Span};
use super::request::Request;
use super::skeleton::Skeleton;
use crate::formats::rvgl::animation::{
    Animation, Bone, Keyframe, MOST_BONES, MOST_KEYFRAMES, Mode, Move,
};
use crate::formats::rvgl::effects::Effects;
use crate::formats::rvgl::guesses::EASINGS;
use crate::formats::rvgl::playback::Leg;
use crate::rig::{Isometry, Piece, Series};
use crate::scene::Easing;
use crate::schedule::JUMP_SECONDS;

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

/// One slot's animation. Model numbers are those of members, and sound numbers indices into the
/// sounds given.
pub(super) struct SlotAnimation {
    pub(super) animation: Animation,
    /// The members it shows, each with its bone's id.
    pub(super) shown: Vec<(usize, usize)>,
    /// Members that slide and turn in one step because no bone could be spared.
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

    pub(super) fn write(&self, spans: &[Span], sounds: &[String]) -> SlotAnimation {
        // How the game reverses an easing or a change of visibility is unknown, so such a swing is
        // written out.
        let in_doubt = spans.iter().any(|span| span.easing != Easing::Linear)
            || self.motion.bones.iter().any(|bone| !bone.visible.is_constant());
        let swings = self.request.mode() == Mode::PingPong && self.request.import.is_none();
        let is_unfolded = swings && in_doubt && 2 * spans.len() <= MOST_KEYFRAMES;
        let forward = spans.len();
        let spans: Vec<Span> = spans
            .iter()
            .copied()
            .chain(spans.iter().rev().filter(|_| is_unfolded).map(reversed))
            .collect();

        let mut animation =
            Animation { keyframes: self.empty_keyframes(&spans), ..Animation::default() };
        let (mut shown, mut combined, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        let mut spare = MOST_BONES - self.members.len();
        for (bone, &(member, is_shown)) in self.members.iter().enumerate() {
            // Whether a slide uses the axes from before or after the same step's turn is the least
            // certain thing about the game. A carrier that only slides, under a bone
            // that only turns, makes it moot.
            let does_both = self
                .moves(bone, BoneShare::Whole, &spans)
                .1
                .iter()
                .any(|step| step.translation != DVec3::ZERO && step.degrees != 0.0);
            let shares: &[BoneShare] = if does_both && spare > 0 {
                &[BoneShare::Slides, BoneShare::Turns]
            } else {
                &[BoneShare::Whole]
            };
            spare -= shares.len() - 1;
            combined.extend((does_both && shares.len() == 1).then_some(member));
            let mut parent = self.motion.bones[bone].parent.map_or(0, |parent| ids[parent]);
            for &share in shares {
                let (id, (offset, steps)) =
                    (animation.bones.len(), self.moves(bone, share, &spans));
                let model = (is_shown
                    && share != BoneShare::Slides
                    && !self.skeleton.members[member].pieces.is_empty())
                .then_some(member);
                animation.bones.push(Bone { id, model, parent, offset });
                for (keyframe, step) in animation
                    .keyframes
                    .iter_mut()
                    .zip(steps)
                    .filter(|(_, step)| *step != Move::default())
                {
                    keyframe.step(id).motion = step;
                }
                parent = id;
            }
            ids.push(parent);
            if is_shown {
                shown.push((member, parent));
                self.write_visibility(bone, parent, &spans, &mut animation.keyframes);
                self.write_effects(
                    member,
                    parent,
                    &spans[..forward],
                    sounds,
                    &mut animation.keyframes,
                );
            }
        }
        SlotAnimation { animation, shown, combined, is_unfolded }
    }

    /// Keyframes with their times. A clip of one instant still gets one, since the game divides by
    /// the length.
    fn empty_keyframes(&self, spans: &[Span]) -> Vec<Keyframe> {
        // Subtracting rounded times keeps the game's running sum from drifting.
        let time = |sample: usize| rounded(self.motion.times[sample], 0.0);
        let keyframe = |span: &Span| Keyframe {
            time: rounded((time(span.to) - time(span.from)).abs(), 0.0),
            kind: EASINGS.iter().position(|&easing| easing == span.easing).unwrap_or(0),
            steps: Vec::new(),
        };
        if spans.is_empty() {
            vec![Keyframe { time: JUMP_SECONDS, ..Keyframe::default() }]
        } else {
            spans.iter().map(keyframe).collect()
        }
    }

    /// A bone's offset and its step in each span. The game sums the steps, so each one aims from
    /// where the printed numbers have really led, and rounding never adds up.
    fn moves(&self, bone: usize, share: BoneShare, spans: &[Span]) -> (Move, Vec<Move>) {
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
        let rest = motion.local(bone, 0).rotation;
        let offset =
            step(0, &|_| if rest.w < 0.0 { -rest } else { rest }.to_scaled_axis(), rounding);
        let slack = self.request.tolerance / 25.0;
        (
            offset,
            spans
                .iter()
                .map(|span| {
                    step(
                        span.to,
                        &|start| motion.turn(bone, start, span.from, span.to, slack),
                        too_small,
                    )
                })
                .collect(),
        )
    }

    /// A bone that is ever hidden states its visibility in the first keyframe too, as it is unknown
    /// whether a repeat resets it.
    fn write_visibility(&self, bone: usize, id: usize, spans: &[Span], keyframes: &mut [Keyframe]) {
        let visible = &self.motion.bones[bone].visible;
        let mut stated = (*visible == Series::constant(true)).then_some(true);
        for (keyframe, span) in keyframes.iter_mut().zip(spans) {
            let now = visible[span.from.min(span.to)];
            if stated.replace(now) != Some(now) {
                keyframe.step(id).visible = Some(now);
            }
        }
    }

    /// The first keyframe switches off what starts later, for the same reason, and is all that
    /// plays while waiting for a trigger.
    fn write_effects(
        &self,
        member: usize,
        id: usize,
        spans: &[Span],
        sounds: &[String],
        keyframes: &mut [Keyframe],
    ) {
        let earliest = usize::from(self.request.needs_trigger()).min(keyframes.len() - 1);
        let mut used = Effects::default();
        for effect in self
            .request
            .effects
            .iter()
            .filter(|effect| Some(effect.node) == self.skeleton.members[member].node)
        {
            let begun =
                spans.partition_point(|span| self.motion.times[span.from] <= effect.time + 1e-4);
            let effects =
                effect.effects.renamed(|name| sounds.iter().position(|sound| sound == name));
            used.overlay(effects.clone());
            keyframes[begun.saturating_sub(1).max(earliest)].step(id).effects.overlay(effects);
        }
        if !used.is_empty() {
            keyframes[0].step(id).effects.switch_off(&used);
        }
    }
}

fn reversed(span: &Span) -> Span {
    let easing = match span.easing {
        Easing::QuadraticIn => Easing::QuadraticOut,
        Easing::QuadraticOut => Easing::QuadraticIn,
        symmetric => symmetric,
    };
    Span { from: span.to, to: span.from, easing }
}

/// To the fewest decimal places that stay within `slack`, and six at most.
fn rounded(number: f64, slack: f64) -> f64 {
    let to = |places: i32| (number * 10.0_f64.powi(places)).round() / 10.0_f64.powi(places) + 0.0;
    (0..MOST_PLACES)
        .map(to)
        .find(|near| (near - number).abs() <= slack)
        .unwrap_or_else(|| to(MOST_PLACES))
}
