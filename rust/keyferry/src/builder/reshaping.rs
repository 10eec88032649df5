//! Puts the changing meshes of all recordings into the finished scene.

use std::collections::BTreeMap;

use super::recording::Recording;
use super::shapes::{Series, Shape, morph_track, show_in_turn};
use super::{SHAPE_CHANGES, SHAPE_STEPS};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::length::Length;
use crate::scene::axes::Axes;
use crate::scene::{NodeId, Scene};
use crate::wording::decimal;

/// The share of the tolerance that leaving shapes out may use.
const SHARE: f64 = 0.1;

/// `rests` holds the first shape that each node was given, which becomes its mesh.
pub(super) fn apply(
    scene: &mut Scene,
    rests: &BTreeMap<NodeId, Shape>,
    recordings: &[Recording],
    axes: &Axes,
    log: &mut Diagnostics,
) {
    for (&node, rest) in rests {
        // The morphing clips, each with its place among the targets.
        let (mut targets, mut morphing) = (Vec::new(), Vec::new());
        for recording in recordings {
            let Some(series) = recording.series.get(&node).filter(|own| !own.is_rigid) else {
                continue;
            };
            let clip = recording.clip;
            let series = series.until(scene.clips[clip].duration);
            let rate = recording.sampling.shape_rate;
            if rate == 0.0 {
                log.push(shape_changes(scene, clip, node, &series, rest));
            } else if series.morphs_from(rest) {
                let (keys, error) = series.key_shapes(SHARE * recording.tolerance);
                let error = error + series.bulge();
                if error > recording.tolerance / 2.0 {
                    log.push(straight_steps(scene, clip, node, error));
                }
                morphing.push((clip, targets.len()..targets.len() + keys.len()));
                targets.extend(keys);
            } else {
                let stills = series.stills(rate);
                log.push(shown_as_stills(scene, clip, node, stills.len()));
                show_in_turn(scene, clip, node, &stills, axes);
            }
        }
        for (clip, own) in morphing {
            let track = morph_track(node, &targets[own.clone()], own.start, targets.len());
            scene.clips[clip].tracks.push(track);
        }
        let mesh = rest.to_mesh(&targets, axes);
        scene[node].weights = vec![0.0; targets.len()];
        let is_shared = |id: NodeId| id != node && scene[id].mesh == scene[node].mesh;
        match scene[node].mesh.filter(|_| !scene.node_ids().any(is_shared)) {
            _ if mesh.primitives.is_empty() => scene[node].mesh = None,
            Some(own) => scene[own] = mesh,
            None => scene[node].mesh = Some(scene.add_mesh(mesh)),
        }
    }
}

fn about(diagnostic: Diagnostic, scene: &Scene, clip: usize, node: NodeId) -> Diagnostic {
    diagnostic.object(scene.label(node)).clip(&scene.clips[clip].name)
}

fn shape_changes(
    scene: &Scene,
    clip: usize,
    node: NodeId,
    series: &Series,
    rest: &Shape,
) -> Diagnostic {
    let (time, distance) = series.farthest_from(rest);
    let name = scene.label(node);
    let when = decimal(time, 3);
    let problem = if distance.is_finite() {
        let size = Length::Metres(distance);
        let message =
            format!("{name:?} changes shape by {size} at {when} s, but keeps its first shape");
        SHAPE_CHANGES.with(message).distance(distance)
    } else {
        SHAPE_CHANGES.with(format!(
            "{name:?} changes its faces or its UVs at {when} s, but keeps its first shape"
        ))
    };
    about(problem.time(time).help("animate it with bones instead"), scene, clip, node)
}

fn straight_steps(scene: &Scene, clip: usize, node: NodeId, error: f64) -> Diagnostic {
    let message = format!(
        "{:?} goes straight from one frame's shape to the next, which may be {} off between them",
        scene.label(node),
        Length::Metres(error)
    );
    about(SHAPE_STEPS.with(message).distance(error), scene, clip, node)
}

fn shown_as_stills(scene: &Scene, clip: usize, node: NodeId, count: usize) -> Diagnostic {
    let message = format!(
        "{:?} changes its faces or its UVs, so it is shown as {count} still meshes in turn",
        scene.label(node)
    );
    about(SHAPE_STEPS.with(message), scene, clip, node)
}
