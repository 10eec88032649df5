//! One clip on its way into the file: ever more careful ways to key it.

use std::collections::HashMap;

use super::milliseconds::{Grid, Resampler, is_on_the_clock, whole_milliseconds};
use super::outline::Outline;
use crate::export::allowance::Allowance;
use crate::formats::m3::guesses;
use crate::formats::m3::model::{Channel, Keys, Sequence, TO_GLTF, ValueType, converted, seconds};
use crate::measure::Deviation;
use crate::reduce::{Goal, Reducer};
use crate::scene::{Clip, Interpolation, NodeId, Property, Scene, Track};

/// One way to write a clip: its grid, and the share of the tolerance that dropping keys may spend.
/// The rest is for whole milliseconds and 8-bit weights.
type Effort = (Grid, Option<f64>);

/// Tried in order. The first keeps every key, and is only for a clip that came from an M3 file
/// unchanged.
const EFFORTS: [Effort; 7] = [
    (Grid::Nearest, None),
    (Grid::Nearest, Some(0.7)),
    (Grid::Nearest, Some(0.3)),
    (Grid::Both, Some(0.3)),
    (Grid::Leaning, Some(0.3)),
    (Grid::Leaning, Some(0.1)),
    (Grid::Leaning, Some(0.005)),
];

/// Where the efforts begin again once the aim has widened.
const FIRST_LEAN_EFFORT: usize = 2;

/// The work on one clip.
pub(super) struct ClipKeys<'a> {
    pub(super) clip: &'a Clip,
    pub(super) allowance: Allowance,
    has_widened: bool,
    outline: Outline,
    /// Index into [`EFFORTS`].
    effort: usize,
    /// Whether the sequence is yet to be made with that effort.
    pub(super) pending: bool,
    /// The clip as it was last read back, and how far that strays.
    pub(super) measured: Option<(Clip, Deviation)>,
}

impl<'a> ClipKeys<'a> {
    pub(super) fn new(clip: &'a Clip, outline: Outline, allowance: Allowance) -> Self {
        // Setting a tolerance asks for fewer keys in any clip.
        let is_untouched =
            outline.is_imported && !allowance.is_given() && clip.tracks.iter().all(is_on_the_clock);
        let effort = usize::from(!is_untouched);
        Self { clip, allowance, has_widened: false, outline, effort, pending: true, measured: None }
    }

    /// The closest that keys on whole milliseconds come to the clip.
    pub(super) fn on_the_clock(&self) -> Clip {
        let clock = Resampler::new(self.clip.duration, Grid::Leaning);
        let snap = |track: &Track| clock.snap(track, track.interpolation == Interpolation::Step);
        Clip::new(&self.clip.name, self.clip.tracks.iter().map(snap).collect())
    }

    /// The clip as the current effort keys it.
    pub(super) fn sequence(
        &self,
        scene: &Scene,
        reducer: &Reducer<'_>,
        channel_of: &(impl Fn(&Track) -> Option<Channel> + Sync),
    ) -> Sequence {
        let (grid, share) = EFFORTS[self.effort];
        let clock = Resampler::new(self.clip.duration, grid);
        let snapped = self
            .clip
            .tracks
            .iter()
            .filter_map(|track| Some(clock.snap(track, channel_of(track)?.stepped)));
        let mut clip = Clip::new(&self.clip.name, snapped.collect());
        if let Some(share) = share {
            let goal = Goal::within(share * self.allowance.least_room());
            clip = reducer.reduce(&clip, Goal { largest_turn: guesses::LARGEST_TURN, ..goal });
        }

        // The reducer may have cut a turn between two milliseconds, or left out the last key.
        let finish = Resampler::new(seconds(clock.length).into(), Grid::Nearest);
        let reduced: HashMap<(NodeId, Property), &Track> =
            clip.tracks.iter().map(|t| ((t.node, t.property), t)).collect();
        let keys_of = |&index: &usize| {
            let original = &self.clip.tracks[index];
            let (node, property, channel) =
                (original.node, original.property, channel_of(original)?);
            // A track that holds the default still matters: without it, the clip playing underneath
            // shows through.
            let track = reduced
                .get(&(node, property))
                .map_or_else(|| Track::resting(node, &scene[node], property), |&t| t.clone());
            let track = finish.snap(&track, channel.stepped);
            let values = converted(&track.values, property, &TO_GLTF.inverse());
            Some(Keys::new(
                channel.id,
                ValueType::of(property),
                whole_milliseconds(&track),
                &values,
            ))
        };
        let outline = &self.outline.sequence;
        let mut sequence = Sequence { length: clock.length as u32, ..outline.clone() };
        for (set, members) in sequence.sets.iter_mut().zip(&self.outline.members) {
            let own: Vec<Keys> = members.iter().filter_map(keys_of).collect();
            set.tracks.retain(|other| own.iter().all(|keys| keys.id != other.id));
            set.tracks.iter_mut().for_each(|keys| keys.retime(outline.length, sequence.length));
            set.tracks.extend(own);
        }
        sequence
    }

    /// The clip as it was read back, less the tracks that the scene has no say in.
    pub(super) fn own_part(&self, written: &Sequence) -> Sequence {
        let mut own = written.clone();
        for set in &mut own.sets {
            set.tracks.retain(|keys| !self.outline.inherited.contains(&keys.id));
        }
        own
    }

    /// Measures the clip as it was read back, and if it strays too far, moves on to the next effort
    /// that could do.
    pub(super) fn review(
        &mut self,
        result: Clip,
        measure: impl Fn(&Allowance, &Clip, &Clip) -> Deviation,
    ) {
        let deviation = match self.measured.take() {
            Some((known, deviation)) if known == result => deviation,
            _ => measure(&self.allowance, self.clip, &result),
        };
        let used = self.allowance.used(&deviation);
        let next = if used > 1.0 {
            self.next_effort(used).or_else(|| self.widen(&deviation))
        } else {
            None
        };
        self.pending = next.is_some();
        self.effort = next.unwrap_or(self.effort);
        self.measured = Some((result, deviation));
    }

    /// The next effort that could do, after one that `used` so many times the allowance.
    fn next_effort(&self, used: f64) -> Option<usize> {
        let (grid, share) = EFFORTS[self.effort];
        // Keeping more keys wins back no more than dropping them spent.
        let is_hopeless = used - share.unwrap_or(0.0) > 1.0;
        let last = EFFORTS.len() - 1;
        (self.effort + 1..=last)
            .find(|&next| next == last || !is_hopeless || EFFORTS[next].0 > grid)
    }

    /// Gives up an aim that the clock or the weights put out of reach, so that the clip need not
    /// keep every key in vain.
    fn widen(&mut self, closest: &Deviation) -> Option<usize> {
        self.allowance = self.allowance.widened(closest).filter(|_| !self.has_widened)?;
        self.has_widened = true;
        Some(FIRST_LEAN_EFFORT)
    }
}
