//! The parts that a clip moves, how far each travels, and how much of that a result keeps.

use std::collections::{BTreeMap, HashMap};

use crate::measure::travel::{Probe, glimpses, travels};
use crate::measure::{Deviation, Pair, Travel};
use crate::scene::body::Body;
use crate::scene::{Clip, Interpolation, NodeId, Playback, Player, Property, Scene, Track};
use crate::schedule::{GRID_RATE, Schedule};

/// Metres of travel that may be lost without a word.
pub(super) const SMALLEST_TRAVEL: f64 = 0.001;
/// To lose half its travel, a part must stray by a quarter of it against its parent, and the parent
/// may stray as well. So one that travels more than this many times the error has lost nothing.
const SAFE_TRAVEL: f64 = 8.0;
/// Times in the first look for lost motion, which is enough for most parts.
const FIRST_GLIMPSES: usize = 12;
/// Times at which a long clip is played for its aims. A travel that they miss only tightens an aim.
const GLIMPSES_FOR_AIMS: usize = 256;
/// Exporters bake still channels with noise up to this.
const NOISE: f32 = 1e-5;

/// A mesh that a clip moves.
#[derive(Clone, Copy, Debug)]
struct Part {
    /// The nearest node at or above it that moves; the mesh itself if it bends.
    mover: NodeId,
    /// The node that it moves against; `None` for the world.
    frame: Option<NodeId>,
}

/// The meshes that one clip moves.
#[derive(Clone, Debug)]
pub(super) struct MovingParts {
    parts: BTreeMap<NodeId, Part>,
    /// For each node, the nearest at or above it that moves.
    movers: Vec<Option<NodeId>>,
}

impl MovingParts {
    pub(super) fn of(scene: &Scene, clip: &Clip) -> Self {
        let mut movers = vec![None; scene.nodes.len()];
        let mut is_morphed = vec![false; scene.nodes.len()];
        for track in clip.tracks.iter().filter(|track| changes(track)) {
            match track.property {
                Property::Visibility => {}
                Property::Weights => is_morphed[track.node.0] = true,
                _ => movers[track.node.0] = Some(track.node),
            }
        }
        for id in scene.parents_first() {
            movers[id.0] = movers[id.0].or(scene[id].parent.and_then(|parent| movers[parent.0]));
        }
        let part = |id: NodeId| match scene[id].skin {
            Some(skin) => {
                let bends = scene[skin].joints.iter().any(|joint| movers[joint.0].is_some());
                (bends || is_morphed[id.0]).then_some(Part { mover: id, frame: None })
            }
            None => {
                let mover = if is_morphed[id.0] { id } else { movers[id.0]? };
                Some(Part { mover, frame: scene[mover].parent })
            }
        };
        let meshes = scene.node_ids().filter(|&id| scene[id].mesh.is_some());
        Self { parts: meshes.filter_map(|id| Some((id, part(id)?))).collect(), movers }
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.parts.keys().copied()
    }

    /// The travel of each part, in metres. Meshes that move as one share that of the farthest.
    pub(super) fn travels(&self, scene: &Scene, clip: &Clip) -> Vec<(NodeId, f64)> {
        let probes = self.probes(scene);
        let probes: Vec<&Probe> = probes.iter().collect();
        // With a clip for each tree, posing all the other trees would take most of the time.
        let player = Player::new(scene, Some(clip)).only(&scene.with_ancestors(self.nodes()));
        let times = match clip.duration > GLIMPSES_FOR_AIMS as f64 / GRID_RATE {
            true => glimpses(clip.duration, GLIMPSES_FOR_AIMS),
            false => Schedule::of(clip).times,
        };
        let found = travels(&player, &probes, &times);
        let mut farthest: HashMap<NodeId, f64> = HashMap::new();
        for (part, travel) in self.parts.values().zip(found) {
            let known = farthest.entry(part.mover).or_default();
            *known = known.max(travel);
        }
        self.parts.iter().map(|(&node, part)| (node, farthest[&part.mover])).collect()
    }

    fn probes(&self, scene: &Scene) -> Vec<Probe> {
        let probe = |(&node, part): (&NodeId, &Part)| {
            let body = Body::of(scene, node);
            Probe::new(&body, &Probe::points_of(&body), part.frame.map(|frame| frame.0))
        };
        self.parts.iter().map(probe).collect()
    }

