//! Decides which further samples a recording needs.
//!
//! Frames alone cannot tell a step from a slide, or a spin of one turn a frame from standing still.
//! A probe just before a frame shows that one of these is going on, and a second probe before it
//! shows which. Only when all probes are understood are stretches cut, each into as many pieces as
//! it needs.

use super::deviation::{Deviation, Trajectory};
use super::layout::Layout;
use super::recording::{Moment, PROBE_STEP, Purpose, Recording, just_before};
use crate::bake::LARGEST_KNOT_TURN;
use crate::limits;
use crate::schedule::{JUMP_SECONDS, inner_times};

/// The share of the tolerance that sampling may use.
const SHARE: f64 = 0.1;
/// Motion that has not settled by then never will; its error is reported.
const MOST_ROUNDS: usize = 16;
/// Samples that are always allowed, and those that each frame adds. Without a bound, a driver that
/// gives random numbers would keep the host evaluating for hours.
const SAMPLE_BUDGET: (usize, usize) = (2_000, 48);
const MOST_PIECES: f64 = 24.0;
/// Pieces to cut a stretch into when looking for a corner or a jump in it.
const SEARCH_PIECES: usize = 4;
/// A frame whose turn differs from the last one's by more radians than this may really have gone
/// the other way round.
const ABRUPT_TURN: f64 = 15.0_f64.to_radians();
/// No piece is shorter, in seconds.
const SHORTEST_PIECE: f64 = PROBE_STEP as f64 / 8.0;

/// Something learnt about a sample.
enum Finding {
    Leap(usize),
    /// A leap that the frames around it did not give away.
    HiddenLeap(usize),
    Pace(usize, f64),
}

/// Sets the moments that `recording` wants next: none if it is complete.
pub(super) fn plan(recording: &mut Recording, layout: &Layout<'_>) {
    let mut wanted = loop {
        let round = Round::new(layout.trajectory(0, recording));
        let findings = round.findings();
        if findings.is_empty() {
            break Some(round.probes())
                .filter(|probes| !probes.is_empty())
                .unwrap_or_else(|| round.cuts());
        }
        for finding in findings {
            match finding {
                Finding::Leap(sample) => recording.samples[sample].at.purpose = Purpose::Leap,
                Finding::HiddenLeap(sample) => {
                    (recording.samples[sample].at.purpose, recording.hides_steps) =
                        (Purpose::Leap, true)
                }
                Finding::Pace(sample, pace) => recording.samples[sample].pace = Some(pace),
            }
        }
    };
    wanted.dedup_by_key(|moment| moment.time);
    let frames =
        recording.samples.iter().filter(|sample| sample.at.purpose == Purpose::Frame).count();
    let most = (SAMPLE_BUDGET.0 + SAMPLE_BUDGET.1 * frames)
        .min(limits::SAMPLES.most / recording.nodes.len().max(1));
    if recording.rounds < MOST_ROUNDS && recording.samples.len() + wanted.len() <= most {
        recording.wanted = wanted;
    }
}

struct Round<'a> {
    trajectory: Trajectory<'a>,
    recording: &'a Recording,
    /// In metres.
    target: f64,
    stretches: Vec<Stretch>,
}

/// The time between two neighbouring keys, where the motion does not leap.
struct Stretch {
    from: usize,
    to: usize,
    span: f64,
    deviation: Deviation,
    /// The sample just before `to`, and the one just before that.
    probes: [Option<usize>; 2],
}

impl<'a> Round<'a> {
    fn new(trajectory: Trajectory<'a>) -> Self {
        let (recording, keys) = (trajectory.recording, trajectory.recording.keys());
        let stretches =
            keys.windows(2).zip(trajectory.deviations(&keys)).map(|(pair, deviation)| {
                let (from, to) = (pair[0], pair[1]);
                let near = just_before(recording.samples[to].at.time);
                let is_frame = recording.samples[to].at.purpose == Purpose::Frame;
                let probes = [near, just_before(near)]
                    .map(|time| recording.find(time).filter(|&probe| is_frame && probe > from));
                Stretch {
                    from,
                    to,
                    span: recording.time(to) - recording.time(from),
                    deviation,
                    probes,
                }
            });
        let stretches = stretches
            .filter(|stretch| recording.samples[stretch.from].at.purpose != Purpose::Leap)
            .collect();
        Self { trajectory, recording, target: SHARE * recording.tolerance, stretches }
    }

