//! The disk as formats see it: one root, which no path and no link can leave.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use super::MapFile;
use crate::files::{self, Resolver};

/// The largest file that is read; a `.glb` cannot be larger.
const LARGEST_FILE: u64 = 4 << 30;
/// Smaller files are quicker to read than to map.
const SMALLEST_MAPPED: u64 = 1 << 20;

/// The root around a main file. It need not exist yet.
#[derive(Clone, Debug)]
pub(super) struct Folder {
    /// Absolute and free of links.
    root: PathBuf,
    /// The root as the user would spell it.
    shown: PathBuf,
    /// Links must end in here: the root, or a folder around it.
    fence: PathBuf,
    /// The main file, relative to the root.
    pub(super) main: String,
    /// Where the main file is. Its name may be no Unicode, and so differ from `main`.
    main_place: PathBuf,
    /// The user named the main file, so it may be a link to anywhere.
    trusts_main: bool,
    map_file: Option<MapFile>,
}

impl Folder {
    /// The folder that holds `file`.
    pub(super) fn around(file: &Path, trusts_main: bool) -> io::Result<Self> {
        let (shown, name) =
            (file.parent().unwrap_or(file).to_owned(), file.file_name().unwrap_or_default());
        let root = real_path(&shown)?;
        let (main, main_place) = (name.to_string_lossy().into_owned(), root.join(name));
        Ok(Self { fence: root.clone(), root, shown, main, main_place, trusts_main, map_file: None })
    }

    pub(super) fn mapped_with(self, map_file: Option<MapFile>) -> Self {
        Self { map_file, ..self }
    }

    /// Moves the root up to the nearest folder that has one of `names`, if there is one.
    pub(super) fn rise_to_named(&mut self, names: &[String]) {
        let is_named =
            |folder: &&Path| names.iter().any(|name| name.eq_ignore_ascii_case(&name_of(folder)));
        if let Some(root) = self.root.ancestors().find(is_named).map(Path::to_owned) {
            self.rise_to(&root);
        }
    }

    /// Moves the root up to `wider`, a real path, if that lies around it.
    pub(super) fn rise_to(&mut self, wider: &Path) {
        while self.root != wider && self.root.starts_with(wider) {
            self.main = format!("{}/{}", name_of(&self.root), self.main);
            let spelled_alike =
                self.shown.file_name() == self.root.file_name() && !self.shown.is_symlink();
            self.root.pop();
            if spelled_alike { _ = self.shown.pop() } else { self.shown.push("..") }
        }
        self.allow_links_into(wider);
    }

    /// Lets links lead anywhere in `wider`, a real path, if that lies around the root.
    pub(super) fn allow_links_into(&mut self, wider: &Path) {
        if self.fence.starts_with(wider) {
            self.fence = wider.to_owned();
        }
    }

    /// The real name of the folder that holds the main file, even if the user wrote `.`.
    pub(super) fn folder_name(&self) -> String {
        self.main_place.parent().map(name_of).unwrap_or_default()
    }

    /// A path as the user would spell it.
    pub(super) fn shown(&self, path: &str) -> String {
        let mut shown = self.shown.clone();
        shown.extend(path.split('/'));
        shown.to_string_lossy().into_owned()
    }

    /// A path made absolute, with its links not yet followed.
    pub(super) fn place(&self, path: &str) -> PathBuf {
        if path == self.main {
            return self.main_place.clone();
        }
        let mut place = self.root.clone();
        place.extend(path.split('/').filter(|part| !part.is_empty()));
        place
    }

    /// Where a path really leads. Fails if that is outside.
    pub(super) fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let outside = |why: &str| io::Error::new(ErrorKind::PermissionDenied, why);
        let is_main = path == self.main;
        if !is_main && !is_plain(path) {
            return Err(outside("it lies outside the folder that this job may use"));
        }
        let real = real_path(&self.place(path))?;
        if real.starts_with(&self.fence) || (is_main && self.trusts_main) {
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
        names.sort_unstable();
        names
    }
}

/// Whether a path is as [`Resolver`] promises: relative, and free of `.` and `..`.
pub(super) fn is_plain(path: &str) -> bool {
    files::join("", path).is_some_and(|joined| joined == path)
}

/// The last part of a path, as text.
pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
}

/// `path` made absolute, with links followed as far as it exists.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    match (fs::canonicalize(path), path.parent(), path.components().next_back()) {
        (Err(error), Some(parent), Some(Component::Normal(name))) if is_absent(&error) => {
            Ok(real_path(parent)?.join(name))
        }
        (Err(error), Some(parent), Some(Component::ParentDir)) if is_absent(&error) => {
            let parent = real_path(parent)?;
            Ok(parent.parent().unwrap_or(&parent).to_owned())
        }
        (real, ..) => real,
    }
}

/// The content of a plain file; `None` if there is nothing at `path`, or a folder.
pub(super) fn read_file(path: &Path, map_file: Option<MapFile>) -> io::Result<Option<Bytes>> {
    // Asked before opening, since opening a pipe would wait for ever.
    let size = match fs::metadata(path) {
        Ok(found) if found.is_file() => found.len(),
        Ok(found) if found.is_dir() => return Ok(None),
        Ok(_) => return Err(io::Error::other("it is a device or a pipe, not a file")),
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(error),
    };
    let too_large =
        || io::Error::other(format!("its {size} bytes are more than Keyferry can hold"));
    if size > LARGEST_FILE {
        return Err(too_large());
    }
    let file = File::open(path)?;
    if let Some(Ok(mapped)) = map_file.filter(|_| size >= SMALLEST_MAPPED).map(|map| map(&file)) {
        return Ok(Some(mapped));
    }
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(usize::try_from(size).map_err(|_| too_large())?)
        .map_err(|_| too_large())?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(Some(bytes.into()))
}
