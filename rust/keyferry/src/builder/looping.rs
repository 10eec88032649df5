//! Finds the time after which a sampled clip repeats itself, and cuts it there.
//!
//! A driver or a modifier tells its host nothing of its period, which need not be a whole number
//! of frames either. A loop is accepted only if playing it over and over shows all that was
//! sampled.

use super::extent::difference;
use super::recording::{Purpose, Recording};
use super::shapes::{SAME_UV, Series};
use crate::scene::{Clip, MaterialProperty, MaterialTrack, Player, Scene, Track, Wrap};

/// The share of the tolerance by which two passes may differ. Each is known to a tenth of it.
const SHARE: f64 = 0.3;
/// A colour that was sampled once a frame is known to a few steps of a byte.
const SAME_COLOR: f64 = 4.0 / 255.0;
/// The search starts where the clip has left its first state by this many times what is allowed.
const UNDER_WAY: f64 = 8.0;
/// Each narrows the range of a period to two thirds.
const SEARCH_STEPS: usize = 40;

/// Cuts the clip of `recording` to its loop, if it has one that is shorter.
pub(super) fn shorten(scene: &mut Scene, recording: &Recording) {
    let Some((period, error)) = Repeats::new(scene, recording).find() else { return };
    let clip = &mut scene.clips[recording.clip];
    let end = period as f32;
    clip.duration = end.into();
    clip.bake_error += error;
    for track in &mut clip.tracks {
        *track = until(track, end);
    }
    for track in &mut clip.material_tracks {
        *track = track.with_keys(until(&track.keys(), end));
    }
}

/// A linear or stepped track that ends at `end`.
fn until(track: &Track, end: f32) -> Track {
    let kept = track.times.partition_point(|&time| time < end);
    let mut last = vec![0.0; track.width()];
    track.sample(end.into(), &mut last);
    let times: Vec<f32> = track.times[..kept].iter().copied().chain([end]).collect();
    let mut values = track.values[..kept * track.width()].to_vec();
    values.extend(last.iter().map(|&number| number as f32));
    Track::new(track.node, track.property, track.interpolation, times, values)
}

struct Repeats<'a> {
    scene: &'a Scene,
    clip: &'a Clip,
    recording: &'a Recording,
    player: Player<'a>,
    /// The meshes that change shape, each with the metres by which two passes may differ.
    shapes: Vec<(&'a Series, f64)>,
    /// Of the keys, in seconds.
    times: Vec<f64>,
}

impl<'a> Repeats<'a> {
    fn new(scene: &'a Scene, recording: &'a Recording) -> Self {
        let clip = &scene.clips[recording.clip];
        let is_kept = recording.sampling.shape_rate > 0.0;
        let changing = recording.series.values().filter(|series| is_kept && !series.is_rigid);
        let allowed = |series: &Series| SHARE * recording.tolerance + 2.0 * series.bulge();
        Self {
            scene,
            clip,
            recording,
            player: Player::new(scene, Some(clip)).only(&recording.nodes),
            shapes: changing.map(|series| (series, allowed(series))).collect(),
            times: recording.keys().into_iter().map(|key| recording.time(key)).collect(),
        }
    }

