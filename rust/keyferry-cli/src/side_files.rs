//! The files that a command writes about its work. Each function says whether it could, and tells
//! the user if not.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use keyferry::{Diagnostic, FileReport, Report, Severity};

use crate::{console, diagnostics};

/// The report as JSON or as a page, by the extension of `path`.
pub(crate) fn report(path: &Path, report: &Report) -> bool {
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    write(path, &if is_json { report.to_json() + "\n" } else { report.to_html() }, report)
}

/// One rule in Make's syntax for each main output.
pub(crate) fn depfile(path: &Path, report: &Report) -> bool {
    let exports = || report.files.iter().filter_map(|file| Some((file.outputs.first()?, file)));
    // A build tool goes by times, and would make an output again and again that was right already
    // and so left alone.
    for (main, _) in exports().filter(|(main, file)| file.unchanged.contains(main)) {
        _ = File::options()
            .write(true)
            .open(main)
            .and_then(|file| file.set_modified(SystemTime::now()));
    }
    let rule = |(main, file): (&String, &FileReport)| {
        let sources = file.dependencies.iter().filter(|source| *source != main);
        format!(
            "{}:{}\n",
            escaped(main),
            sources.map(|source| format!(" {}", escaped(source))).collect::<String>()
        )
    };
    write(path, &exports().map(rule).collect::<String>(), report)
}

/// As GCC writes them, which is what both Make and Ninja read. Neither has a way to say a line
/// break.
fn escaped(path: &str) -> String {
    let path = console::printable(path).replace(std::path::MAIN_SEPARATOR, "/");
    path.replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ")
}

/// Whether the job read or wrote this file.
fn is_part_of(report: &Report, path: &Path) -> bool {
    let Ok(real) = fs::canonicalize(path) else { return false };
    let mut used = report
        .files
        .iter()
        .flat_map(|file| file.dependencies.iter().chain(&file.outputs).chain([&file.input]));
    used.any(|file| fs::canonicalize(file).is_ok_and(|file| file == real))
}

/// Writes a whole file or none, and never one of the job's own.
pub(crate) fn write(path: &Path, text: &str, report: &Report) -> bool {
    let mut staged = path.as_os_str().to_owned();
    staged.push(format!(".{}.tmp", std::process::id()));
    let put_in_place = || -> io::Result<()> {
        if is_part_of(report, path) {
            return Err(io::Error::other("it is an input or output of this command"));
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        match fs::symlink_metadata(path) {
            // A rename would replace the link or the device, not write to it.
            Ok(found) if !found.is_file() => fs::write(path, text),
            _ => fs::write(&staged, text).and_then(|()| fs::rename(&staged, path)),
        }
    };
    let Err(error) = put_in_place() else { return true };
    _ = fs::remove_file(&staged);
    let message = format!("{} cannot be written: {error}", path.display());
    console::say(&diagnostics::render(&Diagnostic::new(
        "unwritable-file",
        Severity::Error,
        message,
    )));
    false
}
