//! Meshes as batches of skinned vertices. A rigid mesh gives its node's bone the whole weight.

use std::collections::{BTreeSet, HashMap};

use glam::{DAffine3, DVec3, Vec2, Vec3};

use super::materials::Palette;
use super::skeleton::{Skeleton, inverse};
use super::within_limit;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::formats::m3::binary::UV_RANGE;
use crate::formats::m3::codes::OVER_LIMIT;
use crate::formats::m3::guesses;
use crate::formats::m3::model::{Batch, Vertex};
use crate::scene::{NodeId, Primitive, Scene};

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

pub(super) fn build(
    scene: &Scene,
    switches: &[Option<NodeId>],
    skeleton: &mut Skeleton,
    palette: &mut Palette<'_>,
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
                    surface: Some(palette.surface_of(primitive.material, log)),
                    switch,
                    ..Batch::default()
                };
                let (vertices, mirrored) =
                    Binder::new(scene, id, skeleton).vertices(primitive, log);
                let placed = packer.pack(&vertices, &primitive.triangles, mirrored, &blank);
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

    /// The vertices, and whether their triangles must be turned round.
    fn vertices(mut self, primitive: &Primitive, log: &mut Diagnostics) -> (Vec<Vertex>, bool) {
        let skin = self.scene[self.node].skin;
        let (normals, uv_shift) = (normals(primitive), self.uv_shift(primitive, log));
        let (mut rigid, mut mirrored, mut most_influences) = (None, false, 0);
        let mut vertices = Vec::with_capacity(normals.len());
        for (index, normal) in normals.into_iter().enumerate() {
            let influences = skin.map_or_else(Vec::new, |_| primitive.influences_of(index));
            most_influences = most_influences.max(influences.len());
            let mut vertex = Vertex::default();
            let space = match skin.filter(|_| !influences.is_empty()) {
                Some(skin) => {
                    for (place, (joint, weight)) in quantised(influences).into_iter().enumerate() {
                        (vertex.bones[place], vertex.weights[place]) = (self.joint(joint), weight);
                    }
                    self.skeleton.bind_space(skin)
                }
                None => {
                    let (bone, space) = *rigid.get_or_insert_with(|| self.rigid());
                    (vertex.bones[0], vertex.weights[0], mirrored) =
                        (bone, u8::MAX, space.matrix3.determinant() < 0.0);
                    space
                }
            };
            vertex.uv =
                primitive.uvs.get(index).map_or([0.0; 2], |&uv| (Vec2::from(uv) - uv_shift).into());
            vertices.push(placed(vertex, primitive, index, normal, &space));
        }
        self.report_losses(primitive, most_influences, log);
        (vertices, mirrored)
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
        let middle = uvs()
            .fold(Vec2::INFINITY, Vec2::min)
            .midpoint(uvs().fold(Vec2::NEG_INFINITY, Vec2::max))
            .round();
        if !fits(middle) {
            let repeats = 2.0 * UV_RANGE;
            self.warn(
                &format!("a texture that repeats more than {repeats} times"),
                "scale its UVs down",
                log,
            );
        }
        middle
    }

    fn report_losses(&self, primitive: &Primitive, most_influences: usize, log: &mut Diagnostics) {
        if most_influences > 4 {
            self.warn("more than 4 bones on a vertex", "the 4 largest weights are kept", log);
        }
        if primitive.colors.iter().any(|color| *color != [1.0; 4]) {
            self.warn("vertex colours", "bake them into a texture", log);
        }
    }

    fn warn(&self, lost: &str, help: &str, log: &mut Diagnostics) {
        let name = self.scene.label(self.node);
        let problem = NOT_CARRIED
            .with(format!("{name:?} has {lost}, which cannot be written to M3"))
            .help(help)
            .object(name);
        if !log.as_slice().contains(&problem) {
            log.push(problem);
        }
    }
}

/// `vertex` with its position and directions, moved by `space`.
fn placed(
    vertex: Vertex,
    primitive: &Primitive,
    index: usize,
    normal: DVec3,
    space: &DAffine3,
) -> Vertex {
    let normal = (space.matrix3.inverse().transpose() * normal).normalize_or(DVec3::Y);
    let [x, y, z, handedness] =
        primitive.tangents.get(index).copied().unwrap_or([0.0, 0.0, 0.0, 1.0]);
    let tangent = space
        .transform_vector3(Vec3::new(x, y, z).as_dvec3())
        .normalize_or(normal.any_orthonormal_vector());
    Vertex {
        position: space
            .transform_point3(Vec3::from(primitive.positions[index]).as_dvec3())
            .as_vec3()
            .into(),
        normal: normal.as_vec3().into(),
        tangent: tangent
            .as_vec3()
            .extend(handedness * space.matrix3.determinant().signum() as f32)
            .into(),
        ..vertex
    }
}

/// The primitive's normals, or else those of its triangles, of any length.
fn normals(primitive: &Primitive) -> Vec<DVec3> {
    let widen = |vector: &[f32; 3]| Vec3::from(*vector).as_dvec3();
    if !primitive.normals.is_empty() {
        return primitive.normals.iter().map(widen).collect();
    }
    let mut normals = vec![DVec3::ZERO; primitive.positions.len()];
    for triangle in primitive.triangles.iter() {
        let [a, b, c] = triangle.map(|vertex| widen(&primitive.positions[vertex as usize]));
        triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
    }
    normals
}

/// The four largest weights as the bytes nearest to them that sum to 255, largest first.
fn quantised(mut influences: Vec<(usize, f64)>) -> Vec<(usize, u8)> {
    influences.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    influences.truncate(4);
    let total: f64 = influences.iter().map(|(_, weight)| weight).sum();
    let exact: Vec<f64> = influences.iter().map(|(_, weight)| weight / total * 255.0).collect();
    let mut bytes: Vec<u8> = exact.iter().map(|&weight| weight as u8).collect();
    let mut by_remainder: Vec<usize> = (0..bytes.len()).collect();
    by_remainder.sort_by(|&a, &b| exact[b].fract().total_cmp(&exact[a].fract()));
    let short = 255 - bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
    by_remainder.into_iter().take(short).for_each(|place| bytes[place] += 1);
    influences
        .into_iter()
        .map(|(joint, _)| joint)
        .zip(bytes)
        .filter(|&(_, byte)| byte > 0)
        .collect()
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
        mirrored: bool,
        blank: &Batch,
    ) -> Option<Vec<(usize, usize, u16)>> {
        let batches = &mut self.geometry.batches;
        let (mut bones, mut stored) = (BTreeSet::new(), HashMap::new());
        let (mut placed, mut seen) = (Vec::new(), vec![false; vertices.len()]);
        for &[a, b, c] in triangles {
            let corners =
                if mirrored { [a, c, b] } else { [a, b, c] }.map(|corner| corner as usize);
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
    fn the_four_largest_weights_become_bytes_that_sum_to_255() {
        let weights = |weights: &[f64]| quantised(weights.iter().copied().enumerate().collect());
        assert_eq!(weights(&[0.25; 4]), [(0, 64), (1, 64), (2, 64), (3, 63)]);
        assert_eq!(weights(&[0.001, 0.999]), [(1, 255)]);
        assert_eq!(weights(&[0.04, 0.1, 0.2, 0.3, 0.36]), [(4, 96), (3, 80), (2, 53), (1, 26)]);
    }
}
