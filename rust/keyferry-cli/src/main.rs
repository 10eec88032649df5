//! The `keyferry` command. It parses flags, calls the library and prints; it converts nothing
//! itself.

mod args;
mod catalogue;
mod console;
mod depfile;
mod diagnostics;
mod host;
mod side_files;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use keyferry::tokens::{self, Candidate};
use keyferry::{Code, Input, Registry, Report, Target, UsageError};

use crate::args::{Cli, Command};

const REFUSED: u8 = 1;
const WRONG_USAGE: u8 = 2;
/// What shells report for a program ended by Ctrl-C.
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let Cli { command, json, plugins } = Cli::parse();
    let outcome = host::registry(&plugins).and_then(|registry| run(command, &registry, json));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        console::say(&diagnostics::render(error.diagnostic()));
        if json {
            console::print(&Report::from(error).to_json());
        }
        WRONG_USAGE
    }))
}

/// Returns the exit status.
fn run(command: Command, registry: &Registry, json: bool) -> Result<u8, UsageError> {
    let (report, side_files_written) = match command {
        Command::Convert { inputs, output, export, read, dry_run, incremental, depfile } => {
            let mut settings = export.settings(read)?;
            (settings.dry_run, settings.incremental) = (dry_run, incremental);
            settings.pictures = export.report.as_deref().is_some_and(side_files::is_page);
            let report = host::work(registry, &settings, |job| {
                job.convert(&paths(&inputs), Target::Path(&output))
            })?;
            summary::converted(&report, &settings, json);
            let written = export.report.is_none_or(|path| side_files::report(&path, &report))
                & depfile.is_none_or(|path| depfile::write(&path, &report));
            (report, written)
        }
        Command::Check { inputs, export, read } => {
            let exported = export.to.is_some();
            let report =
                host::work(registry, &export.settings(read)?, |job| job.check(&paths(&inputs)))?;
            summary::checked(&report, exported, json);
            let written = export.report.is_none_or(|path| side_files::report(&path, &report));
            (report, written)
        }
        Command::Info { input, to, read } => {
            let mut settings = read.settings()?;
            settings.to = to;
            let report = host::work(registry, &settings, |job| job.info(Input::Path(&input)))?;
            summary::described(&report, json);
            (report, true)
        }
        Command::Preview { input, output, picture, read } => {
            let report = host::work(registry, &picture.settings(read)?, |job| {
                job.preview(Input::Path(&input), Target::Path(&output))
            })?;
            summary::drawn(&report, json);
            (report, true)
        }
        Command::Remove { destination, name, flags } => {
            let settings = flags.settings()?;
            let report = host::work(registry, &settings, |job| {
                job.remove(Target::Path(&destination), &name)
            })?;
            summary::removed(&report, &name, settings.dry_run, json);
            (report, true)
        }
        Command::Diff { first, second, tolerance, plot, read } => {
            let mut settings = read.settings()?;
            settings.tolerance = tolerance;
            let report = host::work(registry, &settings, |job| {
                job.diff(Input::Path(&first), Input::Path(&second))
            })?;
            summary::compared(&report, json);
            let was_measured = report.files.iter().any(|file| !file.clips.is_empty());
            let written = plot
                .filter(|_| was_measured)
                .is_none_or(|path| side_files::write(&path, report.to_svg().as_bytes(), &report));
            (report, written)
        }
        Command::Match { input, request, read } => {
            let (scene, report) =
                host::work(registry, &read.settings()?, |job| job.load(Input::Path(&input)))?;
            summary::show_diagnostics(&report, json);
            if let Some(scene) = scene {
                let found = tokens::find(&Candidate::all(&scene), &request.request());
                console::print(&if json {
                    format!("{:#}", serde_json::json!(found))
                } else {
                    found.to_string()
                });
                return Ok(0);
            }
            (report, true)
        }
        Command::Formats { format } => {
            return catalogue::formats(registry, format.as_deref(), json).map(|()| 0);
        }
        Command::Explain { code } => {
            return catalogue::explain(registry, code.as_deref(), json).map(|()| 0);
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "keyferry", &mut script);
            console::print(&String::from_utf8_lossy(&script));
            return Ok(0);
        }
    };
    if json {
        console::print(&report.to_json());
    }
    Ok(exit_status(&report).max(if side_files_written { 0 } else { REFUSED }))
}

fn paths(inputs: &[PathBuf]) -> Vec<Input<'_>> {
    inputs.iter().map(|path| Input::Path(path)).collect()
}

fn exit_status(report: &Report) -> u8 {
    match report.succeeded() {
        true => 0,
        false if report.has(&Code::CANCELLED) => INTERRUPTED,
        // Only a format can tell that a value does not suit its option, and only once it is at
        // work.
        false if report.has(&Code::BAD_OPTION) => WRONG_USAGE,
        false => REFUSED,
    }
}
