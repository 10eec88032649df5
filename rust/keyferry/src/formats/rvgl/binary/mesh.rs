//! `.m` and `.prm`: one rigid mesh, whose origin is its bone's pivot.

use bytes::{Buf, BufMut};
use glam::Vec3;

use super::{get_floats, put_floats, take};

/// Of the polygons, and of the vertices, that a model's pieces may have. The game takes twice as
/// many, which leaves room for what cutting at the borders of textures adds.
pub(crate) const LARGEST: usize = i16::MAX as usize;

pub(crate) const QUAD: u16 = 0x001;
pub(crate) const DOUBLE_SIDED: u16 = 0x002;
pub(crate) const TRANSLUCENT: u16 = 0x004;
/// With [`TRANSLUCENT`], the colour is added to what lies behind, and alpha is ignored.
pub(crate) const ADDITIVE: u16 = 0x100;
/// The polygon's page is the number of one of the world's texture animations.
pub(crate) const ANIMATED_TEXTURE: u16 = 0x200;
pub(crate) const ENVIRONMENT_MAP: u16 = 0x800;
/// Whether animated models are shiny by default is unknown, so matte ones say so.
pub(crate) const NO_ENVIRONMENT_MAP: u16 = 0x400;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Mesh {
    pub(crate) polygons: Vec<Polygon>,
    /// Position and outward normal.
    pub(crate) vertices: Vec<[Vec3; 2]>,
}

/// A triangle ignores its fourth corner. Front faces are clockwise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Polygon {
    pub(crate) flags: u16,
    /// One of the track's texture pages; -1 for none.
    pub(crate) page: i16,
    pub(crate) vertices: [u16; 4],
    /// Blue, green, red, alpha. Alpha counts only on translucent polygons.
    pub(crate) colors: [[u8; 4]; 4],
    pub(crate) uvs: [[f32; 2]; 4],
}

impl Polygon {
    pub(crate) fn corner_count(&self) -> usize {
        if self.flags & QUAD == 0 { 3 } else { 4 }
    }

    /// Its corners as one or two clockwise triangles.
    pub(crate) fn triangles(&self) -> &'static [[usize; 3]] {
        &[[0, 1, 2], [0, 2, 3]][..self.corner_count() - 2]
    }
}

impl Mesh {
    /// Reads the first mesh. Lower levels of detail may follow, but level objects do not use them.
    pub(crate) fn parse(mut bytes: &[u8]) -> Result<Self, String> {
        Self::parse_next(&mut bytes)
    }

