//! The commands of the command line, each as one call.

use std::ffi::c_char;

use crate::context::kf_context;
use crate::pointers::{slice, text};
use crate::result::{Fallible, call, kf_result, kf_status};

/// # Safety
/// `inputs` is NULL, or points to `length` pointers that are NULL or C strings.
unsafe fn paths<'a>(inputs: *const *const c_char, length: usize) -> Fallible<Vec<&'a str>> {
    // SAFETY: the caller's promise.
    unsafe {
        slice(inputs, length, "inputs")?.iter().map(|&input| text(input, "an input")).collect()
    }
}

/// Converts files, folders or wildcards to `output`, as `keyferry convert` does. Always gives a
/// result.
///
/// Each export is put in place whole or not at all. No program may write into an input meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_convert(
    context: Option<&kf_context>,
    inputs: *const *const c_char,
    inputs_len: usize,
    output: *const c_char,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (inputs, output) = (paths(inputs, inputs_len)?, text(output, "output")?);
            kf_context::run(context, settings, |job, places| {
                job.convert(
                    &Vec::from_iter(inputs.iter().map(|path| places.input(path))),
                    places.target(output),
                )
                .map(Some)
            })
        })
    }
}

/// Reports what a game, the profile `rules` or an export `to` a format would object to, as
/// `keyferry check` does. Writes nothing. Always gives a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_check(
    context: Option<&kf_context>,
    inputs: *const *const c_char,
    inputs_len: usize,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let inputs = paths(inputs, inputs_len)?;
            kf_context::run(context, settings, |job, places| {
                job.check(&Vec::from_iter(inputs.iter().map(|path| places.input(path)))).map(Some)
            })
        })
    }
}

/// Measures how far apart two files of any formats play, as `keyferry diff` does. Always gives a
/// result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_diff(
    context: Option<&kf_context>,
    first: *const c_char,
    second: *const c_char,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (first, second) = (text(first, "first")?, text(second, "second")?);
            kf_context::run(context, settings, |job, places| {
                job.diff(places.input(first), places.input(second)).map(Some)
            })
        })
    }
}

/// Describes a file or a track, with its budgets and the exports in it, as `keyferry info` does.
/// Always gives a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_info(
    context: Option<&kf_context>,
    input: *const c_char,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let input = text(input, "input")?;
            kf_context::run(context, settings, |job, places| {
                job.info(places.input(input)).map(Some)
            })
        })
    }
}

/// Takes the export `name` out of the track, race or model at `destination`, as `keyferry remove`
/// does; with the setting `clips`, only those of its clips. Always gives a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_remove(
    context: Option<&kf_context>,
    destination: *const c_char,
    name: *const c_char,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let destination = text(destination, "destination")?;
            let name = text(name, "name")?;
            kf_context::run(context, settings, |job, places| {
                job.remove(places.target(destination), name).map(Some)
            })
        })
    }
}

/// Draws `input` into `output`, a PNG or an animated GIF, as `keyferry preview` does. The setting
/// `preview` may hold `size`, `time`, `seconds` and `view`. Always gives a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_preview(
    context: Option<&kf_context>,
    input: *const c_char,
    output: *const c_char,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let input = text(input, "input")?;
            let output = text(output, "output")?;
            kf_context::run(context, settings, |job, places| {
                job.preview(places.input(input), places.target(output)).map(Some)
            })
        })
    }
}
