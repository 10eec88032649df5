//! All or nothing: an export is written under temporary names, renamed into place, and taken back
//! if a rename fails.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::journal::{Change, Journal, hash_of_file};
use super::paths::{is_absent, is_in_use, move_file, remove_file};
use super::{Folder, Lock, Workspace};
use crate::diagnostic::Diagnostic;
use crate::job::UNWRITABLE_FILE;

pub(crate) fn unwritable(path: impl AsRef<Path>, cause: &io::Error) -> Diagnostic {
    let path = path.as_ref().display();
    if is_in_use(cause) {
        let message = format!("{path} cannot be written: it is open in another program");
        return UNWRITABLE_FILE
            .with(message)
            .help("close the game or the editor that has it open, and export again");
    }
    let problem = UNWRITABLE_FILE.with(format!("{path} cannot be written: {cause}"));
    // This is all that Windows says when a rename would replace an open file.
    if cfg!(windows) && cause.kind() == io::ErrorKind::PermissionDenied {
        return problem.help("if the game or an editor has it open, close that and export again");
    }
    problem
}

/// What writing a file would do to the one in its place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FileChange {
    Creates,
    Replaces(Permissions),
    Nothing,
}

impl FileChange {
    /// Fails if the place cannot be written.
    pub(crate) fn of_writing(place: &Path, chunks: &[Bytes]) -> io::Result<Self> {
        let found = match fs::metadata(place) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                return Err(io::Error::other("a file stands where one of its folders should be"));
            }
            Err(error) if is_absent(&error) => return Ok(Self::Creates),
            found => found?,
        };
        if !found.is_file() {
            return Err(io::Error::other("a folder or a device has that name"));
        }
        let length: u64 = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        if found.len() == length && starts_with(place, chunks)? {
            return Ok(Self::Nothing);
        }
        // A rename would replace it regardless.
        if found.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        Ok(Self::Replaces(found.permissions()))
    }
}

