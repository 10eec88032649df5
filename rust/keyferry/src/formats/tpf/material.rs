//! The shape of a `.mtl`, in both games.

use super::lua::{Value, table};
use super::references::Game;
use crate::scene::Alpha;

/// A texture slot: its key in `params`, and its sampler in Transport Fever 3.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Map(pub(super) &'static str, &'static str);

pub(super) const ALBEDO: Map = Map("map_albedo", "albedoTex");
pub(super) const ALBEDO_OPACITY: Map = Map("map_albedo_opacity", "albedoOpacityTex");
pub(super) const METAL_GLOSS: Map = Map("map_metal_gloss_ao", "metalGlossAoTex");
pub(super) const NORMAL: Map = Map("map_normal", "normalTex");
/// The sampler's name is a guess, by analogy with the others.
pub(super) const EMISSIVE: Map = Map("map_emissive", "emissiveTex");

/// What a material's `type` says about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class {
    pub(super) skinning: bool,
    pub(super) emissive: bool,
    pub(super) transparent: bool,
    pub(super) normal_map: bool,
}

impl Class {
    pub(super) fn of(material: &Value) -> Self {
        let has = |word: &str| material["type"].text().is_some_and(|name| name.contains(word));
        Self {
            skinning: has("SKINNING"),
            emissive: has("EMISSIVE"),
            transparent: has("TRANSPARENT"),
            normal_map: has("NRML_MAP"),
        }
    }

    /// The nearest `type` that the game is known to have.
    pub(super) fn name(self) -> String {
        let surface = match self {
            Self { skinning: true, .. } => return "SKINNING_PHYS_NRML_MAP".to_owned(),
            Self { emissive: true, .. } => return "EMISSIVE".to_owned(),
            Self { transparent: true, .. } => "PHYS_TRANSPARENT",
            _ => "PHYSICAL",
        };
        format!("{surface}{}", if self.normal_map { "_NRML_MAP" } else { "" })
    }

    pub(super) fn color_map(self) -> Map {
        match self {
            Self { emissive: true, .. } => EMISSIVE,
            Self { transparent: true, .. } => ALBEDO_OPACITY,
            _ => ALBEDO,
        }
    }
}

impl Map {
    /// The reference in this slot, in either game's form.
    pub(super) fn file(self, material: &Value) -> Option<&str> {
        file_in(&material["params"][self.0])
    }

    pub(super) fn set(self, material: &mut Value, game: Game, reference: &str) {
        let map = material.slot("params").slot(self.0);
        let sampler =
            if game == Game::Tf3 { map.slot("fragmentSamplers").slot(self.1) } else { map };
        *sampler.slot("fileName") = reference.into();
        *sampler.slot("type") = "TWOD".into();
    }
}

fn file_in(map: &Value) -> Option<&str> {
    map["fileName"].text().or_else(|| {
        map["fragmentSamplers"].fields().find_map(|(_, sampler)| sampler["fileName"].text())
    })
}

/// The references of all its textures.
pub(super) fn textures(material: &Value) -> impl Iterator<Item = &str> {
    material["params"].fields().filter_map(|(_, map)| file_in(map))
}

/// A group of settings such as `two_sided`, which Transport Fever 3 wraps.
pub(super) fn setting<'a>(material: &'a Value, group: &str) -> &'a Value {
    let plain = &material["params"][group];
    Some(plain["fragmentProperties"].nth(1)).filter(|wrapped| !wrapped.is_nil()).unwrap_or(plain)
}

pub(super) fn set_setting(material: &mut Value, game: Game, group: &str, settings: Value) {
    let wrapped = |settings| table! { "fragmentProperties" => Value::from_iter([settings]) };
    *material.slot("params").slot(group) =
        if game == Game::Tf3 { wrapped(settings) } else { settings };
}

pub(super) fn alpha(material: &Value) -> Alpha {
    let test = setting(material, "alpha_test");
    match (Class::of(material).transparent, test["cutout"].is(true)) {
        (false, _) => Alpha::Opaque,
        (true, true) => {
            Alpha::Mask(test["alphaThreshold"].number().unwrap_or(0.5).clamp(0.0, 1.0) as f32)
        }
        (true, false) => Alpha::Blend,
    }
}

pub(super) fn is_two_sided(material: &Value) -> bool {
    setting(material, "two_sided")["twoSided"].is(true)
}
