//! All or nothing: an export is written beside its place, then renamed into it, and taken back if a
//! rename fails.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tempfile::{NamedTempFile, TempPath};
use xxhash_rust::xxh3::xxh3_64;

use super::destination::unwritable;
use super::folder::is_absent;
use crate::diagnostic::Diagnostic;

/// Random characters that end the name of a staged file.
const RANDOM_CHARACTERS: usize = 6;

/// The folders that one job writes in. Dropping it tidies them.
#[derive(Default)]
pub(super) struct Workspace {
    /// Folders that the job made.
    made: Mutex<BTreeSet<PathBuf>>,
    /// By folder, how the names of the job's staged files begin.
    prefixes: Mutex<BTreeMap<PathBuf, BTreeSet<String>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workspace {
    /// Notes that `place` belongs to this job, and says how the names of its staged files begin.
    fn claim<'p>(&self, place: &'p Path) -> (&'p Path, String) {
        let (folder, name) =
            (place.parent().unwrap_or(place), place.file_name().unwrap_or_default());
        let prefix = format!(".keyferry-{:016x}-", xxh3_64(name.as_encoded_bytes()));
        locked(&self.prefixes).entry(folder.to_owned()).or_default().insert(prefix.clone());
        (folder, prefix)
    }

    /// Makes something under a temporary name beside `place`.
    fn beside<T>(
        &self,
        place: &Path,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<NamedTempFile<T>> {
        let (folder, prefix) = self.claim(place);
        let missing: Vec<PathBuf> =
            folder.ancestors().take_while(|up| !up.exists()).map(Path::to_owned).collect();
        if !missing.is_empty() {
            locked(&self.made).extend(missing);
            fs::create_dir_all(folder)?;
        }
        tempfile::Builder::new().prefix(&prefix).rand_bytes(RANDOM_CHARACTERS).make_in(folder, make)
    }

    fn write_beside(
        &self,
        place: &Path,
        chunks: &[Bytes],
        permissions: Option<Permissions>,
    ) -> io::Result<TempPath> {
        let (file, path) = self.beside(place, |path| File::create_new(path))?.into_parts();
        let mut writer = BufWriter::new(&file);
        chunks.iter().try_for_each(|chunk| writer.write_all(chunk))?;
        writer.flush()?;
        permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
        Ok(path)
    }

    fn copy_beside(&self, place: &Path) -> io::Result<TempPath> {
        let (mut file, path) = self.beside(place, |path| File::create_new(path))?.into_parts();
        let mut original = File::open(place)?;
        io::copy(&mut original, &mut file)?;
        file.set_permissions(original.metadata()?.permissions())?;
        // It is about to be the only copy of someone's work.
        file.sync_all()?;
        Ok(path)
    }

    /// A second name for the file at `place`, or a copy of it where the disk has no links.
    fn keep(&self, place: &Path) -> io::Result<TempPath> {
        let linked = self.beside(place, |path| fs::hard_link(place, path));
        linked.map(NamedTempFile::into_temp_path).or_else(|_| self.copy_beside(place))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // Our own staged files are gone by now. Any that are left for the same outputs are those of
        // a killed run.
        for (folder, prefixes) in &*locked(&self.prefixes) {
            let is_stale = |name: &OsStr| {
                let prefix = name
                    .to_str()
                    .and_then(|name| name.get(..name.len().checked_sub(RANDOM_CHARACTERS)?));
                prefix.is_some_and(|prefix| prefixes.contains(prefix))
            };
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries
                .filter(|entry| is_stale(&entry.file_name()))
                .for_each(|entry| _ = fs::remove_file(entry.path()));
        }
        // Deepest first; only those that failed exports left empty will go.
        locked(&self.made).iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

/// What writing a file would do to the one in its place.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Creates,
    Replaces(Permissions),
    Nothing,
}

impl Effect {
    /// Fails if the place cannot be written.
    pub(super) fn of_writing(place: &Path, chunks: &[Bytes]) -> io::Result<Self> {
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
        if found.len() == chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>()
            && starts_with(place, chunks)?
        {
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
    let (mut file, mut buffer) = (BufReader::new(File::open(place)?), Vec::new());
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
pub(super) struct Stage<'a> {
    workspace: &'a Workspace,
    steps: Vec<Step>,
}

struct Step {
    place: PathBuf,
    shown: String,
    /// `None` removes the file.
    new: Option<TempPath>,
    existed: bool,
}

impl<'a> Stage<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, steps: Vec::new() }
    }

    pub(super) fn write(
        &mut self,
        place: PathBuf,
        shown: &str,
        chunks: &[Bytes],
        effect: Effect,
    ) -> io::Result<()> {
        let permissions = match effect {
            Effect::Creates => None,
            Effect::Replaces(permissions) => Some(permissions),
            Effect::Nothing => {
                self.workspace.claim(&place);
                return Ok(());
            }
        };
        let existed = permissions.is_some();
        let new = Some(self.workspace.write_beside(&place, chunks, permissions)?);
        self.steps.push(Step { place, shown: shown.to_owned(), new, existed });
        Ok(())
    }

    /// Copies the file at `place` to `backup`, which does not exist.
    pub(super) fn back_up(&mut self, place: &Path, backup: PathBuf, shown: &str) -> io::Result<()> {
        let new = Some(self.workspace.copy_beside(place)?);
        self.steps.push(Step { place: backup, shown: shown.to_owned(), new, existed: false });
        Ok(())
    }

    pub(super) fn remove(&mut self, place: PathBuf, shown: &str) {
        self.steps.push(Step { place, shown: shown.to_owned(), new: None, existed: true });
    }

    /// Makes the changes in the order they were staged, or none of them.
    pub(super) fn commit(self) -> Result<(), Box<Diagnostic>> {
        let count = self.steps.len();
        let mut done: Vec<(PathBuf, Option<TempPath>)> = Vec::new();
        for Step { place, shown, new, existed } in self.steps {
            // Nothing can fail after the last step, so it needs no way back.
            let old = (existed && done.len() + 1 < count)
                .then(|| self.workspace.keep(&place))
                .transpose();
            let changed = old.and_then(|old| match new {
                Some(new) => new.persist(&place).map(|()| old).map_err(|failure| failure.error),
                None => fs::remove_file(&place).map(|()| old),
            });
            match changed {
                Ok(old) => done.push((place, old)),
                Err(error) => {
                    done.into_iter().rev().for_each(|(place, old)| take_back(&place, old));
                    return Err(unwritable(shown, &error)
                        .help("if the game or an editor has it open, close that")
                        .into());
                }
            }
        }
        Ok(())
    }
}

fn take_back(place: &Path, old: Option<TempPath>) {
    match old {
        Some(old) => _ = old.persist(place),
        None => _ = fs::remove_file(place),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_that_fails_takes_back_the_earlier_ones() {
        let folder = tempfile::tempdir().unwrap();
        let place = |name: &str| folder.path().join(name);
        fs::write(place("changed"), "old").unwrap();
        fs::write(place("removed"), "old").unwrap();
        let workspace = Workspace::default();
        let mut stage = Stage::new(&workspace);
        stage.remove(place("removed"), "removed");
        for name in ["changed", "deep/er/new", "blocked"] {
            let content = [Bytes::from("new")];
            stage
                .write(
                    place(name),
                    name,
                    &content,
                    Effect::of_writing(&place(name), &content).unwrap(),
                )
                .unwrap();
        }
        fs::create_dir(place("blocked")).unwrap();

        assert!(stage.commit().unwrap_err().message.starts_with("blocked cannot be written"));
        drop(workspace);
        let mut left: Vec<_> =
            fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["blocked", "changed", "removed"]);
        assert_eq!(
            ["changed", "removed"].map(|name| fs::read_to_string(place(name)).unwrap()),
            ["old", "old"]
        );
    }
}
