//! What users can set, as options or in `extras.keyferry.rvgl`, and what an import leaves there for
//! the next export.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::animation::Mode;
use super::binary::collision::Surface;
use super::codes::BAD_SETTING;
use super::effects::Effects;
use super::playback::gltf_from_game;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::format::Context;
use crate::names::nearest;
use crate::options::{self, BAD_OPTION};
use crate::scene::axes::Axes;
use crate::scene::{Extras, Scene};

const KEY: &str = "rvgl";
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

/// Options for writing that only the user gives.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WriteOptions {
    /// Names the export in the track, so that exporting again replaces it. Default: the input's
    /// stem.
    pub(super) name: Option<String>,
    /// Also use the game's eased keyframes. Far fewer are needed, but their exact formulas are
    /// unconfirmed.
    pub(super) easing: bool,
    /// What to do with meshes that bend, scale or morph.
    pub(super) deform: Deform,
    /// Still meshes per second of a flipbook, as far as the track's 64 models allow. Default: 12.
    #[schemars(range(min = 1, max = 60))]
    pub(super) flipbook_rate: Option<u8>,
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
    /// At the track's origin, so that the object stands where it was modelled.
    #[default]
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

/// What a node's extras say beyond [`Settings`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NodeExtras {
    /// The node is not geometry but a trigger box: the cube -1..1 under its world matrix.
    pub(super) trigger_box: Option<TriggerBox>,
    /// On an imported tree's root: the track it came from, where `slot` is its place.
    pub(super) track: Option<String>,
    /// On an imported tree's root: its text, used again for as long as it matches the curves.
    pub(super) source: Option<String>,
    /// On an imported tree's root: metres per game unit.
    pub(super) scale: Option<f64>,
    /// On an imported tree's root: where it stood, as a translation and a quaternion.
    pub(super) stood: Option<([f64; 3], [f64; 4])>,
    /// The id of the bone that it was imported from.
    pub(super) bone: Option<usize>,
    /// The name of the model that its mesh was imported from.
    pub(super) model: Option<String>,
    /// Its mesh only stands in for a model that was not found.
    pub(super) placeholder: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TriggerBox {
    pub(super) id: Option<u8>,
    pub(super) lap: i16,
}

/// What an imported material remembers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MaterialExtras {
    pub(super) page: Option<u8>,
    /// Of its polygons.
    pub(super) flags: Option<u16>,
}

/// One schema for all three option structs.
pub(super) fn write_schema() -> Value {
    let mut schema = options::schema::<WriteOptions>();
    for mut more in [options::schema::<Settings>(), options::schema::<Units>()] {
        if let (Some(all), Some(more)) =
            (schema["properties"].as_object_mut(), more["properties"].as_object_mut())
        {
            all.append(more);
        }
    }
    schema
}

/// Reads our entry of `extras`, which belong to `owner`. A fault is an error in `log`, and gives
/// the default.
pub(super) fn load<T: DeserializeOwned + Default>(
    extras: &Extras,
    owner: impl Fn() -> String,
    log: &mut Diagnostics,
) -> T {
    extras.get(KEY).map_or(Ok(T::default()), serde_path_to_error::deserialize).unwrap_or_else(
        |error| {
            let message = format!(
                "{:?} has a bad RVGL setting, {}: {}",
                owner(),
                error.path(),
                error.inner()
            );
            log.push(
                BAD_SETTING
                    .with(message)
                    .object(owner())
                    .help("correct or remove it in extras.keyferry.rvgl"),
            );
            T::default()
        },
    )
}

/// Warns of keys in our entry that mean nothing, and of those that speak of a whole object where
/// the owner is only a part.
pub(super) fn vet(
    extras: &Extras,
    is_part: bool,
    owner: impl Fn() -> String,
    log: &mut Diagnostics,
) {
    let Some(entry) = extras.get(KEY).and_then(Value::as_object) else { return };
    let [settings, more] =
        [serde_json::json!(Settings::default()), serde_json::json!(NodeExtras::default())];
    let known = || {
        [&settings, &more]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|it| it.keys())
            .map(String::as_str)
    };
    for key in entry.keys() {
        let (fault, help) = if known().all(|known| known != key) {
            let near = nearest(key, known());
            (
                "is unknown",
                near.map_or_else(
                    || "remove it".to_owned(),
                    |near| format!("did you mean {near:?}?"),
                ),
            )
        } else if is_part
            && settings.get(key).is_some()
            && !matches!(key.as_str(), "collision" | "surface" | "effects")
        {
            ("counts only on a node without a parent", "move it to the top of the tree".to_owned())
        } else {
            continue;
        };
        let problem = BAD_SETTING.with(format!("the RVGL setting {key} of {:?} {fault}", owner()));
        log.push(problem.severity(Severity::Warning).object(owner()).help(help));
    }
}

/// Adds fields to our entry of `extras`, leaving out those that say nothing.
pub(super) fn store(extras: &mut Extras, fields: &impl Serialize) {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(fields) => {
                fields.retain(|_, field| {
                    !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty())
                });
                fields.values_mut().for_each(prune);
            }
            _ => {}
        }
    }
    let mut fields = serde_json::to_value(fields).unwrap_or_default();
    prune(&mut fields);
    if let (Value::Object(fields), Value::Object(entry)) =
        (&mut fields, extras.entry(KEY).or_insert_with(|| Extras::new().into()))
    {
        entry.append(fields);
    }
}
