//! What one material needs of the track, before its pictures have a place.

use glam::{UVec2, Vec2, Vec3, Vec4};

use super::pictures::{AlphaUse, Glow, Images, Recipe};
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::format::Context;
use crate::formats::rvgl::binary::mesh::{
    ADDITIVE, ANIMATED_TEXTURE, DOUBLE_SIDED, ENVIRONMENT_MAP, NO_ENVIRONMENT_MAP, QUAD,
    TRANSLUCENT,
};
use crate::formats::rvgl::codes::TRACK_CONFLICT;
use crate::formats::rvgl::export::flipbook;
use crate::formats::rvgl::export::request::Request;
use crate::formats::rvgl::export::tiling::Axis;
use crate::formats::rvgl::extras::EXTRAS;
use crate::formats::rvgl::look::MaterialExtras;
use crate::formats::rvgl::track::pages::{LARGEST_SIDE, MOST_PAGES};
use crate::formats::rvgl::track::{self, Pages, SlotChoice};
use crate::scene::{
    Alpha, Material, MaterialId, MaterialPose, MaterialProperty, MaterialTrack, Primitive, Scene,
    Wrap,
};

/// A picture that stays within this many pixels a side is laid out as often as its triangles need,
/// which spares them all cutting.
const SMALL_SIDE: f64 = 256.0;
/// A textured material whose glow changes gets a picture for this many of its states at most.
const MOST_GLOW_STATES: usize = 4;

/// Where a material's texture comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Texturing {
    None,
    /// A page that the track has.
    Page(u8),
    /// One of the world's texture animations.
    Animation(u16),
    /// Pictures that the export adds.
    Own,
}

pub(super) struct Plan {
    pub(super) flags: u16,
    pub(super) texturing: Texturing,
    pub(super) axes: [Axis; 2],
    /// Without its glow, and for one tile.
    pub(super) recipe: Recipe,
    /// The states that get a picture; empty unless it has both a texture and light.
    pub(super) glows: Vec<Glow>,
    pub(super) extras: MaterialExtras,
    pub(super) is_unlit: bool,
    wrap: [Wrap; 2],
    /// Whether a flipbook moves its texture along U and along V.
    scrolls: [bool; 2],
}

