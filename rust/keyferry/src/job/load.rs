//! From a source to a valid scene that holds the clips asked for.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128;

use super::clips::{self, Loaded};
use super::disk::{Folder, read_file, real_path};
use super::inputs::{Origin, SingleInput};
use super::registry::Entry;
use super::{FileReport, Input, Job, Report, Settings, UNKNOWN_FORMAT, UsageError, locked};
use crate::diagnostic::{Diagnostics, Refused};
use crate::edit::EditOptions;
use crate::files::{self, Resolver, UNREADABLE_FILE};
use crate::format::Context;
use crate::scene::Scene;
use crate::timeline::TimelineOptions;

use crate::rules;
use crate::timeline;

/// Reads for one source, and remembers what was asked for.
pub(super) struct Reading<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) input: &'a SingleInput<'a>,
    /// The main file on disk that it is converted to.
    pub(super) output: Option<PathBuf>,
    seen: Mutex<Vec<Seen>>,
}

/// A file that was looked for.
#[derive(Clone)]
pub(super) struct Seen {
    shown: String,
    /// `None` in memory.
    pub(super) place: Option<PathBuf>,
    /// `None` if it was not there.
    size: Option<usize>,
    /// Only taken for incremental jobs.
    pub(super) hash: Option<u128>,
}

/// Why a file is opened.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Read,
    /// Also for [`Format::check`](crate::Format::check).
    Check,
    /// Also for [`Format::exports`](crate::Format::exports).
    Describe,
}

impl Job<'_> {
    /// Reads one input, with the clips that the settings select and the edits that they ask for.
    /// There is no scene if the input was refused.
    pub fn load(&self, input: Input<'_>) -> Result<(Option<Scene>, Report), UsageError> {
        self.load_then(input, |_, _, _| Ok(()))
    }

    /// Like [`Job::load`], and applies the fixes of the rules that an export with these settings
    /// would apply. A dry run gives the report and no scene.
    pub fn fix(&self, input: Input<'_>) -> Result<(Option<Scene>, Report), UsageError> {
        let writer = self.writer()?;
        let (scene, report) = self.load_then(input, |scene, cx, log| {
            rules::fix(scene, &self.rules_for(writer, log)?, cx, log)
        })?;
        Ok((scene.filter(|_| !self.settings.dry_run), report))
    }

    fn load_then(
        &self,
        input: Input<'_>,
        edit: impl Fn(&mut Scene, &Context<'_>, &mut Diagnostics) -> Result<(), Refused> + Sync,
    ) -> Result<(Option<Scene>, Report), UsageError> {
        self.check_settings(None)?;
        let source = self.only_input(input)?;
        let reading = Reading::new(self, &source);
        let (report, scene) = self.in_pool(|| {
            self.attempt(&source.label, |report, log| {
                let mut scene = reading.load(None, Purpose::Read, report, log)?.scene;
                edit(&mut scene, &reading.context(), log)?;
                let loaded = Loaded::new(scene, None);
                report.clips = loaded.clip_reports();
                Ok(loaded.scene)
            })
        })?;
        Ok((scene, Report::new(vec![report])))
    }

    /// The real path of `--root`.
    pub(super) fn wider_root(&self) -> Option<PathBuf> {
        real_path(self.settings.root.as_deref()?).ok()
    }
}

impl<'a> Reading<'a> {
    pub(super) fn new(job: &'a Job<'a>, input: &'a SingleInput<'a>) -> Self {
        Self { job, input, output: None, seen: Mutex::default() }
    }

