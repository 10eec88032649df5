//! Sequences as clips: the track sets are merged, and each track finds its bone by its id.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::root_of;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::m3::codes::MISSING_BONE;
use crate::formats::m3::extras::EXTRAS;
use crate::formats::m3::guesses;
use crate::formats::m3::model::{CHANNELS, Keys, Model, Sequence, TO_GLTF, converted, seconds};
use crate::scene::{Clip, Interpolation, NodeId, Property, Scene, Track};
use crate::tokens::{Properties, TrackSet};
use crate::wording::counted;

/// Ties the tracks of `file` to the bones of `model`. The two are one, unless `file` is an .m3a.
pub(super) struct Channels<'a> {
    model: &'a Model,
    file: &'a Model,
    in_model: HashMap<u32, Place>,
    in_file: HashMap<u32, Place>,
}

/// A bone, and a place among its channels.
type Place = (usize, usize);

fn places(model: &Model) -> HashMap<u32, Place> {
    // Backwards, so that the first of several with one id stays.
    let bones = model.bones.iter().enumerate().rev();
    bones
        .flat_map(|(index, bone)| {
            (0..CHANNELS.len()).map(move |slot| (bone.channels[slot].id, (index, slot)))
        })
        .collect()
}

impl<'a> Channels<'a> {
    pub(super) fn new(model: &'a Model, file: &'a Model) -> Self {
        Self { model, file, in_model: places(model), in_file: places(file) }
    }

    /// Adds the file's clips, and counts the tracks that drive no bone in `skipped`.
    pub(super) fn add_clips(
        &self,
        scene: &mut Scene,
        skipped: &mut BTreeMap<String, usize>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let (mut missing, mut bound) = (BTreeSet::new(), false);
        for keys in self
            .file
            .sequences
            .iter()
            .flat_map(|sequence| &sequence.sets)
            .flat_map(|set| &set.tracks)
        {
            match (self.place_of(keys), self.in_file.get(&keys.id)) {
                (Some(_), _) => bound = true,
                (None, Some(&(bone, _))) if !self.in_model.contains_key(&keys.id) => {
                    _ = missing.insert(bone)
                }
                (None, _) => *skipped.entry("material or effect track".into()).or_default() += 1,
            }
        }
        self.report_missing(&missing, bound, log)?;
        for sequence in &self.file.sequences {
            let clip = self.clip(sequence, scene, log);
            scene.clips.push(clip);
        }
        Ok(())
    }

    fn report_missing(
        &self,
        bones: &BTreeSet<usize>,
        any_bound: bool,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let Some(&first) = bones.first() else { return Ok(()) };
        let message = format!(
            "{:?} moves {} that {:?} has no animation ids for, such as {:?}",
            self.file.file,
            counted(bones.len(), "bone"),
            self.model.file,
            self.file.bones[first].name
        );
        let problem = MISSING_BONE.with(message);
        if !any_bound {
            return Err(log.refuse(
                problem.help("none of its tracks fits, so it was made for another model"),
            ));
        }
        log.push(problem.help("their tracks are left out, as they would move nothing in the game"));
        Ok(())
    }

    /// The channel of the model that a track drives.
    fn place_of(&self, keys: &Keys) -> Option<Place> {
        const WIDTHS: [usize; 4] = [3, 4, 3, 1];
        self.in_model.get(&keys.id).copied().filter(|&(_, slot)| WIDTHS[slot] == keys.width)
    }

    fn clip(&self, sequence: &Sequence, scene: &Scene, log: &mut Diagnostics) -> Clip {
        let mut winners: BTreeMap<Place, (usize, &Keys)> = BTreeMap::new();
        let mut outranked = 0;
        for set in guesses::precedence(&sequence.sets) {
            for keys in &sequence.sets[set].tracks {
                let Some(place) = self.place_of(keys) else { continue };
                outranked +=
                    usize::from(!std::ptr::eq(winners.entry(place).or_insert((set, keys)).1, keys));
            }
        }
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
        winners
            .values()
            .enumerate()
            .for_each(|(track, &(set, _))| track_sets[set].tracks.push(track));
        let end = seconds(sequence.length.into());
        let tracks = winners
            .iter()
            .map(|(&place, (_, keys))| within(self.track(place, keys), end))
            .collect();
        let mut clip = Clip::new(&sequence.name, lasting(tracks, end, root_of(self.model)));
        let properties = Properties {
            looping: sequence.looping,
            frequency: sequence.frequency,
            move_speed: sequence.move_speed.into(),
            rarity: None,
            track_sets,
        };
        clip.extras = properties.to_extras(scene, &clip);
        clip.extras.extend(EXTRAS.store(&sequence.settings));
        clip
    }

    fn track(&self, (bone, slot): Place, keys: &Keys) -> Track {
        // A model often calls a channel stepped only because it never animates it.
        let channel = match self.in_file.get(&keys.id) {
            Some(&(bone, slot)) => self.file.bones[bone].channels[slot],
            None => self.model.bones[bone].channels[slot],
        };
        let property = CHANNELS[slot];
        let stepped = channel.stepped || property == Property::Visibility;
        Track::new(
            NodeId(bone),
            property,
            if stepped { Interpolation::Step } else { Interpolation::Linear },
            keys.times.iter().map(|&time| seconds(time.into())).collect::<Vec<_>>(),
            converted(&keys.values, property, &TO_GLTF),
        )
    }
}

/// The same motion from 0 to `end`, with no key outside and no two at one time.
fn within(track: Track, end: f32) -> Track {
    let mut times: Vec<f32> = track.times.iter().map(|time| time.clamp(0.0, end)).collect();
    times.dedup();
    if times == *track.times { track } else { resampled(&track, times) }
}

/// glTF has no length of a clip but its last key, and no clip without tracks. For that the root
/// holds still.
fn lasting(mut tracks: Vec<Track>, end: f32, root: NodeId) -> Vec<Track> {
    if tracks.is_empty() {
        tracks.push(Track::new(
            root,
            Property::Translation,
            Interpolation::Linear,
            vec![0.0],
            vec![0.0; 3],
        ));
    }
    if tracks.iter().all(|track| track.times.last() != Some(&end)) {
        tracks[0] = resampled(&tracks[0], [&tracks[0].times[..], &[end]].concat());
    }
    tracks
}

fn resampled(track: &Track, times: Vec<f32>) -> Track {
    let (mut value, mut values) = (vec![0.0; track.width()], Vec::new());
    for &time in &times {
        track.sample(time.into(), &mut value);
        values.extend(value.iter().map(|&number| number as f32));
    }
    Track::new(track.node, track.property, track.interpolation, times, values)
}
