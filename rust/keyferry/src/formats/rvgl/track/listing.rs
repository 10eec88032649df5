//! The files in the four folders that the game takes a track's files from.

use crate::diagnostic::Diagnostics;
use crate::files::{self, File};
use crate::format::Context;

const FOLDERS: [&str; 4] = ["custom/reversed/", "reversed/", "custom/", ""];

/// Paths from the track's folder, in the letter case they have. Empty if the host cannot list.
pub(crate) struct Listing(Vec<String>);

impl Listing {
    pub(crate) fn new(cx: &Context<'_>) -> Self {
        let mut paths = Vec::new();
        for folder in FOLDERS {
            let names = cx.files.list(&super::path_of(cx, folder));
            paths.extend(names.into_iter().map(|name| format!("{folder}{name}")));
        }
        Self(paths)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each path with its file's name in lower case.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().map(|path| (path.as_str(), files::name_of(path).to_lowercase()))
    }

    /// Every copy of a file that can be read. The game could not use the others either.
    pub(crate) fn copies(&self, name: &str, cx: &Context<'_>) -> Vec<File> {
        let wanted = name.to_lowercase();
        let mut paths: Vec<String> =
            self.entries().filter(|(_, name)| *name == wanted).map(|it| it.0.to_owned()).collect();
        if paths.is_empty() {
            paths.push(name.to_owned());
        }
        paths.iter().filter_map(|path| read(path, cx)).collect()
    }
}

/// A file that is only consulted, and that nothing depends on if it cannot be read.
pub(crate) fn read(path: &str, cx: &Context<'_>) -> Option<File> {
    cx.find(path, &mut Diagnostics::default()).ok().flatten()
}
