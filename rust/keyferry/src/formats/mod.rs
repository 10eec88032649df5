//! The built-in formats. They never import each other.

mod gltf;
mod groove;
mod m3;
mod rvgl;
#[cfg(feature = "tpf")]
mod tpf;

use std::sync::Arc;

use crate::format::Format;

/// Every built-in format, in the order in which they are asked to recognise a file.
pub(crate) fn built_in() -> Vec<Arc<dyn Format>> {
    vec![
        Arc::new(gltf::Gltf::Binary),
        Arc::new(gltf::Gltf::Text),
        Arc::new(m3::M3),
        Arc::new(m3::M3a),
        Arc::new(groove::GrooveFormat),
        Arc::new(rvgl::Rvgl),
        #[cfg(feature = "tpf")]
        Arc::new(tpf::TransportFever),
    ]
}
