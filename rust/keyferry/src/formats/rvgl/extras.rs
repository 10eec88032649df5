//! Our entry in `extras.keyferry`: the user's settings, and what an import leaves for the next
//! export.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codes::BAD_SETTING;
use super::options::Settings;
use crate::diagnostic::{Diagnostics, Severity};
use crate::names::nearest;
use crate::scene::Extras;

pub(super) const KEY: &str = "rvgl";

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
    /// Its mesh is the track's own scenery, and is never exported.
    pub(super) world: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TriggerBox {
    pub(super) id: Option<u8>,
    pub(super) lap: i16,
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
