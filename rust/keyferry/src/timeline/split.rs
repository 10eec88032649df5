//! Cuts the ranges of a timeline out as clips.

use std::borrow::Cow;
use std::collections::HashSet;

use super::keys::{Stretch, difference, rest_value, value_at};
use super::{BAD_TIMELINE, Straightener, TIMELINE_CHANGED, report_losses, span};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::limits;
use crate::scene::{
    Clip, ClipRange, MaterialPose, MaterialTrack, PointerTrack, Scene, Timeline, Track,
};
use crate::tokens::Properties;

/// The share of the usual tolerance spent where joining or splitting has to resample a curve.
pub(super) const RESAMPLING_SHARE: f64 = 0.1;

/// Replaces the timeline and its clip by one clip per range. A scene without one is left alone.
pub(super) fn split(scene: &mut Scene, log: &mut Diagnostics) -> Result<(), Refused> {
    if let Some(timeline) = &scene.timeline {
        scene.clips = cut_all(scene, timeline, log)?;
        scene.timeline = None;
    }
    Ok(())
}

/// The clips as a game would play them: those of [`split`], or the scene's own if it cannot be
/// split.
pub(crate) fn played_clips(scene: &Scene) -> Cow<'_, [Clip]> {
    let cut = scene
        .timeline
        .as_ref()
        .and_then(|timeline| cut_all(scene, timeline, &mut Diagnostics::default()).ok());
    cut.map_or(Cow::Borrowed(&scene.clips), Cow::Owned)
}

fn cut_all(
    scene: &Scene,
    timeline: &Timeline,
    log: &mut Diagnostics,
) -> Result<Vec<Clip>, Refused> {
    let Some((whole, others)) = scene.clips.split_first() else { return Ok(Vec::new()) };
    log.refuse_all(timeline.clips.iter().filter(|range| range.end < range.start).map(|range| {
        let problem = BAD_TIMELINE.with(format!("{} ends before it starts", span(range)));
        problem.clip(&range.name).help("give its first frame, then its last")
    }))?;
    let tracks = whole.tracks.len() + whole.material_tracks.len() + whole.pointer_tracks.len();
    limits::BAKED_KEYS.check(timeline.clips.len().saturating_mul(2 * tracks), log)?;
    report_losses(whole, &whole.pointer_tracks, log);

    let fps = timeline.fps;
    let stretch = |range: &ClipRange| Stretch {
        start: range.start / fps,
        end: range.end / fps,
        to: 0.0,
        fps,
    };
    let stretches: Vec<Stretch> = timeline.clips.iter().map(stretch).collect();
    let mut source = ready_to_cut(scene, whole, &stretches, |cut, node| {
        let range = &timeline.clips[cut];
        log.push(made_linear(&span(range), node).clip(&range.name));
    });

    let (mut clips, mut keys, original_keys) = (Vec::new(), 0, stored_keys(&source));
    for range in &timeline.clips {
        source.extras.clone_from(&range.extras);
        let listed = Properties::listed_tracks(scene, &source);
        Properties::pin_track_sets(scene, &mut source);
        let clip =
            Clip { name: range.name.clone(), ..cut(scene, &source, stretch(range), &listed) };
        keys += stored_keys(&clip);
        limits::BAKED_KEYS.check(keys.saturating_sub(original_keys), log)?;
        clips.push(clip);
    }
    clips.extend_from_slice(others);
    Ok(clips)
}

fn stored_keys(clip: &Clip) -> usize {
    let of_pointers = clip.pointer_tracks.iter().map(|track| track.keys.times.len());
    clip.key_count() + of_pointers.sum::<usize>()
}

/// The part of `clip` from `start` to `end` seconds, with all its channels.
pub(crate) fn trimmed(
    scene: &Scene,
    clip: &Clip,
    [start, end]: [f64; 2],
    fps: f64,
    log: &mut Diagnostics,
) -> Clip {
    let stretch = Stretch { start, end, to: 0.0, fps };
    let mut source = ready_to_cut(scene, clip, &[stretch], |_, node| {
        log.push(made_linear(&format!("trimming {:?}", clip.name), node).clip(&clip.name));
    });
    Properties::pin_track_sets(scene, &mut source);
    // It is still the same animation, so what only its source knows of it stays.
    let Clip { name, other_channels, has_payload, origin, .. } = source.clone();
    Clip { name, other_channels, has_payload, origin, ..piece(&source, stretch) }
}

