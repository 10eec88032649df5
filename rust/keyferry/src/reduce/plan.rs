//! Picks keys from the root of a limb down, each track spending what those above it have left.
//!
//! The error that a part inherits is carried as a small shift and turn at every time, so errors
//! that cancel or point different ways are not paid for twice. It is an estimate: first order,
//! single precision, and blind to uneven scale.

use std::ops::Range;

use glam::{Quat, Vec3A, Vec4, Vec4Swizzles};

use super::curve::{Change, Curve, Curves, arc_weights};
use super::grid::Grid;
use super::lanes::stretch;
use super::limb::{Limb, Part};
use super::{Job, POSE, PROTECTED_SHARE, lossless, spans};
use crate::scene::{Interpolation, Property, Track};

/// What `Matrix::stretch` makes of a turn of 1.
const TURN_STRETCH: f32 = 1.155;
/// A track whose numbers vary by less is noise, and is not counted when the tolerance is shared
/// out.
const NOISE: f32 = 1e-4;

/// The state of one part at one time, in its own axes and in world units.
#[derive(Clone, Copy, Default)]
struct Drift {
    /// How far its origin has strayed.
    shift: Vec3A,
    /// How far it has turned astray, as a rotation vector.
    turn: Vec3A,
    /// Error of no known direction.
    loose: f32,
    /// World units for each of its own.
    scale: f32,
}

/// What one part's tracks are judged by at one time.
#[derive(Clone, Copy)]
struct Moment {
    /// Its `scale` is still the parent's.
    drift: Drift,
    /// Of the ball around all below it, in world units.
    centre: Vec3A,
    radius: f32,
    /// How far that ball reaches from the origin before the part's own scale, in world units.
    reach: f32,
    rotation: Quat,
}

impl Moment {
    /// The drift if `property` were `played` where the source has `wanted`.
    #[inline(always)]
    fn drift(&self, property: Property, wanted: Vec4, played: Vec4) -> Drift {
        let mut drift = self.drift;
        match property {
            Property::Translation => {
                drift.shift +=
                    self.rotation.conjugate() * Vec3A::from_vec4(played - wanted) * drift.scale
            }
            Property::Rotation => {
                let between = Vec4::from(self.rotation.conjugate() * Quat::from_vec4(played));
                drift.turn += Vec3A::from_vec4(between) * 2.0_f32.copysign(between.w);
            }
            _ => drift.loose += (played - wanted).abs().max_element() * self.reach,
        }
        drift
    }

    #[inline(always)]
    fn error(&self, drift: Drift) -> f32 {
        (drift.shift + drift.turn.cross(self.centre)).length()
            + drift.turn.length() * self.radius
            + drift.loose
    }
}

/// `room` is the share of the tolerance to use at each time of the grid. Returns the tracks that
/// change.
pub(super) fn plan<'a>(limb: &Limb, job: &Job<'a>, grid: &Grid, room: &[f32]) -> Vec<Change<'a>> {
    let (curves, goal, times, parents) = (job.tidy, job.goal, &grid.times, limb.parents());
    let (balls, mut pose, mut moments) =
        (balls(limb, &parents, curves, times), Pose::default(), Vec::new());
    let mut chain =
        vec![
            vec![Drift { scale: stretch(&limb.base) as f32, ..Drift::default() }; times.len()];
            limb.height() + 1
        ];
    let mut changes = Vec::new();
    for ((part, balls), shares) in limb.parts.iter().zip(balls).zip(shares(limb, &parents, curves))
    {
        pose.fill(part, curves, times);
        moments.clear();
        moments.extend(
            chain[part.depth]
                .iter()
                .zip(&balls)
                .zip(pose.iter())
                .map(|((above, &ball), pose)| moment(above, ball, pose)),
        );
        for ((property, wanted), share) in POSE.into_iter().zip(&pose.0).zip(shares) {
            let Some(track) = curves.track(part.node, property) else { continue };
            let limit = share * goal.tolerance as f32;
            let mut trial = Trial { track, times, wanted, moments: &mut moments, room, limit };
            let droppable = curves.scene[part.node].matrix.is_none()
                && !goal.keeps_tracks
                && !job.anchors.holds(track);
            let rest = droppable.then(|| curves.rest(part.node, property).as_vec4());
            changes.extend(
                trial.decide(rest, goal.largest_turn).map(|thinned| Change { track, thinned }),
            );
        }
        for ((drift, moment), scale) in
            chain[part.depth + 1].iter_mut().zip(&moments).zip(&pose.0[2])
        {
            *drift = scaled(moment.drift, Vec3A::from_vec4(*scale));
        }
    }
    changes
}

#[inline]
fn moment(
    above: &Drift,
    ball: Vec4,
    (translation, rotation, scale): (Vec3A, Quat, Vec3A),
) -> Moment {
    let (back, centre) = (rotation.conjugate(), Vec3A::from_vec4(ball));
    let shift = above.shift + above.turn.cross(translation * above.scale);
    Moment {
        drift: Drift { shift: back * shift, turn: back * above.turn, ..*above },
        centre: centre * scale * above.scale,
        radius: ball.w * scale.abs().max_element() * above.scale * TURN_STRETCH,
        reach: (centre.length() + ball.w) * above.scale,
        rotation,
    }
}

