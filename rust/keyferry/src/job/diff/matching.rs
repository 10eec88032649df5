//! Which vertex of one file is which of the other.
//!
//! Nodes that both files have, with the same mesh, correspond outright. Every other vertex is
//! paired with the one whose path through a few sample poses is nearest to its own. A wrong partner
//! can only overstate the distance between the two shapes, since some vertex of the other file
//! really is that near.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::{DAffine3, DVec3};
use kdtree::KdTree;
use kdtree::distance::squared_euclidean;
use rayon::prelude::*;

use super::shapes::steady_times;
use crate::job::clips::Loaded;
use crate::measure::Pair;
use crate::scene::body::{Body, Size};
use crate::scene::{Clip, NodeId, Player, Pose, Scene};
use crate::schedule::Schedule;

/// Poses that make up a vertex's path, and how many more may be added to see parts that show only
/// briefly.
const PATH_POSES: usize = 8;
const EXTRA_POSES: usize = 24;

/// One file playing one clip.
pub(super) struct Side<'a> {
    pub(super) scene: &'a Scene,
    pub(super) clip: &'a Clip,
    pub(super) player: Player<'a>,
    cast: Vec<NodeId>,
    /// Geometry named `bone_…` only stands for a bone, and the other file is a game's, which
    /// leaves it out.
    hides_bone_shapes: bool,
}

/// Points that move with one node.
pub(super) struct Part {
    pub(super) node: NodeId,
    pub(super) body: Body,
}

