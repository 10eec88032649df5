//! A unit that runs must walk.

use super::naming::all;
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::codes;
use crate::scene::Scene;

codes! {
    /// The model has a `Run` clip and no `Walk`. Moving units ask for `Walk` at any speed, so this
    /// one would glide. If the clip is its usual way to move, pass `--set rename=Run=Walk`.
    CODE = Warning "run-without-walk";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    if setting.adds_clips {
        return Vec::new();
    }
    let clips = all(scene, setting, &CODE);
    let holder = |token: &str| {
        clips.iter().filter(|clip| clip.name.holds(token)).min_by_key(|c| c.name.words.len())
    };
    let (Some(run), None) = (holder("Run"), holder("Walk")) else { return Vec::new() };
    let problem = CODE
        .with(format!("{:?} will not play while the unit moves: the game asks for Walk", run.text));
    vec![run.finding(problem.help("name it Walk, if that is how the unit usually moves"))]
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn any_walk_is_enough() {
        let said = found(&CODE, &named(&["Run Left", "Run"]));
        assert_eq!(said, ["\"Run\" will not play while the unit moves: the game asks for Walk"]);
        assert_eq!(found(&CODE, &named(&["Run", "Walk Slow"])), NOTHING);
    }
}
