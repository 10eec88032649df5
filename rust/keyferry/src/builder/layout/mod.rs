//! A hierarchy of translations, rotations and scales that gives the host's world matrices.
//!
//! Most nodes simply hang from their parents. But a rigid child of a stretched parent shears in
//! that parent's space, and would wobble between keys if it were carried there. It hangs from the
//! parent's unscaled frame instead: a helper node that takes over the parent's translation and
//! rotation. Only what shears in every frame above it is carried as a shear, by a helper and the
//! node together.

mod local;

use std::ops::Range;

use glam::{DAffine3, DQuat, DVec3};

pub(super) use self::local::Local;
use self::local::{Poses, Problem};
use super::Rest;
use super::deviation::Trajectory;
use super::keys::is_of_pose;
use super::recording::Recording;
use crate::scene::{Node, NodeId, Property, Scene, Track, Transform};

/// How many frames above a node are tried before the world's.
const FRAMES_TRIED: usize = 8;

/// What a node can hang from.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Frame {
    World,
    Node(NodeId),
    Unscaled(NodeId),
}

/// How one of the host's nodes is carried. Lists hold the rest pose, then every sample if the node
/// moves.
struct Hung {
    from: Frame,
    poses: Poses,
    world: Vec<DAffine3>,
    /// Empty unless it has children and no shear.
    unscaled: Vec<DAffine3>,
}

pub(super) struct Layout<'a> {
    pub(super) host: &'a Scene,
    /// The host's nodes, then the helpers.
    pub(super) nodes: Vec<Node>,
    /// Of each of `nodes`: the rest pose, then if it moves the samples of its tree's recordings.
    locals: Vec<Vec<Local>>,
    /// Of each of the host's nodes: the helper above it, and whether that carries the scale too.
    helpers: Vec<Option<(NodeId, bool)>>,
    /// Of each of `nodes`: the root of its tree in the host.
    roots: Vec<NodeId>,
    /// By the root of each tree.
    runs: Vec<Runs>,
}

/// The recordings that sample one tree. With a clip for each tree, it rests in all the others.
#[derive(Clone, Debug)]
struct Runs {
    recordings: Vec<usize>,
    /// The place of the rest pose, then of each of `recordings`, in the lists of the tree's nodes.
    ranges: Vec<Range<usize>>,
}

impl Runs {
    fn of_trees(roots: &[NodeId], recordings: &[Recording]) -> Vec<Self> {
        let resting = Self { recordings: Vec::new(), ranges: std::iter::once(0..1).collect() };
        let mut trees = vec![resting; roots.len()];
        for (index, recording) in recordings.iter().enumerate() {
            for node in &recording.nodes {
                let tree = &mut trees[roots[node.0].0];
                if tree.recordings.last() != Some(&index) {
                    let start = tree.ranges[tree.recordings.len()].end;
                    tree.recordings.push(index);
                    tree.ranges.push(start..start + recording.samples.len());
                }
            }
        }
        trees
    }

    fn range_of(&self, recording: usize) -> Option<Range<usize>> {
        let place = self.recordings.binary_search(&recording).ok()?;
        Some(self.ranges[place + 1].clone())
    }
}

impl Hung {
    fn new(from: Frame, poses: Poses, world: Vec<DAffine3>, is_parent: bool, all: &[Self]) -> Self {
        let frames = from.matrices(all);
        let rigid = |(moment, local): (usize, &Local)| {
            let Transform { rotation, translation, .. } = local.pose;
            *at(frames, moment) * DAffine3::from_rotation_translation(rotation, translation)
        };
        let unscaled = match is_parent && poses.inner.is_empty() {
            true => poses.outer.iter().enumerate().map(rigid).collect(),
            false => Vec::new(),
        };
        Self { from, poses, world, unscaled }
    }
}

