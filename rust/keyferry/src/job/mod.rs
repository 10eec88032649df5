//! Whole jobs: find the inputs, read them, apply the rules, write, and report.
//!
//! This is the only part of the library that touches the disk. The command line, the C API and the
//! add-on all come through [`Job`], and so get the same results and the same [`Report`].

mod backups;
mod batch;
mod clips;
mod convert;
mod delivery;
mod destination;
mod diff;
mod disk;
mod edits;
mod export;
mod incremental;
mod info;
mod inputs;
mod load;
mod page;
mod plot;
mod preview;
mod registry;
mod remove;
mod report;
mod settings;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};

use bytes::Bytes;

use self::destination::View;
use self::disk::Folder;
pub use self::info::{NodeInfo, SceneInfo};
pub use self::preview::PreviewSettings;
pub use self::registry::Registry;
pub use self::report::{FileReport, Report, Status};
pub use self::settings::{Settings, UsageError};
use crate::diagnostic::{Diagnostics, Refused, Severity, codes};
use crate::files::Resolver;
use crate::format::{CANCELLED, Context};
use crate::scene::Scene;
use crate::wording::counted;

codes! {
    /// The command or call cannot be carried out as given: it names a format, rule or code that
    /// does not exist, or does not say which format to write. Nothing was read or written.
    WRONG_USAGE = Error "wrong-usage";

    /// The content of the file is in no format that Keyferry reads. `keyferry formats` lists them,
    /// and `--from FORMAT` makes one of them try, which says more about what is wrong.
    UNKNOWN_FORMAT = Error "unknown-format";

    /// A folder or a wildcard was given as input, and no model was found there. Folders are
    /// searched, with their subfolders, for files with the extension of a known format.
    NO_INPUT = Error "no-input";

    /// `--clip` or `--exclude-clip` names a clip that the input does not have. `keyferry info`
    /// lists the clips with their numbers, which start at 0.
    UNKNOWN_CLIP = Error "unknown-clip";

    /// Two inputs of one job would write the same file, or one would overwrite another input, or
    /// two exports into one RVGL track would have the same name and so replace each other. Names
    /// that differ only in letter case count as the same, as they do on Windows. Rename one input,
    /// or convert them into separate folders.
    OUTPUT_COLLISION = Error "output-collision";

    /// An output cannot be written: the disk is full, the file is read-only or open in another
    /// program, or its place is taken by something else. The files of this export are all as they
    /// were before.
    UNWRITABLE_FILE = Error "unwritable-file";

    /// With `--strict` a warning fails its input, and nothing is written for it. Deal with the
    /// warnings listed before this one, or leave `--strict` out.
    STRICT = Error "strict";

    /// Keyferry itself, or a plug-in, has a fault. Nothing was written for this input. Please
    /// report it, with the file and the message.
    INTERNAL_ERROR = Error "internal-error";
}

/// Readers may recurse as deep as the limits allow, whatever stack the host's own threads have.
const STACK_BYTES: usize = 8 << 20;

/// A panic fails only its own input, and leaves what the inputs share in order.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Something to read.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A file, a folder or a wildcard.
    Path(&'a Path),
    /// A file that the caller supplies, with those it refers to.
    Memory {
        /// The main file among `files`.
        path: &'a str,
        /// Its surroundings.
        files: &'a dyn Resolver,
    },
    /// A scene that is already built. The job validates it.
    Scene {
        /// What the export is called, as a file's stem would say.
        name: &'a str,
        /// The scene.
        scene: &'a Scene,
    },
}

/// Where a conversion goes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Target<'a> {
    /// A file, or a folder for several inputs and for formats that live in one.
    Path(&'a Path),
    /// Nowhere: the files come back in [`FileReport::contents`].
    Memory {
        /// As for [`Target::Path`], relative to the root of `files`.
        path: &'a str,
        /// What is there already, to merge with.
        files: &'a dyn Resolver,
    },
}

/// How far a job has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Inputs finished, well or badly.
    pub done: usize,
    /// Inputs in all, with folders and wildcards expanded.
    pub total: usize,
    /// The one that finished last; empty at the start.
    pub input: &'a str,
}

/// Gives the content of an open file without copying it.
type MapFile = fn(&fs::File) -> io::Result<Bytes>;

/// Formats and settings, ready to work. Each call has a thread pool of its own, which ends before
/// it returns.
///
/// A call fails only for wrong usage. What goes wrong with an input is in the [`Report`].
///
/// ```no_run
/// use std::path::Path;
/// use keyferry::{Input, Job, Registry, Settings, Target};
///
/// let settings = Settings::from_json(r#"{"to": "rvgl", "tolerance": "2mm"}"#)?;
/// let input = Input::Path(Path::new("mill.glb"));
/// let track = Target::Path(Path::new("levels/farm"));
/// let report = Job::new(&Registry::new(), &settings).convert(&[input], track)?;
/// assert!(report.succeeded(), "{}", report.to_json());
/// # Ok::<(), keyferry::UsageError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Job<'a> {
    registry: &'a Registry,
    settings: &'a Settings,
    progress: &'a (dyn Fn(Progress<'_>) + Sync),
    cancelled: &'a AtomicBool,
    map_file: Option<MapFile>,
}

