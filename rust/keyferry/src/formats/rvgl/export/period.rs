//! Finds how often a motion repeats within its clip.
//!
//! The clip itself loops, so only a period that divides its length plays the same for ever.

use glam::DAffine3;

use super::likeness::{self, Counterparts};
use super::request::Request;
use super::{flipbook, trees};
use crate::formats::rvgl::animation::Mode;
use crate::scene::{Player, Pose};
use crate::schedule::{JUMP_SECONDS, Schedule};

/// In seconds.
const SHORTEST_PERIOD: f64 = 0.1;
const MOST_REPEATS: usize = 2000;
/// Share of the tolerance by which a repeat may differ from the first pass.
const LARGEST_GAP: f64 = 0.5;
const PROBES: usize = 24;
/// How often a candidate may pass the probes and still fail.
const GUESSES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Period {
    /// How often it fits into the clip.
    pub(super) repeats: usize,
    /// About how far a repeat strays from the first pass, in metres.
    pub(super) gap: f64,
}

impl Period {
    pub(super) const WHOLE_CLIP: Self = Self { repeats: 1, gap: 0.0 };
}

/// The shortest period of the request's clip, whose `schedule` this is.
pub(super) fn find(request: &Request<'_>, schedule: &Schedule) -> Period {
    let most = MOST_REPEATS.min((request.clip.duration / SHORTEST_PERIOD) as usize);
    if most < 2 || !may_repeat(request) {
        return Period::WHOLE_CLIP;
    }
    let mut comparer = Comparer::new(request, schedule);
    let limit = LARGEST_GAP * request.tolerance;
    let mut probes: Vec<f64> =
        likeness::probes(PROBES).map(|it| it * request.clip.duration).collect();
    for _ in 0..GUESSES {
        // What repeats 6 times also repeats 2 and 3 times, so the count is built from its primes.
        let mut repeats = 1;
        for prime in (2..=most).filter(|&number| is_prime(number)) {
            while repeats * prime <= most
                && probes.iter().all(|&time| comparer.gap(time, repeats * prime) <= limit)
            {
                repeats *= prime;
            }
        }
        if repeats == 1 {
            break;
        }
        let gaps = schedule.times.iter().try_fold(0.0, |worst: f64, &time| {
            let gap = comparer.gap(time, repeats);
            if gap <= limit { Ok(worst.max(gap)) } else { Err(time) }
        });
        match gaps {
            Ok(gap) => return Period { repeats, gap },
            Err(time) => probes.insert(0, time),
        }
    }
    Period::WHOLE_CLIP
}

/// A trigger's wait, and an effect that does not simply go on, would come again with each period.
fn may_repeat(request: &Request<'_>) -> bool {
    let goes_on = |effect: &super::request::Effect| {
        effect.time == 0.0 && effect.effects.clone().lasting() == effect.effects
    };
    request.mode() == Mode::Loop
        && request.import.is_none()
        && !request.needs_trigger()
        && request.effects.iter().all(goes_on)
}

fn is_prime(number: usize) -> bool {
    (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

/// Compares a clip with its own first pass.
struct Comparer<'a> {
    request: &'a Request<'a>,
    schedule: &'a Schedule,
    player: Player<'a>,
    movers: Vec<Counterparts>,
    poses: [Pose; 2],
}

impl<'a> Comparer<'a> {
    fn new(request: &'a Request<'a>, schedule: &'a Schedule) -> Self {
        let scene = request.scene;
        let player = Player::new(scene, Some(request.clip));
        let is_mover = trees::movers(scene, request.clip);
        let reaches =
            likeness::reaches(scene, &request.nodes, &is_mover, &player.at(0.0), request.shell);
        let movers: Vec<Counterparts> = (request.nodes.iter().zip(reaches))
            .filter(|(node, _)| is_mover[node.0])
            .map(|(&node, reach)| Counterparts { nodes: [node; 2], reach })
            .collect();
        let player = player.only(&scene.with_ancestors(movers.iter().map(|it| it.nodes[0])));
        Self { request, schedule, player, movers, poses: Default::default() }
    }

    /// How far the clip is at `time` from where it would be if its first period repeated.
    fn gap(&mut self, time: f64, repeats: usize) -> f64 {
        let clip = self.request.clip;
        let period = clip.duration / repeats as f64;
        let times = [time % period, time];
        let is_at_wrap = times[0] < JUMP_SECONDS || times[0] > period - JUMP_SECONDS;
        if time < period
            || is_at_wrap
            || times.iter().any(|&it| likeness::is_at_jump(self.schedule, it))
        {
            return 0.0;
        }
        if !flipbook::materials_look_alike(self.request, times) {
            return f64::INFINITY;
        }
        for (time, pose) in times.into_iter().zip(&mut self.poses) {
            self.player.sample(time, pose);
        }
        likeness::gap(self.poses.each_ref(), &DAffine3::IDENTITY, &self.movers)
    }
}
