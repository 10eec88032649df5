//! Meshes, materials and textures as a scene holds them, each made once.

use std::collections::HashMap;

use image::ImageFormat;

use crate::diagnostic::{Diagnostics, Refused};
use crate::files::stem_of;
use crate::formats::tpf::extras::{self, MaterialExtras};
use crate::formats::tpf::lua;
use crate::formats::tpf::material::{self, Class, METAL_GLOSS, NORMAL};
use crate::formats::tpf::model::{Geometry, split_lod};
use crate::formats::tpf::references::Kind;
use crate::formats::tpf::resources::{Link, Resources};
use crate::scene::{Image, ImageId, Material, MaterialId, Mesh, MeshId, Primitive, Scene};
use crate::texture;

#[derive(Default)]
pub(super) struct Materials {
    meshes: HashMap<(Vec<String>, bool), MeshId>,
    materials: HashMap<String, MaterialId>,
    images: HashMap<String, Option<ImageId>>,
}

impl Materials {
    /// `None` if there is not one triangle.
    pub(super) fn mesh(
        &mut self,
        geometry: &Geometry,
        mut primitives: Vec<Primitive>,
        skinned: bool,
        resources: &Resources<'_>,
        scene: &mut Scene,
        log: &mut Diagnostics,
    ) -> Result<Option<MeshId>, Refused> {
        let links = std::iter::once(&geometry.mesh).chain(&geometry.materials);
        let key = (links.map(|link| resources.anchored(link)).collect(), skinned);
        if let Some(&known) = self.meshes.get(&key) {
            return Ok(Some(known));
        }
        for (primitive, link) in primitives.iter_mut().zip(&geometry.materials) {
            primitive.material = Some(self.material(link, resources, scene, log)?);
        }
        primitives.retain(|primitive| !primitive.triangles.is_empty());
        primitives
            .iter_mut()
            .filter(|_| !skinned)
            .for_each(|primitive| primitive.influences.clear());
        if primitives.is_empty() {
            return Ok(None);
        }
        let name = split_lod(stem_of(&geometry.mesh.reference)).0.to_owned();
        Ok(Some(*self.meshes.entry(key).or_insert(scene.add_mesh(Mesh { name, primitives }))))
    }

    fn material(
        &mut self,
        link: &Link,
        resources: &Resources<'_>,
        scene: &mut Scene,
        log: &mut Diagnostics,
    ) -> Result<MaterialId, Refused> {
        let reference = resources.anchored(link);
        if let Some(&known) = self.materials.get(&reference) {
            return Ok(known);
        }
        let mut surface = Material { name: stem_of(&reference).to_owned(), ..Material::default() };
        let mut kept = MaterialExtras {
            game: link.game,
            reference: Some(reference.clone()),
            ..Default::default()
        };
        if let Some(file) = resources.document(link, log)? {
            let mut source = file.value.clone();
            let class = Class::of(&file.value);
            let texture =
                |reference: &str| Link::new(link.game, Kind::Texture, &file.path, reference);
            for (map, slot) in
                [(class.color_map(), &mut surface.texture), (NORMAL, &mut surface.normal_texture)]
            {
                if let Some(reference) = map.file(&file.value) {
                    *slot = self.image(&texture(reference), resources, scene, log)?;
                }
            }
            (surface.alpha, surface.unlit) = (material::alpha(&source), class.emissive);
            surface.double_sided = material::is_two_sided(&source);
            source.visit_fields(&mut |key, value| match value.text() {
                Some(reference) if key == "fileName" => {
                    *value = resources.anchored(&texture(reference)).into()
                }
                _ => {}
            });
            let local = material::textures(&file.value)
                .map(texture)
                .filter(|link| resources.peek(link).is_some());
            kept.local = local.map(|link| resources.anchored(&link)).collect();
            let metal_gloss = METAL_GLOSS
                .file(&file.value)
                .and_then(|reference| resources.peek(&texture(reference)));
            if let Some(pixels) = metal_gloss.and_then(|file| texture::decode(&file.bytes).ok()) {
                // A scene has no map for these, only numbers.
                let mean = image::imageops::thumbnail(&pixels, 1, 1)[(0, 0)]
                    .0
                    .map(|byte| f32::from(byte) / 255.0);
                (surface.metallic, surface.roughness) = (mean[0], 1.0 - mean[1]);
            }
            kept.source = Some(lua::resource(&source));
        }
        surface.extras = extras::store(&kept);
        Ok(*self.materials.entry(reference).or_insert(scene.add_material(surface)))
    }

    fn image(
        &mut self,
        link: &Link,
        resources: &Resources<'_>,
        scene: &mut Scene,
        log: &mut Diagnostics,
    ) -> Result<Option<ImageId>, Refused> {
        let reference = resources.anchored(link);
        if let Some(&known) = self.images.get(&reference) {
            return Ok(known);
        }
        let name = stem_of(&reference).to_owned();
        let stored =
            resources.file(link, log)?.map(|file| Image { name: name.clone(), bytes: file.bytes });
        let image = stored.and_then(|stored| {
            let mut pixels = texture::pixels(&stored, log)?;
            // The game keeps its DDS pictures upside down.
            if stored.bytes.starts_with(b"DDS ") {
                image::imageops::flip_vertical_in_place(&mut pixels);
            }
            Some(scene.add_image(Image { name, bytes: texture::encode(pixels, ImageFormat::Png) }))
        });
        Ok(*self.images.entry(reference).or_insert(image))
    }
}
