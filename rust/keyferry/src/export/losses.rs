//! Reports what a scene holds and the output's format cannot carry.
//!
//! A format lists the [`Feature`]s that it carries, and one walk over the scene reports the others.
//! The walk names every field, so a new one does not compile until it has its answer here.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostics, Severity, codes};
use crate::scene::{
    Alpha, Clip, Material, MaterialId, MaterialProperty, NodeId, Primitive, Property, Scene, Wrap,
};
use crate::wording::counted;

codes! {
    /// The source holds something that the output format has no place for, such as vertex colours
    /// or a camera. The rest is converted. The message says what was left out.
    NOT_CARRIED = Warning "not-carried";
}

/// Blender gives new materials this roughness, so only a smoother one was meant to shine.
const MATTE: f32 = 0.5;
/// How far UVs may leave a texture before its wrapping shows.
const UV_SLACK: f32 = 1e-3;

/// What only some formats carry. A format also lists what it refuses or reports in its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    /// Tracks of morph weights.
    Morphs,
    /// Tracks of visibility.
    Visibility,
    /// Tracks of this property of a material.
    Animated(MaterialProperty),
    VertexColors,
    /// More than four joints on a vertex.
    ManyInfluences,
    /// Materials that ignore light, as opposed to lit ones.
    Unlit,
    DoubleSided,
    AlphaMask,
    AlphaBlend,
    ColorMaps,
    NormalMaps,
    /// The factors of metal and roughness.
    Shine,
    MetalRoughnessMaps,
    OcclusionMaps,
    SpecularMaps,
    Emission,
    EmissionMaps,
    Wrap(Wrap),
}

/// What one format carries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Carried<'a> {
    /// As messages call it.
    pub(crate) format: &'a str,
    pub(crate) features: &'a [Feature],
}

