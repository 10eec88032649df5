//! No scale reaches 0.

use super::change::{Change, sized};
use super::{Finding, Profile, Rule, Setting, Subject, some_of};
use crate::diagnostic::{Diagnostics, Severity, codes};
use crate::scene::{Interpolation, NodeId, Property, Scene, Track};
use crate::schedule::JUMP_SECONDS;
use crate::timeline::played_clips;
use crate::wording::decimal;

codes! {
    /// A node reaches a scale of 0, at rest, on a key or between two. Its matrix then has no
    /// inverse, which breaks lighting and attachments in the game. The fix raises anything smaller
    /// than 0.0001 to that size, which is too small to see. A scale that passes through 0 on its
    /// way to a negative one has no safe fix: make it a stepped key. A steady negative scale is
    /// fine.
    CODE = Error "zero-scale";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

/// In single precision, as files store it, so that a fixed file passes.
const SMALLEST: f32 = 1e-4;

fn is_zero(scale: f32) -> bool {
    scale.abs() < SMALLEST
}

fn rests_at_zero(scene: &Scene, id: NodeId) -> bool {
    scene[id].rest.scale.as_vec3().to_array().into_iter().any(is_zero)
}

/// The time of the first key with a scale of 0.
fn zero_key(track: &Track) -> Option<f64> {
    (0..track.times.len())
        .find(|&key| track.key(key).iter().copied().any(is_zero))
        .map(|key| track.times[key].into())
}

/// The first time at which the scale reaches 0 between two keys that do not.
fn crossing(track: &Track) -> Option<f64> {
    let segments = (1..track.times.len()).filter(|_| track.interpolation != Interpolation::Step);
    segments.flat_map(|key| (0..3).map(move |axis| (key, axis))).find_map(|(key, axis)| {
        let (start, end) = (f64::from(track.times[key - 1]), f64::from(track.times[key]));
        let (from, to) = (track.key(key - 1)[axis], track.key(key)[axis]);
        // A step that was made linear flips the sign too fast for any frame to show it.
        let is_jump = end - start <= JUMP_SECONDS * 1.01 + end * f64::from(f32::EPSILON);
        if is_zero(from) || is_zero(to) || is_jump {
            return None;
        }
        let (from, to) = (f64::from(from), f64::from(to));
        let slopes = match track.interpolation {
            Interpolation::Cubic => [3 * key - 1, 3 * key]
                .map(|part| f64::from(track.values[3 * part + axis]) * (end - start)),
            _ => [to - from; 2],
        };
        first_zero(from, to, slopes).map(|share| start + share * (end - start))
    })
}

/// Where on 0..1 a Hermite curve first falls below the smallest scale.
fn first_zero(from: f64, to: f64, [leaving, arriving]: [f64; 2]) -> Option<f64> {
    let (a, b) =
        (2.0 * (from - to) + leaving + arriving, 3.0 * (to - from) - 2.0 * leaving - arriving);
    let is_low = |u: f64| {
        (((a * u + b) * u + leaving) * u + from) * from.signum() < 0.99 * f64::from(SMALLEST)
    };
    // The lowest point is the end or a root of the slope. This form of the roots also holds for a =
    // 0.
    let q = -(b + b.signum() * (b * b - 3.0 * a * leaving).sqrt());
    let turns = [q / (3.0 * a), leaving / q, 1.0].into_iter().filter(|u| (0.0..=1.0).contains(u));
    let (mut clear, mut low) = (0.0, turns.filter(|&u| is_low(u)).reduce(f64::min)?);
    for _ in 0..20 {
        let middle = f64::midpoint(clear, low);
        *(if is_low(middle) { &mut low } else { &mut clear }) = middle;
    }
    Some(low)
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    const RAISE: &str = "keep its scale at 0.0001 or more; converting with the rules does so";
    const STEP: &str = "keep the curve on one side of 0, or flip the sign with a stepped key";
    let (judged, fps, mut findings) =
        (setting.nodes(scene, &CODE), setting.timeline.fps(scene), Vec::new());
    for &id in judged.iter().filter(|&&id| rests_at_zero(scene, id)) {
        let name = scene.label(id);
        let diagnostic = CODE.with(format!("{name:?} rests at scale 0")).object(name).help(RAISE);
        findings.push(Finding { diagnostic, subject: Some(Subject::Node(id)) });
    }
    for clip in played_clips(scene).iter() {
        let scales = clip
            .tracks
            .iter()
            .filter(|t| t.property == Property::Scale && judged.binary_search(&t.node).is_ok());
        for track in scales {
            for (time, verb, help) in
                [(zero_key(track), "reaches", RAISE), (crossing(track), "passes through", STEP)]
            {
                let Some(time) = time else { continue };
                let (name, frame) = (scene.label(track.node), decimal(time * fps, 1));
                let at = format!("{} s (frame {frame})", decimal(time, 3));
                let problem =
                    CODE.with(format!("{name:?} {verb} scale 0 at {at} of {:?}", clip.name));
                let diagnostic = problem.object(name).clip(&clip.name).time(time).help(help);
                findings.push(Finding { diagnostic, subject: Some(Subject::Node(track.node)) });
            }
        }
    }
    findings
}

/// Each zero takes the sign of the keys around it, so that raising it makes no curve cross 0.
fn raise(track: &mut Track) {
    let (mut values, per_key) = (track.values.to_vec(), track.values_per_key());
    for axis in 0..3 {
        let mut sign =
            (0..track.times.len()).map(|key| track.key(key)[axis]).find(|&scale| !is_zero(scale));
        for key in 0..track.times.len() {
            let scale = track.key(key)[axis];
            if is_zero(scale) {
                (0..per_key).for_each(|part| values[3 * (key * per_key + part) + axis] = 0.0);
                values[3 * (key * per_key + per_key / 2) + axis] =
                    smallest_like(sign.unwrap_or(scale));
            } else {
                sign = Some(scale);
            }
        }
    }
    track.values = values.into();
}

fn smallest_like(scale: f32) -> f32 {
    if scale < 0.0 { -SMALLEST } else { SMALLEST }
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let (before, judged) = (scene.clone(), setting.nodes(scene, &CODE));
    let report = |nodes: &[NodeId], place: &str| {
        let names: Vec<String> = nodes.iter().map(|&id| before.label(id)).collect();
        let message =
            format!("raised the scale of {} from 0 to {SMALLEST} {place}", some_of(&names));
        CODE.with(message).severity(Severity::Warning).object(&names[0])
    };
    let resting: Vec<NodeId> =
        judged.iter().copied().filter(|&id| rests_at_zero(scene, id)).collect();
    for &id in &resting {
        let rest = &mut scene[id].rest;
        rest.scale = rest.scale.map(|scale| {
            if is_zero(scale as f32) { smallest_like(scale as f32).into() } else { scale }
        });
    }
    if !resting.is_empty() {
        log.push(sized(
            report(&resting, "at rest"),
            Change::new(&before, scene, &resting).anywhere(),
        ));
    }
    for (index, clip) in before.clips.iter().enumerate() {
        let (mut nodes, mut first) = (Vec::new(), f64::INFINITY);
        for track in
            scene.clips[index].tracks.iter_mut().filter(|track| track.property == Property::Scale)
        {
            if let Some(time) =
                zero_key(track).filter(|_| judged.binary_search(&track.node).is_ok())
            {
                raise(track);
                nodes.push(track.node);
                first = first.min(time);
            }
        }
        if !nodes.is_empty() {
            let raised =
                report(&nodes, &format!("in {:?}", clip.name)).clip(&clip.name).time(first);
            log.push(sized(raised, Change::new(&before, scene, &nodes).in_clip(index)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use crate::scene::Interpolation::{Cubic, Linear, Step};

    fn door(how: Interpolation, widths: &[f32]) -> Scene {
        let mut scene = chain(&["Door"]);
        dress(&mut scene, 0);
        let flat = |i: usize| if how == Cubic && i % 3 != 1 { 0.0 } else { 1.0 };
        let values: Vec<f32> =
            widths.iter().enumerate().flat_map(|(i, &x)| [x, flat(i), flat(i)]).collect();
        animate(&mut scene, "Death", 0, Property::Scale, how, &values);
        scene
    }

    #[test]
    fn a_zero_is_raised_on_the_side_of_its_neighbours() {
        let mut scene = door(Linear, &[-1.0, 0.0, -1.0]);
        assert_eq!(
            found(&CODE, &scene),
            ["\"Door\" reaches scale 0 at 1 s (frame 30) of \"Death\""]
        );
        let expected = "raised the scale of \"Door\" from 0 to 0.0001 in \"Death\"; nothing moves \
                        by more than 0.1 mm";
        assert_eq!(fixed(&CODE, &mut scene), [expected]);
        assert_eq!(scene.clips[0].tracks[0].key(1), [-1e-4, 1.0, 1.0]);
    }

    #[test]
    fn the_limit_a_steady_mirror_and_a_stepped_flip_pass() {
        for scene in
            [door(Linear, &[1.0, 1e-4]), door(Linear, &[-1.0, -2.0]), door(Step, &[1.0, -1.0])]
        {
            assert_eq!(found(&CODE, &scene), NOTHING);
        }
        assert_eq!(found(&CODE, &door(Linear, &[1.0, 0.9e-4])).len(), 1);
    }

    #[test]
    fn zeros_between_keys_are_found_and_have_no_fix() {
        let expected = "\"Door\" passes through scale 0 at 0.25 s (frame 7.5) of \"Death\"";
        assert_eq!(fixed(&CODE, &mut door(Linear, &[1.0, -3.0])), [expected]);
        // 1 - s·u(1 - u) dips to 1 - s/4.
        let dips =
            |slope: f32| found(&CODE, &door(Cubic, &[0.0, 1.0, -slope, slope, 1.0, 0.0])).len();
        assert_eq!([dips(3.99), dips(4.0)], [0, 1]);
    }

    #[test]
    fn a_bone_that_rests_at_zero_keeps_its_child() {
        let mut scene = chain(&["Hidden", "Child"]);
        scene.nodes[0].rest.scale *= 0.0;
        assert_eq!(found(&CODE, &scene), ["\"Hidden\" rests at scale 0"]);
        assert_eq!(fixed(&CODE, &mut scene).len(), 1);
        assert!(world(&scene, "Child", 0.0).inverse().is_finite());
    }
}
