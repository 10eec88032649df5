//! Meshes as batches of skinned vertices. A rigid mesh gives its node's bone the whole weight.

use std::collections::{BTreeSet, HashMap};

use glam::{DAffine3, Vec2};

use super::skeleton::{Skeleton, inverse};
use super::within_limit;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::m3::binary::UV_RANGE;
use crate::formats::m3::codes::OVER_LIMIT;
use crate::formats::m3::guesses;
use crate::formats::m3::model::{Batch, Vertex};
use crate::scene::{MaterialId, NodeId, Primitive, Scene, Wrap};

#[derive(Default)]
pub(super) struct Geometry {
    pub(super) batches: Vec<Batch>,
    pub(super) placements: Vec<Placement>,
}

/// Where the vertices of one node's mesh went.
pub(super) struct Placement {
    pub(super) node: NodeId,
    /// The vertex, counted through all primitives; its batch; and its index there.
    pub(super) vertices: Vec<(usize, usize, u16)>,
}

/// `materials` are those of the model, in its order.
pub(super) fn build(
    scene: &Scene,
    switches: &[Option<NodeId>],
    materials: &[Option<MaterialId>],
    skeleton: &mut Skeleton,
    log: &mut Diagnostics,
) -> Result<Geometry, Refused> {
    let mut packer = Packer::default();
    for (id, mesh) in scene.node_ids().filter_map(|id| Some((id, &scene[scene[id].mesh?]))) {
        // An imported mesh hangs below its switch even when only the clips of some .m3a work it.
        let remembered =
            scene[id].parent.filter(|_| skeleton.is_remembered && scene[id].skin.is_some());
        let switch = switches[id.0].or(remembered).and_then(|node| skeleton.of_node[node.0]);
        let (mut placement, mut first) = (Placement { node: id, vertices: Vec::new() }, 0);
        for primitive in &mesh.primitives {
            if !primitive.triangles.is_empty() {
                let blank = Batch {
                    material: materials.iter().position(|&it| it == primitive.material),
                    switch,
                    ..Batch::default()
                };
                let (vertices, triangles) = Binder::new(scene, id, skeleton).bind(primitive, log);
                let placed = packer.pack(&vertices, &triangles, &blank);
                let placed = placed.ok_or_else(|| too_many_vertices(scene, log))?;
                placement.vertices.extend(
                    placed.into_iter().map(|(vertex, batch, index)| (first + vertex, batch, index)),
                );
            }
            first += primitive.positions.len();
        }
        packer.geometry.placements.push(placement);
    }
    within_limit(
        "bones in all mesh regions together",
        packer.lookup_entries,
        u16::MAX.into(),
        log,
    )?;
    Ok(packer.geometry)
}

fn too_many_vertices(scene: &Scene, log: &mut Diagnostics) -> Refused {
    let size = |id: NodeId| -> usize {
        scene[id]
            .mesh
            .iter()
            .flat_map(|&mesh| &scene[mesh].primitives)
            .map(|p| p.positions.len())
            .sum()
    };
    let total: usize = scene.node_ids().map(size).sum();
    let largest = scene.node_ids().rev().max_by_key(|&id| size(id)).unwrap_or(NodeId(0));
    let (name, limit) = (scene.label(largest), guesses::VERTICES);
    let problem =
        OVER_LIMIT.with(format!("the meshes have {total} vertices, and an M3 model holds {limit}"));
    log.refuse(
        problem
            .help(format!("decimate them, starting with {name:?}, which has {}", size(largest)))
            .object(name),
    )
}

/// How one vertex hangs on the skeleton.
#[derive(Default)]
struct Tie {
    bones: [u16; 4],
    weights: [u8; 4],
    /// From its mesh's space to the model's.
    space: DAffine3,
    is_mirrored: bool,
}

/// Ties the vertices of one node's mesh to bones, and moves them to the model's space.
struct Binder<'a> {
    scene: &'a Scene,
    node: NodeId,
    skeleton: &'a mut Skeleton,
    /// The bone of each joint that has been met.
    joints: HashMap<usize, u16>,
}

