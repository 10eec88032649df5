//! Small scenes, and the two calls that every rule's tests are made of.

use std::collections::BTreeMap;

use bytes::Bytes;
use glam::{DAffine3, DVec3};
use serde_json::{Value, json};

use super::{CODES, Selection};
use crate::diagnostic::{Code, Diagnostics};
use crate::format::Context;
use crate::options::Options;
use crate::scene::*;

pub(super) fn with_context<T>(options: Value, run: impl FnOnce(&Context<'_>) -> T) -> T {
    let options: Options = serde_json::from_value(options).unwrap();
    run(&Context::new("model.glb", &BTreeMap::<String, Bytes>::new(), &options))
}

pub(super) fn only(code: &Code) -> Selection {
    let others: Vec<String> =
        CODES.iter().filter(|other| *other != code).map(|other| other.name.to_string()).collect();
    Selection::new(Some("sc2"), None, &others, &mut Diagnostics::default()).unwrap()
}

fn messages(log: Diagnostics) -> Vec<String> {
    log.into_iter().map(|diagnostic| diagnostic.message).collect()
}

/// What one rule finds.
pub(super) fn found(code: &Code, scene: &Scene) -> Vec<String> {
    let mut log = Diagnostics::default();
    with_context(json!({}), |cx| super::check(scene, &only(code), cx, &mut log)).unwrap();
    messages(log)
}

/// What one rule says as it fixes. The result must be valid, and a second fix must change nothing.
pub(super) fn fixed(code: &Code, scene: &mut Scene) -> Vec<String> {
    fixed_with(code, scene, json!({}))
}

pub(super) fn fixed_with(code: &Code, scene: &mut Scene, options: Value) -> Vec<String> {
    let (mut log, mut unread) = (Diagnostics::default(), Diagnostics::default());
    with_context(options, |cx| {
        let verdict = super::fix(scene, &only(code), cx, &mut log);
        assert_eq!(verdict, log.stop_on_error());
        scene.validate(&mut unread).unwrap();
        let mut again = scene.clone();
        assert_eq!(super::fix(&mut again, &only(code), cx, &mut unread), verdict);
        let parts = |scene: &Scene| {
            (scene.nodes.clone(), scene.meshes.clone(), scene.clips.clone(), scene.timeline.clone())
        };
        assert_eq!(parts(&again), parts(scene));
    });
    messages(log)
}

pub(super) const NOTHING: [&str; 0] = [];

/// Clips of these names, and nothing else.
pub(super) fn named(names: &[&str]) -> Scene {
    Scene {
        clips: names.iter().map(|&name| Clip::new(name, Vec::new())).collect(),
        ..Scene::default()
    }
}

pub(super) fn names(scene: &Scene) -> Vec<&str> {
    scene.named_clips().map(|(name, _)| name.as_str()).collect()
}

/// Each node a metre above the one before, which is its parent.
pub(super) fn chain(names: &[&str]) -> Scene {
    let mut scene = Scene::default();
    for (index, &name) in names.iter().enumerate() {
        let id = scene.add_node(Node::new(name, index.checked_sub(1).map(NodeId)));
        scene[id].rest.translation = DVec3::Y;
    }
    scene
}

/// Gives a node a mesh of one triangle, a metre wide.
pub(super) fn dress(scene: &mut Scene, node: usize) {
    let positions = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]].into();
    let primitives =
        vec![Primitive { positions, triangles: vec![[0, 1, 2]].into(), ..Primitive::default() }];
    scene.nodes[node].mesh = Some(scene.add_mesh(Mesh { name: String::new(), primitives }));
}

/// A chain of eight joints in their bind pose, and a node "Body" with a vertex for each list of
/// joints and weights.
pub(super) fn skinned(vertices: &[&[(u16, f32)]]) -> Scene {
    let mut scene = chain(&["J0", "J1", "J2", "J3", "J4", "J5", "J6", "J7"]);
    let inverse_binds =
        Player::new(&scene, None).at(0.0).world.iter().map(DAffine3::inverse).collect();
    let skin = Skin { name: String::new(), joints: scene.node_ids().collect(), inverse_binds };
    let slots = |set: usize| {
        let slot = move |vertex: &[(u16, f32)], i: usize| {
            vertex.get(4 * set + i).copied().unwrap_or_default()
        };
        vertices.iter().map(move |vertex| [0, 1, 2, 3].map(|i| slot(vertex, i)))
    };
    let set = |set: usize| Influences {
        joints: slots(set).map(|slots| slots.map(|slot| slot.0)).collect(),
        weights: slots(set).map(|slots| slots.map(|slot| slot.1)).collect(),
    };
    let positions = vertices.iter().map(|_| [1.0, 0.0, 0.0]).collect();
    let primitives =
        vec![Primitive { positions, influences: vec![set(0), set(1)], ..Primitive::default() }];
    let (mesh, skin) =
        (scene.add_mesh(Mesh { name: String::new(), primitives }), scene.add_skin(skin));
    scene.add_node(Node { mesh: Some(mesh), skin: Some(skin), ..Node::new("Body", None) });
    scene
}

/// Adds a clip of one track, with a key each second.
pub(super) fn animate(
    scene: &mut Scene,
    name: &str,
    node: usize,
    property: Property,
    how: Interpolation,
    values: &[f32],
) {
    let mut track = Track::new(NodeId(node), property, how, vec![0.0], values.to_vec());
    track.times = (0..values.len() / track.width() / track.values_per_key())
        .map(|second| second as f32)
        .collect();
    scene.clips.push(Clip::new(name, vec![track]));
}

/// A node that rises a metre every frame from its rest pose, cut into these ranges.
pub(super) fn timeline(ranges: &[(&str, f64, f64)]) -> Scene {
    let mut scene = chain(&["Root"]);
    let values = vec![0.0, 1.0, 0.0, 0.0, 91.0, 0.0];
    let track =
        Track::new(NodeId(0), Property::Translation, Interpolation::Linear, vec![0.0, 3.0], values);
    scene.clips.push(Clip::new("All", vec![track]));
    let range = |&(name, start, end): &(&str, f64, f64)| ClipRange {
        name: name.into(),
        start,
        end,
        ..ClipRange::default()
    };
    Scene {
        timeline: Some(Timeline { fps: 30.0, clips: ranges.iter().map(range).collect() }),
        ..scene
    }
}

/// The world matrix of the node called `name`, at a time of the first clip.
pub(super) fn world(scene: &Scene, name: &str, time: f64) -> DAffine3 {
    let index = scene.nodes.iter().position(|node| node.name == name).unwrap();
    Player::new(scene, scene.clips.first()).at(time).world[index]
}
