//! What the game makes of a model's clips, as tracks of a scene. Bone `i` is node `i`.

pub(super) mod materials;

use std::collections::{BTreeMap, HashMap};

use super::guesses;
use super::model::{CHANNELS, Keys, Model, Sequence, TO_GLTF, ValueType, converted, seconds};
use crate::files::stem_of;
use crate::scene::{Clip, Interpolation, Node, NodeId, Property, Scene, Track};

/// The node above all bones. glTF wants the joints of a skin to have one, and M3 does not.
pub(super) fn root_of(model: &Model) -> NodeId {
    NodeId(model.bones.len())
}

pub(super) fn skeleton(model: &Model) -> Scene {
    let mut scene = Scene::default();
    for bone in &model.bones {
        let node = Node::new(&bone.name, Some(bone.parent.map_or(root_of(model), NodeId)));
        scene.add_node(Node { rest: bone.rest, visible: bone.visible, ..node });
    }
    scene.add_node(Node::new(stem_of(&model.file), None));
    scene
}

/// The track that plays for each id, with the index of its set.
pub(super) fn winners(sequence: &Sequence) -> HashMap<u32, (usize, &Keys)> {
    let mut winners = HashMap::new();
    for set in guesses::precedence(&sequence.sets) {
        for keys in &sequence.sets[set].tracks {
            winners.entry(keys.id).or_insert((set, keys));
        }
    }
    winners
}

/// A bone, and a place among its channels.
pub(super) type Place = (usize, usize);

/// Ties the tracks of `file` to the bones of `model`. The two are one, unless `file` is an .m3a.
pub(super) struct Channels<'a> {
    pub(super) model: &'a Model,
    pub(super) file: &'a Model,
    in_model: HashMap<u32, Place>,
    in_file: HashMap<u32, Place>,
}

fn places(model: &Model) -> HashMap<u32, Place> {
    let mut places = HashMap::new();
    for (index, bone) in model.bones.iter().enumerate() {
        for (slot, channel) in bone.channels.iter().enumerate() {
            places.entry(channel.id).or_insert((index, slot));
        }
    }
    places
}

impl<'a> Channels<'a> {
    pub(super) fn new(model: &'a Model, file: &'a Model) -> Self {
        Self { model, file, in_model: places(model), in_file: places(file) }
    }

    /// The channel of the model that a track drives.
    pub(super) fn place_of(&self, keys: &Keys) -> Option<Place> {
        let place = self.in_model.get(&keys.id).copied();
        place.filter(|&(_, slot)| ValueType::of(CHANNELS[slot]) == keys.value_type)
    }

    /// The bone of the file that a track drives, if the model has no such bone.
    pub(super) fn missing_bone(&self, keys: &Keys) -> Option<usize> {
        let &(bone, _) = self.in_file.get(&keys.id)?;
        (!self.in_model.contains_key(&keys.id)).then_some(bone)
    }

    /// The tracks that drive bones, each with the index of its set, in the order of a clip's.
    pub(super) fn bone_tracks<'s>(
        &self,
        sequence: &'s Sequence,
    ) -> BTreeMap<Place, (usize, &'s Keys)> {
        let winners = winners(sequence).into_values();
        winners.filter_map(|(set, keys)| Some((self.place_of(keys)?, (set, keys)))).collect()
    }

    pub(super) fn clip(&self, sequence: &Sequence) -> Clip {
        let end = seconds(sequence.length.into());
        let tracks = self.bone_tracks(sequence).into_iter();
        let mut tracks: Vec<Track> =
            tracks.map(|(place, (_, keys))| within(self.track(place, keys), end)).collect();
        // glTF has no length of a clip but its last key, and no clip without tracks. For that the
        // root holds still.
        if tracks.is_empty() {
            tracks.push(Track::resting(
                root_of(self.model),
                &Node::new("", None),
                Property::Translation,
            ));
        }
        if tracks.iter().all(|track| track.times.last() != Some(&end)) {
            tracks[0].hold_until(end);
        }
        Clip::new(&sequence.name, tracks)
    }

    pub(super) fn track(&self, (bone, slot): Place, keys: &Keys) -> Track {
        // A model often calls a channel stepped only because it never animates it.
        let channel = match self.in_file.get(&keys.id) {
            Some(&(bone, slot)) => self.file.bones[bone].channels[slot],
            None => self.model.bones[bone].channels[slot],
        };
        let property = CHANNELS[slot];
        let stepped = channel.stepped || property == Property::Visibility;
        let values = converted(&keys.numbers(), property, &TO_GLTF);
        Track::new(NodeId(bone), property, interpolation(stepped), times_of(keys), values)
    }
}

fn interpolation(stepped: bool) -> Interpolation {
    if stepped { Interpolation::Step } else { Interpolation::Linear }
}

fn times_of(keys: &Keys) -> Vec<f32> {
    keys.times.iter().map(|&time| seconds(time.into())).collect()
}

/// The same motion from 0 to `end`, with no key outside and no two at one time.
fn within(track: Track, end: f32) -> Track {
    let mut times: Vec<f32> = track.times.iter().map(|time| time.clamp(0.0, end)).collect();
    times.dedup();
    if times == *track.times {
        return track;
    }
    let mut value = vec![0.0; track.width()];
    let mut values = Vec::new();
    for &time in &times {
        track.sample(time.into(), &mut value);
        values.extend(value.iter().map(|&number| number as f32));
    }
    Track::new(track.node, track.property, track.interpolation, times, values)
}
