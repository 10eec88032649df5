//! The channels of `KHR_animation_pointer` that drive neither a node's pose nor a material's track.

use gltf_json::accessor::{ComponentType, Type};
use serde_json::json;

use super::store::{Accessor, Purpose};
use super::{Editor, Json};
use crate::formats::gltf::extensions::POINTER;
use crate::scene::PointerTrack;

/// What a channel drives, if it does so through a pointer.
pub(super) fn pointer_of(channel: &mut Json<'_>) -> Option<String> {
    channel.get("target")?.get("extensions")?.get(POINTER)?.get("pointer")?.string()
}

impl<'a> Editor<'a> {
    pub(super) fn pointer_target(&mut self, pointer: &str) -> serde_json::Value {
        self.declare(POINTER);
        json!({"path": "pointer", "extensions": {POINTER: {"pointer": pointer}}})
    }

    /// Makes the sampler `json` play `track`.
    pub(super) fn pointer_sampler(&mut self, json: Json<'a>, track: &PointerTrack) -> Json<'a> {
        let values = if track.is_switch {
            let bytes = track.keys.values.iter().map(|&value| value as u8).collect();
            Accessor::new(Purpose::Keys, Type::Scalar, ComponentType::U8, bytes)
        } else {
            let kind = [Type::Scalar, Type::Vec2, Type::Vec3, Type::Vec4][track.components - 1];
            Accessor::floats(Purpose::Keys, kind, track.keys.values.bytes())
        };
        self.keys(json, &track.keys, values)
    }
}
