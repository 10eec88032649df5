//! Tokens that belong in requests.

use super::naming::{Named, judged};
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::codes;
use crate::scene::Scene;

codes! {
    /// A clip's name holds `IGNORE` or `Default`, which are meant for requests. In a name, either
    /// is one more token that nobody asks for, so the clip loses to any other that fits.
    CODE = Note "special-token";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding =
        |clip: Named| {
            let token = ["IGNORE", "Default"].into_iter().find(|token| clip.name.holds(token))?;
            let note = CODE.with(format!(
                "{:?} holds {token}, so it plays only when no other clip fits",
                clip.text
            ));
            Some(clip.finding(
                note.help(format!("take {token} out of the name if the clip should play")),
            ))
        };
    judged(scene, setting, &CODE).filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn ignore_and_default_are_noted() {
        let said = found(&CODE, &named(&["Stand ignore", "Default", "Stand Custom"]));
        assert_eq!(
            said[0],
            "\"Stand ignore\" holds IGNORE, so it plays only when no other clip fits"
        );
        assert_eq!(said.len(), 2);
    }
}
