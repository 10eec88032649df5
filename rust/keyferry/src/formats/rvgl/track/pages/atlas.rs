//! A page of ours: a square PNG that holds several pictures, and says where they lie.
//!
//! The list is a text chunk after the PNG's header, which ends with a checksum of the rest of the
//! file. So later exports can fill the page up and clear it out, and can tell when somebody has
//! painted on it.

use std::collections::HashMap;
use std::fmt::Write;

use bytes::{Buf, BufMut, Bytes};
use glam::{UVec2, Vec2};
use image::{ImageFormat, Rgba, RgbaImage};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::export::outputs::checksum;
use crate::texture;

/// In pixels. The game holds such a page in 16 MB.
pub(crate) const LARGEST_SIDE: u32 = 2048;
/// The game makes its own mipmaps, in which neighbours bleed. So each picture's edge is repeated
/// outward by this many pixels, on a grid of as many.
pub(crate) const PADDING: u32 = 4;
/// Anything but black, which would eat holes into the edges of far pictures.
const BACKGROUND: Rgba<u8> = Rgba([128, 128, 128, u8::MAX]);
const WHITE: Rgba<u8> = Rgba([u8::MAX; 4]);

/// The signature and the header chunk, which every PNG starts with.
const PNG_HEAD_SIZE: usize = 33;
const CHUNK_OPENING: &[u8] = b"tEXtKeyferry\0";

/// A picture as the game is to show it: with black for a hole, and nowhere else.
pub(crate) struct Picture {
    pub(crate) pixels: RgbaImage,
    /// Whether it has alpha. Such pictures get pages apart, since the game may treat black
    /// differently there.
    pub(crate) is_blended: bool,
    /// Whether it is a page by itself, which makes it a square of a power of two.
    pub(crate) fills_page: bool,
}

impl Picture {
    pub(super) fn hash(&self) -> u64 {
        let seed = u64::from(self.pixels.width()) << 1 | u64::from(self.fills_page);
        xxh3_64_with_seed(&self.pixels, seed)
    }

    pub(super) fn size(&self) -> UVec2 {
        self.pixels.dimensions().into()
    }
}

/// Where one picture lies, in pixels and without its padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub(super) hash: u64,
    corner: UVec2,
    size: UVec2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Atlas {
    pub(super) side: u32,
    pub(super) is_blended: bool,
    pub(super) cells: Vec<Cell>,
}

impl Atlas {
    /// A page that only keeps the place of a number.
    pub(super) const BLANK: Self = Self { side: 1, is_blended: false, cells: Vec::new() };

    /// A page of the first release, which does not say what it holds.
    pub(super) const UNLISTED: Self = Self { side: 0, is_blended: false, cells: Vec::new() };

    /// `None` unless the file is exactly as we wrote it.
    pub(super) fn parse(file: &[u8]) -> Option<Self> {
        let length = file.get(PNG_HEAD_SIZE..PNG_HEAD_SIZE + 4)?.get_u32() as usize;
        let (chunk, rest) = file[PNG_HEAD_SIZE + 4..].split_at_checked(length.checked_add(8)?)?;
        let text = str::from_utf8(chunk[..length + 4].strip_prefix(CHUNK_OPENING)?).ok()?;
        let (list, sum) = text.rsplit_once('\n')?;
        if sum != seal(list, rest) {
            return None;
        }
        let mut lines = list.lines();
        let is_blended = lines.next()? == "blended";
        let side = (&file[16..]).get_u32();
        let cells = lines.map(|line| Cell::parse(line, side)).collect::<Option<_>>()?;
        (side <= LARGEST_SIDE).then_some(Self { side, is_blended, cells })
    }

    /// The file. A cell whose hash is not among the `pictures` stays as the `old` page has it.
    pub(super) fn to_bytes(
        &self,
        pictures: &HashMap<u64, RgbaImage>,
        old: Option<&RgbaImage>,
    ) -> Bytes {
        let old = old.filter(|old| old.dimensions() == (self.side, self.side));
        // White is what the game shows for a page that is missing.
        let fill = if self.cells.is_empty() { WHITE } else { BACKGROUND };
        let mut page = RgbaImage::from_pixel(self.side, self.side, fill);
        let mut list = if self.is_blended { "blended" } else { "keyed" }.to_owned();
        for cell in &self.cells {
            match (pictures.get(&cell.hash), old) {
                (Some(picture), _) => cell.paint(picture, &mut page),
                (None, Some(old)) => cell.copy(old, &mut page),
                (None, None) => cell.paint(&RgbaImage::from_pixel(1, 1, WHITE), &mut page),
            }
            let Cell { hash, corner, size } = cell;
            _ = write!(list, "\n{hash:016x} {} {} {} {}", corner.x, corner.y, size.x, size.y);
        }
        let png = texture::encode(page, ImageFormat::Png);
        let (head, rest) = png.split_at(PNG_HEAD_SIZE);
        let chunk = [CHUNK_OPENING, list.as_bytes(), b"\n", seal(&list, rest).as_bytes()].concat();
        let mut file = head.to_vec();
        file.put_u32(chunk.len() as u32 - 4);
        file.put_slice(&chunk);
        file.put_u32(checksum(&chunk));
        file.put_slice(rest);
        file.into()
    }

