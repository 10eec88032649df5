//! Nodes as bones: their order, names, animation ids and inverse bind matrices.

use glam::{DAffine3, DVec3};

use super::ids::Ids;
use crate::diagnostic::Diagnostics;
use crate::formats::m3::extras::{BoneExtras, EXTRAS, attachments_by_name};
use crate::formats::m3::model::{Attachment, Bone, CHANNELS, Channel};
use crate::names::UniqueNames;
use crate::scene::{NodeId, Primitive, Property, Scene, Skin, SkinId, Transform};
use crate::tokens::is_volume;

pub(super) const LONGEST_NAME: usize = 120;
/// A scale this small hides a part. The rule against zero scales leaves half of it.
const VANISHED: f64 = 2e-4;

#[derive(Default)]
pub(super) struct Skeleton {
    pub(super) bones: Vec<Bone>,
    pub(super) attachments: Vec<Attachment>,
    /// `None` for a node that would make no difference.
    pub(super) of_node: Vec<Option<usize>>,
    /// Whether it came from an M3 file, whose animation ids it keeps.
    pub(super) is_remembered: bool,
    /// The world matrix of each node at rest, with vanished parts at full size.
    worlds: Vec<DAffine3>,
    /// For each skin, from the space of its meshes to the model's.
    bind_spaces: Vec<DAffine3>,
    /// Bones that were added below another, to give it a second bind matrix.
    twins: Vec<usize>,
    names: UniqueNames,
    pub(super) ids: Ids,
    /// Of each node.
    pub(super) extras: Vec<BoneExtras>,
}

impl Skeleton {
    pub(super) fn new(scene: &Scene, log: &mut Diagnostics) -> Self {
        let load = |id: NodeId| EXTRAS.load(&scene[id].extras, &scene.label(id), log);
        let settings: Vec<BoneExtras> = scene.node_ids().map(load).collect();
        let mut skeleton = Self {
            of_node: vec![None; scene.nodes.len()],
            is_remembered: settings.iter().any(|stored| stored.ids.is_some()),
            ..Self::default()
        };
        // Remembered ids are claimed before any is made up. A copied bone carries its original's,
        // and loses.
        let claim =
            |stored: &BoneExtras| stored.ids.map(|ids| ids.map(|id| skeleton.ids.claim(id)));
        let ids: Vec<[Option<u32>; 4]> =
            settings.iter().map(claim).map(Option::unwrap_or_default).collect();

        let needed = needed_nodes(scene, &settings, skeleton.is_remembered);
        let worlds = unfolded_rest(scene);
        for id in parents_before_children(scene).into_iter().filter(|id| needed[id.0]) {
            let node = &scene[id];
            let parent = node.parent.and_then(|parent| skeleton.of_node[parent.0]);
            let inverse_bind = inverse(&worlds[id.0]).unwrap_or_default();
            let bone = skeleton.add(&scene.label(id), parent, inverse_bind, ids[id.0]);
            (skeleton.bones[bone].rest, skeleton.bones[bone].visible) = (node.rest, node.visible);
            skeleton.of_node[id.0] = Some(bone);
            match &settings[id.0].attachments {
                Some(names) => {
                    let points = names.iter().map(|name| Attachment { name: name.clone(), bone });
                    skeleton.attachments.extend(points);
                }
                None => attachments_by_name(&node.name)
                    .iter()
                    .for_each(|name| skeleton.attach(name, bone)),
            }
        }
        if skeleton.bones.is_empty() {
            // The selection shape hangs on bone 0.
            skeleton.add("Root", None, DAffine3::IDENTITY, [None; 4]);
        }
        skeleton.take_bind_matrices(scene, &worlds);
        Self { worlds, extras: settings, ..skeleton }
    }

    /// Whether a joint shows its vertices mirrored at rest. An imported model's triangles already
    /// face the way that the game needs.
    pub(super) fn is_mirrored(&self, skin: &Skin, joint: usize) -> bool {
        let skinning = self.worlds[skin.joints[joint].0] * skin.inverse_binds[joint];
        !self.is_remembered && skinning.matrix3.determinant() < 0.0
    }

    /// Adds an attachment point. Blender numbers namesakes `.001`, where the game expects ` 01`.
    pub(super) fn attach(&mut self, name: &str, bone: usize) {
        let name = match name.rsplit_once(".0") {
            Some((stem, number)) if number.len() == 2 && number.parse::<u8>().is_ok() => {
                format!("{stem} {number}")
            }
            _ => name.to_owned(),
        };
        self.attachments.push(Attachment { name, bone });
    }

