//! Which rules run, with which options, and what they must leave alone.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::clip_renamed::{self, RenameMap};
use super::{CODES, RULES, Rule, needless_transform};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Refused};
use crate::edit::EditOptions;
use crate::format::Context;
use crate::names::did_you_mean;
use crate::options::{BAD_OPTION, schema};
use crate::scene::{Extras, NodeId, Scene};
use crate::timeline::TimelineOptions;

/// In the extras of a node or clip: the rules that it already broke in the game file it came from.
const AS_IMPORTED: &str = "as_imported";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Profile {
    Sc2,
    Rvgl,
    Groove,
    Tpf,
}

impl Profile {
    pub(super) const ALL: [Self; 4] = [Self::Sc2, Self::Rvgl, Self::Groove, Self::Tpf];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sc2 => "sc2",
            Self::Rvgl => "rvgl",
            Self::Groove => "groove",
            Self::Tpf => "tpf",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|profile| profile.name().eq_ignore_ascii_case(name))
    }
}

/// The names of the rule profiles.
pub fn profile_names() -> Vec<&'static str> {
    Profile::ALL.map(Profile::name).into()
}

/// The names of the first four rule profiles. [`profile_names`] has any that came later too.
pub fn profiles() -> [&'static str; 4] {
    [Profile::Sc2, Profile::Rvgl, Profile::Groove, Profile::Tpf].map(Profile::name)
}

/// The rules to run: those of a profile, less the skipped ones. The default holds none.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    profile: Option<Profile>,
    /// The user named the profile, so it spares nothing.
    asked: bool,
    skipped: Vec<String>,
}

impl Selection {
    /// The profile that the user `asked` for, else the `default` of the output format, without the
    /// rules whose codes are in `skip`. Unknown names are refused.
    pub fn new(
        asked: Option<&str>,
        default: Option<&str>,
        skip: &[String],
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let (name, codes) =
            (asked.or(default), CODES.iter().map(|code| &*code.name).collect::<Vec<_>>());
        let profile = name.and_then(Profile::named);
        let bad_profile = name
            .filter(|_| profile.is_none())
            .map(|name| unknown("rule profile", name, &profile_names()));
        let bad_codes = skip.iter().filter(|code| !codes.contains(&code.as_str()));
        log.refuse_all(
            bad_profile.into_iter().chain(bad_codes.map(|code| unknown("rule", code, &codes))),
        )?;
        Ok(Self { profile, asked: asked.is_some(), skipped: skip.to_vec() })
    }

    pub(super) fn of_source(profile: Option<&str>) -> Self {
        Self { profile: profile.and_then(Profile::named), asked: true, skipped: Vec::new() }
    }
}

fn unknown(kind: &str, typed: &str, known: &[&str]) -> Diagnostic {
    let near = did_you_mean(typed, known.iter().copied());
    let help = near.unwrap_or_else(|| format!("choose from {}", known.join(", ")));
    BAD_OPTION.with(format!("there is no {kind} {typed:?}")).help(help)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct RuleOptions {
    /// New names for clips: `Old=New,Other=Name`, or a CSV file of old and new names.
    rename: Option<RenameMap>,
    /// Fold nodes that do nothing into their children.
    collapse: bool,
}

/// The JSON Schema of the options of rules, timelines and clip edits, which every format accepts.
pub fn options_schema() -> Value {
    let properties =
        [schema::<RuleOptions>(), schema::<TimelineOptions>(), schema::<EditOptions>()]
            .into_iter()
            .flat_map(|schema| schema["properties"].as_object().cloned().unwrap_or_default());
    json!({"title": "RuleOptions", "type": "object", "properties": properties.collect::<Extras>()})
}

/// The surroundings of one check or fix.
pub(super) struct Setting<'a> {
    pub(super) selection: &'a Selection,
    /// The input's name, which may say what a lone clip is.
    pub(super) stem: &'a str,
    /// The fixes run, so what a check finds is what they could not repair.
    pub(super) fixing: bool,
    /// The clips join those of another model, as an .m3a's do, so they need not be a whole set.
    pub(super) adds_clips: bool,
    pub(super) collapse: bool,
    /// Old and new names.
    pub(super) renames: Vec<(String, String)>,
    pub(super) timeline: TimelineOptions,
}

impl<'a> Setting<'a> {
    pub(super) fn new(
        selection: &'a Selection,
        cx: &Context<'a>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let RuleOptions { rename, collapse } = cx.options.parse(log)?;
        let renames = rename.map_or(Ok(Vec::new()), |map| map.read(cx, log))?;
        let timeline = TimelineOptions::parse(cx, log)?;
        Ok(Self {
            adds_clips: cx.adds_clips,
            collapse,
            renames,
            timeline,
            ..Self::without_options(selection, cx.name)
        })
    }

