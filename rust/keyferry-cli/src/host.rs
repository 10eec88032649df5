//! What the library leaves to its host: plug-ins, memory mapping, Ctrl-C and the progress bar.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use keyferry::{Bytes, Job, Progress, Registry, Settings, UsageError};

use crate::{INTERRUPTED, console};

static CANCELLED: AtomicBool = AtomicBool::new(false);

/// The built-in formats and those of `plugins`.
pub(crate) fn registry(plugins: &[PathBuf]) -> Result<Registry, UsageError> {
    let mut registry = Registry::new();
    for path in plugins {
        // SAFETY: loading a library runs its code, and the user vouched for this one by naming it.
        registry.add(unsafe { keyferry_plugin::load(path) }?)?;
    }
    Ok(registry)
}

/// Runs the program's one job.
pub(crate) fn work<T>(
    registry: &Registry,
    settings: &Settings,
    call: impl FnOnce(Job<'_>) -> T,
) -> T {
    // Should this fail, Ctrl-C ends the program at once, which leaves whole files too.
    _ = ctrlc::set_handler(|| {
        if CANCELLED.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
    let bar = ProgressBar::no_length();
    let show = |progress: Progress<'_>| show_progress(&bar, progress);
    let result = call(
        Job::new(registry, settings)
            .on_progress(&show)
            .cancelled_by(&CANCELLED)
            .map_files_with(map),
    );
    bar.finish_and_clear();
    result
}

fn show_progress(bar: &ProgressBar, Progress { done, total, input, .. }: Progress<'_>) {
    if bar.is_hidden() {
        return;
    }
    if done == 0 {
        let template = if total > 1 {
            "{bar:30} {pos}/{len} {elapsed} {wide_msg}"
        } else {
            "{spinner} {elapsed}"
        };
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        bar.set_length(total as u64);
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar.set_position(done as u64);
    bar.set_message(console::printable(input));
}

fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: the bytes stay as they are unless another program writes into the file meanwhile.
    // Keyferry never does: it replaces files by renaming, which leaves the mapped content
    // alone.
    unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
}
