//! Plays a scene into the caller's buffers.

use keyferry::Scene;
use keyferry::scene::{NodeId, Player, Pose, Transform};

use super::kf_scene;
use super::query::{columns, padded};
use crate::pointers::{Rows, item, present, slice};
use crate::result::{Fallible, call, invalid, kf_result, kf_status};
use crate::types::KF_NONE;

/// Plays `clip` (`KF_NONE` for the rest pose) at `time` seconds into your buffers. Give length 0
/// for any you do not want.
///
/// Node after node, `world_out` takes a column-major matrix (16 numbers), `visible_out` 1 or 0, and
/// `weights_out` as many morph weights as the node's `weights_len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_sample(
    scene: Option<&kf_scene>,
    clip: i32,
    time: f64,
    world_out: *mut f64,
    world_len: usize,
    visible_out: *mut u8,
    visible_len: usize,
    weights_out: *mut f64,
    weights_len: usize,
    result_out: *mut *mut kf_result,
) -> kf_status {
    let (times, no_locals) = (&raw const time, std::ptr::null_mut());
    // SAFETY: the header's contract, and `time` outlives the call.
    unsafe {
        kf_scene_sample_poses(
            scene,
            clip,
            times,
            1,
            no_locals,
            0,
            world_out,
            world_len,
            visible_out,
            visible_len,
            weights_out,
            weights_len,
            result_out,
        )
    }
}

/// Like `kf_scene_sample` for each of `times`, one after another in every buffer.
///
/// Node after node, `local_out` takes its pose in its parent's space as 10 numbers: a translation,
/// a quaternion and a scale. For a node that shears, only `world_out` is exact.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_sample_poses(
    scene: Option<&kf_scene>,
    clip: i32,
    times: *const f64,
    times_len: usize,
    local_out: *mut f64,
    local_len: usize,
    world_out: *mut f64,
    world_len: usize,
    visible_out: *mut u8,
    visible_len: usize,
    weights_out: *mut f64,
    weights_len: usize,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let scene = present(scene, "scene")?.shown();
            let (player, times) =
                (player(scene, clip)?, checked(slice(times, times_len, "times")?)?);
            let (rows, nodes) = (times.len(), scene.nodes.len());
            let targets =
                scene.nodes.iter().map(|node| padded::<f64>(scene, node, &[]).len()).sum();
            let mut locals = Rows::new(local_out, local_len, [rows, 10 * nodes], "local_out")?;
            let mut worlds = Rows::new(world_out, world_len, [rows, 16 * nodes], "world_out")?;
            let mut shown = Rows::new(visible_out, visible_len, [rows, nodes], "visible_out")?;
            let mut weights = Rows::new(weights_out, weights_len, [rows, targets], "weights_out")?;
            let mut pose = Pose::default();
            for &time in times {
                player.sample(time, &mut pose);
                locals.extend(scene.node_ids().flat_map(|node| numbers(&player.local(node, time))));
                worlds.extend(pose.world.iter().flat_map(columns));
                shown.extend(pose.visible.iter().copied().map(u8::from));
                let of_nodes = scene.nodes.iter().zip(&pose.weights);
                weights.extend(of_nodes.flat_map(|(node, own)| padded(scene, node, own)));
            }
            Ok(())
        })
    }
}

/// Where the vertices of a node's mesh are in the world at each of `times`, morphed and skinned.
///
/// Time after time, `positions_out` takes x, y, z of every vertex, primitive after primitive in the
/// order of `kf_scene_primitive`. A hidden node is placed like any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_sample_vertices(
    scene: Option<&kf_scene>,
    clip: i32,
    node: i32,
    times: *const f64,
    times_len: usize,
    positions_out: *mut f32,
    positions_len: usize,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let scene = present(scene, "scene")?.shown();
            let (player, times) =
                (player(scene, clip)?, checked(slice(times, times_len, "times")?)?);
            let mesh = item(&scene.nodes, node, "node")?.mesh;
            let mesh = mesh.ok_or_else(|| invalid(format!("node {node} has no mesh")))?;
            let count: usize = scene[mesh].primitives.iter().map(|it| it.positions.len()).sum();
            let shape = [times.len(), 3 * count];
            let mut positions = Rows::new(positions_out, positions_len, shape, "positions_out")?;
            for points in player.vertices(NodeId(node as usize), times) {
                positions.extend(points.iter().flat_map(|point| point.as_vec3().to_array()));
            }
            Ok(())
        })
    }
}

fn player(scene: &Scene, clip: i32) -> Fallible<Player<'_>> {
    let clip = (clip != KF_NONE).then(|| item(&scene.clips, clip, "clip")).transpose()?;
    Ok(Player::new(scene, clip))
}

fn checked(times: &[f64]) -> Fallible<&[f64]> {
    match times.iter().any(|time| time.is_nan()) {
        true => Err(invalid("the time is not a number")),
        false => Ok(times),
    }
}

fn numbers(pose: &Transform) -> impl Iterator<Item = f64> + use<> {
    let translation = pose.translation.to_array().into_iter();
    translation.chain(pose.rotation.to_array()).chain(pose.scale.to_array())
}
