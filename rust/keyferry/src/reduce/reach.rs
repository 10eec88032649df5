//! How far the geometry that each node carries reaches, which is what turns an angle into a
//! distance.

use std::collections::HashMap;

use glam::{DAffine3, DVec3, Vec3};

use super::algebra::stretch;
use super::extents::Extents;
use crate::scene::body::{Ball, Body, Bounds, Size};
use crate::scene::{MeshId, NodeId, Player, Primitive, Scene};

/// What depends on the motion of a scene, but is no part of it.
#[derive(Debug, Default)]
pub(crate) struct Details {
    /// The nodes that point a camera or a light, with the radians by which each may miss.
    pub(crate) aims: Vec<(NodeId, f64)>,
    /// For each morph target of a mesh, how many just visible steps it changes a colour, a normal
    /// or a texture coordinate by.
    pub(crate) shading: HashMap<MeshId, Vec<f64>>,
    /// The size that each morph weight of a node reaches through channels that are no tracks.
    pub(crate) weights: HashMap<NodeId, Vec<f64>>,
}

impl Ball {
    pub(super) fn around_origin(radius: f64) -> Self {
        Self { centre: DVec3::ZERO, radius }
    }

    /// Around wherever a turn about the origin can take it.
    pub(super) fn about_origin(self) -> Self {
        Self::around_origin(self.centre.length() + self.radius)
    }

    /// The smallest that holds both.
    pub(super) fn with(self, other: Self) -> Self {
        let gap = self.centre.distance(other.centre);
        match (gap + other.radius - self.radius) / 2.0 {
            growth if growth <= 0.0 => self,
            growth if growth >= gap => other,
            growth => Self {
                centre: self.centre.lerp(other.centre, growth / gap),
                radius: self.radius + growth,
            },
        }
    }

    pub(super) fn moved(self, matrix: &DAffine3) -> Self {
        Self {
            centre: matrix.transform_point3(self.centre),
            radius: self.radius * stretch(&matrix.matrix3),
        }
    }
}

/// A node that moves a morphing mesh.
pub(super) struct Carrier {
    pub(super) node: NodeId,
    /// How much the mesh's offsets grow on the way into that node's space.
    pub(super) stretch: f64,
}

/// A mesh with morph targets, as one node shows it.
pub(super) struct Morphing {
    pub(super) node: NodeId,
    /// The longest offset of each target.
    pub(super) offsets: Vec<f64>,
    /// See [`Details::shading`].
    pub(super) shading: Vec<f64>,
    pub(super) carriers: Vec<Carrier>,
}

pub(super) struct Reach<'a> {
    pub(super) scene: &'a Scene,
    pub(super) diagonal: f64,
    pub(super) parents_first: Vec<NodeId>,
    pub(super) roots: Vec<NodeId>,
    pub(super) rest: Vec<DAffine3>,
    /// In each node's space, around every vertex that it has a say in, before morphing. A skinned
    /// vertex is a weighted mean of where its joints would put it, so it strays no more than the
    /// worst of them.
    pub(super) balls: Vec<Ball>,
    /// In the order of their nodes.
    pub(super) morphing: Vec<Morphing>,
    pub(super) details: Details,
}

impl<'a> Reach<'a> {
    pub(super) fn of(scene: &'a Scene, details: Details) -> Self {
        let rest = Player::new(scene, None).at(0.0).world;
        let mut bounds = vec![Bounds::EMPTY; scene.nodes.len()];
        each_point(scene, |node, point| bounds[node.0] = bounds[node.0].with([point]));
        let mut squares = vec![0.0_f64; scene.nodes.len()];
        each_point(scene, |node, point| {
            squares[node.0] = squares[node.0].max(point.distance_squared(bounds[node.0].centre()))
        });

        let Size { diagonal, shell } = scene.size(&scene.clips);
        let ball = |id: NodeId| {
            let own = Ball { centre: bounds[id.0].centre(), radius: squares[id.0].sqrt() };
            let arms = Body::shell(id.0, &rest[id.0], shell).points;
            let shell =
                Ball::around_origin(arms.iter().map(|arm| arm.length()).fold(0.0, f64::max));
            let present = match (bounds[id.0] == Bounds::EMPTY, scene[id].mesh) {
                (true, _) => shell,
                (false, None) => own.with(shell),
                (false, Some(_)) => own,
            };
            scene[id].left_out.map_or(present, |left_out| present.with(left_out))
        };
        let balls = scene.node_ids().map(ball).collect();
        let morphing = scene.node_ids().filter_map(|id| morphing(scene, id, &details)).collect();
        Self {
            scene,
            diagonal,
            parents_first: scene.parents_first(),
            roots: scene.roots(),
            rest,
            balls,
            morphing,
            details,
        }
    }

