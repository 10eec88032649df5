//! Clips. Each has a record of settings and a group, which lists its track sets.

use std::collections::{BTreeMap, BTreeSet};

use super::container::{Draft, Fault, Kind, List, Record, Ref, in_range};
use super::tracks::{self, set};
use super::writer::Writer;
use super::{modl, read_bounds, stored_bounds};
use crate::formats::m3::extras::ClipExtras;
use crate::formats::m3::model::{END_EVENT_IDS, Model, Sequence};

/// Where the model's record refers to the four lists.
pub(super) const LISTS: [usize; 4] =
    [modl::SEQUENCES, modl::TRACK_SETS, modl::GROUPS, modl::ID_LISTS];

mod sequence {
    pub(super) const KIND: super::Kind = super::Kind { tag: "SEQS", versions: &[(2, 92), (1, 96)] };
    pub(super) const NAME: usize = 8;
    pub(super) const START: usize = 20;
    pub(super) const END: usize = 24;
    pub(super) const MOVE_SPEED: usize = 28;
    pub(super) const FLAGS: usize = 32;
    pub(super) const FREQUENCY: usize = 36;
    pub(super) const REPLAY: usize = 40;
    pub(super) const BLEND: usize = 48;
    /// The versions differ in the middle, so these two count back from the record's end.
    pub(super) const BOUNDS_FROM_END: usize = 40;
    pub(super) const UNKNOWN_LIST_FROM_END: usize = 12;

    pub(super) const PLAYS_ONCE: i32 = 1;
}

mod group {
    pub(super) const KIND: super::Kind = super::Kind { tag: "STG_", versions: &[(0, 24)] };
    pub(super) const NAME: usize = 0;
    pub(super) const SETS: usize = 12;
}

/// The ids of a set once more. Several sets may share one.
mod id_list {
    pub(super) const KIND: super::Kind = super::Kind { tag: "STS_", versions: &[(0, 28)] };
    pub(super) const IDS: usize = 0;
}

pub(super) fn read(root: Record<'_>, model: &mut Model) -> Result<(), Fault> {
    let groups = root.list(modl::GROUPS, group::KIND)?;
    let sets = root.list(modl::TRACK_SETS, set::KIND)?;
    for (index, record) in root.list(modl::SEQUENCES, sequence::KIND)?.iter().enumerate() {
        let name =
            record.text(sequence::NAME).map_err(|fault| fault.within(format!("clip {index}")))?;
        let sequence =
            groups.get(index).and_then(|group| read_sequence(&name, record, group, &sets));
        model.sequences.push(sequence.map_err(|fault| fault.within(format!("clip {name:?}")))?);
    }
    Ok(())
}

fn read_sequence(
    name: &str,
    record: Record<'_>,
    group: Record<'_>,
    sets: &List<'_>,
) -> Result<Sequence, Fault> {
    let (start, end): (i32, i32) = (record.get(sequence::START), record.get(sequence::END));
    if end < start {
        return Err(Fault::Damaged(format!("it ends at {end} ms, before it starts")));
    }
    let flags: i32 = record.get(sequence::FLAGS);
    let move_speed: f32 = record.get(sequence::MOVE_SPEED);
    let mut sequence = Sequence {
        name: name.to_owned(),
        length: end.abs_diff(start),
        looping: flags & sequence::PLAYS_ONCE == 0,
        frequency: record.get(sequence::FREQUENCY),
        move_speed: if move_speed.is_finite() { move_speed } else { 0.0 },
        settings: ClipExtras {
            flags: flags & !sequence::PLAYS_ONCE,
            replay: record.get(sequence::REPLAY),
            blend_ms: record.get(sequence::BLEND),
        },
        sets: Vec::new(),
        bounds: read_bounds(record.get(record.size() - sequence::BOUNDS_FROM_END)),
        unreadable: 0,
    };
    for member in group.array::<u32>(group::SETS, "U32_")? {
        let record = sets.get(member as usize)?;
        sequence.sets.push(tracks::read_set(record, name, start, &mut sequence.unreadable)?);
    }
    Ok(sequence)
}

/// Writes the clips of a file that has none yet. Nothing may be written after them.
pub(super) fn write(model: &Model, file: &mut Writer<'_>, root: Draft) -> Draft {
    let mut tables = ClipTables::default();
    for clip in &model.sequences {
        tables.add(clip, None, file);
    }
    tables.finish(file, root)
}

/// What becomes of an existing clip.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Replaced,
    Removed,
}

/// The four lists in which a file holds its clips. A record that is `None` has been taken out, and
/// the next one to be added takes its place.
#[derive(Default)]
pub(super) struct ClipTables {
    /// The version of the clips' records; `None` in a file that has none.
    version: Option<u32>,
    clips: Vec<Option<StoredClip>>,
    sets: Vec<Option<Draft>>,
    id_lists: Vec<Option<Draft>>,
    /// The sections that stay, each as often as it is referred to.
    kept_sections: Vec<u32>,
}

