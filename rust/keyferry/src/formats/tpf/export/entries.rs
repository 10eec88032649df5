//! From fitted keys and position cases to `.ani` files and the entries that name them.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::Export;
use super::animation::{Animator, LevelKeys};
use super::files::NewFiles;
use super::keys::rounded;
use super::offset::{MovedPart, Offsets};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::codes::{EVENT_CLASH, UNPAIRED_EVENT};
use crate::formats::tpf::events;
use crate::formats::tpf::lua::{self, Value};
use crate::formats::tpf::model::{file_entry, split_lod};
use crate::formats::tpf::references::Game;
use crate::formats::tpf::track::Keys;

/// A level of detail, a part of it, and an event.
pub(super) type Place = (usize, usize, String);
/// New entries, as they go into the model.
pub(super) type Entries = BTreeMap<Place, Value>;

impl Animator<'_> {
    /// Writes the `.ani` files, and returns every entry that the model is to get.
    pub(super) fn entries(
        &self,
        levels: &[Vec<LevelKeys<'_>>],
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Entries, Refused> {
        let mut tracks = self.tracks(levels, log)?;
        let mut entries = Entries::new();
        for (matching, moved) in self
            .matchings
            .iter()
            .flat_map(|matching| matching.parts.iter().map(move |moved| (matching, moved)))
        {
            let states = moved.matched.states.iter().filter(|_| new_files.paths.game == Game::Tf3);
            for (state, on) in states.flat_map(|state| [(state, true), (state, false)]) {
                let place = (matching.lod, moved.part, state.event(on));
                match state.base_animation(on) {
                    _ if tracks.contains_key(&place) || self.model_has(&place) => {}
                    Some(reference) => _ = entries.insert(place, file_entry(&reference)),
                    None => _ = tracks.insert(place, Keys::switch(on)),
                }
            }
        }
        self.complete_pairs(&mut tracks, &entries, log);
        for (lod, level) in self.model.lods.iter().enumerate() {
            let all = level
                .parts
                .iter()
                .enumerate()
                .flat_map(|(index, part)| part.entries.iter().map(move |entry| (index, entry)));
            let staying = all.filter(|(part, (event, _))| {
                !tracks.contains_key(&(lod, *part, event.to_string()))
            });
            staying
                .filter_map(|(_, (_, entry))| entry.file.as_ref())
                .for_each(|link| new_files.spare(&link.reference));
        }
        for (place, keys) in tracks {
            let label = &self.model.lods[place.0].parts[place.1].label;
            let reference = new_files.animation(
                &format!("{}_{}", split_lod(label).0, place.2),
                lua::resource(&keys.to_value()),
            );
            entries.insert(place, file_entry(&reference));
        }
        Ok(entries)
    }

    fn model_has(&self, (lod, part, event): &Place) -> bool {
        self.model.lods[*lod].parts[*part].entries.contains_key(event)
    }

    /// The keys of all clips that are new to the model.
    fn tracks(
        &self,
        levels: &[Vec<LevelKeys<'_>>],
        log: &mut Diagnostics,
    ) -> Result<BTreeMap<Place, Keys>, Refused> {
        let Export { scene, request, .. } = self.export;
        let mut tracks = BTreeMap::new();
        let mut owners = BTreeMap::new();
        let mut faults = Vec::new();
        for ((clip, event), levels) in scene.clips.iter().zip(&request.events).zip(levels) {
            if levels.is_empty() && events::switch(event).is_none() {
                let problem =
                    NOT_CARRIED.with(format!("{:?} moves nothing, so no part plays it", clip.name));
                log.push(
                    problem
                        .clip(&clip.name)
                        .help("an event exists only on the parts that it moves"),
                );
            }
            for (fitted, (&part, keys)) in
                levels.iter().flat_map(|fitted| fitted.keys.iter().map(move |keys| (fitted, keys)))
            {
                let place = (fitted.matching.lod, part, event.clone());
                if let Some(other) = owners.insert(place.clone(), &clip.name) {
                    let label = &self.model.lods[place.0].parts[part].label;
                    let message = format!(
                        "{other:?} and {:?} are both the event {event:?}, and both move {label:?}",
                        clip.name
                    );
                    faults.push(
                        EVENT_CLASH
                            .with(message)
                            .object(label)
                            .clip(&clip.name)
                            .help("rename one, or join them"),
                    );
                }
                tracks.extend((!fitted.unchanged.contains(&part)).then(|| (place, keys.clone())));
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