impl<'a> Binder<'a> {
    fn new(scene: &'a Scene, node: NodeId, skeleton: &'a mut Skeleton) -> Self {
        Self { scene, node, skeleton, joints: HashMap::new() }
    }

    /// The vertices and triangles of a primitive that has normals and tangents.
    fn bind(
        mut self,
        primitive: &Primitive,
        log: &mut Diagnostics,
    ) -> (Vec<Vertex>, Vec<[u32; 3]>) {
        let skin = self.scene[self.node].skin;
        let ties: Vec<Tie> = (0..primitive.positions.len())
            .map(|vertex| {
                let influences = skin.map(|_| primitive.heaviest_influences(vertex, 4));
                self.tie(&influences.unwrap_or_default())
            })
            .collect();
        let placed = primitive.transformed_by_vertex(|vertex| ties[vertex].space);
        let uv_shift = self.uv_shift(primitive, log);
        let vertex = |(index, tie): (usize, &Tie)| Vertex {
            position: placed.positions[index],
            normal: placed.normals[index],
            tangent: placed.tangents[index],
            uv: placed.uvs.get(index).map_or([0.0; 2], |&uv| (Vec2::from(uv) - uv_shift).into()),
            bones: tie.bones,
            weights: tie.weights,
        };
        // glTF keeps the front of a mirrored triangle outside, and the game would not.
        let triangle = |&[a, b, c]: &[u32; 3]| match ties[a as usize].is_mirrored {
            true => [a, c, b],
            false => [a, b, c],
        };
        (
            ties.iter().enumerate().map(vertex).collect(),
            placed.triangles.iter().map(triangle).collect(),
        )
    }

    fn tie(&mut self, influences: &[(usize, f64)]) -> Tie {
        let mut tie = Tie::default();
        let Some(skin) = self.scene[self.node].skin.filter(|_| !influences.is_empty()) else {
            (tie.bones[0], tie.space) = self.rigid();
            tie.weights[0] = u8::MAX;
            tie.is_mirrored = tie.space.matrix3.determinant() < 0.0;
            return tie;
        };
        for (place, (joint, weight)) in quantised(influences).into_iter().enumerate() {
            tie.bones[place] = self.joint(joint);
            tie.weights[place] = weight;
        }
        tie.space = self.skeleton.bind_space(skin);
        tie.is_mirrored = self.skeleton.is_mirrored(&self.scene[skin], influences[0].0);
        tie
    }

    fn joint(&mut self, joint: usize) -> u16 {
        let Self { scene, skeleton, joints, node } = self;
        *joints.entry(joint).or_insert_with(|| {
            let skin = scene[*node].skin.expect("only skinned vertices have joints");
            let bone =
                skeleton.of_node[scene[skin].joints[joint].0].expect("every joint is a bone");
            let inverse_bind =
                scene[skin].inverse_binds[joint] * skeleton.bind_space(skin).inverse();
            skeleton.bound(bone, inverse_bind) as u16
        })
    }

    /// The bone of the node itself, and the matrix that its inverse bind matrix undoes.
    fn rigid(&mut self) -> (u16, DAffine3) {
        let bone =
            self.skeleton.of_node[self.node.0].expect("a node with unweighted vertices is a bone");
        match inverse(&self.skeleton.bones[bone].inverse_bind) {
            Some(space) => (bone as u16, space),
            None => (self.skeleton.bound(bone, DAffine3::IDENTITY) as u16, DAffine3::IDENTITY),
        }
    }

    /// Whole repeats of the texture to take off, so that far-out coordinates fit.
    fn uv_shift(&self, primitive: &Primitive, log: &mut Diagnostics) -> Vec2 {
        let uvs = || primitive.uvs.iter().map(|&uv| Vec2::from(uv));
        let fits = |shift: Vec2| uvs().all(|uv| (uv - shift).abs().max_element() <= UV_RANGE);
        if fits(Vec2::ZERO) {
            return Vec2::ZERO;
        }
        let wrap = primitive.material.map(|it| self.scene[it].wrap).unwrap_or_default();
        let repeats = Vec2::from(wrap.map(|wrap| f32::from(wrap != Wrap::Clamp)));
        let middle = repeats
            * uvs()
                .fold(Vec2::INFINITY, Vec2::min)
                .midpoint(uvs().fold(Vec2::NEG_INFINITY, Vec2::max))
                .round();
        if !fits(middle) {
            let (name, repeats) = (self.scene.label(self.node), 2.0 * UV_RANGE);
            let message = format!(
                "the texture of {name:?} repeats more than the {repeats} times that M3 allows"
            );
            log.push(NOT_CARRIED.with(message).help("scale its UVs down").object(name));
        }
        middle
    }
}

