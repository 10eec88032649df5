//! From what a format has written to changes that are ready to be made at its destination.

use std::io;

use super::destination::{Destination, View};
use super::disk::{FileChange, Lock, Transaction, Workspace, is_plain, unwritable};
use super::{FileReport, Job, backups};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::files::{OUTSIDE_ROOT, Resolver};
use crate::format::{Output, Written};

/// The changes of one export or removal. Dropping it leaves the destination as it was.
#[derive(Default)]
pub(super) struct Delivery<'a> {
    /// `None` in memory, and in a dry run.
    transaction: Option<Transaction<'a>>,
    /// Each file that is written or removed, and whether that changes it.
    pub(super) paths: Vec<(String, bool)>,
}

impl Job<'_> {
    /// Waits until no one else is writing to `destination`. `None` if this job will not write
    /// there either.
    pub(super) fn lock(
        &self,
        destination: &Destination<'_>,
        workspace: &Workspace,
    ) -> Result<Option<Lock>, Box<Diagnostic>> {
        let folder = destination.folder().filter(|_| !self.settings.dry_run);
        folder.map(|folder| Lock::acquire(folder, workspace, self.cancelled)).transpose()
    }

    /// Does everything up to the renames, and enters the files in the report.
    pub(super) fn deliver<'a>(
        &self,
        written: &Written,
        view: &View<'a>,
        workspace: &'a Workspace,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Delivery<'a>, Refused> {
        let destination = view.destination;
        let paths = || written.files.iter().map(|file| &file.path).chain(&written.removed);
        let is_beside = |path: &str| destination.folder().is_some_and(|it| it.is_beside_root(path));
        let is_stray = |path: &&String| {
            *path != destination.main() && !is_beside(path) && (path.is_empty() || !is_plain(path))
        };
        log.refuse_all(paths().filter(is_stray).map(|path| {
            OUTSIDE_ROOT.with(format!("{path:?} would lie outside the output's folder"))
        }))?;
        paths().for_each(|path| view.assume(path));
        self.stop_on_findings(log)?;
        self.checkpoint(log)?;

        let folder = destination.folder().filter(|_| !self.settings.dry_run);
        let transaction = folder.map(|folder| Transaction::new(folder, workspace));
        let mut delivery = Delivery { transaction, paths: Vec::new() };
        let failure = |path: &str, error: io::Error| unwritable(destination.shown(path), &error);
        // The main file goes after those it refers to, and before those it no longer refers to are
        // removed.
        for file in written.files.iter().rev() {
            let changes = delivery.write(file, view);
            let changes = changes.map_err(|error| log.refuse(failure(&file.path, error)))?;
            if !changes {
                report.unchanged.insert(0, destination.shown(&file.path));
            }
            delivery.paths.push((file.path.clone(), changes));
        }
        // On Windows a name in another letter case would be the file just written.
        let is_written =
            |path: &str| written.files.iter().any(|file| file.path.eq_ignore_ascii_case(path));
        for path in written.removed.iter().filter(|path| !is_written(path)) {
            if let Some(transaction) = &mut delivery.transaction {
                transaction.remove(path).map_err(|error| log.refuse(failure(path, error)))?;
            }
            delivery.paths.push((path.clone(), true));
        }
        // This comes last, so that an export which cannot be written tells of no copy.
        let backups = backups::plan(written, destination, view, log);
        self.stop_on_findings(log)?;
        if let Some(transaction) = &mut delivery.transaction {
            for backup in &backups {
                view.assume(&backup.copy);
                let copied = transaction.back_up(&backup.original, &backup.copy);
                copied.map_err(|error| log.refuse(failure(&backup.copy, error)))?;
                report.backups.push(destination.shown(&backup.copy));
            }
        }
        report.outputs = written.files.iter().map(|file| destination.shown(&file.path)).collect();
        report.removed = written.removed.iter().map(|path| destination.shown(path)).collect();
        let chunks = written.files.iter().flat_map(|file| &file.chunks);
        report.bytes_out = chunks.map(|chunk| chunk.len() as u64).sum();
        Ok(delivery)
    }
}

impl Delivery<'_> {
    /// That of files which are right already.
    pub(super) fn unchanged(paths: Vec<String>) -> Self {
        Self { transaction: None, paths: paths.into_iter().map(|path| (path, false)).collect() }
    }

    /// Returns whether the file changes.
    fn write(&mut self, file: &Output, view: &View<'_>) -> io::Result<bool> {
        match (&mut self.transaction, view.destination.folder()) {
            (Some(transaction), _) => transaction.write(&file.path, &file.chunks),
            (None, Some(folder)) => {
                let change = FileChange::of_writing(&folder.resolve(&file.path)?, &file.chunks)?;
                Ok(change != FileChange::Nothing)
            }
            (None, None) => Ok(view.read(&file.path)? != Some(file.bytes())),
        }
    }

    pub(super) fn is_intact(&self) -> bool {
        self.transaction.as_ref().is_none_or(Transaction::is_intact)
    }

    /// `lock` is what [`Job::lock`] gave for the destination.
    pub(super) fn commit(self, lock: &mut Option<Lock>) -> Result<(), Box<Diagnostic>> {
        let Some(transaction) = self.transaction else { return Ok(()) };
        transaction.commit(lock.as_mut().expect("a job that writes to the disk has taken the lock"))
    }
}
