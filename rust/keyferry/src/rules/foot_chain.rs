//! Legs keep more keys.

use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::{Diagnostics, codes};
use crate::scene::{NodeId, Scene};
use crate::wording::counted;

codes! {
    /// A bone with `foot` in its name keeps its keys ten times closer, and so do all its ancestors.
    /// Small errors along a leg add up to a foot that slides on the ground. Letter case and the
    /// place in the name do not matter. Children, such as toes, are not protected.
    CODE = Note "foot-chain";
}

pub(super) const RULE: Rule =
    Rule { profiles: &[Profile::Sc2, Profile::Tpf], check, fix: Some(fix) };

fn feet(scene: &Scene) -> impl Iterator<Item = NodeId> {
    scene.node_ids().filter(|&id| scene[id].name.to_ascii_lowercase().contains("foot"))
}

/// For each node, whether it is a foot or leads to one.
pub(super) fn chains(scene: &Scene) -> Vec<bool> {
    let mut protected = vec![false; scene.nodes.len()];
    feet(scene).flat_map(|foot| scene.lineage(foot)).for_each(|id| protected[id.0] = true);
    protected
}

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    let feet: Vec<String> = feet(scene).map(|id| scene.label(id)).collect();
    let note = |first: &String| {
        let bones =
            counted(chains(scene).into_iter().filter(|&protected| protected).count(), "bone");
        let message = format!(
            "key reduction uses a tenth of the tolerance on {bones}, down to {}",
            some_of(&feet)
        );
        CODE.with(message).object(first).into()
    };
    feet.first().map(note).into_iter().collect()
}

fn fix(scene: &mut Scene, _: &Setting<'_>, _: &mut Diagnostics) {
    let chains = chains(scene);
    scene.nodes.iter_mut().zip(chains).for_each(|(node, protected)| node.protected |= protected);
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn a_foot_protects_its_ancestors_and_not_its_toes() {
        let mut scene = chain(&["Hip", "LeftFOOT_ik", "Toe"]);
        let expected =
            "key reduction uses a tenth of the tolerance on 2 bones, down to \"LeftFOOT_ik\"";
        assert_eq!(fixed(&CODE, &mut scene), [expected]);
        assert_eq!(
            scene.nodes.iter().map(|node| node.protected).collect::<Vec<_>>(),
            [true, true, false]
        );
        assert_eq!(found(&CODE, &chain(&["Hip", "Feet"])), NOTHING);
    }
}
