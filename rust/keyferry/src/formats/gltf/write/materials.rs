//! Materials and their images.

use std::collections::HashMap;

use bytes::Bytes;
use image::ImageFormat;
use serde_json::json;

use super::files::SideFiles;
use super::{Editor, Json, rename};
use crate::diagnostic::Diagnostics;
use crate::formats::gltf::extensions::UNLIT;
use crate::formats::gltf::extras;
use crate::formats::gltf::material_paths::{
    self as paths, EMISSIVE_STRENGTH, PBR, SPECULAR, WRAPS,
};
use crate::formats::gltf::read::uri;
use crate::scene::{Alpha, Image, ImageId, Material, Wrap};
use crate::texture;

impl<'a> Editor<'a> {
    /// Returns the index of each image in the document; `None` for a new one that cannot be
    /// decoded.
    pub(super) fn images(
        &mut self,
        side: &mut SideFiles<'_>,
        log: &mut Diagnostics,
    ) -> Vec<Option<usize>> {
        let (mut images, mut indices) = (self.json.take_list("images"), Vec::new());
        for (index, image) in self.scene.images.iter().enumerate() {
            let before = self.source.scene.images.get(index);
            let mut json = before.map(|_| std::mem::take(&mut images[index])).unwrap_or_default();
            rename(&mut json, &image.name, before.map_or("", |before| &before.name));
            let content = if before.is_some_and(|before| before.bytes == image.bytes) {
                let file = json
                    .get("uri")
                    .and_then(|uri| uri.string())
                    .filter(|reference| !uri::is_inline(reference));
                let stranded = |file: &String| {
                    !image.bytes.is_empty() && !side.already_holds(file, &image.bytes)
                };
                file.filter(stranded).map(|_| image.bytes.clone())
            } else {
                png_or_jpeg(image, log)
            };
            let placed = content
                .map(|bytes| self.place_image(&mut json, &image.name, bytes, side))
                .is_some();
            indices.push(match before {
                Some(_) => {
                    images[index] = json;
                    Some(index)
                }
                None => placed.then(|| {
                    images.push(json);
                    images.len() - 1
                }),
            });
        }
        self.json.put_list("images", images);
        indices
    }

    fn place_image(
        &mut self,
        json: &mut Json<'a>,
        name: &str,
        bytes: Bytes,
        side: &mut SideFiles<'_>,
    ) {
        let (extension, mime_type) = match image::guess_format(&bytes) {
            Ok(ImageFormat::Dds) => ("dds", "image/vnd-ms.dds"),
            Ok(format) => {
                (format.extensions_str().first().copied().unwrap_or("bin"), format.to_mime_type())
            }
            Err(_) if bytes.starts_with(b"\xABKTX 20") => ("ktx2", "image/ktx2"),
            Err(_) => ("bin", "application/octet-stream"),
        };
        let file = side.add_texture(name, extension, &bytes);
        if file.is_none() || json.get("mimeType").is_some() {
            json.set("mimeType", Json::of(mime_type));
        }
        json.put(
            &["bufferView"],
            file.is_none().then(|| self.store.add_view(&mut self.json, bytes)),
        );
        json.put(&["uri"], file.as_ref().map(Json::of));
    }

    pub(super) fn materials(&mut self, images: &[Option<usize>]) {
        // What an empty material means in glTF.
        let blank = Material { metallic: 1.0, ..Material::default() };
        let (scene, mut materials, mut textures) =
            (self.scene, self.json.take_list("materials"), HashMap::new());
        materials.resize_with(scene.materials.len(), Json::default);
        for (index, (json, material)) in materials.iter_mut().zip(&scene.materials).enumerate() {
            let before = self.source.scene.materials.get(index).unwrap_or(&blank);
            surface(json, material, before);
            let places = paths::textures(material).into_iter().zip(paths::textures(before));
            for ((path, image), (_, old_image)) in places {
                if image == old_image && (image.is_none() || material.wrap == before.wrap) {
                    continue;
                }
                let Some(image) = image.and_then(|ImageId(image)| images[image]) else {
                    json.put(path, None::<Json<'_>>);
                    continue;
                };
                let texture = textures
                    .entry((image, material.wrap))
                    .or_insert_with(|| self.add_texture(image, material.wrap));
                json.entry(path).set("index", *texture);
                if path == paths::SPECULAR_TEXTURE {
                    self.declare(SPECULAR);
                }
            }
            if material.unlit && !before.unlit {
                self.declare(UNLIT);
            }
            if material.emission_strength != before.emission_strength {
                self.declare(EMISSIVE_STRENGTH);
            }
        }
        self.json.put_list("materials", materials);
    }

    fn add_texture(&mut self, image: usize, wrap: [Wrap; 2]) -> usize {
        let mut texture = json!({"source": image});
        if wrap != [Wrap::Repeat; 2] {
            let number = |wrap| WRAPS.iter().find(|(known, _)| *known == wrap).map(|it| it.1);
            let sampler = json!({"wrapS": number(wrap[0]), "wrapT": number(wrap[1])});
            texture["sampler"] = self.json.push("samplers", sampler).into();
        }
        self.json.push("textures", texture)
    }
}

/// glTF itself allows no other kind of picture.
fn png_or_jpeg(image: &Image, log: &mut Diagnostics) -> Option<Bytes> {
    match image::guess_format(&image.bytes) {
        Ok(ImageFormat::Png | ImageFormat::Jpeg) => Some(image.bytes.clone()),
        // The reader has said that its file is missing.
        _ if image.bytes.is_empty() => None,
        _ => Some(texture::encode(texture::pixels(image, log)?, ImageFormat::Png)),
    }
}

fn surface(json: &mut Json<'_>, material: &Material, before: &Material) {
    let share = |number: f32| number.clamp(0.0, 1.0);
    let mut change = |changed: bool, path: &[&str], value: Option<Json<'static>>| {
        if changed {
            json.put(path, value);
        }
    };
    let (mode, cutoff) = match material.alpha {
        Alpha::Opaque => (None, None),
        Alpha::Mask(cutoff) => (Some("MASK"), Some(share(cutoff))),
        Alpha::Blend => (Some("BLEND"), None),
    };
    change(
        material.color != before.color,
        paths::COLOR,
        Some(Json::of(&material.color.map(share))),
    );
    change(
        material.emission != before.emission,
        paths::EMISSION,
        Some(Json::of(&material.emission.map(share))),
    );
    change(
        material.emission_strength != before.emission_strength,
        paths::EMISSION_STRENGTH,
        Some(Json::of(&material.emission_strength.max(0.0))),
    );
    change(
        material.metallic != before.metallic,
        &[PBR, "metallicFactor"],
        Some(Json::of(&share(material.metallic))),
    );
    change(
        material.roughness != before.roughness,
        &[PBR, "roughnessFactor"],
        Some(Json::of(&share(material.roughness))),
    );
    change(material.alpha != before.alpha, &["alphaMode"], mode.map(Json::of));
    change(material.alpha != before.alpha, &["alphaCutoff"], cutoff.as_ref().map(Json::of));
    change(
        material.double_sided != before.double_sided,
        &["doubleSided"],
        Some(Json::of(&material.double_sided)),
    );
    change(
        material.unlit != before.unlit,
        &["extensions", UNLIT],
        material.unlit.then(Json::default),
    );
    let settings = extras::versioned(&material.extras, None).map(Json::from);
    change(material.extras != before.extras, &["extras", extras::KEY], settings);
    rename(json, &material.name, &before.name);
}
