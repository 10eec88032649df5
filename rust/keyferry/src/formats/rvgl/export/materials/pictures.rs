//! A material's textures as the one picture that the game can show for it.

use std::collections::HashMap;

use glam::{UVec2, Vec3, Vec4};
use image::imageops::{self, FilterType};
use image::{Rgba, RgbaImage};

use crate::diagnostic::Diagnostics;
use crate::formats::rvgl::codes::{TRACK_NOTE, UNCONFIRMED};
use crate::formats::rvgl::track::pages::{LARGEST_SIDE, PADDING, Picture};
use crate::scene::{ImageId, Scene};
use crate::texture;

/// A square picture of a power of two that is this wide, or wider, is a page by itself. With
/// padding it would need one four times as large.
const WHOLE_PAGE_SIDE: u32 = 1024;
const HOLE: Rgba<u8> = Rgba([0, 0, 0, u8::MAX]);
const WHITE: Rgba<u8> = Rgba([u8::MAX; 4]);

/// The scene's images, each decoded once.
#[derive(Default)]
pub(super) struct Images(HashMap<ImageId, Option<RgbaImage>>);

impl Images {
    /// `image`, if it can be read. If not, that is a warning.
    pub(super) fn load(
        &mut self,
        image: Option<ImageId>,
        scene: &Scene,
        log: &mut Diagnostics,
    ) -> Option<ImageId> {
        let pixels = |id: &ImageId| texture::pixels(&scene[*id], log);
        self.0.entry(image?).or_insert_with_key(pixels).as_ref().and(image)
    }

    pub(super) fn get(&self, image: Option<ImageId>) -> Option<&RgbaImage> {
        self.0.get(&image?)?.as_ref()
    }
}

/// What a picture's alpha does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AlphaUse {
    Ignored,
    /// Pixels with less than this, from 0 to 1, are holes.
    CutsOut(f32),
    Blends,
    /// The game ignores the alpha of additive polygons, so the picture is dimmed by it.
    Dims,
}

/// A material's colour and its light, both linear, to be painted into its picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Glow {
    pub(super) color: Vec3,
    pub(super) light: Vec3,
}

impl Glow {
    /// The one colour that stands for both. Nothing in the game is brighter than white, so strong
    /// light is dimmed to keep its hue, and covers the surface's own colour instead of adding to
    /// it.
    pub(super) fn blend(self) -> Vec3 {
        let strength = self.light.max_element();
        self.light / strength.max(1.0) + self.color * (1.0 - strength).max(0.0)
    }
}

/// All that decides a picture's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Recipe {
    pub(super) texture: Option<ImageId>,
    pub(super) glow_map: Option<ImageId>,
    pub(super) glow: Option<Glow>,
    pub(super) alpha: AlphaUse,
    /// How many times it is laid out along U and along V.
    pub(super) tiles: UVec2,
    /// Whether every other tile is turned over, along each.
    pub(super) mirrors: [bool; 2],
    /// Whether it needs a page to itself, whose edges the game stretches.
    pub(super) is_alone: bool,
}

impl Recipe {
    /// Of one tile, in pixels.
    pub(super) fn size(&self, images: &Images) -> UVec2 {
        let maps = [self.texture, self.glow_map].into_iter().filter_map(|it| images.get(it));
        maps.fold(UVec2::ONE, |size, map| size.max(map.dimensions().into()))
    }

