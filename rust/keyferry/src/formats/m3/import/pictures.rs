//! Finds the textures that a model names, and turns them into what glTF means by each.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use image::{ImageFormat, Rgba, RgbaImage};

use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, stem_of};
use crate::format::Context;
use crate::formats::m3::codes::TEXTURE_ELSEWHERE;
use crate::formats::m3::model::Layer;
use crate::scene::{Image, ImageId, Scene};
use crate::texture;
use crate::wording::counted;

/// A path is looked for with at most this many of its last parts.
const DEEPEST_PATH: usize = 8;

/// A texture, and what a layer takes from it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Sample {
    path: String,
    only_channel: Option<usize>,
    inverted: bool,
}

impl Sample {
    pub(super) fn color(layer: &Layer) -> Self {
        Self {
            path: layer.texture.clone(),
            only_channel: layer.only_channel(),
            inverted: layer.inverted,
        }
    }

    pub(super) fn opacity(layer: &Layer) -> Self {
        Self { only_channel: Some(layer.opacity_channel()), ..Self::color(layer) }
    }

    fn is_whole(&self) -> bool {
        self.only_channel.is_none() && !self.inverted
    }
}

/// How a picture of the scene is made from the game's textures.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    /// With the texture's own alpha.
    Color(Sample),
    /// With the alpha of another texture. White or opaque where there is none.
    WithOpacity {
        color: Option<Sample>,
        opacity: Option<Sample>,
    },
    NormalMap(String),
}

pub(super) struct Pictures<'a> {
    cx: &'a Context<'a>,
    /// By game path.
    found: HashMap<String, Bytes>,
    elsewhere: BTreeSet<String>,
    made: HashMap<Recipe, Option<ImageId>>,
}

impl<'a> Pictures<'a> {
    pub(super) fn new(cx: &'a Context<'a>) -> Self {
        Self { cx, found: HashMap::new(), elsewhere: BTreeSet::new(), made: HashMap::new() }
    }

    /// Whether a texture is at hand.
    pub(super) fn has(&mut self, path: &str, log: &mut Diagnostics) -> Result<bool, Refused> {
        if !self.found.contains_key(path) && !self.elsewhere.contains(path) {
            match self.find(path, log)? {
                Some(bytes) => _ = self.found.insert(path.to_owned(), bytes),
                None => _ = self.elsewhere.insert(path.to_owned()),
            }
        }
        Ok(self.found.contains_key(path))
    }

    /// A game path starts at the root of a mod, which may be any folder from the model's up to the
    /// job's root. Mods get repacked, so the path is also tried without its first folders.
    fn find(&self, path: &str, log: &mut Diagnostics) -> Result<Option<Bytes>, Refused> {
        let lower = path.to_lowercase();
        if ![".dds", ".tga", ".png", ".jpg"].iter().any(|end| lower.ends_with(end)) {
            return Ok(None);
        }
        let parts: Vec<&str> = path.split(['/', '\\']).collect();
        let above = |folder: &&'a str| (!folder.is_empty()).then(|| files::folder_of(folder));
        for start in parts.len().saturating_sub(DEEPEST_PATH)..parts.len() {
            let reference = parts[start..].join("/");
            // A game path is no reference to this disk: one that would leave the root is not here.
            let folders = std::iter::successors(Some(files::folder_of(self.cx.path)), above);
            for folder in folders.filter(|folder| files::join(folder, &reference).is_some()) {
                if let Some(file) = files::find(self.cx.files, folder, &reference, log)? {
                    return Ok(Some(file.bytes));
                }
            }
        }
        Ok(None)
    }

    /// The picture of a recipe whose textures are all at hand; `None` if one cannot be decoded.
    pub(super) fn make(
        &mut self,
        recipe: Recipe,
        scene: &mut Scene,
        log: &mut Diagnostics,
    ) -> Option<ImageId> {
        if let Some(&known) = self.made.get(&recipe) {
            return known;
        }
        let image = self.image(&recipe, log).map(|image| scene.add_image(image));
        self.made.insert(recipe, image);
        image
    }

    fn image(&self, recipe: &Recipe, log: &mut Diagnostics) -> Option<Image> {
        let (path, pixels) = match recipe {
            Recipe::Color(sample) if sample.is_whole() => return Some(self.file(&sample.path)),
            Recipe::Color(sample) => (&sample.path, self.pixels(sample, log)?),
            Recipe::NormalMap(path) => (path, normal_map(texture::pixels(&self.file(path), log)?)),
            Recipe::WithOpacity { color, opacity } => {
                let mut plane = |sample: &Option<Sample>| match sample {
                    Some(sample) => self.pixels(sample, log),
                    None => Some(RgbaImage::from_pixel(1, 1, Rgba([u8::MAX; 4]))),
                };
                let pixels = with_opacity(plane(color)?, plane(opacity)?);
                (&color.as_ref().or(opacity.as_ref())?.path, pixels)
            }
        };
        Some(Image { bytes: texture::encode(pixels, ImageFormat::Png), ..self.file(path) })
    }

    fn file(&self, path: &str) -> Image {
        Image { name: stem_of(path).to_owned(), bytes: self.found[path].clone() }
    }

    fn pixels(&self, sample: &Sample, log: &mut Diagnostics) -> Option<RgbaImage> {
        let mut pixels = texture::pixels(&self.file(&sample.path), log)?;
        for pixel in pixels.pixels_mut() {
            if let Some(channel) = sample.only_channel {
                *pixel = Rgba([pixel[channel], pixel[channel], pixel[channel], u8::MAX]);
            }
            if sample.inverted {
                image::Pixel::invert(pixel);
            }
        }
        Some(pixels)
    }

    pub(super) fn report_missing(&self, model: &str, log: &mut Diagnostics) {
        if let Some(first) = self.elsewhere.first() {
            let textures = counted(self.elsewhere.len(), "texture");
            let problem = TEXTURE_ELSEWHERE
                .with(format!("{textures} of {model:?} could not be found, such as {first:?}"))
                .help("the references are kept; to see the pictures, put them beside the model");
            log.push(problem.advise("give the folder of the mod", "root", "DIR"));
        }
    }
}

/// The game keeps X in alpha, and its green points down the picture.
fn normal_map(mut pixels: RgbaImage) -> RgbaImage {
    for pixel in pixels.pixels_mut() {
        *pixel = Rgba([pixel[3], u8::MAX - pixel[1], 0, u8::MAX]);
    }
    texture::rebuild_normal_z(&mut pixels);
    pixels
}

/// `color` with the grey of `opacity` for its alpha, at the size of the larger.
fn with_opacity(color: RgbaImage, opacity: RgbaImage) -> RgbaImage {
    let (width, height) =
        (color.width().max(opacity.width()), color.height().max(opacity.height()));
    let mut color = texture::resized(color, width, height);
    for (pixel, grey) in color.pixels_mut().zip(texture::resized(opacity, width, height).pixels()) {
        pixel[3] = grey[0];
    }
    color
}
