//! What goes into each map of a material, as the game's editor wants it.

use std::ops::RangeInclusive;

use image::imageops::{self, FilterType};
use image::{Rgba, RgbaImage};

use crate::diagnostic::Diagnostics;
use crate::export::outputs::{DDS_SEAL_AT, seal};
use crate::formats::tpf::material::swap_metal_channels;
use crate::scene::{ImageId, Material, Scene};
use crate::texture::dds::{self, Compression};
use crate::texture::{self, byte, linear_from_srgb};

/// The pixels along a side that the editor accepts.
const SIDES: RangeInclusive<u32> = 16..=4096;
/// The side of a picture of one colour.
const PLAIN_SIDE: u32 = 64;
const WHITE: [u8; 4] = [255; 4];
const FLAT_NORMAL: [u8; 4] = [128, 128, 255, 255];

/// The recipe of a texture. A missing image counts as white, or as flat.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Picture {
    /// An image multiplied by an sRGB colour.
    Color {
        image: Option<ImageId>,
        tint: [u8; 4],
        has_alpha: bool,
    },
    /// glTF's two images, and its factors of metal and roughness.
    Metal {
        image: Option<ImageId>,
        occlusion: Option<ImageId>,
        metal: u8,
        roughness: u8,
    },
    Normal(Option<ImageId>),
    /// A map that only the game knows the use of.
    Other(ImageId),
}

impl Picture {
    pub(super) fn color_of(material: &Material, has_alpha: bool) -> Self {
        Self::Color {
            image: material.texture,
            tint: texture::srgb_color(material.color),
            has_alpha,
        }
    }

    pub(super) fn emission_of(material: &Material) -> Self {
        let [red, green, blue] = material.emission;
        let tint = texture::srgb_color([red, green, blue, 1.0]);
        Self::Color { image: material.emission_texture, tint, has_alpha: false }
    }

    pub(super) fn metal_of(material: &Material) -> Self {
        Self::Metal {
            image: material.metal_roughness_texture,
            occlusion: material.occlusion_texture,
            metal: byte(material.metallic),
            roughness: byte(material.roughness),
        }
    }

    /// Whether it is what a material has when nothing is known of this map.
    pub(super) fn is_blank(self) -> bool {
        matches!(
            self,
            Self::Color { image: None, tint: WHITE, .. }
                | Self::Metal { image: None, occlusion: None, metal: 0, roughness: u8::MAX }
                | Self::Normal(None)
        )
    }

    /// The mean of its pixels' brightest channels, in linear light.
    pub(super) fn brightness(self, scene: &Scene) -> f32 {
        let pixels = self.pixels(scene, &mut Diagnostics::default());
        let linear: [f64; 256] = std::array::from_fn(|value| linear_from_srgb(value as u8).into());
        let brightest = |&Rgba([red, green, blue, _]): &Rgba<u8>| red.max(green).max(blue);
        let sum: f64 = pixels.pixels().map(|pixel| linear[usize::from(brightest(pixel))]).sum();
        (sum / pixels.pixels().len() as f64) as f32
    }

    /// A sealed DDS file.
    pub(super) fn encode(self, scene: &Scene, log: &mut Diagnostics) -> Vec<u8> {
        let mut pixels = self.pixels(scene, log);
        let compression = match self {
            Self::Normal(_) => Compression::Bc5,
            Self::Color { has_alpha: true, .. } => Compression::Dxt5,
            Self::Other(_) if !texture::is_opaque(&pixels) => Compression::Dxt5,
            _ => Compression::Dxt1,
        };
        // A picture this small is a palette, whose colours must not run into each other.
        let [width, height] =
            [pixels.width(), pixels.height()].map(|side| side.max(*SIDES.start()));
        if (width, height) != pixels.dimensions() {
            pixels = imageops::resize(&pixels, width, height, FilterType::Nearest);
        }
        // The game keeps its DDS pictures upside down.
        imageops::flip_vertical_in_place(&mut pixels);
        let mut file = dds::encode(pixels, compression, SIDES).to_vec();
        seal(&mut file, DDS_SEAL_AT);
        file
    }

    fn pixels(self, scene: &Scene, log: &mut Diagnostics) -> RgbaImage {
        let mut load = |image: Option<ImageId>| texture::pixels(&scene[image?], log);
        let plain = |color| RgbaImage::from_pixel(PLAIN_SIDE, PLAIN_SIDE, Rgba(color));
        match self {
            Self::Color { image, tint, has_alpha } => {
                let mut pixels = load(image).unwrap_or_else(|| plain(WHITE));
                texture::tint(&mut pixels, tint, has_alpha);
                pixels
            }
            Self::Metal { image, occlusion, metal, roughness } => {
                let (image, occlusion) = (load(image), load(occlusion));
                let sizes = image.iter().chain(&occlusion).map(RgbaImage::dimensions);
                let (width, height) = sizes.max().unwrap_or((PLAIN_SIDE, PLAIN_SIDE));
                let [mut pixels, occlusion] = [image, occlusion].map(|pixels| match pixels {
                    Some(pixels) => texture::resized(pixels, width, height),
                    None => RgbaImage::from_pixel(width, height, Rgba(WHITE)),
                });
                let times = |a: u8, b: u8| ((u16::from(a) * u16::from(b) + 127) / 255) as u8;
                for (pixel, open) in pixels.pixels_mut().zip(occlusion.pixels()) {
                    let (rough, metallic) = (times(pixel[1], roughness), times(pixel[2], metal));
                    pixel.0 = swap_metal_channels([open[0], rough, metallic, u8::MAX]);
                }
                pixels
            }
            Self::Normal(image) => load(image).unwrap_or_else(|| plain(FLAT_NORMAL)),
            Self::Other(image) => load(Some(image)).unwrap_or_else(|| plain(WHITE)),
        }
    }
}
