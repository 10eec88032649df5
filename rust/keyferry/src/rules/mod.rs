//! Export rules: what breaks animation in a game, and the repairs that keep every clip looking the
//! same.
//!
//! A rule is one file with its code, explanation, check, fix and tests, and one line in the list
//! below. A profile is the rules that one game needs.

mod animated_node;
mod bind_pose;
mod bone_prefix;
mod borrowed_request;
mod change;
mod clip_renamed;
mod disallowed_token;
mod duplicate_clip;
mod editor_token;
mod empty_bracket;
mod foot_chain;
mod frame_zero;
mod layout;
mod loop_opening;
mod name_spelling;
mod naming;
mod needless_transform;
mod no_stand;
mod non_positive_range;
mod overlapping_ranges;
mod rigid_attachment;
mod run_without_walk;
mod sampled_keys;
mod setting;
mod sheared_node;
mod special_token;
#[cfg(test)]
mod testing;
mod too_many_influences;
mod unknown_token;
mod weight_sum;
mod weights;
mod zero_scale;

use serde::Serialize;

use self::setting::{Profile, Setting, Subject};
pub use self::setting::{Selection, options_schema, profile_names, profiles};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Refused, Severity};
use crate::export::allowance;
use crate::format::Context;
use crate::scene::Scene;
use crate::timeline;
use crate::tokens::Properties;
use crate::wording::some_of;

macro_rules! rules {
    ($($rule:ident,)+) => {
        const RULES: &[(&Code, Rule)] = &[$((&$rule::CODES[0], $rule::RULE)),+];
        pub(crate) const CODES: &[Code] = &[$($rule::CODE),+];
    };
}

// In the order of their fixes. No fix may trip a rule above it, or fixing twice would change more.
rules! {
    clip_renamed,
    unknown_token,
    disallowed_token,
    no_stand,
    name_spelling,
    duplicate_clip,
    editor_token,
    special_token,
    empty_bracket,
    run_without_walk,
    borrowed_request,
    bone_prefix,
    foot_chain,
    sheared_node,
    animated_node,
    rigid_attachment,
    too_many_influences,
    weight_sum,
    non_positive_range,
    overlapping_ranges,
    sampled_keys,
    zero_scale,
    bind_pose,
    needless_transform,
    frame_zero,
    loop_opening,
}

struct Rule {
    /// The games that need it.
    profiles: &'static [Profile],
    check: fn(&Scene, &Setting<'_>) -> Vec<Finding>,
    /// Repairs what it safely can, and logs each change. Whatever `check` still finds is reported
    /// afterwards.
    fix: Option<fn(&mut Scene, &Setting<'_>, &mut Diagnostics)>,
}

/// One breach of a rule.
struct Finding {
    diagnostic: Diagnostic,
    /// What to mark when a game's own file does this.
    subject: Option<Subject>,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, subject: None }
    }
}

/// What hosts need to know about a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// As given to `--skip-rule` and `explain`.
    pub code: String,
    /// One sentence.
    pub summary: String,
    /// How much a breach usually matters.
    pub severity: Severity,
    /// Whether [`fix`] changes anything for it.
    pub fixable: bool,
    /// The profiles that hold it; none for a rule that only an option turns on.
    pub profiles: Vec<&'static str>,
}

/// Every rule, in the order in which they run.
pub fn list() -> Vec<Info> {
    let info = |(code, rule): &(&Code, Rule)| {
        let text = code.explanation.split_whitespace().collect::<Vec<_>>().join(" ");
        Info {
            code: code.name.to_string(),
            summary: text.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned(),
            severity: code.severity,
            fixable: rule.fix.is_some(),
            profiles: rule.profiles.iter().map(|profile| profile.name()).collect(),
        }
    };
    RULES.iter().map(info).collect()
}

/// Completes a scene that was just read: gives it the ranges that the options name and, if it comes
/// from a game with the rule profile `source`, marks the breaches that the game's own file holds.
/// A format's default profile leaves those alone, so that a file written back is not changed.
pub fn after_read(
    scene: &mut Scene,
    source: Option<&str>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    timeline::attach(scene, cx, log)?;
    let selection = Selection::of_source(source);
    let setting = Setting::without_options(&selection, cx.name);
    for (code, rule) in setting.rules().filter(|(_, rule)| rule.fix.is_some()) {
        for subject in
            (rule.check)(scene, &setting).into_iter().filter_map(|finding| finding.subject)
        {
            subject.mark(scene, code);
        }
    }
    Ok(())
}

