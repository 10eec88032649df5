//! The glTF extensions that Keyferry knows.

use crate::scene::Property;

pub(super) const POINTER: &str = "KHR_animation_pointer";
pub(super) const VISIBILITY: &str = "KHR_node_visibility";
pub(super) const DRACO: &str = "KHR_draco_mesh_compression";
pub(super) const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
pub(super) const LIGHTS: &str = "KHR_lights_punctual";
pub(super) const UNLIT: &str = "KHR_materials_unlit";
pub(super) const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// Whether we know every place where it refers to a node, clip, accessor or buffer view by number.
pub(super) fn is_known(name: &str) -> bool {
    const FAMILIES: [&str; 5] =
        ["KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_xmp", "MSFT_texture_"];
    const OTHERS: [&str; 7] = [
        POINTER,
        VISIBILITY,
        DRACO,
        INSTANCING,
        "KHR_mesh_quantization",
        LIGHTS,
        "KHR_node_selectability",
    ];
    FAMILIES.iter().any(|family| name.starts_with(family))
        || OTHERS.contains(&name)
        || MESHOPT.contains(&name)
}

/// Each property as a channel's `path` names it, and as a pointer does below its node.
const PATHS: [(Property, &str); 5] = [
    (Property::Translation, "translation"),
    (Property::Rotation, "rotation"),
    (Property::Scale, "scale"),
    (Property::Weights, "weights"),
    (Property::Visibility, "extensions/KHR_node_visibility/visible"),
];

pub(super) fn property_at(path: &str) -> Option<Property> {
    PATHS.iter().find(|(_, known)| *known == path).map(|(property, _)| *property)
}

pub(super) fn path_of(property: Property) -> &'static str {
    PATHS.iter().find(|(known, _)| *known == property).map_or("", |(_, path)| path)
}

/// The node that a pointer leads into, and the path below it.
pub(super) fn node_pointer(pointer: &str) -> Option<(usize, &str)> {
    let (node, path) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
    Some((node.parse().ok()?, path))
}
