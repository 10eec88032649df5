//! Writes materials, each with the textures that it is the first to use.

use std::collections::HashMap;

use glam::DVec3;

use super::files::NewFiles;
use super::mark::Binary;
use super::pictures::Picture;
use super::{Export, kept_table};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::files::stem_of;
use crate::formats::tpf::extras::{EXTRAS, MaterialExtras};
use crate::formats::tpf::lua::{self, Value, table};
use crate::formats::tpf::material::{self, Class, METAL_GLOSS, Map, NORMAL};
use crate::formats::tpf::references::{Game, Kind};
use crate::formats::tpf::resources::{Link, Resources};
use crate::names::slug;
use crate::scene::{Alpha, ImageId, Material, MaterialId, Scene};

/// A surface is either lit or glowing. It glows if it gives off this share of what it would
/// reflect.
const LEAST_GLOW: f32 = 0.25;

/// What has been written, by reference.
#[derive(Default)]
pub(super) struct Materials {
    materials: HashMap<(Option<MaterialId>, bool), String>,
    textures: HashMap<(Option<Map>, Picture), String>,
}

/// A material on its way into a file.
struct Draft<'a> {
    surface: &'a Material,
    kept: &'a MaterialExtras,
    game: Game,
    reference: String,
    table: Value,
    textures: Vec<Binary>,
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
        let mut kept: MaterialExtras = EXTRAS.load(&surface.extras, &surface.name, log);
        if kept.game != new_files.paths.game {
            kept = MaterialExtras::default();
        }
        let is_unpainted =
            surface.images().next().is_none() && surface.color == [1.0; 4] && !surface.glows();
        let reference = match &kept.reference {
            Some(of_base_game) if kept.source.is_none() && is_unpainted => of_base_game.clone(),
            _ => self.write(&surface, skinning, &kept, export, new_files, log)?,
        };
        self.materials.insert((id, skinning), reference.clone());
        Ok(reference)
    }

    fn write(
        &mut self,
        surface: &Material,
        skinning: bool,
        kept: &MaterialExtras,
        export: &Export<'_>,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<String, Refused> {
        let game = new_files.paths.game;
        let name = if surface.name.is_empty() { "material" } else { &surface.name };
        let wanted = wanted_class(surface, skinning, export.scene);
        let imported = kept.source.as_ref().map(|text| kept_table(text, name, export.cx, log));
        let table = settings(surface, wanted, imported.transpose()?, game);
        let class = Class::of(&table);
        report_losses(name, surface, class, game, log);

        let reference = new_files.reserve(Kind::Material, name, ".mtl");
        let mut draft = Draft { surface, kept, game, reference, table, textures: Vec::new() };
        for (map, picture) in pictures(surface, class) {
            self.fill(map, picture, &mut draft, export, new_files, log);
        }
        self.bring_other_maps(&mut draft, export, new_files, log);
        let Draft { reference, table, textures, .. } = draft;
        new_files.put(Kind::Material, &reference, &lua::resource(&table), textures);
        Ok(reference)
    }

    fn fill(
        &mut self,
        map: Map,
        picture: Picture,
        draft: &mut Draft<'_>,
        export: &Export<'_>,
        new_files: &NewFiles<'_>,
        log: &mut Diagnostics,
    ) {
        let Draft { surface, game, .. } = *draft;
        // A texture that the scene does not hold stays, unless it was left behind in another mod.
        let old = map.file(&draft.table).filter(|old| !draft.is_left_behind(old, export));
        if picture.is_blank() && old.is_some() {
            return;
        }
        let wish = map.0.trim_start_matches("map_");
        let reference = self.texture((Some(map), picture), wish, draft, export, new_files, log);
        let sampler = map.sampler_mut(&mut draft.table, game);
        *sampler.slot("fileName") = reference.into();
        *sampler.slot("type") = "TWOD".into();
        if map == NORMAL {
            *sampler.slot("redGreen") = true.into();
        }
        map.set_wrap(&mut draft.table, game, surface.wrap);
    }

    /// Writes the maps that glTF has no place for, such as dirt and rust, where this mod lacks
    /// them. An import keeps each as an image that is named by its reference.
    fn bring_other_maps(
        &mut self,
        draft: &mut Draft<'_>,
        export: &Export<'_>,
        new_files: &NewFiles<'_>,
        log: &mut Diagnostics,
    ) {
        let mut renamed = HashMap::new();
        for sampler in material::samplers(&draft.table.clone()) {
            let old = sampler["fileName"].text().unwrap_or_default();
            let image = export.scene.images.iter().position(|image| image.name == old).map(ImageId);
            let Some(image) = image.filter(|_| draft.is_left_behind(old, export)) else { continue };
            let picture = if sampler["redGreen"].is(true) {
                Picture::Normal(Some(image))
            } else {
                Picture::Other(image)
            };
            let wish = format!("{}_{}", slug(stem_of(old), 24), image.0);
            let new = self.texture((None, picture), &wish, draft, export, new_files, log);
            renamed.insert(old.to_owned(), new);
        }
        draft.table.visit_fields(&mut |key, value| {
            if let Some(new) = value.text().and_then(|old| renamed.get(old))
                && key == "fileName"
            {
                *value = new.as_str().into();
            }
        });
    }

    /// The reference of a texture, which joins the draft's files the first time.
    fn texture(
        &mut self,
        key: (Option<Map>, Picture),
        ending: &str,
        draft: &mut Draft<'_>,
        export: &Export<'_>,
        new_files: &NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> String {
        let add = || {
            let prefix = new_files.paths.prefix(Kind::Texture);
            let reference = format!("{prefix}{}_{ending}.dds", stem_of(&draft.reference));
            let path = new_files.paths.file(Kind::Texture, &reference);
            draft.textures.push(Binary { path, bytes: key.1.encode(export.scene, log) });
            reference
        };
        self.textures.entry(key).or_insert_with(add).clone()
    }
}

