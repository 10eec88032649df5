//! The tracks of a glTF material as tracks of the layers that stand for it.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3, Vec4};

use super::ids::NO_ID;
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::m3::model::{Field, Keys, Slot, StandardMaterial, seconds};
use crate::formats::m3::playback::materials::{at_rest, flat_opacity};
use crate::scene::{
    Clip, Interpolation, MaterialId, MaterialPose, MaterialProperty, MaterialTrack, Scene,
};
use crate::texture::srgb_from_linear;

/// Milliseconds between the samples of a curve, and the most samples of one track.
const SAMPLE_STEP: u32 = 8;
const MOST_SAMPLES: u32 = 20_000;
/// How far a colour may lie from a darker shade of a texture's tint, in linear light.
const SAME_HUE: f32 = 0.02;

/// Ties a material of the scene to one of the model.
pub(super) struct Link {
    /// `None` for the default material.
    pub(super) source: Option<MaterialId>,
    /// Into the model's materials.
    pub(super) index: usize,
    /// The linear colour that is painted into the diffuse texture.
    pub(super) tint: Vec3,
    /// The same for the emissive texture; `None` if the scene has no say in that layer.
    pub(super) glow_tint: Option<Vec3>,
}

impl Link {
    pub(super) fn new(source: Option<MaterialId>, index: usize) -> Self {
        Self { source, index, tint: Vec3::ONE, glow_tint: None }
    }

    /// To a material that was not made from this scene, so that nothing is known to be painted into
    /// its textures. The scene's colours at rest count as what those show.
    pub(super) fn to_existing(
        scene: &Scene,
        source: MaterialId,
        material: &StandardMaterial,
        index: usize,
    ) -> Self {
        let tint = |own: &[f32], property: MaterialProperty| {
            let (own, shown) = (Vec3::from_slice(own), at_rest(material, property)[0]);
            if own.max_element() > 0.0 && shown > 0.0 { own / shown } else { Vec3::ONE }
        };
        Self {
            source: Some(source),
            index,
            tint: tint(&scene[source].color, MaterialProperty::Color),
            glow_tint: Some(tint(&scene[source].emission, MaterialProperty::Emission)),
        }
    }

    /// The fields that show a property. A texture has no colour to animate, only a brightness.
    fn fields(
        &self,
        material: &StandardMaterial,
        property: MaterialProperty,
    ) -> Vec<(Slot, Field)> {
        let color_of = |slot: Slot| {
            let is_flat = material.layers.get(&slot).is_some_and(|layer| layer.is_flat());
            (slot, if is_flat { Field::Color } else { Field::Multiply })
        };
        let mut fields = match property {
            MaterialProperty::Color => {
                vec![color_of(Slot::Diffuse), (Slot::Alpha, Field::Multiply)]
            }
            MaterialProperty::Emission => vec![color_of(Slot::Emissive)],
            MaterialProperty::EmissionStrength => vec![(Slot::Emissive, Field::Multiply)],
            MaterialProperty::UvOffset | MaterialProperty::EmissionUvOffset => {
                material.fields_of(property)
            }
        };
        fields.retain(|(slot, _)| {
            material.layers.contains_key(slot)
                && (*slot != Slot::Emissive || self.glow_tint.is_some())
        });
        fields
    }

    /// What one of [`Link::fields`] must be for the material to look like `pose`.
    fn value(
        &self,
        material: &StandardMaterial,
        (slot, field): (Slot, Field),
        pose: &MaterialPose,
    ) -> Vec4 {
        let layer = &material.layers[&slot];
        let rest = |field: Field| layer[field].default[0];
        let divided = |number: f32, by: f32| if by > 0.0 { number / by } else { number };
        let srgb =
            |color: Vec3| color.map(|it| f32::from(srgb_from_linear(it)) / 255.0).extend(1.0);
        let (color, emission) = (Vec3::from_slice(&pose.color), Vec3::from(pose.emission));
        let number = match (slot, field) {
            (Slot::Diffuse, Field::Color) => {
                return srgb(color.map(|it| divided(it, rest(Field::Multiply))));
            }
            (_, Field::Color) => return srgb(emission),
            (_, Field::Offset) => {
                let offset =
                    if slot == Slot::Emissive { pose.emission_uv_offset } else { pose.uv_offset };
                let moved = layer.mapping().matrix2.inverse() * Vec2::from(offset);
                return Vec4::from(layer[field].default) - moved.extend(0.0).extend(0.0);
            }
            (Slot::Diffuse, _) => brightness(color, self.tint),
            (Slot::Alpha, _) => {
                divided(pose.color[3], flat_opacity(layer, layer[Field::Color].default))
            }
            _ => {
                let tint = self.glow_tint.filter(|_| !layer.is_flat());
                let strength =
                    pose.emission_strength * tint.map_or(1.0, |tint| brightness(emission, tint));
                divided(strength, material.emissive_strength * rest(Field::Brightness))
            }
        };
        Vec4::X * number.max(0.0)
    }

