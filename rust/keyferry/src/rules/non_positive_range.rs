//! Clips lie in positive frames.

use super::{Finding, Profile, Rule, Setting, layout};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity, codes};
use crate::scene::{Clip, Scene};
use crate::timeline::span;
use crate::wording::decimal;

codes! {
    /// A clip starts before frame 1 of its timeline, has keys before time 0, or ends before it
    /// starts. Frame 0 is kept for the bind pose. The fix lays a timeline out again, and delays a
    /// clip of its own until its first key is at 0. A range that runs backwards has no fix.
    CODE = Error "non-positive-range";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

/// Seconds by which a clip's first key lies before 0.
fn head_start(clip: &Clip) -> Option<f32> {
    clip.tracks
        .iter()
        .map(|track| -track.times[0])
        .filter(|&seconds| seconds > 0.0)
        .reduce(f32::max)
}

fn early_keys(clip: &Clip) -> Option<Diagnostic> {
    let seconds = decimal(head_start(clip)?.into(), 3);
    let problem = CODE.with(format!("{:?} has keys {seconds} s before time 0", clip.name));
    Some(problem.clip(&clip.name).help("move all keys to frame 0 or later"))
}

/// The breaches of a timeline that laying it out again mends.
pub(super) fn early_ranges(scene: &Scene) -> Vec<Diagnostic> {
    let Some(timeline) = &scene.timeline else { return Vec::new() };
    let early = timeline.clips.iter().filter(|range| range.start < 1.0).map(|range| {
        let problem = CODE.with(format!("{} starts before frame 1", span(range)));
        problem.clip(&range.name).help("move it later: frame 0 is for the bind pose")
    });
    early.chain(scene.clips.first().and_then(early_keys)).collect()
}

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    let ranges = scene.timeline.iter().flat_map(|timeline| &timeline.clips);
    let backwards = ranges.filter(|range| range.end < range.start).map(|range| {
        let problem = CODE.with(format!("{} ends before it starts", span(range)));
        problem.clip(&range.name).help("give its first frame, then its last")
    });
    let loose = scene.clips.iter().skip(scene.timeline.iter().len()).filter_map(early_keys);
    early_ranges(scene).into_iter().chain(backwards).chain(loose).map(Finding::from).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    for clip in scene.clips.iter_mut().skip(scene.timeline.iter().len()) {
        let Some(delay) = head_start(clip) else { continue };
        for track in &mut clip.tracks {
            track.times = track.times.iter().map(|time| time + delay).collect();
        }
        clip.segments.iter_mut().for_each(|segment| segment.start += f64::from(delay));
        clip.duration = (clip.duration as f32 + delay).into();
        let message = format!(
            "delayed {:?} by {} s, so that its first key is at 0",
            clip.name,
            decimal(delay.into(), 3)
        );
        log.push(CODE.with(message).severity(Severity::Warning).clip(&clip.name));
    }
    layout::fix(scene, setting, log);
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn a_range_from_frame_0_is_moved_and_one_from_frame_1_is_not() {
        assert_eq!(found(&CODE, &timeline(&[("Stand", 1.0, 1.0)])), NOTHING);
        let mut scene = timeline(&[("Stand", 0.0, 30.0)]);
        let expected =
            "\"Stand\" (frames 0 to 30) starts before frame 1, so the timeline was laid out again";
        assert_eq!(
            fixed(&CODE, &mut scene),
            [expected, "it now holds 1 clip at 30 fps: Stand 10-40"]
        );
        assert!((world(&scene, "Root", 25.0 / 30.0).translation.y - 16.0).abs() < 1e-4);
    }

    #[test]
    fn a_backward_range_has_no_fix() {
        let said = fixed(&CODE, &mut timeline(&[("Walk", 20.0, 19.0)]));
        assert_eq!(said, ["\"Walk\" (frames 20 to 19) ends before it starts"]);
    }

    #[test]
    fn a_clip_with_early_keys_is_delayed() {
        let mut scene = Scene { timeline: None, ..timeline(&[]) };
        scene.clips[0].tracks[0].times = vec![-0.5, 3.0].into();
        assert_eq!(
            fixed(&CODE, &mut scene),
            ["delayed \"All\" by 0.5 s, so that its first key is at 0"]
        );
        assert_eq!(*scene.clips[0].tracks[0].times, [0.0, 3.5]);
    }
}
