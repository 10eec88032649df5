//! `remove`: takes one export out of the track, race or model that it was merged into.

use super::destination::{Destination, Overlay, View};
use super::disk::Workspace;
use super::registry::Entry;
use super::settings::suggestion;
use super::{FileReport, Job, Report, Target, UNKNOWN_CLIP, UsageError, clips};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::name_of;
use crate::format::{Context, ExportInfo, UNKNOWN_EXPORT, Written};

impl Job<'_> {
    /// Takes the export `name` out of `target`, with the files that only it uses. With
    /// [`Settings::clips`](super::Settings::clips), only those of its clips go. As with an export,
    /// all of it happens or none, and a copy is kept of whatever was edited by hand.
    pub fn remove(&self, target: Target<'_>, name: &str) -> Result<Report, UsageError> {
        let format = self.format_of_existing(target)?;
        self.check_settings(Some(format))?;
        let label = target.path().to_string_lossy();
        let destination = self.single_destination(target, format);
        let (report, _) = self.in_pool(|| {
            self.attempt(&label, |report, log| {
                report.format = Some(format.description.name.clone());
                let destination = destination.map_err(|problem| log.refuse(*problem))?;
                self.remove_from(&destination, format, name, report, log)
            })
        })?;
        Ok(Report::new(vec![report]))
    }

    /// The format of a destination that is there already: the one asked for, else the one that its
    /// content or its name tells.
    fn format_of_existing(&self, target: Target<'_>) -> Result<&Entry, UsageError> {
        let path = target.path();
        let name = name_of(&path.to_string_lossy()).to_owned();
        let content = match target {
            Target::Path(path) => super::disk::read_file(path, None),
            Target::Memory { path, files } => files.read(path),
        };
        let found = match (content, target) {
            (Ok(Some(bytes)), _) => {
                self.registry.for_input(&name, &bytes).or(self.registry.for_output(&name))
            }
            (_, Target::Path(_)) if !path.is_dir() => None,
            // A folder can only be that of a format which lives in one.
            _ => self.registry.entries().iter().find(|it| it.description.main_file.is_some()),
        };
        self.writer()?.or(self.reader()).or(found).ok_or_else(|| {
            let message = format!("{} is no track, race or model", path.display());
            UsageError::new(message, "name what was the output of the export")
        })
    }

    fn remove_from(
        &self,
        destination: &Destination<'_>,
        format: &Entry,
        name: &str,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let workspace = Workspace::default();
        let mut lock =
            self.lock(destination, &workspace).map_err(|problem| log.refuse(*problem))?;
        let overlay = Overlay::default();
        let view = View::new(destination, &overlay);
        let cx = self.context_at(&view);
        let written = self.without_export(format, name, cx, &report.input, log)?;
        let delivery = self.deliver(&written, &view, &workspace, report, log)?;
        if destination.folder().is_none() {
            report.contents = written.files;
        } else {
            // Windows cannot replace a file that is still mapped.
            drop(written);
        }
        if !destination.still_meets(&view.into_assumptions()) {
            return Err(log.refuse(destination.keeps_changing()));
        }
        delivery.commit(&mut lock).map_err(|problem| log.refuse(*problem))
    }

    fn without_export(
        &self,
        format: &Entry,
        name: &str,
        cx: Context<'_>,
        label: &str,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let Some(inventory) = format.format.exports(&cx, log)? else {
            let problem = UNKNOWN_EXPORT.with(format!("{label} is a single export"));
            return Err(log.refuse(problem.help("to remove it, delete the file")));
        };
        let exports = inventory.exports.iter().chain(&inventory.others);
        let alike = |export: &&ExportInfo| export.name.to_lowercase() == name.to_lowercase();
        let Some(export) = exports
            .clone()
            .find(|it| it.name == name || it.id.as_deref() == Some(name))
            .or(exports.clone().find(alike))
        else {
            let names: Vec<&str> = exports.map(|export| export.name.as_str()).collect();
            let problem = UNKNOWN_EXPORT.with(format!("{label} holds no export called {name:?}"));
            let help = match names.is_empty() {
                true => "nothing in it is marked as exported by Keyferry".to_owned(),
                false => suggestion(name, &names, "keyferry info"),
            };
            return Err(log.refuse(problem.help(help)));
        };
        let clips = self.chosen_clips(export, log)?;
        format.format.remove(&export.name, &clips, &Context { name: &export.name, ..cx }, log)
    }

    /// The clips that the settings select, as the export spells them; none if that is all.
    fn chosen_clips(
        &self,
        export: &ExportInfo,
        log: &mut Diagnostics,
    ) -> Result<Vec<String>, Refused> {
        let mut selected = clips::select(&export.clips, &self.settings.clips, log)?;
        clips::exclude(&export.clips, &self.settings.exclude_clips, &mut selected, log);
        if !selected.contains(&false) {
            return Ok(Vec::new());
        }
        if !selected.contains(&true) {
            let message = format!("every clip of {:?} is excluded, so none can go", export.name);
            return Err(log.refuse(UNKNOWN_CLIP.with(message)));
        }
        let chosen = export.clips.iter().zip(selected).filter(|(_, selected)| *selected);
        Ok(chosen.map(|(clip, _)| clip.clone()).collect())
    }
}
