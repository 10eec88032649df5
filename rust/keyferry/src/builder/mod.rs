//! Scenes handed over by a DCC host, in its own axes and as it evaluates them.
//!
//! A host knows where its objects are at any time, but not as glTF tracks. So it gives world
//! matrices, and the builder asks for more of them ([`refine`]) until the motion between them is
//! known ([`deviation`]), finds a hierarchy that carries them ([`layout`]) and writes the keys
//! ([`keys`]). It also takes meshes that change ([`shapes`]) and finds loops ([`looping`]).

mod deviation;
mod extent;
mod keys;
mod layout;
mod looping;
mod mesh;
mod recording;
mod refine;
mod reshaping;
mod shapes;
mod space;
#[cfg(test)]
mod tests;
mod visibility;

use std::collections::{BTreeMap, HashSet};

use glam::DAffine3;
use image::{ImageFormat, RgbaImage};

use self::deviation::Trajectory;
use self::layout::Layout;
pub use self::mesh::MeshArrays;
use self::recording::{Given, Recording};
use self::shapes::Shape;
pub use self::space::{Space, Up};
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::length::Length;
use crate::limits;
use crate::scene::validate::{INVALID_SCENE, check_track, in_range};
use crate::scene::{
    Clip, Image, ImageId, Interpolation, Material, MaterialId, MaterialTrack, MeshId, Node, NodeId,
    Scene, Skin, SkinId, Timeline, Track, Transform,
};
use crate::texture;

codes! {
    /// An object's motion could not be pinned down by sampling it: it shakes faster than it can be
    /// followed, differs each time it is evaluated, or lies so far from the origin that its
    /// position is too coarse. The distance is counted in the error of every export. Bake the
    /// simulation or driver to keys, move the object nearer the origin, or accept a larger
    /// tolerance.
    UNSTEADY_MOTION = Warning "unsteady-motion";
    /// A modifier, a simulation or geometry nodes change a mesh while the clip plays, and the
    /// export was not asked to carry that. The mesh keeps its first shape. RVGL can show the change
    /// as a flip-book and glTF as morph targets; for other games, animate the mesh with bones.
    SHAPE_CHANGES = Warning "shape-changes";
    /// A changing mesh is taken once a frame. If it keeps its faces it goes straight from each
    /// shape to the next, and the distance estimates how far that may be off in between, which is
    /// not counted in the error. Otherwise it becomes at most 32 still meshes that are shown in
    /// turn. A higher frame rate follows it more closely.
    SHAPE_STEPS = Note "shape-steps";
}

/// About 600 MB.
const SHAPE_VERTICES: limits::Limit =
    limits::Limit { what: "vertices in the shapes of one mesh", most: 50_000_000 };

/// How clips are sampled.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Sampling {
    /// In place of the builder's.
    pub tolerance: Option<Length>,
    /// Cut the clip to the shortest loop that plays all of it, if there is one and no node has a
    /// keyed track.
    pub find_loop: bool,
    /// Still meshes a second, for a mesh that changes its faces. Above 0, one that only bends gets
    /// morph targets. At 0, the default, a changing mesh is carried only if it is rigid.
    pub shape_rate: f64,
    /// Ask for whole frames only, in one round, and take the motion to run straight between them.
    /// For a host that has nothing in between.
    pub frames_only: bool,
}

/// Whether the 16 numbers of a matrix were given row by row, where column by column is due. The
/// translation then lands in the bottom row.
pub fn is_transposed(columns: &[impl Copy + Into<f64>; 16]) -> bool {
    [3, 7, 11].iter().any(|&at| columns[at].into().abs() > 1e-4)
}

/// A scene under construction. A call that is refused changes nothing.
///
/// A node's visibility is its own, as in DCC tools: a hidden parent does not hide its children.
#[derive(Debug)]
pub struct Builder {
    space: Space,
    tolerance: Option<Length>,
    /// In glTF's axes and the host's hierarchy. Sampled clips have no tracks yet.
    scene: Scene,
    rests: Vec<Rest>,
    /// For the clips that are begun from now on.
    sampling: Sampling,
    /// The first shape that each node was given.
    rest_shapes: BTreeMap<NodeId, Shape>,
    /// The last one is open while it wants samples.
    recordings: Vec<Recording>,
}

