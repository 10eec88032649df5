//! What a scene holds, as C structs.

use std::ptr;

use glam::{DAffine3, DMat4};
use keyferry::Scene;
use keyferry::scene::{Alpha, Influences, Node};

use super::kf_scene;
use crate::pointers::{item, present, store};
use crate::result::{Fallible, call, kf_result, kf_status};
use crate::types::*;

/// How much a scene holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_summary(
    scene: Option<&kf_scene>,
    summary_out: *mut kf_summary,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(summary_out, present(scene, "scene")?.summary())) }
}

/// A node at rest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_node(
    scene: Option<&kf_scene>,
    node: i32,
    node_out: *mut kf_node,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(node_out, present(scene, "scene")?.node(node)?)) }
}

/// A mesh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_mesh(
    scene: Option<&kf_scene>,
    mesh: i32,
    mesh_out: *mut kf_mesh,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(mesh_out, present(scene, "scene")?.mesh(mesh)?)) }
}

/// A part of a mesh. Points and lines have no triangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_primitive(
    scene: Option<&kf_scene>,
    mesh: i32,
    primitive: i32,
    geometry_out: *mut kf_geometry,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            store(geometry_out, present(scene, "scene")?.primitive(mesh, primitive)?)
        })
    }
}

/// A material.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_material(
    scene: Option<&kf_scene>,
    material: i32,
    material_out: *mut kf_material,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || store(material_out, present(scene, "scene")?.material(material)?))
    }
}

/// An image, as its file holds it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_image(
    scene: Option<&kf_scene>,
    image: i32,
    image_out: *mut kf_image,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(image_out, present(scene, "scene")?.image(image)?)) }
}

/// A skin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_skin(
    scene: Option<&kf_scene>,
    skin: i32,
    skin_out: *mut kf_skin,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(skin_out, present(scene, "scene")?.skin(skin)?)) }
}

/// A clip.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_clip(
    scene: Option<&kf_scene>,
    clip: i32,
    clip_out: *mut kf_clip,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(clip_out, present(scene, "scene")?.clip(clip)?)) }
}

/// The keys of one of a clip's tracks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_track(
    scene: Option<&kf_scene>,
    clip: i32,
    track: i32,
    track_out: *mut kf_track,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe { call(result_out, || store(track_out, present(scene, "scene")?.track(clip, track)?)) }
}

/// One of a clip's moves, as its author wrote it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_segment(
    scene: Option<&kf_scene>,
    clip: i32,
    segment: i32,
    segment_out: *mut kf_segment,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || store(segment_out, present(scene, "scene")?.segment(clip, segment)?))
    }
}

pub(super) fn columns(matrix: &DAffine3) -> [f64; 16] {
    DMat4::from(*matrix).to_cols_array()
}

fn index(id: Option<usize>) -> i32 {
    id.map_or(KF_NONE, |id| id as i32)
}

/// One weight for each morph target of a node's mesh.
pub(super) fn padded<T: Copy + Default>(scene: &Scene, node: &Node, weights: &[T]) -> Vec<T> {
    let targets = node
        .mesh
        .iter()
        .flat_map(|&mesh| &scene[mesh].primitives)
        .map(|primitive| primitive.morphs.len());
    (0..targets.fold(node.weights.len(), usize::max))
        .map(|i| weights.get(i).copied().unwrap_or_default())
        .collect()
}

/// A flat view of rows, and its length.
fn flat<T, const N: usize>(rows: &[[T; N]]) -> (*const T, usize) {
    (rows.as_ptr().cast(), N * rows.len())
}

/// The sets of four, joined vertex by vertex.
fn interleaved<T: Copy>(
    sets: &[Influences],
    vertices: usize,
    part: fn(&Influences, usize) -> [T; 4],
) -> Vec<T> {
    (0..vertices).flat_map(|vertex| sets.iter().flat_map(move |set| part(set, vertex))).collect()
}

impl kf_scene {
    fn summary(&self) -> kf_summary {
        let scene = &self.scene;
        let timeline =
            scene.timeline.as_ref().map(|timeline| serde_json::json!(timeline).to_string());
        kf_summary {
            size: 0,
            node_count: scene.nodes.len() as i32,
            mesh_count: scene.meshes.len() as i32,
            material_count: scene.materials.len() as i32,
            image_count: scene.images.len() as i32,
            skin_count: scene.skins.len() as i32,
            clip_count: scene.clips.len() as i32,
            timeline: timeline.map_or(ptr::null(), |json| self.lend_text("timeline", 0, &json)),
        }
    }

    fn node(&self, id: i32) -> Fallible<kf_node> {
        let node = item(&self.shown().nodes, id, "node")?;
        let (weights, weights_len) =
            self.lend(("node weights", [id, 0]), || padded(self.shown(), node, &node.weights));
        Ok(kf_node {
            size: 0,
            name: self.lend_text("node name", id, &node.name),
            parent: index(node.parent.map(|id| id.0)),
            mesh: index(node.mesh.map(|id| id.0)),
            skin: index(node.skin.map(|id| id.0)),
            placement: if node.matrix.is_some() { KF_PLACEMENT_LOCAL } else { KF_PLACEMENT_PARTS },
            translation: node.rest.translation.into(),
            rotation: node.rest.rotation.into(),
            scale: node.rest.scale.into(),
            matrix: columns(&node.matrix.unwrap_or_else(|| node.rest.to_affine())),
            visible: node.visible,
            weights,
            weights_len,
            extras: self.lend_extras(KF_OWNER_NODE, id, &node.extras),
        })
    }

