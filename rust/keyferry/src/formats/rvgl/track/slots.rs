//! Decides which slots each clip replaces and takes.

use std::collections::BTreeSet;

use super::animation_file::AnimationFile;
use super::mark::Mark;
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::rvgl::animation::{Animation, MOST_SLOTS};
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
pub(crate) struct SlotRequest<'a> {
    pub(crate) mark: Mark,
    pub(crate) slot_choice: SlotChoice,
    /// What it was imported as.
    pub(crate) source: Option<&'a Animation>,
}

/// A clip's hold on the track.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub(super) mark: Mark,
    pub(super) slot_choice: SlotChoice,
    /// For a clip that came home: the mark of its slot, which may be one of several of another
    /// export.
    home: Option<Mark>,
    /// Slots set aside for it, in the order it is to fill them.
    slots: Vec<usize>,
}

pub(super) struct Slots {
    pub(super) claims: Vec<Claim>,
    /// Not to be given to a clip that has no claim on them.
    taken: BTreeSet<usize>,
}

impl Slots {
    /// Releases, in each file, the blocks that the clips replace. The first file is the forward
    /// race's.
    pub(super) fn claim(
        slot_requests: Vec<SlotRequest<'_>>,
        files: &mut [AnimationFile],
        log: &mut Diagnostics,
    ) -> Self {
        let mut claimed = BTreeSet::new();
        let claim = |SlotRequest { mark, slot_choice, source }| {
            // Since the import, another export may have moved in.
            let (file, title) = (&files[0], source.and_then(|source| source.name.as_ref()));
            let is_let = |slot| {
                file.marks.contains_key(&slot)
                    && file.document.slots()[&slot].name.as_ref() != title
            };
            let slot_choice = match slot_choice {
                SlotChoice::Home(slot) if is_let(slot) => SlotChoice::From(0),
                slot_choice => slot_choice,
            };
            if let SlotChoice::Home(slot) = slot_choice
                && (!file.marks.contains_key(&slot) || file.edited.contains(&slot))
                && file.document.slots().get(&slot).is_some_and(|&now| Some(now) != source)
            {
                let message = format!(
                    "slot {slot} has been edited since {:?} was imported from it, and is replaced",
                    mark.clip
                );
                log.push(
                    TRACK_CONFLICT
                        .with(message)
                        .clip(&mark.clip)
                        .help("to build on those edits, import the track again"),
                );
            }
            Claim { mark, slot_choice, home: None, slots: Vec::new() }
        };
        let mut claims: Vec<Claim> = slot_requests.into_iter().map(claim).collect();
        for claim in &mut claims {
            match claim.slot_choice {
                SlotChoice::Outright(slot) | SlotChoice::Home(slot) if claimed.insert(slot) => {
                    claim.take_over(slot, files, log)
                }
                SlotChoice::Outright(slot) | SlotChoice::Home(slot) => {
                    claim.slot_choice = SlotChoice::From(slot)
                }
                _ => {}
            }
        }
        for claim in &mut claims {
            let lowest = if let SlotChoice::From(lowest) = claim.slot_choice { lowest } else { 0 };
            let mark = claim.mark_of(MOST_SLOTS);
            claim.slots.extend(
                files[0]
                    .slots_of(&mark)
                    .into_iter()
                    .filter(|&slot| slot >= lowest && claimed.insert(slot)),
            );
            files.iter_mut().for_each(|file| file.released.extend(file.slots_of(&mark)));
        }
        let occupied = files.iter().flat_map(|file| {
            file.document.slots().into_keys().filter(|slot| !file.released.contains(slot))
        });
        claimed.extend(occupied);
        for claim in claims.iter_mut().filter(|claim| claim.slots.is_empty()) {
            claim.slots.extend(if let SlotChoice::IfFree(slot) = claim.slot_choice {
                claimed.insert(slot).then_some(slot)
            } else {
                None
            });
        }
        note_leftovers(&claims, &files[0], log);
        files.iter().for_each(|file| warn_of_lost_edits(&claims, file, log));
        Self { claims, taken: claimed }
    }

