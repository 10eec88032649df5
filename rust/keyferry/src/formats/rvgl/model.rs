//! A mesh on its way into a track, before it has a file name.

use super::binary::collision::Surface;
use super::binary::mesh::{Mesh, Polygon};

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
    /// Of each polygon.
    pub(super) drawing: Vec<Drawing>,
}

/// How a polygon shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Drawing {
    /// With its colours as they are.
    Plain,
    /// With light baked into them.
    Shaded,
    /// Not at all: it is only there for cars to hit.
    Undrawn,
}

impl Model {
    pub(super) fn is_all_drawn(&self) -> bool {
        !self.drawing.contains(&Drawing::Undrawn)
    }

    /// What its `.m` holds, given its `mesh`.
    pub(super) fn drawn(&self, mesh: &Mesh) -> Mesh {
        let all = mesh.polygons.iter().zip(&self.drawing);
        let mut polygons: Vec<Polygon> =
            all.filter(|(_, it)| **it != Drawing::Undrawn).map(|(polygon, _)| *polygon).collect();
        // An empty mesh can crash the game, so a triangle without area stands in.
        if polygons.is_empty() {
            polygons.push(Polygon { page: -1, ..Polygon::default() });
        }
        Mesh { polygons, vertices: mesh.vertices.clone() }
    }

    /// If the two can share a file, being the same to within `slack` game units: the largest gap.
    pub(super) fn gap_to(&self, other: &Self, slack: f32) -> Option<f32> {
        let draws_alike =
            self.drawing == other.drawing || self.is_all_drawn() && other.is_all_drawn();
        if self.known_as != other.known_as || self.surfaces != other.surfaces || !draws_alike {
            return None;
        }
        self.mesh.as_ref()?.gap_to(other.mesh.as_ref()?, slack)
    }
}