    fn mesh(&self, id: i32) -> Fallible<kf_mesh> {
        let mesh = item(&self.shown().meshes, id, "mesh")?;
        Ok(kf_mesh {
            size: 0,
            name: self.lend_text("mesh name", id, &mesh.name),
            primitive_count: mesh.primitives.len() as i32,
        })
    }

    fn primitive(&self, mesh: i32, id: i32) -> Fallible<kf_geometry> {
        let part = item(&item(&self.shown().meshes, mesh, "mesh")?.primitives, id, "primitive")?;
        let (ids, vertices, sets) = ([mesh, id], part.positions.len(), &part.influences);
        let (positions, positions_len) = flat(&part.positions);
        let (triangles, triangles_len) = flat(&part.triangles);
        let (normals, normals_len) = flat(&part.normals);
        let (uvs, uvs_len) = flat(&part.uvs);
        let (colors, colors_len) = flat(&part.colors);
        let material = index(part.material.map(|id| id.0));
        let (materials, materials_len) =
            self.lend(("materials", ids), || vec![material; part.triangles.len()]);
        let (joints, joints_len) =
            self.lend(("joints", ids), || interleaved(sets, vertices, |set, v| set.joints[v]));
        let (weights, weights_len) =
            self.lend(("weights", ids), || interleaved(sets, vertices, |set, v| set.weights[v]));
        let (morphs, morphs_len) = self.lend(("morphs", ids), || {
            let offsets = part
                .morphs
                .iter()
                .flat_map(|morph| (0..vertices).map(|v| morph.get(v).copied().unwrap_or_default()));
            offsets.flatten().collect()
        });
        #[rustfmt::skip]
        let geometry = kf_geometry {
            size: 0, corners: ptr::null(), corners_len: 0,
            positions, positions_len, triangles, triangles_len, materials, materials_len,
            normals, normals_len, uvs, uvs_len, colors, colors_len,
            joints, joints_len, weights, weights_len, morphs, morphs_len,
        };
        Ok(geometry)
    }

    fn material(&self, id: i32) -> Fallible<kf_material> {
        let material = item(&self.shown().materials, id, "material")?;
        let (alpha, alpha_cutoff) = match material.alpha {
            Alpha::Mask(cutoff) => (KF_ALPHA_MASK, cutoff),
            Alpha::Blend => (KF_ALPHA_BLEND, 0.5),
            _ => (KF_ALPHA_OPAQUE, 0.5),
        };
        Ok(kf_material {
            size: 0,
            name: self.lend_text("material name", id, &material.name),
            color: material.color,
            texture: index(material.texture.map(|id| id.0)),
            normal_texture: index(material.normal_texture.map(|id| id.0)),
            metallic: material.metallic,
            roughness: material.roughness,
            alpha,
            alpha_cutoff,
            double_sided: material.double_sided,
            unlit: material.unlit,
            extras: self.lend_extras(KF_OWNER_MATERIAL, id, &material.extras),
        })
    }

    fn image(&self, id: i32) -> Fallible<kf_image> {
        let image = item(&self.shown().images, id, "image")?;
        let name = self.lend_text("image name", id, &image.name);
        Ok(kf_image {
            size: 0,
            name,
            bytes: image.bytes.as_ptr(),
            bytes_len: image.bytes.len(),
            width: 0,
            height: 0,
        })
    }

    fn skin(&self, id: i32) -> Fallible<kf_skin> {
        let skin = item(&self.shown().skins, id, "skin")?;
        let (joints, joints_len) = self
            .lend(("skin joints", [id, 0]), || skin.joints.iter().map(|id| id.0 as i32).collect());
        let (inverse_binds, inverse_binds_len) = self.lend(("skin binds", [id, 0]), || {
            skin.inverse_binds.iter().flat_map(columns).collect()
        });
        let name = self.lend_text("skin name", id, &skin.name);
        Ok(kf_skin { size: 0, name, joints, joints_len, inverse_binds, inverse_binds_len })
    }

    fn clip(&self, id: i32) -> Fallible<kf_clip> {
        let clip = item(&self.shown().clips, id, "clip")?;
        Ok(kf_clip {
            size: 0,
            name: self.lend_text("clip name", id, &clip.name),
            duration: clip.duration,
            extras: self.lend_extras(KF_OWNER_CLIP, id, &clip.extras),
            track_count: clip.tracks.len() as i32,
            segment_count: clip.segments.len() as i32,
        })
    }

    fn track(&self, clip: i32, id: i32) -> Fallible<kf_track> {
        let track = item(&item(&self.shown().clips, clip, "clip")?.tracks, id, "track")?;
        Ok(kf_track {
            size: 0,
            node: track.node.0 as i32,
            property: constant(&PROPERTIES, &track.property),
            interpolation: constant(&INTERPOLATIONS, &track.interpolation),
            times: track.times.as_ptr(),
            times_len: track.times.len(),
            values: track.values.as_ptr(),
            values_len: track.values.len(),
        })
    }

    fn segment(&self, clip: i32, id: i32) -> Fallible<kf_segment> {
        let segment = item(&item(&self.shown().clips, clip, "clip")?.segments, id, "segment")?;
        Ok(kf_segment {
            size: 0,
            node: segment.node.0 as i32,
            easing: constant(&EASINGS, &segment.easing),
            start: segment.start,
            duration: segment.duration,
            from_translation: segment.from.translation.into(),
            from_rotation: segment.from.rotation.into(),
            from_scale: segment.from.scale.into(),
            translation: segment.translation.into(),
            axis: segment.axis.into(),
            turns: segment.turns,
        })
    }
}
