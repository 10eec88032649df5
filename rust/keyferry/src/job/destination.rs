//! Where each input's export goes, decided before any work is done.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf, is_separator};
use std::sync::{Mutex, PoisonError, RwLock};

use bytes::Bytes;

use super::folder::{Folder, name_of, real_path};
use super::inputs::{Origin, Source, Sources};
use super::registry::Entry;
use super::{Job, OUTPUT_COLLISION, Target, UNWRITABLE_FILE, UsageError};
use crate::diagnostic::Diagnostic;
use crate::files::{self, Resolver};

/// The main file of one export, within its root.
#[derive(Clone)]
pub(super) enum Destination<'a> {
    Disk(Folder),
    Memory { path: String, files: &'a dyn Resolver },
}

impl Destination<'_> {
    pub(super) fn main(&self) -> &str {
        match self {
            Self::Disk(folder) => &folder.main,
            Self::Memory { path, .. } => path,
        }
    }

    pub(super) fn folder_name(&self) -> String {
        match self {
            Self::Disk(folder) => folder.folder_name(),
            Self::Memory { path, .. } => files::name_of(files::folder_of(path)).to_owned(),
        }
    }

    /// A path as the report gives it.
    pub(super) fn shown(&self, path: &str) -> String {
        match self {
            Self::Disk(folder) => folder.shown(path),
            Self::Memory { .. } => path.to_owned(),
        }
    }

    /// The same for two paths if they are one file on some system.
    pub(super) fn key(&self, path: &str) -> String {
        match self {
            Self::Disk(folder) => key_of(&folder.place(path)),
            Self::Memory { .. } => path.to_lowercase(),
        }
    }

    fn files(&self) -> &dyn Resolver {
        match self {
            Self::Disk(folder) => folder,
            Self::Memory { files, .. } => *files,
        }
    }
}

fn key_of(place: &Path) -> String {
    place.to_string_lossy().to_lowercase()
}

impl<'a> Target<'a> {
    pub(super) fn path(self) -> &'a Path {
        match self {
            Self::Path(path) => path,
            Self::Memory { path, .. } => Path::new(path),
        }
    }
}

