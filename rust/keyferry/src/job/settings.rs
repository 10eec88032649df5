//! What a job is asked to do, and the mistakes in that which show before any file is opened.

use std::num::NonZero;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::registry::{Entry, option_names};
use super::{Job, PreviewSettings, WRONG_USAGE};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Refused};
use crate::length::Length;
use crate::names::{did_you_mean, nearest};
use crate::options::{BAD_OPTION, Options};
use crate::rules::Selection;

/// More threads than this only cost memory.
const MOST_THREADS: usize = 256;

/// The flags of the command line, which are also the JSON of the C API and the keywords of Python.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The format to write. Default: the one that the output's extension stands for.
    pub to: Option<String>,
    /// The format to read. Default: told by content.
    pub from: Option<String>,
    /// Names of clips, their numbers from 0, or patterns with `*` and `?`. Default: all.
    #[serde(deserialize_with = "names")]
    pub clips: Vec<String>,
    /// Clips to leave out, given in the same ways.
    #[serde(deserialize_with = "names")]
    pub exclude_clips: Vec<String>,
    /// How far any vertex may stray. Default: an aim chosen part by part, or no loss at all from
    /// glTF to glTF.
    pub tolerance: Option<Length>,
    /// The rule profile. Default: that of the format written.
    pub rules: Option<String>,
    /// Codes of rules to leave out.
    #[serde(deserialize_with = "names")]
    pub skip_rules: Vec<String>,
    /// Options of the formats and rules, as `--set` gives them.
    pub options: Options,
    /// Threads to use. Default, also for 0: one for each core.
    pub jobs: Option<usize>,
    /// Does everything but change the disk.
    pub dry_run: bool,
    /// Makes a conversion only name the main output of each input, with nothing read or written.
    pub plan_only: bool,
    /// Makes a warning fail its input before anything is written.
    pub strict: bool,
    /// Skips inputs whose outputs on disk are up to date.
    pub incremental: bool,
    /// A wider folder that references and links may lead into.
    pub root: Option<PathBuf>,
    /// What a preview shows.
    pub preview: PreviewSettings,
    /// Makes a conversion draw each export, for [`Report::to_html`](super::Report::to_html).
    pub pictures: bool,
}

/// A list of names and numbers, or a single one.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let name = |value: Value| match value {
        Value::String(name) => Ok(name),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(serde::de::Error::custom(format!("{other} is neither a name nor a number"))),
    };
    match Value::deserialize(deserializer)? {
        Value::Array(values) => values.into_iter().map(name).collect(),
        single => Ok(vec![name(single)?]),
    }
}

impl Settings {
    /// From a JSON object, or from no text at all. `null` asks for the default, and a key that is
    /// no field is taken as one of [`Settings::options`].
    pub fn from_json(text: &str) -> Result<Self, UsageError> {
        let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
        let given: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
            UsageError::of(&BAD_OPTION, format!("the settings are no JSON object: {error}"), "")
        })?;
        let known = Self::field_names();
        let (fields, options): (Map<_, _>, Map<_, _>) = given
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .partition(|(key, _)| known.contains(key));
        let mut settings: Self =
            serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
                UsageError::of(
                    &BAD_OPTION,
                    format!("the setting {}: {}", error.path(), error.inner()),
                    "",
                )
            })?;
        settings.options.0.extend(options);
        Ok(settings)
    }

    fn field_names() -> Vec<String> {
        let defaults = serde_json::to_value(Self::default()).unwrap_or_default();
        defaults.as_object().into_iter().flat_map(Map::keys).cloned().collect()
    }

    pub(super) fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        self.jobs.filter(|&jobs| jobs > 0).unwrap_or_else(cores).min(MOST_THREADS)
    }
}

/// A job that cannot be carried out as it was asked for. Nothing was read or written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{}{}", .0.message, if .0.help.is_empty() { "" } else { "; " }, .0.help)]
pub struct UsageError(Box<Diagnostic>);

impl UsageError {
    /// What is wrong, and what to do; `help` may be empty.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::of(&WRONG_USAGE, message, help)
    }

    fn of(code: &Code, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self(Box::new(code.with(message).help(help)))
    }

    /// There is no `kind` called `typed`, only those in `known`.
    pub(super) fn unknown(kind: &str, typed: &str, known: &[&str]) -> Self {
        Self::new(
            format!("there is no {kind} called {typed:?}"),
            suggestion(typed, known, "keyferry formats"),
        )
    }

    /// The same as an entry for a report.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0
    }
}

