//! Users' names made safe for files and game text, and near misses of ours.

use std::collections::HashSet;

/// A name of lower-case `a-z`, `0-9` and `_`, at most `longest` long and never empty.
/// It is a safe file name everywhere: it cannot leave its folder or name a Windows device.
pub(crate) fn slug(name: &str, longest: usize) -> String {
    let lower = name.to_ascii_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = if words.is_empty() { "x".to_owned() } else { words.join("_") };
    slug.truncate(longest.max(1));
    slug.truncate(slug.trim_end_matches('_').len());
    let numbered_device = slug.len() == 4
        && matches!(&slug[..3], "com" | "lpt")
        && slug.as_bytes()[3].is_ascii_digit();
    if numbered_device || matches!(slug.as_str(), "con" | "prn" | "aux" | "nul") {
        slug.push('_');
    }
    slug
}

/// A [`slug`] that no other name has, letter case aside: a checksum makes up for whatever was left
/// out.
pub(crate) fn distinct_slug(name: &str, longest: usize) -> String {
    let (slug, lower) = (slug(name, longest), name.to_lowercase());
    if slug == lower { slug } else { format!("{slug}_{:08x}", crc32fast::hash(lower.as_bytes())) }
}

/// Hands out names that differ from each other even where case is ignored.
#[derive(Clone, Debug, Default)]
pub(crate) struct UniqueNames(HashSet<String>);

impl UniqueNames {
    /// Marks a name as taken; `false` if it already was.
    pub(crate) fn reserve(&mut self, name: &str) -> bool {
        self.0.insert(name.to_lowercase())
    }

    /// Whether a name is taken.
    pub(crate) fn holds(&self, name: &str) -> bool {
        self.0.contains(&name.to_lowercase())
    }

    /// `wish` if it is free, else `wish_2`, `wish_3` and so on, cut to `longest` characters.
    pub(crate) fn claim(&mut self, wish: &str, longest: usize) -> String {
        let mut attempt = 1;
        loop {
            let suffix = if attempt == 1 { String::new() } else { format!("_{attempt}") };
            let name: String = wish
                .chars()
                .take(longest.saturating_sub(suffix.len()))
                .chain(suffix.chars())
                .collect();
            if self.reserve(&name) {
                return name;
            }
            // Past a few namesakes, skip ahead so that thousands of them stay cheap.
            attempt = if attempt < 100 { attempt + 1 } else { self.0.len().max(attempt + 1) };
        }
    }
}

/// The candidate that `typed` is most likely a slip for, if any is close.
pub(crate) fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &candidate.to_lowercase()), candidate));
    scored
        .filter(|(likeness, _)| *likeness > 0.8)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// The help for a slip: `did you mean "easing"?`, if any candidate is close.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    nearest(typed, candidates).map(|near| format!("did you mean {near:?}?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_safe_file_names() {
        let names = ["Old Mill.001", "../../etc", "風車", "NUL", "com1", "a very long name indeed"];
        assert_eq!(
            names.map(|name| slug(name, 12)),
            ["old_mill_001", "etc", "x", "nul_", "com1_", "a_very_long"]
        );
    }

    #[test]
    fn names_that_share_a_slug_stay_distinct() {
        let slugs = ["mill_1", "mill (1)", "mill 1", "風車", "воин", "mill_1_and_more"]
            .map(|name| distinct_slug(name, 6));
        assert_eq!(HashSet::from(slugs).len(), 6);
        assert_eq!(distinct_slug("Mill_1", 6), "mill_1");
    }

    #[test]
    fn namesakes_are_numbered_within_the_length() {
        let mut names = UniqueNames::default();
        assert_eq!(
            ["wheel", "WHEEL", "wheel"].map(|wish| names.claim(wish, 6)),
            ["wheel", "WHEE_2", "whee_3"]
        );
    }

    #[test]
    fn only_close_names_are_suggested() {
        assert_eq!(nearest("easeing", ["deform", "easing"]), Some("easing"));
        assert_eq!(nearest("zzz", ["deform", "easing"]), None);
    }
}