impl Carried<'_> {
    /// Reports all that an export of the whole scene leaves out.
    pub(crate) fn report_losses(&self, scene: &Scene, log: &mut Diagnostics) {
        self.report_clip_losses(scene, log);
        let mut users: BTreeMap<MaterialId, Vec<&Primitive>> = BTreeMap::new();
        for id in scene.node_ids() {
            self.report_node(scene, id, log);
            for primitive in scene[id].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives) {
                if let Some(material) = primitive.material {
                    users.entry(material).or_default().push(primitive);
                }
            }
        }
        for (&id, primitives) in &users {
            self.report_material(scene, id, primitives, log);
        }
        self.report_shine(scene, users.into_keys(), log);
    }

    /// Reports what is left out of the clips, for an export that writes no meshes.
    pub(crate) fn report_clip_losses(&self, scene: &Scene, log: &mut Diagnostics) {
        for clip in &scene.clips {
            self.report_clip(scene, clip, log);
        }
    }

    fn lacks(&self, feature: Feature) -> bool {
        !self.features.contains(&feature)
    }

    fn report_clip(&self, scene: &Scene, clip: &Clip, log: &mut Diagnostics) {
        let cannot_play = |what: &str, owner: &str| {
            let message =
                format!("{} cannot play the {what} of {owner:?} in {:?}", self.format, clip.name);
            NOT_CARRIED.with(message).clip(&clip.name)
        };
        if let Some(first) = clip.other_channels.first() {
            let channels = counted(clip.other_channels.len(), "channel");
            let message = format!(
                "{:?} has {channels} that {} cannot play, such as {first}",
                clip.name, self.format
            );
            log.push(NOT_CARRIED.with(message).clip(&clip.name).help("the rest of it is exported"));
        }
        for track in &clip.tracks {
            let (feature, what, help) = match track.property {
                Property::Weights => {
                    (Feature::Morphs, "morph targets", "the mesh keeps its rest shape")
                }
                Property::Visibility => {
                    (Feature::Visibility, "visibility", "it stays as it is at rest")
                }
                Property::Translation | Property::Rotation | Property::Scale => continue,
            };
            if self.lacks(feature) {
                let name = scene.label(track.node);
                log.push(cannot_play(what, &name).object(name).help(help));
            }
        }
        for track in &clip.material_tracks {
            if self.lacks(Feature::Animated(track.property)) {
                let what = format!("changing {}", track.property.label());
                let problem = cannot_play(&what, &scene.material_label(track.material));
                log.push(problem.help("the material stays as it is at rest"));
            }
        }
    }

    fn report_node(&self, scene: &Scene, id: NodeId, log: &mut Diagnostics) {
        let node = &scene[id];
        let mut lost = Vec::new();
        for primitive in node.mesh.iter().flat_map(|&mesh| &scene[mesh].primitives) {
            lost.extend(self.lost_of_primitive(primitive, node.skin.is_some()));
        }
        if node.has_payload {
            lost.push(("camera, light or extension data", ""));
        }
        lost.sort_unstable();
        lost.dedup();
        for (what, help) in lost {
            let name = scene.label(id);
            let message = format!("{} has no place for the {what} of {name:?}", self.format);
            log.push(NOT_CARRIED.with(message).object(name).help(help));
        }
    }

    /// Each loss with its help.
    fn lost_of_primitive(
        &self,
        primitive: &Primitive,
        is_skinned: bool,
    ) -> Vec<(&'static str, &'static str)> {
        let Primitive {
            positions,
            triangles,
            colors,
            influences,
            // These only serve the material, and go where it goes.
            normals: _,
            tangents: _,
            uvs: _,
            material: _,
            // Their rest shape is written, and their tracks are reported with the clips.
            morphs: _,
        } = primitive;
        if triangles.is_empty() {
            return Vec::from_iter((!positions.is_empty()).then_some(("points and lines", "")));
        }
        let mut lost = Vec::new();
        if self.lacks(Feature::VertexColors) && colors.iter().any(|color| *color != [1.0; 4]) {
            lost.push(("vertex colours", "bake them into a texture"));
        }
        let has_many = |vertex| primitive.influences_of(vertex).len() > 4;
        if self.lacks(Feature::ManyInfluences)
            && is_skinned
            && influences.len() > 1
            && (0..positions.len()).any(has_many)
        {
            lost.push(("fifth bone on a vertex", "the 4 largest weights are kept"));
        }
        lost
    }

    fn report_material(
        &self,
        scene: &Scene,
        id: MaterialId,
        users: &[&Primitive],
        log: &mut Diagnostics,
    ) {
        let material = &scene[id];
        let Material {
            texture,
            normal_texture,
            metal_roughness_texture,
            occlusion_texture,
            specular_texture,
            emission_texture,
            wrap,
            alpha,
            double_sided,
            unlit,
            unread,
            // Every format carries these.
            name: _,
            color: _,
            // These make up the glow and the shine.
            emission: _,
            emission_strength: _,
            metallic: _,
            roughness: _,
            // These are meant for one format each.
            extras: _,
        } = material;
        let glows = material.glows();
        let mut used = vec![
            (texture.is_some(), Feature::ColorMaps, "colour texture"),
            (normal_texture.is_some(), Feature::NormalMaps, "normal map"),
            (glows, Feature::Emission, "glow"),
            (glows && emission_texture.is_some(), Feature::EmissionMaps, "glow map"),
            (occlusion_texture.is_some(), Feature::OcclusionMaps, "occlusion map"),
            (
                metal_roughness_texture.is_some(),
                Feature::MetalRoughnessMaps,
                "metal and roughness map",
            ),
            (specular_texture.is_some(), Feature::SpecularMaps, "specular map"),
            (matches!(alpha, Alpha::Mask(_)), Feature::AlphaMask, "cut-out"),
            (*alpha == Alpha::Blend, Feature::AlphaBlend, "transparency"),
            (*double_sided, Feature::DoubleSided, "back faces"),
            (*unlit, Feature::Unlit, "freedom from lighting"),
        ];
        for (axis, &wrap) in wrap.iter().enumerate() {
            let what = match wrap {
                Wrap::Repeat => "texture's repeating",
                Wrap::Clamp => "texture's stretched edge",
                Wrap::Mirror => "texture's mirrored repeating",
            };
            let shows = material.images().next().is_some() && leaves_texture(users, axis);
            used.push((shows, Feature::Wrap(wrap), what));
        }
        used.retain(|&(is_used, feature, _)| is_used && self.lacks(feature));
        let mut lost: Vec<&str> = used.iter().map(|(.., what)| *what).collect();
        lost.dedup();
        lost.extend(unread);
        if !lost.is_empty() {
            let name = scene.material_label(id);
            let message = format!("left out of the material {name:?}: {}", lost.join(", "));
            let help = "paint or bake what matters into its colour texture";
            log.push(NOT_CARRIED.with(message).help(help));
        }
    }

    /// Nearly every model has some shine, and looks like itself without, so one note covers it.
    fn report_shine(
        &self,
        scene: &Scene,
        materials: impl Iterator<Item = MaterialId>,
        log: &mut Diagnostics,
    ) {
        let shines = |it: &Material| !it.unlit && (it.metallic > 0.0 || it.roughness < MATTE);
        let names: Vec<String> = materials
            .filter(|&id| shines(&scene[id]))
            .map(|id| format!("{:?}", scene.material_label(id)))
            .collect();
        if self.lacks(Feature::Shine) && !names.is_empty() {
            let names = names.join(", ");
            let message =
                format!("{} has no place for the metal and gloss of {names}", self.format);
            log.push(NOT_CARRIED.with(message).severity(Severity::Note));
        }
    }
}

/// Whether any U (axis 0) or V (axis 1) lies outside the texture.
fn leaves_texture(primitives: &[&Primitive], axis: usize) -> bool {
    let mut uvs = primitives.iter().flat_map(|primitive| primitive.uvs.iter());
    uvs.any(|uv| !(-UV_SLACK..=1.0 + UV_SLACK).contains(&uv[axis]))
}
