//! The built-in formats. They never import each other.

pub(crate) mod gltf;
mod groove;
mod m3;
mod rvgl;
#[cfg(feature = "tpf")]
mod tpf;

use std::sync::Arc;

use crate::format::Format;

/// Every built-in format, in the order in which they are asked to recognise a file.
pub(crate) fn built_in() -> Vec<Arc<dyn Format>> {
    let mut formats = gltf::formats();
    formats.extend(m3::formats());
    formats.extend(groove::formats());
    formats.extend(rvgl::formats());
    #[cfg(feature = "tpf")]
    formats.extend(tpf::formats());
    formats
}
