//! Nodes and their hierarchy.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4};

use super::{each, item};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::gltf::extensions::VISIBILITY;
use crate::formats::gltf::schema::{self, Root};
use crate::formats::gltf::{OFF_SCENE, extras};
use crate::scene::{MeshId, Node, NodeId, Scene, SkinId, Transform};
use crate::wording::counted;

/// A matrix shears if splitting it moves an axis by more than this share. Rounding to single
/// precision does less.
const SHEAR: f64 = 1e-6;

pub(super) fn read(root: &Root, log: &mut Diagnostics) -> Result<Vec<Node>, Refused> {
    let mut parents = vec![None; root.nodes.len()];
    let mut nodes = each("node", &root.nodes, log, |index, json, log| {
        for &child in &json.children {
            item("child", &parents, child)?;
            if let Some(NodeId(other)) =
                parents[child].replace(NodeId(index)).filter(|other| other.0 != index)
            {
                return Err(
                    format!("its child, node {child}, is also a child of node {other}").into()
                );
            }
        }
        let mesh = json.mesh.map(|mesh| item("mesh", &root.meshes, mesh)).transpose()?;
        json.skin.map(|skin| item("skin", &root.skins, skin)).transpose()?;
        let name = json.name.clone().unwrap_or_default();
        let (rest, matrix) = pose(json);
        Ok(Node {
            rest,
            matrix,
            visible: json
                .extensions
                .get(VISIBILITY)
                .is_none_or(|extension| extension["visible"] != false),
            mesh: json.mesh.map(MeshId),
            skin: json.skin.map(SkinId),
            weights: json.weights.clone().or_else(|| mesh?.weights.clone()).unwrap_or_default(),
            extras: extras::read(json.extras.as_deref(), || format!("node {index} {name:?}"), log),
            has_payload: json.camera.is_some()
                || json.extensions.keys().any(|name| name != VISIBILITY),
            has_foreign_extras: extras::has_foreign(json.extras.as_deref()),
            origin: Some(index),
            ..Node::new(name, None)
        })
    })?;
    nodes.iter_mut().zip(parents).for_each(|(node, parent)| node.parent = parent);
    each("scene", &root.scenes, log, |_, scene, _| {
        scene.nodes.iter().try_for_each(|&node| item("node", &nodes, node).map(drop))
    })?;
    Ok(nodes)
}

fn pose(node: &schema::Node) -> (Transform, Option<DAffine3>) {
    let Some(columns) = &node.matrix else {
        let rotation = node.rotation.map_or(DVec4::W, DVec4::from).normalize_or(DVec4::W);
        let translation = node.translation.map_or(DVec3::ZERO, DVec3::from);
        let scale = node.scale.map_or(DVec3::ONE, DVec3::from);
        return (Transform { translation, rotation: DQuat::from_vec4(rotation), scale }, None);
    };
    let matrix = DAffine3::from_mat4(DMat4::from_cols_array(columns));
    let rest = Transform::from_affine(&matrix);
    let shears = !rest.to_affine().abs_diff_eq(matrix, SHEAR * rest.scale.abs().max_element());
    (rest, shears.then_some(matrix))
}

/// Hides the trees outside the default scene, which no viewer shows, unless a clip moves them.
pub(super) fn hide_off_scene(root: &Root, scene: &mut Scene, log: &mut Diagnostics) {
    let Some(shown) = root.scenes.get(root.scene).filter(|shown| !shown.nodes.is_empty()) else {
        return;
    };
    let (roots, mut wanted) = (scene.roots(), scene.animated_trees(&scene.clips));
    shown.nodes.iter().for_each(|&node| wanted[roots[node].0] = true);
    let hidden: Vec<NodeId> =
        scene.node_ids().filter(|id| scene[*id].mesh.is_some() && !wanted[roots[id.0].0]).collect();
    if let Some(&first) = hidden.first() {
        let (count, name) = (counted(hidden.len(), "object"), scene.label(first));
        let note =
            OFF_SCENE.with(format!("the default scene leaves out {count}, such as {name:?}"));
        log.push(note.object(name).help("what it leaves out counts as hidden"));
    }
    hidden.into_iter().for_each(|id| scene[roots[id.0]].visible = false);
}
