//! From what the user named to a list of models: folders are searched and wildcards expanded.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::disk::{name_of, read_file, real_path};
use super::registry::Entry;
use super::{Input, Job, NO_INPUT, UsageError};
use crate::diagnostic::Diagnostic;
use crate::files::{self, Resolver, UNREADABLE_FILE};
use crate::scene::Scene;

/// One model to read.
pub(super) struct SingleInput<'a> {
    /// What the report calls it.
    pub(super) label: String,
    /// What its export is called: its stem, or the name of the folder it lives in.
    pub(super) name: String,
    pub(super) origin: Origin<'a>,
    /// It is a format's folder whose main file is not there yet, and reads as empty.
    pub(super) lacks_main_file: bool,
}

pub(super) enum Origin<'a> {
    Disk {
        file: PathBuf,
        /// The folder that it was found by searching; `None` if the user named it.
        searched: Option<PathBuf>,
    },
    Memory {
        path: &'a str,
        files: &'a dyn Resolver,
    },
    Scene(&'a Scene),
    /// There is nothing to read, for this reason.
    Nothing(Diagnostic),
}

/// The models of a job.
#[derive(Default)]
pub(super) struct InputList<'a> {
    pub(super) list: Vec<SingleInput<'a>>,
    /// Whether the user asked for any number of them, even if just one was found.
    pub(super) is_batch: bool,
}

/// What to find in folders.
#[derive(Clone, Copy, Default)]
pub(super) struct Search<'a> {
    /// The real path of a folder to leave out.
    pub(super) output: Option<&'a Path>,
    /// Also the files that are no models, but can be checked.
    pub(super) with_companions: bool,
    /// One model is wanted, so a track is itself even if other models lie in its folder.
    pub(super) is_for_one: bool,
}

impl<'a> SingleInput<'a> {
    fn new(label: impl Into<String>, name: String, origin: Origin<'a>) -> Self {
        Self { label: label.into(), name, origin, lacks_main_file: false }
    }

    pub(super) fn exists(&self) -> bool {
        !matches!(self.origin, Origin::Nothing(_))
    }

    pub(super) fn file(&self) -> Option<&Path> {
        if let Origin::Disk { file, .. } = &self.origin { Some(file) } else { None }
    }

    fn nothing(path: &Path, problem: Diagnostic) -> Self {
        Self::new(path.to_string_lossy(), String::new(), Origin::Nothing(problem))
    }
}

