//! Tries one track with fewer keys, at many times at once.

use glam::Vec4;
use pulp::Simd;

use super::table::{Table, blocks, splat};
use super::{Drift, Levers};
use crate::reduce::algebra::{Pick, Quaternion};
use crate::reduce::grid::{are_same, places};
use crate::reduce::lanes::{Lanes, MOST_SINGLES, Singles, Width, with_lanes};
use crate::reduce::spans;
use crate::scene::{Property, Track};

/// Spans of up to this many stretches are tried from many starts at once. Longer ones fill the
/// lanes with their own times.
const SHORT_SPAN: usize = 6;

/// One track, and all that is needed to judge another version of it.
pub(super) struct Trial<'a> {
    pub(super) track: &'a Track,
    pub(super) times: &'a [f64],
    /// The same times in single precision.
    pub(super) clock: &'a Table<1>,
    /// The track's value at each time.
    pub(super) wanted: &'a Table<4>,
    /// The rotation of its part at each time.
    pub(super) rotation: &'a Table<4>,
    pub(super) levers: &'a Table<5>,
    /// What the part has strayed by so far. Its scale is still the parent's.
    pub(super) drift: &'a mut Table<8>,
    /// The share of `limit` to use at each time.
    pub(super) room: &'a Table<1>,
    /// In metres.
    pub(super) limit: f32,
    /// Of half the largest turn between two keys.
    pub(super) least_cosine: f32,
    pub(super) width: Width,
}

