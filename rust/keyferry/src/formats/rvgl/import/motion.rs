//! One forward pass of an animation as glTF tracks, and as the segments its author wrote.

use std::f64::consts::TAU;

use super::Limb;
use crate::bake::{Formula, LARGEST_KNOT_TURN};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::for_reading;
use crate::format::Context;
use crate::formats::rvgl::playback::{Leg, Performance};
use crate::limits;
use crate::scene::{Clip, Easing, Interpolation, NodeId, Property, Scene, Segment, Track};
use crate::schedule::{JUMP_SECONDS, inner_times};

/// Share of the tolerance that turning eased keyframes into linear keys may use.
const BAKING_SHARE: f64 = 0.1;
/// In metres, however large the object: an export aims no wider, and must find its keyframes again.
const WIDEST_TOLERANCE: f64 = 0.01;
/// Radians between the keys of a spin. Blender blends quaternions number by number, which at 120°
/// wobbles by 2°, and here by 0.004°.
const FINEST_TURN: f64 = 15.0_f64.to_radians();
/// A bone that would need more keys than this for its turns gets them farther apart.
const KEYS_FOR_TURNS: f64 = 4096.0;
/// No easing moves faster than this many times its average.
const STEEPEST_EASING: f64 = 5.6;

/// `keys` counts what the whole file has generated.
pub(super) fn clip(
    scene: &mut Scene,
    name: &str,
    performance: &Performance,
    limbs: &[Limb],
    keys: &mut usize,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Clip, Refused> {
    let duration = performance.duration();
    // A clip owns the trees it has tracks on, so even one that moves nothing needs this track.
    let ends: Vec<f32> = if duration as f32 > 0.0 { vec![0.0, duration as f32] } else { vec![0.0] };
    let rest = scene[limbs[0].node].rest.translation.as_vec3().to_array().repeat(ends.len());
    let mut clip = Clip::new(
        name,
        vec![Track::new(limbs[0].node, Property::Translation, Interpolation::Linear, ends, rest)],
    );
    let size = scene.size([&clip]);
    let still = clip.tracks.pop();

    let reaches =
        performance.reaches(limbs.iter().map(|limb| limb.radius.max(size.shell)).collect());
    let bends = |legs: &&Vec<Leg>| {
        legs.iter()
            .zip(&performance.easings)
            .any(|(leg, easing)| leg.moves() && *easing != Easing::Linear)
    };
    let tolerance = BAKING_SHARE * for_reading(cx, size.diagonal).min(WIDEST_TOLERANCE)
        / performance.legs.iter().filter(bends).count().max(1) as f64;
    let mut errors: Vec<f64> = Vec::new();
    for (bone, limb) in limbs.iter().enumerate() {
        let segments = segments(performance, bone, limb.node);
        let turns: f64 = segments.iter().map(|segment| segment.turns.abs()).sum();
        let pieces = |segment: &Segment| {
            pieces(segment, (turns * TAU / KEYS_FOR_TURNS).clamp(FINEST_TURN, LARGEST_KNOT_TURN))
        };
        let needed = segments.iter().map(pieces).fold(0, usize::saturating_add);
        limits::NODE_KEYS.check(needed, log)?;
        limits::BAKED_KEYS.check(*keys + needed, log)?;
        let (jumps, moves): (Vec<&Segment>, Vec<&Segment>) =
            segments.iter().partition(|segment| segment.duration == 0.0);
        let knots = moves.iter().flat_map(|s| {
            [s.start, s.start + s.duration].into_iter().chain(inner_times(
                s.start,
                s.start + s.duration,
                pieces(s),
            ))
        });
        let motion = Formula {
            node: limb.node,
            rest: scene[limb.node].rest,
            pose: &|time| performance.local(bone, time).into(),
            knots: knots.chain([0.0, duration]).collect(),
            jumps: jumps.iter().map(|jump| jump.start).collect(),
            ramps: moves
                .iter()
                .filter(|s| is_ramp(s))
                .map(|s| (s.start, s.start + s.duration))
                .collect(),
            reach: reaches[bone],
        };
        let baked = motion.bake(tolerance, log)?;
        *keys += baked.tracks.iter().map(|track| track.times.len()).sum::<usize>();
        errors.push(baked.error + performance.parents[bone].map_or(0.0, |parent| errors[parent]));
        clip.tracks.extend(baked.tracks);
        clip.segments.extend(segments);
        clip.tracks.extend(limb.shown.and_then(|node| visibility(scene, performance, bone, node)));
    }
    let reaches_the_end =
        clip.tracks.iter().any(|track| track.times.last() == Some(&(duration as f32)));
    clip.tracks.extend(still.filter(|_| !reaches_the_end));
    clip.bake_error = errors.into_iter().fold(0.0, f64::max);
    Ok(clip)
}

fn segments(performance: &Performance, bone: usize, node: NodeId) -> Vec<Segment> {
    let keyframes = performance.legs[bone]
        .iter()
        .zip(&performance.easings)
        .zip(performance.key_times.windows(2));
    let segment = |((leg, &easing), times): ((&Leg, &Easing), &[f64])| Segment {
        node,
        start: times[0],
        duration: times[1] - times[0],
        easing,
        from: leg.start.into(),
        translation: leg.slide,
        axis: leg.axis,
        turns: leg.radians / TAU,
    };
    keyframes.filter(|((leg, _), _)| leg.moves()).map(segment).collect()
}

/// Whether it is a jump in the form that the game is sure to play.
fn is_ramp(segment: &Segment) -> bool {
    segment.duration <= 1.001 * JUMP_SECONDS
}

/// Into how many stretches a segment must be cut, so that each turns by `radians` at most and can
/// be judged by a few probes.
fn pieces(segment: &Segment, radians: f64) -> usize {
    let radians = if is_ramp(segment) { LARGEST_KNOT_TURN } else { radians };
    let pieces = (segment.turns.abs() * TAU / radians - 1e-9).ceil();
    match segment.easing {
        _ if segment.duration == 0.0 => 1,
        Easing::Linear => pieces as usize,
        Easing::Overshoot => (pieces * STEEPEST_EASING).max(8.0) as usize,
        _ => (pieces * 2.0).max(2.0) as usize,
    }
}

/// Sets whether `node` shows at rest, and gives a track if that changes.
fn visibility(
    scene: &mut Scene,
    performance: &Performance,
    bone: usize,
    node: NodeId,
) -> Option<Track> {
    let mut keys: Vec<(f32, bool)> = Vec::new();
    for (&time, leg) in performance.key_times.iter().zip(&performance.legs[bone]) {
        keys.pop_if(|(last, _)| *last == time as f32);
        if keys.last().is_none_or(|(_, visible)| *visible != leg.visible) {
            keys.push((time as f32, leg.visible));
        }
    }
    scene[node].visible = keys[0].1;
    let (times, values): (Vec<f32>, Vec<f32>) =
        keys.iter().map(|&(time, visible)| (time, f32::from(visible))).unzip();
    (keys.len() > 1)
        .then(|| Track::new(node, Property::Visibility, Interpolation::Step, times, values))
}
