//! The settings of a clip that StarCraft II stores beside its name, read from and written to its
//! extras.

use std::collections::{HashMap, HashSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::name::Name;
use crate::diagnostic::{Diagnostics, codes};
use crate::names::nearest;
use crate::scene::{Clip, Extras, Scene, Track};

codes! {
    /// A setting of a clip has a value it cannot take, so its default is used. `looping` is true or
    /// false, `frequency` a whole number from 0, `move_speed` and `rarity` are numbers, and
    /// `track_sets` is a list of `{name, priority, concurrent, channels}`.
    BAD_CLIP_PROPERTY = Warning "bad-clip-property";
}

pub(super) const DEFAULT_FREQUENCY: u32 = 100;
/// The track set that holds whatever no other set does.
const MAIN_SET: &str = "full";
const SETTINGS: [&str; 5] = ["looping", "frequency", "move_speed", "rarity", "track_sets"];

/// The settings of one clip, with the defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Properties {
    /// Default: by the clip's name.
    pub(crate) looping: bool,
    /// Weight among the clip's variations. Default: 100.
    pub(crate) frequency: u32,
    /// The ground speed it was animated for, in map cells per second times 100. Default: 0.
    pub(crate) move_speed: f64,
    /// Warcraft III's measure of how seldom a variation plays. StarCraft II has no equal.
    pub(crate) rarity: Option<f64>,
    /// Never empty, and every track is in at least one.
    pub(crate) track_sets: Vec<TrackSet>,
}

/// A part of a clip that can play over other clips.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TrackSet {
    pub(crate) name: String,
    pub(crate) priority: u16,
    /// Whether other clips show through where it has no track.
    pub(crate) concurrent: bool,
    /// Indices into [`Clip::tracks`].
    pub(crate) tracks: Vec<usize>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredSet {
    name: String,
    priority: u16,
    concurrent: Flag,
    /// Indices of glTF channels.
    channels: Vec<usize>,
    /// The same channels as `node.property`. Editors reorder channels, so these decide where the
    /// two disagree.
    targets: Vec<String>,
}

/// Blender hands booleans back as 0 and 1.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(try_from = "Value")]
struct Flag(bool);

impl TryFrom<Value> for Flag {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value.as_f64().filter(|number| [0.0, 1.0].contains(number));
        value
            .as_bool()
            .or(number.map(|number| number == 1.0))
            .map(Self)
            .ok_or("expected true or false")
    }
}

/// A whole number, which spreadsheets and editors may write as `100.0`.
#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Whole(u32);

impl TryFrom<f64> for Whole {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (f64::from(number as u32) == number)
            .then_some(Self(number as u32))
            .ok_or("expected a whole number from 0")
    }
}

pub(super) fn frequency_in(extras: &Extras) -> u32 {
    extras
        .get("frequency")
        .and_then(|value| Whole::deserialize(value).ok())
        .map_or(DEFAULT_FREQUENCY, |whole| whole.0)
}

impl Properties {
    /// The settings of a clip of `scene`. A value that makes no sense is reported and replaced by
    /// its default.
    pub(crate) fn of(scene: &Scene, clip: &Clip, log: &mut Diagnostics) -> Self {
        let sets: Vec<StoredSet> = setting(clip, "track_sets", log).unwrap_or_default();
        report_slips(&sets, scene, clip, log);
        Self {
            looping: setting(clip, "looping", log)
                .map_or_else(|| Name::parse(&clip.name).loops(), |Flag(on)| on),
            frequency: setting(clip, "frequency", log)
                .map_or(DEFAULT_FREQUENCY, |Whole(weight)| weight),
            move_speed: setting(clip, "move_speed", log).unwrap_or(0.0),
            rarity: setting(clip, "rarity", log),
            track_sets: resolve(sets, scene, clip),
        }
    }

    /// What to add to the extras of `clip`, whose tracks must be complete.
    pub(crate) fn to_extras(&self, scene: &Scene, clip: &Clip) -> Extras {
        let mut extras = Extras::new();
        extras.insert("looping".into(), self.looping.into());
        extras.insert("frequency".into(), self.frequency.min(i32::MAX as u32).into());
        extras.insert("move_speed".into(), self.move_speed.into());
        extras.extend(self.rarity.map(|rarity| ("rarity".into(), rarity.into())));
        let plain = |set: &TrackSet| set.name == MAIN_SET && set.priority == 0 && !set.concurrent;
        if self.track_sets.len() > 1 || !self.track_sets.iter().all(plain) {
            extras.insert("track_sets".into(), store(&self.track_sets, scene, clip));
        }
        extras
    }

