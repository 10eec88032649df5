//! What calls share: plug-ins, files in memory, progress and cancellation.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{fs, io, panic, ptr, thread};

use keyferry::{Bytes, Input, Job, Progress, Registry, Resolver, Settings, Target, UsageError};

use crate::pointers::{c_string, hand_over, optional_text, present, slice, text};
use crate::result::{Fallible, KF_OK, call, free, invalid, kf_result, kf_status};

/// How often the progress callback is called while nothing happens.
const HEARTBEAT: Duration = Duration::from_millis(100);

/// The surroundings of a job: plug-ins, files in memory, progress and cancellation.
/// Wherever one is read, NULL stands for the built-in formats and the disk.
#[derive(Default)]
pub struct kf_context {
    pub(crate) registry: Registry,
    /// `None` works on disk.
    memory: Option<BTreeMap<String, Bytes>>,
    resolver: Option<(kf_resolver, *mut c_void)>,
    progress: Option<(kf_progress, *mut c_void)>,
    cancelled: AtomicBool,
}

/// Told that `done` of `total` inputs are finished, the last of them `input`. It is called when a
/// job starts, after each input, and ten times a second in between. It may call
/// `kf_context_cancel`.
pub type kf_progress = Option<
    unsafe extern "C" fn(user: *mut c_void, done: usize, total: usize, input: *const c_char),
>;

/// Asked for the file at `path`, which is relative, separated by `/` and free of `..`. It stores
/// the content, which must last until it is called again or the job returns, or leaves `*bytes_out`
/// NULL if there is no such file. Any status but `KF_OK` says that the file cannot be read. Games
/// ignore letter case, so a side file that is not found is asked for again in lower and in upper
/// case; a resolver that ignores case itself finds the rest.
pub type kf_resolver = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        path: *const c_char,
        bytes_out: *mut *const u8,
        len_out: *mut usize,
    ) -> kf_status,
>;

/// A job's question to the host. It is put on the thread that made the call, since hosts are rarely
/// thread-safe.
enum Question {
    /// The job waits for the sender to be dropped, so that a cancellation takes effect at once.
    Progress((usize, usize, CString), Sender<()>),
    Read(CString, Sender<io::Result<Option<Bytes>>>),
}

/// Where a job's paths lead.
pub(crate) struct Places<'a> {
    memory: Option<&'a BTreeMap<String, Bytes>>,
    host: Sender<Question>,
}

impl Places<'_> {
    pub(crate) fn input<'a>(&'a self, path: &'a str) -> Input<'a> {
        if self.memory.is_some() {
            Input::Memory { path, files: self }
        } else {
            Input::Path(Path::new(path))
        }
    }

    pub(crate) fn target<'a>(&'a self, path: &'a str) -> Target<'a> {
        if self.memory.is_some() {
            Target::Memory { path, files: self }
        } else {
            Target::Path(Path::new(path))
        }
    }

    fn ask<T>(&self, question: impl FnOnce(Sender<T>) -> Question) -> Option<T> {
        let (reply, answer) = mpsc::channel();
        self.host.send(question(reply)).ok()?;
        answer.recv().ok()
    }
}

impl Resolver for Places<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        match self.memory.and_then(|files| files.get(&key_of(path))) {
            Some(bytes) => Ok(Some(bytes.clone())),
            None => self.ask(|reply| Question::Read(c_string(path), reply)).unwrap_or(Ok(None)),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        self.memory.map_or_else(Vec::new, |files| files.list(folder))
    }
}