impl<'a> Job<'a> {
    /// A job that tells nobody of its progress and cannot be cancelled.
    pub fn new(registry: &'a Registry, settings: &'a Settings) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { registry, settings, progress: &|_| (), cancelled: &NEVER, map_file: None }
    }

    /// Calls `progress` at the start and after each input, in input order, from one thread at a
    /// time.
    pub fn on_progress(self, progress: &'a (dyn Fn(Progress<'_>) + Sync)) -> Self {
        Self { progress, ..self }
    }

    /// Stops soon after `flag` is set. Exports that are in place stay, and the others leave nothing
    /// behind.
    pub fn cancelled_by(self, flag: &'a AtomicBool) -> Self {
        Self { cancelled: flag, ..self }
    }

    /// Reads large inputs through `map`, which may map them into memory; where it fails they are
    /// read as usual. An input's bytes are dropped before its outputs are put in place, so a
    /// file may be converted onto itself.
    pub fn map_files_with(self, map: fn(&fs::File) -> io::Result<Bytes>) -> Self {
        Self { map_file: Some(map), ..self }
    }

    /// Runs `work` in a new pool, and waits for the pool's threads to end: hosts fork, and unload
    /// the library.
    fn in_pool<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, UsageError> {
        let mut threads = Vec::new();
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(self.settings.threads())
            .spawn_handler(|worker| {
                threads
                    .push(thread::Builder::new().stack_size(STACK_BYTES).spawn(|| worker.run())?);
                Ok(())
            });
        let result = builder.build().map(|pool| pool.install(work));
        threads.into_iter().for_each(|thread| _ = thread.join());
        result.map_err(|error| {
            UsageError::new(format!("the threads cannot be started: {error}"), "lower --jobs")
        })
    }

    fn context<'c>(&'c self, path: &'c str, files: &'c dyn Resolver) -> Context<'c> {
        let plain = Context::new(path, files, &self.settings.options);
        let mut tests = self.registry.formats().filter_map(|format| format.adds_clips);
        let adds_clips = tests.any(|adds_clips| adds_clips(&self.settings.options));
        let (tolerance, cancelled) = (self.settings.tolerance, self.cancelled);
        Context { tolerance, adds_clips, cancelled, ..plain }
    }

    /// The same for the main file of a folder on disk.
    fn context_in<'c>(&'c self, folder: &'c Folder, files: &'c dyn Resolver) -> Context<'c> {
        let [folder_name, parent_name] = &folder.names;
        let named_root = folder.named_root();
        Context { folder_name, parent_name, named_root, ..self.context(&folder.main, files) }
    }

    /// The same for writing.
    fn context_at<'c>(&'c self, view: &'c View<'_>) -> Context<'c> {
        match view.destination.folder() {
            Some(folder) => self.context_in(folder, view),
            None => self.context(view.destination.main(), view),
        }
    }

    fn checkpoint(&self, log: &mut Diagnostics) -> Result<(), Refused> {
        match self.cancelled.load(Ordering::Relaxed) {
            true => Err(log.refuse(CANCELLED.with("the job was cancelled"))),
            false => Ok(()),
        }
    }

    /// Stops on an error, and on a warning too if the job is strict.
    fn stop_on_findings(&self, log: &mut Diagnostics) -> Result<(), Refused> {
        log.stop_on_error()?;
        let warnings =
            log.as_slice().iter().filter(|found| found.severity == Severity::Warning).count();
        if self.settings.strict && warnings > 0 {
            let problem = STRICT
                .with(format!("{}, and a strict job allows none", counted(warnings, "warning")));
            return Err(log.refuse(problem));
        }
        Ok(())
    }

    /// Does the work for one input. Whatever goes wrong, a panic included, ends up in its report
    /// alone.
    fn attempt<T>(
        &self,
        input: &str,
        work: impl FnOnce(&mut FileReport, &mut Diagnostics) -> Result<T, Refused>,
    ) -> (FileReport, Option<T>) {
        let (mut report, mut log) = (FileReport::new(input), Diagnostics::default());
        let guarded = AssertUnwindSafe(|| {
            self.checkpoint(&mut log)?;
            let value = work(&mut report, &mut log)?;
            self.stop_on_findings(&mut log).map(|()| value)
        });
        let outcome = catch_unwind(guarded).unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            let problem = INTERNAL_ERROR
                .with(format!("Keyferry has a fault: {}", cause.unwrap_or("no cause given")));
            Err(log.refuse(problem.help("please report it, with this file")))
        });
        report.diagnostics.extend(log);
        if outcome.is_err() {
            report.fail();
        }
        (report, outcome.ok())
    }
}
