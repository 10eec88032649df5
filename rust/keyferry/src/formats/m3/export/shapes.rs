//! What makes a model a unit: the shapes that select it, the volumes that take hits, and the points
//! that the game attaches things to.

use glam::{DAffine3, DMat3, DVec3, Mat4, Vec3};

use super::skeleton::{Skeleton, inverse};
use crate::diagnostic::Diagnostics;
use crate::formats::m3::codes::ATTACHMENT_POINTS;
use crate::formats::m3::extras::{ShapeExtras, after_prefix};
use crate::formats::m3::model::{Attachment, Batch, Form, Purpose, Shape};
use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Player, Pose, Scene, Transform};
use crate::tokens::is_volume;

/// The points that every real unit has.
const STANDARD_POINTS: [&str; 4] = ["Ref_Origin", "Ref_Center", "Ref_Overhead", "Ref_Target"];
/// A Marine is 0.8 tall, has its health bar at 0.99, and takes hits within 0.25 of its middle.
const OVERHEAD_SHARE: f64 = 1.25;
const TARGET_SHARE: f64 = 0.3;

/// A node that is a shape by its name, and the points of its mesh in its own space.
pub(super) struct Volume {
    node: NodeId,
    points: Vec<DVec3>,
}

/// Takes the meshes of such nodes out of the scene, since they are never drawn.
pub(super) fn take_volumes(scene: &mut Scene) -> Vec<Volume> {
    let nodes: Vec<NodeId> = scene.node_ids().filter(|&id| is_volume(&scene[id].name)).collect();
    let rest = if nodes.is_empty() { Pose::default() } else { Player::new(scene, None).at(0.0) };
    let take = |node: NodeId| {
        let body = Body::of(scene, node);
        let mut points = body.points.clone();
        if let Some(from_world) = inverse(&rest.world[node.0]).filter(|_| !body.is_rigid()) {
            body.place(&rest, &mut points);
            points.iter_mut().for_each(|point| *point = from_world.transform_point3(*point));
        }
        (scene[node].mesh, scene[node].skin) = (None, None);
        Volume { node, points }
    };
    nodes.into_iter().map(take).collect()
}

/// The model's shapes. The points that belong to them are added to the skeleton.
pub(super) fn build(
    scene: &Scene,
    volumes: &[Volume],
    batches: &[Batch],
    adds_attachments: bool,
    skeleton: &mut Skeleton,
    log: &mut Diagnostics,
) -> Vec<Shape> {
    let mut shapes = Vec::new();
    let factor = scene.resized.unwrap_or(1.0);
    for Volume { node, points } in volumes {
        let extras = &mut skeleton.extras[node.0];
        // An imported bone has such a name, and its shape in its extras.
        let Some(bone) =
            skeleton.of_node[node.0].filter(|_| extras.ids.is_none() || !points.is_empty())
        else {
            continue;
        };
        extras.shapes = None;
        let name = &scene[*node].name;
        let shape = fitted(purpose_of(name), bone, extras.shape, points);
        shapes.push(if points.is_empty() { resized(shape, factor) } else { shape });
        if let Some(rest) = after_prefix(name, "Vol_").filter(|_| extras.attachments.is_none()) {
            skeleton.attach(&format!("Ref_{rest}"), bone);
        }
    }
    let stored = skeleton.extras.iter().zip(&skeleton.of_node);
    let stored: Vec<_> =
        stored.filter_map(|(extras, &bone)| Some((extras.shapes.as_ref()?, bone?))).collect();
    let knows_its_shapes = !stored.is_empty();
    for (list, bone) in stored {
        shapes.extend(list.iter().map(|shape| resized(remembered(shape, bone), factor)));
    }
    // A model has room for one selection shape, and clicks can use the others.
    let selections = shapes.iter_mut().filter(|shape| shape.purpose == Purpose::Selection);
    selections.skip(1).for_each(|shape| shape.purpose = Purpose::HitTest);

    if let Some(mass) = Mass::of(batches, skeleton) {
        if !knows_its_shapes && shapes.iter().all(|shape| shape.purpose != Purpose::Selection) {
            shapes.push(mass.selection(skeleton));
        }
        if adds_attachments {
            shapes.extend(mass.add_standard_points(skeleton, log));
        } else if !skeleton.is_remembered {
            point_out(&missing_points(skeleton), log);
        }
    }
    shapes
}