impl Draft<'_> {
    /// Whether a texture was in the mod that the material came from, and is not in this one.
    fn is_left_behind(&self, reference: &str, export: &Export<'_>) -> bool {
        let link = Link::new(self.game, Kind::Texture, export.cx.path, reference);
        self.kept.local.iter().any(|local| local == reference)
            && Resources::new(export.cx).peek(&link).is_none()
    }
}

fn wanted_class(surface: &Material, skinning: bool, scene: &Scene) -> Class {
    let transparent = surface.alpha != Alpha::Opaque;
    let outshines = || {
        let given_off = Picture::emission_of(surface).brightness(scene) * surface.emission_strength;
        given_off >= LEAST_GLOW * Picture::color_of(surface, false).brightness(scene)
    };
    Class {
        skinning,
        emissive: surface.unlit || (surface.glows() && !transparent && outshines()),
        transparent,
        normal_map: surface.normal_texture.is_some(),
    }
}

/// All of a material but its maps: the `imported` table while it is of the right class, else a new
/// one.
fn settings(surface: &Material, wanted: Class, imported: Option<Value>, game: Game) -> Value {
    let is_still_right = |table: &Value| {
        let class = Class::of(table);
        class == Class { normal_map: wanted.normal_map || class.normal_map, ..wanted }
    };
    let imported = imported.filter(is_still_right);
    let is_new = imported.is_none();
    let new = || table! { "order" => 0_usize, "params" => table! {}, "type" => wanted.name(game) };
    let mut table = imported.unwrap_or_else(new);
    let class = Class::of(&table);
    if class.transparent && (is_new || material::alpha(&table) != surface.alpha) {
        material::set_alpha(&mut table, game, surface.alpha);
    }
    if material::is_two_sided(&table) != surface.double_sided {
        let sides = table! { "flipNormal" => true, "twoSided" => surface.double_sided };
        material::set_setting(&mut table, game, "two_sided", sides);
    }
    if class.emissive && (is_new || !surface.unlit) {
        let strength = if surface.unlit { 1.0 } else { f64::from(surface.emission_strength) };
        let scale = table! { "emissiveScale" => DVec3::splat((strength * 1e3).round() / 1e3) };
        material::set_setting(&mut table, game, "emissive_scale", scale);
    }
    table
}

/// The maps that a class needs, and what goes in each.
fn pictures(surface: &Material, class: Class) -> Vec<(Map, Picture)> {
    if class.emissive && !surface.unlit {
        return vec![(class.color_map(), Picture::emission_of(surface))];
    }
    let has_alpha = class.transparent && !class.emissive;
    let mut maps = vec![(class.color_map(), Picture::color_of(surface, has_alpha))];
    if !class.emissive {
        maps.push((METAL_GLOSS, Picture::metal_of(surface)));
    }
    if class.normal_map {
        maps.push((NORMAL, Picture::Normal(surface.normal_texture)));
    }
    maps
}

/// Reports what the game has for some materials, but not for one of this class.
fn report_losses(name: &str, surface: &Material, class: Class, game: Game, log: &mut Diagnostics) {
    let only_glows = class.emissive && !surface.unlit;
    let has_own_colors = surface.texture.is_some() && surface.texture != surface.emission_texture;
    let has_metal = surface.metal_roughness_texture.or(surface.occlusion_texture).is_some();
    let used = [
        (surface.alpha != Alpha::Opaque && !class.transparent, "transparency"),
        (surface.unlit && !class.emissive, "freedom from lighting"),
        (surface.glows() && !class.emissive, "glow"),
        (only_glows && has_own_colors, "colour texture"),
        (only_glows && surface.normal_texture.is_some(), "normal map"),
        (only_glows && has_metal, "metal and occlusion maps"),
    ];
    let lost: Vec<&str> = used.into_iter().filter(|it| it.0).map(|(_, what)| what).collect();
    if lost.is_empty() {
        return;
    }
    let message = format!(
        "the material {name:?} is written as {}, without its {}",
        class.name(game),
        lost.join(", ")
    );
    let help = if class.skinning && game == Game::Tf2 {
        "no glowing material for skins is known in Transport Fever 2"
    } else {
        "a surface is either lit, or glowing and opaque; give the parts that glow a material of \
         their own"
    };
    log.push(NOT_CARRIED.with(message).help(help));
}
