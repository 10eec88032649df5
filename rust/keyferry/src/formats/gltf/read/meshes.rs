//! Meshes and skins.

use bytemuck::Pod;
use glam::{DAffine3, Mat4, Vec2};
use gltf_json::mesh::{Mode, Semantic};
use gltf_json::validation::Checked;

use super::draco::Draco;
use super::materials::Mapping;
use super::{Data, Fault, item};
use crate::formats::gltf::schema::Root;
use crate::scene::{Array, Influences, MaterialId, Mesh, NodeId, Primitive, Skin};

pub(super) fn mesh(
    mesh: &gltf_json::Mesh,
    mappings: &[Mapping],
    data: &Data<'_>,
) -> Result<Mesh, Fault> {
    let read =
        |json| Vertices { json, draco: Draco::decode(json, data)?, data }.primitive(mappings);
    let primitives = mesh.primitives.iter().map(read).collect::<Result<_, _>>()?;
    Ok(Mesh { name: mesh.name.clone().unwrap_or_default(), primitives })
}

pub(super) fn skin(skin: &gltf_json::Skin, root: &Root, data: &Data<'_>) -> Result<Skin, Fault> {
    let joints: Vec<NodeId> = skin.joints.iter().map(|joint| NodeId(joint.value())).collect();
    joints.iter().try_for_each(|joint| item("node", &root.nodes, joint.0).map(drop))?;
    data.spend(joints.len(), size_of::<DAffine3>())?;
    let inverse_binds = match skin.inverse_bind_matrices.map(|accessor| accessor.value()) {
        None => vec![DAffine3::IDENTITY; joints.len()],
        Some(accessor) => {
            let matrices = rows::<16>(
                "inverseBindMatrices",
                data.shape(accessor)?.width,
                &data.floats(accessor)?,
            )?;
            let widen = |matrix| DAffine3::from_mat4(Mat4::from_cols_array(matrix).as_dmat4());
            matrices.iter().take(joints.len()).map(widen).collect()
        }
    };
    Ok(Skin { name: skin.name.clone().unwrap_or_default(), joints, inverse_binds })
}

fn rows<const N: usize>(
    name: &str,
    width: usize,
    numbers: &Array<f32>,
) -> Result<Array<[f32; N]>, Fault>
where
    [f32; N]: Pod,
{
    if width != N {
        return Err(format!("its {name} has {width} numbers an element, and needs {N}").into());
    }
    Ok(Array::from_bytes(numbers.bytes().clone()))
}

/// Where one primitive's data comes from.
struct Vertices<'a> {
    json: &'a gltf_json::mesh::Primitive,
    draco: Option<Draco<'a>>,
    data: &'a Data<'a>,
}

