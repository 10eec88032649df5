//! What the layers of a material come to, as the properties of a glTF material.

use std::collections::HashMap;

use glam::{Vec2, Vec3};

use super::{interpolation, times_of};
use crate::formats::m3::model::{Field, Keys, Layer, Model, Slot, StandardMaterial, seconds};
use crate::scene::{MaterialId, MaterialProperty, MaterialTrack, NodeId, Property, Track};
use crate::schedule::inner_times;
use crate::texture::{byte, linear_from_srgb};

pub(crate) const PROPERTIES: [MaterialProperty; 5] = [
    MaterialProperty::Color,
    MaterialProperty::Emission,
    MaterialProperty::EmissionStrength,
    MaterialProperty::UvOffset,
    MaterialProperty::EmissionUvOffset,
];

/// A straight line between sRGB colours, or a product of two lines, is a curve in glTF. It is cut
/// into this many pieces between two keys.
const CURVE_PIECES: usize = 8;

/// The value of a property at rest.
pub(crate) fn at_rest(material: &StandardMaterial, property: MaterialProperty) -> Vec<f32> {
    value(material, property, &|slot, field| material.layers[&slot][field].default)
}

/// The value of a property, given that of each field of a layer in use.
fn value(
    material: &StandardMaterial,
    property: MaterialProperty,
    field: &dyn Fn(Slot, Field) -> [f32; 4],
) -> Vec<f32> {
    let layer = |slot: Slot| material.layers.get(&slot);
    let number = |slot: Slot, which: Field| field(slot, which)[0].max(0.0);
    let color = |slot: Slot| match layer(slot) {
        Some(layer) if layer.is_flat() => {
            Vec3::from_slice(&field(slot, Field::Color)).map(|it| linear_from_srgb(byte(it)))
        }
        Some(_) => Vec3::ONE,
        None => Vec3::ZERO,
    };
    match property {
        MaterialProperty::Color => {
            let color = match layer(Slot::Diffuse) {
                Some(_) => color(Slot::Diffuse) * number(Slot::Diffuse, Field::Multiply),
                None if layer(Slot::Emissive).is_some() => Vec3::ZERO,
                None => Vec3::ONE,
            };
            let opacity =
                layer(Slot::Alpha).filter(|_| material.uses_alpha()).map_or(1.0, |layer| {
                    flat_opacity(layer, field(Slot::Alpha, Field::Color))
                        * number(Slot::Alpha, Field::Multiply)
                });
            color.extend(opacity).to_array().map(|share| share.min(1.0)).to_vec()
        }
        MaterialProperty::Emission => color(Slot::Emissive).to_array().to_vec(),
        MaterialProperty::EmissionStrength => vec![layer(Slot::Emissive).map_or(1.0, |_| {
            let factors = [Field::Multiply, Field::Brightness].map(|it| number(Slot::Emissive, it));
            (factors[0] * factors[1] * material.emissive_strength).clamp(0.0, f32::MAX)
        })],
        MaterialProperty::UvOffset | MaterialProperty::EmissionUvOffset => {
            let offset = material.fields_of(property).first().map_or(Vec2::ZERO, |&(slot, _)| {
                let layer = &material.layers[&slot];
                let rest = Vec2::from_slice(&layer[Field::Offset].default);
                layer.mapping().matrix2 * (rest - Vec2::from_slice(&field(slot, Field::Offset)))
            });
            offset.to_array().to_vec()
        }
    }
}

/// The factor that an alpha layer's own colour gives the opacity.
pub(crate) fn flat_opacity(layer: &Layer, color: [f32; 4]) -> f32 {
    match (layer.is_flat(), layer.inverted) {
        (false, _) => 1.0,
        (true, false) => color[layer.opacity_channel()],
        (true, true) => 1.0 - color[layer.opacity_channel()],
    }
}

/// The tracks of one clip, as they change materials.
pub(crate) struct MaterialPlayer<'a> {
    /// The file that holds the clip, whose layers say how its tracks blend.
    pub(crate) file: &'a Model,
    pub(crate) winners: HashMap<u32, (usize, &'a Keys)>,
    /// In milliseconds.
    pub(crate) length: u32,
}

