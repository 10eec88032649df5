//! What a format is given to read or write with.

use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;

use super::{CANCELLED, Memo};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File, Resolver, UNREADABLE_FILE};
use crate::length::Length;
use crate::options::Options;

/// The surroundings of one read or write.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The main file, relative to the root of `files`.
    pub path: &'a str,
    /// What the export is called: the input's stem.
    pub name: &'a str,
    /// The input's root when reading; when writing, what the output's root already holds.
    pub files: &'a dyn Resolver,
    /// The options of the whole job.
    pub options: &'a Options,
    /// The tolerance, if the user gave one.
    pub tolerance: Option<Length>,
    /// The name of the folder that holds the main file.
    pub(crate) folder_name: &'a str,
    /// The name of the folder above that; empty if unknown.
    pub(crate) parent_name: &'a str,
    /// The names of the folder above the root and of the root, if that is one of the format's
    /// `root_folders` on a disk.
    pub(crate) named_root: Option<(&'a str, &'a str)>,
    /// Files that the user named in an option, by the path they typed. No root confines them.
    pub(crate) named_files: &'a dyn Resolver,
    /// The options make the clips join those of another model, so they need not be a whole set.
    pub(crate) adds_clips: bool,
    /// Only where several inputs merge into one output.
    pub(crate) memo: Option<&'a Memo>,
    pub(crate) cancelled: &'a AtomicBool,
}

impl<'a> Context<'a> {
    /// A context for `path` among `files`, with the default tolerance.
    pub fn new(path: &'a str, files: &'a dyn Resolver, options: &'a Options) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let folder_name = files::name_of(files::folder_of(path));
        Self {
            path,
            name: files::stem_of(path),
            files,
            options,
            tolerance: None,
            folder_name,
            parent_name: files::name_of(files::folder_of(files::folder_of(path))),
            named_root: None,
            named_files: files,
            adds_clips: false,
            memo: None,
            cancelled: &NEVER,
        }
    }

    /// Reads a file relative to the main one, in whatever letter case it exists; `None` if it does
    /// not. A reference that leaves the root is refused.
    pub fn find(&self, reference: &str, log: &mut Diagnostics) -> Result<Option<File>, Refused> {
        files::find(self.files, files::folder_of(self.path), reference, log)
    }

    /// Stops the work if the job was cancelled. Long loops call it.
    pub fn checkpoint(&self, log: &mut Diagnostics) -> Result<(), Refused> {
        if self.cancelled.load(Ordering::Relaxed) {
            Err(log.refuse(CANCELLED.with("the job was cancelled")))
        } else {
            Ok(())
        }
    }

    /// Reads the file that the user gave as the value of `option`.
    pub(crate) fn named_file(
        &self,
        option: &str,
        path: &str,
        log: &mut Diagnostics,
    ) -> Result<Bytes, Refused> {
        let cause = match self.named_files.read(path) {
            Ok(Some(bytes)) => return Ok(bytes),
            Ok(None) => "there is no such file".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(log.refuse(
            UNREADABLE_FILE
                .with(format!("{path:?}, given as the option {option}, cannot be read: {cause}")),
        ))
    }
}