/// Where the host put a node.
#[derive(Clone, Copy, Debug)]
struct Rest {
    world: DAffine3,
    local: DAffine3,
    /// It came as translation, rotation and scale, which say more than a matrix where scale is 0
    /// or below.
    stated: bool,
}

impl Builder {
    /// An empty scene. Sampled motion is followed to a tenth of `tolerance`, which should be the
    /// export's.
    pub fn new(space: Space, tolerance: Option<Length>) -> Self {
        Self {
            space,
            tolerance,
            scene: Scene::default(),
            rests: Vec::new(),
            sampling: Sampling::default(),
            rest_shapes: BTreeMap::new(),
            recordings: Vec::new(),
        }
    }

    /// Adds a picture as its file holds it.
    pub fn add_image(&mut self, image: Image) -> ImageId {
        self.scene.add_image(image)
    }

    /// Adds a picture of sRGB bytes R, G, B, A, top row first.
    pub fn add_pixels(
        &mut self,
        name: &str,
        [width, height]: [u32; 2],
        rgba: &[u8],
        log: &mut Diagnostics,
    ) -> Result<ImageId, Refused> {
        let sides = 1..=limits::IMAGE_SIDE;
        let fault = if !sides.contains(&width) || !sides.contains(&height) {
            format!(
                "is {width} by {height} pixels, and each side must be from 1 to {}",
                limits::IMAGE_SIDE
            )
        } else if let Some(pixels) = RgbaImage::from_raw(width, height, rgba.to_vec())
            && rgba.len() == 4 * (width * height) as usize
        {
            return Ok(self.add_image(Image {
                name: name.into(),
                bytes: texture::encode(pixels, ImageFormat::Png),
            }));
        } else {
            format!(
                "has {} bytes, but {width} by {height} pixels need {}",
                rgba.len(),
                4 * width * height
            )
        };
        Err(log.refuse(INVALID_SCENE.with(format!("the image {name:?} {fault}"))))
    }

    /// Adds a material, after its images.
    pub fn add_material(
        &mut self,
        material: Material,
        log: &mut Diagnostics,
    ) -> Result<MaterialId, Refused> {
        self.scene.check_material(&material).map_err(|cause| {
            log.refuse(INVALID_SCENE.with(format!("the material {:?} {cause}", material.name)))
        })?;
        Ok(self.scene.add_material(material))
    }

    /// Adds a mesh, after its materials. It is welded and split by them.
    pub fn add_mesh(
        &mut self,
        arrays: &MeshArrays<'_>,
        log: &mut Diagnostics,
    ) -> Result<MeshId, Refused> {
        let refusal = |cause| INVALID_SCENE.with(format!("the mesh {:?} {cause}", arrays.name));
        let mut mesh = arrays.to_mesh().map_err(|cause| log.refuse(refusal(cause)))?;
        let materials = mesh.primitives.iter().filter_map(|primitive| Some(primitive.material?.0));
        in_range("material", materials, self.scene.materials.len())
            .map_err(|cause| log.refuse(refusal(cause)))?;
        space::convert_mesh(&mut mesh, &self.space.to_gltf());
        Ok(self.scene.add_mesh(mesh))
    }

    /// Adds a skin, whose joints may be nodes that are added later.
    pub fn add_skin(&mut self, mut skin: Skin) -> SkinId {
        space::convert_skin(&mut skin, &self.space.to_gltf());
        self.scene.add_skin(skin)
    }

