//! Pairs the source's points with those of the file as it reads back, and measures clips on them.

use std::collections::{BTreeMap, HashSet};

use glam::{DAffine3, Vec3};

use super::geometry::Placement;
use crate::formats::m3::import::root_of;
use crate::formats::m3::model::{Model, Vertex};
use crate::measure::{Deviation, Pair, measure};
use crate::scene::body::Body;
use crate::scene::{Clip, NodeId, Player, Scene};
use crate::schedule::Schedule;

pub(super) struct Judge(Vec<Pair>);

impl Judge {
    /// For a model: its vertices as they were stored, and a shell around each bone that has no mesh.
    pub(super) fn of_mesh(scene: &Scene, bones: &[Option<usize>], placements: &[Placement], written: &Model) -> Self {
        let mut judge = Self::of_shells(scene, bones);
        for Placement { node, vertices } in placements {
            let Some(&(_, first_batch, _)) = vertices.first() else { continue };
            let (sources, stored): (Vec<usize>, Vec<&Vertex>) = (vertices.iter())
                .map(|&(source, batch, index)| (source, &written.batches[batch].vertices[usize::from(index)]))
                .unzip();
            let weights = |vertex: &&Vertex| {
                vertex.influences().map(|(bone, weight)| (bone.into(), f64::from(weight) / 255.0)).collect()
            };
            let result = Body {
                node: written.batches[first_batch].switch.unwrap_or(root_of(written).0),
                points: stored.iter().map(|vertex| Vec3::from(vertex.position).as_dvec3()).collect(),
                joints: written.bones.iter().map(|bone| bone.inverse_bind).enumerate().collect(),
                influences: stored.iter().map(weights).collect(),
                ..Body::default()
            };
            judge.add(&scene.label(*node), &Body::of(scene, *node).select(&sources), &result);
        }
        judge
    }

    /// For an .m3a, which has no vertices: the source's own, hung on the written bones.
    pub(super) fn of_bones(scene: &Scene, bones: &[Option<usize>], written: &Model) -> Self {
        // A node without a bone rests on the nearest one above it.
        let mut carriers = vec![(root_of(written).0, DAffine3::IDENTITY); scene.nodes.len()];
        for id in scene.parents_first() {
            let (above, offset) = scene[id].parent.map_or(carriers[id.0], |parent| carriers[parent.0]);
            carriers[id.0] =
                bones[id.0].map_or((above, offset * scene[id].rest.to_affine()), |bone| (bone, DAffine3::IDENTITY));
        }
        let mut judge = Self::of_shells(scene, bones);
        for id in scene.node_ids().filter(|&id| scene[id].mesh.is_some()) {
            let source = Body::of(scene, id);
            let carried = |&(node, bind): &(usize, DAffine3)| (carriers[node].0, carriers[node].1 * bind);
            let joints: Vec<_> = source.joints.iter().chain(&[(id.0, DAffine3::IDENTITY)]).map(carried).collect();
            let influences = |point: usize| match source.influences.get(point).filter(|list| !list.is_empty()) {
                Some(list) => list.clone(),
                None => vec![(joints.len() - 1, 1.0)],
            };
            let influences = (0..source.points.len()).map(influences).collect();
            let result =
                Body { node: carriers[id.0].0, points: source.points.clone(), joints, influences, ..Body::default() };
            judge.add(&scene.label(id), &source, &result);
        }
        judge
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

    /// Adds two bodies of the same points. Those that follow one bone on each side are set apart, since a
    /// rigid pair costs the same however many it has, and seams repeat the others for nothing.
    fn add(&mut self, name: &str, source: &Body, result: &Body) {
        let mut rigid: BTreeMap<(usize, usize), (Vec<_>, Vec<_>)> = BTreeMap::new();
        let (mut blended, mut seen) = (Vec::new(), HashSet::new());
        for point in 0..source.points.len() {
            match (sole_carrier(source, point), sole_carrier(result, point)) {
                (Some((from, source_bind)), Some((to, result_bind))) => {
                    let (sources, results) = rigid.entry((from, to)).or_default();
                    sources.push(source_bind.transform_point3(source.points[point]));
                    results.push(result_bind.transform_point3(result.points[point]));
                }
                _ if seen.insert([source, result].map(|body| identity(body, point))) => blended.push(point),
                _ => {}
            }
        }
        for ((from, to), (sources, results)) in rigid {
            // The two sets of points are equal but for rounding, unless the source's node has no bone of its own.
            let gaps = sources.iter().zip(&results).map(|(a, b)| a.distance(*b) / (1.0 + a.length()));
            let are_equal = gaps.fold(0.0, f64::max) < 1e-4;
            let source = Body { node: source.node, ..Body::rigid(from, sources) };
            let result = Body { node: result.node, ..Body::rigid(to, results) };
            self.0.push(match are_equal {
                true => Pair::rigid(name, source, &result, DAffine3::IDENTITY),
                false => Pair::deforming(name, source, result),
            });
        }
        if !blended.is_empty() {
            self.0.push(Pair::deforming(name, source.select(&blended), result.select(&blended)));
        }
    }

    pub(super) fn deviation(&self, scene: &Scene, clip: &Clip, played: &Scene, result: &Clip) -> Deviation {
        let mut schedule = Schedule::of(clip);
        schedule.add(result.tracks.iter().flat_map(|track| track.times.iter().copied().map(f64::from)));
        measure(&Player::new(scene, Some(clip)), &Player::new(played, Some(result)), &self.0, &schedule)
    }
}

/// The entry of a pose that alone moves a point, and the matrix into its space.
fn sole_carrier(body: &Body, point: usize) -> Option<(usize, DAffine3)> {
    match body.influences.get(point).map_or(&[][..], Vec::as_slice) {
        [] => Some((body.anchor, DAffine3::IDENTITY)),
        [(joint, _)] => Some(body.joints[*joint]),
        _ => None,
    }
}

fn identity(body: &Body, point: usize) -> ([u64; 3], Vec<(usize, u64)>) {
    let influences = body.influences.get(point).into_iter().flatten();
    (
        body.points[point].to_array().map(f64::to_bits),
        influences.map(|&(joint, weight)| (joint, weight.to_bits())).collect(),
    )
}
