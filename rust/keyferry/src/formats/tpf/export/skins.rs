//! Splits a skin that follows more bones than the game allows for a mesh.
//!
//! The game numbers a skin's bones through the subtree of its node, and its limit may well be one
//! of those numbers. So each piece gets a node of its own, with copies of just the bones that it
//! needs.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;

use super::geometry::with_bones;
use crate::diagnostic::{Diagnostics, Severity};
use crate::formats::tpf::codes::BAD_SKIN;
use crate::formats::tpf::mesh::{self, BONES};
use crate::scene::{Mesh, MeshId, Node, NodeId, Primitive, Property, Scene, Skin, SkinId, Track};

/// A piece's own node takes a number, and so does one above it if the piece is ever hidden.
const BONES_OF_PIECE: usize = BONES - 2;

/// Some of the triangles of a skinned mesh.
#[derive(Default)]
struct Piece {
    /// The joints that they follow, and the nodes that connect those.
    bones: BTreeSet<NodeId>,
    /// By primitive.
    triangles: BTreeMap<usize, Vec<[u32; 3]>>,
}

/// The name of the bone that a part is a copy of, if it is named like one.
pub(super) fn original_of(name: &str) -> Option<&str> {
    name.rsplit_once('#').filter(|(_, copy)| copy.parse::<usize>().is_ok()).map(|(name, _)| name)
}

/// Returns each copy of a bone with its original.
pub(super) fn split_large(scene: &mut Scene, log: &mut Diagnostics) -> Vec<(NodeId, NodeId)> {
    let skinned = scene.node_ids().filter_map(|id| Some((id, scene[id].mesh?, scene[id].skin?)));
    let mut copies = Vec::new();
    let mut numbers = 1..;
    for (id, mesh, skin) in Vec::from_iter(skinned) {
        let followed = mesh::bones(&scene[mesh].primitives).len();
        if followed <= BONES {
            continue;
        }
        let pieces = pieces(scene, mesh, skin);
        for (piece, number) in pieces.iter().zip(&mut numbers) {
            let made = add_piece(scene, id, (mesh, skin), piece, number);
            copies.extend(made.into_iter().map(|(original, copy)| (copy, original)));
        }
        (scene[id].mesh, scene[id].skin) = (None, None);
        let name = scene.label(id);
        let note = BAD_SKIN.with(format!(
            "{name:?} follows {followed} bones and the game allows {BONES} for a mesh, so it is \
             written in {} pieces, each with copies of its bones",
            pieces.len()
        ));
        log.push(note.severity(Severity::Note).object(name));
    }
    copies
}

fn pieces(scene: &Scene, mesh: MeshId, skin: SkinId) -> Vec<Piece> {
    // Sorting by the way down from the root brings the triangles of one limb together.
    let path = |&joint: &NodeId| {
        let mut path: Vec<NodeId> = scene.lineage(joint).collect();
        path.reverse();
        path
    };
    let paths: Vec<Vec<NodeId>> = scene[skin].joints.iter().map(path).collect();
    let mut groups: BTreeMap<BTreeSet<&[NodeId]>, Vec<_>> = BTreeMap::new();
    for (index, primitive) in scene[mesh].primitives.iter().enumerate() {
        for &triangle in primitive.triangles.iter() {
            let influences = triangle
                .iter()
                .flat_map(|&corner| primitive.heaviest_influences(corner as usize, 4));
            let joints = influences.map(|(joint, _)| paths[joint].as_slice());
            groups.entry(joints.collect()).or_default().push((index, triangle));
        }
    }
    let mut pieces: Vec<Piece> = Vec::new();
    for (joints, triangles) in groups {
        let joints: BTreeSet<NodeId> =
            joints.iter().filter_map(|path| path.last().copied()).collect();
        let grown = |piece: &Piece| connected(scene, &piece.bones | &joints);
        let has_room = |piece: &Piece| grown(piece).len() <= BONES_OF_PIECE.max(piece.bones.len());
        let index = pieces.iter().position(has_room).unwrap_or_else(|| {
            pieces.push(Piece::default());
            pieces.len() - 1
        });
        pieces[index].bones = grown(&pieces[index]);
        for (primitive, triangle) in triangles {
            pieces[index].triangles.entry(primitive).or_default().push(triangle);
        }
    }
    pieces
}

