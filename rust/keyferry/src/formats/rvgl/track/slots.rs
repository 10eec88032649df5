//! Decides which slots an export replaces, gives up and takes.

use std::collections::BTreeSet;

use super::animation_file::AnimationFile;
use super::mark::{ClipName, ExportName, Mark};
use super::placements::ImportedRecords;
use super::{Object, budget};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::formats::rvgl::animation::{Animation, MOST_SLOTS};
use crate::formats::rvgl::binary::records::Record;
use crate::formats::rvgl::codes::{TRACK_CONFLICT, TRACK_FULL, TRACK_NOTE};

/// Where a clip would like to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotChoice {
    /// Where it was before, else the lowest free slot from this one on.
    From(usize),
    /// Here, whatever is there.
    Outright(usize),
    /// Back to the slot of this track that it was imported from.
    Home(usize),
    /// The number it had in another track, if that is free.
    IfFree(usize),
}

/// What a clip says of itself when it asks for slots.
pub(crate) struct ClipRequest<'a> {
    pub(crate) name: ClipName,
    pub(crate) slot_choice: SlotChoice,
    /// What it was imported as.
    pub(crate) source: Option<&'a Animation>,
    /// The records that it was imported with, if that was from this track.
    pub(crate) imported: Option<ImportedRecords>,
    /// Its trigger boxes, but for those among the imported.
    pub(crate) boxes: Vec<Record>,
    /// What the imported boxes have become.
    pub(crate) imported_boxes: Vec<Record>,
}

impl ClipRequest<'_> {
    /// The slot that it goes home to.
    pub(super) fn home(&self) -> Option<usize> {
        match self.slot_choice {
            SlotChoice::Home(slot) => Some(slot),
            _ => None,
        }
    }

    /// What its marks call it. The slot that it goes home to keeps its mark, so there this is for
    /// the further ones, should it have outgrown that.
    pub(super) fn marked_name(&self) -> ClipName {
        if self.home().is_none() {
            return self.name.clone();
        }
        let continued = |text: &String| format!("{text} (continued)");
        ClipName { name: continued(&self.name.name), id: self.name.id.as_ref().map(continued) }
    }
}

/// What becomes of a clip that a mark names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Stays,
    /// By the clip of this index.
    Replaced(usize),
    Removed,
}

/// The clips that a change to the track is about.
pub(super) struct Clips<'a> {
    pub(super) export: ExportName,
    pub(super) requests: Vec<ClipRequest<'a>>,
    /// Whether a clip of the export that no request replaces is to go.
    pub(super) is_removed: Box<dyn Fn(&ClipName) -> bool + 'a>,
}

