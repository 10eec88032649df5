//! Finds when eased moves begin and end.
//!
//! A long eased keyframe fits only if it begins within a millisecond of its author's. But a move
//! sets off too gently for that moment to show, and the source need have no key there. So it is
//! worked out from the middle of the move, where the clock is easy to read.

use super::SampledBones;

/// The share of its time after which a smooth step has gone a quarter of its way.
const TIME_OF_A_QUARTER: f64 = 0.326_351_822;
/// A move is ending once it is down to this share of its top speed.
const SLOW: f64 = 0.25;
/// Share of its time by which a smooth step's halfway point may be off its middle.
const LOPSIDED: f64 = 0.01;

/// The times at which the bones set off from rest, or come to it, in a smooth step.
pub(crate) fn rests(bones: &SampledBones) -> Vec<f64> {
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

    let mut rests = Vec::new();
    for ends in pauses(times, &travelled).windows(2).filter(|ends| ends[1] > ends[0]) {
        let [early, middle, late] =
            [0.25, 0.5, 0.75].map(|share| time_at(ends[0] + share * (ends[1] - ends[0])));
        let length = (late - early) / (1.0 - 2.0 * TIME_OF_A_QUARTER);
        if (middle - early.midpoint(late)).abs() <= LOPSIDED * length {
            rests.extend([early - TIME_OF_A_QUARTER * length, late + TIME_OF_A_QUARTER * length]);
        }
    }
    rests.sort_by(f64::total_cmp);
    rests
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
