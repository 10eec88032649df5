//! Light baked into vertex colours. The game has no sun, so a model without it is a silhouette.
//!
//! A corner's brightness follows its normal, averaged over the animation and over every use of its
//! model. So a wheel carries no lit side round, and equal meshes stay one model.

mod occlusion;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::guesses::{AMBIENT_LIGHT, SUN_DIRECTION};
use crate::formats::rvgl::look::Shading;
use crate::formats::rvgl::model::{Drawing, Model};
use crate::formats::rvgl::playback::{Performance, Placed};
use crate::formats::rvgl::track::Object;
use crate::rig::Isometry;
use crate::scene::axes::Axes;
use crate::scene::{Playback, Pose};

/// How many times of an animation are averaged. It is prime, so that hardly any spin keeps step.
const SAMPLES: usize = 251;
/// What the time counts for during which a bone is hidden: next to nothing, unless it always is.
const HIDDEN_WEIGHT: f64 = 1e-6;
/// How much of its light a corner loses that is walled in on all sides.
const OCCLUSION_DEPTH: f32 = 0.6;
/// In game units. Models that differ by less are shaded alike, so that they can share a file.
const ALIKE: f32 = 0.05;

/// The sun's direction as a model sees it, summed over time.
#[derive(Clone, Copy, Default)]
struct Sunlight {
    sum: DVec3,
    weight: f64,
}

impl Sunlight {
    fn add(&mut self, more: Self) {
        self.sum += more.sum;
        self.weight += more.weight;
    }
}

/// Shades the models of all of an export's objects.
pub(super) fn bake(objects: &mut [Object], shading: Shading, axes: &Axes) {
    if shading == Shading::None {
        return;
    }
    let sunlight: Vec<Sunlight> = objects.par_iter().flat_map(|it| sunlight(it, axes)).collect();
    let models = objects.iter_mut().flat_map(|object| &mut object.models);
    let mut groups: Vec<(Vec<&mut Model>, Sunlight)> = Vec::new();
    for (model, light) in
        models.zip(sunlight).filter(|(it, _)| it.drawing.contains(&Drawing::Shaded))
    {
        match groups.iter_mut().find(|(equals, _)| are_alike(equals[0], model)) {
            Some((equals, total)) => {
                equals.push(model);
                total.add(light);
            }
            None => groups.push((vec![model], light)),
        }
    }
    groups.into_par_iter().for_each(|(equals, Sunlight { sum, weight })| {
        let sun = axes.inverse().direction(sum / weight.max(f64::MIN_POSITIVE)).as_vec3();
        for Model { mesh, drawing, .. } in equals {
            if let Some(mesh) = mesh {
                shade(mesh, drawing, sun, shading);
            }
        }
    });
}

/// Of each of an object's models, in glTF's axes.
fn sunlight(object: &Object, axes: &Axes) -> Vec<Sunlight> {
    let sun = axes.direction(SUN_DIRECTION.normalize());
    let seen: Vec<DVec3> = object.poses().map(|pose| pose.rotation.inverse() * sun).collect();
    let copies = seen.len().max(1) as f64;
    let sun = seen.into_iter().reduce(|a, b| a + b).unwrap_or(sun) / copies;

    let mut sunlight = vec![Sunlight::default(); object.models.len()];
    let mut pose = Pose::default();
    for slot in &object.slots {
        let placed =
            Placed { performance: Performance::new(slot, axes), placement: Isometry::IDENTITY };
        for sample in 0..SAMPLES {
            let share = (sample as f64 + 0.5) / SAMPLES as f64;
            placed.pose(share * placed.performance.duration(), &mut pose);
            for (index, bone) in slot.bones.iter().enumerate() {
                let Some(model) = bone.model else { continue };
                let weight = copies * if pose.visible[index] { 1.0 } else { HIDDEN_WEIGHT };
                let sum = pose.world[index].matrix3.transpose() * sun * weight;
                sunlight[model].add(Sunlight { sum, weight });
            }
        }
    }
    sunlight
}

fn are_alike(a: &Model, b: &Model) -> bool {
    let meshes = a.mesh.as_ref().zip(b.mesh.as_ref());
    meshes
        .is_some_and(|(a, b)| a.polygons.len() == b.polygons.len() && a.gap_to(b, ALIKE).is_some())
}

/// `sun` is the mean direction to the sun in the mesh's space, which is shorter the more it varies.
fn shade(mesh: &mut Mesh, drawing: &[Drawing], sun: Vec3, shading: Shading) {
    let occlusion = match shading {
        Shading::Occlusion => occlusion::of_vertices(mesh, drawing),
        _ => vec![0.0; mesh.vertices.len()],
    };
    for (polygon, _) in
        mesh.polygons.iter_mut().zip(drawing).filter(|(_, it)| **it == Drawing::Shaded)
    {
        for corner in 0..polygon.corner_count() {
            let vertex = usize::from(polygon.vertices[corner]);
            let [_, normal] = mesh.vertices[vertex];
            let direct = AMBIENT_LIGHT + (1.0 - AMBIENT_LIGHT) * normal.dot(sun);
            let light = direct * (1.0 - OCCLUSION_DEPTH * occlusion[vertex]);
            // The game multiplies the bytes as they are, so they are scaled as they are.
            for channel in &mut polygon.colors[corner][..3] {
                *channel = (f32::from(*channel) * light).round() as u8;
            }
        }
    }
}
