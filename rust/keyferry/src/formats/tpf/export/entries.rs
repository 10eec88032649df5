//! From fitted keys and position cases to `.ani` files and the entries that name them.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::Export;
use super::animation::{Stage, Take};
use super::keys::rounded;
use super::offset::{Offsets, Role};
use super::outputs::Outputs;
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

impl Stage<'_> {
    /// Writes the `.ani` files, and returns every entry that the model is to get.
    pub(super) fn entries(
        &self,
        takes: &[Vec<Take<'_>>],
        outputs: &mut Outputs<'_>,
        log: &mut Diagnostics,
    ) -> Result<Entries, Refused> {
        let mut tracks = self.tracks(takes, log)?;
        let mut entries = Entries::new();
        for (cast, role) in
            self.casts.iter().flat_map(|cast| cast.roles.iter().map(move |role| (cast, role)))
        {
            let states = role.matched.states.iter().filter(|_| outputs.game == Game::Tf3);
            for (state, on) in states.flat_map(|state| [(state, true), (state, false)]) {
                let place = (cast.lod, role.part, state.event(on));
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
                .for_each(|link| outputs.spare(&link.reference));
        }
        for (place, keys) in tracks {
            let label = &self.model.lods[place.0].parts[place.1].label;
            let reference = outputs.animation(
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
        takes: &[Vec<Take<'_>>],
        log: &mut Diagnostics,
    ) -> Result<BTreeMap<Place, Keys>, Refused> {
        let Export { scene, wishes, .. } = self.export;
        let (mut tracks, mut owners, mut faults) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for ((clip, event), takes) in scene.clips.iter().zip(&wishes.events).zip(takes) {
            if takes.is_empty() && events::switch(event).is_none() {
                let problem =
                    NOT_CARRIED.with(format!("{:?} moves nothing, so no part plays it", clip.name));
                log.push(
                    problem
                        .clip(&clip.name)
                        .help("an event exists only on the parts that it moves"),
                );
            }
            for (take, (&part, keys)) in
                takes.iter().flat_map(|take| take.keys.iter().map(move |keys| (take, keys)))
            {
                let place = (take.cast.lod, part, event.clone());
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
                tracks.extend((!take.unchanged.contains(&part)).then(|| (place, keys.clone())));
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
        let Export { scene, wishes, axes, .. } = self.export;
        let (resting, mut reported) = (Offsets::new(scene, None, axes), BTreeSet::new());
        for (lod, part, event) in tracks.keys().cloned().collect::<Vec<_>>() {
            let Some(place) = events::partner(&event).map(|partner| (lod, part, partner)) else {
                continue;
            };
            if tracks.contains_key(&place) || entries.contains_key(&place) || self.model_has(&place)
            {
                continue;
            }
            if !wishes.events.contains(&place.2) && reported.insert(event.clone()) {
                let message = format!(
                    "there is a clip {event:?} but no {:?}, which was given the rest pose",
                    place.2
                );
                let problem = UNPAIRED_EVENT.with(message).severity(Severity::Warning).clip(&event);
                log.push(problem.help(
                    "add that clip, or mark the node with a position case to show and hide it",
                ));
            }
            let role = self
                .casts
                .iter()
                .filter(|cast| cast.lod == lod)
                .flat_map(|cast| &cast.roles)
                .find(|role| role.part == part);
            let shown_by_partner = role.is_some_and(|role| self.is_tracked_in(&place.2, role));
            let pose = role
                .filter(|_| !shown_by_partner)
                .map_or(DAffine3::IDENTITY, |role| rounded(&resting.at(role, 0.0), 1.0));
            tracks.insert(place, Keys::new(vec![0.0], vec![pose]));
        }
    }

    fn is_tracked_in(&self, event: &str, role: &Role) -> bool {
        let clips = self
            .export
            .scene
            .clips
            .iter()
            .zip(&self.export.wishes.events)
            .filter(|(_, name)| *name == event);
        clips.flat_map(|(clip, _)| &clip.tracks).any(|track| role.chain.contains(&track.node))
    }
}