impl Trial<'_> {
    /// Holds one value throughout, if that fits.
    pub(super) fn hold(&mut self, value: Vec4) -> bool {
        let value = value.to_array();
        let fits = with_lanes!(self.width, |simd| self.fits_throughout(simd, value));
        if fits {
            self.commit(&Table::still(value));
        }
        fits
    }

    /// The keys of a linear track that must stay. `None` if there are more than `most`, and then
    /// all stay. `played` is memory to work in.
    pub(super) fn thin(&mut self, most: usize, played: &mut Table<4>) -> Option<Vec<usize>> {
        let places = places(&self.track.times, self.times);
        let kept = with_lanes!(self.width, |simd| self.choose(simd, &places));
        if kept.len() > most {
            return None;
        }
        played.copy_from(self.wanted);
        with_lanes!(self.width, |simd| self.play(simd, &kept, &places, played));
        self.commit(played);
        Some(kept)
    }

    fn commit(&mut self, played: &Table<4>) {
        with_lanes!(self.width, |simd| self.add_drift(simd, played));
    }

    #[inline(always)]
    fn add_drift<S: Simd>(&mut self, simd: S, played: &Table<4>) {
        for row in blocks::<S>(self.times.len()) {
            let drift = self.drift_with(simd, row, Quaternion(played.get(simd, row)));
            self.drift.set(row, drift.columns());
        }
    }

    /// The drift from `row` on, if the track gave `played` there.
    #[inline(always)]
    fn drift_with<S: Simd>(
        &self,
        simd: S,
        row: usize,
        played: Quaternion<Singles<S>>,
    ) -> Drift<Singles<S>> {
        let mut drift = Drift::from_columns(self.drift.get(simd, row));
        let wanted = Quaternion(self.wanted.get(simd, row));
        match self.track.property {
            Property::Rotation => drift.turn = drift.turn + wanted.turn_to(played),
            Property::Translation => {
                let rotation = Quaternion(self.rotation.get(simd, row));
                let shift = rotation.rotate_back((played - wanted).xyz());
                drift.shift = drift.shift + shift * drift.scale;
            }
            _ => {
                let reach = Levers::from_columns(self.levers.get(simd, row)).reach;
                // A scale of 0 hides, and one that is nearly 0 does not.
                let zero = reach.constant(0.0);
                let (a, b) = (played.xyz().largest(), wanted.xyz().largest());
                let unlike = zero.if_below(a.max(b), reach.constant(f64::INFINITY), zero);
                let error =
                    zero.if_below(a.min(b), (played - wanted).xyz().largest() * reach, unlike);
                drift.loose = drift.loose + error;
            }
        }
        drift
    }

    /// Above 0 where the error from `row` on would be too large, if the track gave `played` there.
    #[inline(always)]
    fn excess<S: Simd>(&self, simd: S, row: usize, played: Quaternion<Singles<S>>) -> Singles<S> {
        let drift = self.drift_with(simd, row, played);
        let levers = Levers::from_columns(self.levers.get(simd, row));
        let [room] = self.room.get(simd, row);
        let central = drift.shift + drift.turn.cross(levers.centre);
        let limit = room * Singles::splat(simd, self.limit) - drift.loose;
        let left = limit - drift.turn.length() * levers.radius;
        central.dot(central) - left * left.abs()
    }

    #[inline(always)]
    fn fits_throughout<S: Simd>(&self, simd: S, value: [f32; 4]) -> bool {
        let (value, zero) = (Quaternion(splat(simd, value)), Singles::splat(simd, 0.0));
        for row in blocks::<S>(self.times.len()) {
            if zero.any_below(self.excess(simd, row, value)) {
                return false;
            }
        }
        true
    }

    /// From each kept key, the farthest one that fits.
    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S, places: &[usize]) -> Vec<usize> {
        let keys = &*self.track.times;
        // The grid has no place of their own for keys before time 0, or for the first key of a
        // jump.
        let is_pinned = |key: usize| keys[key] < 0.0 || keys.get(key + 1) == Some(&keys[key]);
        let is_baked = are_same(keys, self.times);
        let mut kept = Vec::with_capacity(keys.len() / 2 + 2);
        kept.push(0);
        let (mut from, mut length) = (0, 1);
        // How many stretches a span may have, for each start from `known_from` up to `known_to`.
        let (mut reaches, mut known_from, mut known_to) = ([0.0; MOST_SINGLES], 0, 0);
        while from + 1 < keys.len() {
            let (start, longest) = (places[from], keys.len() - 1 - from);
            let mut search = spans::Search::new(1, longest, length);
            if length <= SHORT_SPAN {
                if start >= known_to {
                    self.reaches(simd, start).store(&mut reaches, 0);
                    (known_from, known_to) = (start, start + Singles::<S>::COUNT);
                }
                let reach = usize::from(reaches[start - known_from] as u8);
                let good = if is_baked {
                    reach.min(longest)
                } else {
                    let is_reached = |&to: &usize| places[to] <= start + reach && !is_pinned(to);
                    let reached = (from + 1..keys.len()).take_while(is_reached).count();
                    if is_pinned(from) { 1 } else { reached.max(1) }
                };
                search =
                    spans::Search::new(good, if reach < SHORT_SPAN { good } else { longest }, 0);
            }
            while let Some(length) = search.next_length() {
                let to = from + length;
                let is_free = !is_pinned(from) && !is_pinned(to);
                search.record(length, is_free && self.span_fits(simd, start, places[to]));
            }
            length = search.longest();
            from += length;
            kept.push(from);
        }
        kept
    }

    /// For each start from `row` on, how many stretches a span may have, up to [`SHORT_SPAN`].
    #[inline(always)]
    fn reaches<S: Simd>(&self, simd: S, row: usize) -> Singles<S> {
        let zero = Singles::splat(simd, 0.0);
        let (from, [begin]) = (Quaternion(self.wanted.get(simd, row)), self.clock.get(simd, row));
        let mut reach = zero.constant(1.0);
        // 1 in the lanes whose spans have all fitted so far, and 0 in the others.
        let mut alive = reach;
        for length in 2..SHORT_SPAN + 1 {
            let to = Quaternion(self.wanted.get(simd, row + length));
            let [end] = self.clock.get(simd, row + length);
            let span = Span { from, to, begin, rate: zero.constant(1.0) / (end - begin) };
            alive = zero.if_below(self.excess_turn(simd, &span), zero, alive);
            for inner in row + 1..row + length {
                let excess = self.excess(simd, inner, self.blend(simd, &span, inner));
                alive = zero.if_below(excess, zero, alive);
            }
            if !zero.any_below(alive) {
                break;
            }
            reach = reach + alive;
        }
        reach
    }

    #[inline(always)]
    fn span_fits<S: Simd>(&self, simd: S, start: usize, end: usize) -> bool {
        let (span, zero) = (self.span(simd, start, end), Singles::splat(simd, 0.0));
        if zero.any_below(self.excess_turn(simd, &span)) {
            return false;
        }
        let count = (end - start).saturating_sub(1).div_ceil(Singles::<S>::COUNT);
        for block in (count / 2..count).chain(0..count / 2) {
            let row = start + 1 + block * Singles::<S>::COUNT;
            let excess = self.excess(simd, row, self.blend(simd, &span, row));
            let inner = Singles::splat(simd, (end - row) as f32);
            if zero.any_below(lane_numbers(simd).if_below(inner, excess, zero)) {
                return false;
            }
        }
        true
    }

    /// Above 0 where the keys of a span are turned too far apart.
    #[inline(always)]
    fn excess_turn<S: Simd>(&self, simd: S, span: &Span<Singles<S>>) -> Singles<S> {
        match self.track.property {
            Property::Rotation => {
                Singles::splat(simd, self.least_cosine) - span.from.dot(span.to).abs()
            }
            _ => Singles::splat(simd, 0.0),
        }
    }

    /// Overwrites the rows of `played` that lie between kept keys which were no neighbours.
    #[inline(always)]
    fn play<S: Simd>(&self, simd: S, kept: &[usize], places: &[usize], played: &mut Table<4>) {
        for two in kept.windows(2) {
            if two[1] == two[0] + 1 {
                continue;
            }
            let (start, end) = (places[two[0]], places[two[1]]);
            let span = self.span(simd, start, end);
            for row in (start + 1..end).step_by(Singles::<S>::COUNT) {
                let inner = Singles::splat(simd, (end - row) as f32);
                let wanted = Quaternion(self.wanted.get(simd, row));
                let blend = self.blend(simd, &span, row);
                played.set(row, lane_numbers(simd).pick_below(inner, blend, wanted).0);
            }
        }
    }

    /// The same span in every lane.
    #[inline(always)]
    fn span<S: Simd>(&self, simd: S, start: usize, end: usize) -> Span<Singles<S>> {
        let ([begin], [finish]) = (self.clock.row(start), self.clock.row(end));
        Span {
            from: Quaternion(self.wanted.splat(simd, start)),
            to: Quaternion(self.wanted.splat(simd, end)),
            begin: Singles::splat(simd, begin),
            rate: Singles::splat(simd, 1.0 / (finish - begin)),
        }
    }

    /// What a span gives at the times from `row` on.
    #[inline(always)]
    fn blend<S: Simd>(
        &self,
        simd: S,
        span: &Span<Singles<S>>,
        row: usize,
    ) -> Quaternion<Singles<S>> {
        let [time] = self.clock.get(simd, row);
        let share = (time - span.begin) * span.rate;
        match self.track.property {
            Property::Rotation => span.from.slerp::<2>(span.to, share),
            _ => span.from.lerp(span.to, share),
        }
    }
}

/// Two keys as neighbours.
struct Span<L> {
    from: Quaternion<L>,
    to: Quaternion<L>,
    begin: L,
    /// One over its duration.
    rate: L,
}

#[inline(always)]
fn lane_numbers<S: Simd>(simd: S) -> Singles<S> {
    const NUMBERS: [f32; MOST_SINGLES] =
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0];
    Singles::load(simd, &NUMBERS, 0)
}
