//! What rides in `extras.keyferry.tpf`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::codes::BAD_SETTING;
use super::options::{Driver, PartKind};
use super::references::Game;
use crate::scene::extras::Entry;

pub(super) const EXTRAS: Entry = Entry { key: "tpf", code: BAD_SETTING };

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ClipExtras {
    pub(super) driver: Option<Driver>,
}

/// `position` and `part` are for people to set. An import leaves the rest, so that the model can
/// come back as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NodeExtras {
    /// The cases in which the node shows, separated by commas.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) position: String,
    /// What it is in a vehicle, whatever its name says.
    pub(super) part: Option<PartKind>,
    /// Its number within its level of detail, which Transport Fever 2's metadata refers to.
    pub(super) index: Option<usize>,
    /// The reference of its mesh.
    pub(super) mesh: Option<String>,
    /// The fields of its table that name files which were not found, as Lua text.
    pub(super) unread: Option<String>,
    /// For each event, the milliseconds of the original keys.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) keys: BTreeMap<String, Vec<f64>>,
    /// On the root of a level of detail.
    pub(super) lod: Option<LodExtras>,
    /// On the first root: the model without its `lods`, as Lua text.
    pub(super) model: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LodExtras {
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
pub(super) struct MaterialExtras {
    pub(super) game: Game,
    pub(super) reference: Option<String>,
    /// The material as Lua text, if its file was found.
    pub(super) source: Option<String>,
    /// Those of its textures that the mod held, as against the base game.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) local: Vec<String>,
}
