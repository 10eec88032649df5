//! The colour of a material at one point.

use std::collections::{BTreeSet, HashMap};

use glam::{Vec2, Vec3, Vec4};
use image::{Rgba, RgbaImage};

use crate::diagnostic::Diagnostics;
use crate::scene::{Alpha, Clip, ImageId, Material, MaterialId, MaterialPose, Scene, Wrap};
use crate::texture;

/// Larger pictures are only kept halved, since no view shows more of them.
const LARGEST_TEXTURE: u32 = 2048;

/// The pictures of the materials in use, decoded.
pub(super) struct Textures(HashMap<ImageId, Texture>);

impl Textures {
    pub(super) fn load(
        scene: &Scene,
        materials: impl Iterator<Item = MaterialId>,
        log: &mut Diagnostics,
    ) -> Self {
        let pictures = materials.flat_map(|id| [scene[id].texture, scene[id].emission_texture]);
        let used: BTreeSet<ImageId> = pictures.flatten().collect();
        let load = |id: ImageId| Some((id, Texture::new(texture::pixels(&scene[id], log)?)));
        Self(used.into_iter().filter_map(load).collect())
    }

    fn get(&self, image: Option<ImageId>) -> Option<&Texture> {
        self.0.get(&image?)
    }
}

/// A picture, then copies of it that are each half as wide and high as the last.
struct Texture(Vec<RgbaImage>);

impl Texture {
    fn new(pixels: RgbaImage) -> Self {
        let levels = std::iter::successors(Some(pixels), halved);
        Self(levels.filter(|level| level.width().max(level.height()) <= LARGEST_TEXTURE).collect())
    }

    /// `footprint` is the share of the picture's area that one sample covers.
    fn sample(&self, uv: Vec2, wrap: [Wrap; 2], footprint: f32) -> Vec4 {
        let texels = footprint * self.0[0].width() as f32 * self.0[0].height() as f32;
        let level = ((texels as u32).max(1).ilog2() / 2) as usize;
        let picture = &self.0[level.min(self.0.len() - 1)];
        let (columns, across) = neighbours(uv.x, picture.width(), wrap[0]);
        let (rows, down) = neighbours(uv.y, picture.height(), wrap[1]);
        let texel = |x: u32, y: u32| {
            let Rgba([red, green, blue, alpha]) = *picture.get_pixel(x, y);
            Vec4::new(red.into(), green.into(), blue.into(), alpha.into())
        };
        let row = |y: u32| texel(columns[0], y).lerp(texel(columns[1], y), across);
        row(rows[0]).lerp(row(rows[1]), down) / 255.0
    }
}

/// The texels on either side of a coordinate, and the share of the second.
fn neighbours(coordinate: f32, count: u32, wrap: Wrap) -> ([u32; 2], f32) {
    let place = wrap.apply(coordinate) * count as f32 - 0.5;
    let before = place.floor();
    let inside = |texel: i32| match wrap {
        Wrap::Repeat => texel.rem_euclid(count as i32) as u32,
        Wrap::Clamp | Wrap::Mirror => texel.clamp(0, count as i32 - 1) as u32,
    };
    ([inside(before as i32), inside(before as i32 + 1)], place - before)
}

fn halved(picture: &RgbaImage) -> Option<RgbaImage> {
    let (width, height) = picture.dimensions();
    let mean = |x: u32, y: u32| {
        let mut sum = [2; 4];
        for (right, down) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
            let (x, y) = ((2 * x + right).min(width - 1), (2 * y + down).min(height - 1));
            let texel = picture.get_pixel(x, y);
            (0..4).for_each(|channel| sum[channel] += u32::from(texel[channel]));
        }
        Rgba(sum.map(|channel| (channel / 4) as u8))
    };
    (width > 1 || height > 1)
        .then(|| RgbaImage::from_fn(width.div_ceil(2), height.div_ceil(2), mean))
}

/// How a surface meets what lies behind it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Blending {
    /// It hides that wherever its alpha reaches this much.
    Hides(f32),
    Mixes,
    Adds,
}

/// A material at one time.
pub(super) struct Surface<'a> {
    pub(super) blending: Blending,
    pub(super) is_double_sided: bool,
    pub(super) is_lit: bool,
    color: Vec4,
    glow: Vec3,
    texture: Option<&'a Texture>,
    glow_texture: Option<&'a Texture>,
    uv_offset: Vec2,
    glow_uv_offset: Vec2,
    wrap: [Wrap; 2],
}

impl<'a> Surface<'a> {
    /// The material `id` at the start of `moment`.
    pub(super) fn new(
        scene: &Scene,
        id: Option<MaterialId>,
        moment: &Clip,
        textures: &'a Textures,
    ) -> Self {
        let plain = Material::default();
        let material = id.map_or(&plain, |id| &scene[id]);
        let pose = match id {
            Some(id) => MaterialPose::at(material, id, moment, 0.0),
            None => MaterialPose::rest(material),
        };
        let glow = Vec3::from(pose.emission) * pose.emission_strength;
        Self {
            blending: match material.alpha {
                _ if super::is_marked(&material.extras, "additive") => Blending::Adds,
                Alpha::Opaque => Blending::Hides(f32::NEG_INFINITY),
                Alpha::Mask(cutoff) => Blending::Hides(cutoff),
                Alpha::Blend => Blending::Mixes,
            },
            is_double_sided: material.double_sided,
            is_lit: !material.unlit,
            color: srgb(pose.color),
            glow: srgb(glow.extend(1.0).into()).truncate(),
            texture: textures.get(material.texture),
            glow_texture: textures.get(material.emission_texture),
            uv_offset: pose.uv_offset.into(),
            glow_uv_offset: pose.emission_uv_offset.into(),
            wrap: material.wrap,
        }
    }

    /// sRGB and alpha where the vertices give `tint` and `uv`.
    pub(super) fn shade(&self, tint: Vec4, uv: Vec2, footprint: f32) -> Vec4 {
        let texel = |texture: Option<&Texture>, offset: Vec2| {
            texture.map_or(Vec4::ONE, |texture| texture.sample(uv + offset, self.wrap, footprint))
        };
        let color = self.color * tint * texel(self.texture, self.uv_offset);
        if self.glow == Vec3::ZERO {
            return color;
        }
        let glow = self.glow * texel(self.glow_texture, self.glow_uv_offset).truncate();
        // Light adds up in linear numbers, which are about the squares of these.
        let sum = color.truncate() * color.truncate() + glow * glow;
        sum.map(f32::sqrt).min(Vec3::ONE).extend(color.w)
    }
}

/// A linear colour as sRGB from 0 to 1, with its alpha.
pub(super) fn srgb(linear: [f32; 4]) -> Vec4 {
    Vec4::from(texture::srgb_color(linear).map(f32::from)) / 255.0
}