    /// Adds a node after its parent, mesh and skin. `world`, if given, places it instead of its own
    /// rest pose.
    pub fn add_node(
        &mut self,
        mut node: Node,
        world: Option<DAffine3>,
        log: &mut Diagnostics,
    ) -> Result<NodeId, Refused> {
        limits::NODES.check(self.rests.len() + 1, log)?;
        let axes = self.space.to_gltf();
        space::convert_node(&mut node, &axes);
        let mut refuse = |cause: &str| {
            log.refuse(INVALID_SCENE.with(format!("{:?} {cause}", node.name)).object(&node.name))
        };
        in_range("mesh", node.mesh.map(|id| id.0), self.scene.meshes.len())
            .map_err(|cause| refuse(&cause))?;
        in_range("skin", node.skin.map(|id| id.0), self.scene.skins.len())
            .map_err(|cause| refuse(&cause))?;
        let above = match node.parent {
            Some(parent) => {
                self.rests
                    .get(parent.0)
                    .ok_or_else(|| refuse("has a parent that was not added before it"))?
                    .world
            }
            None => DAffine3::IDENTITY,
        };
        let rest = match world.map(|world| axes.matrix(&world)) {
            Some(world) => {
                let local = Some(above.inverse() * world)
                    .filter(DAffine3::is_finite)
                    .unwrap_or(DAffine3::IDENTITY);
                Rest { world, local, stated: false }
            }
            None => {
                node.rest.rotation = node.rest.rotation.normalize();
                let local = node.matrix.unwrap_or_else(|| node.rest.to_affine());
                Rest { world: above * local, local, stated: node.matrix.is_none() }
            }
        };
        if !rest.world.is_finite() {
            return Err(refuse("has a pose that is not finite, or a rotation of length 0"));
        }
        if node.weights.iter().any(|weight| !weight.is_finite()) {
            return Err(refuse("has a morph weight that is not finite"));
        }
        if !rest.stated {
            (node.rest, node.matrix) = (Transform::IDENTITY, Some(rest.local));
        }
        self.rests.push(rest);
        Ok(self.scene.add_node(node))
    }

    /// Adds a clip of keyed tracks.
    pub fn add_clip(&mut self, mut clip: Clip) {
        space::convert_clip(&mut clip, &self.space.to_gltf());
        self.scene.clips.push(clip);
    }

    /// Adds a track to the last clip. A clip of keyed tracks then lasts at least until the track's
    /// last key.
    ///
    /// In a sampled clip the track is taken as it is. It may move any node that is not sampled, and
    /// give the visibility or the morph weights of any.
    pub fn add_track(&mut self, mut track: Track, log: &mut Diagnostics) -> Result<(), Refused> {
        let recording = self.recordings.last().filter(|_| self.is_last_clip_sampled());
        let Some(clip) = self.scene.clips.last_mut() else {
            return Err(log.refuse(INVALID_SCENE.with("a track was given, but there is no clip")));
        };
        let is_sampled = |recording: &Recording| recording.nodes.contains(&track.node);
        let verdict = if clip.track(track.node, track.property).is_some() {
            Err("drives what an earlier one does".to_owned())
        } else if keys::is_of_pose(&track) && recording.is_some_and(is_sampled) {
            Err(format!("moves node {}, which is sampled", track.node.0))
        } else {
            check_track(&track, recording.map_or(limits::SECONDS, |_| clip.duration))
        };
        in_range("node", [track.node.0], self.scene.nodes.len()).and(verdict).map_err(|cause| {
            log.refuse(INVALID_SCENE.with(format!("a track for {:?} {cause}", clip.name)))
        })?;
        space::convert_track(&mut track, &self.space.to_gltf());
        clip.duration = clip.duration.max(track.times.last().map_or(0.0, |&end| end.into()));
        clip.tracks.push(track);
        Ok(())
    }

    /// Adds a material's track to the last clip. A clip of keyed tracks then lasts at least until
    /// the track's last key. In a sampled one, keys that a straight line passes are dropped.
    pub fn add_material_track(
        &mut self,
        track: MaterialTrack,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let is_sampled = self.is_last_clip_sampled();
        let Some(clip) = self.scene.clips.last_mut() else {
            return Err(log.refuse(INVALID_SCENE.with("a track was given, but there is no clip")));
        };
        let keys = track.keys();
        let is_alike = |other: &MaterialTrack| {
            (other.material, other.property) == (track.material, track.property)
        };
        let verdict = if clip.material_tracks.iter().any(is_alike) {
            Err("drives what an earlier one does".to_owned())
        } else if !keys.times.is_empty() && keys.width() != track.property.width() {
            Err(format!("has {} numbers for {} keys", keys.values.len(), keys.times.len()))
        } else if is_sampled && keys.interpolation == Interpolation::Cubic {
            Err("is cubic, but the clip is made of samples".to_owned())
        } else {
            check_track(&keys, if is_sampled { clip.duration } else { limits::SECONDS })
        };
        verdict
            .and_then(|()| in_range("material", [track.material.0], self.scene.materials.len()))
            .map_err(|cause| {
                log.refuse(INVALID_SCENE.with(format!("a track for {:?} {cause}", clip.name)))
            })?;
        clip.duration = clip.duration.max(keys.times.last().map_or(0.0, |&end| end.into()));
        clip.material_tracks.push(match is_sampled {
            true => track.with_keys(keys::thinned(&keys)),
            false => track,
        });
        Ok(())
    }