impl Job<'_> {
    /// Without `--to` the output's name decides the format, so it is meant as a file whatever
    /// stands in its place.
    fn means_folder(&self, target: Target<'_>) -> bool {
        let text = target.path().to_string_lossy();
        let is_folder = matches!(target, Target::Path(path) if path.is_dir());
        text.is_empty() || text.ends_with(is_separator) || (is_folder && self.settings.to.is_some())
    }

    /// The format to write: the one asked for, else the one that the output's name stands for.
    pub(super) fn writer_for(
        &self,
        target: Target<'_>,
        is_batch: bool,
    ) -> Result<&Entry, UsageError> {
        let shown = target.path().display();
        let by_name = self
            .registry
            .for_output(&name_of(target.path()))
            .filter(|_| !self.means_folder(target));
        let Some(writer) = self.writer()?.or(by_name) else {
            let help =
                format!("add --to FORMAT, one of {}", self.registry.format_names().join(", "));
            return Err(UsageError::new(
                format!("the output {shown} does not tell which format to write"),
                help,
            ));
        };
        let is_file = by_name.is_some() || matches!(target, Target::Path(path) if path.is_file());
        if is_file && !writer.is_main_file(&name_of(target.path())) {
            let name = &writer.description.name;
            let help = format!("name a folder, as in --to {name} -o out");
            if writer.description.main_file.is_some() {
                return Err(UsageError::new(
                    format!("{name} is written into a folder, and {shown} names a file"),
                    help,
                ));
            } else if is_batch {
                return Err(UsageError::new(
                    format!("several inputs cannot all go into the file {shown}"),
                    help,
                ));
            }
        }
        Ok(writer)
    }

    /// For each source, where it goes or why it cannot.
    pub(super) fn destinations<'t>(
        &self,
        sources: &Sources<'_>,
        target: Target<'t>,
        writer: &Entry,
    ) -> Vec<Result<Destination<'t>, Box<Diagnostic>>> {
        let (out, count) = (target.path(), sources.list.len());
        let mains: Vec<PathBuf> = match &writer.description.main_file {
            Some(_) if writer.is_main_file(&name_of(out)) => vec![out.to_owned(); count],
            Some(main) => vec![out.join(main); count],
            None if sources.is_batch || self.means_folder(target) => {
                let named = sources.list.iter().zip(self.subfolders(&sources.list));
                let spelled = |sub: PathBuf| -> PathBuf {
                    sub.iter()
                        .map(|part| {
                            part.to_str().map_or(part.to_owned(), |it| writer.spell(it).into())
                        })
                        .collect()
                };
                named
                    .map(|(source, sub)| out.join(spelled(sub)).join(writer.file_for(&source.name)))
                    .collect()
            }
            None => vec![out.to_owned()],
        };
        let wider = self.wider_root();
        let place = |main: &PathBuf| match target {
            Target::Memory { files, .. } => {
                let path = main.to_string_lossy();
                let outside = || {
                    files::OUTSIDE_ROOT.with(format!("the output {path} must be a relative path"))
                };
                Ok(Destination::Memory { path: files::join("", &path).ok_or_else(outside)?, files })
            }
            Target::Path(out) => {
                let mut folder =
                    Folder::around(main, main == out).map_err(|error| unwritable(main, &error))?;
                folder.rise_to_named(&writer.description.root_folders);
                wider.as_ref().inspect(|wider| folder.allow_links_into(wider));
                Ok(Destination::Disk(folder.mapped_with(self.map_file)))
            }
        };
        mains.iter().map(place).collect()
    }

    /// Refuses the exports that would replace each other in the one output that they all merge
    /// into.
    pub(super) fn refuse_replacements(
        &self,
        sources: &[Source<'_>],
        writer: &Entry,
        destinations: &mut [Result<Destination<'_>, Box<Diagnostic>>],
    ) -> Result<(), UsageError> {
        let options = self.settings.options.typed_by(&writer.description.write_options);
        if sources.len() > 1 && options.get("slot").is_some_and(|slot| !slot.is_null()) {
            return Err(UsageError::new(
                format!(
                    "the option slot would put all {} inputs into one slot, each replacing the \
                     last",
                    sources.len()
                ),
                "leave it out, so that each gets a free slot, or convert them one at a time"
                    .to_owned(),
            ));
        }
        let given = options.get("name").and_then(|name| name.as_str());
        let help = match given {
            Some(_) => {
                "leave out the option name, or convert them one at a time, each with a name of its \
                 own"
            }
            None => "rename one of them, or convert it alone with --set name=NAME",
        };
        let mut firsts = HashMap::new();
        for (index, source) in
            sources.iter().enumerate().filter(|(_, it)| !matches!(it.origin, Origin::Nothing(_)))
        {
            let name = given.unwrap_or(&source.name);
            let first = *firsts.entry(name.to_lowercase()).or_insert(index);
            if first != index {
                let problem = OUTPUT_COLLISION.with(format!(
                    "{} and {} would both be exported as {name:?}, so one would replace the other",
                    sources[first].label, source.label
                ));
                let problem = Box::new(problem.help(help));
                (destinations[first], destinations[index]) = (Err(problem.clone()), Err(problem));
            }
        }
        Ok(())
    }

    /// Each source's folder below the one that holds them all.
    fn subfolders(&self, sources: &[Source<'_>]) -> Vec<PathBuf> {
        let mut real = RealFolders::default();
        let mut base_and_folder = |source: &Source<'_>| {
            let Origin::Disk { file, searched } = &source.origin else { return None };
            let mut folder = real.of(file.parent()?)?;
            if self.is_main_file(&name_of(file)) {
                folder.pop();
            }
            Some((
                searched
                    .as_deref()
                    .and_then(|searched| real.of(searched))
                    .unwrap_or_else(|| folder.clone()),
                folder,
            ))
        };
        let placed: Vec<Option<(PathBuf, PathBuf)>> =
            sources.iter().map(&mut base_and_folder).collect();
        let shared = |a: PathBuf, b: PathBuf| {
            a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
        };
        let top: PathBuf = placed
            .iter()
            .flatten()
            .map(|(base, _)| base.clone())
            .reduce(shared)
            .unwrap_or_default();
        // Inputs on different drives share nothing, and a drive letter must not replace the output
        // folder.
        let below = |folder: &Path| -> PathBuf {
            let parts = folder.components().skip(top.components().count());
            parts.filter(|part| matches!(part, std::path::Component::Normal(_))).collect()
        };
        placed
            .iter()
            .map(|place| place.as_ref().map(|(_, folder)| below(folder)).unwrap_or_default())
            .collect()
    }
}

/// Real paths of folders, each looked up once.
#[derive(Default)]
struct RealFolders(HashMap<PathBuf, Option<PathBuf>>);

impl RealFolders {
    fn of(&mut self, folder: &Path) -> Option<PathBuf> {
        self.0.entry(folder.to_owned()).or_insert_with(|| real_path(folder).ok()).clone()
    }
}

pub(super) fn unwritable(path: impl AsRef<Path>, cause: &io::Error) -> Diagnostic {
    UNWRITABLE_FILE.with(format!("{} cannot be written: {cause}", path.as_ref().display()))
}

pub(super) fn collision(output: &str, first: &str, second: &str) -> Diagnostic {
    let problem = OUTPUT_COLLISION.with(format!("{first} and {second} would both write {output}"));
    problem.help("rename one of them, or convert them into separate folders")
}

/// Refuses the exports whose main files are the same, or are another input.
pub(super) fn refuse_collisions(
    sources: &[Source<'_>],
    destinations: &mut [Result<Destination<'_>, Box<Diagnostic>>],
) {
    let mut real = RealFolders::default();
    let mut input_key =
        |file: &Path| Some(key_of(&real.of(file.parent()?)?.join(file.file_name()?)));
    let inputs: HashMap<String, usize> = sources
        .iter()
        .enumerate()
        .filter_map(|(index, source)| Some((input_key(source.file()?)?, index)))
        .collect();
    let mut writers: HashMap<String, usize> = HashMap::new();
    let mut refused = Vec::new();
    for (index, (source, destination)) in sources.iter().zip(&*destinations).enumerate() {
        let (Ok(destination), false) = (destination, matches!(source.origin, Origin::Nothing(_)))
        else {
            continue;
        };
        let (key, shown) =
            (destination.key(destination.main()), destination.shown(destination.main()));
        let overwritten = inputs.get(&key).filter(|&&input| input != index);
        let first = *writers.entry(key).or_insert(index);
        if first != index {
            let problem = collision(&shown, &sources[first].label, &source.label);
            refused.extend([(first, problem.clone()), (index, problem)]);
        } else if overwritten.is_some() {
            let problem = OUTPUT_COLLISION
                .with(format!("{} would overwrite the input {shown}", source.label));
            refused.push((index, problem.help("convert into another folder")));
        }
    }
    refused.into_iter().for_each(|(index, problem)| destinations[index] = Err(problem.into()));
}

/// What earlier inputs wrote, or removed, without it reaching a disk.
pub(super) type Overlay = RwLock<BTreeMap<String, Option<Bytes>>>;

/// What a writer finds at its destination.
pub(super) struct View<'a> {
    destination: &'a Destination<'a>,
    overlay: &'a Overlay,
    asked: Mutex<Vec<String>>,
}

impl<'a> View<'a> {
    pub(super) fn new(destination: &'a Destination<'a>, overlay: &'a Overlay) -> Self {
        Self { destination, overlay, asked: Mutex::default() }
    }

    /// The paths that were read or looked for.
    pub(super) fn asked(self) -> Vec<String> {
        self.asked.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Resolver for View<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
        let pending =
            self.overlay.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned();
        pending.map_or_else(|| self.destination.files().read(path), Ok)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let overlay = self.overlay.read().unwrap_or_else(PoisonError::into_inner);
        files::list_with_changes(self.destination.files(), folder, &overlay)
    }
}
