//! Meshes, materials and textures as a scene holds them, each made once.

use std::collections::HashMap;

use image::ImageFormat;

use crate::diagnostic::{Diagnostics, Refused};
use crate::files::stem_of;
use crate::formats::tpf::extras::{EXTRAS, MaterialExtras};
use crate::formats::tpf::lua::{self, Document};
use crate::formats::tpf::material::{self, Class, METAL_GLOSS, Map, NORMAL};
use crate::formats::tpf::model::{Geometry, split_lod};
use crate::formats::tpf::references::{Game, Kind};
use crate::formats::tpf::resources::{Link, Resources};
use crate::scene::{Image, ImageId, Material, MaterialId, Mesh, MeshId, Primitive, Scene};
use crate::texture::{self, dds};

#[derive(Default)]
pub(super) struct Materials {
    meshes: HashMap<(Vec<String>, bool), MeshId>,
    materials: HashMap<String, MaterialId>,
    textures: HashMap<(String, Usage), Option<Texture>>,
}

/// What a material does with a texture.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Usage {
    /// Its colours or normals, which glTF stores alike.
    Shown,
    Metal,
    /// Something that glTF has no place for, such as rust. The image is named by its reference, for
    /// an export into another mod to find.
    Other,
}

#[derive(Clone, Copy)]
enum Texture {
    Image(ImageId),
    /// A metal map of one colour.
    Factors {
        metal: f32,
        roughness: f32,
    },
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
            self.read_maps(&file, link.game, &mut surface, resources, scene, log)?;
            let texture =
                |reference: &str| Link::new(link.game, Kind::Texture, &file.path, reference);
            let local = material::textures(&file.value)
                .map(texture)
                .filter(|link| resources.peek(link).is_some());
            kept.local = local.map(|link| resources.anchored(&link)).collect();
            let mut source = file.value.clone();
            source.visit_fields(&mut |key, value| {
                if let Some(reference) = value.text().filter(|_| key == "fileName") {
                    *value = resources.anchored(&texture(reference)).into();
                }
            });
            kept.source = Some(lua::resource(&source));
        }
        surface.extras = EXTRAS.store(&kept);
        Ok(*self.materials.entry(reference).or_insert(scene.add_material(surface)))
    }

    fn read_maps(
        &mut self,
        file: &Document,
        game: Game,
        surface: &mut Material,
        resources: &Resources<'_>,
        scene: &mut Scene,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let table = &file.value;
        let class = Class::of(table);
        surface.alpha = material::alpha(table);
        surface.unlit = class.emissive;
        surface.double_sided = material::is_two_sided(table);
        if class.color_map().file(table).is_some() {
            surface.wrap = class.color_map().wrap(table, game);
        }
        for reference in material::textures(table) {
            let link = Link::new(game, Kind::Texture, &file.path, reference);
            let is_in = |map: Map| map.file(table) == Some(reference);
            let usage = if is_in(class.color_map()) || is_in(NORMAL) {
                Usage::Shown
            } else if resources.peek(&link).is_none() {
                continue;
            } else if is_in(METAL_GLOSS) {
                Usage::Metal
            } else {
                Usage::Other
            };
            let key = (resources.anchored(&link), usage);
            if !self.textures.contains_key(&key) {
                let texture = texture(&link, usage, resources, scene, log)?;
                self.textures.insert(key.clone(), texture);
            }
            match self.textures[&key] {
                Some(Texture::Image(image)) if usage == Usage::Metal => {
                    surface.metal_roughness_texture = Some(image);
                    surface.occlusion_texture = Some(image);
                    (surface.metallic, surface.roughness) = (1.0, 1.0);
                }
                Some(Texture::Image(image)) if is_in(NORMAL) => {
                    surface.normal_texture = Some(image)
                }
                Some(Texture::Image(image)) if usage == Usage::Shown => {
                    surface.texture = Some(image)
                }
                Some(Texture::Factors { metal, roughness }) => {
                    (surface.metallic, surface.roughness) = (metal, roughness)
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Adds a texture to the scene. `None` if it is missing or unreadable.
fn texture(
    link: &Link,
    usage: Usage,
    resources: &Resources<'_>,
    scene: &mut Scene,
    log: &mut Diagnostics,
) -> Result<Option<Texture>, Refused> {
    let Some(file) = resources.file(link, log)? else { return Ok(None) };
    let reference = resources.anchored(link);
    let name = if usage == Usage::Other { &reference } else { stem_of(&reference) };
    let stored = Image { name: name.to_owned(), bytes: file.bytes };
    let Some(mut pixels) = texture::pixels(&stored, log) else { return Ok(None) };
    // The game keeps its DDS pictures upside down.
    if stored.bytes.starts_with(dds::SIGNATURE) {
        image::imageops::flip_vertical_in_place(&mut pixels);
    }
    if usage == Usage::Metal {
        pixels.pixels_mut().for_each(|pixel| pixel.0 = material::swap_metal_channels(pixel.0));
        let first = pixels[(0, 0)];
        if first[0] == u8::MAX && pixels.pixels().all(|pixel| *pixel == first) {
            let [_, roughness, metal, _] = first.0.map(|byte| f32::from(byte) / 255.0);
            return Ok(Some(Texture::Factors { metal, roughness }));
        }
    }
    let bytes = texture::encode(pixels, ImageFormat::Png);
    Ok(Some(Texture::Image(scene.add_image(Image { bytes, ..stored }))))
}
