//! One clip on its way into the file: ever more careful ways to key it.

use std::collections::HashMap;

use super::milliseconds::{Grid, Resampler, is_on_the_clock, whole_milliseconds};
use crate::diagnostic::Diagnostics;
use crate::export::allowance::Allowance;
use crate::formats::m3::extras::{ClipExtras, EXTRAS};
use crate::formats::m3::guesses;
use crate::formats::m3::model::{Channel, Keys, Sequence, TO_GLTF, TrackSet, converted, seconds};
use crate::measure::Deviation;
use crate::reduce::{Goal, Reducer};
use crate::scene::{Clip, Interpolation, NodeId, Property, Scene, Track};
use crate::tokens::{self, Properties};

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
    /// The tracks of `clip` in each set of the sequence.
    members: Vec<Vec<usize>>,
    /// Index into [`EFFORTS`].
    effort: usize,
    /// Whether the sequence is yet to be made with that effort.
    pub(super) pending: bool,
    /// The clip as it was last read back, and how far that strays.
    pub(super) measured: Option<(Clip, Deviation)>,
}

impl<'a> ClipKeys<'a> {
    /// Also gives the clip's sequence, as yet without keys. Setting a tolerance asks for fewer keys
    /// in any clip.
    pub(super) fn new(
        scene: &Scene,
        clip: &'a Clip,
        allowance: Allowance,
        log: &mut Diagnostics,
    ) -> (Self, Sequence) {
        let is_imported = clip.extras.contains_key(EXTRAS.key);
        let Properties { looping, frequency, move_speed, mut track_sets, .. } =
            Properties::of(scene, clip, log);
        let mut settings: ClipExtras = EXTRAS.load(&clip.extras, &clip.name, log);
        if !is_imported && guesses::is_global_loop(&clip.name) {
            settings.flags |= guesses::GLOBAL_LOOP_FLAG;
            if let ([only], false) = (&mut track_sets[..], Properties::has_track_sets(clip)) {
                (only.concurrent, only.priority) = (true, guesses::GLOBAL_LOOP_PRIORITY);
            }
        }
        let (mut sets, mut members) = (Vec::new(), Vec::new());
        for tokens::TrackSet { name, priority, concurrent, tracks } in track_sets {
            sets.push(TrackSet { name, priority, concurrent, tracks: Vec::new() });
            members.push(tracks);
        }
        let (name, move_speed) = (clip.name.clone(), move_speed as f32);
        let sequence = Sequence {
            name,
            length: 0,
            looping,
            frequency,
            move_speed,
            settings,
            sets,
            bounds: None,
        };
        let is_untouched =
            is_imported && !allowance.is_given() && clip.tracks.iter().all(is_on_the_clock);
        (
            Self {
                clip,
                allowance,
                has_widened: false,
                members,
                effort: usize::from(!is_untouched),
                pending: true,
                measured: None,
            },
            sequence,
        )
    }

    /// The closest that keys on whole milliseconds come to the clip.
    pub(super) fn on_the_clock(&self) -> Clip {
        let clock = Resampler::new(self.clip.duration, Grid::Leaning);
        let snap = |track: &Track| clock.snap(track, track.interpolation == Interpolation::Step);
        Clip::new(&self.clip.name, self.clip.tracks.iter().map(snap).collect())
    }

    /// Makes the keys of `sequence` with the current effort.
    pub(super) fn fill(
        &self,
        sequence: &mut Sequence,
        scene: &Scene,
        reducer: &Reducer<'_>,
        channel_of: &(impl Fn(&Track) -> Option<Channel> + Sync),
    ) {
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
            Some(Keys {
                id: channel.id,
                width: track.width(),
                times: whole_milliseconds(&track),
                values,
            })
        };
        sequence.length = clock.length as u32;
        for (set, members) in sequence.sets.iter_mut().zip(&self.members) {
            set.tracks = members.iter().filter_map(keys_of).collect();
        }
    }

    /// Measures the clip as it was read back, and if it strays too far, moves on to the next effort
    /// that could do.
    pub(super) fn review(
        &mut self,
        result: &Clip,
        measure: impl Fn(&Allowance, &Clip, &Clip) -> Deviation,
    ) {
        let deviation = match self.measured.take() {
            Some((known, deviation)) if known == *result => deviation,
            _ => measure(&self.allowance, self.clip, result),
        };
        let used = self.allowance.used(&deviation);
        let next = if used > 1.0 {
            self.next_effort(used).or_else(|| self.widen(&deviation))
        } else {
            None
        };
        self.pending = next.is_some();
        self.effort = next.unwrap_or(self.effort);
        self.measured = Some((result.clone(), deviation));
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
