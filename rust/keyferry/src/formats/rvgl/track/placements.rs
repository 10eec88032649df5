//! Places objects and their trigger boxes in the forward race, and in the reversed one where it has
//! its own files.

use std::collections::BTreeSet;

use glam::Vec3;

use super::REVERSED;
use super::mark::{ClipName, Mark};
use super::record_file::{Change, RecordFile, is_like};
use super::record_list::{RecordList, UPRIGHT};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, checksum};
use crate::format::{Budget, Context};
use crate::formats::rvgl::binary::records::{MOST_RECORDS, Record, RecordKind};
use crate::formats::rvgl::codes::{TRACK_CONFLICT, TRACK_FULL, TRACK_NOTE};
use crate::formats::rvgl::guesses::TRIGGER_FLAG;

/// The records that a slot had when it was imported.
#[derive(Clone, Debug)]
pub(crate) enum ImportedRecords {
    All(RecordList),
    /// From the first release, which does not say whether the slot was placed at all.
    FirstCopy(Record),
}

impl ImportedRecords {
    pub(super) fn boxes(&self) -> Vec<Record> {
        match self {
            Self::All(list) => list.of_kind(RecordKind::Trigger).collect(),
            Self::FirstCopy(_) => Vec::new(),
        }
    }
}

/// The files of the forward or the reversed race.
struct Direction {
    is_forward: bool,
    objects: RecordFile,
    triggers: RecordFile,
    /// Whether this export has objects in it, and boxes.
    is_used: [bool; 2],
}

impl Direction {
    /// The records of `slot` that some of a mark's clips wrote. Those that follow another slot are
    /// known only by their checksums, as all those of the first release are.
    fn earlier(&self, slot: usize, mark: &Mark, chosen: impl Fn(&ClipName) -> bool) -> Vec<Record> {
        let lists = mark.clips.iter().filter(|(clip, _)| chosen(clip));
        let listed = lists.flat_map(|(_, list)| list.of_kind(RecordKind::Object));
        let mut records: Vec<Record> = listed.map(|record| record.for_slot(slot)).collect();
        if !mark.clips.iter().all(|(clip, _)| chosen(clip)) {
            return records;
        }
        for owned in self.objects.with_sums(&mark.owns).filter(|record| record.is_of(slot)) {
            if !records.iter().any(|record| is_like(record, &owned)) {
                records.push(owned);
            }
        }
        if records.is_empty() && mark.nodes.is_empty() {
            records.push(Record {
                kind: RecordKind::Object,
                flags: [slot as i32, 0, 0, 0],
                position: Vec3::from(mark.origin.map(|units| units as f32)),
                axes: UPRIGHT,
                half_size: Vec3::ZERO,
            });
        }
        records
    }

    fn is_placed_by_hand(&self, slot: usize, mark: Option<&Mark>) -> bool {
        let ours = mark.map(|mark| self.earlier(slot, mark, |_| true)).unwrap_or_default();
        self.objects.of(slot).iter().any(|now| !ours.iter().any(|record| is_like(record, now)))
    }
}

/// One slot of an object that is to be placed.
pub(super) struct SlotToPlace<'a> {
    pub(super) slot: usize,
    /// The mark that it had, if the object takes over that one's records.
    pub(super) earlier: Option<&'a Mark>,
}

pub(super) struct Placements {
    /// The forward one first.
    directions: Vec<Direction>,
}

impl Placements {
    pub(super) fn open(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let mut directions = Vec::new();
        for folder in ["", REVERSED] {
            directions.push(Direction {
                is_forward: folder.is_empty(),
                objects: RecordFile::open(cx, folder, RecordKind::Object, log)?,
                triggers: RecordFile::open(cx, folder, RecordKind::Trigger, log)?,
                is_used: [false; 2],
            });
        }
        Ok(Self { directions })
    }

    /// The forward race's objects of a slot.
    pub(super) fn of(&self, slot: usize) -> Vec<Record> {
        self.directions[0].objects.of(slot)
    }

    pub(super) fn budgets(&self) -> [Budget; 2] {
        [self.directions[0].objects.budget(), self.directions[0].triggers.budget()]
    }

    /// How many objects both races have room for, once those of the `released` slots are gone.
    pub(super) fn free_objects(&self, released: &BTreeSet<usize>) -> usize {
        let free = |Direction { objects, .. }: &Direction| {
            let leaves = |record: &Record| released.iter().any(|&slot| record.is_of(slot));
            let unused = MOST_RECORDS.saturating_sub(objects.budget().used);
            unused + objects.records().filter(leaves).count()
        };
        self.directions.iter().map(free).min().unwrap_or(0)
    }

