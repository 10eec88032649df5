//! The samples of one clip: those asked for, and those received.

use std::collections::{BTreeMap, HashSet};

use glam::{DAffine3, Mat4};

use super::extent::Extent;
use super::shapes::{Series, Shape};
use super::{Sampling, is_transposed};
use crate::diagnostic::{Diagnostics, Refused};
use crate::length::Length;
use crate::limits;
use crate::scene::axes::Axes;
use crate::scene::validate::INVALID_SCENE;
use crate::scene::{Clip, Interpolation, NodeId, Property, Scene, Track};
use crate::wording::decimal;

/// Seconds between a probe and its frame: well inside what a jump may take, yet thousandths of a
/// frame, which hosts tell apart. A spin of 8640° a second turns 2° in it.
pub(super) const PROBE_STEP: f32 = 1.0 / 4096.0;
/// Every so many frames get a probe without a hint, since a driver can spin an object too.
const FRAMES_PER_PROBE: usize = 8;
/// Clips of more frames than this are first sampled less often.
const MOST_FRAMES: f64 = 20_000.0;

/// Metres. Sampling spends a tenth of this, which leaves most of the 1 cm that RVGL aims at however
/// large a tree is.
const WIDEST_DEFAULT: f64 = 0.03;
/// A mesh that keeps its shape to this share of the tolerance is rigid.
const RIGID_SHARE: f64 = 0.05;

/// A time that is asked for. It is exact in `f32`, as the times of tracks are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) time: f32,
    /// When a jump that arrives here is keyed. A frame is sampled at the `f32` above it, to be
    /// sure of the new state, and keyed at the one below, so that playing the frame shows that
    /// state.
    pub(super) stamp: f32,
    pub(super) purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// A key from which the motion leaps to the next one.
    Leap,
    /// A key on a frame or a hint, where a step is likely to land.
    Frame,
    /// A key between frames.
    Key,
    /// No key: it only tests the keys around it.
    Probe,
}

impl Moment {
    pub(super) fn new(time: f32, purpose: Purpose) -> Self {
        Self { time, stamp: time, purpose }
    }

    fn frame(exact: f64) -> Self {
        let nearest = exact as f32;
        let time = if f64::from(nearest) < exact { nearest.next_up() } else { nearest };
        Self {
            time,
            stamp: if f64::from(time) > exact { time.next_down() } else { time },
            purpose: Purpose::Frame,
        }
    }
}

/// The time of the probe for a key at `time`.
pub(super) fn just_before(time: f32) -> f32 {
    // Late in a long clip the step is finer than `f32`, and the probe must still come before the
    // frame's stamp.
    (time - PROBE_STEP).min(time.next_down().next_down())
}

/// The state of a recording's nodes at one moment, in glTF's axes.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) at: Moment,
    pub(super) world: Vec<DAffine3>,
    pub(super) visible: Vec<bool>,
    pub(super) weights: Vec<f32>,
    /// On a probed frame, once judged: the longest stretch between keys that is safe around here,
    /// in seconds.
    pub(super) pace: Option<f64>,
}

/// One round of samples as the host gives them: time after time, and within that node after node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Given<'a> {
    pub(super) world: &'a [f32],
    pub(super) visible: &'a [u8],
    pub(super) weights: &'a [f32],
}

/// All that a host has told of one clip.
#[derive(Debug, Default)]
pub(super) struct Recording {
    /// Its place among the scene's clips.
    pub(super) clip: usize,
    pub(super) nodes: Vec<NodeId>,
    pub(super) fps: f64,
    pub(super) sampling: Sampling,
    /// Of the nodes whose mesh changes.
    pub(super) series: BTreeMap<NodeId, Series>,
    /// How far a mesh that counts as rigid is from being so, in metres.
    pub(super) shape_error: f64,
    /// Rising in time.
    pub(super) samples: Vec<Sample>,
    pub(super) wanted: Vec<Moment>,
    pub(super) rounds: usize,
    /// Something steps so regularly that it looked smooth, so no frame can be trusted without a
    /// probe.
    pub(super) hides_steps: bool,
    /// The export's, in metres. It and the next two are known after the first round, which shows
    /// what moves.
    pub(super) tolerance: f64,
    /// Of the trees that move, in metres.
    pub(super) diagonal: f64,
    /// What each of the host's nodes carries.
    pub(super) extents: Vec<Extent>,
}

