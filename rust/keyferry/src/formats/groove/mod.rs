//! The groove format.

use std::sync::Arc;

use crate::format::Format;

pub(crate) fn formats() -> Vec<Arc<dyn Format>> {
    Vec::new()
}
