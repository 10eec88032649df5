//! A mesh on its way into a track, before it has a file name.

use super::binary::collision::Surface;
use super::binary::mesh::Mesh;

/// The geometry of one bone.
#[derive(Clone, Debug, Default)]
pub(super) struct Model {
    /// What to name it after.
    pub(super) label: String,
    /// The name it had when it was imported.
    pub(super) known_as: Option<String>,
    /// `None` for a placeholder, which keeps its name and is not written.
    pub(super) mesh: Option<Mesh>,
    /// Of each polygon; `None` where cars pass through.
    pub(super) surfaces: Vec<Option<Surface>>,
    /// Of each polygon: whether light is to be baked into its colours.
    pub(super) is_shaded: Vec<bool>,
}
impl Model {
    /// If the two can share a file, being the same to within `slack` game units: the largest gap.
    pub(super) fn gap_to(&self, other: &Self, slack: f32) -> Option<f32> {
        if self.known_as != other.known_as || self.surfaces != other.surfaces {
            return None;
        }
        self.mesh.as_ref()?.gap_to(other.mesh.as_ref()?, slack)
    }
}
