//! Cuts meshes into pieces that each follow one node, and bakes a piece into a part's space.

use std::collections::{BTreeMap, HashMap};

use glam::{DAffine3, DMat3, DVec3, Vec3};

use crate::measure::Pair;
use crate::scene::body::Body;
use crate::scene::{Array, Clip, NodeId, Pose, Primitive, Property, Scene};

/// Triangles of one mesh node, not yet moved.
#[derive(Clone, Debug)]
pub(crate) struct Cut {
    /// The node that shows them.
    pub(crate) node: NodeId,
    /// The node they follow most: that one, or a joint.
    pub(crate) anchor: NodeId,
    /// Their vertices as the source plays them, in the order of `patches`.
    pub(crate) body: Body,
    patches: Vec<Patch>,
}

/// Some triangles of one primitive, on their own list of its vertices.
#[derive(Clone, Debug)]
struct Patch {
    primitive: usize,
    vertices: Vec<usize>,
    triangles: Vec<[u32; 3]>,
}

/// A [`Cut`] frozen in one shape.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The node that shows it.
    pub(crate) node: NodeId,
    /// In the part's space, with scale and mirroring applied, and without skin or morphs.
    pub(crate) primitives: Vec<Primitive>,
    /// The same vertices in the same order, as the source plays them.
    pub(crate) source: Body,
    /// From `source`'s points to those of `primitives`, if `source` is rigid.
    part_from_source: DAffine3,
}

impl Cut {
    /// Cuts a node's mesh, by joint if `by_joint`, into pieces of at most `largest` vertices and
    /// triangles.
    pub(crate) fn all(
        scene: &Scene,
        clip: &Clip,
        node: NodeId,
        by_joint: bool,
        largest: usize,
    ) -> Vec<Self> {
        let Some(mesh) = scene[node].mesh else { return Vec::new() };
        let whole = with_still_morphs_applied(Body::of(scene, node), scene, clip, node);
        let mut firsts = vec![0];
        let mut groups: BTreeMap<usize, Vec<(usize, [u32; 3])>> = BTreeMap::new();
        for (index, primitive) in scene[mesh].primitives.iter().enumerate() {
            for &triangle in primitive.triangles.iter() {
                let joint = by_joint
                    .then(|| strongest_joint(&whole, triangle.map(|v| firsts[index] + v as usize)));
                groups
                    .entry(joint.flatten().unwrap_or(node.0))
                    .or_default()
                    .push((index, triangle));
            }
            firsts.push(firsts[index] + primitive.positions.len());
        }
        let cuts = groups.into_iter().flat_map(|(anchor, triangles)| {
            patches(&triangles, largest).into_iter().map(move |patches| (anchor, patches))
        });
        cuts.map(|(anchor, patches)| {
            let points: Vec<usize> = patches
                .iter()
                .flat_map(|p| p.vertices.iter().map(|v| firsts[p.primitive] + v))
                .collect();
            Self {
                node,
                anchor: NodeId(anchor),
                body: made_rigid(whole.select(&points), anchor),
                patches,
            }
        })
        .collect()
    }

    /// Freezes the shape it has in `pose`, in the space that `part_from_world` leads to.
    pub(crate) fn bake(&self, scene: &Scene, pose: &Pose, part_from_world: &DAffine3) -> Piece {
        let mut world = Vec::new();
        self.body.place(pose, &mut world);
        let mut world = world.into_iter().enumerate();
        let originals = scene[self.node].mesh.map_or(&[][..], |mesh| &scene[mesh].primitives);
        let bake = |patch: &Patch| {
            let original = &originals[patch.primitive];
            let (indices, points): (Vec<usize>, Vec<DVec3>) =
                world.by_ref().take(patch.vertices.len()).unzip();
            let turn =
                |point: usize| part_from_world.matrix3 * self.body.matrix(point, pose).matrix3;
            let mirrored = turn(indices[0]).determinant() < 0.0;
            let normal = |(normal, &point): (&[f32; 3], &usize)| {
                let moved = cofactors(&turn(point)) * Vec3::from(*normal).as_dvec3();
                (if mirrored { -moved } else { moved }).normalize_or(DVec3::Y).as_vec3().to_array()
            };
            Primitive {
                positions: points
                    .iter()
                    .map(|point| part_from_world.transform_point3(*point).as_vec3().to_array())
                    .collect(),
                normals: pick(&original.normals, &patch.vertices)
                    .iter()
                    .zip(&indices)
                    .map(normal)
                    .collect(),
                uvs: pick(&original.uvs, &patch.vertices),
                colors: pick(&original.colors, &patch.vertices),
                triangles: patch
                    .triangles
                    .iter()
                    .map(|&[a, b, c]| if mirrored { [a, c, b] } else { [a, b, c] })
                    .collect(),
                material: original.material,
                ..Primitive::default()
            }
        };
        let primitives = self.patches.iter().map(bake).collect();
        let part_from_source = *part_from_world * self.body.matrix(0, pose);
        Piece { node: self.node, primitives, source: self.body.clone(), part_from_source }
    }
}

impl Piece {
    /// Its vertices in the part's space.
    pub(crate) fn points(&self) -> impl Iterator<Item = DVec3> {
        self.primitives
            .iter()
            .flat_map(|primitive| primitive.positions.iter())
            .map(|point| Vec3::from(*point).as_dvec3())
    }
}

