//! Edits a track's object and trigger files. Records that are not ours stay byte for byte.
//!
//! Other tools round, reorder and drop records, and artists move them in the game's editor. So ours
//! are found by their slot or trigger id, and then merged three ways: what the source has changed
//! since the last export is changed, and all else stays as the artist left it.

use std::collections::BTreeSet;

use glam::Vec3;

use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership, checksum};
use crate::format::{Budget, Context};
use crate::formats::rvgl::binary;
use crate::formats::rvgl::binary::records::{MOST_RECORDS, Record, RecordKind, Records};

/// How far a tool's rounding may move a record, in game units, and an axis.
const ROUNDING: [f32; 2] = [1.0, 0.02];
/// The same for a trip through a 3D program.
const NOISE: [f32; 2] = [0.02, 2e-5];

/// What an export wants of some records.
#[derive(Clone, Copy, Default)]
pub(super) struct Change<'a> {
    /// Those of exports that stay, which are not to be mistaken for the earlier ones.
    pub(super) kept: &'a [Record],
    /// What was written last time, or imported.
    pub(super) earlier: &'a [Record],
    pub(super) wanted: &'a [Record],
    /// The earlier ones were imported, and are somebody else's.
    pub(super) is_import: bool,
}

/// A `.fob` or `.tri` file, which need not exist yet.
pub(crate) struct RecordFile {
    pub(super) path: String,
    kind: RecordKind,
    content: Records,
    /// As found; `None` if it was not.
    original: Option<Records>,
    /// What goes from it that is not simply ours, with whether something takes its place.
    displaced: Vec<(String, Ownership, bool)>,
}

impl RecordFile {
    /// Opens the track's file in `folder`, which is empty or ends in a slash.
    pub(crate) fn open(
        cx: &Context<'_>,
        folder: &str,
        kind: RecordKind,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let name = format!("{}.{}", super::name(cx), kind.extension());
        let file = super::find_winner(cx, folder, &name, log)?;
        let parse = |bytes: &[u8]| Records::parse(bytes, kind.size());
        let original = file.as_ref().map(|file| binary::read(file, parse, log)).transpose()?;
        let path =
            file.map_or_else(|| super::path_of(cx, &format!("{folder}{name}")), |file| file.path);
        Ok(Self {
            path,
            kind,
            content: original.clone().unwrap_or_default(),
            original,
            displaced: Vec::new(),
        })
    }

    pub(super) fn exists(&self) -> bool {
        self.original.is_some()
    }

