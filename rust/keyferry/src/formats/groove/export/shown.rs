//! Pairs the vertices of the scene with those of the written models.

use glam::{DAffine3, DVec3};

use super::geometry::{self, Nearby};
use super::request::Request;
use crate::formats::groove::binary::{ActorId, Model};
use crate::formats::groove::bound::BoundGrooves;
use crate::measure::Pair;
use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Pose};

/// A node's vertices, or a shell for a bare leaf, and what became of them.
pub(super) struct Shown {
    pub(super) node: NodeId,
    pub(super) actor: ActorId,
    pub(super) name: String,
    /// As the scene plays them.
    source: Body,
    /// By how much the game has moved them within the actor, in metres.
    shift: DVec3,
    /// In the actor's space and in game units.
    pub(super) points: Vec<DVec3>,
}

impl Shown {
    pub(super) fn new(
        request: &Request<'_>,
        rest: &Pose,
        node: NodeId,
        actor: ActorId,
        bound: &BoundGrooves<'_>,
    ) -> Self {
        let (scene, unit, name) = (&request.scene, request.options.unit, request.scene.label(node));
        let (mut drawn, mut first) = (Vec::new(), 0);
        for primitive in scene[node].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives) {
            drawn.extend(
                primitive.triangles.as_flattened().iter().map(|&vertex| first + vertex as usize),
            );
            first += primitive.positions.len();
        }
        drawn.sort_unstable();
        drawn.dedup();
        let body = match drawn.is_empty() {
            true => Body::shell(node.0, &rest.world[node.0], request.size.shell),
            false => Body::rigid(node.0, Body::of(scene, node).select(&drawn).points),
        };
        let given: Vec<DVec3> = body.points.iter().map(|point| *point / unit).collect();
        let model =
            bound.assembly.shown_model(actor).and_then(|name| bound.assembly.models.get(name));
        let (points, shift) = match model.filter(|_| geometry::real(scene, node).is_some()) {
            Some(model) => counterparts(&given, model),
            None => (given, DVec3::ZERO),
        };
        let source = request.skins.get(&node).map_or(body, |skin| skin.select(&drawn));
        Self { node, actor, name, source, shift: shift * unit, points }
    }

    pub(super) fn carried(request: &Request<'_>, node: NodeId, actor: ActorId) -> Option<Self> {
        let (given, name) = (request.carried_points.get(&node)?, request.scene.label(node));
        let points = given.iter().map(|point| *point / request.options.unit).collect();
        Some(Self {
            node,
            actor,
            name,
            source: Body::rigid(node.0, given.clone()),
            shift: DVec3::ZERO,
            points,
        })
    }

    pub(super) fn pair(&self, unit: f64) -> Pair {
        let (source, result) = (
            self.source.clone(),
            Body::rigid(self.actor.0, self.points.iter().map(|it| *it * unit).collect()),
        );
        match source.is_rigid() {
            true => {
                Pair::rigid(&self.name, source, &result, DAffine3::from_translation(self.shift))
            }
            false => Pair::deforming(&self.name, source, result),
        }
    }
}

/// The vertex of `model` for each of `points`, and by how much the game has moved them all, as it
/// does a wheel's.
fn counterparts(points: &[DVec3], model: &Model) -> (Vec<DVec3>, DVec3) {
    let stored =
        Nearby::new(model.positions.iter().map(|&point| (glam::Vec3::from(point).as_dvec3(), ())));
    let nearest = |point: DVec3| {
        stored
            .around(point)
            .map(|(near, ())| near)
            .min_by(|a, b| a.distance(point).total_cmp(&b.distance(point)))
    };
    let unmoved = points.iter().all(|&point| nearest(point).is_some());
    let shift = if unmoved {
        DVec3::ZERO
    } else {
        model.bounds().centre() - Bounds::of(points.iter().copied()).centre()
    };
    // A vertex that went missing shows as a gap the size of the model.
    (
        points
            .iter()
            .map(|&point| nearest(point + shift).unwrap_or(model.bounds().centre()))
            .collect(),
        shift,
    )
}
