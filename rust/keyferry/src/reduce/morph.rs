//! Morph weights. They move a vertex in its own space, so their error simply adds to that of the
//! pose.

use super::curve::{Curve, Curves};
use super::lanes::stretch;
use super::limb::resting;
use super::reach::{Ball, Morphing, Reach};
use super::{spans, strictest_share};
use crate::scene::{Interpolation, NodeId, Property, Track};
use crate::schedule::inner_times;

/// The share of the tolerance for weights, in a clip that poses nodes as well.
const SHARE: f64 = 0.3;
/// The share in one that does not.
const LONE_SHARE: f64 = 0.95;

/// Thins the linear weight tracks among `tracks`, and returns the error in metres.
pub(super) fn reduce(
    reach: &Reach<'_>,
    source: &Curves<'_>,
    tracks: &mut [Track],
    tolerance: f64,
) -> f64 {
    let scene = reach.scene;
    let share = if scene.node_ids().any(|id| source.poses(id)) { SHARE } else { LONE_SHARE };
    let allowed = tolerance * share * strictest_share(scene);
    for morphing in &reach.morphing {
        let Some(track) = source.track(morphing.node, Property::Weights) else { continue };
        let track = &mut tracks[source.index(track)];
        if track.interpolation == Interpolation::Linear && track.times.is_sorted_by(|a, b| a < b) {
            *track = thin(track, &morphing.offsets, allowed / magnification(morphing, source));
        }
    }
    error(reach, source, &Curves::of(scene, tracks))
}

fn thin(track: &Track, offsets: &[f64], allowed: f64) -> Track {
    let time = |key: usize| f64::from(track.times[key]);
    let joins = |from: usize, to: usize| {
        (from + 1..to).all(|key| {
            let share = (time(key) - time(from)) / (time(to) - time(from));
            let blended = track
                .key(from)
                .iter()
                .zip(track.key(to))
                .map(|(&a, &b)| f64::from(a) * (1.0 - share) + f64::from(b) * share);
            moved(
                blended.zip(track.key(key)).map(|(blended, &stored)| blended - f64::from(stored)),
                offsets,
            ) <= allowed
        })
    };
    spans::keep(track, &spans::choose(track.times.len(), joins))
}

/// The farthest that these weights move a vertex.
fn moved(weights: impl Iterator<Item = f64>, offsets: &[f64]) -> f64 {
    weights.zip(offsets).map(|(weight, offset)| weight.abs() * offset).sum()
}

/// How far the weights of `result` may put a vertex from where those of `source` do, in metres.
pub(super) fn error(reach: &Reach<'_>, source: &Curves<'_>, result: &Curves<'_>) -> f64 {
    let of = |morphing: &Morphing| {
        let tracks = [source, result].map(|curves| curves.track(morphing.node, Property::Weights));
        if tracks[0] == tracks[1] {
            return 0.0;
        }
        let gap = |time: f64| {
            let [a, b] = [source, result].map(|curves| weights(morphing, curves, time));
            moved(a.into_iter().zip(b).map(|(a, b)| a - b), &morphing.offsets)
        };
        let local =
            tracks.into_iter().flatten().flat_map(turning_points).map(gap).fold(0.0, f64::max);
        if local > 0.0 { local * magnification(morphing, source) } else { 0.0 }
    };
    reach.morphing.iter().map(of).fold(0.0, f64::max)
}

fn weights(morphing: &Morphing, curves: &Curves<'_>, time: f64) -> Vec<f64> {
    let mut weights: Vec<f64> =
        curves.scene[morphing.node].weights.iter().copied().map(f64::from).collect();
    if let Some(track) = curves.track(morphing.node, Property::Weights) {
        weights.resize(track.width(), 0.0);
        track.sample(time, &mut weights);
    }
    weights.resize(morphing.offsets.len(), 0.0);
    weights
}

/// The times at which a straight or stepped track has its extremes; for a cubic one, enough to come
/// close.
fn turning_points(track: &Track) -> impl Iterator<Item = f64> {
    let pieces = if track.interpolation == Interpolation::Cubic { 32 } else { 1 };
    let inner = track
        .times
        .windows(2)
        .flat_map(move |two| inner_times(two[0].into(), two[1].into(), pieces));
    track.times.iter().flat_map(|&key| [f64::from(key).next_down(), key.into()]).chain(inner)
}

/// No less than the size of any number that a track plays, component by component.
fn largest(track: &Track) -> Vec<f64> {
    let (width, mut largest) = (track.width(), vec![0.0_f64; track.width()]);
    for key in 0..track.times.len() {
        let span = f64::from(
            track.times[(key + 1).min(track.times.len() - 1)] - track.times[key.saturating_sub(1)],
        );
        for (index, largest) in largest.iter_mut().enumerate() {
            // A cubic curve stays among its Bézier points.
            let slope =
                |offset: usize| f64::from(track.values[(3 * key + offset) * width + index].abs());
            let handle = if track.interpolation == Interpolation::Cubic {
                slope(0).max(slope(2)) * span / 3.0
            } else {
                0.0
            };
            *largest = largest.max(f64::from(track.key(key)[index].abs()) + handle);
        }
    }
    largest
}

/// The most that an offset of the mesh ever grows on its way into the world.
fn magnification(morphing: &Morphing, curves: &Curves<'_>) -> f64 {
    let local = |id: NodeId| match curves.curve(id, Property::Scale) {
        _ if !curves.poses(id) => stretch(&resting(curves.scene, id).matrix3),
        Curve::Still(scale) => scale.abs().max_element(),
        Curve::Moving(track) => largest(track).into_iter().fold(0.0, f64::max),
    };
    let world = |node: NodeId| curves.scene.lineage(node).map(local).product::<f64>();
    morphing
        .carriers
        .iter()
        .map(|carrier| carrier.stretch * world(carrier.node))
        .fold(0.0, f64::max)
}

/// The scene's balls, with room for all the morphing of a clip.
pub(super) fn grown_balls(reach: &Reach<'_>, curves: &Curves<'_>) -> Vec<Ball> {
    let mut growth = vec![0.0_f64; reach.balls.len()];
    for morphing in &reach.morphing {
        let weights = curves
            .track(morphing.node, Property::Weights)
            .map_or_else(|| weights(morphing, curves, 0.0), largest);
        let farthest = moved(weights.into_iter(), &morphing.offsets);
        for carrier in &morphing.carriers {
            growth[carrier.node.0] = growth[carrier.node.0].max(farthest * carrier.stretch);
        }
    }
    reach
        .balls
        .iter()
        .zip(growth)
        .map(|(ball, growth)| Ball { radius: ball.radius + growth, ..*ball })
        .collect()
}
