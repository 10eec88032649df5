//! Names are written as in the manual.

use super::naming::{Named, judged};
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::{Diagnostics, Severity, codes};
use crate::scene::Scene;

codes! {
    /// A clip's name is valid, but not written as the Art Tools manual writes it. The fix uses the
    /// manual's letter case and single spaces, puts the variation last and drops `00`. Of two
    /// variations in one name the last counts, which is a warning.
    CODE = Note "name-spelling";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

fn misspelled(scene: &Scene, setting: &Setting<'_>) -> impl Iterator<Item = Named> + use<> {
    judged(scene, setting, &CODE)
        .filter(|clip| clip.name.is_usable() && clip.name.to_string() != clip.text)
}

fn two_numbers(clip: &Named) -> Option<Finding> {
    let problem =
        CODE.with(format!("{:?} holds several variations, and only the last counts", clip.text));
    (clip.name.numbers > 1)
        .then(|| clip.finding(problem.severity(Severity::Warning).help("keep one number")))
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let note = |clip: &Named| {
        clip.finding(CODE.with(format!("{:?} is usually written \"{}\"", clip.text, clip.name)))
    };
    misspelled(scene, setting)
        .map(|clip| two_numbers(&clip).unwrap_or_else(|| note(&clip)))
        .collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    for clip in misspelled(scene, setting) {
        log.extend(two_numbers(&clip).map(|finding| finding.diagnostic));
        clip.rename(scene, &clip.name.to_string(), &CODE, "as it is usually written", log);
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn valid_names_are_respelled_and_foreign_ones_left() {
        let mut scene = named(&["glstand  00", "Walk 01 02", "Attack Left 01", "my  walk"]);
        let expected = [
            "\"glstand  00\" is usually written \"GLStand\"",
            "\"Walk 01 02\" holds several variations, and only the last counts",
        ];
        assert_eq!(found(&CODE, &scene), expected);
        fixed(&CODE, &mut scene);
        assert_eq!(names(&scene), ["GLStand", "Walk 02", "Attack Left 01", "my  walk"]);
    }
}
