//! `--incremental`: a stamp beside each export says what it was made from.
//!
//! Stamps hold hashes of contents, since times change in every checkout and copy. Each export has a
//! file of its own, so that processes on several machines can share an output folder.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::destination::Destination;
use super::disk::{Folder, Lock, Transaction, Workspace, read_file};
use super::load::Reading;
use super::registry::Entry;
use super::{FileReport, Settings, Status};
use crate::diagnostic::Diagnostics;
use crate::files::Resolver;
use crate::format::Written;

const FOLDER: &str = ".keyferry";

/// The record of one export, and where it is kept.
pub(super) struct Stamp {
    folder: Folder,
    /// Relative to the output's root.
    path: String,
    record: Record,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// Of the program's version, the format, the settings and how the paths were spelled.
    recipe: u128,
    /// Every file that was looked for, with no hash if it was not there.
    inputs: Vec<(PathBuf, Option<u128>)>,
    /// Relative to the output's root.
    outputs: Vec<(String, Option<u128>)>,
    report: FileReport,
}

impl Stamp {
    /// An empty stamp, if the job is incremental and goes from disk to disk.
    pub(super) fn of(
        reading: &Reading<'_>,
        destination: &Destination<'_>,
        writer: &Entry,
    ) -> Option<Self> {
        let (Destination::Disk(folder), true) = (destination, reading.job.settings.incremental)
        else {
            return None;
        };
        let input = std::path::absolute(reading.input.file()?).ok()?;
        let mut settings = Settings {
            to: None,
            jobs: None,
            dry_run: false,
            pictures: false,
            ..reading.job.settings.clone()
        };
        settings.options.0.sort_keys();
        // A wildcard may have come to match more files, which no hash of the old ones shows.
        let added = reading.files_of_clips(&mut Diagnostics::default()).ok()?;
        let paths = (&reading.input.label, folder.shown(&folder.main), added);
        let recipe =
            serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), &writer.description, settings, paths))
                .ok()?;
        let name =
            xxh3_64(&[input.as_os_str().as_encoded_bytes(), folder.main.as_bytes()].join(&0));
        let record = Record { recipe: xxh3_128(&recipe), ..Record::default() };
        Some(Self { folder: folder.clone(), path: format!("{FOLDER}/{name:016x}.json"), record })
    }

    fn saved(&self) -> Option<Record> {
        serde_json::from_slice(&self.folder.read(&self.path).ok()??).ok()
    }

    fn hash_of_output(&self, path: &str) -> Option<u128> {
        Some(xxh3_128(&self.folder.read(path).ok()??))
    }

    /// The report and the files of the earlier export, if nothing that it was made from or that it
    /// made has changed.
    pub(super) fn recall(&self) -> Option<(FileReport, Vec<String>)> {
        let Record { recipe, inputs, outputs, report } = self.saved()?;
        let hash_of_input = |path: &Path| Some(xxh3_128(&read_file(path, None).ok()??));
        let is_fresh = recipe == self.record.recipe
            && inputs.iter().all(|(path, hash)| hash_of_input(path) == *hash)
            && outputs
                .iter()
                .all(|(path, hash)| hash.is_some() && self.hash_of_output(path) == *hash);
        let report =
            FileReport { status: Status::Skipped, unchanged: report.outputs.clone(), ..report };
        is_fresh.then(|| (report, outputs.into_iter().map(|(path, _)| path).collect()))
    }

    /// Marks the files that replace nothing but what the earlier export left, which not every
    /// format can tell.
    pub(super) fn recognise_ours(&self, written: &mut Written) {
        for (path, hash) in self.saved().into_iter().flat_map(|record| record.outputs) {
            let file = written.files.iter_mut().find(|file| file.path == path);
            let Some(file) = file.filter(|file| !file.replaces_ours) else { continue };
            if self.hash_of_output(&path) == hash {
                file.replaces_ours = true;
                written.displaced.retain(|displaced| displaced.path != path);
            }
        }
    }

    /// The saved stamp, to be saved again once other inputs have merged into its files.
    pub(super) fn renewed(self) -> Option<Self> {
        Some(Self { record: self.saved()?, ..self })
    }

    /// Filled in for an export that is about to be put in place.
    pub(super) fn describing(
        self,
        reading: &Reading<'_>,
        written: &Written,
        report: &FileReport,
        log: &Diagnostics,
    ) -> Self {
        // A file converted onto itself is up to date for as long as it stays what was written.
        let overwritten: Vec<PathBuf> =
            written.files.iter().map(|file| self.folder.place(&file.path)).collect();
        let inputs = reading.seen().into_iter().filter_map(|seen| Some((seen.place?, seen.hash)));
        let record = Record {
            inputs: inputs.filter(|(place, _)| !overwritten.contains(place)).collect(),
            outputs: written.files.iter().map(|file| (file.path.clone(), None)).collect(),
            report: FileReport {
                diagnostics: log.as_slice().to_vec(),
                removed: Vec::new(),
                backups: Vec::new(),
                ..report.clone()
            },
            ..self.record
        };
        Self { record, ..self }
    }

    /// Notes the outputs as they are now. A stamp that cannot be saved only costs time on the next
    /// run.
    pub(super) fn save(mut self, workspace: &Workspace, lock: &mut Option<Lock>) {
        let outputs =
            self.record.outputs.iter().map(|(path, _)| (path.clone(), self.hash_of_output(path)));
        self.record.outputs = outputs.collect();
        let (Ok(json), Some(lock)) = (serde_json::to_vec(&self.record), lock) else { return };
        let mut transaction = Transaction::new(&self.folder, workspace);
        if transaction.write(&self.path, &[Bytes::from(json)]).is_ok() {
            _ = transaction.commit(lock);
        }
    }
}
