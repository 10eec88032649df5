//! Finds the grooves, and the still matrices between them, that play like one sampled motion.
//!
//! The motion is taken apart into the path of a pivot ([`path`]) and what happens about that pivot
//! ([`turn`], [`warp`]). Each gives plain signals, in which [`waves`] looks for the games' four
//! waves. The answer is a list of [`Step`]s, which a [`Chain`] packs into as few actors as it can.

mod basis;
mod chain;
mod path;
mod spectrum;
mod turn;
mod warp;
mod waves;

use glam::{DAffine3, DMat3, DQuat, DVec3};

pub(super) use self::chain::{Chain, Link, Slack, Step};
pub(super) use self::warp::{SIZER, sizer};
use super::playback::Moment;

/// The share of the budget that may go to making numbers round, and to sparing an actor.
const SLACK: f64 = 0.05;

/// When a motion was sampled, in seconds on the game's clock.
#[derive(Clone, Debug)]
pub(super) struct SampleTimes {
    /// The start, the middles of a power of two of equal stretches, and the end.
    pub(super) times: Vec<f64>,
    /// When the motion leaps. No middle lies near one.
    pub(super) jumps: Vec<f64>,
}

impl SampleTimes {
    fn duration(&self) -> f64 {
        self.times[self.times.len() - 1] - self.times[0]
    }
}

/// The middles of a list that follows [`SampleTimes::times`]. The ends may lie on a leap, so they
/// only tell whether a loop closes.
fn middles<T>(samples: &[T]) -> &[T] {
    &samples[1..samples.len() - 1]
}

/// A motion and how closely it must be followed, in game units.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub(super) clock: SampleTimes,
    /// The part's matrix at each time.
    pub(super) matrices: Vec<DAffine3>,
    /// Of a box around the part and all that it carries, in its own space.
    pub(super) corners: [DVec3; 8],
    /// Points of that space which it is likely to turn about.
    pub(super) pivots: Vec<DVec3>,
    /// Its matrix when nothing plays.
    pub(super) rest: DMat3,
    /// Of its own model; 0 without one.
    pub(super) size: DVec3,
    /// How far a corner may stray.
    pub(super) budget: f64,
    pub(super) most_waves: usize,
    /// Whether motion may be repeated that is not seen to repeat.
    pub(super) open_loops: bool,
    /// Whether to keep to the paths that dethrace plays correctly.
    pub(super) for_dethrace: bool,
}

/// The best that was found.
#[derive(Clone, Debug, Default)]
pub(super) struct Solution {
    /// Outermost first.
    pub(super) steps: Vec<Step>,
    /// How far a corner strays at the samples.
    pub(super) error: f64,
    /// Seconds to add to the clock that might let fewer waves follow it more closely.
    pub(super) shifts: Vec<f64>,
}

impl Solution {
    /// This fit, with `inner` nested in it.
    pub(super) fn then(mut self, inner: Self) -> Self {
        self.steps.extend(inner.steps);
        self.shifts.extend(inner.shifts);
        Self { error: self.error + inner.error, ..self }
    }

    pub(super) fn still(matrix: DAffine3) -> Self {
        Self { steps: vec![Step::Still(matrix)], ..Self::default() }
    }

    fn linear(matrix: DMat3) -> Self {
        Self::still(DAffine3::from_mat3(matrix))
    }

    pub(super) fn grooves(&self) -> usize {
        self.steps.iter().filter(|step| !matches!(step, Step::Still(_))).count()
    }

    /// Of those within `budget`, the first with the fewest grooves; otherwise the closest. Stops at
    /// one that cannot be bettered.
    pub(super) fn best(candidates: impl IntoIterator<Item = Self>, budget: f64) -> Self {
        let mut best = Self { error: f64::INFINITY, ..Self::default() };
        let mut shifts = Vec::new();
        for candidate in candidates {
            if shifts.is_empty() {
                shifts.clone_from(&candidate.shifts);
            }
            let simpler = candidate.error <= budget
                && (best.error > budget || candidate.grooves() < best.grooves());
            if simpler || (best.error > budget && candidate.error < 0.9 * best.error) {
                best = candidate;
            }
            if best.error <= budget && best.grooves() <= 1 {
                return best;
            }
        }
        // The closest miss need not be the one that a shift would mend.
        if best.error > budget {
            best.shifts.extend(shifts);
        }
        best
    }
}