    /// The shortest period, and how far the nodes stray in a later pass, in metres.
    fn find(&self) -> Option<(f64, f64)> {
        let start = self.times.iter().position(|&time| self.gap(0.0, time) > UNDER_WAY)?;
        let times = &self.times[start..];
        let gaps: Vec<f64> = times.iter().map(|&time| self.gap(times[0], time)).collect();
        // Where the clip comes back nearest to where it was, it may have come round.
        let returns = (1..times.len()).filter(|&key| {
            gaps[key] < gaps[key - 1] && gaps.get(key + 1).is_none_or(|&next| gaps[key] <= next)
        });
        for key in returns {
            let around = [times[key - 1], times[(key + 1).min(times.len() - 1)]];
            let reach = around.map(|time| self.gap(time, times[key]));
            if gaps[key] > 1.0 + reach[0].max(reach[1]) {
                continue;
            }
            let frames = ((times[key] - times[0]) * self.recording.fps).round();
            let exact = || self.sharpen(times[0], around.map(|time| time - times[0]));
            let found = self.verify(frames / self.recording.fps).or_else(|| self.verify(exact()));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// The period within `range` that fits best. A later pass shows it more sharply than the next.
    fn sharpen(&self, start: f64, range: [f64; 2]) -> f64 {
        let rough = self.best_lag(start, range);
        let passes = ((self.clip.duration - start) / rough - 0.5).floor().max(1.0);
        let room = (range[1] - range[0]) / 4.0;
        self.best_lag(start, [passes * rough - room, passes * rough + room]) / passes
    }

    fn best_lag(&self, start: f64, [mut low, mut high]: [f64; 2]) -> f64 {
        // One look says little where the motion turns round, so there are several.
        let span = (self.clip.duration - start - high).clamp(0.0, high);
        let looks = [0.0, 0.17, 0.41].map(|share| start + share * span);
        let misfit = |lag: f64| looks.iter().map(|&time| self.gap(time, time + lag)).sum::<f64>();
        for _ in 0..SEARCH_STEPS {
            let third = (high - low) / 3.0;
            if misfit(low + third) < misfit(high - third) {
                high -= third;
            } else {
                low += third;
            }
        }
        (low + high) / 2.0
    }

    /// `period` and its error, if looping it shows the whole clip.
    fn verify(&self, period: f64) -> Option<(f64, f64)> {
        if !(period > 0.0 && period < self.clip.duration) {
            return None;
        }
        let keys = self.recording.keys();
        let mut error = 0.0_f64;
        // On a key itself, rounding could put one pass before a step and the other after it.
        for (&key, pair) in keys.iter().zip(self.times.windows(2)) {
            let time = pair[0] + 0.3 * (pair[1] - pair[0]);
            if time < period || self.recording.samples[key].at.purpose == Purpose::Leap {
                continue;
            }
            if self.gap(time, time % period) > 1.0 {
                return None;
            }
            error = error.max(self.node_distance(time, time % period));
        }
        Some((period, error))
    }

    /// How unlike the clip is at two times, where 1 is the most that two passes may differ.
    fn gap(&self, first: f64, second: f64) -> f64 {
        let nodes = self.node_distance(first, second) / (SHARE * self.recording.tolerance);
        let shapes =
            self.shapes.iter().map(|(series, allowed)| series.distance(first, second) / allowed);
        let materials =
            self.clip.material_tracks.iter().map(|track| self.material_gap(track, first, second));
        shapes.chain(materials).fold(nodes, f64::max)
    }

    fn node_distance(&self, first: f64, second: f64) -> f64 {
        let [first, second] = [first, second].map(|time| self.player.at(time));
        let distance = |node: usize| {
            if first.visible[node] != second.visible[node] {
                return f64::INFINITY;
            }
            let extent = &self.recording.extents[node];
            let weight = |weights: &[f64], target| weights.get(target).copied().unwrap_or(0.0);
            let change = |target| {
                weight(&first.weights[node], target) - weight(&second.weights[node], target)
            };
            extent.farthest(&difference(&first.world[node], &second.world[node]))
                + extent.morphed(&first.world[node], change)
        };
        self.recording.nodes.iter().map(|node| distance(node.0)).fold(0.0, f64::max)
    }

    fn material_gap(&self, track: &MaterialTrack, first: f64, second: f64) -> f64 {
        let changes = track.at(first).into_iter().zip(track.at(second));
        let changes = changes.map(|(from, to)| f64::from(to - from));
        let slid = |(change, wrap): (f64, Wrap)| match wrap {
            Wrap::Repeat => change - change.round(),
            Wrap::Mirror => change - 2.0 * (change / 2.0).round(),
            Wrap::Clamp => change,
        };
        match track.property {
            MaterialProperty::UvOffset | MaterialProperty::EmissionUvOffset => {
                let slides = changes.zip(self.scene[track.material].wrap).map(slid);
                slides.map(f64::abs).fold(0.0, f64::max) / SAME_UV
            }
            _ => changes.map(f64::abs).fold(0.0, f64::max) / SAME_COLOR,
        }
    }
}
