//! Which clip a request plays, and why.

mod wording;

use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use self::wording::{misnamed, not_a_token, why_it_loses, why_it_wins};
use super::name::{Name, Vocabulary};
use super::properties::{DEFAULT_FREQUENCY, frequency_in};
use crate::scene::Scene;
use crate::wording::counted;

/// Losers that the reasons name before they only count the rest.
const NAMED_LOSERS: usize = 5;

/// How closely a clip must fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// The closest clip that holds the first token.
    #[default]
    Best,
    /// Exactly the tokens asked for, and the variation if one is.
    Full,
    /// No token that was not asked for.
    NoExtra,
    /// The closest clip, which must have the variation asked for.
    Variation,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 4] = [Self::Best, Self::Full, Self::NoExtra, Self::Variation];
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Text that is no [`Mode`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a mode; choose best, full, no_extra or variation")]
pub struct ParseModeError(String);

impl FromStr for Mode {
    type Err = ParseModeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let spelled = text.to_ascii_lowercase().replace('-', "_");
        Self::ALL
            .into_iter()
            .find(|mode| mode.to_string() == spelled)
            .ok_or_else(|| ParseModeError(text.to_owned()))
    }
}

/// What the game asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// Tokens separated by spaces or commas. Empty asks for `Stand`.
    pub text: String,
    /// Default: [`Mode::Best`].
    pub mode: Mode,
    /// Tokens that the unit adds to every request while they are on, such as `Portrait` or `Fly`.
    pub states: Vec<String>,
    /// From 0 to below 1: the random number that picks among variations. Default: 0.
    pub roll: f64,
    /// Whether to look for opening and closing clips too.
    pub bracket: bool,
}

impl Request {
    /// A request for the best match.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn name(&self) -> Name {
        let mut name = Name::parse(&self.text);
        if name.words.is_empty() {
            name.push("Stand");
        }
        self.states
            .iter()
            .flat_map(|state| Name::parse(state).words)
            .for_each(|state| name.push(&state));
        name
    }
}

/// A clip that may be played. It deserialises from its name alone too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Written")]
#[non_exhaustive]
pub struct Candidate {
    /// The clip's name.
    pub name: String,
    /// Its weight among its variations. Default: 100.
    pub frequency: u32,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a clip name, or an object with a name and a frequency")]
enum Written {
    Name(String),
    Weighted { name: String, frequency: Option<u32> },
}

impl From<Written> for Candidate {
    fn from(written: Written) -> Self {
        match written {
            Written::Name(name) => Self::new(name),
            Written::Weighted { name, frequency } => {
                Self { name, frequency: frequency.unwrap_or(DEFAULT_FREQUENCY) }
            }
        }
    }
}

impl Candidate {
    /// A clip of the default frequency.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), frequency: DEFAULT_FREQUENCY }
    }

    /// The clips of a scene, with the ranges of its timeline in place of the clip that holds them.
    pub fn all(scene: &Scene) -> Vec<Self> {
        scene
            .named_clips()
            .map(|(name, extras)| Self { name: name.clone(), frequency: frequency_in(extras) })
            .collect()
    }
}

/// The answer to a [`Request`]. Its `Display` is the text for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The request as it was understood, states included.
    pub request: String,
    /// The mode it was made in.
    pub mode: Mode,
    /// The winning group, by variation; empty on a miss.
    pub clips: Vec<String>,
    /// Where each of `clips` is among the candidates.
    pub indices: Vec<usize>,
    /// The chance of each of `clips`; they sum to 1.
    pub odds: Vec<f64>,
    /// The one of `clips` that the roll picks.
    pub picked: Option<String>,
    /// The steps that led here, a sentence each.
    pub reasons: Vec<String>,
    /// Present if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bracket: Option<Bracket>,
}

/// The three groups that play one after another, as in `Stand Work Start`, `Stand Work`, `Stand
/// Work End`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bracket {
    /// Plays once first; may be empty.
    pub opening: Vec<String>,
    /// Loops for as long as the bracket is open; may be empty.
    pub content: Vec<String>,
    /// Plays once last; may be empty.
    pub closing: Vec<String>,
}