    /// Whether it holds pictures with padding, as opposed to one that fills it.
    pub(super) fn is_shared(&self) -> bool {
        self.cells.iter().any(|cell| cell.size.x < self.side)
    }

    /// The cells that these UVs lie on. `None` if one lies on no cell.
    pub(super) fn cells_under(&self, uvs: &[Vec2]) -> Option<Vec<Cell>> {
        let holds = |cell: &Cell, uv: Vec2| {
            let [min, max] = cell.uvs(self.side);
            uv.clamp(min, max).distance(uv) * (self.side as f32) < 1.0
        };
        let is_covered = uvs.iter().all(|&uv| self.cells.iter().any(|cell| holds(cell, uv)));
        let under = self.cells.iter().filter(|cell| uvs.iter().any(|&uv| holds(cell, uv)));
        (is_covered && !uvs.is_empty()).then(|| under.copied().collect())
    }

    /// Gives a picture the topmost, then leftmost place that has room for it.
    pub(super) fn insert(&mut self, hash: u64, size: UVec2) -> Option<Cell> {
        let corner = match self.cells.is_empty() && size == UVec2::splat(self.side) {
            true => UVec2::ZERO,
            false => self.room_for(padded(size))? + PADDING,
        };
        let cell = Cell { hash, corner, size };
        self.cells.push(cell);
        Some(cell)
    }

    fn room_for(&self, size: UVec2) -> Option<UVec2> {
        let mut taken: Vec<[UVec2; 2]> = self.cells.iter().map(Cell::extent).collect();
        taken.sort_by_key(|[min, _]| min.x);
        let mut tops: Vec<u32> = taken.iter().map(|[_, max]| max.y).chain([0]).collect();
        tops.sort_unstable();
        tops.dedup();
        tops.into_iter().filter(|top| top + size.y <= self.side).find_map(|top| {
            let mut left = 0;
            for [min, max] in taken.iter().filter(|[a, b]| a.y < top + size.y && top < b.y) {
                if min.x < left + size.x {
                    left = left.max(max.x);
                }
            }
            (left + size.x <= self.side).then_some(UVec2::new(left, top))
        })
    }
}

impl Cell {
    fn parse(line: &str, side: u32) -> Option<Self> {
        let mut words = line.split(' ');
        let hash = u64::from_str_radix(words.next()?, 16).ok()?;
        let mut number = || words.next()?.parse::<u16>().ok().map(u32::from);
        let corner = UVec2::new(number()?, number()?);
        let size = UVec2::new(number()?, number()?);
        let fits = size.min_element() > 0 && (corner + size).max_element() <= side;
        fits.then_some(Self { hash, corner, size })
    }

    /// Its least and greatest UV on a page of this side.
    pub(super) fn uvs(&self, side: u32) -> [Vec2; 2] {
        [self.corner, self.corner + self.size].map(|corner| corner.as_vec2() / side as f32)
    }

    /// Its picture, taken from the page.
    pub(super) fn cut_from(&self, page: &RgbaImage) -> RgbaImage {
        let Self { corner, size, .. } = *self;
        image::imageops::crop_imm(page, corner.x, corner.y, size.x, size.y).to_image()
    }

    /// The least corner and the end of it with its padding.
    fn extent(&self) -> [UVec2; 2] {
        let min = self.corner.saturating_sub(UVec2::splat(PADDING));
        [min, min + padded(self.size)]
    }

    /// Copies it with its padding between two pages of one size.
    fn copy(&self, from: &RgbaImage, to: &mut RgbaImage) {
        let [min, end] = self.extent();
        let end = end.min(from.dimensions().into());
        let byte_at = |x: u32, y: u32| 4 * (y * from.width() + x) as usize;
        let to: &mut [u8] = to;
        for y in min.y..end.y {
            let row = byte_at(min.x, y)..byte_at(end.x, y);
            to[row.clone()].copy_from_slice(&from.as_raw()[row]);
        }
    }

    fn paint(&self, picture: &RgbaImage, page: &mut RgbaImage) {
        let [min, end] = self.extent();
        let end = end.min(page.dimensions().into());
        let (width, height) = picture.dimensions();
        for y in min.y..end.y {
            let row = y.saturating_sub(self.corner.y).min(height - 1);
            for x in min.x..end.x {
                page[(x, y)] = picture[(x.saturating_sub(self.corner.x).min(width - 1), row)];
            }
        }
    }
}

fn padded(size: UVec2) -> UVec2 {
    size.map(|length| length.next_multiple_of(PADDING) + 2 * PADDING)
}

fn seal(list: &str, rest_of_file: &[u8]) -> String {
    format!("{:08x}", checksum(list.as_bytes()) ^ checksum(rest_of_file))
}
