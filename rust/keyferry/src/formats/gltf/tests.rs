//! Edits that rules and other formats make to a scene, and what they do to its document.

use std::collections::BTreeMap;

use glam::{DAffine3, DMat3, DVec3};
use serde_json::{Value, json};

use super::*;
use crate::options::Options;
use crate::scene::{Clip, Interpolation, Node, NodeId, Player, Property, Timeline, Track};

fn within<T>(work: impl FnOnce(&Context<'_>, &mut Diagnostics) -> Result<T, Refused>) -> T {
    let (files, options, mut log) = (BTreeMap::new(), Options::default(), Diagnostics::default());
    work(&Context::new("a.gltf", &files, &options), &mut log).unwrap_or_else(|_| panic!("{log:?}"))
}

fn read(bytes: impl Into<Bytes>) -> Scene {
    within(|cx, log| {
        Gltf::Text
            .read(&bytes.into(), cx, log)
            .and_then(|scene| scene.validate(log).map(|()| scene))
    })
}

/// The written JSON, and the scene that it reads as.
fn rewritten(scene: &Scene) -> (Value, Scene) {
    let again = read(within(|cx, log| Gltf::Binary.write(scene, cx, log)).files[0].bytes());
    (serde_json::from_slice(&Original::of(&again).unwrap().json).unwrap(), again)
}

/// A document with one accessor for each of these lists of numbers, whose width comes first.
fn document(mut json: Value, lists: &[(usize, &[f32])]) -> Scene {
    let (mut bytes, mut accessors) = (Vec::<u8>::new(), Vec::new());
    for &(width, numbers) in lists {
        let kind = if width == 1 { "SCALAR".to_owned() } else { format!("VEC{width}") };
        let (offset, count) = (bytes.len(), numbers.len() / width);
        accessors
            .push(json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": kind}));
        bytes.extend(bytemuck::cast_slice(numbers));
    }
    let uri = format!(
        "data:;base64,{}",
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &bytes)
    );
    (json["asset"], json["accessors"]) = (json!({"version": "2.0"}), accessors.into());
    json["bufferViews"] = json!([{"buffer": 0, "byteLength": bytes.len()}]);
    json["buffers"] = json!([{"byteLength": bytes.len(), "uri": uri}]);
    read(json.to_string())
}

fn two_clips(extensions: &[&str]) -> Scene {
    let pointer = |to: &str| json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": to}}});
    let json = json!({
        "extensionsUsed": extensions,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "top", "children": [2, 1]}, {"name": "b", "extras": {"mine": 1}}, {"name": "c"}],
        "animations": [
            {"samplers": [{"input": 0, "output": 1}], "channels": [{"sampler": 0, "target": {"node": 1, "path": "scale"}}]},
            {"name": "kept", "samplers": [{"input": 0, "output": 2}], "channels": [
                {"sampler": 0, "target": pointer("/nodes/2/translation")},
                {"sampler": 0, "target": pointer("/nodes/1/extensions/EXT_x/offset")},
            ]},
        ],
    });
    document(json, &[(1, &[0.0, 1.0]), (3, &[1.0; 6]), (3, &[2.0; 6])])
}

fn slide(times: &[f32]) -> Track {
    let values: Vec<f32> = (0..3 * times.len()).map(|number| number as f32).collect();
    Track::new(NodeId(0), Property::Translation, Interpolation::Linear, times.to_vec(), values)
}

#[test]
fn removing_a_node_renumbers_scenes_and_pointers() {
    let mut scene = two_clips(&[]);
    scene.nodes.iter_mut().for_each(|node| node.parent = None);
    scene.retain_nodes(&[false, true, true]);
    let (json, again) = rewritten(&scene);
    assert_eq!(json["nodes"], json!([{"name": "b", "extras": {"mine": 1}}, {"name": "c"}]));
    assert_eq!(json["scenes"], json!([{"nodes": [0, 1]}]));
    assert_eq!(again.clips[1].tracks[0].node, NodeId(1));
    assert_eq!(again.clips[1].other_channels, ["/nodes/0/extensions/EXT_x/offset"]);
}

