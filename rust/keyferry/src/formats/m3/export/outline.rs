//! All of a clip but the keys of its bones: its settings, its track sets, the tracks of its
//! materials, and what it takes over from the clip that it redoes.

use std::collections::{HashMap, HashSet};

use super::bounds::Extent;
use super::material_keys::Link;
use super::milliseconds::{Grid, Resampler};
use crate::diagnostic::Diagnostics;
use crate::formats::m3::extras::{ClipExtras, EXTRAS};
use crate::formats::m3::model::{Keys, Model, Sequence, TrackSet};
use crate::formats::m3::{guesses, playback};
use crate::scene::{Clip, Scene};
use crate::tokens::{self, Properties};

/// The name of the set that holds whatever no other does.
const MAIN_SET: &str = "full";

pub(super) struct Outline {
    /// It has every track that is not made from the clip's node tracks.
    pub(super) sequence: Sequence,
    /// The clip's node tracks in each of its sets.
    pub(super) members: Vec<Vec<usize>>,
    /// The ids of tracks that were taken over, and of which the scene knows nothing.
    pub(super) inherited: HashSet<u32>,
    /// Whether the clip came from an M3 file.
    pub(super) is_imported: bool,
}

impl Outline {
    /// For the clips of a model that is made from the same scene.
    pub(super) fn of_new_clips(
        scene: &Scene,
        links: &[Link],
        extent: &Extent,
        model: &Model,
        log: &mut Diagnostics,
    ) -> Vec<Self> {
        let mut outlines: Vec<Self> =
            scene.clips.iter().map(|clip| Self::new(scene, clip, log)).collect();
        let material_keys = material_keys(scene, links, model, log);
        for ((outline, clip), keys) in outlines.iter_mut().zip(&scene.clips).zip(material_keys) {
            outline.sequence.bounds = extent.around(scene, Some(clip));
            keys.into_iter().for_each(|keys| outline.put(keys, None));
        }
        outlines
    }

    /// What the scene says, and the defaults for the rest.
    pub(super) fn new(scene: &Scene, clip: &Clip, log: &mut Diagnostics) -> Self {
        let is_imported = clip.extras.contains_key(EXTRAS.key);
        let Properties { looping, frequency, move_speed, mut track_sets, .. } =
            Properties::of(scene, clip, log);
        let mut settings: ClipExtras = EXTRAS.load(&clip.extras, &clip.name, log);
        if !is_imported && guesses::is_global_loop(&clip.name) {
            settings.flags |= guesses::GLOBAL_LOOP_FLAG;
            if let ([only], false) = (&mut track_sets[..], Properties::has_track_sets(clip)) {
                (only.concurrent, only.priority) = (true, guesses::GLOBAL_LOOP_PRIORITY);
            }
        }
        let split = |tokens::TrackSet { name, priority, concurrent, tracks }| {
            (TrackSet { name, priority, concurrent, ..TrackSet::default() }, tracks)
        };
        let (sets, members) = track_sets.into_iter().map(split).unzip();
        let sequence = Sequence {
            name: clip.name.clone(),
            length: length_of(clip),
            looping,
            frequency,
            move_speed: move_speed as f32,
            settings,
            sets,
            bounds: None,
            unreadable: 0,
        };
        Self { sequence, members, inherited: HashSet::new(), is_imported }
    }

    /// Takes over from `old` whatever `clip` does not say itself. `ids` are those of the clip's
    /// node tracks, and `spoken_for` all that the scene decides on, with a track or by lacking one.
    pub(super) fn redo(
        &mut self,
        old: &Sequence,
        clip: &Clip,
        ids: &[Option<u32>],
        spoken_for: &HashSet<u32>,
    ) {
        self.take_settings(old, clip);
        let winners = playback::winners(old);
        let own: HashSet<u32> = ids.iter().flatten().copied().collect();
        let has_own_sets = Properties::has_track_sets(clip);
        let mut sets = old.sets.clone();
        for (index, set) in sets.iter_mut().enumerate() {
            set.tracks.retain(|keys| match own.contains(&keys.id) {
                // A track that another set outranks was never part of the scene.
                true => winners[&keys.id].0 != index,
                false => !spoken_for.contains(&keys.id),
            });
            for keys in &mut set.tracks {
                keys.retime(old.length, self.sequence.length);
                self.inherited.extend(Some(keys.id).filter(|id| !own.contains(id)));
            }
        }
        if has_own_sets || sets.is_empty() {
            self.share_out(sets);
            return;
        }
        self.members = vec![Vec::new(); sets.len()];
        for (track, id) in ids.iter().enumerate() {
            let set = id.and_then(|id| winners.get(&id)).map_or_else(|| main_set(&sets), |it| it.0);
            self.members[set].push(track);
        }
        self.sequence.sets = sets;
    }

