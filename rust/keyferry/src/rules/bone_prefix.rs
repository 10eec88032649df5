//! Geometry named `bone_` is only a bone.

use super::{Finding, Profile, Rule, Setting, Subject};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity, codes};
use crate::scene::{NodeId, Property, Scene};
use crate::tokens::Properties;

codes! {
    /// Geometry whose name starts with `bone_` is exported as a bone only. Riggers use such shapes
    /// as handles. The fix leaves the mesh out and keeps the node, its children and its motion.
    /// Letter case does not matter; `Bone01` and `backbone_1` are ordinary names. If the object is
    /// meant to be seen, rename it.
    CODE = Note "bone-prefix";
}

pub(super) const RULE: Rule = Rule { profiles: &Profile::ALL, check, fix: Some(fix) };

pub(super) fn has_prefix(name: &str, prefix: &str) -> bool {
    name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn handles(scene: &Scene, setting: &Setting<'_>) -> Vec<NodeId> {
    let mut nodes = setting.nodes(scene, &CODE);
    nodes.retain(|&id| scene[id].mesh.is_some() && has_prefix(&scene[id].name, "bone_"));
    nodes
}

fn report(scene: &Scene, id: NodeId, fate: &str) -> Diagnostic {
    let node = &scene[id];
    // Nobody skins a handle, so this is more likely a part with an unlucky name, such as
    // `Bone_Armor`.
    let (mesh, severity) = if node.skin.is_some() {
        ("skinned mesh", Severity::Warning)
    } else {
        ("mesh", Severity::Note)
    };
    let message =
        format!("the {mesh} of {:?} {fate} left out, since its name makes it a bone", node.name);
    CODE.with(message)
        .severity(severity)
        .object(&node.name)
        .help("if it should be seen, take bone_ out of its name")
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding =
        |id| Finding { diagnostic: report(scene, id, "will be"), subject: Some(Subject::Node(id)) };
    handles(scene, setting).into_iter().map(finding).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let handles = handles(scene, setting);
    for &id in &handles {
        log.push(report(scene, id, "was"));
        (scene[id].mesh, scene[id].skin, scene[id].weights) = (None, None, Vec::new());
    }
    let is_lost = |node: NodeId, property| {
        property == Property::Weights && handles.binary_search(&node).is_ok()
    };
    let mut clips = std::mem::take(&mut scene.clips);
    for clip in clips
        .iter_mut()
        .filter(|clip| clip.tracks.iter().any(|track| is_lost(track.node, track.property)))
    {
        Properties::pin_track_sets(scene, clip);
        clip.tracks.retain(|track| !is_lost(track.node, track.property));
        Properties::pin_track_sets(scene, clip);
    }
    scene.clips = clips;
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use crate::scene::Interpolation::Linear;

    #[test]
    fn only_the_mesh_of_a_prefixed_node_goes() {
        let mut scene = chain(&["BONE_hip", "backbone_1", "Bone01", "bone_empty"]);
        (0..3).for_each(|node| dress(&mut scene, node));
        animate(&mut scene, "Smile", 0, Property::Weights, Linear, &[1.0]);
        animate(&mut scene, "Grow", 0, Property::Scale, Linear, &[2.0; 3]);
        assert_eq!(
            fixed(&CODE, &mut scene),
            ["the mesh of \"BONE_hip\" was left out, since its name makes it a bone"]
        );
        assert_eq!(
            scene.nodes.iter().map(|node| node.mesh.is_some()).collect::<Vec<_>>(),
            [false, true, true, false]
        );
        assert_eq!([0, 1].map(|clip| scene.clips[clip].tracks.len()), [0, 1]);
    }
}
