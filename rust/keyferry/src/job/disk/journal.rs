//! What an export is about to change, written down first, so that any later run can finish it or
//! take it back.
//!
//! Each file's state is told by its content, never by how far the export had come. So a recovery
//! may itself be killed and repeated, and a file that the user has edited meanwhile stays.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::paths::{move_file, read_file, remove_file};
use super::transaction::unwritable;
use super::{Folder, is_plain};
use crate::diagnostic::Diagnostic;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Journal {
    /// In the order in which they are made.
    pub(super) changes: Vec<Change>,
}

/// One file, before and after.
#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    /// Relative to the root.
    pub(super) path: String,
    /// The hash of its content; `None` if there was no file.
    pub(super) old: Option<u128>,
    /// The same afterwards.
    pub(super) new: Option<u128>,
    /// The name in the root under which the old file is kept meanwhile.
    pub(super) kept: Option<String>,
}

pub(super) fn hash_of_file(place: &Path) -> io::Result<Option<u128>> {
    Ok(read_file(place, None)?.map(|bytes| xxh3_128(&bytes)))
}

impl Journal {
    /// Completes the export if only removals are left to do, and otherwise takes it back.
    pub(super) fn recover(&self, folder: &Folder) -> Result<(), Box<Diagnostic>> {
        let is_due = |change: &Change| {
            let now = change.place(folder).and_then(|place| hash_of_file(&place));
            now.is_ok_and(|now| now == change.old)
        };
        let (writes, removals): (Vec<&Change>, Vec<&Change>) =
            self.changes.iter().partition(|change| change.new.is_some());
        if writes.into_iter().any(is_due) {
            return self.undo(folder);
        }
        for change in removals.into_iter().filter(|change| is_due(change)) {
            let removed = change.place(folder).and_then(|place| remove_file(&place));
            removed.map_err(|error| change.stuck(folder, &error))?;
            folder.remove_empty_folders_around(&change.path);
        }
        Ok(())
    }

    pub(super) fn undo(&self, folder: &Folder) -> Result<(), Box<Diagnostic>> {
        for change in self.changes.iter().rev() {
            change.undo(folder).map_err(|error| change.stuck(folder, &error))?;
        }
        Ok(())
    }
}

impl Change {
    /// A journal comes from the disk, so its paths are trusted no more than any others.
    fn place(&self, folder: &Folder) -> io::Result<PathBuf> {
        let real = folder.resolve(&self.path)?;
        Ok(if self.new.is_some() { real } else { folder.place(&self.path) })
    }

    fn undo(&self, folder: &Folder) -> io::Result<()> {
        let Ok(place) = self.place(folder) else { return Ok(()) };
        if place.is_dir() || hash_of_file(&place)? != self.new {
            return Ok(());
        }
        let Some(kept) = &self.kept else {
            remove_file(&place)?;
            folder.remove_empty_folders_around(&self.path);
            return Ok(());
        };
        let is_ours =
            kept.starts_with(&folder.temporary_prefix()) && is_plain(kept) && !kept.contains('/');
        let kept = folder.root().join(kept);
        if is_ours && kept.symlink_metadata().is_ok() { move_file(&kept, &place) } else { Ok(()) }
    }

    fn stuck(&self, folder: &Folder, error: &io::Error) -> Box<Diagnostic> {
        let mut problem = unwritable(folder.shown(&self.path), error);
        problem.message += "; an unfinished export is put right by the next one that can write it";
        problem.into()
    }
}
