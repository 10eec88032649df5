//! Plays a clip: where every node is at a time.

use glam::{DAffine3, DMat3, DVec3};

use super::body::Body;
use super::clip::Cursor;
use super::{Clip, Node, NodeId, Property, Scene, Track, Transform};

/// The state of every node at one time, indexed like [`Scene::nodes`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pose {
    /// From each node's space to the world.
    pub world: Vec<DAffine3>,
    /// `false` where a node or an ancestor is hidden, or scaled to 0 on all axes.
    pub visible: Vec<bool>,
    /// Morph weights of each node; empty for most.
    pub weights: Vec<Vec<f64>>,
}

/// Anything that can be posed: a scene's clip, or a game file played by the game's own rules.
pub(crate) trait Playback: Sync {
    /// Overwrites `pose` with the state at `time` seconds.
    fn pose(&self, time: f64, pose: &mut Pose);
}

/// Evaluates one clip of a valid scene. Make it once and sample it many times.
#[derive(Clone, Debug)]
pub struct Player<'a> {
    scene: &'a Scene,
    parents_first: Vec<NodeId>,
    /// Of each node.
    motions: Vec<Motion<'a>>,
}

#[derive(Clone, Debug)]
struct Motion<'a> {
    /// The rest pose, with the tracks that never change already applied: exporters bake those too.
    base: Transform,
    /// The node's own, unless a track moves it.
    matrix: Option<&'a DAffine3>,
    tracks: Vec<&'a Track>,
}

impl<'a> Player<'a> {
    /// Plays `clip`, or holds the rest pose for `None`.
    pub fn new(scene: &'a Scene, clip: Option<&'a Clip>) -> Self {
        let still = |node: &'a Node| Motion {
            base: node.rest,
            matrix: node.matrix.as_ref(),
            tracks: Vec::new(),
        };
        let mut motions: Vec<Motion<'a>> = scene.nodes.iter().map(still).collect();
        for track in clip.iter().flat_map(|clip| &clip.tracks) {
            let motion = &mut motions[track.node.0];
            let moves = !matches!(track.property, Property::Visibility | Property::Weights);
            motion.matrix = motion.matrix.filter(|_| !moves);
            if moves && track.is_constant() {
                replace(&mut motion.base, track, Cursor::default());
            } else {
                motion.tracks.push(track);
            }
        }
        Self { scene, parents_first: scene.parents_first(), motions }
    }

    /// Poses only `nodes`, which must include their own ancestors. The others stay hidden at the
    /// origin.
    pub(crate) fn only(mut self, nodes: &[NodeId]) -> Self {
        let mut wanted = vec![false; self.scene.nodes.len()];
        nodes.iter().for_each(|node| wanted[node.0] = true);
        self.parents_first.retain(|node| wanted[node.0]);
        self
    }

    /// A node's pose in its parent's space at `time` seconds.
    pub fn local(&self, node: NodeId, time: f64) -> Transform {
        let mut local = self.motions[node.0].base;
        for track in &self.motions[node.0].tracks {
            replace(&mut local, track, Cursor::find(&track.times, time));
        }
        local
    }

    /// The state of the scene at `time` seconds.
    pub fn at(&self, time: f64) -> Pose {
        let mut pose = Pose::default();
        self.sample(time, &mut pose);
        pose
    }

    /// For each of `times`, where the vertices of a node's mesh are in the world, morphed and
    /// skinned, primitive after primitive.
    pub fn vertices(&self, node: NodeId, times: &[f64]) -> impl Iterator<Item = Vec<DVec3>> {
        let body = Body::of(self.scene, node);
        let mut pose = Pose::default();
        times.iter().map(move |&time| {
            let mut points = Vec::new();
            self.sample(time, &mut pose);
            body.place(&pose, &mut points);
            points
        })
    }

    /// Like [`Player::at`], reusing the memory of `pose`.
    pub fn sample(&self, time: f64, pose: &mut Pose) {
        let count = self.scene.nodes.len();
        pose.world.resize(count, DAffine3::IDENTITY);
        pose.visible.resize(count, false);
        pose.weights.resize(count, Vec::new());
        // Baked clips share one list of times between all tracks, so one search serves them all.
        let (mut searched, mut at): (&[f32], _) = (&[], Cursor::default());
        for &id in &self.parents_first {
            let (node, motion) = (&self.scene[id], &self.motions[id.0]);
            let (mut local, mut visible) = (motion.base, node.visible);
            let weights = &mut pose.weights[id.0];
            weights.clear();
            weights.extend(node.weights.iter().copied().map(f64::from));
            for track in &motion.tracks {
                if !std::ptr::eq(searched, &*track.times) {
                    (searched, at) = (&track.times, Cursor::find(&track.times, time));
                }
                match track.property {
                    Property::Visibility => {
                        let mut shown = [0.0];
                        track.blend(at, &mut shown);
                        visible = shown[0] != 0.0;
                    }
                    Property::Weights => {
                        weights.resize(track.width(), 0.0);
                        track.blend(at, weights);
                    }
                    _ => replace(&mut local, track, at),
                }
            }
            let matrix = motion.matrix.copied().unwrap_or_else(|| local.to_affine());
            visible &= matrix.matrix3 != DMat3::ZERO;
            (pose.world[id.0], pose.visible[id.0]) = match node.parent {
                Some(parent) => (pose.world[parent.0] * matrix, visible && pose.visible[parent.0]),
                None => (matrix, visible),
            };
        }
    }
}

impl Playback for Player<'_> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        self.sample(time, pose);
    }
}

#[inline]
fn replace(local: &mut Transform, track: &Track, at: Cursor) {
    match track.property {
        Property::Translation => local.translation = track.vector(at),
        Property::Rotation => local.rotation = track.rotation(at),
        Property::Scale => local.scale = track.vector(at),
        Property::Visibility | Property::Weights => {}
    }
}
