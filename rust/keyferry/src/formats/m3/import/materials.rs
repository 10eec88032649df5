//! Standard materials as glTF's. A layer whose picture is not at hand is kept by its path.

use std::collections::{BTreeMap, BTreeSet};

use super::Skipped;
use super::pictures::{Pictures, Recipe, Sample};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::m3::extras::{EXTRAS, Id, LayerExtras, MaterialExtras, STORED_FIELDS};
use crate::formats::m3::model::{Field, Layer, Model, Slot, StandardMaterial};
use crate::formats::m3::playback::materials::at_rest;
use crate::scene::{Alpha, Material, MaterialId, MaterialProperty, Scene, Wrap};

/// Lets a specular map show in glTF, whose highlights a roughness of 1 would spread to nothing.
const ROUGHNESS_WITH_HIGHLIGHTS: f32 = 0.5;

/// The materials that the scene's meshes use.
pub(super) fn drawn(scene: &Scene) -> BTreeSet<MaterialId> {
    let primitives = scene.meshes.iter().flat_map(|mesh| &mesh.primitives);
    primitives.filter_map(|primitive| primitive.material).collect()
}

/// Adds the model's materials to a scene that has its meshes.
pub(super) fn add(
    model: &Model,
    scene: &mut Scene,
    skipped: &mut Skipped,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if scene.meshes.is_empty() {
        return Ok(());
    }
    let drawn = drawn(scene);
    let mut pictures = Pictures::new(cx);
    for (index, stored) in model.materials.iter().enumerate() {
        let mut found = BTreeMap::new();
        if drawn.contains(&MaterialId(index)) {
            for (&slot, layer) in &stored.layers {
                if !layer.is_flat()
                    && slot != Slot::TeamGlow
                    && pictures.has(&layer.texture, log)?
                {
                    found.insert(slot, layer);
                }
            }
            count_losses(stored, &found, skipped);
        }
        let material = material(stored, found, &mut pictures, scene, log);
        scene.materials.push(material);
    }
    pictures.report_missing(&model.file, log);
    Ok(())
}

/// `found` are the layers whose textures are at hand.
fn material(
    stored: &StandardMaterial,
    mut found: BTreeMap<Slot, &Layer>,
    pictures: &mut Pictures<'_>,
    scene: &mut Scene,
    log: &mut Diagnostics,
) -> Material {
    // Opacity rides in the colour's picture, so it cannot go without that.
    let lacks = |slot: Slot, found: &BTreeMap<Slot, &Layer>| {
        stored.layers.get(&slot).is_some_and(|layer| !layer.is_flat()) && !found.contains_key(&slot)
    };
    if lacks(Slot::Diffuse, &found) || !stored.uses_alpha() {
        found.remove(&Slot::Alpha);
    }
    let team_color = has_team_color(stored) && !found.contains_key(&Slot::Alpha);
    let mut make = |recipe: Option<Recipe>| pictures.make(recipe?, scene, log);
    let plain = |slot: Slot| found.get(&slot).map(|layer| Recipe::Color(Sample::color(layer)));
    let repeats = stored.main_layer().map_or([true; 2], |layer| layer.repeats);
    let mut material = Material {
        name: stored.name.clone(),
        texture: make(color_recipe(&found, stored.uses_alpha() && !team_color)),
        normal_texture: make(
            found.get(&Slot::Normal).map(|it| Recipe::NormalMap(it.texture.clone())),
        ),
        emission_texture: make(plain(Slot::Emissive)),
        specular_texture: make(plain(Slot::Specular)),
        wrap: repeats.map(|repeats| if repeats { Wrap::Repeat } else { Wrap::Clamp }),
        alpha: match (stored.blend, stored.cutout) {
            (StandardMaterial::OPAQUE, 0) => Alpha::Opaque,
            (StandardMaterial::OPAQUE, cutout) => Alpha::Mask(f32::from(cutout) / 255.0),
            _ => Alpha::Blend,
        },
        double_sided: stored.two_sided,
        unlit: stored.unshaded,
        ..Material::default()
    };
    material.color.copy_from_slice(&at_rest(stored, MaterialProperty::Color));
    if material.specular_texture.is_some() {
        material.roughness = ROUGHNESS_WITH_HIGHLIGHTS;
    }
    let shown = [
        (Slot::Alpha, material.texture),
        (Slot::Normal, material.normal_texture),
        (Slot::Emissive, material.emission_texture),
        (Slot::Specular, material.specular_texture),
    ];
    found.retain(|slot, _| !shown.contains(&(*slot, None)));
    // Without its picture, the whole surface would glow.
    if !lacks(Slot::Emissive, &found) {
        material.emission.copy_from_slice(&at_rest(stored, MaterialProperty::Emission));
        material.emission_strength = at_rest(stored, MaterialProperty::EmissionStrength)[0];
    }
    material.extras = EXTRAS.store(&MaterialExtras { team_color, ..extras(stored, &found) });
    material
}

