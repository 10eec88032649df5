//! Finds the pictures that a car or a race has loaded, and the palette of its game.
//!
//! A material names a picture, not a file. The games look the name up, in any letter case, among
//! all that they have loaded.

use std::collections::BTreeMap;

use bytes::Bytes;
use image::RgbaImage;

use super::binary::{Damage, Material, Palette, Pixelmap, twt};
use super::load::{Kind, refuse_damaged};
use super::options::Game;
use super::syntax::{GrooveFile, Host};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File, Resolver, folder_of, name_of, stem_of};
use crate::format::Context;
use crate::texture::{self, UNREADABLE_TEXTURE};

/// Where Carmageddon 2 looks for TIFFs, in the folder of a car or a race.
pub(super) const TIFF_FOLDER: &str = "TIFFRGB";
/// From the folder of the cars or the races of Carmageddon 1.
const PALETTE_PATH: &str = "../REG/PALETTES/DRRENDER.PAL";
/// Where a folder keeps pictures, and their extensions, the best quality first.
const SHELVES: [(&str, &str); 6] = [
    (TIFF_FOLDER, "tif"),
    ("", "p16"),
    ("PIX16", "pix"),
    ("", "pix"),
    ("PIX8", "pix"),
    ("", "p08"),
];

enum Picture {
    Tiff(Bytes),
    Pixelmap(Pixelmap),
}

/// The pictures around one text file.
#[derive(Default)]
pub(super) struct Pictures {
    /// By their names in lower case.
    by_name: BTreeMap<String, Picture>,
    pub(super) palette: Option<Palette>,
}

impl Pictures {
    /// `cx.path` is `file`, or the archive that holds it. `palette` is the user's option.
    pub(super) fn find(
        file: &GrooveFile,
        palette: Option<&str>,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut pictures = Self { palette: find_palette(palette, cx, log)?, ..Self::default() };
        let folder = folder_of(cx.path);
        pictures.add_folder(cx.files, folder, log);
        for listed in Kind::Pictures.listed_files(file, cx.files, folder) {
            pictures.add_pixelmaps(&listed, log);
        }
        let stem = stem_of(cx.path);
        let mut neighbours = vec![stem, cx.folder_name];
        // The races of one place share the pictures that go by their first four letters.
        neighbours.extend(stem.get(..4).filter(|_| matches!(file.host, Host::Race)));
        neighbours.dedup();
        for name in neighbours.into_iter().filter(|name| !name.is_empty()) {
            for place in [name.to_owned(), format!("../{name}")] {
                pictures.add_neighbour(cx.files, folder, &place, log);
            }
        }
        Ok(pictures)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The pixels of the picture that a material names, or why there are none.
    pub(super) fn pixels(&self, name: &str) -> Result<RgbaImage, String> {
        let name = name.to_lowercase();
        match self.by_name.get(&name).or_else(|| self.by_name.get(stem_of(&name))) {
            Some(Picture::Tiff(bytes)) => texture::decode(bytes),
            Some(Picture::Pixelmap(picture)) => Ok(picture.decode(self.palette.as_ref())?),
            None => Err("it was not found".to_owned()),
        }
    }

    /// The sRGB colour and the opacity of a material. One that shows a picture is white, and
    /// Carmageddon 1 takes the colour of the others from its palette.
    pub(super) fn shown_color(
        &self,
        material: &Material,
        game: Option<Game>,
        shows_picture: bool,
    ) -> [u8; 4] {
        let [base, range] = material.palette;
        let [red, green, blue] = match self.palette.as_ref().filter(|_| game == Some(Game::C1)) {
            _ if shows_picture => [u8::MAX; 3],
            Some(palette) => palette.color(base.saturating_add(range / 2)),
            None => return material.color,
        };
        [red, green, blue, material.color[3]]
    }

    /// Adds the folder and the archive at `place`, which is relative to `folder`.
    fn add_neighbour(
        &mut self,
        root: &dyn Resolver,
        folder: &str,
        place: &str,
        log: &mut Diagnostics,
    ) {
        let Some(path) = files::join(folder, place) else { return };
        self.add_folder(root, &files::respell(root, &path), log);
        if let Some(archive) = peek(root, folder, &format!("{place}.TWT")) {
            match twt::unpack(&archive.bytes) {
                Ok(packed) => self.add_folder(&packed, "", log),
                Err(damage) => warn_of_damage(&archive.path, &damage, log),
            }
        }
    }

    fn add_folder(&mut self, root: &dyn Resolver, folder: &str, log: &mut Diagnostics) {
        for (shelf, extension) in SHELVES {
            let Some(path) = files::join(folder, shelf) else { continue };
            for file in files_in(root, &files::respell(root, &path), extension) {
                if shelf == TIFF_FOLDER {
                    let name = stem_of(&file.path).to_lowercase();
                    self.by_name.entry(name).or_insert(Picture::Tiff(file.bytes));
                } else {
                    self.add_pixelmaps(&file, log);
                }
            }
        }
    }

    fn add_pixelmaps(&mut self, file: &File, log: &mut Diagnostics) {
        match Pixelmap::read_all(&file.bytes) {
            Ok(pictures) => {
                for picture in pictures {
                    let name = picture.name.to_lowercase();
                    self.by_name.entry(name).or_insert(Picture::Pixelmap(picture));
                }
            }
            Err(damage) => warn_of_damage(&file.path, &damage, log),
        }
    }
}

/// A file that need not exist, in any letter case. One outside the root counts as missing.
pub(super) fn peek(root: &dyn Resolver, folder: &str, reference: &str) -> Option<File> {
    files::find(root, folder, reference, &mut Diagnostics::default()).ok().flatten()
}

/// The files of one folder that have this extension, by name.
pub(super) fn files_in(root: &dyn Resolver, folder: &str, extension: &str) -> Vec<File> {
    let mut names = root.list(folder);
    names.retain(|name| {
        name.rsplit_once('.').is_some_and(|(_, own)| own.eq_ignore_ascii_case(extension))
    });
    names.sort();
    names.iter().filter_map(|name| peek(root, folder, name)).collect()
}

fn find_palette(
    option: Option<&str>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Option<Palette>, Refused> {
    let file = match option {
        Some(path) => {
            Some(File { path: path.to_owned(), bytes: cx.named_file("palette", path, log)? })
        }
        None => [name_of(PALETTE_PATH), PALETTE_PATH]
            .into_iter()
            .find_map(|reference| peek(cx.files, folder_of(cx.path), reference)),
    };
    let read = |file: File| {
        Palette::read(&file.bytes).map_err(|damage| refuse_damaged(&file.path, &damage, log))
    };
    file.map(read).transpose()
}

fn warn_of_damage(path: &str, damage: &Damage, log: &mut Diagnostics) {
    let problem = UNREADABLE_TEXTURE
        .with(format!("the pictures in {path:?} cannot be read: {damage}"))
        .help("restore it from a backup; until then its surfaces keep their plain colour");
    // A folder can be its own neighbour.
    if !log.as_slice().contains(&problem) {
        log.push(problem);
    }
}
