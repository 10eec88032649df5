//! Decides which slots each clip replaces and takes.

use std::collections::BTreeSet;

use super::mark::Mark;
use super::sheet::Sheet;
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::rvgl::animation::{Animation, MOST_SLOTS};
use crate::formats::rvgl::codes::{TRACK_CONFLICT, TRACK_FULL, TRACK_NOTE};

/// Where a clip would like to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wish {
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
pub(crate) struct Application<'a> {
    pub(crate) mark: Mark,
    pub(crate) wish: Wish,
    /// What it was imported as.
    pub(crate) source: Option<&'a Animation>,
}

/// A clip's hold on the track.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub(super) mark: Mark,
    pub(super) wish: Wish,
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
    /// Releases, in each sheet, the blocks that the clips replace. The first sheet is the forward
    /// race's.
    pub(super) fn claim(
        applications: Vec<Application<'_>>,
        sheets: &mut [Sheet],
        log: &mut Diagnostics,
    ) -> Self {
        let mut claimed = BTreeSet::new();
        let claim = |Application { mark, wish, source }| {
            // Since the import, another export may have moved in.
            let (sheet, title) = (&sheets[0], source.and_then(|source| source.name.as_ref()));
            let is_let = |slot| {
                sheet.marks.contains_key(&slot)
                    && sheet.document.slots()[&slot].name.as_ref() != title
            };
            let wish = match wish {
                Wish::Home(slot) if is_let(slot) => Wish::From(0),
                wish => wish,
            };
            if let Wish::Home(slot) = wish
                && (!sheet.marks.contains_key(&slot) || sheet.edited.contains(&slot))
                && sheet.document.slots().get(&slot).is_some_and(|&now| Some(now) != source)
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
            Claim { mark, wish, home: None, slots: Vec::new() }
        };
        let mut claims: Vec<Claim> = applications.into_iter().map(claim).collect();
        for claim in &mut claims {
            match claim.wish {
                Wish::Outright(slot) | Wish::Home(slot) if claimed.insert(slot) => {
                    claim.take_over(slot, sheets, log)
                }
                Wish::Outright(slot) | Wish::Home(slot) => claim.wish = Wish::From(slot),
                _ => {}
            }
        }
        for claim in &mut claims {
            let lowest = if let Wish::From(lowest) = claim.wish { lowest } else { 0 };
            let mark = claim.mark_of(MOST_SLOTS);
            claim.slots.extend(
                sheets[0]
                    .slots_of(&mark)
                    .into_iter()
                    .filter(|&slot| slot >= lowest && claimed.insert(slot)),
            );
            sheets.iter_mut().for_each(|sheet| sheet.released.extend(sheet.slots_of(&mark)));
        }
        let occupied = sheets.iter().flat_map(|sheet| {
            sheet.document.slots().into_keys().filter(|slot| !sheet.released.contains(slot))
        });
        claimed.extend(occupied);
        for claim in claims.iter_mut().filter(|claim| claim.slots.is_empty()) {
            claim.slots.extend(if let Wish::IfFree(slot) = claim.wish {
                claimed.insert(slot).then_some(slot)
            } else {
                None
            });
        }
        note_leftovers(&claims, &sheets[0], log);
        sheets.iter().for_each(|sheet| warn_of_lost_edits(&claims, sheet, log));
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
        let lowest =
            if let Wish::From(slot) | Wish::Outright(slot) = claim.wish { slot } else { 0 };
        let free = (lowest..MOST_SLOTS).chain(0..lowest).filter(|slot| !self.taken.contains(slot));
        let slots: Vec<usize> = claim.slots.iter().copied().chain(free).take(count).collect();
        if slots.len() < count {
            let problem = TRACK_FULL.with(format!(
                "{:?} would give the track more than {MOST_SLOTS} animations",
                claim.mark.clip
            ));
            return Err(
                log.refuse(problem.clip(&claim.mark.clip).help("export fewer clips with --clip"))
            );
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
            Some(home) if self.wish == Wish::Home(slot) => home.clone(),
            Some(_) => Mark::new(&self.mark.name, &format!("{} (continued)", self.mark.clip)),
            None => self.mark.clone(),
        }
    }

    fn take_over(&mut self, slot: usize, sheets: &mut [Sheet], log: &mut Diagnostics) {
        self.slots.push(slot);
        let (replaced, known) =
            (sheets[0].document.slots().get(&slot).copied().cloned(), sheets[0].marks.get(&slot));
        match (self.wish, known) {
            (Wish::Home(_), known) => {
                self.home = Some(known.unwrap_or(&self.mark).clone());
            }
            (Wish::Outright(_), known)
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
        let forward = sheets[0].meaning(slot);
        for sheet in sheets {
            if sheet.meaning(slot) == forward {
                sheet.released.insert(slot);
            } else if sheet.has(slot) {
                let problem = TRACK_CONFLICT.with(format!(
                    "{} has an animation of its own in slot {slot}, which stays",
                    sheet.path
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

fn warn_of_lost_edits(claims: &[Claim], sheet: &Sheet, log: &mut Diagnostics) {
    let was_imported = |slot: &usize| claims.iter().any(|claim| claim.wish == Wish::Home(*slot));
    for slot in sheet.edited.intersection(&sheet.released).filter(|slot| !was_imported(slot)) {
        let problem = TRACK_CONFLICT.with(format!(
            "slot {slot} of {} has been edited by hand, and is replaced",
            sheet.path
        ));
        let help = "make such changes with the export's settings; or delete a block's keyferry \
                    comments, and it is yours";
        log.push(problem.clip(&sheet.marks[slot].clip).help(help));
    }
}

/// A renamed clip is a new export, and the old one would play on unnoticed.
fn note_leftovers(claims: &[Claim], sheet: &Sheet, log: &mut Diagnostics) {
    let is_ours = |mark: &Mark| {
        claims
            .iter()
            .any(|claim| claim.mark.name == mark.name && !matches!(claim.wish, Wish::Home(_)))
    };
    for (slot, mark) in
        sheet.marks.iter().filter(|(slot, mark)| is_ours(mark) && !sheet.released.contains(slot))
    {
        let note = TRACK_NOTE.with(format!(
            "slot {slot} still holds the clip {:?} from an earlier export of {:?}",
            mark.clip, mark.name
        ));
        log.push(note.help(format!(
            "if that clip is gone, delete its block; if this one is its new name, use --set \
             slot={slot}"
        )));
    }
}
