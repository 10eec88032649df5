//! Pairs the source's points with those of the file as it reads back, and measures clips on them.

use glam::{DAffine3, Vec3};

use super::geometry::Placement;
use crate::export::allowance::Allowance;
use crate::formats::m3::model::{Model, Vertex};
use crate::formats::m3::playback::root_of;
use crate::measure::{Deviation, Pair};
use crate::scene::body::Body;
use crate::scene::{Clip, NodeId, Player, Scene};
use crate::schedule::Schedule;

pub(super) struct Replay(Vec<Pair>);

impl Replay {
    /// For a model: its vertices as they were stored, and a shell around each bone that has no
    /// mesh.
    pub(super) fn of_mesh(
        scene: &Scene,
        bones: &[Option<usize>],
        placements: &[Placement],
        written: &Model,
    ) -> Self {
        let mut replay = Self::of_shells(scene, bones);
        for Placement { node, vertices } in placements {
            let Some(&(_, first_batch, _)) = vertices.first() else { continue };
            let (sources, stored): (Vec<usize>, Vec<&Vertex>) = (vertices.iter())
                .map(|&(source, batch, index)| {
                    (source, &written.batches[batch].vertices[usize::from(index)])
                })
                .unzip();
            let weights = |vertex: &&Vertex| {
                vertex
                    .influences()
                    .map(|(bone, weight)| (bone.into(), f64::from(weight) / 255.0))
                    .collect()
            };
            let result = Body {
                node: written.batches[first_batch].switch.unwrap_or(root_of(written).0),
                points: stored
                    .iter()
                    .map(|vertex| Vec3::from(vertex.position).as_dvec3())
                    .collect(),
                joints: written.bones.iter().map(|bone| bone.inverse_bind).enumerate().collect(),
                influences: stored.iter().map(weights).collect(),
                ..Body::default()
            };
            replay.0.extend(Pair::skinned(
                &scene.label(*node),
                &Body::of(scene, *node).select(&sources),
                &result,
            ));
        }
        replay
    }

    /// For an .m3a, which has no vertices: the source's own, hung on the written bones.
    pub(super) fn of_bones(scene: &Scene, bones: &[Option<usize>], written: &Model) -> Self {
        // A node without a bone rests on the nearest one above it.
        let mut carriers = vec![(root_of(written).0, DAffine3::IDENTITY); scene.nodes.len()];
        for id in scene.parents_first() {
            let (above, offset) =
                scene[id].parent.map_or(carriers[id.0], |parent| carriers[parent.0]);
            let local = scene[id].matrix.unwrap_or_else(|| scene[id].rest.to_affine());
            carriers[id.0] =
                bones[id.0].map_or((above, offset * local), |bone| (bone, DAffine3::IDENTITY));
        }
        let mut replay = Self::of_shells(scene, bones);
        for id in scene.node_ids().filter(|&id| scene[id].mesh.is_some()) {
            let source = Body::of(scene, id);
            let carried =
                |&(node, bind): &(usize, DAffine3)| (carriers[node].0, carriers[node].1 * bind);
            let joints: Vec<_> =
                source.joints.iter().chain(&[(id.0, DAffine3::IDENTITY)]).map(carried).collect();
            let influences =
                |point: usize| match source.influences.get(point).filter(|list| !list.is_empty()) {
                    Some(list) => list.clone(),
                    None => vec![(joints.len() - 1, 1.0)],
                };
            let influences = (0..source.points.len()).map(influences).collect();
            let result = Body {
                node: carriers[id.0].0,
                points: source.points.clone(),
                joints,
                influences,
                ..Body::default()
            };
            replay.0.extend(Pair::skinned(&scene.label(id), &source, &result));
        }
        replay
    }

    fn of_shells(scene: &Scene, bones: &[Option<usize>]) -> Self {
        let (rest, radius) = (Player::new(scene, None).at(0.0), scene.size(&scene.clips).shell);
        let shell = |id: NodeId| {
            let source = Body::shell(id.0, &rest.world[id.0], radius);
            let result = Body::rigid(bones[id.0]?, source.points.clone());
            Some(Pair::rigid(scene.label(id), source, &result, DAffine3::IDENTITY))
        };
        Self(scene.node_ids().filter(|&id| scene[id].mesh.is_none()).filter_map(shell).collect())
    }

    pub(super) fn deviation(
        &self,
        allowance: &Allowance,
        scene: &Scene,
        clip: &Clip,
        played: &Scene,
        result: &Clip,
    ) -> Deviation {
        let mut schedule = Schedule::of(clip);
        schedule
            .add(result.tracks.iter().flat_map(|track| track.times.iter().copied().map(f64::from)));
        allowance.measure(
            &Player::new(scene, Some(clip)),
            &Player::new(played, Some(result)),
            &self.0,
            &schedule,
        )
    }
}
