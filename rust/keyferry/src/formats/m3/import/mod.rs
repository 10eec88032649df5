//! A model as a scene. Bone `i` becomes node `i`; a root for them all and the meshes' nodes follow.

mod clips;
mod geometry;

use std::collections::BTreeMap;

use self::clips::Channels;
use super::extras::{BoneExtras, EXTRAS, Id, attachments_by_name};
use super::model::Model;
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::losses::NOT_CARRIED;
use crate::files::stem_of;
use crate::format::Context;
use crate::limits;
use crate::scene::{Node, NodeId, Scene};
use crate::wording::counted;

/// The scene of `model`, with the clips of the `added` .m3a files after its own.
pub(super) fn read(
    model: &Model,
    added: &[Model],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    let files = || std::iter::once(model).chain(added);
    limits::CLIPS.check(files().map(|file| file.sequences.len()).sum(), log)?;
    let mut scene = skeleton(model);
    geometry::add(model, &mut scene);
    geometry::find_textures(&mut scene, model, cx, log)?;
    for file in files() {
        let mut skipped = file.skipped.clone();
        Channels::new(model, file).add_clips(&mut scene, &mut skipped, log)?;
        report_skipped(&file.file, &skipped, log);
    }
    Ok(scene)
}

/// The bones and clips of a model that was just written, for measuring it.
pub(super) fn replay(model: &Model, log: &mut Diagnostics) -> Result<Scene, Refused> {
    let mut scene = skeleton(model);
    // A channel that the user put in two track sets was reported when it was written.
    let mut quiet = Diagnostics::default();
    let added = Channels::new(model, model).add_clips(&mut scene, &mut BTreeMap::new(), &mut quiet);
    added.inspect_err(|_| log.extend(quiet))?;
    Ok(scene)
}

/// The node above all bones. glTF wants the joints of a skin to have one, and M3 does not.
pub(super) fn root_of(model: &Model) -> NodeId {
    NodeId(model.bones.len())
}

fn skeleton(model: &Model) -> Scene {
    let mut scene = Scene::default();
    let mut attached = vec![Vec::new(); model.bones.len()];
    model.attachments.iter().for_each(|point| attached[point.bone].push(point.name.clone()));
    for (bone, attachments) in model.bones.iter().zip(attached) {
        let stored = BoneExtras {
            ids: Some(bone.channels.map(|channel| Id(channel.id))),
            attachments: Some(attachments)
                .filter(|names| *names != attachments_by_name(&bone.name)),
        };
        let node = Node::new(&bone.name, Some(bone.parent.map_or(root_of(model), NodeId)));
        scene.add_node(Node {
            rest: bone.rest,
            visible: bone.visible,
            extras: EXTRAS.store(&stored),
            ..node
        });
    }
    scene.add_node(Node::new(stem_of(&model.file), None));
    scene
}

fn report_skipped(file: &str, skipped: &BTreeMap<String, usize>, log: &mut Diagnostics) {
    let things: Vec<String> = skipped.iter().map(|(noun, &count)| counted(count, noun)).collect();
    if !things.is_empty() {
        let problem = NOT_CARRIED.with(format!("left out of {file:?}: {}", things.join(", ")));
        log.push(problem.advise(
            "to give a model new clips and keep all this, write an .m3a",
            "base",
            "MODEL.m3",
        ));
    }
}