/// The pairs that measure the pieces of one part. Each piece comes with its source's body and its
/// vertices as read back, in the part's space. Rigid pieces with the same entry in `leaders` become
/// one pair, placed as they are in `pose`.
pub(crate) fn pairs<'a>(
    scene: &Scene,
    pieces: impl Iterator<Item = (&'a Piece, Body, Body)>,
    leaders: &[Option<NodeId>],
    pose: &Pose,
) -> Vec<Pair> {
    let world_from = |body: &Body| pose.world[body.anchor] * body.bind;
    let can_join = |a: &Body, b: &Body| {
        let is_plain = |body: &Body| body.is_rigid() && body.node == body.anchor;
        is_plain(a)
            && is_plain(b)
            && leaders[a.node] == leaders[b.node]
            && pose.visible[a.node] == pose.visible[b.node]
            && world_from(a).matrix3.determinant().abs() > 1e-12
    };
    let mut joined: Vec<(&Piece, Body, Body)> = Vec::new();
    for (piece, source, written) in pieces {
        let Some((_, first, all)) = joined.iter_mut().find(|it| can_join(&it.1, &source)) else {
            joined.push((piece, source, written));
            continue;
        };
        let first_from_own = world_from(first).inverse() * world_from(&source);
        first.points.extend(source.points.iter().map(|&it| first_from_own.transform_point3(it)));
        all.points.extend(written.points);
    }
    let pair = |(piece, source, written): (&Piece, Body, Body)| {
        let name = scene.label(NodeId(source.node));
        match source.is_rigid() {
            true => Pair::rigid(name, source, &written, piece.part_from_source),
            false => Pair::deforming(name, source, written),
        }
    };
    joined.into_iter().map(pair).collect()
}

/// Morph targets whose weights do not change in this clip are just a shape.
fn with_still_morphs_applied(mut body: Body, scene: &Scene, clip: &Clip, node: NodeId) -> Body {
    let track = clip.track(node, Property::Weights);
    if track.is_none_or(|track| track.is_constant()) {
        let weights = track.map_or(&scene[node].weights[..], |track| track.key(0));
        for (offsets, &weight) in std::mem::take(&mut body.morphs).iter().zip(weights) {
            body.points
                .iter_mut()
                .zip(offsets)
                .for_each(|(point, offset)| *point += *offset * f64::from(weight));
        }
    }
    body
}

/// The node with the most weight on three vertices; of equals, the first.
fn strongest_joint(body: &Body, vertices: [usize; 3]) -> Option<usize> {
    let influences = || vertices.iter().filter_map(|&vertex| body.influences.get(vertex)).flatten();
    let total = |joint: usize| {
        influences().filter(|(other, _)| *other == joint).map(|(_, weight)| weight).sum::<f64>()
    };
    let strongest = influences()
        .map(|&(joint, _)| joint)
        .min_by(|&a, &b| total(b).total_cmp(&total(a)).then(a.cmp(&b)));
    strongest.map(|joint| body.joints[joint].0)
}

/// Drops what does not move these points: idle morph targets, and a skin that binds them all to
/// `anchor` alone.
fn made_rigid(mut body: Body, anchor: usize) -> Body {
    if body.morphs.iter().flatten().all(|offset| *offset == DVec3::ZERO) {
        body.morphs.clear();
    }
    if let Some(&[(joint, _)]) = body.influences.first().map(Vec::as_slice)
        && body.joints[joint].0 == anchor
        && body
            .influences
            .iter()
            .all(|influences| matches!(influences[..], [(only, _)] if only == joint))
    {
        (body.anchor, body.bind) = body.joints[joint];
        (body.joints, body.influences) = Default::default();
    }
    body
}

/// Groups triangles, in order, into runs of at most `largest` vertices and triangles.
fn patches(triangles: &[(usize, [u32; 3])], largest: usize) -> Vec<Vec<Patch>> {
    let mut runs: Vec<Vec<Patch>> = Vec::new();
    let (mut numbers, mut count) = (HashMap::new(), 0);
    for &(primitive, triangle) in triangles {
        if runs.is_empty() || count == largest || numbers.len() + 3 > largest {
            runs.push(Vec::new());
            (numbers, count) = (HashMap::new(), 0);
        }
        let Some(run) = runs.last_mut() else { continue };
        if run.last().is_none_or(|patch| patch.primitive != primitive) {
            run.push(Patch { primitive, vertices: Vec::new(), triangles: Vec::new() });
        }
        let Some(patch) = run.last_mut() else { continue };
        let renumbered = triangle.map(|vertex| {
            *numbers.entry((primitive, vertex)).or_insert_with(|| {
                patch.vertices.push(vertex as usize);
                patch.vertices.len() as u32 - 1
            })
        });
        patch.triangles.push(renumbered);
        count += 1;
    }
    runs
}

fn pick<T: bytemuck::Pod + Send>(values: &Array<T>, vertices: &[usize]) -> Array<T> {
    vertices.iter().filter_map(|&vertex| values.get(vertex).copied()).collect()
}

/// The inverse transpose times the determinant: it moves normals, and exists for flattened shapes
/// too.
fn cofactors(m: &DMat3) -> DMat3 {
    DMat3::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis))
}
