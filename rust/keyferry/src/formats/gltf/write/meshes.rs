//! Meshes and skins.

use bytemuck::Pod;
use glam::{DMat4, Vec3};
use gltf_json::accessor::{ComponentType, Type};

use super::store::{Accessor, Purpose};
use super::{Editor, Json, rename};
use crate::formats::gltf::extensions::DRACO;
use crate::scene::{Array, Mesh, NodeId, Primitive, Skin};

const POINTS: usize = 0;

impl<'a> Editor<'a> {
    /// Returns the index of each mesh in the document. glTF allows none without vertices.
    pub(super) fn meshes(&mut self) -> Vec<Option<usize>> {
        let (mut meshes, mut indices) = (self.json.take_list("meshes"), Vec::new());
        for (index, mesh) in self.scene.meshes.iter().enumerate() {
            let has_vertices =
                mesh.primitives.iter().any(|primitive| !primitive.positions.is_empty());
            indices.push(match self.source.scene.meshes.get(index) {
                Some(before) if before == mesh => Some(index),
                _ if !has_vertices => None,
                Some(before) => {
                    self.mesh(&mut meshes[index], mesh, before);
                    Some(index)
                }
                None => {
                    let mut json = Json::default();
                    self.mesh(&mut json, mesh, &Mesh::default());
                    meshes.push(json);
                    Some(meshes.len() - 1)
                }
            });
        }
        self.json.put_list("meshes", meshes);
        indices
    }

    fn mesh(&mut self, json: &mut Json<'a>, mesh: &Mesh, before: &Mesh) {
        rename(json, &mesh.name, &before.name);
        // All primitives of a mesh must have the same morph targets, and be skinned if one is.
        let targets =
            mesh.primitives.iter().map(|primitive| primitive.morphs.len()).max().unwrap_or(0);
        let skinned = mesh.primitives.iter().any(|primitive| !primitive.influences.is_empty());
        let (mut stored, mut primitives) =
            (json.take_list("primitives").into_iter().zip(&before.primitives), Vec::new());
        for primitive in &mesh.primitives {
            let (mut json, before) = stored.next().unzip();
            let json = json.get_or_insert_default();
            let same_shape = |before: &&Primitive| {
                **before
                    == Primitive {
                        influences: before.influences.clone(),
                        material: before.material,
                        ..primitive.clone()
                    }
            };
            let before = before.filter(same_shape);
            match before {
                Some(_) => {}
                None if primitive.positions.is_empty() => continue,
                None => self.shape(json, primitive, targets),
            }
            if before.is_none_or(|before| before.influences != primitive.influences) {
                self.influences(json, primitive, skinned);
            }
            json.put(&["material"], primitive.material.map(|material| material.0));
            primitives.push(std::mem::take(json));
        }
        json.put_list("primitives", primitives);
    }

    fn shape(&mut self, json: &mut Json<'a>, primitive: &Primitive, targets: usize) {
        let count = primitive.positions.len();
        let textured = primitive
            .material
            .map(|id| &self.scene[id])
            .is_some_and(|m| m.images().next().is_some());
        let unit = |direction: Vec3| {
            if direction.is_normalized() { direction } else { direction.normalize_or(Vec3::Y) }
        };
        let normals: Array<[f32; 3]> =
            primitive.normals.iter().map(|&normal| unit(normal.into()).to_array()).collect();
        let tangent = |&[x, y, z, w]: &[f32; 4]| {
            unit(Vec3::new(x, y, z)).extend(1.0_f32.copysign(w)).to_array()
        };
        let tangents: Array<[f32; 4]> =
            primitive.tangents.iter().take(normals.len()).map(tangent).collect();
        let mut uvs = primitive.uvs.to_vec();
        uvs.resize(if textured { count } else { uvs.len() }, [0.0; 2]);
        let color = |color: &[f32; 4]| color.map(|n| n.clamp(0.0, 1.0));
        let colors: Array<[f32; 4]> = primitive.colors.iter().map(color).collect();

        let mut attributes = Json::default();
        attributes.put(
            &["POSITION"],
            self.vertices(Purpose::Positions, Type::Vec3, &primitive.positions),
        );
        attributes.put(&["NORMAL"], self.vertices(Purpose::Vertices, Type::Vec3, &normals));
        attributes.put(&["TANGENT"], self.vertices(Purpose::Vertices, Type::Vec4, &tangents));
        attributes
            .put(&["TEXCOORD_0"], self.vertices(Purpose::Vertices, Type::Vec2, &Array::from(uvs)));
        attributes.put(&["COLOR_0"], self.vertices(Purpose::Vertices, Type::Vec4, &colors));
        json.set("attributes", attributes);
        json.put(&["indices"], self.indices(primitive));
        json.put(&["mode"], primitive.triangles.is_empty().then_some(POINTS));
        json.put(&["extensions", DRACO], None::<Json>);
        let target = |target: usize| {
            let offsets =
                primitive.morphs.get(target).filter(|offsets| !offsets.is_empty()).cloned();
            let offsets = offsets.unwrap_or_else(|| vec![[0.0; 3]; count].into());
            serde_json::json!({"POSITION": self.vertices(Purpose::Positions, Type::Vec3, &offsets)})
        };
        json.put_list("targets", (0..targets).map(target));
    }

