//! What surfaces look like, and how that changes during a clip.

use bytes::Bytes;

use super::{Array, Clip, Extras, ImageId, Interpolation, MaterialId, NodeId, Property, Track};

/// The part of a surface that the game formats share. All its textures use the primitive's `uvs`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// May be empty.
    pub name: String,
    /// Linear RGBA. Default: white.
    pub color: [f32; 4],
    /// Multiplies `color`.
    pub texture: Option<ImageId>,
    /// Tangent-space normal map.
    pub normal_texture: Option<ImageId>,
    /// 0 to 1. Default: 0.
    pub metallic: f32,
    /// 0 to 1. Default: 1.
    pub roughness: f32,
    /// Its blue multiplies `metallic`, and its green `roughness`.
    pub metal_roughness_texture: Option<ImageId>,
    /// Its red is the share of the surrounding light that reaches the surface.
    pub occlusion_texture: Option<ImageId>,
    /// The colour of highlights.
    pub specular_texture: Option<ImageId>,
    /// Linear RGB of the light that it gives off, each from 0 to 1. Default: black.
    pub emission: [f32; 3],
    /// Multiplies `emission`. Default: 1.
    pub emission_strength: f32,
    /// Multiplies `emission`.
    pub emission_texture: Option<ImageId>,
    /// What its textures show outside 0 to 1, along U and along V. Default: they repeat.
    pub wrap: [Wrap; 2],
    /// What alpha means. Default: opaque.
    pub alpha: Alpha,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether it ignores light.
    pub unlit: bool,
    /// Format settings that ride on this material.
    pub extras: Extras,
    /// What else its glTF source gives it, such as `glass`. Only glTF output carries that.
    pub(crate) unread: Vec<&'static str>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            color: [1.0; 4],
            texture: None,
            normal_texture: None,
            metallic: 0.0,
            roughness: 1.0,
            metal_roughness_texture: None,
            occlusion_texture: None,
            specular_texture: None,
            emission: [0.0; 3],
            emission_strength: 1.0,
            emission_texture: None,
            wrap: [Wrap::Repeat; 2],
            alpha: Alpha::Opaque,
            double_sided: false,
            unlit: false,
            extras: Extras::new(),
            unread: Vec::new(),
        }
    }
}

impl Material {
    /// Every picture that it uses.
    pub(crate) fn images(&self) -> impl Iterator<Item = ImageId> + use<> {
        let textures = [
            self.texture,
            self.normal_texture,
            self.metal_roughness_texture,
            self.occlusion_texture,
            self.specular_texture,
            self.emission_texture,
        ];
        textures.into_iter().flatten()
    }

    /// Linear RGB of the light that it gives off, before its emission texture. May exceed 1.
    pub(crate) fn glow(&self) -> [f32; 3] {
        self.emission.map(|channel| channel * self.emission_strength)
    }

    /// Whether it gives off any light.
    pub(crate) fn glows(&self) -> bool {
        self.glow() != [0.0; 3]
    }
}

/// How a material uses alpha.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Alpha {
    /// Ignored.
    Opaque,
    /// Pixels with less alpha than this are cut out.
    Mask(f32),
    /// Mixed with what lies behind.
    Blend,
}

/// What a texture shows beyond its edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The picture again.
    #[default]
    Repeat,
    /// The pixels of the edge.
    Clamp,
    /// The picture again, every other time turned over.
    Mirror,
}

impl Wrap {
    /// The coordinate from 0 to 1 that shows what `coordinate` does.
    pub(crate) fn apply(self, coordinate: f32) -> f32 {
        match self {
            Self::Repeat => coordinate.rem_euclid(1.0),
            Self::Clamp => coordinate.clamp(0.0, 1.0),
            Self::Mirror => 1.0 - (coordinate.rem_euclid(2.0) - 1.0).abs(),
        }
    }
}

/// A picture as its file holds it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// May be empty.
    pub name: String,
    /// PNG, JPEG, BMP, TGA, TIFF, DDS or WebP, top row first. Empty when the file is missing.
    pub bytes: Bytes,
}

/// What a [`MaterialTrack`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum MaterialProperty {
    /// Replaces [`Material::color`]: linear red, green and blue, then opacity.
    Color,
    /// Replaces [`Material::emission`].
    Emission,
    /// Replaces [`Material::emission_strength`].
    EmissionStrength,
    /// u and v, added to the primitive's `uvs` for every texture but the emission's.
    UvOffset,
    /// The same for [`Material::emission_texture`].
    EmissionUvOffset,
}

impl MaterialProperty {
    /// Numbers in one value.
    pub fn width(self) -> usize {
        match self {
            Self::Color => 4,
            Self::Emission => 3,
            Self::EmissionStrength => 1,
            Self::UvOffset | Self::EmissionUvOffset => 2,
        }
    }

