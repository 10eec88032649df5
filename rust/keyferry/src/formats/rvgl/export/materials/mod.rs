//! What materials give the game's polygons: flags, a colour, and a place on a page.
//!
//! Each material is first read into a [`plan`]. [`tiling`](super::tiling) fits its UVs to one
//! picture, which [`pictures`] paints, and the track's pages find room for all of them at once.

mod pictures;
mod plan;

use std::collections::{BTreeMap, HashMap};

use glam::{UVec2, Vec2, Vec3, Vec4};
use image::RgbaImage;

use self::pictures::{Glow, Images, Recipe};
use self::plan::{Plan, Texturing};
use super::request::Request;
use super::tiling::Axis;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::{Carried, Feature};
use crate::format::Context;
use crate::formats::rvgl::binary::mesh::{ADDITIVE, TRANSLUCENT};
use crate::formats::rvgl::look::MaterialExtras;
use crate::formats::rvgl::track::Pages;
use crate::formats::rvgl::track::pages::Spot;
use crate::scene::{
    MaterialId, MaterialPose, MaterialProperty, MeshId, NodeId, Primitive, Scene, Wrap,
};
use crate::texture;

/// The most parts that cutting may make of one object's triangles. Each has up to seven corners,
/// and this many fit into the half of a model that its pieces leave free.
const MOST_CELLS: f64 = 4600.0;
/// Light weaker than this leaves a surface to be shaded like any other.
const FAINT_GLOW: f32 = 0.1;

/// What a material gives its polygons.
pub(super) struct Look {
    pub(super) flags: u16,
    pub(super) axes: [Axis; 2],
    paint: Paint,
    extras: MaterialExtras,
    is_unlit: bool,
    /// Which parts of its picture glow, if not all do.
    glow_map: Option<RgbaImage>,
    /// Whether the glow map is its only texture, whose offset is then the one that counts.
    follows_glow_map: bool,
}

enum Paint {
    None,
    /// What the polygons' page field says, with UVs that count on the whole page.
    Number(u16),
    Picture(Spot),
    /// Pictures that have the material's colour and light painted in, as those change.
    Glowing(Vec<(Glow, Spot)>),
}

/// A look at one time.
pub(super) struct Appearance {
    /// What the polygons' page field says.
    pub(super) page: i16,
    /// The least and greatest UV of its picture.
    pub(super) area: [Vec2; 2],
    pub(super) uv_offset: Vec2,
    /// Linear RGBA.
    color: Vec4,
    /// Linear light that is not in the picture.
    light: Vec3,
    glows: bool,
}

pub(super) type Looks = HashMap<Option<MaterialId>, Look>;

impl Look {
    pub(super) fn appearance(&self, pose: MaterialPose) -> Appearance {
        let glow = plan::glow_of(&pose);
        let offset = if self.follows_glow_map { pose.emission_uv_offset } else { pose.uv_offset };
        let plain = Appearance {
            page: -1,
            area: [Vec2::ZERO, Vec2::ONE],
            uv_offset: offset.into(),
            color: pose.color.into(),
            light: glow.light,
            glows: glow.light.max_element() >= FAINT_GLOW,
        };
        match &self.paint {
            Paint::None => plain,
            &Paint::Number(number) => Appearance { page: number as i16, ..plain },
            Paint::Picture(spot) => Appearance { page: spot.page.into(), area: spot.uvs, ..plain },
            Paint::Glowing(states) => {
                let gap = |state: &&(Glow, Spot)| plan::glow_gap(state.0, glow);
                let nearest = states.iter().min_by(|a, b| gap(a).total_cmp(&gap(b)));
                let spot = nearest.map_or(states[0].1, |state| state.1);
                let color = Vec3::ONE.extend(plain.color.w);
                Appearance {
                    page: spot.page.into(),
                    area: spot.uvs,
                    color,
                    light: Vec3::ZERO,
                    ..plain
                }
            }
        }
    }

