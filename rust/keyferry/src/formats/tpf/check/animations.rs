//! Tracks, and the events that belong together.

use glam::DMat3;

use super::{Checker, listed, warning};
use crate::formats::tpf::codes::{
    BAD_TRACK, COARSE_ROTATION, DOOR_DELAY, EVENT_LENGTH, LATE_START, LOD_NOT_ANIMATED, OPEN_CLOSE,
    OPEN_LOOP, TWO_POSITIONS, UNPAIRED_EVENT,
};
use crate::formats::tpf::events::{self, STATES, Timing};
use crate::formats::tpf::model::{Lod, Model, Part};
use crate::formats::tpf::track::{Keys, gap};
use crate::wording::decimal;

/// Degrees between two keys. Published tracks stay below it.
const COARSEST_TURN: f64 = 15.0;
/// Two poses are the same if they put a point one metre out within this many metres.
const SAME_POSE: f64 = 0.01;
/// A change within this many milliseconds is meant as a jump.
const JUMP: f64 = 1.01;

impl Checker<'_> {
    pub(super) fn tracks(&mut self, model: &Model) {
        for (part, (event, entry)) in
            model.parts().flat_map(|part| part.entries.iter().map(move |entry| (part, entry)))
        {
            let Some(keys) = &entry.stored else { continue };
            let subject = match &entry.file {
                Some(link) => format!("the animation {:?}", link.reference),
                None if model.is_lone_track() => "the animation".to_owned(),
                None => format!("{event:?} of {:?}", part.label),
            };
            let (at, key) = if model.is_lone_track() {
                (model.document.value.at(), "times")
            } else {
                (entry.at, "params")
            };
            let spans = || keys.times.windows(2).enumerate();
            if keys.times[0] > 0.0 {
                let problem = LATE_START
                    .with(format!("{subject} starts at {} ms", decimal(keys.times[0], 3)));
                self.report(
                    self.since_tf3(problem.help("repeat its first key at time 0")),
                    at,
                    key,
                );
            }
            if let Some((_, span)) = spans().find(|(_, span)| span[0] == span[1]) {
                let problem =
                    BAD_TRACK.with(format!("{subject} has two keys at {} ms", decimal(span[0], 3)));
                self.report(problem.help("for a jump, put them 1 ms apart"), at, key);
            }
            let blended =
                spans().filter(|(_, span)| keys.blends_matrices() && span[1] - span[0] > JUMP);
            // On a node with an uneven scale, a true turn is stored as a shear.
            let turn = |key: usize| {
                keys.turn_after(key, DMat3::IDENTITY).min(keys.turn_after(key, part.transf.matrix3))
            };
            let turns = blended.map(|(index, span)| (turn(index).to_degrees(), span[0]));
            if let Some((degrees, time)) = turns
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|turn| turn.0 > COARSEST_TURN + 0.01)
            {
                let message = format!(
                    "{subject} turns {} degrees in the one step after {} ms",
                    decimal(degrees, 1),
                    decimal(time, 3)
                );
                let problem = COARSE_ROTATION.with(message).time(time / 1000.0);
                self.report(
                    problem.help("the part shrinks on the way; add keys at least every 5 degrees"),
                    at,
                    key,
                );
            }
        }
    }

    pub(super) fn events(&mut self, model: &Model) {
        for part in model.parts() {
            self.pairs(part);
            for (event, keys) in part
                .entries
                .iter()
                .filter_map(|(event, entry)| Some((event, entry.keys.as_deref()?)))
            {
                self.timing(part, event, keys);
            }
        }
        self.door_delay(model, "open", "arrivalDelay");
        self.door_delay(model, "close", "departureDelay");
    }

    fn pairs(&mut self, part: &Part) {
        let name = &part.label;
        let has = |event: &str| part.entries.contains_key(event);
        for event in part.entries.keys() {
            if let Some(partner) = events::partner(event).filter(|partner| !has(partner)) {
                let problem = UNPAIRED_EVENT
                    .with(format!("{name:?} has {event:?} but no {partner:?}"))
                    .clip(event);
                self.report_on(
                    self.since_tf3(problem.help("add it, or the part never changes back")),
                    part,
                    "animations",
                );
            }
            if let Some(closing) = events::closing(event).filter(|closing| !has(closing)) {
                let problem = OPEN_CLOSE
                    .with(format!("{name:?} has {event:?} but no {closing:?}"))
                    .clip(event);
                self.report_on(
                    problem.help("add a clip that plays the opening backwards"),
                    part,
                    "animations",
                );
            }
        }
        let cases = STATES.iter().filter(|state| {
            state.is_position && (has(&state.event(true)) || has(&state.event(false)))
        });
        if cases.clone().count() > 1 {
            let message = format!(
                "{name:?} has the position cases {}, so it never shows",
                listed(cases.map(|state| state.name))
            );
            let problem = TWO_POSITIONS
                .with(message)
                .help("give each case a node of its own with the same mesh");
            self.report_on(self.since_tf3(problem), part, "animations");
        }
        let lights =
            STATES.iter().filter(|state| state.name.contains("light") && has(&state.event(false)));
        if lights.clone().count() > 1 {
            let lights = listed(lights.map(|state| state.name));
            let problem = TWO_POSITIONS
                .with(format!("{name:?} serves as {lights}, so it shows only while all are on"));
            let problem = problem.help("give each light a node of its own with the same mesh");
            self.report_on(warning(problem), part, "animations");
        }
    }

    fn timing(&mut self, part: &Part, event: &str, keys: &Keys) {
        let name = &part.label;
        let first = keys.at(0.0);
        let last = keys.at(keys.length());
        let closing = events::closing(event)
            .and_then(|closing| Some((part.keys(&closing)?.at(0.0), closing)));
        // A lamp that ends hidden and starts lit is only blinking.
        let blinks = first.matrix3 == DMat3::ZERO || last.matrix3 == DMat3::ZERO;
        let problem = match (events::timing(event), closing) {
            (Some(Timing::Slider), _) if (keys.length() - 1000.0).abs() > 0.5 => EVENT_LENGTH
                .with(format!(
                    "{event:?} of {name:?} lasts {} ms, but the game picks from 0 to 1000",
                    decimal(keys.length(), 3)
                ))
                .help("make the clip exactly one second long"),
            (Some(Timing::Loop), _) if !blinks && gap(&first, &last, 1.0) > SAME_POSE => OPEN_LOOP
                .with(format!(
                    "{event:?} repeats, but {name:?} ends it in another pose than it starts in"
                ))
                .help("give its last key the pose of its first"),
            (_, Some((start, closing))) if gap(&start, &last, 1.0) > SAME_POSE => OPEN_CLOSE
                .with(format!(
                    "{name:?} starts {closing:?} in another pose than it ends {event:?} in"
                ))
                .help("give both keys the same pose, or the part jumps"),
            _ => return,
        };
        self.report_on(problem.clip(event), part, "animations");
    }

    fn door_delay(&mut self, model: &Model, verb: &str, key: &str) {
        let vehicle = &model.metadata()["transportVehicle"];
        let doors = model.parts().flat_map(|part| &part.entries).filter(|(event, _)| {
            event.starts_with(verb) && event.contains("doors") && events::timing(event).is_some()
        });
        let longest = doors
            .filter_map(|(event, entry)| Some((entry.keys.as_ref()?.length(), event)))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some(((length, event), delay)) =
            longest.zip(vehicle[key].number()).filter(|((length, _), delay)| length > delay)
        {
            let problem = DOOR_DELAY.with(format!(
                "{event:?} takes {} ms, but {key} is {}",
                decimal(length, 3),
                decimal(delay, 3)
            ));
            self.report_in(
                problem.clip(event).help(format!("set {key} to {} or more", length.ceil())),
                vehicle,
                key,
            );
        }
    }

    /// Parts that move in one of the `running` levels of detail and stand still in the next.
    pub(super) fn levels(&mut self, model: &Model, running: usize) {
        let mut order: Vec<(usize, &Lod)> = model.lods.iter().enumerate().take(running).collect();
        order.sort_by(|a, b| a.1.from.total_cmp(&b.1.from));
        for ((near_index, near), (far_index, far)) in
            order.windows(2).map(|pair| (pair[0], pair[1]))
        {
            let animated =
                near.parts.iter().enumerate().filter(|(_, part)| !part.entries.is_empty());
            let stopping: Vec<(&Part, &String)> = animated
                .filter_map(|(index, part)| {
                    let other = &far.parts[near.counterpart(index, far)?];
                    Some((
                        other,
                        part.entries.keys().find(|event| !other.entries.contains_key(*event))?,
                    ))
                })
                .collect();
            let Some(&(first, event)) = stopping.first() else { continue };
            let names = listed(stopping.iter().map(|(part, _)| part.label.as_str()));
            let message = format!(
                "level of detail {far_index} lacks entries that level {near_index} has for \
                 {names}, such as {event:?}"
            );
            self.report_on(
                LOD_NOT_ANIMATED
                    .with(message)
                    .help("copy the entries, or the parts snap back at that distance"),
                first,
                "name",
            );
        }
    }
}
