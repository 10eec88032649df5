//! `convert`: exports are prepared side by side, and put in place one by one in input order.

use std::collections::HashMap;
use std::io;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::backups;
use super::destination::{Destination, Overlay, View, collision, refuse_collisions, unwritable};
use super::folder::{Folder, is_plain, real_path};
use super::incremental::Stamp;
use super::inputs::{Search, Sources};
use super::load::{Reading, Scrutiny};
use super::registry::Entry;
use super::stage::{Effect, Stage, Workspace};
use super::{FileReport, Input, Job, Report, Target, UsageError};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::files::{OUTSIDE_ROOT, Resolver};
use crate::format::{Context, Output, Written};

impl Job<'_> {
    /// Reads each input, applies the rules, and writes it to `target`. An input that fails does so
    /// alone, and changes nothing.
    pub fn convert(&self, inputs: &[Input<'_>], target: Target<'_>) -> Result<Report, UsageError> {
        let output = if let Target::Path(path) = target { real_path(path).ok() } else { None };
        let sources =
            self.sources(inputs, Search { output: output.as_deref(), ..Search::default() })?;
        let writer = self.writer_for(target, sources.is_batch)?;
        self.vet(Some(writer))?;
        let merges = writer.description.main_file.is_some();
        let mut destinations = self.destinations(&sources, target, writer);
        if merges {
            self.refuse_replacements(&sources.list, writer, &mut destinations)?;
        } else {
            refuse_collisions(&sources.list, &mut destinations);
        }
        let (overlay, workspace, finished) = Default::default();
        let conversion = Conversion {
            job: self,
            sources,
            writer,
            merges,
            destinations,
            overlay,
            workspace,
            finished,
        };
        self.in_pool(|| Report::new(conversion.run()))
    }
}

struct Conversion<'a> {
    job: &'a Job<'a>,
    sources: Sources<'a>,
    writer: &'a Entry,
    /// All inputs go into one folder, each seeing what the earlier ones wrote.
    merges: bool,
    destinations: Vec<Result<Destination<'a>, Box<Diagnostic>>>,
    overlay: Overlay,
    workspace: Workspace,
    /// How many inputs are in place.
    finished: AtomicUsize,
}

/// An input whose turn has not come.
struct Prepared<'a> {
    report: FileReport,
    /// `None` if it failed.
    export: Option<Export<'a>>,
    /// How many inputs were in place when it began.
    began_after: usize,
    /// Keys of the files at its destination that its outcome rests on.
    rests_on: Vec<String>,
}

/// What finishing an input will do.
struct Export<'a> {
    stage: Stage<'a>,
    /// Each file of the export or removed by it, and whether that changes it.
    paths: Vec<(String, bool)>,
    /// For the overlay, where later inputs cannot find the files on disk.
    unstaged: Written,
    stamp: Option<Stamp>,
}

/// Which input wrote each file so far, by key.
#[derive(Default)]
struct Ledger {
    owners: HashMap<String, usize>,
    last_changed: HashMap<String, usize>,
    /// Stamps that must wait, since later inputs change the files they describe.
    stamps: Vec<Stamp>,
}

