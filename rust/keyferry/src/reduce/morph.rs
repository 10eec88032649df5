//! Morph weights. They move a vertex in its own space, so their error simply adds to that of the
//! pose.

use super::curve::Curves;
use super::reach::Morphing;
use super::spans;
use crate::scene::{Interpolation, Property, Track};
use crate::schedule::inner_times;

impl Morphing {
    /// The most that an offset of the mesh ever grows on its way into the world. `magnifications`
    /// tell that of each node.
    pub(super) fn magnification(&self, magnifications: &[f64]) -> f64 {
        let through = self.carriers.iter().map(|it| it.stretch * magnifications[it.node.0]);
        through.fold(0.0, f64::max)
    }

    /// The farthest that these weights move a vertex, in the mesh's space.
    pub(super) fn moved(&self, weights: &[f64]) -> f64 {
        weighted(weights, &self.offsets)
    }

    /// A track of its weights with fewer keys. `allowed` is a distance in the mesh's space.
    pub(super) fn thin(&self, track: &Track, allowed: f64) -> Track {
        if track.interpolation != Interpolation::Linear || !track.times.is_sorted_by(|a, b| a < b) {
            return track.clone();
        }
        let time = |key: usize| f64::from(track.times[key]);
        let mut errors = vec![0.0; track.width()];
        let joins = |from: usize, to: usize| {
            (from + 1..to).all(|key| {
                let share = (time(key) - time(from)) / (time(to) - time(from));
                let ends = track.key(from).iter().zip(track.key(to));
                for ((error, (&a, &b)), &stored) in errors.iter_mut().zip(ends).zip(track.key(key))
                {
                    *error =
                        f64::from(a) * (1.0 - share) + f64::from(b) * share - f64::from(stored);
                }
                self.moved(&errors) <= allowed && weighted(&errors, &self.shading) <= 1.0
            })
        };
        spans::keep(track, &spans::choose(track.times.len(), joins))
    }

    /// How far the weights of two versions of a clip put a vertex apart, in the mesh's space.
    pub(super) fn error(&self, versions: [&Curves<'_>; 2]) -> f64 {
        let tracks = versions.map(|curves| curves.track(self.node, Property::Weights));
        if tracks[0] == tracks[1] {
            return 0.0;
        }
        let gap = |time: f64| {
            let [a, b] = versions.map(|curves| self.weights(curves, time));
            self.moved(&a.into_iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
        };
        tracks.into_iter().flatten().flat_map(turning_points).map(gap).fold(0.0, f64::max)
    }

    fn weights(&self, curves: &Curves<'_>, time: f64) -> Vec<f64> {
        let at_rest = &curves.scene[self.node].weights;
        let mut weights: Vec<f64> = at_rest.iter().copied().map(f64::from).collect();
        if let Some(track) = curves.track(self.node, Property::Weights) {
            weights.resize(track.width(), 0.0);
            track.sample(time, &mut weights);
        }
        weights.resize(self.offsets.len(), 0.0);
        weights
    }
}

fn weighted(weights: &[f64], effects: &[f64]) -> f64 {
    weights.iter().zip(effects).map(|(weight, effect)| weight.abs() * effect).sum()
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
