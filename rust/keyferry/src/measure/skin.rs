//! A skin as pairs that are quick to measure.

use std::collections::{BTreeMap, HashSet};

use glam::DAffine3;

use super::Pair;
use crate::scene::body::Body;

impl Pair {
    /// Two skinned bodies of the same points. Those that follow one bone on each side are set
    /// apart, since a rigid pair costs the same however many it has, and seams repeat the
    /// others for nothing.
    pub(crate) fn skinned(name: &str, source: &Body, result: &Body) -> Vec<Self> {
        if !source.morphs.is_empty() || !result.morphs.is_empty() {
            return vec![Self::deforming(name, source.clone(), result.clone())];
        }
        let mut rigid: BTreeMap<(usize, usize), (Vec<_>, Vec<_>)> = BTreeMap::new();
        let (mut blended, mut seen) = (Vec::new(), HashSet::new());
        for point in 0..source.points.len() {
            match (sole_carrier(source, point), sole_carrier(result, point)) {
                (Some((from, source_bind)), Some((to, result_bind))) => {
                    let (sources, results) = rigid.entry((from, to)).or_default();
                    sources.push(source_bind.transform_point3(source.points[point]));
                    results.push(result_bind.transform_point3(result.points[point]));
                }
                _ if seen.insert([source, result].map(|body| identity(body, point))) => {
                    blended.push(point)
                }
                _ => {}
            }
        }
        let mut pairs = Vec::new();
        for ((from, to), (sources, results)) in rigid {
            // The two sets of points are equal but for rounding, unless the source's node has no
            // bone of its own.
            let gaps =
                sources.iter().zip(&results).map(|(a, b)| a.distance(*b) / (1.0 + a.length()));
            let are_equal = gaps.fold(0.0, f64::max) < 1e-4;
            let source = Body { node: source.node, ..Body::rigid(from, sources) };
            let result = Body { node: result.node, ..Body::rigid(to, results) };
            pairs.push(match are_equal {
                true => Self::rigid(name, source, &result, DAffine3::IDENTITY),
                false => Self::deforming(name, source, result),
            });
        }
        if !blended.is_empty() {
            pairs.push(Self::deforming(name, source.select(&blended), result.select(&blended)));
        }
        pairs
    }
}

/// The entry of a pose that alone moves a point, and the matrix into its space.
fn sole_carrier(body: &Body, point: usize) -> Option<(usize, DAffine3)> {
    match body.influences.get(point).map_or(&[][..], Vec::as_slice) {
        [] => Some((body.anchor, body.bind)),
        [(joint, _)] => Some(body.joints[*joint]),
        _ => None,
    }
}

fn identity(body: &Body, point: usize) -> ([u64; 3], Vec<(usize, u64)>) {
    let influences = body.influences.get(point).into_iter().flatten();
    (
        body.points[point].to_array().map(f64::to_bits),
        influences.map(|&(joint, weight)| (joint, weight.to_bits())).collect(),
    )
}
