//! The shape of a `.mtl`, in both games.

use super::guesses;
use super::lua::{Value, table};
use super::references::Game;
use crate::scene::{Alpha, Wrap};

/// A texture slot: its key in `params`, and its sampler in Transport Fever 3.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Map(pub(super) &'static str, &'static str);

pub(super) const ALBEDO: Map = Map("map_albedo", "albedoTex");
pub(super) const ALBEDO_OPACITY: Map = Map("map_albedo_opacity", "albedoOpacityTex");
pub(super) const METAL_GLOSS: Map = Map("map_metal_gloss_ao", "metalGlossAoTex");
pub(super) const NORMAL: Map = Map("map_normal", "normalTex");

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

    /// The nearest `type` that `game` is known to have.
    pub(super) fn name(self, game: Game) -> String {
        let prefix = if self.skinning { "SKINNING_" } else { "" };
        if self.emissive && (game == Game::Tf3 || !self.skinning) {
            return format!("{prefix}EMISSIVE");
        }
        let surface = match self {
            Self { transparent: true, .. } => "PHYS_TRANSPARENT",
            Self { skinning: true, .. } => "PHYS",
            _ => "PHYSICAL",
        };
        let suffix = if self.normal_map || self.skinning { "_NRML_MAP" } else { "" };
        format!("{prefix}{surface}{suffix}")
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
    /// The table that names its file, in either game's form.
    fn sampler(self, material: &Value) -> &Value {
        samplers_in(&material["params"][self.0]).next().unwrap_or(&Value::Nil)
    }

    pub(super) fn sampler_mut(self, material: &mut Value, game: Game) -> &mut Value {
        let map = material.slot("params").slot(self.0);
        if game == Game::Tf3 { map.slot("fragmentSamplers").slot(self.1) } else { map }
    }

    /// The reference in this slot.
    pub(super) fn file(self, material: &Value) -> Option<&str> {
        self.sampler(material)["fileName"].text()
    }

    /// What its texture shows beyond the edges.
    pub(super) fn wrap(self, material: &Value, game: Game) -> [Wrap; 2] {
        WRAP_KEYS.map(|key| match self.sampler(material)[key].text() {
            Some(REPEAT) => Wrap::Repeat,
            Some(_) => Wrap::Clamp,
            None => guesses::default_wrap(game),
        })
    }

    /// The game cannot mirror a texture, and repeats it instead.
    pub(super) fn set_wrap(self, material: &mut Value, game: Game, wrap: [Wrap; 2]) {
        for (key, wrap) in WRAP_KEYS.into_iter().zip(wrap) {
            let word = if wrap == Wrap::Clamp { "CLAMP_TO_EDGE" } else { REPEAT };
            *self.sampler_mut(material, game).slot(key) = word.into();
        }
    }
}

const WRAP_KEYS: [&str; 2] = ["wrapS", "wrapT"];
const REPEAT: &str = "REPEAT";

fn samplers_in(map: &Value) -> impl Iterator<Item = &Value> {
    let nested = map["fragmentSamplers"].fields().map(|(_, sampler)| sampler);
    std::iter::once(map).chain(nested).filter(|sampler| sampler["fileName"].text().is_some())
}

/// The tables that name its textures.
pub(super) fn samplers(material: &Value) -> impl Iterator<Item = &Value> {
    material["params"].fields().flat_map(|(_, map)| samplers_in(map))
}

/// The references of all its textures.
pub(super) fn textures(material: &Value) -> impl Iterator<Item = &str> {
    samplers(material).filter_map(|sampler| sampler["fileName"].text())
}

/// Turns glTF's occlusion, roughness and metal into the game's metal, gloss and occlusion, and
/// back.
pub(super) fn swap_metal_channels([first, middle, last, _]: [u8; 4]) -> [u8; 4] {
    [last, u8::MAX - middle, first, u8::MAX]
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
            // Transport Fever 3 uses the second only for shadows.
            let cutoff = test["a2CThreshold"].number().or(test["alphaThreshold"].number());
            Alpha::Mask(cutoff.unwrap_or(0.5).clamp(0.0, 1.0) as f32)
        }
        (true, false) => Alpha::Blend,
    }
}

pub(super) fn is_two_sided(material: &Value) -> bool {
    setting(material, "two_sided")["twoSided"].is(true)
}

pub(super) fn set_alpha(material: &mut Value, game: Game, alpha: Alpha) {
    let test = match alpha {
        Alpha::Mask(cutoff) => {
            let cutoff = (f64::from(cutoff) * 1e3).round() / 1e3;
            table! { "a2CThreshold" => cutoff, "alphaThreshold" => cutoff, "cutout" => true, "sorted" => false }
        }
        _ => table! { "alphaThreshold" => 0.0, "cutout" => false, "sorted" => true },
    };
    set_setting(material, game, "alpha_test", test);
}