impl Problem {
    pub(super) fn solve(&self) -> Solution {
        let (pivot, path) = path::fit(self);
        let about_pivot = Self {
            corners: self.corners.map(|corner| corner - pivot),
            budget: self.budget - path.error.min(self.budget / 2.0),
            ..self.clone()
        };
        let attempts =
            std::iter::once_with(|| turn::fit(&about_pivot)).chain(warp::fits(&about_pivot));
        let linear = Solution::best(attempts, about_pivot.budget);
        let mut fit = self
            .scored(path.then(linear).then(Solution::still(DAffine3::from_translation(-pivot))));
        if !fit.shifts.is_empty() {
            // Only the exact time of a leap places it well enough.
            let end = self.clock.times[0] + self.clock.duration();
            fit.shifts.splice(0..0, self.clock.jumps.iter().take(2).map(|jump| end - jump));
        }
        fit
    }

    /// A fit, with the error that it has here.
    pub(super) fn scored(&self, fit: Solution) -> Solution {
        Solution { error: self.error(|moment| Step::play(&fit.steps, self.size, moment)), ..fit }
    }

    /// How far a corner strays when the part's matrix is `played`.
    pub(super) fn error(&self, played: impl Fn(Moment<'_>) -> DAffine3) -> f64 {
        let samples = middles(&self.clock.times).iter().zip(middles(&self.matrices));
        samples
            .map(|(&time, wanted)| self.distance(&played(Moment::at(time)), wanted))
            .fold(0.0, f64::max)
    }

    /// How far from where it began a corner ends.
    pub(super) fn gap(&self) -> f64 {
        self.distance(&self.matrices[0], &self.matrices[self.matrices.len() - 1])
    }

    pub(super) fn slack(&self) -> Slack {
        let start = self.matrices[0].translation;
        let travel = self
            .matrices
            .iter()
            .map(|matrix| matrix.translation.distance(start))
            .fold(0.0, f64::max);
        Slack {
            length: SLACK * self.budget,
            ratio: SLACK * self.budget / (self.lever() + travel) / 3.0,
        }
    }

    /// The distance of the farthest corner from the part's origin, in its parent's space.
    pub(super) fn lever(&self) -> f64 {
        let lengths = self
            .matrices
            .iter()
            .step_by(7)
            .flat_map(|it| self.corners.map(|corner| (it.matrix3 * corner).length()));
        lengths.fold(1e-9, f64::max)
    }

    fn distance(&self, a: &DAffine3, b: &DAffine3) -> f64 {
        let (linear, offset) = (a.matrix3 - b.matrix3, a.translation - b.translation);
        let farthest = self
            .corners
            .iter()
            .map(|&corner| (linear * corner + offset).length_squared())
            .fold(0.0, f64::max);
        if linear.is_finite() && offset.is_finite() { farthest.sqrt() } else { f64::MAX }
    }

    /// A fit of all but the translation, with its error.
    fn scored_linear(&self, fit: Solution) -> Solution {
        let samples = middles(&self.clock.times).iter().zip(middles(&self.matrices));
        let miss = |(&time, wanted): (&f64, &DAffine3)| {
            self.distance(
                &Step::play(&fit.steps, self.size, Moment::at(time)),
                &DAffine3::from_mat3(wanted.matrix3),
            )
        };
        Solution { error: samples.map(miss).fold(0.0, f64::max), ..fit }
    }
}

/// The number with the fewest decimals within `slack` of `value`.
pub(super) fn rounded(value: f64, slack: f64) -> f64 {
    let to = |places: i32| (value * 10f64.powi(places)).round() / 10f64.powi(places);
    (0..9).map(to).find(|round| (round - value).abs() <= slack).unwrap_or_else(|| to(9))
}

fn rounded_vector(value: DVec3, slack: f64) -> DVec3 {
    value.map(|coordinate| rounded(coordinate, slack))
}

/// A groove knows only the three axes. This finds the one nearest to a unit `direction` or its
/// opposite, whether it is the opposite (-1), and the least turn that lays the axis along it.
fn nearest_axis(direction: DVec3) -> (usize, f64, DMat3) {
    let axis = direction.abs().max_position();
    let sign = direction[axis].signum();
    let between = DVec3::AXES[axis].cross(direction * sign).extend(1.0 + direction[axis].abs());
    (axis, sign, DMat3::from_quat(DQuat::from_vec4(between.normalize())))
}

/// A step that acts along the axes of the rotation `frame`.
fn within(frame: DMat3, step: Step) -> Solution {
    let [enter, leave] =
        [frame, frame.transpose()].map(|matrix| Step::Still(DAffine3::from_mat3(matrix)));
    Solution { steps: vec![enter, step, leave], ..Solution::default() }
}
