//! Texture pages. A model has no texture of its own: it names one of the pages that the whole track
//! shares.
//!
//! Exports share their pages too. A picture stays on its [`atlas`] for as long as a mesh in the
//! track shows it, so no mark has to say whose it is.

mod atlas;
mod sampling;
mod usage;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::Vec2;
use image::{Rgba, RgbaImage};

use self::atlas::Atlas;
pub(crate) use self::atlas::{LARGEST_SIDE, PADDING, Picture};
pub(crate) use self::sampling::Sampling;
use self::usage::Usage;
use super::listing::Listing;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership, checksum};
use crate::files::{self, File};
use crate::format::{Budget, Context};
use crate::formats::rvgl::animation::{Assets, Kind};
use crate::formats::rvgl::codes::{TRACK_CONFLICT, TRACK_FULL, TRACK_NOTE};
use crate::texture;

pub(crate) const MOST_PAGES: u8 = 64;
/// From this page on, which is `k`, the game stops loading at the first one that is missing.
const FIRST_WITHOUT_GAPS: u8 = 10;
/// Of a shared page, in pixels. An export writes each page that it adds to anew, so pages are kept
/// small for as long as the numbers last.
const SMALLEST_SIDE: u32 = 512;
/// With each this many shared pages in the track, the smallest side doubles.
const PAGES_OF_A_SIDE: usize = 8;
/// Every shared page but the first has room for this many pictures like its first in a row.
const PICTURES_ACROSS: u32 = 3;

/// `mytracka.bmp` to `mytrackz.bmp`; after that the first of two letters runs fastest.
pub(crate) fn page_name(cx: &Context<'_>, page: u8) -> String {
    let letters = [Some(page % 26), (page / 26).checked_sub(1)];
    let letters = letters.into_iter().flatten().map(|index| char::from(b'a' + index));
    format!("{}{}.bmp", super::name(cx), String::from_iter(letters))
}

/// Whether the game draws nothing for this pixel of a keyed page.
pub(crate) fn is_hole(Rgba([red, green, blue, alpha]): Rgba<u8>) -> bool {
    alpha == 0 || [red, green, blue] == [0; 3]
}

/// Whether the game would draw two pictures of one size the same.
fn look_alike(first: &RgbaImage, second: &RgbaImage) -> bool {
    first.pixels().zip(second.pixels()).all(|(&a, &b)| a == b || is_hole(a) && is_hole(b))
}

/// Where a picture lies in the track.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub(crate) page: u8,
    /// Its least and greatest UV.
    pub(crate) uvs: [Vec2; 2],
}

/// A number that has a picture.
#[derive(Default)]
struct Page {
    /// The copy that the forward race shows.
    file: Option<File>,
    /// What that holds, if it is ours to change.
    found: Option<Atlas>,
    /// What it is to hold, if it is ours to change.
    planned: Option<Atlas>,
}

/// The track's pages, and what this export does to them.
pub(crate) struct Pages {
    pages: BTreeMap<u8, Page>,
    sampling: BTreeMap<u8, Sampling>,
    /// The checksums of what the exports being replaced wrote.
    released: BTreeSet<u32>,
    /// The lower-case names of the models that stay, and of those that only these exports use.
    kept: BTreeSet<String>,
    spare: BTreeSet<String>,
    /// Pages that this export shows as they are.
    pinned: BTreeSet<u8>,
    /// This export's pictures by their hash.
    pictures: HashMap<u64, RgbaImage>,
}

impl Pages {
    /// `released` are the checksums of what the exports being replaced or removed wrote. `spare`
    /// are the assets of their blocks, and `kept` those of the others, for each animation file.
    pub(super) fn open(
        cx: &Context<'_>,
        released: &BTreeSet<u32>,
        spare: &[Assets],
        kept: &[Assets],
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let listing = Listing::new(cx);
        let mut copies: HashMap<String, usize> = HashMap::new();
        for (_, name) in listing.entries().filter(|(_, name)| is_page_file(name)) {
            *copies.entry(files::stem_of(&name).to_owned()).or_default() += 1;
        }
        let mut pages = BTreeMap::new();
        for number in 0..MOST_PAGES {
            let name = page_name(cx, number);
            let copies = copies.get(files::stem_of(&name.to_lowercase())).copied().unwrap_or(0);
            if copies == 0 && !listing.is_empty() {
                continue;
            }
            let file = super::find_winner(cx, "", &name, log)?;
            if copies == 0 && file.is_none() {
                continue;
            }
            // Somebody's mipmaps or second copy of our page would not follow a change to it.
            let only = file.as_ref().filter(|_| copies <= 1);
            let found = only.and_then(|file| {
                // The first release wrote a page for each picture, and listed it in the mark.
                let is_released = || released.contains(&checksum(&file.bytes));
                Atlas::parse(&file.bytes).or_else(|| is_released().then_some(Atlas::UNLISTED))
            });
            pages.insert(number, Page { file, planned: found.clone(), found });
        }
        Ok(Self {
            pages,
            sampling: Sampling::of_track(cx),
            released: released.clone(),
            kept: model_names(kept),
            spare: &model_names(spare) - &model_names(kept),
            pinned: BTreeSet::new(),
            pictures: HashMap::new(),
        })
    }

