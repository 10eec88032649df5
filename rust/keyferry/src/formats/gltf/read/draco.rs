//! Primitives compressed with Draco.

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use serde_json::Value;

use super::accessors::Shape;
use super::{Data, Fault};
use crate::formats::gltf::extensions::DRACO;
use crate::formats::gltf::schema::index;
use crate::scene::Array;

pub(super) struct Draco<'a> {
    mesh: Mesh,
    /// The id of each attribute in `mesh`, by its glTF name.
    ids: &'a Value,
}

impl<'a> Draco<'a> {
    /// `None` for a primitive that is not compressed.
    pub(super) fn decode(
        primitive: &'a gltf_json::mesh::Primitive,
        data: &Data<'_>,
    ) -> Result<Option<Self>, Fault> {
        let extension =
            primitive.extensions.as_ref().and_then(|extensions| extensions.others.get(DRACO));
        let Some(extension) = extension else { return Ok(None) };
        let packed =
            data.view(index(&extension["bufferView"]).ok_or("its Draco data has no bufferView")?)?;
        // The decoder's tables take several times what it returns.
        let left = data.left() as u64;
        let limits = DecodeLimits::default()
            .with_max_points(left / 64)
            .with_max_faces(left / 64)
            .with_max_decoded_bytes(left);
        let mut mesh = Mesh::new();
        MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(&packed).with_limits(limits), &mut mesh)
            .map_err(|error| format!("its Draco data is damaged ({error})"))?;
        data.spend(mesh.num_faces(), size_of::<[u32; 3]>())?;
        Ok(Some(Self { mesh, ids: &extension["attributes"] }))
    }

    /// `None` for an attribute that is stored outside the compressed data.
    pub(super) fn attribute(
        &self,
        name: &str,
        shape: Shape,
        data: &Data<'_>,
    ) -> Result<Option<Array<f32>>, Fault> {
        let Some(id) = index(&self.ids[name]) else { return Ok(None) };
        let attribute = self
            .mesh
            .attribute_by_unique_id(id as u32)
            .ok_or_else(|| format!("its Draco data lacks {name}"))?;
        data.spend(self.mesh.num_points(), shape.width * size_of::<f32>())?;
        Ok(Some(shape.normalize(attribute.read_f32s(self.mesh.num_points(), shape.width))))
    }

    pub(super) fn triangles(&self) -> Array<[u32; 3]> {
        self.mesh.faces().iter().map(|face| face.map(|point| point.0)).collect()
    }
}