/// Weights that sum to 1 as the bytes nearest to them that sum to 255.
fn quantised(influences: &[(usize, f64)]) -> Vec<(usize, u8)> {
    let exact: Vec<f64> = influences.iter().map(|(_, weight)| weight * 255.0).collect();
    let mut bytes: Vec<u8> = exact.iter().map(|&weight| weight as u8).collect();
    let mut by_remainder: Vec<usize> = (0..bytes.len()).collect();
    by_remainder.sort_by(|&a, &b| exact[b].fract().total_cmp(&exact[a].fract()));
    let short = 255 - bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
    by_remainder.into_iter().take(short).for_each(|place| bytes[place] += 1);
    influences.iter().map(|&(joint, _)| joint).zip(bytes).filter(|&(_, byte)| byte > 0).collect()
}

/// Fills batches triangle by triangle, storing equal vertices once.
#[derive(Default)]
struct Packer {
    geometry: Geometry,
    vertex_count: usize,
    lookup_entries: usize,
}

impl Packer {
    /// Returns where each vertex went, or `None` once the model has too many.
    fn pack(
        &mut self,
        vertices: &[Vertex],
        triangles: &[[u32; 3]],
        blank: &Batch,
    ) -> Option<Vec<(usize, usize, u16)>> {
        let batches = &mut self.geometry.batches;
        let (mut bones, mut stored) = (BTreeSet::new(), HashMap::new());
        let (mut placed, mut seen) = (Vec::new(), vec![false; vertices.len()]);
        for triangle in triangles {
            let corners = triangle.map(|corner| corner as usize);
            let needs = || {
                corners
                    .iter()
                    .flat_map(|&corner| vertices[corner].influences())
                    .map(|(bone, _)| bone)
            };
            let new: BTreeSet<u16> = needs().filter(|bone| !bones.contains(bone)).collect();
            if bones.is_empty() || bones.len() + new.len() > guesses::BONES_PER_REGION {
                self.lookup_entries += bones.len();
                (bones, stored) = (needs().collect(), HashMap::new());
                batches.push(blank.clone());
            }
            bones.extend(new);
            let number = batches.len() - 1;
            let batch = &mut batches[number];
            let triangle = corners.map(|corner| {
                let index = *stored.entry(identity(&vertices[corner])).or_insert_with(|| {
                    self.vertex_count += 1;
                    batch.vertices.push(vertices[corner]);
                    (batch.vertices.len() - 1) as u16
                });
                if !std::mem::replace(&mut seen[corner], true) {
                    placed.push((corner, number, index));
                }
                index
            });
            batch.triangles.push(triangle);
            if self.vertex_count > guesses::VERTICES {
                return None;
            }
        }
        self.lookup_entries += bones.len();
        Some(placed)
    }
}

fn identity(vertex: &Vertex) -> impl std::hash::Hash + Eq + use<> {
    let Vertex { position, normal, tangent, uv, bones, weights } = *vertex;
    (
        position.map(f32::to_bits),
        normal.map(f32::to_bits),
        tangent.map(f32::to_bits),
        uv.map(f32::to_bits),
        bones,
        weights,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_become_bytes_that_sum_to_255() {
        let weights =
            |weights: &[f64]| quantised(&Vec::from_iter(weights.iter().copied().enumerate()));
        assert_eq!(weights(&[0.25; 4]), [(0, 64), (1, 64), (2, 64), (3, 63)]);
        assert_eq!(weights(&[0.001, 0.999]), [(1, 255)]);
        assert_eq!(weights(&[0.375, 0.3125, 0.2083, 0.1042]), [(0, 96), (1, 80), (2, 53), (3, 26)]);
    }
}