    /// Its records that concern animations.
    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        self.content.records.iter().filter_map(|bytes| Record::parse(self.kind, bytes))
    }

    /// The objects of a slot, or the boxes of a trigger id.
    pub(crate) fn of(&self, number: usize) -> Vec<Record> {
        self.records().filter(|record| record.is_of(number)).collect()
    }

    /// Those whose bytes have one of these checksums.
    pub(super) fn with_sums(&self, sums: &BTreeSet<u32>) -> impl Iterator<Item = Record> {
        let records = self.content.records.iter().filter(|bytes| sums.contains(&checksum(bytes)));
        records.filter_map(|bytes| Record::parse(self.kind, bytes))
    }

    pub(super) fn budget(&self) -> Budget {
        let name = if self.kind == RecordKind::Object { "objects" } else { "triggers" };
        super::budget(name, self.content.records.len(), MOST_RECORDS)
    }

    /// Whether this export has filled it past the game's limit.
    pub(super) fn overflows(&self) -> bool {
        let before = self.original.as_ref().map_or(0, |original| original.records.len());
        self.content.records.len() > MOST_RECORDS.max(before)
    }

    pub(super) fn push(&mut self, record: Record) {
        self.content.records.push(record.to_bytes());
    }

    /// Makes a change among the objects of `slot`, or among all boxes for `None`.
    ///
    /// An earlier record that the artist has changed goes with its tree, unless nothing at all is
    /// wanted: then the placing is theirs.
    pub(super) fn apply(&mut self, slot: Option<usize>, change: Change<'_>) {
        let Change { kept, earlier, wanted, is_import } = change;
        let mut found = Pool(self.indexed(slot));
        let mut staying = vec![None; kept.len()];
        let mut present = vec![None; earlier.len()];
        for could_be in [is_like, could_have_become] {
            found.deal(kept, &mut staying, could_be);
            found.deal(earlier, &mut present, could_be);
        }
        let mut new = Pool(wanted.iter().copied().enumerate().collect());
        let mut successors = vec![None; earlier.len()];
        new.deal(earlier, &mut successors, is_like);
        new.deal(earlier, &mut successors, |_, _| true);

        let mut gone = Vec::new();
        for ((before, now), successor) in earlier.iter().zip(present).zip(successors) {
            match (now, successor) {
                (Some((index, now)), Some((_, wanted))) if is_like(before, &now) && !is_import => {
                    self.content.records[index] = wanted.to_bytes();
                }
                (Some((index, now)), Some((_, wanted))) => {
                    self.merge(index, [*before, now, wanted], is_import)
                }
                (Some((index, now)), None) => {
                    let is_edited = !is_like(before, &now);
                    if is_edited && wanted.is_empty() && slot.is_some() {
                        continue;
                    } else if is_edited || is_import {
                        self.displace(
                            &now,
                            if is_import { Ownership::Foreign } else { Ownership::Edited },
                            false,
                        );
                    }
                    gone.push(index);
                }
                (None, Some((_, wanted))) => self.push(wanted),
                (None, None) => {}
            }
        }

        let new: Vec<Record> = new.0.into_iter().map(|(_, record)| record).collect();
        let mut there = vec![None; new.len()];
        found.deal(&new, &mut there, is_like);
        // Where an artist has placed a slot that we never did, theirs stand for ours.
        found.deal(&new, &mut there, |_, _| earlier.is_empty() && slot.is_some());
        for (wanted, there) in new.into_iter().zip(there) {
            match there {
                Some((index, now)) => {
                    let before = Record { flags: [wanted.flags[0], 0, 0, 0], ..wanted };
                    self.merge(index, [before, now, wanted], true);
                }
                None => self.push(wanted),
            }
        }
        self.remove(gone);
    }

    /// Removes all objects of a slot but the `kept` ones. Those that are not like the `earlier`
    /// ones are the artist's, and get a copy.
    pub(super) fn clear(&mut self, slot: usize, kept: &[Record], earlier: &[Record]) {
        let mut found = Pool(self.indexed(Some(slot)));
        let mut staying = vec![None; kept.len()];
        let mut leaving = vec![None; earlier.len()];
        for could_be in [is_like, could_have_become] {
            found.deal(kept, &mut staying, could_be);
            found.deal(earlier, &mut leaving, could_be);
        }
        // Further copies that were placed by hand stay for as long as the slot does.
        let others = found.0.into_iter().filter(|_| kept.is_empty());
        let gone: Vec<(usize, Record)> = leaving.into_iter().flatten().chain(others).collect();
        if let Some((_, edited)) =
            gone.iter().find(|(_, now)| !earlier.iter().any(|it| is_like(it, now)))
        {
            self.displace(
                edited,
                if earlier.is_empty() { Ownership::Foreign } else { Ownership::Edited },
                false,
            );
        }
        self.remove(gone.into_iter().map(|(index, _)| index).collect());
    }

    fn indexed(&self, slot: Option<usize>) -> Vec<(usize, Record)> {
        let records = self.content.records.iter().enumerate();
        let records =
            records.filter_map(|(index, bytes)| Some((index, Record::parse(self.kind, bytes)?)));
        records.filter(|(_, record)| slot.is_none_or(|slot| record.is_of(slot))).collect()
    }

    fn remove(&mut self, mut indices: Vec<usize>) {
        indices.sort_unstable();
        for index in indices.into_iter().rev() {
            self.content.records.remove(index);
        }
    }

    /// Changes in the record at `index`, which is `now`, what differs between `before` and
    /// `wanted`.
    fn merge(&mut self, index: usize, [before, now, wanted]: [Record; 3], is_theirs: bool) {
        // The community's add-on writes a turned box back tilted.
        let was_tilted = !is_theirs
            && self.kind == RecordKind::Trigger
            && is_at(&Record { axes: before.axes, ..now }, &before, ROUNDING)
            && !is_at(&now, &before, ROUNDING);
        let mut merged = now;
        if was_tilted || !is_at(&before, &wanted, NOISE) {
            merged = Record { flags: now.flags, ..wanted };
            if !is_at(&now, &before, ROUNDING) && !is_at(&now, &wanted, ROUNDING) {
                self.displace(&now, Ownership::Edited, true);
            }
        }
        for flag in (0..4).filter(|&flag| before.flags[flag] != wanted.flags[flag]) {
            merged.flags[flag] = wanted.flags[flag];
        }
        if merged != now {
            self.content.records[index] = merged.to_bytes();
        }
    }

    fn displace(&mut self, record: &Record, old: Ownership, is_replaced: bool) {
        let what = match self.kind {
            RecordKind::Object => format!("an object of slot {} in {}", record.flags[0], self.path),
            RecordKind::Trigger => format!("a box of trigger {} in {}", record.flags[0], self.path),
        };
        if self.displaced.iter().all(|known| known.0 != what) {
            self.displaced.push((what, old, is_replaced));
        }
    }

    /// Writes it if it has changed or `is_needed`. `ours` are the checksums of all earlier exports.
    /// One that `may_go` is removed if nothing is left in it.
    pub(super) fn finish(
        self,
        ours: &BTreeSet<u32>,
        is_needed: bool,
        may_go: bool,
        outputs: &mut Outputs<'_>,
    ) {
        let original = self.original.unwrap_or_default();
        if self.content == original && !is_needed {
            return;
        }
        for (what, old, is_replaced) in self.displaced {
            match is_replaced {
                true => outputs.replace_part(&self.path, &what, old),
                false => outputs.remove_part(&self.path, &what, old),
            }
        }
        let only_ours = !original.records.is_empty()
            && original.records.iter().all(|record| ours.contains(&checksum(record)));
        if may_go && self.content == Records::default() {
            super::take_back(&self.path, |old| old.len() <= 4, outputs);
        } else {
            outputs.merge(&self.path, self.content.to_bytes(), only_ours);
        }
    }
}