struct StoredClip {
    sequence: Draft,
    group: Draft,
    /// Indices into [`ClipTables::sets`].
    members: Vec<u32>,
}

impl ClipTables {
    /// The lists of an existing file, less what the `fates` of its clips take out. Returns them
    /// with the sections that nothing in them leads to any more.
    pub(super) fn read(
        root: Record<'_>,
        fates: &BTreeMap<usize, Fate>,
    ) -> Result<(Self, BTreeSet<u32>), Fault> {
        let sequences = root.list(modl::SEQUENCES, sequence::KIND)?;
        let groups = root.list(modl::GROUPS, group::KIND)?;
        let sets = root.list(modl::TRACK_SETS, set::KIND)?;
        let id_lists = root.list(modl::ID_LISTS, id_list::KIND)?;
        let version = (sequences.len() > 0).then_some(sequences.version);
        let mut tables = Self { version, ..Self::default() };
        let mut freed = BTreeSet::new();
        let mut sort = |sections: Vec<u32>, stay: bool| match stay {
            true => tables.kept_sections.extend(sections),
            false => freed.extend(sections),
        };

        // A set goes if only clips that go have it.
        let mut set_stays = vec![None; sets.len()];
        for (index, sequence) in sequences.iter().enumerate() {
            let (group, fate) = (groups.get(index)?, fates.get(&index).copied());
            let members = group.array::<u32>(group::SETS, "U32_")?;
            for &member in &members {
                let stays = &mut set_stays[in_range("track set", member as usize, sets.len())?];
                *stays = Some(fate.is_none()).max(*stays);
            }
            let keeps_record = fate != Some(Fate::Removed);
            let unknown = sequence.size() - sequence::UNKNOWN_LIST_FROM_END;
            sort(sequence.entries([sequence::NAME, unknown]), keeps_record);
            sort(group.entries([group::NAME]), keeps_record);
            sort(group.entries([group::SETS]), fate.is_none());
            let clip = StoredClip { sequence: sequence.draft(), group: group.draft(), members };
            tables.clips.push(keeps_record.then_some(clip));
        }
        let mut used_lists = BTreeSet::new();
        for (set, stays) in sets.iter().zip(set_stays) {
            let stays = stays.unwrap_or(true);
            used_lists.extend(stays.then(|| usize::from(set.get::<u16>(set::ID_LIST))));
            sort(tracks::sections_of(set), stays);
            tables.sets.push(stays.then(|| set.draft()));
        }
        for (index, list) in id_lists.iter().enumerate() {
            let stays = used_lists.contains(&index);
            sort(list.entries([id_list::IDS]), stays);
            tables.id_lists.push(stays.then(|| list.draft()));
        }
        tables.kept_sections.iter().for_each(|section| _ = freed.remove(section));
        Ok((tables, freed))
    }

    /// Writes a clip, at `place` if it replaces one, or else after all others.
    pub(super) fn add(&mut self, clip: &Sequence, place: Option<usize>, file: &mut Writer<'_>) {
        let has_end = clip.tracks().any(|keys| END_EVENT_IDS.contains(&keys.id));
        let end = tracks::end_event(clip.length);
        let mut members = Vec::new();
        for (index, set) in clip.sets.iter().enumerate() {
            // Real clips end in their last set.
            let more = Some(&end).filter(|_| !has_end && index + 1 == clip.sets.len());
            let (record, ids) = tracks::write_set(set, more, &clip.name, clip.length, file);
            let list = fill(&mut self.id_lists, write_id_list(&ids, file));
            members.push(fill(&mut self.sets, record.put(set::ID_LIST, [list as u16; 2])) as u32);
        }
        let old = place.and_then(|place| self.clips[place].take());
        let StoredClip { sequence, group, .. } =
            old.unwrap_or_else(|| self.blank(&clip.name, file));
        let group = group.put(group::SETS, file.array("U32_", &members));
        let stored = Some(StoredClip { sequence: with_settings(sequence, clip), group, members });
        match place {
            Some(place) => self.clips[place] = stored,
            None => self.clips.push(stored),
        }
    }

    fn version(&self) -> u32 {
        self.version.unwrap_or(sequence::KIND.versions[0].0)
    }

    fn blank(&self, name: &str, file: &mut Writer<'_>) -> StoredClip {
        let size = sequence::KIND.size_in(self.version()).expect("the version was read");
        StoredClip {
            sequence: Draft(vec![0; size]).put(0, [-1_i32; 2]).put(sequence::NAME, file.text(name)),
            group: group::KIND.draft().put(group::NAME, file.text(name)),
            members: Vec::new(),
        }
    }

