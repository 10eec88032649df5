//! Our entry in `extras.keyferry`: the user's settings, and what an import leaves for the next
//! export.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codes::BAD_SETTING;
use super::options::Deform;

use crate::scene::Extras;
use crate::scene::extras::Entry;

pub(super) const KEY: &str = "rvgl";
pub(super) const EXTRAS: Entry = Entry { key: KEY, code: BAD_SETTING };

/// What a clip's extras say beyond its [`Settings`](super::options::Settings).
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ClipExtras {
    /// A lasting id, by which it finds its earlier self whatever it is called.
    pub(super) id: Option<String>,
    /// In metres, in place of the job's.
    pub(super) tolerance: Option<f64>,
    /// In place of the option.
    pub(super) deform: Option<Deform>,
}

/// What a node's extras say beyond its [`Settings`](super::options::Settings).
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
    /// On an imported tree's root or trigger box: its records in the track, as a mark lists them.
    pub(super) placed: Option<String>,
    /// On an imported tree's root: the records of all copies of its slot.
    pub(super) copies: Option<String>,
    /// Its mesh is not drawn, and only gives cars something to hit.
    pub(super) collision_only: Option<bool>,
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
