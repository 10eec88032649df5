//! What rides in `extras.keyferry.tpf`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::codes::BAD_SETTING;
use super::options::Driver;
use super::references::Game;
use crate::diagnostic::Diagnostics;
use crate::scene::Extras;

const KEY: &str = "tpf";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ClipExtras {
    pub(super) driver: Option<Driver>,
}

/// `position` is for people to set. An import leaves the rest, so that the model can come back as
/// it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NodeExtras {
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
    pub(super) local: Vec<String>,
}

/// The settings in `extras`, which belong to `owner`. Wrong ones are an error, and give the
/// defaults.
pub(super) fn load<T: DeserializeOwned + Default>(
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
pub(super) fn store(settings: &impl Serialize) -> Extras {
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