    /// Adds to `deviation` what is left of the travel of `pairs`.
    pub(super) fn compare_pairs(
        &self,
        playbacks: [&dyn Playback; 2],
        pairs: &[Pair],
        schedule: &Schedule,
        deviation: &mut Deviation,
    ) {
        if cannot_hide_a_loss(deviation) {
            return;
        }
        // The result has no node for a part's parent, but may have a mesh or shell that moves as
        // the parent does. Without one, both sides are watched from the world.
        let mover = |node: NodeId| self.movers.get(node.0).copied().flatten();
        let frames: HashMap<NodeId, [usize; 2]> = (pairs.iter())
            .filter(|pair| pair.source.is_rigid() && pair.result.is_rigid())
            .map(|pair| [pair.source.anchor, pair.result.anchor])
            .filter_map(|anchors| Some((mover(NodeId(anchors[0]))?, anchors)))
            .collect();
        let watched = |pair: &Pair| {
            let part = self.parts.get(&pair.node())?;
            let frames = part.frame.and_then(mover).and_then(|above| frames.get(&above));
            let points = Probe::points_of(&pair.source);
            Some(WatchedPart {
                mover: part.mover,
                name: pair.name.clone(),
                source: Probe::new(&pair.source, &points, frames.map(|frames| frames[0])),
                result: Some(Probe::new(&pair.result, &points, frames.map(|frames| frames[1]))),
            })
        };
        let watched: Vec<WatchedPart> = pairs.iter().filter_map(watched).collect();
        let duration = schedule.times[schedule.times.len() - 1];
        compare(playbacks, &watched, duration, || schedule.times.clone(), deviation);
    }

    /// The same for two clips on the same nodes.
    pub(super) fn compare_clips(
        &self,
        scene: &Scene,
        clips: [&Clip; 2],
        deviation: &mut Deviation,
    ) {
        if cannot_hide_a_loss(deviation) {
            return;
        }
        let watched = |((&node, part), source): ((&NodeId, &Part), Probe)| WatchedPart {
            mover: part.mover,
            name: scene.label(node),
            source,
            result: None,
        };
        let watched: Vec<_> = self.parts.iter().zip(self.probes(scene)).map(watched).collect();
        let [source, result] = clips.map(|clip| Player::new(scene, Some(clip)));
        let times = || Schedule::of(clips[0]).times;
        compare([&source, &result], &watched, clips[0].duration, times, deviation);
    }
}

/// One part on both sides of a comparison.
struct WatchedPart {
    mover: NodeId,
    name: String,
    source: Probe,
    /// `None` if the result has the source's nodes.
    result: Option<Probe>,
}

fn cannot_hide_a_loss(deviation: &Deviation) -> bool {
    SAFE_TRAVEL * deviation.distance <= SMALLEST_TRAVEL
}

/// A glimpse shows most parts to travel too far for the error to matter. Only the others are played
/// at all `times`.
fn compare(
    [source, result]: [&dyn Playback; 2],
    parts: &[WatchedPart],
    duration: f64,
    times: impl FnOnce() -> Vec<f64>,
    deviation: &mut Deviation,
) {
    let probes: Vec<&Probe> = parts.iter().map(|part| &part.source).collect();
    for (part, travel) in
        parts.iter().zip(travels(source, &probes, &glimpses(duration, FIRST_GLIMPSES)))
    {
        if travel > SAFE_TRAVEL * deviation.distance {
            let kept = Travel { name: part.name.clone(), source: travel, result: travel };
            deviation.add_travel(part.mover, kept);
        }
    }
    let doubtful: Vec<&WatchedPart> =
        parts.iter().filter(|part| !deviation.travels.contains_key(&part.mover)).collect();
    if doubtful.is_empty() {
        return;
    }
    let times = times();
    let sources: Vec<&Probe> = doubtful.iter().map(|part| &part.source).collect();
    let results: Vec<&Probe> =
        doubtful.iter().map(|part| part.result.as_ref().unwrap_or(&part.source)).collect();
    let found =
        travels(source, &sources, &times).into_iter().zip(travels(result, &results, &times));
    for (part, (source, result)) in doubtful.iter().zip(found) {
        deviation.add_travel(part.mover, Travel { name: part.name.clone(), source, result });
    }
}

fn changes(track: &Track) -> bool {
    if track.interpolation == Interpolation::Cubic {
        return !track.is_constant();
    }
    let first = track.key(0).iter().cycle();
    track.values.iter().zip(first).any(|(value, first)| (value - first).abs() > NOISE)
}
