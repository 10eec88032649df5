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
    /// so no clip changes. Bones that carry no weight do not count. It cannot be done if a bone
    /// would have to slant, if two meshes were bound in different poses, or if a clip plays over
    /// others. In Blender, export with Use Rest Position Armature.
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

/// The joints that carry weight in each skin, by their index in it. Exporters give the others any
/// inverse bind matrix, often the identity, and no vertex depends on it.
fn weighted_joints(scene: &Scene) -> Vec<Vec<usize>> {
    let mut weighted: Vec<Vec<bool>> =
        scene.skins.iter().map(|skin| vec![false; skin.joints.len()]).collect();
    let shown = scene.nodes.iter().filter_map(|node| node.skin.zip(node.mesh));
    for (skin, mesh) in BTreeSet::from_iter(shown) {
        for set in scene[mesh].primitives.iter().flat_map(|primitive| &primitive.influences) {
            let slots = set.joints.as_flattened().iter().zip(set.weights.as_flattened());
            for (&joint, _) in slots.filter(|(_, weight)| **weight > 0.0) {
                weighted[skin.0][usize::from(joint)] = true;
            }
        }
    }
    let indices = |flags: Vec<bool>| (0..flags.len()).filter(|&joint| flags[joint]).collect();
    weighted.into_iter().map(indices).collect()
}

/// A skin, and those of its joints that carry weight.
#[derive(Clone, Copy)]
struct Binding<'a> {
    skin: &'a Skin,
    weighted: &'a [usize],
}

impl<'a> Binding<'a> {
    fn of(scene: &'a Scene, weighted: &'a [Vec<usize>], id: SkinId) -> Self {
        Self { skin: &scene[id], weighted: &weighted[id.0] }
    }

    fn skinning(self, joint: usize, world: &[DAffine3]) -> DAffine3 {
        world[self.skin.joints[joint].0] * self.skin.inverse_binds[joint]
    }

    /// Where the joint nearest to a root puts the mesh; the first such joint on a tie.
    fn placement(self, scene: &Scene, world: &[DAffine3]) -> DAffine3 {
        let depth = |joint: &usize| scene.lineage(self.skin.joints[*joint]).count();
        let topmost = self.weighted.iter().copied().min_by_key(depth);
        topmost.map_or(DAffine3::IDENTITY, |joint| self.skinning(joint, world))
    }

    /// The joints that would bend the mesh in the pose `world`.
    fn strays(self, scene: &Scene, world: &[DAffine3]) -> Vec<NodeId> {
        let placement = self.placement(scene, world);
        let bends = |joint: &&usize| {
            !self.skinning(**joint, world).abs_diff_eq(placement, LARGEST_DIFFERENCE)
        };
        self.weighted.iter().filter(bends).map(|&joint| self.skin.joints[joint]).collect()
    }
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
    let weighted = weighted_joints(scene);
    let strays = |skin: SkinId| Binding::of(scene, &weighted, skin).strays(scene, &world);
    let posed = judged.map(|(skin, node)| (skin, node, strays(skin)));
    posed.filter(|(.., strays)| !strays.is_empty()).collect()
}

/// The scene with one skin's joints resting in its bind pose, or why that cannot be.
fn bound(scene: &Scene, id: SkinId) -> Result<Scene, String> {
    if let Some(clip) = overlay(scene) {
        return Err(format!(
            "{clip:?} plays over other clips, and keys for the old pose would hide them"
        ));
    }
    let weighted = weighted_joints(scene);
    let binding = |skin: SkinId| Binding::of(scene, &weighted, skin);
    let old_world = rest_pose(scene);
    let placement = binding(id).placement(scene, &old_world);
    let bound_at = |&joint: &usize| {
        (scene[id].joints[joint], placement * scene[id].inverse_binds[joint].inverse())
    };
    let wanted: BTreeMap<NodeId, DAffine3> = weighted[id.0].iter().map(bound_at).collect();

    let mut result = scene.clone();
    let mut world = old_world.clone();
    for node in scene.parents_first() {
        let parent = scene[node].parent.map_or(DAffine3::IDENTITY, |parent| world[parent.0]);
        if let Some(wanted) = wanted.get(&node).filter(|_| scene[node].matrix.is_none()) {
            result[node].rest = rest_for(parent.inverse() * *wanted, scene[node].rest)
                .ok_or_else(|| format!("{:?} was bound at scale 0", scene.label(node)))?;
        }
        world[node.0] =
            parent * scene[node].matrix.unwrap_or_else(|| result[node].rest.to_affine());
    }

    if let Some(&joint) = binding(id).strays(scene, &world).first() {
        return Err(format!("{:?} would have to slant", scene.label(joint)));
    }
    let fits = |skin: SkinId, world: &[DAffine3]| binding(skin).strays(scene, world).is_empty();
    let is_spoilt =
        |&(other, _): &(SkinId, NodeId)| fits(other, &old_world) && !fits(other, &world);
    match skins(scene).into_iter().find(is_spoilt) {
        Some((_, node)) => {
            Err(format!("{:?} was bound to the same bones in another pose", scene.label(node)))
        }
        None => Ok(result),
    }
}

/// The pose nearest to `old` that gives the matrix `local`; `None` if that has no size.
fn rest_for(local: DAffine3, old: Transform) -> Option<Transform> {
    let pose = local.is_finite().then(|| Transform::from_affine_near(&local, &old))?;
    let has_size = pose.scale.abs().min_element() >= 1e-4 && pose.rotation.is_normalized();
    has_size.then(|| without_rounding(pose, old))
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

    /// Every joint carries a vertex.
    fn weighted() -> Scene {
        let vertices: Vec<[(u16, f32); 1]> = (0..8).map(|joint| [(joint, 1.0)]).collect();
        skinned(&vertices.iter().map(|vertex| &vertex[..]).collect::<Vec<_>>())
    }

    #[test]
    fn a_joint_without_weight_may_be_bound_anywhere() {
        let mut scene = skinned(&[&[(6, 1.0)], &[(7, 1.0)]]);
        scene.skins[0].inverse_binds[0] = DAffine3::from_scale(glam::DVec3::splat(100.0));
        assert_eq!(found(&CODE, &scene), NOTHING);
    }

    #[test]
    fn the_rest_pose_becomes_the_bind_pose_and_clips_keep_their_look() {
        let mut scene = weighted();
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
            let mut scene = weighted();
            scene.nodes[0].rest.translation.x = 5.0;
            scene.nodes[7].rest.translation.y += lift;
            found(&CODE, &scene).len()
        };
        assert_eq!([faults(0.9e-3), faults(1.1e-3)], [0, 1]);
    }

    #[test]
    fn an_overlay_clip_gets_no_new_tracks() {
        let mut scene = Scene { clips: named(&["Cover"]).clips, ..weighted() };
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
        let mut slanted = weighted();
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
