//! Boxes around the model in every pose of a clip. The game stops drawing a model whose box is off
//! screen.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};

use crate::formats::m3::model::Model;
use crate::scene::body::{Body, Bounds};
use crate::scene::{Clip, NodeId, Player, Pose, Scene};
use crate::schedule::Schedule;

/// Poses that are looked at in one clip.
const MOST_POSES: usize = 1_000;

/// The corners of a box in each node's space that holds every vertex the node moves. A blended
/// vertex lies between its places on each of its joints, so the boxes together hold it too.
pub(super) struct Extent(Vec<(usize, [DVec3; 8])>);

impl Extent {
    pub(super) fn of(scene: &Scene) -> Self {
        let mut boxes: BTreeMap<usize, Bounds> = BTreeMap::new();
        let mut include = |node: usize, point: DVec3| {
            let bounds = boxes.entry(node).or_insert(Bounds::EMPTY);
            *bounds = bounds.with([point]);
        };
        for body in scene.node_ids().map(|id| Body::of(scene, id)) {
            for (index, &point) in body.points.iter().enumerate() {
                let joints = body.influences.get(index).map_or(&[][..], Vec::as_slice);
                for (node, bind) in joints.iter().map(|&(joint, _)| body.joints[joint]) {
                    include(node, bind.transform_point3(point));
                }
                if joints.is_empty() {
                    include(body.anchor, point);
                }
            }
        }
        if boxes.is_empty() {
            boxes.extend(scene.node_ids().map(|id| (id.0, Bounds::of([DVec3::ZERO]))));
        }
        Self::of_boxes(&boxes)
    }

    /// Of the mesh of a model, whose bones are these `nodes`.
    pub(super) fn of_model(model: &Model, nodes: &[NodeId]) -> Self {
        let mut boxes: BTreeMap<usize, Bounds> = BTreeMap::new();
        for vertex in model.vertices() {
            for bone in vertex.influences().map(|(bone, _)| usize::from(bone)) {
                let point = model.bones[bone]
                    .inverse_bind
                    .transform_point3(Vec3::from(vertex.position).as_dvec3());
                let bounds = boxes.entry(nodes[bone].0).or_insert(Bounds::EMPTY);
                *bounds = bounds.with([point]);
            }
        }
        Self::of_boxes(&boxes)
    }

    fn of_boxes(boxes: &BTreeMap<usize, Bounds>) -> Self {
        Self(boxes.iter().map(|(&node, bounds)| (node, bounds.corners())).collect())
    }

    /// Around `clip`, or around the rest pose. `None` for an empty scene.
    pub(super) fn around(&self, scene: &Scene, clip: Option<&Clip>) -> Option<Bounds> {
        let times = clip.map_or_else(|| vec![0.0], |clip| Schedule::of(clip).times);
        let (player, mut pose, mut bounds) =
            (Player::new(scene, clip), Pose::default(), Bounds::EMPTY);
        for &time in times.iter().step_by(times.len().div_ceil(MOST_POSES)) {
            player.sample(time, &mut pose);
            for (node, corners) in &self.0 {
                bounds =
                    bounds.with(corners.map(|corner| pose.world[*node].transform_point3(corner)));
            }
        }
        (bounds != Bounds::EMPTY).then_some(bounds)
    }
}