    /// Writes the four lists. Nothing may be written after them.
    pub(super) fn finish(self, file: &mut Writer<'_>, root: Draft) -> Draft {
        let version = self.version();
        let set_numbers = numbers_without_gaps(&self.sets);
        let list_numbers = numbers_without_gaps(&self.id_lists);
        let (mut sequences, mut groups) = (Vec::new(), Vec::new());
        for StoredClip { sequence, mut group, members } in self.clips.into_iter().flatten() {
            let moved: Vec<u32> = members.iter().map(|&set| set_numbers[set as usize]).collect();
            if moved != members {
                let [_, old, _] = group.get::<Ref>(group::SETS);
                if self.kept_sections.iter().filter(|&&section| section == old).count() <= 1 {
                    file.release([old]);
                }
                group = group.put(group::SETS, file.array("U32_", &moved));
            }
            sequences.push(sequence);
            groups.push(group);
        }
        let renumbered = |set: Draft| {
            let old = set.get::<u16>(set::ID_LIST);
            let new = list_numbers.get(usize::from(old)).map_or(old, |&new| new as u16);
            if new == old { set } else { set.put(set::ID_LIST, [new; 2]) }
        };
        let sets = self.sets.into_iter().flatten().map(renumbered).collect();

        let mut rewrite = |at: usize, kind: Kind, version: u32, records: Vec<Draft>| {
            file.rewrite(root.get(at), kind.tag, version, records)
        };
        let sequences = rewrite(modl::SEQUENCES, sequence::KIND, version, sequences);
        let sets = rewrite(modl::TRACK_SETS, set::KIND, set::KIND.versions[0].0, sets);
        let groups = rewrite(modl::GROUPS, group::KIND, 0, groups);
        let id_lists = self.id_lists.into_iter().flatten().collect();
        let id_lists = write_id_lists(id_lists, root.get(modl::ID_LISTS), file);
        root.put(modl::SEQUENCES, sequences)
            .put(modl::TRACK_SETS, sets)
            .put(modl::GROUPS, groups)
            .put(modl::ID_LISTS, id_lists)
    }
}

fn with_settings(record: Draft, clip: &Sequence) -> Draft {
    let once = if clip.looping { 0 } else { sequence::PLAYS_ONCE };
    let bounds = record.0.len() - sequence::BOUNDS_FROM_END;
    record
        .put(sequence::START, 0_u32)
        .put(sequence::END, clip.length)
        .put(sequence::MOVE_SPEED, clip.move_speed)
        .put(sequence::FLAGS, clip.settings.flags & !sequence::PLAYS_ONCE | once)
        .put(sequence::FREQUENCY, clip.frequency)
        .put(sequence::REPLAY, clip.settings.replay)
        .put(sequence::BLEND, clip.settings.blend_ms)
        .put(bounds, stored_bounds(clip.bounds))
}

/// Puts `record` into the first empty place, and returns that.
fn fill(records: &mut Vec<Option<Draft>>, record: Draft) -> usize {
    let place = records.iter().position(Option::is_none).unwrap_or_else(|| {
        records.push(None);
        records.len() - 1
    });
    records[place] = Some(record);
    place
}

fn numbers_without_gaps(records: &[Option<Draft>]) -> Vec<u32> {
    let mut count = 0;
    let number = |record: &Option<Draft>| {
        count += u32::from(record.is_some());
        count.saturating_sub(1)
    };
    records.iter().map(number).collect()
}

fn write_id_list(ids: &[u32], file: &mut Writer<'_>) -> Draft {
    id_list::KIND.draft().put(id_list::IDS, file.array("U32_", ids)).put(12, [-1_i16; 7])
}

/// Some importers refuse an entry of the index that nothing refers to. So each gap that shorter
/// clips leave there becomes a list of ids that no set uses, until a later clip needs it.
fn write_id_lists(mut lists: Vec<Draft>, old: Ref, file: &mut Writer<'_>) -> Ref {
    let mut place = old;
    if lists.is_empty() || old[0] == 0 {
        // The lists need an entry of their own before the gaps are counted.
        file.rewrite(old, id_list::KIND.tag, 0, Vec::new());
        if lists.is_empty() && file.gaps() == 0 {
            return Ref::default();
        }
        if lists.is_empty() {
            lists.push(write_id_list(&[], file));
        }
        place = file.list(id_list::KIND, [id_list::KIND.draft()]);
    }
    for _ in 0..file.gaps() {
        lists.push(write_id_list(&END_EVENT_IDS[..1], file));
    }
    file.rewrite(place, id_list::KIND.tag, 0, lists)
}
