//! The diagnostics and clip reports of a result as C structs, for hosts without a JSON parser.

use std::ffi::{CString, c_char};
use std::ptr;

use keyferry::{Advice, Budget, ClipReport, Diagnostic, Report, Severity};

use crate::pointers::{c_string, item, present, store};
use crate::result::{call, kf_result, kf_status};

/// How much a diagnostic matters.
pub type kf_severity = u32;
/// Worth knowing; nothing needs doing.
pub const KF_SEVERITY_NOTE: kf_severity = 0;
/// The result differs from the source, or may not play as meant.
pub const KF_SEVERITY_WARNING: kf_severity = 1;
/// Nothing was written for this input.
pub const KF_SEVERITY_ERROR: kf_severity = 2;

/// One problem: what was found, where, and what to do.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_diagnostic {
    /// `sizeof(kf_diagnostic)`.
    pub size: usize,
    /// The input that it is about; "" if it is about the call.
    pub input: *const c_char,
    /// Stable, such as "tolerance-exceeded".
    pub code: *const c_char,
    /// How much it matters.
    pub severity: kf_severity,
    /// What was found.
    pub message: *const c_char,
    /// What to do, worded for the command line; may be "".
    pub help: *const c_char,
    /// The name of the node concerned, or NULL.
    pub object: *const c_char,
    /// The name of the clip concerned, or NULL.
    pub clip: *const c_char,
    /// Seconds into that clip, or NaN.
    pub time: f64,
    /// The size of the error or change in metres, or NaN.
    pub distance: f64,
    /// The text file concerned, or NULL.
    pub file: *const c_char,
    /// In `file`, from 1; 0 without one.
    pub line: usize,
    /// In that line, from 1, in characters; 0 without one.
    pub column: usize,
    /// Its ways out, for `kf_result_advice`; 0 unless a setting is among them.
    pub advice_count: usize,
}

/// One way out of a problem, for a host that words its own help.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_advice {
    /// `sizeof(kf_advice)`.
    pub size: usize,
    /// What to do, in words that name no flag or option.
    pub action: *const c_char,
    /// The setting or option that does it, or NULL.
    pub option: *const c_char,
    /// Its value, or NULL. A word in capitals, such as FILE, is for the user to fill in.
    pub value: *const c_char,
}

/// How one clip came out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_clip_report {
    /// `sizeof(kf_clip_report)`.
    pub size: usize,
    /// The input that it came from.
    pub input: *const c_char,
    /// The clip's name.
    pub name: *const c_char,
    /// In seconds.
    pub duration: f64,
    /// Keys of all tracks of the source.
    pub keys_in: usize,
    /// Keys written, as the format counts them.
    pub keys_out: usize,
    /// In metres; 0 for a write that loses nothing.
    pub tolerance: f64,
    /// The farthest any vertex strays, in metres.
    pub max_error: f64,
    /// The format's limits that it counts against, for `kf_result_budget`.
    pub budget_count: usize,
}

/// A limit of a format, and how much of it a clip takes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_budget {
    /// `sizeof(kf_budget)`.
    pub size: usize,
    /// What is counted, such as "bones".
    pub name: *const c_char,
    /// How many there are.
    pub used: usize,
    /// How many there may be.
    pub limit: usize,
}

/// The structs of all inputs of one report, in their order.
#[derive(Default)]
pub(crate) struct Structs {
    diagnostics: Vec<(kf_diagnostic, Vec<kf_advice>)>,
    clips: Vec<(kf_clip_report, Vec<kf_budget>)>,
    /// What the structs point to. The bytes of a `CString` stay where they are when it moves.
    texts: Vec<CString>,
}

impl Structs {
    pub(crate) fn of(report: &Report) -> Self {
        let mut structs = Self::default();
        for file in &report.files {
            let input = structs.text(&file.input);
            file.diagnostics.iter().for_each(|found| structs.add_diagnostic(input, found));
            file.clips.iter().for_each(|clip| structs.add_clip(input, clip));
        }
        structs
    }

