//! Gives each track of a limb the fewest bits that the allowance leaves it.
//!
//! All tracks start fine and get coarser a bit at a time, always the one whose steps show least,
//! until the [`field`] objects. Errors peak at the few moments when those of many joints line up,
//! so there a key may be rounded the other way, which lets most tracks lose one more bit.

mod field;
mod precision;

use std::collections::HashMap;
use std::ops::Range;

use glam::{Vec3, Vec3A, Vec4};

use self::field::{Field, families, local_error};
pub(crate) use self::precision::{EXPONENTS, LARGEST_MANTISSA, ROTATION_BITS, SmallestThree};
use self::precision::{Precision, is_short, rotation_step};
use super::curve::{self, Change, Curves};
use super::grid::{Grid, places};
use super::limb::Limb;
use super::{ClipJob, POSE};
use crate::scene::{Interpolation, Property, Track};

/// The share of the allowance that the first steps of a moving track take.
const FINEST_STEP: f32 = 0.3;
/// The same for a track that holds still, which is not worth more than noise.
const STILL_STEP: f32 = 0.03;
/// Steps that take more than this share never fit.
const COARSEST_STEP: f32 = 3.0;
/// Times multiplied by parts, above which a limb is not rounded. Each takes 128 bytes.
const LARGEST_FIELD: usize = 6_000_000;
/// The same, counting each part once for every part above it, which is what takes time.
const MOST_WORK: usize = 200_000_000;
/// Between rotations that are about half a turn apart, rounding could change the way round.
const LEAST_COSINE: f32 = 0.05;

/// How the keys will be stored, which decides what is worth doing to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// As they are.
    Floats,
    /// Rotations in 16 bits, where that is enough.
    Shorts,
    /// Each key as its difference from the one before, in as few bits as that takes.
    Deltas,
}

impl Storage {
    /// A thinned track needs its own times, and has larger differences between its keys.
    pub(super) fn most_keys_worth_thinning(self, track: &Track) -> usize {
        match self {
            // Morph weights are not rounded, so their differences are large anyway.
            Self::Deltas if track.property != Property::Weights => (track.times.len() / 5).max(1),
            _ => track.times.len() - 1,
        }
    }

    /// The share of the allowance for removing keys. `shorts` is the share that rotations in 16
    /// bits would take.
    pub(super) fn share_for_thinning(self, shorts: f32) -> f32 {
        match self {
            Self::Floats => 1.0,
            Self::Shorts => 1.0 - shorts.min(0.3),
            Self::Deltas => 0.3,
        }
    }
}

/// One track on its way to fewer bits.
struct Rounding<'a> {
    part: usize,
    /// Its source, and what thinning has left of it.
    source: &'a Track,
    thinned: Track,
    keys: Vec<Vec4>,
    /// Where each key lies in the grid.
    places: Vec<usize>,
    /// The keys as they are rounded so far.
    rounded: Option<Vec<Vec4>>,
    /// The [`local_error`] of each of those.
    errors: Vec<Vec3A>,
    /// Whether a precision has failed after another one fitted.
    is_settled: bool,
}

/// A precision to try a track with.
struct Step {
    track: usize,
    precision: Precision,
    /// Cheap ones are tried first.
    cost: f32,
}

/// Adds rounding to the `changes` of a plan. `room` is the share of the allowance to use at each
/// time of the grid.
pub(super) fn round<'a>(
    limb: &Limb,
    job: &ClipJob<'a>,
    grid: &Grid,
    room: &[f32],
    mut changes: Vec<Change<'a>>,
) -> Vec<Change<'a>> {
    let times = &*grid.times;
    if job.storage == Storage::Floats || is_too_large(limb, times.len()) {
        return changes;
    }
    let mut field = Field::new(limb, job.source, times, room);
    let mut tracks = Vec::new();
    let thinned = job.source.changed(&changes);
    for (index, part) in limb.parts.iter().enumerate() {
        for property in POSE {
            let Some(source) = job.source.track(part.node, property) else { continue };
            add_thinning(&mut field, index, source, [job.source, &thinned], times);
            let thinned = thinned.track(part.node, property).filter(|it| can_round(it, job));
            tracks.extend(thinned.map(|thinned| Rounding::new(index, source, thinned, times)));
        }
    }

    let mut steps: Vec<Step> = Vec::new();
    for (index, track) in tracks.iter().enumerate() {
        // A bit saves the more the more keys there are, and costs the more the more parts feel it.
        let worth =
            (track.keys.len() as f32).sqrt() / (field.family_size(track.part) as f32).sqrt().sqrt();
        let ladder = track.ladder(job.storage, field.lever(track.part, track.source.property));
        for (rung, (precision, size)) in ladder.into_iter().enumerate() {
            let cost = if rung == 0 || track.keys.len() == 1 { 0.0 } else { size / worth };
            steps.push(Step { track: index, precision, cost });
        }
    }
    steps.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    for step in steps {
        let track = &mut tracks[step.track];
        if !track.is_settled && !track.try_with(step.precision, &mut field, times) {
            track.is_settled = track.rounded.is_some();
        }
    }

    let mut rounded: HashMap<_, _> = HashMap::new();
    for change in tracks.into_iter().filter_map(Rounding::finish) {
        rounded.insert((change.track.node, change.track.property), change);
    }
    changes.retain(|change| !rounded.contains_key(&(change.track.node, change.track.property)));
    changes.extend(rounded.into_values());
    changes
}

