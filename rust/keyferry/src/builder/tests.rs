//! Hosts made of formulas, whose true motion is known at any time.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, dvec3};

use super::*;
use crate::scene::{Interpolation, Player, Property};
use crate::schedule::{JUMP_SECONDS, Schedule};

const FPS: f64 = 24.0;
const TOLERANCE: f64 = 0.003;

/// An object of a host: a cube of side 2, its parent, and its local matrix and visibility at a
/// frame.
struct Object {
    parent: Option<usize>,
    local: Box<dyn Fn(f64) -> DAffine3>,
    shown: fn(f64) -> bool,
}

fn object(parent: Option<usize>, local: impl Fn(f64) -> DAffine3 + 'static) -> Object {
    Object { parent, local: Box::new(local), shown: |_| true }
}

fn spin(turns: f64) -> DAffine3 {
    DAffine3::from_axis_angle(dvec3(0.6, 0.0, 0.8), turns * TAU)
}

fn slide(x: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::X * x)
}

fn stretch(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_scale(dvec3(x, y, z))
}

fn ease(frame: f64, start: f64, end: f64) -> f64 {
    crate::scene::Easing::Smoothstep.apply(((frame - start) / (end - start)).clamp(0.0, 1.0))
}

fn worlds(objects: &[Object], frame: f64) -> Vec<DAffine3> {
    let mut worlds: Vec<DAffine3> = Vec::new();
    for object in objects {
        worlds.push(
            object.parent.map_or(DAffine3::IDENTITY, |parent| worlds[parent])
                * (object.local)(frame),
        );
    }
    worlds
}

fn corners() -> impl Iterator<Item = DVec3> {
    (0..8).map(|bits: i32| {
        DVec3::from_array([0, 1, 2].map(|axis| f64::from((bits >> axis & 1) * 2 - 1)))
    })
}

struct Built {
    scene: Scene,
    samples: usize,
    rounds: usize,
}

/// Samples as a host that counts in single precision would, then holds the result against the
/// formulas.
#[track_caller]
fn build(objects: &[Object], frames: f64, hints: &[f64]) -> Built {
    let log = &mut Diagnostics::default();
    let mut builder = Builder::new(Space::GLTF, Some(Length::Metres(TOLERANCE)));
    let positions: Vec<f32> = corners().flat_map(|corner| corner.as_vec3().to_array()).collect();
    let cube = MeshArrays {
        positions: &positions,
        triangles: &[0, 1, 2, 3, 4, 5, 5, 6, 7],
        ..Default::default()
    };
    let mesh = builder.add_mesh(&cube, log).ok();
    let narrow = |matrix: &DAffine3| glam::DMat4::from(*matrix).as_mat4();
    let mut nodes = Vec::new();
    for (object, world) in objects.iter().zip(worlds(objects, 0.0)) {
        let node = Node {
            mesh,
            visible: (object.shown)(0.0),
            ..Node::new("cube", object.parent.map(NodeId))
        };
        nodes.push(
            builder
                .add_node(node, Some(DAffine3::from_mat4(narrow(&world).as_dmat4())), log)
                .unwrap(),
        );
    }
    let hints: Vec<f64> = hints.iter().map(|frame| frame / FPS).collect();
    builder
        .begin_clip(Clip { duration: frames / FPS, ..Clip::default() }, &nodes, &hints, FPS, log)
        .unwrap();
    let (mut samples, mut rounds) = (0, 0);
    while let times @ [_, ..] = &builder.wanted_times()[..] {
        assert!(times.is_sorted() && times.iter().all(|&time| f64::from(time as f32) == time));
        let frames = times.iter().map(|time| f64::from((time * FPS) as f32));
        let world: Vec<f32> = frames
            .clone()
            .flat_map(|f| worlds(objects, f))
            .flat_map(|m| narrow(&m).to_cols_array())
            .collect();
        let visible: Vec<u8> = frames
            .flat_map(|f| objects.iter().map(move |object| (object.shown)(f).into()))
            .collect();
        builder.add_samples(&world, &visible, &[], log).unwrap();
        (samples, rounds) = (samples + times.len(), rounds + 1);
    }
    let scene = builder.finish(log).unwrap();
    let (clip, mut worst) = (&scene.clips[0], 0.0_f64);
    let player = Player::new(&scene, Some(clip));
    let jumps = Schedule::of(clip).jumps;
    let is_jumping =
        |time: f64| jumps.iter().any(|jump| time < jump.end && time > jump.end - JUMP_SECONDS);
    for frame in (0..frames as usize * 37)
        .map(|look| look as f64 / 37.0)
        .filter(|frame| !is_jumping(frame / FPS))
    {
        let pose = player.at(frame / FPS);
        for (node, world) in worlds(objects, frame).iter().enumerate() {
            let distance = |corner| {
                pose.world[node].transform_point3(corner).distance(world.transform_point3(corner))
            };
            worst = corners().map(distance).fold(worst, f64::max);
            if world.matrix3.determinant().abs() > 1e-9 {
                assert_eq!(
                    pose.visible[node],
                    (objects[node].shown)(frame),
                    "node {node} at frame {frame}"
                );
            }
        }
    }
    println!(
        "{samples} samples, {rounds} rounds, {} keys, off {worst:.6}, said {:.6}",
        clip.key_count(),
        clip.bake_error
    );
    assert!(worst <= clip.bake_error, "off by {worst}, but said {}", clip.bake_error);
    assert!(clip.bake_error <= 0.2 * TOLERANCE, "only within {}", clip.bake_error);
    Built { scene, samples, rounds }
}

