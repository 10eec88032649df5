//! DDS files. Every kind is read; they are written as games load them: block-compressed, with a
//! full chain of mipmaps.

use std::io::Cursor;
use std::ops::RangeInclusive;

use bytes::Bytes;
use image::RgbaImage;
use rayon::prelude::*;
use texpresso::{Algorithm, Format, Params};

use super::{rebuild_normal_z, resized, to_powers_of_two};
use crate::limits;

pub(crate) const SIGNATURE: &[u8; 4] = b"DDS ";

/// Pixels along a compressed block.
const BLOCK: u32 = 4;

/// The largest picture of a file. A file of two channels is a normal map, and gets its third.
pub(super) fn decode(bytes: &[u8]) -> Result<RgbaImage, String> {
    // Many tools fill in the header carelessly, and games do not mind.
    let options = dds::header::ParseOptions::new_permissive(Some(bytes.len() as u64));
    let decoder = dds::Decoder::new_with_options(Cursor::new(bytes), &options)
        .map_err(|error| error.to_string())?;
    let (size, format) = (decoder.main_size(), decoder.format());
    if size.is_empty() || size.width.max(size.height) > limits::IMAGE_SIDE {
        let (width, height, most) = (size.width, size.height, limits::IMAGE_SIDE);
        return Err(format!("it is {width} by {height} pixels, and a side must be 1 to {most}"));
    }
    let data = decoder.into_reader();
    let read_as = |format: dds::Format| {
        let mut pixels = RgbaImage::new(size.width, size.height);
        let view = dds::ImageViewMut::new(&mut pixels, size, dds::ColorFormat::RGBA_U8)
            .expect("the buffer was made for this size");
        let outcome = dds::decode(&mut data.clone(), view, format, &dds::DecodeOptions::default());
        outcome.map(|()| pixels).map_err(|error| error.to_string())
    };
    let mut pixels = read_as(format)?;
    match format {
        dds::Format::BC5_UNORM | dds::Format::BC5_SNORM => rebuild_normal_z(&mut pixels),
        // The crate gives some blocks of DXT5 the three colours and black that only DXT1 has. DXT3
        // stores its colours as DXT5 does, and is read rightly.
        dds::Format::BC3_UNORM => {
            let colors = read_as(dds::Format::BC2_UNORM)?;
            for (pixel, color) in pixels.pixels_mut().zip(colors.pixels()) {
                pixel.0[..3].copy_from_slice(&color.0[..3]);
            }
        }
        _ => {}
    }
    Ok(pixels)
}

/// How the pixels of a file are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Compression {
    /// Colour alone; give it opaque pixels.
    Dxt1,
    /// Colour and alpha.
    Dxt5,
    /// Red and green alone, for normal maps.
    Bc5,
}

/// Encodes with rows in their order. Each side is resampled to the nearest power of two within
/// `sides`, since that is all older engines take.
pub(crate) fn encode(
    pixels: RgbaImage,
    compression: Compression,
    sides: RangeInclusive<u32>,
) -> Bytes {
    let pixels = to_powers_of_two(pixels, sides);
    let (width, height) = pixels.dimensions();
    let (format, name) = match compression {
        Compression::Dxt1 => (Format::Bc1, b"DXT1"),
        Compression::Dxt5 => (Format::Bc3, b"DXT5"),
        Compression::Bc5 => (Format::Bc5, b"ATI2"),
    };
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

fn header(width: u32, height: u32, levels: u32, top_bytes: usize, format: &[u8; 4]) -> Vec<u8> {
    /// Says that the caps, height, width, pixel format, mipmap count and linear size are filled in.
    const FIELDS: u32 = 0xA_1007;
    /// Transport Fever 3 may take a texture with another depth for missing.
    const DEPTH: u32 = 1;
    const NAMED_FORMAT: u32 = 0x4;
    const TEXTURE_WITH_MIPMAPS: u32 = 0x40_1008;
    let mut words = [0; 32];
    words[..8].copy_from_slice(&[
        u32::from_le_bytes(*SIGNATURE),
        124,
        FIELDS,
        height,
        width,
        top_bytes as u32,
        DEPTH,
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

    use super::*;

    #[test]
    fn another_decoder_sees_the_same_picture() {
        let kinds = [(255, Compression::Dxt1, b"DXT1"), (100, Compression::Dxt5, b"DXT5")];
        for (alpha, compression, format) in kinds {
            let picture =
                RgbaImage::from_fn(32, 16, |x, y| Rgba([x as u8 * 4, y as u8 * 4, 200, alpha]));
            let file = encode(picture.clone(), compression, 4..=4096);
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
    fn a_normal_map_of_two_channels_gets_its_third_back() {
        let tilted = RgbaImage::from_pixel(4, 4, Rgba([204, 128, 0, 255]));
        let read = decode(&encode(tilted, Compression::Bc5, 16..=4096)).unwrap();
        assert_eq!((read.dimensions(), read[(3, 9)].0), ((16, 16), [204, 128, 229, 255]));
    }

    #[test]
    fn odd_sizes_become_powers_of_two_with_every_mipmap() {
        let grey = RgbaImage::from_pixel(15, 1, Rgba([9, 9, 9, 255]));
        let file = encode(grey, Compression::Dxt1, 4..=4096);
        assert_eq!(decode(&file).unwrap().dimensions(), (16, 4));
        assert_eq!((file[28], file.len()), (5, 128 + 8 * (4 + 2 + 1 + 1 + 1)));
    }
}
