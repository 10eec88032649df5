//! The options, and what rides in `extras.keyferry.tpf`.

use std::collections::BTreeMap;

use glam::DVec3;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::codes::BAD_SETTING;
use super::events::{self, Carrier, STATES, State};
use super::references::Game;
use crate::diagnostic::Diagnostics;
use crate::scene::Extras;
use crate::scene::axes::Axes;

const KEY: &str = "tpf";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ReadOptions {
    /// The level of detail to read: its number from 0, or `all`. Default: the most detailed.
    pub(super) lod: Option<LodChoice>,
    /// The glTF axis that a vehicle's front points along. With `x`, Blender shows the game's own
    /// coordinates.
    pub(super) front: Front,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum LodChoice {
    Number(usize),
    Text(String),
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WriteOptions {
    /// The game to write for. Default: `tf3`; clips added to an existing model follow that model.
    pub(super) game: Option<Game>,
    /// What to do with a model that is already there.
    pub(super) mode: Mode,
    /// The kind of vehicle, which picks the stock transformator. Default: guessed from the events
    /// and the path.
    pub(super) carrier: Option<Carrier>,
    /// How custom events are played, each as `EVENT:time`, `EVENT:distance`, `EVENT:speed` or
    /// `EVENT:none`. Default: by time.
    #[schemars(extend("x-events" = events::fired(None)))]
    pub(super) drivers: Vec<String>,
    /// The speed at which an event driven by speed reaches its end, in km/h. Default: 100.
    pub(super) top_speed: Option<f64>,
    /// Nodes that show only in one place of a train, each as `NODE:CASE`, such as
    /// `Lamp:front_forward`.
    #[schemars(extend("x-cases" = STATES.each_ref().map(State::short_name)))]
    pub(super) positions: Vec<String>,
    /// The glTF axis that a vehicle's front points along. With `x`, Blender shows the game's own
    /// coordinates.
    pub(super) front: Front,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    /// Replace this input's own earlier export; add the clips to any other model.
    #[default]
    Auto,
    /// Add the clips to the model, and change nothing else in it.
    Add,
    /// Write a new model.
    Replace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Front {
    #[default]
    X,
    Z,
}

impl Front {
    /// From the game's space (front +X, left +Y, up +Z) to glTF's.
    pub(super) fn axes(self) -> Axes {
        match self {
            Self::X => Axes::FROM_Z_UP,
            Self::Z => Axes::new([DVec3::Z, DVec3::X, DVec3::Y], 1.0),
        }
    }
}

/// What moves a custom event's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Driver {
    Time,
    Distance,
    Speed,
    None,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ClipSettings {
    pub(super) driver: Option<Driver>,
}

/// `position` is for people to set. An import leaves the rest, so that the model can come back as
/// it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NodeSettings {
    /// The cases in which the node shows, separated by commas.
    pub(super) position: String,
    /// Its number within its level of detail, which Transport Fever 2's metadata refers to.
    pub(super) index: Option<usize>,
    /// The reference of its mesh.
    pub(super) mesh: Option<String>,
    /// The fields of its table that name files which were not found, as Lua text.
    pub(super) unread: Option<String>,
    /// For each event, the milliseconds of the original keys.
    pub(super) keys: BTreeMap<String, Vec<f64>>,
    /// On the root of a level of detail.
    pub(super) lod: Option<LodSettings>,
    /// On the first root: the model without its `lods`, as Lua text.
    pub(super) model: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LodSettings {
    /// Its place in the model's `lods`.
    pub(super) index: usize,
    /// In metres.
    pub(super) from: f64,
    pub(super) to: f64,
    /// The game whose references the nodes' settings hold.
    pub(super) game: Game,
    /// The model marked its texts for translation.
    pub(super) translates: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MaterialSettings {
    pub(super) game: Game,
    pub(super) reference: Option<String>,
    /// The material as Lua text, if its file was found.
    pub(super) source: Option<String>,
    /// Those of its textures that the mod held, as against the base game.
    pub(super) local: Vec<String>,
}

/// The settings in `extras`, which belong to `owner`. Wrong ones are an error, and give the
/// defaults.
pub(super) fn read<T: DeserializeOwned + Default>(
    extras: &Extras,
    owner: &str,
    log: &mut Diagnostics,
) -> T {
    let Some(stored) = extras.get(KEY) else { return T::default() };
    serde_path_to_error::deserialize(stored).unwrap_or_else(|error| {
        let message =
            format!("the setting keyferry.tpf.{} of {owner:?}: {}", error.path(), error.inner());
        log.push(
            BAD_SETTING.with(message).object(owner).help("correct or delete that custom property"),
        );
        T::default()
    })
}

/// Extras that hold `settings`, less the empty ones: Blender cannot store null.
pub(super) fn extras(settings: &impl Serialize) -> Extras {
    let Ok(serde_json::Value::Object(mut fields)) = serde_json::to_value(settings) else {
        return Extras::new();
    };
    let empty = [
        serde_json::json!(null),
        serde_json::json!(""),
        serde_json::json!([]),
        serde_json::json!({}),
    ];
    fields.retain(|_, value| !empty.contains(value));
    Extras::from_iter([(KEY.to_owned(), fields.into())])
}
