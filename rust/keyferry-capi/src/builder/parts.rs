//! C structs read as the parts of a scene. Each `read` needs the struct's pointers to keep to the
//! header.

use std::ffi::c_char;

use glam::{DAffine3, DMat4, DQuat};
use keyferry::builder::{MeshArrays, is_transposed};
use keyferry::scene::{
    Alpha, Clip, ImageId, Material, MeshId, Node, NodeId, Skin, SkinId, Track, Transform,
};

use crate::pointers::{json, optional_text, slice};
use crate::result::{Fallible, invalid};
use crate::types::*;

/// # Safety
/// `name` is NULL or a C string.
pub(super) unsafe fn name(name: *const c_char) -> Fallible<String> {
    // SAFETY: the caller's promise.
    Ok(unsafe { optional_text(name, "the name") }?.unwrap_or_default().to_owned())
}

pub(super) fn index(index: i32, kind: &str) -> Fallible<usize> {
    index.try_into().map_err(|_| invalid(format!("there is no {kind} {index}")))
}

pub(super) fn optional<T>(given: i32, kind: &str, id: fn(usize) -> T) -> Fallible<Option<T>> {
    (given != KF_NONE).then(|| index(given, kind).map(id)).transpose()
}

pub(super) fn node_ids(nodes: &[i32]) -> Fallible<Vec<NodeId>> {
    nodes.iter().map(|&node| index(node, "node").map(NodeId)).collect()
}

fn affine(columns: &[f64; 16]) -> Fallible<DAffine3> {
    if columns.iter().any(|number| !number.is_finite()) {
        return Err(invalid("a matrix has a number that is not finite"));
    }
    if is_transposed(columns) {
        return Err(invalid(
            "a matrix has a translation in its bottom row; give it column by column, or transpose \
             it",
        ));
    }
    Ok(DAffine3::from_mat4(DMat4::from_cols_array(columns)))
}

impl kf_node {
    /// The node, and its world matrix if that is what places it.
    pub(super) unsafe fn read(&self) -> Fallible<(Node, Option<DAffine3>)> {
        // SAFETY: the caller's promise.
        let (name, weights, extras) = unsafe {
            (
                name(self.name)?,
                slice(self.weights, self.weights_len, "weights")?,
                json(self.extras, "extras")?,
            )
        };
        let mut node = Node::new(name, optional(self.parent, "node", NodeId)?);
        (node.mesh, node.skin) =
            (optional(self.mesh, "mesh", MeshId)?, optional(self.skin, "skin", SkinId)?);
        (node.visible, node.weights, node.extras) = (self.visible, weights.to_vec(), extras);
        // The builder refuses a pose that is not finite by the node's name.
        let is_finite = self.matrix.iter().all(|number| number.is_finite());
        let matrix = || if is_finite { affine(&self.matrix) } else { Ok(DAffine3::NAN) };
        match self.placement {
            KF_PLACEMENT_PARTS => {
                let rotation = DQuat::from_array(self.rotation);
                node.rest = Transform {
                    translation: self.translation.into(),
                    rotation,
                    scale: self.scale.into(),
                };
            }
            KF_PLACEMENT_LOCAL => node.matrix = Some(matrix()?),
            KF_PLACEMENT_WORLD => return Ok((node, Some(matrix()?))),
            other => return Err(invalid(format!("{other} is no kf_placement"))),
        }
        Ok((node, None))
    }
}

impl kf_geometry {
    pub(super) unsafe fn read<'a>(&'a self, name: &'a str) -> Fallible<MeshArrays<'a>> {
        let mut arrays = MeshArrays::default();
        arrays.name = name;
        // SAFETY: the caller's promise.
        unsafe {
            arrays.positions = slice(self.positions, self.positions_len, "positions")?;
            arrays.corners = slice(self.corners, self.corners_len, "corners")?;
            arrays.triangles = slice(self.triangles, self.triangles_len, "triangles")?;
            arrays.materials = slice(self.materials, self.materials_len, "materials")?;
            arrays.normals = slice(self.normals, self.normals_len, "normals")?;
            arrays.uvs = slice(self.uvs, self.uvs_len, "uvs")?;
            arrays.colors = slice(self.colors, self.colors_len, "colors")?;
            arrays.joints = slice(self.joints, self.joints_len, "joints")?;
            arrays.weights = slice(self.weights, self.weights_len, "weights")?;
            arrays.morphs = slice(self.morphs, self.morphs_len, "morphs")?;
        }
        Ok(arrays)
    }
}

impl kf_material {
    pub(super) unsafe fn read(&self) -> Fallible<Material> {
        let mut material = Material::default();
        // SAFETY: the caller's promise.
        (material.name, material.extras) =
            unsafe { (name(self.name)?, json(self.extras, "extras")?) };
        if !self
            .color
            .iter()
            .chain([&self.metallic, &self.roughness, &self.alpha_cutoff])
            .all(|number| number.is_finite())
        {
            return Err(invalid(format!(
                "the material {:?} has a number that is not finite",
                material.name
            )));
        }
        material.texture = optional(self.texture, "image", ImageId)?;
        material.normal_texture = optional(self.normal_texture, "image", ImageId)?;
        material.alpha = meaning(
            &[Alpha::Opaque, Alpha::Mask(self.alpha_cutoff), Alpha::Blend],
            self.alpha,
            "kf_alpha",
        )?;
        (material.color, material.metallic, material.roughness) =
            (self.color, self.metallic, self.roughness);
        (material.double_sided, material.unlit) = (self.double_sided, self.unlit);
        Ok(material)
    }
}

impl kf_skin {
    pub(super) unsafe fn read(&self) -> Fallible<Skin> {
        let mut skin = Skin::default();
        // SAFETY: the caller's promise.
        let binds = unsafe {
            (skin.name, skin.joints) =
                (name(self.name)?, node_ids(slice(self.joints, self.joints_len, "joints")?)?);
            slice(self.inverse_binds, self.inverse_binds_len, "inverse_binds")?
        };
        let (name, length, due) = (&skin.name, binds.len(), 16 * skin.joints.len());
        if length != due {
            return Err(invalid(format!(
                "the skin {name:?} has {length} numbers in inverse_binds, but needs {due}"
            )));
        }
        skin.inverse_binds = binds.as_chunks().0.iter().map(affine).collect::<Fallible<_>>()?;
        Ok(skin)
    }
}

impl kf_clip {
    pub(super) unsafe fn read(&self) -> Fallible<Clip> {
        // SAFETY: the caller's promise.
        let (name, extras) = unsafe { (name(self.name)?, json(self.extras, "extras")?) };
        let mut clip = Clip::new(name, Vec::new());
        (clip.duration, clip.extras) = (self.duration, extras);
        Ok(clip)
    }
}

impl kf_track {
    pub(super) unsafe fn read(&self) -> Fallible<Track> {
        // SAFETY: the caller's promise.
        let (times, values) = unsafe {
            (
                slice(self.times, self.times_len, "times")?,
                slice(self.values, self.values_len, "values")?,
            )
        };
        let property = meaning(&PROPERTIES, self.property, "kf_property")?;
        let interpolation = meaning(&INTERPOLATIONS, self.interpolation, "kf_interpolation")?;
        Ok(Track::new(
            NodeId(index(self.node, "node")?),
            property,
            interpolation,
            times.to_vec(),
            values.to_vec(),
        ))
    }
}
