//! Writes pictures: TIFF for Carmageddon 2, and PIX through the user's palette for Carmageddon 1.

use std::collections::HashMap;

use bytes::Bytes;
use image::{ImageFormat, RgbaImage};

use super::edit::Edit;
use super::target::{Target, c1_folder};
use crate::export::outputs::{Outputs, Ownership, checksum};
use crate::files::{Resolver, name_of, stem_of};
use crate::formats::groove::binary::Palette;
use crate::formats::groove::guesses::{LONGEST_C1_STEM, PICTURE_SIDES};
use crate::formats::groove::load::Kind;
use crate::formats::groove::pictures::TIFF_FOLDER;
use crate::names::{UniqueNames, slug};
use crate::texture;

/// Carmageddon 2 cuts the name of a picture after this many characters.
const LONGEST_C2_STEM: usize = 15;

/// One picture of an export.
pub(super) struct PictureFile {
    /// From the text's folder.
    pub(super) reference: String,
    bytes: Bytes,
}

/// The pictures that the materials have asked for so far.
pub(super) struct PictureFiles<'a> {
    target: &'a Target,
    /// For Carmageddon 1; `None` writes TIFFs.
    palette: Option<&'a Palette>,
    stems: UniqueNames,
    /// The name of each picture, by the checksum of its pixels.
    names: HashMap<(u32, (u32, u32)), String>,
    pub(super) files: Vec<PictureFile>,
}

impl<'a> PictureFiles<'a> {
    pub(super) fn new(target: &'a Target, palette: Option<&'a Palette>) -> Self {
        let (stored, earlier) = (&target.stored, &target.earlier);
        let theirs = stored.materials.iter().filter(|it| !earlier.materials.contains(&it.name));
        let in_use = theirs.filter_map(|material| material.texture.as_deref());
        let on_disk = target.c1_picture_files.iter().map(String::as_str);
        let on_disk = on_disk.filter(|name| name.to_ascii_uppercase().ends_with(".PIX"));
        let is_ours = |name: &str| earlier.pictures.iter().any(|(path, _)| shows(path, name));
        let mut stems = UniqueNames::default();
        for name in in_use.chain(target.pictures.names()).chain(on_disk) {
            if !is_ours(name) {
                stems.reserve(stem_of(name));
            }
        }
        Self { target, palette, stems, names: HashMap::new(), files: Vec::new() }
    }

    /// Adds a picture that `label` describes, and returns the name by which materials find it.
    pub(super) fn add(&mut self, label: &str, pixels: RgbaImage) -> String {
        let key = (checksum(pixels.as_raw()), pixels.dimensions());
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let longest = if self.palette.is_some() { LONGEST_C1_STEM } else { LONGEST_C2_STEM };
        // The games hold all pictures under one set of names, so ours begin with the export's.
        let export = slug(&self.target.earlier.name, longest / 2);
        let wanted = format!("{export}_{}", slug(label, longest));
        let stem = self.stems.claim(&wanted, longest).to_ascii_uppercase();
        let pixels = texture::to_powers_of_two(pixels, PICTURE_SIDES);
        let (name, reference, bytes) = match self.palette {
            Some(palette) => {
                let name = format!("{stem}.PIX");
                let folder = c1_folder(Kind::Pictures, &self.target.path);
                let bytes = palette.write_picture(&name, &pixels).into();
                (name.clone(), format!("{folder}/{name}"), bytes)
            }
            None => {
                let reference = format!("{TIFF_FOLDER}/{stem}.TIF");
                (stem, reference, texture::encode(pixels, ImageFormat::Tiff))
            }
        };
        self.files.push(PictureFile { reference, bytes });
        self.names.insert(key, name.clone());
        name
    }
}

/// Whether our file at `path` holds the picture `name`.
fn shows(path: &str, name: &str) -> bool {
    stem_of(path).eq_ignore_ascii_case(stem_of(name))
}

/// Writes the pictures of an edit and removes those that no material shows any more. Returns all
/// that are ours now, for the marker.
pub(super) fn merge(
    target: &Target,
    edit: &Edit,
    root: &dyn Resolver,
    outputs: &mut Outputs<'_>,
) -> Vec<(String, u32)> {
    let earlier = &target.earlier.pictures;
    let mut ours = Vec::new();
    for PictureFile { reference, bytes } in &edit.pictures {
        let Some(path) = target.path_of(reference, root) else { continue };
        let recorded = earlier.iter().find(|(known, _)| known == reference).map(|(_, sum)| *sum);
        let mut sum = checksum(bytes);
        match (outputs.existing(&path), recorded) {
            (Some(theirs), Some(recorded)) if checksum(&theirs) != recorded => {
                outputs.leave(&path, theirs, sum != recorded);
                sum = recorded;
            }
            (Some(_), Some(_)) => outputs.replace(&path, bytes.clone(), Ownership::Untouched),
            (Some(_), None) => outputs.replace(&path, bytes.clone(), Ownership::Foreign),
            (None, _) => outputs.replace(&path, bytes.clone(), Ownership::Absent),
        }
        ours.push((reference.clone(), sum));
    }
    for (reference, sum) in earlier {
        let is_picture = [".TIF", ".PIX"].iter().any(|ending| name_of(reference).ends_with(ending));
        let is_renewed = edit.pictures.iter().any(|picture| picture.reference == *reference);
        let Some(path) = target.path_of(reference, root).filter(|_| is_picture && !is_renewed)
        else {
            continue;
        };
        let Some(old) = outputs.existing(&path) else { continue };
        let mut shown = edit.assembly.materials.iter().filter_map(|it| it.texture.as_deref());
        if shown.any(|name| shows(reference, name)) {
            ours.push((reference.clone(), *sum));
        } else {
            outputs.remove(&path, Ownership::of_sum(&old, *sum));
        }
    }
    ours
}
