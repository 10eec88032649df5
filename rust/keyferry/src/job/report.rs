//! What a job did, for programs and for people.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::registry::Entry;
use super::{INTERNAL_ERROR, SceneInfo, UsageError};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Refused, Severity};
use crate::format::{Budget, ClipReport, Context, ExportInfo, Output};

/// The version of the report's layout. Fields may be added without raising it.
pub(super) const SCHEMA: u32 = 1;

/// The result of a job.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this layout: 1.
    pub schema: u32,
    /// One for each input, in their order.
    pub files: Vec<FileReport>,
}

/// What became of one input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FileReport {
    /// As the caller named it.
    pub input: String,
    /// The second input of a [`Job::diff`](super::Job::diff).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<String>,
    /// Whether it worked.
    pub status: Status,
    /// The format it was read as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// Every file of the export, the main one first, whether or not it had to be changed.
    pub outputs: Vec<String>,
    /// Those of `outputs` that already held the right bytes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchanged: Vec<String>,
    /// Files of an earlier export that this one no longer needs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    /// The `.bak` files that were made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backups: Vec<String>,
    /// The files on disk that were read for it, the main one first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
    /// The size of all that was read for it.
    pub bytes_in: u64,
    /// The size of all `outputs`.
    pub bytes_out: u64,
    /// How each clip came out.
    pub clips: Vec<ClipReport>,
    /// What was refused, repaired, approximated or dropped.
    pub diagnostics: Vec<Diagnostic>,
    /// What it holds; only from [`Job::info`](super::Job::info).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scene: Option<SceneInfo>,
    /// The exports that were merged into it. From [`Job::info`](super::Job::info); after a refused
    /// export, those of its destination.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<ExportInfo>,
    /// For `info`: what is in it beside those, where the format can tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<ExportInfo>,
    /// How full the same track, race or model is as a whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<Budget>,
    /// The content of `outputs`; only for [`Target::Memory`](super::Target::Memory).
    #[serde(skip)]
    pub contents: Vec<Output>,
    /// A PNG of the export as it reads back; only with
    /// [`Settings::pictures`](super::Settings::pictures).
    #[serde(skip)]
    pub picture: Option<Bytes>,
}

/// Whether an input was dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Done, perhaps with warnings.
    #[default]
    Ok,
    /// Nothing was written for it, and its diagnostics say why.
    Failed,
    /// Its outputs were up to date.
    Skipped,
}

/// The codes that hosts act on, to choose an exit status say.
impl Code {
    /// The job was stopped.
    pub const CANCELLED: Self = crate::format::CANCELLED;
    /// An option has a value that it cannot take.
    pub const BAD_OPTION: Self = crate::options::BAD_OPTION;
    /// An output cannot be written.
    pub const UNWRITABLE_FILE: Self = super::UNWRITABLE_FILE;
    /// Keyferry or a plug-in has a fault.
    pub const INTERNAL_ERROR: Self = INTERNAL_ERROR;
}

impl Report {
    pub(super) fn new(files: Vec<FileReport>) -> Self {
        Self { schema: SCHEMA, files }
    }

    /// Whether no input failed.
    pub fn succeeded(&self) -> bool {
        self.files.iter().all(|file| file.status != Status::Failed)
    }

    /// Whether any input has a diagnostic of this code.
    pub fn has(&self, code: &Code) -> bool {
        self.files.iter().any(|file| file.has(code))
    }

    /// As `--json` prints it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data with text for keys")
    }
}

/// The report of a job that failed before it came to any input.
impl From<Diagnostic> for Report {
    fn from(problem: Diagnostic) -> Self {
        let mut file = FileReport::default();
        file.refuse(problem);
        Self::new(vec![file])
    }
}

impl From<UsageError> for Report {
    fn from(error: UsageError) -> Self {
        error.diagnostic().clone().into()
    }
}

impl FileReport {
    pub(super) fn new(input: &str) -> Self {
        Self { input: input.to_owned(), ..Self::default() }
    }

    /// Whether it has a diagnostic of this code.
    pub fn has(&self, code: &Code) -> bool {
        self.diagnostics.iter().any(|found| found.code == code.name)
    }

    /// Enters the exports and budgets of what lies at `cx.path`.
    pub(super) fn take_inventory(
        &mut self,
        format: &Entry,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let inventory = format.format.exports(cx, log)?.unwrap_or_default();
        self.exports = inventory.exports;
        self.others = inventory.others;
        self.budgets = inventory.budgets;
        Ok(())
    }

    /// Marks it as failed for this reason.
    pub(super) fn refuse(&mut self, problem: Diagnostic) {
        self.diagnostics.push(problem.severity(Severity::Error));
        self.fail();
    }

    /// Marks it as failed, and takes back all that it says was written.
    pub(super) fn fail(&mut self) {
        self.status = Status::Failed;
        self.bytes_out = 0;
        self.contents.clear();
        self.picture = None;
        [&mut self.outputs, &mut self.unchanged, &mut self.removed, &mut self.backups]
            .into_iter()
            .for_each(Vec::clear);
        if self.diagnostics.iter().all(|found| found.severity != Severity::Error) {
            self.diagnostics
                .push(INTERNAL_ERROR.with("the format refused the file without giving a reason"));
        }
    }
}
