//! Meshes that change while a clip plays, which a host gives as a whole shape at each time.
//!
//! A mesh that only moves as a whole becomes motion of its node. One that keeps its triangles gets
//! a morph target for each shape that matters. Any other becomes stills that are shown in turn.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec3};

use super::mesh::MeshArrays;
use super::space::convert_mesh;
use crate::scene::axes::Axes;
use crate::scene::{Interpolation, Mesh, Node, NodeId, Property, Scene, Track};

/// The weights of a clip take the square of this many numbers.
const MOST_TARGETS: usize = 256;
/// Each still is a whole mesh, and games have room for few.
const MOST_STILLS: usize = 32;
/// Texture coordinates this close show the same texel of any usual picture.
pub(super) const SAME_UV: f64 = 1.0 / 1024.0;

/// A mesh at one time, in the host's axes.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub(super) time: f32,
    positions: Vec<f32>,
    /// Shared with the shape before it where only positions and normals differ.
    surface: Arc<Surface>,
}

#[derive(Debug)]
struct Surface {
    name: String,
    corners: Vec<u32>,
    triangles: Vec<u32>,
    materials: Vec<i32>,
    normals: Vec<f32>,
    uvs: Vec<f32>,
    colors: Vec<f32>,
}

impl Surface {
    fn has_faces_of(&self, arrays: &MeshArrays<'_>) -> bool {
        self.corners == arrays.corners
            && self.triangles == arrays.triangles
            && self.materials == arrays.materials
            && self.colors == arrays.colors
            && self.uvs.len() == arrays.uvs.len()
    }
}

impl Shape {
    /// `like` is an earlier shape of the same node.
    pub(super) fn new(time: f32, arrays: &MeshArrays<'_>, like: Option<&Self>) -> Self {
        let is_alike = |other: &&Self| {
            other.positions.len() == arrays.positions.len()
                && other.surface.has_faces_of(arrays)
                && other.surface.uvs == arrays.uvs
        };
        let surface = match like.filter(is_alike) {
            Some(other) => Arc::clone(&other.surface),
            None => Arc::new(Surface {
                name: arrays.name.to_owned(),
                corners: arrays.corners.to_vec(),
                triangles: arrays.triangles.to_vec(),
                materials: arrays.materials.to_vec(),
                normals: arrays.normals.to_vec(),
                uvs: arrays.uvs.to_vec(),
                colors: arrays.colors.to_vec(),
            }),
        };
        Self { time, positions: arrays.positions.to_vec(), surface }
    }

    pub(super) fn vertex_count(&self) -> usize {
        self.positions.len() / 3
    }

    fn points(&self) -> impl Iterator<Item = DVec3> + Clone {
        self.positions.as_chunks().0.iter().map(|&point| Vec3::from_array(point).as_dvec3())
    }

    fn arrays(&self) -> MeshArrays<'_> {
        let Surface { name, corners, triangles, materials, normals, uvs, colors } = &*self.surface;
        MeshArrays {
            name,
            positions: &self.positions,
            corners,
            triangles,
            materials,
            normals,
            uvs,
            colors,
            ..MeshArrays::default()
        }
    }

    /// Whether `other` is this shape with its vertices moved, and nothing else.
    fn morphs_into(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.surface, &other.surface)
    }

    /// Whether both look alike once their vertices agree. A texture that has slid by a whole
    /// picture looks as it did.
    fn is_painted_like(&self, other: &Self) -> bool {
        let slides = self.surface.uvs.iter().zip(&other.surface.uvs);
        let mut slides = slides.map(|(from, to)| f64::from(to - from));
        self.morphs_into(other)
            || self.positions.len() == other.positions.len()
                && self.surface.has_faces_of(&other.arrays())
                && slides.all(|slide| (slide - slide.round()).abs() <= SAME_UV)
    }

    /// The farthest that a vertex lies from its counterpart in `other`, in the host's unit.
    fn distance(&self, other: &Self) -> f64 {
        if self.is_painted_like(other) {
            farthest(self.points(), other.points())
        } else {
            f64::INFINITY
        }
    }

    /// The rigid move that takes this shape nearest to `other`, and what it leaves unexplained.
    pub(super) fn rigid_move(&self, other: &Self) -> (DAffine3, f64) {
        if !self.morphs_into(other) {
            return (DAffine3::IDENTITY, f64::INFINITY);
        }
        let anchors = self.anchors().filter(|_| self.positions != other.positions);
        let frames = anchors.and_then(|anchors| self.frame(anchors).zip(other.frame(anchors)));
        let moved = frames.map_or(DAffine3::IDENTITY, |(from, to)| to * from.inverse());
        let points = self.points().map(|point| moved.transform_point3(point));
        (moved, farthest(points, other.points()))
    }

    /// Three vertices that span the shape as widely as a quick search finds.
    fn anchors(&self) -> Option<[usize; 3]> {
        let most = |measure: &dyn Fn(DVec3) -> f64| {
            self.points().enumerate().max_by(|a, b| measure(a.1).total_cmp(&measure(b.1)))
        };
        let any = self.points().next()?;
        let (first, start) = most(&|point| point.distance_squared(any))?;
        let (second, end) = most(&|point| point.distance_squared(start))?;
        let (third, _) = most(&|point| (point - start).cross(end - start).length_squared())?;
        Some([first, second, third])
    }

    fn frame(&self, anchors: [usize; 3]) -> Option<DAffine3> {
        let [origin, along, aside] =
            anchors.map(|vertex| Vec3::from_slice(&self.positions[3 * vertex..]).as_dvec3());
        let x = (along - origin).try_normalize()?;
        let z = x.cross(aside - origin).try_normalize()?;
        Some(DAffine3::from_mat3_translation(DMat3::from_cols(x, z.cross(x), z), origin))
    }

    /// With a morph target that leads to each of `targets`.
    pub(super) fn to_mesh(&self, targets: &[Self], axes: &Axes) -> Mesh {
        let offsets = |target: &Self| -> Vec<f32> {
            target.positions.iter().zip(&self.positions).map(|(to, from)| to - from).collect()
        };
        let morphs: Vec<f32> = targets.iter().flat_map(offsets).collect();
        let mut mesh = MeshArrays { morphs: &morphs, ..self.arrays() }.weld();
        convert_mesh(&mut mesh, axes);
        mesh
    }
}

