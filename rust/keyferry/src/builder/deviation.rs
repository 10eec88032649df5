//! How far straight lines between samples may stray from the motion, judged from the samples alone.
//!
//! Checking each stretch at its middle would double the samples. Instead the change of velocity at
//! each key is read: spread evenly it is curvature, alone it is a corner on that key, and on two
//! neighbouring keys it is a corner or a jump between them.

use std::ops::Range;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::extent::{Extent, difference};
use super::layout::{Layout, Local};
use super::recording::{Purpose, Recording};
use crate::scene::{Clip, NodeId, Player, Pose, Scene, Transform};

/// Relative error of the time at which a host evaluates: it counts frames and angles in single
/// precision.
pub(super) const TIME_NOISE: f64 = 1.2e-7;

/// What is known about the stretch between two neighbouring keys. The node is the one that strays
/// most.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Deviation {
    /// In metres.
    pub(super) error: f64,
    node: usize,
    /// There is a corner or a jump inside.
    pub(super) rough: bool,
    /// The node moves far faster here than on either side.
    pub(super) sudden: bool,
    /// How much rounding blurs the samples, in metres.
    pub(super) noise: f64,
}

/// What one key says about one node, in metres and seconds.
#[derive(Clone, Copy, Debug, Default)]
struct Reading {
    /// The change of velocity, less what noise explains.
    kink: f64,
    /// On leaving the key.
    speed: f64,
    noise: f64,
}

/// One recording in a layout.
pub(super) struct Trajectory<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) recording: &'a Recording,
    /// Of each node, sample by sample; empty if it rests.
    pub(super) locals: Vec<&'a [Local]>,
    /// The nodes that move or morph, and their ancestors; parents first.
    links: Vec<Link<'a>>,
}

struct Link<'a> {
    node: usize,
    /// Among the links.
    parent: Option<usize>,
    /// `None` for a helper.
    extent: Option<&'a Extent>,
    /// Its place among a sample's weights.
    weights: Range<usize>,
}

impl<'a> Trajectory<'a> {
    pub(super) fn new(
        layout: &'a Layout<'a>,
        recording: &'a Recording,
        locals: Vec<&'a [Local]>,
    ) -> Self {
        let mut weights = vec![0..0; locals.len()];
        recording.weight_ranges(layout.host).for_each(|(node, range)| weights[node.0] = range);
        let (mut links, mut places) = (Vec::new(), vec![None; locals.len()]);
        for node in
            (0..locals.len()).filter(|&node| !locals[node].is_empty() || !weights[node].is_empty())
        {
            let lineage = std::iter::successors(Some(node), |&node| {
                layout.nodes[node].parent.map(|parent| parent.0)
            });
            let missing: Vec<usize> = lineage.take_while(|&node| places[node].is_none()).collect();
            for node in missing.into_iter().rev() {
                places[node] = Some(links.len());
                let parent = layout.nodes[node].parent.and_then(|parent| places[parent.0]);
                let extent = recording.extents.get(node).filter(|_| node < layout.host.nodes.len());
                links.push(Link { node, parent, extent, weights: weights[node].clone() });
            }
        }
        Self { layout, recording, locals, links }
    }

    fn pose(&self, link: &Link<'_>, sample: usize) -> &Transform {
        self.locals[link.node]
            .get(sample)
            .map_or(&self.layout.nodes[link.node].rest, |local| &local.pose)
    }

    fn weight(&self, link: &Link<'_>, sample: usize, target: usize) -> f64 {
        self.recording.samples[sample].weights[link.weights.clone()]
            .get(target)
            .map_or(0.0, |&weight| weight.into())
    }

