//! Meshes that hang on one bone.

use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::codes;
use crate::scene::Scene;

codes! {
    /// A mesh has no skin, and hangs rigidly on a bone of its own in M3. Each of its vertices gets
    /// the full weight of that bone, so it moves as before. Nothing needs doing.
    CODE = Note "rigid-attachment";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: None };

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    let rigid = scene.node_ids().filter(|&id| scene[id].mesh.is_some() && scene[id].skin.is_none());
    let names: Vec<String> = rigid.map(|id| scene.label(id)).collect();
    let message = || format!("M3 binds each mesh without a skin to one bone: {}", some_of(&names));
    names.first().map(|first| CODE.with(message()).object(first).into()).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn only_meshes_without_a_skin_are_listed() {
        let mut scene = skinned(&[&[(0, 1.0)]]);
        assert_eq!(found(&CODE, &scene), NOTHING);
        dress(&mut scene, 2);
        assert_eq!(found(&CODE, &scene), ["M3 binds each mesh without a skin to one bone: \"J2\""]);
    }
}
