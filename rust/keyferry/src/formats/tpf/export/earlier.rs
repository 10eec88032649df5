//! An input's own last export. Once the user or another input has edited it, the nodes are replaced
//! and the rest stays.

use super::claims::Claims;
use super::edit::{self, Splice};
use super::entries::Entries;
use super::files::NewFiles;
use super::metadata::{self, Field};
use super::tree::{ROOT, Tree};
use super::{Export, has_made, load, mark, numbering};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Ownership, warn_of_namesake};
use crate::files::File;
use crate::formats::tpf::codes::{EDITED_FILE, NOT_EDITABLE, PASTE};
use crate::formats::tpf::events;
use crate::formats::tpf::lua::{self, Value, outline};
use crate::formats::tpf::model::{Entry, Geometry, Model, Place};
use crate::formats::tpf::references::Game;
use crate::formats::tpf::resources::Resources;

/// The name under which the nodes and their box are claimed.
const NODES: &str = "lods";

#[derive(Default)]
pub(super) struct Earlier {
    /// What its `data()` returns; nil if there is no earlier export.
    pub(super) value: Value,
    pub(super) claims: Claims,
    pub(super) edited: Option<Model>,
}

impl Earlier {
    pub(super) fn open(
        export: &Export<'_>,
        file: Option<&File>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let Some(file) = file else { return Ok(Self::default()) };
        if mark::ownership(&file.bytes) == Ownership::Untouched {
            let document = Resources::new(export.cx).evaluate(file, log)?;
            return Ok(Self {
                claims: Claims::read(&document.text),
                value: document.value,
                edited: None,
            });
        }
        let model = load(file, export.cx, log)?;
        if export.options.game.is_some_and(|game| game != model.game) {
            let message = format!(
                "{:?} has been edited as a model for Transport Fever {}",
                file.path,
                model.game.number()
            );
            let problem = NOT_EDITABLE.with(message).help("export to another file");
            return Err(log.refuse(problem.advise("give up those edits", "mode", "replace")));
        }
        let claims = Claims::read(&model.document.text);
        Ok(Self { value: model.document.value.clone(), claims, edited: Some(model) })
    }

    pub(super) fn game(&self) -> Option<Game> {
        (!self.value.is_nil()).then(|| Game::of(&self.value))
    }

    pub(super) fn warn_if_unrelated(&self, name: &str, model: &Model, log: &mut Diagnostics) {
        let mut earlier = Vec::new();
        self.value["lods"].clone().visit_fields(&mut |key, value| {
            earlier
                .extend(value.text().filter(|&it| key == "name" && it != ROOT).map(str::to_owned));
        });
        let mut found = Diagnostics::default();
        warn_of_namesake(
            name,
            earlier,
            model.parts().filter_map(|part| part.name.clone()),
            &mut found,
        );
        log.extend(
            found
                .into_iter()
                .map(|problem| problem.help("to have both, export each to a model of its own")),
        );
    }

    /// The entries that the user or another input has added, in their places in `model`.
    pub(super) fn foreign_entries(&self, export: &Export<'_>, model: &Model) -> Entries {
        let Some(old) = &self.edited else { return Entries::new() };
        let moved = |place: Place| {
            let table = old.entry_table(&place).clone();
            Some(((place.0, successor(old, model, place.0, place.1)?, place.2), table))
        };
        let foreign =
            old.entries().filter(|(place, entry)| !self.owns_entry(old, place, entry, export));
        foreign.filter_map(|(place, _)| moved(place)).collect()
    }

    fn owns_entry(
        &self,
        old: &Model,
        (lod, part, event): &Place,
        entry: &Entry,
        export: &Export<'_>,
    ) -> bool {
        let label = &old.lods[*lod].parts[*part].label;
        let is_stock = entry.file.as_ref().is_some_and(|link| is_stock(&link.reference));
        (is_stock && self.claims.has_entry(label, event)) || has_made(entry, export.cx)
    }

    /// Whether the export may write this field of the metadata, which a new model has as `kept`.
    pub(super) fn may_write(&self, field: &Field, kept: &Value) -> bool {
        let Some(old) = &self.edited else { return field.is_given || field.within(kept).is_nil() };
        let current = field.within(old.metadata());
        self.claims.wrote(&field.name(), current).unwrap_or(current.is_nil())
    }

    /// Warns if a field that the user has edited would now get another value than it had.
    pub(super) fn report_outdated(&self, field: &Field, log: &mut Diagnostics) {
        let Some(old) = &self.edited else { return };
        let has_changed =
            self.claims.wrote(&field.name(), &field.value).map_or(field.is_given, |same| !same);
        if has_changed && *field.within(old.metadata()) != field.value {
            let problem = EDITED_FILE.with(format!(
                "{} in {:?} is out of date, but stays as you have edited it",
                field.path, old.document.path
            ));
            let help =
                format!("this export would write:\n{},", lua::field(field.key(), &field.value));
            log.push(
                problem.at(old.document.locate(old.document.value.at(), "metadata")).help(help),
            );
        }
    }

    /// Whose the nodes of the edited model `old` are. Of the entries of others, `surviving` go on.
    fn ownership_of_nodes(&self, old: &Model, surviving: usize, export: &Export<'_>) -> Ownership {
        let ours =
            old.entries().filter(|(place, entry)| self.owns_entry(old, place, entry, export));
        let own: Entries =
            ours.map(|(place, _)| (place.clone(), old.entry_table(&place).clone())).collect();
        let is_intact = self.claims.wrote(NODES, &claimed_nodes(old, &old.document.value, &own));
        let loses_entries = old.entries().count() > own.len() + surviving;
        match is_intact {
            _ if loses_entries || has_comments(old) => Ownership::Edited,
            Some(true) => Ownership::Untouched,
            Some(false) => Ownership::Edited,
            None => Ownership::Unverified,
        }
    }