/// `clip` with linear keys for each cubic turn that one of `stretches` would break. `tell` is given
/// that stretch's index and the node's name.
fn ready_to_cut(
    scene: &Scene,
    clip: &Clip,
    stretches: &[Stretch],
    mut tell: impl FnMut(usize, String),
) -> Clip {
    let mut ready = clip.clone();
    let mut straightener = Straightener::new();
    for track in &mut ready.tracks {
        if let Some(index) = stretches.iter().position(|stretch| stretch.breaks_a_turn(track)) {
            tell(index, scene.label(track.node));
            *track = straightener.straighten(track, RESAMPLING_SHARE);
        }
    }
    ready
}

fn made_linear(cut: &str, node: String) -> Diagnostic {
    let message =
        format!("{cut} cuts the cubic rotation of {node:?} between keys; it is now linear");
    TIMELINE_CHANGED.with(message).object(node)
}

fn piece(whole: &Clip, stretch: Stretch) -> Clip {
    let of_material = |track: &MaterialTrack| track.with_keys(stretch.of(&track.keys()));
    let of_pointer =
        |track: &PointerTrack| PointerTrack { keys: stretch.of(&track.keys), ..track.clone() };
    Clip {
        duration: stretch.end - stretch.start,
        tracks: whole.tracks.iter().map(|track| stretch.of(track)).collect(),
        material_tracks: whole.material_tracks.iter().map(of_material).collect(),
        other_channels: whole.pointer_tracks.iter().map(|track| track.pointer.clone()).collect(),
        pointer_tracks: whole.pointer_tracks.iter().map(of_pointer).collect(),
        extras: whole.extras.clone(),
        bake_error: whole.bake_error,
        ..Clip::default()
    }
}

/// Joining keys every channel in every clip, so those that only hold the rest pose go again. The
/// tracks `listed` in a track set stay, since they cover the clip playing underneath.
fn cut(scene: &Scene, whole: &Clip, stretch: Stretch, listed: &HashSet<usize>) -> Clip {
    let all = piece(whole, stretch);
    let mut clip = all.clone();
    let is_needed =
        |(index, track): &(usize, Track)| listed.contains(index) || !rests(scene, track);
    clip.tracks = clip.tracks.into_iter().enumerate().filter(is_needed).map(|it| it.1).collect();
    clip.material_tracks.retain(|track| {
        let rest = MaterialPose::rest(&scene[track.material]).value(track.property);
        !track.keys().is_constant() || track.keys().key(0) != rest
    });
    // A glTF clip lasts until its last key, so it needs one track.
    if clip.tracks.is_empty() && clip.material_tracks.is_empty() {
        match all.tracks.into_iter().next() {
            Some(track) => clip.tracks.push(track),
            None => clip.material_tracks.extend(all.material_tracks.into_iter().next()),
        }
    }
    Properties::pin_track_sets(scene, &mut clip);
    clip
}

fn rests(scene: &Scene, track: &Track) -> bool {
    let rest = rest_value(&scene[track.node], track.property, track.width());
    let rounding =
        f64::from(f32::EPSILON) * rest.iter().fold(0.0, |most, number| number.abs().max(most));
    track.is_constant()
        && difference(track.property, &rest, &value_at(track, 0.0)) <= 2.0 * rounding
}

#[cfg(test)]
mod tests {
    use glam::DQuat;
    use proptest::prelude::*;

    use super::super::{TimelineOptions, join};
    use super::*;
    use crate::scene::{Interpolation, Node, NodeId, Player, Property};

    const INTERPOLATIONS: [Interpolation; 3] =
        [Interpolation::Step, Interpolation::Linear, Interpolation::Cubic];
    const PROPERTIES: [Property; 3] = [Property::Translation, Property::Rotation, Property::Scale];

