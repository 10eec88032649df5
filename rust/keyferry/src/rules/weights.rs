//! What the two rules on skin weights share.

use std::collections::BTreeSet;

use super::Setting;
use crate::diagnostic::Code;
use crate::scene::{Influences, MeshId, NodeId, Primitive, Scene};

/// Joints that one vertex may follow.
pub(super) const MOST_INFLUENCES: usize = 4;

/// Each skinned mesh that a rule may judge, with the first node that shows it.
pub(super) fn skinned_meshes(
    scene: &Scene,
    setting: &Setting<'_>,
    code: &Code,
) -> Vec<(NodeId, MeshId)> {
    let mut seen = BTreeSet::new();
    let shown = scene.node_ids().filter_map(|id| Some((id, scene[id].skin.and(scene[id].mesh)?)));
    shown
        .filter(|&(id, mesh)| seen.insert(mesh) && !setting.spares(code, &scene[id].extras))
        .collect()
}

/// The stored weights of a vertex, over all sets.
pub(super) fn stored(primitive: &Primitive, vertex: usize) -> impl Iterator<Item = f32> {
    primitive.influences.iter().flat_map(move |set| set.weights[vertex])
}

/// The vertices that have weights; none in a primitive without a skin.
pub(super) fn vertices(primitive: &Primitive) -> std::ops::Range<usize> {
    0..primitive.influences.first().map_or(0, |set| set.weights.len())
}

/// Whether a vertex has a weight that is negative or not a number, or none above 0.
pub(super) fn is_broken(primitive: &Primitive, vertex: usize) -> bool {
    stored(primitive, vertex).any(|weight| !weight.is_finite() || weight < 0.0)
        || stored(primitive, vertex).all(|weight| weight == 0.0)
}

/// Rewrites a primitive, none of whose vertices is broken, to at most `most` joints a vertex, with
/// weights that sum to 1.
pub(super) fn rewrite(primitive: &mut Primitive, most: usize) {
    let sets = primitive.influences.len().min(most.div_ceil(4));
    let (mut joints, mut weights) = (vec![Vec::new(); sets], vec![Vec::new(); sets]);
    for vertex in vertices(primitive) {
        let mut kept = largest_first(primitive, vertex);
        kept.truncate(most);
        let total: f64 = kept.iter().map(|(_, weight)| weight).sum();
        let mut slots: Vec<(u16, f32)> =
            kept.iter().map(|&(joint, weight)| (joint as u16, (weight / total) as f32)).collect();
        slots[0].1 = (1.0 - slots[1..].iter().map(|slot| f64::from(slot.1)).sum::<f64>()) as f32;
        slots.resize(4 * sets, (0, 0.0));
        for (set, four) in slots.chunks(4).enumerate() {
            joints[set].push([0, 1, 2, 3].map(|slot| four[slot].0));
            weights[set].push([0, 1, 2, 3].map(|slot| four[slot].1));
        }
    }
    let set = |(joints, weights): (Vec<_>, Vec<_>)| Influences {
        joints: joints.into(),
        weights: weights.into(),
    };
    primitive.influences = joints.into_iter().zip(weights).map(set).collect();
}

/// A vertex's joints, each once, by falling weight; the lower joint first on a tie.
pub(super) fn largest_first(primitive: &Primitive, vertex: usize) -> Vec<(usize, f64)> {
    let mut influences = primitive.influences_of(vertex);
    influences.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    influences
}

/// `1 vertex`, `2 vertices`.
pub(super) fn counted_vertices(count: usize) -> String {
    format!("{count} {}", if count == 1 { "vertex" } else { "vertices" })
}
