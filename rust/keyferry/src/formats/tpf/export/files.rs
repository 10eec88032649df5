//! The files of one export, as they are made.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use super::mark::{self, Binary};
use super::paths::{LONGEST_NAME, Paths};
use crate::export::outputs::{Outputs, Ownership, checksum};
use crate::files::File;
use crate::format::Context;
use crate::formats::tpf::codes::EDITED_FILE;
use crate::formats::tpf::references::{Game, Kind};
use crate::names::{UniqueNames, slug};

pub(super) struct NewFiles<'a> {
    cx: &'a Context<'a>,
    pub(super) paths: Paths<'a>,
    /// Reading through them shows the mod as it will be.
    pub(super) outputs: Outputs<'a>,
    /// For each extension, the references that are taken, without it.
    names: BTreeMap<&'static str, UniqueNames>,
    /// The references of the tracks so far, by the name that was wished for and the content.
    tracks: HashMap<(String, String), String>,
}

impl<'a> NewFiles<'a> {
    pub(super) fn new(cx: &'a Context<'a>, game: Game) -> Self {
        let mut outputs = Outputs::new(cx.files, &EDITED_FILE);
        // The model is the first file, though the last to be finished.
        outputs.merge(cx.path, Bytes::new(), false);
        let paths = Paths { model: cx.path, game };
        Self { cx, paths, outputs, names: BTreeMap::new(), tracks: HashMap::new() }
    }

    /// The surroundings as they will be.
    pub(super) fn context(&self) -> Context<'_> {
        Context { files: &self.outputs, ..*self.cx }
    }

    pub(super) fn model(&self) -> File {
        File { path: self.cx.path.to_owned(), bytes: self.outputs.files()[0].bytes() }
    }

    /// Whose the model at the destination is.
    pub(super) fn model_ownership(&self) -> Ownership {
        let old = self.outputs.existing(self.cx.path).filter(|bytes| !bytes.is_empty());
        old.map_or(Ownership::Absent, |bytes| mark::ownership(&bytes))
    }

    /// Sets the model's bytes. Whatever of the user's goes from it must be told to the outputs.
    pub(super) fn set_model(&mut self, bytes: impl Into<Bytes>) {
        self.outputs.merge(self.cx.path, bytes, self.model_ownership().is_expendable());
    }

    /// A reference named after `wish` that is free, or held by an earlier export for this model.
    pub(super) fn reserve(&mut self, kind: Kind, wish: &str, extension: &'static str) -> String {
        let wish = format!("{}{}", self.paths.prefix(kind), slug(wish, LONGEST_NAME));
        let names = self.names.entry(extension).or_default();
        loop {
            let reference = names.claim(&wish, usize::MAX) + extension;
            let old = self.outputs.existing(&self.paths.file(kind, &reference));
            if old.is_none_or(|bytes| mark::belongs_to(self.cx.path, &bytes)) {
                return reference;
            }
        }
    }

    /// Keeps an `.ani` that the model still plays from being written over by one whose name comes
    /// out the same.
    pub(super) fn spare(&mut self, reference: &str) {
        self.names.entry(".ani").or_default().reserve(reference.trim_end_matches(".ani"));
    }

    /// Writes a Lua file at a reserved reference, and the binary files that go with it. Materials,
    /// textures and scripts are there to be tuned, so edits to them stay where they can.
    pub(super) fn put(&mut self, kind: Kind, reference: &str, body: &str, binaries: Vec<Binary>) {
        let path = self.paths.file(kind, reference);
        let is_tunable = matches!(kind, Kind::Material | Kind::Script);
        let old = self.outputs.existing(&path);
        let ownership = old.as_deref().map_or(Ownership::Absent, mark::ownership);
        let old = old.unwrap_or_default();
        if is_tunable && ownership == Ownership::Edited {
            self.outputs.leave(&path, old.clone(), !mark::began_as(body, &old));
        } else {
            let text = mark::marked(self.cx.name, self.cx.path, body, &binaries);
            self.outputs.replace(&path, text, ownership);
        }
        for binary in binaries {
            self.put_binary(binary, &old, is_tunable);
        }
    }

    /// `owner` is the text file that it goes with, as the destination has it.
    fn put_binary(&mut self, Binary { path, bytes }: Binary, owner: &[u8], is_tunable: bool) {
        let Some(old) = self.outputs.existing(&path) else {
            return self.outputs.replace(&path, bytes, Ownership::Absent);
        };
        let ownership = mark::binary_ownership(&path, &old, owner);
        let has_same_source = mark::listed_sum(&path, owner) == Some(checksum(&bytes));
        if is_tunable && has_same_source && ownership == Ownership::Edited {
            self.outputs.leave(&path, old, false);
        } else {
            self.outputs.replace(&path, bytes, ownership);
        }
    }

    /// Writes an `.ani`, unless the same wish already gave the same file: levels of detail share
    /// theirs.
    pub(super) fn animation(&mut self, wish: String, body: String) -> String {
        let key = (wish, body);
        if let Some(reference) = self.tracks.get(&key) {
            return reference.clone();
        }
        let reference = self.reserve(Kind::Animation, &key.0, ".ani");
        self.put(Kind::Animation, &reference, &key.1, Vec::new());
        self.tracks.insert(key, reference.clone());
        reference
    }
}
