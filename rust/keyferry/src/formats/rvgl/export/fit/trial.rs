//! Tries one keyframe against the samples. The search spends its time here, so it gives up early.

use glam::DVec3;

use super::{Goal, SampledBones, Span};
use crate::rig::Isometry;
use crate::scene::{Easing, turn_about};

/// Where in a keyframe to look first. Irrational shares cannot fall in step with a periodic motion.
const PROBES: [f64; 3] = [0.382, 0.236, 0.764];

/// Seconds by which a rest may have been misjudged.
const NEAR_REST: f64 = 0.0005;

/// One bone's part in the keyframe on trial.
#[derive(Clone, Copy)]
struct Step {
    start: Isometry,
    slide: DVec3,
    axis: DVec3,
    radians: f64,
}

impl Step {
    fn new(motion: &SampledBones, bone: usize, from: usize, to: usize, tolerance: f64) -> Self {
        let (start, end) = (motion.local(bone, from), motion.local(bone, to));
        let (axis, radians) =
            motion.turn(bone, start.rotation, from, to, tolerance / 20.0).normalize_and_length();
        Self { start, slide: end.translation - start.translation, axis, radians }
    }
}

pub(super) struct Trial<'a> {
    motion: &'a SampledBones,
    goal: Goal<'a>,
    /// The samples at the goal's rests, rising.
    rests: Vec<usize>,
    from: usize,
    to: usize,
    /// Worked out when first needed: most trials fail at one bone.
    steps: Vec<Option<Step>>,
    /// The bone that last failed and its ancestors, parents first. It tends to fail the next trial
    /// too.
    culprit: Vec<usize>,
    posed: Vec<Isometry>,
    /// The sample at which a trial last failed after passing its probes. Its neighbours tend to
    /// fail there too.
    witness: usize,
}

impl<'a> Trial<'a> {
    pub(super) fn new(motion: &'a SampledBones, goal: Goal<'a>) -> Self {
        let at_rest = |rest: &f64| {
            let first = |time: f64| motion.times.partition_point(|&sample| sample < time);
            first(rest - NEAR_REST)..first(rest + NEAR_REST)
        };
        let mut rests: Vec<usize> = goal.rests.iter().flat_map(at_rest).collect();
        rests.sort_unstable();
        rests.dedup();
        Self {
            motion,
            goal,
            rests,
            from: 0,
            to: 0,
            steps: vec![None; motion.bones.len()],
            culprit: Vec::new(),
            posed: vec![Isometry::IDENTITY; motion.bones.len()],
            witness: 0,
        }
    }

    pub(super) fn rests(&self) -> &[usize] {
        &self.rests
    }

    /// A keyframe between two samples that keeps every sample within the tolerance, linear if
    /// possible.
    pub(super) fn feasible(&mut self, from: usize, to: usize) -> Option<Span> {
        self.first_easing(from, to, Self::passes_everywhere)
    }

    /// The same, judged by the probes alone.
    pub(super) fn promising(&mut self, from: usize, to: usize) -> Option<Span> {
        self.first_easing(from, to, |_, _| true)
    }

    fn first_easing(
        &mut self,
        from: usize,
        to: usize,
        confirm: fn(&mut Self, Easing) -> bool,
    ) -> Option<Span> {
        self.select(from, to);
        let (tolerance, easings) = (self.goal.tolerance, self.goal.easings);
        let easing = [Easing::Linear].iter().chain(easings).copied().find(|&easing| {
            let mut fails = |sample: usize| self.error(sample, easing, tolerance) > tolerance;
            // Neighbouring samples are joined whatever the error: nothing finer is known.
            to == from + 1 || !suspects(from, to, None).any(&mut fails) && confirm(self, easing)
        });
        easing.map(|easing| Span { from, to, easing })
    }

    fn passes_everywhere(&mut self, easing: Easing) -> bool {
        let (inside, tolerance) = (self.from + 1..=self.to, self.goal.tolerance);
        let mut samples =
            Some(self.witness).filter(|witness| inside.contains(witness)).into_iter().chain(inside);
        let failure = samples.find(|&sample| self.error(sample, easing, tolerance) > tolerance);
        self.witness = failure.unwrap_or(self.witness);
        failure.is_none()
    }