    /// Keys on a 10 ms grid, so that the probes between them miss every step.
    fn track(node: usize, property: Property) -> impl Strategy<Value = Track> {
        let key = (1..40_u16, prop::array::uniform3(prop::array::uniform3(-0.8..0.8_f32)));
        (0..3_usize, any::<bool>(), prop::collection::vec(key, 1..5)).prop_map(
            move |(kind, late, keys)| {
                let mut ticks = 0;
                let times = keys.iter().enumerate().map(|(index, (step, _))| {
                    ticks += if index > 0 || late { *step } else { 0 };
                    f32::from(ticks) / 100.0
                });
                let value = |(part, v): (usize, [f32; 3])| match (property, part) {
                    (Property::Rotation, 1) => {
                        glam::Quat::from_scaled_axis(v.into()).to_array().to_vec()
                    }
                    (Property::Rotation, _) => vec![v[0], v[1], v[2], 0.0],
                    _ => v.to_vec(),
                };
                let parts = keys.iter().flat_map(|(_, parts)| parts.iter().copied().enumerate());
                let values: Vec<f32> =
                    parts.filter(|(part, _)| kind == 2 || *part == 1).flat_map(value).collect();
                Track::new(
                    NodeId(node),
                    property,
                    INTERPOLATIONS[kind],
                    times.collect::<Vec<_>>(),
                    values,
                )
            },
        )
    }

    fn scene() -> impl Strategy<Value = Scene> {
        let tracks: Vec<_> =
            (0..6).map(|i| prop::option::of(track(i / 3, PROPERTIES[i % 3]))).collect();
        prop::collection::vec(tracks, 1..4).prop_map(|clips| {
            let mut scene = Scene::default();
            let root = scene.add_node(Node::new("Root", None));
            scene[root].rest.rotation = DQuat::from_rotation_y(0.3);
            scene.add_node(Node::new("Arm", Some(root)));
            scene.clips.extend(
                clips
                    .into_iter()
                    .map(|tracks| Clip::new("", tracks.into_iter().flatten().collect())),
            );
            scene
        })
    }

    /// The largest difference in any matrix, between `cut` and `whole` from `offset` seconds on.
    fn apart(scene: &Scene, whole: &Clip, offset: f64, cut: &Clip) -> f64 {
        let (a, b) = (Player::new(scene, Some(whole)), Player::new(scene, Some(cut)));
        let times =
            (0..).map(|i| f64::from(i) / 100.0 + 0.005).take_while(|&time| time < cut.duration);
        let gaps = times.map(|time| {
            let [a, b] =
                [a.at(offset + time), b.at(time)].map(|pose| pose.world[1].to_cols_array());
            difference(Property::Scale, &a, &b)
        });
        gaps.fold(0.0, f64::max)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::with_cases(200)
        })]

        #[test]
        fn split_after_join_gives_the_same_motion(before in scene()) {
            let (mut after, log) = (before.clone(), &mut Diagnostics::default());
            join(&mut after, &TimelineOptions::default(), log).unwrap();
            after.validate(log).unwrap();
            split(&mut after, log).unwrap();
            after.validate(log).unwrap();
            prop_assert_eq!(after.clips.len(), before.clips.len());
            for (old, new) in before.clips.iter().zip(&after.clips) {
                prop_assert!((old.duration - 1e-4..old.duration + 0.034).contains(&new.duration));
                // Keys a millisecond apart follow the sharpest of these curves no closer.
                prop_assert!(apart(&before, old, 0.0, new) < 1e-2, "{}", apart(&before, old, 0.0, new));
            }
        }

        #[test]
        fn a_range_cut_anywhere_plays_what_the_timeline_does(mut scene in scene(), start in 0..60_u8, length in 0..60_u8) {
            let (whole, log) = (scene.clips[0].clone(), &mut Diagnostics::default());
            let range = ClipRange { start: start.into(), end: (start + length).into(), ..ClipRange::default() };
            scene.timeline = Some(Timeline { fps: 100.0, clips: vec![range] });
            split(&mut scene, log).unwrap();
            let exact = log.as_slice().is_empty();
            scene.validate(log).unwrap();
            let gap = apart(&scene, &whole, f64::from(start) / 100.0, &scene.clips[0]);
            prop_assert!(gap < if exact { 1e-4 } else { 1e-2 }, "{gap}");
        }
    }
}
