//! Tells whether the output folder is a track's own, and guesses the right one if it is not.

use super::{REVERSED, listing, name, path_of};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::files;
use crate::format::Context;
use crate::formats::rvgl::codes::{TRACK_CONFLICT, TRACK_NOTE, WRONG_FOLDER};

/// How many tracks a warning names.
const NAMED: usize = 3;

/// `has_animations` says whether the folder already holds the main file.
pub(super) fn check(
    cx: &Context<'_>,
    has_animations: bool,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if name(cx).eq_ignore_ascii_case(REVERSED.trim_end_matches('/')) {
        let problem = TRACK_CONFLICT.with(
            "this is a track's reversed folder, and its models and textures belong one folder up",
        );
        let help = "export to the track's own folder; the reversed race then gets the object too";
        return Err(log.refuse(problem.help(help)));
    }
    if cx.find(&format!("{}.inf", name(cx)), log)?.is_some() {
        return Ok(());
    }
    let note = || {
        let message =
            format!("the folder has no {}.inf, so it does not look like a track", name(cx));
        let help = "export into the track's own folder under levels: its name and its texture \
                    pages decide what is written";
        (!has_animations).then(|| TRACK_NOTE.with(message).help(help))
    };
    log.extend(wrong_folder(cx).or_else(note));
    Ok(())
}

fn wrong_folder(cx: &Context<'_>) -> Option<Diagnostic> {
    let own = name(cx);
    let entries = cx.files.list(&path_of(cx, ""));
    let (what, likely) = if own.eq_ignore_ascii_case("custom") {
        (
            "a track's folder for its models",
            match cx.parent_name {
                "" => "the folder above it".to_owned(),
                track => format!("the folder above it, {track:?}"),
            },
        )
    } else if own.eq_ignore_ascii_case("levels") {
        ("the folder of all tracks", tracks_in(cx, ""))
    } else if entries.iter().any(|entry| entry.eq_ignore_ascii_case("levels")) {
        ("the game's own folder", tracks_in(cx, "levels/"))
    } else {
        // A track that was copied or unpacked under another name.
        let world = entries.iter().find(|entry| entry.to_lowercase().ends_with(".w"))?;
        let stem = Some(files::stem_of(world)).filter(|stem| !stem.eq_ignore_ascii_case(own))?;
        ("not named as its track's files are", format!("it after renaming it to {stem:?}"))
    };
    let message = format!("{own:?} is {what}, so the game will not find the export there");
    Some(WRONG_FOLDER.with(message).help(format!("export into {likely}")))
}

/// Words for the tracks in `folder`, the one named most like the export first.
fn tracks_in(cx: &Context<'_>, folder: &str) -> String {
    let mut tracks = cx.files.list(&path_of(cx, folder));
    tracks.retain(|track| listing::read(&format!("{folder}{track}/{track}.inf"), cx).is_some());
    let nearest =
        crate::names::nearest(cx.name, tracks.iter().map(String::as_str)).map(str::to_owned);
    tracks.sort_by_key(|track| Some(track) != nearest.as_ref());
    let named: Vec<String> =
        tracks.iter().take(NAMED).map(|track| format!("\"levels/{track}\"")).collect();
    match named.len() {
        0 => "your track's own folder, \"levels/NAME\"".to_owned(),
        1 => format!("your track's own folder, {}", named[0]),
        _ => format!("your track's own folder, such as {}", named.join(" or ")),
    }
}
