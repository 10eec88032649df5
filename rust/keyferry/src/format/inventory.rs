//! What a destination holds: the exports that were merged into it, and how full it is.

use serde::{Deserialize, Serialize};

use super::Budget;

/// The exports in a track, race or model, and its budgets as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Inventory {
    /// Each name once, in the order of the file.
    pub exports: Vec<ExportInfo>,
    /// What Keyferry did not write, where the format can list and remove that too.
    pub others: Vec<ExportInfo>,
    /// How much of the game's limits is taken, by anyone's work.
    pub budgets: Vec<Budget>,
}

/// One export in an [`Inventory`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ExportInfo {
    /// What a later export must be called to replace it, and what removing it takes.
    pub name: String,
    /// The lasting id that it was exported with. Removing it takes this too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The names of its clips.
    pub clips: Vec<String>,
    /// Its own share of the budgets.
    pub budgets: Vec<Budget>,
    /// What else the format knows of it, as its page in the manual describes.
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub details: serde_json::Value,
}
