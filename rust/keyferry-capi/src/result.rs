//! Statuses, results and the panic barrier.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use keyferry::{
    Bytes, Code, Diagnostic, Diagnostics, FileReport, Refused, Report, Severity, UsageError,
};

use crate::pointers::{self, c_string, item, store};
use crate::report::Structs;

/// How a call went. Values are only ever added; treat one that you do not know as a failure.
pub type kf_status = i32;
/// Done, perhaps with warnings.
pub const KF_OK: kf_status = 0;
/// An input was refused, a check found errors, or a difference exceeds the tolerance.
pub const KF_FAILED: kf_status = 1;
/// The call was wrong: NULL, bad UTF-8 or JSON, a wrong index or length, an unknown setting.
/// Nothing was done.
pub const KF_INVALID: kf_status = 2;
/// The context was cancelled. Exports that were complete stay; the others leave no file.
pub const KF_CANCELLED: kf_status = 3;
/// Keyferry or a plug-in has a fault. Free the handles that the call could change; others stay
/// usable.
pub const KF_INTERNAL: kf_status = 4;

/// What a call has to say: a report, and the files of an export to memory. It never changes.
pub struct kf_result {
    status: kf_status,
    json: CString,
    message: CString,
    files: Vec<(CString, Bytes)>,
    pub(crate) structs: Structs,
}

/// A file that was exported to memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_file {
    /// `sizeof(kf_file)`.
    pub size: usize,
    /// Where it belongs, separated by `/`.
    pub path: *const c_char,
    /// Its content.
    pub bytes: *const u8,
    /// Length of `bytes`.
    pub bytes_len: usize,
}

/// A call that ends early, with what it has to say.
pub(crate) type Fallible<T> = Result<T, Box<kf_result>>;

impl kf_result {
    /// An answer that is no report.
    pub(crate) fn answer(value: &impl serde::Serialize) -> Self {
        let json = serde_json::to_string(value).expect("answers are plain data with text for keys");
        Self {
            status: KF_OK,
            json: c_string(&json),
            message: CString::default(),
            files: Vec::new(),
            structs: Structs::default(),
        }
    }

    /// The report of what `log` holds.
    pub(crate) fn of_log(log: Diagnostics) -> Self {
        let failed = log.stop_on_error().is_err();
        let mut report = Report::from(Diagnostic::new("", Severity::Error, ""));
        report.files[0] = FileReport::default();
        report.files[0].diagnostics.extend(log);
        if failed {
            report.files[0].status = keyferry::Status::Failed;
        }
        report.into()
    }
}

impl From<Report> for kf_result {
    fn from(report: Report) -> Self {
        let errors = || {
            let all = report
                .files
                .iter()
                .flat_map(|file| file.diagnostics.iter().map(move |found| (file, found)));
            all.filter(|(_, found)| found.severity == Severity::Error)
        };
        let status = match () {
            () if report.succeeded() => KF_OK,
            () if report.has(&Code::INTERNAL_ERROR) => KF_INTERNAL,
            () if report.has(&Code::CANCELLED) => KF_CANCELLED,
            () => KF_FAILED,
        };
        let line = |(file, error): (&FileReport, &Diagnostic)| {
            let input =
                if file.input.is_empty() { String::new() } else { format!("{}: ", file.input) };
            let place = error
                .location
                .as_ref()
                .map_or_else(String::new, |at| format!(" ({}, line {})", at.file, at.line));
            let help = if error.help.is_empty() {
                String::new()
            } else {
                format!("\n  help: {}", error.help)
            };
            format!("{input}error[{}]: {}{place}{help}", error.code, error.message)
        };
        let contents = report.files.iter().flat_map(|file| &file.contents);
        Self {
            status,
            json: c_string(&report.to_json()),
            message: c_string(&errors().map(line).collect::<Vec<_>>().join("\n")),
            files: contents.map(|output| (c_string(&output.path), output.bytes())).collect(),
            structs: Structs::of(&report),
        }
    }
}

impl From<UsageError> for Box<kf_result> {
    fn from(error: UsageError) -> Self {
        Box::new(kf_result { status: KF_INVALID, ..Report::from(error).into() })
    }
}

