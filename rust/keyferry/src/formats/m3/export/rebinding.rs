//! How the bones of a scene lie against those of the model that it came from.
//!
//! Editors bind a skeleton anew: they turn bones to point at their children, drop the scale from
//! bind matrices, or take another pose for the rest pose. Keys that are right for such bones are
//! wrong for the model's. No extras can tell, since they survive all of that, so this compares the
//! meshes.

use glam::{DAffine3, DVec3, Vec3};

use super::skeleton::inverse;
use crate::diagnostic::{Diagnostics, Severity};
use crate::formats::m3::codes::OTHER_BIND_POSE;
use crate::formats::m3::model::Model;
use crate::length::Length;
use crate::scene::{NodeId, Player, Scene, Transform};

/// How many of each bone's vertices in the model are looked for in the scene.
const SAMPLES: usize = 48;
/// The meshes count as one if half of those lie within so many tolerances of their twin.
const SAME_MESH: f64 = 10.0;

/// A bone of the model, and its node in the scene.
struct Twin {
    bone: usize,
    node: NodeId,
    /// The node's world matrix at rest.
    rest: DAffine3,
    /// The bone's world matrix in the model's default pose.
    default: DAffine3,
    /// From the space of the scene's mesh to the node's, if the node is a joint.
    bind: Option<DAffine3>,
    /// From the model's space to the bone's, and back.
    model_bind: DAffine3,
    bound_at: DAffine3,
    /// The scene's vertices that the node moves, in its space.
    points: Vec<DVec3>,
    /// Some of the model's vertices that mainly the bone moves, in its space.
    samples: Vec<DVec3>,
}

impl Twin {
    /// Metres in one unit of the node's space.
    fn unit(&self) -> f64 {
        let scale = self.rest.matrix3.determinant().abs().cbrt();
        if scale > 1e-3 { scale } else { 1.0 }
    }

    /// How far each sample lies from the scene's mesh, if `offset` leads from the bone to the node.
    fn gaps(&self, offset: DAffine3) -> impl Iterator<Item = f64> {
        let samples = self.samples.iter().filter(|_| !self.points.is_empty());
        samples.map(move |&sample| {
            let wanted = offset.transform_point3(sample);
            let nearest = self.points.iter().map(|point| point.distance_squared(wanted));
            nearest.fold(f64::INFINITY, f64::min).sqrt() * self.unit()
        })
    }
}

/// One account of what the editor did.
#[derive(Clone, Copy)]
enum Rebinding {
    /// It moved the vertices along with the bind pose, and left the keys alone.
    KeptKeys,
    /// It left the mesh as it was, but for this matrix from the model's space to the mesh's.
    KeptMesh(DAffine3),
    /// It turned the bones about their own origins.
    TurnedBones,
    /// The scene rests in the model's default pose.
    KeptDefaultPose,
    /// The scene rests in the model's bind pose.
    KeptBindPose,
}

impl Rebinding {
    /// From the space of the bone to that of its node.
    fn offset(self, twin: &Twin) -> DAffine3 {
        let from_world = || inverse(&twin.rest);
        let offset = match self {
            Self::KeptKeys => None,
            Self::KeptMesh(to_mesh) => twin.bind.map(|bind| bind * to_mesh * twin.bound_at),
            Self::TurnedBones => twin.bind.map(|bind| {
                DAffine3::from_quat(Transform::from_affine(&(bind * twin.bound_at)).rotation)
            }),
            Self::KeptDefaultPose => from_world().map(|it| it * twin.default),
            Self::KeptBindPose => from_world().map(|it| it * twin.bound_at),
        };
        let is_real = |offset: &DAffine3| {
            inverse(offset).is_some() && !offset.abs_diff_eq(DAffine3::IDENTITY, 1e-5)
        };
        offset.filter(is_real).unwrap_or_default()
    }
}

