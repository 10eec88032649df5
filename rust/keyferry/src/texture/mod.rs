//! Pictures in and out of the encodings that games use.

pub(crate) mod dds;

use std::io::Cursor;
use std::ops::RangeInclusive;

use bytes::Bytes;
use image::{DynamicImage, ImageFormat, ImageReader, RgbaImage};

use crate::diagnostic::{Diagnostics, codes};
use crate::limits;
use crate::scene::Image;

codes! {
    /// A texture is missing, damaged, or of a kind that Keyferry cannot decode. The surface keeps
    /// its plain colour. Put the picture beside the model as PNG, JPEG, BMP, TGA, TIFF, DDS or
    /// WebP.
    UNREADABLE_TEXTURE = Warning "unreadable-texture";
}

/// Decodes a picture by its content, since games keep any format under any extension.
pub(crate) fn decode(bytes: &[u8]) -> Result<RgbaImage, String> {
    if bytes.is_empty() {
        return Err("its file is missing".to_owned());
    }
    if bytes.starts_with(dds::SIGNATURE) {
        return dds::decode(bytes);
    }
    // TGA alone has no signature.
    let mut reader = ImageReader::with_format(
        Cursor::new(bytes),
        image::guess_format(bytes).unwrap_or(ImageFormat::Tga),
    );
    let mut bounds = image::Limits::default();
    (bounds.max_image_width, bounds.max_image_height) =
        (Some(limits::IMAGE_SIDE), Some(limits::IMAGE_SIDE));
    reader.limits(bounds);
    let pixels = reader.decode().map_err(|error| error.to_string())?.into_rgba8();
    if pixels.is_empty() { Err("it has no pixels".to_owned()) } else { Ok(pixels) }
}

/// A picture's width and height, without decoding it. `None` if its header does not tell them.
pub(crate) fn size(bytes: &[u8]) -> Option<(u32, u32)> {
    let format = image::guess_format(bytes).unwrap_or(ImageFormat::Tga);
    ImageReader::with_format(Cursor::new(bytes), format).into_dimensions().ok()
}

/// The pixels of a scene's image, or a warning.
pub(crate) fn pixels(image: &Image, log: &mut Diagnostics) -> Option<RgbaImage> {
    let warn = |cause| {
        let problem = UNREADABLE_TEXTURE
            .with(format!("the texture {:?} cannot be used: {cause}", image.name));
        log.push(
            problem.help("its surfaces keep their plain colour; save the picture as PNG or JPEG"),
        );
    };
    decode(&image.bytes).map_err(warn).ok()
}

/// Encodes as PNG, BMP, TGA or TIFF, with alpha only if some pixel needs it.
pub(crate) fn encode(pixels: RgbaImage, format: ImageFormat) -> Bytes {
    let opaque = is_opaque(&pixels);
    let picture = DynamicImage::from(pixels);
    let mut file = Cursor::new(Vec::new());
    let picture = if opaque { picture.into_rgb8().into() } else { picture };
    picture
        .write_to(&mut file, format)
        .expect("these formats take any 8-bit picture, and memory cannot fail to be written");
    file.into_inner().into()
}

pub(crate) fn is_opaque(pixels: &RgbaImage) -> bool {
    pixels.pixels().all(|pixel| pixel[3] == u8::MAX)
}

/// Resamples to a size, if it has another.
pub(crate) fn resized(pixels: RgbaImage, width: u32, height: u32) -> RgbaImage {
    if pixels.dimensions() == (width, height) {
        return pixels;
    }
    image::imageops::resize(&pixels, width, height, image::imageops::FilterType::Triangle)
}

/// Resamples each side to the nearest power of two within `sides`.
pub(crate) fn to_powers_of_two(pixels: RgbaImage, sides: RangeInclusive<u32>) -> RgbaImage {
    let nearest = |side: u32| 1_u32 << f64::from(side).log2().round() as u32;
    let [width, height] = [pixels.width(), pixels.height()]
        .map(|side| nearest(side).clamp(*sides.start(), *sides.end()));
    resized(pixels, width, height)
}

/// A material's linear colour as sRGB bytes, with its alpha.
pub(crate) fn srgb_color([red, green, blue, alpha]: [f32; 4]) -> [u8; 4] {
    [srgb_from_linear(red), srgb_from_linear(green), srgb_from_linear(blue), byte(alpha)]
}

/// A share from 0 to 1 as a byte.
pub(crate) fn byte(share: f32) -> u8 {
    (share * 255.0).round() as u8
}

/// Multiplies a picture by an [`srgb_color`], for games whose surfaces have one or the other.
/// Without `keep_alpha` the picture becomes opaque.
pub(crate) fn tint(pixels: &mut RgbaImage, color: [u8; 4], keep_alpha: bool) {
    let product = |channel: usize, value: u8| match channel {
        3 if keep_alpha => byte(f32::from(value) * f32::from(color[3]) / (255.0 * 255.0)),
        3 => u8::MAX,
        _ => srgb_from_linear(linear_from_srgb(value) * linear_from_srgb(color[channel])),
    };
    let tables: [[u8; 256]; 4] =
        std::array::from_fn(|channel| std::array::from_fn(|value| product(channel, value as u8)));
    for pixel in pixels.pixels_mut() {
        pixel.0 = std::array::from_fn(|channel| tables[channel][usize::from(pixel[channel])]);
    }
}

/// Fills in the blue of a normal map that stores only X in red and Y in green.
pub(crate) fn rebuild_normal_z(pixels: &mut RgbaImage) {
    for pixel in pixels.pixels_mut() {
        let [x, y] = [pixel[0], pixel[1]].map(|value| f32::from(value) / 127.5 - 1.0);
        pixel[2] = byte(0.5 + 0.5 * (1.0 - x * x - y * y).max(0.0).sqrt());
    }
}

/// A linear colour channel as the sRGB byte that games without colour management expect.
pub(crate) fn srgb_from_linear(linear: f32) -> u8 {
    let encoded =
        if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    (encoded * 255.0).round() as u8
}

/// The inverse of [`srgb_from_linear`].
pub(crate) fn linear_from_srgb(byte: u8) -> f32 {
    let encoded = f32::from(byte) / 255.0;
    if encoded <= 0.040_45 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_srgb_byte_survives_and_mid_grey_is_188() {
        assert!((0..=255).all(|byte| srgb_from_linear(linear_from_srgb(byte)) == byte));
        assert_eq!(srgb_from_linear(0.5), 188);
    }
}
