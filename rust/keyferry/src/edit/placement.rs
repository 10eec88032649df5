//! `facing`, `turn`, `resize` and `height`: the whole model, turned and scaled about the origin.

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{EDITED, fold};
use crate::diagnostic::{Diagnostics, Refused};
use crate::length::Length;
use crate::options::BAD_OPTION;
use crate::scene::body::{Body, Bounds};
use crate::scene::{Player, Property, Scene, Transform, angle_between};
use crate::tokens::is_volume;
use crate::wording::decimal;

/// Beyond these, single precision no longer holds a model of ordinary size.
const FACTORS: std::ops::RangeInclusive<f64> = 1e-6..=1e6;
/// Degrees below which a turn is only the rounding of turns that cancel.
const LEAST_TURN: f64 = 1e-9;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub(super) enum Facing {
    #[serde(rename = "+z", alias = "z", alias = "+Z", alias = "Z")]
    PlusZ,
    #[serde(rename = "-z", alias = "-Z")]
    MinusZ,
    #[serde(rename = "+x", alias = "x", alias = "+X", alias = "X")]
    PlusX,
    #[serde(rename = "-x", alias = "-X")]
    MinusX,
}

/// First to face the front, then by `degrees`.
pub(super) fn turn(
    scene: &mut Scene,
    facing: Option<Facing>,
    degrees: &[f64],
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let to_front: f64 = match facing {
        None | Some(Facing::PlusZ) => 0.0,
        Some(Facing::MinusZ) => 180.0,
        Some(Facing::PlusX) => -90.0,
        Some(Facing::MinusX) => 90.0,
    };
    let [x, y, z] = match *degrees {
        [] => [0.0; 3],
        [y] => [0.0, y, 0.0],
        [x, y, z] => [x, y, z],
        _ => {
            let problem = BAD_OPTION.with("the option turn takes one number or three");
            return Err(log.refuse(problem.help("give degrees: 180, or -90,0,0")));
        }
    }
    .map(f64::to_radians);
    let rotation =
        DQuat::from_euler(EulerRot::XYZEx, x, y, z) * DQuat::from_rotation_y(to_front.to_radians());
    let angle = angle_between(rotation, DQuat::IDENTITY).to_degrees();
    if angle > LEAST_TURN {
        fold_into_roots(scene, Transform::rigid(DVec3::ZERO, rotation));
        log.push(EDITED.with(format!("turned the model by {} degrees", decimal(angle, 3))));
    } else if facing.is_some() || !degrees.is_empty() {
        log.push(EDITED.with("the model already faces that way, so it was not turned"));
    }
    Ok(())
}

/// The factor that makes the model `height` tall at rest.
pub(super) fn factor_for(
    scene: &Scene,
    height: Length,
    log: &mut Diagnostics,
) -> Result<f64, Refused> {
    let rest = Player::new(scene, None).at(0.0);
    let mut bounds = Bounds::EMPTY;
    let mut points = Vec::new();
    for id in scene.node_ids().filter(|&id| rest.visible[id.0] && !is_volume(&scene[id].name)) {
        Body::of(scene, id).place(&rest, &mut points);
        bounds = bounds.with(points.iter().copied());
    }
    let now = bounds.max.y - bounds.min.y;
    if now > 1e-9 {
        return Ok(height.metres(now) / now);
    }
    let problem = BAD_OPTION.with("the option height: the model shows no mesh that has a height");
    Err(log.refuse(problem.advise("give a factor", "resize", "FACTOR")))
}

/// With `keeps_geometry` the roots take the scale. Otherwise every length changes and no node's
/// scale does, since games hand that on to whatever is attached to a bone.
pub(super) fn resize(
    scene: &mut Scene,
    factor: f64,
    keeps_geometry: bool,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if !FACTORS.contains(&factor) {
        let problem = BAD_OPTION.with(format!("a model cannot be resized by a factor of {factor}"));
        return Err(log.refuse(problem.help("give a factor from 0.000001 to 1000000")));
    }
    if keeps_geometry {
        fold_into_roots(scene, Transform { scale: DVec3::splat(factor), ..Transform::IDENTITY });
    } else {
        scale_lengths(scene, factor);
    }
    scene.clips.iter_mut().for_each(|clip| clip.bake_error *= factor);
    scene.nodes.iter_mut().for_each(|node| node.tree_size = node.tree_size.map(|it| it * factor));
    log.push(EDITED.with(format!("resized the model by a factor of {}", decimal(factor, 6))));
    Ok(())
}

fn fold_into_roots(scene: &mut Scene, outer: Transform) {
    let children = scene.children();
    // A skinned mesh follows its joints, and glTF asks that its own node has no pose.
    let is_placed = |id: usize| scene.nodes[id].skin.is_none() || !children[id].is_empty();
    let outers: Vec<Option<Transform>> = (scene.nodes.iter().enumerate())
        .map(|(id, node)| (node.parent.is_none() && is_placed(id)).then_some(outer))
        .collect();
    for (node, outer) in scene.nodes.iter_mut().zip(&outers) {
        outer.inspect(|outer| fold::into_node(node, outer));
    }
    scene.clips.iter_mut().for_each(|clip| fold::into_clip(clip, &outers));
}

fn scale_lengths(scene: &mut Scene, factor: f64) {
    *scene.resized.get_or_insert(1.0) *= factor;
    for node in &mut scene.nodes {
        node.rest.translation *= factor;
        node.matrix.iter_mut().for_each(|matrix| matrix.translation *= factor);
        if let Some(ball) = &mut node.left_out {
            ball.centre *= factor;
            ball.radius *= factor;
        }
    }
    for bind in scene.skins.iter_mut().flat_map(|skin| &mut skin.inverse_binds) {
        bind.translation *= factor;
    }
    let larger = DAffine3::from_scale(DVec3::splat(factor));
    for primitive in scene.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        *primitive = primitive.transformed(&larger);
    }
    for clip in &mut scene.clips {
        for track in clip.tracks.iter_mut().filter(|it| it.property == Property::Translation) {
            track.values = track.values.iter().map(|&it| (f64::from(it) * factor) as f32).collect();
        }
        for segment in &mut clip.segments {
            segment.from.translation *= factor;
            segment.translation *= factor;
        }
    }
}
