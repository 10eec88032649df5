//! A part's matrices as translation, rotation and scale, on as few nodes as can carry them.

use glam::{DAffine3, DQuat, DVec3};

use super::shear::{Sheared, nearest_pose};
use crate::bake::{Formula, LARGEST_KNOT_TURN};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::tpf::model::Lod;
use crate::formats::tpf::playback::{self, Shapes, largest_scale};
use crate::formats::tpf::track::{Keys, gap};
use crate::limits;
use crate::measure::{Pair, measure};
use crate::scene::axes::Axes;
use crate::scene::body::Body;
use crate::scene::{Clip, Interpolation, Node, NodeId, Player, Property, Scene, Track, Transform};
use crate::schedule::{Schedule, inner_times};

/// The share of the tolerance that sampling may use up.
const BAKE_SHARE: f64 = 0.1;
/// Shear is dropped if it moves no vertex by more than this share of the tolerance. Rounded
/// rotations have some.
const SHEAR_SHARE: f64 = 0.5;

/// The nodes that stand for one part.
pub(super) struct PartNodes {
    /// The innermost, which has the part's name, mesh and children.
    pub(super) node: NodeId,
    /// The node above it that takes the outer pose, if the motion shears.
    outer: Option<NodeId>,
    /// What the offset is multiplied by: the rest pose, or nothing if other nodes hold that.
    base: DAffine3,
    axes: Axes,
    /// In the part's own units.
    reach: f64,
    /// In the units of the space that it moves in.
    tolerance: f64,
}

impl PartNodes {
    /// Adds `node` to the scene, under helper nodes where its matrices shear.
    pub(super) fn new(
        lod: &Lod,
        number: usize,
        mut node: Node,
        reach: f64,
        tolerance: f64,
        axes: Axes,
        scene: &mut Scene,
    ) -> Self {
        let part = &lod.parts[number];
        let tracks = || part.entries.values().filter_map(|entry| entry.keys.as_deref());
        let above = part.parent.map_or(DAffine3::IDENTITY, |parent| lod.parts[parent].world);
        let shears = |base: DAffine3, space: &DAffine3, tracks: &mut dyn Iterator<Item = &Keys>| {
            let offsets = tracks.flat_map(|keys| probes(keys).map(|time| keys.at(time)));
            let lost = |matrix: DAffine3| {
                gap(&matrix, &nearest_pose(&matrix, &Transform::IDENTITY).to_affine(), reach)
            };
            let mut poses = offsets.map(|offset| base * offset).chain([base]);
            poses.any(|pose| {
                lost(axes.matrix(&pose)) * largest_scale(space) > tolerance * SHEAR_SHARE
            })
        };
        let mut helper = |ending: &str, rest: Transform| {
            let id = scene.add_node(Node {
                rest,
                ..Node::new(format!("{} {ending}", node.name), node.parent)
            });
            node.parent = Some(id);
            id
        };
        let mut base = part.transf;
        let mut space = above;
        let mut outer = None;
        if shears(part.transf, &above, &mut tracks()) {
            let (pose, turn) =
                Transform::from_sheared(&axes.matrix(&part.transf), &Default::default());
            helper("rest", pose);
            if turn != DQuat::IDENTITY {
                helper("slant", Transform { rotation: turn, ..Transform::IDENTITY });
            }
            (base, space) = (DAffine3::IDENTITY, part.world);
            outer =
                shears(base, &space, &mut tracks()).then(|| helper("stretch", Transform::IDENTITY));
        }
        node.rest = nearest_pose(&axes.matrix(&base), &Transform::IDENTITY);
        let tolerance = tolerance * BAKE_SHARE / largest_scale(&space).max(1e-9);
        Self { node: scene.add_node(node), outer, base, axes, reach, tolerance }
    }