    /// Gives the edited model `old` the nodes, the box and the fields of `renewal`.
    pub(super) fn renew(
        &self,
        old: &Model,
        renewal: &Renewal<'_>,
        export: &Export<'_>,
        new_files: &mut NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let text = &old.document.text;
        let mut splices = edit::geometry(&old.document, renewal.document, log)?;
        let mut claims = renewal.claims.clone();
        match metadata_splices(old, renewal, export, log) {
            Some(more) => splices.extend(more),
            None => claims.keep_values_but(NODES, &self.claims),
        }
        splices.push((Claims::line_in(text), claims.line(text.newline().unwrap_or("\n"))));
        let ownership = self.ownership_of_nodes(old, renewal.surviving, export);
        let path = export.cx.path;
        new_files.outputs.replace_part(path, &format!("the tree of nodes in {path:?}"), ownership);
        new_files.set_model(edit::spliced(text, splices));
        Ok(())
    }
}

/// What an export has made of the scene, to go into a model that has been edited.
pub(super) struct Renewal<'a> {
    /// The new model with all its entries, whose parts are those of `model` and `trees`.
    pub(super) document: &'a Value,
    pub(super) model: &'a Model,
    pub(super) trees: &'a [Tree],
    /// The fields of the metadata that are ours to write.
    pub(super) fields: &'a [Field],
    pub(super) claims: &'a Claims,
    /// How many entries of others it has taken over.
    pub(super) surviving: usize,
}

/// Claims the nodes of `document`, whose parts are those of `model`, and the export's `own`
/// entries.
pub(super) fn claim_nodes(claims: &mut Claims, model: &Model, document: &Value, own: &Entries) {
    claims.claim(NODES, &claimed_nodes(model, document, own));
    for ((lod, part, event), entry) in own {
        if entry["params"]["id"].text().is_some_and(is_stock) {
            claims.claim_entry(&model.lods[*lod].parts[*part].label, event);
        }
    }
}

/// The box and the nodes, with no entries but `own`.
fn claimed_nodes(model: &Model, document: &Value, own: &Entries) -> Value {
    let mut nodes = Value::Nil;
    for key in ["boundingInfo", "lods"] {
        *nodes.slot(key) = document[key].clone();
    }
    nodes.visit_fields(&mut |key, value| {
        if key == "animations" {
            *value = Value::Nil;
        }
    });
    edit::with_entries(model, nodes, own)
}

/// Whether anything but space stands between the words of the model's nodes.
fn has_comments(model: &Model) -> bool {
    let source = &model.document.text.string;
    let field = model.document.value.at().and_then(|at| outline::field(source, at, "lods"));
    let nodes = field.map_or("", |field| &source[field.whole]);
    let mut end = 0;
    outline::tokens(nodes, 0)
        .any(|token| !nodes[std::mem::replace(&mut end, token.end)..token.start].trim().is_empty())
}

/// The changes to the metadata; `None`, with the text to paste, if it is computed.
fn metadata_splices(
    old: &Model,
    renewal: &Renewal<'_>,
    export: &Export<'_>,
    log: &mut Diagnostics,
) -> Option<Vec<Splice>> {
    let mut wanted = old.metadata().clone();
    if old.game == Game::Tf2 {
        // Our own fields hold the new numbers already.
        renewal.fields.iter().for_each(|field| *field.slot(&mut wanted) = Value::Nil);
        renumber(&mut wanted, old, renewal.model, log);
        metadata::list_states(&mut wanted, export, renewal.trees, true);
    }
    renewal.fields.iter().for_each(|field| *field.slot(&mut wanted) = field.value.clone());
    let splices = edit::changed_fields(&old.document, "metadata", &wanted, export.cx);
    if splices.is_none() {
        let problem =
            PASTE.with("the metadata must change with the nodes, but is computed by Lua code");
        let help = format!("make it give:\n{},", lua::field("metadata", &wanted));
        log.push(problem.at(old.document.locate(old.document.value.at(), "metadata")).help(help));
    }
    splices
}

/// Keeps lamps, seats and axles on their nodes, which Transport Fever 2 knows only by number.
fn renumber(metadata: &mut Value, old: &Model, new: &Model, log: &mut Diagnostics) {
    let node = |lod: usize, part: usize| successor(old, new, lod, part);
    let mesh = |lod: usize, reference: &str| {
        let shows = |mesh: &Option<Geometry>| {
            mesh.as_ref().is_some_and(|it| it.mesh.reference == reference)
        };
        let part = node(lod, old.lods.get(lod)?.parts.iter().position(|part| shows(&part.mesh))?)?;
        Some(new.lods[lod].parts[part].mesh.as_ref()?.mesh.reference.clone())
    };
    numbering::renumber(metadata, &node, &mesh, log);
}

/// The part of `new` that has the name of a part of `old`.
fn successor(old: &Model, new: &Model, lod: usize, part: usize) -> Option<usize> {
    let label = &old.lods.get(lod)?.parts.get(part)?.label;
    new.lods.get(lod)?.parts.iter().position(|part| part.label == *label)
}

fn is_stock(reference: &str) -> bool {
    events::base_animation_shows(reference).is_some()
}
