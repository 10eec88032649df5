//! The options of reading and writing.

use schemars::JsonSchema;
use serde::Deserialize;

/// Options for reading a model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ModelOptions {
    /// The .m3a files whose clips are read together with the model.
    #[schemars(extend("format" = "path"))]
    pub(super) animations: Vec<String>,
}

/// Options for writing a model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WriteOptions {
    /// Whether to write a whole model, or only to put the clips into the one that is there.
    pub(super) mode: Mode,
    /// Adds whichever of the attachment points that a unit needs are missing: Ref_Origin,
    /// Ref_Center, Ref_Overhead and Ref_Target.
    pub(super) attachments: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    /// Writes a whole model, with its textures.
    #[default]
    Replace,
    /// Adds the clips to the existing model, in place of those of the same names. All else in it
    /// stays.
    Add,
}

/// Options for reading or writing clips.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ClipOptions {
    /// The .m3 model that the clips belong to. Reading shows them on it; writing takes its
    /// animation ids.
    #[schemars(extend("format" = "path"))]
    pub(super) base: Option<String>,
}
