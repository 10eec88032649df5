//! Chooses the samples of a rig, and finds each node's rigid frame at them.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DQuat};
use rayon::prelude::*;

use super::{Isometry, RigOptions};
use crate::scene::{NodeId, Player, Pose};
use crate::schedule::JUMP_SECONDS;

/// Samples closer than this, in seconds, would be one time in a file.
pub(crate) const SAME_TIME: f64 = 2e-5;
/// The change of shape that single-precision keys cause by themselves.
pub(super) const NOISE: f64 = 1e-5;

/// One time at which every part has a pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sample {
    /// In seconds.
    pub(crate) time: f64,
    /// A keyframe must begin here: something jumps, appears or sounds.
    pub(crate) is_knot: bool,
    /// When the source is read. It differs from `time` on the near side of a jump.
    probe: f64,
    /// The other side of the jump that this sample stands at.
    across: Option<f64>,
}

impl Sample {
    fn at(time: f64) -> Self {
        Self { time, is_knot: false, probe: time, across: None }
    }

    /// The source's pose. Its visibility is that from this sample on, and a node that is scaled to
    /// nothing on this side of a jump stands where it does on the other.
    pub(super) fn read(&self, player: &Player<'_>, pose: &mut Pose) {
        player.sample(self.probe, pose);
        if let Some(across) = self.across {
            let other = player.at(across);
            let collapsed = pose
                .world
                .iter_mut()
                .zip(other.world)
                .filter(|(world, _)| world.matrix3 == DMat3::ZERO);
            collapsed.for_each(|(world, other)| *world = other);
            if across > self.probe {
                pose.visible = other.visible;
            }
        }
    }
}

/// The schedule's times, with each jump spread over the millisecond after it.
pub(super) fn choose(options: &RigOptions<'_>, player: &Player<'_>) -> Vec<Sample> {
    let end = options.clip.duration;
    let mut knots = Vec::new();
    let mut ramps = Vec::new();
    if options.waits && end > 2.0 * JUMP_SECONDS {
        knots.push(Sample { probe: 0.0, ..Sample::at(JUMP_SECONDS) });
        ramps.push(0.0..JUMP_SECONDS);
    }
    for jump in &options.schedule.jumps {
        let before = jump.start.min(jump.end - 1e-9).min(jump.end.next_down());
        let (old, new) = (player.at(before), player.at(jump.end));
        let leaps = |(old, new): (&DAffine3, &DAffine3)| {
            old.matrix3 != DMat3::ZERO && new.matrix3 != DMat3::ZERO && !old.abs_diff_eq(*new, 1e-5)
        };
        if old.world.iter().zip(&new.world).any(leaps) {
            let start = jump.start.min(end - JUMP_SECONDS).max(0.0);
            let stop = jump.end.max(start + JUMP_SECONDS).min(end);
            knots.extend([
                Sample { probe: before.min(start), across: Some(jump.end), ..Sample::at(start) },
                Sample::at(stop),
            ]);
            ramps.push(start..stop);
        } else if jump.end > end - JUMP_SECONDS && end > JUMP_SECONDS {
            // Visibility changes as a keyframe begins, so a change at the very end needs a last,
            // brief one.
            knots.push(Sample { across: Some(end), ..Sample::at(end - JUMP_SECONDS) });
            ramps.push(end - JUMP_SECONDS..end);
        } else {
            knots.push(Sample { across: Some(before), ..Sample::at(jump.end) });
        }
    }
    knots.extend(
        options.knots.iter().chain(&[0.0, end]).map(|&time| Sample::at(time.clamp(0.0, end))),
    );

    let catch_up = options.waits.then_some(2.0 * JUMP_SECONDS).filter(|&time| time < end);
    let plain = options.schedule.times.iter().copied().chain(catch_up).map(Sample::at);
    let mut samples: Vec<Sample> =
        knots.into_iter().map(|knot| Sample { is_knot: true, ..knot }).chain(plain).collect();
    let on_ramp = |time: f64| {
        ramps[..ramps.partition_point(|ramp| ramp.start < time)]
            .last()
            .is_some_and(|ramp| time < ramp.end)
    };
    samples.retain(|sample| sample.across.is_some() || !on_ramp(sample.time));
    samples.sort_by(|a, b| a.time.total_cmp(&b.time));
    samples.dedup_by(|later, earlier| {
        let same = later.time - earlier.time < SAME_TIME;
        if same
            && (later.across.is_some(), later.is_knot) > (earlier.across.is_some(), earlier.is_knot)
        {
            *earlier = *later;
        }
        same
    });
    samples[0].time = 0.0;
    samples
}

/// One value per sample, or a single one for all. Copies share them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Series<T>(Arc<[T]>);

impl<T: PartialEq> Series<T> {
    pub(crate) fn constant(value: T) -> Self {
        Self([value].into())
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.0.len() == 1
    }
}

impl<T: Copy + PartialEq> FromIterator<T> for Series<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values: Arc<[T]> = values.into_iter().collect();
        Self(if values.iter().all(|value| *value == values[0]) {
            values.iter().take(1).copied().collect()
        } else {
            values
        })
    }
}

impl<T> Index<usize> for Series<T> {
    type Output = T;

    #[inline]
    fn index(&self, sample: usize) -> &T {
        &self.0[sample.min(self.0.len() - 1)]
    }
}

/// A node's world matrix as `frame(t) · shape(t)`. The node is rigid if its shape never changes.
#[derive(Clone, Debug)]
pub(super) struct Factored {
    pub(super) frames: Series<Isometry>,
    pub(super) visible: Series<bool>,
    /// The sample whose shape stands for all: the first, or the one of middling size if the shape
    /// changes.
    pub(super) reference: usize,
    /// The most that the shape departs from that one, as a share of its size.
    pub(super) shape_change: f64,
}

