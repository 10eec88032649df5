//! The steps of a part that no curve shows: what slots drive, and lollipops.

use glam::DVec3;

use crate::formats::groove::definition::{Action, Course, Drive, Groove, Path};
use crate::formats::groove::extras::{Lollipop, NodeExtras, Origin, Steering};
use crate::formats::groove::fit::Step;

/// The steps that go before those of the fit, and those that go after them. All rest at no effect.
pub(super) fn steps(extras: &NodeExtras) -> (Vec<Step>, Vec<Step>) {
    let imported = extras.actor.as_ref().and_then(Origin::groove).unwrap_or_default();
    let (path, mut after) = if extras.binds_slots() {
        // An absolute mode takes the slot's value as it is, and a controlled one multiplies it.
        let signed = |slot: u16, negates: bool| {
            if negates { Drive::Controlled(slot.into()) } else { Drive::Absolute(slot.into()) }
        };
        let up = if extras.negates_suspension { DVec3::NEG_Y } else { DVec3::Y };
        let path = extras.suspension_slot.map(|slot| Path {
            centre: DVec3::ZERO,
            drive: signed(slot, extras.negates_suspension),
            course: Course::Straight { distance: up },
        });
        let is_opposite = extras.steering == Some(Steering::Opposite);
        let steering = extras.steering_slot.map(|slot| Action::Turn {
            drive: signed(slot, is_opposite),
            axis: Some(1),
            degrees: Some(if is_opposite { -1.0 } else { 0.0 }),
        });
        let spin = extras.spin_slot.map(|slot| Action::Turn {
            drive: Drive::Controlled(slot.into()),
            axis: Some(0),
            degrees: None,
        });
        (path, steering.into_iter().chain(spin).map(Step::animation).collect())
    } else {
        let path = imported
            .path
            .filter(|path| !path.drive.is_timed())
            .map(|path| Path { centre: DVec3::ZERO, ..path });
        let animation =
            imported.animation.filter(|animation| !animation.action.drives()[0].is_timed());
        (
            path,
            Vec::from_iter(
                animation
                    .map(|it| Step::Moving(Groove { animation: Some(it), ..Groove::default() })),
            ),
        )
    };
    let lollipop = extras.lollipop.map_or(imported.lollipop, Lollipop::axis);
    after.extend(lollipop.map(|_| Step::Moving(Groove { lollipop, ..Groove::default() })));
    (path.map(Step::path).into_iter().collect(), after)
}