impl Recording {
    pub(super) fn new(
        scene: &Scene,
        clip: &Clip,
        nodes: &[NodeId],
        hints: &[f64],
        fps: f64,
        sampling: Sampling,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut listed = HashSet::new();
        let fault = if !(0.0..=limits::SECONDS).contains(&clip.duration) {
            format!("lasts {} s, and must last from 0 to {} s", clip.duration, limits::SECONDS)
        } else if !(fps > 0.0 && fps.is_finite()) {
            format!("has {fps} frames a second")
        } else if hints.iter().any(|hint| !hint.is_finite()) {
            "has a hint that is not finite".to_owned()
        } else if let Some(node) = nodes.iter().find(|node| node.0 >= scene.nodes.len()) {
            format!("samples node {}, but there are only {}", node.0, scene.nodes.len())
        } else if let Some(&node) = nodes.iter().find(|&&node| !listed.insert(node)) {
            format!("samples {:?} twice", scene.label(node))
        } else {
            let wanted = if sampling.frames_only {
                let last = (clip.duration * fps - 1e-3).ceil() as usize;
                limits::SAMPLES.check(last, log)?;
                (0..=last).map(|frame| Moment::frame(frame as f64 / fps)).collect()
            } else {
                first_moments(clip.duration, hints, fps)
            };
            limits::SAMPLES.check(wanted.len().saturating_mul(nodes.len()), log)?;
            return Ok(Self {
                clip: scene.clips.len(),
                nodes: nodes.to_vec(),
                fps,
                sampling,
                wanted,
                ..Self::default()
            });
        };
        Err(log.refuse(
            INVALID_SCENE.with(format!("the clip {:?} {fault}", clip.name)).clip(&clip.name),
        ))
    }

    /// Before the first round, the time of the last sample.
    pub(super) fn duration(&self) -> f64 {
        self.wanted.last().map_or(0.0, |last| last.time.into())
    }