fn farthest(first: impl Iterator<Item = DVec3>, second: impl Iterator<Item = DVec3>) -> f64 {
    first.zip(second).map(|(a, b)| a.distance_squared(b)).fold(0.0, f64::max).sqrt()
}

/// The vertices at `time`, on the straight way between two shapes that morph into each other.
fn between<'a>(from: &'a Shape, to: &'a Shape, time: f64) -> impl Iterator<Item = DVec3> + 'a {
    let share = (time - f64::from(from.time)) / f64::from(to.time - from.time);
    from.points().zip(to.points()).map(move |(from, to)| from.lerp(to, share))
}

/// The shapes of one node in one clip.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    /// Rising in time. Those of a rigid series go once they have moved their samples.
    pub(super) shapes: Vec<Shape>,
    /// Known after the first round.
    pub(super) is_rigid: bool,
    /// Metres in the world for each of the host's units in the node's space.
    pub(super) scale: f64,
}

impl Series {
    /// The shape at `time`: blended where it can be, else the nearest.
    fn at(&self, time: f64) -> Shape {
        let later = self.shapes.partition_point(|shape| f64::from(shape.time) <= time);
        let from = &self.shapes[later.saturating_sub(1)];
        let Some(to) = self.shapes.get(later).filter(|_| later > 0) else { return from.clone() };
        if !from.morphs_into(to) {
            let is_early = time < f64::from(from.time + to.time) / 2.0;
            return if is_early { from.clone() } else { to.clone() };
        }
        let positions = between(from, to, time).flat_map(|at| at.as_vec3().to_array()).collect();
        Shape { time: time as f32, positions, surface: Arc::clone(&from.surface) }
    }

    /// How far apart its shapes at two times are, in metres.
    pub(super) fn distance(&self, first: f64, second: f64) -> f64 {
        self.at(first).distance(&self.at(second)) * self.scale.max(f64::MIN_POSITIVE)
    }

    /// How far a vertex may leave the straight way from one shape to the next, in metres. A
    /// parabola is a quarter as far off over one step as over two.
    pub(super) fn bulge(&self) -> f64 {
        let bulge = |three: &[Shape]| {
            let (from, middle, to) = (&three[0], &three[1], &three[2]);
            if !from.morphs_into(middle) || !from.morphs_into(to) {
                return 0.0;
            }
            farthest(between(from, to, middle.time.into()), middle.points()) / 4.0
        };
        self.scale * self.shapes.windows(3).map(bulge).fold(0.0, f64::max)
    }

    /// The time at which it is farthest from `rest`, and how far in metres: infinite if it has
    /// other triangles or texture coordinates there.
    pub(super) fn farthest_from(&self, rest: &Shape) -> (f64, f64) {
        let all = self.shapes.iter().rev().map(|shape| (shape.time.into(), rest.distance(shape)));
        let (time, distance) = all.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        (time, distance * self.scale)
    }

    /// The same, ending at `duration`.
    pub(super) fn until(&self, duration: f64) -> Self {
        let end = duration as f32;
        let mut shapes: Vec<Shape> =
            self.shapes.iter().filter(|shape| shape.time < end).cloned().collect();
        shapes.push(Shape { time: end, ..self.at(duration) });
        Self { shapes, ..*self }
    }

