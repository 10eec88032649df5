//! The track's pages and polygon flags as materials that say how the game draws them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use image::ImageFormat;

use crate::diagnostic::Diagnostics;
use crate::format::Context;
use crate::formats::rvgl::binary::mesh::{
    ADDITIVE, ANIMATED_TEXTURE, DOUBLE_SIDED, Polygon, QUAD, TRANSLUCENT,
};
use crate::formats::rvgl::binary::world::World;
use crate::formats::rvgl::extras::EXTRAS;
use crate::formats::rvgl::look::MaterialExtras;
use crate::formats::rvgl::track::pages::{self, Sampling};
use crate::formats::rvgl::track::{self, world};
use crate::scene::{Alpha, Image, ImageId, Material, MaterialId, Scene};
use crate::texture::{self, UNREADABLE_TEXTURE};

/// glTF cannot add colours, so other programs show an additive surface this opaque.
const ADDITIVE_OPACITY: f32 = 0.5;

/// What the polygons of one material share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Style {
    /// A page, the number of a texture animation, or -1.
    page: i16,
    flags: u16,
}

impl Style {
    pub(super) fn of(polygon: &Polygon) -> Self {
        Self { page: polygon.page.max(-1), flags: polygon.flags & !QUAD }
    }

    pub(super) fn is_additive(self) -> bool {
        self.flags & (TRANSLUCENT | ADDITIVE) == TRANSLUCENT | ADDITIVE
    }

    /// Whether the alpha of its corners counts.
    pub(super) fn has_alpha(self) -> bool {
        self.flags & TRANSLUCENT != 0 && !self.is_additive()
    }

    fn is_animated(self) -> bool {
        self.flags & ANIMATED_TEXTURE != 0
    }
}

/// Makes each material and loads each page once.
#[derive(Default)]
pub(super) struct Materials {
    materials: HashMap<Style, MaterialId>,
    /// With whether it has holes.
    pages: HashMap<u8, Option<(ImageId, bool)>>,
    sampling: OnceCell<BTreeMap<u8, Sampling>>,
    world: OnceCell<World>,
}

impl Materials {
    /// The UVs that a polygon shows as the race begins.
    pub(super) fn uvs(&self, polygon: &Polygon, cx: &Context<'_>) -> [[f32; 2]; 4] {
        let frame = || self.world(cx).first_frame(polygon);
        Style::of(polygon).is_animated().then(frame).flatten().map_or(polygon.uvs, |it| it.uvs)
    }

    pub(super) fn get(
        &mut self,
        style: Style,
        scene: &mut Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> MaterialId {
        if let Some(&id) = self.materials.get(&style) {
            return id;
        }
        let material = self.make(style, scene, cx, log);
        *self.materials.entry(style).or_insert(scene.add_material(material))
    }

    fn world(&self, cx: &Context<'_>) -> &World {
        self.world.get_or_init(|| world::read(cx, &mut Diagnostics::default()).unwrap_or_default())
    }

    fn make(
        &mut self,
        style: Style,
        scene: &mut Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Material {
        let number = u16::try_from(style.page).ok();
        let animation = number.filter(|_| style.is_animated());
        let frames = animation.and_then(|number| self.world(cx).frames(number));
        let sum = frames.map(world::sum_of);
        let (name, page) = match (animation, frames) {
            (Some(number), Some(frames)) => (format!("texture animation {number}"), frames[0].page),
            (Some(number), None) => {
                let message = format!("the track's world has no texture animation {number}");
                log.push(
                    UNREADABLE_TEXTURE.with(message).help("its surfaces keep their plain colour"),
                );
                (format!("texture animation {number}"), -1)
            }
            (None, _) if style.page < 0 => ("untextured".to_owned(), -1),
            (None, _) => (format!("page {}", style.page), style.page),
        };
        let page = u8::try_from(page).ok();
        let all = self.sampling.get_or_init(|| Sampling::of_track(cx));
        let sampling = page.and_then(|page| all.get(&page).copied()).unwrap_or_default();
        let picture = page.and_then(|page| {
            *self.pages.entry(page).or_insert_with(|| load_page(page, sampling, scene, cx, log))
        });
        let extras = MaterialExtras {
            page: number,
            flags: Some(style.flags),
            frames: sum,
            additive: style.is_additive().then_some(true),
            ..MaterialExtras::default()
        };
        Material {
            name,
            color: [1.0, 1.0, 1.0, if style.is_additive() { ADDITIVE_OPACITY } else { 1.0 }],
            texture: picture.map(|(image, _)| image),
            wrap: [sampling.wrap; 2],
            alpha: match picture {
                _ if style.flags & TRANSLUCENT != 0 => Alpha::Blend,
                Some((_, true)) => Alpha::Mask(0.5),
                _ => Alpha::Opaque,
            },
            double_sided: style.flags & DOUBLE_SIDED != 0,
            // The game has no sun: what light there is, is in the vertex colours.
            unlit: true,
            extras: EXTRAS.store(&extras),
            ..Material::default()
        }
    }
}

/// The page with its holes transparent, and whether it has any.
fn load_page(
    page: u8,
    sampling: Sampling,
    scene: &mut Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Option<(ImageId, bool)> {
    let name = pages::page_name(cx, page);
    let file = track::find_winner(cx, "", &name, log).ok()?;
    let mut pixels = match texture::decode(&file.map(|file| file.bytes).unwrap_or_default()) {
        Ok(pixels) => pixels,
        Err(cause) => {
            let message = format!("the texture page {name} cannot be used: {cause}");
            let help =
                "its surfaces keep their plain colour, and their page number for the next export";
            log.push(UNREADABLE_TEXTURE.with(message).help(help));
            return None;
        }
    };
    for pixel in pixels.pixels_mut().filter(|it| sampling.is_keyed && pages::is_hole(**it)) {
        pixel[3] = 0;
    }
    let has_holes = !texture::is_opaque(&pixels);
    let image = Image { name, bytes: texture::encode(pixels, ImageFormat::Png) };
    Some((scene.add_image(image), has_holes))
}
