//! Edits to a scene that options ask for, between reading it and the rules. They are the same for
//! every input and output.

mod add;
mod binding;
pub(crate) mod fold;
mod merge;
mod meshes;
mod placement;
mod root_motion;
mod trim;

use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::add::add_clips;
use self::placement::Facing;
use self::root_motion::RootMotion;
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::format::Context;
use crate::length::Length;
use crate::options::{BAD_OPTION, report_unused};
use crate::scene::Scene;
use crate::timeline::TimelineOptions;

codes! {
    /// An option such as `add_clips`, `trim` or `height` changed the model or its clips, or found
    /// nothing to change in this file. The message says what was done.
    EDITED = Note "edited";

    /// A clip given with `add_clips` moves nodes or materials that the model does not have, so
    /// those tracks are left out. Names are compared without letter case and without a prefix such
    /// as `mixamorig:`. It is an error if nothing in the file fits. Keyferry does not retarget: the
    /// clips must be made for this skeleton.
    UNMATCHED_NODE = Warning "unmatched-node";

    /// The skeleton in a file given with `add_clips` rests in another pose than the model's, or has
    /// other proportions or units. Its keys are added as they are, so the model may look stretched
    /// or twisted in them. Export the clips from the model's own rig, or retarget them.
    OTHER_REST_POSE = Warning "other-rest-pose";

    /// `merge_clips` left a clip by itself, because it moves something that the merged clip already
    /// moves in another way. Choose the clips that play together with `--clip` or `--exclude-clip`.
    NOT_MERGED = Warning "not-merged";
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct EditOptions {
    /// Files whose clips are added to the model, by the names of their nodes. Wildcards are
    /// allowed.
    #[schemars(extend("items" = {"type": "string", "format": "path"}))]
    pub(crate) add_clips: Vec<String>,
    /// The part of the clips to keep: `0.5..2` in seconds or `10f..40f` in frames. Either end may
    /// be left out, and a clip's name may go first: `Walk:0.5..2,Run*:..1`.
    trim: Vec<String>,
    /// What becomes of a clip's travel over the ground.
    root_motion: RootMotion,
    /// The node that carries the root motion. Default: the topmost that travels and carries half of
    /// a skeleton.
    root_node: Option<String>,
    /// Makes one clip of this name out of those that play together.
    merge_clips: Option<String>,
    /// The axis that the model faces now. It is turned to face +Z, which is glTF's front.
    facing: Option<Facing>,
    /// Turns the model by so many degrees: one number for a turn about the vertical, or three for
    /// turns about X, then Y, then Z.
    #[serde(deserialize_with = "one_or_more")]
    turn: Vec<f64>,
    /// Multiplies the model's size.
    resize: Option<f64>,
    /// Resizes the model to this height at rest: `1.8`, or `180cm`.
    #[schemars(with = "Option<String>")]
    height: Option<Length>,
    /// `false` leaves out meshes, materials and pictures, and keeps the nodes and clips.
    meshes: bool,
    /// Writes each clip to a file of its own, called `NAME_CLIP`.
    pub(crate) file_per_clip: bool,
}

impl Default for EditOptions {
    fn default() -> Self {
        Self {
            add_clips: Vec::new(),
            trim: Vec::new(),
            root_motion: RootMotion::Keep,
            root_node: None,
            merge_clips: None,
            facing: None,
            turn: Vec::new(),
            resize: None,
            height: None,
            meshes: true,
            file_per_clip: false,
        }
    }
}

impl EditOptions {
    /// Whether an edit works clip by clip, so that a timeline must be cut into its clips first.
    pub(crate) fn needs_clips(&self) -> bool {
        !self.trim.is_empty()
            || self.root_motion != RootMotion::Keep
            || self.merge_clips.is_some()
            || self.file_per_clip
    }

    /// Whether the edits leave other clips than they found.
    pub(crate) fn merges_clips(&self) -> bool {
        self.merge_clips.is_some()
    }

    /// Warns of options that can do nothing without another, in a scene that was just read.
    pub(crate) fn report_idle(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let trims_frames = self.trim.iter().any(|cut| trim::counts_frames(cut));
        for (option, purpose) in TimelineOptions::parse(cx, log)?.idle(scene, cx) {
            if option != "fps" || !trims_frames {
                report_unused(option, purpose, log);
            }
        }
        if self.root_node.is_some() && self.root_motion == RootMotion::Keep {
            report_unused("root_node", "names the node that the option root_motion acts on", log);
        }
        Ok(())
    }

    /// Makes every edit but the adding of clips, which needs files. `keeps_geometry` says that the
    /// output passes the stored meshes through, so that resizing must leave them as they are.
    pub(crate) fn apply(
        &self,
        scene: &mut Scene,
        fps: f64,
        keeps_geometry: bool,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        if let Some(name) = &self.merge_clips {
            // A part of the merged clip may begin after some of its members have ended.
            let is_of_merged = |cut: &String| trim::clips_named(cut).is_none_or(|it| it == name);
            let (late, early): (Vec<_>, Vec<_>) = self.trim.iter().cloned().partition(is_of_merged);
            trim::apply(scene, &early, fps, log)?;
            merge::apply(scene, name, log);
            trim::apply(scene, &late, fps, log)?;
        } else {
            trim::apply(scene, &self.trim, fps, log)?;
        }
        // First upright, since the ground and the height depend on it.
        placement::turn(scene, self.facing, &self.turn, log)?;
        let factor = match (self.resize, self.height) {
            (Some(_), Some(_)) => {
                let problem = BAD_OPTION.with("the options resize and height are both given");
                return Err(log.refuse(problem.help("leave one of them out")));
            }
            (None, Some(height)) => Some(placement::factor_for(scene, height, log)?),
            (factor, None) => factor,
        };
        if let Some(factor) = factor {
            placement::resize(scene, factor, keeps_geometry, log)?;
        }
        root_motion::apply(scene, self.root_motion, self.root_node.as_deref(), log)?;
        if !self.meshes {
            meshes::leave_out(scene, log);
        }
        Ok(())
    }
}

/// A list of numbers, or a single one.
fn one_or_more<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    let numbers = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Array(numbers) => numbers,
        single => vec![single],
    };
    numbers
        .iter()
        .map(|number| f64::deserialize(number).map_err(serde::de::Error::custom))
        .collect()
}

