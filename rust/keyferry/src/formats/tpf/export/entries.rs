//! From fitted keys and position cases to `.ani` files and the entries that name them.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::animation::{Animator, ClipKeys};
use super::files::NewFiles;
use super::keys::rounded;
use super::offset::{MovedPart, Offsets};
use super::{Export, has_made};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::codes::{DERIVED_CLOSE, EVENT_CLASH, UNPAIRED_EVENT};
use crate::formats::tpf::events;
use crate::formats::tpf::lua::{self, Value};
use crate::formats::tpf::model::{Entry, Place, file_entry, split_lod};
use crate::formats::tpf::references::Game;
use crate::formats::tpf::track::Keys;

/// New entries, as they go into the model.
pub(super) type Entries = BTreeMap<Place, Value>;

impl Animator<'_> {
    /// Writes the `.ani` files, and returns every entry that the model is to get. `foreign` are the
    /// entries of others that it gets too.
    pub(super) fn entries(
        &self,
        clips: &[ClipKeys<'_>],
        foreign: &Entries,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Entries, Refused> {
        let mut tracks = self.tracks(clips, log)?;
        let mut entries = Entries::new();
        if new_files.paths.game == Game::Tf3 {
            self.add_states(&mut tracks, &mut entries);
        }
        self.complete_pairs(&mut tracks, &entries, log);
        self.derive_closings(&mut tracks, foreign, log);
        for (place, entry) in self.model.entries() {
            if let Some(link) = entry.file.as_ref().filter(|_| !tracks.contains_key(&place)) {
                new_files.spare(&link.reference);
            }
        }
        for reference in foreign.values().filter_map(|entry| entry["params"]["id"].text()) {
            new_files.spare(reference);
        }
        for (place, keys) in tracks {
            let label = &self.model.lods[place.0].parts[place.1].label;
            let wish = format!("{}_{}", split_lod(label).0, place.2);
            let reference = new_files.animation(wish, lua::resource(&keys.to_value()));
            entries.insert(place, file_entry(&reference));
        }
        Ok(entries)
    }

    /// Shows and hides the parts that are marked with a state, by the base game's tracks if it has
    /// any.
    fn add_states(&self, tracks: &mut BTreeMap<Place, Keys>, entries: &mut Entries) {
        for matching in &self.matchings {
            for moved in &matching.parts {
                let states = moved.matched.states.iter();
                for (state, on) in states.flat_map(|state| [(state, true), (state, false)]) {
                    let place = (matching.lod, moved.part, state.event(on));
                    match state.base_animation(on) {
                        _ if tracks.contains_key(&place) || self.model_has(&place) => {}
                        Some(reference) => _ = entries.insert(place, file_entry(&reference)),
                        None => _ = tracks.insert(place, Keys::switch(on)),
                    }
                }
            }
        }
    }

    /// Plays each opening backwards as its closing, where neither a clip nor the model has one.
    fn derive_closings(
        &self,
        tracks: &mut BTreeMap<Place, Keys>,
        foreign: &Entries,
        log: &mut Diagnostics,
    ) {
        let mut derived = BTreeMap::new();
        let mut reported = BTreeSet::new();
        for ((lod, index, opening), keys) in &*tracks {
            let Some(closing) = events::closing(opening) else { continue };
            let part = &self.model.lods[*lod].parts[*index];
            let was_derived = |entry: &Entry| {
                has_made(entry, self.export.cx)
                    && part.keys(&closing) == part.keys(opening).map(Keys::reversed).as_ref()
            };
            let is_free = part.entries.get(&closing).is_none_or(was_derived)
                && !self.export.request.events.contains(&closing);
            let place = (*lod, *index, closing);
            if !is_free || foreign.contains_key(&place) {
                continue;
            }
            if reported.insert(opening) {
                let note = DERIVED_CLOSE.with(format!(
                    "there is no clip {:?}, so it is {opening:?} played backwards",
                    place.2
                ));
                log.push(note.clip(opening).help("add that clip to close it otherwise"));
            }
            derived.insert(place, keys.reversed());
        }
        tracks.extend(derived);
    }

    fn model_has(&self, (lod, part, event): &Place) -> bool {
        self.model.lods[*lod].parts[*part].entries.contains_key(event)
    }

    /// The keys of all clips that are new to the model.
    fn tracks(
        &self,
        clips: &[ClipKeys<'_>],
        log: &mut Diagnostics,
    ) -> Result<BTreeMap<Place, Keys>, Refused> {
        let Export { scene, request, .. } = self.export;
        let mut tracks = BTreeMap::new();
        let mut owners = BTreeMap::new();
        let mut faults = Vec::new();
        for ((clip, event), fitted) in scene.clips.iter().zip(&request.events).zip(clips) {
            let name = &clip.name;
            if fitted.levels.is_empty() && events::switch(event).is_none() {
                let problem =
                    NOT_CARRIED.with(format!("{name:?} moves nothing, so no part plays it"));
                log.push(
                    problem.clip(name).help("an event exists only on the parts that it moves"),
                );
            }
            for level in &fitted.levels {
                for (&part, keys) in &level.keys {
                    let place = (level.matching.lod, part, event.clone());
                    if let Some(other) = owners.insert(place.clone(), name) {
                        let label = &self.model.lods[place.0].parts[part].label;
                        let message = format!(
                            "{other:?} and {name:?} are both the event {event:?}, and both move \
                             {label:?}"
                        );
                        let problem = EVENT_CLASH.with(message).object(label).clip(name);
                        faults.push(problem.help("rename one, or join them"));
                    }
                    if !level.unchanged.contains(&part) {
                        tracks.insert(place, keys.clone());
                    }
                }
            }
        }
        faults.dedup();
        log.refuse_all(faults).map(|()| tracks)
    }

    /// Gives each `_on` its `_off` and the reverse, in the scene's rest pose.
    fn complete_pairs(
        &self,
        tracks: &mut BTreeMap<Place, Keys>,
        entries: &Entries,
        log: &mut Diagnostics,
    ) {
        let Export { scene, request, axes, .. } = self.export;
        let resting = Offsets::new(scene, None, axes);
        let mut reported = BTreeSet::new();
        for (lod, part, event) in tracks.keys().cloned().collect::<Vec<_>>() {
            let Some(place) = events::partner(&event).map(|partner| (lod, part, partner)) else {
                continue;
            };
            if tracks.contains_key(&place) || entries.contains_key(&place) || self.model_has(&place)
            {
                continue;
            }
            if !request.events.contains(&place.2) && reported.insert(event.clone()) {
                let message = format!(
                    "there is a clip {event:?} but no {:?}, which was given the rest pose",
                    place.2
                );
                let problem = UNPAIRED_EVENT.with(message).severity(Severity::Warning).clip(&event);
                log.push(problem.help(
                    "add that clip, or mark the node with a position case to show and hide it",
                ));
            }
            let moved = self
                .matchings
                .iter()
                .filter(|matching| matching.lod == lod)
                .flat_map(|matching| &matching.parts)
                .find(|moved| moved.part == part);
            let shown_by_partner = moved.is_some_and(|moved| self.is_tracked_in(&place.2, moved));
            let pose = moved
                .filter(|_| !shown_by_partner)
                .map_or(DAffine3::IDENTITY, |moved| rounded(&resting.at(moved, 0.0), 1.0));
            tracks.insert(place, Keys::new(vec![0.0], vec![pose]));
        }
    }

    fn is_tracked_in(&self, event: &str, moved: &MovedPart) -> bool {
        let clips = self
            .export
            .scene
            .clips
            .iter()
            .zip(&self.export.request.events)
            .filter(|(_, name)| *name == event);
        clips.flat_map(|(clip, _)| &clip.tracks).any(|track| moved.chain.contains(&track.node))
    }
}