    fn strays(&self, stretch: &Stretch) -> bool {
        stretch.deviation.error > self.target
    }

    fn turns_far(&self, stretch: &Stretch) -> bool {
        self.trajectory.turn(stretch.from, stretch.to) > 1.001 * LARGEST_KNOT_TURN
    }

    /// Whether the probe lies farther off the straight way than the keys around it let one expect.
    fn is_surprising(&self, stretch: &Stretch, probe: usize) -> bool {
        let miss =
            self.trajectory.miss(stretch.from, probe, stretch.to) - 2.0 * stretch.deviation.noise;
        // A parabola that is this far off so near its end is this far off in the middle.
        let bulge = miss * stretch.span
            / (4.0 * (self.recording.time(stretch.to) - self.recording.time(probe)));
        miss > self.target || bulge > 4.0 * stretch.deviation.error + self.target
    }

    /// What the probes and the shortest stretches have revealed.
    fn findings(&self) -> Vec<Finding> {
        let finding = |stretch: &Stretch| match stretch.probes {
            [Some(near), Some(far)] if self.recording.samples[stretch.to].pace.is_none() => {
                Some(self.read_probes(stretch, near, far))
            }
            _ => {
                let is_brief = stretch.span < 0.9 * JUMP_SECONDS || self.most_pieces(stretch) < 2;
                let leaps = is_brief && stretch.deviation.sudden && self.strays(stretch);
                leaps.then_some(Finding::Leap(stretch.from))
            }
        };
        self.stretches.iter().filter_map(finding).collect()
    }

    /// Whether the two probes before the end of a stretch show a step, or else how fast it goes.
    fn read_probes(&self, stretch: &Stretch, near: usize, far: usize) -> Finding {
        let is_sudden = stretch.deviation.sudden;
        let jump = 2.0 * self.trajectory.miss(far, near, stretch.to);
        let unexplained = self.trajectory.miss(stretch.from, near, stretch.to);
        // At the crest of a wave the bend between the probes is twice the miss; at a step they are
        // equal.
        let is_crest = !is_sudden && jump < self.target && jump > 1.5 * unexplained;
        let least =
            (unexplained / 2.0).max(self.target / 20.0).max(4.0 * self.noise_near(stretch, far));
        if jump > least && !is_crest {
            return if is_sudden { Finding::Leap(near) } else { Finding::HiddenLeap(near) };
        }

        let gap = self.recording.time(near) - self.recording.time(far);
        let speed = self.trajectory.turn(far, near) / gap;
        // A jump earlier in the stretch surprises too, but says nothing about the frames around it.
        let is_unseen = !is_sudden && self.is_surprising(stretch, near);
        let coarse = if is_unseen { stretch.span / 2.9 } else { f64::INFINITY };
        Finding::Pace(stretch.to, coarse.min(0.9 * LARGEST_KNOT_TURN / speed).max(JUMP_SECONDS))
    }

    /// The keys may not show how fast the motion is, so the blur of its timing is taken from the
    /// probe.
    fn noise_near(&self, stretch: &Stretch, far: usize) -> f64 {
        let speed =
            self.trajectory.turn(far, far + 1) / f64::from(PROBE_STEP) * self.recording.diagonal;
        stretch.deviation.noise + super::deviation::TIME_NOISE * speed * self.recording.time(far)
    }