fn purpose_of(name: &str) -> Purpose {
    match (after_prefix(name, "HitTestTight"), after_prefix(name, "HitTest")) {
        (Some(_), _) => Purpose::Selection,
        (_, Some(_)) => Purpose::HitTest,
        _ => Purpose::Volume,
    }
}

fn remembered(&ShapeExtras { purpose, form, size, matrix }: &ShapeExtras, bone: usize) -> Shape {
    let matrix = DAffine3::from_mat4(Mat4::from_cols_array(&matrix).as_dmat4());
    Shape { purpose, bone, form, matrix, size }
}

fn resized(mut shape: Shape, factor: f64) -> Shape {
    shape.matrix.translation *= factor;
    Shape { size: shape.size.map(|length| length * factor as f32), ..shape }
}

/// The smallest shape around `points`, of any form unless one is given. Without points it has a
/// radius of 1, which is how Blender draws an empty object.
fn fitted(purpose: Purpose, bone: usize, form: Option<Form>, points: &[DVec3]) -> Shape {
    use std::f64::consts::PI;
    let shape = |form: Form, matrix: DAffine3, size: DVec3| Shape {
        purpose,
        bone,
        form,
        matrix,
        size: size.as_vec3().into(),
    };
    if points.is_empty() {
        let form = form.unwrap_or(Form::Sphere);
        let size = if form == Form::Box {
            DVec3::ONE
        } else {
            DVec3::new(1.0, f64::from(form == Form::Capsule), 0.0)
        };
        return shape(form, DAffine3::IDENTITY, size);
    }
    let bounds = Bounds::of(points.iter().copied());
    let offsets = || points.iter().map(|point| *point - bounds.centre());
    let centred = DAffine3::from_translation(bounds.centre());
    let ball = |radius: f64| 4.0 / 3.0 * PI * radius.powi(3);

    let half = (bounds.max - bounds.min) / 2.0;
    let radius = offsets().map(DVec3::length).fold(0.0, f64::max);
    // A capsule with no straight part is a sphere, which the margin lets win.
    let mut candidates = vec![
        (0.99 * ball(radius), shape(Form::Sphere, centred, DVec3::X * radius)),
        (8.0 * half.element_product(), shape(Form::Box, centred, half)),
    ];
    for (index, axis) in DVec3::AXES.into_iter().enumerate() {
        let across = |offset: DVec3| offset.reject_from_normalized(axis).length();
        let radius = offsets().map(across).fold(0.0, f64::max);
        let cap = |offset: DVec3| (radius.powi(2) - across(offset).powi(2)).max(0.0).sqrt();
        let length = 2.0 * offsets().map(|it| it.dot(axis).abs() - cap(it)).fold(0.0, f64::max);
        let turn =
            DMat3::from_cols(DVec3::AXES[(index + 2) % 3], axis, DVec3::AXES[(index + 1) % 3]);
        let capsule = shape(
            Form::Capsule,
            centred * DAffine3::from_mat3(turn),
            DVec3::new(radius, length, 0.0),
        );
        candidates.push((ball(radius) + PI * radius * radius * length, capsule));
    }
    candidates.retain(|(_, shape)| form.is_none_or(|form| shape.form == form));
    let smallest = candidates.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    smallest.expect("there is a candidate of every form").1
}

fn missing_points(skeleton: &Skeleton) -> Vec<&'static str> {
    let has = |name: &str| skeleton.attachments.iter().any(|it| it.name.eq_ignore_ascii_case(name));
    STANDARD_POINTS.into_iter().filter(|name| !has(name)).collect()
}

fn point_out(missing: &[&str], log: &mut Diagnostics) {
    if !missing.is_empty() {
        let problem = ATTACHMENT_POINTS
            .with(format!("as a unit, the model would lack {}", missing.join(", ")));
        let problem = problem.help("add empty objects of those names");
        log.push(problem.advise("have them placed", "attachments", true));
    }
}

