//! A vertex follows at most four bones.

use super::change::{Change, sized};
use super::weights::{
    MOST_INFLUENCES, counted_vertices, is_broken, largest_first, rewrite, skinned_meshes, vertices,
};
use super::{Finding, Profile, Rule, Setting, Subject};
use crate::diagnostic::{Diagnostics, codes};
use crate::scene::{MeshId, NodeId, Primitive, Scene};
use crate::wording::decimal;

codes! {
    /// A vertex follows more than four bones, and the game blends only four. The fix keeps the four
    /// largest weights, scales them to sum to 1, and says how far that moves a vertex in any clip.
    /// To choose for yourself, use Weights > Limit Total in Blender and look at the result.
    CODE = Warning "too-many-influences";
}

pub(super) const RULE: Rule =
    Rule { profiles: &[Profile::Sc2, Profile::Tpf], check, fix: Some(fix) };

const HELP: &str =
    "limit the weights to 4 a vertex before exporting (in Blender: Weights > Limit Total)";

/// The fifth largest weight of each vertex that has one.
fn excess(primitive: &Primitive) -> impl Iterator<Item = f64> {
    let crowded = vertices(primitive).filter(|_| primitive.influences.len() > 1);
    crowded.filter_map(|vertex| Some(largest_first(primitive, vertex).get(MOST_INFLUENCES)?.1))
}

/// Each mesh with an excess, its number of such vertices, and the largest weight that they would
/// lose.
fn crowded(scene: &Scene, setting: &Setting<'_>) -> Vec<(NodeId, MeshId, String, String)> {
    let measured = skinned_meshes(scene, setting, &CODE).into_iter().filter_map(|(node, mesh)| {
        let lost: Vec<f64> = scene[mesh].primitives.iter().flat_map(excess).collect();
        Some((
            node,
            mesh,
            counted_vertices(lost.len()),
            decimal(lost.iter().copied().reduce(f64::max)?, 4),
        ))
    });
    measured.collect()
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let finding = |(node, _, count, largest)| {
        let name = scene.label(node);
        let message = format!(
            "{name:?} has {count} with more than 4 bones; the largest fifth weight is {largest}"
        );
        Finding {
            diagnostic: CODE.with(message).object(name).help(HELP),
            subject: Some(Subject::Node(node)),
        }
    };
    crowded(scene, setting).into_iter().map(finding).collect()
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    for (node, mesh, count, largest) in crowded(scene, setting) {
        // Rewriting would hide the broken weights that the next rule refuses.
        if scene[mesh].primitives.iter().any(|p| vertices(p).any(|vertex| is_broken(p, vertex))) {
            continue;
        }
        let (before, name) = (scene.clone(), scene.label(node));
        let primitives = scene[mesh]
            .primitives
            .iter_mut()
            .filter(|primitive| excess(primitive).next().is_some());
        primitives.for_each(|primitive| rewrite(primitive, MOST_INFLUENCES));
        let message = format!(
            "kept the 4 largest weights on {count} of {name:?}; the largest one lost was {largest}"
        );
        log.push(sized(
            CODE.with(message).object(name).help(HELP),
            Change::new(&before, scene, &[]).anywhere(),
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use crate::scene::{Interpolation::Linear, Property};

    #[test]
    fn the_four_largest_stay_and_the_change_is_measured() {
        let mut scene = skinned(&[&[(7, 0.125), (1, 0.25), (2, 0.25), (3, 0.25), (4, 0.125)]]);
        animate(
            &mut scene,
            "Stand",
            7,
            Property::Translation,
            Linear,
            &[0.0, 1.0, 0.0, 0.0, 3.0, 0.0],
        );
        let expected = "kept the 4 largest weights on 1 vertex of \"Body\"; the largest one lost \
                        was 0.125; nothing moves by more than 25 cm";
        assert_eq!(fixed(&CODE, &mut scene), [expected]);
        let [set] = scene.meshes[0].primitives[0].influences.as_slice() else {
            panic!("one set should be left")
        };
        assert_eq!(
            (set.joints[0], set.weights[0].map(|w| (w * 7e3).round())),
            ([1, 2, 3, 4], [2e3, 2e3, 2e3, 1e3])
        );
    }

    #[test]
    fn a_repeated_joint_or_a_zero_weight_is_no_fifth_bone() {
        assert_eq!(
            found(
                &CODE,
                &skinned(&[&[(0, 0.2), (1, 0.2), (2, 0.2), (3, 0.2), (0, 0.2), (5, 0.0)]])
            ),
            NOTHING
        );
    }
}
