//! `.msh` files, which describe byte ranges of a `.msh.blob`. Primitives here are in glTF's axes.

use std::collections::{BTreeSet, HashMap};

use bytemuck::Pod;
use bytes::Bytes;
use glam::{Vec2, Vec3};

use super::codes::MALFORMED;
use super::lua::{Value, table};
use super::resources::{Link, Resources};
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits::Limit;
use crate::scene::axes::Axes;
use crate::scene::{Array, Influences, Primitive};

/// The most bones that one mesh may follow.
pub(super) const BONES: usize = 40;
/// A slot of `jointWeights` holds `joint + weight * WEIGHT_SCALE`, so that a full weight stays
/// below the next joint.
const WEIGHT_SCALE: f32 = 0.999;
/// Submeshes may all point at the same bytes, so the blob's size does not bound this.
const CORNERS: Limit = Limit { what: "triangle corners", most: 20_000_000 };

/// Name and numbers per value.
const ATTRIBUTES: [(&str, usize); 5] =
    [("position", 3), ("normal", 3), ("uv0", 2), ("tangent", 4), ("jointWeights", 4)];

/// Reads the meshes of one model, each once.
pub(super) struct Meshes {
    axes: Axes,
    read: HashMap<String, Result<Vec<Primitive>, Refused>>,
    corners: usize,
}

impl Meshes {
    pub(super) fn new(axes: Axes) -> Self {
        Self { axes, read: HashMap::new(), corners: 0 }
    }