    pub(crate) fn has_track_sets(clip: &Clip) -> bool {
        clip.extras.contains_key("track_sets")
    }

    /// The tracks that a clip's track sets name outright.
    pub(crate) fn listed_tracks(scene: &Scene, clip: &Clip) -> HashSet<usize> {
        let stored = setting(clip, "track_sets", &mut Diagnostics::default()).unwrap_or_default();
        listed(stored, scene, clip).into_iter().flat_map(|set| set.tracks).collect()
    }

    /// Makes a clip's track sets go by the places of their tracks alone, ahead of a move to nodes
    /// of other names.
    pub(crate) fn forget_node_names(clip: &mut Clip) {
        let sets = clip.extras.get_mut("track_sets").and_then(Value::as_array_mut);
        for set in sets.into_iter().flatten().filter_map(Value::as_object_mut) {
            set.remove("targets");
        }
    }

    /// Writes a clip's track sets anew. Called before and after tracks are removed or reordered, it
    /// keeps every set on its own tracks.
    pub(crate) fn pin_track_sets(scene: &Scene, clip: &mut Clip) {
        if let Some(stored) = setting(clip, "track_sets", &mut Diagnostics::default()) {
            let pinned = store(&resolve(stored, scene, clip), scene, clip);
            clip.extras.insert("track_sets".into(), pinned);
        }
    }
}

fn setting<T: DeserializeOwned>(clip: &Clip, key: &str, log: &mut Diagnostics) -> Option<T> {
    let report = |error: &serde_json::Error| {
        let message = format!("the setting {key} of {:?} is ignored: {error}", clip.name);
        log.push(
            BAD_CLIP_PROPERTY
                .with(message)
                .clip(&clip.name)
                .help("correct it, or remove it to use the default"),
        );
    };
    T::deserialize(clip.extras.get(key)?).inspect_err(report).ok()
}

/// Warns of a misspelt setting, and of a track set's entry that can never be a channel of the clip.
fn report_slips(sets: &[StoredSet], scene: &Scene, clip: &Clip, log: &mut Diagnostics) {
    let mut warn = |message: String, near: Option<&str>| {
        let help = near.map_or_else(
            || "correct it, or remove it".to_owned(),
            |near| format!("did you mean {near:?}?"),
        );
        log.push(BAD_CLIP_PROPERTY.with(message).clip(&clip.name).help(help));
    };
    for key in clip.extras.keys().filter(|key| !SETTINGS.contains(&key.as_str())) {
        if let Some(near) = nearest(key, SETTINGS) {
            warn(format!("{:?} has the unknown setting {key}", clip.name), Some(near));
        }
    }
    let channels = clip
        .tracks
        .iter()
        .filter_map(|track| Some(track.origin? + 1))
        .fold(clip.tracks.len(), usize::max);
    let names: HashSet<&str> =
        scene.nodes.iter().filter(|_| !sets.is_empty()).map(|node| node.name.as_str()).collect();
    for set in sets {
        let whose = format!("the track set {:?} of {:?}", set.name, clip.name);
        let nodes = set
            .targets
            .iter()
            .map(|target| target.rsplit_once('.').map_or(&**target, |(node, _)| node));
        if let Some(node) = { nodes }.find(|node| !names.contains(node)) {
            let near = nearest(node, scene.nodes.iter().map(|node| node.name.as_str()));
            warn(format!("{whose} names {node:?}, which is no node"), near);
        }
        if let Some(channel) =
            set.channels.iter().skip(set.targets.len()).find(|&&channel| channel >= channels)
        {
            warn(format!("{whose} lists channel {channel}, but there are only {channels}"), None);
        }
    }
}

fn target_of(scene: &Scene, track: &Track) -> String {
    format!("{}.{}", scene[track.node].name, format!("{:?}", track.property).to_lowercase())
}

fn store(sets: &[TrackSet], scene: &Scene, clip: &Clip) -> Value {
    let stored = |set: &TrackSet| StoredSet {
        name: set.name.clone(),
        priority: set.priority,
        concurrent: Flag(set.concurrent),
        channels: set.tracks.clone(),
        targets: set.tracks.iter().map(|&track| target_of(scene, &clip.tracks[track])).collect(),
    };
    json!(sets.iter().map(stored).collect::<Vec<_>>())
}

