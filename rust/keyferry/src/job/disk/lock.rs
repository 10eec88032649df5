//! One writer at a time for each main file, across threads and processes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use fs4::{FileExt, TryLockError};
use same_file::Handle;

use super::journal::Journal;
use super::{Folder, Workspace};
use crate::diagnostic::Diagnostic;
use crate::format::CANCELLED;

/// The system's own waiting cannot be cancelled, so a waiting writer asks again after this long.
const PAUSE: Duration = Duration::from_millis(10);
/// Windows denies access to a file from its deletion until its last user has closed it.
const DENIALS_TO_OUTWAIT: usize = if cfg!(windows) { 50 } else { 0 };

/// The right to change an output and the files around it. The system takes it from a process that
/// is killed.
pub(crate) struct Lock {
    /// `None` where no file can be made. There, writing the export fails too, and says why.
    file: Option<File>,
    place: PathBuf,
    /// The file holds a journal that is not dealt with, and so must stay for the next writer.
    has_journal: bool,
}

impl Lock {
    /// Waits for any other writer, and then completes or undoes an export that was interrupted.
    pub(crate) fn acquire(
        folder: &Folder,
        workspace: &Workspace,
        cancelled: &AtomicBool,
    ) -> Result<Self, Box<Diagnostic>> {
        let place = folder.root().join(folder.lock_name());
        let mut had_holder = place.exists();
        let mut denials_left = DENIALS_TO_OUTWAIT;
        let file = loop {
            match try_acquire(&place, workspace) {
                Ok(Some(file)) => break Some(file),
                Ok(None) => had_holder = true,
                Err(error) if error.kind() == ErrorKind::PermissionDenied && denials_left > 0 => {
                    denials_left -= 1;
                }
                Err(_) => break None,
            }
            if cancelled.load(Ordering::Relaxed) {
                let message = "the job was cancelled while it waited for another export";
                return Err(CANCELLED.with(message).into());
            }
            thread::sleep(PAUSE);
        };
        let mut lock = Self { file, place, has_journal: false };
        if let Some(journal) = lock.read_journal() {
            lock.has_journal = true;
            journal.recover(folder)?;
            lock.clear_journal();
        }
        if lock.file.is_some() {
            workspace.sweep(folder, had_holder);
        }
        Ok(lock)
    }

    /// A journal that was cut short is none: nothing is renamed before it is whole.
    fn read_journal(&self) -> Option<Journal> {
        let mut bytes = Vec::new();
        self.file.as_ref()?.read_to_end(&mut bytes).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    pub(super) fn write_journal(&mut self, journal: &Journal) -> io::Result<()> {
        if self.has_journal {
            return Err(io::Error::other("an earlier export could not be taken back yet"));
        }
        let Some(mut file) = self.file.as_ref().filter(|_| !journal.changes.is_empty()) else {
            return Ok(());
        };
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(&serde_json::to_vec(journal)?)?;
        self.has_journal = true;
        Ok(())
    }

    pub(super) fn clear_journal(&mut self) {
        if let Some(file) = self.file.as_ref().filter(|_| self.has_journal) {
            // Should it stay, recovering from it a second time changes nothing.
            _ = file.set_len(0);
        }
        self.has_journal = false;
    }
}

/// `None` if another writer has the lock.
fn try_acquire(place: &Path, workspace: &Workspace) -> io::Result<Option<File>> {
    if place.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("a link or a folder has the lock's name"));
    }
    let open = |place: &Path| {
        File::options().read(true).write(true).create(true).truncate(false).open(place)
    };
    let file = workspace.create(place, open)?;
    match FileExt::try_lock(&file) {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        // Some network drives have no locks, and still need the journal.
        Err(TryLockError::Error(_)) => return Ok(Some(file)),
    }
    // The last writer removes the file before it lets go, so this one may have no name any more.
    let is_current = match (Handle::from_file(file.try_clone()?), Handle::from_path(place)) {
        (Ok(locked), Ok(named)) => locked == named,
        // Some drives cannot tell one file from another.
        _ => place.exists(),
    };
    Ok(is_current.then_some(file))
}

impl Drop for Lock {
    fn drop(&mut self) {
        let Some(file) = &self.file else { return };
        if !self.has_journal {
            _ = fs::remove_file(&self.place);
        }
        // Closing would not be enough if the host has forked meanwhile.
        _ = FileExt::unlock(file);
    }
}