    pub(super) fn is_placed_by_hand(&self, slot: usize, mark: &Mark) -> bool {
        self.directions.iter().any(|direction| direction.is_placed_by_hand(slot, Some(mark)))
    }

    /// Whether an empty slot can be given to an object that is `wanted` there, without its showing
    /// up wherever a stale record stands.
    pub(super) fn suits(&self, slot: usize, wanted: &[Record]) -> bool {
        let is_wanted = |now: &Record| wanted.iter().any(|it| is_like(&it.for_slot(slot), now));
        self.directions.iter().all(|direction| direction.objects.of(slot).iter().all(is_wanted))
    }

    /// Places an object's slots as `wanted`. If it has come home to the first, `imported` is what
    /// that had. Returns for each slot the checksums of our records.
    pub(super) fn place(
        &mut self,
        slots: &[SlotToPlace<'_>],
        wanted: &[Record],
        imported: Option<&ImportedRecords>,
        clip: &str,
        log: &mut Diagnostics,
    ) -> Vec<BTreeSet<u32>> {
        let mut owned = vec![BTreeSet::new(); slots.len()];
        let first = slots[0].slot;
        for direction in
            self.directions.iter_mut().filter(|it| it.is_forward || it.objects.exists())
        {
            for (SlotToPlace { slot, earlier: mark }, owned) in slots.iter().zip(&mut owned) {
                let slot = *slot;
                if let Some(imported) = imported.filter(|_| slot == first) {
                    // An import shows the forward race, so that is the one it can change.
                    if direction.is_forward {
                        come_home(&mut direction.objects, slot, wanted, imported, clip, log);
                    }
                    continue;
                }
                let is_by_hand = direction.is_placed_by_hand(slot, *mark);
                if is_by_hand && slot == first {
                    let path = &direction.objects.path;
                    let message =
                        format!("{path} already places slot {slot}, so {clip:?} appears there");
                    log.push(TRACK_NOTE.with(message).clip(clip));
                }
                // The further slots are the same object, and go wherever the first one stands.
                let places = if slot == first || is_by_hand {
                    wanted.to_vec()
                } else {
                    direction.objects.of(first)
                };
                let wanted: Vec<Record> =
                    places.iter().map(|record| record.for_slot(slot)).collect();
                let earlier =
                    mark.map(|mark| direction.earlier(slot, mark, |_| true)).unwrap_or_default();
                direction.objects.apply(
                    Some(slot),
                    Change { earlier: &earlier, wanted: &wanted, ..Change::default() },
                );
                direction.is_used[0] |= !wanted.is_empty();
                owned.extend(wanted.iter().map(|record| checksum(&record.to_bytes())));
            }
        }
        owned
    }

    /// Takes out our records of a slot that its clip no longer needs, and warns of the artist's.
    pub(super) fn give_up(&mut self, slot: usize, mark: &Mark, log: &mut Diagnostics) {
        for direction in &mut self.directions {
            let earlier = direction.earlier(slot, mark, |_| true);
            direction.objects.apply(Some(slot), Change { earlier: &earlier, ..Change::default() });
            if !direction.objects.of(slot).is_empty() {
                let message = format!(
                    "{} still places slot {slot}, which is now empty",
                    direction.objects.path
                );
                log.push(
                    TRACK_CONFLICT
                        .with(message)
                        .help("change or delete that object in the game's editor"),
                );
            }
        }
    }

    /// Takes out the records of the clips that `leave` a slot, wherever they have been moved. If
    /// all leave, so do the artist's own.
    pub(super) fn clear(
        &mut self,
        slot: usize,
        mark: Option<&Mark>,
        leaves: impl Fn(&ClipName) -> bool,
    ) {
        for direction in &mut self.directions {
            let of = |chosen: &dyn Fn(&ClipName) -> bool| {
                mark.map(|mark| direction.earlier(slot, mark, chosen)).unwrap_or_default()
            };
            let (kept, earlier) = (of(&|clip| !leaves(clip)), of(&leaves));
            direction.objects.clear(slot, &kept, &earlier);
        }
    }

    /// The boxes that some of a mark's clips wrote.
    pub(super) fn boxes_of(&self, mark: &Mark, chosen: impl Fn(&ClipName) -> bool) -> RecordList {
        let lists = || mark.clips.iter().filter(|(clip, _)| chosen(clip));
        let mut boxes =
            RecordList(lists().flat_map(|(_, list)| list.of_kind(RecordKind::Trigger)).collect());
        if mark.nodes.is_empty() && lists().next().is_some() {
            for direction in &self.directions {
                boxes.extend_distinct(RecordList(
                    direction.triggers.with_sums(&mark.owns).collect(),
                ));
            }
        }
        boxes
    }

    pub(super) fn change_boxes(&mut self, change: Change<'_>) {
        let takes_boxes =
            |it: &&mut Direction| it.is_forward || it.triggers.exists() && !change.is_import;
        for direction in self.directions.iter_mut().filter(takes_boxes) {
            direction.triggers.apply(None, change);
            direction.is_used[1] |= !change.wanted.is_empty() && !change.is_import;
        }
    }

    /// Says if a clip with this trigger `id` and these `boxes` waits in vain, or does not start
    /// alone.
    pub(super) fn check_trigger(
        &self,
        id: usize,
        boxes: &[Record],
        clip: &str,
        log: &mut Diagnostics,
    ) {
        for Direction { is_forward, objects, triggers, .. } in &self.directions {
            let found = triggers.of(id);
            if found.is_empty() && (*is_forward || objects.exists()) {
                let message = format!(
                    "{clip:?} waits for trigger {id}, but {} has no such box",
                    triggers.path
                );
                let help = "add a trigger box to the export, or in the game's editor";
                log.push(TRACK_CONFLICT.with(message).clip(clip).help(help));
            }
            if *is_forward
                && !boxes.is_empty()
                && found.len() > boxes.iter().filter(|it| it.is_of(id)).count()
            {
                let message = format!(
                    "{} already has a box of trigger {id}, so each starts the other's object too",
                    triggers.path
                );
                let free = (0..256).find(|&id| triggers.of(id).is_empty()).unwrap_or(255);
                log.push(TRACK_NOTE.with(message).clip(clip).advise(
                    "start this one alone",
                    "trigger_id",
                    free,
                ));
            }
        }
    }

    /// Puts back what another tool has dropped of an export that stays: all objects of its slot, or
    /// all boxes of its trigger id.
    pub(super) fn restore(&mut self, slot: usize, mark: &Mark, log: &mut Diagnostics) {
        let Direction { objects, triggers, .. } = &mut self.directions[0];
        let listed = |kind| mark.clips.iter().flat_map(move |(_, list)| list.of_kind(kind));
        let records = listed(RecordKind::Object).map(|record| record.for_slot(slot)).collect();
        for (file, mut records) in
            [(objects, records), (triggers, Vec::from_iter(listed(RecordKind::Trigger)))]
        {
            records.retain(|record: &Record| {
                file.records().all(|now| now.flags[0] != record.flags[0])
            });
            if !records.is_empty() {
                records.into_iter().for_each(|record| file.push(record));
                let message = format!(
                    "{} had lost the records of {:?}, which are restored",
                    file.path,
                    mark.clip()
                );
                log.push(
                    TRACK_NOTE
                        .with(message)
                        .help("to take an export out for good, use keyferry remove"),
                );
            }
        }
    }

    /// `ours` are the checksums of all earlier exports.
    pub(super) fn finish(
        self,
        ours: &BTreeSet<u32>,
        outputs: &mut Outputs<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        for Direction { is_forward, objects, triggers, is_used } in self.directions {
            for (file, is_used) in [objects, triggers].into_iter().zip(is_used) {
                if file.overflows() {
                    let budget = file.budget();
                    let message = format!(
                        "{} would hold {} {}, and the game takes {MOST_RECORDS}",
                        file.path, budget.used, budget.name
                    );
                    return Err(log.refuse(
                        TRACK_FULL.with(message).budgets(vec![budget]).help("export fewer copies"),
                    ));
                }
                file.finish(ours, is_used, is_forward, outputs);
            }
        }
        Ok(())
    }
}

/// Changes the records of an imported slot as its trees have been changed since.
fn come_home(
    objects: &mut RecordFile,
    slot: usize,
    wanted: &[Record],
    imported: &ImportedRecords,
    clip: &str,
    log: &mut Diagnostics,
) {
    let now = objects.of(slot);
    let earlier: Vec<Record> = match imported {
        ImportedRecords::All(list) => list.of_kind(RecordKind::Object).collect(),
        ImportedRecords::FirstCopy(stood) => Vec::from_iter(now.first().map(|first| {
            let mut record = stood.for_slot(slot);
            record.flags[TRIGGER_FLAG] = first.flags[TRIGGER_FLAG];
            record
        })),
    };
    // A slot that its author left out of the race stays out, unless the track has no objects yet.
    if earlier.is_empty() && now.is_empty() && objects.exists() {
        let message = format!(
            "{} does not place slot {slot}, so {clip:?} does not appear in the race",
            objects.path
        );
        log.push(
            TRACK_NOTE.with(message).clip(clip).help("place it in the game's editor, if it should"),
        );
    } else if !wanted.is_empty() {
        let wanted: Vec<Record> = wanted.iter().map(|record| record.for_slot(slot)).collect();
        objects.apply(
            Some(slot),
            Change { kept: &[], earlier: &earlier, wanted: &wanted, is_import: true },
        );
    }
}