impl Vertices<'_> {
    fn primitive(&self, mappings: &[Mapping]) -> Result<Primitive, Fault> {
        let material = self.json.material.map(|material| MaterialId(material.value()));
        let positions = self.attribute(Semantic::Positions)?;
        // Viewers skip a primitive without positions.
        if positions.is_empty() {
            return Ok(Primitive { material, ..Primitive::default() });
        }
        let mapping =
            material.and_then(|material| mappings.get(material.0)).copied().unwrap_or_default();
        Ok(Primitive {
            normals: self.attribute(Semantic::Normals)?,
            tangents: self.attribute(Semantic::Tangents)?,
            uvs: self.uvs(mapping)?,
            colors: self.colors()?,
            influences: self.influences()?,
            morphs: self.morphs()?,
            triangles: self.triangles(positions.len())?,
            positions,
            material,
        })
    }

    fn accessor(&self, semantic: &Semantic) -> Option<usize> {
        self.json.attributes.get(&Checked::Valid(semantic.clone())).map(|accessor| accessor.value())
    }

    /// Empty if the primitive has no such attribute.
    fn attribute<const N: usize>(&self, semantic: Semantic) -> Result<Array<[f32; N]>, Fault>
    where
        [f32; N]: Pod,
    {
        let Some(accessor) = self.accessor(&semantic) else { return Ok(Array::default()) };
        let (name, shape) = (semantic.to_string(), self.data.shape(accessor)?);
        let compressed = self
            .draco
            .as_ref()
            .map_or(Ok(None), |draco| draco.attribute(&name, shape, self.data))?;
        rows(&name, shape.width, &compressed.map_or_else(|| self.data.floats(accessor), Ok)?)
    }

    fn converted<const N: usize, T: Pod + Send>(
        &self,
        semantic: Semantic,
        convert: impl Fn([f32; N]) -> T,
    ) -> Result<Array<T>, Fault>
    where
        [f32; N]: Pod,
    {
        let stored = self.attribute(semantic)?;
        self.data.spend(stored.len(), size_of::<T>())?;
        Ok(stored.iter().copied().map(convert).collect())
    }

    fn uvs(&self, Mapping { set, transform }: Mapping) -> Result<Array<[f32; 2]>, Fault> {
        match transform {
            None => self.attribute(Semantic::TexCoords(set)),
            Some(matrix) => self.converted(Semantic::TexCoords(set), |uv| {
                matrix.transform_point2(Vec2::from(uv)).into()
            }),
        }
    }

    fn colors(&self) -> Result<Array<[f32; 4]>, Fault> {
        match self
            .accessor(&Semantic::Colors(0))
            .map(|accessor| self.data.shape(accessor))
            .transpose()?
        {
            Some(shape) if shape.width == 3 => {
                self.converted(Semantic::Colors(0), |[r, g, b]| [r, g, b, 1.0])
            }
            _ => self.attribute(Semantic::Colors(0)),
        }
    }

    fn influences(&self) -> Result<Vec<Influences>, Fault> {
        let read = |set| {
            let joints = self.converted(Semantic::Joints(set), |joints: [f32; 4]| {
                joints.map(|joint| joint as u16)
            })?;
            Ok(Influences { joints, weights: self.attribute(Semantic::Weights(set))? })
        };
        (0..).take_while(|&set| self.accessor(&Semantic::Joints(set)).is_some()).map(read).collect()
    }

    fn morphs(&self) -> Result<Vec<Array<[f32; 3]>>, Fault> {
        let read = |target: &gltf_json::mesh::MorphTarget| match target
            .positions
            .map(|accessor| accessor.value())
        {
            Some(accessor) => {
                rows("morph target", self.data.shape(accessor)?.width, &self.data.floats(accessor)?)
            }
            None => Ok(Array::default()),
        };
        self.json.targets.iter().flatten().map(read).collect()
    }

    fn triangles(&self, vertices: usize) -> Result<Array<[u32; 3]>, Fault> {
        if let Some(draco) = &self.draco {
            return Ok(draco.triangles());
        }
        let corners = match self.json.indices {
            Some(accessor) => self.data.indices(accessor.value())?,
            None => self
                .data
                .spend(vertices, size_of::<u32>())
                .map(|()| (0..vertices as u32).collect())?,
        };
        let unrolled = |triangle: &dyn Fn(usize, &[u32]) -> [u32; 3]| {
            self.data.spend(corners.len(), size_of::<[u32; 3]>())?;
            let all = corners.windows(3).enumerate().map(|(index, three)| triangle(index, three));
            // Strips are joined by triangles with no area.
            Ok(all.filter(|[a, b, c]| a != b && b != c && c != a).collect())
        };
        match self.json.mode {
            Checked::Valid(Mode::Triangles) => Ok(Array::from_bytes(corners.bytes().clone())),
            Checked::Valid(Mode::TriangleStrip) => {
                unrolled(&|i, three| [three[0], three[1 + i % 2], three[2 - i % 2]])
            }
            Checked::Valid(Mode::TriangleFan) => {
                unrolled(&|_, three| [three[1], three[2], corners[0]])
            }
            Checked::Valid(_) => Ok(Array::default()),
            Checked::Invalid => Err("it has a primitive of an unknown mode".into()),
        }
    }
}
