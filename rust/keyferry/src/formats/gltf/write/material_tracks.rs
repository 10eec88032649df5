//! The tracks of materials, as channels of `KHR_animation_pointer`.

use gltf_json::accessor::Type;

use super::pointer_tracks::pointer_of;
use super::store::{Accessor, Purpose};
use super::{Editor, Json};
use crate::formats::gltf::material_paths::{self, OFFSET};
use crate::scene::{Array, Clip, Interpolation, MaterialTrack};

/// Whether a channel of the clip `before` was read as one of its material tracks.
pub(super) fn is_material_channel(channel: &mut Json<'_>, before: &Clip) -> bool {
    pointer_of(channel).is_some_and(|pointer| {
        material_paths::target_of(&pointer).is_some() && !before.other_channels.contains(&pointer)
    })
}

impl<'a> Editor<'a> {
    /// The sampler and the target of each channel that plays `track`.
    pub(super) fn material_channels(
        &mut self,
        track: &MaterialTrack,
    ) -> Vec<(Json<'a>, serde_json::Value)> {
        let paths = material_paths::driven_by(track.property, &self.scene[track.material]);
        let channel = |path: Vec<&str>| {
            let values = self.values_at(&path, track);
            let kind =
                [Type::Scalar, Type::Vec2, Type::Vec3, Type::Vec4][track.property.width() - 1];
            let values = Accessor::floats(Purpose::Keys, kind, values.bytes());
            let sampler = self.keys(Json::default(), &track.keys(), values);
            let pointer = format!("/materials/{}/{}", track.material.0, path.join("/"));
            (sampler, self.pointer_target(&pointer))
        };
        paths.into_iter().map(channel).collect()
    }

    /// The track's values as the place at `path` needs them. A pointer may name a property that is
    /// left at its default, but the object around it must exist, so this makes it.
    fn values_at(&mut self, path: &[&str], track: &MaterialTrack) -> Array<f32> {
        if let [.., "extensions", extension, _] = path {
            self.declare(extension);
        }
        let material = &mut self.json.list("materials")[track.material.0];
        let owner = material.entry(&path[..path.len() - 1]);
        if !path.ends_with(OFFSET) {
            return track.values.clone();
        }
        let mut text = Vec::new();
        if let Some(offset) = owner.get("offset") {
            offset.print(&mut text);
        }
        let rest = serde_json::from_slice(&text).unwrap_or_default();
        let is_cubic = track.interpolation == Interpolation::Cubic;
        material_paths::shifted(&track.values, is_cubic, rest).into()
    }
}
