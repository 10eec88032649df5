//! Lists the exports in a model, and takes one out: the model itself, or the clips added to it.

use super::paths::Paths;
use super::{edit, has_made, load, maker_of, mark, stale, vehicle};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership};
use crate::files::{self, File};
use crate::format::{Context, ExportInfo, Inventory, Written};
use crate::formats::tpf::codes::{EDITED_FILE, NOT_EDITABLE};
use crate::formats::tpf::model::{Entry, Model, Place, file_entry};
use crate::formats::tpf::references::Kind;

pub(crate) fn inventory(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Inventory, Refused> {
    let mut inventory = Inventory::default();
    let Some((file, model)) = open(cx, log)? else { return Ok(inventory) };
    let exports = &mut inventory.exports;
    let named = |name: String| ExportInfo { name, ..ExportInfo::default() };
    exports.extend(mark::input_of(&file.bytes).map(named));
    for ((.., event), entry) in model.entries() {
        let Some(input) = maker_of(entry, cx) else { continue };
        let index = exports.iter().position(|export| export.name == input).unwrap_or_else(|| {
            exports.push(named(input));
            exports.len() - 1
        });
        if !exports[index].clips.contains(&event) {
            exports[index].clips.push(event);
        }
    }
    Ok(inventory)
}

/// Takes out the export `cx.name`, or only its events `clips` if any are given.
pub(crate) fn remove(
    clips: &[String],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let Some((file, model)) = open(cx, log)? else { return Ok(Written::default()) };
    let mut outputs = Outputs::new(cx.files, &EDITED_FILE);
    let paths = Paths { model: cx.path, game: model.game };
    if clips.is_empty() && mark::is_export_of(cx.name, &file.bytes) {
        outputs.remove(cx.path, mark::ownership(&file.bytes));
        // The clips of other inputs have nothing left to move.
        stale::remove_unused(&mut outputs, paths, |_| true);
        vehicle::remove_files(&mut outputs, &model, cx);
    } else {
        remove_entries(&file, &model, clips, cx, &mut outputs, log)?;
        stale::remove_unused(&mut outputs, paths, |file| mark::is_export_of(cx.name, file));
    }
    Ok(outputs.finish(Vec::new(), log))
}

fn open(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Option<(File, Model)>, Refused> {
    let Some(file) = files::find(cx.files, "", cx.path, log)? else { return Ok(None) };
    let model = load(&file, cx, log)?;
    Ok(Some((file, model)))
}

fn remove_entries(
    file: &File,
    model: &Model,
    clips: &[String],
    cx: &Context<'_>,
    outputs: &mut Outputs<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let mut places = Vec::new();
    for (place, entry) in model.entries() {
        if (clips.is_empty() || clips.contains(&place.2)) && has_made(entry, cx) {
            outputs.remove_part(
                cx.path,
                &entry_name(model, &place),
                entry_ownership(model, &place, entry, cx),
            );
            places.push(place);
        }
    }
    let Some(mut bytes) = edit::remove_entries(model, &places, cx) else {
        let problem = NOT_EDITABLE.with(format!(
            "the entries of {:?} in {:?} are computed by Lua code",
            cx.name, cx.path
        ));
        let folder = Paths { model: cx.path, game: model.game }.prefix(Kind::Animation);
        return Err(
            log.refuse(problem.help(format!("delete them, and their files in {folder}, yourself")))
        );
    };
    let was_untouched = mark::ownership(&file.bytes) == Ownership::Untouched;
    if was_untouched {
        bytes = mark::renewed(&bytes);
    }
    outputs.merge(cx.path, bytes, was_untouched);
    Ok(())
}

pub(super) fn entry_ownership(
    model: &Model,
    place: &Place,
    entry: &Entry,
    cx: &Context<'_>,
) -> Ownership {
    match entry.file.as_ref().filter(|_| maker_of(entry, cx).is_some()) {
        Some(link) if *model.entry_table(place) == file_entry(&link.reference) => {
            Ownership::Untouched
        }
        Some(_) => Ownership::Edited,
        None => Ownership::Foreign,
    }
}

/// What warnings call an entry.
pub(super) fn entry_name(model: &Model, (lod, part, event): &Place) -> String {
    let label = &model.lods[*lod].parts[*part].label;
    format!("the entry {event:?} of {label:?} in level of detail {lod}")
}
