//! How far a fix moved the geometry.

use glam::DAffine3;
use rayon::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::length::Length;
use crate::measure::{Pair, measure};
use crate::scene::body::Body;
use crate::scene::{Clip, NodeId, Player, Scene};
use crate::schedule::Schedule;

/// A scene before and after a fix that kept its nodes and clips in their places.
pub(super) struct Change<'a> {
    before: &'a Scene,
    after: &'a Scene,
    pairs: Vec<Pair>,
}

impl<'a> Change<'a> {
    /// Watches whatever `nodes` carry: their meshes, their descendants', and the vertices skinned
    /// to any of them.
    pub(super) fn new(before: &'a Scene, after: &'a Scene, nodes: &[NodeId]) -> Self {
        let mut carried = vec![false; before.nodes.len()];
        nodes.iter().for_each(|node| carried[node.0] = true);
        for id in before.parents_first() {
            carried[id.0] |= before[id].parent.is_some_and(|parent| carried[parent.0]);
        }
        let mut pairs: Vec<Pair> =
            before.node_ids().filter_map(|id| pair(before, after, id, &carried)).collect();
        if pairs.is_empty() {
            let (rest, radius) = (Player::new(after, None).at(0.0), after.size(&after.clips).shell);
            pairs.extend(before.node_ids().filter(|id| carried[id.0]).map(|id| {
                let shell = Body::shell(id.0, &rest.world[id.0], radius);
                Pair::rigid(before.label(id), shell.clone(), &shell, DAffine3::IDENTITY)
            }));
        }
        Self { before, after, pairs }
    }

    /// The farthest a vertex moved in the rest pose, in metres.
    pub(super) fn at_rest(&self) -> f64 {
        self.between(&Clip::default(), &Clip::default())
    }

    /// The farthest a vertex moved at any time of a clip, in metres.
    pub(super) fn in_clip(&self, index: usize) -> f64 {
        self.between(&self.before.clips[index], &self.after.clips[index])
    }

    /// The farthest a vertex moved at rest or in any clip, in metres.
    pub(super) fn anywhere(&self) -> f64 {
        let clips = (0..self.before.clips.len()).into_par_iter();
        clips.map(|index| self.in_clip(index)).reduce(|| 0.0, f64::max).max(self.at_rest())
    }

    fn between(&self, old: &Clip, new: &Clip) -> f64 {
        let mut schedule = Schedule::of(old);
        let rewritten =
            new.tracks.iter().zip(&old.tracks).filter(|(new, old)| new.times != old.times);
        schedule.add(rewritten.flat_map(|(track, _)| track.times.iter().copied().map(f64::from)));
        let (before, after) =
            (Player::new(self.before, Some(old)), Player::new(self.after, Some(new)));
        measure(&before, &after, &self.pairs, &schedule).distance
    }
}

/// The vertices of a node that can have moved.
fn pair(before: &Scene, after: &Scene, id: NodeId, carried: &[bool]) -> Option<Pair> {
    before[id].mesh.filter(|_| carried[id.0] || before[id].skin.is_some())?;
    let (old, new) = (Body::of(before, id), Body::of(after, id));
    if old.is_rigid() && new.is_rigid() {
        return Some(Pair::rigid(before.label(id), old, &new, DAffine3::IDENTITY));
    }
    let can_move = |&vertex: &usize| match (old.influences.get(vertex), new.influences.get(vertex))
    {
        (Some(was), Some(is)) if !was.is_empty() => {
            was.len() != is.len() || was.iter().any(|&(joint, _)| carried[old.joints[joint].0])
        }
        _ => carried[id.0],
    };
    let vertices: Vec<usize> = (0..old.points.len()).filter(can_move).collect();
    (!vertices.is_empty())
        .then(|| Pair::deforming(before.label(id), old.select(&vertices), new.select(&vertices)))
}

/// Adds the size of a change to the report of it.
pub(super) fn sized(mut report: Diagnostic, metres: f64) -> Diagnostic {
    report.message += &format!("; nothing moves by more than {}", Length::Metres(metres));
    report.distance(metres)
}