    fn worlds(&self, local: impl Fn(&Link<'_>) -> Transform) -> Vec<DAffine3> {
        let mut worlds: Vec<DAffine3> = Vec::with_capacity(self.links.len());
        for link in &self.links {
            let matrix = local(link).to_affine();
            worlds.push(link.parent.map_or(matrix, |parent| worlds[parent] * matrix));
        }
        worlds
    }

    /// How far `sample` lies from the straight way between the samples `from` and `to`, in metres.
    pub(super) fn miss(&self, from: usize, sample: usize, to: usize) -> f64 {
        let time = |sample| self.recording.time(sample);
        let share = (time(sample) - time(from)) / (time(to) - time(from));
        let actual = self.worlds(|link| *self.pose(link, sample));
        let blended = self.worlds(|link| {
            let (a, b) = (self.pose(link, from), self.pose(link, to));
            let (translation, scale) =
                (a.translation.lerp(b.translation, share), a.scale.lerp(b.scale, share));
            Transform { translation, rotation: a.rotation.slerp(b.rotation, share), scale }
        });
        let distances = self.links.iter().zip(actual.iter().zip(&blended)).filter_map(
            |(link, (actual, blended))| {
                let weight = |sample, target| self.weight(link, sample, target);
                let off = |t| {
                    weight(from, t) + share * (weight(to, t) - weight(from, t)) - weight(sample, t)
                };
                Some(
                    link.extent?.farthest(&difference(actual, blended))
                        + link.extent?.morphed(actual, off),
                )
            },
        );
        distances.fold(0.0, f64::max)
    }

    /// The most that any node turns in its parent from one sample to another, in radians, the short
    /// way.
    pub(super) fn turn(&self, from: usize, to: usize) -> f64 {
        let pairs = self.locals.iter().filter_map(|locals| locals.get(from).zip(locals.get(to)));
        let known = pairs.filter(|(a, b)| (a.rotation_noise + b.rotation_noise).is_finite());
        2.0 * known
            .map(|(a, b)| a.pose.rotation.dot(b.pose.rotation).abs())
            .fold(1.0, f64::min)
            .acos()
    }

    /// The deviation between each two neighbours among `keys`. Leaps have none.
    pub(super) fn deviations(&self, keys: &[usize]) -> Vec<Deviation> {
        let mut deviations = vec![Deviation::default(); keys.len() - 1];
        let mut start = 0;
        for run in
            keys.split_inclusive(|&key| self.recording.samples[key].at.purpose == Purpose::Leap)
        {
            let spans: Vec<f64> = run
                .windows(2)
                .map(|pair| self.recording.time(pair[1]) - self.recording.time(pair[0]))
                .collect();
            let readings = self.links.iter().zip(self.readings(run, &spans));
            for (link, readings) in
                readings.filter(|(link, _)| link.extent.is_some() && !spans.is_empty())
            {
                for (worst, deviation) in
                    deviations[start..].iter_mut().zip(deviations_of(&readings, &spans))
                {
                    let noise = worst.noise.max(deviation.noise);
                    if deviation.error + deviation.noise > worst.error + worst.noise {
                        *worst = Deviation { node: link.node, ..deviation };
                    }
                    worst.noise = noise;
                }
            }
            start += run.len();
        }
        deviations
    }

    /// For each link, what each key of a run without leaps says. Outside the run all stands still.
    fn readings(&self, run: &[usize], spans: &[f64]) -> Vec<Vec<Reading>> {
        let mut readings = vec![Vec::with_capacity(run.len()); self.links.len()];
        let mut passages = vec![Passage::STILL; self.links.len()];
        let mut rates = vec![Rate::default(); self.links.len()];
        for (index, &key) in run.iter().enumerate() {
            let before = index.checked_sub(1).map(|index| (run[index], -spans[index]));
            let after = spans.get(index).map(|&span| (run[index + 1], span));
            for (place, link) in self.links.iter().enumerate() {
                let pose = self.pose(link, key);
                let leaving = after.map_or_else(Rate::default, |(next, span)| {
                    Rate::of(pose, self.pose(link, next), span)
                });
                let arriving = std::mem::replace(&mut rates[place], leaving);
                let own = Passage {
                    matrix: pose.to_affine(),
                    arriving: arriving.at(pose),
                    leaving: leaving.at(pose),
                };
                passages[place] = link.parent.map_or(own, |parent| passages[parent].carry(&own));

                let earlier = readings[place].last();
                let reading = self.reading(link, key, [before, after], &passages[place], earlier);
                readings[place].extend(reading);
            }
        }
        readings
    }

    /// What `key` says about a link, unless that is a helper. Its `neighbours` are the keys before
    /// and after it, with the seconds to each.
    fn reading(
        &self,
        link: &Link<'_>,
        key: usize,
        neighbours: [Option<(usize, f64)>; 2],
        passage: &Passage,
        earlier: Option<&Reading>,
    ) -> Option<Reading> {
        let extent = link.extent?;
        let [before, after] = neighbours;
        let slope = |side: Option<(usize, f64)>, target| {
            side.map_or(0.0, |(other, span)| {
                (self.weight(link, other, target) - self.weight(link, key, target)) / span
            })
        };
        let Passage { matrix: world, arriving, leaving } = passage;
        let speed = extent.farthest(leaving) + extent.morphed(world, |target| slope(after, target));
        let kink = extent.farthest(&difference(leaving, arriving))
            + extent.morphed(world, |target| slope(after, target) - slope(before, target));

        let fastest = earlier.map_or(speed, |earlier| earlier.speed.max(speed));
        let noise = 1.2e-7 * world.translation.length()
            + 1e-6 * self.recording.diagonal
            + TIME_NOISE * fastest * self.recording.time(key);
        let sharpness: f64 = neighbours.iter().flatten().map(|(_, span)| 1.0 / span.abs()).sum();
        Some(Reading { kink: (kink - noise * sharpness).max(0.0), speed, noise })
    }

    /// How far `clip`, made from this recording, may stray from the host's motion, and the node
    /// that strays most.
    pub(super) fn error(&self, scene: &Scene, clip: &Clip) -> (f64, NodeId) {
        let worse = |a: (f64, usize), b: (f64, usize)| if b.0 > a.0 { b } else { a };
        let deviations = match self.recording.sampling.frames_only {
            true => Vec::new(),
            false => self.deviations(&self.recording.keys()),
        };
        let between = deviations
            .iter()
            .map(|deviation| (deviation.error + deviation.noise, deviation.node))
            .fold((0.0, 0), worse);
        let linked: Vec<NodeId> = self.links.iter().map(|link| NodeId(link.node)).collect();
        let (player, mut pose) = (Player::new(scene, Some(clip)).only(&linked), Pose::default());
        let sampled: Vec<(usize, NodeId)> = self
            .recording
            .nodes
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, node)| !self.locals[node.0].is_empty())
            .collect();
        let mut on_keys = (0.0, 0);
        for sample in
            self.recording.samples.iter().filter(|sample| sample.at.purpose != Purpose::Probe)
        {
            player.sample(sample.at.time.into(), &mut pose);
            for &(slot, NodeId(node)) in &sampled {
                let distance = self.recording.extents[node]
                    .farthest(&difference(&pose.world[node], &sample.world[slot]));
                on_keys = worse(on_keys, (distance, node));
            }
        }
        (between.0 + on_keys.0, NodeId(worse(between, on_keys).1))
    }
}

