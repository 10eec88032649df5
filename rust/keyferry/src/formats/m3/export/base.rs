//! Fits a scene onto the skeleton of an existing model, for an .m3a.

use std::collections::{BTreeSet, HashMap, HashSet};

use glam::Vec3;

use super::skeleton::{LONGEST_NAME, Skeleton};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::format::Context;
use crate::formats::m3::codes::{MISSING_BONE, OTHER_BIND_POSE};
use crate::formats::m3::guesses;
use crate::formats::m3::model::{Bone, CHANNELS, Model};
use crate::length::Length;
use crate::names::{UniqueNames, nearest};
use crate::scene::{Clip, Node, NodeId, Property, Scene, Track, angle_between};
use crate::tokens::Properties;

/// Returns the bone of `base` that each node is named after. The scene is changed to rest as `base`
/// does, and to leave alone what `base` has no bones for.
pub(super) fn adopt(
    scene: &mut Scene,
    own: &Skeleton,
    base: &Model,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Option<usize>>, Refused> {
    let by_name: HashMap<String, usize> =
        distinct_names(&base.bones).into_iter().zip(0..).collect();
    let own_names = distinct_names(&own.bones);
    let named = |bone: usize| by_name.get(&own_names[bone]).copied();
    let bones: Vec<Option<usize>> = own.of_node.iter().map(|bone| bone.and_then(named)).collect();
    if bones.iter().all(Option::is_none) {
        let examples: Vec<&str> =
            base.bones.iter().take(3).map(|bone| bone.name.as_str()).collect();
        let problem = MISSING_BONE.with(format!(
            "no node is named after a bone of {:?}, such as {examples:?}",
            base.file
        ));
        return Err(log
            .refuse(problem.help(
                "convert the model to glTF and animate that, or retarget the clips onto it",
            )));
    }
    let tolerance = Allowance::new(scene, &Clip::default(), cx).tightest();
    check_bind_pose(scene, own, base, &bones, tolerance, log);
    report_strangers(scene, own, base, &bones, log);
    still_strangers(scene, &bones);
    take_rest_pose(scene, base, &bones);
    Ok(bones)
}

/// In lower case, with namesakes numbered so that they pair up in order.
fn distinct_names(bones: &[Bone]) -> Vec<String> {
    let mut names = UniqueNames::default();
    bones.iter().map(|bone| names.claim(&bone.name, LONGEST_NAME).to_lowercase()).collect()
}

/// Warns if the model's vertices sit elsewhere on their bones than the scene's skins would have
/// them.
fn check_bind_pose(
    scene: &Scene,
    own: &Skeleton,
    base: &Model,
    bones: &[Option<usize>],
    tolerance: f64,
    log: &mut Diagnostics,
) {
    let joints = scene.skins.iter().flat_map(|skin| &skin.joints);
    let paired =
        joints.filter_map(|joint| Some((bones[joint.0]?, &own.bones[own.of_node[joint.0]?])));
    // Blender binds an imported model anew and moves its vertices to match, which leaves its keys
    // as they were.
    let came_from_base = |(bone, ours): &(usize, &Bone)| {
        own.is_remembered && base.bones[*bone].channels[0].id == ours.channels[0].id
    };
    let binds: HashMap<usize, &Bone> = paired.filter(|pair| !came_from_base(pair)).collect();
    let gaps = base.batches.iter().flat_map(|batch| &batch.vertices).flat_map(|vertex| {
        let (point, binds) = (Vec3::from(vertex.position).as_dvec3(), &binds);
        vertex.influences().filter_map(move |(bone, _)| {
            let (theirs, ours) = (&base.bones[usize::from(bone)], binds.get(&bone.into())?);
            let moved = super::skeleton::inverse(&theirs.inverse_bind)? * ours.inverse_bind;
            Some((moved.transform_point3(point).distance(point), &theirs.name))
        })
    });
    if let Some((gap, name)) =
        gaps.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(gap, _)| *gap > tolerance)
    {
        let by = Length::Metres(gap);
        let message = format!(
            "{name:?} is bound differently in {:?}: the model's vertices may be up to {by} off",
            base.file
        );
        let problem = OTHER_BIND_POSE.with(message).object(name).distance(gap);
        log.push(problem.help(
            "animate a glTF made from the model without changing its bones, or retarget the clips",
        ));
    }
}