    fn vertices<T: Pod + Send>(
        &mut self,
        purpose: Purpose,
        kind: Type,
        floats: &Array<T>,
    ) -> Option<usize> {
        (!floats.is_empty()).then(|| {
            self.store.add(&mut self.json, Accessor::floats(purpose, kind, floats.bytes()))
        })
    }

    fn indices(&mut self, primitive: &Primitive) -> Option<usize> {
        let corners =
            Some(primitive.triangles.as_flattened()).filter(|corners| !corners.is_empty())?;
        // The largest number of a type restarts a strip, so it is no index.
        let (component, bytes) = if primitive.positions.len() <= usize::from(u16::MAX) {
            (
                ComponentType::U16,
                corners.iter().flat_map(|&corner| (corner as u16).to_le_bytes()).collect(),
            )
        } else {
            (ComponentType::U32, primitive.triangles.bytes().clone())
        };
        Some(
            self.store.add(
                &mut self.json,
                Accessor::new(Purpose::Indices, Type::Scalar, component, bytes),
            ),
        )
    }

    /// In a Draco primitive the new sets stand beside the compressed data, in the order it decodes
    /// to.
    fn influences(&mut self, json: &mut Json<'a>, primitive: &Primitive, skinned: bool) {
        for path in ["attributes", "extensions/KHR_draco_mesh_compression/attributes"] {
            json.visit(path, &mut |attributes| {
                let names: Vec<String> =
                    attributes.members().iter().map(|(name, _)| name.to_string()).collect();
                let stale = names
                    .iter()
                    .filter(|name| name.starts_with("JOINTS_") || name.starts_with("WEIGHTS_"));
                stale.for_each(|name| drop(attributes.remove(name)));
            });
        }
        // glTF wants each joint once, and weights that sum to 1.
        let or_first_joint =
            |own: Vec<(usize, f64)>| if own.is_empty() { vec![(0, 1.0)] } else { own };
        let vertices = (0..primitive.positions.len()).filter(|_| skinned);
        let vertices: Vec<_> =
            vertices.map(|vertex| or_first_joint(primitive.influences_of(vertex))).collect();
        for set in 0..vertices.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4) {
            let slots = || {
                vertices.iter().map(|own| {
                    [0, 1, 2, 3].map(|slot| own.get(4 * set + slot).copied().unwrap_or_default())
                })
            };
            let joints: Array<[u16; 4]> =
                slots().map(|slots| slots.map(|(joint, _)| joint as u16)).collect();
            let weights: Array<[f32; 4]> =
                slots().map(|slots| slots.map(|(_, weight)| weight as f32)).collect();
            let joints = Accessor::new(
                Purpose::Vertices,
                Type::Vec4,
                ComponentType::U16,
                joints.bytes().clone(),
            );
            json.put(
                &["attributes", &format!("JOINTS_{set}")],
                Some(self.store.add(&mut self.json, joints)),
            );
            json.put(
                &["attributes", &format!("WEIGHTS_{set}")],
                self.vertices(Purpose::Vertices, Type::Vec4, &weights),
            );
        }
    }

    pub(super) fn skins(&mut self) {
        let (scene, blank, mut skins) = (self.scene, Skin::default(), self.json.take_list("skins"));
        skins.resize_with(scene.skins.len(), Json::default);
        for (index, (json, skin)) in skins.iter_mut().zip(&scene.skins).enumerate() {
            let before = self.source.scene.skins.get(index).unwrap_or(&blank);
            rename(json, &skin.name, &before.name);
            json.put_list("joints", skin.joints.iter().map(|joint| joint.0));
            if let Some(old) = json.index_at("skeleton") {
                let leads = |root: &NodeId| {
                    skin.joints.iter().all(|&joint| scene.lineage(joint).any(|id| id == *root))
                };
                let new_id = self.new_ids.get(old).copied().flatten();
                json.put(
                    &["skeleton"],
                    new_id.filter(|root| root.0 == old || leads(root)).map(|root| root.0),
                );
            }
            if skin.inverse_binds != before.inverse_binds {
                let columns = skin
                    .inverse_binds
                    .iter()
                    .map(|&matrix| DMat4::from(matrix).as_mat4().to_cols_array());
                let matrices = Accessor::floats(
                    Purpose::Matrices,
                    Type::Mat4,
                    Array::from_iter(columns).bytes(),
                );
                json.set("inverseBindMatrices", self.store.add(&mut self.json, matrices));
            }
        }
        self.json.put_list("skins", skins);
    }
}
