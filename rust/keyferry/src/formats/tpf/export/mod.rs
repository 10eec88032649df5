//! From a scene to a model: either a whole new one, or clips added to the text of an existing one.
//!
//! Both ways first get a [`Model`] to put the motion on, and match the scene's nodes to its parts.
//! [`animation`] then fits the keys, and [`replay`] measures them again once the written files are
//! read back.

mod animation;
mod driver;
mod earlier;
mod edit;
mod entries;
mod files;
mod geometry;
mod keys;
mod mark;
mod merge;
mod metadata;
mod new;
mod numbering;
mod offset;
mod paths;
mod replay;
mod stale;

mod materials;
mod request;
mod rest;
mod tree;

use self::files::NewFiles;
use self::request::Request;
use super::check;
use super::codes::NOT_EDITABLE;
use super::lua::Value;
use super::mesh::Meshes;
use super::model::{Entry, Model};
use super::options::{Mode, WriteOptions};
use super::playback::Shapes;
use super::resources::Resources;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::losses::Feature;
use crate::files::{File, Resolver, find};
use crate::format::{Context, Written};
use crate::scene::Scene;
use crate::scene::axes::Axes;

/// What every step of an export goes by.
struct Export<'a> {
    scene: &'a Scene,
    options: &'a WriteOptions,
    request: &'a Request,
    /// From the game's axes to glTF's.
    axes: Axes,
    cx: &'a Context<'a>,
}

pub(super) fn write(
    scene: &Scene,
    options: &WriteOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    crate::export::losses::report_not_carried(scene, super::TITLE, &[Feature::NormalMaps], log);
    let export = Export {
        scene,
        options,
        request: &Request::of(scene, options, cx, log)?,
        axes: options.front.axes(),
        cx,
    };
    let existing = find(cx.files, "", cx.path, log)?.filter(|file| !file.bytes.is_empty());
    let is_ours = existing.as_ref().is_some_and(|file| mark::is_export_of(cx.name, &file.bytes));
    match (options.mode, existing) {
        (Mode::Add, None) => {
            let problem =
                NOT_EDITABLE.with(format!("there is no model {:?} to add the clips to", cx.path));
            Err(log.refuse(problem.help("export to a model that exists").advise(
                "write a new one",
                "mode",
                "auto",
            )))
        }
        (Mode::Add, Some(file)) => merge::write(&export, &file, log),
        (Mode::Auto, Some(file)) if !is_ours => merge::write(&export, &file, log),
        (Mode::Auto, earlier) => new::write(&export, earlier.as_ref(), log),
        (Mode::Replace, _) => new::write(&export, None, log),
    }
}

impl Export<'_> {
    /// Reads a model from `files`. Only errors are reported; [`Export::review`] finds the rest.
    fn load(
        &self,
        file: &File,
        files: &dyn Resolver,
        log: &mut Diagnostics,
    ) -> Result<Model, Refused> {
        let resources = Resources::new(&Context { files, ..*self.cx });
        only_errors(log, |log| Model::read(resources.evaluate(file, log)?, &resources, log))
    }

    /// Whether an entry plays a file that an export of this input wrote.
    fn has_made(&self, entry: &Entry) -> bool {
        let file = entry.file.as_ref().and_then(|link| Resources::new(self.cx).peek(link));
        file.is_some_and(|file| mark::is_export_of(self.cx.name, &file.bytes))
    }

    /// The geometry of each level of detail.
    fn shapes(
        &self,
        model: &Model,
        files: &dyn Resolver,
        shell: f64,
        log: &mut Diagnostics,
    ) -> Result<Vec<Shapes>, Refused> {
        let resources = Resources::new(&Context { files, ..*self.cx });
        let mut meshes = Meshes::new(self.axes);
        only_errors(log, |log| {
            model
                .lods
                .iter()
                .map(|lod| Shapes::of(lod, &mut meshes, &resources, &self.axes, shell, log))
                .collect()
        })
    }

    /// Reads back the written model, and warns of what the checker finds in it that it did not in
    /// `before`.
    fn review(
        &self,
        before: Option<&File>,
        new_files: &NewFiles<'_>,
        log: &mut Diagnostics,
    ) -> Result<Model, Refused> {
        let findings = |file: &File, files: &dyn Resolver| {
            let mut found = Diagnostics::default();
            _ = check::file(file, &Context { files, ..*self.cx }, &mut found);
            found
        };
        let old = before.map(|file| findings(file, self.cx.files)).unwrap_or_default();
        for problem in findings(new_files.main(), new_files) {
            let same = |other: &Diagnostic| other.message == problem.message;
            if !old.as_slice().iter().chain(log.as_slice()).any(same) {
                let severity = problem.severity.min(Severity::Warning);
                log.push(problem.severity(severity));
            }
        }
        self.load(new_files.main(), new_files, log)
    }
}

/// Runs `work`, and passes on only the errors that it reports.
fn only_errors<T>(log: &mut Diagnostics, work: impl FnOnce(&mut Diagnostics) -> T) -> T {
    let mut all = Diagnostics::default();
    let result = work(&mut all);
    log.extend(all.into_iter().filter(|problem| problem.severity == Severity::Error));
    result
}

/// The table in the Lua text that an import left in extras. It is as untrusted as any file.
fn kept_table(
    text: &str,
    owner: &str,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Value, Refused> {
    let file =
        File { path: format!("the custom properties of {owner}"), bytes: text.to_owned().into() };
    Ok(Resources::new(cx).evaluate(&file, log)?.value)
}