    pub(super) fn make(&self, scene: &Scene, images: &Images, log: &mut Diagnostics) -> Picture {
        let name = self.texture.or(self.glow_map).map_or("", |image| &scene[image].name);
        let tile = self.tile(images);
        let has_soft_alpha = tile.pixels().any(|pixel| !matches!(pixel[3], 0 | u8::MAX));
        let is_blended = self.alpha == AlphaUse::Blends && has_soft_alpha;
        if is_blended {
            let message = format!("the texture {name:?} is half transparent, and keeps its alpha");
            let help = "look at it in the game; a cut-out (alpha clip) material is the safe form";
            log.push(UNCONFIRMED.with(message).help(help));
        }
        let cutoff = match self.alpha {
            AlphaUse::CutsOut(cutoff) => cutoff,
            AlphaUse::Blends if !is_blended => 0.5,
            _ => 0.0,
        };
        // Blending would smear what lies in the holes over their rims.
        let has_holes = cutoff > 0.0 && !texture::is_opaque(&tile);
        let filter = if has_holes { FilterType::Nearest } else { FilterType::Triangle };

        let wanted = UVec2::from(tile.dimensions());
        let size = wanted.min(LARGEST_SIDE / self.tiles).max(UVec2::ONE);
        if size != wanted {
            let cause = if self.tiles == UVec2::ONE { "is large" } else { "repeats very often" };
            log.push(TRACK_NOTE.with(format!(
                "the texture {name:?} {cause}, and is scaled down to {} × {} pixels",
                size.x, size.y
            )));
        }
        let mut pixels = self.laid_out(resized(tile, size, filter));
        let longest = pixels.width().max(pixels.height());
        let is_page = pixels.dimensions() == (longest, longest) && longest.is_power_of_two();
        let fills_page = self.is_alone
            || is_page && longest >= WHOLE_PAGE_SIDE
            || longest + 2 * PADDING > LARGEST_SIDE;
        if fills_page {
            pixels = resized(pixels, UVec2::splat(longest.next_power_of_two()), filter);
        }
        for pixel in pixels.pixels_mut() {
            *pixel = self.keyed(*pixel, cutoff, is_blended);
        }
        Picture { pixels, is_blended, fills_page }
    }

    /// The texture, with any glow painted over it.
    fn tile(&self, images: &Images) -> RgbaImage {
        let size = self.size(images);
        let layer = |image| match images.get(image) {
            Some(pixels) => texture::resized(pixels.clone(), size.x, size.y),
            None => RgbaImage::from_pixel(size.x, size.y, WHITE),
        };
        let mut tile = layer(self.texture);
        let Some(Glow { color, light }) = self.glow else { return tile };
        let table: [f32; 256] = std::array::from_fn(|byte| texture::linear_from_srgb(byte as u8));
        let linear =
            |pixel: Rgba<u8>| Vec4::from(pixel.0.map(|it| table[usize::from(it)])).truncate();
        for (pixel, &lit) in tile.pixels_mut().zip(layer(self.glow_map).pixels()) {
            let blended =
                Glow { color: color * linear(*pixel), light: light * linear(lit) }.blend();
            pixel.0[..3].copy_from_slice(&blended.to_array().map(texture::srgb_from_linear));
        }
        tile
    }

    fn laid_out(&self, tile: RgbaImage) -> RgbaImage {
        if self.tiles == UVec2::ONE {
            return tile;
        }
        let size = UVec2::from(tile.dimensions());
        let within = |at: u32, axis: usize| {
            let is_turned = self.mirrors[axis] && at / size[axis] % 2 == 1;
            if is_turned { size[axis] - 1 - at % size[axis] } else { at % size[axis] }
        };
        let whole = (size * self.tiles).min(UVec2::splat(LARGEST_SIDE));
        RgbaImage::from_fn(whole.x, whole.y, |x, y| tile[(within(x, 0), within(y, 1))])
    }

    /// A pixel as a page holds it, where pure black is a hole.
    fn keyed(
        &self,
        Rgba([red, green, blue, alpha]): Rgba<u8>,
        cutoff: f32,
        keep_alpha: bool,
    ) -> Rgba<u8> {
        if f32::from(alpha) < cutoff * 255.0 {
            return HOLE;
        }
        let mut color = [red, green, blue];
        if self.alpha == AlphaUse::Dims {
            color = color.map(|channel| (u16::from(channel) * u16::from(alpha) / 255) as u8);
        }
        let [red, green, blue] = if color == [0; 3] { [1; 3] } else { color };
        Rgba([red, green, blue, if keep_alpha { alpha } else { u8::MAX }])
    }
}

fn resized(pixels: RgbaImage, size: UVec2, filter: FilterType) -> RgbaImage {
    match pixels.dimensions() == size.into() {
        true => pixels,
        false => imageops::resize(&pixels, size.x, size.y, filter),
    }
}
