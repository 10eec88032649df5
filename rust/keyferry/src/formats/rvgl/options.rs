//! What users can set, as options or in `extras.keyferry.rvgl`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::animation::Mode;
use super::binary::collision::Surface;
use super::effects::Effects;
use super::extras::KEY;
use super::look::{LookOptions, SceneryOptions};
use super::playback::gltf_from_game;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::options::{self, BAD_OPTION};
use crate::scene::Scene;
use crate::scene::axes::Axes;

const SCALES: std::ops::RangeInclusive<f64> = 1e-6..=1e3;

/// Options for reading and writing.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Units {
    /// Metres per game unit. The default matches the Blender add-ons that tracks are made with;
    /// 0.005 is life size.
    #[schemars(range(min = 1e-6, max = 1e3))]
    scale: f64,
}

impl Default for Units {
    fn default() -> Self {
        Self { scale: 0.01 }
    }
}

impl Units {
    /// Like [`Units::axes`], but a scene goes back at the scale that it was imported with unless
    /// another is given.
    pub(super) fn axes_for(
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Axes, Refused> {
        let imported = scene.nodes.iter().find_map(|node| node.extras.get(KEY)?["scale"].as_f64());
        match imported.filter(|scale| SCALES.contains(scale) && !cx.options.0.contains_key("scale"))
        {
            Some(scale) => Ok(gltf_from_game(scale)),
            None => Self::axes(cx, log),
        }
    }

    /// From the game's space to glTF's.
    pub(super) fn axes(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Axes, Refused> {
        match cx.options.parse::<Self>(log)?.scale {
            scale if SCALES.contains(&scale) => Ok(gltf_from_game(scale)),
            scale => {
                Err(log.refuse(BAD_OPTION.with(format!(
                    "the option scale is {scale}, but must be from 0.000001 to 1000"
                ))))
            }
        }
    }
}

/// Options for reading.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ReadOptions {
    /// The slots to import. Default: all.
    pub(super) slots: Vec<u8>,
}

/// Options for writing that only the user gives.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WriteOptions {
    /// Names the export in the track, so that exporting again replaces it. Default: the input's
    /// stem.
    pub(super) name: Option<String>,
    /// A lasting id of the source file. An export with an id finds its earlier self by that,
    /// whatever either is called.
    pub(super) id: Option<String>,
    /// Treat exports of this name that have no id as this one's earlier self.
    pub(super) adopt: Option<String>,
    /// Remove the clips that an earlier export wrote and this one lacks.
    pub(super) sync: bool,
    /// Ids or names of clips that stay in the track although this export lacks them.
    pub(super) keep: Vec<String>,
    /// Paths of WAV files to copy into the track, for the effects that play them.
    pub(super) sounds: Vec<String>,
    /// Also use the game's eased keyframes. Far fewer are needed, but their exact formulas are
    /// unconfirmed.
    pub(super) easing: bool,
    /// What to do with meshes that bend, scale or morph.
    pub(super) deform: Deform,
    /// Where the object's own origin is.
    pub(super) placement: Placing,
    /// Boxes that start the animation when a car enters them.
    pub(super) triggers: Vec<TriggerOption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Deform {
    /// Stop with an error that names them.
    #[default]
    Refuse,
    /// Cut them into rigid pieces, one for each bone.
    Rigid,
    /// Show a series of still meshes, one after another.
    Flipbook,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Placing {
    /// As `centre` in a track that has a world, and otherwise as `origin`.
    #[default]
    Auto,
    /// At the track's origin. The game may hide the object if that is outside the world.
    Origin,
    /// Under the middle of the object, which suits moving it by hand in the game's editor.
    #[serde(alias = "center")]
    Centre,
    /// As `centre`, but the object is not placed in the track at all.
    None,
}

/// A trigger box, upright, in glTF's axes and metres.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TriggerOption {
    /// Its middle.
    #[serde(alias = "center")]
    pub(super) centre: [f64; 3],
    /// Its width, height and depth.
    pub(super) size: [f64; 3],
    /// The lap on which it works: 0 for any, -1 for the last.
    #[serde(default)]
    pub(super) lap: i16,
}

/// What both options and extras can say. An option wins over a clip's extras, and those over a
/// node's.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Settings {
    /// The slot of the first clip, replacing what is there. Default: the earlier export's, else
    /// the lowest free one.
    pub(super) slot: Option<u8>,
    /// What happens at the end. Default: loop.
    pub(super) mode: Option<Mode>,
    /// Wait until a car enters a trigger box. Default: whether the export has one.
    pub(super) needs_trigger: Option<bool>,
    /// Let the trigger work only once.
    pub(super) trigger_once: Option<bool>,
    /// Start before the countdown in multiplayer races.
    pub(super) pre_countdown: Option<bool>,
    /// Connects the object with the trigger boxes of the same id. Default: 0.
    pub(super) trigger_id: Option<u8>,
    /// Seconds that the object waits before it starts, in steps of a tenth. Default: 0.
    #[schemars(range(min = 0, max = 1000))]
    pub(super) start_delay: Option<f64>,
    /// Leave the object out of time trials.
    pub(super) hide_in_time_trial: Option<bool>,
    /// Let cars hit the meshes.
    pub(super) collision: Option<bool>,
    /// What the meshes feel and sound like to a car.
    pub(super) surface: Option<Surface>,
    /// Sounds, sparks and lights, each from a time on.
    pub(super) effects: Vec<Cue>,
}

impl Settings {
    /// Fills what is unsaid from `fallback`. Effects belong to their own node, and stay.
    pub(super) fn or(self, fallback: &Self) -> Self {
        Self {
            slot: self.slot.or(fallback.slot),
            mode: self.mode.or(fallback.mode),
            needs_trigger: self.needs_trigger.or(fallback.needs_trigger),
            trigger_once: self.trigger_once.or(fallback.trigger_once),
            pre_countdown: self.pre_countdown.or(fallback.pre_countdown),
            trigger_id: self.trigger_id.or(fallback.trigger_id),
            start_delay: self.start_delay.or(fallback.start_delay),
            hide_in_time_trial: self.hide_in_time_trial.or(fallback.hide_in_time_trial),
            collision: self.collision.or(fallback.collision),
            surface: self.surface.or(fallback.surface),
            effects: self.effects,
        }
    }
}

/// A change to a part's sound, sparks or light.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Cue {
    /// Seconds into the clip.
    pub(super) time: f64,
    /// The name of the node that carries it. Default: the node whose extras hold it, else the
    /// first that moves.
    pub(super) node: Option<String>,
    /// The only clip it belongs to. Default: every clip.
    pub(super) clip: Option<String>,
    #[serde(flatten)]
    pub(super) effects: Effects<String>,
}

/// One schema for all the option structs.
pub(super) fn write_schema() -> Value {
    let others = [
        options::schema::<LookOptions>(),
        options::schema::<Settings>(),
        options::schema::<Units>(),
    ];
    joined(options::schema::<WriteOptions>(), others)
}

pub(super) fn read_schema() -> Value {
    joined(
        options::schema::<Units>(),
        [options::schema::<ReadOptions>(), options::schema::<SceneryOptions>()],
    )
}

fn joined(mut schema: Value, others: impl IntoIterator<Item = Value>) -> Value {
    for mut more in others {
        if let (Some(all), Some(more)) =
            (schema["properties"].as_object_mut(), more["properties"].as_object_mut())
        {
            all.append(more);
        }
    }
    schema
}