    /// The numbers of a clip's `count` slots.
    pub(super) fn assign(
        &mut self,
        clip: usize,
        count: usize,
        log: &mut Diagnostics,
    ) -> Result<Vec<usize>, Refused> {
        let claim = &self.claims[clip];
        let lowest = if let SlotChoice::From(slot) | SlotChoice::Outright(slot) = claim.slot_choice
        {
            slot
        } else {
            0
        };
        let free = (lowest..MOST_SLOTS).chain(0..lowest).filter(|slot| !self.taken.contains(slot));
        let slots: Vec<usize> = claim.slots.iter().copied().chain(free).take(count).collect();
        if slots.len() < count {
            let problem = TRACK_FULL.with(format!(
                "{:?} would give the track more than {MOST_SLOTS} animations",
                claim.mark.clip
            ));
            return Err(log.refuse(problem.clip(&claim.mark.clip).help("export fewer objects")));
        }
        self.taken.extend(&slots);
        Ok(slots)
    }
}

impl Claim {
    /// The mark for one of its slots. If a clip outgrows the slot it came home to, only the further
    /// ones are its own to find again.
    pub(super) fn mark_of(&self, slot: usize) -> Mark {
        match &self.home {
            Some(home) if self.slot_choice == SlotChoice::Home(slot) => home.clone(),
            Some(_) => Mark::new(&self.mark.name, &format!("{} (continued)", self.mark.clip)),
            None => self.mark.clone(),
        }
    }

    fn take_over(&mut self, slot: usize, files: &mut [AnimationFile], log: &mut Diagnostics) {
        self.slots.push(slot);
        let (replaced, known) =
            (files[0].document.slots().get(&slot).copied().cloned(), files[0].marks.get(&slot));
        match (self.slot_choice, known) {
            (SlotChoice::Home(_), known) => {
                self.home = Some(known.unwrap_or(&self.mark).clone());
            }
            (SlotChoice::Outright(_), known)
                if replaced.is_some() && !known.is_some_and(|known| known.matches(&self.mark)) =>
            {
                let name = replaced
                    .as_ref()
                    .and_then(|animation| animation.name.as_deref())
                    .unwrap_or("an animation");
                let problem = TRACK_CONFLICT
                    .with(format!("{:?} replaces {name:?} in slot {slot}", self.mark.clip));
                log.push(
                    problem.clip(&self.mark.clip).help("leave the slot unset to take a free one"),
                );
            }
            _ => {}
        }
        let forward = files[0].meaning(slot);
        for file in files {
            if file.meaning(slot) == forward {
                file.released.insert(slot);
            } else if file.has(slot) {
                let problem = TRACK_CONFLICT.with(format!(
                    "{} has an animation of its own in slot {slot}, which stays",
                    file.path
                ));
                log.push(
                    problem
                        .clip(&self.mark.clip)
                        .help("choose a slot that is free in both directions"),
                );
            }
        }
    }
}

fn warn_of_lost_edits(claims: &[Claim], file: &AnimationFile, log: &mut Diagnostics) {
    let was_imported =
        |slot: &usize| claims.iter().any(|claim| claim.slot_choice == SlotChoice::Home(*slot));
    for slot in file.edited.intersection(&file.released).filter(|slot| !was_imported(slot)) {
        let problem = TRACK_CONFLICT
            .with(format!("slot {slot} of {} has been edited by hand, and is replaced", file.path));
        let help = "make such changes with the export's settings; or delete a block's keyferry \
                    comments, and it is yours";
        log.push(problem.clip(&file.marks[slot].clip).help(help));
    }
}

/// A renamed clip is a new export, and the old one would play on unnoticed.
fn note_leftovers(claims: &[Claim], file: &AnimationFile, log: &mut Diagnostics) {
    let is_ours = |mark: &Mark| {
        claims.iter().any(|claim| {
            claim.mark.name == mark.name && !matches!(claim.slot_choice, SlotChoice::Home(_))
        })
    };
    for (slot, mark) in
        file.marks.iter().filter(|(slot, mark)| is_ours(mark) && !file.released.contains(slot))
    {
        let note = TRACK_NOTE.with(format!(
            "slot {slot} still holds the clip {:?} from an earlier export of {:?}",
            mark.clip, mark.name
        ));
        let note = note.help("if that clip is gone, delete its block");
        log.push(note.advise("if this one is its new name, replace it", "slot", slot));
    }
}