#[derive(Clone, Copy)]
struct Reading {
    /// `None` while the node is scaled to a point or a line.
    frame: Option<Isometry>,
    shape: [f32; 9],
    visible: bool,
}

impl Reading {
    /// Gram-Schmidt commutes with rotation, so a constant shape gives a frame that turns exactly
    /// with the node.
    fn of(pose: &Pose, node: NodeId) -> Self {
        let DAffine3 { matrix3, translation } = pose.world[node.0];
        let axes = (0..3).find_map(|first| {
            let (a, b) = (matrix3.col(first), matrix3.col((first + 1) % 3));
            let (x, z) = (a.try_normalize()?, a.cross(b).try_normalize()?);
            let mut axes = [x, z.cross(x), z];
            axes.rotate_right(first);
            Some(DMat3::from_cols(axes[0], axes[1], axes[2]))
        });
        Self {
            frame: axes.map(|axes| Isometry {
                translation,
                rotation: DQuat::from_mat3(&axes).normalize(),
            }),
            shape: (axes.unwrap_or_default().transpose() * matrix3).as_mat3().to_cols_array(),
            visible: pose.visible[node.0],
        }
    }

    fn size(&self) -> f32 {
        self.shape.iter().map(|entry| entry * entry).sum::<f32>().sqrt()
    }
}

/// Factors `nodes`, which list parents first, into their places in `factored`.
pub(super) fn factor(
    options: &RigOptions<'_>,
    samples: &[Sample],
    nodes: &[NodeId],
    factored: &mut [Option<Factored>],
) {
    if nodes.is_empty() {
        return;
    }
    let scene = options.scene;
    let posed = scene.with_ancestors(nodes.iter().copied());
    let player = Player::new(scene, Some(options.clip)).only(&posed);
    let read = |pose: &mut Pose, sample: &Sample| {
        sample.read(&player, pose);
        nodes.iter().map(|&node| Reading::of(pose, node)).collect()
    };
    let rows: Vec<Vec<Reading>> =
        samples.par_iter().with_min_len(256).map_init(Pose::default, read).collect();

    let ground = Series::constant(Isometry::IDENTITY);
    for (column, &node) in nodes.iter().enumerate() {
        let readings: Vec<Reading> = rows.iter().map(|row| row[column]).collect();
        let above = scene.lineage(node).skip(1).find_map(|above| factored[above.0].as_ref());
        let frames = bridge_gaps(&readings, above.map_or(&ground, |it| &it.frames), samples);
        let (reference, shape_change) = shape_change(&readings);
        let visible = readings.iter().map(|reading| reading.visible).collect();
        factored[node.0] = Some(Factored { frames, visible, reference, shape_change });
    }
}

/// Gives each follower the frames of its leader.
pub(super) fn follow(
    player: &Player<'_>,
    samples: &[Sample],
    followers: &BTreeMap<NodeId, NodeId>,
    factored: &mut [Option<Factored>],
) {
    let mut poses: BTreeMap<usize, Pose> = BTreeMap::new();
    for (node, leader) in followers {
        let Some(mut own) = factored[leader.0].clone() else { continue };
        let pose = poses.entry(own.reference).or_insert_with(|| {
            let mut pose = Pose::default();
            samples[own.reference].read(player, &mut pose);
            pose
        });
        if !pose.visible[node.0] {
            own.visible = Series::constant(false);
        }
        factored[node.0] = Some(own);
    }
}

/// Where a node has no frame it is not seen, so it may take the cheapest way: straight, as its
/// parent sees it.
fn bridge_gaps(
    readings: &[Reading],
    parent: &Series<Isometry>,
    samples: &[Sample],
) -> Series<Isometry> {
    let known: Vec<usize> = (0..readings.len()).filter(|&k| readings[k].frame.is_some()).collect();
    let local = |k: usize| {
        readings[k].frame.map_or(Isometry::IDENTITY, |frame| parent[k].inverse() * frame)
    };
    let bridge = |k: usize| {
        let next = known.partition_point(|&known| known < k);
        match (known[..next].last(), known.get(next)) {
            (Some(&a), Some(&b)) => local(a).lerp(
                local(b),
                (samples[k].time - samples[a].time) / (samples[b].time - samples[a].time),
            ),
            (Some(&only), None) | (None, Some(&only)) => local(only),
            (None, None) => Isometry::IDENTITY,
        }
    };
    (0..readings.len())
        .map(|k| readings[k].frame.unwrap_or_else(|| parent[k] * bridge(k)))
        .collect()
}

fn shape_change(readings: &[Reading]) -> (usize, f64) {
    let shown = || readings.iter().enumerate().filter(|(_, reading)| reading.visible);
    let against = |reference: &Reading| {
        let gap = |other: &Reading| {
            other.shape.iter().zip(reference.shape).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
        };
        f64::from(
            shown().map(|(_, other)| gap(other)).fold(0.0, f32::max).sqrt()
                / reference.size().max(f32::MIN_POSITIVE),
        )
    };
    let Some((first, reading)) = shown().next() else { return (0, 0.0) };
    let shape_change = against(reading);
    if shape_change < 1e-4 {
        return (first, shape_change);
    }
    let (least, most) = shown().fold((f32::MAX, 0.0_f32), |(least, most), (_, r)| {
        (least.min(r.size()), most.max(r.size()))
    });
    let off_middle = |reading: &Reading| (reading.size() - f32::midpoint(least, most)).abs();
    let (middling, reading) = shown()
        .min_by(|a, b| off_middle(a.1).total_cmp(&off_middle(b.1)))
        .unwrap_or((first, reading));
    (middling, against(reading))
}