impl Job<'_> {
    /// Every model in `inputs`, each once.
    pub(super) fn find_inputs<'i>(
        &self,
        inputs: &[Input<'i>],
        search: Search<'_>,
    ) -> Result<InputList<'i>, UsageError> {
        if inputs.is_empty() {
            return Err(UsageError::new("there is no input", "name a file or a folder"));
        }
        let mut sources = InputList { list: Vec::new(), is_batch: inputs.len() > 1 };
        for &input in inputs {
            match input {
                Input::Path(path) if is_wildcard(path) => {
                    self.add_matches(path, search, &mut sources)
                }
                Input::Path(path) => self.add_path(path, search, &mut sources),
                Input::Memory { path, files } => {
                    let folder = files::name_of(files::folder_of(path));
                    let name = self.export_name(files::name_of(path), || folder.to_owned());
                    sources.list.push(SingleInput::new(path, name, Origin::Memory { path, files }));
                }
                Input::Scene { name, scene } => {
                    let stem = files::name_of(name).to_owned();
                    sources.list.push(SingleInput::new(name, stem, Origin::Scene(scene)));
                }
            }
        }
        let mut seen = HashSet::new();
        let mut is_new = |file: &Path| {
            seen.insert(std::path::absolute(file).unwrap_or_else(|_| file.to_owned()))
        };
        sources.list.retain(|source| source.file().is_none_or(&mut is_new));
        Ok(sources)
    }

    /// The one model that `input` stands for.
    pub(super) fn only_input<'i>(&self, input: Input<'i>) -> Result<SingleInput<'i>, UsageError> {
        let search = Search { is_for_one: true, ..Search::default() };
        <[SingleInput<'i>; 1]>::try_from(self.find_inputs(&[input], search)?.list)
            .map(|[only]| only)
            .map_err(|list| {
                let message = format!("this takes one model, and {} were found", list.len());
                UsageError::new(message, format!("name one of them, such as {}", list[0].label))
            })
    }

    /// Windows shells leave wildcards to the program.
    fn add_matches(&self, pattern: &Path, search: Search<'_>, sources: &mut InputList<'_>) {
        let options = glob::MatchOptions {
            case_sensitive: false,
            require_literal_leading_dot: true,
            ..Default::default()
        };
        let mut matches: Vec<PathBuf> = glob::glob_with(&pattern.to_string_lossy(), options)
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        // As in a folder's search, earlier outputs are no inputs, unless the pattern starts among
        // them.
        let is_output = |path: &Path| {
            search.output.is_some_and(|out| real_path(path).is_ok_and(|it| it.starts_with(out)))
        };
        if !pattern.ancestors().find(|part| !is_wildcard(part)).is_some_and(is_output) {
            matches.retain(|path| !is_output(path));
        }
        sources.is_batch = true;
        if matches.is_empty() {
            sources.list.push(SingleInput::nothing(
                pattern,
                NO_INPUT.with(format!("nothing matches {}", pattern.display())),
            ));
        }
        matches.iter().for_each(|path| self.add_path(path, search, sources));
    }

    fn add_path(&self, path: &Path, search: Search<'_>, sources: &mut InputList<'_>) {
        if !path.is_dir() {
            return sources.list.push(self.on_disk(path.to_owned(), None));
        }
        let as_one = |main| SingleInput {
            label: path.to_string_lossy().into_owned(),
            ..self.on_disk(main, None)
        };
        if let Some(main) = self.main_file_in(path) {
            return sources.list.push(as_one(main));
        }
        let found = self.search(path, search);
        if (search.is_for_one || found.is_empty())
            && let Some(main) = self.missing_main_file_in(path)
        {
            return sources.list.push(SingleInput { lacks_main_file: true, ..as_one(main) });
        }
        sources.is_batch = true;
        if found.is_empty() {
            let problem =
                NO_INPUT.with(format!("there is no model in the folder {}", path.display()));
            sources.list.push(SingleInput::nothing(
                path,
                problem.help("`keyferry formats` lists what is looked for"),
            ));
        }
        sources.list.extend(found);
    }

    /// The formats that inputs may be in.
    pub(super) fn readers(&self) -> &[Entry] {
        self.reader().map_or(self.registry.entries(), std::slice::from_ref)
    }

    fn main_file_in(&self, folder: &Path) -> Option<PathBuf> {
        let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        paths
            .filter(|path| self.readers().iter().any(|reader| reader.is_main_file(&name_of(path))))
            .max()
    }

    /// Where the main file would be, if other files show the folder to be a format's.
    fn missing_main_file_in(&self, folder: &Path) -> Option<PathBuf> {
        let stem = name_of(&real_path(folder).ok()?).to_lowercase();
        let entries = fs::read_dir(folder).ok()?.flatten();
        let names: Vec<String> = entries.map(|it| name_of(&it.path()).to_lowercase()).collect();
        let is_there = |extension: &&str| names.contains(&format!("{stem}.{extension}"));
        let mut formats = self.readers().iter().map(|reader| &reader.description);
        let format = formats.find(|format| format.folder_signs.iter().any(is_there))?;
        Some(folder.join(format.main_file.as_ref()?))
    }

    fn search(&self, folder: &Path, search: Search<'_>) -> Vec<SingleInput<'static>> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            let is_output = || {
                entry.file_type().is_dir()
                    && real_path(entry.path()).ok().as_deref() == search.output
            };
            entry.depth() == 0 || !(name_of(entry.path()).starts_with('.') || is_output())
        };
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted);
        let source = |entry: Result<walkdir::DirEntry, walkdir::Error>| match entry {
            Ok(entry) if entry.file_type().is_dir() || !self.is_sought(entry.path(), search) => {
                None
            }
            Ok(entry) => Some(self.on_disk(entry.into_path(), Some(folder))),
            Err(error) => {
                let problem =
                    UNREADABLE_FILE.with(format!("the folder cannot be searched: {error}"));
                Some(SingleInput::nothing(error.path().unwrap_or(folder), problem))
            }
        };
        entries.filter_map(source).collect()
    }

    /// The format that checks a file of this name without reading it.
    pub(super) fn companion_reader(&self, name: &str) -> Option<&Entry> {
        self.readers().iter().find(|reader| reader.is_companion(name))
    }

    fn is_sought(&self, path: &Path, search: Search<'_>) -> bool {
        let name = name_of(path);
        if self.companion_reader(&name).is_some() {
            return search.with_companions;
        }
        let is_in = |reader: &Entry| {
            let content = || read_file(path, self.map_file).ok().flatten();
            reader.owns(&name)
                || (reader.claims(&name)
                    && content().is_some_and(|bytes| reader.format.sniff(&name, &bytes)))
        };
        self.readers().iter().any(is_in)
    }

    fn on_disk(&self, file: PathBuf, searched: Option<&Path>) -> SingleInput<'static> {
        let folder =
            || file.parent().and_then(|folder| real_path(folder).ok()).map(|real| name_of(&real));
        let name = self.export_name(&name_of(&file), || folder().unwrap_or_default());
        let label = file.to_string_lossy().into_owned();
        let searched = searched.map(Path::to_owned);
        SingleInput::new(label, name, Origin::Disk { file, searched })
    }

    fn export_name(&self, file: &str, folder: impl FnOnce() -> String) -> String {
        let folder = self.is_main_file(file).then(folder).filter(|folder| !folder.is_empty());
        folder.unwrap_or_else(|| files::stem_of(file).to_owned())
    }

    /// Whether a file of this name stands for the folder it is in.
    pub(super) fn is_main_file(&self, name: &str) -> bool {
        self.registry.entries().iter().any(|entry| entry.is_main_file(name))
    }
}

/// A file that really has such a name is no wildcard.
fn is_wildcard(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?', '['])) && !path.exists()
}
