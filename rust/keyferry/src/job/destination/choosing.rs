//! Which format is written and where each input goes, decided before any work is done.

use std::path::{Component, Path, PathBuf, is_separator};

use super::{Destination, MaybeDestination, RealFolders};
use crate::files::{self, OUTSIDE_ROOT};
use crate::format::Description;
use crate::job::disk::{Folder, name_of, unwritable};
use crate::job::inputs::{InputList, Origin, SingleInput};
use crate::job::registry::Entry;
use crate::job::{Job, Target, UsageError};

impl Job<'_> {
    /// Without `--to` the output's name decides the format, so it is meant as a file whatever
    /// stands in its place.
    fn means_folder(&self, target: Target<'_>) -> bool {
        let text = target.path().to_string_lossy();
        let is_folder = matches!(target, Target::Path(path) if path.is_dir());
        text.is_empty() || text.ends_with(is_separator) || (is_folder && self.settings.to.is_some())
    }

    /// The format to write: the one asked for, else the one that the output's name stands for.
    pub(in crate::job) fn writer_for(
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

    /// For each input, where it goes or why it cannot.
    pub(in crate::job) fn destinations<'t>(
        &self,
        inputs: &InputList<'_>,
        target: Target<'t>,
        writer: &Entry,
    ) -> Vec<MaybeDestination<'t>> {
        let is_shared = writer.description.main_file.is_some();
        if is_shared || !(inputs.is_batch || self.means_folder(target)) {
            return vec![self.single_destination(target, writer); inputs.list.len()];
        }
        let named = inputs.list.iter().zip(self.subfolders(&inputs.list));
        let destination = |(input, subfolder): (&SingleInput<'_>, PathBuf)| {
            let mut main = target.path().to_owned();
            for part in &subfolder {
                main.push(part.to_str().map_or(part.to_owned(), |it| writer.spell(it).into()));
            }
            self.destination(&main.join(writer.file_for(&input.name)), target, &writer.description)
        };
        named.map(destination).collect()
    }

    /// The file that `target` names, or the main file of the folder that it names.
    pub(in crate::job) fn single_destination<'t>(
        &self,
        target: Target<'t>,
        writer: &Entry,
    ) -> MaybeDestination<'t> {
        let named = target.path();
        match &writer.description.main_file {
            Some(main) if !writer.is_main_file(&name_of(named)) => {
                self.destination(&named.join(main), target, &writer.description)
            }
            _ => self.destination(named, target, &writer.description),
        }
    }

    /// The file `main`, which is `target` or lies in it, within the root that `format` gives it.
    pub(in crate::job) fn destination<'t>(
        &self,
        main: &Path,
        target: Target<'t>,
        format: &Description,
    ) -> MaybeDestination<'t> {
        if let Target::Memory { files, .. } = target {
            let path = main.to_string_lossy();
            let outside =
                || OUTSIDE_ROOT.with(format!("the output {path} must be a relative path"));
            let path = files::join("", &path).ok_or_else(outside)?;
            return Ok(Destination::Memory { path, files });
        }
        let mut folder = Folder::around(main, main == target.path())
            .map_err(|error| unwritable(main, &error))?;
        folder.rise_to_named(format);
        if let Some(wider) = self.wider_root() {
            folder.allow_links_into(&wider);
        }
        Ok(Destination::Disk(folder.mapped_with(self.map_file)))
    }

    /// Each input's folder below the one that holds them all.
    fn subfolders(&self, inputs: &[SingleInput<'_>]) -> Vec<PathBuf> {
        let mut real = RealFolders::default();
        let mut base_and_folder = |input: &SingleInput<'_>| {
            let Origin::Disk { file, searched } = &input.origin else { return None };
            let mut folder = real.of(file.parent()?)?;
            if self.is_main_file(&name_of(file)) {
                folder.pop();
            }
            let searched = searched.as_deref().and_then(|searched| real.of(searched));
            Some((searched.unwrap_or_else(|| folder.clone()), folder))
        };
        let placed: Vec<Option<(PathBuf, PathBuf)>> =
            inputs.iter().map(&mut base_and_folder).collect();
        let shared = |a: PathBuf, b: PathBuf| {
            a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
        };
        let bases = placed.iter().flatten().map(|(base, _)| base.clone());
        let top: PathBuf = bases.reduce(shared).unwrap_or_default();
        // Inputs on different drives share nothing, and a drive letter must not replace the output
        // folder.
        let below = |(_, folder): &(PathBuf, PathBuf)| -> PathBuf {
            let parts = folder.components().skip(top.components().count());
            parts.filter(|part| matches!(part, Component::Normal(_))).collect()
        };
        placed.iter().map(|place| place.as_ref().map(below).unwrap_or_default()).collect()
    }
}
