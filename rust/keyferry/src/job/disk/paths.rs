//! Single files and paths, on drives and beside programs that do not always cooperate.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::TEMPORARY;
use crate::job::MapFile;

/// The largest file that is read; a `.glb` cannot be larger.
const LARGEST_FILE: u64 = 4 << 30;
/// Smaller files are quicker to read than to map.
const SMALLEST_MAPPED: u64 = 1 << 20;
/// A path with more links than this goes round in circles.
const MOST_LINKS: usize = 40;

/// The last part of a path, as text.
pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
}

/// Whether another program holds the file open, and lets no one else use it.
pub(super) fn is_in_use(error: &io::Error) -> bool {
    // A sharing violation, a lock violation, and a file that is mapped into memory.
    const WINDOWS_CODES: [i32; 3] = [32, 33, 1224];
    matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy)
        || (cfg!(windows) && error.raw_os_error().is_some_and(|code| WINDOWS_CODES.contains(&code)))
}

/// `path` made absolute, with links followed as far as it exists.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    real_path_within(path, MOST_LINKS)
}

fn real_path_within(path: &Path, links: usize) -> io::Result<PathBuf> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let error = match fs::canonicalize(path) {
        Ok(real) => return Ok(real),
        Err(error) => error,
    };
    // The path does not exist, or its drive cannot say where it leads, as RAM disks and the shared
    // folders of virtual machines cannot. So it is followed part by part.
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => {
            let parent = real_path_within(parent, links)?;
            let place = parent.join(name);
            if is_absent(&error) || !place.is_symlink() {
                return Ok(place);
            }
            let links = links.checked_sub(1).ok_or(error)?;
            real_path_within(&parent.join(fs::read_link(&place)?), links)
        }
        (Some(parent), Some(Component::ParentDir)) => {
            let parent = real_path_within(parent, links)?;
            Ok(parent.parent().unwrap_or(&parent).to_owned())
        }
        _ if is_absent(&error) => Err(error),
        _ => std::path::absolute(path),
    }
}

/// The content of a plain file; `None` if there is nothing at `path`, or a folder.
pub(crate) fn read_file(path: &Path, map_file: Option<MapFile>) -> io::Result<Option<Bytes>> {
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
    let file = File::open(path).map_err(|error| match is_in_use(&error) {
        true => io::Error::new(ErrorKind::ResourceBusy, "it is open in another program"),
        false => error,
    })?;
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

/// Puts the file at `from` in the place of `to`, in one step.
pub(super) fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match patiently(|| fs::rename(from, to)) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        moved => return moved,
    }
    let hash = xxh3_64(to.as_os_str().as_encoded_bytes());
    let beside = to.with_file_name(format!("{TEMPORARY}{hash:016x}"));
    _ = fs::remove_file(&beside);
    let moved = fs::copy(from, &beside).and_then(|_| patiently(|| fs::rename(&beside, to)));
    _ = fs::remove_file(if moved.is_ok() { from } else { &beside });
    moved
}

pub(super) fn remove_file(path: &Path) -> io::Result<()> {
    patiently(|| fs::remove_file(path))
}

/// Virus scanners and search indexers hold each new file open for a moment.
fn patiently(change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let may_pass = |error: &io::Error| {
        is_in_use(error) || (cfg!(windows) && error.kind() == ErrorKind::PermissionDenied)
    };
    for milliseconds in [10, 40, 150, 300] {
        match change() {
            Err(error) if may_pass(&error) => thread::sleep(Duration::from_millis(milliseconds)),
            done => return done,
        }
    }
    change()
}
