//! Tracks from a recording, without the keys that differ from a hold, a line or a steady spin only
//! by rounding.

use std::collections::BTreeSet;
use std::f64::consts::FRAC_PI_2;

use glam::{DQuat, DVec3};

use super::deviation::{TIME_NOISE, Trajectory, turn_between};
use super::layout::Local;
use super::recording::{Purpose, Recording};
use crate::scene::{Interpolation, NodeId, Property, Scene, Track, angle_between};
use crate::schedule::inner_times;

/// A track for each property that leaves its rest value.
pub(super) fn tracks(trajectory: &Trajectory<'_>) -> Vec<Track> {
    let (recording, host) = (trajectory.recording, trajectory.layout.host);
    let keys = KeyTimes::of(recording);
    let mut tracks = Vec::new();
    for (index, locals) in
        trajectory.locals.iter().enumerate().filter(|(_, locals)| !locals.is_empty())
    {
        let (node, rest) = (NodeId(index), trajectory.layout.nodes[index].rest);
        let locals: Vec<&Local> = keys.samples.iter().map(|&sample| &locals[sample]).collect();
        let axes = |part: fn(&Local) -> (DVec3, DVec3)| -> [Vec<Noisy>; 3] {
            [0, 1, 2].map(|axis| {
                locals
                    .iter()
                    .map(|local| part(local))
                    .map(|(v, n)| Noisy::new(v[axis], n[axis]))
                    .collect()
            })
        };
        let translation = axes(|local| (local.pose.translation, local.translation_noise));
        let scale = axes(|local| (local.pose.scale, DVec3::splat(local.scale_noise)));
        tracks.extend(keys.numbers(
            node,
            Property::Translation,
            translation.into(),
            &rest.translation.to_array(),
        ));
        tracks.extend(keys.rotation(node, &locals, rest.rotation));
        tracks.extend(keys.numbers(node, Property::Scale, scale.into(), &rest.scale.to_array()));
    }
    for (slot, (node, range)) in recording.weight_ranges(host).enumerate() {
        let weight = |target: usize| {
            keys.samples
                .iter()
                .map(move |&s| Noisy::new(recording.samples[s].weights[target].into(), 1e-6))
        };
        let rest: Vec<f64> = host[node].weights.iter().map(|&weight| weight.into()).collect();
        tracks.extend(keys.numbers(
            node,
            Property::Weights,
            range.map(|t| weight(t).collect()).collect(),
            &rest,
        ));
        tracks.extend(visibility(recording, slot, host[node].visible));
    }
    tracks
}

/// Gives a constant track to each sampled tree that rests in its clip, since a clip's cast is the
/// trees that it has tracks for. A tree that all clips sample and none moves is scenery, and is in
/// every cast without one.
pub(super) fn cast_resting_trees(scene: &mut Scene, recordings: &[Recording]) {
    let (roots, moved) = (scene.roots(), scene.animated_trees(&scene.clips));
    let trees = |recording: &Recording| {
        recording.nodes.iter().map(|node| roots[node.0]).collect::<BTreeSet<_>>()
    };
    let trees: Vec<BTreeSet<NodeId>> = recordings.iter().map(trees).collect();
    let is_in_all =
        |root: &NodeId| trees.iter().filter(|own| own.contains(root)).count() == scene.clips.len();
    let mut added = Vec::new();
    for (recording, own) in recordings.iter().zip(&trees) {
        let clip = &scene.clips[recording.clip];
        let cast = scene.animated_trees([clip]);
        let is_due = |root: &&NodeId| {
            !cast[root.0] && (moved[root.0] || clip.tracks.is_empty() || !is_in_all(root))
        };
        for &root in own.iter().filter(is_due) {
            let mut times = vec![0.0, clip.duration as f32];
            times.dedup();
            let values = scene[root].rest.translation.as_vec3().to_array().repeat(times.len());
            added.push((
                recording.clip,
                Track::new(root, Property::Translation, Interpolation::Linear, times, values),
            ));
        }
    }
    added.into_iter().for_each(|(clip, track)| scene.clips[clip].tracks.push(track));
}

/// Whether a track moves, turns or scales its node.
pub(super) fn is_of_pose(track: &Track) -> bool {
    !matches!(track.property, Property::Visibility | Property::Weights)
}