    /// Adds a bone that no node stands for and no vertex follows.
    pub(super) fn add_helper(
        &mut self,
        name: &str,
        parent: Option<usize>,
        rest: Transform,
    ) -> usize {
        let above = parent.map_or(DAffine3::IDENTITY, |parent| self.bones[parent].inverse_bind);
        let bone = self.add(
            name,
            parent,
            inverse(&rest.to_affine()).unwrap_or_default() * above,
            [None; 4],
        );
        self.bones[bone].rest = rest;
        bone
    }

    /// The world matrix of each bone at rest, with vanished parts at full size.
    pub(super) fn bone_worlds(&self) -> Vec<DAffine3> {
        let mut worlds: Vec<DAffine3> = Vec::with_capacity(self.bones.len());
        for bone in &self.bones {
            let local = unfolded(bone.rest);
            worlds.push(bone.parent.map_or(local, |parent| worlds[parent] * local));
        }
        worlds
    }

    /// From the space of a skin's meshes to the model's.
    pub(super) fn bind_space(&self, skin: SkinId) -> DAffine3 {
        self.bind_spaces[skin.0]
    }

    /// A bone that moves as `bone` does and has this inverse bind matrix, since a bone can have
    /// only one.
    pub(super) fn bound(&mut self, bone: usize, inverse_bind: DAffine3) -> usize {
        let twins =
            self.twins.iter().copied().filter(|&twin| self.bones[twin].parent == Some(bone));
        let fits =
            |&candidate: &usize| is_close(&self.bones[candidate].inverse_bind, &inverse_bind, 1e-5);
        std::iter::once(bone).chain(twins).find(fits).unwrap_or_else(|| {
            let twin = self.add(
                &format!("Bind of {}", self.bones[bone].name),
                Some(bone),
                inverse_bind,
                [None; 4],
            );
            self.twins.push(twin);
            twin
        })
    }

    fn add(
        &mut self,
        name: &str,
        parent: Option<usize>,
        inverse_bind: DAffine3,
        ids: [Option<u32>; 4],
    ) -> usize {
        // Ids are made from names, so those must differ. A bone that has its ids keeps its name,
        // shared or not.
        let unique = self.names.claim(name, LONGEST_NAME);
        let name = if ids.contains(&None) { unique } else { name.to_owned() };
        let channels = std::array::from_fn(|slot| {
            let channel = ["translation", "rotation", "scale", "visibility"][slot];
            let id = ids[slot].unwrap_or_else(|| self.ids.make(&format!("{name}.{channel}")));
            Channel { id, stepped: CHANNELS[slot] == Property::Visibility }
        });
        self.bones.push(Bone {
            name,
            parent,
            rest: Transform::IDENTITY,
            visible: true,
            inverse_bind,
            channels,
        });
        self.bones.len() - 1
    }

    /// Gives joints the matrices of their skins; of several, the first.
    fn take_bind_matrices(&mut self, scene: &Scene, worlds: &[DAffine3]) {
        let space =
            |skin| bind_space(skin, worlds).filter(|_| !self.is_remembered).unwrap_or_default();
        self.bind_spaces = scene.skins.iter().map(space).collect();
        for (skin, space) in scene.skins.iter().zip(&self.bind_spaces).rev() {
            for (joint, inverse_bind) in skin.joints.iter().zip(&skin.inverse_binds) {
                if let Some(bone) = self.of_node[joint.0] {
                    self.bones[bone].inverse_bind = *inverse_bind * space.inverse();
                }
            }
        }
    }
}

/// Where a skin that rests in its bind pose puts its meshes, unless that is where they are anyway.
/// Exporters leave vertices in any space: lying down, in centimetres, or quantised.
fn bind_space(skin: &Skin, worlds: &[DAffine3]) -> Option<DAffine3> {
    let mut spaces =
        skin.joints.iter().zip(&skin.inverse_binds).map(|(joint, bind)| worlds[joint.0] * *bind);
    let first = spaces
        .next()
        .filter(|first| inverse(first).is_some() && !is_close(first, &DAffine3::IDENTITY, 1e-3))?;
    spaces.all(|space| is_close(&space, &first, 1e-3)).then_some(first)
}

fn is_close(a: &DAffine3, b: &DAffine3, share: f64) -> bool {
    let largest =
        |numbers: &[f64]| numbers.iter().fold(0.0, |most: f64, number| most.max(number.abs()));
    let size = largest(&a.matrix3.to_cols_array());
    a.matrix3.abs_diff_eq(b.matrix3, share * size)
        && a.translation.abs_diff_eq(b.translation, share * (size + a.translation.length()))
}

