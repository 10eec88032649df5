use std::f64::consts::TAU;

use glam::{DQuat, DVec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::rig::{Isometry, Series};

const EASINGS: &[Easing] = &[Easing::QuadraticIn, Easing::QuadraticOut, Easing::Smoothstep];

fn chain(count: usize, seconds: f64, turn: impl Fn(usize, f64) -> DVec3) -> SampledBones {
    arms(1, count, seconds, turn)
}

/// Chains of half-metre bones at 60 Hz, each bone turned by `turn(bone, time)`.
fn arms(
    count: usize,
    links: usize,
    seconds: f64,
    turn: impl Fn(usize, f64) -> DVec3,
) -> SampledBones {
    let times: Vec<f64> =
        (0..=(seconds * 60.0).round() as usize).map(|k| k as f64 / 60.0).collect();
    let mut bones: Vec<Bone> = Vec::new();
    for bone in 0..count * links {
        let parent = (bone % links > 0).then(|| bone - 1);
        let local = |time: f64| Isometry {
            translation: DVec3::Y * 0.5,
            rotation: DQuat::from_scaled_axis(turn(bone, time)),
        };
        let world = times.iter().enumerate().map(|(k, &time)| {
            parent.map_or(local(time), |parent| bones[parent].world[k] * local(time))
        });
        bones.push(Bone {
            parent,
            radius: 0.5,
            world: world.collect(),
            visible: Series::constant(true),
        });
    }
    let knots = vec![0, times.len() - 1];
    SampledBones::new(times, knots, bones)
}

fn goal(easings: &[Easing]) -> Goal<'_> {
    Goal { tolerance: 0.005, easings, rests: &[], most: usize::MAX }
}

/// The fewest keyframes there can be, by trying every pair of samples.
fn exhaustive(motion: &SampledBones, goal: Goal<'_>) -> usize {
    let mut trial = Trial::new(motion, goal);
    let mut fewest = vec![0];
    for to in 1..motion.times.len() {
        let mut starts: Vec<usize> = (0..to).collect();
        starts.sort_by_key(|&from| fewest[from]);
        let from = starts.into_iter().find(|&from| trial.feasible(from, to).is_some()).unwrap();
        fewest.push(fewest[from] + 1);
    }
    fewest[motion.times.len() - 1]
}

fn ends(spans: &[Span]) -> Vec<(usize, Easing)> {
    spans.iter().map(|span| (span.to, span.easing)).collect()
}

#[test]
fn ten_whole_turns_about_a_tilted_axis_are_one_keyframe() {
    let axis = DVec3::new(1.0, 2.0, -2.0) / 3.0;
    let motion = chain(1, 4.0, |_, time| axis * TAU * 2.5 * time);
    assert_eq!(ends(&fit(&motion, goal(&[])).unwrap()), [(240, Easing::Linear)]);
    assert!(motion.turn(0, DQuat::IDENTITY, 0, 240, 1e-4).abs_diff_eq(axis * TAU * 10.0, 1e-9));
}

#[test]
fn authored_moves_come_back_with_their_own_keys_and_easings() {
    let angle = |time: f64| match time {
        ..1.0 => time * time,
        ..2.0 => 1.0,
        _ => 1.0 - 2.0 * Easing::Smoothstep.apply((time - 2.0) / 1.5),
    };
    let spans = fit(&chain(3, 3.5, |_, time| DVec3::Z * angle(time)), goal(EASINGS)).unwrap();
    assert_eq!(
        ends(&spans),
        [(60, Easing::QuadraticIn), (120, Easing::Linear), (210, Easing::Smoothstep)]
    );
}

#[test]
fn a_blip_between_the_probes_is_kept() {
    let motion =
        chain(1, 10.0, |_, time| DVec3::X * f64::from((time * 60.0).round() == 570.0) * 0.1);
    assert_eq!(
        fit(&motion, goal(&[])).unwrap().iter().map(|span| span.to).collect::<Vec<_>>(),
        [569, 570, 571, 600]
    );
}

#[test]
fn a_fit_that_needs_too_many_keyframes_is_given_up() {
    let motion = chain(2, 5.0, |_, time| DVec3::X * (3.0 * time).sin());
    assert_eq!(fit(&motion, Goal { most: 12, ..goal(&[]) }), None);
}

/// The benchmark's kind of rig: 15 parts that sway by 10 to 30° at 0.03 to 0.15 Hz, for a minute.
#[test]
fn a_long_clip_of_many_parts_comes_within_five_percent_of_the_exhaustive_search() {
    let sway = |bone: usize, time: f64| {
        let [x, y, z, size, rate, phase] =
            [2.0, 3.0, 5.0, 7.0, 11.0, 13.0].map(|n: f64| (n.sqrt() * (bone + 1) as f64).fract());
        let radians =
            (10.0 + 20.0 * size).to_radians() * (TAU * ((0.03 + 0.12 * rate) * time + phase)).sin();
        (DVec3::new(x, y, z) - 0.5).normalize() * radians
    };
    let motion = arms(3, 5, 60.0, sway);
    let (found, fewest) = (fit(&motion, goal(&[])).unwrap().len(), exhaustive(&motion, goal(&[])));
    println!("15 parts for 60 s: {found} keyframes, and {fewest} by the exhaustive search");
    assert!(fewest <= found && found as f64 <= 1.05 * fewest as f64);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_beam_comes_within_five_percent_of_the_exhaustive_search(
        waves in prop::collection::vec((prop::array::uniform3(-0.5..0.5), 0.05..0.5, 0.0..TAU), 1..6),
        eased: bool,
    ) {
        let wave = |bone: usize, time: f64| {
            let (axis, hertz, phase): ([f64; 3], f64, f64) = waves[bone];
            DVec3::from(axis) * (TAU * hertz * time + phase).sin()
        };
        let (motion, goal) = (chain(waves.len(), 10.0, wave), goal(if eased { EASINGS } else { &[] }));
        let (found, fewest) = (fit(&motion, goal).unwrap().len(), exhaustive(&motion, goal));
        prop_assert!(fewest <= found && found as f64 <= 1.05 * fewest as f64, "{found} keyframes, but {fewest} suffice");
    }
}
