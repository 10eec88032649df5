//! A bracket has content.

use std::collections::HashSet;

use super::naming::{Named, all};
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::codes;
use crate::scene::Scene;

codes! {
    /// A `Start` or `End` clip has nothing to play between them. A bracket plays `Walk Start` once,
    /// loops `Walk`, and closes with `Walk End`. Some real models have only the ends, so this may
    /// be what you want.
    CODE = Note "empty-bracket";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

fn is_edge(word: &str) -> bool {
    word == "Start" || word == "End"
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let clips = all(scene, setting, &CODE);
    let (edges, contents): (Vec<&Named>, Vec<&Named>) =
        clips.iter().partition(|clip| clip.name.words.iter().any(|word| is_edge(word)));
    // Any clip that holds a request's first token answers it.
    let answered: HashSet<&String> = contents.iter().flat_map(|clip| &clip.name.words).collect();
    let finding = |clip: &Named| {
        let first = clip
            .name
            .words
            .iter()
            .find(|word| !is_edge(word))
            .filter(|first| !answered.contains(first))?;
        Some(clip.finding(CODE.with(format!(
            "{:?} is one end of a bracket, but no {first} clip fills it",
            clip.text
        ))))
    };
    edges.into_iter().filter(|clip| clip.name.is_usable()).filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn ends_alone_are_no_content() {
        let said = found(&CODE, &named(&["Walk Start", "Stand Work End", "Stand"]));
        assert_eq!(said, ["\"Walk Start\" is one end of a bracket, but no Walk clip fills it"]);
    }
}
