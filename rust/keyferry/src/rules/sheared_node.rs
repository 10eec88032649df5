//! No node is slanted.

use super::{Finding, Profile, Rule, Setting};
use crate::diagnostic::{Diagnostics, codes};
use crate::scene::{Node, NodeId, Scene};

codes! {
    /// A node's matrix slants it, which position, rotation and scale cannot express. This comes
    /// from bones that do not inherit scale, and from parenting under an unevenly scaled object. A
    /// bone in the game has no slant, and there is no safe fix: apply the parent's scale and export
    /// again. A matrix that is off by at most 0.0001 is simply replaced.
    CODE = Warning "sheared-node";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

const LARGEST_SHEAR: f64 = 1e-4;

fn is_sheared(node: &Node) -> bool {
    node.matrix.is_some_and(|matrix| !matrix.abs_diff_eq(node.rest.to_affine(), LARGEST_SHEAR))
}

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    let finding = |id: NodeId| {
        let name = scene.label(id);
        let problem = CODE
            .with(format!("{name:?} is slanted by its matrix, which a bone cannot be"))
            .object(name);
        problem
            .help("apply the scale of its parent, or clear its parent inverse, and export again")
            .into()
    };
    scene.node_ids().filter(|&id| is_sheared(&scene[id])).map(finding).collect()
}

fn fix(scene: &mut Scene, _: &Setting<'_>, _: &mut Diagnostics) {
    scene.nodes.iter_mut().filter(|node| !is_sheared(node)).for_each(|node| node.matrix = None);
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn a_slant_is_reported_and_a_rounding_error_removed() {
        let mut scene = chain(&["Slanted", "Nearly"]);
        for (node, slant) in scene.nodes.iter_mut().zip([1.1e-4, 0.9e-4]) {
            node.matrix.insert(node.rest.to_affine()).matrix3.y_axis.x = slant;
        }
        assert_eq!(
            fixed(&CODE, &mut scene),
            ["\"Slanted\" is slanted by its matrix, which a bone cannot be"]
        );
        assert_eq!([0, 1].map(|node| scene.nodes[node].matrix.is_some()), [true, false]);
    }
}
