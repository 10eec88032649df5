//! The pose in which the model rests, which every track is an offset from. In glTF's axes.

use glam::{DAffine3, DMat3, DVec3};

use crate::diagnostic::Diagnostics;
use crate::formats::tpf::codes::REST_POSE;
use crate::formats::tpf::mesh;
use crate::formats::tpf::playback::inverse;
use crate::formats::tpf::track::gap;
use crate::scene::body::Body;
use crate::scene::{NodeId, Property, Scene, Transform};

pub(super) struct Rest {
    /// For each node, in its parent's space.
    pub(super) local: Vec<DAffine3>,
    /// Whether any clip moves or hides the node.
    pub(super) animated: Vec<bool>,
    /// Hidden in the source until a clip shows it. No offset could undo that, so here it rests at
    /// full size.
    pub(super) starts_hidden: Vec<bool>,
    /// Moved to where a skin was bound, so that it needs an offset in every clip.
    pub(super) rebound: Vec<bool>,
}

/// A node's own pose where no track moves it; hidden is scaled to nothing.
fn own_pose(scene: &Scene, id: NodeId) -> DAffine3 {
    shown_if(scene[id].visible, scene[id].matrix.unwrap_or_else(|| scene[id].rest.to_affine()))
}

pub(super) fn shown_if(shown: bool, pose: DAffine3) -> DAffine3 {
    if shown { pose } else { DAffine3 { matrix3: DMat3::ZERO, ..pose } }
}

impl Rest {
    pub(super) fn of(scene: &Scene) -> Self {
        let count = scene.nodes.len();
        let mut rest = Self {
            local: Vec::new(),
            animated: vec![false; count],
            starts_hidden: Vec::new(),
            rebound: vec![false; count],
        };
        for track in scene
            .clips
            .iter()
            .flat_map(|clip| &clip.tracks)
            .filter(|track| track.property != Property::Weights)
        {
            rest.animated[track.node.0] = true;
        }
        for id in scene.node_ids() {
            let own = own_pose(scene, id);
            let pose = scene[id].rest;
            let starts_hidden = rest.animated[id.0] && inverse(&own).is_none();
            let scale = if inverse(&pose.to_affine()).is_some() { pose.scale } else { DVec3::ONE };
            rest.local.push(if starts_hidden {
                Transform { scale, ..pose }.to_affine()
            } else {
                own
            });
            rest.starts_hidden.push(starts_hidden);
        }
        rest
    }

    /// For `scene` once it has gained nodes, of which `copies` rest as their originals do.
    pub(super) fn with_copies(&self, scene: &Scene, copies: &[(NodeId, NodeId)]) -> Self {
        let mut rest = Self::of(scene);
        let unchanged = (0..self.local.len()).map(|id| (NodeId(id), NodeId(id)));
        for (copy, original) in unchanged.chain(copies.iter().copied()) {
            rest.local[copy.0] = self.local[original.0];
            rest.rebound[copy.0] = self.rebound[original.0];
        }
        rest
    }

    pub(super) fn world(&self, scene: &Scene, id: Option<NodeId>) -> DAffine3 {
        id.iter()
            .flat_map(|&id| scene.lineage(id))
            .fold(DAffine3::IDENTITY, |below, id| self.local[id.0] * below)
    }

    /// The game binds a skin as it rests, so the bones are put where the source bound them.
    pub(super) fn bind_skins(&mut self, scene: &Scene, tolerance: f64, log: &mut Diagnostics) {
        let order = scene.parents_first();
        for &id in &order {
            let Some(placement) = self.placement(scene, id) else { continue };
            let body = Body::of(scene, id);
            let reach = body.points.iter().map(|point| point.length()).fold(0.0, f64::max);
            let strays = |&(joint, bind): &(usize, DAffine3)| {
                !self.rebound[joint]
                    && gap(&(self.world(scene, Some(NodeId(joint))) * bind), &placement, reach)
                        > tolerance
            };
            let meshes = scene[id].mesh.iter();
            let weighted: Vec<_> = meshes
                .flat_map(|&mesh| mesh::bones(&scene[mesh].primitives))
                .map(|joint| body.joints[joint])
                .collect();
            if !weighted.iter().any(strays) {
                continue;
            }
            let mut joints = body.joints.clone();
            joints.retain(|&(joint, _)| !self.rebound[joint]);
            joints.sort_by_cached_key(|&(joint, _)| scene.lineage(NodeId(joint)).count());
            for (joint, bind) in joints {
                let above = inverse(&self.world(scene, scene.nodes[joint].parent));
                if let Some((above, unbind)) = above.zip(inverse(&bind)) {
                    (self.local[joint], self.rebound[joint]) = (above * placement * unbind, true);
                }
            }
            let name = scene.label(id);
            let problem = REST_POSE.with(format!(
                "{name:?} will rest in its bind pose, which is not the pose it was saved in"
            ));
            log.push(
                problem
                    .object(name)
                    .help("the clips are not affected; clear the armature's pose before exporting"),
            );
        }
    }

    /// For a skinned mesh: from its own space to where it rests in the world, going by its topmost
    /// weighted bone.
    pub(super) fn placement(&self, scene: &Scene, id: NodeId) -> Option<DAffine3> {
        let skin = &scene[scene[id].skin?];
        let weighted = mesh::bones(&scene[scene[id].mesh?].primitives);
        let top =
            weighted.into_iter().min_by_key(|&joint| scene.lineage(skin.joints[joint]).count())?;
        Some(self.world(scene, Some(skin.joints[top])) * skin.inverse_binds[top])
    }

    pub(super) fn report_hidden(&self, scene: &Scene, log: &mut Diagnostics) {
        for name in scene.node_ids().filter(|id| self.starts_hidden[id.0]).map(|id| scene.label(id))
        {
            let message = format!(
                "{name:?} is hidden or flat at rest, but the game shows it whenever no event \
                 hides it"
            );
            log.push(
                REST_POSE
                    .with(message)
                    .object(name)
                    .help("hide it in an event that is always on, such as an _off"),
            );
        }
    }
}
