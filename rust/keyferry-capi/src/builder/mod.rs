//! The scene builder.

pub mod materials;
mod parts;

use std::ffi::c_char;

use keyferry::builder::{Builder, Sampling, Space};
use keyferry::scene::{Image, NodeId};
use keyferry::{Bytes, Diagnostics, Length};

use self::parts::{index, name, node_ids};
use crate::pointers::{hand_over, json, load, offer, optional_text, present, slice};
use crate::result::{Fallible, call, free, invalid, kf_result, kf_status, logged};
use crate::scene::kf_scene;
use crate::types::*;

/// A scene under construction. It copies all that it is given, and a call that fails changes
/// nothing. Each kind of part is numbered from 0 in the order in which it is added; `index_out` may
/// be NULL.
pub struct kf_builder {
    builder: Builder,
    space: Space,
    /// Lent to C.
    times: Vec<f64>,
}

/// How clips are sampled. All 0 but for the size is the default.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kf_sampling {
    /// `sizeof(kf_sampling)`.
    pub size: usize,
    /// In place of the builder's, or NULL.
    pub tolerance: *const c_char,
    /// Cut the clip to the shortest loop that plays all of it, if there is one and no node has a
    /// keyed track.
    pub find_loop: bool,
    /// Still meshes a second, for a mesh that changes its faces. Above 0, one that only bends gets
    /// morph targets. At 0 a changing mesh is carried only if it is rigid.
    pub shape_rate: f64,
    /// Ask for whole frames only, in one round, and take the motion to run straight between them.
    /// Hints are ignored, and the clip ends on a frame.
    pub frames_only: bool,
}

/// # Safety
/// `tolerance` is NULL or a C string.
unsafe fn length(tolerance: *const c_char) -> Fallible<Option<Length>> {
    // SAFETY: the caller's promise.
    let parsed = unsafe { optional_text(tolerance, "tolerance") }?.map(str::parse).transpose();
    parsed.map_err(|error| invalid(format!("the tolerance {error}")))
}

/// Makes a builder that takes everything in your axes and unit.
///
/// `tolerance` is the one you will export with, such as "1mm"; NULL is the default, "0.1%".
/// Sampled motion is followed to about a tenth of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_new(
    up: kf_up,
    metres_per_unit: f64,
    tolerance: *const c_char,
    builder_out: *mut *mut kf_builder,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (give, space) =
                (hand_over(builder_out, "builder_out")?, space(up, metres_per_unit)?);
            let tolerance = length(tolerance)?;
            give(kf_builder { builder: Builder::new(space, tolerance), space, times: Vec::new() });
            Ok(())
        })
    }
}

/// Adds a picture: a file's bytes, or raw pixels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_image(
    builder: Option<&mut kf_builder>,
    image: *const kf_image,
    index_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, image) = (&mut present(builder, "builder")?.builder, load(image)?);
            let (name, bytes) = (name(image.name)?, slice(image.bytes, image.bytes_len, "bytes")?);
            let id = match [image.width, image.height] {
                [0, 0] => {
                    let mut encoded = Image::default();
                    (encoded.name, encoded.bytes) = (name, Bytes::copy_from_slice(bytes));
                    builder.add_image(encoded)
                }
                sides => logged(|log| builder.add_pixels(&name, sides, bytes, log))?,
            };
            offer(index_out, id.0 as i32);
            Ok(())
        })
    }
}

/// Adds a material, after its images.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_material(
    builder: Option<&mut kf_builder>,
    material: *const kf_material,
    index_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, material) = (&mut present(builder, "builder")?.builder, load(material)?);
            let material = material.read()?;
            let id = logged(|log| builder.add_material(material, log))?;
            offer(index_out, id.0 as i32);
            Ok(())
        })
    }
}

/// Adds a mesh, after its materials. Equal corners are welded, and the triangles are split by
/// material.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_mesh(
    builder: Option<&mut kf_builder>,
    name: *const c_char,
    geometry: *const kf_geometry,
    index_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, geometry) = (&mut present(builder, "builder")?.builder, load(geometry)?);
            let arrays = geometry.read(optional_text(name, "name")?.unwrap_or_default())?;
            let id = logged(|log| builder.add_mesh(&arrays, log))?;
            offer(index_out, id.0 as i32);
            Ok(())
        })
    }
}

/// Adds a skin, whose joints may be nodes that are added later.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_skin(
    builder: Option<&mut kf_builder>,
    skin: *const kf_skin,
    index_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, skin) = (&mut present(builder, "builder")?.builder, load(skin)?);
            let id = builder.add_skin(skin.read()?);
            offer(index_out, id.0 as i32);
            Ok(())
        })
    }
}

/// Adds a node, after its parent, mesh and skin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_node(
    builder: Option<&mut kf_builder>,
    node: *const kf_node,
    index_out: *mut i32,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, node) = (&mut present(builder, "builder")?.builder, load(node)?);
            let (node, world) = node.read()?;
            let id = logged(|log| builder.add_node(node, world, log))?;
            offer(index_out, id.0 as i32);
            Ok(())
        })
    }
}

/// Adds a clip that `kf_builder_add_track` fills. It lasts at least until its last key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_clip(
    builder: Option<&mut kf_builder>,
    clip: *const kf_clip,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            present(builder, "builder")?.builder.add_clip(load(clip)?.read()?);
            Ok(())
        })
    }
}

