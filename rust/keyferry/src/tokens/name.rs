//! The grammar of a clip name or a request: a set of tokens and one variation number.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use super::table::{Category, lookup};

/// Clips that hold one of these play once.
const ONE_SHOTS: &str = "Birth Death GLBirth GLDeath Attack Spell Start End Unburrow Morph Load \
                         Unload Land Jump Hit Standup";

/// Who knows a word, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Vocabulary {
    /// Listed in the token appendix of the Art Tools manual.
    Appendix,
    /// Known to the editor only.
    Engine,
    /// No token. A name without any word counts as unknown too.
    Unknown,
    /// Reserved: it makes the file invalid.
    Disallowed,
}

/// A parsed name. Any text parses: unknown words behave like tokens.
#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    /// In the author's order, each once. Tokens are in the manual's spelling.
    pub(crate) words: Vec<String>,
    /// 0 for none.
    pub(crate) variation: u8,
    /// How many variations were written. The last one counts.
    pub(crate) numbers: usize,
    /// `words` in lower case.
    set: HashSet<String>,
}

impl Name {
    pub(crate) fn parse(text: &str) -> Self {
        let mut name = Self::default();
        for word in
            text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
        {
            if let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = word.as_bytes() {
                name.variation = (tens - b'0') * 10 + (ones - b'0');
                name.numbers += 1;
            } else {
                name.push(word);
            }
        }
        name
    }

    /// Adds a word at the end, unless it is there already.
    pub(crate) fn push(&mut self, word: &str) {
        if self.set.insert(word.to_lowercase()) {
            self.words.push(lookup(word).map_or(word, |token| token.name).to_owned());
        }
    }

    pub(crate) fn holds(&self, word: &str) -> bool {
        self.set.contains(&word.to_lowercase())
    }

    /// Whether both names are variations of one clip.
    pub(crate) fn same_tokens(&self, other: &Self) -> bool {
        self.set == other.set
    }

    /// Equal for the names that have the [same tokens](Self::same_tokens), for use in maps.
    pub(crate) fn group_key(&self) -> Vec<String> {
        let mut key: Vec<String> = self.set.iter().cloned().collect();
        key.sort();
        key
    }

    pub(crate) fn words_of(&self, class: Vocabulary) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str).filter(move |word| vocabulary_of(word) == class)
    }

    /// The class of the worst word.
    pub(crate) fn vocabulary(&self) -> Vocabulary {
        self.words.iter().map(|word| vocabulary_of(word)).max().unwrap_or(Vocabulary::Unknown)
    }

    /// Whether it has words, and the game accepts them all.
    pub(crate) fn is_usable(&self) -> bool {
        self.vocabulary() <= Vocabulary::Engine
    }

    /// Whether a clip of this name plays beside all others, as `GLStand` does.
    pub(crate) fn is_global_loop(&self) -> bool {
        self.words
            .iter()
            .filter_map(|word| lookup(word))
            .any(|token| token.category == Category::GlobalLoop)
    }

    /// Whether a clip of this name loops by default. A guess that is close to what real models
    /// store.
    pub(crate) fn loops(&self) -> bool {
        !ONE_SHOTS.split(' ').any(|token| self.holds(token)) && self.words != ["Burrow"]
    }
}

/// The canonical text. Tokens keep their order, since the game's priorities go by how a name
/// begins.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variation = (self.variation > 0).then(|| format!("{:02}", self.variation));
        f.write_str(&self.words.iter().cloned().chain(variation).collect::<Vec<_>>().join(" "))
    }
}

fn vocabulary_of(word: &str) -> Vocabulary {
    match lookup(word).map(|token| token.category) {
        None => Vocabulary::Unknown,
        Some(Category::Disallowed) => Vocabulary::Disallowed,
        Some(Category::Engine) => Vocabulary::Engine,
        Some(_) => Vocabulary::Appendix,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canonical_text_keeps_the_order_and_puts_the_variation_last() {
        let names = ["stand  morph 03 START", "glstand,00", "Walk Walk 01 02", "hack"];
        let canonical = names.map(|name| Name::parse(name).to_string());
        assert_eq!(canonical, ["Stand Morph Start 03", "GLStand", "Walk 02", "hack"]);
    }

    #[test]
    fn only_two_digits_make_a_variation() {
        for name in
            ["Stand 1", "Stand 001", "Stand 100", "Stand - 02", "Stand_01", "Stand ٠١", "01", ""]
        {
            assert_eq!(Name::parse(name).vocabulary(), Vocabulary::Unknown, "{name}");
        }
        let classes =
            ["Stand 01", "Stand Ride", "hack Last"].map(|name| Name::parse(name).vocabulary());
        assert_eq!(classes, [Vocabulary::Appendix, Vocabulary::Engine, Vocabulary::Disallowed]);
    }

    #[test]
    fn one_shots_do_not_loop() {
        let loops = ["Walk", "Stand Burrow", "Burrow 01", "Stand Work End"]
            .map(|name| Name::parse(name).loops());
        assert_eq!(loops, [true, true, false, false]);
    }
}
