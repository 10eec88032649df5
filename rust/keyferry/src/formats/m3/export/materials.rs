//! glTF's materials as standard materials, layer by layer.

use std::collections::{BTreeMap, HashSet};

use glam::Vec3;

use super::ids::Ids;
use super::material_keys::Link;
use super::textures::{Texture, Textures, Treatment};
use crate::diagnostic::Diagnostics;
use crate::format::Context;
use crate::formats::m3::extras::{EXTRAS, MaterialExtras, STORED_FIELDS};
use crate::formats::m3::model::{Field, Layer, Slot, StandardMaterial};
use crate::names::UniqueNames;
use crate::scene::{
    Alpha, ImageId, Material, MaterialId, MaterialPose, MaterialProperty, Scene, Wrap,
};
use crate::texture::{byte, srgb_from_linear};

/// What real materials have where the artist chose nothing.
const SPECULAR_POWER: f32 = 20.0;

/// The materials that are drawn, in the order of their first use. `None` is the default one.
pub(super) fn used(scene: &Scene) -> Vec<Option<MaterialId>> {
    let primitives =
        scene.nodes.iter().filter_map(|node| node.mesh).flat_map(|it| &scene[it].primitives);
    let mut seen = HashSet::new();
    let drawn = primitives.filter(|primitive| !primitive.triangles.is_empty());
    drawn.map(|primitive| primitive.material).filter(|&material| seen.insert(material)).collect()
}

pub(super) struct Materials {
    /// One for each that is [`used`].
    pub(super) list: Vec<StandardMaterial>,
    pub(super) links: Vec<Link>,
    pub(super) textures: Vec<Texture>,
}

impl Materials {
    pub(super) fn new(
        scene: &Scene,
        used: &[Option<MaterialId>],
        ids: &mut Ids,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Self {
        let mut textures = Textures::new(scene, cx.path);
        let (mut list, mut links) = (Vec::new(), Vec::new());
        let mut names = UniqueNames::default();
        let plain = Material::default();
        for (index, &id) in used.iter().enumerate() {
            let source = id.map_or(&plain, |id| &scene[id]);
            let name = match source.name.as_str() {
                "" => format!("Material {index}"),
                name => name.to_owned(),
            };
            let extras: MaterialExtras = EXTRAS.load(&source.extras, &name, log);
            let peaks = Peaks::of(scene, id, source);
            let mut builder = Builder {
                source,
                extras: &extras,
                textures: &mut textures,
                link: Link::new(id, index),
                material: StandardMaterial { name, ..settings(source, &extras) },
            };
            builder.add_color(&peaks, log);
            builder.add_glow(&peaks, log);
            builder.add_maps(log);
            let Builder { mut material, link, .. } = builder;

            link.set_defaults(&MaterialPose::rest(source), &mut material);
            give_ids(&names.claim(&material.name, usize::MAX), &extras, &mut material.layers, ids);
            for layer in material.layers.values_mut() {
                layer.repeats = source.wrap.map(|wrap| wrap != Wrap::Clamp);
            }
            list.push(material);
            links.push(link);
        }
        Self { list, links, textures: textures.files }
    }
}

/// All of a material but its name and its layers.
fn settings(source: &Material, extras: &MaterialExtras) -> StandardMaterial {
    let stored = u32::from(extras.blend);
    StandardMaterial {
        blend: match source.alpha {
            _ if extras.additive && !StandardMaterial::ADDED.contains(&stored) => {
                StandardMaterial::ADDED[1]
            }
            Alpha::Blend => stored.max(StandardMaterial::BY_ALPHA),
            _ if extras.additive => stored,
            _ => StandardMaterial::OPAQUE,
        },
        cutout: if let Alpha::Mask(cutoff) = source.alpha { byte(cutoff) } else { 0 },
        two_sided: source.double_sided,
        unshaded: source.unlit,
        flags: extras.flags.map_or(0, |flags| flags.0),
        specular_power: extras.specular_power.unwrap_or(SPECULAR_POWER),
        specular_strength: extras.specular_strength.unwrap_or(1.0),
        emissive_strength: 1.0,
        ..StandardMaterial::default()
    }
}

/// The most that each channel of a material reaches, at rest or in any clip. The game can dim a
/// layer but not brighten it, so a layer is made for these.
struct Peaks {
    color: Vec3,
    emission: Vec3,
    emission_strength: f32,
}

impl Peaks {
    fn of(scene: &Scene, id: Option<MaterialId>, material: &Material) -> Self {
        let mut peaks = Self {
            color: Vec3::from_slice(&material.color),
            emission: material.emission.into(),
            emission_strength: material.emission_strength,
        };
        let tracks = scene.clips.iter().flat_map(|clip| &clip.material_tracks);
        for track in tracks.filter(|track| Some(track.material) == id) {
            let keys = track.keys();
            for value in (0..keys.times.len()).map(|key| keys.key(key)) {
                match track.property {
                    MaterialProperty::Color => {
                        peaks.color = peaks.color.max(Vec3::from_slice(value))
                    }
                    MaterialProperty::Emission => {
                        peaks.emission = peaks.emission.max(Vec3::from_slice(value))
                    }
                    MaterialProperty::EmissionStrength => {
                        peaks.emission_strength = peaks.emission_strength.max(value[0]);
                    }
                    MaterialProperty::UvOffset | MaterialProperty::EmissionUvOffset => {}
                }
            }
        }
        peaks
    }
}

/// One material, while it gets its layers.
struct Builder<'a, 's> {
    source: &'a Material,
    extras: &'a MaterialExtras,
    textures: &'a mut Textures<'s>,
    material: StandardMaterial,
    link: Link,
}

impl Builder<'_, '_> {
    /// The diffuse layer's alpha is the mask of the team's colour, so opacity has a layer of its
    /// own, which reads the same texture.
    fn add_color(&mut self, peaks: &Peaks, log: &mut Diagnostics) {
        let is_team = self.extras.team_color;
        let has_opacity = self.source.alpha != Alpha::Opaque;
        let treatment = tinted(peaks.color, is_team || has_opacity);
        let picture =
            self.source.texture.and_then(|it| self.textures.of(it, treatment, Slot::Diffuse, log));
        let opacity = picture.filter(|picture| picture.has_alpha && !is_team);
        let opacity = opacity.map(|picture| Layer::new(picture.path.clone(), Layer::ALPHA));
        if picture.is_some() {
            self.link.tint = peaks.color;
        }
        let path = picture.map_or(&self.extras.texture, |picture| &picture.path).clone();
        let channels = if is_team && !path.is_empty() { Layer::RGBA } else { Layer::RGB };
        self.material.layers.insert(Slot::Diffuse, Layer::new(path, channels));

        let opacity = opacity.or_else(|| self.remembered(Slot::Alpha));
        if has_opacity {
            let white = || Layer::new(String::new(), Layer::ALPHA);
            self.material.layers.insert(Slot::Alpha, opacity.unwrap_or_else(white));
        }
    }