/// Finds the clips that StarCraft II would choose from. `candidates` are in file order, which
/// breaks ties.
pub fn find(candidates: &[Candidate], request: &Request) -> Match {
    let parse = |index: usize| Entry {
        index,
        candidate: &candidates[index],
        name: Name::parse(&candidates[index].name),
    };
    let entries: Vec<Entry<'_>> = (0..candidates.len()).map(parse).collect();
    let wanted = request.name();
    let mut reasons: Vec<String> = wanted.words_of(Vocabulary::Unknown).map(not_a_token).collect();
    if wanted.numbers > 1 {
        reasons.push("The request holds several variations; the last one counts.".into());
    }
    let group = choose(entries.iter().collect(), &wanted, request.mode, &mut reasons);
    let weights = weights_of(&group);
    let total: f64 = weights.iter().sum();
    Match {
        request: wanted.to_string(),
        mode: request.mode,
        clips: names_of(&group),
        indices: group.iter().map(|entry| entry.index).collect(),
        odds: weights.iter().map(|weight| weight / total).collect(),
        picked: pick(&weights, request.roll).map(|member| group[member].candidate.name.clone()),
        reasons,
        bracket: request.bracket.then(|| bracket(&entries, &wanted)),
    }
}

struct Entry<'a> {
    index: usize,
    candidate: &'a Candidate,
    name: Name,
}

type Group<'a> = Vec<&'a Entry<'a>>;

/// Smaller is better, field by field. The editor names the first two; their order and the others
/// are guesses.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    shared: Reverse<usize>,
    extra: usize,
    /// Whether each requested token is missing.
    lacks: Vec<bool>,
    index: usize,
}

impl Entry<'_> {
    fn rank(&self, wanted: &Name) -> Rank {
        let lacks: Vec<bool> = wanted.words.iter().map(|word| !self.name.holds(word)).collect();
        let shared = lacks.iter().filter(|lacks| !**lacks).count();
        Rank {
            shared: Reverse(shared),
            extra: self.name.words.len() - shared,
            lacks,
            index: self.index,
        }
    }
}

fn choose<'a>(
    entries: Group<'a>,
    wanted: &Name,
    mode: Mode,
    reasons: &mut Vec<String>,
) -> Group<'a> {
    let mut kept = eligible(entries, wanted, mode, reasons);
    kept.sort_by_cached_key(|entry| entry.rank(wanted));
    let Some(&winner) = kept.first() else { return kept };
    let (mut group, mut losers): (Group<'_>, Group<'_>) =
        kept.into_iter().partition(|entry| entry.name.same_tokens(&winner.name));
    reasons.push(why_it_wins(winner, wanted));
    losers.dedup_by(|a, b| a.name.same_tokens(&b.name));
    reasons
        .extend(losers.iter().take(NAMED_LOSERS).map(|loser| why_it_loses(loser, winner, wanted)));
    if losers.len() > NAMED_LOSERS {
        reasons.push(format!("{} more fit no better.", losers.len() - NAMED_LOSERS));
    }
    group.sort_by_key(|entry| (entry.name.variation, entry.index));
    narrow(group, wanted.variation, mode, reasons)
}

/// The clips that hold the first token and that the mode allows.
fn eligible<'a>(
    mut entries: Group<'a>,
    wanted: &Name,
    mode: Mode,
    reasons: &mut Vec<String>,
) -> Group<'a> {
    if wanted.holds("IGNORE") {
        reasons.push("A request that holds IGNORE never plays anything.".into());
        return Vec::new();
    }
    let (first, all) = (&wanted.words[0], entries.len());
    let others: Group<'_> = entries.extract_if(.., |entry| !entry.name.holds(first)).collect();
    let holders = entries.len();
    if holders == 0 {
        reasons.push(format!(
            "The first token, {first}, is required, and no clip holds it. There is no fallback."
        ));
        reasons.extend(others.iter().find_map(|entry| misnamed(entry, first)));
        return entries;
    }
    reasons.push(format!(
        "The first token, {first}, is required: that leaves {holders} of {}.",
        counted(all, "clip")
    ));
    entries.retain(|entry| match mode {
        Mode::Full => entry.name.same_tokens(wanted),
        Mode::NoExtra => entry.rank(wanted).extra == 0,
        Mode::Best | Mode::Variation => true,
    });
    if entries.len() < holders {
        let demand = if mode == Mode::Full {
            "exactly the requested tokens"
        } else {
            "no token beyond the request"
        };
        reasons.push(format!("Mode {mode} demands {demand}: that leaves {}.", entries.len()));
    }
    entries
}

