//! Curves at the steps of a run: the ends and the middle of each of its stretches.

use glam::DVec4;
use pulp::Simd;

use crate::reduce::algebra::{Pick, Quaternion};
use crate::reduce::curve::Curve;
use crate::reduce::grid::are_same;
use crate::reduce::lanes::{Doubles, Lanes, MOST_DOUBLES};
use crate::scene::{Interpolation, Property, Track};

/// Times of the grid, dealt out so that each lane has a run of its own.
pub(super) struct Runs<'a> {
    times: &'a [f64],
    /// Stretches in each run.
    pub(super) length: usize,
    /// The end of each stretch, lane by lane, after the start of the first.
    ends: Vec<f64>,
    lanes: usize,
}

impl<'a> Runs<'a> {
    /// The last runs are filled up with stretches of no length.
    #[inline(always)]
    pub(super) fn new(times: &'a [f64], lanes: usize) -> Self {
        let length = (times.len() - 1).div_ceil(lanes);
        let mut runs = Self { times, length, ends: Vec::new(), lanes };
        let time = |place: usize| times[runs.index(place % lanes, place / lanes)];
        runs.ends = (0..(length + 1) * lanes).map(time).collect();
        runs
    }

    /// Where among all the times a lane's stretch starts.
    #[inline(always)]
    fn index(&self, lane: usize, stretch: usize) -> usize {
        (lane * self.length + stretch).min(self.times.len() - 1)
    }

    #[inline(always)]
    pub(super) fn time(&self, lane: usize, stretch: usize) -> f64 {
        self.ends[stretch * self.lanes + lane]
    }

    /// The key from which on a track has exactly these times, as baked ones do.
    fn first_of(&self, keys: &[f32]) -> Option<usize> {
        if keys.len() < self.times.len() {
            return None;
        }
        let first = keys.partition_point(|&key| f64::from(key) < self.times[0]);
        let same = are_same(keys.get(first..first + self.times.len())?, self.times);
        let is_jump = keys.get(first + self.times.len()) == keys.get(first + self.times.len() - 1);
        (same && !is_jump).then_some(first)
    }
}

/// One curve at each step of the runs. A still curve has one step only.
pub(super) struct Samples<S: Simd> {
    steps: Vec<Quaternion<Doubles<S>>>,
    /// The last one in use.
    last: usize,
    /// Memory to blend in.
    shares: Vec<Doubles<S>>,
}

impl<S: Simd> Samples<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self {
            steps: vec![Quaternion([Doubles::splat(simd, 0.0); 4])],
            last: 0,
            shares: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn at(&self, step: usize) -> Quaternion<Doubles<S>> {
        self.steps[step.min(self.last)]
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, simd: S, curve: Curve<'_>, keeps_length: bool, runs: &Runs<'_>) {
        let track = match curve {
            Curve::Moving(track) => track,
            Curve::Still(value) => {
                self.steps[0] = gather(simd, &[value.to_array(); MOST_DOUBLES]);
                self.last = 0;
                return;
            }
        };
        let blank = Quaternion([Doubles::splat(simd, 0.0); 4]);
        self.steps.resize_with(self.steps.len().max(2 * runs.length + 2), || blank);
        self.last = 2 * runs.length;
        if track.interpolation != Interpolation::Linear {
            return self.fill_one_by_one(simd, track, runs);
        }
        let keys = Keys { times: &track.times, values: &track.values, width: track.width() };
        match runs.first_of(keys.times) {
            Some(first) => self.copy_ends(simd, &keys, first, keeps_length, runs),
            None => self.blend_ends(simd, &keys, keeps_length, runs),
        }
        self.fill_middles(track.property == Property::Rotation);
    }

    /// Stepped and cubic tracks are rare, and are left to the scene's own evaluator.
    #[inline(always)]
    fn fill_one_by_one(&mut self, simd: S, track: &Track, runs: &Runs<'_>) {
        for (step, sample) in self.steps[..=self.last].iter_mut().enumerate() {
            let mut values = [[0.0; 4]; MOST_DOUBLES];
            for (lane, value) in values[..Doubles::<S>::COUNT].iter_mut().enumerate() {
                let time = runs.time(lane, step / 2).midpoint(runs.time(lane, step.div_ceil(2)));
                track.sample(time, &mut value[..track.width()]);
            }
            *sample = gather(simd, &values);
        }
    }

    #[inline(always)]
    fn copy_ends(
        &mut self,
        simd: S,
        keys: &Keys<'_>,
        first: usize,
        keeps_length: bool,
        runs: &Runs<'_>,
    ) {
        for end in 0..runs.length + 1 {
            let mut values = [[0.0; 4]; MOST_DOUBLES];
            for (lane, value) in values[..Doubles::<S>::COUNT].iter_mut().enumerate() {
                *value = keys.value(first + runs.index(lane, end));
            }
            let value = gather(simd, &values);
            self.steps[2 * end] = if keeps_length { value } else { value.normalized() };
        }
    }

