//! Clears a document of its meshes and of all that only they use, for a scene that has none left.

use super::Json;
use super::pointer_tracks::pointer_of;
use super::samplers::Samplers;
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::gltf::extensions::{DRACO, INSTANCING};
use crate::wording::counted;

const LISTS: [&str; 5] = ["meshes", "materials", "textures", "samplers", "images"];
/// How the names of the extensions begin that concern those lists alone.
const EXTENSIONS: [&str; 7] = [
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "KHR_mesh_",
    DRACO,
    INSTANCING,
];

pub(super) fn clear(document: &mut Json<'_>, log: &mut Diagnostics) {
    for list in LISTS {
        document.remove(list);
    }
    document.put(&["extensions", "KHR_materials_variants"], None::<Json>);
    for node in document.list("nodes") {
        node.put(&["extensions", INSTANCING], None::<Json>);
    }
    for list in ["extensionsUsed", "extensionsRequired"] {
        let mut names = document.take_list(list);
        let is_gone = |name: String| EXTENSIONS.iter().any(|start| name.starts_with(start));
        names.retain(|name| !name.string().is_some_and(is_gone));
        document.put_list(list, names);
    }

    let mut animations = document.take_list("animations");
    animations.retain_mut(|animation| {
        drop_channels(animation, log);
        !animation.list("channels").is_empty()
    });
    document.put_list("animations", animations);
}

/// Removes the channels that drive what is gone, and their samplers.
fn drop_channels(animation: &mut Json<'_>, log: &mut Diagnostics) {
    let lost: Vec<String> = animation.list("channels").iter_mut().filter_map(lost_target).collect();
    let Some(first) = lost.first() else { return };
    let name = animation.get("name").and_then(|name| name.string()).unwrap_or_default();
    let count = counted(lost.len(), "channel");
    let message = format!("without meshes, {name:?} loses {count}, such as {first}");
    log.push(NOT_CARRIED.with(message).clip(name).advise("keep them", "meshes", true));

    let mut channels = animation.take_list("channels");
    let mut samplers = Samplers::take(animation, &mut channels);
    channels.retain_mut(|channel| lost_target(channel).is_none());
    for channel in &mut channels {
        if let Some(sampler) = channel.index_at("sampler") {
            channel.set("sampler", samplers.keep(sampler));
        }
    }
    animation.put_list("channels", channels);
    animation.put_list("samplers", samplers.finish());
}

/// A channel's pointer, if that leads into one of the lists or to morph weights.
fn lost_target(channel: &mut Json<'_>) -> Option<String> {
    pointer_of(channel).filter(|pointer| {
        let mut steps = pointer.split('/').skip(1);
        steps.next().is_some_and(|list| LISTS.contains(&list)) || steps.nth(1) == Some("weights")
    })
}
