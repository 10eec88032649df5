//! The lists of files that a car or a race of Carmageddon 1 loads: each a count, then the names.

use super::document::{Document, Edit, Line};
use super::{GrooveFile, Host};
use crate::formats::groove::load::Kind;
use crate::formats::groove::options::Game;

const PIX: Option<Kind> = Some(Kind::Pictures);
const MAT: Option<Kind> = Some(Kind::Materials);
const DAT: Option<Kind> = Some(Kind::Models);
const SHADE_TABLES: Option<Kind> = None;

/// A file has a list for each amount of memory or resolution, and the game loads one of each kind.
const OF_A_CAR: &[&[Option<Kind>]] = &[&[PIX, PIX, PIX, SHADE_TABLES, MAT, MAT, MAT, DAT]];
/// From the newest version to the oldest.
const OF_A_RACE: &[&[Option<Kind>]] = &[
    &[PIX, PIX, SHADE_TABLES, MAT, MAT, DAT, DAT],
    &[PIX, PIX, SHADE_TABLES, MAT, MAT, DAT],
    &[PIX, SHADE_TABLES, MAT, DAT],
];

/// One list, by the numbers of its lines.
struct List {
    kind: Option<Kind>,
    count: usize,
    names: Vec<usize>,
}

/// A file that is to be in all lists of its kind, or in none.
pub(crate) struct Listing {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) is_listed: bool,
}

impl GrooveFile {
    /// Whether it is a car or a race of Carmageddon 1 whose lists were found.
    pub(crate) fn has_lists(&self) -> bool {
        !self.lists().is_empty()
    }

    /// The files of one kind that the game loads when it has memory to spare.
    pub(crate) fn listed(&self, kind: Kind) -> Vec<&str> {
        let mut lists = self.lists();
        lists.retain(|list| list.kind == Some(kind));
        let list = if self.header().is_some() { lists.last() } else { lists.first() };
        let lines = list.into_iter().flat_map(|list| &list.names);
        lines.map(|&line| first_word(&self.document.lines[line])).collect()
    }

    pub(super) fn relist(&self, listings: &[Listing]) -> Vec<Edit> {
        let lines = &self.document.lines;
        let mut edits = Vec::new();
        for list in self.lists() {
            let mut added = Vec::new();
            let mut count = list.names.len();
            for listing in listings.iter().filter(|listing| Some(listing.kind) == list.kind) {
                let names_it =
                    |line: &&usize| first_word(&lines[**line]).eq_ignore_ascii_case(&listing.name);
                match (list.names.iter().find(names_it), listing.is_listed) {
                    (None, true) => added.push(listing.name.clone()),
                    (Some(&line), false) => {
                        edits.push(Edit { lines: line..line + 1, text: Vec::new() });
                        count -= 1;
                    }
                    _ => {}
                }
            }
            count += added.len();
            if count != list.names.len() {
                let line = &lines[list.count];
                let text = line.text.replacen(first_word(line), &count.to_string(), 1);
                edits.push(Edit { lines: list.count..list.count + 1, text: vec![text] });
            }
            let end = list.names.last().unwrap_or(&list.count) + 1;
            edits.push(Edit { lines: end..end, text: added });
        }
        edits
    }

    /// What comes before the lists differs from file to file, so they are known by their shape.
    fn lists(&self) -> Vec<List> {
        let shapes = match (self.game, &self.host) {
            (Some(Game::C1), Host::Car(_)) => OF_A_CAR,
            (Some(Game::C1), Host::Race) => OF_A_RACE,
            _ => &[],
        };
        let lines = &self.document.lines;
        let counted: Vec<usize> = (0..self.start).filter(|&line| lines[line].counts()).collect();
        let anywhere = |shape: &&[Option<Kind>]| {
            (0..counted.len()).find_map(|first| lists_at(&self.document, &counted[first..], shape))
        };
        shapes.iter().find_map(anywhere).unwrap_or_default()
    }
}

/// The lists that open `lines`, if they have this shape. Every file has some model.
fn lists_at(document: &Document, mut lines: &[usize], shape: &[Option<Kind>]) -> Option<Vec<List>> {
    let mut lists = Vec::new();
    for &kind in shape {
        let (&count, rest) = lines.split_first()?;
        let (names, rest) =
            rest.split_at_checked(first_word(&document.lines[count]).parse().ok()?)?;
        let fits = |&line: &usize| {
            let extension = first_word(&document.lines[line]).rsplit_once('.').map(|it| it.1);
            extension
                .is_some_and(|own| own.eq_ignore_ascii_case(kind.map_or("TAB", Kind::extension)))
        };
        if !names.iter().all(fits) || (kind == DAT && names.is_empty()) {
            return None;
        }
        lists.push(List { kind, count, names: names.to_vec() });
        lines = rest;
    }
    Some(lists)
}

pub(super) fn first_word(line: &Line) -> &str {
    line.tokens().next().unwrap_or_default()
}
