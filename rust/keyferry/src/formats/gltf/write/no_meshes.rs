//! Clears a document of its meshes and of all that only they use, for a scene that has none left.

use super::Json;
use crate::formats::gltf::extensions::{DRACO, INSTANCING, POINTER};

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

pub(super) fn clear(document: &mut Json<'_>) {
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
        let mut channels = animation.take_list("channels");
        channels.retain_mut(|channel| !points_at_a_mesh(channel));
        let has_channels = !channels.is_empty();
        animation.put_list("channels", channels);
        has_channels
    });
    document.put_list("animations", animations);
}

fn points_at_a_mesh(channel: &mut Json<'_>) -> bool {
    let mut found = false;
    channel.visit(&format!("target/extensions/{POINTER}/pointer"), &mut |pointer| {
        let pointer = pointer.string().unwrap_or_default();
        let mut steps = pointer.split('/').skip(1);
        found = steps.next().is_some_and(|list| LISTS.contains(&list))
            || steps.nth(1) == Some("weights");
    });
    found
}
