//! Guesses a name of tokens for a clip that was named for another engine.

use serde::Serialize;

use super::name::Name;
use super::synonyms::tokens_for;
use super::table::{Category, lookup};

/// A name of tokens that stands for a foreign one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// In canonical form.
    pub name: String,
    /// Every word was understood. Otherwise it needs a look: `Sit_Chair_Idle` gives `Stand`.
    pub clean: bool,
}

/// The best guess, or `None` if the name does not say what the clip does.
pub(crate) fn suggest(foreign: &str) -> Option<Suggestion> {
    let core = core_of(foreign)?;
    if let Some(name) = unwrapped(core) {
        return Some(Suggestion { name: name.to_string(), clean: true });
    }
    let letters: String = core.chars().filter(|c| c.is_alphabetic()).collect();
    if is_default_pose(core) || is_any(&letters, &["tpose", "apose", "bindpose", "restpose"]) {
        return None;
    }
    let mut words = words_of(core);
    let (mut name, mut clean) = (Name::default(), true);
    if let Some(number) = words.pop_if(|word| word.bytes().all(|byte| byte.is_ascii_digit())) {
        match number.parse() {
            Ok(variation @ 0..100) => name.variation = variation,
            _ => clean = false,
        }
    }
    for (index, word) in words.iter().enumerate() {
        // A lone letter elsewhere is the rest of something else, as in `1H_Attack`.
        let stray_letter = word.len() == 1 && index + 1 < words.len();
        match meaning(word).filter(|_| !stray_letter) {
            Some(tokens) => tokens.split_whitespace().for_each(|token| name.push(token)),
            None => clean = false,
        }
    }
    let lead = name.words.iter().position(|word| can_lead(word))?;
    name.words[..=lead].rotate_right(1);
    Some(Suggestion { name: name.to_string(), clean })
}

/// Whether an exporter made this name up, so that it says nothing about the clip.
pub(crate) fn is_stock_name(name: &str) -> bool {
    const STOCK: [&str; 12] = [
        "",
        "action",
        "allanimations",
        "anim",
        "animation",
        "armatureaction",
        "cinemadmain",
        "clip",
        "defaulttake",
        "motion",
        "scene",
        "unrealtake",
    ];
    let letters = |core: &str| core.chars().filter(|c| c.is_alphabetic()).collect::<String>();
    core_of(name).is_none_or(|core| is_any(&letters(core), &STOCK))
}

/// Whether this is the action in which one of the M3 add-ons for Blender keeps the default pose.
pub(crate) fn is_default_pose(name: &str) -> bool {
    name.ends_with("_DEFAULTS") || name.starts_with("DEFAULTS_FOR_")
}

/// The clip's own name in `Armature_Stand 01_full` (m3studio) or `Armature ObjectStand` (m3addon).
fn unwrapped(text: &str) -> Option<Name> {
    let studio =
        text.strip_suffix("_full").and_then(|rest| rest.rsplit_once('_')).map(|(_, clip)| clip);
    let addon = || ["Armature Object", "Scene"].iter().find_map(|owner| text.strip_prefix(owner));
    let name = Name::parse(studio.or_else(addon)?);
    (name.is_usable() && name.words.iter().any(|word| can_lead(word))).then_some(name)
}

/// What is left without the rig, take and layer names that FBX exporters put around a clip's name.
fn core_of(text: &str) -> Option<&str> {
    let is_wrapping = |part: &str| {
        let stem = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let numbered = stem.len() < part.len();
        let object = if numbered { stem.strip_suffix('.').unwrap_or(part) } else { part };
        is_any(object, &["", "Armature", "mixamo.com"])
            || is_any(stem.trim_end(), &["Layer", "BaseLayer", "Base Layer"])
            || (numbered && is_any(stem.trim_end(), &["Take"]))
    };
    text.rsplit('|').map(str::trim).find(|part| !is_wrapping(part))?.rsplit('@').next()
}

/// Runs of digits and of letters. Letters that mean nothing together are cut at their humps.
fn words_of(text: &str) -> Vec<&str> {
    let alphanumeric = text.split(|c: char| !c.is_alphanumeric());
    let runs =
        alphanumeric.flat_map(|run| cut(run, |a, b, _| a.is_ascii_digit() != b.is_ascii_digit()));
    let hump = |a: char, b: char, next: Option<char>| {
        b.is_uppercase() && (a.is_lowercase() || next.is_some_and(char::is_lowercase))
    };
    runs.flat_map(|run| if meaning(run).is_some() { vec![run] } else { cut(run, hump) }).collect()
}

/// Cuts between each two characters for which `between` holds; it is also shown the one after them.
fn cut(text: &str, between: impl Fn(char, char, Option<char>) -> bool) -> Vec<&str> {
    let characters: Vec<(usize, char)> = text.char_indices().collect();
    let after = |i: usize| characters.get(i + 1).map(|next| next.1);
    let starts = (0..characters.len())
        .filter(|&i| i == 0 || between(characters[i - 1].1, characters[i].1, after(i)));
    let edges: Vec<usize> = starts.map(|i| characters[i].0).chain([text.len()]).collect();
    edges.windows(2).map(|edge| &text[edge[0]..edge[1]]).collect()
}

/// The tokens that a word stands for. Those of the editor alone are too little known to be guessed
/// at.
fn meaning(word: &str) -> Option<&'static str> {
    let token = || {
        lookup(word)
            .filter(|token| !matches!(token.category, Category::Disallowed | Category::Engine))
    };
    tokens_for(word).or_else(|| Some(token()?.name))
}

/// Whether the game ever puts this token first in a request.
fn can_lead(word: &str) -> bool {
    let category = lookup(word).map(|token| token.category);
    matches!(category, Some(Category::Action | Category::State | Category::GlobalLoop))
        || is_any(word, &["Hit", "Throw", "Swim", "Decay"])
}

fn is_any(text: &str, choices: &[&str]) -> bool {
    choices.iter().any(|choice| choice.eq_ignore_ascii_case(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_of_the_corpus() {
        let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared").to_owned();
        let corpus = std::env::var("KEYFERRY_CORPUS").unwrap_or(beside);
        let Ok(cases) = std::fs::read_to_string(corpus + "/data/sc2/suggest_cases.tsv") else {
            return eprintln!("skipped: the corpus of real files is not beside this checkout");
        };
        for case in cases.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
            let expected = (case[2] != "none")
                .then(|| Suggestion { name: case[1].into(), clean: case[2] == "clean" });
            assert_eq!(suggest(case[0]), expected, "{}", case[0]);
        }
    }

    #[test]
    fn foreign_names_become_tokens() {
        for (foreign, expected) in [
            ("idle_07", Some(("Stand 07", true))),
            ("Rig|Armature.001|fastRunBwd|Base Layer", Some(("Run Fast Back", true))),
            ("orc@dying", Some(("Death", true))),
            ("IKWalk_250", Some(("Walk", false))),
            ("My_Rig_Stand Work 01_full", Some(("Stand Work 01", true))),
            ("Armature ObjectWalk", Some(("Walk", true))),
            ("SceneGLstand", Some(("GLStand", true))),
            ("Jump_full", Some(("Jump", false))),
            ("walk_歩く", Some(("Walk", false))),
            ("Walk_DEFAULTS", None),
            ("Bind Pose", None),
            ("Take 7|mixamo.com", None),
            ("Left", None),
        ] {
            let suggestion = suggest(foreign);
            assert_eq!(
                suggestion.as_ref().map(|s| (s.name.as_str(), s.clean)),
                expected,
                "{foreign}"
            );
        }
    }
}
