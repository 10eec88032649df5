//! Who refers to accessors and buffer views by number, and removing those that nobody does.
//!
//! Only what we saw in use can become useless: the rest may belong to an extension that we do not
//! know.

use super::Json;

pub(super) const INDEX_USERS: &[&str] = &["meshes/*/primitives/*/indices"];

pub(super) const ACCESSOR_USERS: &[&str] = &[
    "meshes/*/primitives/*/attributes/*",
    INDEX_USERS[0],
    "meshes/*/primitives/*/targets/*/*",
    "skins/*/inverseBindMatrices",
    "animations/*/samplers/*/input",
    "animations/*/samplers/*/output",
    "nodes/*/extensions/EXT_mesh_gpu_instancing/attributes/*",
];

/// All but the first use their view whole.
pub(super) const VIEW_USERS: &[&str] = &[
    "accessors/*/bufferView",
    "accessors/*/sparse/indices/bufferView",
    "accessors/*/sparse/values/bufferView",
    "images/*/bufferView",
    "meshes/*/primitives/*/extensions/KHR_draco_mesh_compression/bufferView",
];

/// For each item of a list, whether one of `users` holds its index.
pub(super) fn referenced(document: &mut Json<'_>, list: &str, users: &[&str]) -> Vec<bool> {
    let mut used = vec![false; document.list(list).len()];
    for path in users {
        document.visit(path, &mut |json| {
            if let Some(used) = json.index().and_then(|index| used.get_mut(index)) {
                *used = true;
            }
        });
    }
    used
}

/// For each item of a list, whether it was `used_before` and none of `users` holds its index now.
pub(super) fn dead(
    document: &mut Json<'_>,
    list: &str,
    users: &[&str],
    used_before: &[bool],
) -> Vec<bool> {
    let used_now = referenced(document, list, users).into_iter().enumerate();
    used_now.map(|(index, now)| !now && used_before.get(index) == Some(&true)).collect()
}

/// Removes the dead items of a list, and renumbers the others.
pub(super) fn sweep(document: &mut Json<'_>, list: &str, users: &[&str], dead: &[bool]) {
    if !dead.contains(&true) {
        return;
    }
    let (mut alive, mut numbers) = (Vec::new(), Vec::new());
    for (index, item) in document.take_list(list).into_iter().enumerate() {
        numbers.push(alive.len());
        if dead.get(index) != Some(&true) {
            alive.push(item);
        }
    }
    document.put_list(list, alive);
    for path in users {
        document.visit(path, &mut |json| {
            if let Some(&new) = json.index().and_then(|old| numbers.get(old)) {
                *json = new.into();
            }
        });
    }
}