#[test]
fn a_dropped_clip_takes_its_data_along_but_unknown_extensions_keep_their_numbers() {
    for (extensions, output) in [(&[][..], 1), (&["EXT_x"][..], 2)] {
        let mut scene = two_clips(extensions);
        scene.clips.remove(0);
        let (json, again) = rewritten(&scene);
        assert_eq!(
            (&json["buffers"][0]["byteLength"], &json["animations"][0]["samplers"][0]["output"]),
            (&json!(32), &json!(output))
        );
        assert_eq!(*again.clips[0].tracks[0].values, [2.0; 6]);
    }
}

#[test]
fn editing_one_track_leaves_the_channel_that_shared_its_sampler() {
    let mut scene = two_clips(&[]);
    scene.clips[1].tracks[0].values = vec![5.0; 6].into();
    let (json, again) = rewritten(&scene);
    assert_eq!(json["animations"][1]["samplers"][1], json!({"input": 0, "output": 2}));
    assert_eq!(*again.clips[1].tracks[0].values, [5.0; 6]);
    assert_eq!(
        (json["animations"][0].get("name"), &json["nodes"][0]["children"]),
        (None, &json!([2, 1]))
    );
}

#[test]
fn settings_of_nodes_clips_and_the_timeline_come_back() {
    let mut scene = two_clips(&[]);
    let settings = |number: u8| json!({"groove": {"n": number}}).as_object().unwrap().clone();
    scene.clips[0].name = "kept".into();
    (scene.nodes[1].extras, scene.clips[0].extras, scene.clips[1].extras) =
        (settings(1), settings(2), settings(3));
    scene.timeline = Some(Timeline { fps: 30.0, clips: Vec::new() });
    let (json, again) = rewritten(&scene);
    assert_eq!(
        json["nodes"][1]["extras"],
        json!({"mine": 1, "keyferry": {"version": 1, "groove": {"n": 1}}})
    );
    assert_eq!(
        [&again.nodes[1].extras, &again.clips[0].extras, &again.clips[1].extras],
        [1, 2, 3].map(settings).each_ref()
    );
    assert_eq!((&again.timeline, again.nodes[0].extras.len()), (&scene.timeline, 0));
}

#[test]
fn clips_keep_their_length_and_jumps_their_time() {
    let mut scene =
        Scene { nodes: vec![Node::new("a", None), Node::new("pause", None)], ..Scene::default() };
    scene.clips.push(Clip { duration: 5.0, ..Clip::new("jump", vec![slide(&[0.0, 1.0, 1.0])]) });
    scene.clips.push(Clip { duration: 2.0, ..Clip::new("pause", Vec::new()) });
    let (_, again) = rewritten(&scene);
    assert_eq!(*again.clips[0].tracks[0].times, [0.0, 1.0_f32.next_down(), 1.0, 5.0]);
    assert_eq!((again.clips[1].duration, again.clips[1].tracks[0].node), (2.0, NodeId(1)));
}

#[test]
fn a_shear_is_carried_by_two_nodes() {
    let matrix =
        DAffine3::from_mat3(DMat3::from_cols(DVec3::X, DVec3::new(0.5, 1.0, 0.0), DVec3::Z));
    let scene = Scene {
        nodes: vec![Node { matrix: Some(matrix), ..Node::new("a", None) }],
        ..Scene::default()
    };
    let (json, again) = rewritten(&scene);
    assert!(!json.to_string().contains("matrix"));
    assert!(Player::new(&again, None).at(0.0).world[0].abs_diff_eq(matrix, 1e-12));
}

#[test]
fn strips_fans_and_texture_transforms_are_baked() {
    let transform = json!({"offset": [0.0, 1.0], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2.0, 1.0], "texCoord": 1});
    let primitive = |mode: u8| json!({"attributes": {"POSITION": 0, "TEXCOORD_1": 1}, "mode": mode, "material": 0});
    let json = json!({
        "meshes": [{"primitives": [primitive(5), primitive(6), primitive(1)]}],
        "textures": [{}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": {"KHR_texture_transform": transform}}}}],
    });
    let scene = document(json, &[(3, &[0.0; 12]), (2, &[1.0, 0.0].repeat(4))]);
    let triangles: Vec<_> =
        scene.meshes[0].primitives.iter().map(|primitive| primitive.triangles.to_vec()).collect();
    assert_eq!(triangles, [vec![[0, 1, 2], [1, 3, 2]], vec![[1, 2, 0], [2, 3, 0]], vec![]]);
    assert_eq!(scene.meshes[0].primitives[0].uvs[0].map(f32::round), [0.0, -1.0]);
}
