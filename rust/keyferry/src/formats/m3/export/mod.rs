//! A scene as an .m3 or .m3a file.
//!
//! `request` rewrites what M3 cannot say. `skeleton`, `geometry`, `materials` and `shapes` make the
//! still model, and `clips` adds the clips, reading the bytes back until each is within the
//! tolerance. `merge` writes clips for a model that exists, after `base` has fitted the scene to
//! it.

mod base;
mod bounds;
mod clips;
mod files;
mod geometry;
mod ids;
mod keys;
mod material_keys;
mod materials;
pub(super) mod merge;
mod milliseconds;
mod outline;
mod rebinding;
mod replay;
mod request;
mod retarget;
mod shading;
mod shapes;
mod skeleton;
mod textures;
mod unchanged;

use self::bounds::Extent;
use self::clips::ClipWriter;
use self::materials::Materials;
use self::outline::Outline;
use self::replay::Replay;
use self::request::Request;
use self::skeleton::Skeleton;
use super::binary::Container;
use super::codes::{ADDED_STAND, NO_BASE, OVER_LIMIT};
use super::model::Model;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::Feature;
use crate::files::name_of;
use crate::format::{Context, Written};
use crate::scene::{Clip, MaterialProperty, Scene, Wrap};

const FEATURES: &[Feature] = &[
    Feature::Visibility,
    Feature::Animated(MaterialProperty::Color),
    Feature::Animated(MaterialProperty::Emission),
    Feature::Animated(MaterialProperty::EmissionStrength),
    Feature::Animated(MaterialProperty::UvOffset),
    Feature::Animated(MaterialProperty::EmissionUvOffset),
    Feature::Unlit,
    Feature::DoubleSided,
    Feature::AlphaMask,
    Feature::AlphaBlend,
    Feature::ColorMaps,
    Feature::NormalMaps,
    Feature::SpecularMaps,
    Feature::Emission,
    Feature::EmissionMaps,
    Feature::Wrap(Wrap::Repeat),
    Feature::Wrap(Wrap::Clamp),
];

/// How long the `Stand` of a model without clips lasts.
const STAND_SECONDS: f64 = 1.0;

/// Writes an .m3 and its textures.
pub(super) fn model(
    source: &Scene,
    adds_attachments: bool,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let Request { mut scene, switches, volumes } = Request::of_model(source, log);
    shading::complete(&mut scene, log);
    let mut skeleton = Skeleton::new(&scene, log);
    let used = materials::used(&scene);
    let mesh = geometry::build(&scene, &switches, &used, &mut skeleton, log)?;
    let materials = Materials::new(&scene, &used, &mut skeleton.ids, cx, log);
    let shapes =
        shapes::build(&scene, &volumes, &mesh.batches, adds_attachments, &mut skeleton, log);
    within_limit("bones", skeleton.bones.len(), i16::MAX as usize, log)?;
    // A real model without clips is an effect that plays by itself, and comes back as it was.
    if scene.clips.is_empty() && !skeleton.is_remembered {
        scene.clips.push(Clip { duration: STAND_SECONDS, ..Clip::new("Stand", Vec::new()) });
        log.push(
            ADDED_STAND.with("the model has no clip, so it gets a \"Stand\" that holds still"),
        );
    }

    let extent = Extent::of(&scene);
    let model = Model {
        file: name_of(cx.path).to_owned(),
        bones: skeleton.bones,
        attachments: skeleton.attachments,
        batches: mesh.batches,
        materials: materials.list,
        shapes,
        bounds: extent.around(&scene, None),
        ..Model::default()
    };
    let outlines = Outline::of_new_clips(&scene, &materials.links, &extent, &model, log);
    let bones = &skeleton.of_node;
    let replay = |written: &Model| Replay::of_mesh(&scene, bones, &mesh.placements, written);
    let writer = ClipWriter { source, scene: &scene, bones, container: Container::New, cx };
    let result = writer.run(model, outlines, replay, log)?;
    Ok(files::replace(result, materials.textures, cx, log))
}

/// Writes an .m3a for the model that the same scene would give.
pub(super) fn clips(
    source: &Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let Request { scene, .. } = Request::of_clips(source, "M3A", log);
    let mut skeleton = Skeleton::new(&scene, log);
    let file = name_of(cx.path).to_owned();
    if !skeleton.is_remembered {
        let problem = NO_BASE.with(format!(
            "{file:?} fits only a model that Keyferry wrote with the same bone names"
        ));
        log.push(problem.advise("for any other model, give that model", "base", "MODEL.m3"));
    }
    within_limit("bones", skeleton.bones.len(), i16::MAX as usize, log)?;
    let changes_materials = scene.clips.iter().any(|clip| !clip.material_tracks.is_empty());
    let used = if changes_materials { materials::used(&scene) } else { Vec::new() };
    let materials = Materials::new(&scene, &used, &mut skeleton.ids, cx, log);

    let extent = Extent::of(&scene);
    let model = Model {
        file,
        bones: skeleton.bones,
        attachments: skeleton.attachments,
        materials: materials.list,
        bounds: extent.around(&scene, None),
        ..Model::default()
    };
    let outlines = Outline::of_new_clips(&scene, &materials.links, &extent, &model, log);
    let bones = &skeleton.of_node;
    let replay = |written: &Model| Replay::of_bones(&scene, bones, written);
    let writer = ClipWriter { source, scene: &scene, bones, container: Container::New, cx };
    let result = writer.run(model, outlines, replay, log)?;
    Ok(files::replace(result, Vec::new(), cx, log))
}

fn within_limit(
    what: &str,
    count: usize,
    limit: usize,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if count <= limit {
        return Ok(());
    }
    let problem = OVER_LIMIT.with(format!("the scene needs {count} {what}, and M3 holds {limit}"));
    Err(log.refuse(problem.help("make it simpler, or export it in several parts")))
}
