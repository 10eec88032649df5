//! The disk as formats see it: one root, which no path and no link can leave.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::{TEMPORARY, name_of, read_file, real_path};
use crate::files::{self, Resolver};
use crate::format::Description;
use crate::job::MapFile;

/// Tells a file from the same one saved again, without reading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fingerprint {
    length: u64,
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
}

/// The root around a main file. It need not exist yet.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    /// Absolute and free of links.
    root: PathBuf,
    /// The root as the user would spell it.
    shown: PathBuf,
    /// Links must end in here: the root, or a folder around it.
    fence: PathBuf,
    /// The main file, relative to the root.
    pub(crate) main: String,
    /// Where the main file is. Its name may be no Unicode, and so differ from `main`.
    main_place: PathBuf,
    /// The real names of the folder that holds it, even if the user wrote `.`, and of the one
    /// above.
    pub(crate) names: [String; 2],
    /// The user named the main file, so it may be a link to anywhere.
    trusts_main: bool,
    map_file: Option<MapFile>,
    /// The files above the root that may be used all the same, while it is a format's named root.
    beside_root: Option<&'static [&'static str]>,
}

impl Folder {
    /// The folder that holds `file`.
    pub(crate) fn around(file: &Path, trusts_main: bool) -> io::Result<Self> {
        let (shown, name) =
            (file.parent().unwrap_or(file).to_owned(), file.file_name().unwrap_or_default());
        let root = real_path(&shown)?;
        let (main, main_place) = (name.to_string_lossy().into_owned(), root.join(name));
        Ok(Self {
            names: [name_of(&root), root.parent().map(name_of).unwrap_or_default()],
            fence: root.clone(),
            root,
            shown,
            main,
            main_place,
            trusts_main,
            map_file: None,
            beside_root: None,
        })
    }

    pub(crate) fn mapped_with(self, map_file: Option<MapFile>) -> Self {
        Self { map_file, ..self }
    }

    /// Moves the root up to the nearest folder that has one of the format's names for it, if there
    /// is one.
    pub(crate) fn rise_to_named(&mut self, format: &Description) {
        let names = &format.root_folders;
        let root_at = |folder: &Path, name: &String| {
            let mut root = None;
            for (part, folder) in name.rsplit('/').zip(folder.ancestors()) {
                root =
                    Some(part.eq_ignore_ascii_case(&name_of(folder)).then(|| folder.to_owned())?);
            }
            root
        };
        let named = |folder: &Path| names.iter().find_map(|name| root_at(folder, name));
        if let Some(root) = self.root.ancestors().find_map(named) {
            self.rise_to(&root);
            self.beside_root = Some(format.beside_root);
        }
    }

    /// Moves the root up to `wider`, a real path, if that lies around it.
    pub(crate) fn rise_to(&mut self, wider: &Path) {
        while self.root != wider && self.root.starts_with(wider) {
            self.main = format!("{}/{}", name_of(&self.root), self.main);
            let spelled_alike =
                self.shown.file_name() == self.root.file_name() && !self.shown.is_symlink();
            self.root.pop();
            self.beside_root = None;
            if spelled_alike { _ = self.shown.pop() } else { self.shown.push("..") }
        }
        self.allow_links_into(wider);
    }

    /// Lets links lead anywhere in `wider`, a real path, if that lies around the root.
    pub(crate) fn allow_links_into(&mut self, wider: &Path) {
        if self.fence.starts_with(wider) {
            self.fence = wider.to_owned();
        }
    }

    /// The names of the folder above the root and of the root, if the format has named the root.
    pub(crate) fn named_root(&self) -> Option<(&str, &str)> {
        let mut names = self.root.iter().rev().map(|name| name.to_str().unwrap_or_default());
        let (root, above) = names.next().zip(names.next())?;
        self.beside_root.map(|_| (above, root))
    }

    /// Whether `path` is one of the format's files above its named root.
    pub(crate) fn is_beside_root(&self, path: &str) -> bool {
        self.beside_root.is_some_and(|paths| paths.contains(&path))
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// How the names begin of the lock and the temporary files for this main file.
    pub(super) fn temporary_prefix(&self) -> String {
        format!("{TEMPORARY}{:016x}-", xxh3_64(self.main.to_lowercase().as_bytes()))
    }

    pub(super) fn lock_name(&self) -> String {
        self.temporary_prefix() + "lock"
    }

    /// `None` if no file is there.
    pub(crate) fn fingerprint(&self, path: &str) -> Option<Fingerprint> {
        let found = fs::metadata(self.place(path)).ok().filter(fs::Metadata::is_file)?;
        let (modified, created) = (found.modified().ok(), found.created().ok());
        Some(Fingerprint { length: found.len(), modified, created })
    }

    /// Removes the folders below the root that the removal of the file at `path` has left empty.
    pub(super) fn remove_empty_folders_around(&self, path: &str) {
        let mut folder = files::folder_of(path);
        while !matches!(folder, "" | "..") && fs::remove_dir(self.place(folder)).is_ok() {
            folder = files::folder_of(folder);
        }
    }

    /// A path as the user would spell it.
    pub(crate) fn shown(&self, path: &str) -> String {
        let mut shown = self.shown.clone();
        let above = path
            .strip_prefix("../")
            .filter(|_| shown.file_name() == self.root.file_name() && !shown.is_symlink());
        if above.is_some() {
            shown.pop();
        }
        shown.extend(above.unwrap_or(path).split('/'));
        shown.to_string_lossy().into_owned()
    }

    /// A path made absolute, with its links not yet followed.
    pub(crate) fn place(&self, path: &str) -> PathBuf {
        if path == self.main {
            return self.main_place.clone();
        }
        let mut place = self.root.clone();
        let above = path.strip_prefix("../").filter(|_| self.is_beside_root(path));
        if above.is_some() {
            place.pop();
        }
        place.extend(above.unwrap_or(path).split('/').filter(|part| !part.is_empty()));
        place
    }

    /// Where a path really leads. Fails if that is outside.
    pub(crate) fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let outside = |why: &str| io::Error::new(ErrorKind::PermissionDenied, why);
        let is_main = path == self.main;
        let is_beside = self.is_beside_root(path);
        if !is_main && !is_beside && !is_plain(path) {
            return Err(outside("it lies outside the folder that this job may use"));
        }
        let real = real_path(&self.place(path))?;
        let is_no_link = is_beside && real == self.place(path);
        if real.starts_with(&self.fence) || is_no_link || (is_main && self.trusts_main) {
            return Ok(real);
        }
        Err(outside(
            "a link leads out of the folder that this job may use; --root DIR allows a wider one",
        ))
    }
}

impl Resolver for Folder {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        read_file(&self.resolve(path)?, self.map_file)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.resolve(folder).and_then(fs::read_dir).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with(TEMPORARY));
        names.sort_unstable();
        names
    }
}

/// Whether a path is as [`Resolver`] promises: relative, and free of `.` and `..`.
pub(crate) fn is_plain(path: &str) -> bool {
    files::join("", path).is_some_and(|joined| joined == path)
}