    fn take_settings(&mut self, old: &Sequence, clip: &Clip) {
        let sequence = &mut self.sequence;
        let is_silent = |key: &str| !clip.extras.contains_key(key);
        sequence.name.clone_from(&old.name);
        if is_silent("looping") {
            sequence.looping = old.looping;
        }
        if is_silent("frequency") {
            sequence.frequency = old.frequency;
        }
        if is_silent("move_speed") {
            sequence.move_speed = old.move_speed;
        }
        let is_silent =
            |key: &str| clip.extras.get(EXTRAS.key).and_then(|it| it.get(key)).is_none();
        if is_silent("flags") {
            sequence.settings.flags = old.settings.flags;
        }
        if is_silent("replay") {
            sequence.settings.replay = old.settings.replay;
        }
        if is_silent("blend_ms") {
            sequence.settings.blend_ms = old.settings.blend_ms;
        }
    }

    /// Hands the tracks of the `old` sets to the scene's sets of the same names. One that the scene
    /// lacks stays if it still drives something.
    fn share_out(&mut self, old: Vec<TrackSet>) {
        let sets = &mut self.sequence.sets;
        for set in old {
            match sets.iter_mut().find(|it| it.name == set.name && it.stored_name.is_none()) {
                Some(own) => (own.stored_name, own.tracks) = (set.stored_name, set.tracks),
                None if set.tracks.iter().all(Keys::is_routine) => {}
                None => {
                    sets.push(set);
                    self.members.push(Vec::new());
                }
            }
        }
    }

    /// Adds a track that drives no bone, in place of any that has its id. It goes into the set that
    /// had that id in `old`, or else into the main one.
    pub(super) fn put(&mut self, keys: Keys, old: Option<&Sequence>) {
        let sets = &mut self.sequence.sets;
        let has_id = |set: &&TrackSet| set.tracks.iter().any(|it| it.id == keys.id);
        let old_set = old.and_then(|old| old.sets.iter().find(has_id));
        let place =
            old_set.and_then(|old| sets.iter().position(|set| set.stored_name == old.stored_name));
        let place = place.unwrap_or_else(|| main_set(sets));
        match sets[place].tracks.iter_mut().find(|it| it.id == keys.id) {
            Some(known) => *known = keys,
            None => sets[place].tracks.push(keys),
        }
    }
}

/// The set for tracks that belong to no other.
pub(super) fn main_set(sets: &[TrackSet]) -> usize {
    let named = sets.iter().position(|set| set.name == MAIN_SET);
    named.or_else(|| sets.iter().position(|set| !set.concurrent)).unwrap_or(0)
}

/// In milliseconds.
fn length_of(clip: &Clip) -> u32 {
    Resampler::new(clip.duration, Grid::Nearest).length.min(i32::MAX.into()) as u32
}

/// The tracks of the model's materials in each clip. One that only holds the default matters only
/// if some clip changes that value, since it would show through otherwise.
pub(super) fn material_keys(
    scene: &Scene,
    links: &[Link],
    model: &Model,
    log: &mut Diagnostics,
) -> Vec<Vec<Keys>> {
    let mut changing = model.animated_ids.clone();
    let mut of_clips = Vec::new();
    for clip in &scene.clips {
        // Materials may share an id, and then the first one has it.
        let mut by_id = HashMap::new();
        for link in links.iter().filter(|_| !clip.material_tracks.is_empty()) {
            for (keys, is_idle) in
                link.keys(scene, clip, &model.materials[link.index], length_of(clip), log)
            {
                changing.extend((!is_idle).then_some(keys.id));
                by_id.entry(keys.id).or_insert(keys);
            }
        }
        let mut keys: Vec<Keys> = by_id.into_values().collect();
        keys.sort_by_key(|keys| keys.id);
        of_clips.push(keys);
    }
    for keys in &mut of_clips {
        keys.retain(|keys| changing.contains(&keys.id));
    }
    of_clips
}
