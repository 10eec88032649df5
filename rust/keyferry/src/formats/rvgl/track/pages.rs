//! Texture pages. A model has no texture of its own: it names one of the pages that the whole track
//! shares.

use std::collections::{BTreeSet, HashMap};

use image::{ImageFormat, Rgba, RgbaImage};

use super::mark::checksum;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::File;
use crate::format::{Context, Output};
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::codes::{TRACK_FULL, TRACK_NOTE, UNCONFIRMED};
use crate::scene::{Alpha, ImageId, Scene};
use crate::texture;

const MOST_PAGES: u8 = 64;
/// In pixels. A page is stored uncompressed, and this is 12 MB.
const LARGEST_SIDE: u32 = 2048;
/// The game draws pure black as a hole.
const HOLE: Rgba<u8> = Rgba([0, 0, 0, u8::MAX]);

/// `mytracka.bmp` to `mytrackz.bmp`; after that the first of two letters runs fastest.
pub(crate) fn page_name(cx: &Context<'_>, page: u8) -> String {
    let letters = [Some(page % 26), (page / 26).checked_sub(1)]
        .into_iter()
        .flatten()
        .map(|index| char::from(b'a' + index));
    format!("{}{}.bmp", super::name(cx), String::from_iter(letters))
}

/// A page's pixels, with its holes transparent.
pub(crate) fn decode_page(bytes: &[u8]) -> Result<RgbaImage, String> {
    let mut pixels = texture::decode(bytes)?;
    if texture::is_opaque(&pixels) {
        pixels.pixels_mut().filter(|pixel| **pixel == HOLE).for_each(|pixel| pixel[3] = 0);
    }
    Ok(pixels)
}

/// A square, power-of-two BMP that looks in the game as `pixels` do under `alpha`.
fn encode_page(pixels: RgbaImage, alpha: Alpha) -> bytes::Bytes {
    let side = pixels.width().max(pixels.height()).next_power_of_two().min(LARGEST_SIDE);
    let mut pixels = texture::resized(pixels, side, side);
    for pixel in pixels.pixels_mut() {
        let Rgba([red, green, blue, opacity]) = *pixel;
        let [red, green, blue] =
            if [red, green, blue] == [0; 3] { [1; 3] } else { [red, green, blue] };
        *pixel = match alpha {
            Alpha::Mask(cutoff) if f32::from(opacity) < cutoff * 255.0 => HOLE,
            Alpha::Blend => Rgba([red, green, blue, opacity]),
            _ => Rgba([red, green, blue, u8::MAX]),
        };
    }
    texture::encode(pixels, ImageFormat::Bmp)
}

/// The track's pages, and those that this export adds.
pub(crate) struct Pages {
    /// By number; a page that this export writes replaces the track's.
    files: Vec<Option<File>>,
    /// Pages of the earlier export that nothing needs so far.
    spare: BTreeSet<u8>,
    /// Pages that are ours: written now, or earlier and used again.
    ours: BTreeSet<u8>,
    assigned: HashMap<(ImageId, u32), Option<u8>>,
    outputs: Vec<Output>,
}