impl Conversion<'_> {
    fn run(&self) -> Vec<FileReport> {
        let (sources, mut ledger) = (&self.sources.list, Ledger::default());
        let lanes = if self.merges { 1 } else { self.job.lanes(sources) };
        let finish = |index, prepared| self.finish(index, prepared, &mut ledger);
        let reports = self.job.run_batch(sources.len(), lanes, |index| self.prepare(index), finish);
        ledger.stamps.into_iter().for_each(|stamp| stamp.save(&self.workspace));
        reports
    }

    fn prepare(&self, index: usize) -> Prepared<'_> {
        let (began_after, mut rests_on) = (self.finished.load(Ordering::Acquire), Vec::new());
        let reading = Reading::new(self.job, &self.sources.list[index]);
        let (report, export) = self.job.attempt(&reading.source.label, |report, log| {
            let destination = self.destinations[index]
                .as_ref()
                .map_err(|problem| log.refuse(Diagnostic::clone(problem)))?;
            let view = View::new(destination, &self.overlay);
            let export = self.export(&reading, destination, &view, report, log);
            let written = export.iter().flat_map(|export| &export.paths).map(|(path, _)| path);
            rests_on =
                view.asked().iter().chain(written).map(|path| destination.key(path)).collect();
            export
        });
        Prepared { report, export, began_after, rests_on }
    }

    /// Everything up to the renames. No byte of the input outlives it: Windows cannot replace a
    /// file that is mapped.
    fn export(
        &self,
        reading: &Reading<'_>,
        destination: &Destination<'_>,
        view: &View<'_>,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Export<'_>, Refused> {
        let stage = Stage::new(&self.workspace);
        let mut export =
            Export { stage, paths: Vec::new(), unstaged: Written::default(), stamp: None };
        let stamp = Stamp::of(reading, destination, self.writer);
        if let Some((earlier, paths)) = stamp.as_ref().and_then(Stamp::recall) {
            (*report, export.paths) =
                (earlier, paths.into_iter().map(|path| (path, false)).collect());
            export.stamp = stamp.filter(|_| self.merges).and_then(Stamp::renewed);
            return Ok(export);
        }

        let loaded = reading.load(Some(self.writer), Scrutiny::Read, report, log)?;
        if !self.sources.is_batch {
            reading.report_unused_options(loaded.reader, self.writer, log);
        }
        let folder_name = destination.folder_name();
        let cx =
            Context { folder_name: &folder_name, ..self.job.context(destination.main(), view) };
        let mut written = reading.export(loaded, self.writer, cx, log)?;
        reading.account(report);
        report.clips = std::mem::take(&mut written.clips);
        let paths = || written.files.iter().map(|file| &file.path).chain(&written.removed);
        let strays = paths()
            .filter(|path| *path != destination.main() && (path.is_empty() || !is_plain(path)));
        log.refuse_all(strays.map(|path| {
            OUTSIDE_ROOT.with(format!("{path:?} would lie outside the output's folder"))
        }))?;
        stamp.as_ref().filter(|_| !self.merges).inspect(|stamp| stamp.recognise_ours(&mut written));
        let backups = backups::plan(&written, destination, view, log);
        self.job.verdict(log)?;
        self.job.checkpoint(log)?;

        report.outputs = written.files.iter().map(|file| destination.shown(&file.path)).collect();
        report.removed = written.removed.iter().map(|path| destination.shown(path)).collect();
        report.bytes_out = written
            .files
            .iter()
            .flat_map(|file| &file.chunks)
            .map(|chunk| chunk.len() as u64)
            .sum();
        if let (Destination::Disk(folder), false) = (destination, self.job.settings.dry_run) {
            for backup in backups {
                let shown = folder.shown(&backup.copy);
                folder
                    .resolve(&backup.original)
                    .and_then(|from| {
                        export.stage.back_up(&from, folder.place(&backup.copy), &shown)
                    })
                    .map_err(|error| log.refuse(unwritable(&shown, &error)))?;
                report.backups.push(shown);
            }
        }
        export.stamp = stamp.map(|stamp| stamp.describing(reading, &written, report, log));
        self.stage(&written, destination, view, &mut export, report)
            .map_err(|problem| log.refuse(*problem))?;
        if matches!(destination, Destination::Memory { .. })
            || (self.merges && self.job.settings.dry_run)
        {
            export.unstaged = written;
        }
        Ok(export)
    }

    /// The main file goes after those it refers to, and before those it no longer refers to are
    /// removed.
    fn stage(
        &self,
        written: &Written,
        destination: &Destination<'_>,
        view: &View<'_>,
        export: &mut Export<'_>,
        report: &mut FileReport,
    ) -> Result<(), Box<Diagnostic>> {
        for file in written.files.iter().rev() {
            let shown = destination.shown(&file.path);
            let changes = match destination {
                Destination::Disk(folder) => self.stage_file(file, folder, &mut export.stage),
                Destination::Memory { .. } => {
                    view.read(&file.path).map(|old| old != Some(file.bytes()))
                }
            };
            let changes = changes.map_err(|error| unwritable(&shown, &error))?;
            report.unchanged.splice(..0, (!changes).then_some(shown));
            export.paths.push((file.path.clone(), changes));
        }
        // On Windows a name in another letter case would be the file just written.
        let is_written =
            |path: &str| written.files.iter().any(|file| file.path.eq_ignore_ascii_case(path));
        for path in written.removed.iter().filter(|path| !is_written(path)) {
            if let (Destination::Disk(folder), false) = (destination, self.job.settings.dry_run) {
                let place =
                    folder.resolve(path).map_err(|error| unwritable(folder.shown(path), &error))?;
                if place.is_file() {
                    export.stage.remove(folder.place(path), &folder.shown(path));
                }
            }
            export.paths.push((path.clone(), true));
        }
        Ok(())
    }

    /// Whether the file changes.
    fn stage_file(
        &self,
        file: &Output,
        folder: &Folder,
        stage: &mut Stage<'_>,
    ) -> io::Result<bool> {
        let (place, shown) = (folder.resolve(&file.path)?, folder.shown(&file.path));
        let effect = Effect::of_writing(&place, &file.chunks)?;
        let changes = effect != Effect::Nothing;
        if self.job.settings.dry_run {
            return Ok(changes);
        }
        stage.write(place, &shown, &file.chunks, effect).map(|()| changes)
    }

    fn finish<'c>(
        &'c self,
        index: usize,
        mut prepared: Prepared<'c>,
        ledger: &mut Ledger,
    ) -> FileReport {
        // If an earlier input has since changed a file that this one looked at, one thread would
        // have seen that.
        let is_outdated = |key: &String| {
            ledger.last_changed.get(key).is_some_and(|&by| by >= prepared.began_after)
        };
        if prepared.rests_on.iter().any(is_outdated) {
            prepared = self.prepare(index);
        }
        let Prepared { mut report, export, .. } = prepared;
        if let (Some(export), Ok(destination)) = (export, &self.destinations[index])
            && let Err(problem) = self.commit(index, export, destination, ledger, &mut report)
        {
            report.refuse(*problem);
        }
        self.finished.store(index + 1, Ordering::Release);
        report
    }

    fn commit(
        &self,
        index: usize,
        export: Export<'_>,
        destination: &Destination<'_>,
        ledger: &mut Ledger,
        report: &mut FileReport,
    ) -> Result<(), Box<Diagnostic>> {
        let settings = self.job.settings;
        // In a dry run the files of earlier inputs are not there to compare with.
        let is_unwritten = settings.dry_run && matches!(destination, Destination::Disk(_));
        let must_differ = !self.merges && !is_unwritten;
        for (path, _) in export.paths.iter().filter(|(_, changes)| *changes && must_differ) {
            if let Some(&owner) = ledger.owners.get(&destination.key(path)) {
                return Err(collision(
                    &destination.shown(path),
                    &self.sources.list[owner].label,
                    &report.input,
                )
                .into());
            }
        }
        export.stage.commit()?;
        for (path, changes) in export.paths {
            ledger
                .last_changed
                .extend((changes && must_differ).then(|| (destination.key(&path), index)));
            ledger.owners.entry(destination.key(&path)).or_insert(index);
        }
        let Written { files, removed, .. } = export.unstaged;
        if index + 1 < self.sources.list.len() {
            let mut overlay = self.overlay.write().unwrap_or_else(PoisonError::into_inner);
            overlay.extend(removed.into_iter().map(|path| (path, None)));
            overlay.extend(files.iter().map(|file| (file.path.clone(), Some(file.bytes()))));
        }
        if matches!(destination, Destination::Memory { .. }) {
            report.contents = files;
        }
        match export.stamp.filter(|_| !settings.dry_run) {
            Some(stamp) if self.merges => ledger.stamps.push(stamp),
            Some(stamp) => stamp.save(&self.workspace),
            None => {}
        }
        Ok(())
    }
}