impl Built {
    fn tracks(&self) -> Vec<(usize, Property, Interpolation, usize)> {
        let tracks = self.scene.clips[0].tracks.iter();
        tracks
            .map(|track| (track.node.0, track.property, track.interpolation, track.times.len()))
            .collect()
    }
}

#[test]
fn a_windmill_takes_one_round_and_only_its_sails_get_a_track() {
    let tower = object(None, |_| slide(70.0) * spin(0.1) * stretch(2.0, 2.0, 2.0));
    let built = build(
        &[tower, object(Some(0), |f| slide(1.0) * spin(f / 24.0)), object(Some(1), |_| slide(1.0))],
        240.0,
        &[],
    );
    assert_eq!(built.tracks(), [(1, Property::Rotation, Interpolation::Linear, 41)]);
    assert_eq!((built.rounds, built.samples), (1, 272));
}

#[test]
fn fast_spins_turn_the_right_way_even_at_a_turn_a_frame() {
    for degrees_a_second in [2400.0, 4320.0, -7200.0, 8640.0] {
        let built =
            build(&[object(None, move |f| spin(f / FPS * degrees_a_second / 360.0))], 48.0, &[]);
        assert!(built.rounds <= 3 && built.samples <= 49 * 5, "{degrees_a_second}");
    }
}

#[test]
fn a_fan_that_speeds_up_past_the_frame_rate_is_followed() {
    assert!(build(&[object(None, |f| spin(f * f / 144.0))], 96.0, &[]).rounds <= 5);
}

#[test]
fn an_eased_door_is_refined_only_while_it_moves() {
    let built = build(&[object(None, |f| spin(0.25 * ease(f, 24.0, 48.0)))], 96.0, &[24.0, 48.0]);
    assert!(built.rounds <= 3 && built.samples < 200);
}

#[test]
fn corners_on_frames_cost_no_samples_and_others_are_found() {
    let on_frames = build(&[object(None, |f| slide((f - 10.0).abs().min(7.0)))], 24.0, &[]);
    assert_eq!((on_frames.rounds, on_frames.tracks()[0].3), (1, 5));
    build(&[object(None, |f| slide((f * 0.41).sin().abs()))], 48.0, &[]);
}

#[test]
fn steps_stay_steps_with_and_without_hints() {
    let every_frame: Vec<f64> = (0..24).map(f64::from).collect();
    for (period, hints) in
        [(7.0, &[7.0, 14.0, 21.0][..]), (7.0, &[]), (1.0, &every_frame), (1.0, &[]), (5.31, &[])]
    {
        let tick = move |f: f64| (f / period).floor();
        let built =
            build(&[object(None, move |f| slide(tick(f)) * spin(tick(f) / 60.0))], 24.0, hints);
        assert!(
            built.tracks().iter().all(|track| track.2 == Interpolation::Step),
            "{period}: {:?}",
            built.tracks()
        );
    }
}

#[test]
fn a_cycle_that_wraps_is_a_jump_for_writers() {
    let built = build(&[object(None, |f| slide(f % 10.0))], 35.0, &[]);
    assert_eq!(Schedule::of(&built.scene.clips[0]).jumps.len(), 3);
}

#[test]
fn a_hidden_parent_does_not_hide_its_child() {
    let parent = Object { shown: |f| !(5.0..11.3).contains(&f), ..object(None, slide) };
    assert_eq!(build(&[parent, object(Some(0), |_| slide(1.0))], 24.0, &[]).scene.nodes.len(), 3);
}

