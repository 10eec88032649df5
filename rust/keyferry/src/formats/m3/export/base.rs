//! Fits a scene onto the skeleton of an existing model.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::skeleton::{LONGEST_NAME, Skeleton};
use super::{outline, rebinding, retarget};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::format::Context;
use crate::formats::m3::codes::{MISSING_BONE, OTHER_BIND_POSE};
use crate::formats::m3::model::{Bone, CHANNELS, Model, Sequence, slot_of};
use crate::formats::m3::{guesses, import};
use crate::length::Length;
use crate::names::{UniqueNames, nearest};
use crate::scene::{Clip, Mesh, Node, NodeId, Property, Scene, Skin, Track};
use crate::tokens::Properties;

/// What single precision blurs.
const ROUNDING: f32 = 1e-6;
/// What a trip through an editor blurs.
const EDITOR_NOISE: f32 = 1e-4;

/// A scene that has a node for every bone of a model, and rests as the model does.
pub(super) struct Fitted {
    pub(super) scene: Scene,
    /// The node of each bone.
    pub(super) nodes: Vec<NodeId>,
    /// The bone of each node.
    pub(super) bones: Vec<Option<usize>>,
    /// The ids of the channels that the scene decides on. It knows nothing of the others.
    pub(super) spoken_for: HashSet<u32>,
}

