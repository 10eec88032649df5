//! Whose file this is, and what follows from that.
//!
//! A format says how it recognises its own work, as an [`Ownership`]. What then happens is decided
//! here, once:
//!
//! | A file, block or record is | Before it is replaced or removed |
//! |---|---|
//! | absent, or exactly as we wrote it | nothing |
//! | ours but edited, or someone else's | a copy is kept, every time, and a warning names it |
//! | ours, from a release that kept no checksum of it | a copy is kept, and a note names it |
//!
//! Merging into a file without touching what is not ours needs no warning, and no copy beyond the
//! first. The job makes the copies, since only it knows whether a file really changes.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::io;

use bytes::Bytes;

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Severity, codes};
use crate::files::{self, Resolver};
use crate::format::{ClipReport, Displaced, Output, Written};

codes! {
    /// The export replaces or removes something that you have edited, or that Keyferry did not
    /// write. The file is copied first, every time: `NAME.bak` is the oldest copy, and later ones
    /// are `NAME.2.bak`, `NAME.3.bak` and so on. As a note, it concerns a file from a release that
    /// could not tell whether it had been edited.
    EDITED_OUTPUT = Warning "edited-output";

    /// An export replaces an earlier one of the same name, and the two have no object in common.
    /// Most likely two different sources have the same file name. Give one of them another name,
    /// and export both again.
    REPLACES_NAMESAKE = Warning "replaces-namesake";
}

/// Whose a file, a block or a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ownership {
    /// There is none.
    Absent,
    /// Ours, exactly as we wrote it.
    Untouched,
    /// Ours, from a release that kept no checksum of it, so it may have been edited.
    Unverified,
    /// Ours, but changed since.
    Edited,
    /// Someone else's.
    Foreign,
}

impl Ownership {
    /// Of something of ours whose [`checksum`] was `recorded` when we wrote it.
    pub(crate) fn of_sum(bytes: &[u8], recorded: u32) -> Self {
        if checksum(bytes) == recorded { Self::Untouched } else { Self::Edited }
    }

    /// Of a binary file by its [`seal`] at byte `at`; `None` if it has none there.
    pub(crate) fn of_seal(file: &[u8], at: usize) -> Option<Self> {
        let found = file.get(at..)?.get(..SEAL_BYTES).filter(|it| it.starts_with(SEAL_TAG))?;
        Some(if found == seal_of(file, at) { Self::Untouched } else { Self::Edited })
    }

    /// Whether nothing is lost when it goes.
    pub(crate) fn is_expendable(self) -> bool {
        self <= Self::Untouched
    }
}

/// The CRC-32 that marks list. It is taken of bytes, never of decoded text, which would depend on a
/// guess at the encoding.
pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes)
}

const SEAL_TAG: &[u8] = b"Keyferry";
/// A seal is `Keyferry` and eight hexadecimal digits, so it can also stand inside a name.
pub(crate) const SEAL_BYTES: usize = 16;
/// Where a DDS header has spare words, which tools use for their signatures and loaders skip.
pub(crate) const DDS_SEAL_AT: usize = 32;

/// Overwrites [`SEAL_BYTES`] spare bytes of a finished file with a checksum of all the others.
pub(crate) fn seal(file: &mut [u8], at: usize) {
    let seal = seal_of(file, at);
    file[at..at + SEAL_BYTES].copy_from_slice(&seal);
}

fn seal_of(file: &[u8], at: usize) -> Vec<u8> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&file[..at]);
    hasher.update(&file[at + SEAL_BYTES..]);
    [SEAL_TAG, format!("{:08x}", hasher.finalize()).as_bytes()].concat()
}

/// Warns if the export `name` replaces an earlier one with which it shares no node. Nodes are given
/// by whatever the mark keeps of them: names, or their checksums. A mark that keeps none says
/// nothing.
pub(crate) fn warn_of_namesake<T: Eq + Hash>(
    name: &str,
    earlier_nodes: impl IntoIterator<Item = T>,
    nodes: impl IntoIterator<Item = T>,
    log: &mut Diagnostics,
) {
    let earlier: HashSet<T> = earlier_nodes.into_iter().collect();
    if earlier.is_empty() || nodes.into_iter().any(|node| earlier.contains(&node)) {
        return;
    }
    let problem = REPLACES_NAMESAKE.with(format!(
        "this replaces an earlier export called {name:?}, with which it has no object in common"
    ));
    log.push(problem.advise(
        "to have both, export that one again under its own name",
        "name",
        "NAME",
    ));
}

