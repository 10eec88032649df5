//! Clip names are made of tokens.

use super::naming::{Named, judged};
use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::{Diagnostics, Severity, codes};
use crate::scene::Scene;
use crate::tokens::{Name, Suggestion, Vocabulary, is_default_pose, suggest};

codes! {
    /// A clip's name holds a word that is no StarCraft II token, so the game may never play it.
    /// Names are tokens separated by spaces, with an optional number of two digits: `Attack Left
    /// 01`. The fix translates a name when it understands every word (`idle_01`, `Run_Fwd`), and
    /// names a lone clip such as `mixamo.com` after its file. Any other name is kept with a
    /// warning; give it a new one with `--set rename=Old=New`.
    CODE = Error "unknown-token";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

fn foreign(scene: &Scene, setting: &Setting<'_>) -> Vec<(Named, Option<Suggestion>)> {
    let from_stem = || match Name::parse(setting.stem) {
        name if name.is_usable() && suggest(setting.stem).is_some() => {
            Some(Suggestion { name: name.to_string(), clean: true })
        }
        _ => suggest(setting.stem),
    };
    let alone = scene.named_clips().count() == 1;
    let unknown =
        judged(scene, setting, &CODE).filter(|clip| clip.name.vocabulary() == Vocabulary::Unknown);
    let guessed = |clip: Named| {
        let guess = suggest(&clip.text).or_else(|| alone.then(from_stem).flatten());
        (clip, guess)
    };
    unknown.map(guessed).collect()
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding = |(clip, guess): (Named, _)| {
        let words: Vec<String> =
            clip.name.words_of(Vocabulary::Unknown).map(str::to_owned).collect();
        let message = match words.as_slice() {
            [] => format!("clip {} has no token in its name {:?}", clip.index, clip.text),
            [only] if *only == clip.text => format!("the clip name {only:?} is not a token"),
            [only] => format!("the clip name {:?} holds {only:?}, which is not a token", clip.text),
            _ => format!(
                "the clip name {:?} holds {}, which are not tokens",
                clip.text,
                some_of(&words)
            ),
        };
        clip.unusable(CODE.with(message), guess, setting)
    };
    foreign(scene, setting).into_iter().map(finding).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let whole = scene.timeline.iter().len();
    for pose in scene.clips.extract_if(whole.., |clip| is_default_pose(&clip.name)) {
        let message =
            format!("left out {:?}, which is an M3 add-on's default pose and no clip", pose.name);
        log.push(CODE.with(message).severity(Severity::Note).clip(pose.name));
    }
    for (clip, guess) in foreign(scene, setting) {
        if let Some(guess) = guess.filter(|guess| guess.clean) {
            clip.rename(scene, &guess.name, &CODE, "which the game knows", log);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn only_clean_suggestions_are_applied() {
        let mut scene =
            named(&["Stand 01", "idle_02", "Sit_Chair_Idle", "Rig_DEFAULTS", "07", "Stand Ride"]);
        assert_eq!(found(&CODE, &scene).len(), 4);
        let expected = [
            "left out \"Rig_DEFAULTS\", which is an M3 add-on's default pose and no clip",
            "renamed \"idle_02\" to \"Stand 02\", which the game knows",
            "the clip name \"Sit_Chair_Idle\" is not a token",
            "clip 3 has no token in its name \"07\"",
        ];
        assert_eq!(fixed(&CODE, &mut scene), expected);
        assert_eq!(names(&scene), ["Stand 01", "Stand 02", "Sit_Chair_Idle", "07", "Stand Ride"]);
    }
}
