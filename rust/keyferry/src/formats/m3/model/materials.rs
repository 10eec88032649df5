//! The standard material, as far as glTF has a counterpart.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use glam::{Affine2, Mat2, Vec2};
use serde::{Deserialize, Serialize};

use super::{Channel, ValueType};
use crate::scene::MaterialProperty;

#[derive(Clone, Debug, Default)]
pub(crate) struct StandardMaterial {
    pub(crate) name: String,
    /// 0 opaque, 1 by alpha, 2 added, 3 added by alpha; the game has more.
    pub(crate) blend: u32,
    /// Pixels with less alpha are cut out.
    pub(crate) cutout: u8,
    pub(crate) two_sided: bool,
    pub(crate) unshaded: bool,
    /// The flags besides those two.
    pub(crate) flags: u32,
    pub(crate) specular_power: f32,
    pub(crate) specular_strength: f32,
    pub(crate) emissive_strength: f32,
    /// How [`Slot::TeamGlow`] adds the team's colour.
    pub(crate) team_glow_mode: u32,
    /// Those in use.
    pub(crate) layers: BTreeMap<Slot, Layer>,
}

impl StandardMaterial {
    pub(crate) const OPAQUE: u32 = 0;
    pub(crate) const BY_ALPHA: u32 = 1;
    /// As it is, and by alpha.
    pub(crate) const ADDED: [u32; 2] = [2, 3];

    /// Whether its alpha layer has an effect.
    pub(crate) fn uses_alpha(&self) -> bool {
        self.blend != Self::OPAQUE || self.cutout > 0
    }

    /// The textured layer whose mapping the mesh's UVs are given, as glTF's textures share one.
    pub(crate) fn main_layer(&self) -> Option<&Layer> {
        self.layers.values().find(|layer| !layer.is_flat())
    }

    /// The animatable values that make up a property of a glTF material.
    pub(crate) fn fields_of(&self, property: MaterialProperty) -> Vec<(Slot, Field)> {
        use {Field::*, Slot::*};
        let fields: &[_] = match property {
            MaterialProperty::Color => {
                &[(Diffuse, Color), (Diffuse, Multiply), (Alpha, Color), (Alpha, Multiply)]
            }
            MaterialProperty::Emission => &[(Emissive, Color)],
            MaterialProperty::EmissionStrength => &[(Emissive, Multiply), (Emissive, Brightness)],
            MaterialProperty::UvOffset => {
                &[(Diffuse, Offset), (Normal, Offset), (Alpha, Offset), (Specular, Offset)]
            }
            MaterialProperty::EmissionUvOffset => &[(Emissive, Offset)],
        };
        let counts = |&(slot, field): &(Slot, Field)| {
            self.layers.get(&slot).is_some_and(|layer| match field {
                Color => layer.is_flat(),
                Offset => !layer.is_flat(),
                _ => true,
            })
        };
        fields.iter().copied().filter(counts).collect()
    }
}

/// What a layer is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Slot {
    Diffuse,
    Normal,
    Emissive,
    Alpha,
    Specular,
    /// An emissive layer that adds the team's colour.
    TeamGlow,
}

impl Slot {
    pub(crate) fn name(self) -> &'static str {
        ["diffuse", "normal", "emissive", "alpha", "specular", "team_glow"][self as usize]
    }
}

/// What can be animated in a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Field {
    /// sRGB and alpha, from 0 to 1. It counts only without a texture.
    Color,
    Multiply,
    Offset,
    Add,
    /// Radians about three axes, of which the last turns the picture.
    Angle,
    Tiling,
    Brightness,
}

impl Field {
    pub(crate) const ALL: [Self; 7] = [
        Self::Color,
        Self::Multiply,
        Self::Offset,
        Self::Add,
        Self::Angle,
        Self::Tiling,
        Self::Brightness,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["color", "multiply", "offset", "add", "angle", "tiling", "brightness"][self as usize]
    }

    pub(crate) fn value_type(self) -> ValueType {
        match self {
            Self::Color => ValueType::Color,
            Self::Multiply | Self::Add | Self::Brightness => ValueType::Real,
            Self::Offset | Self::Tiling => ValueType::Vec2,
            Self::Angle => ValueType::Vec3,
        }
    }

    /// The value at which it changes nothing.
    pub(crate) fn neutral(self) -> [f32; 4] {
        match self {
            Self::Color => [1.0; 4],
            Self::Multiply | Self::Brightness => [1.0, 0.0, 0.0, 0.0],
            Self::Tiling => [1.0, 1.0, 0.0, 0.0],
            Self::Offset | Self::Add | Self::Angle => [0.0; 4],
        }
    }
}

/// One [`Field`] of one layer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Animated {
    pub(crate) channel: Channel,
    /// Where no track replaces it. Zeros follow its numbers.
    pub(crate) default: [f32; 4],
}

/// A texture or a flat colour, which gives `sample * multiply + add`.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// Its path in the game; empty for a flat colour.
    pub(crate) texture: String,
    /// Along U and V. Otherwise the edge is stretched.
    pub(crate) repeats: [bool; 2],
    pub(crate) inverted: bool,
    /// [`Layer::RGB`], [`Layer::RGBA`], or from [`Layer::ALPHA`] on one alone: A, R, G or B.
    pub(crate) channels: u32,
    pub(crate) fields: [Animated; 7],
}

impl Layer {
    pub(crate) const RGB: u32 = 0;
    /// The alpha of a diffuse layer is the team's colour, which shows where it is 0.
    pub(crate) const RGBA: u32 = 1;
    pub(crate) const ALPHA: u32 = 2;

    /// A layer that shows `texture` as it is, or plain white.
    pub(crate) fn new(texture: String, channels: u32) -> Self {
        let neutral =
            |field: Field| Animated { channel: Channel::default(), default: field.neutral() };
        let fields = Field::ALL.map(neutral);
        Self { texture, repeats: [true; 2], inverted: false, channels, fields }
    }

    pub(crate) fn is_flat(&self) -> bool {
        self.texture.is_empty()
    }

    /// The place among red, green, blue and alpha of the only channel that it reads.
    pub(crate) fn only_channel(&self) -> Option<usize> {
        [3, 0, 1, 2].get(self.channels.checked_sub(Self::ALPHA)? as usize).copied()
    }

    /// The channel that it reads as an alpha layer.
    pub(crate) fn opacity_channel(&self) -> usize {
        self.only_channel().unwrap_or(3)
    }

    /// From the mesh's UVs to those of the texture, at rest.
    pub(crate) fn mapping(&self) -> Affine2 {
        let pair = |field: Field| Vec2::from_slice(&self[field].default);
        let tiling = pair(Field::Tiling).map(|times| if times == 0.0 { 1.0 } else { times });
        let matrix = Mat2::from_diagonal(tiling) * Mat2::from_angle(self[Field::Angle].default[2]);
        let middle = Vec2::splat(0.5);
        Affine2::from_mat2_translation(matrix, middle - matrix * (middle + pair(Field::Offset)))
    }
}

impl Index<Field> for Layer {
    type Output = Animated;

    fn index(&self, field: Field) -> &Animated {
        &self.fields[field as usize]
    }
}

impl IndexMut<Field> for Layer {
    fn index_mut(&mut self, field: Field) -> &mut Animated {
        &mut self.fields[field as usize]
    }
}