    /// For rules and timelines, which see only the files that options name.
    pub(super) fn context(&self) -> Context<'_> {
        Context {
            name: &self.input.name,
            named_files: self,
            ..self.job.context(&self.input.label, &NoFiles)
        }
    }

    /// The scene with the selected clips, as `writer` should get it.
    pub(super) fn load(
        &self,
        writer: Option<&Entry>,
        purpose: Purpose,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Loaded<'a>, Refused> {
        let for_game = writer.is_some_and(|writer| !writer.description.keeps_scene);
        let merges = writer.is_some_and(|writer| writer.description.main_file.is_some());
        self.load_selection(for_game, merges, purpose, report, log)
    }

    /// The scene with the selected clips and their edits. `for_game` makes an object of each clip,
    /// and an output that `merges` needs their names to differ.
    pub(super) fn load_selection(
        &self,
        for_game: bool,
        merges: bool,
        purpose: Purpose,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Loaded<'a>, Refused> {
        let Settings { clips: wanted, exclude_clips, options, .. } = self.job.settings;
        let edits: EditOptions = options.parse(log)?;
        let selects = !wanted.is_empty() || !exclude_clips.is_empty();
        let needs_clips = for_game || selects || edits.needs_clips();
        let Loaded { mut scene, reader, fps, .. } =
            self.load_whole(needs_clips, purpose, report, log)?;
        self.add_clips(&mut scene, log)?;
        self.account(report);

        let mut loaded = Loaded::new(scene, reader);
        let mut selected = clips::select(&loaded.clip_names, wanted, log)?;
        clips::exclude(&loaded.clip_names, exclude_clips, &mut selected, log);
        // A merged output knows an earlier export by its clip's name, which so must not depend on
        // the selection. Elsewhere equal names mean something: one event in Transport
        // Fever, a broken rule in StarCraft II.
        if merges {
            loaded.number_namesakes();
        }
        loaded.keep_clips(&selected, for_game, log);

        let keeps_geometry = !for_game && loaded.scene.source.is_some();
        edits.apply(&mut loaded.scene, fps, keeps_geometry, log)?;
        if edits.merges_clips() {
            loaded = Loaded::new(loaded.scene, reader);
        }
        Ok(loaded)
    }

    /// The scene with all its clips. A timeline is cut into them if the caller `needs_clips`.
    pub(super) fn load_whole(
        &self,
        needs_clips: bool,
        purpose: Purpose,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Loaded<'a>, Refused> {
        let read = match &self.input.origin {
            Origin::Nothing(problem) => Err(log.refuse(problem.clone())),
            Origin::Scene(scene) => Ok(((*scene).clone(), None)),
            Origin::Memory { path, files } => self.read_memory(path, *files, purpose, report, log),
            Origin::Disk { file, searched } => {
                self.read_disk(file, searched.as_deref(), purpose, report, log)
            }
        };
        self.account(report);
        let (mut scene, reader) = read?;
        report.format = reader.map(|reader| reader.description.name.clone());
        scene.mend(log);
        scene.validate(log)?;
        let profile = reader.and_then(|reader| reader.description.rules.as_deref());
        rules::after_read(&mut scene, profile, &self.context(), log)?;
        let fps = TimelineOptions::parse(&self.context(), log)?.fps(&scene);
        // The rules name frames in their messages, so with them `fps` has a use.
        if self.job.settings.rules.is_none() {
            let edits: EditOptions = self.job.settings.options.parse(log)?;
            edits.report_idle(&scene, &self.context(), log)?;
        }
        timeline::split_if_due(&mut scene, needs_clips, &self.context(), log)?;
        self.job.checkpoint(log)?;

        Ok(Loaded { fps, ..Loaded::new(scene, reader) })
    }

    fn read_memory(
        &self,
        path: &str,
        files: &dyn Resolver,
        purpose: Purpose,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<(Scene, Option<&'a Entry>), Refused> {
        let mains =
            self.job.readers().iter().filter_map(|reader| reader.description.main_file.as_deref());
        let is_there = |path: &String| matches!(files.read(path), Ok(Some(_)));
        // Like one on disk, a folder in memory stands for the main file in it.
        let in_folder = mains
            .filter(|_| !files::name_of(path).contains('.'))
            .filter_map(|main| files::join(path, main))
            .find(is_there);
        let (path, files) =
            (in_folder.as_deref().unwrap_or(path), Watched { reading: self, files, folder: None });
        let (bytes, reader) = self.identify(path, &files, log)?;
        self.parse(reader, &bytes, self.job.context(path, &files), purpose, report, log)
    }

    fn read_disk(
        &self,
        file: &Path,
        searched: Option<&Path>,
        purpose: Purpose,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<(Scene, Option<&'a Entry>), Refused> {
        let folder = Folder::around(file, searched.is_none())
            .map_err(|error| self.unreadable(&error, log))?;
        let mut folder = folder.mapped_with(self.job.map_file);
        let wider = self.job.wider_root();
        let searched = searched.and_then(|searched| real_path(searched).ok());
        wider.iter().chain(&searched).for_each(|wider| folder.allow_links_into(wider));
        let (bytes, reader) = self.identify(&folder.main, &Watched::on_disk(self, &folder), log)?;
        folder.rise_to_named(&reader.description);
        wider.inspect(|wider| folder.rise_to(wider));
        let files = Watched::on_disk(self, &folder);
        self.parse(reader, &bytes, self.job.context_in(&folder, &files), purpose, report, log)
    }

    /// The main file and its format.
    fn identify(
        &self,
        path: &str,
        files: &dyn Resolver,
        log: &mut Diagnostics,
    ) -> Result<(Bytes, &'a Entry), Refused> {
        let bytes = files
            .read(path)
            .map(|found| found.or(self.input.lacks_main_file.then(Bytes::new)))
            .and_then(|found| found.ok_or_else(|| io::Error::other("there is no such file")));
        let bytes = bytes.map_err(|error| self.unreadable(&error, log))?;
        let name = files::name_of(path);
        let by_name = self.job.reader().or_else(|| self.job.companion_reader(name));
        let Some(reader) = by_name.or_else(|| self.job.registry.for_input(name, &bytes)) else {
            let what =
                if bytes.is_empty() { "is empty" } else { "is in no format that Keyferry knows" };
            let problem = UNKNOWN_FORMAT.with(format!("{name:?} {what}"));
            if name.to_lowercase().ends_with(".blend") {
                let help = "export it from Blender with the Keyferry add-on, or as glTF";
                return Err(log.refuse(problem.help(help)));
            }
            let formats = self.job.registry.format_names().join(", ");
            let action = format!("make one of {formats} try it");
            return Err(log.refuse(problem.advise(action, "from", "FORMAT")));
        };
        Ok((bytes, reader))
    }

    fn parse(
        &self,
        reader: &'a Entry,
        bytes: &Bytes,
        cx: Context<'_>,
        purpose: Purpose,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<(Scene, Option<&'a Entry>), Refused> {
        let cx = Context { name: &self.input.name, named_files: self, ..cx };
        if purpose == Purpose::Describe {
            // Reading the file reports its mistakes.
            _ = report.take_inventory(reader, &cx, &mut Diagnostics::default());
        }
        let is_unread = match purpose {
            Purpose::Read => false,
            Purpose::Check => reader.is_companion(cx.path),
            Purpose::Describe => self.input.lacks_main_file,
        };
        let scene =
            if is_unread { Scene::default() } else { reader.format.read(bytes, &cx, log)? };
        if purpose == Purpose::Check {
            // What it objects to is in the log, and the rules still have their say.
            _ = reader.format.check(bytes, &cx, log);
        }
        Ok((scene, Some(reader)))
    }

    fn unreadable(&self, cause: &io::Error, log: &mut Diagnostics) -> Refused {
        log.refuse(UNREADABLE_FILE.with(format!("{} cannot be read: {cause}", self.input.label)))
    }

    fn note(&self, shown: String, place: Option<PathBuf>, bytes: Option<&Bytes>) {
        let hash = bytes.filter(|_| self.job.settings.incremental).map(|bytes| xxh3_128(bytes));
        let seen = Seen { shown, place, size: bytes.map(Bytes::len), hash };
        locked(&self.seen).push(seen);
    }

    /// Counts what `other` has read as read for this input.
    pub(super) fn remember_reads_of(&self, other: &Reading<'_>) {
        locked(&self.seen).extend(other.seen());
    }

    /// Each file once: the main one, then the others by name, since threads may ask in any order.
    pub(super) fn seen(&self) -> Vec<Seen> {
        let seen = locked(&self.seen);
        let by_name =
            seen.iter().map(|file| ((file.shown != seen[0].shown, &file.shown), file.clone()));
        by_name.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Enters what has been read so far in the report.
    pub(super) fn account(&self, report: &mut FileReport) {
        let seen = self.seen();
        report.bytes_in = seen.iter().filter_map(|file| file.size).map(|size| size as u64).sum();
        let on_disk = seen.into_iter().filter(|file| file.place.is_some() && file.size.is_some());
        report.dependencies = on_disk.map(|file| file.shown).collect();
    }
}

/// The files that the user named in options: among the caller's for an input in memory, else on
/// disk.
impl Resolver for Reading<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        if let Origin::Memory { files, .. } = self.input.origin {
            return Watched { reading: self, files, folder: None }.read(path);
        }
        let bytes = read_file(Path::new(path), None)?;
        self.note(path.to_owned(), Some(std::path::absolute(path)?), bytes.as_ref());
        Ok(bytes)
    }
}

/// A folder with nothing in it.
pub(super) struct NoFiles;

impl Resolver for NoFiles {
    fn read(&self, _path: &str) -> io::Result<Option<Bytes>> {
        Ok(None)
    }
}

/// A resolver whose reads are remembered.
struct Watched<'a> {
    reading: &'a Reading<'a>,
    files: &'a dyn Resolver,
    folder: Option<&'a Folder>,
}

impl<'a> Watched<'a> {
    fn on_disk(reading: &'a Reading<'a>, folder: &'a Folder) -> Self {
        Self { reading, files: folder, folder: Some(folder) }
    }
}

impl Resolver for Watched<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        let bytes = self.files.read(path)?;
        let shown = self.folder.map_or_else(|| path.to_owned(), |folder| folder.shown(path));
        self.reading.note(shown, self.folder.map(|folder| folder.place(path)), bytes.as_ref());
        Ok(bytes)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        self.files.list(folder)
    }
}
