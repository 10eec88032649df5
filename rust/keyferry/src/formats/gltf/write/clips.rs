//! Animations, and the keys of their samplers.

use std::collections::HashMap;

use gltf_json::accessor::Type;

use super::store::{Accessor, Purpose};
use super::{Editor, Json, keys, rename};
use crate::diagnostic::Diagnostics;
use crate::formats::gltf::options::Pack;
use crate::scene::{Clip, Interpolation, Track};

impl<'a> Editor<'a> {
    pub(super) fn clips(&mut self, log: &mut Diagnostics) {
        let (mut stored, blank) = (self.json.take_list("animations"), Clip::default());
        let (scene, renumbered) = (self.scene, self.renumbers_nodes);
        let last_use: HashMap<Option<usize>, usize> =
            scene.clips.iter().map(|clip| clip.origin).zip(0..).collect();
        let mut animations = Vec::with_capacity(scene.clips.len());
        for (index, clip) in scene.clips.iter().enumerate() {
            let before = clip
                .origin
                .and_then(|origin| self.source.scene.clips.get(origin))
                .unwrap_or(&blank);
            let mut json = match before.origin {
                Some(origin) if last_use[&clip.origin] == index => {
                    std::mem::take(&mut stored[origin])
                }
                Some(origin) => stored[origin].clone(),
                None => Json::default(),
            };
            rename(&mut json, &clip.name, &before.name);
            let has_repeats = before.origin.is_some_and(|it| !self.source.repeated[it].is_empty());
            if renumbered
                || has_repeats
                || self.pack == Pack::Meshopt
                || clip.tracks != before.tracks
                || clip.material_tracks != before.material_tracks
                || clip.pointer_tracks != before.pointer_tracks
                || clip.duration < before.duration
            {
                self.channels(&mut json, clip, before, log);
            }
            animations.push(json);
        }
        self.json.put_list("animations", animations);
    }

    /// Makes the sampler `json` play `track`.
    pub(super) fn sampler(&mut self, mut json: Json<'a>, track: &Track) -> Json<'a> {
        let old = json.index_at("output").and_then(|old| self.json.list("accessors").get_mut(old));
        let values =
            keys::accessor(track, old.and_then(|it| it.index_at("componentType")), self.pack);
        self.keys(json, track, values)
    }

    /// Gives the sampler `json` the times and the interpolation of `track`, and these `values`.
    pub(super) fn keys(&mut self, mut json: Json<'a>, track: &Track, values: Accessor) -> Json<'a> {
        let (old_input, old_output) = (json.index_at("input"), json.index_at("output"));
        let times = Accessor::floats(Purpose::Times, Type::Scalar, track.times.bytes());
        json.set("input", self.store.replace(old_input, &mut self.json, times));
        json.set("output", self.store.replace(old_output, &mut self.json, values));
        let interpolation = match track.interpolation {
            Interpolation::Linear => None,
            Interpolation::Step => Some(r#""STEP""#),
            Interpolation::Cubic => Some(r#""CUBICSPLINE""#),
        };
        // The default stays spelled out where it was, unless bytes count.
        let said =
            json.get("interpolation").filter(|_| self.pack == Pack::None).map(|_| r#""LINEAR""#);
        json.put(&["interpolation"], interpolation.or(said).map(Json::raw));
        json
    }
}
