//! Where an export goes: on disk or in memory.

mod choosing;
mod collisions;
mod view;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(super) use self::collisions::{collision, refuse_namesakes, refuse_shared_files};
pub(super) use self::view::{Assumptions, Overlay, View};
use super::disk::{Fingerprint, Folder, real_path};
use super::{Target, UNWRITABLE_FILE};
use crate::diagnostic::Diagnostic;
use crate::files::Resolver;

/// Where an input goes, or why it cannot.
pub(super) type MaybeDestination<'a> = Result<Destination<'a>, Box<Diagnostic>>;

/// The main file of one export, within its root.
#[derive(Clone)]
pub(super) enum Destination<'a> {
    Disk(Folder),
    Memory { path: String, files: &'a dyn Resolver },
}

impl Destination<'_> {
    pub(super) fn main(&self) -> &str {
        match self {
            Self::Disk(folder) => &folder.main,
            Self::Memory { path, .. } => path,
        }
    }

    /// A path as the report gives it.
    pub(super) fn shown(&self, path: &str) -> String {
        match self {
            Self::Disk(folder) => folder.shown(path),
            Self::Memory { .. } => path.to_owned(),
        }
    }

    /// The same for two paths if they are one file on some system.
    pub(super) fn key(&self, path: &str) -> String {
        match self {
            Self::Disk(folder) => key_of(&folder.place(path)),
            Self::Memory { .. } => path.to_lowercase(),
        }
    }

    /// `None` in memory.
    pub(super) fn folder(&self) -> Option<&Folder> {
        if let Self::Disk(folder) = self { Some(folder) } else { None }
    }

    /// Whether each file on disk is still as an export found it.
    pub(super) fn still_meets(&self, assumptions: &Assumptions) -> bool {
        assumptions.iter().all(|(path, found)| self.fingerprint(path) == *found)
    }

    pub(super) fn keeps_changing(&self) -> Diagnostic {
        let main = self.shown(self.main());
        UNWRITABLE_FILE
            .with(format!("another program is changing {main}, or a file that belongs to it"))
            .help("try again when it has finished")
    }

    fn fingerprint(&self, path: &str) -> Option<Fingerprint> {
        self.folder()?.fingerprint(path)
    }

    fn files(&self) -> &dyn Resolver {
        match self {
            Self::Disk(folder) => folder,
            Self::Memory { files, .. } => *files,
        }
    }
}

fn key_of(place: &Path) -> String {
    place.to_string_lossy().to_lowercase()
}

impl<'a> Target<'a> {
    pub(super) fn path(self) -> &'a Path {
        match self {
            Self::Path(path) => path,
            Self::Memory { path, .. } => Path::new(path),
        }
    }
}

/// Real paths of folders, each looked up once.
#[derive(Default)]
struct RealFolders(HashMap<PathBuf, Option<PathBuf>>);

impl RealFolders {
    fn of(&mut self, folder: &Path) -> Option<PathBuf> {
        self.0.entry(folder.to_owned()).or_insert_with(|| real_path(folder).ok()).clone()
    }
}
