//! Pictures as the DDS files that a material's layers name.

use std::collections::HashMap;

use bytes::Bytes;
use image::Rgba;

use crate::diagnostic::Diagnostics;
use crate::files::stem_of;
use crate::formats::m3::model::Slot;
use crate::limits;
use crate::names::{UniqueNames, distinct_slug, slug};
use crate::scene::{ImageId, Scene};
use crate::texture;
use crate::texture::dds::{self, Compression};

/// Where the game looks for textures, from the root of a map or mod.
const FOLDER: &str = "Assets/Textures";

/// A DDS file.
pub(super) struct Texture {
    /// In the game, and from the model's folder on disk.
    pub(super) path: String,
    pub(super) bytes: Bytes,
    pub(super) has_alpha: bool,
}

/// What is done to a picture on its way into the game.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Treatment {
    /// A layer has a texture or a colour, where glTF multiplies the two. The tint is sRGB.
    Tinted {
        tint: [u8; 3],
        keeps_alpha: bool,
    },
    NormalMap,
}

/// The textures that the materials have asked for so far.
pub(super) struct Textures<'a> {
    pub(super) files: Vec<Texture>,
    scene: &'a Scene,
    /// All models of a mod share the folder, so each file's name starts with this.
    model: String,
    /// Places in `files`; `None` for a picture that cannot be decoded.
    known: HashMap<(ImageId, Treatment), Option<usize>>,
    names: UniqueNames,
}

impl<'a> Textures<'a> {
    pub(super) fn new(scene: &'a Scene, model_path: &str) -> Self {
        let model = distinct_slug(stem_of(model_path), 40);
        Self {
            files: Vec::new(),
            scene,
            model,
            known: HashMap::new(),
            names: UniqueNames::default(),
        }
    }

    /// The file for a picture, which is first used in `slot`.
    pub(super) fn of(
        &mut self,
        image: ImageId,
        treatment: Treatment,
        slot: Slot,
        log: &mut Diagnostics,
    ) -> Option<&Texture> {
        if !self.known.contains_key(&(image, treatment)) {
            let file = self.encode(image, treatment, slot, log);
            self.known.insert((image, treatment), file.as_ref().map(|_| self.files.len()));
            self.files.extend(file);
        }
        self.known[&(image, treatment)].map(|place| &self.files[place])
    }

    fn encode(
        &mut self,
        image: ImageId,
        treatment: Treatment,
        slot: Slot,
        log: &mut Diagnostics,
    ) -> Option<Texture> {
        let image = &self.scene[image];
        let mut pixels = texture::pixels(image, log)?;
        match treatment {
            Treatment::Tinted { tint: [red, green, blue], keeps_alpha } => {
                texture::tint(&mut pixels, [red, green, blue, u8::MAX], keeps_alpha);
            }
            // The game keeps X in alpha, and its green points down the picture.
            Treatment::NormalMap => pixels
                .pixels_mut()
                .for_each(|pixel| *pixel = Rgba([u8::MAX, u8::MAX - pixel[1], 0, pixel[0]])),
        }
        let has_alpha = treatment == Treatment::NormalMap || !texture::is_opaque(&pixels);
        let compression = if has_alpha { Compression::Dxt5 } else { Compression::Dxt1 };
        let bytes = dds::encode(pixels, compression, 4..=limits::IMAGE_SIDE);

        let own = match stem_of(&image.name) {
            "" => slot.name().to_owned(),
            name => slug(name, 80),
        };
        let prefix = format!("{}_", self.model);
        let wish = if own.starts_with(&prefix) { own } else { prefix + &own };
        let path = format!("{FOLDER}/{}.dds", self.names.claim(&wish, 100));
        Some(Texture { path, bytes, has_alpha })
    }
}