/// The drawn vertices as a whole.
struct Mass {
    /// At rest, in the model's space.
    bounds: Bounds,
    /// The bone that the body follows: the lowest one that has every weighted bone below it.
    bone: Option<usize>,
    /// From the model's space to that bone's.
    to_bone: DAffine3,
}

impl Mass {
    fn of(batches: &[Batch], skeleton: &Skeleton) -> Option<Self> {
        let worlds = skeleton.bone_worlds();
        let mut bounds = Bounds::EMPTY;
        let mut weights = vec![0_u64; skeleton.bones.len()];
        for vertex in batches.iter().flat_map(|batch| &batch.vertices) {
            let point = Vec3::from(vertex.position).as_dvec3();
            let mut placed = DVec3::ZERO;
            for (bone, weight) in
                vertex.influences().map(|(bone, weight)| (usize::from(bone), weight))
            {
                let skinning = worlds[bone] * skeleton.bones[bone].inverse_bind;
                placed += skinning.transform_point3(point) * f64::from(weight) / 255.0;
                weights[bone] += u64::from(weight);
            }
            bounds = bounds.with([placed]);
        }
        let total: u64 = weights.iter().sum();
        for (index, bone) in skeleton.bones.iter().enumerate().rev() {
            if let Some(parent) = bone.parent {
                weights[parent] += weights[index];
            }
        }
        let carries_all =
            |&bone: &usize| weights[bone] == total && inverse(&worlds[bone]).is_some();
        let bone = (0..weights.len()).rfind(carries_all);
        let to_bone = bone.map_or(DAffine3::IDENTITY, |bone| worlds[bone].inverse());
        (total > 0).then_some(Self { bounds, bone, to_bone })
    }

    /// A sphere as wide as the model's longest side.
    fn selection(&self, skeleton: &Skeleton) -> Shape {
        // A model of several trees has no bone for all, and any one serves.
        let first = || inverse(&skeleton.bones[0].rest.to_affine()).unwrap_or_default();
        let to_bone = self.bone.map_or_else(first, |_| self.to_bone);
        let radius = (self.bounds.max - self.bounds.min).max_element() / 2.0;
        // The size takes the bone's scale, and the matrix whatever of it differs by axis.
        let scale = to_bone.matrix3.determinant().abs().cbrt();
        let unscaled = DAffine3::from_scale(DVec3::splat(scale.recip()));
        Shape {
            purpose: Purpose::Selection,
            bone: self.bone.unwrap_or(0),
            form: Form::Sphere,
            matrix: to_bone * DAffine3::from_translation(self.bounds.centre()) * unscaled,
            size: [(radius * scale) as f32, 0.0, 0.0],
        }
    }

    /// Returns the volume of the target, if it has added that.
    fn add_standard_points(&self, skeleton: &mut Skeleton, log: &mut Diagnostics) -> Option<Shape> {
        let missing = missing_points(skeleton);
        let height = self.bounds.max.y - self.bounds.min.y;
        let middle = Transform::from_affine(
            &(self.to_bone * DAffine3::from_translation(self.bounds.centre())),
        );
        let overhead = DVec3::Y * (self.bounds.min.y + OVERHEAD_SHARE * height);
        let mut target = None;
        for &name in &missing {
            let bone = match name {
                "Ref_Origin" => skeleton.add_helper(name, None, Transform::IDENTITY),
                "Ref_Overhead" => skeleton.add_helper(
                    name,
                    None,
                    Transform { translation: overhead, ..Transform::IDENTITY },
                ),
                "Ref_Center" => skeleton.add_helper(name, self.bone, middle),
                _ => *target.insert(skeleton.add_helper("Vol_Target", self.bone, middle)),
            };
            skeleton.attachments.push(Attachment { name: name.to_owned(), bone });
        }
        if !missing.is_empty() {
            log.push(
                ATTACHMENT_POINTS
                    .with(format!("added the attachment points {}", missing.join(", "))),
            );
        }
        target.map(|bone| Shape {
            size: [(TARGET_SHARE * height) as f32, 0.0, 0.0],
            ..fitted(Purpose::Volume, bone, None, &[])
        })
    }
}
