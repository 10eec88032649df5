//! Places objects and their trigger boxes in the forward race, and in the reversed one where it has
//! its own files.

use std::collections::BTreeSet;

use super::mark::checksum;
use super::{Object, REVERSED, RecordFile};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Context, Output};
use crate::formats::rvgl::binary::records::{OBJECT_SIZE, Placement, TRIGGER_SIZE, Trigger};
use crate::formats::rvgl::codes::{TRACK_CONFLICT, TRACK_NOTE, UNCONFIRMED};
use crate::scene::axes::Axes;

struct Direction {
    is_forward: bool,
    objects: RecordFile,
    triggers: RecordFile,
}

pub(super) struct Placements {
    directions: Vec<Direction>,
    axes: Axes,
}

impl Placements {
    /// `released` are the checksums of what the export being replaced wrote.
    pub(super) fn open(
        cx: &Context<'_>,
        axes: Axes,
        released: &BTreeSet<u32>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut directions = Vec::new();
        for folder in ["", REVERSED] {
            let mut objects = RecordFile::open(cx, folder, "fob", OBJECT_SIZE, log)?;
            let mut triggers = RecordFile::open(cx, folder, "tri", TRIGGER_SIZE, log)?;
            objects.release(released);
            triggers.release(released);
            directions.push(Direction { is_forward: folder.is_empty(), objects, triggers });
        }
        Ok(Self { directions, axes })
    }

    pub(super) fn is_placed_by_hand(&self, slot: usize) -> bool {
        self.directions.iter().any(|direction| !direction.objects.placed(slot).is_empty())
    }

    /// Places an object's slots, the first of which may have come home. Returns for each the
    /// checksums of our records.
    pub(super) fn place(
        &mut self,
        slots: &[usize],
        object: &Object,
        came_home: bool,
        clip: &str,
        log: &mut Diagnostics,
    ) -> Vec<BTreeSet<u32>> {
        let (mut owned, axes) = (vec![BTreeSet::new(); slots.len()], self.axes);
        let Some(pose) = Some(object.placement).filter(|_| object.is_placed) else { return owned };
        let mut fresh = Placement::new(slots[0], pose, &axes);
        *fresh.trigger_id() = object.trigger_id.unwrap_or(0).into();
        for Direction { is_forward, objects, .. } in self
            .directions
            .iter_mut()
            .filter(|direction| direction.is_forward || direction.objects.exists())
        {
            // An import shows the forward race's first copy, so that is the one it can change.
            let is_shown = !came_home || *is_forward;
            objects.edit_placed(slots[0], |placed| {
                if came_home
                    && is_shown
                    && !object.is_unmoved
                    && placed.pose(&axes).distance(&pose, 1.0)
                        > 1e-4 * (1.0 + pose.translation.length())
                {
                    placed.set_pose(pose, &axes);
                }
                *placed.trigger_id() =
                    object.trigger_id.filter(|_| is_shown).map_or(*placed.trigger_id(), i32::from);
            });
            let by_hand = objects.placed(slots[0]);
            if !by_hand.is_empty() && !came_home {
                let message = format!(
                    "{} already places slot {}, so {clip:?} appears there",
                    objects.path, slots[0]
                );
                log.push(TRACK_NOTE.with(message).clip(clip));
            }
            let was_placed = objects
                .content
                .records
                .iter()
                .filter_map(|record| Placement::parse(record))
                .any(|old| old.is_of(slots[0]));
            // A slot that its author left out of the race stays out, unless the track has no
            // objects yet.
            let stays_out = came_home && !was_placed && objects.exists();
            if stays_out && *is_forward {
                let message = format!(
                    "{} does not place slot {}, so {clip:?} does not appear in the race",
                    objects.path, slots[0]
                );
                log.push(
                    TRACK_NOTE
                        .with(message)
                        .clip(clip)
                        .help("place it in the game's editor, if it should"),
                );
            }
            // The further slots are the same object, and go wherever the first one stands.
            let spots = if by_hand.is_empty() && !stays_out { vec![fresh] } else { by_hand };
            for (&slot, owned) in slots.iter().zip(&mut owned) {
                let is_unplaced = objects.placed(slot).is_empty();
                for record in
                    spots.iter().filter(|_| is_unplaced).map(|spot| spot.for_slot(slot).to_bytes())
                {
                    owned.insert(checksum(&record));
                    objects.want(record);
                }
            }
        }
        owned
    }

