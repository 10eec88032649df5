//! Animations.

use std::collections::HashSet;

use gltf_json::animation::Interpolation as Stored;
use gltf_json::validation::Checked;
use serde::Deserialize;

use super::{Data, Fault, each, item};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::gltf::extensions::{node_pointer, path_of, property_at};
use crate::formats::gltf::schema::{Animation, Root, Sampler, Target};
use crate::formats::gltf::{EARLY_KEYS, REPEATED_CHANNEL, material_paths};
use crate::scene::{
    Clip, Interpolation, MaterialProperty, MaterialTrack, NodeId, PointerTrack, Property, Scene,
    Track,
};
use crate::wording::{counted, decimal};

pub(super) fn read(
    root: &Root,
    data: &Data<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Clip>, Refused> {
    each("animation", &root.animations, log, |index, animation, _| {
        Ok(Clip {
            origin: Some(index),
            has_payload: animation.has_payload(),
            ..clip(animation, root, data)?
        })
    })
}

fn clip(animation: &Animation, root: &Root, data: &Data<'_>) -> Result<Clip, Fault> {
    let mut clip = Clip::new(
        animation.name.clone().unwrap_or_default(),
        Vec::with_capacity(animation.channels.len()),
    );
    for sampler in &animation.samplers {
        data.shape(sampler.output)?;
        let end = data.floats(sampler.input)?.last().copied().unwrap_or(0.0);
        clip.duration = clip.duration.max(end.into());
    }
    for (index, channel) in animation.channels.iter().enumerate() {
        let sampler = item("sampler", &animation.samplers, channel.sampler)?;
        match driven(&channel.target) {
            Driven::Node(node, property) => {
                item("node", &root.nodes, node.0)?;
                clip.tracks
                    .push(Track { origin: Some(index), ..track(node, property, sampler, data)? });
            }
            Driven::Other(pointer) => match material_track(&pointer, sampler, root, data)? {
                Some(track) if add_material_track(&mut clip, &track) => {}
                _ => {
                    clip.pointer_tracks.extend(pointer_track(&channel.target, sampler, data));
                    clip.other_channels.push(pointer);
                }
            },
            Driven::Nothing => {}
        }
    }
    Ok(clip)
}

/// `None` for keys that cannot be played, or not be written again as they were.
fn pointer_track(target: &Target, sampler: &Sampler, data: &Data<'_>) -> Option<PointerTrack> {
    let pointer = target.pointer()?.to_owned();
    let shape = data.shape(sampler.output).ok()?;
    let keys = any_keys(sampler, data)?;
    let is_switch = shape.is_switch() && keys.interpolation == Interpolation::Step;
    let is_usual = is_switch || shape.is_fractional() && shape.width <= 4;
    let is_whole = keys.width().is_multiple_of(shape.width);
    let is_in_order = keys.times.iter().all(|time| time.is_finite()) && keys.times.is_sorted();
    let track = PointerTrack { pointer, keys, components: shape.width, is_switch };
    (is_usual && is_whole && is_in_order).then_some(track)
}

/// A sampler's keys as a track of weights, since those may have any width. `None` if it does not
/// have the same number of values for each time.
pub(super) fn any_keys(sampler: &Sampler, data: &Data<'_>) -> Option<Track> {
    let keys = track(NodeId(0), Property::Weights, sampler, data).ok()?;
    let expected = keys.times.len() * keys.values_per_key() * keys.width();
    (expected > 0 && keys.values.len() == expected).then_some(keys)
}

/// `None` for a channel that is no track of a material, or that does not fit its target.
fn material_track(
    pointer: &str,
    sampler: &Sampler,
    root: &Root,
    data: &Data<'_>,
) -> Result<Option<MaterialTrack>, Fault> {
    let Some((material, property)) = material_paths::target_of(pointer) else { return Ok(None) };
    let Some(stored) = root.materials.get(material.0) else { return Ok(None) };
    let Track { interpolation, times, mut values, .. } =
        track(NodeId(0), Property::Weights, sampler, data)?;
    if matches!(property, MaterialProperty::UvOffset | MaterialProperty::EmissionUvOffset) {
        // The primitives' `uvs` already hold the offset that the texture has at rest.
        let stored = serde_json::to_value(stored).map_err(|error| error.to_string())?;
        let rest = pointer.split('/').skip(3).fold(&stored, |json, key| &json[key]);
        let rest = <[f32; 2]>::deserialize(rest);
        let back = rest.unwrap_or_default().map(|offset| -offset);
        data.spend(values.len(), size_of::<f32>())?;
        values =
            material_paths::shifted(&values, interpolation == Interpolation::Cubic, back).into();
    }
    let track = MaterialTrack::new(material, property, interpolation, times, values);
    let keys = track.keys();
    Ok((!keys.times.is_empty() && keys.width() == property.width()).then_some(track))
}

/// Textures that move together share one track. `false` if the clip has another for that target.
fn add_material_track(clip: &mut Clip, track: &MaterialTrack) -> bool {
    let target = |track: &MaterialTrack| (track.material, track.property);
    match clip.material_tracks.iter().find(|known| target(known) == target(track)) {
        Some(known) => known == track,
        None => {
            clip.material_tracks.push(track.clone());
            true
        }
    }
}

/// Removes the tracks that a later one of their clip overrides. Returns their channels, clip by
/// clip.
pub(super) fn drop_repeated(scene: &mut Scene, log: &mut Diagnostics) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    let mut seen = HashSet::new();
    for index in 0..scene.clips.len() {
        seen.clear();
        let clip = &scene.clips[index];
        let repeats = clip.tracks.iter().rev().filter(|it| !seen.insert((it.node, it.property)));
        let repeats: Vec<&Track> = repeats.collect();
        if let Some(first) = repeats.last() {
            let (name, path) = (scene.label(first.node), path_of(first.property));
            let others = match repeats.len() - 1 {
                0 => String::new(),
                count => format!(", and repeats {}", counted(count, "other channel")),
            };
            let message = format!("{:?} drives the {path} of {name:?} twice{others}", clip.name);
            let problem = REPEATED_CHANNEL.with(message).object(name).clip(&clip.name);
            log.push(problem.help("the last channel counts; check that it is the one you meant"));
        }
        let channels: Vec<usize> = repeats.iter().rev().filter_map(|it| it.origin).collect();
        let is_kept = |it: &Track| it.origin.is_none_or(|it| channels.binary_search(&it).is_err());
        scene.clips[index].tracks.retain(is_kept);
        all.push(channels);
    }
    all
}

