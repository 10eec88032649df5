//! Previews as PNG and GIF files. Each ends in a comment with a seal, so that the next preview can
//! replace it without keeping a copy.

use std::collections::HashMap;

use bytes::Bytes;
use color_quant::NeuQuant;
use image::{ImageFormat, RgbaImage};

use super::shot::{BACKGROUND, Shot};
use crate::diagnostic::Refused;
use crate::export::outputs::{Ownership, SEAL_BYTES, checksum, seal};
use crate::texture;

/// The chunk that ends a PNG takes this many bytes, and the checksum before it four more.
const PNG_END: usize = 12;
/// The end of a comment, and of the file.
const GIF_END: [u8; 2] = [0, 0x3B];
/// A GIF's palette has this many colours of the scene, then the background, then "as before".
const COLORS: usize = 254;
const BACKGROUND_INDEX: u8 = 254;
const UNCHANGED_INDEX: u8 = 255;
const FRAMES_FOR_PALETTE: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Png,
    Gif,
}

impl Kind {
    pub(super) fn of(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "png" => Some(Self::Png),
            "gif" => Some(Self::Gif),
            _ => None,
        }
    }

    pub(super) fn ownership(self, file: &[u8]) -> Ownership {
        let after_seal = if self == Self::Png { 4 + PNG_END } else { GIF_END.len() };
        let at = file.len().checked_sub(after_seal + SEAL_BYTES);
        at.and_then(|at| Ownership::of_seal(&file[..at + SEAL_BYTES], at))
            .unwrap_or(Ownership::Foreign)
    }
}

fn append_seal(file: &mut Vec<u8>) {
    let at = file.len();
    file.resize(at + SEAL_BYTES, 0);
    seal(file, at);
}

pub(super) fn png(picture: RgbaImage) -> Bytes {
    const KEYWORD: &[u8] = b"Comment\0";
    let mut file = Vec::from(texture::encode(picture, ImageFormat::Png));
    let end = file.split_off(file.len() - PNG_END);
    file.extend(((KEYWORD.len() + SEAL_BYTES) as u32).to_be_bytes());
    let chunk = file.len();
    file.extend([b"tEXt", KEYWORD].concat());
    append_seal(&mut file);
    file.extend(checksum(&file[chunk..]).to_be_bytes());
    file.extend(end);
    file.into()
}

/// `checkpoint` is called before each frame.
pub(super) fn gif(
    shot: &Shot<'_>,
    mut checkpoint: impl FnMut() -> Result<(), Refused>,
) -> Result<Bytes, Refused> {
    const CANNOT_FAIL: &str = "the frames fit the picture, and memory cannot fail to be written";
    let [width, height] = shot.camera.size.map(|side| side as u16);
    let mut palette = Palette::of(shot);
    let mut encoder =
        gif::Encoder::new(Vec::new(), width, height, &palette.bytes()).expect(CANNOT_FAIL);
    encoder.set_repeat(gif::Repeat::Infinite).expect(CANNOT_FAIL);
    let mut shown = vec![UNCHANGED_INDEX; usize::from(width) * usize::from(height)];
    for index in 0..shot.times.len() {
        checkpoint()?;
        // What stays as it was is left transparent, which packs far smaller.
        let change = |(pixel, shown): (&[u8], &mut u8)| {
            let color = palette.index_of([pixel[0], pixel[1], pixel[2]]);
            if std::mem::replace(shown, color) == color { UNCHANGED_INDEX } else { color }
        };
        let frame = gif::Frame {
            width,
            height,
            delay: shot.delay,
            dispose: gif::DisposalMethod::Keep,
            transparent: (index > 0).then_some(UNCHANGED_INDEX),
            buffer: shot.frame(index).chunks_exact(4).zip(&mut shown).map(change).collect(),
            ..gif::Frame::default()
        };
        encoder.write_frame(&frame).expect(CANNOT_FAIL);
    }
    let mut file = encoder.into_inner().expect(CANNOT_FAIL);
    file.pop();
    file.extend([0x21, gif::Extension::Comment as u8, SEAL_BYTES as u8]);
    append_seal(&mut file);
    file.extend(GIF_END);
    Ok(file.into())
}

/// One set of colours for all frames, so that nothing flickers.
struct Palette {
    quantizer: NeuQuant,
    known: HashMap<[u8; 3], u8>,
}

impl Palette {
    fn of(shot: &Shot<'_>) -> Self {
        // The quantizer learns from about this many pixels, and needs that many to settle.
        const LESSONS: usize = 60_000;
        let count = shot.times.len();
        let mut pixels = Vec::new();
        for index in (0..count).step_by(count.div_ceil(FRAMES_FOR_PALETTE)) {
            let frame = shot.frame(index);
            pixels.extend(frame.pixels().map(|pixel| pixel.0).filter(|it| it[..3] != BACKGROUND));
        }
        let step = (pixels.len() / LESSONS).max(1);
        let lessons: Vec<[u8; 4]> =
            pixels.into_iter().step_by(step).cycle().take(2 * LESSONS).collect();
        Self { quantizer: NeuQuant::new(1, COLORS, lessons.as_flattened()), known: HashMap::new() }
    }

    fn bytes(&self) -> Vec<u8> {
        [&self.quantizer.color_map_rgb()[..], &BACKGROUND, &BACKGROUND].concat()
    }

    fn index_of(&mut self, color @ [red, green, blue]: [u8; 3]) -> u8 {
        if color == BACKGROUND {
            return BACKGROUND_INDEX;
        }
        let nearest = || self.quantizer.index_of(&[red, green, blue, u8::MAX]) as u8;
        *self.known.entry(color).or_insert_with(nearest)
    }
}
