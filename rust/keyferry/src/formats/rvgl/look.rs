//! The options and extras that decide how meshes look.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Options for writing meshes and their pictures.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct LookOptions {
    /// Still meshes per second of a flipbook, as far as the track's 64 models allow. Default: 12.
    #[schemars(range(min = 1, max = 60))]
    pub(super) flipbook_rate: Option<u8>,
}

/// What an imported material remembers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MaterialExtras {
    pub(super) page: Option<u8>,
    /// Of its polygons.
    pub(super) flags: Option<u16>,
}
