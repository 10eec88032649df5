//! The temporary files and the new folders of one job.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Folder, TEMPORARY};
use crate::job::locked;

/// Names temporary files and makes folders. Dropping it removes those that were left empty.
pub(crate) struct Workspace {
    /// Tells this job's temporary files from those of any other.
    token: String,
    count: AtomicU64,
    made: Mutex<BTreeSet<PathBuf>>,
    /// By root, the temporary files of other jobs that were there when this one first looked.
    leftovers: Mutex<HashMap<PathBuf, Vec<String>>>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            token: format!("{:016x}", RandomState::new().hash_one(std::process::id())),
            count: AtomicU64::new(0),
            made: Mutex::default(),
            leftovers: Mutex::default(),
        }
    }
}

impl Workspace {
    /// A new name in the root, for a temporary file of the export to `folder`.
    pub(super) fn temporary_name(&self, folder: &Folder) -> String {
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        format!("{}{}-{number}", folder.temporary_prefix(), self.token)
    }

    /// Opens a file at `place`, making its folder if need be.
    pub(super) fn create(
        &self,
        place: &Path,
        open: impl Fn(&Path) -> io::Result<File>,
    ) -> io::Result<File> {
        // Another job may take an empty folder away again, if it made it and then failed.
        for _ in 0..8 {
            match open(place) {
                Err(error) if error.kind() == ErrorKind::NotFound => self.make_folder_of(place)?,
                opened => return opened,
            }
        }
        open(place)
    }

    pub(super) fn make_folder_of(&self, place: &Path) -> io::Result<()> {
        let folder = place.parent().unwrap_or(place);
        let missing: Vec<&Path> = folder.ancestors().take_while(|up| !up.exists()).collect();
        if missing.is_empty() {
            return Ok(());
        }
        locked(&self.made).extend(missing.into_iter().map(Path::to_owned));
        fs::create_dir_all(folder)
    }

    /// Removes what killed jobs left for the main file of `folder`, whose lock the caller holds.
    /// The root is listed once for all the exports of a batch, unless there is news.
    pub(super) fn sweep(&self, folder: &Folder, look_again: bool) {
        let mut leftovers = locked(&self.leftovers);
        if look_again {
            leftovers.remove(folder.root());
        }
        let names = leftovers.entry(folder.root().to_owned()).or_insert_with(|| {
            let entries = fs::read_dir(folder.root()).into_iter().flatten().flatten();
            entries
                .filter_map(|entry| entry.file_name().into_string().ok())
                .filter(|name| name.starts_with(TEMPORARY) && !name.contains(&self.token))
                .collect()
        });
        let prefix = folder.temporary_prefix();
        for name in names.extract_if(.., |name| name.starts_with(&prefix)) {
            if name != folder.lock_name() {
                _ = fs::remove_file(folder.root().join(name));
            }
        }
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // The deepest go first, and only if they are empty.
        for folder in locked(&self.made).iter().rev() {
            _ = fs::remove_dir(folder);
        }
    }
}
