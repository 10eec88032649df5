//! Lays clips end to end in one clip, with the rest pose at frame 0.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::keys::{Keys, Stretch, difference, rest_value, tolerance_of, value_at, widen};
use super::split::RESAMPLING_SHARE;
use super::{Straightener, TIMELINE_CHANGED, TimelineOptions, report_losses, split};
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits::{self, Limit};
use crate::scene::{
    Clip, ClipRange, Interpolation, MaterialId, MaterialPose, MaterialProperty, NodeId, Property,
    Scene, Timeline, Track,
};
use crate::tokens::Properties;
use crate::wording::counted;

/// What the joined clip is called.
pub(super) const NAME: &str = "Timeline";
/// Later than this, single-precision key times are over a quarter of a millisecond apart.
const LENGTH: Limit = Limit { what: "seconds on one timeline", most: 4096 };

/// The track of one channel in each clip that has one.
type TracksByClip = BTreeMap<usize, Track>;

/// Replaces all clips by one and a timeline. A scene that has a timeline is laid out again.
pub(crate) fn join(
    scene: &mut Scene,
    options: &TimelineOptions,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let fps = options.fps(scene);
    split(scene, log)?;
    if scene.clips.is_empty() {
        return Ok(());
    }
    let ranges = lay_out(scene, fps, options.gap.into());
    let duration = ranges[ranges.len() - 1].end / fps;
    LENGTH.check(duration as usize, log)?;

    let mut channels: BTreeMap<(NodeId, Property), TracksByClip> = BTreeMap::new();
    let mut of_materials: BTreeMap<(MaterialId, MaterialProperty), TracksByClip> = BTreeMap::new();
    for (index, clip) in scene.clips.iter().enumerate() {
        report_losses(clip, &[], log);
        for track in &clip.tracks {
            channels.entry((track.node, track.property)).or_default().insert(index, track.clone());
        }
        for track in &clip.material_tracks {
            let target = (track.material, track.property);
            of_materials.entry(target).or_default().insert(index, track.keys());
        }
    }
    let count = channels.len() + of_materials.len();
    limits::BAKED_KEYS.check(count.saturating_mul(2 * ranges.len()), log)?;

    let mut joiner =
        Joiner { ranges: &ranges, fps, straightener: Straightener::new(), resampled: 0 };
    let mut whole = Clip { duration, ..Clip::new(NAME, Vec::new()) };
    for (&(node, property), tracks) in &channels {
        let width = tracks.values().map(Track::width).max().unwrap_or(0);
        let keys = joiner.keys(&rest_value(&scene[node], property, width), tracks);
        whole.tracks.push(keys.into_track(node, property));
    }
    for (&(material, property), tracks) in &of_materials {
        let rest = widen(&MaterialPose::rest(&scene[material]).value(property));
        let keys = joiner.keys(&rest, tracks);
        whole.material_tracks.push(keys.into_material_track(material, property));
    }
    if joiner.resampled > 0 {
        let count = counted(joiner.resampled, "stepped or cubic track");
        log.push(
            TIMELINE_CHANGED
                .with(format!("made {count} linear, since other clips blend the same channels")),
        );
    }

    whole.bake_error = scene.clips.iter().map(|clip| clip.bake_error).fold(0.0, f64::max);
    scene.clips = vec![whole];
    scene.timeline = Some(Timeline { fps, clips: ranges });
    Ok(())
}

/// Whether [`join`] would change nothing but the rounding of key times.
pub(super) fn is_joined(scene: &Scene, options: &TimelineOptions) -> bool {
    let (Some(timeline), [whole]) = (&scene.timeline, scene.clips.as_slice()) else { return false };
    let ends = [0.0].into_iter().chain(timeline.clips.iter().map(|range| range.end));
    let follows = |(range, previous): (&ClipRange, f64)| {
        range.start == previous + f64::from(options.gap)
            && range.end > range.start
            && range.end.fract() == 0.0
    };
    timeline.fps == options.fps(scene)
        && timeline.clips.iter().zip(ends).all(follows)
        && whole.tracks.iter().all(|track| starts_at_rest(scene, track))
}

