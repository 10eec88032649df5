//! Plays a level of detail as the game does, for measuring. Poses and points are in glTF's axes.

use glam::{DAffine3, DMat3, DVec3, Vec3};

use super::codes::BAD_SKIN;
use super::guesses;
use super::mesh::{self, Meshes};
use super::model::Lod;
use super::resources::Resources;
use super::track::Keys;
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits::Limit;
use crate::scene::axes::Axes;
use crate::scene::body::{Body, Bounds};
use crate::scene::{Playback, Pose, Primitive};

/// Parts may all show the same mesh, so the files' sizes do not bound this.
const POINTS: Limit = Limit { what: "vertices in all nodes", most: 20_000_000 };

/// A level of detail in motion.
pub(super) struct Playing<'a, F> {
    pub(super) lod: &'a Lod,
    pub(super) axes: Axes,
    /// The offset of a part at a time in seconds, in the game's axes; `None` if it has none.
    pub(super) offset: F,
}

/// Plays one event, with the others off.
pub(super) fn event<'a>(lod: &'a Lod, event: &'a str, axes: Axes) -> impl Playback + 'a {
    let keys: Vec<_> = lod.parts.iter().map(|part| part.keys(event)).collect();
    Playing { lod, axes, offset: move |part: usize, time: f64| Some(keys[part]?.at(time * 1000.0)) }
}

/// The seconds at which any of the tracks has a key, rising.
pub(super) fn key_times<'a>(tracks: impl Iterator<Item = &'a Keys>) -> Vec<f64> {
    let mut times: Vec<f64> =
        tracks.flat_map(|keys| &keys.times).map(|time| time / 1000.0).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    times
}

impl<F: Fn(usize, f64) -> Option<DAffine3> + Sync> Playback for Playing<'_, F> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        pose.world.clear();
        pose.visible.clear();
        for (index, part) in self.lod.parts.iter().enumerate() {
            // The offset acts in the part's own frame, so it comes second.
            let local = self.axes.matrix(
                &(self.offset)(index, time).map_or(part.transf, |offset| part.transf * offset),
            );
            pose.visible.push(
                local.matrix3 != DMat3::ZERO
                    && part.parent.is_none_or(|parent| pose.visible[parent]),
            );
            pose.world.push(part.parent.map_or(local, |parent| pose.world[parent] * local));
        }
    }
}

/// The reach of a part without geometry, in metres.
pub(super) const SHELL: f64 = 0.1;

/// The geometry of a level of detail.
pub(super) struct Shapes {
    /// For each part, its mesh and its skin.
    pub(super) bodies: Vec<[Body; 2]>,
    /// For each part, a box in its own frame around the vertices that it moves itself.
    boxes: Vec<Bounds>,
    /// For each part, how far its own and its descendants' vertices rest from it, in its own
    /// units.
    pub(super) reach: Vec<f64>,
    /// Around the level at rest.
    pub(super) rest: Bounds,
    axes: Axes,
    shell: f64,
}

impl Shapes {
    /// Reads the meshes. `shell` is the reach of a part without any, in metres.
    pub(super) fn of(
        lod: &Lod,
        meshes: &mut Meshes,
        resources: &Resources<'_>,
        axes: &Axes,
        shell: f64,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let world: Vec<DAffine3> = lod.parts.iter().map(|part| axes.matrix(&part.world)).collect();
        let mut bodies = Vec::new();
        let mut points = 0;
        for (index, part) in lod.parts.iter().enumerate() {
            let mut pair = [Body::rigid(index, Vec::new()), Body::rigid(index, Vec::new())];
            for (skinned, geometry) in [(false, &part.mesh), (true, &part.skin)] {
                let Some(geometry) = geometry else { continue };
                let primitives = meshes.get(&geometry.mesh, resources, log)?.unwrap_or_default();
                let body = &mut pair[usize::from(skinned)];
                body.points = primitives
                    .iter()
                    .flat_map(|p| p.positions.iter())
                    .map(|&p| Vec3::from(p).as_dvec3())
                    .collect();
                points += body.points.len();
                POINTS.check(points, log)?;
                if skinned {
                    body.joints = joints(lod, index, &primitives, axes, log)?;
                    let influences = primitives
                        .iter()
                        .flat_map(|p| (0..p.positions.len()).map(|v| p.influences_of(v)));
                    body.influences = influences.collect();
                }
            }
            bodies.push(pair);
        }
        let boxes = boxes(&bodies);
        let mut reach = vec![0.0_f64; world.len()];
        let mut rest = Bounds::EMPTY;
        for index in 0..world.len() {
            rest = rest
                .with(corners(&boxes[index]).map(|corner| world[index].transform_point3(corner)));
            let bare = shell / largest_scale(&world[index]).max(1e-3);
            let own = corners(&boxes[index]).map(DVec3::length).reduce(f64::max).unwrap_or(bare);
            lod.lineage(index).fold(own, |radius, part| {
                reach[part] = reach[part].max(radius);
                lod.parts[part].transf.translation.length()
                    + radius * largest_scale(&lod.parts[part].transf)
            });
        }
        Ok(Self { bodies, boxes, reach, rest, axes: *axes, shell })
    }

