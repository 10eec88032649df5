//! Pictures and palettes: `.PIX`, `.PAL`, `.P16` and `.P08` are all this format.

use std::collections::HashMap;

use bytes::{BufMut, Bytes};
use image::{Rgba, RgbaImage};

use super::{Damage, END, Reader, header, put_chunk, put_name};
use crate::limits;

const FILE_KIND: u32 = 2;
const PICTURE: u32 = 0x03;
const C2_PICTURE: u32 = 0x3D;
const PIXELS: u32 = 0x21;
const USE_PALETTE: u32 = 0x22;

const INDEXED: u8 = 3;
const RGB_555: u8 = 4;
const RGB_565: u8 = 5;
const RGB_888: u8 = 6;
const XRGB_8888: u8 = 7;
const ARGB_8888: u8 = 8;
const ARGB_4444: u8 = 18;

/// The palette entry that is not drawn.
const HOLE: u8 = 0;

/// A picture as its file holds it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pixelmap {
    pub(crate) name: String,
    kind: u8,
    width: u16,
    height: u16,
    pixel_bytes: usize,
    /// Big-endian, top row first.
    pixels: Bytes,
    palette: Option<Palette>,
}

impl Pixelmap {
    /// Every picture of a file.
    pub(crate) fn read_all(bytes: &Bytes) -> Result<Vec<Self>, Damage> {
        let mut reader = Reader::open(bytes, FILE_KIND)?;
        let mut done = Vec::new();
        // A picture, and above it its palette.
        let mut open: Vec<Self> = Vec::new();
        while !reader.is_done() {
            let (id, length) = reader.chunk()?;
            match (id, &mut open[..]) {
                (PICTURE | C2_PICTURE, [] | [_]) => open.push(Self::read_header(id, &mut reader)?),
                (PIXELS, [.., picture]) => picture.read_pixels(&mut reader)?,
                (USE_PALETTE, [picture, palette]) => {
                    picture.palette = Palette::of(palette);
                    open.pop();
                }
                (END, [] | [_]) => done.extend(open.pop()),
                (PICTURE | C2_PICTURE | PIXELS | USE_PALETTE | END, _) => {
                    return Err(reader.damage("the parts of a picture are out of order"));
                }
                _ => _ = reader.take(length)?,
            }
        }
        if open.is_empty() { Ok(done) } else { Err(reader.damage("it is cut short")) }
    }

    fn read_header(id: u32, reader: &mut Reader<'_>) -> Result<Self, Damage> {
        let [kind] = reader.array()?;
        let _row_bytes = reader.u16()?;
        let width = reader.u16()?;
        let height = reader.u16()?;
        let _origin_and_mipmaps = reader.take(if id == C2_PICTURE { 6 } else { 4 })?;
        Ok(Self { name: reader.name()?, kind, width, height, ..Self::default() })
    }

    fn read_pixels(&mut self, reader: &mut Reader<'_>) -> Result<(), Damage> {
        let count = reader.u32()? as usize;
        self.pixel_bytes = reader.u32()? as usize;
        let start = reader.offset;
        reader.take(count.saturating_mul(self.pixel_bytes))?;
        self.pixels = reader.since(start);
        Ok(())
    }

