//! The reducer against `measure` and against plain dense sampling, on random rigs.

use glam::{DAffine3, DQuat, DVec3};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::measure::{Pair, measure};
use crate::scene::body::Body;
use crate::scene::{
    Influences, Interpolation, Mesh, Node, NodeId, Player, Primitive, Skin, Track, angle_between,
};
use crate::schedule::Schedule;

const INTERPOLATIONS: [Interpolation; 3] =
    [Interpolation::Step, Interpolation::Cubic, Interpolation::Linear];

/// A sine about a base value.
#[derive(Clone, Debug)]
struct Wave {
    direction: [f64; 3],
    hertz: f64,
    keys: usize,
    interpolation: Interpolation,
}

fn wave() -> impl Strategy<Value = Option<Wave>> {
    let parts = (
        prop::array::uniform3(-1.0..1.0),
        0.0..1.2,
        prop::sample::select(&[4, 31, 61, 61, 77, 300][..]),
        0..10_usize,
    );
    prop::option::of(parts.prop_map(|(direction, hertz, keys, kind)| Wave {
        direction,
        hertz,
        keys,
        interpolation: INTERPOLATIONS[kind.min(2)],
    }))
}

fn track(node: NodeId, property: Property, wave: &Wave) -> Track {
    let times: Vec<f32> = (0..wave.keys).map(|key| key as f32 / (wave.keys - 1) as f32).collect();
    let stored = |&time: &f32| {
        let swing = DVec3::from(wave.direction) * (6.0 * wave.hertz * f64::from(time)).sin();
        let value = match property {
            Property::Rotation => DQuat::from_scaled_axis(1.5 * swing).to_array().to_vec(),
            Property::Translation => (DVec3::Y + 0.3 * swing).to_array().to_vec(),
            Property::Scale => (DVec3::new(1.0, -0.6, 1.3) + 0.7 * swing).to_array().to_vec(),
            _ => vec![swing.x, swing.y],
        };
        value.repeat(if wave.interpolation == Interpolation::Cubic { 3 } else { 1 })
    };
    let values: Vec<f32> = times.iter().flat_map(stored).map(|number| number as f32).collect();
    Track::new(node, property, wave.interpolation, times, values)
}

/// A chain of nodes that each show a morphing triangle, and a skin over the first and the last.
fn rig(waves: &[[Option<Wave>; 4]]) -> Scene {
    let (mut scene, mut tracks) = (Scene::default(), Vec::new());
    let triangle = Primitive {
        positions: vec![[0.3, 0.0, 0.0], [0.0, 1.0, 0.1], [-0.2, 0.4, -0.5]].into(),
        morphs: vec![vec![[0.2, 0.0, 0.0]; 3].into(), vec![[0.0, 0.1, 0.3]; 3].into()],
        ..Primitive::default()
    };
    let blend = Influences {
        joints: vec![[0, 1, 0, 0]; 3].into(),
        weights: vec![[0.3, 0.7, 0.0, 0.0]; 3].into(),
    };
    let skinned = Primitive { influences: vec![blend], ..triangle.clone() };
    let [rigid, skinned] = [triangle, skinned]
        .map(|p| scene.add_mesh(Mesh { primitives: vec![p], ..Mesh::default() }));
    for (index, waves) in waves.iter().enumerate() {
        let node = scene.add_node(Node {
            mesh: Some(rigid),
            ..Node::new("", index.checked_sub(1).map(NodeId))
        });
        let properties = POSE.into_iter().chain([Property::Weights]);
        tracks.extend(
            properties
                .zip(waves)
                .filter_map(|(property, wave)| Some(track(node, property, wave.as_ref()?))),
        );
    }
    let (joints, bind) =
        (vec![NodeId(0), NodeId(waves.len() - 1)], DAffine3::from_translation(DVec3::X));
    let skin = scene.add_skin(Skin { joints, inverse_binds: vec![bind; 2], ..Skin::default() });
    scene.add_node(Node { mesh: Some(skinned), skin: Some(skin), ..Node::new("skin", None) });
    scene.clips.push(Clip::new("", tracks));
    scene
}

