//! A request plays the clip that was made for it.

use super::naming::{Named, all};
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::codes;
use crate::scene::Scene;
use crate::tokens::{Candidate, Request, find};

codes! {
    /// A request that every unit makes would play a clip that is named for another action. The game
    /// takes any clip that holds the requested token, wherever it stands in the name. So without a
    /// plain `Attack`, a unit that attacks may play `Block Attack`. Give the clip that should play
    /// the plain name, or take the token out of the other.
    CODE = Warning "borrowed-request";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

/// What the game asks of every unit.
const REQUESTS: [&str; 5] = ["Stand", "Walk", "Attack", "Spell", "Death"];
/// A name that begins with one of these is about that action, whatever follows.
const OTHER_ACTIONS: [&str; 14] = [
    "Attack", "Birth", "Block", "Death", "Flail", "Hit", "Jump", "Land", "Reload", "Run", "Spell",
    "Taunt", "Throw", "Walk",
];

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    if setting.adds_clips {
        return Vec::new();
    }
    let clips = all(scene, setting, &CODE);
    let candidates = Candidate::all(scene);
    let finding = |request: &str| {
        let played = find(&candidates, &Request::new(request)).indices;
        let is_borrowed = |clip: &&Named| {
            let action = clip.name.words[0].as_str();
            !clip.spared && action != request && OTHER_ACTIONS.contains(&action)
        };
        let clip = played.iter().map(|&index| &clips[index]).find(is_borrowed)?;
        let problem = CODE.with(format!("the request {request} would play {:?}", clip.text));
        let help = format!("name the right clip {request}, or take {request} out of this name");
        Some(clip.finding(problem.help(help)))
    };
    REQUESTS.into_iter().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn only_a_clip_of_another_action_that_wins_is_named() {
        let said = found(&CODE, &named(&["Stand", "Block Attack", "Attack Left Fast"]));
        assert_eq!(said, ["the request Attack would play \"Block Attack\""]);
        assert_eq!(found(&CODE, &named(&["Fly Stand", "Block Attack", "Attack"])), NOTHING);
    }
}