    pub(crate) fn has(&self, page: u8) -> bool {
        self.pages.contains_key(&page)
    }

    pub(crate) fn sampling(&self, page: u8) -> Sampling {
        self.sampling.get(&page).copied().unwrap_or_default()
    }

    /// The track's page that is this very picture. One of ours counts only if it is the
    /// `remembered` one, which the picture was imported from. Other exports may have changed that
    /// since, so only its parts under `uvs` are compared.
    pub(crate) fn showing(
        &self,
        pixels: &RgbaImage,
        remembered: Option<u8>,
        uvs: &[Vec2],
    ) -> Option<u8> {
        let shows = |number: &u8| {
            let Some(Page { file: Some(file), found, .. }) = self.pages.get(number) else {
                return false;
            };
            let has_size = texture::size(&file.bytes) == Some(pixels.dimensions());
            let Some(page) = has_size.then(|| texture::decode(&file.bytes).ok()).flatten() else {
                return false;
            };
            match found.as_ref().and_then(|atlas| atlas.cells_under(uvs)) {
                Some(cells) => {
                    cells.iter().all(|it| look_alike(&it.cut_from(&page), &it.cut_from(pixels)))
                }
                None => look_alike(&page, pixels),
            }
        };
        let theirs = self.pages.iter().filter(|(_, page)| page.found.is_none());
        remembered.into_iter().chain(theirs.map(|(&number, _)| number)).find(shows)
    }

    /// Keeps a page as it is, since this export shows it.
    pub(crate) fn pin(&mut self, page: u8) {
        self.pinned.insert(page);
    }

