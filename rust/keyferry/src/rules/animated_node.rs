//! Objects that move without a skeleton.

use std::collections::BTreeSet;

use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::codes;
use crate::scene::{NodeId, Property, Scene};

codes! {
    /// An object is animated without a skeleton, and becomes a bone in M3. So do its ancestors.
    /// Nothing needs doing.
    CODE = Note "animated-node";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    let tracks = scene
        .clips
        .iter()
        .flat_map(|clip| &clip.tracks)
        .filter(|track| track.property != Property::Weights);
    let mut loose: BTreeSet<NodeId> = tracks.map(|track| track.node).collect();
    scene.skins.iter().flat_map(|skin| &skin.joints).for_each(|joint| _ = loose.remove(joint));
    let names: Vec<String> = loose.into_iter().map(|id| scene.label(id)).collect();
    let message = || {
        format!("M3 gets a bone for each object that moves without a skeleton: {}", some_of(&names))
    };
    names.first().map(|first| CODE.with(message()).object(first).into()).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use crate::scene::Interpolation::Linear;

    #[test]
    fn only_moving_nodes_that_are_no_joints_are_listed() {
        let mut scene = skinned(&[]);
        animate(&mut scene, "Stand", 3, Property::Scale, Linear, &[2.0; 3]);
        assert_eq!(found(&CODE, &scene), NOTHING);
        scene.skins.clear();
        assert_eq!(
            found(&CODE, &scene),
            ["M3 gets a bone for each object that moves without a skeleton: \"J3\""]
        );
    }
}
