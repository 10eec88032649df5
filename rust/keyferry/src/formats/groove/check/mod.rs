//! What the games would object to in a file, or play differently from how it reads.

pub(super) mod limits;
mod slots;
mod traps;

use super::assembly::Assembly;
use super::bound::BoundGrooves;
use super::codes::{TRAP, UNKNOWN_ACTOR};
use super::definition::Path;
use super::options::Game;
use super::syntax::{Entry, GrooveFile, Host};
use crate::diagnostic::{Diagnostic, Severity};
use crate::names::did_you_mean;

/// The fields of a groove that diagnostics point at.
#[derive(Clone, Copy)]
enum Field {
    Actor,
    Lollipop,
    Trigger,
    /// So many lines after the path's keyword.
    Path(usize),
    /// So many lines after the animation's keyword.
    Animation(usize),
}

/// Points a diagnostic at one line of a groove.
fn place(problem: Diagnostic, file: &GrooveFile, entry: &Entry, field: Field) -> Diagnostic {
    let index = match field {
        Field::Actor => 0,
        Field::Lollipop => 1,
        Field::Trigger => 2,
        Field::Path(offset) => 3 + offset,
        Field::Animation(offset) => {
            3 + entry.groove.path.as_ref().map_or(1, Path::line_count) + offset
        }
    };
    problem.object(&entry.groove.actor).at(file.locate(entry, index))
}

/// What reading must tell: grooves whose actor or model is missing, so that their motion is a
/// guess.
pub(super) fn guesses(file: &GrooveFile, bound: &BoundGrooves<'_>) -> Vec<Diagnostic> {
    let unknown = unknown_actors(file, bound).map(|(entry, likely)| {
        let problem = UNKNOWN_ACTOR.with(format!(
            "the ACT has no actor {:?}, so a box stands in for it",
            entry.groove.actor
        ));
        let help = likely.unwrap_or_else(|| "correct the name, or remove the groove".to_owned());
        place(problem.help(help), file, entry, Field::Actor)
    });
    unknown
        .chain(file.entries.iter().filter_map(|entry| traps::undefined_slant(file, entry, bound)))
        .collect()
}

/// Everything else.
pub(super) fn objections(file: &GrooveFile, assembly: &Assembly) -> Vec<Diagnostic> {
    let bound = BoundGrooves::new(assembly, file.grooves());
    let mut found = Vec::new();
    for (entry, _) in unknown_actors(file, &bound).filter(|_| matches!(file.host, Host::Race)) {
        let problem = UNKNOWN_ACTOR.with(format!(
            "the game stops loading this race, as it cannot find {:?}",
            entry.groove.actor
        ));
        found.push(place(
            problem.severity(Severity::Error).help("add the actor, or remove the groove"),
            file,
            entry,
            Field::Actor,
        ));
    }
    let whole = !matches!(file.host, Host::Bare);
    if whole && file.game == Some(Game::C1) && !file.document.lines[0].encrypted {
        let problem =
            TRAP.with("retail Carmageddon 1 refuses a file whose first line is not encrypted");
        found.push(
            problem
                .at(file.document.locate(0))
                .help("start from an encrypted copy, or turn on the game's data editing"),
        );
    }
    found.extend(slots::check(file));
    found.extend(traps::check(file, &bound));
    found
}

/// The grooves whose actor an ACT lacks, each with a help that names the likely one. None without
/// an ACT.
fn unknown_actors<'a>(
    file: &'a GrooveFile,
    bound: &'a BoundGrooves<'_>,
) -> impl Iterator<Item = (&'a Entry, Option<String>)> {
    let actors = &bound.assembly.actors;
    let real =
        actors.in_file_order().into_iter().map(|id| &actors[id]).filter(|actor| !actor.placeholder);
    let names: Vec<&str> = real.map(|actor| actor.name.as_str()).collect();
    let has_act = !names.is_empty();
    let is_unknown = move |entry: &&Entry| {
        bound.by_name.get(&entry.groove.actor).is_none_or(|&id| actors[id].placeholder)
    };
    let unknown = file.entries.iter().filter(move |_| has_act).filter(is_unknown);
    // Comparing names is slow, and a wrong ACT misses them all.
    unknown.enumerate().map(move |(count, entry)| {
        (
            entry,
            (count < 20)
                .then(|| did_you_mean(&entry.groove.actor, names.iter().copied()))
                .flatten(),
        )
    })
}
