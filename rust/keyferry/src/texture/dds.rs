//! DDS files as games load them: block-compressed, with a full chain of mipmaps.

use bytes::Bytes;
use image::RgbaImage;
use rayon::prelude::*;
use texpresso::{Algorithm, Format, Params};

use super::{is_opaque, resized};

/// Pixels along a compressed block.
const BLOCK: u32 = 4;

/// Encodes as DXT1, or as DXT5 if some pixel needs alpha. Rows keep their order.
///
/// Each side is resampled to the nearest power of two, at least 4, since that is all older engines
/// take.
pub(crate) fn encode(pixels: RgbaImage) -> Bytes {
    let (width, height) = (nearest_side(pixels.width()), nearest_side(pixels.height()));
    let (format, name) =
        if is_opaque(&pixels) { (Format::Bc1, b"DXT1") } else { (Format::Bc3, b"DXT5") };
    let levels = width.max(height).ilog2() + 1;
    let mut file = header(
        width,
        height,
        levels,
        format.compressed_size(width as usize, height as usize),
        name,
    );
    let mut picture = pixels;
    for level in 0..levels {
        picture = resized(picture, (width >> level).max(1), (height >> level).max(1));
        compress(&picture, format, &mut file);
    }
    file.into()
}

fn nearest_side(side: u32) -> u32 {
    (1 << f64::from(side).log2().round() as u32).max(BLOCK)
}

fn header(width: u32, height: u32, levels: u32, top_bytes: usize, format: &[u8; 4]) -> Vec<u8> {
    /// Says that the caps, height, width, pixel format, mipmap count and linear size are filled in.
    const FIELDS: u32 = 0xA_1007;
    const NAMED_FORMAT: u32 = 0x4;
    const TEXTURE_WITH_MIPMAPS: u32 = 0x40_1008;
    let mut words = [0; 32];
    words[..8].copy_from_slice(&[
        u32::from_le_bytes(*b"DDS "),
        124,
        FIELDS,
        height,
        width,
        top_bytes as u32,
        0,
        levels,
    ]);
    words[19..22].copy_from_slice(&[32, NAMED_FORMAT, u32::from_le_bytes(*format)]);
    words[27] = TEXTURE_WITH_MIPMAPS;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn compress(picture: &RgbaImage, format: Format, file: &mut Vec<u8>) {
    let (width, start) = (picture.width() as usize, file.len());
    file.resize(start + format.compressed_size(width, picture.height() as usize), 0);
    // Cluster fitting looks a little better, and takes seconds for one large texture.
    let params = Params { algorithm: Algorithm::RangeFit, ..Params::default() };
    let bands = picture.as_raw().par_chunks(4 * width * BLOCK as usize);
    let outputs = file[start..].par_chunks_mut(format.compressed_size(width, BLOCK as usize));
    bands.zip(outputs).for_each(|(band, out)| {
        format.compress(band, width, band.len() / (4 * width), params, out)
    });
}

#[cfg(test)]
mod tests {
    use image::Rgba;

    use super::super::decode;
    use super::*;

    #[test]
    fn another_decoder_sees_the_same_picture() {
        for (alpha, format) in [(255, b"DXT1"), (100, b"DXT5")] {
            let picture =
                RgbaImage::from_fn(32, 16, |x, y| Rgba([x as u8 * 4, y as u8 * 4, 200, alpha]));
            let file = encode(picture.clone());
            assert_eq!(&file[84..88], format);
            assert!(
                decode(&file)
                    .unwrap()
                    .iter()
                    .zip(picture.iter())
                    .all(|(a, b)| a.abs_diff(*b) <= 16)
            );
        }
    }

    #[test]
    fn odd_sizes_become_powers_of_two_with_every_mipmap() {
        let file = encode(RgbaImage::from_pixel(15, 1, Rgba([9, 9, 9, 255])));
        assert_eq!(decode(&file).unwrap().dimensions(), (16, 4));
        assert_eq!((file[28], file.len()), (5, 128 + 8 * (4 + 2 + 1 + 1 + 1)));
    }
}
