//! What a preview shows: which clips, at which times, and from where.

use std::collections::HashSet;

use image::RgbaImage;

use super::encoding::Kind;
use super::{HIDDEN_BY_WORLD, PreviewSettings};
use crate::diagnostic::{Diagnostics, Refused};
use crate::render::{Camera, Coverage, Framing, Renderer, toward_camera};
use crate::scene::body::Body;
use crate::scene::{Clip, Mesh, Player, Primitive, Scene};

/// Dark enough for white models and for added light, and light enough for black ones.
pub(super) const BACKGROUND: [u8; 3] = [92, 102, 118];
/// The views that are tried, as angles around and above, the most usual first.
const VIEWS: [[f64; 2]; 8] = [
    [35.0, 20.0],
    [-35.0, 20.0],
    [145.0, 20.0],
    [-145.0, 20.0],
    [35.0, 50.0],
    [-55.0, 50.0],
    [125.0, 50.0],
    [-145.0, 50.0],
];
/// A view will do if it shows this share of what the best one shows.
const GOOD_ENOUGH: f64 = 0.6;
/// Objects of which less than this share is seen from any side are drawn in front of the world.
const MOSTLY_HIDDEN: f64 = 0.25;
const TRIAL_SIDE: u32 = 64;
/// In seconds, unless more is asked for.
const USUAL_FILM: f64 = 12.0;
/// A longer film gets fewer frames a second, down to 10.
const USUAL_FRAMES: f64 = 120.0;

/// A scene with its camera and its frames.
pub(super) struct Shot<'a> {
    pub(super) clips: Vec<&'a Clip>,
    /// Of each frame, in seconds.
    pub(super) times: Vec<f64>,
    /// How long each frame shows, in hundredths of a second.
    pub(super) delay: u16,
    /// Nothing but scenery is seen.
    pub(super) is_empty: bool,
    pub(super) camera: Camera,
    renderer: Renderer<'a>,
    /// Along each side of a pixel.
    samples: u32,
}

impl<'a> Shot<'a> {
    pub(super) fn new(
        scene: &'a Scene,
        settings: &PreviewSettings,
        kind: Kind,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let clips = playing_together(scene);
        let mut renderer = Renderer::new(scene, clips.clone(), log)?;
        let longest = clips.iter().map(|clip| clip.duration).fold(0.0, f64::max);
        let (usual_size, samples, seconds) = match kind {
            Kind::Png => ([800, 600], 3, 0.0),
            Kind::Gif => ([480, 360], 2, settings.seconds.unwrap_or(longest.min(USUAL_FILM))),
        };
        // The frames divide the film evenly, so that a loop closes.
        let delay = (100.0 * seconds / USUAL_FRAMES).ceil().clamp(4.0, 10.0);
        let count = (100.0 * seconds / delay).round().max(1.0);
        let start = settings.time.unwrap_or(0.0);
        let times: Vec<f64> =
            (0..count as u32).map(|frame| start + seconds * f64::from(frame) / count).collect();

        let size = settings.size.unwrap_or(usual_size);
        let views = settings.view.as_ref().map_or(&VIEWS[..], std::slice::from_ref);
        let (mut view, mut coverage) = best_view(&renderer, views, &times);
        if renderer.has_backdrop() {
            renderer.scenery_hides = false;
            let unhidden = best_view(&renderer, views, &times);
            renderer.scenery_hides = coverage as f64 >= MOSTLY_HIDDEN * unhidden.1 as f64;
            if !renderer.scenery_hides {
                (view, coverage) = unhidden;
                let message = "the track's world hides most of the objects, so they are drawn in \
                               front of it";
                log.push(HIDDEN_BY_WORLD.with(message).help("they may be under its floor"));
            }
        }
        let camera = renderer.frame(&framing(&renderer, view, size), &times);
        // A speck may fall between the samples of a trial.
        let is_empty = coverage == 0 && renderer.coverage(&camera, times[0]).subject == 0;
        Ok(Self { clips, times, delay: delay as u16, is_empty, camera, renderer, samples })
    }

