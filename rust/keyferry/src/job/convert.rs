//! `convert`: exports are prepared side by side, and put in place one by one in input order.
//!
//! A job holds one lock at a time, so that two jobs never wait for each other. Inputs that run
//! alone are prepared under it. The others take it only to be put in place, and are prepared again
//! if their destination has changed meanwhile.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::delivery::Delivery;
use super::destination::{
    Assumptions, Destination, MaybeDestination, Overlay, View, collision, refuse_namesakes,
    refuse_shared_files,
};
use super::disk::{Lock, Workspace, real_path};
use super::incremental::Stamp;
use super::inputs::{InputList, Origin, Search};
use super::load::{Purpose, Reading};
use super::registry::Entry;
use super::{FileReport, Input, Job, Report, Target, UsageError, locked};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::format::{Context, Memo, Written};

/// How often an export begins anew because a file that it rests on was saved meanwhile.
const MOST_REPEATS: usize = 3;

impl Job<'_> {
    /// Reads each input, applies the rules, and writes it to `target`. An input that fails does so
    /// alone, and changes nothing. If another job is writing the same output, this one waits.
    pub fn convert(&self, inputs: &[Input<'_>], target: Target<'_>) -> Result<Report, UsageError> {
        let output = if let Target::Path(path) = target { real_path(path).ok() } else { None };
        let search = Search { output: output.as_deref(), ..Search::default() };
        let inputs = self.find_inputs(inputs, search)?;
        let writer = self.writer_for(target, inputs.is_batch)?;
        self.check_settings(Some(writer))?;
        let merges = writer.description.main_file.is_some();
        let mut destinations = self.destinations(&inputs, target, writer);
        if merges {
            refuse_namesakes(&inputs.list, writer, &self.settings.options, &mut destinations)?;
        } else {
            refuse_shared_files(&inputs.list, &mut destinations);
        }
        if self.settings.plan_only {
            return Ok(plan(&inputs, destinations));
        }
        let conversion = Conversion {
            job: self,
            memo: (merges && inputs.list.len() > 1).then(Memo::default),
            lanes: if merges { 1 } else { self.lanes(&inputs.list) },
            inputs,
            writer,
            merges,
            destinations,
            overlay: Overlay::default(),
            lock: Mutex::default(),
            workspace: Workspace::default(),
            finished: AtomicUsize::new(0),
        };
        self.in_pool(|| Report::new(conversion.run()))
    }
}

/// The main output of each input, with nothing read.
fn plan(inputs: &InputList<'_>, destinations: Vec<MaybeDestination<'_>>) -> Report {
    let mut reports = Vec::new();
    for (input, destination) in inputs.list.iter().zip(destinations) {
        let mut report = FileReport::new(&input.label);
        match (&input.origin, destination) {
            (Origin::Nothing(problem), _) => report.refuse(problem.clone()),
            (_, Err(problem)) => report.refuse(*problem),
            (_, Ok(destination)) => report.outputs.push(destination.shown(destination.main())),
        }
        reports.push(report);
    }
    Report::new(reports)
}

struct Conversion<'a> {
    job: &'a Job<'a>,
    inputs: InputList<'a>,
    writer: &'a Entry,
    /// All inputs go into one folder, each seeing what the earlier ones wrote.
    merges: bool,
    /// How many inputs are prepared at once.
    lanes: usize,
    destinations: Vec<MaybeDestination<'a>>,
    overlay: Overlay,
    memo: Option<Memo>,
    /// It is dropped before the workspace, which removes folders that are left empty.
    lock: Mutex<Option<Lock>>,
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
    assumptions: Assumptions,
}

/// What finishing an input will do.
struct Export<'a> {
    delivery: Delivery<'a>,
    /// The files, where later inputs or the caller cannot find them on disk.
    in_memory: Written,
    stamp: Option<Stamp>,
}

/// What the inputs so far have done, by the keys of their files.
#[derive(Default)]
struct History {
    first_writer: HashMap<String, usize>,
    last_changer: HashMap<String, usize>,
    /// Stamps that must wait, since later inputs change the files they describe.
    stamps: Vec<Stamp>,
}

