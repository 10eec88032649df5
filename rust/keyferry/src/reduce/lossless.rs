//! What can be done to tracks without changing how they play.

use std::collections::{HashMap, HashSet};

use glam::DQuat;

use super::curve::value;
use super::reach::Reach;
use super::spans;
use crate::scene::{Array, Clip, Interpolation, NodeId, Property, Track, angle_between};
use crate::schedule::inner_times;

/// [`Track::is_constant`] at the speed of memory, which is what most baked tracks deserve.
pub(super) fn holds_still(track: &Track) -> bool {
    let (bytes, key) = (track.values.bytes(), track.width() * size_of::<f32>());
    if track.interpolation == Interpolation::Cubic {
        track.is_constant()
    } else {
        bytes[key..] == bytes[..bytes.len() - key]
    }
}

/// Whether a track changes by more than the noise that baking leaves.
pub(super) fn varies(track: &Track) -> bool {
    const NOISE: f32 = 1e-4;
    track.values.iter().zip(track.key(0).iter().cycle()).any(|(a, b)| (a - b).abs() > NOISE)
}

/// The clip without keys that repeat, and with turns split if `largest_turn` is below a right
/// angle. It may end earlier than before.
pub(super) fn tidy(clip: &Clip, largest_turn: f64) -> Clip {
    let tracks = clip.tracks.iter().map(|track| tidy_track(track, largest_turn)).collect();
    Clip { tracks, ..clip.clone() }
}

fn tidy_track(track: &Track, largest_turn: f64) -> Track {
    match track.interpolation {
        _ if track.values.is_empty() => track.clone(),
        _ if holds_still(track) => held(track),
        Interpolation::Step => {
            let edges = (0..track.times.len())
                .filter(|&key| key == 0 || track.key(key) != track.key(key - 1));
            spans::keep(track, &edges.collect::<Vec<_>>())
        }
        Interpolation::Linear
            if track.property == Property::Rotation
                && largest_turn <= std::f64::consts::FRAC_PI_2 =>
        {
            split_turns(track, largest_turn)
        }
        _ => track.clone(),
    }
}

/// The track with its first key alone.
pub(super) fn held(track: &Track) -> Track {
    let interpolation = if track.interpolation == Interpolation::Step {
        Interpolation::Step
    } else {
        Interpolation::Linear
    };
    let share = |all: &Array<f32>, part: &[f32]| {
        Array::from_bytes(all.bytes().slice_ref(bytemuck::cast_slice(part)))
    };
    Track {
        interpolation,
        times: share(&track.times, &track.times[..1]),
        values: share(&track.values, track.key(0)),
        ..*track
    }
}

fn split_turns(track: &Track, largest_turn: f64) -> Track {
    let rotation = |key: usize| DQuat::from_vec4(value(track.key(key)));
    let (mut times, mut values) = (vec![track.times[0]], track.key(0).to_vec());
    for key in 1..track.times.len() {
        let (start, end) = (track.times[key - 1], track.times[key]);
        let pieces =
            (angle_between(rotation(key - 1), rotation(key)) / largest_turn - 1e-6).ceil() as usize;
        for time in inner_times(start.into(), end.into(), pieces).map(|time| time as f32) {
            if times[times.len() - 1] < time && time < end {
                let mut between = [0.0; 4];
                track.sample(time.into(), &mut between);
                times.push(time);
                values.extend(between.map(|number| number as f32));
            }
        }
        times.push(end);
        values.extend(track.key(key));
    }
    Track { times: times.into(), values: values.into(), ..track.clone() }
}

/// One track of each animated tree, which must stay so that the tree remains in the clip's cast.
pub(super) struct Anchors(HashSet<(NodeId, Property)>);

impl Anchors {
    pub(super) fn of(reach: &Reach<'_>, tracks: &[Track]) -> Self {
        // The one that moves most would stay anyway.
        let movement = |track: &Track| {
            let keys = (0..track.times.len()).step_by(track.times.len().div_ceil(8));
            keys.flat_map(|key| track.key(key).iter().zip(track.key(0)))
                .map(|(a, b)| (a - b).abs())
                .fold(0.0, f32::max)
        };
        let mut best = HashMap::new();
        for (movement, track) in tracks.iter().map(|track| (movement(track), track)) {
            let best = best.entry(reach.roots[track.node.0]).or_insert((movement, track));
            *best = if movement > best.0 { (movement, track) } else { *best };
        }
        Self(best.into_values().map(|(_, track)| (track.node, track.property)).collect())
    }

    pub(super) fn holds(&self, track: &Track) -> bool {
        self.0.contains(&(track.node, track.property))
    }
}
