//! `extras.keyferry`: what glTF cannot say, under one versioned key.
//!
//! Blender drops the extras of animations, so clips' settings and the timeline ride on nodes.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::BAD_EXTRAS;
use crate::diagnostic::Diagnostics;
use crate::names::did_you_mean;
use crate::scene::{Clip, Extras, NodeId, Scene, Timeline};

pub(super) const KEY: &str = "keyferry";
const VERSION: u32 = 1;
const CLIPS: &str = "clips";
const TIMELINE: &str = "timeline";

/// The `clips` and `timeline` members of each node that has any.
pub(super) type Notes = BTreeMap<NodeId, Extras>;

/// The content of an object's `extras.keyferry`, without its version.
pub(super) fn read(
    extras: Option<&RawValue>,
    owner: impl Fn() -> String,
    log: &mut Diagnostics,
) -> Extras {
    let members = extras
        .and_then(|extras| serde_json::from_str::<HashMap<String, &RawValue>>(extras.get()).ok());
    let Some(ours) = members.and_then(|members| members.get(KEY).copied()) else {
        return Extras::new();
    };
    let (cause, help) = match serde_json::from_str::<Extras>(ours.get()) {
        Ok(mut content) => match content.shift_remove("version") {
            None => return content,
            Some(version) => match version.as_f64() {
                Some(number) if number == f64::from(VERSION) => return content,
                Some(number) if number > f64::from(VERSION) => (
                    format!("is version {version}, and this Keyferry reads version {VERSION}"),
                    "update Keyferry",
                ),
                _ => ("has no valid version".to_owned(), "set its version to 1"),
            },
        },
        Err(_) => ("is not an object".to_owned(), "delete that custom property"),
    };
    log.push(
        BAD_EXTRAS
            .with(format!("extras.keyferry of {} {cause}, so it is ignored", owner()))
            .help(help),
    );
    Extras::new()
}

/// Whether `extras` holds anything but ours.
pub(super) fn has_foreign(extras: Option<&RawValue>) -> bool {
    let members =
        |extras: &RawValue| serde_json::from_str::<HashMap<String, IgnoredAny>>(extras.get());
    extras.is_some_and(|extras| {
        members(extras).map_or(true, |members| members.keys().any(|key| key != KEY))
    })
}

/// The value of `extras.keyferry`, if there is anything to say.
pub(super) fn versioned(content: &Extras, notes: Option<&Extras>) -> Option<Value> {
    let mut members = Extras::from_iter([("version".to_owned(), VERSION.into())]);
    members.extend(
        content
            .iter()
            .chain(notes.into_iter().flatten())
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    (members.len() > 1).then(|| members.into())
}

/// The key of each clip under `clips`: its name, then `name#2` and so on for namesakes.
fn clip_keys(clips: &[Clip]) -> Vec<String> {
    let mut seen = HashMap::new();
    let key = |clip: &Clip| match seen
        .entry(clip.name.clone())
        .and_modify(|count| *count += 1)
        .or_insert(1)
    {
        1 => clip.name.clone(),
        count => format!("{}#{count}", clip.name),
    };
    clips.iter().map(key).collect()
}

/// Moves clip settings and the timeline from the nodes to where a scene keeps them.
pub(super) fn take_notes(scene: &mut Scene, log: &mut Diagnostics) -> Notes {
    let keys: HashMap<String, usize> = clip_keys(&scene.clips).into_iter().zip(0..).collect();
    let mut notes = Notes::new();
    for id in scene.node_ids() {
        for subject in [CLIPS, TIMELINE] {
            let Some(value) = scene[id].extras.shift_remove(subject) else { continue };
            let taken = if subject == CLIPS {
                take_clips(&value, &keys, scene, log)
            } else {
                take_timeline(&value, scene)
            };
            if let Err(cause) = taken {
                let name = scene.label(id);
                let message = format!("extras.keyferry.{subject} of {name:?} is ignored: {cause}");
                log.push(
                    BAD_EXTRAS
                        .with(message)
                        .object(name)
                        .help("correct or delete that custom property"),
                );
            }
            notes.entry(id).or_default().insert(subject.into(), value);
        }
    }
    notes
}

fn take_clips(
    value: &Value,
    keys: &HashMap<String, usize>,
    scene: &mut Scene,
    log: &mut Diagnostics,
) -> Result<(), serde_json::Error> {
    for (key, settings) in BTreeMap::<String, Extras>::deserialize(value)? {
        if let Some(&index) = keys.get(&key) {
            scene.clips[index].extras.extend(settings);
        } else {
            let help = did_you_mean(&key, scene.clips.iter().map(|clip| clip.name.as_str()))
                .unwrap_or_else(|| "give them the name that the clip has now".to_owned());
            log.push(
                BAD_EXTRAS
                    .with(format!("there are settings for {key:?}, but no clip of that name"))
                    .help(help),
            );
        }
    }
    Ok(())
}

fn take_timeline(value: &Value, scene: &mut Scene) -> Result<(), serde_json::Error> {
    scene.timeline.get_or_insert(Timeline::deserialize(value)?);
    Ok(())
}

/// Puts each clip's settings on the root of a tree it moves, so that they go where that tree goes.
pub(super) fn notes_of(scene: &Scene) -> Notes {
    let (roots, mut notes) = (scene.roots(), Notes::new());
    let Some(&first) = roots.first() else { return notes };
    for (clip, key) in
        scene.clips.iter().zip(clip_keys(&scene.clips)).filter(|(clip, _)| !clip.extras.is_empty())
    {
        let holder = clip.tracks.first().map_or(first, |track| roots[track.node.0]);
        notes.entry(holder).or_default().entry(CLIPS).or_insert(json!({}))[key] =
            clip.extras.clone().into();
    }
    if let Some(timeline) = &scene.timeline {
        notes.entry(first).or_default().insert(TIMELINE.into(), json!(timeline));
    }
    notes
}

/// Whether two scenes have the same clip settings and timeline.
pub(super) fn same_notes(a: &Scene, b: &Scene) -> bool {
    fn settings(scene: &Scene) -> BTreeMap<String, &Extras> {
        let all =
            clip_keys(&scene.clips).into_iter().zip(scene.clips.iter().map(|clip| &clip.extras));
        all.filter(|(_, extras)| !extras.is_empty()).collect()
    }
    a.timeline == b.timeline && settings(a) == settings(b)
}
