//! The clips that may play along with a clip, and how they share the tolerance.
//!
//! Blender writes one clip for each object, and viewers play them all at once. So clips that share
//! no channel are taken to play together, at any phases. Their errors add up on the way from a root
//! to a vertex, and each gets the share of the tolerance that it has of the channels on that way.

use std::collections::{HashMap, HashSet};

use super::lossless::varies;
use super::reach::Reach;
use crate::scene::{Clip, NodeId, Property, Track};

/// What a channel that hardly moves counts for, where any other counts 1.
const STILL_WEIGHT: f64 = 0.05;

/// Which clips drive which channels.
pub(super) struct Roster<'a> {
    reach: &'a Reach<'a>,
    /// Groups of clips that have a channel in common. Each is listed once.
    rivals: Vec<Vec<usize>>,
    /// The groups that each clip is in.
    groups: Vec<HashSet<usize>>,
    /// For each clip, the nodes that it poses or whose vertices it morphs.
    touched: Vec<Vec<NodeId>>,
}

impl<'a> Roster<'a> {
    pub(super) fn of(reach: &'a Reach<'a>, clips: &[Clip]) -> Self {
        let mut drivers: HashMap<(NodeId, Property), Vec<usize>> = HashMap::new();
        let mut touched = vec![Vec::new(); clips.len()];
        for (index, clip) in clips.iter().enumerate() {
            for track in clip.tracks.iter().filter(|track| track.property != Property::Visibility) {
                drivers.entry((track.node, track.property)).or_default().push(index);
                touched[index].extend(carriers(reach, track));
                touched[index].push(track.node);
            }
            touched[index].dedup();
        }
        let rivals = Vec::from_iter(drivers.into_values().collect::<HashSet<_>>());
        let mut groups = vec![HashSet::new(); clips.len()];
        for (group, clips) in rivals.iter().enumerate() {
            clips.iter().for_each(|&clip| _ = groups[clip].insert(group));
        }
        Self { reach, rivals, groups, touched }
    }

    /// The clips that share no channel with this one, and move something above or below what it
    /// moves.
    pub(super) fn companions(&self, clip: usize) -> Vec<usize> {
        let mut is_rival = vec![false; self.touched.len()];
        for &rival in self.groups[clip].iter().flat_map(|&group| &self.rivals[group]) {
            is_rival[rival] = true;
        }
        if !is_rival.contains(&false) {
            return Vec::new();
        }
        let scene = self.reach.scene;
        let mut is_above = vec![false; scene.nodes.len()];
        self.touched[clip].iter().for_each(|node| is_above[node.0] = true);
        let mut is_below = is_above.clone();
        for (node, parent) in self.reach.links() {
            is_below[node.0] |= is_below[parent.0];
        }
        for (node, parent) in self.reach.links().rev() {
            is_above[parent.0] |= is_above[node.0];
        }
        let is_related = |node: &NodeId| is_above[node.0] || is_below[node.0];
        let others = (0..self.touched.len()).filter(|&other| !is_rival[other]);
        others.filter(|&other| self.touched[other].iter().any(is_related)).collect()
    }
}

/// The nodes that move the vertices which a track morphs.
fn carriers<'a>(reach: &'a Reach<'_>, track: &Track) -> impl Iterator<Item = NodeId> + use<'a> {
    let morphing = reach.morphing_of(track.node).filter(|_| track.property == Property::Weights);
    morphing.into_iter().flat_map(|morphing| &morphing.carriers).map(|carrier| carrier.node)
}

/// The channels of one clip and of its companions, counted along the hierarchy.
pub(super) struct Company {
    /// Whether a companion poses each node.
    is_foreign: Vec<bool>,
    /// The clip's own channels on each node.
    own: Vec<f64>,
    /// All channels on each node and above it, and one for the morph weights if any are driven.
    above: Vec<f64>,
    /// The most channels on any way down from each node, its own included.
    below: Vec<f64>,
}

impl Company {
    pub(super) fn new(reach: &Reach<'_>, own_tracks: &[Track], foreign_tracks: &[&Track]) -> Self {
        let count = reach.scene.nodes.len();
        let (mut own, mut is_foreign) = (vec![0.0; count], vec![false; count]);
        let mut channels: HashMap<(NodeId, Property), f64> = HashMap::new();
        let mut morphing = 0.0;
        let tracks = own_tracks.iter().map(|track| (track, true));
        for (track, is_own) in tracks.chain(foreign_tracks.iter().map(|&track| (track, false))) {
            match track.property {
                Property::Visibility => {}
                Property::Weights => morphing = 1.0,
                property => {
                    let weight = if varies(track) { 1.0 } else { STILL_WEIGHT };
                    // Companions that drive the same channel do not play together.
                    let channel = channels.entry((track.node, property)).or_default();
                    *channel = channel.max(weight);
                    own[track.node.0] += if is_own { weight } else { 0.0 };
                    is_foreign[track.node.0] |= !is_own;
                }
            }
        }
        let on_node = |node: NodeId| -> f64 {
            super::POSE.iter().filter_map(|&property| channels.get(&(node, property))).sum()
        };
        let on_node: Vec<f64> = reach.scene.node_ids().map(on_node).collect();
        let mut above: Vec<f64> = on_node.iter().map(|channels| channels + morphing).collect();
        for (node, parent) in reach.links() {
            above[node.0] = above[parent.0] + on_node[node.0];
        }
        let mut below = on_node.clone();
        for (node, parent) in reach.links().rev() {
            below[parent.0] = below[parent.0].max(on_node[parent.0] + below[node.0]);
        }
        Self { is_foreign, own, above, below }
    }

    pub(super) fn is_foreign(&self, node: NodeId) -> bool {
        self.is_foreign[node.0]
    }

    pub(super) fn own_channels(&self, node: NodeId) -> f64 {
        self.own[node.0]
    }

    pub(super) fn channels_above(&self, node: NodeId) -> f64 {
        self.above[node.0]
    }

    pub(super) fn channels_below(&self, node: NodeId) -> f64 {
        self.below[node.0]
    }
}
