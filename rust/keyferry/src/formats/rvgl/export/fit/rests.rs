//! Finds when eased moves begin and end.
//!
//! A long eased keyframe fits only if it begins within a millisecond of its author's. But a move
//! sets off too gently for that moment to show, and the source need have no key there. So it is
//! worked out from the middle of the move, where the clock is easy to read.

use std::ops::Range;

use super::SampledBones;
use crate::scene::Easing;

/// At how many places the clock is read in each half of a move. At a single one, it would matter
/// how near that lies to a key of the source.
const READINGS: usize = 24;
/// A move is ending once it is down to this share of its top speed.
const SLOW: f64 = 0.25;
/// Share of its time by which a smooth step's halfway point may be off its middle.
const LOPSIDED: f64 = 0.01;

/// The times at which the bones set off from rest, or come to it, in a smooth step.
pub(crate) fn rests(bones: &SampledBones) -> Vec<f64> {
    let moves = smooth_moves(bones);
    let (first, last) = (bones.times[0], bones.times[bones.times.len() - 1]);
    let mut rests = Vec::new();
    for (index, Range { start, end }) in moves.iter().enumerate() {
        rests.extend([start, end]);
        // Sparse linear keys make a move seem longer, by the same at both ends. Where it runs into
        // its neighbour or out of the clip, that tells by how much.
        let earliest = moves[..index].last().map_or(first, |before| before.end);
        let latest = moves.get(index + 1).map_or(last, |after| after.start);
        for excess in [earliest - start, end - latest] {
            if excess > 0.0 {
                rests.extend([start + excess, end - excess]);
            }
        }
    }
    rests.sort_by(f64::total_cmp);
    rests
}

/// About when each smooth step takes place, in order.
fn smooth_moves(bones: &SampledBones) -> Vec<Range<f64>> {
    let times = &bones.times;
    let mut travelled = vec![0.0];
    for sample in 1..times.len() {
        let step = |bone: usize| {
            let [from, to] = [sample - 1, sample].map(|sample| bones.state(bone, sample));
            from.local.translation.distance(to.local.translation)
                + from.turned.distance(to.turned) * bones.reaches[bone]
        };
        travelled.push(travelled[sample - 1] + (0..bones.bones.len()).map(step).sum::<f64>());
    }
    let time_at = |way: f64| {
        let after = travelled.partition_point(|&it| it < way).clamp(1, times.len() - 1);
        let share = (way - travelled[after - 1]) / (travelled[after] - travelled[after - 1]);
        times[after - 1] + share * (times[after] - times[after - 1])
    };

    let smooth_move =
        |ends: &[f64]| smooth_step(|share| time_at(ends[0] + share * (ends[1] - ends[0])));
    let pauses = pauses(times, &travelled);
    pauses.windows(2).filter(|ends| ends[1] > ends[0]).filter_map(smooth_move).collect()
}

/// The smooth step that is closest to a move, unless that is lopsided. `time_at` tells when the move
/// has gone a share of its way.
fn smooth_step(time_at: impl Fn(f64) -> f64) -> Option<Range<f64>> {
    // Least squares over pairs of readings that lie equally far from the middle.
    let (mut middles, mut weights) = (0.0, 0.0);
    let (mut lengths, mut spreads) = (0.0, 0.0);
    for reading in 1..=READINGS {
        let progress = 0.5 * reading as f64 / READINGS as f64;
        let share = Easing::Smoothstep.apply(progress);
        let (early, late) = (time_at(share), time_at(1.0 - share));
        // The faster it moves, the more a wrong time costs.
        let weight = (progress * (1.0 - progress)).powi(2);
        let spread = 1.0 - 2.0 * progress;
        middles += weight * early.midpoint(late);
        weights += weight;
        lengths += weight * spread * (late - early);
        spreads += weight * spread * spread;
    }
    let (middle, length) = (middles / weights, lengths / spreads);
    let is_even = (time_at(0.5) - middle).abs() <= LOPSIDED * length;
    is_even.then_some(middle - length / 2.0..middle + length / 2.0)
}

/// How far the bones have `travelled` at the start, at the slowest moment between each two moves,
/// and at the end.
fn pauses(times: &[f64], travelled: &[f64]) -> Vec<f64> {
    let mut pauses = vec![0.0];
    let mut top = 0.0_f64;
    // The least speed since the move began to end, and the way gone by then.
    let mut slowest: Option<(f64, f64)> = None;
    for (time, way) in times.windows(2).zip(travelled.windows(2)) {
        let speed = (way[1] - way[0]) / (time[1] - time[0]);
        match slowest {
            Some((least, at)) if speed > 2.0 * least + 0.01 * top => {
                pauses.push(at);
                (top, slowest) = (speed, None);
            }
            Some((least, _)) if speed >= least => {}
            _ if speed < SLOW * top => slowest = Some((speed, way[0].midpoint(way[1]))),
            _ => top = top.max(speed),
        }
    }
    pauses.extend(travelled.last());
    pauses
}