    /// What messages call it.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Color => "colour or opacity",
            Self::Emission | Self::EmissionStrength => "glow",
            Self::UvOffset => "texture offset",
            Self::EmissionUvOffset => "glow texture offset",
        }
    }
}

/// The keys of one property of one material. The first and last value hold outside them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MaterialTrack {
    /// The material it changes.
    pub material: MaterialId,
    /// What it changes there.
    pub property: MaterialProperty,
    /// How it gets from key to key.
    pub interpolation: Interpolation,
    /// In seconds, never falling; at least one.
    pub times: Array<f32>,
    /// [`MaterialProperty::width`] numbers a key, or three times that if cubic.
    pub values: Array<f32>,
}

impl MaterialTrack {
    /// A track of these keys.
    pub fn new(
        material: MaterialId,
        property: MaterialProperty,
        interpolation: Interpolation,
        times: impl Into<Array<f32>>,
        values: impl Into<Array<f32>>,
    ) -> Self {
        Self { material, property, interpolation, times: times.into(), values: values.into() }
    }

    /// Its keys as a track of plain numbers, for the code that samples, cuts and joins those. The
    /// track's node means nothing.
    pub(crate) fn keys(&self) -> Track {
        let (times, values) = (self.times.clone(), self.values.clone());
        Track::new(NodeId(0), Property::Weights, self.interpolation, times, values)
    }

    /// The same target with other keys.
    pub(crate) fn with_keys(&self, keys: Track) -> Self {
        Self::new(self.material, self.property, keys.interpolation, keys.times, keys.values)
    }

    /// The value at `time`, followed by zeros.
    pub(crate) fn at(&self, time: f64) -> [f32; 4] {
        let mut value = [0.0; 4];
        self.keys().sample(time, &mut value[..self.property.width()]);
        value.map(|number| number as f32)
    }
}

/// All that tracks can change of a material, at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MaterialPose {
    pub(crate) color: [f32; 4],
    pub(crate) emission: [f32; 3],
    pub(crate) emission_strength: f32,
    pub(crate) uv_offset: [f32; 2],
    pub(crate) emission_uv_offset: [f32; 2],
}

impl MaterialPose {
    /// A material that no track changes.
    pub(crate) fn rest(material: &Material) -> Self {
        Self {
            color: material.color,
            emission: material.emission,
            emission_strength: material.emission_strength,
            uv_offset: [0.0; 2],
            emission_uv_offset: [0.0; 2],
        }
    }

    /// The material `id` as `clip` shows it at `time`.
    pub(crate) fn at(material: &Material, id: MaterialId, clip: &Clip, time: f64) -> Self {
        let mut pose = Self::rest(material);
        for track in clip.material_tracks.iter().filter(|track| track.material == id) {
            let width = track.property.width();
            pose.value_mut(track.property).copy_from_slice(&track.at(time)[..width]);
        }
        pose
    }

    pub(crate) fn value(mut self, property: MaterialProperty) -> Vec<f32> {
        self.value_mut(property).to_vec()
    }

    fn value_mut(&mut self, property: MaterialProperty) -> &mut [f32] {
        match property {
            MaterialProperty::Color => &mut self.color,
            MaterialProperty::Emission => &mut self.emission,
            MaterialProperty::EmissionStrength => std::slice::from_mut(&mut self.emission_strength),
            MaterialProperty::UvOffset => &mut self.uv_offset,
            MaterialProperty::EmissionUvOffset => &mut self.emission_uv_offset,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wrap_folds_coordinates_its_own_way() {
        let folded = |wrap: Wrap| [-0.25, 0.25, 1.25, 2.25].map(|u| wrap.apply(u));
        assert_eq!(folded(Wrap::Repeat), [0.75, 0.25, 0.25, 0.25]);
        assert_eq!(folded(Wrap::Clamp), [0.0, 0.25, 1.0, 1.0]);
        assert_eq!(folded(Wrap::Mirror), [0.25, 0.25, 0.75, 0.25]);
    }

    #[test]
    fn a_track_changes_only_its_own_property_of_its_own_material() {
        let (property, values) = (MaterialProperty::UvOffset, vec![0.0, 0.0, 1.0, -2.0]);
        let track = MaterialTrack::new(
            MaterialId(1),
            property,
            Interpolation::Linear,
            vec![0.0, 2.0],
            values,
        );
        let clip = Clip { material_tracks: vec![track], ..Clip::default() };
        let material = Material::default();
        let rest = MaterialPose::rest(&material);
        let at = |id| MaterialPose::at(&material, MaterialId(id), &clip, 0.5);
        assert_eq!(at(0), rest);
        assert_eq!(at(1), MaterialPose { uv_offset: [0.25, -0.5], ..rest });
    }
}
