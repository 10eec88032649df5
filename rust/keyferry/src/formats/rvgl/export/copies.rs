//! Finds the trees that have the same meshes and the same motion, and differ only by where they
//! stand. They become one slot, with a record each.

use super::likeness::{self, Counterparts};
use super::request::Request;
use super::trees::{self, Group};
use crate::formats::rvgl::track::SlotChoice;
use crate::rig::Isometry;
use crate::scene::{Clip, NodeId, Player, Pose, Transform};
use crate::schedule::Schedule;

/// Share of the tolerance by which a copy may differ from its original.
pub(super) const LARGEST_GAP: f64 = 0.05;
const PROBES: usize = 8;

/// A tree that another stands for.
pub(super) struct TreeCopy {
    pub(super) request: usize,
    /// Its counterpart of each of the original's nodes.
    pub(super) nodes: Vec<NodeId>,
    /// Its request's clip, with only the tracks that it feels.
    pub(super) clip: Clip,
    /// From where the original stands to where it does.
    pub(super) from_original: Isometry,
}

/// Makes each tree a copy of the first before it that it is like.
pub(super) fn gather(requests: &[Request<'_>], trees: Vec<Group>) -> Vec<Group> {
    if trees.len() < 2 {
        return trees;
    }
    let mut originals: Vec<(Group, Tree<'_>)> = Vec::new();
    for group in trees {
        let tree = Tree::new(&requests[group.request], &group.nodes);
        let found = originals
            .iter_mut()
            .find_map(|(original, first)| Some((first.frames_with(&tree)?, original)));
        match found {
            Some(([first, own], original)) => {
                original.frame.get_or_insert(first);
                original.copies.push(TreeCopy {
                    request: group.request,
                    nodes: group.nodes,
                    clip: tree.clip,
                    from_original: own * first.inverse(),
                });
            }
            None => originals.push((group, tree)),
        }
    }
    originals.into_iter().map(|(group, _)| group).collect()
}

struct Tree<'a> {
    request: &'a Request<'a>,
    nodes: Vec<NodeId>,
    clip: Clip,
}

impl<'a> Tree<'a> {
    fn new(request: &'a Request<'a>, nodes: &[NodeId]) -> Self {
        Self {
            request,
            nodes: nodes.to_vec(),
            clip: trees::clip_of(request.scene, request.clip, nodes),
        }
    }

    /// If `other` is a copy of this tree: where each of the two stands.
    fn frames_with(&self, other: &Self) -> Option<[Isometry; 2]> {
        let is_alike = self.nodes.len() == other.nodes.len()
            && self.nodes[0] != other.nodes[0]
            && self.plays_like(other)
            && (0..self.nodes.len()).all(|index| self.node_is_like(other, index));
        is_alike.then(|| self.moves_like(other)).flatten()
    }

    /// Whether one slot can have the settings of both.
    fn plays_like(&self, other: &Self) -> bool {
        let settings = |tree: &Self| {
            let Request { settings, deform, .. } = tree.request;
            let switches =
                [settings.trigger_once, settings.pre_countdown].map(|it| it == Some(true));
            (
                tree.request.mode(),
                tree.request.needs_trigger(),
                switches,
                *deform,
                tree.request.allowance.is_given(),
            )
        };
        let source =
            |tree: &Self| tree.request.node_settings[tree.nodes[0].0].extras.source.as_ref();
        let wants_no_other_slot = source(other).is_some()
            || matches!(other.request.slot_choice, SlotChoice::From(_))
            || other.request.slot_choice == self.request.slot_choice;
        settings(self) == settings(other)
            && source(self) == source(other)
            && wants_no_other_slot
            && (self.clip.duration - other.clip.duration).abs() <= 1e-6
            && self.clip.material_tracks == other.clip.material_tracks
    }

    /// Whether the nodes at `index` have the same mesh, skin, collision and effects.
    fn node_is_like(&self, other: &Self, index: usize) -> bool {
        let scene = self.request.scene;
        let describe = |tree: &'_ Self| {
            let node = tree.nodes[index];
            let extras = &tree.request.node_settings[node.0].extras;
            let skin = scene[node].skin.map(|skin| {
                let place = |joint| tree.nodes.iter().position(|node| node == joint);
                (
                    scene[skin].joints.iter().map(place).collect::<Vec<_>>(),
                    &scene[skin].inverse_binds,
                )
            });
            let effects = tree.request.effects.iter().filter(|effect| effect.node == node);
            let effects: Vec<_> = effects.map(|effect| (effect.time, &effect.effects)).collect();
            (skin, effects, tree.request.surface_of(node), extras.collision_only, &extras.model)
        };
        let is_same_mesh = match [self, other].map(|tree| scene[tree.nodes[index]].mesh) {
            [Some(a), Some(b)] => a == b || scene[a].primitives == scene[b].primitives,
            [a, b] => a == b,
        };
        is_same_mesh && describe(self) == describe(other)
    }

    fn moves_like(&self, other: &Self) -> Option<[Isometry; 2]> {
        let scene = self.request.scene;
        let trees = [self, other];
        let players = trees.map(|tree| {
            let posed = scene.with_ancestors(tree.nodes.iter().copied());
            Player::new(scene, Some(&tree.clip)).only(&posed)
        });
        let probes = || likeness::probes(PROBES).map(|share| share * self.clip.duration);

        // The root may be scaled to nothing at first, and then has no axes.
        let root = self.nodes.iter().position(|&node| scene[node].skin.is_none())?;
        let has_axes =
            |pose: &Pose| pose.world[self.nodes[root].0].matrix3.determinant().abs() > 1e-12;
        let time =
            [0.0].into_iter().chain(probes()).find(|&time| has_axes(&players[0].at(time)))?;
        let mut poses = players.each_ref().map(|player| player.at(time));
        let frames = [0, 1].map(|side| {
            Isometry::from(Transform::from_affine(&poses[side].world[trees[side].nodes[root].0]))
        });
        let other_from_own = (frames[1] * frames[0].inverse()).to_affine();

        let movers = trees.map(|tree| trees::movers(scene, &tree.clip));
        let reaches =
            likeness::reaches(scene, &self.nodes, &movers[0], &poses[0], self.request.shell);
        let mut watched: Vec<Counterparts> = (self.nodes.iter().zip(&other.nodes).zip(reaches))
            .map(|((&own, &others), reach)| Counterparts { nodes: [own, others], reach })
            .collect();
        let limit = LARGEST_GAP * self.request.allowance.room(self.nodes[0]);
        let mut agree = |players: &[Player<'_>; 2], watched: &[Counterparts], time: f64| {
            players.iter().zip(&mut poses).for_each(|(player, pose)| player.sample(time, pose));
            likeness::gap(poses.each_ref(), &other_from_own, watched) <= limit
        };
        if !probes().all(|time| agree(&players, &watched, time)) {
            return None;
        }

        // The still nodes have now been seen to agree.
        watched.retain(|it| movers[0][it.nodes[0].0] || movers[1][it.nodes[1].0]);
        let players = [0, 1].map(|side| {
            let posed = scene.with_ancestors(watched.iter().map(|it| it.nodes[side]));
            players[side].clone().only(&posed)
        });
        let mut schedule = Schedule::of(&self.clip);
        schedule.add(Schedule::of(&other.clip).times);
        let mut times =
            schedule.times.iter().filter(|&&time| !likeness::is_at_jump(&schedule, time));
        times.all(|&time| agree(&players, &watched, time)).then_some(frames)
    }
}