    fn tracks(
        &self,
        keys: &Keys,
        scene: &Scene,
        log: &mut Diagnostics,
    ) -> Result<Vec<Track>, Refused> {
        let knots = knots(keys, log)?;
        let rest = scene[self.node].rest;
        let jumps: Vec<f64> =
            keys.times.windows(2).filter(|w| w[0] == w[1]).map(|w| w[0] / 1000.0).collect();
        // glTF's times are single precision. A key must keep its very pose there, or what is hidden
        // would not quite be.
        let matrix = |time: f64| {
            let key = keys
                .times
                .get(keys.times.partition_point(|key| ((key / 1000.0) as f32) < time as f32));
            let exact = key.filter(|key| (*key / 1000.0) as f32 == time as f32);
            self.axes.matrix(&(self.base * keys.at(exact.map_or(time * 1000.0, |key| *key))))
        };
        let mut tracks = match self.outer {
            Some(outer) => {
                let nodes = [outer, self.node];
                Sheared { nodes, matrix: &matrix, reach: self.reach, tolerance: self.tolerance }
                    .bake(knots, &jumps, log)?
            }
            None => {
                let pose = continuous(&matrix, &knots, rest);
                let motion = Formula {
                    node: self.node,
                    rest,
                    pose: &pose,
                    knots: knots.clone(),
                    jumps,
                    ramps: Vec::new(),
                    reach: self.reach,
                };
                motion.bake(self.tolerance, log)?.tracks
            }
        };
        if tracks.is_empty() {
            // An entry that holds the rest pose still says that the part takes part, as in a
            // state's `_on`.
            let mut times = vec![0.0, (keys.length() / 1000.0) as f32];
            times.dedup();
            let scale = scene[self.node].rest.scale.as_vec3().to_array().repeat(times.len());
            tracks.push(Track::new(
                self.node,
                Property::Scale,
                Interpolation::Linear,
                times,
                scale,
            ));
        }
        Ok(tracks)
    }
}

/// One event of one level, with the distance from the game's own playback as its `bake_error`.
pub(super) fn clip(
    lod: &Lod,
    event: &str,
    nodes: &[PartNodes],
    shapes: &Shapes,
    scene: &Scene,
    log: &mut Diagnostics,
) -> Result<Option<Clip>, Refused> {
    let mut tracks = Vec::new();
    let mut moved = vec![false; nodes.len()];
    let mut keys_made = 0;
    for (number, part) in lod.parts.iter().enumerate() {
        moved[number] =
            part.keys(event).is_some() || part.parent.is_some_and(|parent| moved[parent]);
        let Some(keys) = part.keys(event) else { continue };
        let new = nodes[number].tracks(keys, scene, log)?;
        keys_made += new.iter().map(|track| track.times.len()).sum::<usize>();
        limits::SAMPLES.check(keys_made, log)?;
        tracks.extend(new);
    }
    if tracks.is_empty() {
        return Ok(None);
    }
    let mut clip = Clip::new(event, tracks);
    let axes = nodes[0].axes;
    let pair = |number: usize| {
        let ours = shapes.probe(lod, number);
        let theirs = Body::rigid(nodes[number].node.0, ours.points.clone());
        Pair::rigid(&lod.parts[number].label, ours, &theirs, DAffine3::IDENTITY)
    };
    let pairs: Vec<Pair> = (0..nodes.len()).filter(|&number| moved[number]).map(pair).collect();
    let mut schedule = Schedule::of(&clip);
    schedule.add(playback::key_times(lod.parts.iter().filter_map(|part| part.keys(event))));
    let played = Player::new(scene, Some(&clip));
    clip.bake_error =
        measure(&playback::event(lod, event, axes), &played, &pairs, &schedule).distance;
    Ok(Some(clip))
}

/// Splits each pose to continue from the knot before it, so that signs and hidden axes do not flip.
fn continuous(
    matrix: &dyn Fn(f64) -> DAffine3,
    knots: &[f64],
    rest: Transform,
) -> impl Fn(f64) -> Transform {
    let follow = |last: &mut Transform, &time: &f64| {
        *last = nearest_pose(&matrix(time), last);
        Some(*last)
    };
    let anchors: Vec<Transform> = knots.iter().scan(rest, follow).collect();
    move |time| {
        let next = knots.partition_point(|&knot| knot as f32 <= time as f32);
        let mut anchor = anchors[next.saturating_sub(1)];
        // A hidden part already faces the way it will when it shows.
        if let Some(later) = anchors.get(next).filter(|_| anchor.scale == DVec3::ZERO) {
            anchor.rotation = later.rotation;
        }
        nearest_pose(&matrix(time), &anchor)
    }
}

/// The milliseconds of the keys and of the middles between them.
fn probes(keys: &Keys) -> impl Iterator<Item = f64> {
    keys.times
        .iter()
        .copied()
        .chain(keys.times.windows(2).map(|pair| f64::midpoint(pair[0], pair[1])))
}

/// The seconds that must be keys: the track's own, and enough more to show which way it turns.
fn knots(keys: &Keys, log: &mut Diagnostics) -> Result<Vec<f64>, Refused> {
    let mut knots = vec![0.0, keys.times[0]];
    for (key, pair) in keys.times.windows(2).enumerate() {
        let pieces =
            (keys.turn_after(key, glam::DMat3::IDENTITY) / LARGEST_KNOT_TURN).ceil() as usize;
        limits::SAMPLES.check(pieces.saturating_add(knots.len()), log)?;
        knots.extend(inner_times(pair[0], pair[1], pieces).chain([pair[1]]));
    }
    knots.dedup();
    Ok(knots.into_iter().map(|time| time / 1000.0).collect())
}
