//! Writes materials and textures.

use std::collections::HashMap;

use image::{Rgba, RgbaImage};

use super::files::NewFiles;
use super::{Export, kept_table};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::files::stem_of;
use crate::formats::tpf::extras::{self, MaterialExtras};
use crate::formats::tpf::lua::{self, Value, table};
use crate::formats::tpf::material::{self, Class, METAL_GLOSS, Map, NORMAL};
use crate::formats::tpf::references::Kind;
use crate::formats::tpf::resources::{Link, Resources};
use crate::scene::{Alpha, ImageId, Material, MaterialId, Scene};
use crate::texture::{self, linear_from_srgb, srgb_from_linear};

const FLAT_NORMAL: [u8; 4] = [128, 128, 255, 255];

/// What has been written, by reference.
#[derive(Default)]
pub(super) struct Materials {
    materials: HashMap<(Option<MaterialId>, bool), String>,
    textures: HashMap<(&'static str, Picture), String>,
}

/// An image, or white, multiplied by an sRGB colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Picture {
    image: Option<ImageId>,
    color: [u8; 4],
    opaque: bool,
}

impl Materials {
    /// The reference of a material, which is written the first time.
    pub(super) fn material(
        &mut self,
        id: Option<MaterialId>,
        skinning: bool,
        export: &Export<'_>,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<String, Refused> {
        if let Some(known) = self.materials.get(&(id, skinning)) {
            return Ok(known.clone());
        }
        let surface = id.map_or_else(Material::default, |id| export.scene[id].clone());
        let kept: MaterialExtras = extras::load(&surface.extras, &surface.name, log);
        let kept = if kept.game == new_files.paths.game { kept } else { MaterialExtras::default() };
        let is_unpainted = surface.texture.is_none() && surface.color == [1.0; 4];
        let reference =
            match kept.reference.clone().filter(|_| kept.source.is_none() && is_unpainted) {
                Some(of_base_game) => of_base_game,
                None => self.write_material(&surface, skinning, &kept, export, new_files, log)?,
            };
        Ok(self.materials.entry((id, skinning)).or_insert(reference).clone())
    }

    fn write_material(
        &mut self,
        surface: &Material,
        skinning: bool,
        kept: &MaterialExtras,
        export: &Export<'_>,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<String, Refused> {
        let name = if surface.name.is_empty() { "material" } else { &surface.name };
        let game = new_files.paths.game;
        let (mut file, class) = table_for(surface, skinning, kept, export, log)?;
        if material::alpha(&file) != surface.alpha && class.transparent {
            let (cutout, threshold) =
                if let Alpha::Mask(cutoff) = surface.alpha { (true, cutoff) } else { (false, 0.0) };
            let test = table! { "alphaThreshold" => (f64::from(threshold) * 1e3).round() / 1e3, "cutout" => cutout, "sorted" => !cutout };
            material::set_setting(&mut file, game, "alpha_test", test);
        }
        if material::is_two_sided(&file) != surface.double_sided {
            let sides = table! { "flipNormal" => true, "twoSided" => surface.double_sided };
            material::set_setting(&mut file, game, "two_sided", sides);
        }
        let reference = new_files.reserve(Kind::Material, name, ".mtl");
        let resources = Resources::new(export.cx);
        for (map, picture, is_default) in pictures(surface, class) {
            // A texture that the scene does not hold stays, unless it was left behind in another
            // mod.
            let at_hand = |old: &str| {
                let link = Link::new(game, Kind::Texture, export.cx.path, old);
                !kept.local.iter().any(|local| local == old) || resources.peek(&link).is_some()
            };
            if !(is_default && map.file(&file).is_some_and(at_hand)) {
                map.set(
                    &mut file,
                    game,
                    &self.texture(picture, map, &reference, export.scene, new_files, log),
                );
            }
        }
        new_files.put(Kind::Material, &reference, &lua::resource(&file));
        Ok(reference)
    }