/// The farthest that a vertex of `nodes` strays between two clips at any of many times.
fn sampled(scene: &Scene, clips: [&Clip; 2], nodes: impl Iterator<Item = NodeId>) -> f64 {
    let bodies: Vec<Body> = nodes.map(|id| Body::of(scene, id)).collect();
    let players = clips.map(|clip| Player::new(scene, Some(clip)));
    let (mut worst, mut wanted, mut played) = (0.0_f64, Vec::new(), Vec::new());
    for time in (0..=1500).map(|step| clips[0].duration * f64::from(step) / 1500.0) {
        let poses = players.each_ref().map(|player| player.at(time));
        for body in &bodies {
            body.place(&poses[0], &mut wanted);
            body.place(&poses[1], &mut played);
            worst = wanted.iter().zip(&played).map(|(a, b)| a.distance(*b)).fold(worst, f64::max);
        }
    }
    worst
}

/// Every clip of the reducer's scene, with how far it may stray in any company.
fn reduce_all(reducer: &Reducer<'_>, tolerance: f64, storage: Storage) -> Vec<(Clip, Deviation)> {
    let rooms = vec![tolerance; reducer.reach.scene.nodes.len()];
    let set = ClipSet::new(reducer, &rooms, StillChannels::Auto, storage);
    let (clips, found): (Vec<_>, Vec<_>) =
        (0..set.clips().len()).map(|index| set.reduce(index, &rooms, false)).unzip();
    let in_company = (0..clips.len()).map(|index| set.in_company(index, &found, &rooms));
    clips.into_iter().zip(in_company).collect()
}

/// The clips as one, each starting so many seconds late. The delays are exact in single precision.
fn together<'a>(clips: impl Iterator<Item = &'a Clip>, delays: &[u8]) -> Clip {
    let late = |(clip, &delay): (&'a Clip, &u8)| {
        let delayed = move |track: &Track| Track {
            times: track.times.iter().map(|time| time + f32::from(delay) / 16.0).collect(),
            ..track.clone()
        };
        clip.tracks.iter().map(delayed)
    };
    Clip { duration: 2.0, ..Clip::new("", clips.zip(delays).flat_map(late).collect()) }
}

fn rigs() -> impl Strategy<Value = Scene> {
    prop::collection::vec(prop::array::uniform4(wave()), 1..6).prop_map(|waves| rig(&waves))
}

fn storages() -> impl Strategy<Value = Storage> {
    prop::sample::select(&[Storage::Floats, Storage::Shorts, Storage::Deltas][..])
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::with_cases(48)
    })]

    #[test]
    fn the_bound_holds_at_every_time(scene in rigs(), digits in 1.0..3.5, storage in storages()) {
        let (reducer, clip, tolerance) = (Reducer::new(&scene), &scene.clips[0], 0.1_f64.powf(digits));
        let (reduced, deviation) = reduce_all(&reducer, tolerance, storage).remove(0);
        let truth = sampled(&scene, [clip, &reduced], scene.node_ids());
        prop_assert!(deviation.distance <= tolerance * (1.0 + 1e-12));
        prop_assert!(truth <= deviation.distance + 1e-12, "{truth} for {}", deviation.distance);
        prop_assert!(truth <= reducer.deviation(clip, &reduced).distance + 1e-12);
        prop_assert_eq!(reduced.last_key(), clip.last_key());
    }

    #[test]
    fn the_bound_holds_for_clips_that_play_together_at_any_phases(
        mut scene in rigs(),
        owners in prop::collection::vec(0..3_usize, 20),
        delays in prop::array::uniform3(0..16_u8),
        digits in 1.0..3.0,
        storage in storages(),
    ) {
        let tracks = scene.clips.remove(0).tracks;
        for clip in 0..3 {
            let own = tracks.iter().zip(&owners).filter(|(_, owner)| **owner == clip);
            scene.clips.push(Clip::new("", own.map(|(track, _)| track.clone()).collect()));
        }
        let tolerance = 0.1_f64.powf(digits);
        let found = reduce_all(&Reducer::new(&scene), tolerance, storage);
        let reported = found.iter().map(|(_, it)| it.distance).fold(0.0, f64::max);
        let wanted = together(scene.clips.iter(), &delays);
        let played = together(found.iter().map(|(clip, _)| clip), &delays);
        let truth = sampled(&scene, [&wanted, &played], scene.node_ids());
        prop_assert!(reported <= tolerance * (1.0 + 1e-12));
        // Delayed keys are rounded to single precision.
        prop_assert!(truth <= reported + 1e-5, "{truth} for {reported}");
    }

    #[test]
    fn every_width_gives_the_same_bits(scene in rigs(), digits in 1.0..3.5, storage in storages()) {
        let reduce = |width| {
            reduce_all(&Reducer { width, ..Reducer::new(&scene) }, 0.1_f64.powf(digits), storage)
        };
        let narrow = reduce(Width::Narrow);
        for width in Width::available().into_iter().skip(1) {
            prop_assert_eq!(&reduce(width), &narrow, "{:?}", width);
        }
    }
}