    /// Returns the checksums of the object's boxes. `earlier` is what its slot owned, if it came
    /// home: an import does not show boxes, so unless it has been given new ones it keeps
    /// those.
    pub(super) fn add_triggers(
        &mut self,
        object: &Object,
        earlier: Option<&BTreeSet<u32>>,
        clip: &str,
        log: &mut Diagnostics,
    ) -> BTreeSet<u32> {
        let given: Vec<Vec<u8>> =
            object.triggers.iter().map(|trigger| trigger.to_bytes(&self.axes)).collect();
        let (id, waits) = (
            object.trigger_id.unwrap_or(0),
            object.slots.iter().any(|animation| animation.needs_trigger),
        );
        let mut owned = BTreeSet::new();
        for Direction { is_forward, objects, triggers } in &mut self.directions {
            let is_kept = |record: &&Vec<u8>| {
                given.is_empty() && earlier.is_some_and(|sums| sums.contains(&checksum(record)))
            };
            let boxes: Vec<Vec<u8>> =
                triggers.content.records.iter().filter(is_kept).chain(&given).cloned().collect();
            let is_taken = || {
                triggers
                    .staying()
                    .any(|record| Trigger::starts(record, id) && !given.contains(record))
            };
            if *is_forward && !given.is_empty() && is_taken() {
                let message = format!(
                    "{} already has a box of trigger {id}, so each starts the other's object too",
                    triggers.path
                );
                let is_free =
                    |id: &u8| !triggers.staying().any(|record| Trigger::starts(record, *id));
                let free = (0..=u8::MAX).find(is_free).unwrap_or(u8::MAX);
                log.push(TRACK_NOTE.with(message).clip(clip).advise(
                    "start this one alone",
                    "trigger_id",
                    free,
                ));
            }
            let takes_boxes = *is_forward || triggers.exists();
            for record in boxes.into_iter().filter(|_| takes_boxes) {
                owned.insert(checksum(&record));
                triggers.want(record);
            }
            let is_raced = *is_forward || objects.exists();
            if waits
                && is_raced
                && earlier.is_none()
                && !triggers.staying().any(|record| Trigger::starts(record, id))
            {
                let problem = TRACK_CONFLICT.with(format!(
                    "{clip:?} waits for trigger {id}, but {} has no such box",
                    triggers.path
                ));
                log.push(
                    problem
                        .clip(clip)
                        .help("add a trigger box to the export, or in the game's editor"),
                );
            }
        }
        if id != 0 && earlier.is_none() {
            let message = format!(
                "sources disagree on which of an object's flags is its trigger id; {clip:?} has \
                 {id} in the last"
            );
            let help =
                "check it in the game's editor (MAKEITGOOD, Objects); id 0 is right either way";
            log.push(UNCONFIRMED.with(message).clip(clip).help(help));
        }
        owned
    }

    /// Warns of copies placed by hand of slots that the export has left.
    pub(super) fn warn_of_orphans(
        &self,
        slots: impl Iterator<Item = usize>,
        log: &mut Diagnostics,
    ) {
        for slot in slots {
            for direction in self
                .directions
                .iter()
                .filter(|direction| !direction.objects.placed(slot).is_empty())
            {
                let problem = TRACK_CONFLICT.with(format!(
                    "{} still places slot {slot}, which is now empty",
                    direction.objects.path
                ));
                log.push(problem.help(
                    "change or delete that object in the game's editor, or the next export will \
                     appear there",
                ));
            }
        }
    }

    /// `ours` are the checksums of all earlier exports.
    pub(super) fn finish(self, ours: &BTreeSet<u32>) -> impl Iterator<Item = Output> {
        self.directions
            .into_iter()
            .flat_map(|direction| [direction.objects, direction.triggers])
            .filter_map(|file| file.finish(ours))
    }
}