#[test]
fn a_rigid_child_of_a_stretched_parent_stays_rigid_between_keys() {
    for growth in [0.0, 0.05] {
        let scale = move |f: f64| stretch(3.0 + growth * f, 1.0, 0.5);
        let child = object(Some(0), move |f| scale(f).inverse() * slide(2.0) * spin(f / 10.0));
        let built = build(
            &[object(None, move |f| DAffine3::from_rotation_y(f / 30.0) * scale(f)), child],
            24.0,
            &[],
        );
        let player = Player::new(&built.scene, built.scene.clips.first());
        for time in (0..100).map(|look| f64::from(look) / 101.0) {
            let axes = player.at(time).world[1].matrix3;
            assert!((axes.transpose() * axes).abs_diff_eq(glam::DMat3::IDENTITY, 1e-6));
        }
        assert_eq!(built.rounds, 1);
    }
}

#[test]
fn true_shear_is_carried_under_the_objects_name() {
    let slant =
        |f: f64| DAffine3::from_cols(DVec3::X, dvec3(f / 40.0, 1.0, 0.0), DVec3::Z, DVec3::ZERO);
    let squeezed = |f: f64| spin(0.07) * stretch(3.0, 1.0, 1.0) * DAffine3::from_rotation_z(f);
    for local in [slant, squeezed, |f| {
        DAffine3::from_rotation_y(f) * stretch(2.0, 1.0, 1.0) * spin(0.1 + f / 99.0)
    }] {
        let built = build(&[object(None, local)], 24.0, &[]);
        assert!(
            built.scene.nodes.len() == 2
                && built.scene.nodes[1].name == "cube"
                && built.samples < 300
        );
    }
}

#[test]
fn zero_scale_and_mirrors_disturb_no_other_channel() {
    let shrink = |f: f64| (f / 8.0 - 1.5).abs().clamp(0.5, 1.0) * 2.0 - 1.0;
    let scales: [Box<dyn Fn(f64) -> DAffine3>; 4] = [
        Box::new(move |f| stretch(shrink(f), shrink(f), shrink(f))),
        Box::new(|f| stretch(f / 24.0, f / 24.0, f / 24.0)),
        Box::new(move |f| stretch(1.0, 1.0, shrink(f))),
        Box::new(|f| stretch(1.0, 1.0 - f / 12.0, 1.0)),
    ];
    for scale in scales {
        let parent = object(None, move |f| slide(5.0) * spin(0.2) * scale(f));
        let built = build(&[parent, object(Some(0), |_| slide(1.0) * spin(0.3))], 24.0, &[]);
        assert!(matches!(built.tracks()[..], [(0, Property::Scale, ..)]), "{:?}", built.tracks());
    }
}

#[test]
fn random_chains_of_waves_stay_within_what_is_said() {
    for seed in 1..=6 {
        let wave = move |link: usize, f: f64| {
            (f * (0.03 + 0.031 * f64::from(seed)) + link as f64 * 1.7).sin()
        };
        let link = |link: usize| {
            let turn = move |f| {
                DQuat::from_scaled_axis(dvec3(wave(link, f), wave(link + 9, f * 0.7), 0.3) * 0.4)
            };
            object(link.checked_sub(1), move |f| {
                slide(1.0 + 0.1 * wave(link + 3, f)) * DAffine3::from_quat(turn(f))
            })
        };
        assert!(build(&(0..4).map(link).collect::<Vec<_>>(), 48.0, &[]).rounds <= 4);
    }
}

#[test]
fn corners_weld_where_they_agree_and_triangles_part_by_material() {
    let quad = MeshArrays {
        positions: &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0],
        corners: &[0, 1, 2, 0, 2, 3],
        triangles: &[0, 1, 2, 3, 4, 5],
        uvs: &[0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.5, 0.5, 0.0, 1.0],
        ..Default::default()
    };
    let counts = |mesh: MeshArrays<'_>| {
        Vec::from_iter(mesh.to_mesh().unwrap().primitives.iter().map(|p| p.positions.len()))
    };
    assert_eq!(counts(quad), [5]);
    assert_eq!(counts(MeshArrays { materials: &[0, -1], ..quad }), [3, 3]);
    assert_eq!(
        MeshArrays { normals: &[1.0], ..quad }.to_mesh().unwrap_err(),
        "has 1 numbers in normals, but needs 18"
    );
}

#[test]
fn a_short_burst_that_looks_like_a_turn_the_other_way_is_followed() {
    build(&[object(None, |frame| spin(0.75 * (frame - 10.0).clamp(0.0, 4.0)))], 24.0, &[]);
}

#[test]
fn a_shake_at_the_frame_rate_is_not_taken_for_standing_still() {
    build(&[object(None, |frame| slide(0.05 * (TAU * frame).cos()))], 12.0, &[]);
}
