//! Materials as plain surfaces, and their pictures as DDS files.

use std::collections::HashMap;

use super::files::Texture;
use crate::diagnostic::Diagnostics;
use crate::files::stem_of;
use crate::format::Context;
use crate::formats::m3::extras::{EXTRAS, MaterialExtras};
use crate::formats::m3::model::Surface;
use crate::names::{UniqueNames, distinct_slug, slug};
use crate::scene::{Alpha, ImageId, Material, MaterialId, Scene};
use crate::texture::{self, byte, dds};

/// Where the game looks for textures, from the root of a map or mod.
const TEXTURE_FOLDER: &str = "Assets/Textures";

/// The surfaces that the meshes have asked for so far.
pub(super) struct Palette<'a> {
    pub(super) surfaces: Vec<Surface>,
    pub(super) textures: Vec<Texture>,
    scene: &'a Scene,
    cx: &'a Context<'a>,
    of_material: HashMap<Option<MaterialId>, usize>,
    /// The game path of each picture, by its tint and whether its alpha counts; `None` if it is
    /// unreadable.
    paths: HashMap<(ImageId, [u8; 4], bool), Option<String>>,
    names: UniqueNames,
}

impl<'a> Palette<'a> {
    pub(super) fn new(scene: &'a Scene, cx: &'a Context<'a>) -> Self {
        let (surfaces, textures, of_material, paths, names) = Default::default();
        Self { surfaces, textures, scene, cx, of_material, paths, names }
    }

    pub(super) fn surface_of(
        &mut self,
        material: Option<MaterialId>,
        log: &mut Diagnostics,
    ) -> usize {
        if let Some(&known) = self.of_material.get(&material) {
            return known;
        }
        let surface =
            self.surface(material.map_or(&Material::default(), |id| &self.scene[id]), log);
        self.surfaces.push(surface);
        *self.of_material.entry(material).or_insert(self.surfaces.len() - 1)
    }

    fn surface(&mut self, material: &Material, log: &mut Diagnostics) -> Surface {
        let name = if material.name.is_empty() {
            format!("Material {}", self.surfaces.len())
        } else {
            material.name.clone()
        };
        let stored: MaterialExtras = EXTRAS.load(&material.extras, &name, log);
        let color = texture::srgb_color(material.color);
        let picture = material
            .texture
            .and_then(|image| self.texture(image, color, material.alpha != Alpha::Opaque, log));
        Surface {
            name,
            texture: picture.unwrap_or(stored.texture),
            color,
            blend: if material.alpha == Alpha::Blend { stored.blend.max(1).into() } else { 0 },
            cutout: if let Alpha::Mask(cutoff) = material.alpha { byte(cutoff) } else { 0 },
            two_sided: material.double_sided,
            unshaded: material.unlit,
        }
    }

    /// Writes a picture, and returns its path in the game.
    fn texture(
        &mut self,
        image: ImageId,
        tint: [u8; 4],
        has_alpha: bool,
        log: &mut Diagnostics,
    ) -> Option<String> {
        let Self { scene, cx, paths, names, textures, .. } = self;
        let write = || {
            let mut pixels = texture::pixels(&scene[image], log)?;
            texture::tint(&mut pixels, tint, has_alpha);
            // All models of a mod share the folder, so the model's name comes first.
            let (model, picture) =
                (distinct_slug(stem_of(cx.path), 40), stem_of(&scene[image].name));
            let own = slug(if picture.is_empty() { "diffuse" } else { picture }, 80);
            let wish =
                if own.starts_with(&format!("{model}_")) { own } else { format!("{model}_{own}") };
            let path = format!("{TEXTURE_FOLDER}/{}.dds", names.claim(&wish, 100));
            textures.push(Texture { path: path.clone(), bytes: dds::encode(pixels) });
            Some(path)
        };
        paths.entry((image, tint, has_alpha)).or_insert_with(write).clone()
    }
}
