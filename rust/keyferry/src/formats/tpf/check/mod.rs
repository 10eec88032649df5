//! What the game would object to, or silently not play, in a model, track, unit or transformator.

mod animations;
mod files;
mod transformator;
mod vehicle;

use std::collections::HashSet;

use super::events::{Carrier, Stock};
use super::lua::{Document, Value};
use super::model::{Model, Part};
use super::references::{Game, Kind};
use super::resources::{Link, Resources};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::files::File;
use crate::format::Context;

/// Checks one file of a mod.
struct Checker<'a> {
    document: &'a Document,
    game: Game,
    resources: &'a Resources<'a>,
    log: &'a mut Diagnostics,
    /// Levels of detail repeat each other, and so would the messages.
    said: HashSet<String>,
}

pub(super) fn file(file: &File, cx: &Context<'_>, log: &mut Diagnostics) -> Result<(), Refused> {
    let resources = &Resources::new(cx);
    let document = resources.evaluate(file, log)?;
    let name = file.path.to_lowercase();
    if name.ends_with(".lua") {
        let mut checker =
            Checker { document: &document, game: Game::Tf3, resources, log, said: HashSet::new() };
        if name.ends_with(".mu.lua") {
            checker.unit()
        } else {
            _ = checker.transformator_file(&document)
        }
        return log.stop_on_error();
    }
    model(&Model::read(document, resources, log)?, resources, log);
    log.stop_on_error()
}

pub(super) fn model(model: &Model, resources: &Resources<'_>, log: &mut Diagnostics) {
    let Model { document, game, .. } = model;
    let mut checker = Checker { document, game: *game, resources, log, said: HashSet::new() };
    checker.tracks(model);
    if !model.is_lone_track() {
        checker.files(model);
        checker.names(model);
        checker.events(model);
        checker.transformator(model);
        checker.vehicle(model);
    }
}

/// The kind of vehicle that a model is, by its metadata or else by its transformator.
fn carrier_of(model: &Model) -> Option<Carrier> {
    let transformator = &model.metadata()["transformatorConfig"]["transformator"]["name"];
    Carrier::of(model.metadata()).or_else(|| Some(Stock::named(transformator.text()?)?.carrier))
}

impl Checker<'_> {
    /// Reports a problem at the field `key` of the constructor at `at`.
    fn report(&mut self, problem: Diagnostic, at: Option<usize>, key: &str) {
        if self.said.insert(problem.message.clone()) {
            self.log.push(problem.at(self.document.locate(at, key)));
        }
    }

    fn report_in(&mut self, problem: Diagnostic, table: &Value, key: &str) {
        self.report(problem, table.at(), key);
    }

    fn report_on(&mut self, problem: Diagnostic, part: &Part, key: &str) {
        self.report(problem.object(&part.label), part.at, key);
    }

    /// An error in Transport Fever 3, but only a warning before it: published models do this, and
    /// work.
    fn since_tf3(&self, problem: Diagnostic) -> Diagnostic {
        if self.game == Game::Tf3 { problem } else { warning(problem) }
    }

    fn link(&self, kind: Kind, reference: &str) -> Link {
        Link::new(self.game, kind, &self.document.path, reference)
    }
}

fn warning(problem: Diagnostic) -> Diagnostic {
    problem.severity(Severity::Warning)
}

/// `"a"`, `"a" and "b"`, `"a", "b" and 3 more`.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    match names.into_iter().collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => format!("{only:?}"),
        [first, second] => format!("{first:?} and {second:?}"),
        [first, second, ref more @ ..] => format!("{first:?}, {second:?} and {} more", more.len()),
    }
}