/// For each bone of `base`, the matrix from its space to that of its node in `nodes`. Says what it
/// has corrected, and what it could not.
pub(super) fn offsets(
    scene: &Scene,
    base: &Model,
    nodes: &[Option<NodeId>],
    tolerance: f64,
    log: &mut Diagnostics,
) -> Vec<DAffine3> {
    let twins = twins(scene, base, nodes);
    // Exporters leave vertices in any space, and the topmost joint at rest undoes it.
    let top = twins.iter().find(|twin| !twin.points.is_empty());
    let to_mesh = top.and_then(|top| inverse(&(top.rest * top.bind?))).unwrap_or_default();
    let bind_gap = largest_bind_gap(&twins, DAffine3::IDENTITY);
    let has_joints = twins.iter().any(|twin| twin.bind.is_some());

    let mut offsets = vec![DAffine3::IDENTITY; base.bones.len()];
    if has_joints && bind_gap.is_none_or(|(gap, _)| gap <= tolerance) {
        return offsets;
    }
    let found = match top {
        Some(_) => by_meshes(&twins, to_mesh, tolerance),
        None => by_origins(&twins, scene, tolerance).map(|rebinding| (rebinding, None)),
    };
    let Some((rebinding, left)) = found else {
        report_gap(bind_gap, base, log);
        return offsets;
    };
    for twin in &twins {
        offsets[twin.bone] = rebinding.offset(twin);
    }
    let mut moved = (0..offsets.len()).filter(|&bone| offsets[bone] != DAffine3::IDENTITY);
    if let Some(first) = moved.next() {
        let (name, count) =
            (&base.bones[first].name, crate::wording::counted(1 + moved.count(), "bone"));
        let message = format!(
            "corrected the keys of {count} that are bound differently in {:?}, such as {name:?}",
            base.file
        );
        log.push(OTHER_BIND_POSE.with(message).severity(Severity::Note).object(name));
    }
    report_gap(left.filter(|(gap, _)| *gap > tolerance), base, log);
    offsets
}

/// A distance in metres, and the bone where it is.
type Gap = Option<(f64, usize)>;

/// Warns that the model's vertices may be so far off.
pub(super) fn report_gap(gap: Gap, base: &Model, log: &mut Diagnostics) {
    let Some((gap, bone)) = gap else { return };
    let (name, by) = (&base.bones[bone].name, Length::Metres(gap));
    let message = format!(
        "{name:?} is bound differently in {:?}: the model's vertices may be up to {by} off",
        base.file
    );
    let problem = OTHER_BIND_POSE.with(message).object(name).distance(gap);
    log.push(problem.help(
        "animate a glTF made from the model without changing its bones, or retarget the clips",
    ));
}

fn largest(gaps: impl Iterator<Item = (f64, usize)>) -> Gap {
    gaps.max_by(|a, b| a.0.total_cmp(&b.0))
}

/// How much elsewhere the scene's skin would put the model's vertices on their bones.
fn largest_bind_gap(twins: &[Twin], to_mesh: DAffine3) -> Gap {
    largest(twins.iter().flat_map(|twin| {
        let offset = Rebinding::KeptMesh(to_mesh).offset(twin);
        twin.samples
            .iter()
            .map(move |&it| (offset.transform_point3(it).distance(it) * twin.unit(), twin.bone))
    }))
}

/// The account by which the two meshes coincide, if there is one, and the largest gap it leaves.
fn by_meshes(twins: &[Twin], to_mesh: DAffine3, tolerance: f64) -> Option<(Rebinding, Gap)> {
    let mut best: Option<(f64, Rebinding, Gap)> = None;
    for rebinding in [
        Rebinding::KeptKeys,
        Rebinding::KeptMesh(DAffine3::IDENTITY),
        Rebinding::KeptMesh(to_mesh),
        Rebinding::TurnedBones,
        Rebinding::KeptDefaultPose,
    ] {
        let of_twin = |twin| Twin::gaps(twin, rebinding.offset(twin)).map(|gap| (gap, twin.bone));
        let gaps: Vec<(f64, usize)> = twins.iter().flat_map(of_twin).collect();
        let close = gaps.iter().filter(|(gap, _)| *gap <= SAME_MESH * tolerance).count();
        let mean = gaps.iter().map(|(gap, _)| gap).sum::<f64>() / gaps.len() as f64;
        // An earlier account is a simpler one, and a later one must beat it clearly.
        let is_better =
            best.is_none_or(|(least, ..)| mean < least / 2.0 && least > tolerance / 100.0);
        if 2 * close > gaps.len() && is_better {
            best = Some((mean, rebinding, largest(gaps.into_iter())));
        }
    }
    best.map(|(_, rebinding, gap)| (rebinding, gap))
}

