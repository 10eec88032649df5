//! The files that a command writes about its work. Each function says whether it could, and tells
//! the user if not.

use std::fs;
use std::io;
use std::path::Path;

use keyferry::{Code, Report};

use crate::{console, diagnostics};

pub(crate) fn is_page(path: &Path) -> bool {
    !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// The report as JSON or as a page, by the extension of `path`.
pub(crate) fn report(path: &Path, report: &Report) -> bool {
    let text = if is_page(path) { report.to_html() } else { report.to_json() + "\n" };
    write(path, text.as_bytes(), report)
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
pub(crate) fn write(path: &Path, content: &[u8], report: &Report) -> bool {
    let mut staged = path.as_os_str().to_owned();
    staged.push(format!(".{}.tmp", std::process::id()));
    let put_in_place = || -> io::Result<()> {
        if is_part_of(report, path) {
            return Err(io::Error::other("it is an input or output of this command"));
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        match fs::symlink_metadata(path) {
            // A rename would replace the link or the device, not write to it.
            Ok(found) if !found.is_file() => fs::write(path, content),
            _ => fs::write(&staged, content).and_then(|()| fs::rename(&staged, path)),
        }
    };
    let Err(error) = put_in_place() else { return true };
    _ = fs::remove_file(&staged);
    let message = format!("{} cannot be written: {error}", path.display());
    console::say(&diagnostics::render(&Code::UNWRITABLE_FILE.with(message)));
    false
}
