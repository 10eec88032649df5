//! The clips of one file, reduced with regard to each other: players switch between them, blend
//! them, and play several at once.

use std::collections::HashMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::clip_job::Request;
use super::company::Roster;
use super::rounding::Storage;
use super::{LARGEST_TURN, POSE, Reducer, curve, lossless};
use crate::measure::Deviation;
use crate::scene::{Clip, Interpolation, NodeId, Property, Track};

/// The share of the tolerance by which a track may leave the rest pose and still count as resting.
const NOISE_SHARE: f64 = 0.02;

/// What becomes of a channel that only repeats the rest pose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StillChannels {
    /// It keeps one key if another clip moves it, or if the file has no mesh.
    #[default]
    Auto,
    /// It keeps one key.
    Keep,
    /// It goes.
    Drop,
}

/// The clips of a [`Reducer`]'s scene.
pub(crate) struct ClipSet<'a> {
    reducer: &'a Reducer<'a>,
    /// The scene's own and then those in other files, after the steps that lose nothing.
    clips: Vec<Clip>,
    roster: Roster<'a>,
    /// For each channel, up to two clips that take it away from the rest pose.
    movers: HashMap<(NodeId, Property), Vec<usize>>,
    still_channels: StillChannels,
    storage: Storage,
}

impl<'a> ClipSet<'a> {
    /// `rooms` are about the metres that the vertices of each node may stray.
    pub(crate) fn new(
        reducer: &'a Reducer<'a>,
        rooms: &[f64],
        still_channels: StillChannels,
        storage: Storage,
    ) -> Self {
        let (reach, scene) = (&reducer.reach, reducer.reach.scene);
        let elsewhere = scene.clips_elsewhere.as_deref().unwrap_or_default();
        let all = scene.clips.par_iter().chain(elsewhere);
        let clips: Vec<Clip> = all.map(|clip| lossless::tidy(clip, LARGEST_TURN)).collect();
        let mut movers: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, clip) in clips.iter().enumerate() {
            for track in clip.tracks.iter().filter(|track| POSE.contains(&track.property)) {
                let known = movers.entry((track.node, track.property)).or_default();
                if known.len() < 2 && !rests(reducer, track, NOISE_SHARE * rooms[track.node.0]) {
                    known.push(index);
                }
            }
        }
        // Clips without a mesh are meant for a rig in another file, which may rest differently.
        let has_mesh = scene.nodes.iter().any(|node| node.mesh.is_some());
        let is_self_contained = has_mesh && scene.clips_elsewhere.is_none();
        let still_channels = match still_channels {
            StillChannels::Auto if !is_self_contained => StillChannels::Keep,
            chosen => chosen,
        };
        Self { reducer, roster: Roster::of(reach, &clips), clips, movers, still_channels, storage }
    }

    /// They play as the scene's do, and are quicker to go through.
    pub(crate) fn clips(&self) -> &[Clip] {
        &self.clips[..self.reducer.reach.scene.clips.len()]
    }

    /// A clip with fewer keys, and how far it strays alone or with the error of its companions at
    /// their share. `rooms` are the metres that the vertices of each node may stray.
    pub(crate) fn reduce(
        &self,
        index: usize,
        rooms: &[f64],
        keeps_tracks: bool,
    ) -> (Clip, Deviation) {
        let is_dispensable = |track: &Track| match self.still_channels {
            _ if keeps_tracks => false,
            StillChannels::Keep => false,
            StillChannels::Drop => true,
            // Without it, a player would leave the other clip's value in place, or blend wrongly.
            StillChannels::Auto => (self.movers.get(&(track.node, track.property)))
                .is_none_or(|movers| movers.iter().all(|&mover| mover == index)),
        };
        let companions = self.roster.companions(index);
        let request = Request {
            reach: &self.reducer.reach,
            clip: &self.clips[index],
            foreign_tracks: companions.iter().flat_map(|&it| &self.clips[it].tracks).collect(),
            rooms,
            is_dispensable: &is_dispensable,
            largest_turn: LARGEST_TURN,
            storage: self.storage,
            width: self.reducer.width,
        };
        let (mut clip, deviation) = request.reduce();
        clip.hold_until(self.reducer.reach.scene.clips[index].last_key());
        (clip, deviation)
    }

    /// How far a clip may stray among any of its companions, given what [`ClipSet::reduce`] found
    /// for each clip. The shares on the way to a vertex add up to 1 at most, so the sum of the
    /// errors is no more than the largest of them over its share.
    pub(crate) fn in_company(&self, index: usize, found: &[Deviation], rooms: &[f64]) -> Deviation {
        let companions = self.roster.companions(index).into_iter();
        // A clip in another file may take all of its share.
        let error_of = |other: usize| found.get(other).map_or(f64::INFINITY, |it| it.distance);
        let worst = companions.map(error_of).fold(0.0, f64::max);
        let mut deviation = found[index].clone();
        for (node, part) in &mut deviation.parts {
            // What exceeds this room lies in another tree, which has a larger one.
            part.distance = part.distance.max(worst.min(rooms[node.0]));
            deviation.distance = deviation.distance.max(part.distance);
        }
        deviation
    }
}

/// Whether a track moves nothing by more than about `metres` from the rest pose.
fn rests(reducer: &Reducer<'_>, track: &Track, metres: f64) -> bool {
    let (reach, scene) = (&reducer.reach, reducer.reach.scene);
    let rest = curve::rest(scene, track.node, track.property);
    let lever = match (track.property, scene[track.node].parent) {
        (Property::Translation, None) => 1.0,
        (Property::Translation, Some(parent)) => {
            // A parent that rests at scale 0 is there to be shown.
            Some(reach.rest[parent.0].matrix3.x_axis.length()).filter(|&it| it > 0.0).unwrap_or(1.0)
        }
        (Property::Rotation, _) => 2.0 * reach.diagonal,
        _ => reach.diagonal / rest.abs().max_element().max(f64::MIN_POSITIVE),
    };
    let is_near = |key: usize| {
        let value = curve::value(track.key(key));
        let is_flipped = track.property == Property::Rotation && value.dot(rest) < 0.0;
        value.distance(if is_flipped { -rest } else { rest }) * lever <= metres
    };
    track.interpolation != Interpolation::Cubic && (0..track.times.len()).all(is_near)
}