    /// Its colours, or why it has none. The games ignore a picture's own palette, so theirs wins.
    pub(crate) fn decode(&self, palette: Option<&Palette>) -> Result<RgbaImage, &'static str> {
        let (width, height) = (usize::from(self.width), usize::from(self.height));
        if width.min(height) == 0 || width.max(height) > limits::IMAGE_SIDE as usize {
            return Err("its size is absurd");
        }
        let row_bytes = self.pixels.len() / height;
        if !(1..=4).contains(&self.pixel_bytes) || row_bytes < width * self.pixel_bytes {
            return Err("it has too few pixels");
        }
        let palette = palette.or(self.palette.as_ref());
        let mut colors = Vec::with_capacity(4 * width * height);
        for row in self.pixels.chunks_exact(row_bytes).take(height) {
            for pixel in row.chunks_exact(self.pixel_bytes).take(width) {
                let bits = pixel.iter().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
                colors.extend(self.color_of(bits, palette)?);
            }
        }
        Ok(RgbaImage::from_raw(width as u32, height as u32, colors).expect("each pixel was added"))
    }

    fn color_of(&self, bits: u32, palette: Option<&Palette>) -> Result<[u8; 4], &'static str> {
        let channel = |shift: u32, width: u32| {
            let most = (1 << width) - 1;
            (((bits >> shift & most) * 255 + most / 2) / most) as u8
        };
        Ok(match self.kind {
            INDEXED => {
                let [red, green, blue] = palette.ok_or("it needs a palette")?.color(bits as u8);
                [red, green, blue, if bits as u8 == HOLE { 0 } else { u8::MAX }]
            }
            RGB_555 => [channel(10, 5), channel(5, 5), channel(0, 5), u8::MAX],
            RGB_565 => [channel(11, 5), channel(5, 6), channel(0, 5), u8::MAX],
            RGB_888 | XRGB_8888 => [channel(16, 8), channel(8, 8), channel(0, 8), u8::MAX],
            ARGB_8888 => [channel(16, 8), channel(8, 8), channel(0, 8), channel(24, 8)],
            ARGB_4444 => [channel(8, 4), channel(4, 4), channel(0, 4), channel(12, 4)],
            _ => return Err("its kind of pixel is unknown"),
        })
    }
}

/// The 256 colours that 8-bit pictures choose from.
#[derive(Clone, Debug)]
pub(crate) struct Palette(Vec<[u8; 3]>);

impl Palette {
    pub(crate) fn read(bytes: &Bytes) -> Result<Self, Damage> {
        let palette = Pixelmap::read_all(bytes)?.first().and_then(Self::of);
        palette.ok_or(Damage { offset: 0, cause: "it has no palette of 256 colours" })
    }

    fn of(picture: &Pixelmap) -> Option<Self> {
        let (entries, _) = picture.pixels.as_chunks::<4>();
        let colors = entries.iter().map(|&[_, red, green, blue]| [red, green, blue]);
        (picture.kind == XRGB_8888 && entries.len() == 256).then(|| Self(colors.collect()))
    }

    pub(crate) fn color(&self, index: u8) -> [u8; 3] {
        self.0[usize::from(index)]
    }

    /// The entry that looks most like an sRGB colour. It is never the hole.
    pub(crate) fn nearest(&self, color: [u8; 3]) -> u8 {
        let distance = |&index: &u8| -> u32 {
            let channels = self.color(index).into_iter().zip(color);
            channels.map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
        };
        (HOLE + 1..=u8::MAX).min_by_key(distance).expect("the range is not empty")
    }

    /// A file of one 8-bit picture, in the form of Carmageddon 1. What is mostly clear is a hole.
    pub(crate) fn write_picture(&self, name: &str, pixels: &RgbaImage) -> Vec<u8> {
        let mut known = HashMap::new();
        let mut index_of = |&Rgba([red, green, blue, alpha]): &Rgba<u8>| {
            let color = [red, green, blue];
            if alpha < 128 {
                HOLE
            } else {
                *known.entry(color).or_insert_with(|| self.nearest(color))
            }
        };
        let (width, height) = pixels.dimensions();
        let mut out = header(FILE_KIND);
        put_chunk(&mut out, PICTURE, |out| {
            out.put_u8(INDEXED);
            for word in [width, width, height, 0, 0] {
                out.put_u16(word as u16);
            }
            put_name(out, name);
        });
        put_chunk(&mut out, PIXELS, |out| {
            out.put_u32(width * height);
            out.put_u32(1);
            out.extend(pixels.pixels().map(&mut index_of));
        });
        put_chunk(&mut out, END, |_| {});
        out
    }
}