    /// One primitive for each submesh, with its vertices in the order of their indices. `None` if a
    /// file is missing.
    pub(super) fn get(
        &mut self,
        link: &Link,
        resources: &Resources<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<Vec<Primitive>>, Refused> {
        let Some(file) = resources.document(link, log)? else { return Ok(None) };
        if let Some(known) = self.read.get(&file.path) {
            return known.clone().map(Some);
        }
        let Some(blob) = resources.file(&link.extended(".blob"), log)? else { return Ok(None) };
        let submeshes = file.value["subMeshes"].list();
        let sizes =
            submeshes.iter().filter_map(|submesh| submesh["indices"]["position"]["count"].count());
        self.corners += sizes.map(|bytes| bytes.min(blob.bytes.len()) / 4).sum::<usize>();
        CORNERS.check(self.corners, log)?;
        let read = |submesh: &Value| {
            primitive(&file.value["vertexAttr"], &submesh["indices"], &blob.bytes, &self.axes)
        };
        let primitives =
            submeshes.iter().map(read).collect::<Result<Vec<_>, _>>().map_err(|fault| {
                let problem = MALFORMED.with(format!("the mesh {:?} {fault}", file.path));
                log.refuse(problem.help(
                    "the .msh and its .msh.blob must come from the same export; export both again",
                ))
            });
        self.read.insert(file.path.clone(), primitives.clone());
        primitives.map(Some)
    }
}

/// The bones that the primitives follow.
pub(super) fn bones(primitives: &[Primitive]) -> BTreeSet<usize> {
    let sets = primitives.iter().flat_map(|primitive| &primitive.influences);
    let slots =
        sets.flat_map(|set| set.joints.as_flattened().iter().zip(set.weights.as_flattened()));
    slots.filter(|(_, weight)| **weight > 0.0).map(|(joint, _)| usize::from(*joint)).collect()
}

/// `count` and `offset` are both in bytes.
fn range<T: Pod + Send>(range: &Value, name: &str, blob: &Bytes) -> Result<Array<T>, String> {
    let bytes = range["offset"].count().zip(range["count"].count());
    let (offset, count) =
        bytes.ok_or_else(|| format!("lacks a whole offset and count for {name}"))?;
    match offset.checked_add(count).filter(|&end| end <= blob.len()) {
        Some(end) => Ok(Array::from_bytes(blob.slice(offset..end))),
        None => Err(format!(
            "has {count} bytes of {name} from byte {offset}, but its blob has only {}",
            blob.len()
        )),
    }
}

fn primitive(
    attributes: &Value,
    indices: &Value,
    blob: &Bytes,
    axes: &Axes,
) -> Result<Primitive, String> {
    let mut corners =
        vec![[0; ATTRIBUTES.len()]; range::<u32>(&indices["position"], "position", blob)?.len()];
    let mut values: [Array<f32>; ATTRIBUTES.len()] = Default::default();
    for (slot, (name, width)) in
        ATTRIBUTES.into_iter().enumerate().filter(|(_, (name, _))| !indices[*name].is_nil())
    {
        values[slot] = range(&attributes[name], name, blob)?;
        let list = range::<u32>(&indices[name], name, blob)?;
        if attributes[name]["numComp"].count().is_some_and(|count| count != width) {
            return Err(format!("does not have {width} numbers for each {name}"));
        } else if list.len() != corners.len() || list.len() % 3 != 0 {
            return Err(format!(
                "has {} indices of {name}, which do not make its triangles",
                list.len()
            ));
        } else if let Some(index) =
            list.iter().find(|&&index| index as usize >= values[slot].len() / width)
        {
            return Err(format!(
                "uses {name} {index}, but has only {}",
                values[slot].len() / width
            ));
        }
        corners.iter_mut().zip(list.iter()).for_each(|(corner, &index)| corner[slot] = index);
    }
    // Each attribute has indices of its own, as in OBJ, so a vertex is a distinct combination of
    // them.
    let mut vertices = corners.clone();
    vertices.sort_unstable();
    vertices.dedup();
    let number = |corner: &[u32; 5]| vertices.partition_point(|vertex| vertex < corner) as u32;
    let of = |slot: usize| {
        let values = &values[slot];
        let width = ATTRIBUTES[slot].1;
        vertices
            .iter()
            .filter_map(move |vertex| values.get(vertex[slot] as usize * width..)?.get(..width))
    };
    let turned = |vector: &[f32]| axes.direction(Vec3::from_slice(vector).as_dvec3()).as_vec3();
    let unit = |vector: &[f32]| turned(vector).normalize_or(Vec3::Y);

    let (joints, weights): (Vec<_>, Vec<_>) = of(4).map(unpack).unzip();
    let skinned = !joints.is_empty();
    Ok(Primitive {
        positions: of(0).map(|point| turned(point).to_array()).collect(),
        normals: of(1).map(|normal| unit(normal).to_array()).collect(),
        uvs: of(2).map(|uv| [uv[0], 1.0 - uv[1]]).collect(),
        tangents: of(3)
            .map(|tangent| {
                unit(tangent).extend(if tangent[3] < 0.0 { -1.0 } else { 1.0 }).to_array()
            })
            .collect(),
        influences: Vec::from_iter(
            skinned.then(|| Influences { joints: joints.into(), weights: weights.into() }),
        ),
        triangles: corners
            .chunks_exact(3)
            .map(|corners| [0, 1, 2].map(|corner| number(&corners[corner])))
            .collect(),
        ..Primitive::default()
    })
}

/// Each joint once, with weights that sum to 1. A vertex without any follows the skin's own node.
fn unpack(slots: &[f32]) -> ([u16; 4], [f32; 4]) {
    let mut joints = [0; 4];
    let mut weights = [0.0; 4];
    for (slot, packed) in slots.iter().enumerate().filter(|(_, packed)| packed.fract() > 0.0) {
        let slot = (0..slot)
            .find(|&other| weights[other] > 0.0 && joints[other] == *packed as u16)
            .unwrap_or(slot);
        joints[slot] = *packed as u16;
        weights[slot] += packed.fract();
    }
    let total: f32 = weights.iter().sum();
    (joints, if total > 0.0 { weights.map(|weight| weight / total) } else { [1.0, 0.0, 0.0, 0.0] })
}

/// The table of a `.msh`, and its blob. The primitives must have normals and tangents; `axes` lead
/// to the game's.
pub(super) fn write(primitives: &[Primitive], axes: &Axes) -> (Value, Vec<u8>) {
    let mut values: [Vec<f32>; ATTRIBUTES.len()] = Default::default();
    let mut index_lists: Vec<Vec<u32>> = Vec::new();
    let turned = |vector: Vec3| axes.direction(vector.as_dvec3()).as_vec3();
    for primitive in primitives {
        let first = (values[0].len() / 3) as u32;
        index_lists
            .push(primitive.triangles.as_flattened().iter().map(|index| first + index).collect());
        let uv = |vertex: usize| {
            primitive.uvs.get(vertex).map_or(Vec2::ZERO, |&[u, v]| Vec2::new(u, 1.0 - v))
        };
        for (vertex, tangent) in primitive.tangents.iter().enumerate() {
            values[0].extend(turned(primitive.positions[vertex].into()).to_array());
            values[1].extend(turned(primitive.normals[vertex].into()).to_array());
            values[2].extend(uv(vertex).to_array());
            values[3].extend(turned(Vec3::from_slice(tangent)).extend(tangent[3]).to_array());
            let slots = primitive
                .influences
                .iter()
                .take(1)
                .flat_map(|set| set.joints[vertex].into_iter().zip(set.weights[vertex]));
            values[4].extend(slots.map(|(joint, weight)| f32::from(joint) + weight * WEIGHT_SCALE));
        }
    }
    let mut blob = Vec::new();
    let mut store = |bytes: &[u8]| {
        blob.extend_from_slice(bytes);
        table! { "count" => bytes.len(), "offset" => blob.len() - bytes.len() }
    };
    let mut attributes = table! {};
    for ((name, width), values) in
        ATTRIBUTES.into_iter().zip(&values).filter(|(_, values)| !values.is_empty())
    {
        *attributes.slot(name) = store(bytemuck::cast_slice(values));
        *attributes.slot(name).slot("numComp") = width.into();
    }
    let submesh = |list: &Vec<u32>| {
        let range = store(bytemuck::cast_slice(list));
        let mut indices = table! {};
        attributes.fields().for_each(|(name, _)| *indices.slot(name) = range.clone());
        table! { "indices" => indices }
    };
    let submeshes: Value = index_lists.iter().map(submesh).collect();
    (table! { "subMeshes" => submeshes, "vertexAttr" => attributes }, blob)
}
