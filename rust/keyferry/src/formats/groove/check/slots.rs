//! Slots (GroovyFunkRefs) that are out of range, shared, or known to one side only.

use std::collections::HashMap;

use super::{Field, place};
use crate::diagnostic::{Diagnostic, Severity};
use crate::formats::groove::codes::SLOT;
use crate::formats::groove::definition::Action;
use crate::formats::groove::options::Game;
use crate::formats::groove::syntax::{Entry, GrooveFile, Host};

/// Cars whose slots fit in the games' one table; a slot beyond it is fatal.
const CARS_IN_TABLE: i32 = 40;
const SLOTS_OF_A_C1_CAR: i32 = 24;
const SLOTS_OF_A_C2_CAR: i32 = 36;

/// One parameter that names a slot.
struct Use<'a> {
    slot: i32,
    entry: &'a Entry,
    field: Field,
}

pub(super) fn check(file: &GrooveFile) -> Vec<Diagnostic> {
    let uses: Vec<Use<'_>> = file.entries.iter().flat_map(|entry| uses_of(file, entry)).collect();
    let last: HashMap<i32, usize> =
        uses.iter().enumerate().map(|(index, it)| (it.slot, index)).collect();
    let mut found = Vec::new();
    for (index, Use { slot, entry, field }) in uses.iter().enumerate() {
        let actor = &entry.groove.actor;
        let problem = out_of_range(*slot, file.game).or_else(|| {
            let (message, help) = match &file.host {
                _ if last[slot] != index => {
                    let winner = &uses[last[slot]].entry.groove.actor;
                    (
                        format!(
                            "slot {slot} feeds only its last user, {winner:?}, so {actor:?} stays \
                             at 0"
                        ),
                        "give each parameter a slot of its own",
                    )
                }
                Host::Race => (
                    format!("nothing writes the slots of a track, so {actor:?} stays at 0"),
                    "use a timed mode",
                ),
                Host::Car(header) if header.input(*slot).is_none() => (
                    format!("the car's header does not name slot {slot}, so {actor:?} stays at 0"),
                    "enter it in the header's steering, suspension or wheel lines",
                ),
                _ => return None,
            };
            Some(SLOT.with(message).help(help))
        });
        found.extend(problem.map(|problem| place(problem, file, entry, *field)));
    }
    for (header, binding) in file
        .header()
        .into_iter()
        .flat_map(|header| header.bindings.iter().map(move |it| (header, it)))
    {
        let (slot, input) = (binding.slot, binding.input.words());
        let unbound =
            (!last.contains_key(&slot) && !header.funk_slots.contains(&slot)).then(|| {
                SLOT.with(format!(
                    "the car writes its {input} to slot {slot}, which nothing binds; that can \
                     crash the game"
                ))
                .help("give a groove that slot, or write -1 here")
            });
        found.extend(
            out_of_range(slot, file.game)
                .or(unbound)
                .map(|it| it.at(file.document.locate(binding.line))),
        );
    }
    found
}

fn uses_of<'a>(file: &GrooveFile, entry: &'a Entry) -> Vec<Use<'a>> {
    let groove = &entry.groove;
    let of_path =
        groove.path.iter().filter_map(|path| path.drive.slot()).map(|slot| (slot, Field::Path(3)));
    // Throbs and shears skip a negative slot, and stock cars fill their idle axes with 0.
    let is_idle = |slot: i32| {
        slot < 0 || (slot == 0 && file.header().is_none_or(|header| header.input(0).is_none()))
    };
    let of_action = groove.action().into_iter().flat_map(|action| {
        let slots = action.drives().iter().filter_map(|drive| drive.slot());
        slots.filter(move |&slot| !matches!(action, Action::Warp { .. }) || !is_idle(slot))
    });
    of_path
        .chain(of_action.map(|slot| (slot, Field::Animation(2))))
        .map(|(slot, field)| Use { slot, entry, field })
        .collect()
}

fn out_of_range(slot: i32, game: Option<Game>) -> Option<Diagnostic> {
    let (count, title) = match game {
        Some(Game::C2) => (SLOTS_OF_A_C2_CAR, "Carmageddon 2"),
        None if slot >= SLOTS_OF_A_C2_CAR => (SLOTS_OF_A_C2_CAR, "Carmageddon 2"),
        _ => (SLOTS_OF_A_C1_CAR, "Carmageddon 1"),
    };
    let (outcome, severity) = match slot {
        ..0 => ("binds memory that is not the car's", Severity::Error),
        _ if slot < count => return None,
        _ if slot < count * CARS_IN_TABLE => ("belongs to another car", Severity::Warning),
        _ => ("stops the game", Severity::Error),
    };
    let problem =
        SLOT.with(format!("slot {slot} is out of range, and {outcome}")).severity(severity);
    Some(problem.help(format!("a car of {title} has slots 0 to {}", count - 1)))
}