    /// Each node that has a parent with that parent, parents first.
    pub(super) fn links(&self) -> impl DoubleEndedIterator<Item = (NodeId, NodeId)> {
        self.parents_first.iter().filter_map(|&id| Some((id, self.scene[id].parent?)))
    }

    pub(super) fn morphing_of(&self, node: NodeId) -> Option<&Morphing> {
        let index = self.morphing.binary_search_by_key(&node, |morphing| morphing.node);
        self.morphing.get(index.ok()?)
    }

    /// The balls, with room for all morphing. Those of cameras and lights are so large that an
    /// error of `rooms` metres there keeps their aim.
    pub(super) fn grown_balls(&self, extents: &Extents<'_>, rooms: &[f64]) -> Vec<Ball> {
        let mut balls = self.balls.clone();
        for morphing in &self.morphing {
            let farthest = morphing.moved(&extents.weights(morphing.node));
            for Carrier { node, stretch } in &morphing.carriers {
                let grown = self.balls[node.0].radius + farthest * stretch;
                balls[node.0].radius = balls[node.0].radius.max(grown);
            }
        }
        for &(node, radians) in &self.details.aims {
            let radius = rooms[node.0] / radians / extents.least_magnification(node);
            if radius.is_finite() {
                balls[node.0] = balls[node.0].with(Ball::around_origin(radius));
            }
        }
        balls
    }
}

fn primitives(scene: &Scene, id: NodeId) -> &[Primitive] {
    scene[id].mesh.map_or(&[], |mesh| &scene[mesh].primitives)
}

/// Visits every vertex in the space of each node that moves it.
fn each_point(scene: &Scene, mut visit: impl FnMut(NodeId, DVec3)) {
    for (id, primitive) in
        scene.node_ids().flat_map(|id| primitives(scene, id).iter().map(move |p| (id, p)))
    {
        let sets: Vec<_> =
            primitive.influences.iter().map(|set| (&*set.joints, &*set.weights)).collect();
        for (vertex, &point) in primitive.positions.iter().enumerate() {
            let (point, mut bound) = (Vec3::from(point).as_dvec3(), false);
            if let Some(skin) = scene[id].skin.map(|skin| &scene[skin]) {
                let slots = sets
                    .iter()
                    .flat_map(|(joints, weights)| joints[vertex].into_iter().zip(weights[vertex]));
                for joint in
                    slots.filter(|(_, weight)| *weight > 0.0).map(|(joint, _)| usize::from(joint))
                {
                    visit(skin.joints[joint], skin.inverse_binds[joint].transform_point3(point));
                    bound = true;
                }
            }
            if !bound {
                visit(id, point);
            }
        }
    }
}

fn morphing(scene: &Scene, id: NodeId, details: &Details) -> Option<Morphing> {
    let mut offsets = Vec::new();
    for (target, stored) in
        primitives(scene, id).iter().flat_map(|primitive| primitive.morphs.iter().enumerate())
    {
        offsets.resize(offsets.len().max(target + 1), 0.0);
        offsets[target] = stored
            .iter()
            .map(|&offset| Vec3::from(offset).as_dvec3().length())
            .fold(offsets[target], f64::max);
    }
    let joints = scene[id]
        .skin
        .iter()
        .flat_map(|&skin| scene[skin].joints.iter().zip(&scene[skin].inverse_binds));
    let joints = joints.map(|(&node, bind)| Carrier { node, stretch: stretch(&bind.matrix3) });
    let carriers = joints.chain([Carrier { node: id, stretch: 1.0 }]);
    let shading = details.shading.get(&scene[id].mesh?).cloned().unwrap_or_default();
    let morphing = Morphing { node: id, offsets, shading, carriers: carriers.collect() };
    Some(morphing).filter(|morphing| !morphing.offsets.is_empty())
}