/// The failure of a call that was made wrongly.
pub(crate) fn invalid(message: impl Into<String>) -> Box<kf_result> {
    UsageError::new(message, "").into()
}

/// Runs `work`, whose refusal means that the call was made wrongly.
pub(crate) fn logged<T>(work: impl FnOnce(&mut Diagnostics) -> Result<T, Refused>) -> Fallible<T> {
    let mut log = Diagnostics::default();
    work(&mut log).map_err(|_| Box::new(kf_result { status: KF_INVALID, ..kf_result::of_log(log) }))
}

/// What a successful call may return: nothing, or a result.
pub(crate) trait Outcome {
    fn into_result(self) -> Option<kf_result>;
}

impl Outcome for () {
    fn into_result(self) -> Option<kf_result> {
        None
    }
}

impl<T: Into<kf_result>> Outcome for Option<T> {
    fn into_result(self) -> Option<kf_result> {
        self.map(Into::into)
    }
}

/// The panic barrier: runs the body of an export and delivers what it has to say.
///
/// # Safety
/// `result_out` is NULL or writable.
pub(crate) unsafe fn call<T: Outcome>(
    result_out: *mut *mut kf_result,
    body: impl FnOnce() -> Fallible<T>,
) -> kf_status {
    let guarded = AssertUnwindSafe(|| {
        body().map_or_else(Some, |outcome| outcome.into_result().map(Box::new))
    });
    let result = catch_unwind(guarded).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let message = format!("Keyferry has a fault: {}", cause.unwrap_or("no cause given"));
        let problem = Code::INTERNAL_ERROR.with(message).help("please report it");
        Some(Box::new(Report::from(problem).into()))
    });
    let status = result.as_ref().map_or(KF_OK, |result| result.status);
    if !result_out.is_null() {
        // SAFETY: the caller's promise.
        unsafe { result_out.write(result.map_or(ptr::null_mut(), Box::into_raw)) };
    }
    status
}

/// Frees a handle, unless it is NULL.
///
/// # Safety
/// `handle` came from [`pointers::hand_over`] or [`call`], and is not used again.
pub(crate) unsafe fn free<T>(handle: *mut T) {
    // SAFETY: the caller's promise.
    unsafe {
        call(ptr::null_mut(), || {
            drop((!handle.is_null()).then(|| Box::from_raw(handle)));
            Ok(())
        });
    }
}

/// The report as JSON, as `keyferry --json` prints it, or the answer to a question. "" for NULL.
/// The text lasts until the result is freed.
#[unsafe(no_mangle)]
pub extern "C" fn kf_result_json(result: Option<&kf_result>) -> *const c_char {
    result.map_or(c"", |result| &result.json).as_ptr()
}

/// The errors of the report as text for people, with no final newline. "" if there are none, and
/// for NULL. The text lasts until the result is freed.
#[unsafe(no_mangle)]
pub extern "C" fn kf_result_message(result: Option<&kf_result>) -> *const c_char {
    result.map_or(c"", |result| &result.message).as_ptr()
}

/// How many files were exported to memory. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kf_result_file_count(result: Option<&kf_result>) -> usize {
    result.map_or(0, |result| result.files.len())
}

/// One of the files that were exported to memory, the main one first. It lasts until `result` is
/// freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_result_file(
    result: Option<&kf_result>,
    index: usize,
    file_out: *mut kf_file,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (path, bytes) = item(&pointers::present(result, "result")?.files, index, "file")?;
            store(
                file_out,
                kf_file {
                    size: 0,
                    path: path.as_ptr(),
                    bytes: bytes.as_ptr(),
                    bytes_len: bytes.len(),
                },
            )
        })
    }
}

/// Frees a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_result_free(result: *mut kf_result) {
    // SAFETY: the header's contract.
    unsafe { free(result) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let mut result = ptr::null_mut();
        // SAFETY: `result` is writable, and is freed once.
        let result = unsafe {
            assert_eq!(call::<()>(&raw mut result, || panic!("on purpose")), KF_INTERNAL);
            Box::from_raw(result)
        };
        assert!(result.message.to_str().unwrap().contains("Keyferry has a fault: on purpose"));
    }
}