    /// Points on a part that stray at least as far as any vertex that it moves.
    pub(super) fn probe(&self, lod: &Lod, part: usize) -> Body {
        let mesh = &self.bodies[part][0];
        let all = &self.boxes[part];
        match Bounds::of(mesh.points.iter().copied()) == *all {
            true if mesh.points.is_empty() => self.shell(lod, part),
            true => mesh.clone(),
            false => self.hull(part),
        }
    }

    /// The corners of the box around the vertices that a part moves.
    pub(super) fn hull(&self, part: usize) -> Body {
        Body::rigid(part, corners(&self.boxes[part]).collect())
    }

    pub(super) fn shell(&self, lod: &Lod, part: usize) -> Body {
        Body::shell(part, &self.axes.matrix(&lod.parts[part].world), self.shell)
    }

    /// A box around everything that shows at any of `times`.
    pub(super) fn swept(&self, playing: &dyn Playback, times: &[f64]) -> Bounds {
        let mut pose = Pose::default();
        times.iter().fold(Bounds::EMPTY, |bounds, &time| {
            playing.pose(time, &mut pose);
            let shown = self
                .boxes
                .iter()
                .zip(&pose.world)
                .zip(&pose.visible)
                .filter(|(_, visible)| **visible);
            bounds.with(shown.flat_map(|((own, world), _)| {
                corners(own).map(|corner| world.transform_point3(corner))
            }))
        })
    }
}

/// The parts that the skin on `part` can follow, each with its inverse bind matrix. They count from
/// the part itself through its subtree, and are bound as they rest.
pub(super) fn joints(
    lod: &Lod,
    part: usize,
    primitives: &[Primitive],
    axes: &Axes,
    log: &mut Diagnostics,
) -> Result<Vec<(usize, DAffine3)>, Refused> {
    let subtree = lod.subtree(part);
    let name = &lod.parts[part].label;
    let count = mesh::bones(primitives).last().map_or(1, |last| last + 1);
    if count > subtree.len() {
        let message = format!(
            "the skin of {name:?} follows bone {}, but has only {}",
            count - 1,
            subtree.len()
        );
        let help = "bones are the skin's node and its descendants, counted from 0; put the \
                    missing ones back";
        return Err(log.refuse(BAD_SKIN.with(message).object(name).help(help)));
    }
    let bind =
        |joint: usize| guesses::inverse_bind(&lod.parts[joint].world, &lod.parts[part].world);
    Ok(subtree.map(|joint| (joint, axes.matrix(&bind(joint)))).collect())
}

fn boxes(bodies: &[[Body; 2]]) -> Vec<Bounds> {
    let mut boxes = vec![Bounds::EMPTY; bodies.len()];
    for body in bodies.iter().flatten() {
        for (index, &point) in body.points.iter().enumerate() {
            let joints = body.influences.get(index).map_or(&[][..], Vec::as_slice);
            let fixed = joints.is_empty().then_some((body.anchor, DAffine3::IDENTITY));
            for (part, bind) in joints.iter().map(|&(joint, _)| body.joints[joint]).chain(fixed) {
                boxes[part] = boxes[part].with([bind.transform_point3(point)]);
            }
        }
    }
    boxes
}

/// None for an empty box.
pub(super) fn corners(bounds: &Bounds) -> impl Iterator<Item = DVec3> + use<> {
    (*bounds != Bounds::EMPTY).then(|| bounds.corners()).into_iter().flatten()
}

pub(super) fn largest_scale(matrix: &DAffine3) -> f64 {
    (0..3).map(|axis| matrix.matrix3.col(axis).length()).fold(0.0, f64::max)
}

/// `None` if the matrix flattens or hides.
pub(super) fn inverse(matrix: &DAffine3) -> Option<DAffine3> {
    (matrix.matrix3.determinant().abs() > 1e-9 * largest_scale(matrix).powi(3))
        .then(|| matrix.inverse())
}