fn report_strangers(
    scene: &Scene,
    own: &Skeleton,
    base: &Model,
    bones: &[Option<usize>],
    log: &mut Diagnostics,
) {
    let tracks =
        scene.clips.iter().flat_map(|clip| &clip.tracks).filter(|track| !track.is_constant());
    let moving: BTreeSet<NodeId> = tracks.map(|track| track.node).collect();
    for node in
        moving.into_iter().filter(|node| bones[node.0].is_none() && own.of_node[node.0].is_some())
    {
        let name = scene.label(node);
        let help = match nearest(&name, base.bones.iter().map(|bone| bone.name.as_str())) {
            Some(near) => {
                format!("if it is meant to be {near:?}, rename it; an .m3a cannot add bones")
            }
            None => "an .m3a cannot add bones to its model".to_owned(),
        };
        let message = format!("{:?} has no bone {name:?}, so its motion is left out", base.file);
        log.push(MISSING_BONE.with(message).help(help).object(name));
    }
}

/// Stops the nodes that have no bone at or below them. The motion of one above a bone stays, and
/// counts as error.
fn still_strangers(scene: &mut Scene, bones: &[Option<usize>]) {
    let mut carries: Vec<bool> = bones.iter().map(Option::is_some).collect();
    for id in scene.parents_first().into_iter().rev() {
        if let Some(parent) = scene[id].parent {
            carries[parent.0] |= carries[id.0];
        }
        scene[id].visible |= bones[id.0].is_none();
    }
    for clip in &mut scene.clips {
        let stays = |node: NodeId, property| {
            bones[node.0].is_some() || (carries[node.0] && property != Property::Visibility)
        };
        clip.tracks.retain(|track| stays(track.node, track.property));
    }
}

/// Where a clip has no track the model's default shows, so each clip gets tracks that hold the
/// scene's. One that plays over other clips does not: they would freeze what it leaves to those.
fn take_rest_pose(scene: &mut Scene, base: &Model, bones: &[Option<usize>]) {
    let overlays: Vec<bool> = scene.clips.iter().map(|clip| is_overlay(scene, clip)).collect();
    let mut holds = Vec::new();
    for (id, bone) in scene.node_ids().filter_map(|id| Some((id, &base.bones[bones[id.0]?]))) {
        let differing =
            CHANNELS.into_iter().filter(|&property| differs(&scene[id], bone, property));
        holds.extend(differing.map(|property| Track::resting(id, &scene[id], property)));
        (scene[id].rest, scene[id].visible) = (bone.rest, bone.visible);
    }
    for (clip, _) in scene.clips.iter_mut().zip(overlays).filter(|(_, is_overlay)| !is_overlay) {
        let driven: HashSet<_> =
            clip.tracks.iter().map(|track| (track.node, track.property)).collect();
        clip.tracks.extend(
            holds.iter().filter(|hold| !driven.contains(&(hold.node, hold.property))).cloned(),
        );
    }
}

fn is_overlay(scene: &Scene, clip: &Clip) -> bool {
    let sets = Properties::of(scene, clip, &mut Diagnostics::default()).track_sets;
    guesses::is_global_loop(&clip.name) || sets.iter().any(|set| set.concurrent)
}

/// By more than single precision blurs.
fn differs(node: &Node, bone: &Bone, property: Property) -> bool {
    const BLUR: f64 = 1e-6;
    match property {
        Property::Translation => !node.rest.translation.abs_diff_eq(bone.rest.translation, BLUR),
        Property::Rotation => angle_between(node.rest.rotation, bone.rest.rotation) > BLUR,
        Property::Scale => !node.rest.scale.abs_diff_eq(bone.rest.scale, BLUR),
        Property::Visibility | Property::Weights => node.visible != bone.visible,
    }
}
