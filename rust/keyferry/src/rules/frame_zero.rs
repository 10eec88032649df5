//! Frame 0 of a timeline is the bind pose.

use super::{Finding, Profile, Rule, Setting, bind_pose, layout, some_of};
use crate::diagnostic::{Diagnostic, codes};
use crate::scene::Scene;
use crate::timeline::starts_at_rest;

codes! {
    /// Frame 0 of a timeline does not show the bind pose. The Art Tools take that frame for the
    /// pose the mesh was bound in, and for whatever a clip leaves alone. The fix lays the timeline
    /// out again with the rest pose at frame 0. Separate clips have no frame 0 and may start in any
    /// pose.
    CODE = Error "frame-zero";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(layout::fix) };

/// One breach if any node is away from its rest pose at frame 0.
pub(super) fn moved_nodes(scene: &Scene) -> Vec<Diagnostic> {
    let tracks =
        scene.clips.iter().take(scene.timeline.iter().len()).flat_map(|whole| &whole.tracks);
    let mut names: Vec<String> = tracks
        .filter(|track| !starts_at_rest(scene, track))
        .map(|track| scene.label(track.node))
        .collect();
    names.dedup();
    let breach = |first: &String| {
        let problem = CODE
            .with(format!("frame 0 of the timeline is not the rest pose of {}", some_of(&names)));
        problem
            .object(first)
            .time(0.0)
            .help("key the rest pose at frame 0, and start the clips after it")
    };
    names.first().map(breach).into_iter().collect()
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let mut breaches = moved_nodes(scene);
    if scene.timeline.is_some() && setting.runs(&bind_pose::CODE) {
        breaches.extend(bind_pose::posed_skins(scene, setting).into_iter().map(|(_, node, _)| {
            let name = scene.label(node);
            let problem =
                CODE.with(format!("frame 0 of the timeline is not the bind pose of {name:?}"));
            problem.object(name).help("mend the bind-pose warning").advise(
                "split the timeline",
                "timeline",
                "split",
            )
        }));
    }
    breaches.into_iter().map(Finding::from).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn frame_0_returns_to_the_rest_pose() {
        let mut scene = timeline(&[("Stand", 10.0, 40.0)]);
        scene.nodes[0].rest.translation.x = 4e-4;
        assert_eq!(found(&CODE, &scene), NOTHING);
        scene.nodes[0].rest.translation.x = 6e-4;
        assert_eq!(
            found(&CODE, &scene),
            ["frame 0 of the timeline is not the rest pose of \"Root\""]
        );
        assert_eq!(found(&CODE, &Scene { timeline: None, ..scene.clone() }), NOTHING);
        fixed(&CODE, &mut scene);
        assert_eq!(
            [0.0, 0.5].map(|time| world(&scene, "Root", time).translation.x as f32),
            [6e-4, 0.0]
        );
    }
}
