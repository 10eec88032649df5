//! Materials and their images.

use glam::{Affine2, Vec2};
use gltf_json::validation::Checked;
use serde::Deserialize;
use serde_json::Value;

use super::{Data, Fault, each, item, uri};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files;
use crate::format::Context;
use crate::formats::gltf::extensions::UNLIT;
use crate::formats::gltf::extras;
use crate::formats::gltf::material_paths::{self as paths, PBR, Path, TEXTURE_TRANSFORM, WRAPS};
use crate::formats::gltf::schema::{self, Root};
use crate::scene::{Alpha, Image, ImageId, Material, Wrap};
use crate::texture::UNREADABLE_TEXTURE;

const GLOSSY: &str = "KHR_materials_pbrSpecularGlossiness";

/// The extensions that change a look and have no field in a [`Material`]: the factor that switches
/// each on, and what messages call it.
const FINISHES: [(&str, &str, &str); 6] = [
    ("KHR_materials_transmission", "transmissionFactor", "glass"),
    ("KHR_materials_diffuse_transmission", "diffuseTransmissionFactor", "translucency"),
    ("KHR_materials_clearcoat", "clearcoatFactor", "clear coat"),
    ("KHR_materials_sheen", "sheenColorFactor", "sheen"),
    ("KHR_materials_iridescence", "iridescenceFactor", "iridescence"),
    ("KHR_materials_anisotropy", "anisotropyStrength", "brushed finish"),
];

/// Which texture coordinates a texture is sampled with.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mapping {
    pub(super) set: u32,
    pub(super) transform: Option<Affine2>,
}

impl Mapping {
    fn is_like(self, other: Self) -> bool {
        let matrix = |mapping: Self| mapping.transform.unwrap_or_default();
        self.set == other.set && matrix(self).abs_diff_eq(matrix(other), 1e-6)
    }
}

/// One use of a texture by a material.
#[derive(Clone, Copy)]
struct TextureUse {
    image: Option<ImageId>,
    mapping: Mapping,
    wrap: [Wrap; 2],
}

pub(super) fn images(
    root: &Root,
    data: &Data<'_>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Image>, Refused> {
    let mut verdict = Ok(());
    let images = each("image", &root.images, log, |_, image, log| {
        let path =
            image.uri.as_deref().filter(|reference| !uri::is_inline(reference)).map(uri::decode);
        let bytes = match (&image.uri, image.buffer_view) {
            (Some(reference), _) => uri::load(reference, cx, log).unwrap_or_else(|refused| {
                verdict = Err(refused);
                Some(Default::default())
            }),
            (None, Some(view)) => Some(data.view(view.value())?),
            (None, None) => return Err("it has neither a uri nor a bufferView".into()),
        };
        if let (None, Some(path)) = (&bytes, &path) {
            let missing = UNREADABLE_TEXTURE.with(format!("the texture {path:?} is missing"));
            log.push(missing.help(
                "copy it along with the model; until then its surfaces keep their plain colour",
            ));
        }
        let name = image
            .name
            .clone()
            .or_else(|| Some(files::stem_of(&path?).to_owned()))
            .unwrap_or_default();
        Ok(Image { name, bytes: bytes.unwrap_or_default() })
    });
    verdict.and(images)
}

/// Each material, with the mapping that its primitives' `uvs` are to follow.
pub(super) fn read(
    root: &Root,
    log: &mut Diagnostics,
) -> Result<Vec<(Material, Mapping)>, Refused> {
    each("material", &root.materials, log, |_, stored, log| {
        if stored.alpha_mode == Checked::Invalid {
            return Err("its alphaMode is unknown".into());
        }
        let json = serde_json::to_value(stored).map_err(|error| error.to_string())?;
        let mut material = factors(&json);
        let owner = || format!("material {:?}", material.name);
        material.extras = extras::read(stored.extras.as_deref(), owner, log);
        let mapping = add_textures(&mut material, &json, root)?;
        Ok((material, mapping))
    })
}

fn at<'a>(json: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(json, |json, key| &json[key])
}

/// The value at `path`, or the one that glTF means by its absence.
fn or<'a, T: Deserialize<'a>>(json: &'a Value, path: &[&str], default: T) -> T {
    T::deserialize(at(json, path)).unwrap_or(default)
}