    #[inline(always)]
    fn blend_ends(&mut self, simd: S, keys: &Keys<'_>, keeps_length: bool, runs: &Runs<'_>) {
        let lanes = Doubles::<S>::COUNT;
        let last = keys.times.len() - 1;
        self.shares.clear();
        let mut reached = [0; MOST_DOUBLES];
        for (lane, key) in reached[..lanes].iter_mut().enumerate() {
            let passed = keys.times.partition_point(|&key| f64::from(key) <= runs.time(lane, 0));
            *key = passed.saturating_sub(1);
        }
        for end in 0..runs.length + 1 {
            let times = &runs.ends[end * lanes..][..lanes];
            let [mut from, mut to] = [[[0.0; 4]; MOST_DOUBLES]; 2];
            let [mut begins, mut ends] = [[0.0; MOST_DOUBLES]; 2];
            for lane in 0..lanes {
                let key = keys.advance(reached[lane], times[lane]);
                let next = (key + 1).min(last);
                reached[lane] = key;
                (from[lane], begins[lane]) = (keys.value(key), keys.times[key].into());
                (to[lane], ends[lane]) = (keys.value(next), keys.times[next].into());
            }
            let (begin, finish) = (Doubles::load(simd, &begins, 0), Doubles::load(simd, &ends, 0));
            let time = Doubles::load(simd, times, 0).min(finish);
            let share = begin.if_below(time, (time - begin) / (finish - begin), time.constant(0.0));
            // The places of the middles are free so far.
            self.steps[2 * end] = gather(simd, &from);
            self.steps[2 * end + 1] = gather(simd, &to);
            self.shares.push(share);
        }
        // In a loop of its own, the processor can overlap the long chains of several blends.
        for (two, &share) in self.steps.chunks_exact_mut(2).zip(&self.shares) {
            let (mut from, mut to) = (two[0], two[1]);
            if !keeps_length {
                (from, to) = (from.normalized(), to.normalized());
            }
            let blend =
                if keys.width == 4 { from.slerp::<5>(to, share) } else { from.lerp(to, share) };
            // A key is played as it is, so that keys which were kept have no error at all.
            two[0] = share.constant(0.0).pick_below(share, blend, from);
        }
    }

    /// A linear track has no key inside a stretch, so there its middle is the mean of its ends.
    #[inline(always)]
    fn fill_middles(&mut self, turns: bool) {
        let mut from = self.steps[0];
        let half = from.0[0].constant(0.5);
        for two in self.steps[1..=self.last].chunks_exact_mut(2) {
            let to = two[1];
            two[0] = if turns {
                let cosine = from.dot(to);
                (from + to * cosine.sign()) * (half / ((cosine.abs() + 1.0) * half).sqrt())
            } else {
                (from + to) * half
            };
            from = to;
        }
    }
}

/// The keys of a linear track.
struct Keys<'a> {
    times: &'a [f32],
    values: &'a [f32],
    width: usize,
}

impl Keys<'_> {
    #[inline(always)]
    fn value(&self, key: usize) -> [f64; 4] {
        let value = if self.width == 4 {
            glam::Vec4::from_slice(&self.values[4 * key..4 * key + 4])
        } else {
            glam::Vec3::from_slice(&self.values[3 * key..3 * key + 3]).extend(0.0)
        };
        DVec4::from(value).to_array()
    }

    /// The last key at or before `time`, looking from `key` on.
    #[inline(always)]
    fn advance(&self, mut key: usize, time: f64) -> usize {
        let is_passed = |key: usize| self.times.get(key).is_some_and(|&at| f64::from(at) <= time);
        // The grid holds every key, so there is one step to take or none. Which of the two is too
        // irregular for a branch.
        key += usize::from(is_passed(key + 1));
        while is_passed(key + 1) {
            key += 1;
        }
        key
    }
}

/// One value for each lane.
#[inline(always)]
fn gather<S: Simd>(simd: S, values: &[[f64; 4]; MOST_DOUBLES]) -> Quaternion<Doubles<S>> {
    let mut columns = [[0.0; MOST_DOUBLES]; 4];
    for (lane, value) in values[..Doubles::<S>::COUNT].iter().enumerate() {
        [columns[0][lane], columns[1][lane], columns[2][lane], columns[3][lane]] = *value;
    }
    Quaternion([
        Doubles::load(simd, &columns[0], 0),
        Doubles::load(simd, &columns[1], 0),
        Doubles::load(simd, &columns[2], 0),
        Doubles::load(simd, &columns[3], 0),
    ])
}