/// For a scene without a skinned mesh: the account by which every bone is where its node is, and
/// only points another way. A pose could do that to a last bone, but not to one with a child.
fn by_origins(twins: &[Twin], scene: &Scene, tolerance: f64) -> Option<Rebinding> {
    let children = scene.children();
    let accounts = [
        Rebinding::KeptMesh(DAffine3::IDENTITY),
        Rebinding::KeptDefaultPose,
        Rebinding::KeptBindPose,
    ];
    accounts.into_iter().find(|rebinding| {
        let stays =
            |twin: &Twin| rebinding.offset(twin).translation.length() * twin.unit() <= tolerance;
        let swings_child = |twin: &Twin| {
            let places = children[twin.node.0].iter().map(|&child| scene[child].rest.translation);
            let offset = rebinding.offset(twin);
            { places }.any(|it| offset.transform_point3(it).distance(it) * twin.unit() > tolerance)
        };
        twins.iter().all(stays) && twins.iter().any(swings_child)
    })
}

/// Parents first.
fn twins(scene: &Scene, base: &Model, nodes: &[Option<NodeId>]) -> Vec<Twin> {
    let (rest, default) = (Player::new(scene, None).at(0.0).world, base.default_pose());
    let mut twin_of_node = vec![None; scene.nodes.len()];
    let mut twins = Vec::new();
    for (bone, node) in nodes.iter().enumerate().filter_map(|(bone, node)| Some((bone, (*node)?))) {
        let model_bind = base.bones[bone].inverse_bind;
        let Some(bound_at) = inverse(&model_bind) else { continue };
        twin_of_node[node.0] = Some(twins.len());
        let (points, samples) = Default::default();
        let (rest, default) = (rest[node.0], default[bone]);
        twins.push(Twin {
            bone,
            node,
            rest,
            default,
            bind: None,
            model_bind,
            bound_at,
            points,
            samples,
        });
    }
    for skin in &scene.skins {
        for (joint, &bind) in skin.joints.iter().zip(&skin.inverse_binds) {
            if let Some(twin) = twin_of_node[joint.0] {
                twins[twin].bind.get_or_insert(bind);
            }
        }
    }
    for (mesh, skin) in scene.nodes.iter().filter_map(|node| node.mesh.zip(node.skin)) {
        for primitive in &scene[mesh].primitives {
            for (vertex, &position) in primitive.positions.iter().enumerate() {
                for (joint, _) in primitive.influences_of(vertex) {
                    let point = scene[skin].inverse_binds[joint]
                        .transform_point3(Vec3::from(position).as_dvec3());
                    if let Some(twin) = twin_of_node[scene[skin].joints[joint].0] {
                        twins[twin].points.push(point);
                    }
                }
            }
        }
    }
    for vertex in base.vertices() {
        let heaviest = vertex.influences().max_by_key(|&(_, weight)| weight);
        if let Some(twin) = heaviest.and_then(|(bone, _)| twin_of_node[nodes[usize::from(bone)]?.0])
        {
            let twin = &mut twins[twin];
            twin.samples
                .push(twin.model_bind.transform_point3(Vec3::from(vertex.position).as_dvec3()));
        }
    }
    for twin in &mut twins {
        let step = twin.samples.len().div_ceil(SAMPLES).max(1);
        twin.samples = twin.samples.iter().copied().step_by(step).collect();
    }
    twins
}
