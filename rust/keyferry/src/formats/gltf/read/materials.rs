//! Materials and their images.

use glam::{Affine2, Vec2};
use gltf::material::AlphaMode;
use gltf_json::validation::Checked;

use super::{Data, Fault, each, item, uri};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files;
use crate::format::Context;
use crate::formats::gltf::extras;
use crate::formats::gltf::schema::{self, Root};
use crate::scene::{Alpha, Image, ImageId, Material};
use crate::texture::UNREADABLE_TEXTURE;

/// Which texture coordinates a material's colour texture is sampled with.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mapping {
    pub(super) set: u32,
    pub(super) transform: Option<Affine2>,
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

pub(super) fn read(
    root: &Root,
    log: &mut Diagnostics,
) -> Result<Vec<(Material, Mapping)>, Refused> {
    // The crate supplies the defaults of materials and their extensions. It is shown only blank
    // textures, since it refuses those whose image is named by an extension.
    let blank = gltf_json::Texture {
        name: None,
        sampler: None,
        source: gltf_json::Index::new(0),
        extensions: None,
        extras: None,
    };
    let (materials, textures) = (root.materials.clone(), vec![blank; root.textures.len()]);
    let document = gltf::Document::from_json_without_validation(gltf_json::Root {
        materials,
        textures,
        ..Default::default()
    });
    each("material", &document.materials().collect::<Vec<_>>(), log, |index, material, log| {
        check(&root.materials[index], root)?;
        let owner = || format!("material {:?}", material.name().unwrap_or_default());
        let extras = extras::read(material.extras().as_deref(), owner, log);
        let (material, mapping) = convert(material, root);
        Ok((Material { extras, ..material }, mapping))
    })
}

/// Refuses what the crate would panic on.
fn check(material: &gltf_json::Material, root: &Root) -> Result<(), Fault> {
    let glossy = material
        .extensions
        .as_ref()
        .and_then(|extensions| extensions.pbr_specular_glossiness.as_ref());
    let colors = [&material.pbr_metallic_roughness.base_color_texture]
        .into_iter()
        .chain(glossy.map(|g| &g.diffuse_texture));
    for texture in colors
        .flatten()
        .map(|info| info.index)
        .chain(material.normal_texture.as_ref().map(|info| info.index))
    {
        item("texture", &root.textures, texture.value())?;
    }
    if material.alpha_mode == Checked::Invalid {
        Err("its alphaMode is unknown".into())
    } else {
        Ok(())
    }
}

fn convert(material: &gltf::Material<'_>, root: &Root) -> (Material, Mapping) {
    let pbr = material.pbr_metallic_roughness();
    let (color, texture, metallic, roughness) = match material.pbr_specular_glossiness() {
        Some(glossy) => (
            glossy.diffuse_factor(),
            glossy.diffuse_texture(),
            0.0,
            1.0 - glossy.glossiness_factor(),
        ),
        None => (
            pbr.base_color_factor(),
            pbr.base_color_texture(),
            pbr.metallic_factor(),
            pbr.roughness_factor(),
        ),
    };
    let (image, normal) = (
        |texture: gltf::Texture<'_>| image_of(&root.textures[texture.index()]),
        material.normal_texture(),
    );
    let mapping = match &texture {
        Some(texture) => mapping_of(texture),
        None => {
            Mapping { set: normal.as_ref().map_or(0, |normal| normal.tex_coord()), transform: None }
        }
    };
    let unread = [
        (material.emissive_factor() != [0.0; 3], "glow"),
        (
            material
                .extension_value("KHR_materials_transmission")
                .is_some_and(|it| it["transmissionFactor"].as_f64() > Some(0.0)),
            "glass",
        ),
        (material.occlusion_texture().is_some(), "occlusion map"),
        (pbr.metallic_roughness_texture().is_some(), "metal and roughness map"),
    ];
    let material = Material {
        name: material.name().unwrap_or_default().to_owned(),
        color,
        texture: texture.and_then(|info| image(info.texture())),
        normal_texture: normal.and_then(|info| image(info.texture())),
        metallic,
        roughness,
        alpha: match material.alpha_mode() {
            AlphaMode::Opaque => Alpha::Opaque,
            AlphaMode::Mask => Alpha::Mask(material.alpha_cutoff().unwrap_or(0.5)),
            AlphaMode::Blend => Alpha::Blend,
        },
        double_sided: material.double_sided(),
        unlit: material.unlit(),
        unread: unread
            .into_iter()
            .filter_map(|(is_there, what)| is_there.then_some(what))
            .collect(),
        ..Material::default()
    };
    (material, mapping)
}

/// The plain image if there is one, else the one that an extension such as `EXT_texture_webp`
/// names.
fn image_of(texture: &schema::Texture) -> Option<ImageId> {
    let extended =
        || texture.extensions.values().find_map(|extension| schema::index(&extension["source"]));
    texture.source.or_else(extended).map(ImageId)
}

fn mapping_of(texture: &gltf::texture::Info<'_>) -> Mapping {
    let Some(transform) = texture.texture_transform() else {
        return Mapping { set: texture.tex_coord(), transform: None };
    };
    // V points down, so the extension's counter-clockwise turn is a negative angle.
    let (scale, offset) = (Vec2::from(transform.scale()), Vec2::from(transform.offset()));
    let matrix = Affine2::from_scale_angle_translation(scale, -transform.rotation(), offset);
    Mapping { set: transform.tex_coord().unwrap_or(texture.tex_coord()), transform: Some(matrix) }
}
