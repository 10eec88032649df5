//! The formats that a job can use, and every code and option that they and the rules have.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::report::SCHEMA;
use super::settings::{UsageError, suggestion};
use crate::diagnostic::Code;
use crate::files::name_of;
use crate::format::{Description, Format};
use crate::formats;
use crate::rules;

/// Extensions so common that they say nothing about a file's content.
const VAGUE_EXTENSIONS: [&str; 3] = ["txt", "json", "xml"];

/// The built-in formats, and those that plug-ins add.
#[derive(Clone)]
pub struct Registry {
    entries: Vec<Entry>,
    rule_options: Value,
}

/// A format, and what it says of itself.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) format: Arc<dyn Format>,
    pub(super) description: Description,
}

impl Entry {
    fn new(format: Arc<dyn Format>) -> Self {
        Self { description: format.describe(), format }
    }

    /// The extension that it writes.
    pub(super) fn extension(&self) -> &str {
        self.description.extensions.first().unwrap_or(&self.description.name)
    }

    /// What it calls a file or folder that is named after one of the user's.
    pub(super) fn spell(&self, name: &str) -> String {
        match self.description.plain_names {
            false => name.to_owned(),
            true if name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) => {
                name.to_ascii_lowercase()
            }
            true => crate::names::slug(name, usize::MAX),
        }
    }

    /// The file for an export called `name`, where the user names none.
    pub(super) fn file_for(&self, name: &str) -> String {
        self.description
            .main_file
            .clone()
            .unwrap_or_else(|| format!("{}.{}", self.spell(name), self.extension()))
    }

    /// Whether a file of this name is the main one of its folder.
    pub(super) fn is_main_file(&self, name: &str) -> bool {
        self.description.main_file.as_ref().is_some_and(|main| main.eq_ignore_ascii_case(name))
    }

    /// Whether a file of this name is no model, but one that it can check.
    pub(super) fn is_companion(&self, name: &str) -> bool {
        self.description.companions.iter().any(|ending| name.to_lowercase().ends_with(ending))
    }

    /// Whether its files are called like this.
    pub(super) fn claims(&self, name: &str) -> bool {
        match self.description.main_file {
            Some(_) => self.is_main_file(name),
            None => self.description.extensions.contains(&extension_of(name)),
        }
    }

    /// Whether a file of this name can hardly be anything else.
    pub(super) fn owns(&self, name: &str) -> bool {
        self.is_main_file(name)
            || (self.claims(name) && !VAGUE_EXTENSIONS.contains(&extension_of(name).as_str()))
    }
}

/// In lower case, without the dot; empty if there is none.
fn extension_of(path: &str) -> String {
    name_of(path)
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase())
        .unwrap_or_default()
}

/// The options in a schema.
pub(super) fn option_names(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// The built-in formats.
    pub fn new() -> Self {
        Self {
            entries: formats::built_in().into_iter().map(Entry::new).collect(),
            rule_options: rules::options_schema(),
        }
    }

    /// Adds a format, which is asked last whether it knows a file. Its name must be new.
    pub fn add(&mut self, format: Arc<dyn Format>) -> Result<(), UsageError> {
        let entry = Entry::new(format);
        let name = &entry.description.name;
        if name.is_empty() || self.named(name).is_ok() {
            return Err(UsageError::new(
                format!("the format name {name:?} is empty or already taken"),
                "",
            ));
        }

        self.entries.push(entry);
        Ok(())
    }

    /// Every format, the built-in ones first.
    pub fn formats(&self) -> impl Iterator<Item = &Description> {
        self.entries.iter().map(|entry| &entry.description)
    }

    /// The format of this name.
    pub fn format(&self, name: &str) -> Result<Arc<dyn Format>, UsageError> {
        self.named(name).map(|entry| Arc::clone(&entry.format))
    }

    /// The code of this name, with its explanation.
    pub fn explain(&self, name: &str) -> Result<&Code, UsageError> {
        self.codes().find(|code| code.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known: Vec<&str> = self.codes().map(|code| &*code.name).collect();
            UsageError::new(
                format!("there is no code called {name:?}"),
                suggestion(name, &known, "keyferry explain"),
            )
        })
    }

    /// The formats with their option schemas, the rules with theirs, and all codes by name.
    pub fn to_json(&self) -> Value {
        let mut codes: Vec<&Code> = self.codes().collect();
        codes.sort_by_key(|code| &code.name);
        codes.dedup();
        let formats: Vec<&Description> = self.formats().collect();
        let rules = json!({"profiles": rules::profile_names(), "list": rules::list(), "options": self.rule_options});
        json!({"schema": SCHEMA, "formats": formats, "rules": rules, "codes": codes})
    }

    fn codes(&self) -> impl Iterator<Item = &Code> {
        let shared = crate::SHARED_CODES
            .iter()
            .copied()
            .flatten()
            .chain(super::CODES)
            .chain(super::diff::CODES)
            .chain(super::preview::CODES);
        shared.chain(self.formats().flat_map(|format| &format.codes))
    }

    pub(super) fn rule_options(&self) -> &Value {
        &self.rule_options
    }

    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(super) fn format_names(&self) -> Vec<&str> {
        self.formats().map(|format| format.name.as_str()).collect()
    }

    pub(super) fn named(&self, name: &str) -> Result<&Entry, UsageError> {
        let found =
            self.entries.iter().find(|entry| entry.description.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| UsageError::unknown("format", name, &self.format_names()))
    }

    /// The format that an output of this name stands for.
    pub(super) fn for_output(&self, name: &str) -> Option<&Entry> {
        let entries = || self.entries.iter();
        entries()
            .find(|entry| entry.is_main_file(name))
            .or_else(|| entries().find(|entry| entry.claims(name)))
    }

    /// The format of a file, by its content. A damaged one goes by its name, so that its reader can
    /// say what is wrong.
    pub(super) fn for_input(&self, name: &str, bytes: &[u8]) -> Option<&Entry> {
        let entries = || self.entries.iter();
        entries()
            .find(|entry| entry.format.sniff(name, bytes))
            .or_else(|| entries().find(|entry| entry.owns(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_one_meaning() {
        let registry = Registry::new();
        for code in registry.codes() {
            assert_eq!(registry.explain(&code.name), Ok(code));
        }
    }
}
