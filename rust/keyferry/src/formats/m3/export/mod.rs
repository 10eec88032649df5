//! A scene as an .m3 or .m3a file.
//!
//! `plain` rewrites what M3 cannot say, `skeleton`, `geometry` and `surfaces` make the still model,
//! and `fit` adds the clips, reading the bytes back until each is within the tolerance.

mod base;
mod bounds;
mod fit;
mod geometry;
mod judge;
mod keys;
mod plain;
mod skeleton;
mod surfaces;
mod take;

use self::fit::Fit;
use self::judge::Judge;
use self::plain::Plain;
use self::skeleton::Skeleton;
use super::model::Model;
use super::{NO_BASE, OVER_LIMIT, binary};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::report_not_carried;
use crate::files::name_of;
use crate::format::{Context, Output, Written};
use crate::scene::Scene;

/// Writes an .m3 and its textures.
pub(super) fn model(
    source: &Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    report_not_carried(source, "M3", &[], log);
    let Plain { scene, switches } = Plain::new(source);
    let mut skeleton = Skeleton::new(&scene, log);
    let mut palette = surfaces::Palette::new(&scene, cx);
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
    let judge =
        |written: &Model| Judge::of_mesh(&scene, &skeleton.of_node, &mesh.placements, written);
    let mut written = Fit { source, scene: &scene, bones: &skeleton.of_node, has_base: false, cx }
        .run(model, judge, log)?;
    written.files.extend(palette.textures);
    Ok(written)
}

/// Writes an .m3a: for `base` if there is one, else for the model that the same scene would give.
pub(super) fn clips(
    source: &Scene,
    base: Option<Model>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    report_not_carried(source, "M3A", &[], log);
    let Plain { mut scene, .. } = Plain::new(source);
    let own = Skeleton::new(&scene, log);
    let (file, has_base) = (name_of(cx.path).to_owned(), base.is_some());
    if !has_base && !own.is_remembered {
        let problem = NO_BASE.with(format!(
            "{file:?} fits only a model that Keyferry wrote with the same bone names"
        ));
        log.push(problem.help("for any other model, add --set base=MODEL.m3"));
    }
    let (of_node, bones, attachments) = match base {
        Some(base) => {
            (base::adopt(&mut scene, &own, &base, cx, log)?, base.bones, base.attachments)
        }
        None => (own.of_node, own.bones, own.attachments),
    };
    within_limit("bones", bones.len(), i16::MAX as usize, log)?;
    let model = Model { file, bones, attachments, ..Model::default() };
    let judge = |written: &Model| Judge::of_bones(&scene, &of_node, written);
    Fit { source, scene: &scene, bones: &of_node, has_base, cx }.run(model, judge, log)
}

fn main_file(bytes: Vec<u8>, cx: &Context<'_>) -> Output {
    let replaces_ours = matches!(cx.files.read(cx.path), Ok(Some(old)) if binary::is_ours(&old));
    Output { replaces_ours, ..Output::new(cx.path, bytes) }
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
