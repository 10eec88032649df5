//! StarCraft II clip names: their grammar, which clip a request plays, and names for foreign clips.
//!
//! The game never asks for a clip by name. It asks for tokens, such as `Attack Left`, and plays the
//! clip whose name fits them best.

mod matching;
mod name;
mod named_clips;
mod properties;
mod suggest;
mod synonyms;
mod table;

use serde::Serialize;

pub use self::matching::{Bracket, Candidate, Match, Mode, ParseModeError, Request, find};
pub(crate) use self::name::Name;
pub use self::name::Vocabulary;
pub(crate) use self::properties::{CODES, Properties, TrackSet};
pub use self::suggest::Suggestion;
pub(crate) use self::suggest::{is_default_pose, is_stock_name, suggest};
pub use self::table::{Category, Token, all};

/// What the game would make of a clip name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct About {
    /// As given.
    pub name: String,
    /// The class of its worst word.
    pub vocabulary: Vocabulary,
    /// The same name in the manual's spelling, with the variation last.
    pub canonical: String,
    /// Its words that are unknown or disallowed.
    pub unknown: Vec<String>,
    /// A name of tokens to use instead, if this one needs it and one can be guessed.
    pub suggestion: Option<Suggestion>,
    /// Whether a clip of this name loops unless it says otherwise.
    pub looping: bool,
}

/// Whether a node of this name marks a volume for the game, and so is no part of what is seen.
pub(crate) fn is_volume(node_name: &str) -> bool {
    let name = node_name.to_ascii_lowercase();
    name.starts_with("vol_") || name.starts_with("hittest")
}

/// Reads a clip name as the game would.
pub fn describe(name: &str) -> About {
    let parsed = Name::parse(name);
    let words = [Vocabulary::Unknown, Vocabulary::Disallowed]
        .into_iter()
        .flat_map(|class| parsed.words_of(class));
    About {
        name: name.to_owned(),
        vocabulary: parsed.vocabulary(),
        canonical: parsed.to_string(),
        unknown: words.map(str::to_owned).collect(),
        suggestion: suggest(name).filter(|_| !parsed.is_usable()),
        looping: parsed.loops(),
    }
}
