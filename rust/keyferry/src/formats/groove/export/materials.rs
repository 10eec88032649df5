//! Puts the scene's materials into the MAT, beside what that already holds.

use std::collections::{HashMap, HashSet};

use image::RgbaImage;

use super::naming::{self, Names};
use super::pictures::PictureFiles;
use super::request::Request;
use super::target::Target;
use crate::diagnostic::{Diagnostics, Severity};
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{Library, Material, Palette};
use crate::formats::groove::codes::PALETTE;
use crate::formats::groove::extras::{EXTRAS, MaterialExtras, fingerprint};
use crate::formats::groove::guesses::PLAIN_COLOR_RANGE;
use crate::formats::groove::options::Game;
use crate::scene::{self, Alpha, MaterialId};
use crate::texture;

/// What a material of the scene looks like, in the games' terms.
struct Look<'a> {
    given: &'a scene::Material,
    /// sRGB, then opacity.
    color: [u8; 4],
    pixels: Option<RgbaImage>,
    /// The [`fingerprint`] of `pixels`.
    picture: Option<String>,
}

pub(super) struct Materials<'a> {
    request: &'a Request<'a>,
    target: &'a Target,
    /// Whether the scene was imported from the target.
    returns_home: bool,
    /// The game that colours are for, if anything tells.
    game: Option<Game>,
    /// `None` unless that game is Carmageddon 1.
    palette: Option<&'a Palette>,
    pub(super) names: Names,
    pub(super) pictures: PictureFiles<'a>,
    stored: HashMap<MaterialId, String>,
    has_painted: bool,
}

impl<'a> Materials<'a> {
    pub(super) fn new(request: &'a Request<'a>, target: &'a Target, returns_home: bool) -> Self {
        let game = request.game.or(request.options.palette.as_ref().map(|_| Game::C1));
        let palette = target.pictures.palette.as_ref().filter(|_| game == Some(Game::C1));
        let existing = target.assembly.materials.iter().map(|it| it.name.as_str());
        Self {
            request,
            target,
            returns_home,
            game,
            palette,
            names: Names::new(".MAT", existing, &target.earlier.materials),
            pictures: PictureFiles::new(target, palette),
            stored: HashMap::new(),
            has_painted: false,
        }
    }

    /// Stores a material the first time, and gives its name.
    pub(super) fn store(
        &mut self,
        id: MaterialId,
        library: &mut Library<Material>,
        log: &mut Diagnostics,
    ) -> String {
        if let Some(name) = self.stored.get(&id) {
            return name.clone();
        }
        let look = self.look_of(id, log);
        let extras: MaterialExtras = EXTRAS.load(&look.given.extras, &look.given.name, log);
        let known = match extras.flags {
            _ if extras.name.is_empty() => self.their_twin(&look, library),
            // It stood in for a missing material, of which only the name is kept.
            None => Some(extras.name),
            Some(flags) => self.store_imported(&look, &extras, flags as u32, library),
        };
        let name = known.unwrap_or_else(|| self.store_new(&look, library));
        self.stored.insert(id, name.clone());
        name
    }

