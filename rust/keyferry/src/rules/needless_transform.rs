//! Nodes that do nothing can be collapsed.

use glam::DVec3;

use super::bone_prefix::has_prefix;
use super::{Finding, Profile, Rule, Setting, foot_chain, some_of};
use crate::diagnostic::{Diagnostics, codes};
use crate::edit::fold;
use crate::scene::{Node, Property, Scene, Transform};
use crate::tokens::is_volume;
use crate::wording::counted;

codes! {
    /// A node does nothing but hold its children, and would cost a bone in the game. With `--set
    /// collapse=true` it is folded into them, and nothing moves. That is never done unasked, since
    /// an .m3a may animate the node later. Nodes stay if they are animated, hidden, joints, on a
    /// `foot` chain, named `Ref_*`, `Vol_*`, `HitTest*` or `bone_*`, hold a mesh, camera, light or
    /// extras, have an uneven or negative scale, or hold a skeleton together.
    CODE = Note "needless-transform";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

/// Folding must not bring a child near the limit of the rule on zero scale.
const SMALLEST_FOLDED_SCALE: f64 = 1.01e-4;

fn is_plain(node: &Node) -> bool {
    let scale = node.rest.scale;
    (node.mesh.is_none() && node.matrix.is_none() && node.visible && !node.has_payload)
        && (node.extras.is_empty() && !node.has_foreign_extras)
        && (scale.x > 0.0 && scale.abs_diff_eq(DVec3::splat(scale.x), 1e-6 * scale.x))
        && !["Ref_", "bone_"].iter().any(|prefix| has_prefix(&node.name, prefix))
        && !is_volume(&node.name)
}

/// For each node, whether it can be folded into its children.
fn needless(scene: &Scene) -> Vec<bool> {
    let mut needed = foot_chain::chains(scene);
    let mut has_joints = vec![false; scene.nodes.len()];
    let mut smallest: Vec<f64> =
        scene.nodes.iter().map(|node| node.rest.scale.abs().min_element()).collect();
    for joint in scene.skins.iter().flat_map(|skin| &skin.joints) {
        (needed[joint.0], has_joints[joint.0]) = (true, true);
    }
    for track in scene.clips.iter().flat_map(|clip| &clip.tracks) {
        needed[track.node.0] = true;
        let keys = (0..track.times.len())
            .filter(|_| track.property == Property::Scale)
            .flat_map(|key| track.key(key));
        smallest[track.node.0] =
            keys.fold(smallest[track.node.0], |least, &scale| least.min(scale.abs().into()));
    }
    let children = scene.children();
    for id in scene.parents_first().into_iter().rev() {
        let (children, scale) = (&children[id.0], scene[id].rest.scale.x);
        // glTF demands a common root for the joints of a skin.
        let limbs = children.iter().filter(|child| has_joints[child.0]).count();
        let folded =
            scale * children.iter().map(|child| smallest[child.0]).fold(f64::MAX, f64::min);
        has_joints[id.0] |= limbs > 0;
        needed[id.0] |=
            !is_plain(&scene[id]) || limbs > 1 || (scale < 1.0 && folded < SMALLEST_FOLDED_SCALE);
        if !needed[id.0] {
            smallest[id.0] = folded;
        }
    }
    // A scene needs a node to hang its settings on.
    let any_left = needed.contains(&true);
    needed.into_iter().map(|needed| any_left && !needed).collect()
}

fn labels(scene: &Scene, chosen: &[bool]) -> Vec<String> {
    scene.node_ids().filter(|id| chosen[id.0]).map(|id| scene.label(id)).collect()
}

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    let names = labels(scene, &needless(scene));
    let note = |first: &String| {
        let problem = CODE.with(format!(
            "{} could be collapsed: {}",
            counted(names.len(), "node"),
            some_of(&names)
        ));
        problem
            .object(first)
            .advise("unless other animations will move them, fold them away", "collapse", true)
            .into()
    };
    names.first().map(note).into_iter().collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let needless = if setting.collapse { needless(scene) } else { return };
    let names = labels(scene, &needless);
    if names.is_empty() {
        return;
    }
    let mut folded: Vec<Option<Transform>> = vec![None; scene.nodes.len()];
    for id in scene.parents_first() {
        let Some(parent) = scene[id].parent.filter(|parent| needless[parent.0]) else { continue };
        let (outer, grandparent) = (scene[parent].rest, scene[parent].parent);
        scene[id].parent = grandparent;
        fold::into_node(&mut scene[id], &outer);
        folded[id.0] = Some(outer).filter(|outer| *outer != Transform::IDENTITY);
    }
    scene.clips.iter_mut().for_each(|clip| fold::into_clip(clip, &folded));
    scene.retain_nodes(&needless.iter().map(|needless| !needless).collect::<Vec<_>>());
    log.push(
        CODE.with(format!("collapsed {}: {}", counted(names.len(), "node"), some_of(&names)))
            .distance(0.0),
    );
}

#[cfg(test)]
mod tests {
    use glam::DQuat;
    use serde_json::json;

    use super::super::testing::*;
    use super::*;
    use crate::scene::Interpolation::Cubic;

    #[test]
    fn nodes_fold_into_curves_only_on_request() {
        let mut scene = chain(&["Outer", "Inner", "Arm", "Leftover"]);
        scene.nodes[0].rest.scale *= 2.0;
        scene.nodes[1].rest.rotation = DQuat::from_rotation_x(1.0);
        let turn = [
            [0.0; 4],
            [0.0, 0.0, 0.0, 1.0],
            [0.3, 0.1, 0.0, 0.0],
            [0.0, 0.2, 0.4, 0.0],
            [0.0, 0.6, 0.0, 0.8],
            [0.0; 4],
        ];
        animate(&mut scene, "Wave", 2, Property::Rotation, Cubic, turn.as_flattened());
        animate(
            &mut scene,
            "",
            2,
            Property::Translation,
            Cubic,
            &(0..18_u8).map(f32::from).collect::<Vec<_>>(),
        );
        let slide = scene.clips.remove(1).tracks;
        scene.clips[0].tracks.extend(slide);
        let arm = world(&scene, "Arm", 0.3);
        assert_eq!(
            fixed(&CODE, &mut scene),
            ["3 nodes could be collapsed: \"Outer\", \"Inner\" and \"Leftover\""]
        );
        let said = fixed_with(&CODE, &mut scene, json!({"collapse": true}));
        assert_eq!(said, ["collapsed 3 nodes: \"Outer\", \"Inner\" and \"Leftover\""]);
        assert!(scene.nodes.len() == 1 && world(&scene, "Arm", 0.3).abs_diff_eq(arm, 1e-5));
    }

    #[test]
    fn nodes_with_a_purpose_stay() {
        let mut scene = chain(&[
            "Leg",
            "Foot",
            "REF_Weapon",
            "Vol_Shield",
            "bone_a",
            "Wide",
            "Mirror",
            "Hidden",
            "Mesh",
        ]);
        scene.nodes[5].rest.scale.x = 2.0;
        scene.nodes[6].rest.scale *= -1.0;
        scene.nodes[7].visible = false;
        dress(&mut scene, 8);
        assert_eq!(found(&CODE, &scene), NOTHING);
    }
}