impl Pages {
    /// `released` are the checksums of what the export being replaced wrote, and `kept` the models
    /// that stay.
    pub(super) fn open<'a>(
        cx: &Context<'_>,
        released: &BTreeSet<u32>,
        kept: impl Iterator<Item = &'a str>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let files = (0..MOST_PAGES)
            .map(|page| super::find_winner(cx, "", &page_name(cx, page), log))
            .collect::<Result<Vec<_>, _>>()?;
        let is_spare = |page: &u8| {
            files[usize::from(*page)]
                .as_ref()
                .is_some_and(|file| released.contains(&checksum(&file.bytes)))
        };
        let mut spare: BTreeSet<u8> =
            (0..MOST_PAGES).filter(|_| !released.is_empty()).filter(is_spare).collect();
        let ours = spare.clone();
        for name in kept.filter(|_| !ours.is_empty()) {
            let file =
                cx.find(&super::model_path(name, "m"), &mut Diagnostics::default()).ok().flatten();
            let mesh = file.and_then(|file| Mesh::parse(&file.bytes).ok()).unwrap_or_default();
            spare.retain(|&page| {
                mesh.polygons.iter().all(|polygon| polygon.page != i16::from(page))
            });
        }
        Ok(Self { files, ours, spare, assigned: HashMap::new(), outputs: Vec::new() })
    }

    /// The page that shows an image, added if the track lacks it. `remembered` is the one it was
    /// imported from.
    pub(crate) fn page_of(
        &mut self,
        scene: &Scene,
        image: ImageId,
        alpha: Alpha,
        remembered: Option<u8>,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<u8>, Refused> {
        let treatment = match alpha {
            Alpha::Mask(cutoff) => cutoff.to_bits(),
            other => u32::MAX - u32::from(other == Alpha::Blend),
        };
        if let Some(&page) = self.assigned.get(&(image, treatment)) {
            return Ok(page);
        }
        let page = match texture::pixels(&scene[image], log) {
            None => None,
            Some(pixels) if remembered.is_some_and(|page| self.shows(page, &pixels)) => remembered,
            Some(pixels) => {
                if alpha == Alpha::Blend && !texture::is_opaque(&pixels) {
                    let doubt = UNCONFIRMED.with(format!(
                        "the texture {:?} is half transparent, and is written as a 32-bit page",
                        scene[image].name
                    ));
                    log.push(doubt.help(
                        "look at it in the game; a cut-out (alpha clip) material is the safe form",
                    ));
                }
                if pixels.width().max(pixels.height()) > LARGEST_SIDE {
                    let name = &scene[image].name;
                    log.push(TRACK_NOTE.with(format!(
                        "the texture {name:?} is scaled down to {LARGEST_SIDE} pixels a side"
                    )));
                }
                Some(self.add(encode_page(pixels, alpha), cx, log)?)
            }
        };
        self.spare.retain(|spare| Some(*spare) != page);
        self.assigned.insert((image, treatment), page);
        Ok(page)
    }

    fn shows(&self, page: u8, pixels: &RgbaImage) -> bool {
        self.files
            .get(usize::from(page))
            .and_then(Option::as_ref)
            .is_some_and(|file| decode_page(&file.bytes).as_ref() == Ok(pixels))
    }

    fn add(
        &mut self,
        bytes: bytes::Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<u8, Refused> {
        let first = |wanted: &dyn Fn(Option<&File>) -> bool| {
            (0..MOST_PAGES).find(|&page| wanted(self.files[usize::from(page)].as_ref()))
        };
        let alike = first(&|file| file.is_some_and(|file| file.bytes == bytes));
        let Some(page) =
            alike.or(self.spare.first().copied()).or_else(|| first(&|file| file.is_none()))
        else {
            let problem =
                TRACK_FULL.with(format!("the track already has all {MOST_PAGES} texture pages"));
            return Err(log.refuse(problem.help(
                "paint the model with pictures that the track has, or join its textures into one",
            )));
        };
        if alike.is_none() || self.spare.contains(&page) {
            let slot = &mut self.files[usize::from(page)];
            let path = slot
                .take()
                .map_or_else(|| super::path_of(cx, &page_name(cx, page)), |file| file.path);
            self.outputs.push(Output { replaces_ours: true, ..Output::new(&path, bytes.clone()) });
            *slot = Some(File { path, bytes });
            self.ours.insert(page);
        }
        Ok(page)
    }

    /// The checksums of those of `used` that are ours, or that `others` wrote. Spare pages count as
    /// used: deleting one would leave a gap, so it waits for the next export.
    pub(super) fn checksums(&self, used: &BTreeSet<u8>, others: &BTreeSet<u32>) -> BTreeSet<u32> {
        let sum = |page: &u8| {
            Some((*page, checksum(&self.files.get(usize::from(*page))?.as_ref()?.bytes)))
        };
        used.union(&self.spare)
            .filter_map(sum)
            .filter(|(page, sum)| self.ours.contains(page) || others.contains(sum))
            .map(|(_, sum)| sum)
            .collect()
    }

    pub(super) fn into_outputs(self) -> Vec<Output> {
        self.outputs
    }
}
