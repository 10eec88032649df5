//! Tokens beyond the manual.

use super::naming::{Named, judged};
use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::codes;
use crate::scene::Scene;
use crate::tokens::Vocabulary;

codes! {
    /// A clip's name holds a token that the StarCraft II editor knows and the Art Tools manual
    /// lacks. `Ride`, `Stun` and `Sad` are among them, and real models use several. The name is
    /// left as it is.
    CODE = Note "editor-token";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding = |clip: Named| {
        let words: Vec<String> =
            clip.name.words_of(Vocabulary::Engine).map(str::to_owned).collect();
        let message = format!(
            "the editor knows {} in {:?}, but the Art Tools manual does not",
            some_of(&words),
            clip.text
        );
        clip.finding(CODE.with(message))
    };
    judged(scene, setting, &CODE)
        .filter(|clip| clip.name.vocabulary() == Vocabulary::Engine)
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn only_tokens_beyond_the_manual_are_noted() {
        let expected =
            "the editor knows \"Ride\" in \"Walk ride\", but the Art Tools manual does not";
        assert_eq!(found(&CODE, &named(&["Walk ride", "Walk Swim"])), [expected]);
    }
}