    fn is_last_clip_sampled(&self) -> bool {
        self.recordings.last().is_some_and(|last| last.clip + 1 == self.scene.clips.len())
    }

    /// Says how the clips that are begun from now on are sampled.
    pub fn set_sampling(
        &mut self,
        sampling: Sampling,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let rate = sampling.shape_rate;
        if !(rate >= 0.0 && rate.is_finite()) {
            let message = format!("a shape rate of {rate} is not a number from 0 up");
            return Err(log.refuse(INVALID_SCENE.with(message)));
        }
        self.sampling = sampling;
        Ok(())
    }

    /// Adds `clip`, with tracks to be made from samples of `nodes`; the others keep their place in
    /// their parents.
    ///
    /// `hints` are the times of the host's keys, in seconds. Everything that these nodes show must
    /// have been added. Call [`Builder::add_samples`] until [`Builder::wanted_times`] is empty.
    pub fn begin_clip(
        &mut self,
        clip: Clip,
        nodes: &[NodeId],
        hints: &[f64],
        fps: f64,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        self.expect_no_open_clip(log)?;
        self.scene.validate(log)?;
        let recording = Recording::new(&self.scene, &clip, nodes, hints, fps, self.sampling, log)?;
        self.scene.clips.push(Clip { duration: recording.duration(), tracks: Vec::new(), ..clip });
        self.recordings.push(recording);
        Ok(())
    }

    /// The times at which the clip last begun needs samples, rising, in seconds. Empty when it is
    /// complete.
    pub fn wanted_times(&self) -> Vec<f64> {
        self.recordings.last().map_or_else(Vec::new, Recording::wanted_times)
    }

    /// Gives the mesh of a sampled node, in its own space, at the next of
    /// [`Builder::wanted_times`]. A node that gets one must get one for each of them, before
    /// [`Builder::add_samples`]. Its first shape replaces its mesh. See [`Sampling::shape_rate`].
    pub fn add_shape(
        &mut self,
        node: NodeId,
        arrays: &MeshArrays<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let open = self.recordings.last_mut().filter(|recording| recording.is_open());
        let Some(recording) = open.filter(|recording| recording.nodes.contains(&node)) else {
            let message = format!("a shape was given, but node {} is not being sampled", node.0);
            return Err(log.refuse(INVALID_SCENE.with(message)));
        };
        if !recording.wants_shapes_of(node) {
            return Ok(());
        }
        let name = self.scene.label(node);
        let mut refuse = |cause: &str| {
            log.refuse(INVALID_SCENE.with(format!("a shape of {name:?} {cause}")).object(&name))
        };
        let earlier = recording.series.get(&node).map_or(&[][..], |series| &series.shapes);
        let moment = recording.wanted.get(earlier.len());
        let time = moment.ok_or_else(|| refuse("is one more than there are wanted times"))?.time;
        if self.scene[node].skin.is_some() || !self.scene[node].weights.is_empty() {
            return Err(refuse("cannot go with its skin or its morph weights"));
        }
        let materials = arrays.materials.iter().filter_map(|&index| usize::try_from(index).ok());
        arrays
            .check()
            .and_then(|()| in_range("material", materials, self.scene.materials.len()))
            .map_err(|cause| refuse(&cause))?;

        let shape = Shape::new(time, arrays, earlier.last().or(self.rest_shapes.get(&node)));
        SHAPE_VERTICES.check(shape.vertex_count().saturating_mul(earlier.len() + 1), log)?;
        self.rest_shapes.entry(node).or_insert_with(|| shape.clone());
        recording.series.entry(node).or_default().shapes.push(shape);
        Ok(())
    }