/// `redone` holds, for each clip of the scene, the clip of the model that it takes the place of.
pub(super) fn fit(
    mut scene: Scene,
    base: &Model,
    redone: &[Option<&Sequence>],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Fitted, Refused> {
    let own = Skeleton::new(&scene, log);
    let paired = pair_bones(&own, base, log)?;
    let bones = bones_of(&scene, paired.iter().copied());
    pin_track_sets(&mut scene);
    leave_out_strangers(&mut scene, &own, base, &bones, log);
    // Most editors drop visibility, which must not make the model's hidden parts appear.
    let knows_visibility = scene.nodes.iter().any(|node| !node.visible)
        || scene
            .clips
            .iter()
            .flat_map(|clip| &clip.tracks)
            .any(|it| it.property == Property::Visibility);
    let spoken_for = spoken_for(base, &paired, knows_visibility);

    let tolerance = Allowance::new(&scene, &Clip::default(), cx).tightest();
    let offsets = rebinding::offsets(&scene, base, &paired, tolerance, log);
    let sampled: Vec<f64> = scene.clips.iter().map(|clip| clip.bake_error).collect();
    let nodes = retarget::apply(&mut scene, base, &paired, &offsets, tolerance, log)?;
    for (clip, sampled) in scene.clips.iter().zip(sampled) {
        report_slant(clip, clip.bake_error - sampled, tolerance, base, log);
    }
    if scene.nodes.iter().all(|node| node.mesh.is_none()) {
        add_mesh(&mut scene, base, &nodes);
    }
    let bones = bones_of(&scene, nodes.iter().copied().map(Some));
    let mut fitted = Fitted { scene, nodes, bones, spoken_for };
    fitted.take_rest_pose(base, redone);
    Ok(fitted)
}

/// The node of each bone of `base`: the one that was imported from it, or else its namesake.
fn pair_bones(
    own: &Skeleton,
    base: &Model,
    log: &mut Diagnostics,
) -> Result<Vec<Option<NodeId>>, Refused> {
    let by_name: HashMap<String, usize> =
        distinct_names(&base.bones).into_iter().zip(0..).collect();
    let by_id: HashMap<u32, usize> =
        base.bones.iter().map(|bone| bone.channels[0].id).zip(0..).collect();
    let own_names = distinct_names(&own.bones);
    let named = |bone: usize| by_name.get(&own_names[bone]);
    let renamed =
        |bone: usize| by_id.get(&own.bones[bone].channels[0].id).filter(|_| named(bone).is_none());

    let mut nodes = vec![None; base.bones.len()];
    let with_bones =
        || own.of_node.iter().enumerate().filter_map(|(node, bone)| Some((NodeId(node), (*bone)?)));
    let by_names = with_bones().filter_map(|(node, bone)| Some((node, named(bone)?)));
    let by_ids = with_bones().filter_map(|(node, bone)| Some((node, renamed(bone)?)));
    for (node, &bone) in by_names.chain(by_ids) {
        nodes[bone].get_or_insert(node);
    }
    if nodes.iter().all(Option::is_none) {
        let examples: Vec<&str> =
            base.bones.iter().take(3).map(|bone| bone.name.as_str()).collect();
        let message =
            format!("no node is named after a bone of {:?}, such as {examples:?}", base.file);
        let help = "convert the model to glTF and animate that, or retarget the clips onto it";
        return Err(log.refuse(MISSING_BONE.with(message).help(help)));
    }
    Ok(nodes)
}

/// In lower case, with namesakes numbered so that they pair up in order.
fn distinct_names(bones: &[Bone]) -> Vec<String> {
    let mut names = UniqueNames::default();
    bones.iter().map(|bone| names.claim(&bone.name, LONGEST_NAME).to_lowercase()).collect()
}

/// The bone of each node, given the node of each bone.
fn bones_of(scene: &Scene, nodes: impl Iterator<Item = Option<NodeId>>) -> Vec<Option<usize>> {
    let mut bones = vec![None; scene.nodes.len()];
    for (bone, node) in nodes.enumerate() {
        node.inspect(|node| bones[node.0] = Some(bone));
    }
    bones
}

/// Makes track sets name their tracks, which are about to change places.
fn pin_track_sets(scene: &mut Scene) {
    let mut clips = std::mem::take(&mut scene.clips);
    clips.iter_mut().for_each(|clip| Properties::pin_track_sets(scene, clip));
    scene.clips = clips;
}

/// Stops the nodes that have no bone at or below them. The motion of one above a bone stays, and
/// goes into that bone's keys.
fn leave_out_strangers(
    scene: &mut Scene,
    own: &Skeleton,
    base: &Model,
    bones: &[Option<usize>],
    log: &mut Diagnostics,
) {
    let mut carries: Vec<bool> = bones.iter().map(Option::is_some).collect();
    for id in scene.parents_first().into_iter().rev() {
        if let Some(parent) = scene[id].parent {
            carries[parent.0] |= carries[id.0];
        }
        scene[id].visible |= bones[id.0].is_none();
    }
    let stays = |track: &Track| {
        bones[track.node.0].is_some()
            || (carries[track.node.0] && track.property != Property::Visibility)
    };
    let tracks = scene.clips.iter().flat_map(|clip| &clip.tracks);
    let lost = tracks.filter(|track| !stays(track) && !track.is_constant());
    let stopped: BTreeSet<NodeId> = lost.map(|track| track.node).collect();
    for node in stopped.into_iter().filter(|node| own.of_node[node.0].is_some()) {
        let name = scene.label(node);
        let help = match nearest(&name, base.bones.iter().map(|bone| bone.name.as_str())) {
            Some(near) => {
                format!("if it is meant to be {near:?}, rename it; clips cannot add bones")
            }
            None => "clips cannot add bones to their model".to_owned(),
        };
        let message = format!("{:?} has no bone {name:?}, so its motion is left out", base.file);
        log.push(MISSING_BONE.with(message).help(help).object(name));
    }
    for clip in &mut scene.clips {
        clip.tracks.retain(stays);
    }
}

/// A bone that the scene lacks keeps its tracks, as those of effects do, unless it would carry one
/// of the scene's bones away.
fn spoken_for(base: &Model, paired: &[Option<NodeId>], knows_visibility: bool) -> HashSet<u32> {
    let mut carries: Vec<bool> = paired.iter().map(Option::is_some).collect();
    let mut ids = HashSet::new();
    for (index, bone) in base.bones.iter().enumerate().rev() {
        if let Some(parent) = bone.parent {
            carries[parent] |= carries[index];
        }
        let [translation, rotation, scale, visibility] = bone.channels.map(|channel| channel.id);
        if carries[index] {
            ids.extend([translation, rotation, scale]);
        }
        if knows_visibility && paired[index].is_some() {
            ids.insert(visibility);
        }
    }
    ids
}

/// Warns where the model's bones could follow a clip only by slanting, which no bone can.
fn report_slant(clip: &Clip, error: f64, tolerance: f64, base: &Model, log: &mut Diagnostics) {
    if error > tolerance {
        let (name, by) = (&clip.name, Length::Metres(error));
        let message =
            format!("the bones of {:?} can follow {name:?} only to within {by}", base.file);
        let help =
            "scale bones evenly, or animate a glTF made from the model without changing its bones";
        log.push(OTHER_BIND_POSE.with(message).clip(name).distance(error).help(help));
    }
}

/// Lends the model's mesh to a scene that has none, so that errors are measured on real vertices.
fn add_mesh(scene: &mut Scene, base: &Model, nodes: &[NodeId]) {
    if base.batches.is_empty() {
        return;
    }
    let primitive = |batch| crate::scene::Primitive {
        material: None,
        ..import::geometry::primitive(batch, base)
    };
    let mesh = scene.add_mesh(Mesh {
        name: base.file.clone(),
        primitives: base.batches.iter().map(primitive).collect(),
    });
    let inverse_binds = base.bones.iter().map(|bone| bone.inverse_bind).collect();
    let skin = scene.add_skin(Skin { name: String::new(), joints: nodes.to_vec(), inverse_binds });
    scene.add_node(Node { mesh: Some(mesh), skin: Some(skin), ..Node::new("", None) });
}

impl Fitted {
    /// The id of the channel that a track drives.
    pub(super) fn id_of(&self, track: &Track, base: &Model) -> Option<u32> {
        Some(base.bones[self.bones[track.node.0]?].channels[slot_of(track.property)?].id)
    }

    /// Where a clip has no track the model's default shows, so each clip gets tracks that hold the
    /// scene's. One that plays over other clips does not: they would freeze what it leaves to
    /// those.
    fn take_rest_pose(&mut self, base: &Model, redone: &[Option<&Sequence>]) {
        let mut held = Vec::new();
        for (&id, bone) in self.nodes.iter().zip(&base.bones) {
            let node = &mut self.scene[id];
            let own = CHANNELS.map(|property| Track::resting(id, node, property));
            (node.rest, node.visible) = (bone.rest, bone.visible);
            for (track, channel) in own.into_iter().zip(bone.channels) {
                let differs = !holds(&track, &node.resting_value(track.property), ROUNDING);
                held.extend((differs && self.spoken_for.contains(&channel.id)).then_some(track));
            }
        }
        for (index, old) in redone.iter().enumerate() {
            let mut clip = std::mem::take(&mut self.scene.clips[index]);
            if !self.plays_over_others(&clip, *old) {
                let driven: HashSet<_> =
                    clip.tracks.iter().map(|it| (it.node, it.property)).collect();
                clip.tracks.extend(
                    held.iter().filter(|it| !driven.contains(&(it.node, it.property))).cloned(),
                );
            }
            if let Some(old) = old.filter(|_| !Properties::has_track_sets(&clip)) {
                self.drop_new_holds(&mut clip, old, &held, base);
            }
            self.scene.clips[index] = clip;
        }
    }

    fn plays_over_others(&self, clip: &Clip, old: Option<&Sequence>) -> bool {
        match old {
            _ if Properties::has_track_sets(clip) => {
                let sets =
                    Properties::of(&self.scene, clip, &mut Diagnostics::default()).track_sets;
                sets.iter().any(|set| set.concurrent)
            }
            Some(old) => {
                old.sets.get(outline::main_set(&old.sets)).is_some_and(|set| set.concurrent)
            }
            None => guesses::is_global_loop(&clip.name),
        }
    }

    /// Editors key every bone in every clip. Where that only holds a channel which the `old` clip
    /// left alone, the track goes, so that a clip for the arms does not come to freeze the legs.
    /// `held` is the scene's own rest pose, where it differs from the model's.
    fn drop_new_holds(&self, clip: &mut Clip, old: &Sequence, held: &[Track], base: &Model) {
        let known: HashSet<u32> = old.tracks().map(|keys| keys.id).collect();
        let is_overlay = self.plays_over_others(clip, Some(old));
        let blur = if is_overlay { EDITOR_NOISE } else { ROUNDING };
        let is_idle = |track: &Track| {
            let own_rest =
                held.iter().find(|it| (it.node, it.property) == (track.node, track.property));
            holds(track, &self.scene[track.node].resting_value(track.property), blur)
                || (is_overlay && own_rest.is_some_and(|rest| holds(track, rest.key(0), blur)))
        };
        clip.tracks.retain(|track| {
            self.id_of(track, base).is_none_or(|id| known.contains(&id) || !is_idle(track))
        });
    }

    /// Drops the tracks that hold the default of a channel that nothing animates. They would change
    /// the model's bones, and nothing else.
    pub(super) fn drop_idle_channels(&mut self, base: &Model) {
        let mut clips = std::mem::take(&mut self.scene.clips);
        let mut changing = base.animated_ids.clone();
        for track in clips.iter().flat_map(|clip| &clip.tracks) {
            if !holds(track, &self.scene[track.node].resting_value(track.property), ROUNDING) {
                changing.extend(self.id_of(track, base));
            }
        }
        for clip in &mut clips {
            clip.tracks
                .retain(|track| self.id_of(track, base).is_none_or(|id| changing.contains(&id)));
        }
        self.scene.clips = clips;
    }
}

/// Whether a track stays within `blur` of `value` throughout.
pub(super) fn holds(track: &Track, value: &[f32], blur: f32) -> bool {
    let is_near =
        |key: &[f32], sign: f32| key.iter().zip(value).all(|(a, b)| (a - sign * b).abs() <= blur);
    let is_held = |key: usize| {
        is_near(track.key(key), 1.0)
            || (track.property == Property::Rotation && is_near(track.key(key), -1.0))
    };
    (track.values_per_key() == 1 || track.is_constant()) && (0..track.times.len()).all(is_held)
}
