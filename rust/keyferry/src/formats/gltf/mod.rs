//! The gltf format.

use std::sync::Arc;

use crate::format::Format;

pub(crate) fn formats() -> Vec<Arc<dyn Format>> {
    Vec::new()
}

/// The document that a scene was read from.
#[derive(Debug)]
pub(crate) struct Source;