/// The files of one export, laid over those at its destination. As a [`Resolver`] it shows the
/// destination as it will be. The first file that is given is the main one.
#[derive(Clone)]
pub(crate) struct Outputs<'a> {
    destination: &'a dyn Resolver,
    /// What this format's warnings about edits are called.
    code: &'a Code,
    written: Written,
    /// The index of each path among the written files; `None` if it is removed.
    changes: BTreeMap<String, Option<usize>>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Outputs<'a> {
    /// `code` is [`EDITED_OUTPUT`], unless the format has released a code of its own for this.
    pub(crate) fn new(destination: &'a dyn Resolver, code: &'a Code) -> Self {
        Self {
            destination,
            code,
            written: Written::default(),
            changes: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    /// What the destination held at `path` before this export.
    pub(crate) fn existing(&self, path: &str) -> Option<Bytes> {
        self.destination.read(path).ok().flatten()
    }

    /// The files so far, in the order they were given.
    pub(crate) fn files(&self) -> &[Output] {
        &self.written.files
    }

    /// Writes a whole file in place of one that is `old`.
    pub(crate) fn replace(&mut self, path: &str, bytes: impl Into<Bytes>, old: Ownership) {
        self.replace_part(path, &format!("{path:?}"), old);
        self.merge(path, bytes, old.is_expendable());
    }

    /// Writes a file that others share. Unless it holds `only_ours`, the first change to it keeps a
    /// copy. Each block or record that goes from it needs a [`Outputs::replace_part`] as well.
    pub(crate) fn merge(&mut self, path: &str, bytes: impl Into<Bytes>, only_ours: bool) {
        let file = Output { replaces_ours: only_ours, ..Output::new(path, bytes) };
        let files = &mut self.written.files;
        match self.changes.get(path) {
            Some(&Some(index)) => files[index] = file,
            _ => {
                self.written.removed.retain(|removed| removed != path);
                self.changes.insert(path.to_owned(), Some(files.len()));
                files.push(file);
            }
        }
    }

    /// Says that a block or record goes from the file at `path`. `what` opens the warning, as in
    /// `slot 3 of custom_animations.txt`.
    pub(crate) fn replace_part(&mut self, path: &str, what: &str, old: Ownership) {
        self.displace(path, what, old, "replaced");
    }

    /// As [`Outputs::replace_part`], for a block or record that nothing takes the place of.
    pub(crate) fn remove_part(&mut self, path: &str, what: &str, old: Ownership) {
        self.displace(path, what, old, "removed");
    }

    /// Keeps a copy of the file at `path` if it changes, and then gives a `warning` that the format
    /// has worded itself.
    pub(crate) fn keep_copy(&mut self, path: &str, warning: Diagnostic) {
        self.written.displaced.push(Displaced { path: path.to_owned(), warning });
    }

    /// Lets the user's version of a file stay, as one of the export's. It `is_outdated` if the
    /// export would now write something else than what they edited.
    pub(crate) fn leave(&mut self, path: &str, theirs: Bytes, is_outdated: bool) {
        if is_outdated {
            let message = format!("{path:?} is out of date, but stays as you have edited it");
            self.warnings.push(self.code.with(message).help("delete it to have it written anew"));
        }
        self.merge(path, theirs, false);
    }

    /// Removes a file, unless this export has written it.
    pub(crate) fn remove(&mut self, path: &str, old: Ownership) {
        if old != Ownership::Absent && !self.changes.contains_key(path) {
            self.remove_part(path, &format!("{path:?}"), old);
            self.changes.insert(path.to_owned(), None);
            self.written.removed.push(path.to_owned());
        }
    }

    /// Removes a file that was merged, now that it turns out to hold nothing.
    pub(crate) fn discard(&mut self, path: &str) {
        self.written.files.retain(|file| file.path != path);
        for (index, file) in self.written.files.iter().enumerate() {
            self.changes.insert(file.path.clone(), Some(index));
        }
        self.changes.insert(path.to_owned(), None);
        self.written.removed.push(path.to_owned());
    }

    fn displace(&mut self, path: &str, what: &str, old: Ownership, fate: &str) {
        let warning = match old {
            Ownership::Absent | Ownership::Untouched => return,
            Ownership::Unverified => EDITED_OUTPUT
                .with(format!(
                    "{what} is from an older Keyferry, may have been edited, and is {fate}"
                ))
                .severity(Severity::Note),
            Ownership::Edited => self
                .code
                .with(format!("{what} has been edited by hand, and is {fate}"))
                .help("to make a change last, make it in the source"),
            Ownership::Foreign => {
                self.code.with(format!("{what} was not written by Keyferry, and is {fate}"))
            }
        };
        self.keep_copy(path, warning);
    }

    pub(crate) fn finish(self, clips: Vec<ClipReport>, log: &mut Diagnostics) -> Written {
        log.extend(self.warnings);
        Written { clips, ..self.written }
    }
}

impl Resolver for Outputs<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        match self.changes.get(path) {
            Some(change) => Ok(change.map(|index| self.written.files[index].bytes())),
            None => self.destination.read(path),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        files::list_with_changes(self.destination, folder, &self.changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seal_tells_of_a_change_to_any_byte() {
        let mut file = vec![7; 40];
        assert_eq!(Ownership::of_seal(&file, 4), None);
        seal(&mut file, 4);
        assert_eq!(Ownership::of_seal(&file, 4), Some(Ownership::Untouched));
        for index in 0..file.len() {
            let mut edited = file.clone();
            edited[index] ^= 1;
            assert_ne!(Ownership::of_seal(&edited, 4), Some(Ownership::Untouched), "{index}");
        }
        assert_eq!(Ownership::of_seal(&file[..10], 4), None);
    }

    #[test]
    fn outputs_show_the_destination_as_it_will_be() {
        let old = ["a/gone", "a/kept", "a/new"].map(|path| (path.to_owned(), Bytes::from("old")));
        let destination = BTreeMap::from(old);
        let mut outputs = Outputs::new(&destination, &EDITED_OUTPUT);
        outputs.replace("a/new", "new", Ownership::Edited);
        outputs.replace("a/deep/er", "new", Ownership::Absent);
        outputs.remove("a/gone", Ownership::Untouched);
        outputs.remove("a/new", Ownership::Untouched);
        assert_eq!(outputs.list("a"), ["deep", "kept", "new"]);
        assert_eq!(outputs.read("a/new").unwrap().unwrap(), "new");
        assert_eq!(outputs.read("a/gone").unwrap(), None);

        let written = outputs.finish(Vec::new(), &mut Diagnostics::default());
        assert_eq!(written.removed, ["a/gone"]);
        assert_eq!(written.displaced.iter().map(|it| &it.path).collect::<Vec<_>>(), ["a/new"]);
    }
}
