//! The skeleton rests in its bind pose.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use glam::DAffine3;

use super::change::Change;
use super::{Finding, Profile, Rule, Setting, Subject};
use crate::diagnostic::{Diagnostics, codes};
use crate::length::Length;
use crate::limits;
use crate::scene::{
    Extras, Interpolation, NodeId, Player, Property, Scene, Skin, SkinId, Transform,
};
use crate::timeline::keys::{Keys, rest_value};
use crate::tokens::Name;
use crate::wording::counted;

codes! {
    /// The skeleton does not rest in the pose that its mesh was bound in. The Art Tools take frame
    /// 0 for the bind pose, and in glTF that is the pose of the nodes while no clip plays. The fix
    /// puts the bones into the bind pose, and keys the old pose in every clip that left them alone,
    /// so no clip changes. It cannot be done if a bone would have to slant, if two meshes were
    /// bound in different poses, or if a clip plays over others. In Blender, export with Use Rest
    /// Position Armature.
    CODE = Warning "bind-pose";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

/// How far any element of a joint's skinning matrix may lie from that of the topmost joint.
const LARGEST_DIFFERENCE: f64 = 1e-3;
/// Changes below this are the rounding of single precision, and are not made.
const ROUNDING: f64 = 1e-6;
const PROPERTIES: [Property; 3] = [Property::Translation, Property::Rotation, Property::Scale];

fn rest_pose(scene: &Scene) -> Vec<DAffine3> {
    Player::new(scene, None).at(0.0).world
}

/// The index of the joint nearest to a root; the first on a tie.
fn topmost(scene: &Scene, skin: &Skin) -> Option<usize> {
    (0..skin.joints.len()).min_by_key(|&joint| scene.lineage(skin.joints[joint]).count())
}

/// The joints that would bend the mesh in the pose `world`.
fn strays(scene: &Scene, skin: &Skin, world: &[DAffine3]) -> Vec<NodeId> {
    let skinning = |joint: usize| world[skin.joints[joint].0] * skin.inverse_binds[joint];
    let Some(shared) = topmost(scene, skin).map(skinning) else { return Vec::new() };
    let joints = (0..skin.joints.len())
        .filter(|&joint| !skinning(joint).abs_diff_eq(shared, LARGEST_DIFFERENCE));
    joints.map(|joint| skin.joints[joint]).collect()
}

/// The skins in use, each with the first node that uses it.
fn skins(scene: &Scene) -> BTreeMap<SkinId, NodeId> {
    scene
        .node_ids()
        .rev()
        .filter_map(|id| Some((scene[id].mesh.and(scene[id].skin)?, id)))
        .collect()
}

/// The skins that the rule may judge and that are out of their bind pose, with their node and stray
/// joints.
pub(super) fn posed_skins(
    scene: &Scene,
    setting: &Setting<'_>,
) -> Vec<(SkinId, NodeId, Vec<NodeId>)> {
    let world = rest_pose(scene);
    let judged =
        skins(scene).into_iter().filter(|&(_, node)| !setting.spares(&CODE, &scene[node].extras));
    let posed = judged.map(|(skin, node)| (skin, node, strays(scene, &scene[skin], &world)));
    posed.filter(|(.., strays)| !strays.is_empty()).collect()
}

/// The scene with one skin's joints resting in its bind pose, or why that cannot be.
fn bound(scene: &Scene, id: SkinId) -> Result<Scene, String> {
    if let Some(clip) = overlay(scene) {
        return Err(format!(
            "{clip:?} plays over other clips, and keys for the old pose would hide them"
        ));
    }
    let (skin, old_world) = (&scene[id], rest_pose(scene));
    let top = topmost(scene, skin).unwrap_or(0);
    let shared = old_world[skin.joints[top].0] * skin.inverse_binds[top];
    let binds: BTreeMap<NodeId, &DAffine3> =
        skin.joints.iter().copied().zip(&skin.inverse_binds).collect();
    let (mut result, mut world) = (scene.clone(), old_world.clone());
    for node in scene.parents_first() {
        let parent = scene[node].parent.map_or(DAffine3::IDENTITY, |parent| world[parent.0]);
        if let Some(inverse_bind) = binds.get(&node).filter(|_| scene[node].matrix.is_none()) {
            let local = parent.inverse() * shared * inverse_bind.inverse();
            let pose = Some(local)
                .filter(DAffine3::is_finite)
                .map(|m| Transform::from_affine_near(&m, &scene[node].rest));
            let pose = pose.filter(|pose| {
                pose.scale.abs().min_element() >= 1e-4 && pose.rotation.is_normalized()
            });
            let pose =
                pose.ok_or_else(|| format!("{:?} was bound at scale 0", scene.label(node)))?;
            result[node].rest = without_rounding(pose, scene[node].rest);
        }
        world[node.0] =
            parent * scene[node].matrix.unwrap_or_else(|| result[node].rest.to_affine());
    }
    if let Some(&joint) = strays(scene, skin, &world).first() {
        return Err(format!("{:?} would have to slant", scene.label(joint)));
    }
    let fits = |skin: SkinId, world: &[DAffine3]| strays(scene, &scene[skin], world).is_empty();
    match skins(scene)
        .into_iter()
        .find(|&(other, _)| fits(other, &old_world) && !fits(other, &world))
    {
        Some((_, node)) => {
            Err(format!("{:?} was bound to the same bones in another pose", scene.label(node)))
        }
        None => Ok(result),
    }
}

/// The name of a clip that plays over others, and so must stay free of the channels that it lacks.
fn overlay(scene: &Scene) -> Option<&String> {
    let is_concurrent =
        |set: &serde_json::Value| set["concurrent"] == true || set["concurrent"] == 1;
    let overlays = |(name, extras): &(&String, &Extras)| match extras
        .get("track_sets")
        .and_then(|sets| sets.as_array())
    {
        Some(sets) => sets.iter().any(is_concurrent),
        None => Name::parse(name).is_global_loop(),
    };
    scene.named_clips().find(overlays).map(|(name, _)| name)
}

fn without_rounding(new: Transform, old: Transform) -> Transform {
    let near = |a: glam::DVec3, b: glam::DVec3| a.abs_diff_eq(b, ROUNDING * b.length());
    Transform {
        translation: if near(new.translation, old.translation) {
            old.translation
        } else {
            new.translation
        },
        rotation: if new.rotation.abs_diff_eq(old.rotation, ROUNDING / 10.0) {
            old.rotation
        } else {
            new.rotation
        },
        scale: if near(new.scale, old.scale) { old.scale } else { new.scale },
    }
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding = |(skin, node, strays): (SkinId, NodeId, Vec<NodeId>)| {
        let (name, bones, first) =
            (scene.label(node), counted(strays.len(), "bone"), scene.label(strays[0]));
        let obstacle =
            bound(scene, skin).err().map(|cause| format!("; this has no fix, since {cause}"));
        let message =
            format!("{name:?} rests with {bones} out of its bind pose, such as {first:?}");
        let problem = CODE.with(message + &obstacle.unwrap_or_default()).object(name);
        let diagnostic = problem.help(
            "export the skeleton in its rest position, with all its meshes bound in that pose",
        );
        Finding { diagnostic, subject: Some(Subject::Node(node)) }
    };
    posed_skins(scene, setting).into_iter().map(finding).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let next = |scene: &Scene| {
        let mut posed = posed_skins(scene, setting);
        // The largest first, since it often brings the others along.
        posed.sort_by_key(|&(skin, ..)| std::cmp::Reverse(scene[skin].joints.len()));
        posed.into_iter().find_map(|(skin, node, _)| Some((node, bound(scene, skin).ok()?)))
    };
    while let Some((node, mut result)) = next(scene) {
        let channels = changed_channels(scene, &result);
        if channels.len().saturating_mul(scene.clips.len()) > limits::BAKED_KEYS.most {
            return;
        }
        keep_old_pose(scene, &mut result, &channels);
        let moved: Vec<NodeId> =
            Vec::from_iter(BTreeSet::from_iter(channels.iter().map(|&(node, _)| node)));
        let (name, metres) = (scene.label(node), Change::new(scene, &result, &moved).at_rest());
        let (bones, distance) = (counted(moved.len(), "bone"), Length::Metres(metres));
        let message = format!(
            "put {bones} of {name:?} into the bind pose; the rest pose moves by {distance}, and \
             no clip changes"
        );
        log.push(CODE.with(message).object(name).distance(metres));
        *scene = result;
    }
}

fn changed_channels(old: &Scene, new: &Scene) -> Vec<(NodeId, Property)> {
    let channels = old.node_ids().flat_map(|node| PROPERTIES.map(|property| (node, property)));
    channels
        .filter(|&(node, property)| {
            rest_value(&old[node], property, 0) != rest_value(&new[node], property, 0)
        })
        .collect()
}

/// Keys the old rest value of `channels` in each clip that does not drive them.
fn keep_old_pose(old: &Scene, new: &mut Scene, channels: &[(NodeId, Property)]) {
    for clip in &mut new.clips {
        let driven: HashSet<_> =
            clip.tracks.iter().map(|track| (track.node, track.property)).collect();
        for &(node, property) in channels.iter().filter(|channel| !driven.contains(channel)) {
            let mut keys = Keys::new(Interpolation::Linear);
            keys.push(0.0, &rest_value(&old[node], property, 0));
            clip.tracks.push(keys.into_track(node, property));
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::DQuat;

    use super::super::testing::*;
    use super::*;

    #[test]
    fn the_rest_pose_becomes_the_bind_pose_and_clips_keep_their_look() {
        let mut scene = skinned(&[&[(7, 1.0)]]);
        scene.nodes[3].rest.rotation = DQuat::from_rotation_y(std::f64::consts::PI);
        animate(
            &mut scene,
            "Walk",
            5,
            Property::Translation,
            Interpolation::Linear,
            &[0.0, 1.0, 0.0, 2.0, 1.0, 0.0],
        );
        assert_eq!(
            found(&CODE, &scene),
            ["\"Body\" rests with 5 bones out of its bind pose, such as \"J3\""]
        );
        let tip = world(&scene, "J7", 0.5);
        let expected = "put 1 bone of \"Body\" into the bind pose; the rest pose moves by 2 m, \
                        and no clip changes";
        assert_eq!(fixed(&CODE, &mut scene), [expected]);
        assert!(world(&scene, "J7", 0.5).abs_diff_eq(tip, 1e-6));
    }

    #[test]
    fn a_moved_skeleton_and_a_small_difference_pass() {
        let faults = |lift: f64| {
            let mut scene = skinned(&[&[(7, 1.0)]]);
            scene.nodes[0].rest.translation.x = 5.0;
            scene.nodes[7].rest.translation.y += lift;
            found(&CODE, &scene).len()
        };
        assert_eq!([faults(0.9e-3), faults(1.1e-3)], [0, 1]);
    }

    #[test]
    fn an_overlay_clip_gets_no_new_tracks() {
        let mut scene = Scene { clips: named(&["Cover"]).clips, ..skinned(&[&[(7, 1.0)]]) };
        scene.nodes[7].rest.translation.x = 1.0;
        scene.clips[0]
            .extras
            .insert("track_sets".into(), serde_json::json!([{"name": "arm", "concurrent": true}]));
        assert!(
            fixed(&CODE, &mut scene)[0].contains("no fix, since \"Cover\" plays over other clips")
        );
        scene.clips = named(&["GLStand"]).clips;
        fixed(&CODE, &mut scene);
        assert_eq!(scene.clips[0].tracks, []);
    }

    #[test]
    fn shear_and_disagreeing_skins_have_no_fix() {
        let mut slanted = skinned(&[&[(7, 1.0)]]);
        let mut shared = slanted.clone();
        slanted.skins[0].inverse_binds[7].matrix3.y_axis.x = 0.5;
        assert!(fixed(&CODE, &mut slanted)[0].ends_with("since \"J7\" would have to slant"));

        let mut coat = shared.skins[0].clone();
        coat.inverse_binds[7].translation.x += 1.0;
        let skin = Some(shared.add_skin(coat));
        shared.nodes.push(crate::scene::Node {
            name: "Coat".into(),
            skin,
            ..shared.nodes[8].clone()
        });
        assert!(
            fixed(&CODE, &mut shared)[0]
                .ends_with("since \"Body\" was bound to the same bones in another pose")
        );
    }
}