impl kf_context {
    /// Does `work` on a thread of its own, and answers its questions until it ends.
    ///
    /// # Safety
    /// `settings` is NULL or a C string, and the callbacks keep to the header.
    pub(crate) unsafe fn run<T: Send>(
        context: Option<&Self>,
        settings: *const c_char,
        work: impl FnOnce(Job<'_>, &Places<'_>) -> Result<T, UsageError> + Send,
    ) -> Fallible<T> {
        // SAFETY: the caller's promise.
        let settings = Settings::from_json(
            unsafe { optional_text(settings, "settings") }?.unwrap_or_default(),
        )?;
        let plain = context.is_none().then(Self::default);
        let context = context.or(plain.as_ref()).expect("there is one or the other");
        let (host, questions) = mpsc::channel();
        let (places, is_watched) =
            (Places { memory: context.memory.as_ref(), host }, context.progress.is_some());
        let job = Job::new(&context.registry, &settings)
            .cancelled_by(&context.cancelled)
            .map_files_with(map);
        let worker = move || {
            let tell = |Progress { done, total, input, .. }: Progress<'_>| {
                if is_watched {
                    places.ask(|heard| Question::Progress((done, total, c_string(input)), heard));
                }
            };
            work(job.on_progress(&tell), &places)
        };
        thread::scope(|scope| {
            let worker = thread::Builder::new().spawn_scoped(scope, worker);
            let worker = worker.map_err(|error| {
                UsageError::new(format!("no thread can be started: {error}"), "")
            })?;
            let mut state = (0, 1, CString::default());
            loop {
                // SAFETY: the caller's promise.
                unsafe {
                    match questions.recv_timeout(HEARTBEAT) {
                        Ok(Question::Read(path, reply)) => _ = reply.send(context.resolve(&path)),
                        Ok(Question::Progress(now, _heard)) => {
                            state = now;
                            context.tell(&state);
                        }
                        Err(RecvTimeoutError::Timeout) => context.tell(&state),
                        Err(RecvTimeoutError::Disconnected) => break,
                    }
                }
            }
            Ok(worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?)
        })
    }

    unsafe fn tell(&self, (done, total, input): &(usize, usize, CString)) {
        if let Some((Some(progress), user)) = self.progress {
            // SAFETY: the host gave the function and `user` for this.
            unsafe { progress(user, *done, *total, input.as_ptr()) };
        }
    }

    unsafe fn resolve(&self, path: &CString) -> io::Result<Option<Bytes>> {
        let Some((Some(resolver), user)) = self.resolver else { return Ok(None) };
        let (mut bytes, mut length) = (ptr::null(), 0);
        // SAFETY: the host gave the function and `user` for this, and its bytes last until it is
        // called again.
        unsafe {
            match resolver(user, path.as_ptr(), &raw mut bytes, &raw mut length) {
                KF_OK if bytes.is_null() => Ok(None),
                KF_OK => slice(bytes, length, "")
                    .map(|bytes| Some(Bytes::copy_from_slice(bytes)))
                    .map_err(|_| io::Error::other("the resolver gave an impossible length")),
                status => {
                    Err(io::Error::other(format!("the resolver failed with status {status}")))
                }
            }
        }
    }
}

/// Makes `./a//b` and `a/b` one file.
fn key_of(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

fn map(file: &fs::File) -> io::Result<Bytes> {
    // SAFETY: the header asks that no program write into an input while a job reads it.
    unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
}

/// Makes a context with the built-in formats, which works on disk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_context_new(
    context_out: *mut *mut kf_context,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            hand_over(context_out, "context_out").map(|give| give(kf_context::default()))
        })
    }
}

/// Adds the format of the plug-in at `path`, which is never searched for. Its code runs with all
/// the rights of your program, and stays loaded until the context is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_context_load_plugin(
    context: Option<&mut kf_context>,
    path: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract, by which the caller vouches for the plug-in.
    unsafe {
        call(result_out, || {
            let context = present(context, "context")?;
            Ok(context.registry.add(keyferry_plugin::load(Path::new(text(path, "path")?))?)?)
        })
    }
}

/// Copies a file into the context, in place of any at the same `path`, which is relative and
/// separated by `/`.
///
/// From then on the context works in memory: inputs, their side files and the files that an export
/// merges into are looked for in it, and outputs go to the result (see `kf_result_file`), not to
/// the disk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_context_add_file(
    context: Option<&mut kf_context>,
    path: *const c_char,
    bytes: *const u8,
    bytes_len: usize,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (path, bytes) = (text(path, "path")?, slice(bytes, bytes_len, "bytes")?);
            if key_of(path).is_empty()
                || path.contains('\\')
                || path.split('/').any(|part| part == "..")
            {
                return Err(invalid(format!(
                    "the path {path:?} must name a file, with / between its parts and without .."
                )));
            }
            let files = present(context, "context")?.memory.get_or_insert_default();
            files.insert(key_of(path), Bytes::copy_from_slice(bytes));
            Ok(())
        })
    }
}

/// Makes the context work in memory, as `kf_context_add_file` does, and ask `resolver` for the
/// files that were not added. A NULL resolver finds nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_context_set_resolver(
    context: Option<&mut kf_context>,
    resolver: kf_resolver,
    user: *mut c_void,
    result_out: *mut *mut kf_result,
) -> kf_status {
    let body = || {
        let context = present(context, "context")?;
        context.memory.get_or_insert_default();
        context.resolver = Some((resolver, user));
        Ok(())
    };
    // SAFETY: the header's contract.
    unsafe { call(result_out, body) }
}

/// Sets the progress callback; NULL removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_context_set_progress(
    context: Option<&mut kf_context>,
    progress: kf_progress,
    user: *mut c_void,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            present(context, "context").map(|context| context.progress = Some((progress, user)))
        })
    }
}

/// Makes all present and future jobs of the context end soon with `KF_CANCELLED`. It may be called
/// from any thread, a callback or a signal handler, and does nothing for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kf_context_cancel(context: Option<&kf_context>) {
    context.inspect(|context| context.cancelled.store(true, Ordering::Relaxed));
}

/// Frees a context. Scenes and results that were made with it stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_context_free(context: *mut kf_context) {
    // SAFETY: the header's contract.
    unsafe { free(context) }
}
