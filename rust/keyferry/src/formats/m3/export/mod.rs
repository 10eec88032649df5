//! A scene as an .m3 or .m3a file.
//!
//! `request` rewrites what M3 cannot say, `skeleton`, `geometry` and `materials` make the still
//! model, and `clips` adds the clips, reading the bytes back until each is within the tolerance.

mod base;
mod bounds;
mod clips;
mod files;
mod geometry;
mod keys;
mod materials;
mod milliseconds;
mod replay;
mod request;
mod shading;
mod skeleton;

use self::clips::ClipWriter;
use self::replay::Replay;
use self::request::Request;
use self::skeleton::Skeleton;
use super::codes::{NO_BASE, OVER_LIMIT};
use super::model::Model;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::{Carried, Feature};
use crate::files::name_of;
use crate::format::{Context, Written};
use crate::scene::{Scene, Wrap};

const FEATURES: &[Feature] = &[
    Feature::Visibility,
    Feature::Unlit,
    Feature::DoubleSided,
    Feature::AlphaMask,
    Feature::AlphaBlend,
    Feature::ColorMaps,
    Feature::Wrap(Wrap::Repeat),
];

/// Writes an .m3 and its textures.
pub(super) fn model(
    source: &Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    Carried { format: "M3", features: FEATURES }.report_losses(source, log);
    let Request { mut scene, switches } = Request::new(source);
    shading::complete(&mut scene, log);
    let mut skeleton = Skeleton::new(&scene, log);
    let mut palette = materials::Palette::new(&scene, cx);
    let mesh = geometry::build(&scene, &switches, &mut skeleton, &mut palette, log)?;
    within_limit("bones", skeleton.bones.len(), i16::MAX as usize, log)?;

    let model = Model {
        file: name_of(cx.path).to_owned(),
        bones: skeleton.bones,
        attachments: skeleton.attachments,
        batches: mesh.batches,
        surfaces: palette.surfaces,
        ..Model::default()
    };
    let replay =
        |written: &Model| Replay::of_mesh(&scene, &skeleton.of_node, &mesh.placements, written);
    let (bytes, clips) =
        ClipWriter { source, scene: &scene, bones: &skeleton.of_node, has_base: false, cx }
            .run(model, replay, log)?;
    Ok(files::replace(bytes, palette.textures, clips, cx, log))
}

/// Writes an .m3a: for `base` if there is one, else for the model that the same scene would give.
pub(super) fn clips(
    source: &Scene,
    base: Option<Model>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    Carried { format: "M3A", features: FEATURES }.report_clip_losses(source, log);
    let Request { mut scene, .. } = Request::new(source);
    let own = Skeleton::new(&scene, log);
    let (file, has_base) = (name_of(cx.path).to_owned(), base.is_some());
    if !has_base && !own.is_remembered {
        let problem = NO_BASE.with(format!(
            "{file:?} fits only a model that Keyferry wrote with the same bone names"
        ));
        log.push(problem.advise("for any other model, give that model", "base", "MODEL.m3"));
    }
    let (of_node, bones, attachments) = match base {
        Some(base) => {
            (base::adopt(&mut scene, &own, &base, cx, log)?, base.bones, base.attachments)
        }
        None => (own.of_node, own.bones, own.attachments),
    };
    within_limit("bones", bones.len(), i16::MAX as usize, log)?;
    let model = Model { file, bones, attachments, ..Model::default() };
    let replay = |written: &Model| Replay::of_bones(&scene, &of_node, written);
    let writer = ClipWriter { source, scene: &scene, bones: &of_node, has_base, cx };
    let (bytes, clips) = writer.run(model, replay, log)?;
    Ok(files::replace(bytes, Vec::new(), clips, cx, log))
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
