//! Reports what a scene holds and the output's format cannot carry.

use std::collections::BTreeSet;

use crate::diagnostic::{Diagnostics, codes};
use crate::scene::{MaterialId, Property, Scene};
use crate::wording::counted;

codes! {
    /// The source holds something that the output format has no place for, such as an animated
    /// material or a camera. The rest is converted. The message says what was left out.
    NOT_CARRIED = Warning "not-carried";
}

/// What only some game formats carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    Morphs,
    NormalMaps,
}

/// Warns of what no game format carries: channels that move no node, cameras, lights, points and
/// lines, and the finer points of materials. Each [`Feature`] is included unless the format
/// `handles` it.
pub(crate) fn report_not_carried(
    scene: &Scene,
    format: &str,
    handles: &[Feature],
    log: &mut Diagnostics,
) {
    let handles_morphs = handles.contains(&Feature::Morphs);
    for clip in &scene.clips {
        if let Some(first) = clip.other_channels.first() {
            let channels = counted(clip.other_channels.len(), "channel");
            let message = format!(
                "{:?} has {channels} that {format} cannot play, such as {first}",
                clip.name
            );
            log.push(
                NOT_CARRIED
                    .with(message)
                    .clip(&clip.name)
                    .help("only the motion and visibility of nodes is exported"),
            );
        }
        let morphs = clip
            .tracks
            .iter()
            .filter(|track| track.property == Property::Weights && !handles_morphs);
        for name in morphs.map(|track| scene.label(track.node)) {
            let message =
                format!("{format} cannot play the morph targets of {name:?} in {:?}", clip.name);
            log.push(
                NOT_CARRIED
                    .with(message)
                    .object(name)
                    .clip(&clip.name)
                    .help("the mesh keeps its rest shape"),
            );
        }
    }
    for id in scene.node_ids() {
        let primitives = scene[id].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives);
        let lost =
            match primitives.into_iter().any(|p| p.triangles.is_empty() && !p.positions.is_empty())
            {
                true => "points and lines",
                false if scene[id].has_payload => "camera, light or extension data",
                false => continue,
            };
        let name = scene.label(id);
        log.push(
            NOT_CARRIED
                .with(format!("{format} has no place for the {lost} of {name:?}"))
                .object(name),
        );
    }
    let meshes = scene.nodes.iter().filter_map(|node| node.mesh);
    let shown: BTreeSet<MaterialId> =
        meshes.flat_map(|mesh| &scene[mesh].primitives).filter_map(|it| it.material).collect();
    for id in shown {
        let normal = scene[id]
            .normal_texture
            .filter(|_| !handles.contains(&Feature::NormalMaps))
            .map(|_| "normal map");
        let lost: Vec<&str> = normal.into_iter().chain(scene[id].unread.iter().copied()).collect();
        if !lost.is_empty() {
            let name = if scene[id].name.is_empty() {
                id.0.to_string()
            } else {
                format!("{:?}", scene[id].name)
            };
            let problem =
                NOT_CARRIED.with(format!("left out of the material {name}: {}", lost.join(", ")));
            log.push(problem.help("paint or bake what matters into its colour texture"));
        }
    }
}
