//! Batches as skinned meshes, and surfaces as materials.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, name_of, stem_of};
use crate::format::Context;
use crate::formats::m3::codes::TEXTURE_ELSEWHERE;
use crate::formats::m3::extras::{EXTRAS, MaterialExtras};
use crate::formats::m3::model::{Batch, Model, Surface, Vertex};
use crate::scene::{
    Alpha, Image, Influences, Material, MaterialId, Mesh, Node, NodeId, Primitive, Scene, Skin,
};
use crate::texture::linear_from_srgb;
use crate::wording::counted;

/// Adds one mesh for what always shows, and one below each bone that switches batches on and off.
pub(super) fn add(model: &Model, scene: &mut Scene) {
    let mut meshes: BTreeMap<Option<usize>, Vec<Primitive>> = BTreeMap::new();
    for batch in model.batches.iter().filter(|batch| !batch.triangles.is_empty()) {
        meshes.entry(batch.switch).or_default().push(primitive(batch));
    }
    if meshes.is_empty() {
        return;
    }
    scene.materials = model.surfaces.iter().map(material).collect();
    let skin = scene.add_skin(Skin {
        name: stem_of(&model.file).to_owned(),
        joints: (0..model.bones.len()).map(NodeId).collect(),
        inverse_binds: model.bones.iter().map(|bone| bone.inverse_bind).collect(),
    });
    for (switch, primitives) in meshes {
        // Not the bone's name first: geometry called `bone_...` is not exported.
        let name = switch.map_or_else(
            || "Mesh".to_owned(),
            |bone| format!("Mesh of {}", model.bones[bone].name),
        );
        let mesh = scene.add_mesh(Mesh { name: name.clone(), primitives });
        scene.add_node(Node {
            mesh: Some(mesh),
            skin: Some(skin),
            ..Node::new(name, switch.map(NodeId))
        });
    }
}

fn primitive(batch: &Batch) -> Primitive {
    let vertices = || batch.vertices.iter();
    let has_normals = vertices().all(|vertex| vertex.normal != [0.0; 3]);
    let has_tangents = has_normals && vertices().all(|vertex| vertex.tangent[..3] != [0.0; 3]);
    let (joints, weights): (Vec<_>, Vec<_>) = vertices().map(influences).unzip();
    Primitive {
        positions: vertices().map(|vertex| vertex.position).collect(),
        normals: vertices().filter(|_| has_normals).map(|vertex| vertex.normal).collect(),
        tangents: vertices().filter(|_| has_tangents).map(|vertex| vertex.tangent).collect(),
        uvs: vertices().map(|vertex| vertex.uv).collect(),
        influences: vec![Influences { joints: joints.into(), weights: weights.into() }],
        triangles: batch.triangles.iter().map(|triangle| triangle.map(u32::from)).collect(),
        material: batch.surface.map(MaterialId),
        ..Primitive::default()
    }
}

/// glTF wants each joint once, and weights that sum to 1.
fn influences(vertex: &Vertex) -> ([u16; 4], [f32; 4]) {
    let (mut joints, mut weights, mut used) = ([0; 4], [0.0; 4], 0);
    for (bone, weight) in vertex.influences() {
        let place = joints[..used].iter().position(|&known| known == bone).unwrap_or(used);
        used = used.max(place + 1);
        joints[place] = bone;
        weights[place] += f32::from(weight);
    }
    let total: f32 = weights.iter().sum();
    (joints, weights.map(|weight| weight / total))
}

fn material(surface: &Surface) -> Material {
    let [red, green, blue, alpha] = surface.color;
    let stored = MaterialExtras {
        texture: surface.texture.clone(),
        blend: surface.blend.try_into().unwrap_or(1),
    };
    Material {
        name: surface.name.clone(),
        color: [
            linear_from_srgb(red),
            linear_from_srgb(green),
            linear_from_srgb(blue),
            f32::from(alpha) / 255.0,
        ],
        alpha: match (surface.blend, surface.cutout) {
            (0, 0) => Alpha::Opaque,
            (0, cutout) => Alpha::Mask(f32::from(cutout) / 255.0),
            _ => Alpha::Blend,
        },
        double_sided: surface.two_sided,
        unlit: surface.unshaded,
        extras: EXTRAS.store(&stored),
        ..Material::default()
    }
}

/// Gives the materials that are drawn their pictures, where those lie under their game path or
/// beside the model.
pub(super) fn find_textures(
    scene: &mut Scene,
    model: &Model,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let mut users: BTreeMap<&str, Vec<MaterialId>> = BTreeMap::new();
    for material in scene
        .meshes
        .iter()
        .flat_map(|mesh| &mesh.primitives)
        .filter_map(|primitive| primitive.material)
    {
        users.entry(&model.surfaces[material.0].texture).or_default().push(material);
    }
    users.remove("");
    let mut elsewhere = Vec::new();
    for (path, materials) in users {
        match find(path, cx, log)? {
            Some(image) => {
                let image = scene.add_image(image);
                materials.into_iter().for_each(|material| scene[material].texture = Some(image));
            }
            None => elsewhere.push(path),
        }
    }
    if let Some(first) = elsewhere.first() {
        let textures = counted(elsewhere.len(), "texture");
        let problem = TEXTURE_ELSEWHERE
            .with(format!("{textures} of {:?} could not be found, such as {first:?}", model.file));
        log.push(problem.help(
            "put the DDS files beside the model to see them; the references are kept either way",
        ));
    }
    Ok(())
}

fn find(path: &str, cx: &Context<'_>, log: &mut Diagnostics) -> Result<Option<Image>, Refused> {
    // A game path is no reference to this disk: one that would leave the root is simply not here.
    let inside = |reference: &&str| files::join(files::folder_of(cx.path), reference).is_some();
    let is_picture = |reference: &&str| {
        [".dds", ".tga", ".png", ".jpg"].iter().any(|end| reference.to_lowercase().ends_with(end))
    };
    for reference in [path, name_of(path)].into_iter().filter(inside).filter(is_picture) {
        if let Some(file) = cx.find(reference, log)? {
            return Ok(Some(Image { name: stem_of(path).to_owned(), bytes: file.bytes }));
        }
    }
    Ok(None)
}