/// The sets with the tracks that they name.
fn listed(stored: Vec<StoredSet>, scene: &Scene, clip: &Clip) -> Vec<TrackSet> {
    let targets: Vec<String> = clip.tracks.iter().map(|track| target_of(scene, track)).collect();
    let by_target: HashMap<&String, usize> = targets.iter().zip(0..).collect();
    let by_channel: HashMap<usize, usize> = clip
        .tracks
        .iter()
        .enumerate()
        .map(|(index, track)| (track.origin.unwrap_or(index), index))
        .collect();
    let mut sets = Vec::new();
    for set in stored {
        let track_of = |slot: usize| match (set.channels.get(slot), set.targets.get(slot)) {
            // Nodes may share a name, so the index is trusted for as long as it fits the name.
            (Some(&channel), Some(target)) if targets.get(channel) == Some(target) => Some(channel),
            (_, Some(target)) => by_target.get(target).copied(),
            (channel, None) => by_channel.get(channel?).copied(),
        };
        let mut tracks: Vec<usize> =
            (0..set.channels.len().max(set.targets.len())).filter_map(track_of).collect();
        tracks.sort_unstable();
        tracks.dedup();
        let name = if set.name.is_empty() { MAIN_SET.into() } else { set.name };
        sets.push(TrackSet { name, priority: set.priority, concurrent: set.concurrent.0, tracks });
    }
    sets
}

/// The same, with all other tracks in the main set.
fn resolve(stored: Vec<StoredSet>, scene: &Scene, clip: &Clip) -> Vec<TrackSet> {
    let (mut sets, mut placed) = (listed(stored, scene, clip), vec![false; clip.tracks.len()]);
    sets.iter().flat_map(|set| &set.tracks).for_each(|&track| placed[track] = true);
    let strays: Vec<usize> = (0..placed.len()).filter(|&track| !placed[track]).collect();
    if let Some(main) = sets.iter_mut().find(|set| set.name == MAIN_SET) {
        main.tracks.extend(strays);
        main.tracks.sort_unstable();
    } else if sets.is_empty() || !strays.is_empty() {
        sets.push(TrackSet { name: MAIN_SET.into(), tracks: strays, ..TrackSet::default() });
    }
    sets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::{Interpolation, Node, Property};

    fn scene(extras: Value) -> Scene {
        let mut scene = Scene::default();
        let nodes = ["Hip", "Arm", "Head"].map(|name| scene.add_node(Node::new(name, None)));
        let tracks = nodes.map(|node| {
            Track::new(node, Property::Scale, Interpolation::Step, vec![0.0], vec![1.0; 3])
        });
        scene.clips.push(Clip {
            extras: Extras::deserialize(extras).unwrap(),
            ..Clip::new("Attack", tracks.into())
        });
        scene
    }

    fn sets(scene: &Scene) -> Vec<(String, Vec<usize>)> {
        let properties = Properties::of(scene, &scene.clips[0], &mut Diagnostics::default());
        properties.track_sets.into_iter().map(|set| (set.name, set.tracks)).collect()
    }

    #[test]
    fn nonsense_is_reported_and_gives_way_to_the_default() {
        let (scene, mut log) = (
            scene(json!({"looping": 1, "frequency": -5, "move_speed": "fast"})),
            Diagnostics::default(),
        );
        let read = Properties::of(&scene, &scene.clips[0], &mut log);
        assert_eq!(
            (read.looping, read.frequency, read.move_speed, log.as_slice().len()),
            (true, 100, 0.0, 2)
        );
    }

    #[test]
    fn a_set_keeps_its_tracks_when_they_move() {
        let mut scene = scene(json!({"track_sets": [{"name": "top", "channels": [2, 99]}]}));
        assert_eq!(sets(&scene), [("top".into(), vec![2]), ("full".into(), vec![0, 1])]);
        let mut clip = scene.clips.remove(0);
        Properties::pin_track_sets(&scene, &mut clip);
        clip.tracks.remove(0);
        scene.clips.push(clip);
        assert_eq!(sets(&scene), [("top".into(), vec![1]), ("full".into(), vec![0])]);
    }
}