impl<'a> Layout<'a> {
    pub(super) fn new(host: &'a Scene, rests: &[Rest], recordings: &[Recording]) -> Self {
        let (children, pinned, roots) = (host.children(), pinned(host), host.roots());
        let runs = Runs::of_trees(&roots, recordings);
        let size = recordings.iter().map(|recording| recording.diagonal).fold(0.0, f64::max);
        let drivers: Vec<Vec<Driver<'_>>> =
            recordings.iter().map(|recording| drivers(host, recording)).collect();
        let mut hung: Vec<Hung> = Vec::with_capacity(rests.len());
        for (id, rest) in host.node_ids().zip(rests) {
            let above = host[id].parent.map_or(Frame::World, Frame::Node);
            let stated = rest.stated.then_some(host[id].rest);
            let own = &runs[roots[id.0].0];
            let driven = own.recordings.iter().map(|&at| (&recordings[at], &drivers[at][id.0]));
            let world = world_matrices(rest, stated, above.matrices(&hung), driven);
            let problem =
                Problem { world: &world, runs: &own.ranges, guess: rest.local, stated, size };
            let (from, mut poses) = hang(&problem, above, pinned[id.0], &hung);
            if let Some(stated) = stated.filter(|_| from == above && poses.inner.is_empty()) {
                poses.outer[0].pose = stated;
            }
            hung.push(Hung::new(from, poses, world, !children[id.0].is_empty(), &hung));
        }
        Self::assemble(host, hung, roots, runs)
    }

    fn assemble(host: &'a Scene, hung: Vec<Hung>, mut roots: Vec<NodeId>, runs: Vec<Runs>) -> Self {
        let mut needs_helper: Vec<bool> =
            hung.iter().map(|hung| !hung.poses.inner.is_empty()).collect();
        for hung in &hung {
            if let Frame::Unscaled(node) = hung.from {
                needs_helper[node.0] = true;
            }
        }
        let (mut nodes, mut locals, mut helpers) =
            (host.nodes.clone(), vec![Vec::new(); hung.len()], Vec::new());
        for (index, Hung { from, poses: Poses { mut outer, inner }, .. }) in
            hung.into_iter().enumerate()
        {
            nodes[index].parent = match from {
                Frame::World => None,
                Frame::Node(node) => Some(node),
                Frame::Unscaled(node) => Option::map(helpers[node.0], |(helper, _)| helper),
            };
            helpers.push(needs_helper[index].then_some((NodeId(nodes.len()), !inner.is_empty())));
            let Some((helper, sheared)) = helpers[index] else {
                locals[index] = outer;
                continue;
            };
            let below = |(moment, local): (usize, &mut Local)| {
                let mut pose = Transform::IDENTITY;
                match sheared {
                    true => pose.rotation = inner[moment],
                    false => pose.scale = std::mem::replace(&mut local.pose.scale, DVec3::ONE),
                }
                Local { pose, ..*local }
            };
            locals[index] = outer.iter_mut().enumerate().map(below).collect();
            locals.push(outer);
            roots.push(roots[index]);
            let parent = nodes[index].parent.replace(helper);
            nodes.push(Node::new(host.label(NodeId(index)), parent));
        }
        for (node, locals) in nodes.iter_mut().zip(&locals) {
            (node.rest, node.matrix) = (locals[0].pose, None);
        }
        Self { host, nodes, locals, helpers, roots, runs }
    }

    /// The node that carries a property of one of the host's.
    pub(super) fn carrier(&self, node: NodeId, property: Property) -> NodeId {
        match (self.helpers[node.0], property) {
            (Some((helper, _)), Property::Translation | Property::Rotation) => helper,
            (Some((helper, true)), Property::Scale) => helper,
            _ => node,
        }
    }

    /// The motion of `recording`, the layout's `index`th.
    pub(super) fn trajectory<'b>(
        &'b self,
        index: usize,
        recording: &'b Recording,
    ) -> Trajectory<'b> {
        let own = |(all, root): (&'b Vec<Local>, &NodeId)| {
            self.runs[root.0].range_of(index).and_then(|run| all.get(run)).unwrap_or(&[])
        };
        Trajectory::new(self, recording, self.locals.iter().zip(&self.roots).map(own).collect())
    }
}

impl Frame {
    fn matrices(self, hung: &[Hung]) -> &[DAffine3] {
        match self {
            Self::World => &[DAffine3::IDENTITY],
            Self::Node(node) => &hung[node.0].world,
            Self::Unscaled(node) => &hung[node.0].unscaled,
        }
    }

    fn above(self, hung: &[Hung]) -> Option<Self> {
        match self {
            Self::World => None,
            Self::Node(node) if !hung[node.0].unscaled.is_empty() => Some(Self::Unscaled(node)),
            Self::Node(node) | Self::Unscaled(node) => Some(hung[node.0].from),
        }
    }
}

/// The entry for a moment in a list that has only the rest pose if nothing moves.
fn at<T>(list: &[T], moment: usize) -> &T {
    list.get(moment).unwrap_or(&list[0])
}