/// The drift as a part's children see it.
#[inline]
fn scaled(mut drift: Drift, scale: Vec3A) -> Drift {
    drift.scale *= scale.abs().max_element();
    if scale.is_negative_bitmask() != 0 {
        drift.shift *= scale.signum();
        drift.turn *= scale.signum() * scale.signum().element_product();
    }
    drift
}

/// The translation, rotation and scale of one part at every time.
#[derive(Default)]
struct Pose([Vec<Vec4>; 3]);

impl Pose {
    fn fill(&mut self, part: &Part, curves: &Curves<'_>, times: &[f64]) {
        for (values, property) in self.0.iter_mut().zip(POSE) {
            values.resize(times.len(), Vec4::ZERO);
            curves
                .curve(part.node, property)
                .sample(times, |index, value| values[index] = value.as_vec4());
        }
    }

    fn iter(&self) -> impl Iterator<Item = (Vec3A, Quat, Vec3A)> {
        let all = self.0[0].iter().zip(&self.0[1]).zip(&self.0[2]);
        all.map(|((&translation, &rotation), &scale)| {
            (Vec3A::from_vec4(translation), Quat::from_vec4(rotation), Vec3A::from_vec4(scale))
        })
    }
}

/// For each part and time, the centre and radius of a ball in its space around it and all below it.
fn balls(
    limb: &Limb,
    parents: &[Option<usize>],
    curves: &Curves<'_>,
    times: &[f64],
) -> Vec<Vec<Vec4>> {
    let own = |part: &Part| vec![part.ball.centre.extend(part.ball.radius).as_vec4(); times.len()];
    let (mut balls, mut pose): (Vec<_>, _) =
        (limb.parts.iter().map(own).collect(), Pose::default());
    for (index, parent) in
        parents.iter().enumerate().rev().filter_map(|(index, parent)| Some((index, (*parent)?)))
    {
        pose.fill(&limb.parts[index], curves, times);
        let (above, below) = balls.split_at_mut(index);
        for ((outer, &inner), (translation, rotation, scale)) in
            above[parent].iter_mut().zip(&below[0]).zip(pose.iter())
        {
            let step = translation + rotation * (Vec3A::from_vec4(inner) * scale)
                - Vec3A::from_vec4(*outer);
            let (gap, radius) = (step.length(), inner.w * scale.abs().max_element());
            let growth = (gap + radius - outer.w) / 2.0;
            let centre = Vec3A::from_vec4(*outer)
                + step * (growth / (gap + f32::MIN_POSITIVE)).clamp(0.0, 1.0);
            *outer = centre.extend((outer.w + growth).max(outer.w).max(radius));
        }
    }
    balls
}

/// For each track of each part, the share of the tolerance that it and all above it may use
/// together. Errors of different joints mostly stand at right angles, so it grows with the root of
/// their number.
fn shares(limb: &Limb, parents: &[Option<usize>], curves: &Curves<'_>) -> Vec<[f32; 3]> {
    let counts = |curve: Curve<'_>| {
        let varies = |track: &Track| {
            track.values.iter().zip(track.key(0).iter().cycle()).any(|(a, b)| (a - b).abs() > NOISE)
        };
        f32::from(
            curve
                .moving()
                .is_some_and(|track| track.interpolation == Interpolation::Linear && varies(track)),
        )
    };
    let own: Vec<[f32; 3]> =
        limb.parts.iter().map(|part| POSE.map(|p| counts(curves.curve(part.node, p)))).collect();
    let (mut above, mut below) = (vec![0.0_f32; own.len()], vec![0.0_f32; own.len()]);
    let mut protected: Vec<bool> = limb.parts.iter().map(|part| part.protected).collect();
    let links =
        || parents.iter().enumerate().filter_map(|(index, parent)| Some((index, (*parent)?)));
    links()
        .for_each(|(index, parent)| above[index] = above[parent] + own[parent].iter().sum::<f32>());
    for (index, parent) in links().rev() {
        below[parent] = below[parent].max(below[index] + own[index].iter().sum::<f32>());
        protected[parent] |= protected[index];
    }
    let of_part = |index: usize| {
        // Tracks that hardly move get a little too, even at the very top.
        let (mut done, all) = (
            above[index] + 0.1,
            above[index] + 0.1 + own[index].iter().sum::<f32>() + below[index],
        );
        own[index].map(|count| {
            done += count;
            (done / all).sqrt() * if protected[index] { PROTECTED_SHARE as f32 } else { 1.0 }
        })
    };
    (0..own.len()).map(of_part).collect()
}

