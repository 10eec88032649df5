//! The channels of one animation. They keep their order and their unknown data, and so do the
//! samplers that are still needed.

use std::collections::HashMap;

use serde_json::json;

use super::material_tracks::is_material_channel;
use super::pointer_tracks::pointer_of;
use super::samplers::Samplers;
use super::{Editor, Json};
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::gltf::extensions::{node_pointer, path_of};
use crate::formats::gltf::options::Pack;
use crate::scene::{Clip, NodeId, PointerTrack, Property, Track};

const POINTER_PATH: &str = "extensions/KHR_animation_pointer/pointer";

impl<'a> Editor<'a> {
    /// Makes the animation `json`, which was read as `before`, play `clip`.
    pub(super) fn channels(
        &mut self,
        json: &mut Json<'a>,
        clip: &Clip,
        before: &Clip,
        log: &mut Diagnostics,
    ) {
        let mut unwritten: HashMap<(NodeId, Property), &Track> =
            clip.tracks.iter().map(|track| ((track.node, track.property), track)).collect();
        let renews_materials = clip.material_tracks != before.material_tracks;
        let (pointers, old_pointers) = (by_pointer(clip), by_pointer(before));
        let repeated = before.origin.map_or(&[][..], |origin| &self.source.repeated[origin]);
        let mut old_tracks = before.tracks.iter().peekable();
        let mut stored = json.take_list("channels");
        let mut samplers = Samplers::take(json, &mut stored);
        let mut channels = Vec::with_capacity(stored.len());

        for (index, mut channel) in stored.into_iter().enumerate() {
            let Some(sampler) = channel.index_at("sampler") else { continue };
            if repeated.binary_search(&index).is_ok()
                || renews_materials && is_material_channel(&mut channel, before)
            {
                continue;
            }
            let old_track = old_tracks.next_if(|old| old.origin == Some(index));
            // Looking for a pointer opens the target, which thousands of plain channels can spare.
            let pointer = if old_track.is_none() { pointer_of(&mut channel) } else { None };
            let pointer = pointer.unwrap_or_default();
            // Keys that no track holds were not cut with the clip, and would play out of step.
            let is_uncut =
                clip.duration < before.duration && !is_material_channel(&mut channel, before);
            let has_node = self.follow_node(channel.entry(&["target"]));
            let sampler = match old_track {
                Some(old) => {
                    let node = self.new_ids[old.node.0];
                    let track = node.and_then(|node| unwritten.remove(&(node, old.property)));
                    let Some(track) = track else { continue };
                    self.play(track, Some((old, sampler)), &mut samplers)
                }
                None if !has_node => {
                    report_dropped(clip, "with the node that it animated", log);
                    continue;
                }
                None => match (old_pointers.get(&*pointer), pointers.get(&*pointer)) {
                    (Some(old), Some(&track)) if *old != track => {
                        let json = self.pointer_sampler(samplers.stored(sampler), track);
                        samplers.add(Some(sampler), json)
                    }
                    (None, _) if is_uncut => {
                        report_dropped(clip, "since its keys cannot be trimmed", log);
                        continue;
                    }
                    _ => samplers.keep(sampler),
                },
            };
            channel.set("sampler", sampler);
            channels.push(channel);
        }

        let is_new = |track: &&Track| unwritten.contains_key(&(track.node, track.property));
        for track in clip.tracks.iter().filter(is_new) {
            let sampler = self.play(track, None, &mut samplers);
            channels.push(json!({"sampler": sampler, "target": self.target(track)}).into());
        }
        for track in clip.material_tracks.iter().filter(|_| renews_materials) {
            for (sampler, target) in self.material_channels(track) {
                let sampler = samplers.add(None, sampler);
                channels.push(json!({"sampler": sampler, "target": target}).into());
            }
        }
        for track in
            clip.pointer_tracks.iter().filter(|it| !old_pointers.contains_key(&*it.pointer))
        {
            let mut target = Json::from(self.pointer_target(&track.pointer));
            if !self.follow_node(&mut target) {
                report_dropped(clip, "with the node that it animated", log);
                continue;
            }
            let mut channel = Json::default();
            channel
                .set("sampler", samplers.add(None, self.pointer_sampler(Json::default(), track)));
            channel.set("target", target);
            channels.push(channel);
        }
        json.put_list("channels", channels);
        json.put_list("samplers", samplers.finish());
    }

    /// The index of a sampler that plays `track`. `before` is what it was, and in which sampler.
    fn play(
        &mut self,
        track: &Track,
        before: Option<(&Track, usize)>,
        samplers: &mut Samplers<'a>,
    ) -> usize {
        let (old, old_sampler) = before.unzip();
        let is_same = |old: &Track| {
            (track.interpolation, &track.times, &track.values)
                == (old.interpolation, &old.times, &old.values)
        };
        if let Some(sampler) =
            old_sampler.filter(|_| old.is_some_and(is_same) && self.pack != Pack::Meshopt)
        {
            return samplers.keep(sampler);
        }
        let json =
            self.sampler(old_sampler.map(|it| samplers.stored(it)).unwrap_or_default(), track);
        match self.pack {
            Pack::None => samplers.add(old_sampler, json),
            Pack::Quantize | Pack::Meshopt => samplers.share(old_sampler, json),
        }
    }

    /// Renumbers the node of a channel's target; `false` if that node is gone.
    fn follow_node(&self, target: &mut Json<'_>) -> bool {
        if !self.renumbers_nodes {
            return true;
        }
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
        self.pointer_target(&format!("/nodes/{node}/{path}"))
    }
}

fn by_pointer(clip: &Clip) -> HashMap<&str, &PointerTrack> {
    clip.pointer_tracks.iter().map(|track| (track.pointer.as_str(), track)).collect()
}

fn report_dropped(clip: &Clip, why: &str, log: &mut Diagnostics) {
    let name = &clip.name;
    log.push(NOT_CARRIED.with(format!("a channel of {name:?} is dropped {why}")).clip(name));
}