fn has_team_color(stored: &StandardMaterial) -> bool {
    stored.layers.get(&Slot::Diffuse).is_some_and(|it| !it.is_flat() && it.channels == Layer::RGBA)
}

fn color_recipe(found: &BTreeMap<Slot, &Layer>, needs_opacity: bool) -> Option<Recipe> {
    let (diffuse, alpha) = (found.get(&Slot::Diffuse), found.get(&Slot::Alpha));
    let is_own_alpha = diffuse.zip(alpha).is_some_and(|(diffuse, alpha)| {
        diffuse.texture == alpha.texture
            && diffuse.only_channel().is_none()
            && (alpha.opacity_channel(), alpha.inverted) == (3, false)
    });
    let color = diffuse.map(|layer| Sample::color(layer));
    if !needs_opacity || is_own_alpha || diffuse.or(alpha).is_none() {
        return color.map(Recipe::Color);
    }
    Some(Recipe::WithOpacity { color, opacity: alpha.map(|layer| Sample::opacity(layer)) })
}

fn extras(stored: &StandardMaterial, shown: &BTreeMap<Slot, &Layer>) -> MaterialExtras {
    let of_layer = |(&slot, layer): (&Slot, &Layer)| {
        let ids = Some(STORED_FIELDS.map(|field| Id(layer[field].channel.id)));
        let mut extras = LayerExtras { ids, ..LayerExtras::default() };
        // A picture that the user takes out of the material must not come back by its path.
        if slot != Slot::Diffuse && !layer.is_flat() && !shown.contains_key(&slot) {
            let multiply = layer[Field::Multiply].default[0];
            extras = LayerExtras {
                texture: layer.texture.clone(),
                channels: layer.channels.min(u8::MAX.into()),
                inverted: layer.inverted,
                mode: (slot == Slot::TeamGlow).then_some(stored.team_glow_mode),
                strength: match slot {
                    Slot::Alpha => None,
                    Slot::Emissive | Slot::TeamGlow => Some(multiply * stored.emissive_strength),
                    _ => Some(multiply),
                },
                ids,
            };
        }
        (slot, extras)
    };
    MaterialExtras {
        texture: stored.layers.get(&Slot::Diffuse).map(|it| it.texture.clone()).unwrap_or_default(),
        blend: stored.blend.try_into().unwrap_or(1),
        additive: StandardMaterial::ADDED.contains(&stored.blend),
        team_color: false,
        flags: Some(Id(stored.flags)),
        specular_power: Some(stored.specular_power),
        specular_strength: Some(stored.specular_strength),
        layers: stored.layers.iter().map(of_layer).collect(),
    }
}

/// Counts what the layers of a drawn material do and a glTF material cannot.
fn count_losses(stored: &StandardMaterial, found: &BTreeMap<Slot, &Layer>, skipped: &mut Skipped) {
    let mut count = |noun: &str, is_lost: bool| {
        *skipped.entry(noun.to_owned()).or_default() += usize::from(is_lost);
    };
    let shows_both = [Slot::Diffuse, Slot::Alpha].iter().all(|slot| found.contains_key(slot));
    count("team colour mask", has_team_color(stored) && stored.uses_alpha() && shows_both);
    let mapping = stored.main_layer().map(Layer::mapping).unwrap_or_default();
    for (&slot, layer) in &stored.layers {
        let multiply = layer[Field::Multiply].default[0];
        let is_scaled = match slot {
            Slot::Diffuse | Slot::Alpha => multiply > 1.0,
            Slot::Normal | Slot::Specular => multiply != 1.0 && found.contains_key(&slot),
            Slot::Emissive | Slot::TeamGlow => false,
        };
        count("layer brightness setting", is_scaled || layer[Field::Add].default[0] != 0.0);
        count(
            "separate texture layout",
            !layer.is_flat() && !layer.mapping().abs_diff_eq(mapping, 1e-5),
        );
        let has_flat_twin = matches!(slot, Slot::Diffuse | Slot::Alpha | Slot::Emissive);
        count("further texture layer", layer.is_flat() && !has_flat_twin);
    }
}
