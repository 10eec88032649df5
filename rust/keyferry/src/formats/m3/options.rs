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

/// Options for reading or writing clips.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ClipOptions {
    /// The .m3 model that the clips belong to. Reading shows them on it; writing takes its
    /// animation ids.
    #[schemars(extend("format" = "path"))]
    pub(super) base: Option<String>,
}
