//! A model as a scene. Bone `i` becomes node `i`; a root for them all and the meshes' nodes follow.

mod clips;
pub(super) mod geometry;
mod materials;
mod pictures;

use std::collections::HashMap;

use glam::DMat4;

use super::codes::SAME_CLIP_NAME;
use super::extras::{BoneExtras, EXTRAS, Id, ShapeExtras, attachments_by_name};
use super::model::Model;
use super::playback::{self, Channels};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::format::Context;
use crate::limits;
use crate::scene::Scene;
use crate::tokens::Name;
use crate::wording::counted;

/// How many there were of each thing that is left out, by its noun.
type Skipped = std::collections::BTreeMap<String, usize>;

/// The scene of `model`, with the clips of the `added` .m3a files after its own.
pub(super) fn read(
    model: &Model,
    added: &[Model],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    let files = || std::iter::once(model).chain(added);
    limits::CLIPS.check(files().map(|file| file.sequences.len()).sum(), log)?;
    let mut scene = playback::skeleton(model);
    add_bone_extras(model, &mut scene);
    geometry::add(model, &mut scene);
    let mut skipped: Vec<Skipped> = files().map(|file| file.skipped.clone()).collect();
    materials::add(model, &mut scene, &mut skipped[0], cx, log)?;
    for (file, mut skipped) in files().zip(skipped) {
        clips::add(&Channels::new(model, file), &mut scene, &mut skipped, log)?;
        report_skipped(&file.file, &skipped, log);
    }
    report_namesakes(files(), log);
    Ok(scene)
}

fn add_bone_extras(model: &Model, scene: &mut Scene) {
    let mut all = vec![BoneExtras::default(); model.bones.len()];
    for point in &model.attachments {
        all[point.bone].attachments.get_or_insert_default().push(point.name.clone());
    }
    for shape in &model.shapes {
        all[shape.bone].shapes.get_or_insert_default().push(ShapeExtras {
            purpose: shape.purpose,
            form: shape.form,
            size: shape.size,
            matrix: DMat4::from(shape.matrix).as_mat4().to_cols_array(),
        });
    }
    // An empty list says that the model has no shape, so that writing it does not make one up.
    if let Some(first) = all.first_mut().filter(|_| model.shapes.is_empty()) {
        first.shapes = Some(Vec::new());
    }
    for ((bone, node), mut extras) in model.bones.iter().zip(&mut scene.nodes).zip(all) {
        let attachments = extras.attachments.take().unwrap_or_default();
        extras.attachments = Some(attachments).filter(|it| *it != attachments_by_name(&bone.name));
        extras.ids = Some(bone.channels.map(|channel| Id(channel.id)));
        node.extras = EXTRAS.store(&extras);
    }
}

fn report_skipped(file: &str, skipped: &Skipped, log: &mut Diagnostics) {
    let present = skipped.iter().filter(|(_, count)| **count > 0);
    let things: Vec<String> = present.map(|(noun, &count)| counted(count, noun)).collect();
    if !things.is_empty() {
        let problem = NOT_CARRIED.with(format!("left out of {file:?}: {}", things.join(", ")));
        let problem = problem.advise(
            "to keep all this, write only the clips back into the model",
            "mode",
            "add",
        );
        log.push(problem.advise("into an .m3a", "base", "MODEL.m3"));
    }
}

/// Warns of a clip that an earlier file has too.
fn report_namesakes<'a>(files: impl Iterator<Item = &'a Model>, log: &mut Diagnostics) {
    let mut owners = HashMap::new();
    for file in files {
        for clip in &file.sequences {
            let name = Name::parse(&clip.name);
            let first = *owners.entry((name.group_key(), name.variation)).or_insert(file);
            if !std::ptr::eq(first, file) {
                let message = format!(
                    "{:?} and {:?} both have a clip {:?}, and both are read",
                    first.file, file.file, clip.name
                );
                let problem = SAME_CLIP_NAME.with(message).clip(&clip.name);
                log.push(problem.advise(
                    "to have only the clips of an .m3a, read that file",
                    "base",
                    "MODEL.m3",
                ));
            }
        }
    }
}
