//! One clip on its way into the file: ever more careful ways to key it.

use std::collections::HashMap;

use super::milliseconds::{Grid, Resampler, is_on_the_clock, whole_milliseconds};
use crate::diagnostic::Diagnostics;
use crate::formats::m3::extras::{self, ClipExtras};
use crate::formats::m3::guesses;
use crate::formats::m3::model::{Channel, Keys, Sequence, TO_GLTF, TrackSet, converted, seconds};
use crate::measure::Deviation;
use crate::reduce::{Goal, Reducer};
use crate::scene::{Clip, Interpolation, Node, NodeId, Property, Scene, Track};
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

/// The work on one clip.
pub(super) struct ClipKeys<'a> {
    clip: &'a Clip,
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
        has_tolerance: bool,
        log: &mut Diagnostics,
    ) -> (Self, Sequence) {
        let stored: Option<ClipExtras> = extras::load(&clip.extras, &clip.name, log);
        let Properties { looping, frequency, move_speed, mut track_sets, .. } =
            Properties::of(scene, clip, log);
        let mut settings = stored.unwrap_or_default();
        if stored.is_none() && guesses::is_global_loop(&clip.name) {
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
            stored.is_some() && !has_tolerance && clip.tracks.iter().all(is_on_the_clock);
        (
            Self {
                clip,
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
        tolerance: f64,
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
            let goal = Goal::within(share * (tolerance - self.clip.bake_error).max(0.0));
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
                .map_or_else(|| resting(&scene[node], node, property), |&t| t.clone());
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
        tolerance: f64,
        measure: impl Fn(&Clip, &Clip) -> Deviation,
    ) {
        if self.measured.as_ref().is_none_or(|(known, _)| known != result) {
            self.measured = Some((result.clone(), measure(self.clip, result)));
        }
        let error = self.measured.as_ref().map_or(0.0, |(_, deviation)| deviation.total(self.clip));
        let (grid, share) = EFFORTS[self.effort];
        // Keeping more keys wins back no more than dropping them spent.
        let is_hopeless = error - share.unwrap_or(0.0) * tolerance > tolerance;
        let last = EFFORTS.len() - 1;
        let next = (self.effort + 1..=last)
            .find(|&next| next == last || !is_hopeless || EFFORTS[next].0 > grid);
        let next = next.filter(|_| error > tolerance);
        (self.pending, self.effort) = (next.is_some(), next.unwrap_or(self.effort));
    }
}

/// A track that holds what a node has at rest.
pub(super) fn resting(node: &Node, id: NodeId, property: Property) -> Track {
    let (interpolation, value) = match property {
        Property::Translation => {
            (Interpolation::Linear, node.rest.translation.as_vec3().to_array().to_vec())
        }
        Property::Rotation => {
            (Interpolation::Linear, node.rest.rotation.as_quat().to_array().to_vec())
        }
        Property::Scale => (Interpolation::Linear, node.rest.scale.as_vec3().to_array().to_vec()),
        Property::Visibility | Property::Weights => {
            (Interpolation::Step, vec![f32::from(node.visible)])
        }
    };
    Track::new(id, property, interpolation, vec![0.0], value)
}