    /// Finds room for all of an export's pictures, once.
    pub(crate) fn place(
        &mut self,
        pictures: Vec<Picture>,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Spot>, Refused> {
        if pictures.is_empty() {
            return Ok(Vec::new());
        }
        let hashes: Vec<u64> = pictures.iter().map(Picture::hash).collect();
        let usage = self.usage(cx, |file| !self.is_going(file));
        self.clear(&usage, &hashes);

        let mut order: Vec<(u64, &Picture)> = hashes.iter().copied().zip(&pictures).collect();
        order.sort_by_key(|(_, picture)| Reverse((picture.size().y, picture.size().x)));
        for (done, &(hash, picture)) in order.iter().enumerate() {
            if self.spot_of(hash).is_some() || self.squeeze_in(hash, picture) {
                continue;
            }
            let Some(number) = self.free_number(&usage) else {
                let message =
                    format!("the track has no free texture page left of its {MOST_PAGES}");
                let help = "use smaller pictures, which share a page, or those that the track has";
                let full = Budget { used: usize::from(MOST_PAGES) + 1, ..self.budget() };
                return Err(log.refuse(TRACK_FULL.with(message).help(help).budgets(vec![full])));
            };
            self.pages.entry(number).or_default().planned = Some(self.new_atlas(&order[done..]));
        }
        let spots = hashes.iter().filter_map(|&hash| self.spot_of(hash)).collect();
        let pixels = pictures.into_iter().map(|picture| picture.pixels);
        self.pictures.extend(hashes.into_iter().zip(pixels));
        Ok(spots)
    }

    /// For a mark: the checksums of those `used` pages that the first release wrote for the exports
    /// being replaced or for `others`. Nothing else tells that they are ours.
    pub(super) fn checksums(&self, used: &BTreeSet<u8>, others: &BTreeSet<u32>) -> BTreeSet<u32> {
        let files =
            used.intersection(&self.pinned).filter_map(|it| self.pages.get(it)?.file.as_ref());
        let sums = files.map(|file| checksum(&file.bytes));
        sums.filter(|sum| self.released.contains(sum) || others.contains(sum)).collect()
    }

    /// How many numbers have a picture.
    pub(crate) fn budget(&self) -> Budget {
        Budget { name: "pages".to_owned(), used: self.pages.len(), limit: MOST_PAGES.into() }
    }

    /// Writes and removes pages, once `outputs` hold the meshes as they will be.
    pub(super) fn finish(
        &mut self,
        outputs: &mut Outputs<'_>,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) {
        if self.pages.values().all(|page| page.planned.is_none()) {
            return;
        }
        let usage = self.usage(&Context { files: outputs, ..*cx }, |_| true);
        self.clear(&usage, &[]);
        self.warn_of_abandoned(&usage, cx, log);
        self.close_gaps(&usage, cx, log);

        for number in Vec::from_iter(self.pages.keys().rev().copied()) {
            let page = &self.pages[&number];
            let Some(atlas) = &page.planned else { continue };
            let (path, old) = match &page.file {
                Some(file) => (file.path.clone(), Ownership::Untouched),
                None => (super::path_of(cx, &page_name(cx, number)), Ownership::Absent),
            };
            let is_empty = *atlas == Atlas::BLANK || self.is_vacant(number, &usage);
            let is_in_use = atlas.cells.iter().any(|cell| self.pictures.contains_key(&cell.hash));
            // The later pages have been seen to already, so one that is still there stays.
            let holds_place = number + 1 >= FIRST_WITHOUT_GAPS && self.has(number + 1);
            if is_empty && holds_place {
                outputs.replace(&path, self.file_of(&Atlas::BLANK, None), old);
            } else if is_empty {
                outputs.remove(&path, old);
                self.pages.remove(&number);
            } else if page.planned != page.found {
                outputs.replace(&path, self.file_of(atlas, page.file.as_ref()), old);
            } else if let Some(file) = page.file.as_ref().filter(|_| is_in_use) {
                // It does not change, but is one of the export's files.
                outputs.replace(&path, file.bytes.clone(), old);
            }
        }
    }

    /// Whether a file is a mesh of ours that this export replaces.
    fn is_going(&self, file: &File) -> bool {
        let name = files::name_of(&file.path).to_lowercase();
        name.strip_suffix(".m").is_some_and(|stem| self.spare.contains(stem))
            && self.released.contains(&checksum(&file.bytes))
    }

    fn usage(&self, cx: &Context<'_>, stays: impl Fn(&File) -> bool) -> Usage {
        let mut usage = Usage::scan(cx, &self.kept, stays);
        for &page in &self.pinned {
            usage.add_whole(page);
        }
        usage
    }

    /// Takes the pictures off our pages that nothing shows and that are not `wanted`.
    fn clear(&mut self, usage: &Usage, wanted: &[u64]) {
        for (&number, page) in &mut self.pages {
            if let Some(Atlas { side, cells, .. }) = &mut page.planned {
                cells
                    .retain(|it| wanted.contains(&it.hash) || usage.touches(number, it.uvs(*side)));
            }
        }
    }

    fn atlases(&self) -> impl Iterator<Item = (u8, &Atlas)> {
        self.pages.iter().filter_map(|(&number, page)| Some((number, page.planned.as_ref()?)))
    }

    fn spot_of(&self, hash: u64) -> Option<Spot> {
        self.atlases().find_map(|(page, atlas)| {
            let cell = atlas.cells.iter().find(|cell| cell.hash == hash)?;
            Some(Spot { page, uvs: cell.uvs(atlas.side) })
        })
    }

    /// Puts a picture on a page that has others, if there is room.
    fn squeeze_in(&mut self, hash: u64, picture: &Picture) -> bool {
        let atlases = self.pages.values_mut().filter_map(|page| page.planned.as_mut());
        let mut alike =
            atlases.filter(|it| !it.cells.is_empty() && it.is_blended == picture.is_blended);
        !picture.fills_page && alike.any(|atlas| atlas.insert(hash, picture.size()).is_some())
    }

    /// A page with the first of `waiting` on it, and with room for the rest if any page has.
    fn new_atlas(&self, waiting: &[(u64, &Picture)]) -> Atlas {
        let (hash, first) = waiting[0];
        let empty = |side| Atlas { side, is_blended: first.is_blended, cells: Vec::new() };
        let holds_all = |side: &u32| {
            let mut trial = empty(*side);
            let alike = waiting.iter().filter(|(_, it)| it.is_blended == first.is_blended);
            let mut homeless =
                alike.filter(|(hash, it)| !it.fills_page && self.spot_of(*hash).is_none());
            homeless.all(|(hash, it)| trial.insert(*hash, it.size()).is_some())
        };
        let shared = self.atlases().filter(|(_, atlas)| atlas.is_shared()).count();
        let across = if shared == 0 { 1 } else { PICTURES_ACROSS };
        let least = across * (first.size().max_element() + 2 * PADDING);
        let mut sides = (shared / PAGES_OF_A_SIDE..)
            .map(|doublings| SMALLEST_SIDE << doublings)
            .take_while(|&side| side < LARGEST_SIDE)
            .filter(|&side| side >= least);
        let mut atlas = match first.fills_page {
            true => empty(first.size().x),
            false => empty(sides.find(holds_all).unwrap_or(LARGEST_SIDE)),
        };
        atlas.insert(hash, first.size());
        atlas
    }

    /// Whether a page of ours holds nothing, and nothing names it.
    fn is_vacant(&self, number: u8, usage: &Usage) -> bool {
        let atlas = self.pages.get(&number).and_then(|page| page.planned.as_ref());
        atlas.is_some_and(|atlas| atlas.cells.is_empty()) && !usage.has(number)
    }

    fn free_number(&self, usage: &Usage) -> Option<u8> {
        // The game's stock objects lie outside the track and may show any of its first pages, so a
        // gap among those is never filled.
        let named = self.pages.keys().copied().chain(usage.pages());
        let after_last = named.max().map_or(0, |last| last + 1).min(FIRST_WITHOUT_GAPS);
        let is_unused =
            |number: u8| number >= after_last && !self.has(number) && !usage.has(number);
        (0..MOST_PAGES)
            .filter(|number| !self.sampling.contains_key(number))
            .find(|&number| self.is_vacant(number, usage) || is_unused(number))
    }

    /// Plans a blank page for each missing one that would keep the game from loading ours.
    fn close_gaps(&mut self, usage: &Usage, cx: &Context<'_>, log: &mut Diagnostics) {
        let filled = self.atlases().filter(|(_, atlas)| !atlas.cells.is_empty());
        let last = filled.map(|(number, _)| number).max().unwrap_or(0);
        for number in FIRST_WITHOUT_GAPS..last {
            if self.has(number) {
                continue;
            }
            self.pages.entry(number).or_default().planned = Some(Atlas::BLANK);
            if usage.has(number) {
                log.push(TRACK_NOTE.with(format!(
                    "the track shows {} but lacks it, so a white one is added: the game loads no \
                     page after a missing one",
                    page_name(cx, number)
                )));
            }
        }
    }

    /// Warns of pages that the earlier export showed, that have been painted on since, and that
    /// nothing shows any more.
    fn warn_of_abandoned(&self, usage: &Usage, cx: &Context<'_>, log: &mut Diagnostics) {
        let unshown =
            |&(&number, page): &(&u8, &Page)| page.planned.is_none() && !usage.has(number);
        if self.pictures.is_empty() || !self.pages.iter().any(|page| unshown(&page)) {
            return;
        }
        let before = Usage::scan(cx, &self.spare, |file| self.is_going(file));
        for (&number, _) in self.pages.iter().filter(unshown).filter(|(it, _)| before.has(**it)) {
            let name = page_name(cx, number);
            let message =
                format!("{name} stays as you have it, but this export no longer shows it");
            log.push(TRACK_CONFLICT.with(message).help("paint on the model's own picture instead"));
        }
    }

    /// Pictures that are not this export's come from the `old` file.
    fn file_of(&self, atlas: &Atlas, old: Option<&File>) -> bytes::Bytes {
        let is_needed = atlas.cells.iter().any(|cell| !self.pictures.contains_key(&cell.hash));
        let old = old.filter(|_| is_needed).and_then(|file| texture::decode(&file.bytes).ok());
        atlas.to_bytes(&self.pictures, old.as_ref())
    }
}

/// Whether a lower-case name is that of a page, or of a larger or smaller copy of one.
fn is_page_file(name: &str) -> bool {
    matches!(name.as_bytes(), [.., b'.', b'b', b'm', b'a'..=b'z'])
}

fn model_names(all: &[Assets]) -> BTreeSet<String> {
    all.iter().flat_map(|assets| super::names(assets, Kind::Model)).map(str::to_lowercase).collect()
}