    /// The error at the probes of the best keyframe between two samples.
    pub(super) fn estimate(&mut self, from: usize, to: usize) -> f64 {
        self.select(from, to);
        [Easing::Linear].iter().chain(self.goal.easings).fold(f64::INFINITY, |least, &easing| {
            suspects(from, to, None)
                .map(|sample| self.error(sample, easing, least))
                .fold(0.0, f64::max)
                .min(least)
        })
    }

    /// A sample, up to `end`, beyond which no keyframe from `from` can reach. `guess` is a length
    /// to start looking at.
    pub(super) fn horizon(&mut self, from: usize, guess: usize, end: usize) -> usize {
        let mut length = guess.max(2);
        while from + length < end && !self.hopeless(from, from + length) {
            length += 1 + length / 6;
        }
        // An overshoot backs up for the first quarter of its time, which looks like a detour.
        let patience = if self.goal.easings.contains(&Easing::Overshoot) { 5 } else { 1 };
        end.min(from + length * patience)
    }

    /// Whether the samples up to `to` already rule out every keyframe that goes on past it.
    fn hopeless(&mut self, from: usize, to: usize) -> bool {
        let mut samples = suspects(from, to, Some(self.witness));
        if self.goal.easings.is_empty() {
            // Were they all within the tolerance of some longer line, they would be within twice
            // that of their own chord.
            let limit = 2.0 * self.goal.tolerance;
            self.select(from, to);
            return samples.any(|sample| self.error(sample, Easing::Linear, limit) > limit);
        }
        // Whatever its pace, a keyframe goes straight, so a detour rules it out.
        let (motion, limit) = (self.motion, 8.0 * self.goal.tolerance);
        let detour = |[a, b, c]: [DVec3; 3]| a.distance(b) + b.distance(c) - a.distance(c);
        samples.any(|sample| {
            motion.bones.iter().enumerate().filter(|(_, bone)| bone.visible[from]).any(
                |(index, bone)| {
                    let states = [from, sample, to].map(|sample| motion.state(index, sample));
                    detour(states.map(|state| state.local.translation))
                        .max(detour(states.map(|state| state.turned)) * bone.radius)
                        > limit
                },
            )
        })
    }

    fn select(&mut self, from: usize, to: usize) {
        (self.from, self.to) = (from, to);
        self.steps.fill(None);
    }

    /// The worst bone's error at a sample, or any one above `limit`.
    fn error(&mut self, sample: usize, easing: Easing, limit: f64) -> f64 {
        let SampledBones { times, bones, .. } = self.motion;
        let share =
            easing.apply((times[sample] - times[self.from]) / (times[self.to] - times[self.from]));
        let mut worst = 0.0;
        for link in 0..self.culprit.len() {
            worst = self.bone_error(self.culprit[link], sample, share).max(worst);
        }
        let mut link = 0;
        for index in 0..bones.len() {
            if worst > limit {
                break;
            } else if self.culprit.get(link) == Some(&index) {
                link += 1;
            } else {
                worst = self.bone_error(index, sample, share).max(worst);
                if worst > limit {
                    self.culprit.clear();
                    self.culprit
                        .extend(std::iter::successors(Some(index), |&bone| bones[bone].parent));
                    self.culprit.reverse();
                }
            }
        }
        worst
    }

    /// Poses a bone, whose parent has been posed, `share` of the way through its step.
    #[inline]
    fn bone_error(&mut self, index: usize, sample: usize, share: f64) -> f64 {
        let bone = &self.motion.bones[index];
        let Step { start, slide, axis, radians } = *self.steps[index].get_or_insert_with(|| {
            Step::new(self.motion, index, self.from, self.to, self.goal.tolerance)
        });
        let mut local = Isometry { translation: start.translation + slide * share, ..start };
        if radians != 0.0 {
            local.rotation *= turn_about(axis, radians * share);
        }
        self.posed[index] = bone.parent.map_or(local, |parent| self.posed[parent] * local);
        if bone.visible[self.from] {
            self.posed[index].distance(&bone.world[sample], bone.radius)
        } else {
            0.0
        }
    }
}

/// The few samples of a keyframe most likely to show an error.
fn suspects(from: usize, to: usize, witness: Option<usize>) -> impl Iterator<Item = usize> {
    let probes =
        PROBES.into_iter().map(move |share| from + ((to - from) as f64 * share + 0.5) as usize);
    probes.chain(witness.filter(|&witness| from < witness && witness < to))
}