    pub(super) fn without_options(selection: &'a Selection, stem: &'a str) -> Self {
        let timeline = TimelineOptions::default();
        Self {
            selection,
            stem,
            fixing: false,
            adds_clips: false,
            collapse: false,
            renames: Vec::new(),
            timeline,
        }
    }

    pub(super) fn is_for(&self, profile: Profile) -> bool {
        self.selection.profile == Some(profile)
    }

    /// Whether the rules run only because the output format has them by default.
    pub(super) fn by_default(&self) -> bool {
        !self.selection.asked
    }

    /// The rules that run, in order.
    pub(super) fn rules(&self) -> impl Iterator<Item = &'static (&'static Code, Rule)> {
        RULES.iter().filter(|(code, rule)| {
            let requested = (self.collapse && code.name == needless_transform::CODE.name)
                || (!self.renames.is_empty() && code.name == clip_renamed::CODE.name);
            (requested || rule.profiles.iter().any(|&profile| self.is_for(profile)))
                && !self.selection.skipped.iter().any(|skipped| *skipped == code.name)
        })
    }

    pub(super) fn runs(&self, code: &Code) -> bool {
        self.rules().any(|(running, _)| running.name == code.name)
    }

    /// Whether a rule must leave the owner of these extras as its game had it.
    pub(super) fn spares(&self, code: &Code, extras: &Extras) -> bool {
        let marks = extras.get(AS_IMPORTED).and_then(Value::as_str);
        self.by_default()
            && marks.is_some_and(|marks| marks.split(' ').any(|mark| mark == code.name))
    }

    /// The nodes that a rule may judge.
    pub(super) fn nodes(&self, scene: &Scene, code: &Code) -> Vec<NodeId> {
        scene.node_ids().filter(|&id| !self.spares(code, &scene[id].extras)).collect()
    }
}

/// What breaks a rule.
#[derive(Clone, Copy, Debug)]
pub(super) enum Subject {
    Node(NodeId),
    /// An index into [`Scene::named_clips`].
    Clip(usize),
}

impl Subject {
    /// Records that it broke a rule in the game's own file. The mark is text, which every editor
    /// keeps.
    pub(super) fn mark(self, scene: &mut Scene, code: &Code) {
        let extras = match self {
            Self::Node(id) => Some(&mut scene[id].extras),
            Self::Clip(index) => scene.named_clips_mut().nth(index).map(|(_, extras)| extras),
        };
        let Some(extras) = extras else { return };
        let earlier =
            extras.get(AS_IMPORTED).and_then(Value::as_str).unwrap_or_default().split_whitespace();
        let marks: Vec<&str> =
            earlier.filter(|mark| *mark != code.name).chain([&*code.name]).collect();
        extras.insert(AS_IMPORTED.into(), marks.join(" ").into());
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::super::{after_read, fix};
    use super::*;

    #[test]
    fn what_a_game_file_already_does_is_spared_unless_the_rules_are_asked_for() {
        let mut imported = skinned(&[&[(0, 0.5), (1, 0.5)]]);
        imported.nodes[1].rest.scale.x = 0.0;
        imported.nodes.last_mut().unwrap().name = "Bone_Armour".into();
        imported.clips = named(&["glstand", "GLStand", "idle"]).clips;
        let log = &mut Diagnostics::default();
        with_context(json!({}), |cx| {
            after_read(&mut imported, Some("sc2"), cx, log).unwrap();
            for (asked, changes) in [(None, false), (Some("sc2"), true)] {
                let mut written = imported.clone();
                fix(&mut written, &Selection::new(asked, Some("sc2"), &[], log).unwrap(), cx, log)
                    .unwrap();
                assert_eq!(
                    [written.nodes != imported.nodes, written.clips != imported.clips],
                    [changes; 2]
                );
            }
        });
    }

    #[test]
    fn games_that_hide_by_scale_keep_names_curves_and_zeros() {
        let fixes = |game: &str| -> Vec<String> {
            let rules = super::super::list().into_iter();
            rules.filter(|rule| rule.profiles.contains(&game)).map(|rule| rule.code).collect()
        };
        assert_eq!([fixes("rvgl"), fixes("groove")], [["bone-prefix"]; 2]);
        assert_eq!(
            fixes("tpf"),
            ["bone-prefix", "foot-chain", "too-many-influences", "weight-sum"]
        );
    }

    #[test]
    fn a_slip_in_a_code_gets_the_nearest() {
        let mut log = Diagnostics::default();
        assert!(Selection::new(Some("sc2"), None, &["zero_scale".into()], &mut log).is_err());
        assert_eq!(log.as_slice()[0].help, r#"did you mean "zero-scale"?"#);
    }
}