    pub(super) fn is_open(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub(super) fn wanted_times(&self) -> Vec<f64> {
        self.wanted.iter().map(|moment| moment.time.into()).collect()
    }

    pub(super) fn time(&self, sample: usize) -> f64 {
        self.samples[sample].at.time.into()
    }

    pub(super) fn find(&self, time: f32) -> Option<usize> {
        self.samples.binary_search_by(|sample| sample.at.time.total_cmp(&time)).ok()
    }

    /// The samples that are keys.
    pub(super) fn keys(&self) -> Vec<usize> {
        (0..self.samples.len())
            .filter(|&sample| self.samples[sample].at.purpose != Purpose::Probe)
            .collect()
    }

    /// Files the samples for all wanted moments.
    pub(super) fn receive(
        &mut self,
        scene: &Scene,
        axes: &Axes,
        given: Given<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        self.check_arrays(scene, given, log)?;
        self.check_shapes(scene, log)?;
        let fresh = self.unpack(scene, axes, given);
        self.check_finite(scene, &fresh, log)?;

        self.samples.extend(fresh);
        self.samples
            .sort_by(|a, b| a.at.time.total_cmp(&b.at.time).then(a.at.purpose.cmp(&b.at.purpose)));
        self.samples.dedup_by_key(|sample| sample.at.time);
        self.wanted.clear();
        self.rounds += 1;
        Ok(())
    }

    fn check_arrays(
        &self,
        scene: &Scene,
        given: Given<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let clip = &scene.clips[self.clip].name;
        let times = self.wanted.len();
        let weights: usize = self.nodes.iter().map(|&node| scene[node].weights.len()).sum();
        for (what, length, each, is_optional) in [
            ("world", given.world.len(), 16 * self.nodes.len(), false),
            ("visible", given.visible.len(), self.nodes.len(), true),
            ("weights", given.weights.len(), weights, true),
        ] {
            let due = each * times;
            if length != due && !(is_optional && length == 0) {
                let message = format!(
                    "{what} has {length} numbers, but {times} samples of {clip:?} need {due}"
                );
                return Err(log.refuse(INVALID_SCENE.with(message).clip(clip)));
            }
        }

        if given.world.as_chunks().0.iter().any(is_transposed) {
            let message = format!("a world matrix of {clip:?} has a translation in its bottom row");
            let help = "give matrices column by column; transpose a row-major one";
            return Err(log.refuse(INVALID_SCENE.with(message).help(help)));
        }
        Ok(())
    }

    /// Whether the next round needs the shapes of `node`. Only rigid motion is followed between
    /// the frames of the first.
    pub(super) fn wants_shapes_of(&self, node: NodeId) -> bool {
        self.rounds == 0 || self.series.get(&node).is_some_and(|series| series.is_rigid)
    }

    fn check_shapes(&self, scene: &Scene, log: &mut Diagnostics) -> Result<(), Refused> {
        let clip = &scene.clips[self.clip].name;
        let due = self.wanted.len();
        let is_short = |(node, series): &(&NodeId, &Series)| {
            self.wants_shapes_of(**node) && series.shapes.len() != due
        };
        log.refuse_all(self.series.iter().filter(is_short).map(|(&node, series)| {
            let (name, count) = (scene.label(node), series.shapes.len());
            let message = format!("{name:?} has {count} shapes for {due} samples of {clip:?}");
            INVALID_SCENE.with(message).object(name).clip(clip)
        }))
    }

    /// Moves the samples of each node whose mesh only moves as a whole, by how it has moved from
    /// its shape in `rests`. The first round decides which those are.
    pub(super) fn absorb_rigid_shapes(&mut self, rests: &BTreeMap<NodeId, Shape>, axes: &Axes) {
        let mut all = std::mem::take(&mut self.series);
        for (slot, node) in self.nodes.clone().into_iter().enumerate() {
            let Some(series) = all.get_mut(&node) else { continue };
            if self.rounds > 1 && !series.is_rigid {
                continue;
            }
            let (moves, misses): (Vec<DAffine3>, Vec<f64>) =
                series.shapes.iter().map(|shape| rests[&node].rigid_move(shape)).unzip();
            let miss = misses.into_iter().fold(0.0, f64::max);
            if self.rounds == 1 {
                series.scale = axes.unit * self.largest_scale(slot);
                series.is_rigid = miss * series.scale <= RIGID_SHARE * self.tolerance;
            }
            if !series.is_rigid {
                let is_key = |time| self.samples[self.place_of(time)].at.purpose != Purpose::Probe;
                series.shapes.retain(|shape| is_key(shape.time));
                continue;
            }
            self.shape_error = self.shape_error.max((miss * series.scale).min(self.diagonal));
            for (shape, moved) in std::mem::take(&mut series.shapes).iter().zip(moves) {
                let place = self.place_of(shape.time);
                self.samples[place].world[slot] *= axes.matrix(&moved);
            }
        }
        self.series = all;
    }

    fn place_of(&self, time: f32) -> usize {
        self.find(time).expect("a shape is given only for a wanted time")
    }

    fn largest_scale(&self, slot: usize) -> f64 {
        let axes = self.samples.iter().flat_map(|sample| {
            let matrix = sample.world[slot].matrix3;
            [matrix.x_axis, matrix.y_axis, matrix.z_axis]
        });
        axes.map(glam::DVec3::length).fold(0.0, f64::max)
    }

    /// A sample for each wanted moment, from arrays of the right lengths.
    fn unpack(&self, scene: &Scene, axes: &Axes, given: Given<'_>) -> Vec<Sample> {
        let rest_visible: Vec<u8> = self.nodes.iter().map(|&id| scene[id].visible.into()).collect();
        let rest_weights: Vec<f32> =
            self.nodes.iter().flat_map(|&id| &scene[id].weights).copied().collect();
        let matrix = |columns: &[f32; 16]| {
            // The bottom row is dropped, and must not take a bad number with it unseen.
            if columns.iter().any(|number| !number.is_finite()) {
                return DAffine3::NAN;
            }
            axes.matrix(&DAffine3::from_mat4(Mat4::from_cols_array(columns).as_dmat4()))
        };
        let matrices = given.world.as_chunks().0;
        let count = self.nodes.len();
        let sample = |(index, &at): (usize, &Moment)| Sample {
            at,
            world: matrices[count * index..][..count].iter().map(matrix).collect(),
            visible: row(given.visible, index, &rest_visible).iter().map(|&on| on != 0).collect(),
            weights: row(given.weights, index, &rest_weights).to_vec(),
            pace: None,
        };
        self.wanted.iter().enumerate().map(sample).collect()
    }

    fn check_finite(
        &self,
        scene: &Scene,
        samples: &[Sample],
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let clip = &scene.clips[self.clip].name;
        let mut faults = Vec::new();
        for (slot, (node, range)) in self.weight_ranges(scene).enumerate() {
            let is_finite = |sample: &Sample| {
                let weights = &sample.weights[range.clone()];
                sample.world[slot].is_finite() && weights.iter().all(|weight| weight.is_finite())
            };
            let Some(sample) = samples.iter().find(|sample| !is_finite(sample)) else { continue };
            let time = f64::from(sample.at.time);
            let name = scene.label(node);
            let message = format!(
                "{name:?} has a pose that is not finite at {} s of {clip:?}",
                decimal(time, 3)
            );
            let help = "look for a driver or constraint that divides by 0";
            faults.push(INVALID_SCENE.with(message).help(help).object(name).clip(clip).time(time));
        }
        log.refuse_all(faults)
    }

    /// Each node, and its place in [`Sample::weights`].
    pub(super) fn weight_ranges(
        &self,
        scene: &Scene,
    ) -> impl Iterator<Item = (NodeId, std::ops::Range<usize>)> {
        self.nodes.iter().scan(0, |end, &node| {
            let start = std::mem::replace(end, *end + scene[node].weights.len());
            Some((node, start..*end))
        })
    }

    /// Works out, once, how large the moving part is and so what `tolerance` comes to.
    pub(super) fn measure_size(&mut self, scene: &Scene, tolerance: Option<Length>) {
        if self.rounds > 1 {
            return;
        }
        let first = &self.samples[0];
        let changing = self.weight_ranges(scene).enumerate().filter(|(slot, (node, range))| {
            self.series.contains_key(node)
                || self.samples.iter().any(|sample| {
                    sample.world[*slot] != first.world[*slot]
                        || sample.visible[*slot] != first.visible[*slot]
                        || sample.weights[range.clone()] != first.weights[range.clone()]
                })
        });
        let mark = |(_, (node, _))| {
            Track::new(node, Property::Visibility, Interpolation::Step, vec![0.0], vec![1.0])
        };
        let size = scene.size([&Clip::new("", changing.map(mark).collect())]);
        self.tolerance = match self.sampling.tolerance.or(tolerance) {
            Some(given) => given.metres(size.diagonal),
            None => Length::DEFAULT_TOLERANCE.metres(size.diagonal).min(WIDEST_DEFAULT),
        };
        self.diagonal = size.diagonal;
        self.extents = Extent::of_all(scene, size.shell);
    }
}

/// One time's part of an optional array; `rest` if the array is empty.
fn row<'a, T>(all: &'a [T], index: usize, rest: &'a [T]) -> &'a [T] {
    all.get(rest.len() * index..rest.len() * (index + 1)).unwrap_or(rest)
}

/// Every frame and hint, and a probe before each hint and some frames.
fn first_moments(duration: f64, hints: &[f64], fps: f64) -> Vec<Moment> {
    let room = 4.0 * f64::from(PROBE_STEP);
    let mut hints: Vec<f64> =
        hints.iter().copied().filter(|&hint| hint > 1e-6 && hint < duration - 1e-6).collect();
    hints.extend([0.0, duration]);
    hints.sort_by(f64::total_cmp);
    hints.dedup_by(|later, earlier| *later - *earlier < 1e-6);

    let rate = fps / (duration * fps / MOST_FRAMES).ceil().max(1.0);
    let mut moments = vec![Moment::frame(0.0)];
    for (&start, &end) in hints.iter().zip(&hints[1..]) {
        let frames =
            ((start + room) * rate).ceil() as usize..((end - room) * rate).ceil().max(0.0) as usize;
        let frames = frames.map(|frame| (frame as f64 / rate, frame % FRAMES_PER_PROBE == 1));
        for (time, probed) in frames.chain([(end, true)]) {
            let (previous, frame) = (moments[moments.len() - 1].time, Moment::frame(time));
            if probed && just_before(just_before(frame.time)) > previous {
                moments.push(Moment::new(just_before(frame.time), Purpose::Probe));
            }
            moments.extend((frame.time > previous).then_some(frame));
        }
    }
    moments
}