    /// Probes that would explain a surprise, or find a jump where it most likely is: on a frame.
    fn probes(&self) -> Vec<Moment> {
        let (mut wanted, mut last_turn) = (Vec::new(), 0.0);
        for stretch in &self.stretches {
            let (start, end) =
                (self.recording.samples[stretch.from].at, self.recording.samples[stretch.to].at);
            let (near, far) = (just_before(end.time), just_before(just_before(end.time)));
            let jumps = stretch.deviation.sudden && self.strays(stretch);
            let turn = self.trajectory.turn(stretch.from, stretch.to);
            let is_abrupt = (turn - std::mem::replace(&mut last_turn, turn)).abs() > ABRUPT_TURN
                && start.purpose == Purpose::Frame;
            let times: &[f32] = match stretch.probes {
                _ if end.purpose != Purpose::Frame || far <= start.time => &[],
                [Some(probe), None]
                    if jumps || self.turns_far(stretch) || self.is_surprising(stretch, probe) =>
                {
                    &[far]
                }
                [None, _] if jumps => &[far, near],
                [None, _]
                    if self.recording.hides_steps || self.hides_a_switch(stretch) || is_abrupt =>
                {
                    &[near]
                }
                _ => &[],
            };
            wanted.extend(times.iter().map(|&time| Moment::new(time, Purpose::Probe)));
        }
        wanted
    }

    /// Whether something is shown or hidden in a stretch at a time that is not yet known well
    /// enough.
    fn hides_a_switch(&self, stretch: &Stretch) -> bool {
        let samples = &self.recording.samples[stretch.from..=stretch.to];
        let is_open = |pair: &[super::recording::Sample]| {
            f64::from(pair[1].at.time - pair[0].at.time) > 0.9 * JUMP_SECONDS
        };
        samples.windows(2).any(|pair| pair[0].visible != pair[1].visible && is_open(pair))
    }

    fn most_pieces(&self, stretch: &Stretch) -> usize {
        let grain = 2.0 * f64::from(f32::EPSILON) * self.recording.time(stretch.to);
        (stretch.span / SHORTEST_PIECE.max(grain)).min(MOST_PIECES) as usize
    }

    /// New keys inside the stretches that bend, turn or switch too much.
    fn cuts(&self) -> Vec<Moment> {
        let cut = |(stretch, pace): (&Stretch, f64)| {
            let turn = self.trajectory.turn(stretch.from, stretch.to);
            let for_speed =
                (stretch.span / pace).max(turn / LARGEST_KNOT_TURN - 1e-3).ceil() as usize;
            let for_error = match (self.strays(stretch), stretch.deviation.rough) {
                // Until the speed is kept up with, the deviation means nothing.
                _ if stretch.span > pace || self.turns_far(stretch) => 1,
                (true, true) => {
                    SEARCH_PIECES.min((stretch.deviation.error / self.target).ceil() as usize)
                }
                (true, false) => {
                    (1.05 * (stretch.deviation.error / self.target).sqrt()).ceil() as usize
                }
                (false, _) => 1,
            };
            let for_switch = if self.hides_a_switch(stretch) { SEARCH_PIECES } else { 1 };
            let pieces = for_speed.max(for_error).max(for_switch).min(self.most_pieces(stretch));
            inner_times(self.recording.time(stretch.from), self.recording.time(stretch.to), pieces)
        };
        self.stretches
            .iter()
            .zip(self.paces())
            .flat_map(cut)
            .map(|time| Moment::new(time as f32, Purpose::Key))
            .collect()
    }

    /// The longest that each stretch may be: what a probe found holds up to the probes on either
    /// side.
    fn paces(&self) -> Vec<f64> {
        let found = |stretch: &Stretch| self.recording.samples[stretch.to].pace;
        let (mut paces, mut earlier) = (Vec::new(), f64::INFINITY);
        for group in self
            .stretches
            .split_inclusive(|stretch| stretch.probes[0].is_some() || found(stretch).is_some())
        {
            let later = group.last().and_then(found).unwrap_or(f64::INFINITY);
            paces.extend(group.iter().map(|_| later.min(earlier)));
            earlier = later;
        }
        paces
    }
}