    /// The bytes of a corner with this linear vertex colour: blue, green, red, alpha.
    pub(super) fn corner_color(&self, appearance: &Appearance, vertex: Vec4) -> [u8; 4] {
        let tint = appearance.color * vertex;
        let color = Glow { color: tint.truncate(), light: appearance.light }.blend();
        let [red, green, blue, alpha] = texture::srgb_color(color.extend(tint.w).into());
        let dimmed = |byte: u8| texture::byte(f32::from(byte) / 255.0 * tint.w);
        match (self.flags & TRANSLUCENT != 0, self.flags & ADDITIVE != 0) {
            (false, _) => [blue, green, red, u8::MAX],
            (true, false) => [blue, green, red, alpha],
            // An import's own opacity only lets other programs show what lies behind it.
            (true, true) if self.extras.is_from_game() => {
                [blue, green, red, texture::byte(vertex.w)]
            }
            (true, true) => [dimmed(blue), dimmed(green), dimmed(red), u8::MAX],
        }
    }

    /// Whether light is baked into a triangle with these UVs. `is_painted` says that its mesh has
    /// vertex colours that vary, which most likely hold shading already.
    pub(super) fn is_shaded(
        &self,
        appearance: &Appearance,
        uvs: [Vec2; 3],
        is_painted: bool,
    ) -> bool {
        let is_additive = self.flags & (TRANSLUCENT | ADDITIVE) == TRANSLUCENT | ADDITIVE;
        let is_final = self.extras.is_from_game() || self.is_unlit || is_additive || is_painted;
        let glows = || appearance.glows && self.glow_map.as_ref().is_none_or(|it| is_lit(it, uvs));
        self.extras.shaded.unwrap_or_else(|| !is_final && !glows())
    }
}

/// Whether a glow map has light anywhere in the box around some UVs.
fn is_lit(map: &RgbaImage, [a, b, c]: [Vec2; 3]) -> bool {
    let (low, high) = (a.min(b).min(c), a.max(b).max(c));
    let size = UVec2::from(map.dimensions());
    let span = |axis: usize| match low[axis] >= -0.01 && high[axis] <= 1.01 {
        true => {
            let pixel = |at: f32| ((at * size[axis] as f32) as u32).min(size[axis] - 1);
            pixel(low[axis])..=pixel(high[axis])
        }
        false => 0..=size[axis] - 1,
    };
    let dark = texture::srgb_from_linear(FAINT_GLOW) / 4;
    span(1).any(|y| span(0).any(|x| map[(x, y)].0[..3].iter().any(|&channel| channel > dark)))
}

/// Reports what of a scene the game has no place for. Changing materials are left to the flipbook.
pub(super) fn report_losses(scene: &Scene, log: &mut Diagnostics) {
    let features = [
        Feature::Morphs,
        Feature::Visibility,
        Feature::Animated(MaterialProperty::Color),
        Feature::Animated(MaterialProperty::Emission),
        Feature::Animated(MaterialProperty::EmissionStrength),
        Feature::Animated(MaterialProperty::UvOffset),
        Feature::Animated(MaterialProperty::EmissionUvOffset),
        Feature::VertexColors,
        Feature::ManyInfluences,
        Feature::Unlit,
        Feature::DoubleSided,
        Feature::AlphaMask,
        Feature::AlphaBlend,
        Feature::ColorMaps,
        Feature::Emission,
        Feature::EmissionMaps,
        Feature::Wrap(Wrap::Repeat),
        Feature::Wrap(Wrap::Clamp),
        Feature::Wrap(Wrap::Mirror),
    ];
    Carried { format: "RVGL", features: &features }.report_losses(scene, log);
}