fn swinging_chain() -> Scene {
    let swing = |direction| {
        Some(Wave { direction, hertz: 0.3, keys: 241, interpolation: Interpolation::Linear })
    };
    rig(&[[1.0, 0.2, 0.0], [0.0, 0.5, 0.7], [-0.4, 0.0, 0.6]]
        .map(|direction| [None, swing(direction), None, None]))
}

#[test]
fn most_of_the_tolerance_is_used_and_measure_agrees() {
    let scene = swinging_chain();
    let clip = &scene.clips[0];
    let (reduced, deviation) = reduce_all(&Reducer::new(&scene), 0.002, Storage::Floats).remove(0);
    let pairs: Vec<_> = scene
        .node_ids()
        .map(|id| Pair::deforming("", Body::of(&scene, id), Body::of(&scene, id)))
        .collect();
    let [source, result] = [clip, &reduced].map(|clip| Player::new(&scene, Some(clip)));
    let measured = measure(&source, &result, &pairs, &Schedule::of(clip)).distance;
    assert!(
        0.001 < measured && measured < deviation.distance,
        "{measured} for {}",
        deviation.distance
    );
    assert!(reduced.key_count() < clip.key_count() / 8, "{}", reduced.key_count());
}

#[test]
fn a_protected_node_strays_a_tenth_as_far() {
    let mut scene = swinging_chain();
    scene.nodes[1].protected = true;
    let reduced = Reducer::new(&scene).reduce(&scene.clips[0], Goal::within(0.01));
    let [protected, free] =
        [1, 2].map(|node| sampled(&scene, [&scene.clips[0], &reduced], [NodeId(node)].into_iter()));
    assert!(protected <= 0.001 && free > 0.002, "{protected} and {free}");
}

#[test]
fn turns_are_split_and_kept_below_the_largest() {
    for keys in [2, 200] {
        let scene = rig(&[[
            None,
            Some(Wave {
                direction: [1.0; 3],
                hertz: 0.25,
                keys,
                interpolation: Interpolation::Linear,
            }),
            None,
            None,
        ]]);
        let reduced = Reducer::new(&scene)
            .reduce(&scene.clips[0], Goal { largest_turn: 0.5, ..Goal::within(0.1) });
        let rotations: Vec<_> = reduced.tracks[0]
            .values
            .chunks(4)
            .map(|key| DQuat::from_vec4(curve::value(key)))
            .collect();
        assert!(
            rotations.len() <= 8
                && rotations.windows(2).all(|two| angle_between(two[0], two[1]) <= 0.5001),
            "{rotations:?}"
        );
    }
}
