//! A loop opens calmly.

use glam::DQuat;

use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::{Diagnostic, Diagnostics, codes};
use crate::scene::{Clip, NodeId, Property, Scene, angle_between};
use crate::timeline::played_clips;
use crate::tokens::Properties;

codes! {
    /// A looping clip opens with a large, quick move. The game blends a clip in over its first 150
    /// ms, so the move is washed out the first time and stands out on every repeat. The check fires
    /// when bones turn over 20 degrees in the first four frames, and over twice as fast as in the
    /// rest of a clip of 12 frames or more. There is no fix: start the loop at a calmer frame, if
    /// it bothers you.
    CODE = Warning "loop-opening";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

const OPENING_FRAMES: usize = 4;
const SHORTEST_LOOP: usize = 12;
const LARGE_DEGREES: f64 = 20.0;
/// Later frames hardly change the mean, and a clip may last a day.
const FRAMES_LOOKED_AT: usize = 1800;

/// For each step from one frame to the next, the largest turn of any node, in degrees.
fn turns(clip: &Clip, fps: f64, frames: usize) -> Vec<(f64, NodeId)> {
    let mut steps = vec![(0.0, NodeId(0)); frames];
    for track in clip
        .tracks
        .iter()
        .filter(|track| track.property == Property::Rotation && !track.is_constant())
    {
        let at = |frame: usize| {
            let mut value = [0.0; 4];
            track.sample(frame as f64 / fps, &mut value);
            DQuat::from_array(value)
        };
        let mut previous = at(0);
        for (frame, largest) in (1..).zip(&mut steps) {
            let degrees =
                angle_between(std::mem::replace(&mut previous, at(frame)), previous).to_degrees();
            if degrees > largest.0 {
                *largest = (degrees, track.node);
            }
        }
    }
    steps
}

fn sudden_opening(scene: &Scene, clip: &Clip, fps: f64) -> Option<Diagnostic> {
    let frames = ((clip.duration * fps).round() as usize).min(FRAMES_LOOKED_AT);
    if frames < SHORTEST_LOOP || !Properties::of(scene, clip, &mut Diagnostics::default()).looping {
        return None;
    }
    let steps = turns(clip, fps, frames);
    let (opening, rest) = steps.split_at(OPENING_FRAMES);
    let [early, late] = [opening, rest].map(|steps| steps.iter().map(|step| step.0).sum::<f64>());
    (early > LARGE_DEGREES && early / opening.len() as f64 > 2.0 * late / rest.len() as f64)
        .then_some(())?;
    let name = scene.label(opening.iter().max_by(|a, b| a.0.total_cmp(&b.0))?.1);
    let message = format!(
        "the loop {:?} opens with a turn of {early:.0} degrees in 4 frames, led by {name:?}",
        clip.name
    );
    Some(
        CODE.with(message)
            .object(name)
            .clip(&clip.name)
            .time(0.0)
            .help("start the loop at a calmer frame"),
    )
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let fps = setting.timeline.fps(scene);
    played_clips(scene)
        .iter()
        .filter_map(|clip| sudden_opening(scene, clip, fps))
        .map(Finding::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use crate::scene::{Interpolation, Track};

    /// Turns by `early` degrees in 4 frames, then by `late` in the remaining ones.
    fn faults(name: &str, early: f32, late: f32, frames: f32) -> Vec<String> {
        let turn = |degrees: f32| glam::Quat::from_rotation_z(degrees.to_radians()).to_array();
        let (times, values) =
            (vec![0.0, 4.0 / 30.0, frames / 30.0], [0.0, early, early + late].map(turn).concat());
        let track = Track::new(NodeId(0), Property::Rotation, Interpolation::Linear, times, values);
        found(&CODE, &Scene { clips: vec![Clip::new(name, vec![track])], ..chain(&["Arm"]) })
    }

    #[test]
    fn only_a_large_and_unusual_opening_of_a_loop_is_flagged() {
        let expected =
            "the loop \"Walk\" opens with a turn of 21 degrees in 4 frames, led by \"Arm\"";
        assert_eq!(faults("Walk", 21.0, 20.0, 12.0), [expected]);
        assert_eq!(faults("Walk", 19.0, 0.0, 12.0), NOTHING);
        assert_eq!(faults("Walk", 21.0, 22.0, 12.0), NOTHING);
        assert_eq!(faults("Walk", 21.0, 0.0, 11.0), NOTHING);
        assert_eq!(faults("Attack", 21.0, 0.0, 12.0), NOTHING);
    }
}
