//! A track's folder: where its files are, and how objects join and leave what is already there.

mod animation_file;
mod catalog;
mod folder;
pub(super) mod inventory;
pub(super) mod listing;
mod mark;
mod merge;
mod object;
pub(super) mod pages;
mod placements;
mod record_file;
mod record_list;
mod slots;
pub(super) mod world;

pub(super) use self::mark::{ClipName, ExportName, Mark};
pub(super) use self::merge::Track;
pub(super) use self::object::{Object, Placement};
pub(super) use self::pages::Pages;
pub(super) use self::placements::ImportedRecords;
pub(super) use self::record_file::RecordFile;
pub(super) use self::record_list::RecordList;
pub(super) use self::slots::{ClipRequest, SlotChoice};
use super::animation::{Assets, Kind};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership};
use crate::files::{self, File};
use crate::format::{Budget, Context};

pub(super) const MAIN_FILE: &str = "custom_animations.txt";
/// The reversed race may have its own animations, objects and triggers here.
const REVERSED: &str = "reversed/";

/// The game names a track's files after its folder.
pub(super) fn name<'a>(cx: &Context<'a>) -> &'a str {
    if cx.folder_name.is_empty() { "track" } else { cx.folder_name }
}

pub(super) fn model_path(name: &str, extension: &str) -> String {
    format!("custom/{name}.{extension}")
}

/// Where to write a file of the track: in the letter case that it, and its folders, already have.
fn path_of(cx: &Context<'_>, file: &str) -> String {
    files::respell(cx.files, &files::join(files::folder_of(cx.path), file).unwrap_or_default())
}

/// The copy of a file that the game uses: one in `custom` wins. `folder` is empty or ends in a
/// slash.
pub(super) fn find_winner(
    cx: &Context<'_>,
    folder: &str,
    file: &str,
    log: &mut Diagnostics,
) -> Result<Option<File>, Refused> {
    match cx.find(&format!("custom/{folder}{file}"), log)? {
        None => cx.find(&format!("{folder}{file}"), log),
        found => Ok(found),
    }
}

pub(super) fn budget(name: &str, used: usize, limit: usize) -> Budget {
    Budget { name: name.to_owned(), used, limit }
}

/// The names of the models, or of the sounds, among `assets`.
fn names(assets: &Assets, kind: Kind) -> impl Iterator<Item = &str> {
    assets.iter().filter(move |(key, _)| key.0 == kind).map(|(_, name)| name.as_str())
}

/// Puts a file in which nothing is left back to what it was before the first export: absent, unless
/// its oldest copy shows that it `was_empty`.
fn take_back(path: &str, was_empty: impl Fn(&[u8]) -> bool, outputs: &mut Outputs<'_>) {
    match outputs.existing(&format!("{path}.bak")).filter(|old| was_empty(old)) {
        Some(old) => outputs.merge(path, old, true),
        None => outputs.remove(path, Ownership::Untouched),
    }
}
