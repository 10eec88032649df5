//! Names for what an export adds.

use std::collections::HashSet;

use crate::formats::groove::syntax::is_usable_name;
use crate::names::{UniqueNames, distinct_slug, slug};

const LONGEST_LABEL: usize = 40;
const LONGEST_PREFIX: usize = 10;
const LONGEST_STEM: usize = 28;

/// An export's name as its marker has it. The next export of the same label replaces it.
pub(super) fn export_label(name: &str) -> String {
    distinct_slug(name, LONGEST_LABEL)
}

/// The games hold all models and materials under one set of names, so ours begin with the export's.
pub(super) fn prefix(export: &str) -> String {
    slug(export, LONGEST_PREFIX).to_ascii_uppercase() + "_"
}

/// A clip's name as a marker has it.
pub(super) fn clip_label(name: &str) -> String {
    slug(name, LONGEST_LABEL)
}

/// The names of one kind of thing: actors, models or materials.
pub(super) struct Names {
    /// With its dot, in capitals.
    extension: &'static str,
    /// Stems of all names in use.
    stems: UniqueNames,
    /// Whole names in use, in capitals.
    taken: HashSet<String>,
    /// The names that this export has given out.
    given: Vec<String>,
    /// Those of them that it made up, or that our earlier export gave out.
    own: HashSet<String>,
}

impl Names {
    /// The names of our `earlier` export are free again.
    pub(super) fn new<'a>(
        extension: &'static str,
        existing: impl Iterator<Item = &'a str>,
        earlier: &[String],
    ) -> Self {
        let (stems, taken, given) = Default::default();
        let mut names =
            Self { extension, stems, taken, given, own: earlier.iter().cloned().collect() };
        let earlier: HashSet<&str> = earlier.iter().map(String::as_str).collect();
        existing.filter(|name| !earlier.contains(name)).for_each(|name| _ = names.reserve(name));
        names
    }

    /// Takes exactly this name, if it is free and the games can read it.
    pub(super) fn keep(&mut self, name: &str) -> Option<String> {
        let kept = (is_usable_name(name) && self.reserve(name)).then(|| name.to_owned())?;
        self.given.push(kept.clone());
        Some(kept)
    }

    /// A free name in the games' style: `prefix`, then `wanted` in capitals, then the extension.
    pub(super) fn make(&mut self, prefix: &str, wanted: &str) -> String {
        let wanted =
            slug(self.stem(&wanted.to_ascii_uppercase()), LONGEST_STEM).to_ascii_uppercase();
        // On a track, & and a digit mark a noncar.
        let letter = if prefix == "&" && wanted.starts_with(|first: char| first.is_ascii_digit()) {
            "A"
        } else {
            ""
        };
        let name =
            self.stems.claim(&format!("{prefix}{letter}{wanted}"), LONGEST_STEM) + self.extension;
        self.reserve(&name);
        self.given.push(name.clone());
        self.own.insert(name.clone());
        name
    }

    /// The names to mark as ours. An import that `returns_home` keeps its names for those who made
    /// it.
    pub(super) fn into_ours(mut self, returns_home: bool) -> Vec<String> {
        self.given.retain(|name| !returns_home || self.own.contains(name));
        self.given
    }

    /// `name` without the extension, if it has it in capitals.
    pub(super) fn stem<'a>(&self, name: &'a str) -> &'a str {
        name.strip_suffix(self.extension).unwrap_or(name)
    }

    fn reserve(&mut self, name: &str) -> bool {
        let upper = name.to_ascii_uppercase();
        self.stems.reserve(upper.strip_suffix(self.extension).unwrap_or(&upper));
        self.taken.insert(upper)
    }
}