/// The look of each material that the export shows. Pictures that the track lacks are added to its
/// pages.
pub(super) fn looks(
    requests: &[Request<'_>],
    pages: &mut Pages,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Looks, Refused> {
    let Some(first) = requests.first() else { return Ok(Looks::new()) };
    let scene = first.scene;
    // What is not drawn goes without a material.
    let mut users = BTreeMap::from([(None, vec![first])]);
    for request in requests {
        super::flipbook::warn_of_still_materials(request, log);
        for id in primitives(request).into_keys() {
            users.entry(id).or_default().push(request);
        }
    }
    let mut images = Images::default();
    let mut plans = BTreeMap::new();
    for (id, users) in users {
        cx.checkpoint(log)?;
        plans.insert(id, Plan::new(id, &users, &mut images, pages, cx, log));
    }
    fit_tiles(&mut plans, requests, &images);

    let mut recipes: Vec<Recipe> = Vec::new();
    for plan in plans.values() {
        if let Texturing::Page(page) = plan.texturing {
            pages.pin(page);
        }
        for recipe in plan.recipes() {
            if !recipes.contains(&recipe) {
                recipes.push(recipe);
            }
        }
    }
    let mut pictures = Vec::new();
    for recipe in &recipes {
        cx.checkpoint(log)?;
        pictures.push(recipe.make(scene, &images, log));
    }
    let spots: Vec<(Recipe, Spot)> =
        recipes.into_iter().zip(pages.place(pictures, cx, log)?).collect();
    Ok(plans.into_iter().map(|(id, plan)| (id, look(plan, &spots, &images))).collect())
}

/// Whether a node's mesh shows, as opposed to serving as collision alone.
pub(super) fn is_drawn(request: &Request<'_>, node: NodeId) -> bool {
    request.node_settings[node.0].extras.collision_only != Some(true)
}

/// For each material of a request, its primitives and how many nodes show each.
fn primitives<'a>(
    request: &Request<'a>,
) -> BTreeMap<Option<MaterialId>, Vec<(&'a Primitive, usize)>> {
    let scene = request.scene;
    let drawn = request.nodes.iter().filter(|&&node| is_drawn(request, node));
    let mut uses: BTreeMap<MeshId, usize> = BTreeMap::new();
    for mesh in drawn.filter_map(|&node| scene[node].mesh) {
        *uses.entry(mesh).or_default() += 1;
    }
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (mesh, count) in uses {
        for primitive in &scene[mesh].primitives {
            found.entry(primitive.material).or_default().push((primitive, count));
        }
    }
    found
}

/// Decides how often each picture is laid out: a small one as often as spares all cutting, and any
/// other as often as keeps the models within the game's limits.
fn fit_tiles(
    plans: &mut BTreeMap<Option<MaterialId>, Plan>,
    requests: &[Request<'_>],
    images: &Images,
) {
    let shown: Vec<_> = requests.iter().map(primitives).collect();
    for (id, plan) in plans.iter_mut() {
        let own = shown.iter().filter_map(|primitives| primitives.get(id)).flatten();
        plan.lay_out_if_small(own.map(|(primitive, _)| *primitive), images);
    }
    for primitives in &shown {
        loop {
            let cells = |(id, own): (&Option<MaterialId>, &Vec<(&Primitive, usize)>)| {
                let each = own.iter().map(|&(it, count)| plans[id].cells(it) * count as f64);
                (each.sum::<f64>(), *id)
            };
            let counts: Vec<_> = primitives.iter().map(cells).collect();
            let total: f64 = counts.iter().map(|(cells, _)| cells).sum();
            let worst = counts.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            match worst.and_then(|(_, id)| plans.get_mut(&id)) {
                Some(plan) if total > MOST_CELLS => plan.cut_less(),
                _ => break,
            }
        }
    }
}

fn look(plan: Plan, spots: &[(Recipe, Spot)], images: &Images) -> Look {
    /// A glow map is only asked where its light is.
    const GLOW_MAP_SIDE: u32 = 64;
    let spot = |recipe: Recipe| spots.iter().find(|(known, _)| *known == recipe).map(|it| it.1);
    let glowing = |recipe: Recipe| Some((recipe.glow?, spot(recipe)?));
    let paint = match plan.texturing {
        Texturing::None => Paint::None,
        Texturing::Page(page) => Paint::Number(page.into()),
        Texturing::Animation(number) => Paint::Number(number),
        Texturing::Own if plan.glows.is_empty() => {
            plan.recipes().find_map(spot).map_or(Paint::None, Paint::Picture)
        }
        Texturing::Own => Paint::Glowing(plan.recipes().filter_map(glowing).collect()),
    };
    let shrunk = |map: &RgbaImage| {
        texture::resized(
            map.clone(),
            map.width().min(GLOW_MAP_SIDE),
            map.height().min(GLOW_MAP_SIDE),
        )
    };
    Look {
        flags: plan.flags,
        axes: plan.axes,
        paint,
        is_unlit: plan.is_unlit,
        glow_map: images.get(plan.recipe.glow_map).map(shrunk),
        follows_glow_map: plan.recipe.texture.is_none(),
        extras: plan.extras,
    }
}