impl Clips<'_> {
    pub(super) fn fate(&self, mark: &Mark, clip: &ClipName) -> Fate {
        if !self.export.wrote(mark) {
            return Fate::Stays;
        }
        match self.requests.iter().position(|request| request.marked_name().matches(clip)) {
            Some(index) => Fate::Replaced(index),
            None if (self.is_removed)(clip) => Fate::Removed,
            None => Fate::Stays,
        }
    }

    /// The indices of the requests that replace a mark's clips.
    pub(super) fn replacing(&self, mark: &Mark) -> Vec<usize> {
        let index = |(clip, _): &(ClipName, _)| match self.fate(mark, clip) {
            Fate::Replaced(index) => Some(index),
            _ => None,
        };
        mark.clips.iter().filter_map(index).collect()
    }

    /// Whether a request has asked for this slot by its number.
    pub(super) fn takes_over(&self, slot: usize) -> bool {
        let choices = [SlotChoice::Outright(slot), SlotChoice::Home(slot)];
        self.requests.iter().any(|request| choices.contains(&request.slot_choice))
    }

    /// Releases, in each file, the blocks that go. The first file is the forward race's.
    pub(super) fn release(&mut self, files: &mut [AnimationFile], log: &mut Diagnostics) {
        let mut claimed = BTreeSet::new();
        for request in &mut self.requests {
            let (SlotChoice::Outright(slot) | SlotChoice::Home(slot)) = request.slot_choice else {
                continue;
            };
            if request.home().is_some() && has_moved_in(&files[0], slot, request.source) {
                request.slot_choice = SlotChoice::From(0);
                request.boxes.append(&mut request.imported_boxes);
                request.imported = None;
            } else if claimed.insert(slot) {
                take_over(&self.export, request, slot, files, log);
            } else {
                request.slot_choice = SlotChoice::From(slot);
            }
        }
        for file in files {
            for (&slot, mark) in file.marks.iter().filter(|(slot, _)| !claimed.contains(slot)) {
                let mut left = mark.clone();
                left.clips.retain(|(clip, _)| self.fate(mark, clip) == Fate::Stays);
                if left.clips.is_empty() {
                    file.released.insert(slot);
                } else if left.clips.len() < mark.clips.len() {
                    file.remarked.insert(slot, left);
                }
            }
        }
    }

    /// Tells of the export's earlier clips that are not among the requests.
    pub(super) fn note_the_others(&self, file: &AnimationFile, log: &mut Diagnostics) {
        let brings_new_clips = self.requests.iter().any(|request| request.home().is_none());
        let mut told: Vec<&ClipName> = Vec::new();
        for (&slot, mark) in file
            .marks
            .iter()
            .filter(|(slot, mark)| self.export.wrote(mark) && !self.takes_over(**slot))
        {
            for (clip, _) in &mark.clips {
                let name = &clip.name;
                let note = match self.fate(mark, clip) {
                    Fate::Removed => TRACK_NOTE.with(format!(
                        "{name:?} has left {:?}, and is removed from the track",
                        self.export.name
                    )),
                    // Without an id, a renamed clip is a new one, and the old would play on
                    // unnoticed.
                    Fate::Stays if brings_new_clips && self.export.id.is_none() => TRACK_NOTE
                        .with(format!(
                            "slot {slot} still holds the clip {name:?} from an earlier export of \
                             {:?}",
                            mark.name
                        ))
                        .advise("remove what this export lacks", "sync", true),
                    _ => continue,
                };
                if !told.contains(&clip) {
                    told.push(clip);
                    log.push(note);
                }
            }
        }
    }

    /// The numbers of each object's slots. An object keeps those that held its nodes, so that what
    /// an artist has placed by hand goes on showing the same thing. `suits` says whether an empty
    /// slot will do for an object.
    pub(super) fn assign(
        &self,
        objects: &[Object],
        files: &[AnimationFile],
        suits: impl Fn(usize, &Object) -> bool,
        log: &mut Diagnostics,
    ) -> Result<Vec<Vec<usize>>, Refused> {
        let mut taken = occupied(files);
        let in_use = taken.len();
        let mut numbers = vec![Vec::new(); objects.len()];
        for (index, object) in objects.iter().enumerate() {
            let choice = self.choice(object);
            if let SlotChoice::Outright(slot) | SlotChoice::Home(slot) = choice
                && objects[..index].iter().all(|earlier| self.choice(earlier) != choice)
            {
                taken.insert(slot);
                numbers[index].push(slot);
            }
        }
        self.keep_earlier_slots(objects, &files[0], &mut numbers, &mut taken);
        for (object, numbers) in objects.iter().zip(&mut numbers).filter(|(_, it)| it.is_empty()) {
            if let SlotChoice::IfFree(slot) = self.choice(object)
                && taken.insert(slot)
            {
                numbers.push(slot);
            }
        }

        for (object, numbers) in objects.iter().zip(&mut numbers) {
            let from = match self.choice(object) {
                SlotChoice::From(slot) | SlotChoice::Outright(slot) => slot,
                _ => 0,
            };
            let free = (from..MOST_SLOTS).chain(0..from).filter(|slot| !taken.contains(slot));
            let suited = free.clone().filter(|&slot| suits(slot, object));
            let others = free.filter(|&slot| !suits(slot, object));
            let missing = object.slots.len() - numbers.len();
            numbers.extend(suited.chain(others).take(missing));
            if numbers.len() < object.slots.len() {
                let wanted: usize = objects.iter().map(|object| object.slots.len()).sum();
                return Err(log.refuse(self.no_room_for(object, in_use + wanted)));
            }
            taken.extend(numbers.iter());
        }
        Ok(numbers)
    }

    fn choice(&self, object: &Object) -> SlotChoice {
        self.requests[object.placements[0].clip].slot_choice
    }

    /// Gives objects the slots that their clips had, first those that held some of their nodes.
    fn keep_earlier_slots(
        &self,
        objects: &[Object],
        file: &AnimationFile,
        numbers: &mut [Vec<usize>],
        taken: &mut BTreeSet<usize>,
    ) {
        let released = file.marks.iter().filter(|(slot, _)| file.released.contains(slot));
        let earlier: Vec<(usize, &Mark, Vec<usize>)> =
            released.map(|(&slot, mark)| (slot, mark, self.replacing(mark))).collect();
        for by_nodes in [true, false] {
            for (object, numbers) in objects.iter().zip(&mut *numbers) {
                let nodes = object.node_sums();
                let lowest =
                    if let SlotChoice::From(slot) = self.choice(object) { slot } else { 0 };
                for (slot, mark, clips) in &earlier {
                    if numbers.len() < object.slots.len()
                        && *slot >= lowest
                        && clips.iter().any(|&clip| object.is_of(clip))
                        && !(by_nodes && mark.nodes.is_disjoint(&nodes))
                        && taken.insert(*slot)
                    {
                        numbers.push(*slot);
                    }
                }
            }
        }
    }

    fn no_room_for(&self, object: &Object, needed: usize) -> Diagnostic {
        let clip = &self.requests[object.placements[0].clip].name.name;
        let message = format!(
            "{clip:?} would give the track {needed} animations, and it has room for {MOST_SLOTS}"
        );
        let problem = TRACK_FULL.with(message).clip(clip);
        let problem = problem.budgets(vec![budget("slots", needed, MOST_SLOTS)]);
        problem.help("export fewer objects, or shorten their motion")
    }
}

