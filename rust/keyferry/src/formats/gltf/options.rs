//! The options for writing glTF.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::reduce::StillChannels;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WriteOptions {
    /// How keys are stored. `none` writes floats. `quantize` writes rotations in 16 bits, which
    /// every glTF player reads. `meshopt` gives each track the fewest bits that the tolerance
    /// allows, and compresses keys and meshes with EXT_meshopt_compression. Default: `none`.
    pub(super) pack: Pack,
    /// What a tolerance does to a channel that only repeats the rest pose. `auto` keeps one key if
    /// another clip moves the channel or the file has no mesh; `keep` always does; `drop` removes
    /// it. Default: `auto`.
    pub(super) still_channels: StillChannels,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Pack {
    #[default]
    None,
    Quantize,
    Meshopt,
}
