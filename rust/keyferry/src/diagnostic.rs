//! Everything Keyferry has to say about a file: what it refused, repaired, approximated or dropped.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing; nothing needs doing.
    Note,
    /// The result differs from the source, or may not play as meant.
    Warning,
    /// Nothing is written.
    Error,
}

/// A kind of problem, with the page that `keyferry explain` shows for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Code {
    /// Stable, lower case with hyphens.
    pub name: Cow<'static, str>,
    /// What diagnostics of this code usually are.
    pub severity: Severity,
    /// Markdown; its first sentence is a summary. Each line starts with a space.
    pub explanation: Cow<'static, str>,
}

impl Code {
    /// A code for a format of your own, to list in its [`Description`](crate::Description).
    pub const fn new(name: &'static str, severity: Severity, explanation: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), severity, explanation: Cow::Borrowed(explanation) }
    }

    /// A diagnostic of this code.
    pub fn with(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.name.clone(), self.severity, message)
    }
}

/// Declares codes, with their doc comments as explanations, and `CODES`, which lists them.
macro_rules! codes {
    ($($(#[doc = $line:literal])+ $constant:ident = $severity:ident $name:literal;)+) => {
        $(
            $(#[doc = $line])+
            pub(crate) const $constant: $crate::diagnostic::Code = $crate::diagnostic::Code {
                name: ::std::borrow::Cow::Borrowed($name),
                severity: $crate::diagnostic::Severity::$severity,
                explanation: ::std::borrow::Cow::Borrowed(concat!($($line, "\n"),+)),
            };
        )+
        pub(crate) const CODES: &[$crate::diagnostic::Code] = &[$($constant),+];
    };
}
pub(crate) use codes;

/// One problem: what was found, where, and what to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The name of its [`Code`].
    pub code: String,
    /// How much it matters.
    pub severity: Severity,
    /// What was found. It stands alone, naming the object and the time.
    pub message: String,
    /// What to do about it; may be empty.
    #[serde(default)]
    pub help: String,
    /// `help` again, one way out at a time, where any of them is an option. A host that has no
    /// command line words its own help from this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Advice>,
    /// The node concerned, for selecting it in an editor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// The clip concerned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip: Option<String>,
    /// Seconds into that clip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// The size of the error or change, in metres.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distance: Option<f64>,
    /// The place in a text file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
    /// For a refusal at a limit: what the clip would need of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<Budget>,
}

/// One way out of a problem.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Advice {
    /// What to do, in words that name no flag or option: `allow a larger error`.
    pub action: String,
    /// The option that does it, or the job's `tolerance`, `clip`, `root`, `rules`, `from` or `to`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option: Option<String>,
    /// Its value as `--set` spells it. A word in capitals, such as `FILE`, is for the user to fill
    /// in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

/// A limit of a format, and how much of it is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// What is counted, in the plural: `bones`.
    pub name: String,
    /// How many there are.
    pub used: usize,
    /// How many there may be.
    pub limit: usize,
}

/// The settings of a job that have a flag of their own, where all others go through `--set`.
const FLAGS: [&str; 6] = ["tolerance", "clip", "root", "rules", "from", "to"];

/// A place in a text file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// Relative to the root of the input or output.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// Characters concerned.
    pub length: usize,
    /// The line itself; empty if it is too long to show.
    pub excerpt: String,
}

impl Diagnostic {
    /// A diagnostic with no help or place yet.
    pub fn new(code: impl Into<String>, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            severity,
            message: message.into(),
            help: String::new(),
            advice: Vec::new(),
            object: None,
            clip: None,
            time: None,
            distance: None,
            location: None,
            budgets: Vec::new(),
        }
    }

    /// Says what to do.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), advice: Vec::new(), ..self }
    }

    /// Adds a way out that an option offers, after any [`Diagnostic::help`]. The command line shows
    /// it as `{action} with --set {option}={value}`.
    pub fn advise(mut self, action: impl Into<String>, option: &str, value: impl Display) -> Self {
        if !self.help.is_empty() {
            if self.advice.is_empty() {
                self.advice.push(Advice { action: self.help.clone(), ..Advice::default() });
            }
            self.help += ", or ";
        }
        let action = action.into();
        let value = value.to_string();
        let quote = if value.contains([' ', '|', '*']) { "\"" } else { "" };
        self.help += &if FLAGS.contains(&option) {
            format!("{action} with --{option} {quote}{value}{quote}")
        } else {
            format!("{action} with --set {quote}{option}={value}{quote}")
        };
        self.advice.push(Advice { action, option: Some(option.to_owned()), value: Some(value) });
        self
    }

    pub(crate) fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(crate) fn object(self, name: impl Into<String>) -> Self {
        Self { object: Some(name.into()), ..self }
    }

    pub(crate) fn clip(self, name: impl Into<String>) -> Self {
        Self { clip: Some(name.into()), ..self }
    }

    pub(crate) fn time(self, seconds: f64) -> Self {
        Self { time: Some(seconds), ..self }
    }

    pub(crate) fn distance(self, metres: f64) -> Self {
        Self { distance: Some(metres), ..self }
    }

    pub(crate) fn budgets(self, budgets: Vec<Budget>) -> Self {
        Self { budgets, ..self }
    }

    pub(crate) fn at(self, location: Location) -> Self {
        Self { location: Some(Box::new(location)), ..self }
    }
}

/// Work stopped, and the reason is among the [`Diagnostics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("refused; the diagnostics say why")]
pub struct Refused(());

/// The diagnostics of one input, in the order they were found.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    kept: Vec<Diagnostic>,
    counts: HashMap<(String, Severity), usize>,
}

/// A damaged file can have a fault on every line; more than this of one kind help nobody.
const MOST_OF_A_KIND: usize = 200;

impl Diagnostics {
    /// Records a diagnostic and carries on.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let count = self.counts.entry((diagnostic.code.clone(), diagnostic.severity)).or_default();
        *count += 1;
        if *count <= MOST_OF_A_KIND {
            self.kept.push(diagnostic);
        } else if *count == MOST_OF_A_KIND + 1 {
            let message =
                format!("there are more than {MOST_OF_A_KIND} of these; the rest are not listed");
            self.kept.push(Diagnostic::new(diagnostic.code, diagnostic.severity, message));
        }
    }

    /// Records a diagnostic as an error that stops the work.
    pub fn refuse(&mut self, diagnostic: Diagnostic) -> Refused {
        self.push(diagnostic.severity(Severity::Error));
        Refused(())
    }

    /// Records each of `faults` as an error, and stops the work if there was one.
    pub(crate) fn refuse_all(
        &mut self,
        faults: impl IntoIterator<Item = Diagnostic>,
    ) -> Result<(), Refused> {
        faults.into_iter().map(|fault| self.refuse(fault)).last().map_or(Ok(()), Err)
    }

    /// Stops the work if any error has been recorded.
    pub fn stop_on_error(&self) -> Result<(), Refused> {
        if self.kept.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
            Err(Refused(()))
        } else {
            Ok(())
        }
    }

    /// What has been recorded.
    pub fn as_slice(&self) -> &[Diagnostic] {
        &self.kept
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.kept.into_iter()
    }
}
