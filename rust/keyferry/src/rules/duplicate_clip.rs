//! No two clips have one name.

use std::collections::{HashMap, HashSet};

use super::naming::{Named, all};
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::{Diagnostics, codes};
use crate::scene::Scene;

codes! {
    /// Two clips have the same tokens and the same variation, so the game cannot tell them apart.
    /// Order, letter case and `00` make no difference: `Stand Work` equals `work stand 00`. The fix
    /// gives the later one the lowest free number, and the game then picks between them at random.
    CODE = Error "duplicate-clip";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

/// Each clip that repeats an earlier one, after that one. Names without a word are another rule's
/// matter.
fn repeats(clips: &[Named]) -> Vec<(&Named, &Named)> {
    let mut firsts = HashMap::new();
    let worded = clips.iter().filter(|clip| !clip.name.words.is_empty());
    let pairs = worded.map(|clip| {
        (*firsts.entry((clip.name.group_key(), clip.name.variation)).or_insert(clip), clip)
    });
    pairs.filter(|(first, clip)| first.index != clip.index && !clip.spared).collect()
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding = |(first, clip): (&Named, &Named)| {
        let problem = CODE
            .with(format!("{:?} and {:?} are the same name to the game", first.text, clip.text));
        clip.finding(problem.help("give each its own number, from 01 to 99"))
    };
    repeats(&all(scene, setting, &CODE)).into_iter().map(finding).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let clips = all(scene, setting, &CODE);
    let mut taken: HashSet<_> =
        clips.iter().map(|clip| (clip.name.group_key(), clip.name.variation)).collect();
    for (_, clip) in repeats(&clips) {
        let mut name = clip.name.clone();
        if let Some(free) = (1..100).find(|&number| taken.insert((name.group_key(), number))) {
            name.variation = free;
            clip.rename(
                scene,
                &name.to_string(),
                &CODE,
                "since an earlier clip has that name",
                log,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn the_later_clip_gets_the_lowest_free_number() {
        let mut scene = named(&["Stand Work", "work stand 00", "Stand Work 01", "Stand Work A"]);
        assert_eq!(
            found(&CODE, &scene),
            ["\"Stand Work\" and \"work stand 00\" are the same name to the game"]
        );
        fixed(&CODE, &mut scene);
        assert_eq!(names(&scene), ["Stand Work", "Work Stand 02", "Stand Work 01", "Stand Work A"]);
    }

    #[test]
    fn there_is_room_for_a_hundred_variations() {
        let last = |count: usize| fixed(&CODE, &mut named(&vec!["Walk"; count])).pop().unwrap();
        assert!(last(100).starts_with("renamed \"Walk\" to \"Walk 99\""));
        assert!(last(101).ends_with("are the same name to the game"));
    }
}