/// All of a material but its textures and extras.
fn factors(json: &Value) -> Material {
    let mut material = Material {
        name: or(json, &["name"], String::new()),
        color: or(json, paths::COLOR, [1.0; 4]),
        metallic: or(json, &[PBR, "metallicFactor"], 1.0),
        roughness: or(json, &[PBR, "roughnessFactor"], 1.0),
        emission: or(json, paths::EMISSION, [0.0; 3]),
        emission_strength: or(json, paths::EMISSION_STRENGTH, 1.0),
        alpha: match json["alphaMode"].as_str() {
            Some("MASK") => Alpha::Mask(or(json, &["alphaCutoff"], 0.5)),
            Some("BLEND") => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        double_sided: or(json, &["doubleSided"], false),
        unlit: json["extensions"].get(UNLIT).is_some(),
        ..Material::default()
    };
    if let Some(glossy) = json["extensions"].get(GLOSSY) {
        material.color = or(glossy, &["diffuseFactor"], [1.0; 4]);
        material.metallic = 0.0;
        material.roughness = 1.0 - or(glossy, &["glossinessFactor"], 1.0);
        if glossy.get("specularGlossinessTexture").is_some() {
            material.unread.push("specular and gloss map");
        }
    }
    for (extension, factor, what) in FINISHES {
        let factor = &json["extensions"][extension][factor];
        let channels = factor.as_array().map_or(std::slice::from_ref(factor), Vec::as_slice);
        if channels.iter().any(|channel| channel.as_f64() > Some(0.0)) {
            material.unread.push(what);
        }
    }
    material
}

/// A primitive has one set of `uvs`. The first texture decides on it, and those that are laid out
/// differently count as unread.
fn add_textures(material: &mut Material, json: &Value, root: &Root) -> Result<Mapping, Fault> {
    let color: Path = match json["extensions"].get(GLOSSY) {
        Some(_) => &["extensions", GLOSSY, "diffuseTexture"],
        None => paths::COLOR_TEXTURE,
    };
    let places = [
        (color, &mut material.texture, "colour texture"),
        (paths::NORMAL_TEXTURE, &mut material.normal_texture, ""),
        (paths::EMISSION_TEXTURE, &mut material.emission_texture, "glow"),
        (
            paths::METAL_ROUGHNESS_TEXTURE,
            &mut material.metal_roughness_texture,
            "metal and roughness map",
        ),
        (paths::OCCLUSION_TEXTURE, &mut material.occlusion_texture, "occlusion map"),
        (paths::SPECULAR_TEXTURE, &mut material.specular_texture, "specular map"),
    ];
    let mut first = None;
    for (path, image, what) in places {
        let Some(used) = texture_use(at(json, path), root)? else { continue };
        let mapping = first.get_or_insert(used).mapping;
        if used.mapping.is_like(mapping) {
            *image = used.image;
        } else if path == paths::NORMAL_TEXTURE {
            *image = used.image;
            material.unread.push("the normal map's own layout");
        } else {
            material.unread.push(what);
        }
    }
    if material.unread.contains(&"glow") {
        // Without its texture, the whole surface would glow.
        material.emission = [0.0; 3];
    }
    material.wrap = first.map(|first| first.wrap).unwrap_or_default();
    Ok(first.map(|first| first.mapping).unwrap_or_default())
}

fn texture_use(json: &Value, root: &Root) -> Result<Option<TextureUse>, Fault> {
    let Some(index) = schema::index(&json["index"]) else { return Ok(None) };
    let texture = item("texture", &root.textures, index)?;
    let sampler = schema::index(&texture.sampler).and_then(|index| root.samplers.get(index));
    Ok(Some(TextureUse {
        image: image_of(texture),
        mapping: mapping_of(json),
        wrap: sampler.map(|it| [wrap_of(&it.wrap_s), wrap_of(&it.wrap_t)]).unwrap_or_default(),
    }))
}

/// The plain image if there is one, else the one that an extension such as `EXT_texture_webp`
/// names.
fn image_of(texture: &schema::Texture) -> Option<ImageId> {
    let extended =
        || texture.extensions.values().find_map(|extension| schema::index(&extension["source"]));
    texture.source.or_else(extended).map(ImageId)
}

fn wrap_of(json: &Value) -> Wrap {
    let known = WRAPS.iter().find(|(_, number)| schema::index(json) == Some(*number));
    known.map_or(Wrap::Repeat, |(wrap, _)| *wrap)
}

fn mapping_of(texture: &Value) -> Mapping {
    let set = or(texture, &["texCoord"], 0);
    let Some(transform) = texture["extensions"].get(TEXTURE_TRANSFORM) else {
        return Mapping { set, transform: None };
    };
    let scale = Vec2::from(or(transform, &["scale"], [1.0; 2]));
    let offset = Vec2::from(or(transform, &["offset"], [0.0; 2]));
    // V points down, so the extension's counter-clockwise turn is a negative angle.
    let angle = -or(transform, &["rotation"], 0.0_f32);
    let matrix = Affine2::from_scale_angle_translation(scale, angle, offset);
    Mapping { set: or(transform, &["texCoord"], set), transform: Some(matrix) }
}