impl<'a> Side<'a> {
    /// `company` are the clips whose casts stand by while this one plays.
    pub(super) fn new(
        file: &'a Loaded<'_>,
        clip: &'a Clip,
        company: &[&'a Clip],
        other: &Loaded<'_>,
    ) -> Self {
        let scene = &file.scene;
        let cast = match clip.tracks.is_empty() {
            true => scene.parents_first(),
            false => scene.cast_of(company.iter().copied().chain([clip])),
        };
        let player = Player::new(scene, Some(clip));
        Self {
            scene,
            clip,
            player,
            cast,
            hides_bone_shapes: other.is_from_game() && !file.is_from_game(),
        }
    }

    /// The corners of the cast's triangles: games keep neither lines nor unused vertices.
    pub(super) fn surfaces(&self) -> Vec<Part> {
        let is_bone = |id: NodeId| {
            self.scene[id].skin.is_none()
                && self.scene.label(id).to_lowercase().starts_with("bone_")
        };
        let part = |&node: &NodeId| {
            let (mut corners, mut first) = (BTreeSet::new(), 0);
            for primitive in &self.scene[self.scene[node].mesh?].primitives {
                corners.extend(
                    primitive.triangles.iter().flatten().map(|&corner| first + corner as usize),
                );
                first += primitive.positions.len();
            }
            let body = Body::of(self.scene, node).select(&Vec::from_iter(corners));
            (!body.points.is_empty()).then_some(Part { node, body })
        };
        self.cast
            .iter()
            .filter(|&&id| !(self.hides_bone_shapes && is_bone(id)))
            .filter_map(part)
            .collect()
    }

    fn origins(&self) -> Vec<Part> {
        self.cast
            .iter()
            .map(|&node| Part { node, body: Body::rigid(node.0, vec![DVec3::ZERO]) })
            .collect()
    }

    /// The nodes whose name no other of the cast has.
    fn by_name(&self) -> HashMap<String, Option<NodeId>> {
        let mut nodes = HashMap::new();
        for &id in self.cast.iter().filter(|&&id| !self.scene[id].name.is_empty()) {
            let name = self.scene[id].name.to_lowercase();
            let name = name.strip_prefix("bone_").unwrap_or(&name).to_owned();
            nodes.entry(name).and_modify(|only| *only = None).or_insert(Some(id));
        }
        nodes
    }
}

/// What to measure; `None` if no pairing of vertices holds for the whole clip.
pub(super) fn pairs(
    sides: &[Side<'_>; 2],
    schedule: &Schedule,
    size: Size,
    tolerance: f64,
) -> Option<Vec<Pair>> {
    let [first, second] = sides;
    let same_tree = first.scene.nodes.len() == second.scene.nodes.len()
        && first
            .scene
            .nodes
            .iter()
            .zip(&second.scene.nodes)
            .all(|(a, b)| a.name == b.name && a.parent == b.parent);
    let namesakes = if same_tree { same_places(sides) } else { namesakes(sides) };
    let mut parts = sides.each_ref().map(Side::surfaces);
    // Animation alone, as in an .m3a, can only be compared by its bones.
    let is_bare = parts.iter().any(Vec::is_empty);
    let rest = sides.each_ref().map(|side| Player::new(side.scene, None).at(0.0));

    let mut pairs = Vec::new();
    let mut settled = [BTreeSet::new(), BTreeSet::new()];
    for [a, b] in namesakes {
        let (ours, theirs) = (Body::of(first.scene, a), Body::of(second.scene, b));
        if !ours.points.is_empty() && ours.points == theirs.points {
            pairs.push(pair(first.scene.label(a), ours, theirs, DAffine3::IDENTITY, 0.0));
            settled[0].insert(a);
            settled[1].insert(b);
        } else if is_bare || (same_tree && ours.points.is_empty() && theirs.points.is_empty()) {
            // Where a format has turned a bone's axes, only its origin means the same in both.
            let (world, other) = (&rest[0].world[a.0], &rest[1].world[b.0]);
            let shell = Body::shell(
                a.0,
                world,
                if world.matrix3.abs_diff_eq(other.matrix3, 1e-3) { size.shell } else { 0.0 },
            );
            let theirs = Body::rigid(b.0, shell.points.clone());
            pairs.push(pair(first.scene.label(a), shell, theirs, DAffine3::IDENTITY, 0.0));
        }
    }
    match (is_bare, pairs.is_empty()) {
        (true, false) => return Some(pairs),
        (true, true) => parts = sides.each_ref().map(Side::origins),
        (false, _) => {}
    }
    if (0..2).any(|side| parts[side].iter().any(|part| !settled[side].contains(&part.node))) {
        pairs.extend(by_paths(sides, &parts, &settled, schedule, tolerance)?);
    }
    Some(pairs)
}

fn same_places(sides: &[Side<'_>; 2]) -> Vec<[NodeId; 2]> {
    let casts: BTreeSet<NodeId> = sides.iter().flat_map(|side| side.cast.iter().copied()).collect();
    casts.into_iter().map(|id| [id, id]).collect()
}

fn namesakes([first, second]: &[Side<'_>; 2]) -> Vec<[NodeId; 2]> {
    let theirs = second.by_name();
    let both = |(name, id): (String, Option<NodeId>)| Some([id?, (*theirs.get(&name)?)?]);
    let mut namesakes: Vec<_> = first.by_name().into_iter().filter_map(both).collect();
    namesakes.sort();
    namesakes
}

/// The quick rigid kind of pair if `guess` takes each point to within `slack` of its partner.
fn pair(name: String, ours: Body, theirs: Body, guess: DAffine3, slack: f64) -> Pair {
    let fits = || {
        ours.points
            .iter()
            .zip(&theirs.points)
            .all(|(p, q)| guess.transform_point3(*p).distance(*q) <= slack)
    };
    match ours.is_rigid() && theirs.is_rigid() && fits() {
        true => Pair::rigid(name, ours, &theirs, guess),
        false => Pair::deforming(name, ours, theirs),
    }
}

/// Pairs every point of the parts that are not `settled` with the nearest of any part on the other
/// side.
fn by_paths(
    sides: &[Side<'_>; 2],
    parts: &[Vec<Part>; 2],
    settled: &[BTreeSet<NodeId>; 2],
    schedule: &Schedule,
    tolerance: f64,
) -> Option<Vec<Pair>> {
    let times = steady_times(schedule);
    let shown = [0, 1].map(|side| showings(&sides[side], &parts[side], &times));
    let samples = telling_samples(&shown, times.len())?;
    let poses = sides
        .each_ref()
        .map(|side| samples.iter().map(|&at| side.player.at(times[at])).collect::<Vec<_>>());
    let paths = [0, 1].map(|side| Paths::of(&parts[side], &poses[side]));

    let mut groups: BTreeMap<[usize; 2], BTreeSet<[usize; 2]>> = BTreeMap::new();
    for (from, to) in [(0, 1), (1, 0)] {
        let is_open = |part: usize| {
            !settled[from].contains(&parts[from][part].node) && shown[from][part].contains(&true)
        };
        for mut ends in paths[from].partners(&paths[to], is_open)? {
            ends.rotate_left(from);
            groups
                .entry(ends.map(|(part, _)| part))
                .or_default()
                .insert(ends.map(|(_, point)| point));
        }
    }
    let pair_up = |([a, b], points): ([usize; 2], BTreeSet<[usize; 2]>)| {
        let (ours, theirs) = (&parts[0][a], &parts[1][b]);
        let select = |part: &Part, side: usize| {
            part.body.select(&points.iter().map(|two| two[side]).collect::<Vec<_>>())
        };
        let (world, other) = (poses[0][0].world[ours.node.0], poses[1][0].world[theirs.node.0]);
        let guess = if other.matrix3.determinant().abs() > 1e-30 {
            other.inverse() * world
        } else {
            DAffine3::IDENTITY
        };
        let slack = 1e-3 * tolerance / other.matrix3.x_axis.length().max(1e-9);
        let name = sides[0].scene.label(ours.node);
        (shown[0][a] == shown[1][b])
            .then(|| pair(name, select(ours, 0), select(theirs, 1), guess, slack))
    };
    groups.into_iter().map(pair_up).collect()
}

/// For each part, whether it shows at each of `times`.
fn showings(side: &Side<'_>, parts: &[Part], times: &[f64]) -> Vec<Vec<bool>> {
    let (mut shown, mut pose) =
        (vec![Vec::with_capacity(times.len()); parts.len()], Pose::default());
    for &time in times {
        side.player.sample(time, &mut pose);
        shown.iter_mut().zip(parts).for_each(|(shown, part)| shown.push(pose.visible[part.node.0]));
    }
    shown
}

/// A few of `count` times, among them one for every part that ever shows; `None` if that takes too
/// many.
fn telling_samples(shown: &[Vec<Vec<bool>>; 2], count: usize) -> Option<Vec<usize>> {
    // Steps of the golden ratio never fall in with a spin's period, at which its vertices would all
    // look still.
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let mut samples: Vec<usize> =
        (0..PATH_POSES).map(|k| ((k as f64 * GOLDEN).fract() * count as f64) as usize).collect();
    for part in shown.iter().flatten() {
        if !samples.iter().any(|&at| part[at]) {
            samples.extend(part.iter().position(|&shows| shows));
        }
    }
    (samples.len() <= PATH_POSES + EXTRA_POSES).then_some(samples)
}

/// A point of a part.
type PointId = (usize, usize);

/// Every point's positions in the sample poses, end to end.
struct Paths {
    points: Vec<PointId>,
    coordinates: Vec<f64>,
    dimensions: usize,
}

impl Paths {
    fn of(parts: &[Part], poses: &[Pose]) -> Self {
        let mut paths =
            Self { points: Vec::new(), coordinates: Vec::new(), dimensions: 3 * poses.len() };
        let mut placed = vec![Vec::new(); poses.len()];
        for (index, part) in parts.iter().enumerate() {
            for (pose, placed) in poses.iter().zip(&mut placed) {
                part.body.place(pose, placed);
                // One format hides a part by a switch, and another by scale 0, so where it is
                // hidden tells nothing.
                if !pose.visible[part.node.0] {
                    placed.fill(DVec3::ZERO);
                }
            }
            for point in 0..part.body.points.len() {
                paths.points.push((index, point));
                paths.coordinates.extend(placed.iter().flat_map(|placed| placed[point].to_array()));
            }
        }
        paths
    }

    /// Each point of the parts that are `open`, with the nearest of `others`; `None` if there is
    /// none.
    fn partners(
        &self,
        others: &Self,
        open: impl Fn(usize) -> bool + Sync,
    ) -> Option<Vec<[PointId; 2]>> {
        let mut tree = KdTree::new(self.dimensions);
        for (path, &point) in others.coordinates.chunks(self.dimensions).zip(&others.points) {
            tree.add(path, point).ok()?;
        }
        let paths = self
            .coordinates
            .par_chunks(self.dimensions)
            .zip(&self.points)
            .filter(|(_, point)| open(point.0));
        paths
            .map(|(path, &point)| {
                Some([point, *tree.nearest(path, 1, &squared_euclidean).ok()?.first()?.1])
            })
            .collect()
    }
}