/// Help for a name that is not `known`: the nearest, else all of them, else the command that lists
/// them.
pub(super) fn suggestion(typed: &str, known: &[&str], command: &str) -> String {
    did_you_mean(typed, known.iter().copied()).unwrap_or_else(|| match known.len() {
        1..=16 => format!("choose from {}", known.join(", ")),
        _ => format!("`{command}` lists what there is"),
    })
}

impl Job<'_> {
    /// The format that the settings ask to write.
    pub(super) fn writer(&self) -> Result<Option<&Entry>, UsageError> {
        self.settings.to.as_deref().map(|name| self.registry.named(name)).transpose()
    }

    /// The format that the settings ask to read, once they are known to be sound.
    pub(super) fn reader(&self) -> Option<&Entry> {
        self.registry.named(self.settings.from.as_deref()?).ok()
    }

    /// The rules that apply when writing with `writer`.
    pub(super) fn rules_for(
        &self,
        writer: Option<&Entry>,
        log: &mut Diagnostics,
    ) -> Result<Selection, Refused> {
        let default = writer.and_then(|writer| writer.description.rules.as_deref());
        Selection::new(self.settings.rules.as_deref(), default, &self.settings.skip_rules, log)
    }

    /// Checks every name in the settings, for a job that writes with `writer`.
    pub(super) fn check_settings(&self, writer: Option<&Entry>) -> Result<(), UsageError> {
        let settings = self.settings;
        settings.from.as_deref().map(|name| self.registry.named(name)).transpose()?;
        let mut log = Diagnostics::default();
        _ = self.rules_for(writer, &mut log);
        log.into_iter().next().map_or(Ok(()), |fault| Err(UsageError(Box::new(fault))))?;
        if let Some(root) = settings.root.as_deref().filter(|root| !root.is_dir()) {
            return Err(UsageError::new(
                format!("the root {} is not a folder", root.display()),
                "",
            ));
        }
        settings.options.0.keys().try_for_each(|key| self.check_option(key, writer))
    }

    fn check_option(&self, key: &str, writer: Option<&Entry>) -> Result<(), UsageError> {
        let writers = writer.map_or(self.registry.entries(), std::slice::from_ref);
        let schemas = (writers.iter().map(|entry| &entry.description.write_options))
            .chain(self.readers().iter().map(|entry| &entry.description.read_options))
            .chain([self.registry.rule_options()]);
        let mut known: Vec<&str> = schemas.flat_map(option_names).collect();
        if known.contains(&key) {
            return Ok(());
        }
        known.sort_unstable();
        known.dedup();
        let owner = self.registry.formats().find(|format| {
            option_names(&format.write_options)
                .chain(option_names(&format.read_options))
                .any(|name| name == key)
        });
        let fields = Settings::field_names();
        let help = match (
            owner,
            nearest(key, known.iter().copied().chain(fields.iter().map(String::as_str))),
        ) {
            (Some(owner), _) => format!("it belongs to the format {}", owner.name),
            (None, Some(field)) if !known.contains(&field) => {
                format!(
                    "did you mean {field:?}? That is a setting of the job, with a flag of its own"
                )
            }
            _ => suggestion(key, &known, "keyferry formats"),
        };
        Err(UsageError::of(&BAD_OPTION, format!("this job has no option called {key:?}"), help))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_takes_numbers_for_clips_and_loose_keys_for_options() {
        let settings =
            Settings::from_json(r#"{"clips": ["Walk", 2], "strict": null, "easing": true}"#)
                .unwrap();
        assert_eq!(settings.clips, ["Walk", "2"]);
        assert_eq!(Value::Object(settings.options.0), serde_json::json!({"easing": true}));
        assert_eq!(Settings::from_json(" "), Ok(Settings::default()));
    }

    #[test]
    fn a_wrong_value_names_its_setting() {
        let error = Settings::from_json(r#"{"tolerance": "3km"}"#).unwrap_err();
        assert!(
            error.to_string().starts_with("the setting tolerance: \"3km\" is not a length"),
            "{error}"
        );
    }
}