fn is_too_large(limb: &Limb, times: usize) -> bool {
    let work: usize = families(limb).iter().map(Range::len).sum();
    limb.parts.len().saturating_mul(times) > LARGEST_FIELD || work.saturating_mul(times) > MOST_WORK
}

/// Adds the error that removing keys from a track has caused.
fn add_thinning(
    field: &mut Field,
    part: usize,
    track: &Track,
    versions: [&Curves<'_>; 2],
    times: &[f64],
) {
    let [source, thinned] = versions.map(|curves| curves.curve(track.node, track.property));
    if source == thinned {
        return;
    }
    let mut wanted = vec![Vec4::ZERO; times.len()];
    source.sample(times, &mut |time, value| wanted[time] = value.as_vec4());
    thinned.sample(times, &mut |time, value| {
        let error = local_error(track.property, wanted[time], value.as_vec4());
        field.add(part, time, track.property, error);
    });
}

fn can_round(track: &Track, job: &ClipJob<'_>) -> bool {
    let is_narrow = |key: usize| {
        curve::stored(track.key(key - 1)).dot(curve::stored(track.key(key))).abs() > LEAST_COSINE
    };
    match (track.interpolation, track.property) {
        (Interpolation::Cubic, _) => false,
        (Interpolation::Linear, Property::Rotation) => (1..track.times.len()).all(is_narrow),
        (_, Property::Rotation) => true,
        _ => job.storage == Storage::Deltas && job.may_alter(track),
    }
}

impl<'a> Rounding<'a> {
    fn new(part: usize, source: &'a Track, thinned: &Track, times: &[f64]) -> Self {
        let keys = thinned.values.chunks_exact(thinned.width());
        let keys: Vec<Vec4> = keys.map(|key| curve::value(key).as_vec4()).collect();
        Self {
            part,
            source,
            places: places(&thinned.times, times),
            thinned: thinned.clone(),
            rounded: None,
            errors: vec![Vec3A::ZERO; keys.len()],
            keys,
            is_settled: false,
        }
    }

    /// The precisions to try, finest first, each with the share of the allowance that one of its
    /// steps takes. `lever` is that share for a step of 1.
    fn ladder(&self, storage: Storage, lever: f32) -> Vec<(Precision, f32)> {
        let is_still = self.keys.len() == 1;
        let mut ladder = match self.source.property {
            Property::Rotation => self.rotation_ladder(storage, lever),
            _ => self.vector_ladder(lever),
        };
        let finest = if is_still { STILL_STEP } else { FINEST_STEP };
        let first = ladder.iter().rposition(|&(_, size)| size <= finest).unwrap_or(0);
        ladder.drain(..first);
        ladder.retain(|&(_, size)| size <= COARSEST_STEP);
        if is_still && self.source.property != Property::Rotation {
            ladder.truncate(1);
        }
        ladder
    }

    /// Keys that came in packed gain nothing from a precision that they have already.
    fn rotation_ladder(&self, storage: Storage, lever: f32) -> Vec<(Precision, f32)> {
        let stored: Vec<Vec4> = self.thinned.values.chunks_exact(4).map(Vec4::from_slice).collect();
        let mut ladder = Vec::new();
        if !stored.iter().copied().all(is_short) {
            ladder.push(Precision::Shorts);
        }
        if storage == Storage::Deltas {
            let known = SmallestThree::exactly(&stored).map_or(u32::MAX, |keys| keys[0].bits());
            // Clips share their still keys only if all round them alike.
            let bits = ROTATION_BITS.rev().take(if stored.len() == 1 { 1 } else { usize::MAX });
            ladder.extend(bits.filter(|&bits| bits < known).map(Precision::SmallestThree));
        }
        ladder.into_iter().map(|precision| (precision, rotation_step(precision) * lever)).collect()
    }

    fn vector_ladder(&self, lever: f32) -> Vec<(Precision, f32)> {
        let (least, most) = (self.keys.iter().map(|key| key.truncate()))
            .fold((Vec3::MAX, Vec3::MIN), |(least, most), key| (least.min(key), most.max(key)));
        let largest = least.abs().max(most.abs()).max_element();
        // The error of a scale is relative, and its steps must not swallow it.
        let (lever, widest) = match self.source.property {
            Property::Scale => (lever / largest.max(1e-20), largest / 16.0),
            _ => (lever, f32::MAX),
        };
        let steps = EXPONENTS.map(|exponent| f32::from_bits(((exponent + 127) as u32) << 23));
        let steps = steps.filter(|&step| largest / step < LARGEST_MANTISSA && step <= widest);
        let mut ladder = Vec::new();
        let mut fine = 0.0;
        for step in steps.take_while(|step| step * lever <= COARSEST_STEP) {
            if fine == 0.0 || step * lever <= STILL_STEP {
                fine = step;
            }
            // An axis that holds still costs nothing, however fine its steps.
            let steps = Vec3::select(
                (most - least).cmple(Vec3::splat(fine / 8.0)),
                Vec3::splat(fine),
                Vec3::splat(step),
            );
            ladder.push((Precision::Steps(steps), step * lever));
        }
        ladder
    }

    /// Takes `precision` if every key has a value of it that the field allows.
    fn try_with(&mut self, precision: Precision, field: &mut Field, times: &[f64]) -> bool {
        let property = self.source.property;
        let mut rounded = Vec::with_capacity(self.keys.len());
        let mut changes: Vec<Vec3A> = Vec::with_capacity(self.keys.len());
        for (key, (&wanted, &error)) in self.keys.iter().zip(&self.errors).enumerate() {
            let before = changes.last().copied();
            let change_to = |value: Vec4| local_error(property, wanted, value) - error;
            let fits = |value: Vec4| {
                let mut changes = self.spread(key, before, change_to(value), times);
                changes.all(|(time, change)| field.allows(self.part, time, property, change))
            };
            let Some(value) = precision.round(wanted, fits) else { return false };
            rounded.push(value);
            changes.push(change_to(value));
        }
        for (key, &change) in changes.iter().enumerate() {
            let before = key.checked_sub(1).map(|key| changes[key]);
            for (time, change) in self.spread(key, before, change, times) {
                field.add(self.part, time, property, change);
            }
        }
        self.errors.iter_mut().zip(changes).for_each(|(error, change)| *error += change);
        self.rounded = Some(rounded);
        true
    }

    /// The times of the grid whose error is settled once a key has changed by `change` and the one
    /// before it by `before`, each with its own change.
    #[inline]
    fn spread(
        &self,
        key: usize,
        before: Option<Vec3A>,
        change: Vec3A,
        times: &[f64],
    ) -> impl Iterator<Item = (usize, Vec3A)> {
        let place = self.places[key];
        let first = if key == 0 { 0 } else { self.places[key - 1] + 1 };
        let end = if key + 1 == self.places.len() { times.len() } else { place + 1 };
        let is_stepped = self.thinned.interpolation == Interpolation::Step;
        (first..end).map(move |time| match before {
            Some(before) if time < place && is_stepped => (time, before),
            Some(before) if time < place => {
                let begin = times[first - 1];
                (time, before.lerp(change, ((times[time] - begin) / (times[place] - begin)) as f32))
            }
            _ => (time, change),
        })
    }

    fn finish(self) -> Option<Change<'a>> {
        let width = self.thinned.width();
        let values =
            self.rounded?.into_iter().flat_map(|key| key.to_array().into_iter().take(width));
        let result = Track { values: values.collect(), ..self.thinned };
        Some(Change { track: self.source, result: Some(result), is_rounded: true })
    }
}
