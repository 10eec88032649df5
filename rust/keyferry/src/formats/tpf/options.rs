//! The options for reading and writing.

use glam::DVec3;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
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
    /// How custom events are played, each as `EVENT:time`, `EVENT:distance`, `EVENT:speed`,
    /// `EVENT:flight`, `EVENT:time_of_day` or `EVENT:none`. Default: by time.
    #[schemars(extend("x-events" = events::fired(None)))]
    pub(super) drivers: Vec<String>,
    /// A vehicle's top speed, at which an event driven by speed reaches its end, in km/h. Default:
    /// 100.
    pub(super) top_speed: Option<f64>,
    /// Nodes that show only in one place of a train, each as `NODE:CASE`, such as
    /// `Lamp:front_forward`.
    #[schemars(extend("x-cases" = STATES.each_ref().map(State::short_name)))]
    pub(super) positions: Vec<String>,
    /// The glTF axis that a vehicle's front points along. With `x`, Blender shows the game's own
    /// coordinates. It is `z` once `facing` has turned the model.
    pub(super) front: Front,
    /// Write a whole rail or road vehicle: its metadata, its icons, and the mod's own file if there
    /// is none. Default: as the last export did.
    pub(super) vehicle: Option<bool>,
    /// The vehicle's name in the game. Default: the model's file name.
    pub(super) title: Option<String>,
    /// What moves the vehicle. Default: `diesel`; `electric` for a tram, `none` under
    /// `vehicle/waggon/`.
    pub(super) engine: Option<Engine>,
    /// The engine's power, in kW. Default: 250 on rails, 150 on roads.
    pub(super) power: Option<f64>,
    /// The engine's tractive effort, in kN. Default: 100 on rails, 30 on roads.
    pub(super) tractive_effort: Option<f64>,
    /// The vehicle's empty weight, in tonnes. Default: 34 on rails, 10 on roads.
    pub(super) weight: Option<f64>,
    /// How much the vehicle carries. Default: its passenger seats, else 4 for each metre of length.
    pub(super) capacity: Option<u32>,
    /// What the vehicle carries, in the game's word. Default: `PASSENGERS`.
    pub(super) cargo: Option<String>,
    /// The first year in which the vehicle can be bought. Default: 0, from the start.
    pub(super) year_from: Option<u16>,
    /// The last year in which the vehicle can be bought. Default: 0, for ever.
    pub(super) year_to: Option<u16>,
    /// Whether a rail vehicle can lead a train backward. Default: if it has a backward part or cab.
    pub(super) reversible: Option<bool>,
    /// The vehicle's group in the buy menu: a name, or the reference of the `.mdl` that heads it.
    pub(super) menu_group: Option<String>,
    /// A vehicle's parts, each as `NODE:KIND`, such as `Rad:axle`. Default: by the nodes' names.
    #[schemars(extend("x-kinds" = PartKind::NAMES))]
    pub(super) parts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Engine {
    None,
    Horse,
    Steam,
    Diesel,
    Electric,
}

/// What a node is in a vehicle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum PartKind {
    /// It rolls.
    Axle,
    /// It rolls and steers.
    Wheel,
    /// It only steers.
    Steering,
    Bogie,
    /// A passenger sits here.
    Seat,
    /// One of the crew sits here.
    Driver,
    None,
}

impl PartKind {
    pub(super) const NAMES: [&str; 7] =
        ["axle", "wheel", "steering", "bogie", "seat", "driver", "none"];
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
#[serde(rename_all = "snake_case")]
pub(super) enum Driver {
    Time,
    Distance,
    Speed,
    #[serde(alias = "flight_state")]
    Flight,
    #[serde(alias = "daytime")]
    TimeOfDay,
    None,
}

impl Driver {
    pub(super) fn suits(self, carrier: Carrier) -> bool {
        match self {
            Self::Distance => carrier.is_on_rails() || carrier == Carrier::Road,
            Self::Speed => carrier != Carrier::Static,
            Self::Flight => carrier == Carrier::Air,
            Self::Time | Self::TimeOfDay | Self::None => true,
        }
    }
}

/// The variant of an enum here that `word` names, in any letter case.
pub(super) fn parse_word<T: DeserializeOwned>(word: &str) -> Option<T> {
    serde_json::from_value(word.trim().to_lowercase().replace([' ', '-'], "_").into()).ok()
}

/// What the options call a variant of an enum here.
pub(super) fn word_of(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