/// A linear track of a host's samples, without the keys that a straight line passes anyway.
pub(super) fn thinned(track: &Track) -> Track {
    let (count, width) = (track.times.len(), track.width());
    if track.interpolation != Interpolation::Linear || !track.times.is_sorted_by(|a, b| a < b) {
        return track.clone();
    }
    let channel = |axis: usize| {
        let values = (0..count).map(|key| f64::from(track.key(key)[axis]));
        values.map(|value| Noisy::new(value, 1e-6 * value.abs().max(1.0))).collect()
    };
    let channels: Vec<Vec<Noisy>> = (0..width).map(channel).collect();
    let keys = KeyTimes { samples: Vec::new(), times: track.times.to_vec(), leaps: Vec::new() };
    let kept = keys.corners(&channels);
    let times: Vec<f32> = kept.iter().map(|&key| track.times[key]).collect();
    let values: Vec<f32> = kept.iter().flat_map(|&key| track.key(key)).copied().collect();
    Track::new(track.node, track.property, track.interpolation, times, values)
}

fn visibility(recording: &Recording, slot: usize, rest: bool) -> Option<Track> {
    let mut keys: Vec<(f32, bool)> =
        recording.samples.iter().map(|sample| (sample.at.stamp, sample.visible[slot])).collect();
    keys.dedup_by_key(|(_, shown)| *shown);
    if keys == [(0.0, rest)] {
        return None;
    }
    // A last key keeps the clip's length in formats that know no other.
    let end = recording.samples[recording.samples.len() - 1].at;
    keys.extend(
        keys.last().filter(|(time, _)| *time < end.stamp).map(|&(_, shown)| (end.time, shown)),
    );
    let (times, values): (Vec<f32>, Vec<f32>) =
        keys.into_iter().map(|(time, shown)| (time, f32::from(shown))).unzip();
    Some(Track::new(
        recording.nodes[slot],
        Property::Visibility,
        Interpolation::Step,
        times,
        values,
    ))
}

#[derive(Clone, Copy, Debug)]
struct Noisy {
    value: f64,
    noise: f64,
}

impl Noisy {
    fn new(value: f64, noise: f64) -> Self {
        Self { value, noise }
    }

    /// How far the value may be moved. One that is unknown stays, since the stretches beside it do
    /// show.
    fn slack(self) -> f64 {
        if self.noise.is_finite() { self.noise } else { 0.0 }
    }
}

/// A key of a track under construction.
struct Key {
    time: f32,
    value: Vec<f32>,
    /// Reached by a leap from the key before.
    leap: bool,
}

/// The keys of a recording.
struct KeyTimes {
    samples: Vec<usize>,
    times: Vec<f32>,
    leaps: Vec<bool>,
}

impl KeyTimes {
    fn of(recording: &Recording) -> Self {
        let samples = recording.keys();
        let left_by_leap =
            samples.iter().map(|&sample| recording.samples[sample].at.purpose == Purpose::Leap);
        let leaps: Vec<bool> = std::iter::once(false).chain(left_by_leap).collect();
        let moments = samples.iter().map(|&sample| recording.samples[sample].at);
        let times =
            moments.zip(&leaps).map(|(at, &leap)| if leap { at.stamp } else { at.time }).collect();
        Self { samples, times, leaps }
    }

    fn key(&self, kept: &[usize], place: usize, value: Vec<f32>) -> Key {
        let key = kept[place];
        Key { time: self.times[key], value, leap: self.leaps[key] && kept[place - 1] == key - 1 }
    }

    /// The track of a property whose `channels` are blended one by one.
    fn numbers(
        &self,
        node: NodeId,
        property: Property,
        mut channels: Vec<Vec<Noisy>>,
        rest: &[f64],
    ) -> Option<Track> {
        for (channel, &rest) in channels.iter_mut().zip(rest) {
            let surest = channel
                .iter()
                .min_by(|a, b| a.noise.total_cmp(&b.noise))
                .map_or(rest, |surest| surest.value);
            let fits = |constant: &f64| {
                channel.iter().all(|key| (key.value - constant).abs() <= key.noise)
            };
            if let Some(constant) = [rest, surest].into_iter().find(fits) {
                channel.iter_mut().for_each(|key| key.value = constant);
            }
        }
        if channels
            .iter()
            .zip(rest)
            .all(|(channel, &rest)| channel.iter().all(|key| key.value == rest))
        {
            return None;
        }
        let kept = self.corners(&channels);
        for channel in &mut channels {
            for (&earlier, &key) in kept.iter().zip(&kept[1..]) {
                if (channel[key].value - channel[earlier].value).abs() <= channel[key].slack() {
                    channel[key].value = channel[earlier].value;
                }
            }
        }
        let value = |key: usize| channels.iter().map(|channel| channel[key].value as f32).collect();
        Some(track(
            node,
            property,
            (0..kept.len()).map(|place| self.key(&kept, place, value(kept[place]))).collect(),
        ))
    }