    /// Gives the samples for all of [`Builder::wanted_times`], time after time and within that node
    /// after node.
    ///
    /// `world` holds column-major 4 × 4 matrices. `visible` holds a flag a node and `weights` as
    /// many numbers as each node has rest weights; if empty, those keep their rest values.
    pub fn add_samples(
        &mut self,
        world: &[f32],
        visible: &[u8],
        weights: &[f32],
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let Some(recording) = self.recordings.last_mut().filter(|recording| recording.is_open())
        else {
            return Err(log.refuse(INVALID_SCENE.with("samples were given, but no clip wants any")));
        };
        let given = Given { world, visible, weights };
        recording.receive(&self.scene, &self.space.to_gltf(), given, log)?;
        recording.measure_size(&self.scene, self.tolerance);
        recording.absorb_rigid_shapes(&self.rest_shapes, &self.space.to_gltf());
        if !recording.sampling.frames_only {
            let layout = Layout::new(&self.scene, &self.rests, std::slice::from_ref(recording));
            refine::plan(recording, &layout);
        }
        Ok(())
    }

    /// Takes back the clip that was added last, whether or not it is complete.
    pub fn remove_clip(&mut self) {
        self.scene.clips.pop();
        self.recordings.pop_if(|recording| recording.clip == self.scene.clips.len());
        let is_shaped =
            |node: &NodeId| self.recordings.iter().any(|own| own.series.contains_key(node));
        self.rest_shapes.retain(|node, _| is_shaped(node));
    }

    /// Names ranges of the first clip.
    pub fn set_timeline(&mut self, timeline: Option<Timeline>) {
        self.scene.timeline = timeline;
    }

    /// The valid scene, in glTF's axes. The host's nodes keep their ids; helper nodes of the same
    /// names follow them where one glTF node cannot do what one of the host's does.
    pub fn finish(&self, log: &mut Diagnostics) -> Result<Scene, Refused> {
        self.expect_no_open_clip(log)?;
        self.scene.validate(log)?;
        let layout = Layout::new(&self.scene, &self.rests, &self.recordings);
        let mut scene = Scene { nodes: layout.nodes.clone(), ..self.scene.clone() };
        for track in scene.clips.iter_mut().flat_map(|clip| &mut clip.tracks) {
            track.node = layout.carrier(track.node, track.property);
        }
        for (index, recording) in self.recordings.iter().enumerate() {
            add_tracks(&mut scene, &layout.trajectory(index, recording), log);
            if recording.sampling.find_loop && self.scene.clips[recording.clip].tracks.is_empty() {
                looping::shorten(&mut scene, recording);
            }
        }
        let axes = self.space.to_gltf();
        reshaping::apply(&mut scene, &self.rest_shapes, &self.recordings, &axes, log);
        visibility::spare_children(&mut scene);
        keys::cast_resting_trees(&mut scene, &self.recordings);
        scene.validate(log)?;
        Ok(scene)
    }

    fn expect_no_open_clip(&self, log: &mut Diagnostics) -> Result<(), Refused> {
        let open = self
            .recordings
            .last()
            .filter(|recording| recording.is_open())
            .map(|recording| &self.scene.clips[recording.clip].name);
        log.refuse_all(open.map(|name| {
            INVALID_SCENE.with(format!("the clip {name:?} still wants samples")).clip(name)
        }))
    }
}

/// Gives a sampled clip its tracks and their error.
fn add_tracks(scene: &mut Scene, trajectory: &Trajectory<'_>, log: &mut Diagnostics) {
    let recording = trajectory.recording;
    let tracks = &mut scene.clips[recording.clip].tracks;
    let keyed: HashSet<_> = tracks.iter().map(|track| (track.node, track.property)).collect();
    let sampled = keys::tracks(trajectory).into_iter();
    tracks.extend(sampled.filter(|track| !keyed.contains(&(track.node, track.property))));
    let (error, node) = trajectory.error(scene, &scene.clips[recording.clip]);
    let error = error + recording.shape_error;
    scene.clips[recording.clip].bake_error = error;
    if error > recording.tolerance / 2.0 {
        let name = scene.label(node);
        let clip = &scene.clips[recording.clip].name;
        let message =
            format!("{name:?} could be followed only to {} in {clip:?}", Length::Metres(error));
        let problem = UNSTEADY_MOTION
            .with(message)
            .help("bake its motion to keys, or move it nearer the origin")
            .advise("accept a larger error", "tolerance", "LENGTH");
        log.push(problem.object(name).clip(clip).distance(error));
    }
}
