//! Models.

use bytes::BufMut;
use glam::{DVec3, Vec3};

use super::{Damage, Reader, Record, put_chunk, put_floats, put_name};
use crate::scene::body::Bounds;

const MATERIAL_NAMES: u32 = 0x16;
const VERTICES: u32 = 0x17;
const UVS: u32 = 0x18;
const FACE_MATERIALS: u32 = 0x1A;
const FACES: u32 = 0x35;
const MODEL: u32 = 0x36;
const LATER_MODEL: u32 = 0x40;

/// Triangles, in game units.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Model {
    pub(crate) name: String,
    pub(crate) flags: u16,
    pub(crate) positions: Vec<[f32; 3]>,
    /// Empty, or one for each position.
    pub(crate) uvs: Vec<[f32; 2]>,
    pub(crate) faces: Vec<Face>,
    pub(crate) materials: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Face {
    pub(crate) corners: [u16; 3],
    /// Faces that share a bit share their normals where they meet.
    pub(crate) smoothing: u16,
    /// Into the model's materials, from 1; 0 takes the actor's.
    pub(crate) material: u16,
}

impl Model {
    pub(crate) fn point(&self, vertex: u16) -> DVec3 {
        Vec3::from(self.positions[usize::from(vertex)]).as_dvec3()
    }

    /// Equal for vertices that lie in the same place.
    pub(crate) fn position_key(&self, vertex: u16) -> [u32; 3] {
        self.positions[usize::from(vertex)].map(|coordinate| (coordinate + 0.0).to_bits())
    }

    pub(crate) fn bounds(&self) -> Bounds {
        Bounds::of(self.positions.iter().map(|&point| Vec3::from(point).as_dvec3()))
    }

    /// What throbs and shears divide by.
    pub(crate) fn size(&self) -> DVec3 {
        let bounds = self.bounds();
        (bounds.max - bounds.min).max(DVec3::ZERO)
    }

    pub(crate) fn material_of(&self, face: &Face) -> Option<&str> {
        self.materials.get(usize::from(face.material).checked_sub(1)?).map(String::as_str)
    }

    /// At right angles to a face, and twice its area long.
    pub(crate) fn normal_of(&self, face: &Face) -> DVec3 {
        let [a, b, c] = face.corners.map(|vertex| self.point(vertex));
        (b - a).cross(c - a)
    }
}

impl Record for Model {
    const FILE_KIND: u32 = 0xFACE;

    fn name(&self) -> &str {
        &self.name
    }

    fn read_chunk(&mut self, id: u32, reader: &mut Reader<'_>) -> Result<bool, Damage> {
        match id {
            MODEL => (self.flags, self.name) = (reader.u16()?, reader.name()?),
            LATER_MODEL => {
                return Err(reader.damage("a model of a later engine than the games' begins"));
            }
            VERTICES => self.positions = reader.list(Reader::finite)?,
            UVS => {
                self.uvs = reader
                    .list(|it| Ok(it.floats()?.map(|uv| if uv.is_finite() { uv } else { 0.0 })))?
            }
            FACES => {
                self.faces = reader.list(|reader| {
                    let corners = [reader.u16()?, reader.u16()?, reader.u16()?];
                    let (smoothing, _edge_flags) = (reader.u16()?, reader.take(1)?);
                    Ok(Face { corners, smoothing, material: 0 })
                })?;
            }
            MATERIAL_NAMES => self.materials = reader.list(Reader::name)?,
            FACE_MATERIALS => {
                if (reader.u32()? as usize, reader.u32()?) != (self.faces.len(), 2) {
                    return Err(
                        reader.damage("the list of face materials does not match the faces")
                    );
                }
                for face in &mut self.faces {
                    face.material = reader.u16()?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn fault(&self) -> Option<&'static str> {
        if self
            .faces
            .iter()
            .flat_map(|face| face.corners)
            .any(|vertex| usize::from(vertex) >= self.positions.len())
        {
            return Some("a face names a vertex that is not in the model that ends");
        }
        let matching = self.uvs.is_empty() || self.uvs.len() == self.positions.len();
        (!matching).then_some("vertices and UVs differ in number in the model that ends")
    }

    fn write(&self, out: &mut Vec<u8>) {
        let list = |out: &mut Vec<u8>, id: u32, count: usize, items: &dyn Fn(&mut Vec<u8>)| {
            put_chunk(out, id, |out| {
                out.put_u32(count as u32);
                items(out);
            });
        };
        put_chunk(out, MODEL, |out| {
            out.put_u16(self.flags);
            put_name(out, &self.name);
        });
        list(out, VERTICES, self.positions.len(), &|out| {
            put_floats(out, self.positions.as_flattened())
        });
        if !self.uvs.is_empty() {
            list(out, UVS, self.uvs.len(), &|out| put_floats(out, self.uvs.as_flattened()));
        }
        list(out, FACES, self.faces.len(), &|out| {
            for face in &self.faces {
                face.corners.into_iter().chain([face.smoothing]).for_each(|word| out.put_u16(word));
                out.put_u8(0);
            }
        });
        if !self.materials.is_empty() {
            list(out, MATERIAL_NAMES, self.materials.len(), &|out| {
                self.materials.iter().for_each(|it| put_name(out, it))
            });
            list(out, FACE_MATERIALS, self.faces.len(), &|out| {
                out.put_u32(2);
                self.faces.iter().for_each(|face| out.put_u16(face.material));
            });
        }
    }
}
