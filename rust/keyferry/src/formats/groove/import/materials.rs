//! The materials of a MAT as a scene holds them, with their pictures.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use image::{ImageFormat, RgbaImage};

use crate::diagnostic::{Diagnostics, Severity};
use crate::formats::groove::binary::{self, Library};
use crate::formats::groove::codes::PLACEHOLDER;
use crate::formats::groove::extras::{EXTRAS, MaterialExtras, PLACEHOLDER_MATERIAL, fingerprint};
use crate::formats::groove::options::Game;
use crate::formats::groove::pictures::Pictures;
use crate::scene::{Alpha, Image, ImageId, Material, MaterialId, Scene};
use crate::texture::{self, UNREADABLE_TEXTURE, linear_from_srgb};
use crate::wording::counted;

const PLACEHOLDER_COLOR: [f32; 4] = [1.0, 0.25, 0.0, 1.0];

/// A picture that has joined the scene.
#[derive(Clone)]
struct Added {
    image: ImageId,
    alpha: Alpha,
    fingerprint: String,
}

/// Makes each material and each picture once.
pub(super) struct Materials<'a> {
    library: &'a Library<binary::Material>,
    pictures: &'a Pictures,
    game: Option<Game>,
    /// By their names in lower case.
    materials: HashMap<String, MaterialId>,
    images: BTreeMap<String, Result<Added, String>>,
    missing: BTreeSet<String>,
}

impl<'a> Materials<'a> {
    pub(super) fn new(
        library: &'a Library<binary::Material>,
        pictures: &'a Pictures,
        game: Option<Game>,
    ) -> Self {
        Self {
            library,
            pictures,
            game,
            materials: HashMap::new(),
            images: BTreeMap::new(),
            missing: BTreeSet::new(),
        }
    }

    pub(super) fn of(&mut self, name: &str, scene: &mut Scene) -> MaterialId {
        if let Some(&known) = self.materials.get(&name.to_ascii_lowercase()) {
            return known;
        }
        let material = match self.library.get(name) {
            Some(stored) => self.convert(name, stored, scene),
            None if name == PLACEHOLDER_MATERIAL => {
                Material { color: PLACEHOLDER_COLOR, ..Material::default() }
            }
            None => {
                self.missing.insert(name.to_owned());
                let extras = MaterialExtras { name: name.to_owned(), ..MaterialExtras::default() };
                Material { extras: EXTRAS.store(&extras), ..Material::default() }
            }
        };
        let id = scene.add_material(Material { name: name.to_owned(), ..material });
        self.materials.insert(name.to_ascii_lowercase(), id);
        id
    }

    fn convert(&mut self, name: &str, stored: &binary::Material, scene: &mut Scene) -> Material {
        let picture = stored.texture.as_deref().and_then(|name| self.picture(name, scene));
        let color = self.pictures.shown_color(stored, self.game, picture.is_some());
        let extras = MaterialExtras {
            name: name.to_owned(),
            flags: Some(stored.flags as i32),
            color,
            texture: stored.texture.clone(),
            picture: picture.as_ref().map(|it| it.fingerprint.clone()),
        };
        let [red, green, blue, _] = color.map(linear_from_srgb);
        let opacity = color[3];
        let of_picture = picture.as_ref().map_or(Alpha::Opaque, |it| it.alpha);
        Material {
            color: [red, green, blue, f32::from(opacity) / 255.0],
            texture: picture.map(|it| it.image),
            alpha: if opacity == u8::MAX { of_picture } else { Alpha::Blend },
            double_sided: stored.flags & binary::Material::TWO_SIDED != 0,
            extras: EXTRAS.store(&extras),
            ..Material::default()
        }
    }

    fn picture(&mut self, name: &str, scene: &mut Scene) -> Option<Added> {
        let add = |pixels: RgbaImage| Added {
            alpha: alpha_of(&pixels),
            fingerprint: fingerprint(&pixels),
            image: scene.add_image(Image {
                name: name.to_owned(),
                bytes: texture::encode(pixels, ImageFormat::Png),
            }),
        };
        let added = self.images.entry(name.to_lowercase());
        added.or_insert_with(|| self.pictures.pixels(name).map(add)).clone().ok()
    }

    pub(super) fn report(&self, log: &mut Diagnostics) {
        if let Some(first) = self.missing.first() {
            let materials = counted(self.missing.len(), "material");
            let problem = PLACEHOLDER.with(format!(
                "white stands in for {materials} that no MAT has, such as {first:?}"
            ));
            log.push(problem.help("put the MAT beside the ACT").advise("name it", "mat", "FILE"));
        }
        let failed =
            |(name, added): (_, &'_ Result<Added, String>)| Some((name, added.clone().err()?));
        let failures: Vec<(&String, String)> = self.images.iter().filter_map(failed).collect();
        if let Some((first, cause)) = failures.first() {
            let pictures = counted(failures.len(), "picture");
            let message = format!("{pictures} cannot be shown, such as {first:?}: {cause}");
            // The names are kept, so an export loses nothing by it.
            let problem = UNREADABLE_TEXTURE
                .with(message)
                .severity(Severity::Note)
                .help("read the file where it lies in the game's DATA folder");
            log.push(problem.advise("name the palette of 8-bit pictures", "palette", "FILE"));
        }
    }
}

fn alpha_of(pixels: &RgbaImage) -> Alpha {
    if texture::is_opaque(pixels) {
        Alpha::Opaque
    } else if pixels.pixels().all(|pixel| matches!(pixel[3], 0 | u8::MAX)) {
        Alpha::Mask(0.5)
    } else {
        Alpha::Blend
    }
}
