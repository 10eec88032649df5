//! The comment in a model of ours that says which parts of it an export may rewrite.
//!
//! Once the user has edited the model, its mark no longer tells their work from ours. So the
//! comment holds a checksum of each value that we wrote, and of each entry that plays a file of the
//! base game, which bears no mark of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use crate::export::outputs::checksum;
use crate::formats::tpf::lua::{self, Value};
use crate::text::Text;

const OPENING: &str = "-- Keyferry owns";

#[derive(Clone, Default)]
pub(super) struct Claims {
    entries: BTreeSet<u32>,
    values: BTreeMap<String, u32>,
}

impl Claims {
    pub(super) fn read(model: &Text) -> Self {
        let mut claims = Self::default();
        let line = model.string[Self::line_in(model)].trim_start_matches(OPENING);
        let sum = |digits: &str| u32::from_str_radix(digits, 16).ok();
        for word in line.split_whitespace() {
            match word.split_once('=') {
                Some((name, digits)) => {
                    claims.values.extend(sum(digits).map(|sum| (name.to_owned(), sum)))
                }
                None => claims.entries.extend(sum(word)),
            }
        }
        claims
    }

    /// With its line end. Where there is none, the empty place for one, below the mark.
    pub(super) fn line_in(model: &Text) -> Range<usize> {
        let starts: Vec<usize> =
            model.lines().map(|line| line.start).chain([model.string.len()]).collect();
        let found = starts.windows(2).find(|line| model.string[line[0]..].starts_with(OPENING));
        found.map_or(starts[1]..starts[1], |line| line[0]..line[1])
    }

    pub(super) fn line(&self, newline: &str) -> String {
        let mut line = OPENING.to_owned();
        for sum in &self.entries {
            _ = write!(line, " {sum:08x}");
        }
        for (name, sum) in &self.values {
            _ = write!(line, " {name}={sum:08x}");
        }
        line + newline
    }

    pub(super) fn claim_entry(&mut self, part: &str, event: &str) {
        self.entries.insert(entry_sum(part, event));
    }

    pub(super) fn has_entry(&self, part: &str, event: &str) -> bool {
        self.entries.contains(&entry_sum(part, event))
    }

    pub(super) fn claim(&mut self, name: &str, value: &Value) {
        self.values.insert(name.to_owned(), value_sum(value));
    }

    /// Whether `value` is what we wrote under this name; `None` if we wrote nothing.
    pub(super) fn wrote(&self, name: &str, value: &Value) -> Option<bool> {
        self.values.get(name).map(|&sum| sum == value_sum(value))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Goes back to the `earlier` claims of all values but one, since they could not be rewritten.
    pub(super) fn keep_values_but(&mut self, name: &str, earlier: &Self) {
        let renewed = self.values.remove_entry(name);
        self.values.clone_from(&earlier.values);
        self.values.extend(renewed);
    }

    /// These claims of values, for an export that renews those that it writes.
    pub(super) fn without_entries(&self) -> Self {
        Self { entries: BTreeSet::new(), values: self.values.clone() }
    }
}

fn entry_sum(part: &str, event: &str) -> u32 {
    checksum(format!("{part}/{event}").as_bytes())
}

fn value_sum(value: &Value) -> u32 {
    checksum(lua::field("", value).as_bytes())
}
