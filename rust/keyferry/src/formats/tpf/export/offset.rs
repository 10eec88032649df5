//! Which nodes of the scene move which part of the model, and the exact offset that results.

use std::collections::HashMap;

use glam::DAffine3;

use super::rest::{Rest, shown_if};
use crate::formats::tpf::events::State;
use crate::formats::tpf::model::Lod;
use crate::formats::tpf::playback::inverse;
use crate::scene::axes::Axes;
use crate::scene::{Clip, NodeId, Player, Property, Scene, Track, angle_between};

/// The node that a part stands for.
#[derive(Clone)]
pub(super) struct Match {
    pub(super) node: NodeId,
    /// From the part's frame to the node's, in glTF's axes.
    pub(super) frame: DAffine3,
    /// The states in which this part shows.
    pub(super) states: Vec<&'static State>,
}

/// The matches of one level of detail.
pub(super) struct Matching {
    pub(super) lod: usize,
    pub(super) parts: Vec<MovedPart>,
    /// Whether the level was made from these very nodes, so that their vertices can be compared.
    pub(super) has_geometry: bool,
}

/// A part, and the nodes that move it.
pub(super) struct MovedPart {
    pub(super) part: usize,
    pub(super) matched: Match,
    /// The node, after those of its ancestors that no part above stands for: their motion becomes
    /// this part's.
    pub(super) chain: Vec<NodeId>,
    /// Undoes the chain's rest pose; `None` if that hides it for good.
    from_rest: Option<DAffine3>,
}

impl Matching {
    /// `matches` has an item for each part of `level`.
    pub(super) fn new(
        lod: usize,
        level: &Lod,
        matches: &[Option<Match>],
        scene: &Scene,
        rest: &Rest,
    ) -> Self {
        let moved = |(part, matched): (usize, &Option<Match>)| {
            let matched = matched.clone()?;
            let above: Vec<NodeId> = level
                .lineage(part)
                .skip(1)
                .filter_map(|p| Some(matches[p].as_ref()?.node))
                .collect();
            let mut chain: Vec<NodeId> =
                scene.lineage(matched.node).take_while(|id| !above.contains(id)).collect();
            chain.reverse();
            let resting =
                chain.iter().map(|id| &rest.local[id.0]).product::<DAffine3>() * matched.frame;
            Some(MovedPart { part, matched, chain, from_rest: inverse(&resting) })
        };
        Self {
            lod,
            parts: matches.iter().enumerate().filter_map(moved).collect(),
            has_geometry: false,
        }
    }

    /// For each part of `level`, the node of the nearest part at or above it that has one.
    pub(super) fn nearest_nodes(&self, level: &Lod) -> Vec<Option<NodeId>> {
        let mut nodes = vec![None; level.parts.len()];
        for moved in &self.parts {
            nodes[moved.part] = Some(moved.matched.node);
        }
        for (index, part) in level.parts.iter().enumerate() {
            nodes[index] = nodes[index].or_else(|| nodes[part.parent?]);
        }
        nodes
    }
}

/// The matches of `far`, by way of its counterparts in `near`.
pub(super) fn inherited(
    near: &Lod,
    matches: &[Option<Match>],
    far: &Lod,
    axes: &Axes,
) -> Vec<Option<Match>> {
    let mut inherited = vec![None; far.parts.len()];
    for (part, matched) in
        matches.iter().enumerate().filter_map(|(part, matched)| Some((part, matched.as_ref()?)))
    {
        let Some(other) = near.counterpart(part, far) else { continue };
        let ours = near.parts[part].world;
        let theirs = far.parts[other].world;
        let between = inverse(&ours)
            .filter(|_| ours != theirs)
            .map_or(DAffine3::IDENTITY, |undo| undo * theirs);
        inherited[other] =
            Some(Match { frame: matched.frame * axes.matrix(&between), ..matched.clone() });
    }
    inherited
}

/// One clip, played as offsets in the game's axes.
pub(super) struct Offsets<'a> {
    scene: &'a Scene,
    player: Player<'a>,
    tracks: HashMap<NodeId, Vec<&'a Track>>,
    to_game: Axes,
}

impl<'a> Offsets<'a> {
    /// Without a clip, the offsets are those of the scene's own rest pose.
    pub(super) fn new(scene: &'a Scene, clip: Option<&'a Clip>, axes: &Axes) -> Self {
        let mut tracks: HashMap<_, Vec<_>> = HashMap::new();
        for track in clip
            .iter()
            .flat_map(|clip| &clip.tracks)
            .filter(|track| track.property != Property::Weights)
        {
            tracks.entry(track.node).or_default().push(track);
        }
        Self { scene, player: Player::new(scene, clip), tracks, to_game: axes.inverse() }
    }

    /// The tracks that move or hide a part.
    pub(super) fn tracks(&self, moved: &MovedPart) -> impl Iterator<Item = &'a Track> {
        moved.chain.iter().filter_map(|id| self.tracks.get(id)).flatten().copied()
    }

    /// The offset at `time` seconds.
    pub(super) fn at(&self, moved: &MovedPart, time: f64) -> DAffine3 {
        let Some(from_rest) = moved.from_rest else { return DAffine3::IDENTITY };
        let posed = moved.chain.iter().fold(from_rest, |above, &id| above * self.local(id, time));
        self.to_game.matrix(&(posed * moved.matched.frame))
    }

    /// Radians turned from one time to another, the short way.
    pub(super) fn turn(&self, moved: &MovedPart, from: f64, to: f64) -> f64 {
        let turn = |&id: &NodeId| {
            angle_between(self.player.local(id, from).rotation, self.player.local(id, to).rotation)
        };
        moved.chain.iter().map(turn).sum()
    }

    fn local(&self, id: NodeId, time: f64) -> DAffine3 {
        let mut shown = [f64::from(self.scene[id].visible)];
        let mut matrix = self.scene[id].matrix;
        for track in self.tracks.get(&id).into_iter().flatten() {
            match track.property {
                Property::Visibility => track.sample(time, &mut shown),
                _ => matrix = None,
            }
        }
        shown_if(shown[0] != 0.0, matrix.unwrap_or_else(|| self.player.local(id, time).to_affine()))
    }
}
