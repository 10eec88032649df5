//! Which parts of which pages a track shows.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec2;

use super::sampling::numbers_after;
use crate::files::File;
use crate::format::Context;
use crate::formats::rvgl::binary::mesh::{ANIMATED_TEXTURE, Mesh};
use crate::formats::rvgl::binary::world::World;
use crate::formats::rvgl::track::listing::{self, Listing};
use crate::formats::rvgl::track::{self, model_path};

/// In `properties.txt`, the numbers from this one on are the game's own effect pages.
const FIRST_EFFECT_PAGE: u8 = 47;

/// For each page, the boxes around the UVs of all that shows it, as least and greatest corner.
#[derive(Debug, Default)]
pub(super) struct Usage(BTreeMap<u8, Vec<[Vec2; 2]>>);

impl Usage {
    /// Reads every world, every particle type, and every mesh that `stays`. `models` are names
    /// that the track is known to have, for a host that cannot list its files.
    pub(super) fn scan(
        cx: &Context<'_>,
        models: &BTreeSet<String>,
        stays: impl Fn(&File) -> bool,
    ) -> Self {
        let listing = Listing::new(cx);
        let mut paths: BTreeSet<String> =
            listing.entries().map(|(path, _)| path.to_owned()).collect();
        paths.extend(models.iter().map(|name| model_path(name, "m")));
        paths.insert(format!("{}.w", track::name(cx)));

        let mut usage = Self::default();
        for path in paths {
            let extension = path.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
            let file = || listing::read(&path, cx).filter(&stays).map(|file| file.bytes);
            match extension.as_deref() {
                Some("m" | "prm") => {
                    usage.add_meshes(file().and_then(|it| Mesh::parse(&it).ok()).as_slice());
                }
                Some("w") => {
                    usage.add_world(
                        &file().and_then(|it| World::parse(&it).ok()).unwrap_or_default(),
                    );
                }
                _ => {}
            }
        }
        for file in listing.copies("properties.txt", cx) {
            for numbers in numbers_after("TexturePage", &file.bytes) {
                if let [page @ ..FIRST_EFFECT_PAGE, ..] = numbers[..] {
                    usage.add_whole(page);
                }
            }
        }
        usage
    }

    pub(super) fn add_whole(&mut self, page: u8) {
        self.add(page.into(), &[[0.0; 2], [1.0; 2]]);
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = u8> {
        self.0.keys().copied()
    }

    pub(super) fn has(&self, page: u8) -> bool {
        self.0.contains_key(&page)
    }

    /// Whether anything shows a part of this box of a page.
    pub(super) fn touches(&self, page: u8, [min, max]: [Vec2; 2]) -> bool {
        let mut boxes = self.0.get(&page).into_iter().flatten();
        boxes.any(|[low, high]| low.cmple(max).all() && high.cmpge(min).all())
    }

    fn add_world(&mut self, world: &World) {
        self.add_meshes(&world.meshes);
        for frame in world.animations.iter().flatten() {
            self.add(frame.page, &frame.uvs);
        }
    }

    fn add_meshes(&mut self, meshes: &[Mesh]) {
        for polygon in meshes.iter().flat_map(|mesh| &mesh.polygons) {
            if polygon.flags & ANIMATED_TEXTURE == 0 {
                self.add(polygon.page, &polygon.uvs[..polygon.corner_count()]);
            }
        }
    }

    fn add(&mut self, page: i16, uvs: &[[f32; 2]]) {
        let Some(page) = u8::try_from(page).ok().filter(|&page| page < super::MOST_PAGES) else {
            return;
        };
        let clamped = uvs.iter().map(|&uv| Vec2::from(uv).max(Vec2::ZERO).min(Vec2::ONE));
        let around = clamped.fold([Vec2::ONE, Vec2::ZERO], |[a, b], uv| [a.min(uv), b.max(uv)]);
        self.0.entry(page).or_default().push(around);
    }
}