    /// Makes the layers of a new material look like `rest` where no clip changes them.
    pub(super) fn set_defaults(&self, rest: &MaterialPose, material: &mut StandardMaterial) {
        use MaterialProperty::{Color, Emission, EmissionStrength};
        for (slot, field) in
            [Color, Emission, EmissionStrength].map(|it| self.fields(material, it)).concat()
        {
            let value = self.value(material, (slot, field), rest);
            if let Some(layer) = material.layers.get_mut(&slot) {
                layer[field].default = value.into();
            }
        }
    }

    /// The keys for the tracks that `clip` has for this material, in a clip of `length`
    /// milliseconds. Each comes with whether it only ever holds its field's default.
    pub(super) fn keys(
        &self,
        scene: &Scene,
        clip: &Clip,
        material: &StandardMaterial,
        length: u32,
        log: &mut Diagnostics,
    ) -> Vec<(Keys, bool)> {
        let Some(source) = self.source else { return Vec::new() };
        let mut feeds: BTreeMap<(Slot, Field), Vec<&MaterialTrack>> = BTreeMap::new();
        for track in clip.material_tracks.iter().filter(|track| track.material == source) {
            let mut fields = self.fields(material, track.property);
            fields.retain(|&(slot, field)| {
                !NO_ID.contains(&material.layers[&slot][field].channel.id)
            });
            self.report_losses(scene, clip, track, material, &fields, log);
            for field in fields {
                feeds.entry(field).or_default().push(track);
            }
        }
        let keys = |((slot, field), tracks): ((Slot, Field), Vec<&MaterialTrack>)| {
            let animated = material.layers[&slot][field];
            let is_product = tracks.len() > 1 || field == Field::Color;
            // A step counts from its own millisecond, however its time was rounded.
            let slack = if tracks.iter().any(|it| it.interpolation == Interpolation::Step) {
                2e-6
            } else {
                0.0
            };
            let sample = |millisecond: u32| {
                // The last key is the source's, wherever that lay, so that a loop stays closed.
                let time = if millisecond == length {
                    f64::MAX
                } else {
                    f64::from(seconds(millisecond.into())) + slack
                };
                let pose =
                    MaterialPose::at(&scene[source], source, clip, time.min(clip.duration + 1.0));
                (millisecond, self.value(material, (slot, field), &pose))
            };
            let times = sample_times(&tracks, is_product || animated.channel.stepped, length);
            let samples: Vec<(u32, Vec4)> = times.into_iter().map(sample).collect();
            let error = allowed_error(field);
            let is_idle =
                samples.iter().all(|(_, it)| it.abs_diff_eq(animated.default.into(), error / 2.0));
            let kept = if animated.channel.stepped {
                steps(samples, error)
            } else {
                corners(&samples, error)
            };

            let value_type = field.value_type();
            let numbers =
                kept.iter().flat_map(|(_, it)| it.to_array().into_iter().take(value_type.width()));
            let times = kept.iter().map(|&(time, _)| time as i32).collect();
            (
                Keys::new(animated.channel.id, value_type, times, &numbers.collect::<Vec<_>>()),
                is_idle,
            )
        };
        feeds.into_iter().map(keys).collect()
    }

