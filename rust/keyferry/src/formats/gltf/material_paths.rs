//! Where the parts of a material lie in its JSON, which is also how animation pointers name them.

use crate::scene::{ImageId, Material, MaterialId, MaterialProperty, Wrap};

pub(super) const TEXTURE_TRANSFORM: &str = "KHR_texture_transform";
pub(super) const EMISSIVE_STRENGTH: &str = "KHR_materials_emissive_strength";
pub(super) const SPECULAR: &str = "KHR_materials_specular";
pub(super) const PBR: &str = "pbrMetallicRoughness";

/// Keys that lead down from a material.
pub(super) type Path = &'static [&'static str];

pub(super) const COLOR: Path = &[PBR, "baseColorFactor"];
pub(super) const EMISSION: Path = &["emissiveFactor"];
pub(super) const EMISSION_STRENGTH: Path = &["extensions", EMISSIVE_STRENGTH, "emissiveStrength"];
/// This one leads down from a texture.
pub(super) const OFFSET: Path = &["extensions", TEXTURE_TRANSFORM, "offset"];

pub(super) const COLOR_TEXTURE: Path = &[PBR, "baseColorTexture"];
pub(super) const NORMAL_TEXTURE: Path = &["normalTexture"];
pub(super) const EMISSION_TEXTURE: Path = &["emissiveTexture"];
pub(super) const METAL_ROUGHNESS_TEXTURE: Path = &[PBR, "metallicRoughnessTexture"];
pub(super) const OCCLUSION_TEXTURE: Path = &["occlusionTexture"];
pub(super) const SPECULAR_TEXTURE: Path = &["extensions", SPECULAR, "specularColorTexture"];

/// Each wrap by OpenGL's number for it.
pub(super) const WRAPS: [(Wrap, usize); 3] =
    [(Wrap::Repeat, 10497), (Wrap::Clamp, 33071), (Wrap::Mirror, 33648)];

/// Each place for a texture, with the picture that `material` has there.
pub(super) fn textures(material: &Material) -> [(Path, Option<ImageId>); 6] {
    [
        (COLOR_TEXTURE, material.texture),
        (NORMAL_TEXTURE, material.normal_texture),
        (EMISSION_TEXTURE, material.emission_texture),
        (METAL_ROUGHNESS_TEXTURE, material.metal_roughness_texture),
        (OCCLUSION_TEXTURE, material.occlusion_texture),
        (SPECULAR_TEXTURE, material.specular_texture),
    ]
}

/// The places that a track of `property` drives. An offset drives one for each texture that it
/// moves, so there may be none.
pub(super) fn driven_by(property: MaterialProperty, material: &Material) -> Vec<Vec<&'static str>> {
    let offsets = |of_emission: bool| {
        let moved = textures(material)
            .into_iter()
            .filter(|&(path, image)| image.is_some() && (path == EMISSION_TEXTURE) == of_emission);
        moved.map(|(path, _)| [path, OFFSET].concat()).collect()
    };
    match property {
        MaterialProperty::Color => vec![COLOR.to_vec()],
        MaterialProperty::Emission => vec![EMISSION.to_vec()],
        MaterialProperty::EmissionStrength => vec![EMISSION_STRENGTH.to_vec()],
        MaterialProperty::UvOffset => offsets(false),
        MaterialProperty::EmissionUvOffset => offsets(true),
    }
}

/// The material and the property that an animation pointer drives, if a track can stand for it.
pub(super) fn target_of(pointer: &str) -> Option<(MaterialId, MaterialProperty)> {
    let (material, path) = pointer.strip_prefix("/materials/")?.split_once('/')?;
    let path: Vec<&str> = path.split('/').collect();
    let is_texture = |path: &[&str]| textures(&Material::default()).iter().any(|it| it.0 == path);
    let property = match path.strip_suffix(OFFSET) {
        Some(texture) if texture == EMISSION_TEXTURE => MaterialProperty::EmissionUvOffset,
        Some(texture) if is_texture(texture) => MaterialProperty::UvOffset,
        _ if path == COLOR => MaterialProperty::Color,
        _ if path == EMISSION => MaterialProperty::Emission,
        _ if path == EMISSION_STRENGTH => MaterialProperty::EmissionStrength,
        _ => return None,
    };
    Some((MaterialId(material.parse().ok()?), property))
}

/// The values of an offset's keys, each moved by `shift`. Slopes stay as they are.
pub(super) fn shifted(values: &[f32], is_cubic: bool, shift: [f32; 2]) -> Vec<f32> {
    let is_slope = |index: usize| is_cubic && index / 2 % 3 != 1;
    let moved = |(index, value): (usize, &f32)| {
        if is_slope(index) { *value } else { value + shift[index % 2] }
    };
    values.iter().enumerate().map(moved).collect()
}
