//! The copies that are kept before an export replaces someone's work.

use std::collections::HashMap;

use super::destination::Destination;
use super::disk::FileChange;
use crate::diagnostic::Diagnostics;
use crate::files::{self, Resolver};
use crate::format::{Output, Written};

/// A copy that is due, by paths within the destination.
pub(super) struct Backup {
    pub(super) original: String,
    pub(super) copy: String,
}

/// Decides which files are copied to where, and gives the warnings that name the copies. `files`
/// is what the destination holds now.
pub(super) fn plan(
    written: &Written,
    destination: &Destination<'_>,
    files: &dyn Resolver,
    log: &mut Diagnostics,
) -> Vec<Backup> {
    // A caller in memory still has the originals, and decides what to do with them.
    let on_disk = matches!(destination, Destination::Disk(_));
    let read = |path: &str| files.read(path).ok().flatten();
    let mut backups = Vec::new();
    let mut copies: HashMap<&str, Option<String>> = HashMap::new();
    for displaced in &written.displaced {
        let path = displaced.path.as_str();
        let copy = copies.entry(path).or_insert_with(|| {
            let old = read(path).filter(|old| changes(written, path, old))?;
            let latest = latest_number(files, path);
            // An edit that comes back, as it does from a script, needs no second copy.
            if latest > 0 && read(&copy_path(path, latest)) == Some(old) {
                return Some(copy_path(path, latest));
            }
            let copy = copy_path(path, latest + 1);
            backups.push(Backup { original: path.to_owned(), copy: copy.clone() });
            Some(copy)
        });
        let Some(copy) = copy else { continue };
        let mut warning = displaced.warning.clone();
        if on_disk {
            warning.message += &format!("; the old file is kept as {}", destination.shown(copy));
        }
        log.push(warning);
    }
    for file in written.files.iter().filter(|file| !file.replaces_ours) {
        if !copies.contains_key(file.path.as_str()) && needs_first_copy(file, destination) {
            backups.push(Backup { original: file.path.clone(), copy: copy_path(&file.path, 1) });
        }
    }
    backups.retain(|_| on_disk);
    backups
}

fn changes(written: &Written, path: &str, old: &[u8]) -> bool {
    match written.files.iter().find(|file| file.path == path) {
        Some(file) => file.bytes() != old,
        None => written.removed.iter().any(|removed| removed == path),
    }
}

/// Whether writing `file` changes one of which there is no copy yet.
fn needs_first_copy(file: &Output, destination: &Destination<'_>) -> bool {
    let Destination::Disk(folder) = destination else { return false };
    let change = || FileChange::of_writing(&folder.resolve(&file.path)?, &file.chunks);
    folder.place(&copy_path(&file.path, 1)).symlink_metadata().is_err()
        && matches!(change(), Ok(FileChange::Replaces(_)))
}

/// `NAME.bak` is number 1, and `NAME.2.bak` follows it.
fn copy_path(path: &str, number: u64) -> String {
    if number == 1 { format!("{path}.bak") } else { format!("{path}.{number}.bak") }
}

/// The highest number among the copies of a file, in any letter case; 0 if there are none.
fn latest_number(files: &dyn Resolver, path: &str) -> u64 {
    let original = files::name_of(path).to_lowercase();
    let number = |name: &String| {
        let name = name.to_lowercase();
        match name.strip_prefix(&original)?.strip_suffix(".bak")? {
            "" => Some(1),
            digits => digits.strip_prefix('.')?.parse::<u32>().ok().map(u64::from),
        }
    };
    files.list(files::folder_of(path)).iter().filter_map(number).max().unwrap_or(0)
}