    fn add_glow(&mut self, peaks: &Peaks, log: &mut Diagnostics) {
        let mut layers = Vec::new();
        if peaks.emission.max_element() * peaks.emission_strength > 0.0 {
            let picture = self.picture(
                Slot::Emissive,
                self.source.emission_texture,
                tinted(peaks.emission, false),
                log,
            );
            // Without its picture, the whole surface would glow.
            if picture.is_some() == self.source.emission_texture.is_some() {
                self.link.glow_tint = Some(peaks.emission);
                self.material.emissive_strength = peaks.emission_strength;
                let layer = picture.unwrap_or_else(|| Layer::new(String::new(), Layer::RGB));
                self.material.layers.insert(Slot::Emissive, layer);
            }
        } else {
            layers.extend(self.remembered(Slot::Emissive).map(|layer| (Slot::Emissive, layer)));
            let strengths = [Slot::Emissive, Slot::TeamGlow]
                .map(|slot| self.extras.layers.get(&slot)?.strength);
            let strongest = strengths.into_iter().flatten().filter(|&it| it > 0.0).reduce(f32::max);
            self.material.emissive_strength = strongest.unwrap_or(1.0);
        }
        layers.extend(self.remembered(Slot::TeamGlow).map(|layer| (Slot::TeamGlow, layer)));
        let mode = self.extras.layers.get(&Slot::TeamGlow).and_then(|layer| layer.mode);
        self.material.team_glow_mode = mode.unwrap_or_default();
        for (slot, mut layer) in layers {
            layer[Field::Multiply].default[0] /= self.material.emissive_strength;
            self.material.layers.insert(slot, layer);
        }
    }

    fn add_maps(&mut self, log: &mut Diagnostics) {
        for (slot, image, treatment) in [
            (Slot::Normal, self.source.normal_texture, Treatment::NormalMap),
            (Slot::Specular, self.source.specular_texture, tinted(Vec3::ONE, false)),
        ] {
            let layer = self.picture(slot, image, treatment, log).or_else(|| self.remembered(slot));
            self.material.layers.extend(layer.map(|layer| (slot, layer)));
        }
    }

    fn picture(
        &mut self,
        slot: Slot,
        image: Option<ImageId>,
        treatment: Treatment,
        log: &mut Diagnostics,
    ) -> Option<Layer> {
        let texture = self.textures.of(image?, treatment, slot, log)?;
        Some(Layer::new(texture.path.clone(), Layer::RGB))
    }

    /// The layer of an imported material whose picture stayed in the game.
    fn remembered(&self, slot: Slot) -> Option<Layer> {
        let stored = self.extras.layers.get(&slot).filter(|stored| !stored.texture.is_empty())?;
        let mut layer = Layer::new(stored.texture.clone(), stored.channels);
        layer.inverted = stored.inverted;
        layer[Field::Multiply].default[0] = stored.strength.unwrap_or(1.0);
        Some(layer)
    }
}

fn tinted(color: Vec3, keeps_alpha: bool) -> Treatment {
    Treatment::Tinted { tint: color.to_array().map(srgb_from_linear), keeps_alpha }
}

fn give_ids(
    material: &str,
    extras: &MaterialExtras,
    layers: &mut BTreeMap<Slot, Layer>,
    ids: &mut Ids,
) {
    for (slot, layer) in layers {
        let stored = extras.layers.get(slot).and_then(|layer| layer.ids);
        for field in Field::ALL {
            let place = STORED_FIELDS.iter().position(|&it| it == field);
            let remembered = stored.zip(place).and_then(|(stored, place)| ids.claim(stored[place]));
            layer[field].channel.id = remembered.unwrap_or_else(|| {
                ids.make(&format!("{material}.{}.{}", slot.name(), field.name()))
            });
        }
    }
}