impl Plan {
    /// `users` are the requests that show the material; there is at least one.
    pub(super) fn new(
        id: Option<MaterialId>,
        users: &[&Request<'_>],
        images: &mut Images,
        pages: &Pages,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Self {
        let scene = users[0].scene;
        let plain = Material::default();
        let material = id.map_or(&plain, |id| &scene[id]);
        let name = id.map(|id| scene.material_label(id)).unwrap_or_default();
        let extras: MaterialExtras = EXTRAS.load(&material.extras, &name, log);
        let flags = flags(material, &extras);

        let poses = poses(material, id, users);
        let has_light = poses.iter().any(|pose| glow_of(pose).light != Vec3::ZERO);
        let recipe = Recipe {
            texture: images.load(material.texture, scene, log),
            glow_map: images.load(material.emission_texture.filter(|_| has_light), scene, log),
            glow: None,
            alpha: alpha_use(material, flags),
            tiles: UVec2::ONE,
            mirrors: [false; 2],
            is_alone: false,
        };
        let is_textured = recipe.texture.or(recipe.glow_map).is_some();
        let offset = |pose: &MaterialPose| match recipe.texture {
            Some(_) => pose.uv_offset,
            None => pose.emission_uv_offset,
        };
        if recipe.glow_map.is_some() && poses.iter().any(|it| offset(it) != it.emission_uv_offset) {
            let message = format!("the glow map of {name:?} moves with its colour texture");
            log.push(NOT_CARRIED.with(message).help("the game shows one picture on a polygon"));
        }
        let mut plan = Self {
            flags,
            texturing: if is_textured { Texturing::Own } else { Texturing::None },
            axes: [Axis::UNCHANGED; 2],
            recipe,
            glows: if has_light && is_textured { glow_states(&poses) } else { Vec::new() },
            extras,
            is_unlit: material.unlit,
            wrap: material.wrap,
            scrolls: [0, 1].map(|axis| poses.iter().any(|pose| offset(pose)[axis] != 0.0)),
        };
        let is_home = users.iter().all(|user| matches!(user.slot_choice, SlotChoice::Home(_)));
        if !plan.use_animation(&name, is_home, cx, log) {
            let uvs = if plan.extras.page.is_some() { uvs_of(scene, id) } else { Vec::new() };
            plan.use_page(&name, &uvs, is_home, images, pages, log);
        }
        plan
    }

    /// Keeps the material's texture animation, if it has one that the track has too.
    fn use_animation(
        &mut self,
        name: &str,
        is_home: bool,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> bool {
        if self.flags & ANIMATED_TEXTURE == 0 {
            return false;
        }
        let number = self.extras.page.take().unwrap_or(0);
        let found = track::world::animation_sums(number, cx);
        let is_there = match &self.extras.frames {
            Some(frames) => found.iter().all(|sum| sum.as_ref() == Some(frames)),
            // The import did not find it either, so the track is left as it was.
            None => is_home || found.iter().all(Option::is_some),
        };
        if is_there {
            self.texturing = Texturing::Animation(number);
            return true;
        }
        self.flags &= !ANIMATED_TEXTURE;
        let shown = if self.recipe.texture.is_some() { "one still picture" } else { "no texture" };
        let message = format!(
            "this track's world lacks texture animation {number} of {name:?}, which shows {shown}"
        );
        let help = "add the animation to the world, or key the texture's offset for a flipbook";
        log.push(TRACK_CONFLICT.with(message).help(help));
        false
    }

    /// Uses one of the track's pages if the material names it or has its picture.
    fn use_page(
        &mut self,
        name: &str,
        uvs: &[Vec2],
        is_home: bool,
        images: &Images,
        pages: &Pages,
        log: &mut Diagnostics,
    ) {
        let named = self.extras.page.and_then(|page| u8::try_from(page).ok());
        let page = match images.get(self.recipe.texture) {
            _ if !self.glows.is_empty() => None,
            Some(pixels) => pages.showing(pixels, named, uvs),
            None => named.filter(|&page| page < MOST_PAGES || is_home),
        };
        let is_missing = |number| u8::try_from(number).map_or(true, |page| !pages.has(page));
        if let Some(number) = self.extras.page.filter(|&number| is_missing(number))
            && self.texturing == Texturing::None
            && !is_home
        {
            let message =
                format!("{name:?} has no picture, and this track lacks its page {number}");
            let help = "give the material a picture, or copy the page into this track";
            log.push(TRACK_CONFLICT.with(message).help(help));
        }
        self.texturing = page.map_or(self.texturing, Texturing::Page);
        for axis in 0..2 {
            let is_left_to_game = match page {
                // UVs that were made for this page of the game mean what the game makes of them.
                Some(page) if named == Some(page) && !self.scrolls[axis] => true,
                Some(page) => pages.sampling(page).wrap == self.wrap[axis],
                None => self.texturing == Texturing::None,
            };
            self.axes[axis].wrap = Some(self.wrap[axis]).filter(|_| !is_left_to_game);
        }
    }

    /// One for each picture that it adds to the track.
    pub(super) fn recipes(&self) -> impl Iterator<Item = Recipe> {
        let tiles = UVec2::from(self.axes.map(|axis| axis.tiles));
        let mirrors = [0, 1].map(|axis| self.wrap[axis] == Wrap::Mirror && tiles[axis] > 1);
        let plain = self.glows.is_empty().then_some(None);
        let glows = plain.into_iter().chain(self.glows.iter().copied().map(Some));
        let recipes = glows.map(move |glow| Recipe { glow, tiles, mirrors, ..self.recipe });
        recipes.filter(|_| self.texturing == Texturing::Own)
    }

    pub(super) fn lay_out_if_small<'a>(
        &mut self,
        primitives: impl Iterator<Item = &'a Primitive>,
        images: &Images,
    ) {
        if self.texturing != Texturing::Own {
            return;
        }
        let mut reach = [1.0_f64; 2];
        for coordinates in primitives.flat_map(coordinates) {
            for axis in 0..2 {
                reach[axis] =
                    reach[axis].max(self.axes[axis].reach(coordinates[axis], self.scrolls[axis]));
            }
        }
        let size = self.recipe.size(images);
        for axis in (0..2).filter(|&axis| reach[axis] * f64::from(size[axis]) <= SMALL_SIDE) {
            self.axes[axis].tiles = reach[axis] as u32;
        }
    }

    /// The most parts that a primitive's triangles are cut into, not counting the whole ones.
    pub(super) fn cells(&self, primitive: &Primitive) -> f64 {
        if self.axes.iter().all(|axis| axis.wrap.is_none()) {
            return 0.0;
        }
        let cells = |[u, v]: [[f64; 3]; 2]| {
            self.axes[0].strips(u, self.scrolls[0]) * self.axes[1].strips(v, self.scrolls[1])
        };
        coordinates(primitive).map(cells).filter(|&cells| cells > 1.0).sum()
    }

    /// Takes one step towards a picture that needs no cutting.
    pub(super) fn cut_less(&mut self) {
        if self.recipe.texture.or(self.recipe.glow_map).is_none() {
            // Only the page's number is known, so there is nothing to lay out.
            self.axes = [Axis::UNCHANGED; 2];
            return;
        }
        self.texturing = Texturing::Own;
        for (axis, wrap) in self.axes.iter_mut().zip(self.wrap) {
            // Past a tile for each pixel the picture is one colour, wherever it is looked at.
            if wrap == Wrap::Clamp || axis.tiles > LARGEST_SIDE {
                axis.wrap = None;
                self.recipe.is_alone = true;
            } else {
                *axis = Axis { wrap: Some(wrap), tiles: 2 * axis.tiles };
            }
        }
    }
}

fn flags(material: &Material, extras: &MaterialExtras) -> u16 {
    let stored = extras.flags.unwrap_or(NO_ENVIRONMENT_MAP);
    let mut flags = stored & !(QUAD | DOUBLE_SIDED | TRANSLUCENT);
    let mut set = |flag: u16, is_on: Option<bool>| match is_on {
        Some(true) => flags |= flag,
        Some(false) => flags &= !flag,
        None => {}
    };
    let blends = material.alpha == Alpha::Blend || extras.additive == Some(true);
    set(DOUBLE_SIDED, Some(material.double_sided));
    set(TRANSLUCENT, extras.translucent.or(Some(blends)));
    set(ADDITIVE, extras.additive);
    set(ENVIRONMENT_MAP, extras.environment);
    set(NO_ENVIRONMENT_MAP, extras.environment.map(|shines| !shines));
    flags
}

fn alpha_use(material: &Material, flags: u16) -> AlphaUse {
    match material.alpha {
        Alpha::Mask(cutoff) => AlphaUse::CutsOut(cutoff / material.color[3].max(f32::EPSILON)),
        _ if flags & TRANSLUCENT == 0 => AlphaUse::Ignored,
        _ if flags & ADDITIVE == 0 => AlphaUse::Blends,
        _ => AlphaUse::Dims,
    }
}

/// The material as each clip begins, and then through each flipbook that changes it.
fn poses(material: &Material, id: Option<MaterialId>, users: &[&Request<'_>]) -> Vec<MaterialPose> {
    let Some(id) = id else { return vec![MaterialPose::rest(material)] };
    let mut poses: Vec<_> =
        users.iter().map(|it| MaterialPose::at(material, id, it.clip, 0.0)).collect();
    for request in users.iter().filter(|request| flipbook::is_wanted(request)) {
        let own = |track: &&MaterialTrack| track.material == id;
        for track in request.clip.material_tracks.iter().filter(own) {
            let is_offset = matches!(
                track.property,
                MaterialProperty::UvOffset | MaterialProperty::EmissionUvOffset
            );
            // A fade from key to key also has states between them.
            let steps = if is_offset { 2 } else { 6 };
            let mut times = vec![f64::from(track.times[0])];
            for span in track.times.windows(2) {
                let [start, end] = [span[0], span[1]].map(f64::from);
                times.extend(
                    (1..=steps).map(|i| start + (end - start) * f64::from(i) / f64::from(steps)),
                );
            }
            poses.extend(
                times.into_iter().map(|at| MaterialPose::at(material, id, request.clip, at)),
            );
        }
    }
    poses
}

pub(super) fn glow_of(pose: &MaterialPose) -> Glow {
    let light = Vec3::from(pose.emission) * pose.emission_strength;
    Glow { color: Vec4::from(pose.color).truncate(), light }
}

/// How unlike two states look.
pub(super) fn glow_gap(a: Glow, b: Glow) -> f32 {
    let unlit = |glow: Glow| Glow { color: Vec3::ZERO, ..glow }.blend();
    a.color.distance(b.color) + unlit(a).distance(unlit(b))
}

/// A few states that lie far apart, so that every pose is near one.
fn glow_states(poses: &[MaterialPose]) -> Vec<Glow> {
    /// States closer than this look the same.
    const ALIKE: f32 = 0.02;
    let mut states = vec![glow_of(&poses[0])];
    while states.len() < MOST_GLOW_STATES {
        let gap =
            |glow: &Glow| states.iter().map(|&it| glow_gap(it, *glow)).fold(f32::MAX, f32::min);
        let farthest = poses.iter().map(glow_of).max_by(|a, b| gap(a).total_cmp(&gap(b)));
        let Some(state) = farthest.filter(|glow| gap(glow) > ALIKE) else { break };
        states.push(state);
    }
    states
}

fn uvs_of(scene: &Scene, material: Option<MaterialId>) -> Vec<Vec2> {
    let primitives = scene.meshes.iter().flat_map(|mesh| &mesh.primitives);
    let own = primitives.filter(|primitive| primitive.material == material);
    own.flat_map(|primitive| primitive.uvs.iter()).map(|&uv| uv.into()).collect()
}

/// Of each triangle, the three U and the three V.
fn coordinates(primitive: &Primitive) -> impl Iterator<Item = [[f64; 3]; 2]> {
    let triangles = primitive.triangles.iter().filter(|_| !primitive.uvs.is_empty());
    triangles
        .map(|corners| [0, 1].map(|axis| corners.map(|it| primitive.uvs[it as usize][axis].into())))
}
