//! Words that make a file invalid.

use super::naming::{Named, judged};
use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::{Diagnostics, codes};
use crate::scene::Scene;
use crate::tokens::{Vocabulary, suggest};

codes! {
    /// A clip's name holds `Unknown`, `First`, `Last` or `Count`, which make the file invalid. The
    /// fix turns `First` into `StageFirst`. For the others, choose a name with `--set
    /// rename=Old=New`.
    CODE = Error "disallowed-token";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

fn reserved(scene: &Scene, setting: &Setting<'_>) -> impl Iterator<Item = Named> + use<> {
    judged(scene, setting, &CODE).filter(|clip| clip.name.vocabulary() == Vocabulary::Disallowed)
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding = |clip: Named| {
        let words: Vec<String> =
            clip.name.words_of(Vocabulary::Disallowed).map(str::to_owned).collect();
        let message = format!(
            "the clip name {:?} holds {}, which the game reserves",
            clip.text,
            some_of(&words)
        );
        let mut finding = clip.unusable(CODE.with(message), suggest(&clip.text), setting);
        // Unlike an unknown word, this spoils the whole file.
        finding.diagnostic.severity = CODE.severity;
        finding
    };
    reserved(scene, setting).map(finding).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    for clip in reserved(scene, setting) {
        if let Some(guess) = suggest(&clip.text).filter(|guess| guess.clean) {
            clip.rename(scene, &guess.name, &CODE, "which the game allows", log);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn first_has_a_stand_in_and_last_has_none() {
        let expected = [
            "renamed \"Birth first\" to \"Birth StageFirst\", which the game allows",
            "the clip name \"Stand Last\" holds \"Last\", which the game reserves",
        ];
        assert_eq!(
            fixed(&CODE, &mut named(&["Birth first", "Stand Last", "Stand StageFirst"])),
            expected
        );
    }
}
