//! Animations.

use std::collections::{HashMap, HashSet};

use gltf_json::accessor::{ComponentType, Type};
use serde_json::json;

use super::material_tracks::is_material_channel;
use super::store::{Accessor, Purpose};
use super::{Editor, Json, rename};
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::gltf::extensions::{POINTER, node_pointer, path_of};
use crate::scene::{Clip, Interpolation, NodeId, Property, Track};

const POINTER_PATH: &str = "extensions/KHR_animation_pointer/pointer";

impl<'a> Editor<'a> {
    pub(super) fn clips(&mut self, log: &mut Diagnostics) {
        let (mut stored, blank) = (self.json.take_list("animations"), Clip::default());
        let (scene, renumbered) = (self.scene, self.renumbers_nodes());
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
            if renumbered
                || clip.tracks != before.tracks
                || clip.material_tracks != before.material_tracks
            {
                self.channels(&mut json, clip, before, log);
            }
            animations.push(json);
        }
        self.json.put_list("animations", animations);
    }

    /// Channels keep their order and their unknown data, and so do the samplers that are still
    /// needed.
    fn channels(&mut self, json: &mut Json<'a>, clip: &Clip, before: &Clip, log: &mut Diagnostics) {
        let mut unwritten: HashMap<(NodeId, Property), &Track> =
            clip.tracks.iter().map(|track| ((track.node, track.property), track)).collect();
        let renews_materials = clip.material_tracks != before.material_tracks;
        let mut old_tracks = before.tracks.iter().peekable();
        let (mut samplers, mut channels) = (Samplers::new(json.take_list("samplers")), Vec::new());
        for (index, mut channel) in json.take_list("channels").into_iter().enumerate() {
            let Some(sampler) = channel.index_at("sampler") else { continue };
            samplers.spare.remove(&sampler);
            if renews_materials && is_material_channel(&mut channel, before) {
                continue;
            }
            let sampler = match old_tracks.next_if(|old| old.origin == Some(index)) {
                Some(old) => {
                    let track = self.new_ids[old.node.0]
                        .and_then(|node| unwritten.remove(&(node, old.property)));
                    let Some(track) = track else { continue };
                    self.follow_node(channel.entry(&["target"]));
                    if (track.interpolation, &track.times, &track.values)
                        == (old.interpolation, &old.times, &old.values)
                    {
                        samplers.keep(sampler)
                    } else {
                        samplers.add(self.sampler(samplers.stored[sampler].clone(), track))
                    }
                }
                None if self.follow_node(channel.entry(&["target"])) => samplers.keep(sampler),
                None => {
                    let message = format!(
                        "a channel of {:?} is dropped with the node that it animated",
                        clip.name
                    );
                    log.push(NOT_CARRIED.with(message).clip(&clip.name));
                    continue;
                }
            };
            channel.set("sampler", sampler);
            channels.push(channel);
        }
        for track in
            clip.tracks.iter().filter(|track| unwritten.contains_key(&(track.node, track.property)))
        {
            let sampler = samplers.add(self.sampler(Json::default(), track));
            channels.push(json!({"sampler": sampler, "target": self.target(track)}).into());
        }
        for track in clip.material_tracks.iter().filter(|_| renews_materials) {
            for (sampler, target) in self.material_channels(track) {
                channels.push(json!({"sampler": samplers.add(sampler), "target": target}).into());
            }
        }
        json.put_list("channels", channels);
        json.put_list("samplers", samplers.finish());
    }

    /// Renumbers the node of a channel's target; `false` if that node is gone.
    fn follow_node(&self, target: &mut Json<'_>) -> bool {
        let mut alive = true;
        let mut new_id = |node: usize| {
            let new_id =
                self.new_ids.get(node).map_or(Some(node), |new_id| new_id.map(|new_id| new_id.0));
            alive &= new_id.is_some();
            new_id.filter(|&new_id| new_id != node)
        };
        target.visit("node", &mut |json| {
            json.index().and_then(&mut new_id).into_iter().for_each(|node| *json = node.into())
        });
        target.visit(POINTER_PATH, &mut |json| {
            let pointer = json.string().unwrap_or_default();
            if let Some((node, path)) =
                node_pointer(&pointer).and_then(|(node, path)| Some((new_id(node)?, path)))
            {
                *json = Json::of(&format!("/nodes/{node}/{path}"));
            }
        });
        alive
    }

    fn target(&mut self, track: &Track) -> serde_json::Value {
        let (node, path) = (track.node.0, path_of(track.property));
        if track.property != Property::Visibility {
            return json!({"node": node, "path": path});
        }
        self.declare(POINTER);
        json!({"path": "pointer", "extensions": {POINTER: {"pointer": format!("/nodes/{node}/{path}")}}})
    }

    /// Makes `json` play `track`.
    fn sampler(&mut self, mut json: Json<'a>, track: &Track) -> Json<'a> {
        let old_output = json.index_at("output");
        let values = |kind| Accessor::floats(Purpose::Keys, kind, track.values.bytes());
        let values = match track.property {
            Property::Translation | Property::Scale => values(Type::Vec3),
            Property::Rotation => {
                self.store.quantized_like(old_output, &mut self.json, values(Type::Vec4))
            }
            Property::Weights => {
                self.store.quantized_like(old_output, &mut self.json, values(Type::Scalar))
            }
            Property::Visibility => {
                let shown = track.values.iter().map(|&value| u8::from(value != 0.0)).collect();
                Accessor::new(Purpose::Keys, Type::Scalar, ComponentType::U8, shown)
            }
        };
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
        let said = json.get("interpolation").map(|_| r#""LINEAR""#);
        json.put(&["interpolation"], interpolation.or(said).map(Json::raw));
        json
    }
}

/// The samplers of one animation, as they are gathered.
struct Samplers<'a> {
    stored: Vec<Json<'a>>,
    /// Those of `stored` that no channel has named. An extension may.
    spare: HashSet<usize>,
    /// Where each of `stored` went.
    kept: HashMap<usize, usize>,
    written: Vec<Json<'a>>,
}

impl<'a> Samplers<'a> {
    fn new(stored: Vec<Json<'a>>) -> Self {
        Self {
            spare: (0..stored.len()).collect(),
            stored,
            kept: HashMap::new(),
            written: Vec::new(),
        }
    }

    fn add(&mut self, sampler: Json<'a>) -> usize {
        self.written.push(sampler);
        self.written.len() - 1
    }

    fn keep(&mut self, stored: usize) -> usize {
        *self.kept.entry(stored).or_insert_with(|| {
            self.written.push(self.stored[stored].clone());
            self.written.len() - 1
        })
    }

    fn finish(self) -> impl Iterator<Item = Json<'a>> {
        let spare = self
            .stored
            .into_iter()
            .enumerate()
            .filter(move |(index, _)| self.spare.contains(index));
        self.written.into_iter().chain(spare.map(|(_, sampler)| sampler))
    }
}