    pub(super) fn morphs_from(&self, rest: &Shape) -> bool {
        self.shapes.iter().all(|shape| rest.morphs_into(shape))
    }

    /// The shapes that straight blends need to stay within `allowed` metres of all the others,
    /// and how far they stray. It allows more where there would be too many.
    pub(super) fn key_shapes(&self, mut allowed: f64) -> (Vec<Shape>, f64) {
        loop {
            let (kept, error) = self.thinned(allowed);
            if kept.len() <= MOST_TARGETS {
                return (kept.into_iter().cloned().collect(), error);
            }
            allowed = 2.0 * allowed.max(f64::MIN_POSITIVE.sqrt());
        }
    }

    fn thinned(&self, allowed: f64) -> (Vec<&Shape>, f64) {
        let miss = |run: &[Shape]| {
            let (from, to) = (&run[0], &run[run.len() - 1]);
            let off =
                |shape: &Shape| farthest(between(from, to, shape.time.into()), shape.points());
            self.scale * run[1..run.len() - 1].iter().map(off).fold(0.0, f64::max)
        };
        let (mut kept, mut error) = (vec![&self.shapes[0]], 0.0_f64);
        let mut rest = &self.shapes[..];
        while rest.len() > 1 {
            // Doubling keeps a long pause from being searched shape by shape.
            let mut step = 1;
            while 2 * step < rest.len() && miss(&rest[..=2 * step]) <= allowed {
                step *= 2;
            }
            error = error.max(miss(&rest[..=step]));
            rest = &rest[step..];
            kept.push(&rest[0]);
        }
        (kept, error)
    }

    /// Shapes at an even pace of at most `rate` a second, each other than the one before.
    pub(super) fn stills(&self, rate: f64) -> Vec<Shape> {
        let duration = f64::from(self.shapes[self.shapes.len() - 1].time);
        let mut changes: Vec<&Shape> = self.shapes.iter().collect();
        changes.dedup_by(|later, earlier| later.distance(earlier) == 0.0);
        let most = ((duration * rate).round() as usize).clamp(1, MOST_STILLS);
        if changes.len() <= most {
            return changes.into_iter().cloned().collect();
        }
        let still = |step: usize| {
            let time = duration * step as f64 / most as f64;
            Shape { time: time as f32, ..self.at(time) }
        };
        let mut stills: Vec<Shape> = (0..most).map(still).collect();
        stills.dedup_by(|later, earlier| later.distance(earlier) == 0.0);
        stills
    }
}

/// Weights that reach each of `keys` in turn. They are the targets from `first` on, of `count`.
pub(super) fn morph_track(node: NodeId, keys: &[Shape], first: usize, count: usize) -> Track {
    let mut weights = vec![0.0; keys.len() * count];
    for key in 0..keys.len() {
        weights[key * count + first + key] = 1.0;
    }
    let times: Vec<f32> = keys.iter().map(|shape| shape.time).collect();
    Track::new(node, Property::Weights, Interpolation::Linear, times, weights)
}

/// Has `clip` hide the mesh of `node`, and show a child for each of `stills` in its place.
pub(super) fn show_in_turn(
    scene: &mut Scene,
    clip: usize,
    node: NodeId,
    stills: &[Shape],
    axes: &Axes,
) {
    let tracks = &mut scene.clips[clip].tracks;
    let is_own = |track: &Track| (track.node, track.property) == (node, Property::Visibility);
    let own = tracks.iter().position(is_own).map(|place| tracks.remove(place));
    let is_shown_at_rest = scene[node].visible;
    let is_shown = |time: f32| {
        let mut flag = [f64::from(is_shown_at_rest)];
        own.iter().for_each(|track| track.sample(time.into(), &mut flag));
        flag[0] != 0.0
    };
    let mut times: Vec<f32> = stills.iter().map(|still| still.time).collect();
    times.extend(own.iter().flat_map(|track| track.times.iter()));
    times.push(scene.clips[clip].duration as f32);
    times.sort_by(f32::total_cmp);
    times.dedup();

    let switch = |node, flags: Vec<f32>| {
        Track::new(node, Property::Visibility, Interpolation::Step, times.clone(), flags)
    };
    scene.clips[clip].tracks.push(switch(node, vec![0.0; times.len()]));
    for (index, still) in stills.iter().enumerate() {
        let turn = still.time..stills.get(index + 1).map_or(f32::INFINITY, |next| next.time);
        let flags = times.iter().map(|&time| f32::from(turn.contains(&time) && is_shown(time)));
        let mesh = Some(scene.add_mesh(still.to_mesh(&[], axes)));
        let child = Node { mesh, visible: false, ..Node::new(scene.label(node), Some(node)) };
        let child = scene.add_node(child);
        scene.clips[clip].tracks.push(switch(child, flags.collect()));
    }
}