/// One track, and all that is needed to try it with fewer keys.
struct Trial<'a> {
    track: &'a Track,
    times: &'a [f64],
    /// Its value at each of `times`.
    wanted: &'a [Vec4],
    moments: &'a mut [Moment],
    room: &'a [f32],
    /// In metres, where `room` is 1.
    limit: f32,
}

impl Trial<'_> {
    /// `rest` is what plays without the track, if it may be dropped. Returns [`Change::thinned`],
    /// if anything changes.
    fn decide(&mut self, rest: Option<Vec4>, largest_turn: f64) -> Option<Option<Track>> {
        let (track, first) = (self.track, self.wanted[0]);
        let (still, linear) =
            (track.times.len() == 1, track.interpolation == Interpolation::Linear);
        if rest.is_some_and(|rest| still && rest == first || (still || linear) && self.hold(rest)) {
            return Some(None);
        }
        if still || !linear {
            return None;
        }
        if self.hold(first) {
            return Some(Some(lossless::held(track, track.key(0))));
        }
        let least_cosine = (largest_turn / 2.0).cos() as f32;
        // Each property gets its own copy of the inner loop.
        let keys = match track.property {
            Property::Translation => self.thin(Property::Translation, least_cosine),
            Property::Rotation => self.thin(Property::Rotation, least_cosine),
            _ => self.thin(Property::Scale, least_cosine),
        };
        (keys.len() < track.times.len()).then(|| Some(spans::keep(track, &keys)))
    }

    #[inline(always)]
    fn fits(&self, property: Property, index: usize, played: Vec4) -> bool {
        let (moment, wanted) = (&self.moments[index], self.wanted[index]);
        // A scale of 0 hides, and one that is nearly 0 does not.
        let hides_alike = property != Property::Scale
            || (played.xyz() == glam::Vec3::ZERO) == (wanted.xyz() == glam::Vec3::ZERO);
        hides_alike
            && moment.error(moment.drift(property, wanted, played)) <= self.limit * self.room[index]
    }

    #[inline(always)]
    fn commit(&mut self, property: Property, index: usize, played: Vec4) {
        self.moments[index].drift = self.moments[index].drift(property, self.wanted[index], played);
    }

    /// Holds one value throughout, if that fits.
    fn hold(&mut self, value: Vec4) -> bool {
        let property = self.track.property;
        let fits = (0..self.times.len()).all(|index| self.fits(property, index, value));
        (0..self.times.len())
            .filter(|_| fits)
            .for_each(|index| self.commit(property, index, value));
        fits
    }

    #[inline(always)]
    fn thin(&mut self, property: Property, least_cosine: f32) -> Vec<usize> {
        let (keys, mut place) = (&*self.track.times, 0);
        let locate = |&key: &f32| {
            place += self.times[place..].iter().take_while(|&&time| time < f64::from(key)).count();
            place
        };
        let places: Vec<usize> = keys.iter().map(locate).collect();
        // The grid has no place of their own for keys before time 0, or for the first key of a
        // jump.
        let pinned = |key: usize| keys[key] < 0.0 || keys.get(key + 1) == Some(&keys[key]);
        let kept = spans::choose(keys.len(), |from, to| {
            let span = self.span(places[from], places[to]);
            let narrow = property != Property::Rotation || span.cosine.abs() >= least_cosine;
            narrow && !pinned(from) && !pinned(to) && self.span_fits(property, &span)
        });
        for two in kept.windows(2).filter(|two| two[1] > two[0] + 1) {
            let span = self.span(places[two[0]], places[two[1]]);
            span.inner.clone().for_each(|index| {
                self.commit(property, index, span.at(property, self.times[index]))
            });
        }
        kept
    }

    #[inline(always)]
    fn span_fits(&self, property: Property, span: &Span) -> bool {
        // The middle is the likeliest to fail, so start there and wrap round.
        let (Range { start, end }, count) = (span.inner.clone(), span.inner.len());
        for index in start + count / 2..end + count / 2 {
            let index = if index < end { index } else { index - count };
            if !self.fits(property, index, span.at(property, self.times[index])) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn span(&self, start: usize, end: usize) -> Span {
        let (from, to, begin) = (self.wanted[start], self.wanted[end], self.times[start]);
        Span {
            inner: start + 1..end,
            from,
            to,
            cosine: from.dot(to),
            begin,
            rate: (self.times[end] - begin).recip(),
        }
    }
}

/// Two keys as neighbours.
struct Span {
    /// The times of the grid between them.
    inner: Range<usize>,
    from: Vec4,
    to: Vec4,
    cosine: f32,
    begin: f64,
    rate: f64,
}

impl Span {
    #[inline(always)]
    fn at(&self, property: Property, time: f64) -> Vec4 {
        let share = (time - self.begin) * self.rate;
        if property != Property::Rotation {
            return self.from + (self.to - self.from) * share as f32;
        }
        let [before, after] = arc_weights::<2>(self.cosine.abs().into(), share);
        self.from * before as f32 + self.to * (after as f32).copysign(self.cosine)
    }
}