/// `bones` with their ancestors, up to the nearest that has them all under it.
fn connected(scene: &Scene, bones: BTreeSet<NodeId>) -> BTreeSet<NodeId> {
    let mut counts: BTreeMap<NodeId, usize> = BTreeMap::new();
    for above in bones.iter().flat_map(|&bone| scene.lineage(bone)) {
        *counts.entry(above).or_default() += 1;
    }
    let holds_all = |node: &NodeId| counts[node] == bones.len();
    let top = bones.first().and_then(|&first| scene.lineage(first).find(holds_all));
    counts.keys().copied().filter(|node| !holds_all(node)).chain(top).collect()
}

/// Adds the node that holds a piece of the mesh on `source`. Its bones are copy number `copy`, and
/// are returned by original.
fn add_piece(
    scene: &mut Scene,
    source: NodeId,
    (mesh, skin): (MeshId, SkinId),
    piece: &Piece,
    copy: usize,
) -> BTreeMap<NodeId, NodeId> {
    let parents = piece.bones.iter().filter_map(|&bone| scene[bone].parent);
    let above = parents.into_iter().find(|parent| !piece.bones.contains(parent));
    let name = format!("{} piece {copy}", scene.label(source));
    let holder = scene.add_node(Node { visible: scene[source].visible, ..Node::new(&name, above) });
    copy_tracks(scene, source, holder, |property| property == Property::Visibility);

    let mut copies = BTreeMap::new();
    for bone in scene.parents_first().into_iter().filter(|bone| piece.bones.contains(bone)) {
        let Node { parent, rest, matrix, visible, .. } = scene[bone];
        let parent = parent.and_then(|parent| copies.get(&parent).copied()).unwrap_or(holder);
        let named = Node::new(format!("{}#{copy}", scene.label(bone)), Some(parent));
        let id = scene.add_node(Node { rest, matrix, visible, ..named });
        copy_tracks(scene, bone, id, |property| property != Property::Weights);
        copies.insert(bone, id);
    }

    // The holder is joint 0, which is what makes it the node that the skin is written on.
    let mut new_skin =
        Skin { name: name.clone(), joints: vec![holder], inverse_binds: vec![DAffine3::IDENTITY] };
    let mut numbers = vec![0; scene[skin].joints.len()];
    for (joint, bone) in scene[skin].joints.iter().enumerate() {
        if let Some(&id) = copies.get(bone) {
            numbers[joint] = new_skin.joints.len() as u16;
            new_skin.joints.push(id);
            new_skin.inverse_binds.push(scene[skin].inverse_binds[joint]);
        }
    }
    let primitive = |(&index, triangles): (&usize, &Vec<[u32; 3]>)| {
        let whole = scene[mesh].primitives[index].clone();
        let part = Primitive { triangles: triangles.clone().into(), ..whole }.welded();
        with_bones(&part, |joint| numbers[joint])
    };
    let primitives = piece.triangles.iter().map(primitive).collect();
    scene[holder].mesh = Some(scene.add_mesh(Mesh { name, primitives }));
    scene[holder].skin = Some(scene.add_skin(new_skin));
    copies
}

fn copy_tracks(scene: &mut Scene, from: NodeId, to: NodeId, wanted: impl Fn(Property) -> bool) {
    for clip in &mut scene.clips {
        let own = clip.tracks.iter().filter(|track| track.node == from && wanted(track.property));
        let copies: Vec<Track> = own.map(|track| Track { node: to, ..track.clone() }).collect();
        clip.tracks.extend(copies);
    }
}