/// The slots whose blocks stay in either race.
pub(super) fn occupied(files: &[AnimationFile]) -> BTreeSet<usize> {
    let of_file = |file: &AnimationFile| {
        let slots = file.document.animations.iter().map(|block| block.value.slot);
        slots.filter(|slot| !file.released.contains(slot)).collect::<Vec<_>>()
    };
    files.iter().flat_map(of_file).collect()
}

/// Whether another export has taken a slot since `source` was imported from it.
fn has_moved_in(file: &AnimationFile, slot: usize, source: Option<&Animation>) -> bool {
    let title = |animation: Option<&Animation>| animation.and_then(|it| it.name.clone());
    file.marks.contains_key(&slot) && title(file.animation(slot)) != title(source)
}

/// Releases a slot that a request has asked for by its number, and says what is lost with it.
fn take_over(
    export: &ExportName,
    request: &ClipRequest<'_>,
    slot: usize,
    files: &mut [AnimationFile],
    log: &mut Diagnostics,
) {
    let clip = &request.name.name;
    let file = &mut files[0];
    let mark = file.marks.get(&slot);
    let is_untouched = mark.is_some() && !file.edited.contains(&slot);
    let is_own = mark.is_some_and(|mark| {
        export.wrote(mark) && mark.clips.iter().any(|(it, _)| it.matches(&request.name))
    });
    let loss = match (file.animation(slot), request.home()) {
        (None, _) => None,
        (Some(_), Some(_)) if is_untouched => None,
        (Some(now), Some(_)) if Some(now) != request.source => Some(
            TRACK_CONFLICT
                .with(format!(
                    "slot {slot} has been edited since {clip:?} was imported from it, and is \
                     replaced"
                ))
                .help("to build on those edits, import the track again"),
        ),
        (Some(_), Some(_)) => Some(TRACK_NOTE.with(format!(
            "{clip:?} replaces the text of slot {slot}, which it was imported from"
        ))),
        (Some(_), None) if is_own => None,
        (Some(now), None) => Some(
            TRACK_CONFLICT
                .with(format!(
                    "{clip:?} replaces {:?} in slot {slot}",
                    now.name.as_deref().unwrap_or("an animation")
                ))
                .help("leave the slot unset to take a free one"),
        ),
    };
    file.losses.extend(loss.map(|loss| (slot, loss.clip(clip))));

    let forward = file.meaning(slot);
    for file in files {
        if file.meaning(slot) == forward {
            file.released.insert(slot);
        } else if file.animation(slot).is_some() {
            let message =
                format!("{} has an animation of its own in slot {slot}, which stays", file.path);
            log.push(
                TRACK_CONFLICT
                    .with(message)
                    .clip(clip)
                    .help("choose a slot that is free in both directions"),
            );
        }
    }
}