    fn rotation(&self, node: NodeId, locals: &[&Local], rest: DQuat) -> Option<Track> {
        let surest = locals
            .iter()
            .min_by(|a, b| a.rotation_noise.total_cmp(&b.rotation_noise))?
            .pose
            .rotation;
        let fits = |constant| {
            locals.iter().all(|at| angle_between(at.pose.rotation, constant) <= at.rotation_noise)
        };
        if fits(rest) {
            return None;
        }
        let constant = fits(surest).then_some(surest);
        let rotation = |key: usize| constant.unwrap_or(locals[key].pose.rotation);
        // Summed turn by turn, a steady spin is a straight line however often it goes round.
        let mut sums = vec![DVec3::ZERO];
        for key in 1..locals.len() {
            sums.push(sums[key - 1] + turn_between(rotation(key - 1), rotation(key)));
        }
        let channel = |axis| {
            sums.iter()
                .zip(locals)
                .map(|(sum, at)| Noisy::new(sum[axis], at.rotation_noise))
                .collect()
        };
        let kept = self.corners(&[0_usize, 1, 2].map(channel));
        Some(track(node, Property::Rotation, self.turning_keys(&kept, &sums, locals, rotation)))
    }

    /// The `kept` keys of a rotation, with one between them for each quarter turn. `sums` are the
    /// turns up to each key.
    fn turning_keys(
        &self,
        kept: &[usize],
        sums: &[DVec3],
        locals: &[&Local],
        rotation: impl Fn(usize) -> DQuat,
    ) -> Vec<Key> {
        let mut last = rotation(0);
        let narrow = |rotation: DQuat| rotation.as_quat().to_array().to_vec();
        let mut keys = vec![self.key(kept, 0, narrow(last))];
        for (place, (&from, &to)) in kept.iter().zip(&kept[1..]).enumerate() {
            let turn = sums[to] - sums[from];
            let (start, end) = (f64::from(self.times[from]), f64::from(self.times[to]));
            let pieces =
                if to == from + 1 { 1 } else { (turn.length() / FRAC_PI_2 - 1e-3).ceil() as usize };
            for time in inner_times(start, end, pieces).map(|time| time as f32) {
                let turned =
                    DQuat::from_scaled_axis(turn * (f64::from(time) - start) / (end - start));
                keys.push(Key { time, value: narrow(rotation(from) * turned), leap: false });
            }
            if pieces > 1
                || angle_between(last, rotation(to))
                    > Noisy::new(0.0, locals[to].rotation_noise).slack()
            {
                last = rotation(to);
            }
            keys.push(self.key(kept, place + 1, narrow(last)));
        }
        keys
    }

    /// The keys that straight lines through all `channels` need, found in one pass: each key
    /// that is passed over narrows the slopes that the line may still take.
    fn corners(&self, channels: &[Vec<Noisy>]) -> Vec<usize> {
        const ANY: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
        let (mut kept, mut slopes) = (vec![0], vec![ANY; channels.len()]);
        let span = |from: usize, to: usize| f64::from(self.times[to]) - f64::from(self.times[from]);
        let slope = |channel: &[Noisy], from: usize, to: usize| {
            (channel[to].value - channel[from].value) / span(from, to)
        };
        for key in 1..self.times.len() {
            let from = kept[kept.len() - 1];
            let fits = |(channel, (low, high)): (&Vec<_>, &(f64, f64))| {
                (low..=high).contains(&&slope(channel, from, key))
            };
            if !channels.iter().zip(&slopes).all(fits) {
                kept.push(key - 1);
                slopes.fill(ANY);
            }
            let from = kept[kept.len() - 1];
            for (channel, (low, high)) in channels.iter().zip(&mut slopes) {
                let slope = slope(channel, from, key);
                let blur =
                    channel[key].slack() + TIME_NOISE * slope.abs() * f64::from(self.times[key]);
                (*low, *high) = (
                    low.max(slope - blur / span(from, key)),
                    high.min(slope + blur / span(from, key)),
                );
            }
        }
        kept.extend(Some(self.times.len() - 1).filter(|&last| last > 0));
        kept
    }
}

/// A stepped track if it changes only by leaps, else a linear one.
fn track(node: NodeId, property: Property, mut keys: Vec<Key>) -> Track {
    let holds = |pair: &[Key]| pair[0].value == pair[1].value;
    let stepped =
        !keys.windows(2).all(holds) && keys.windows(2).all(|pair| pair[1].leap || holds(pair));
    if stepped {
        let end = keys[keys.len() - 1].time;
        keys.dedup_by(|later, earlier| later.time < end && later.value == earlier.value);
    }
    let interpolation = if stepped { Interpolation::Step } else { Interpolation::Linear };
    let (times, values): (Vec<f32>, Vec<Vec<f32>>) =
        keys.into_iter().map(|key| (key.time, key.value)).unzip();
    Track::new(node, property, interpolation, times, values.concat())
}
