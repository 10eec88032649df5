//! Where an object and its trigger boxes stand in the track, and what its record says.

use glam::{DQuat, DVec3};

use super::Request;
use crate::diagnostic::Diagnostics;
use crate::formats::rvgl::binary::records::{LONGEST_DELAY, ObjectFlags, Record};
use crate::formats::rvgl::codes::BAD_SETTING;
use crate::formats::rvgl::options::Placing;
use crate::formats::rvgl::track::SlotChoice;
use crate::rig::Isometry;
use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Player, Pose, Transform};

#[derive(Clone, Copy, Debug)]
pub(crate) struct TriggerBox {
    pub(crate) record: Record,
    /// It came from the track that it now goes back to.
    pub(crate) is_home: bool,
}

/// The boxes among the options, and those that the nodes `boxes` stand for.
pub(super) fn triggers(
    request: &Request<'_>,
    boxes: &[NodeId],
    start: &Pose,
    log: &mut Diagnostics,
) -> Vec<TriggerBox> {
    let id = request.settings.trigger_id.unwrap_or(0);
    let mut triggers = Vec::new();
    let mut add = |id: u8, lap: i16, cube: Transform, is_imported: bool| {
        if !is_imported && (cube.scale.abs().min_element() < 1e-9 || lap < -1) {
            let problem = BAD_SETTING.with("a trigger box is flat, or has a lap below -1");
            log.push(problem.help("give it a size along all three axes"));
        }
        triggers.push(TriggerBox {
            record: Record::trigger(id, lap, &cube, &request.axes),
            is_home: is_imported && matches!(request.slot_choice, SlotChoice::Home(_)),
        });
    };
    for &node in boxes {
        let extras = &request.node_settings[node.0].extras;
        let tag = extras.trigger_box.unwrap_or_default();
        let is_imported = extras.placed.is_some();
        // An imported box that starts no object is only there to be seen.
        if !is_imported || request.scene[node].parent.is_some() {
            let cube = Transform::from_affine(&start.world[node.0]);
            add(tag.id.unwrap_or(id), tag.lap, cube, is_imported);
        }
    }
    for given in &request.options.triggers {
        let scale = DVec3::from(given.size) / 2.0;
        let cube = Transform { translation: given.centre.into(), rotation: DQuat::IDENTITY, scale };
        add(id, given.lap, cube, false);
    }
    triggers
}

impl Request<'_> {
    /// What the record of the tree that holds `node` says.
    pub(crate) fn flags_of(&self, node: NodeId) -> ObjectFlags {
        let root = self.scene.lineage(node).last().unwrap_or(node);
        let own = self.common.clone().or(&self.node_settings[root.0].settings);
        // Not `round`: the optimiser calls it on a `None` too, which Valgrind reports to hosts.
        let tenths = (10.0 * own.start_delay.unwrap_or(0.0) + 0.5) as i32;
        ObjectFlags {
            delay_tenths: tenths.clamp(0, LONGEST_DELAY),
            is_hidden_in_time_trial: own.hide_in_time_trial.unwrap_or(false),
            trigger_id: own.trigger_id.or(self.settings.trigger_id).unwrap_or(0),
        }
    }

    /// Where the object's own origin is. One of several copies has a `frame`, whose axes it keeps.
    pub(crate) fn origin(&self, frame: Option<Isometry>) -> Isometry {
        let is_at_object = match self.options.placement {
            Placing::Auto => self.world.is_some() || frame.is_some(),
            Placing::Origin => false,
            Placing::Centre | Placing::None => true,
        };
        let start = || Player::new(self.scene, Some(self.clip)).at(0.0);
        if let Some(import) = &self.import {
            return Transform::from_affine(&start().world[import.root.0]).into();
        } else if !is_at_object {
            return Isometry::IDENTITY;
        }

        let start = start();
        let frame = frame.unwrap_or(Isometry::IDENTITY);
        let frame_from_world = frame.inverse().to_affine();
        let mut points = Vec::new();
        let mut bounds = Bounds::EMPTY;
        for &node in &self.nodes {
            Body::of(self.scene, node).place(&start, &mut points);
            bounds = bounds.with(points.iter().map(|&it| frame_from_world.transform_point3(it)));
        }
        if bounds == Bounds::EMPTY {
            let origins = self.nodes.iter().map(|node| start.world[node.0].translation);
            bounds = Bounds::of(origins.map(|it| frame_from_world.transform_point3(it)));
        }
        let foot = if bounds == Bounds::EMPTY {
            DVec3::ZERO
        } else {
            bounds.centre().with_y(bounds.min.y)
        };
        // Whole game units, which the record's single precision holds exactly.
        frame * Isometry::at((foot / self.axes.unit).round() * self.axes.unit)
    }
}