/// Reports every breach of the selected rules. Fails only on a bad option.
pub fn check(
    scene: &Scene,
    selection: &Selection,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let setting = Setting::new(selection, cx, log)?;
    let mut scene = scene.clone();
    clip_renamed::fix(&mut scene, &setting, log);
    log.extend(findings(&scene, &setting));
    if setting.is_for(Profile::Sc2) {
        timeline::played_clips(&scene)
            .iter()
            .for_each(|clip| _ = Properties::of(&scene, clip, log));
    }
    Ok(())
}

/// Splits, renames, repairs, collapses and joins as the rules and options demand, and says what
/// changed. Fails if an error is left that has no safe fix.
pub fn fix(
    scene: &mut Scene,
    selection: &Selection,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let setting = Setting { fixing: true, ..Setting::new(selection, cx, log)? };
    timeline::split_if_implied(scene, &setting.timeline, log)?;
    if setting.rules().any(|(_, rule)| rule.fix.is_some()) {
        allowance::remember_sizes(scene);
        for fix in setting.rules().filter_map(|(_, rule)| rule.fix) {
            cx.checkpoint(log)?;
            fix(scene, &setting, log);
        }
        allowance::forget_unchanged_sizes(scene);
    }
    timeline::join_if_asked(scene, &setting.timeline, log)?;
    let (errors, others): (Vec<_>, Vec<_>) =
        findings(scene, &setting).partition(|d| d.severity == Severity::Error);
    log.extend(others);
    log.refuse_all(errors)
}

fn findings(scene: &Scene, setting: &Setting<'_>) -> impl Iterator<Item = Diagnostic> {
    setting
        .rules()
        .flat_map(move |(_, rule)| (rule.check)(scene, setting))
        .map(|finding| finding.diagnostic)
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, DVec3};
    use proptest::prelude::*;
    use serde_json::json;

    use super::testing::*;
    use super::*;
    use crate::scene::{Interpolation, Property};

    const NAMES: [&str; 6] = ["idle", "stand 00", "Stand", "Run_Fwd", "Sit_Idle", ""];
    const SCALES: [f32; 4] = [1.0, 0.0, 2.0, 1e-3];

    /// A skinned chain under a plain node, with a random rest pose, names and scale tracks.
    fn scene() -> impl Strategy<Value = Scene> {
        let clip = (0..NAMES.len(), 0..8_usize, 0..3_usize, prop::array::uniform2(0..SCALES.len()));
        let rest = (0..8_usize, 0..SCALES.len(), -1.0..1.0);
        (prop::collection::vec(clip, 0..4), prop::collection::vec(rest, 0..3)).prop_map(
            |(clips, rests)| {
                let mut scene = skinned(&[&[(0, 0.3), (2, 0.3), (4, 0.2), (5, 0.1), (7, 0.2)]]);
                scene.nodes[0].parent =
                    Some(scene.add_node(crate::scene::Node::new("Holder", None)));
                scene.nodes[9].rest.scale *= 0.5;
                for (node, scale, angle) in rests {
                    let rest = &mut scene.nodes[node].rest;
                    (rest.scale, rest.rotation) =
                        (DVec3::splat(SCALES[scale].into()), DQuat::from_rotation_x(angle));
                }
                for (name, node, kind, scales) in clips {
                    let how =
                        [Interpolation::Step, Interpolation::Linear, Interpolation::Cubic][kind];
                    let key = |scale: usize| {
                        if kind == 2 { vec![0.0, SCALES[scale], 0.0] } else { vec![SCALES[scale]] }
                    };
                    let values: Vec<f32> =
                        scales.into_iter().flat_map(key).flat_map(|number| [number; 3]).collect();
                    animate(&mut scene, NAMES[name], node, Property::Scale, how, &values);
                }
                scene
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::with_cases(300)
        })]

        #[test]
        fn fixing_twice_equals_fixing_once(mut once in scene(), collapse: bool) {
            let log = &mut Diagnostics::default();
            let all = Selection::new(Some("sc2"), None, &[], log).unwrap();
            let mut run = |scene: &mut Scene| with_context(json!({"collapse": collapse}), |cx| fix(scene, &all, cx, log));
            prop_assert!(run(&mut once).is_ok());
            let mut twice = once.clone();
            prop_assert!(run(&mut twice).is_ok());
            prop_assert_eq!((once.nodes, once.meshes, once.clips), (twice.nodes, twice.meshes, twice.clips));
        }
    }
}