    /// Splits one mesh off the front.
    pub(super) fn parse_next(bytes: &mut &[u8]) -> Result<Self, String> {
        let mut header = take(bytes, 2, 2, "counts")?;
        let (polygons, vertices) = (header.get_u16_le().into(), header.get_u16_le().into());
        let polygon = |mut b: &[u8]| Polygon {
            flags: b.get_u16_le(),
            page: b.get_i16_le(),
            vertices: std::array::from_fn(|_| b.get_u16_le()),
            colors: std::array::from_fn(|_| b.get_u32_le().to_le_bytes()),
            uvs: std::array::from_fn(|_| get_floats(&mut b)),
        };
        let vertex = |mut b: &[u8]| std::array::from_fn(|_| get_floats(&mut b).into());
        let mesh = Self {
            polygons: take(bytes, polygons, 60, "polygons")?.chunks(60).map(polygon).collect(),
            vertices: take(bytes, vertices, 24, "vertices")?.chunks(24).map(vertex).collect(),
        };
        let strays = |polygon: &Polygon| {
            polygon.vertices[..polygon.corner_count()].iter().any(|&v| usize::from(v) >= vertices)
        };
        if let Some(index) = mesh.polygons.iter().position(strays) {
            return Err(format!(
                "has only {vertices} vertices, but polygon {index} uses a later one"
            ));
        }
        match mesh.vertices.iter().position(|[position, _]| !position.is_finite()) {
            Some(index) => Err(format!("has a position that is not a number, at vertex {index}")),
            None => Ok(mesh),
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(4 + 60 * self.polygons.len() + 24 * self.vertices.len());
        bytes.put_u16_le(self.polygons.len() as u16);
        bytes.put_u16_le(self.vertices.len() as u16);
        for polygon in &self.polygons {
            bytes.put_u16_le(polygon.flags);
            bytes.put_i16_le(polygon.page);
            polygon.vertices.iter().for_each(|&vertex| bytes.put_u16_le(vertex));
            bytes.put_slice(polygon.colors.as_flattened());
            put_floats(&mut bytes, polygon.uvs.as_flattened());
        }
        self.vertices.iter().flatten().for_each(|vector| put_floats(&mut bytes, vector.as_ref()));
        bytes
    }

    pub(crate) fn position(&self, polygon: &Polygon, corner: usize) -> Vec3 {
        self.vertices[usize::from(polygon.vertices[corner])][0]
    }

    /// If the two have the same triangles, in any order and each corner within `slack` units: the
    /// largest gap.
    pub(crate) fn gap_to(&self, other: &Self, slack: f32) -> Option<f32> {
        let (ours, mut theirs) = (self.faces(), other.faces());
        let mean_rank = |faces: &[Face<'_>]| {
            faces.iter().map(|face| f64::from(face.rank())).sum::<f64>() / faces.len().max(1) as f64
        };
        let (our_mean, their_mean) = (mean_rank(&ours), mean_rank(&theirs));
        // Most unlike meshes are told apart here, without sorting.
        let is_near = (our_mean - their_mean).abs() <= f64::from(slack) + 1e-2;
        if ours.len() != theirs.len() || !is_near {
            return None;
        }
        theirs.sort_by(|a, b| a.rank().total_cmp(&b.rank()));
        let ranks: Vec<f32> = theirs.iter().map(Face::rank).collect();
        let mut matched = vec![false; theirs.len()];
        ours.iter().try_fold(0.0, |largest: f32, face| {
            let (rank, window) = (face.rank(), slack + face.rank().abs() * 1e-6);
            let near = ranks.partition_point(|&r| r < rank - window)
                ..ranks.partition_point(|&r| r <= rank + window);
            let (index, gap) = near
                .filter(|&i| !matched[i])
                .find_map(|i| Some((i, face.gap_to(&theirs[i], slack)?)))?;
            matched[index] = true;
            Some(largest.max(gap))
        })
    }

    fn faces(&self) -> Vec<Face<'_>> {
        let face = |polygon, corners: [usize; 3]| Face {
            polygon,
            corners,
            positions: corners.map(|corner| self.position(polygon, corner)),
        };
        self.polygons
            .iter()
            .flat_map(|polygon| {
                polygon.triangles().iter().map(move |&corners| face(polygon, corners))
            })
            .collect()
    }
}

/// One triangle of a polygon.
struct Face<'a> {
    polygon: &'a Polygon,
    corners: [usize; 3],
    positions: [Vec3; 3],
}

impl Face<'_> {
    /// Its centre's height along a direction that no model is aligned with.
    fn rank(&self) -> f32 {
        (self.positions.iter().sum::<Vec3>() / 3.0).dot(Vec3::new(0.36, 0.57, 0.73))
    }

    fn gap_to(&self, other: &Self, slack: f32) -> Option<f32> {
        let (a, b) = (self.polygon, other.polygon);
        // What the game ignores may differ.
        let channels = if a.flags & (TRANSLUCENT | ADDITIVE) == TRANSLUCENT { 4 } else { 3 };
        let has_uvs = a.page >= 0 && a.flags & ANIMATED_TEXTURE == 0;
        let corner = |ours: usize, theirs: usize| {
            let (i, j) = (self.corners[ours], other.corners[theirs]);
            let color = (0..channels)
                .all(|channel| a.colors[i][channel].abs_diff(b.colors[j][channel]) <= 1);
            let uv = !has_uvs || (0..2).all(|axis| (a.uvs[i][axis] - b.uvs[j][axis]).abs() < 1e-4);
            Some(self.positions[ours].distance(other.positions[theirs]))
                .filter(|&gap| color && uv && gap <= slack)
        };
        let rotated = |by: usize| {
            (0..3).try_fold(0.0, |largest: f32, i| Some(largest.max(corner(i, (i + by) % 3)?)))
        };
        (0..3)
            .find_map(rotated)
            .filter(|_| (a.flags | QUAD, a.page.max(-1)) == (b.flags | QUAD, b.page.max(-1)))
    }
}