/// Adds a track to the last clip. A track of visibility hides only its own node, not its children.
///
/// In a sampled clip it is taken as it is, and is best added before the samples. It may move any
/// node that is not sampled, and give the visibility or the morph weights of any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_track(
    builder: Option<&mut kf_builder>,
    track: *const kf_track,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, track) =
                (&mut present(builder, "builder")?.builder, load(track)?.read()?);
            logged(|log| builder.add_track(track, log))
        })
    }
}

/// Says how the clips that are added from now on are sampled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_set_sampling(
    builder: Option<&mut kf_builder>,
    sampling: *const kf_sampling,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let builder = &mut present(builder, "builder")?.builder;
            let given = load(sampling)?;
            let mut sampling = Sampling::default();
            sampling.tolerance = length(given.tolerance)?;
            sampling.find_loop = given.find_loop;
            sampling.shape_rate = given.shape_rate;
            sampling.frames_only = given.frames_only;
            logged(|log| builder.set_sampling(sampling, log))
        })
    }
}

/// Adds a clip whose tracks are made from your samples of `nodes`; other nodes keep their place in
/// their parents.
///
/// `hints` are the times of your keys in seconds, in any order, and `fps` your frame rate. Add all
/// nodes, and all that they show, first. Then alternate `kf_builder_times` and
/// `kf_builder_add_samples` until no time is wanted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_sampled_clip(
    builder: Option<&mut kf_builder>,
    clip: *const kf_clip,
    nodes: *const i32,
    nodes_len: usize,
    hints: *const f64,
    hints_len: usize,
    fps: f64,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, clip) = (&mut present(builder, "builder")?.builder, load(clip)?.read()?);
            let (nodes, hints) =
                (node_ids(slice(nodes, nodes_len, "nodes")?)?, slice(hints, hints_len, "hints")?);
            logged(|log| builder.begin_clip(clip, &nodes, hints, fps, log))
        })
    }
}

/// The times at which the last sampled clip needs samples, in seconds, rising; none once it is
/// complete. They last until the next call on the builder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_times(
    builder: Option<&mut kf_builder>,
    times_out: *mut *const f64,
    len_out: *mut usize,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            offer(len_out, 0);
            let handle = present(builder, "builder")?;
            present(times_out.as_mut().and(len_out.as_mut()), "times_out or len_out")?;
            handle.times = handle.builder.wanted_times();
            offer(times_out, handle.times.as_ptr());
            offer(len_out, handle.times.len());
            Ok(())
        })
    }
}

/// Gives the mesh of a sampled node, in its own space, at the next of the wanted times. A node that
/// gets one must get one for each of them, before `kf_builder_add_samples`, and has no skin or
/// morph weights. Its first shape replaces its mesh.
///
/// A mesh that only moves as a whole becomes motion of its node. For others, see `kf_sampling`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_shape(
    builder: Option<&mut kf_builder>,
    node: i32,
    name: *const c_char,
    geometry: *const kf_geometry,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let builder = &mut present(builder, "builder")?.builder;
            let node = NodeId(index(node, "node")?);
            let geometry = load(geometry)?;
            let arrays = geometry.read(optional_text(name, "name")?.unwrap_or_default())?;
            logged(|log| builder.add_shape(node, &arrays, log))
        })
    }
}

/// Gives the samples for all wanted times: time after time, and within each time node after node.
///
/// `world` holds a column-major matrix (16 numbers) for each, `visible` 1 or 0, and `weights` as
/// many morph weights as the node's `weights_len`. With length 0, visibility or weights keep their
/// rest values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_add_samples(
    builder: Option<&mut kf_builder>,
    world: *const f32,
    world_len: usize,
    visible: *const u8,
    visible_len: usize,
    weights: *const f32,
    weights_len: usize,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (builder, world) =
                (&mut present(builder, "builder")?.builder, slice(world, world_len, "world")?);
            let (visible, weights) =
                (slice(visible, visible_len, "visible")?, slice(weights, weights_len, "weights")?);
            logged(|log| builder.add_samples(world, visible, weights, log))
        })
    }
}

/// Takes back the clip that was added last, if any, even one that still wants samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_remove_clip(
    builder: Option<&mut kf_builder>,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || present(builder, "builder").map(|handle| handle.builder.remove_clip()))
    }
}

/// Names ranges of the first clip, in frames, both ends included:
/// `{"fps": 30, "clips": [{"name": "Walk", "start": 1, "end": 30}]}`. NULL removes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_set_timeline(
    builder: Option<&mut kf_builder>,
    timeline: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            present(builder, "builder")?.builder.set_timeline(json(timeline, "timeline")?);
            Ok(())
        })
    }
}

/// Checks all that was added and makes a scene of it. The builder stays as it is. Always gives a
/// result.
///
/// Your nodes keep their indices. Helper nodes of the same names follow them where glTF needs two
/// nodes for one of yours: for shear, for a rigid child of a stretched parent, and for a shown
/// child of a hidden parent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_finish(
    builder: Option<&kf_builder>,
    scene_out: *mut *mut kf_scene,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (give, handle) = (hand_over(scene_out, "scene_out")?, present(builder, "builder")?);
            let mut log = Diagnostics::default();
            if let Ok(scene) = handle.builder.finish(&mut log) {
                give(kf_scene::new("scene", scene, handle.space));
            }
            Ok(Some(kf_result::of_log(log)))
        })
    }
}

/// Frees a builder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_builder_free(builder: *mut kf_builder) {
    // SAFETY: the header's contract.
    unsafe { free(builder) }
}
