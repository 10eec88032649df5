//! A match in sentences.

use std::fmt;

use super::{Bracket, Entry, Match};
use crate::names::nearest;
use crate::tokens::{self, Name};
use crate::wording::decimal;

/// A hint for a clip that would hold `token` if it were named the game's way.
pub(super) fn misnamed(entry: &Entry<'_>, token: &str) -> Option<String> {
    let text = &entry.candidate.name;
    let guess =
        tokens::describe(text).suggestion.filter(|guess| Name::parse(&guess.name).holds(token))?;
    Some(format!("{text:?} is not made of tokens; it would fit if it were named {:?}.", guess.name))
}

pub(super) fn not_a_token(word: &str) -> String {
    let known = tokens::all();
    let near = nearest(word, known.iter().map(|token| token.name));
    format!(
        "{word:?} is not a token.{}",
        near.map(|near| format!(" Did you mean {near}?")).unwrap_or_default()
    )
}

pub(super) fn why_it_wins(winner: &Entry<'_>, wanted: &Name) -> String {
    let beyond = |of: &Name, other: &Name| {
        of.words.iter().filter(|word| !other.holds(word)).cloned().collect::<Vec<_>>().join(", ")
    };
    let fit = match (beyond(wanted, &winner.name).as_str(), beyond(&winner.name, wanted).as_str()) {
        ("", "") => "has exactly the requested tokens".to_owned(),
        (lacks, "") => format!("is closest: it lacks {lacks}"),
        ("", adds) => format!("is closest: it adds {adds}"),
        (lacks, adds) => format!("is closest: it lacks {lacks} and adds {adds}"),
    };
    format!("{:?} {fit}.", winner.candidate.name)
}

pub(super) fn why_it_loses(loser: &Entry<'_>, winner: &Entry<'_>, wanted: &Name) -> String {
    let (theirs, best) = (loser.rank(wanted), winner.rank(wanted));
    let cause = if theirs.shared != best.shared {
        "it holds fewer of the requested tokens".to_owned()
    } else if theirs.extra != best.extra {
        "it holds more tokens that were not requested".to_owned()
    } else if let Some(word) = theirs.lacks.iter().zip(&best.lacks).position(|(a, b)| a != b) {
        format!(
            "it lacks {}, which is requested earlier (how the game breaks ties is a guess)",
            wanted.words[word]
        )
    } else {
        "it fits as well, but comes later in the file (how the game breaks ties is a guess)"
            .to_owned()
    };
    format!("{:?} loses: {cause}.", loser.candidate.name)
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chance =
            |(name, odds): (&String, &f64)| format!("{name:?} ({} %)", decimal(100.0 * odds, 1));
        match (self.clips.as_slice(), &self.picked) {
            ([only], _) => write!(f, "{:?} plays {only:?}", self.request)?,
            (group, Some(picked)) => {
                let group: Vec<String> = group.iter().zip(&self.odds).map(chance).collect();
                write!(
                    f,
                    "{:?} plays one of {}; this roll picks {picked:?}",
                    self.request,
                    group.join(", ")
                )?;
            }
            (_, None) => write!(f, "{:?} has no match", self.request)?,
        }
        self.reasons.iter().try_for_each(|reason| write!(f, "\n  {reason}"))?;
        if let Some(Bracket { opening, content, closing }) = &self.bracket {
            for (part, group) in [("opening", opening), ("content", content), ("closing", closing)]
            {
                write!(
                    f,
                    "\n{part}: {}",
                    if group.is_empty() { "none".into() } else { group.join(", ") }
                )?;
            }
        }
        Ok(())
    }
}