    pub(super) fn frame(&self, index: usize) -> RgbaImage {
        self.renderer.draw(&self.camera, self.times[index], self.samples, Some(BACKGROUND))
    }
}

/// The first clip, and each later one that drives nothing that those before it do.
fn playing_together(scene: &Scene) -> Vec<&Clip> {
    let mut nodes = HashSet::new();
    let mut materials = HashSet::new();
    let mut playing = Vec::new();
    for clip in &scene.clips {
        let its_nodes = || clip.tracks.iter().map(|track| track.node);
        let its_materials = || clip.material_tracks.iter().map(|track| track.material);
        if !its_nodes().any(|node| nodes.contains(&node))
            && !its_materials().any(|material| materials.contains(&material))
        {
            nodes.extend(its_nodes());
            materials.extend(its_materials());
            playing.push(clip);
        }
    }
    playing
}

fn framing(renderer: &Renderer<'_>, [around, above]: [f64; 2], size: [u32; 2]) -> Framing {
    // A wide lens brings the camera near, and so in front of most walls.
    let (field_of_view, fill) = if renderer.has_backdrop() { (50.0, 0.6) } else { (28.0, 0.9) };
    let [width, height] = size;
    let toward_camera = toward_camera(around, above);
    Framing { toward_camera, width: Some(width), height, field_of_view, fill }
}

/// The first of `views` that no wall hides, that sees no flat thing from behind and that has the
/// world behind its subject, with how much of the subject it shows.
fn best_view(renderer: &Renderer<'_>, views: &[[f64; 2]], times: &[f64]) -> ([f64; 2], usize) {
    let times: Vec<f64> = times.iter().copied().step_by(times.len().div_ceil(4)).collect();
    let trial = |&view: &[f64; 2]| {
        let camera = renderer.frame(&framing(renderer, view, [TRIAL_SIDE; 2]), &times);
        let mut total = Coverage::default();
        for &time in &times {
            let coverage = renderer.coverage(&camera, time);
            total.subject += coverage.subject;
            total.scenery += coverage.scenery;
        }
        (view, total)
    };
    let mut trials: Vec<([f64; 2], Coverage)> = views.iter().map(trial).collect();
    keep_good_enough(&mut trials, |coverage| coverage.subject);
    keep_good_enough(&mut trials, |coverage| coverage.scenery);
    let (view, coverage) = trials[0];
    (view, coverage.subject)
}

/// Keeps the views that show nearly as much of something as the best one.
fn keep_good_enough(trials: &mut Vec<([f64; 2], Coverage)>, shown: impl Fn(&Coverage) -> usize) {
    let best = trials.iter().map(|(_, coverage)| shown(coverage)).max().unwrap_or(0);
    trials.retain(|(_, coverage)| shown(coverage) as f64 >= GOOD_ENOUGH * best as f64);
}

/// Gives a file that holds only motion something to show it with: a small gem at each node.
pub(super) fn mark_bare_nodes(scene: &mut Scene) {
    if scene.nodes.iter().any(|node| node.mesh.is_some()) {
        return;
    }
    let radius = 0.02 * scene.size([]).diagonal;
    let rest = Player::new(scene, None).at(0.0);
    for id in scene.node_ids() {
        // These points lie on the axes, each followed by its opposite.
        let points = Body::shell(id.0, &rest.world[id.0], radius).points;
        let face = |octant: u32| {
            let (x, y, z) = (octant & 1, 2 + (octant >> 1 & 1), 4 + (octant >> 2));
            if octant.count_ones().is_multiple_of(2) { [x, y, z] } else { [z, y, x] }
        };
        let gem = Primitive {
            positions: points.iter().map(|point| point.as_vec3().to_array()).collect(),
            triangles: (0..8).map(face).collect(),
            ..Primitive::default()
        };
        scene[id].mesh = Some(scene.add_mesh(Mesh { primitives: vec![gem], ..Mesh::default() }));
    }
}