/// What the clip at `index` is called in messages and options.
pub(crate) fn clip_name(scene: &Scene, index: usize) -> String {
    match scene.clips[index].name.as_str() {
        "" => format!("clip {index}"),
        name => name.to_owned(),
    }
}

/// The indices of the `names` that the user means by `typed`: by name, else by number, else by name
/// in another letter case, else as a pattern with `*` and `?`.
pub(crate) fn clips_called(names: &[String], typed: &str) -> Vec<usize> {
    let lower = typed.to_lowercase();
    let pattern = wildcard(&lower);
    let tests: [&dyn Fn(usize) -> bool; 4] = [
        &|index| names[index] == typed,
        &|index| typed.parse() == Ok(index),
        &|index| names[index].to_lowercase() == lower,
        &|index| pattern.matches(&names[index].to_lowercase()),
    ];
    let found = tests.map(|test| (0..names.len()).filter(|&index| test(index)).collect::<Vec<_>>());
    found.into_iter().find(|clips| !clips.is_empty()).unwrap_or_default()
}

/// A pattern in which only `*` and `?` are special: brackets are ordinary in the names of clips.
pub(crate) fn wildcard(typed: &str) -> glob::Pattern {
    let mut pattern = String::new();
    for letter in typed.chars() {
        match letter {
            '*' if pattern.ends_with('*') => {}
            '*' | '?' => pattern.push(letter),
            _ => pattern += &glob::Pattern::escape(&letter.to_string()),
        }
    }
    glob::Pattern::new(&pattern).unwrap_or_default()
}