    fn texture(
        &mut self,
        picture: Picture,
        map: Map,
        material: &str,
        scene: &Scene,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> String {
        let write = || {
            let image = picture.image.and_then(|image| texture::pixels(&scene[image], log));
            let plain = if map == NORMAL { FLAT_NORMAL } else { [255; 4] };
            let mut pixels = image.unwrap_or_else(|| RgbaImage::from_pixel(4, 4, Rgba(plain)));
            tint(&mut pixels, picture);
            // The game keeps its DDS pictures upside down.
            image::imageops::flip_vertical_in_place(&mut pixels);
            let reference = format!(
                "{}{}_{}.dds",
                new_files.paths.prefix(Kind::Texture),
                stem_of(material),
                map.0.trim_start_matches("map_")
            );
            new_files.put_binary(
                Kind::Texture,
                &reference,
                texture::dds::encode(pixels),
                (Kind::Material, material),
            );
            reference
        };
        self.textures.entry((map.0, picture)).or_insert_with(write).clone()
    }
}

/// The imported table while it is still of the right class, else a new one.
fn table_for(
    surface: &Material,
    skinning: bool,
    kept: &MaterialExtras,
    export: &Export<'_>,
    log: &mut Diagnostics,
) -> Result<(Value, Class), Refused> {
    let wanted = Class {
        skinning,
        emissive: surface.unlit,
        transparent: surface.alpha != Alpha::Opaque,
        normal_map: surface.normal_texture.is_some(),
    };
    if let Some(source) = &kept.source {
        let file = kept_table(source, &surface.name, export.cx, log)?;
        let class = Class::of(&file);
        if class == (Class { normal_map: wanted.normal_map || class.normal_map, ..wanted }) {
            return Ok((file, class));
        }
    }
    let file = table! { "order" => 0_usize, "params" => table! {}, "type" => wanted.name() };
    let class = Class::of(&file);
    if (class.transparent, class.emissive) != (wanted.transparent, wanted.emissive) {
        let problem = NOT_CARRIED.with(format!(
            "the material {:?} is written as {}",
            surface.name,
            class.name()
        ));
        log.push(problem.help(
            "the game's skinned materials are lit and opaque, and its emissive ones are opaque",
        ));
    }
    Ok((file, class))
}

/// The maps that a class needs, what goes in each, and whether that is no more than a default.
fn pictures(surface: &Material, class: Class) -> Vec<(Map, Picture, bool)> {
    let byte = |share: f32| (share * 255.0).round() as u8;
    let [red, green, blue, alpha] = surface.color;
    let color =
        [srgb_from_linear(red), srgb_from_linear(green), srgb_from_linear(blue), byte(alpha)];
    let albedo = Picture { image: surface.texture, color, opaque: !class.transparent };
    let mut maps =
        vec![(class.color_map(), albedo, surface.texture.is_none() && color == [255; 4])];
    if !class.emissive {
        let color = [byte(surface.metallic), byte(1.0 - surface.roughness), 255, 255];
        maps.push((METAL_GLOSS, Picture { image: None, color, opaque: true }, true));
    }
    if class.normal_map {
        let image = surface.normal_texture;
        maps.push((NORMAL, Picture { image, color: [255; 4], opaque: true }, image.is_none()));
    }
    maps
}

fn tint(pixels: &mut RgbaImage, Picture { color, opaque, .. }: Picture) {
    let tables: [[u8; 256]; 4] = std::array::from_fn(|channel| {
        std::array::from_fn(|byte| match channel {
            3 if opaque => 255,
            3 => (byte * usize::from(color[3]) / 255) as u8,
            _ => srgb_from_linear(linear_from_srgb(byte as u8) * linear_from_srgb(color[channel])),
        })
    });
    for pixel in pixels.pixels_mut() {
        pixel.0 = std::array::from_fn(|channel| tables[channel][usize::from(pixel[channel])]);
    }
}