    /// Warns of what a track does that its `fields` cannot.
    fn report_losses(
        &self,
        scene: &Scene,
        clip: &Clip,
        track: &MaterialTrack,
        material: &StandardMaterial,
        fields: &[(Slot, Field)],
        log: &mut Diagnostics,
    ) {
        let rest = MaterialPose::rest(&scene[track.material]).value(track.property);
        let keys = track.keys();
        let values = || (0..keys.times.len()).map(|key| keys.key(key));
        let has = |slot: Slot| fields.iter().any(|field| field.0 == slot);
        let changes_hue = |slot: Slot, tint: Option<Vec3>| {
            let strays = |tint: Vec3| {
                values()
                    .map(Vec3::from_slice)
                    .any(|it| !it.abs_diff_eq(brightness(it, tint) * tint, SAME_HUE))
            };
            fields.contains(&(slot, Field::Multiply)) && tint.is_some_and(strays)
        };
        let no_layer = "the model's material has no layer to play it; write the whole model";
        let no_tint =
            "only its brightness is kept, since M3 can recolour only a layer without a texture";
        let (what, help) = match track.property {
            _ if values().all(|value| value == rest) => return,
            MaterialProperty::Color if changes_hue(Slot::Diffuse, Some(self.tint)) => {
                ("hue", no_tint)
            }
            MaterialProperty::Emission if changes_hue(Slot::Emissive, self.glow_tint) => {
                ("hue", no_tint)
            }
            MaterialProperty::Color
                if !has(Slot::Alpha)
                    && scene[track.material].alpha != crate::scene::Alpha::Opaque
                    && values().any(|value| value[3] != rest[3]) =>
            {
                ("opacity", no_layer)
            }
            property if fields.is_empty() => (property.label(), no_layer),
            _ => return,
        };
        let message =
            format!("M3 cannot play the changing {what} of {:?} in {:?}", material.name, clip.name);
        log.push(NOT_CARRIED.with(message).clip(&clip.name).help(help));
    }
}

/// What `tint` must be multiplied by to reach `color` in its strongest channel.
fn brightness(color: Vec3, tint: Vec3) -> f32 {
    let strongest = tint.max_element();
    if strongest > 0.0 { color.max_element() / strongest } else { 1.0 }
}

/// Just over a step of a colour's byte, less than one of a factor, and a quarter of a texel in a
/// texture of 1,024.
fn allowed_error(field: Field) -> f32 {
    match field {
        Field::Color => 1.1 / 255.0,
        Field::Offset => 0.25 / 1024.0,
        _ => 0.5 / 255.0,
    }
}

/// The milliseconds on both sides of every key, and enough more to follow a curve.
fn sample_times(tracks: &[&MaterialTrack], is_curved: bool, length: u32) -> Vec<u32> {
    let mut times = vec![0, length];
    for track in tracks {
        for exact in track.times.iter().map(|&time| super::milliseconds::milliseconds(time.into()))
        {
            let after = exact.ceil() as u32;
            let may_jump = track.interpolation == Interpolation::Step || exact.fract() != 0.0;
            times.extend([after.saturating_sub(may_jump.into()), after]);
        }
    }
    if is_curved || tracks.iter().any(|track| track.interpolation == Interpolation::Cubic) {
        times.extend((0..length).step_by(SAMPLE_STEP.max(length / MOST_SAMPLES) as usize));
    }
    times.retain(|&time| time <= length);
    times.sort_unstable();
    times.dedup();
    times
}

/// The samples at which a stepped value must change.
fn steps(mut samples: Vec<(u32, Vec4)>, error: f32) -> Vec<(u32, Vec4)> {
    samples.dedup_by(|next, kept| next.1.abs_diff_eq(kept.1, error));
    samples
}

/// The samples between which straight lines stay within `error` of all others. Each line runs for
/// as long as its slope lies within what the samples that it passes allow.
fn corners(samples: &[(u32, Vec4)], error: f32) -> Vec<(u32, Vec4)> {
    let mut kept = vec![samples[0]];
    let mut slopes = (Vec4::NEG_INFINITY, Vec4::INFINITY);
    for pair in samples.windows(2) {
        let [previous, (time, value)] = [pair[0], pair[1]];
        let slope_from = |(start, from): (u32, Vec4), to: Vec4| (to - from) / (time - start) as f32;
        let slope = slope_from(kept[kept.len() - 1], value);
        if slope.cmplt(slopes.0).any() || slope.cmpgt(slopes.1).any() {
            kept.push(previous);
            slopes = (Vec4::NEG_INFINITY, Vec4::INFINITY);
        }
        let start = kept[kept.len() - 1];
        slopes = (
            slopes.0.max(slope_from(start, value - error)),
            slopes.1.min(slope_from(start, value + error)),
        );
    }
    kept.extend(samples[1..].last());
    kept
}