fn starts_with(place: &Path, chunks: &[Bytes]) -> io::Result<bool> {
    const PIECE: usize = 1 << 16;
    let mut file = BufReader::new(File::open(place)?);
    let mut buffer = Vec::new();
    for piece in chunks.iter().flat_map(|chunk| chunk.chunks(PIECE)) {
        buffer.resize(piece.len(), 0);
        file.read_exact(&mut buffer)?;
        if buffer != piece {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The changes of one export, ready to be made. Dropping it leaves the disk as it was.
pub(crate) struct Transaction<'a> {
    folder: &'a Folder,
    workspace: &'a Workspace,
    /// These are made first, and no recovery takes them back.
    backups: Vec<Step>,
    steps: Vec<Step>,
    temporaries: Vec<PathBuf>,
}

struct Step {
    /// Relative to the root.
    path: String,
    place: PathBuf,
    /// The temporary file that goes there; `None` removes the file.
    new: Option<PathBuf>,
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(folder: &'a Folder, workspace: &'a Workspace) -> Self {
        Self { folder, workspace, backups: Vec::new(), steps: Vec::new(), temporaries: Vec::new() }
    }

    /// Returns whether this changes the file.
    pub(crate) fn write(&mut self, path: &str, chunks: &[Bytes]) -> io::Result<bool> {
        let place = self.folder.resolve(path)?;
        let change = FileChange::of_writing(&place, chunks)?;
        if change == FileChange::Nothing {
            return Ok(false);
        }
        let (file, temporary) = self.create()?;
        let mut writer = BufWriter::new(&file);
        chunks.iter().try_for_each(|chunk| writer.write_all(chunk))?;
        writer.flush()?;
        if let FileChange::Replaces(permissions) = change {
            file.set_permissions(permissions)?;
        }
        self.steps.push(Step { path: path.to_owned(), place, new: Some(temporary) });
        Ok(true)
    }

    /// Copies the file at `path` to `copy`, which does not exist.
    pub(crate) fn back_up(&mut self, path: &str, copy: &str) -> io::Result<()> {
        let new = Some(self.copy(&self.folder.resolve(path)?)?);
        self.backups.push(Step { path: copy.to_owned(), place: self.folder.place(copy), new });
        Ok(())
    }

    /// Removes a file if it is there. Of a link, only the link goes.
    pub(crate) fn remove(&mut self, path: &str) -> io::Result<()> {
        if self.folder.resolve(path)?.is_file() {
            let place = self.folder.place(path);
            self.steps.push(Step { path: path.to_owned(), place, new: None });
        }
        Ok(())
    }

    /// Whether its files are all still there. Until it has the lock, another writer may take them
    /// for those of a killed job.
    pub(crate) fn is_intact(&self) -> bool {
        self.temporaries.iter().all(|temporary| temporary.exists())
    }

    /// Makes the changes in the order they were given, or none of them.
    pub(crate) fn commit(mut self, lock: &mut Lock) -> Result<(), Box<Diagnostic>> {
        // One rename needs no way back.
        let journal = if self.steps.len() > 1 { self.journal()? } else { Journal::default() };
        let main = self.folder.shown(&self.folder.main);
        lock.write_journal(&journal).map_err(|error| unwritable(main, &error))?;
        let outcome = self.backups.iter().chain(&self.steps).try_for_each(|step| self.take(step));
        if let Err(problem) = outcome {
            if let Err(stuck) = journal.undo(self.folder) {
                // The journal and the old files stay, for the next export to finish the undoing.
                self.temporaries.clear();
                return Err(stuck);
            }
            self.backups.iter().for_each(|backup| _ = fs::remove_file(&backup.place));
            lock.clear_journal();
            return Err(problem);
        }
        lock.clear_journal();
        for removal in self.steps.iter().filter(|step| step.new.is_none()) {
            self.folder.remove_empty_folders_around(&removal.path);
        }
        Ok(())
    }

    /// Keeps each file that is about to change, and says what will become of it.
    fn journal(&mut self) -> Result<Journal, Box<Diagnostic>> {
        let steps = std::mem::take(&mut self.steps);
        let mut journal = Journal::default();
        for step in &steps {
            let shown = self.folder.shown(&step.path);
            journal.changes.push(self.change(step).map_err(|error| unwritable(shown, &error))?);
        }
        self.steps = steps;
        Ok(journal)
    }

    fn change(&mut self, step: &Step) -> io::Result<Change> {
        let old = hash_of_file(&step.place)?;
        let new = step.new.as_deref().map(hash_of_file).transpose()?.flatten();
        let kept = old.map(|_| self.keep(&step.place)).transpose()?;
        Ok(Change { path: step.path.clone(), old, new, kept: kept.as_deref().map(super::name_of) })
    }

    fn take(&self, step: &Step) -> Result<(), Box<Diagnostic>> {
        let done = match &step.new {
            Some(new) => self
                .workspace
                .make_folder_of(&step.place)
                .and_then(|()| move_file(new, &step.place)),
            None => remove_file(&step.place),
        };
        done.map_err(|error| unwritable(self.folder.shown(&step.path), &error).into())
    }

    fn temporary(&mut self) -> PathBuf {
        let place = self.folder.root().join(self.workspace.temporary_name(self.folder));
        self.temporaries.push(place.clone());
        place
    }

    fn create(&mut self) -> io::Result<(File, PathBuf)> {
        let place = self.temporary();
        Ok((self.workspace.create(&place, |place| File::create_new(place))?, place))
    }

    fn copy(&mut self, place: &Path) -> io::Result<PathBuf> {
        let mut original = File::open(place)?;
        let (mut file, temporary) = self.create()?;
        io::copy(&mut original, &mut file)?;
        file.set_permissions(original.metadata()?.permissions())?;
        // It is about to be the only copy of someone's work.
        file.sync_all()?;
        Ok(temporary)
    }

    /// A second name for the file at `place`, or else a copy of it.
    fn keep(&mut self, place: &Path) -> io::Result<PathBuf> {
        // On Windows, no name of a file can be removed while a game holds it open by another.
        if cfg!(windows) {
            return self.copy(place);
        }
        let link = self.temporary();
        fs::hard_link(place, &link).map(|()| link).or_else(|_| self.copy(place))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.temporaries.iter().for_each(|temporary| _ = fs::remove_file(temporary));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;

    #[test]
    fn a_rename_that_fails_takes_back_the_earlier_ones() {
        let root = tempfile::tempdir().unwrap();
        let place = |name: &str| root.path().join(name);
        fs::write(place("changed"), "old").unwrap();
        fs::write(place("removed"), "old").unwrap();
        let folder = Folder::around(&place("blocked"), true).unwrap();
        let workspace = Workspace::default();
        let mut lock = Lock::acquire(&folder, &workspace, &AtomicBool::new(false)).unwrap();
        let mut transaction = Transaction::new(&folder, &workspace);
        transaction.back_up("changed", "changed.bak").unwrap();
        transaction.remove("removed").unwrap();
        for name in ["changed", "deep/er/new", "blocked"] {
            transaction.write(name, &[Bytes::from("new")]).unwrap();
        }
        fs::create_dir(place("blocked")).unwrap();

        let problem = transaction.commit(&mut lock).unwrap_err();
        assert!(problem.message.contains("blocked cannot be written"));
        drop(lock);
        let entries = fs::read_dir(&root).unwrap();
        let mut left: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["blocked", "changed", "removed"]);
        let contents = ["changed", "removed"].map(|name| fs::read_to_string(place(name)).unwrap());
        assert_eq!(contents, ["old", "old"]);
    }
}
