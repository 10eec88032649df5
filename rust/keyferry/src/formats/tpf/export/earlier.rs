//! An input's own last export, once the user or another input has edited it. The nodes are
//! replaced, and the rest stays.

use std::collections::BTreeSet;
use std::ops::Range;

use super::edit::{self, Splice};
use super::entries::Entries;
use super::tree::Tree;
use super::{Export, mark, metadata, numbering};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::File;
use crate::formats::tpf::codes::{NOT_EDITABLE, PASTE};
use crate::formats::tpf::events;
use crate::formats::tpf::lua::{self, Value};
use crate::formats::tpf::mod_folder;
use crate::formats::tpf::model::{Geometry, Model};
use crate::formats::tpf::references::Game;

/// Entries that play the base game's files bear no mark of their own, so this comment lists the
/// checksums of ours.
const CLAIM: &str = "-- Keyferry owns";

pub(super) struct Edited {
    pub(super) model: Model,
}

impl Edited {
    /// The game to write for, which is that of the `earlier` export unless an option says
    /// otherwise.
    pub(super) fn open(
        export: &Export<'_>,
        earlier: Option<&File>,
        log: &mut Diagnostics,
    ) -> Result<(Game, Option<Self>), Refused> {
        let asked = export.options.game;
        let by_folder = || mod_folder::game_shown(export.cx).unwrap_or_default();
        let Some(file) = earlier else { return Ok((asked.unwrap_or_else(by_folder), None)) };
        if mark::is_untouched(&file.bytes) {
            let written_for =
                || Some(export.load(file, export.cx.files, &mut Diagnostics::default()).ok()?.game);
            return Ok((asked.or_else(written_for).unwrap_or_default(), None));
        }
        let model = export.load(file, export.cx.files, log)?;
        if asked.is_some_and(|game| game != model.game) {
            let message = format!(
                "{:?} has been edited as a model for Transport Fever {}",
                file.path,
                model.game.number()
            );
            return Err(log.refuse(
                NOT_EDITABLE.with(message).help("export to another file").advise(
                    "give up those edits",
                    "mode",
                    "replace",
                ),
            ));
        }
        Ok((model.game, Some(Self { model })))
    }

    /// The entries that the user or another input has added, in their places in `model`.
    pub(super) fn foreign_entries(&self, export: &Export<'_>, model: &Model) -> Entries {
        let mut entries = Entries::new();
        let mut old = self.model.document.value.clone();
        let claimed = &self.model.document.text.string[self.claim_line()];
        for (lod, (before, after)) in self.model.lods.iter().zip(&model.lods).enumerate() {
            for (index, part) in before.parts.iter().enumerate() {
                let Some(same) = after.parts.iter().position(|other| other.label == part.label)
                else {
                    continue;
                };
                for (event, entry) in &part.entries {
                    let is_stock =
                        entry.file.as_ref().is_some_and(|link| is_stock(&link.reference));
                    if !(export.has_made(entry)
                        || (is_stock && claimed.contains(&checksum(&part.label, event))))
                    {
                        let table =
                            self.model.table_in(&mut old, lod, index)["animations"][event].clone();
                        entries.insert((lod, same, event.clone()), table);
                    }
                }
            }
        }
        entries
    }

    /// Its bytes with the nodes and box of `document`, whose parts are those of `model` and
    /// `trees`.
    pub(super) fn renewed(
        &self,
        export: &Export<'_>,
        document: &Value,
        model: &Model,
        trees: &[Tree],
        claim: &str,
        log: &mut Diagnostics,
    ) -> Result<Vec<u8>, Refused> {
        let old = &self.model.document;
        let mut splices = edit::geometry(old, document, log)?;
        splices.push((self.claim_line(), claim.replace('\n', old.text.newline().unwrap_or("\n"))));
        if self.model.game == Game::Tf2 {
            splices.extend(self.renumbered(export, model, trees, log));
        }
        Ok(edit::spliced(&old.text, splices))
    }

    /// Keeps lamps, seats and axles on their nodes, which Transport Fever 2 knows only by number.
    fn renumbered(
        &self,
        export: &Export<'_>,
        model: &Model,
        trees: &[Tree],
        log: &mut Diagnostics,
    ) -> Vec<Splice> {
        let old = &self.model;
        let mut wanted = self.model.metadata().clone();
        let new_number = |lod: usize, part: usize| {
            let label = &old.lods.get(lod)?.parts.get(part)?.label;
            model.lods.get(lod)?.parts.iter().position(|part| part.label == *label)
        };
        let mesh = |lod: usize, reference: &str| {
            let shows = |mesh: &Option<Geometry>| {
                mesh.as_ref().is_some_and(|it| it.mesh.reference == reference)
            };
            let part = new_number(
                lod,
                old.lods.get(lod)?.parts.iter().position(|part| shows(&part.mesh))?,
            )?;
            Some(model.lods[lod].parts[part].mesh.as_ref()?.mesh.reference.clone())
        };
        numbering::renumber(&mut wanted, &new_number, &mesh, log);
        metadata::list_states(&mut wanted, export, trees, true);
        edit::changed_fields(&old.document, "metadata", &wanted, export.cx).unwrap_or_else(|| {
            let problem = PASTE.with(
                "the nodes have new numbers, and the metadata that holds the old ones is computed",
            );
            let help = format!("make it give:\n{},", lua::field("metadata", &wanted));
            log.push(
                problem.at(old.document.locate(old.document.value.at(), "metadata")).help(help),
            );
            Vec::new()
        })
    }

    /// With its line end. Where there is none, the empty place for one, below the mark.
    fn claim_line(&self) -> Range<usize> {
        let text = &self.model.document.text;
        let starts: Vec<usize> =
            text.lines().map(|line| line.start).chain([text.string.len()]).collect();
        let found = starts.windows(2).find(|line| text.string[line[0]..].starts_with(CLAIM));
        found.map_or(starts[1]..starts[1], |line| line[0]..line[1])
    }
}

/// The line that claims those of an export's own `entries` that need it; empty if none does.
pub(super) fn claim(model: &Model, entries: &Entries) -> String {
    let stock =
        entries.iter().filter(|(_, entry)| entry["params"]["id"].text().is_some_and(is_stock));
    let sums: BTreeSet<String> = stock
        .map(|((lod, part, event), _)| checksum(&model.lods[*lod].parts[*part].label, event))
        .collect();
    if sums.is_empty() { String::new() } else { format!("{CLAIM}{}\n", String::from_iter(sums)) }
}

fn is_stock(reference: &str) -> bool {
    events::base_animation_shows(reference).is_some()
}

/// With a space before it.
fn checksum(part: &str, event: &str) -> String {
    format!(" {:08x}", crc32fast::hash(format!("{part}/{event}").as_bytes()))
}