/// Picks the nearest frame that carries a node without shear, else the nearest that carries it at
/// all.
fn hang(problem: &Problem<'_>, parent: Frame, pinned: bool, hung: &[Hung]) -> (Frame, Poses) {
    let reach = if pinned { 1 } else { FRAMES_TRIED };
    let mut frames: Vec<Frame> =
        std::iter::successors(Some(parent), |frame| frame.above(hung)).take(reach).collect();
    if !pinned && !frames.contains(&Frame::World) {
        frames.push(Frame::World);
    }
    let attempt =
        |frame: Frame, shear: bool| Some((frame, problem.solve(frame.matrices(hung), shear)?));
    match frames.iter().find_map(|&frame| attempt(frame, false)) {
        // A scale that only undoes the parent's would not do so between keys.
        Some((frame, poses)) if frame == parent && !poses.keeps_scale() => {
            let unscaled = frames.get(1).filter(|frame| matches!(frame, Frame::Unscaled(_)));
            let steady = unscaled
                .and_then(|&frame| attempt(frame, false))
                .filter(|(_, poses)| poses.keeps_scale());
            steady.unwrap_or((frame, poses))
        }
        Some(plain) => plain,
        None => frames.iter().find_map(|&frame| attempt(frame, true)).unwrap_or_else(|| {
            let last = frames[frames.len() - 1];
            (last, problem.approximate(last.matrices(hung)))
        }),
    }
}

/// Nodes that keyed tracks move. Those tracks are in the host's hierarchy, so the nodes must stay
/// in it.
fn pinned(host: &Scene) -> Vec<bool> {
    let mut pinned = vec![false; host.nodes.len()];
    for track in host.clips.iter().flat_map(|clip| &clip.tracks) {
        pinned[track.node.0] |= is_of_pose(track);
    }
    for id in host.node_ids() {
        pinned[id.0] |= host[id].parent.is_some_and(|parent| pinned[parent.0]);
    }
    pinned
}

/// What says where a node is during a recording.
#[derive(Clone)]
enum Driver<'a> {
    /// It keeps its place in its parent.
    Parent,
    /// Its place in the recording's samples.
    Samples(usize),
    /// Keyed tracks, which the sampled nodes below it must be freed of.
    Keys(Vec<&'a Track>),
}

fn drivers<'a>(host: &'a Scene, recording: &Recording) -> Vec<Driver<'a>> {
    let mut drivers = vec![Driver::Parent; host.nodes.len()];
    let keyed = host.clips[recording.clip].tracks.iter().filter(|track| is_of_pose(track));
    let mut is_above_samples = vec![false; host.nodes.len()];
    for (slot, &node) in recording.nodes.iter().enumerate() {
        drivers[node.0] = Driver::Samples(slot);
        for above in host.lineage(node) {
            if std::mem::replace(&mut is_above_samples[above.0], true) {
                break;
            }
        }
    }
    for track in keyed.filter(|track| is_above_samples[track.node.0]) {
        match &mut drivers[track.node.0] {
            Driver::Keys(tracks) => tracks.push(track),
            driver => *driver = Driver::Keys(vec![track]),
        }
    }
    drivers
}

fn keyed_pose(mut pose: Transform, tracks: &[&Track], time: f64) -> Transform {
    let mut value = [0.0; 4];
    for track in tracks {
        track.sample(time, &mut value[..track.width()]);
        match track.property {
            Property::Translation => pose.translation = DVec3::from_slice(&value),
            Property::Rotation => pose.rotation = DQuat::from_array(value),
            _ => pose.scale = DVec3::from_slice(&value),
        }
    }
    pose
}

fn world_matrices<'a>(
    rest: &Rest,
    stated: Option<Transform>,
    parent: &[DAffine3],
    recordings: impl Iterator<Item = (&'a Recording, &'a Driver<'a>)> + Clone,
) -> Vec<DAffine3> {
    let mut world = vec![rest.world];
    let is_driven = recordings.clone().any(|(_, driver)| !matches!(driver, Driver::Parent));
    if parent.len() > 1 || is_driven {
        let resting = stated.unwrap_or_else(|| Transform::from_affine(&rest.local));
        for (recording, driver) in recordings {
            for sample in &recording.samples {
                let above = *at(parent, world.len());
                world.push(match driver {
                    Driver::Parent => above * rest.local,
                    Driver::Samples(slot) => sample.world[*slot],
                    Driver::Keys(tracks) => {
                        above * keyed_pose(resting, tracks, sample.at.time.into()).to_affine()
                    }
                });
            }
        }
    }
    if parent.len() == 1 && world.iter().all(|matrix| *matrix == rest.world) {
        world.truncate(1);
    }
    world
}
