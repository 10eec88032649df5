//! A small software renderer: a picture of a scene at a time.
//!
//! Colours are multiplied and mixed as sRGB numbers, as the games do it. For glTF, which multiplies
//! linear ones, that comes to nearly the same. One fixed light follows the camera; there are no
//! shadows, highlights or normal maps.

mod camera;
mod raster;
mod surface;
mod triangles;

use glam::DVec3;
use image::RgbaImage;

pub(crate) use self::camera::{Camera, Framing, LONGEST_SIDE};
use self::raster::Canvas;
pub(crate) use self::raster::Coverage;
use self::surface::{Surface, Textures};
use self::triangles::Part;
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits::Limit;
use crate::scene::body::Bounds;
use crate::scene::{Clip, Extras, Interpolation, MaterialId, NodeId, Player, Pose, Scene, Track};

const DRAWN: Limit = Limit { what: "vertices and triangles for a picture", most: 12_000_000 };
/// Keys of a format's extras that mark a mesh as a shape for the game's logic, which it never
/// draws.
const UNSEEN: [&str; 3] = ["collision_only", "trigger_box", "shape"];

/// A power of two, so that multiplying distances by it keeps their order exactly.
const FAR_BEHIND: f32 = (1_u64 << 40) as f32;

/// A scene that is ready to be drawn many times.
pub(crate) struct Renderer<'a> {
    scene: &'a Scene,
    clips: Vec<&'a Clip>,
    parts: Vec<Part<'a>>,
    textures: Textures,
    /// `false` keeps the scenery behind all else, however near it is. Default: `true`.
    pub(crate) scenery_hides: bool,
}

impl<'a> Renderer<'a> {
    /// `clips` play at once, each in a loop of its own. No two may drive the same property. With
    /// none, the scene is at rest.
    pub(crate) fn new(
        scene: &'a Scene,
        clips: Vec<&'a Clip>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let is_drawn = |id: &NodeId| !UNSEEN.iter().any(|key| is_marked(&scene[*id].extras, key));
        let meshes =
            || scene.node_ids().filter(is_drawn).filter_map(|id| Some((id, scene[id].mesh?)));
        let primitives = || meshes().flat_map(|(_, mesh)| &scene[mesh].primitives);
        DRAWN.check(primitives().map(|it| it.positions.len() + it.triangles.len()).sum(), log)?;
        let part = |(id, _)| {
            let is_scenery = scene.lineage(id).any(|id| is_marked(&scene[id].extras, "world"));
            Part::new(scene, id, is_scenery)
        };
        let mut parts: Vec<Part<'a>> = meshes().map(part).collect();
        // A world on its own is what the picture is of.
        if parts.iter().all(|part| part.is_scenery) {
            parts.iter_mut().for_each(|part| part.is_scenery = false);
        }
        let textures = Textures::load(scene, primitives().filter_map(|it| it.material), log);
        Ok(Self { scene, clips, parts, textures, scenery_hides: true })
    }

    /// Whether a track's world stands behind what the picture is of.
    pub(crate) fn has_backdrop(&self) -> bool {
        self.parts.iter().any(|part| part.is_scenery)
    }

    /// A camera that has all that is visible at `times` in its picture, scenery aside.
    pub(crate) fn frame(&self, framing: &Framing, times: &[f64]) -> Camera {
        let mut extent = framing.empty_extent();
        self.visit_subject(times, |point| extent.add(point));
        let camera = extent.camera();
        // Perspective leaves the subject off centre along the side that it does not fill.
        let mut outline = Bounds::EMPTY;
        self.visit_subject(times, |point| {
            outline = outline.with([camera.project(camera.see(point)).0.extend(0.0)]);
        });
        camera.centred_on(outline)
    }

    fn visit_subject(&self, times: &[f64], mut visit: impl FnMut(DVec3)) {
        let mut points = Vec::new();
        for &time in times {
            let pose = self.pose(&self.moment(time));
            for part in self.parts.iter().filter(|part| !part.is_scenery) {
                part.place(&pose, &mut points);
                points.iter().copied().filter(|point| point.is_finite()).for_each(&mut visit);
            }
        }
    }

    /// The picture at `time`, from `samples` by `samples` points in each pixel. Without a
    /// `background` it is transparent around the scene.
    pub(crate) fn draw(
        &self,
        camera: &Camera,
        time: f64,
        samples: u32,
        background: Option<[u8; 3]>,
    ) -> RgbaImage {
        self.with_canvas(camera, time, samples, |canvas| canvas.picture(background))
    }

    /// In pixels.
    pub(crate) fn coverage(&self, camera: &Camera, time: f64) -> Coverage {
        self.with_canvas(camera, time, 1, |canvas| canvas.coverage())
    }

    fn with_canvas<T>(
        &self,
        camera: &Camera,
        time: f64,
        samples: u32,
        finish: impl FnOnce(&Canvas<'_>) -> T,
    ) -> T {
        let moment = self.moment(time);
        let pose = self.pose(&moment);
        // The last surface is that of primitives without a material.
        let materials =
            (0..self.scene.materials.len()).map(|id| Some(MaterialId(id))).chain([None]);
        let surfaces: Vec<Surface<'_>> =
            materials.map(|id| Surface::new(self.scene, id, &moment, &self.textures)).collect();
        let mut triangles = Vec::new();
        for part in &self.parts {
            part.project(&pose, camera, samples, &surfaces, &mut triangles);
        }
        if !self.scenery_hides {
            let scenery = triangles.iter_mut().filter(|triangle| triangle.is_scenery);
            scenery.flat_map(|it| &mut it.corners).for_each(|corner| corner.distance *= FAR_BEHIND);
        }
        finish(&Canvas::new(camera.size, samples, triangles))
    }

    /// What all the clips give at `time`, as one clip that holds still.
    fn moment(&self, time: f64) -> Clip {
        let mut moment = Clip::default();
        for clip in &self.clips {
            let time = if time > clip.duration { time % clip.duration.max(1e-9) } else { time };
            let held = |track: &Track| {
                let mut value = vec![0.0; track.width()];
                track.sample(time, &mut value);
                let value: Vec<f32> = value.into_iter().map(|number| number as f32).collect();
                Track::new(track.node, track.property, Interpolation::Step, vec![0.0], value)
            };
            moment.tracks.extend(clip.tracks.iter().map(held));
            let material_tracks = clip.material_tracks.iter();
            moment.material_tracks.extend(material_tracks.map(|it| it.with_keys(held(&it.keys()))));
        }
        moment
    }

    fn pose(&self, moment: &Clip) -> Pose {
        Player::new(self.scene, Some(moment)).at(0.0)
    }
}

/// The way from a subject to a camera that has gone `around` it to the right from +Z, and has
/// risen by `above`, both in degrees.
pub(crate) fn toward_camera(around: f64, above: f64) -> DVec3 {
    let (around, above) = (around.to_radians(), above.to_radians());
    DVec3::new(around.sin() * above.cos(), above.sin(), around.cos() * above.cos())
}

/// Whether any format's entry in `extras` sets `key`. Formats share these words, so that the
/// renderer need know none of them.
fn is_marked(extras: &Extras, key: &str) -> bool {
    extras
        .values()
        .filter_map(|entry| entry.get(key))
        .any(|value| *value != false && !value.is_null())
}
