//! A model has a clip to idle in.

use super::naming::all;
use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::{Diagnostics, codes};
use crate::scene::Scene;
use crate::tokens::suggest;

codes! {
    /// No clip answers a request for `Stand`, which is what the game plays when nothing else is
    /// asked for. A model without one rests in its default pose. Clips that are added to
    /// another model need none. The fix names a lone clip `Stand` if its name says nothing, as the
    /// Art Tools do.
    CODE = Warning "no-stand";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let clips = all(scene, setting, &CODE);
    let stands = setting.adds_clips || clips.iter().any(|clip| clip.name.holds("Stand"));
    let Some(first) = clips.first().filter(|first| !stands && !first.spared) else {
        return Vec::new();
    };
    let problem = CODE.with("no clip is named Stand, so the model does not move while it is idle");
    let mut finding = first.finding(problem.help("name the idle clip Stand"));
    finding.diagnostic.clip = None;
    vec![finding]
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    if let [only] = all(scene, setting, &CODE).as_slice()
        && !(setting.adds_clips
            || only.spared
            || only.name.is_usable()
            || suggest(&only.text).is_some())
    {
        only.rename(scene, "Stand", &CODE, "since it is the only clip", log);
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn only_a_lone_clip_whose_name_says_nothing_becomes_stand() {
        let said = fixed(&CODE, &mut named(&["Take 001"]));
        assert_eq!(said, ["renamed \"Take 001\" to \"Stand\", since it is the only clip"]);
        for clips in [&["Walk"][..], &["Melee_Attack"], &["Take 001", "Take 002"]] {
            let said = fixed(&CODE, &mut named(clips));
            assert_eq!(
                said,
                ["no clip is named Stand, so the model does not move while it is idle"]
            );
        }
        assert_eq!(found(&CODE, &named(&["Walk", "Fly stand 02"])), NOTHING);
        assert_eq!(found(&CODE, &named(&[])), NOTHING);
        let (mut added, log) = (named(&["Take 001"]), &mut Diagnostics::default());
        with_context(serde_json::json!({}), |cx| {
            let cx = crate::format::Context { adds_clips: true, ..*cx };
            super::super::fix(&mut added, &only(&CODE), &cx, log).unwrap();
        });
        assert_eq!((names(&added), log.as_slice()), (vec!["Take 001"], &[][..]));
    }
}