impl Conversion<'_> {
    fn run(&self) -> Vec<FileReport> {
        let mut history = History::default();
        let prepare = |index| self.prepare(index);
        let finish = |index, prepared| self.finish(index, prepared, &mut history);
        let reports = self.job.run_batch(self.inputs.list.len(), self.lanes, prepare, finish);
        for stamp in history.stamps {
            stamp.save(&self.workspace, &mut locked(&self.lock));
        }
        reports
    }

    fn hold_lock(&self, destination: &Destination<'_>) -> Result<(), Box<Diagnostic>> {
        let mut lock = locked(&self.lock);
        if lock.is_none() {
            *lock = self.job.lock(destination, &self.workspace)?;
        }
        Ok(())
    }

    fn prepare(&self, index: usize) -> Prepared<'_> {
        let began_after = self.finished.load(Ordering::Acquire);
        let mut assumptions = Assumptions::new();
        let mut reading = Reading::new(self.job, &self.inputs.list[index]);
        let folder = self.destinations[index].as_ref().ok().and_then(|it| it.folder());
        reading.output = folder.map(|folder| folder.place(&folder.main));
        let (report, export) = self.job.attempt(&reading.input.label, |report, log| {
            let destination = self.destinations[index]
                .as_ref()
                .map_err(|problem| log.refuse(Diagnostic::clone(problem)))?;
            if self.lanes == 1 {
                self.hold_lock(destination).map_err(|problem| log.refuse(*problem))?;
            }
            let view = View::new(destination, &self.overlay);
            let export = self.export(&reading, &view, report, log);
            assumptions = view.into_assumptions();
            export
        });
        Prepared { report, export, began_after, assumptions }
    }

    /// Everything up to the renames. No byte of the input outlives it: Windows cannot replace a
    /// file that is mapped.
    fn export<'c>(
        &'c self,
        reading: &Reading<'_>,
        view: &View<'c>,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Export<'c>, Refused> {
        let destination = view.destination;
        let cx = Context { memo: self.memo.as_ref(), ..self.job.context_at(view) };
        let stamp = Stamp::of(reading, destination, self.writer);
        if let Some((earlier, paths)) = stamp.as_ref().and_then(Stamp::recall) {
            *report = earlier;
            report.picture = self.job.picture_of_export(self.writer, &[], &report.clips, cx);
            paths.iter().for_each(|path| view.assume(path));
            let stamp = stamp.filter(|_| self.merges).and_then(Stamp::renewed);
            let delivery = Delivery::unchanged(paths);
            return Ok(Export { delivery, in_memory: Written::default(), stamp });
        }

        let loaded = reading.load(Some(self.writer), Purpose::Read, report, log)?;
        if !self.inputs.is_batch {
            reading.report_unused_options(loaded.reader, self.writer, log);
        }
        let written = reading.export(loaded, self.writer, cx, log);
        if written.is_err() {
            // How full the destination is may well be the reason.
            _ = report.take_inventory(self.writer, &cx, &mut Diagnostics::default());
        }
        let mut written = written?;
        reading.account(report);
        report.clips = std::mem::take(&mut written.clips);
        if let Some(stamp) = stamp.as_ref().filter(|_| !self.merges) {
            stamp.recognise_ours(&mut written);
        }
        let delivery = self.job.deliver(&written, view, &self.workspace, report, log)?;
        report.picture = self.job.picture_of_export(self.writer, &written.files, &report.clips, cx);
        let stamp = stamp.map(|stamp| stamp.describing(reading, &written, report, log));
        let stays_in_memory =
            destination.folder().is_none() || (self.merges && self.job.settings.dry_run);
        let in_memory = if stays_in_memory { written } else { Written::default() };
        Ok(Export { delivery, in_memory, stamp })
    }

    fn finish<'c>(
        &'c self,
        index: usize,
        mut prepared: Prepared<'c>,
        history: &mut History,
    ) -> FileReport {
        if let Ok(destination) = &self.destinations[index]
            && !prepared.assumptions.is_empty()
            && let Err(problem) = self.put_in_place(index, &mut prepared, destination, history)
        {
            prepared.report.refuse(*problem);
        }
        if !self.merges {
            *locked(&self.lock) = None;
        }
        self.finished.store(index + 1, Ordering::Release);
        prepared.report
    }

    fn put_in_place<'c>(
        &'c self,
        index: usize,
        prepared: &mut Prepared<'c>,
        destination: &Destination<'_>,
        history: &mut History,
    ) -> Result<(), Box<Diagnostic>> {
        self.hold_lock(destination)?;
        for repeats in 0.. {
            if prepared.is_current(destination, history) {
                break;
            }
            if repeats == MOST_REPEATS {
                return Err(destination.keeps_changing().into());
            }
            *prepared = self.prepare(index);
        }
        let Some(export) = prepared.export.take() else { return Ok(()) };
        self.commit(index, export, destination, history, &mut prepared.report)
    }

    fn commit(
        &self,
        index: usize,
        export: Export<'_>,
        destination: &Destination<'_>,
        history: &mut History,
        report: &mut FileReport,
    ) -> Result<(), Box<Diagnostic>> {
        let dry_run = self.job.settings.dry_run;
        // In a dry run the files of earlier inputs are not there to compare with.
        let is_unwritten = dry_run && destination.folder().is_some();
        let must_differ = !self.merges && !is_unwritten;
        let paths = export.delivery.paths.clone();
        for (path, _) in paths.iter().filter(|(_, changes)| *changes && must_differ) {
            if let Some(&first) = history.first_writer.get(&destination.key(path)) {
                let first = &self.inputs.list[first].label;
                return Err(collision(&destination.shown(path), first, &report.input).into());
            }
        }
        export.delivery.commit(&mut locked(&self.lock))?;
        for (path, changes) in paths {
            if changes && must_differ {
                history.last_changer.insert(destination.key(&path), index);
            }
            history.first_writer.entry(destination.key(&path)).or_insert(index);
        }
        let Written { files, removed, .. } = export.in_memory;
        if index + 1 < self.inputs.list.len() {
            let mut overlay = self.overlay.write().unwrap_or_else(PoisonError::into_inner);
            overlay.extend(removed.into_iter().map(|path| (path, None)));
            overlay.extend(files.iter().map(|file| (file.path.clone(), Some(file.bytes()))));
        }
        if destination.folder().is_none() {
            report.contents = files;
        }
        match export.stamp.filter(|_| !dry_run) {
            Some(stamp) if self.merges => history.stamps.push(stamp),
            Some(stamp) => stamp.save(&self.workspace, &mut locked(&self.lock)),
            None => {}
        }
        Ok(())
    }
}

impl Prepared<'_> {
    /// Whether it would come out the same now. An earlier input, another job or the user may have
    /// changed a file that it looked at.
    fn is_current(&self, destination: &Destination<'_>, history: &History) -> bool {
        let was_changed = |path: &String| {
            let changer = history.last_changer.get(&destination.key(path));
            changer.is_some_and(|&changer| changer >= self.began_after)
        };
        (history.last_changer.is_empty() || !self.assumptions.keys().any(was_changed))
            && destination.still_meets(&self.assumptions)
            && self.export.as_ref().is_none_or(|export| export.delivery.is_intact())
    }
}
