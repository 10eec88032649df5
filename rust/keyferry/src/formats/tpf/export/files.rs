//! The files of one export, as they are made. Reading through them shows the mod as it will be.

use std::collections::BTreeMap;
use std::io;

use bytes::Bytes;

use super::mark;
use super::paths::{LONGEST_NAME, Paths};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::files::{File, Resolver};
use crate::format::{ClipReport, Context, Output, Written};
use crate::formats::tpf::codes::EDITED_FILE;
use crate::formats::tpf::references::{Game, Kind};
use crate::names::{UniqueNames, slug};

/// The new files, in front of those at the destination.
pub(super) struct NewFiles<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) paths: Paths<'a>,
    pub(super) main: File,
    pub(super) others: BTreeMap<String, Output>,
    /// For each extension, the references that are taken, without it.
    names: BTreeMap<&'static str, UniqueNames>,
    /// The references of the text files so far, by content.
    known: BTreeMap<String, String>,
    /// About the files that the user has edited.
    warnings: Vec<Diagnostic>,
}

impl<'a> NewFiles<'a> {
    pub(super) fn new(cx: &'a Context<'a>, game: Game) -> Self {
        let main = File { path: cx.path.to_owned(), bytes: Bytes::new() };
        Self {
            cx,
            paths: Paths { model: cx.path, game },
            main,
            others: BTreeMap::new(),
            names: BTreeMap::new(),
            known: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn main(&self) -> &File {
        &self.main
    }

    pub(super) fn set_main(&mut self, bytes: impl Into<Bytes>) {
        self.main.bytes = bytes.into();
    }

    /// `body` under a line that tells later exports whose it is, and whether it has been edited.
    pub(super) fn marked(&self, body: &str) -> String {
        mark::marked(self.cx.name, self.cx.path, body)
    }

    pub(super) fn existing(&self, path: &str) -> Option<Bytes> {
        self.cx.files.read(path).ok().flatten()
    }

    /// Whether some export made this text file for this model.
    pub(super) fn belongs_here(&self, bytes: &[u8]) -> bool {
        mark::belongs_to(self.cx.path, bytes)
    }

    /// A reference named after `wish` that is free, or held by an earlier export for this model.
    pub(super) fn reserve(&mut self, kind: Kind, wish: &str, extension: &'static str) -> String {
        let wish = format!("{}{}", self.paths.prefix(kind), slug(wish, LONGEST_NAME));
        loop {
            let reference = format!(
                "{}{extension}",
                self.names.entry(extension).or_default().claim(&wish, usize::MAX)
            );
            let is_free = self
                .existing(&self.paths.file(kind, &reference))
                .is_none_or(|bytes| self.belongs_here(&bytes));
            if is_free {
                return reference;
            }
        }
    }

    /// Keeps an `.ani` that the model still plays from being written over by one whose name comes
    /// out the same.
    pub(super) fn spare(&mut self, reference: &str) {
        self.names.entry(".ani").or_default().reserve(reference.trim_end_matches(".ani"));
    }

    /// Writes a Lua file at a reserved reference. Materials and scripts are there to be tuned, so
    /// edits to them stay.
    pub(super) fn put(&mut self, kind: Kind, reference: &str, body: &str) {
        let path = self.paths.file(kind, reference);
        let mut file = Output { replaces_ours: true, ..Output::new(&path, self.marked(body)) };
        match self.existing(&path).filter(|bytes| !mark::is_untouched(bytes)) {
            Some(edited) if matches!(kind, Kind::Material | Kind::Script) => {
                let is_current = mark::began_as(body, &edited);
                let problem = EDITED_FILE
                    .with(format!("{path:?} is out of date, but stays as you have edited it"));
                self.warnings.extend(
                    (!is_current).then(|| problem.help("delete it to have it written anew")),
                );
                file = Output::new(&path, edited);
            }
            Some(_) => {
                let problem =
                    EDITED_FILE.with(format!("{path:?} has been edited, and is replaced"));
                self.warnings.push(
                    problem.help("make such changes in the source, or in a file of another name"),
                );
                file.replaces_ours = false;
            }
            None => {}
        }
        self.others.insert(path, file);
    }

    /// Writes a binary file, which has no mark but is ours if the text file `owner` is.
    pub(super) fn put_binary(
        &mut self,
        kind: Kind,
        reference: &str,
        bytes: Bytes,
        owner: (Kind, &str),
    ) {
        let path = self.paths.file(kind, reference);
        let replaces_ours = self.existing(&self.paths.file(owner.0, owner.1)).is_some();
        self.others.insert(path.clone(), Output { replaces_ours, ..Output::new(path, bytes) });
    }

    /// Writes an `.ani`, unless the same wish already gave the same file: levels of detail share
    /// theirs.
    pub(super) fn animation(&mut self, wish: &str, body: String) -> String {
        let key = format!("{wish}\0{body}");
        if let Some(reference) = self.known.get(&key) {
            return reference.clone();
        }
        let reference = self.reserve(Kind::Animation, wish, ".ani");
        self.put(Kind::Animation, &reference, &body);
        self.known.entry(key).or_insert(reference).clone()
    }

    pub(super) fn finish(
        self,
        clips: Vec<ClipReport>,
        removed: Vec<String>,
        log: &mut Diagnostics,
    ) -> Written {
        log.extend(self.warnings.iter().cloned());
        let replaces_ours =
            self.existing(&self.main.path).is_some_and(|bytes| mark::is_untouched(&bytes));
        let main = Output { replaces_ours, ..Output::new(self.main.path, self.main.bytes) };
        Written {
            files: std::iter::once(main).chain(self.others.into_values()).collect(),
            removed,
            clips,
            ..Written::default()
        }
    }
}

impl Resolver for NewFiles<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        match self.others.get(path) {
            Some(file) => Ok(Some(file.bytes())),
            None if path == self.main.path => Ok(Some(self.main.bytes.clone())),
            None => self.cx.files.read(path),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let mut names = self
            .others
            .keys()
            .map(|path| (path.clone(), Bytes::new()))
            .collect::<BTreeMap<_, _>>()
            .list(folder);
        names.extend(self.cx.files.list(folder));
        names
    }
}
