//! The options for reading and writing.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::events::{self, Carrier, STATES, State};
use super::references::Game;
use crate::scene::axes::Axes;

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
    /// The game to write for. Default: that of the model that is there, else the one that the
    /// folder shows, else `tf3`.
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