/// The deviations of one node in a run of keys that lie `spans` apart.
fn deviations_of(readings: &[Reading], spans: &[f64]) -> impl Iterator<Item = Deviation> {
    let last = spans.len();
    let width = move |key: usize| (spans[key.saturating_sub(1)] + spans[key.min(last - 1)]) / 2.0;
    // An end has no neighbour to be compared with, so it is taken to bend at least as the key
    // beside it does.
    let kink =
        move |key: usize| readings[key].kink.max(readings[key.clamp(1, (last - 1).max(1))].kink);
    let bend = move |key: Option<usize>| {
        key.filter(|&key| key <= last).map_or(0.0, |key| kink(key) / width(key))
    };
    spans.iter().enumerate().map(move |(key, &span)| {
        let outer = [key.checked_sub(1), Some(key + 2)];
        let ends = [
            (bend(Some(key)), bend(outer[0]), width(key)),
            (bend(Some(key + 1)), bend(outer[1]), width(key + 1)),
        ];
        let [gentle, sharp] = if ends[0].0 < ends[1].0 { ends } else { [ends[1], ends[0]] };
        // What the sharper end has beyond the trend of the other is a corner on that key, which
        // costs nothing.
        let smooth = 1.1 * sharp.0.min(1.5 * gentle.0 + 0.5 * gentle.1) * span * span / 8.0;
        let excess = ends.map(|(own, outer, width)| (own - 1.5 * outer).max(0.0) * width);
        let rough = span * excess[0].min(excess[1]);
        let around =
            [outer[0], Some(key + 1)].map(|key| key.map_or(0.0, |key| readings[key].speed));
        Deviation {
            error: smooth.max(rough),
            node: 0,
            rough: rough > smooth,
            sudden: readings[key].speed > 4.0 * around[0].max(around[1]),
            noise: readings[key].noise.max(readings[key + 1].noise),
        }
    })
}

/// A matrix at a key, and its rate of change on either side.
#[derive(Clone, Copy, Debug)]
struct Passage {
    matrix: DAffine3,
    arriving: DAffine3,
    leaving: DAffine3,
}

impl Passage {
    const STILL: Self =
        Self { matrix: DAffine3::IDENTITY, arriving: DAffine3::ZERO, leaving: DAffine3::ZERO };

    /// The passage of `child` in this one's outer space, by the product rule.
    fn carry(&self, child: &Self) -> Self {
        let rate = |outer: DAffine3, inner: DAffine3| {
            let carried = outer * child.matrix;
            DAffine3 {
                matrix3: carried.matrix3 + self.matrix.matrix3 * inner.matrix3,
                translation: carried.translation + self.matrix.matrix3 * inner.translation,
            }
        };
        Self {
            matrix: self.matrix * child.matrix,
            arriving: rate(self.arriving, child.arriving),
            leaving: rate(self.leaving, child.leaving),
        }
    }
}

/// How fast a pose changes between two keys, per second.
#[derive(Clone, Copy, Debug, Default)]
struct Rate {
    translation: DVec3,
    /// About the node's own axes.
    rotation: DVec3,
    scale: DVec3,
}

impl Rate {
    fn of(from: &Transform, to: &Transform, span: f64) -> Self {
        Self {
            translation: (to.translation - from.translation) / span,
            rotation: turn_between(from.rotation, to.rotation) / span,
            scale: (to.scale - from.scale) / span,
        }
    }

    /// The derivative of the matrix of `pose`.
    fn at(&self, pose: &Transform) -> DAffine3 {
        let column = |axis: usize| {
            let unit = DVec3::AXES[axis];
            self.rotation.cross(unit) * pose.scale[axis] + unit * self.scale[axis]
        };
        let matrix3 =
            DMat3::from_quat(pose.rotation) * DMat3::from_cols(column(0), column(1), column(2));
        DAffine3 { matrix3, translation: self.translation }
    }
}

/// The short turn from one rotation to another as axis times radians, in the turning node's space.
pub(super) fn turn_between(from: DQuat, to: DQuat) -> DVec3 {
    let turn = from.conjugate() * to;
    let sine = turn.xyz().length();
    if sine == 0.0 {
        DVec3::ZERO
    } else {
        turn.xyz() * (2.0 * sine.atan2(turn.w.abs()) / sine * turn.w.signum())
    }
}