impl MaterialPlayer<'_> {
    /// The track of a property, if the clip changes it, and the ids of the tracks that it stands
    /// for.
    pub(crate) fn track(
        &self,
        id: MaterialId,
        material: &StandardMaterial,
        property: MaterialProperty,
    ) -> Option<(MaterialTrack, Vec<u32>)> {
        let driven = self.driven(material, property);
        let curve = |&(slot, field, keys): &(Slot, Field, &Keys)| {
            let stepped =
                self.is_stepped(keys.id).unwrap_or(material.layers[&slot][field].channel.stepped);
            let (times, values) = (times_of(keys), keys.numbers());
            let track =
                Track::new(NodeId(0), Property::Weights, interpolation(stepped), times, values);
            ((slot, field), (track, stepped))
        };
        let curves: HashMap<(Slot, Field), (Track, bool)> = driven.iter().map(curve).collect();
        let all_step = curves.values().map(|(_, stepped)| *stepped).reduce(|a, b| a && b)?;

        let is_curved = driven.len() > 1 || driven[0].1 == Field::Color;
        let is_offset = driven[0].1 == Field::Offset;
        let times = self.times(&curves, !all_step && is_curved && !is_offset);
        let at = |&time: &f32| {
            value(material, property, &|slot, field| {
                let mut numbers = material.layers[&slot][field].default.map(f64::from);
                if let Some((curve, _)) = curves.get(&(slot, field)) {
                    curve.sample(time.into(), &mut numbers[..field.value_type().width()]);
                }
                numbers.map(|number| number as f32)
            })
        };
        let values: Vec<f32> = times.iter().flat_map(at).collect();
        let is_finite = values.iter().all(|number| number.is_finite());
        let track = MaterialTrack::new(id, property, interpolation(all_step), times, values);
        is_finite.then(|| (track, driven.iter().map(|(.., keys)| keys.id).collect()))
    }

    /// The fields of a property that have a track. All textures but the glow's share one offset in
    /// glTF, which is that of the first.
    fn driven(
        &self,
        material: &StandardMaterial,
        property: MaterialProperty,
    ) -> Vec<(Slot, Field, &Keys)> {
        let with_keys = |(slot, field): (Slot, Field)| {
            let &(_, keys) = self.winners.get(&material.layers[&slot][field].channel.id)?;
            (keys.value_type == field.value_type()).then_some((slot, field, keys))
        };
        let fields: Vec<_> = material.fields_of(property).into_iter().map(with_keys).collect();
        let follows_first = |(_, field, keys): &(Slot, Field, &Keys)| {
            *field != Field::Offset
                || fields[0].is_some_and(|(.., first)| {
                    (&first.times, &first.values) == (&keys.times, &keys.values)
                })
        };
        fields.iter().flatten().copied().filter(follows_first).collect()
    }

    fn is_stepped(&self, id: u32) -> Option<bool> {
        let layers = self.file.materials.iter().flat_map(|material| material.layers.values());
        let mut channels = layers.flat_map(|layer| layer.fields).map(|field| field.channel);
        channels.find(|channel| channel.id == id).map(|channel| channel.stepped)
    }

    fn times(&self, curves: &HashMap<(Slot, Field), (Track, bool)>, is_curved: bool) -> Vec<f32> {
        let mut times: Vec<f32> = Vec::new();
        for (curve, stepped) in curves.values() {
            times.extend(curve.times.iter());
            if is_curved && *stepped {
                times.extend(curve.times.iter().map(|time| time - seconds(1)));
            } else if is_curved && !curve.is_constant() {
                let spans = curve.times.windows(2);
                let inner =
                    spans.flat_map(|it| inner_times(it[0].into(), it[1].into(), CURVE_PIECES));
                times.extend(inner.map(|time| seconds((time * 1000.0).round() as i64)));
            }
        }
        times.iter_mut().for_each(|time| *time = time.clamp(0.0, seconds(self.length.into())));
        times.sort_by(f32::total_cmp);
        times.dedup();
        times
    }
}
