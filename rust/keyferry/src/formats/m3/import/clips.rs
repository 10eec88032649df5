//! Sequences as clips, with their settings. What drives no bone and no material is counted.

use std::collections::{BTreeSet, HashSet};

use super::Skipped;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::m3::codes::MISSING_BONE;
use crate::formats::m3::extras::EXTRAS;
use crate::formats::m3::model::{Keys, Sequence, Slot, ValueType};
use crate::formats::m3::playback::materials::{MaterialPlayer, PROPERTIES};
use crate::formats::m3::playback::{self, Channels};
use crate::scene::{Clip, Material, MaterialId, MaterialProperty, Scene};
use crate::tokens::{Properties, TrackSet};
use crate::wording::counted;

/// Adds the clips of `channels.file`.
pub(super) fn add(
    channels: &Channels<'_>,
    scene: &mut Scene,
    skipped: &mut Skipped,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    report_missing_bones(channels, log)?;
    for sequence in &channels.file.sequences {
        let mut clip = channels.clip(sequence);
        add_settings(channels, sequence, scene, &mut clip, log);
        let carried = add_material_tracks(channels, sequence, scene, &mut clip);
        let is_effect = |keys: &&Keys| {
            !matches!(keys.value_type, ValueType::Event | ValueType::Bounds)
                && !carried.contains(&keys.id)
                && channels.place_of(keys).is_none()
                && channels.missing_bone(keys).is_none()
        };
        let effects = sequence.tracks().filter(is_effect).count() + sequence.unreadable;
        *skipped.entry("material or effect track".into()).or_default() += effects;
        // The last of a set's events only marks the clip's end.
        for set in &sequence.sets {
            let events: usize = set.tracks.iter().map(|keys| keys.events.len()).sum();
            *skipped.entry("event".into()).or_default() += events.saturating_sub(1);
        }
        scene.clips.push(clip);
    }
    Ok(())
}

fn report_missing_bones(channels: &Channels<'_>, log: &mut Diagnostics) -> Result<(), Refused> {
    let Channels { model, file, .. } = channels;
    let bones: BTreeSet<usize> =
        file.tracks().filter_map(|keys| channels.missing_bone(keys)).collect();
    let Some(&first) = bones.first() else { return Ok(()) };
    let problem = MISSING_BONE.with(format!(
        "{:?} moves {} that {:?} has no animation ids for, such as {:?}",
        file.file,
        counted(bones.len(), "bone"),
        model.file,
        file.bones[first].name
    ));
    if file.tracks().all(|keys| channels.place_of(keys).is_none()) {
        let help = "none of its tracks fits, so it was made for another model";
        return Err(log.refuse(problem.help(help)));
    }
    log.push(problem.help("their tracks are left out, as they would move nothing in the game"));
    Ok(())
}

fn add_settings(
    channels: &Channels<'_>,
    sequence: &Sequence,
    scene: &Scene,
    clip: &mut Clip,
    log: &mut Diagnostics,
) {
    let winners = channels.bone_tracks(sequence);
    let outranked =
        sequence.tracks().filter_map(|keys| channels.place_of(keys)).count() - winners.len();
    if outranked > 0 {
        let tracks = counted(outranked, "track");
        let message = format!(
            "{:?} drives a channel from two track sets; {tracks} of lower priority left out",
            sequence.name
        );
        log.push(NOT_CARRIED.with(message).severity(Severity::Note).clip(&sequence.name));
    }

    let mut track_sets: Vec<TrackSet> = (sequence.sets.iter())
        .map(|set| TrackSet {
            name: set.name.clone(),
            priority: set.priority,
            concurrent: set.concurrent,
            tracks: Vec::new(),
        })
        .collect();
    for (track, &(set, _)) in winners.values().enumerate() {
        track_sets[set].tracks.push(track);
    }
    let properties = Properties {
        looping: sequence.looping,
        frequency: sequence.frequency,
        move_speed: sequence.move_speed.into(),
        rarity: None,
        track_sets,
    };
    clip.extras = properties.to_extras(scene, clip);
    clip.extras.extend(EXTRAS.store(&sequence.settings));
}

/// Returns the ids of the tracks that it has carried over.
fn add_material_tracks(
    channels: &Channels<'_>,
    sequence: &Sequence,
    scene: &Scene,
    clip: &mut Clip,
) -> HashSet<u32> {
    let winners = playback::winners(sequence);
    let player = MaterialPlayer { file: channels.file, winners, length: sequence.length };
    let mut carried = HashSet::new();
    for id in super::materials::drawn(scene) {
        let MaterialId(index) = id;
        let stored = &channels.model.materials[index];
        let has_flat_glow = stored.layers.get(&Slot::Emissive).is_some_and(|layer| layer.is_flat());
        for property in PROPERTIES.into_iter().filter(|&it| shows(&scene[id], has_flat_glow, it)) {
            if let Some((track, ids)) = player.track(id, stored, property) {
                clip.material_tracks.push(track);
                carried.extend(ids);
            }
        }
    }
    carried
}

/// Whether a property has an effect. That of a picture which was not found has none.
fn shows(material: &Material, has_flat_glow: bool, property: MaterialProperty) -> bool {
    let has_glow_map = material.emission_texture.is_some();
    match property {
        MaterialProperty::Color => true,
        MaterialProperty::Emission | MaterialProperty::EmissionStrength => {
            has_flat_glow || has_glow_map
        }
        MaterialProperty::UvOffset => material.images().count() > usize::from(has_glow_map),
        MaterialProperty::EmissionUvOffset => has_glow_map,
    }
}