/// Whether a track gives its node's rest value at frame 0.
pub(crate) fn starts_at_rest(scene: &Scene, track: &Track) -> bool {
    let rest = rest_value(&scene[track.node], track.property, track.width());
    // Far from the origin, single precision alone is coarser than the tolerance.
    let stored: Vec<f64> = rest.into_iter().map(|number| f64::from(number as f32)).collect();
    difference(track.property, &stored, &value_at(track, 0.0)) <= tolerance_of(track.property)
}

fn lay_out(scene: &Scene, fps: f64, gap: f64) -> Vec<ClipRange> {
    let mut end = 0.0;
    let place = |clip: &Clip| {
        let start = end + gap;
        end = start + (clip.duration * fps - Stretch::SLACK).ceil().max(1.0);
        let mut clip = clip.clone();
        Properties::pin_track_sets(scene, &mut clip);
        // A range stores its extras beside these fields.
        clip.extras.retain(|key, _| !["name", "start", "end"].contains(&key.as_str()));
        ClipRange { name: clip.name, start, end, extras: clip.extras }
    };
    scene.clips.iter().map(place).collect()
}

struct Joiner<'a> {
    ranges: &'a [ClipRange],
    fps: f64,
    straightener: Straightener,
    resampled: usize,
}

impl Joiner<'_> {
    /// One channel over the whole timeline, which holds `rest` where a clip has no track.
    fn keys(&mut self, rest: &[f64], tracks: &TracksByClip) -> Keys {
        let interpolation = shared_interpolation(tracks);
        let mut keys = Keys::new(interpolation);
        keys.push(0.0, rest);
        // Every clip is keyed at both ends, or its neighbours' poses would leak into it.
        for (index, range) in self.ranges.iter().enumerate() {
            let (start, end) = (range.start / self.fps, range.end / self.fps);
            let Some(track) = tracks.get(&index) else {
                keys.hold(start, end, rest);
                continue;
            };
            let mut track = widened(track, rest.len());
            if track.interpolation != interpolation && !track.is_constant() {
                self.resampled += 1;
                track = Cow::Owned(self.straightener.straighten(&track, RESAMPLING_SHARE));
            }
            keys.copy(&track, Stretch { start: 0.0, end: end - start, to: start, fps: self.fps });
        }
        keys
    }
}

/// That of all the tracks that move, or linear if they differ.
fn shared_interpolation(tracks: &TracksByClip) -> Interpolation {
    let mut moving = tracks.values().filter(|track| !track.is_constant()).peekable();
    let first = moving.peek().copied().or(tracks.values().next()).map(|track| track.interpolation);
    first
        .filter(|&first| moving.all(|track| track.interpolation == first))
        .unwrap_or(Interpolation::Linear)
}

/// A track of morph weights, with zeros for the targets that it lacks.
fn widened(track: &Track, width: usize) -> Cow<'_, Track> {
    let own = track.width();
    if own == width {
        return Cow::Borrowed(track);
    }
    let value =
        |i: usize| if i % width < own { track.values[i / width * own + i % width] } else { 0.0 };
    let values = (0..track.times.len() * track.values_per_key() * width).map(value).collect();
    Cow::Owned(Track { values, ..track.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Node;

    #[test]
    fn clips_get_whole_frames_and_no_pose_leaks() {
        let mut scene = Scene::default();
        let nodes = ["A", "B", "C"].map(|name| scene.add_node(Node::new(name, None)));
        for (node, seconds) in nodes.into_iter().zip([1.0, 0.5, 0.0]) {
            let track = Track::new(
                node,
                Property::Translation,
                Interpolation::Linear,
                vec![seconds],
                vec![7.0; 3],
            );
            scene.clips.push(Clip::new("", vec![track]));
        }
        join(&mut scene, &TimelineOptions::default(), &mut Diagnostics::default()).unwrap();
        let ranges: Vec<_> =
            scene.timeline.unwrap().clips.iter().map(|range| (range.start, range.end)).collect();
        assert_eq!(ranges, [(10.0, 40.0), (50.0, 65.0), (75.0, 76.0)]);
        let second = [0.0, 39.9, 50.1, 64.9, 75.1]
            .map(|frame| value_at(&scene.clips[0].tracks[1], frame / 30.0)[0]);
        assert_eq!(second, [0.0, 0.0, 7.0, 7.0, 0.0]);
    }
}