/// `None` unless it, and the matrix itself, can be stored in single precision.
pub(super) fn inverse(matrix: &DAffine3) -> Option<DAffine3> {
    let storable =
        |matrix: &DAffine3| matrix.to_cols_array().iter().all(|number| number.abs() < 1e18);
    (matrix.matrix3.determinant() != 0.0)
        .then(|| matrix.inverse())
        .filter(|inverse| storable(inverse) && storable(matrix))
}

/// World matrices at rest, with vanished parts at full size: a matrix of scale 0 has no inverse to
/// bind with.
fn unfolded_rest(scene: &Scene) -> Vec<DAffine3> {
    let mut worlds = vec![DAffine3::IDENTITY; scene.nodes.len()];
    for id in scene.parents_first() {
        let local = unfolded(scene[id].rest);
        worlds[id.0] = scene[id].parent.map_or(local, |parent| worlds[parent.0] * local);
    }
    worlds
}

fn unfolded(rest: Transform) -> DAffine3 {
    let has_vanished = rest.scale.abs().cmplt(DVec3::splat(VANISHED));
    Transform { scale: DVec3::select(has_vanished, DVec3::ONE, rest.scale), ..rest }.to_affine()
}

/// The scene's own order wherever it has parents first, so that a model's bones keep their numbers.
fn parents_before_children(scene: &Scene) -> Vec<NodeId> {
    let (mut order, mut placed) = (Vec::new(), vec![false; scene.nodes.len()]);
    for id in scene.node_ids() {
        let start = order.len();
        order.extend(
            scene.lineage(id).take_while(|node| !std::mem::replace(&mut placed[node.0], true)),
        );
        order[start..].reverse();
    }
    order
}

/// Every node becomes a bone, since an .m3a may animate it later. The exceptions only hold
/// something: a skinned mesh, or from above the bones of an imported model.
fn needed_nodes(scene: &Scene, settings: &[BoneExtras], is_remembered: bool) -> Vec<bool> {
    let mut matters: Vec<bool> = (scene.nodes.iter().zip(settings))
        .map(|(node, stored)| {
            !node.visible
                || stored.ids.is_some()
                || stored.attachments.is_some()
                || is_volume(&node.name)
                || !attachments_by_name(&node.name).is_empty()
        })
        .collect();
    scene.skins.iter().flat_map(|skin| &skin.joints).for_each(|joint| matters[joint.0] = true);
    for track in scene.clips.iter().flat_map(|clip| &clip.tracks) {
        matters[track.node.0] |= track.property == Property::Visibility;
    }
    let idle = idle_nodes(scene);
    let (children, mut needed) = (scene.children(), vec![true; scene.nodes.len()]);
    for id in scene.parents_first().into_iter().filter(|id| !matters[id.0]) {
        let node = &scene[id];
        needed[id.0] = match node.mesh {
            Some(mesh) => {
                node.skin.is_none()
                    || !children[id.0].is_empty()
                    || !scene[mesh].primitives.iter().all(is_all_weighted)
            }
            None => {
                !is_remembered
                    || !idle[id.0]
                    || children[id.0].is_empty()
                    || node.parent.is_some_and(|parent| needed[parent.0])
            }
        };
    }
    needed
}

/// For each node, whether it lies at its parent's origin, unturned and unscaled, in every clip.
pub(super) fn idle_nodes(scene: &Scene) -> Vec<bool> {
    let mut idle: Vec<bool> = scene.nodes.iter().map(|node| is_identity(&node.rest)).collect();
    let tracks = scene.clips.iter().flat_map(|clip| &clip.tracks);
    for track in tracks.filter(|track| track.property != Property::Visibility) {
        idle[track.node.0] &= track.is_constant() && is_neutral(track.property, track.key(0));
    }
    idle
}

fn is_identity(pose: &Transform) -> bool {
    pose.to_affine().abs_diff_eq(DAffine3::IDENTITY, 1e-7)
}

fn is_neutral(property: Property, value: &[f32]) -> bool {
    let neutral = if property == Property::Scale { 1.0 } else { 0.0 };
    value.iter().take(3).all(|number| (number - neutral).abs() < 1e-7)
}

fn is_all_weighted(primitive: &Primitive) -> bool {
    let has_weight = |vertex: usize| {
        primitive.influences.iter().flat_map(|set| set.weights[vertex]).any(|weight| weight > 0.0)
    };
    (0..primitive.positions.len()).all(has_weight)
}
