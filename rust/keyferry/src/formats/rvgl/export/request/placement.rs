//! Where an object and its trigger boxes stand in the track.

use glam::{DQuat, DVec3};

use super::Request;
use crate::diagnostic::Diagnostics;
use crate::formats::rvgl::binary::records::Trigger;
use crate::formats::rvgl::codes::BAD_SETTING;
use crate::formats::rvgl::options::Placing;
use crate::rig::Isometry;
use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Pose, Transform};

pub(super) fn triggers(
    request: &Request<'_>,
    boxes: &[NodeId],
    start: &Pose,
    log: &mut Diagnostics,
) -> Vec<Trigger> {
    let id = request.settings.trigger_id.unwrap_or(0);
    let modelled = boxes.iter().filter_map(|node| {
        let tag = request.node_settings[node.0].extras.trigger_box?;
        Some(Trigger {
            id: tag.id.unwrap_or(id),
            lap: tag.lap,
            cube: Transform::from_affine(&start.world[node.0]),
        })
    });
    let given = request.options.triggers.iter().map(|given| {
        let cube = Transform {
            translation: given.centre.into(),
            rotation: DQuat::IDENTITY,
            scale: DVec3::from(given.size) / 2.0,
        };
        Trigger { id, lap: given.lap, cube }
    });
    let triggers: Vec<Trigger> = modelled.chain(given).collect();
    if triggers
        .iter()
        .any(|trigger| trigger.cube.scale.abs().min_element() < 1e-9 || trigger.lap < -1)
    {
        log.push(
            BAD_SETTING
                .with("a trigger box is flat, or has a lap below -1")
                .help("give it a size along all three axes"),
        );
    }
    triggers
}

pub(super) fn origin(request: &Request<'_>, start: &Pose) -> Isometry {
    if let Some(import) = &request.import {
        return Transform::from_affine(&start.world[import.root.0]).into();
    }
    let (mut bounds, mut points) = (Bounds::EMPTY, Vec::new());
    for &node in request.nodes.iter().filter(|_| request.options.placement != Placing::Origin) {
        Body::of(request.scene, node).place(start, &mut points);
        bounds = bounds.with(points.iter().copied());
    }
    let foot =
        if bounds == Bounds::EMPTY { DVec3::ZERO } else { bounds.centre().with_y(bounds.min.y) };
    // Whole game units, which the record's single precision holds exactly.
    Isometry::at((foot / request.axes.unit).round() * request.axes.unit)
}