pub(super) fn warn_of_early_keys(scene: &Scene, log: &mut Diagnostics) {
    for clip in &scene.clips {
        let starts =
            clip.tracks.iter().filter_map(|track| Some((*track.times.first()?, track.node)));
        let early = starts.filter(|&(start, _)| start < 0.0).min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((start, node)) = early {
            let (name, start) = (scene.label(node), decimal(start.into(), 3));
            let message = format!(
                "{name:?} has keys from {start} s in {:?}, but what lies before 0 is never played",
                clip.name
            );
            let problem = EARLY_KEYS.with(message).object(name).clip(&clip.name);
            log.push(problem.help("start the action at frame 0 or later, and export it again"));
        }
    }
}

/// What a channel drives.
enum Driven {
    Node(NodeId, Property),
    Other(String),
    Nothing,
}

fn driven(target: &Target) -> Driven {
    let pointer = target.pointer();
    let place = pointer.map_or(target.node.map(|node| (node, target.path.as_str())), node_pointer);
    match (place.map(|(node, path)| (node, path, property_at(path))), pointer) {
        (Some((node, _, Some(property))), _) => Driven::Node(NodeId(node), property),
        (_, Some(pointer)) => Driven::Other(pointer.to_owned()),
        (Some((node, path, None)), None) => Driven::Other(format!("/nodes/{node}/{path}")),
        (None, None) => Driven::Nothing,
    }
}

fn track(
    node: NodeId,
    property: Property,
    sampler: &Sampler,
    data: &Data<'_>,
) -> Result<Track, Fault> {
    let interpolation = match sampler.interpolation {
        Checked::Valid(Stored::Step) => Interpolation::Step,
        Checked::Valid(Stored::Linear) if property == Property::Visibility => Interpolation::Step,
        Checked::Valid(Stored::Linear) => Interpolation::Linear,
        Checked::Valid(Stored::CubicSpline) => Interpolation::Cubic,
        Checked::Invalid => return Err("it has a sampler with an unknown interpolation".into()),
    };
    Ok(Track::new(
        node,
        property,
        interpolation,
        data.floats(sampler.input)?,
        data.floats(sampler.output)?,
    ))
}
