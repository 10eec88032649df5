//! `.ncp`: what cars hit. A face is stored as its own plane and one plane through each edge.

use bytes::{Buf, BufMut};
use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mesh::{Mesh, Polygon};
use super::put_floats;
use crate::scene::body::Bounds;

const FACE_SIZE: usize = 112;

/// What a face feels and sounds like. The order is the game's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Surface {
    #[default]
    Default,
    Marble,
    Stone,
    Wood,
    Sand,
    Plastic,
    CarpetTile,
    CarpetShag,
    Boundary,
    Glass,
    Ice1,
    Metal,
    Grass,
    BumpyMetal,
    Pebbles,
    Gravel,
    Conveyor1,
    Conveyor2,
    Dirt1,
    Dirt2,
    Dirt3,
    Ice2,
    Ice3,
    Wood2,
    MarketConveyor1,
    MarketConveyor2,
    Paving,
}

impl Surface {
    /// That of the first face of a file, if it is a known one.
    pub(crate) fn first_in(file: &[u8]) -> Option<Self> {
        let number = file.get(6..10)?.get_u32_le();
        Self::deserialize(serde::de::value::U32Deserializer::<serde::de::value::Error>::new(number))
            .ok()
    }
}

/// Whether a file is what [`of_mesh`] makes of `mesh` with one surface, going by each face's flags,
/// surface and bounds.
pub(crate) fn follows(file: &[u8], mesh: &Mesh) -> bool {
    let surfaces = vec![Some(Surface::first_in(file).unwrap_or_default()); mesh.polygons.len()];
    let rebuilt = of_mesh(mesh, &surfaces).unwrap_or_default();
    let [theirs, ours] =
        [file, &rebuilt].map(|file| file.get(2..).unwrap_or_default().chunks_exact(FACE_SIZE));
    let bounds =
        |face: &[u8]| [0, 1, 2, 3, 4, 5].map(|index| (&face[88 + 4 * index..]).get_f32_le());
    let is_alike = |(a, b): (&[u8], &[u8])| {
        a[..8] == b[..8] && bounds(a).iter().zip(bounds(b)).all(|(a, b)| (a - b).abs() < 0.5)
    };
    file.get(..2) == rebuilt.get(..2) && theirs.zip(ours).all(is_alike)
}

/// The collision file of a mesh, without the optional lookup grid. `None` if no polygon has both a
/// surface and an area.
pub(crate) fn of_mesh(mesh: &Mesh, surfaces: &[Option<Surface>]) -> Option<Vec<u8>> {
    let faces = mesh
        .polygons
        .iter()
        .zip(surfaces)
        .filter_map(|(polygon, surface)| face(mesh, polygon, (*surface)?));
    let faces: Vec<Vec<u8>> = faces.collect();
    (!faces.is_empty()).then(|| [&(faces.len() as u16).to_le_bytes()[..], &faces.concat()].concat())
}

fn face(mesh: &Mesh, polygon: &Polygon, surface: Surface) -> Option<Vec<u8>> {
    let count = polygon.corner_count();
    let corners: Vec<DVec3> =
        (0..count).map(|corner| mesh.position(polygon, corner).as_dvec3()).collect();
    let area = (corners[2] - corners[0]).cross(corners[1] - corners[0]);
    let normal = area.try_normalize().filter(|_| area.length() > 1e-6)?;
    let plane =
        |normal: DVec3, through: DVec3| normal.extend(-normal.dot(through)).as_vec4().to_array();
    let mut planes = [plane(normal, corners[0]), [0.0; 4], [0.0; 4], [0.0; 4], [0.0; 4]];
    for (k, &to) in corners.iter().enumerate() {
        let from = corners[(k + count - 1) % count];
        planes[k + 1] = plane(normal.cross(to - from).try_normalize()?, from);
    }
    let Bounds { min, max } = Bounds::of(corners);
    let mut bytes = Vec::with_capacity(FACE_SIZE);
    bytes.put_u32_le(u32::from(count == 4));
    bytes.put_u32_le(surface as u32);
    put_floats(&mut bytes, planes.as_flattened());
    put_floats(&mut bytes, &[min.x, max.x, min.y, max.y, min.z, max.z].map(|bound| bound as f32));
    Some(bytes)
}