    fn look_of(&self, id: MaterialId, log: &mut Diagnostics) -> Look<'a> {
        let scene = &self.request.scene;
        let given = &scene[id];
        let mut color = texture::srgb_color(given.color);
        if given.alpha != Alpha::Blend {
            color[3] = u8::MAX;
        }
        let pixels = given.texture.and_then(|image| texture::pixels(&scene[image], log));
        Look { given, color, picture: pixels.as_ref().map(fingerprint), pixels }
    }

    /// Someone else's material of this name.
    fn theirs<'l>(&self, name: &str, library: &'l Library<Material>) -> Option<&'l Material> {
        let existed = self.target.assembly.materials.get(name).is_some();
        library.get(name).filter(|it| existed && !self.target.earlier.materials.contains(&it.name))
    }

    /// The fingerprint of the picture that the target has for a material.
    fn picture_of(&self, material: &Material) -> Option<String> {
        let pixels = self.target.pictures.pixels(material.texture.as_ref()?).ok()?;
        Some(fingerprint(&pixels))
    }

    /// An import that has lost its extras still has its names. A namesake that looks different is
    /// another material.
    fn their_twin(&self, look: &Look<'_>, library: &Library<Material>) -> Option<String> {
        let theirs = self.theirs(&look.given.name, library)?;
        let shown = self.target.pictures.shown_color(theirs, self.game, look.picture.is_some());
        let same_picture = look.picture.is_none() || look.picture == self.picture_of(theirs);
        (same_picture && [shown, theirs.color].contains(&look.color)).then(|| theirs.name.clone())
    }

    /// Changes only what has been edited since the import. `None` if the name is taken by a
    /// material that has nothing to do with it.
    fn store_imported(
        &mut self,
        look: &Look<'_>,
        extras: &MaterialExtras,
        flags: u32,
        library: &mut Library<Material>,
    ) -> Option<String> {
        let theirs = self.theirs(&extras.name, library).cloned();
        if let Some(theirs) = theirs.as_ref().filter(|_| !self.returns_home) {
            let shown =
                self.target.pictures.shown_color(theirs, self.game, extras.picture.is_some());
            if (theirs.flags, shown, &theirs.texture) != (flags, extras.color, &extras.texture) {
                return None;
            }
        }
        self.names.keep(&extras.name);
        let is_recolored = (look.color, &look.picture) != (extras.color, &extras.picture);
        let is_new = theirs.is_none();
        let mut material = theirs.unwrap_or_else(|| {
            let mut imported = Material::named(extras.name.clone());
            imported.flags = flags;
            imported.texture.clone_from(&extras.texture);
            imported
        });
        if is_recolored || is_new {
            // A picture that was not found on import keeps its name.
            if extras.picture.is_some() {
                material.texture = None;
            }
            self.paint(&mut material, look);
        }
        if look.given.double_sided != (flags & Material::TWO_SIDED != 0) {
            material.set_flag(Material::TWO_SIDED, look.given.double_sided);
        }
        library.put(material);
        Some(extras.name.clone())
    }

    fn store_new(&mut self, look: &Look<'_>, library: &mut Library<Material>) -> String {
        let name = self.names.make(&naming::prefix(&self.target.earlier.name), &look.given.name);
        let mut material = Material::named(name.clone());
        material.set_flag(Material::TWO_SIDED, look.given.double_sided);
        material.set_flag(Material::LIT, !look.given.unlit);
        self.paint(&mut material, look);
        library.put(material);
        name
    }

    /// Gives a material its colour and its picture.
    fn paint(&mut self, material: &mut Material, look: &Look<'_>) {
        self.has_painted = true;
        material.color = look.color;
        if let Some(mut pixels) = look.pixels.clone() {
            let [red, green, blue, _] = look.color;
            texture::tint(
                &mut pixels,
                [red, green, blue, u8::MAX],
                look.given.alpha != Alpha::Opaque,
            );
            if let Alpha::Mask(cutoff) = look.given.alpha {
                for pixel in pixels.pixels_mut() {
                    pixel[3] = if pixel[3] < texture::byte(cutoff) { 0 } else { u8::MAX };
                }
            }
            if self.lacks_palette() {
                material.color[..3].copy_from_slice(&mean_color(&pixels));
            } else {
                material.color[..3].fill(u8::MAX);
                material.texture = Some(self.pictures.add(&look.given.name, pixels));
            }
        } else if let Some(palette) = self.palette {
            let [red, green, blue, _] = look.color;
            material.palette = [palette.nearest([red, green, blue]), PLAIN_COLOR_RANGE];
        }
    }

    fn lacks_palette(&self) -> bool {
        self.game == Some(Game::C1) && self.palette.is_none()
    }

    /// Says where the colours will not show.
    pub(super) fn report(&self, log: &mut Diagnostics) {
        let (message, severity) = match self.game {
            _ if !self.has_painted => return,
            None => (
                "the colours are for Carmageddon 2, and Carmageddon 1 will not show them",
                Severity::Note,
            ),
            _ if self.lacks_palette() => (
                "Carmageddon 1 will not show the colours and pictures, since its palette was not \
                 found",
                Severity::Warning,
            ),
            _ => return,
        };
        let action = "match them to the DRRENDER.PAL of your Carmageddon 1";
        log.push(PALETTE.with(message).severity(severity).advise(action, "palette", "FILE"));
    }

    /// Removes the materials of our earlier export that nothing uses any more.
    pub(super) fn sweep(&self, assembly: &mut Assembly) {
        let actors = &assembly.actors;
        let of_actors = actors.in_file_order().into_iter().flat_map(|id| &actors[id].material);
        let of_models = assembly.models.iter().flat_map(|model| &model.materials);
        let used: HashSet<&String> = of_models.chain(of_actors).collect();
        let earlier = &self.target.earlier.materials;
        assembly.materials.retain(|it| used.contains(&it.name) || !earlier.contains(&it.name));
    }
}

fn mean_color(pixels: &RgbaImage) -> [u8; 3] {
    let count = pixels.pixels().len() as u64;
    let sum = |channel: usize| pixels.pixels().map(|pixel| u64::from(pixel[channel])).sum::<u64>();
    [0, 1, 2].map(|channel| (sum(channel) / count) as u8)
}