/// The members of the group that have the variation, if one is asked for.
fn narrow<'a>(
    mut group: Group<'a>,
    variation: u8,
    mode: Mode,
    reasons: &mut Vec<String>,
) -> Group<'a> {
    if variation > 0 {
        let exists = group.iter().any(|entry| entry.name.variation == variation);
        let required = matches!(mode, Mode::Full | Mode::Variation);
        reasons.push(match (exists, required) {
            (true, _) => format!("Variation {variation:02} is asked for, and exists."),
            (false, true) => {
                format!("Variation {variation:02} does not exist, and mode {mode} demands it.")
            }
            (false, false) => format!("Variation {variation:02} does not exist, so any may play."),
        });
        group.retain(|entry| entry.name.variation == variation || !(exists || required));
    }
    if group.len() > 1 {
        reasons.push(format!(
            "{} clips have these tokens, so one is drawn by frequency.",
            group.len()
        ));
    }
    group
}

fn names_of(group: &[&Entry<'_>]) -> Vec<String> {
    group.iter().map(|entry| entry.candidate.name.clone()).collect()
}

fn weights_of(group: &[&Entry<'_>]) -> Vec<f64> {
    let unweighted = group.iter().all(|entry| entry.candidate.frequency == 0);
    group
        .iter()
        .map(|entry| if unweighted { 1.0 } else { entry.candidate.frequency.into() })
        .collect()
}

fn pick(weights: &[f64], roll: f64) -> Option<usize> {
    let (mut running, mark) = (0.0, roll.max(0.0) * weights.iter().sum::<f64>());
    let passed = weights.iter().position(|weight| {
        running += weight;
        running > mark
    });
    passed.or_else(|| weights.iter().rposition(|&weight| weight > 0.0))
}

fn bracket(entries: &[Entry<'_>], wanted: &Name) -> Bracket {
    let edge = |token: &str| {
        let mut wanted = wanted.clone();
        wanted.push(token);
        let mut group = choose(entries.iter().collect(), &wanted, Mode::Best, &mut Vec::new());
        group.retain(|entry| entry.name.holds(token));
        names_of(&group)
    };
    let inner = entries
        .iter()
        .filter(|entry| !entry.name.holds("Start") && !entry.name.holds("End"))
        .collect();
    let content = names_of(&choose(inner, wanted, Mode::Best, &mut Vec::new()));
    Bracket { opening: edge("Start"), content, closing: edge("End") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(clips: &str, request: Request) -> Match {
        find(&clips.split('/').map(Candidate::new).collect::<Vec<_>>(), &request)
    }

    #[test]
    fn each_mode_demands_its_own_fit() {
        let clips = "Walk Fast 02/Walk Fast Left/Walk/walk fast";
        for (text, mode, expected) in [
            ("Walk Fast Cover", Mode::Best, "walk fast/Walk Fast 02"),
            ("Walk Fast Cover", Mode::Full, ""),
            ("Walk,Left", Mode::Best, "Walk Fast Left"),
            ("Walk,Left", Mode::NoExtra, "Walk"),
            ("Walk Fast 02", Mode::Variation, "Walk Fast 02"),
            ("Walk 03", Mode::Variation, ""),
            ("Walk 03", Mode::Best, "Walk"),
            ("Cover Walk", Mode::Best, ""),
            ("Walk IGNORE", Mode::Best, ""),
        ] {
            assert_eq!(
                ask(clips, Request { mode, ..Request::new(text) }).clips.join("/"),
                expected,
                "{text} {mode}"
            );
        }
    }

    #[test]
    fn the_reasons_name_the_test_that_each_loser_fails() {
        let found = ask(
            "Attack/Attack Fly/Attack Left/Attack Left Slow/Walk",
            Request::new("attack left fly"),
        );
        let expected = r#""Attack Left Fly" plays "Attack Left"
  The first token, Attack, is required: that leaves 4 of 5 clips.
  "Attack Left" is closest: it lacks Fly.
  "Attack Fly" loses: it lacks Left, which is requested earlier (how the game breaks ties is a guess).
  "Attack Left Slow" loses: it holds more tokens that were not requested.
  "Attack" loses: it holds fewer of the requested tokens."#;
        assert_eq!(found.to_string(), expected);
    }

    #[test]
    fn states_follow_the_request_and_brackets_have_three_parts() {
        let request = Request { states: vec!["Fly".into()], bracket: true, ..Request::default() };
        let Bracket { opening, content, closing } =
            ask("Stand/Fly Stand/Stand Fly End", request).bracket.unwrap();
        assert_eq!([opening, content, closing], [&[][..], &["Fly Stand"], &["Stand Fly End"]]);
    }

    #[test]
    fn any_roll_picks_a_clip_that_can_play() {
        let picks =
            [-1.0, 0.0, 0.74, 0.75, 1.0, f64::NAN].map(|roll| pick(&[0.0, 3.0, 1.0, 0.0], roll));
        assert_eq!(picks, [1, 1, 1, 2, 2, 1].map(Some));
    }
}
