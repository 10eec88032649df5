//! `--depfile`: what each output was made from, in the syntax that Make and Ninja share.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{MAIN_SEPARATOR, Path};
use std::time::SystemTime;

use keyferry::Report;

use crate::{console, side_files};

/// Returns whether it could be written.
pub(crate) fn write(path: &Path, report: &Report) -> bool {
    let mut text = String::new();
    let mut all_sources = BTreeSet::new();
    for file in &report.files {
        let Some(main) = file.outputs.first() else { continue };
        // A build tool goes by times, and would make an output again and again that was right
        // already and so left alone.
        if file.unchanged.contains(main) {
            let output = File::options().write(true).open(main);
            _ = output.and_then(|output| output.set_modified(SystemTime::now()));
        }
        text += &format!("{}:", target(main));
        for source in file.dependencies.iter().filter(|source| *source != main) {
            text += &format!(" {}", prerequisite(source));
            all_sources.insert(source);
        }
        text += "\n";
    }
    // Without a rule of its own, a source that has gone would stop Make instead of causing a run.
    for source in all_sources {
        text += &format!("{}:\n", target(source));
    }
    side_files::write(path, text.as_bytes(), report)
}

fn target(path: &str) -> String {
    // Make looks for an assignment before it expands anything, and takes no backslash there.
    escaped(path).replace('%', "\\%").replace('=', "$(strip =)")
}

fn prerequisite(path: &str) -> String {
    let name = escaped(path).replace('|', "\\|");
    // `$^` is empty here for Make, and Ninja skips it. It keeps `out: a=b` from being an
    // assignment.
    if name.contains('=') { format!("$^ {name}") } else { name }
}

/// Neither tool has a way to say a line break. Ninja has none for `;` either, and then always runs.
fn escaped(path: &str) -> String {
    let path = console::printable(path).replace(MAIN_SEPARATOR, "/");
    let has_drive = cfg!(windows) && path.get(1..2) == Some(":");
    let (drive, rest) = path.split_at(if has_drive { 2 } else { 0 });
    // Make takes the backslashes off a semicolon twice.
    let escapes = [('$', "$$"), ('#', "\\#"), (' ', "\\ "), (':', "\\:"), (';', "\\\\\\;")];
    let escape = |text: String, (character, spelling)| text.replace(character, spelling);
    drive.to_owned() + &escapes.into_iter().fold(rest.to_owned(), escape)
}