    fn text(&mut self, text: &str) -> *const c_char {
        self.texts.push(c_string(text));
        self.texts[self.texts.len() - 1].as_ptr()
    }

    fn optional(&mut self, text: Option<&String>) -> *const c_char {
        text.map_or(ptr::null(), |text| self.text(text))
    }

    fn add_diagnostic(&mut self, input: *const c_char, found: &Diagnostic) {
        let place = found.location.as_deref();
        let diagnostic = kf_diagnostic {
            size: 0,
            input,
            code: self.text(&found.code),
            severity: match found.severity {
                Severity::Note => KF_SEVERITY_NOTE,
                Severity::Warning => KF_SEVERITY_WARNING,
                Severity::Error => KF_SEVERITY_ERROR,
            },
            message: self.text(&found.message),
            help: self.text(&found.help),
            object: self.optional(found.object.as_ref()),
            clip: self.optional(found.clip.as_ref()),
            time: found.time.unwrap_or(f64::NAN),
            distance: found.distance.unwrap_or(f64::NAN),
            file: self.optional(place.map(|place| &place.file)),
            line: place.map_or(0, |place| place.line),
            column: place.map_or(0, |place| place.column),
            advice_count: found.advice.len(),
        };
        let way_out = |advice: &Advice| kf_advice {
            size: 0,
            action: self.text(&advice.action),
            option: self.optional(advice.option.as_ref()),
            value: self.optional(advice.value.as_ref()),
        };
        let advice = found.advice.iter().map(way_out).collect();
        self.diagnostics.push((diagnostic, advice));
    }

    fn add_clip(&mut self, input: *const c_char, clip: &ClipReport) {
        let report = kf_clip_report {
            size: 0,
            input,
            name: self.text(&clip.name),
            duration: clip.duration,
            keys_in: clip.keys_in,
            keys_out: clip.keys_out,
            tolerance: clip.tolerance,
            max_error: clip.max_error,
            budget_count: clip.budgets.len(),
        };
        let budget = |budget: &Budget| kf_budget {
            size: 0,
            name: self.text(&budget.name),
            used: budget.used,
            limit: budget.limit,
        };
        let budgets = clip.budgets.iter().map(budget).collect();
        self.clips.push((report, budgets));
    }
}

/// How many diagnostics the report has, over all inputs. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kf_result_diagnostic_count(result: Option<&kf_result>) -> usize {
    result.map_or(0, |result| result.structs.diagnostics.len())
}

/// One of the report's diagnostics. Its texts last until `result` is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_result_diagnostic(
    result: Option<&kf_result>,
    index: usize,
    diagnostic_out: *mut kf_diagnostic,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let all = &present(result, "result")?.structs.diagnostics;
            store(diagnostic_out, item(all, index, "diagnostic")?.0)
        })
    }
}

/// One of the ways out of a diagnostic. Its texts last until `result` is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_result_advice(
    result: Option<&kf_result>,
    diagnostic: usize,
    index: usize,
    advice_out: *mut kf_advice,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let all = &present(result, "result")?.structs.diagnostics;
            store(advice_out, *item(&item(all, diagnostic, "diagnostic")?.1, index, "advice")?)
        })
    }
}

/// How many clips the report has, over all inputs. 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kf_result_clip_count(result: Option<&kf_result>) -> usize {
    result.map_or(0, |result| result.structs.clips.len())
}

/// How one of the report's clips came out. Its texts last until `result` is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_result_clip(
    result: Option<&kf_result>,
    index: usize,
    clip_out: *mut kf_clip_report,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let all = &present(result, "result")?.structs.clips;
            store(clip_out, item(all, index, "clip")?.0)
        })
    }
}

/// One of the budgets of a clip of the report. Its name lasts until `result` is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_result_budget(
    result: Option<&kf_result>,
    clip: usize,
    index: usize,
    budget_out: *mut kf_budget,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let all = &present(result, "result")?.structs.clips;
            store(budget_out, *item(&item(all, clip, "clip")?.1, index, "budget")?)
        })
    }
}