/// Records that have not been given to anything yet, each with its index.
struct Pool(Vec<(usize, Record)>);

impl Pool {
    /// Gives each of `takers` that has nothing in `dealt` the nearest record that it `accepts`.
    fn deal(
        &mut self,
        takers: &[Record],
        dealt: &mut [Option<(usize, Record)>],
        accepts: impl Fn(&Record, &Record) -> bool,
    ) {
        for (taker, dealt) in takers.iter().zip(dealt).filter(|(_, dealt)| dealt.is_none()) {
            let distance = |place: &usize| self.0[*place].1.position.distance(taker.position);
            let places = (0..self.0.len()).filter(|&place| accepts(taker, &self.0[place].1));
            let nearest = places.min_by(|a, b| distance(a).total_cmp(&distance(b)));
            *dealt = nearest.map(|place| self.0.remove(place));
        }
    }
}

fn is_near(a: Vec3, b: Vec3, units: f32) -> bool {
    a.distance(b) <= units + 2e-6 * a.length()
}

fn is_at(a: &Record, b: &Record, [units, of_axis]: [f32; 2]) -> bool {
    is_near(a.position, b.position, units)
        && is_near(a.half_size, b.half_size, units)
        && (0..2).all(|axis| is_near(a.axes[axis], b.axes[axis], of_axis))
}

/// Whether they are the same record, but for a tool's rounding.
pub(super) fn is_like(a: &Record, b: &Record) -> bool {
    a.flags == b.flags && is_at(a, b, ROUNDING)
}

/// Whether `now` may be `before` after an edit. Many exports may share a trigger id, so a box must
/// have kept its place or its size.
fn could_have_become(before: &Record, now: &Record) -> bool {
    before.flags[0] == now.flags[0]
        && (is_near(before.position, now.position, ROUNDING[0])
            || is_near(before.half_size, now.half_size, ROUNDING[0]))
}
