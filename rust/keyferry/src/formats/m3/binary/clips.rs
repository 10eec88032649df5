//! Clips. Each has a record of settings and a group, which lists its track sets; a set maps ids to
//! tracks.

use glam::Mat4;

use super::container::{Draft, Fault, Kind, List, Record, Writer};
use super::{modl, stored_bounds};
use crate::formats::m3::extras::ClipExtras;
use crate::formats::m3::model::{Keys, Model, Sequence, TrackSet};

pub(super) const END_EVENT_ID: u32 = 0x65BD_3215;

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
    pub(super) const BOUNDS: usize = 52;

    pub(super) const PLAYS_ONCE: i32 = 1;
}

mod group {
    pub(super) const KIND: super::Kind = super::Kind { tag: "STG_", versions: &[(0, 24)] };
    pub(super) const NAME: usize = 0;
    pub(super) const SETS: usize = 12;
}

mod set {
    pub(super) const KIND: super::Kind = super::Kind { tag: "STC_", versions: &[(4, 204)] };
    /// `<clip>_<set>`.
    pub(super) const NAME: usize = 0;
    pub(super) const CONCURRENT: usize = 12;
    pub(super) const PRIORITY: usize = 14;
    /// Stored twice over.
    pub(super) const ID_LIST: usize = 16;
    pub(super) const IDS: usize = 20;
    /// For each id, its shelf in the upper half and its place there in the lower.
    pub(super) const LOCATORS: usize = 32;
    pub(super) const SHELVES: usize = 48;
}

mod track {
    pub(super) const TIMES: usize = 0;
    pub(super) const FLAGS: usize = 12;
    pub(super) const CLIP_END: usize = 16;
    pub(super) const VALUES: usize = 20;
}

/// The ids of a set once more.
const ID_LIST: Kind = Kind { tag: "STS_", versions: &[(0, 28)] };
const EVENT: Kind = Kind { tag: "EVNT", versions: &[(2, 108)] };

/// A set keeps its tracks sorted by the type of their values.
#[derive(Clone, Copy)]
struct Shelf {
    number: u32,
    kind: Kind,
}

impl Shelf {
    const fn new(number: u32, tag: &'static str) -> Self {
        Self { number, kind: Kind { tag, versions: &[(0, 32)] } }
    }

    fn field(self) -> usize {
        set::SHELVES + 12 * self.number as usize
    }
}

const EVENTS: Shelf = Shelf::new(0, "SDEV");
/// The shelves that bones use, each with the width of its values.
const BONE_SHELVES: [(Shelf, usize); 3] =
    [(Shelf::new(2, "SD3V"), 3), (Shelf::new(3, "SD4Q"), 4), (Shelf::new(11, "SDFG"), 1)];
/// Bounds are worked out anew when writing, so their tracks are no loss.
const BOUNDS_SHELF: u32 = 12;

pub(super) fn read(root: Record<'_>, model: &mut Model) -> Result<(), Fault> {
    let (groups, sets) =
        (root.list(modl::GROUPS, group::KIND)?, root.list(modl::TRACK_SETS, set::KIND)?);
    for (index, record) in root.list(modl::SEQUENCES, sequence::KIND)?.iter().enumerate() {
        let name =
            record.text(sequence::NAME).map_err(|fault| fault.within(format!("clip {index}")))?;
        let sequence =
            groups.get(index).and_then(|group| read_sequence(&name, record, group, &sets, model));
        model.sequences.push(sequence.map_err(|fault| fault.within(format!("clip {name:?}")))?);
    }
    Ok(())
}

fn read_sequence(
    name: &str,
    record: Record<'_>,
    group: Record<'_>,
    sets: &List<'_>,
    model: &mut Model,
) -> Result<Sequence, Fault> {
    let (start, end): (i32, i32) = (record.get(sequence::START), record.get(sequence::END));
    if end < start {
        return Err(Fault::Damaged(format!("it ends at {end} ms, before it starts")));
    }
    let flags: i32 = record.get(sequence::FLAGS);
    let members = group.array::<u32>(group::SETS, "U32_")?;
    let sets =
        members.into_iter().map(|member| read_set(sets.get(member as usize)?, name, start, model));
    Ok(Sequence {
        name: name.to_owned(),
        length: end.abs_diff(start),
        looping: flags & sequence::PLAYS_ONCE == 0,
        frequency: record.get(sequence::FREQUENCY),
        move_speed: Some(record.get::<f32>(sequence::MOVE_SPEED))
            .filter(|speed| speed.is_finite())
            .unwrap_or(0.0),
        settings: ClipExtras {
            flags: flags & !sequence::PLAYS_ONCE,
            replay: record.get(sequence::REPLAY),
            blend_ms: record.get(sequence::BLEND),
        },
        sets: sets.collect::<Result<_, _>>()?,
        bounds: None,
    })
}

fn read_set(
    record: Record<'_>,
    clip: &str,
    start: i32,
    model: &mut Model,
) -> Result<TrackSet, Fault> {
    let (ids, locators) =
        (record.array::<u32>(set::IDS, "U32_")?, record.array::<u32>(set::LOCATORS, "U32_")?);
    if ids.len() != locators.len() {
        return Err(Fault::Damaged(format!(
            "a track set has {} ids for {} tracks",
            ids.len(),
            locators.len()
        )));
    }
    let mut tracks = Vec::new();
    for (shelf, width) in BONE_SHELVES {
        let shelved = record.list(shelf.field(), shelf.kind)?;
        for (&id, locator) in
            ids.iter().zip(&locators).filter(|(_, locator)| **locator >> 16 == shelf.number)
        {
            tracks.extend(read_track(shelved.get(*locator as usize & 0xFFFF)?, id, width, start)?);
        }
    }
    let is_known = |shelf: u32| {
        [EVENTS.number, BOUNDS_SHELF].contains(&shelf)
            || BONE_SHELVES.iter().any(|(known, _)| known.number == shelf)
    };
    model.skip(
        "material or effect track",
        locators.iter().filter(|&locator| !is_known(locator >> 16)).count(),
    );
    let events = record
        .list(EVENTS.field(), EVENTS.kind)?
        .iter()
        .map(|track| track.get::<u32>(track::TIMES) as usize);
    // One of them only marks the clip's end.
    model.skip("event", events.sum::<usize>().saturating_sub(1));

    let name = record.text(set::NAME)?;
    // Clips get renamed after export, and their sets do not.
    let own =
        name.strip_prefix(clip).and_then(|rest| rest.strip_prefix('_')).or(name.rsplit('_').next());
    Ok(TrackSet {
        name: own.unwrap_or_default().to_owned(),
        priority: record.get(set::PRIORITY),
        concurrent: record.get::<u16>(set::CONCURRENT) != 0,
        tracks,
    })
}

/// `None` for a track without keys.
fn read_track(
    record: Record<'_>,
    id: u32,
    width: usize,
    start: i32,
) -> Result<Option<Keys>, Fault> {
    let mut times = record.array::<i32>(track::TIMES, "I32_")?;
    times.iter_mut().for_each(|time| *time = time.saturating_sub(start));
    let values: Vec<f32> = match width {
        3 => record.array::<[f32; 3]>(track::VALUES, "VEC3")?.into_flattened(),
        4 => record.array::<[f32; 4]>(track::VALUES, "QUAT")?.into_flattened(),
        _ => record
            .array::<u32>(track::VALUES, "FLAG")?
            .into_iter()
            .map(|flag| f32::from(flag != 0))
            .collect(),
    };
    let damaged = |cause: &str| Err(Fault::Damaged(format!("track {id:08x} {cause}")));
    if values.len() != times.len() * width {
        return damaged(&format!("has {} times for {} values", times.len(), values.len() / width));
    }
    if !times.is_sorted() {
        return damaged("runs backwards in time");
    }
    if !values.iter().all(|value| value.is_finite()) {
        return damaged("holds a number that is not finite");
    }
    Ok((!times.is_empty()).then_some(Keys { id, width, times, values }))
}

pub(super) fn write(model: &Model, file: &mut Writer, root: Draft) -> Draft {
    let [mut sequences, mut groups, mut sets, mut id_lists] = [const { Vec::new() }; 4];
    for clip in &model.sequences {
        let members: Vec<u32> = (sets.len() as u32..).take(clip.sets.len()).collect();
        // Real clips end in their last set.
        for (index, set) in clip.sets.iter().enumerate() {
            let (record, ids) = write_set(clip, set, index + 1 == clip.sets.len(), file);
            sets.push(record.put(set::ID_LIST, [id_lists.len() as u16; 2]));
            id_lists.push(ID_LIST.draft().put(0, file.array("U32_", &ids)).put(12, [-1_i16; 7]));
        }
        sequences.push(write_sequence(clip, file));
        let named = group::KIND.draft().put(group::NAME, file.text(&clip.name));
        groups.push(named.put(group::SETS, file.array("U32_", &members)));
    }
    root.put(modl::SEQUENCES, file.list(sequence::KIND, sequences))
        .put(modl::TRACK_SETS, file.list(set::KIND, sets))
        .put(modl::GROUPS, file.list(group::KIND, groups))
        .put(modl::ID_LISTS, file.list(ID_LIST, id_lists))
}

fn write_sequence(clip: &Sequence, file: &mut Writer) -> Draft {
    let once = if clip.looping { 0 } else { sequence::PLAYS_ONCE };
    sequence::KIND
        .draft()
        .put(0, [-1_i32; 2])
        .put(sequence::NAME, file.text(&clip.name))
        .put(sequence::END, clip.length)
        .put(sequence::MOVE_SPEED, clip.move_speed)
        .put(sequence::FLAGS, clip.settings.flags & !sequence::PLAYS_ONCE | once)
        .put(sequence::FREQUENCY, clip.frequency)
        .put(sequence::REPLAY, clip.settings.replay)
        .put(sequence::BLEND, clip.settings.blend_ms)
        .put(sequence::BOUNDS, stored_bounds(clip.bounds))
}

/// The set's record, and its ids in the ascending order that Blizzard's exporter keeps.
fn write_set(
    clip: &Sequence,
    set: &TrackSet,
    ends_clip: bool,
    file: &mut Writer,
) -> (Draft, Vec<u32>) {
    let mut record = set::KIND
        .draft()
        .put(set::NAME, file.text(&format!("{}_{}", clip.name, set.name)))
        .put(set::CONCURRENT, u16::from(set.concurrent))
        .put(set::PRIORITY, set.priority);
    let mut located = Vec::new();
    if ends_clip {
        let event = write_end_event(clip.length, file);
        record = record.put(EVENTS.field(), file.list(EVENTS.kind, [event]));
        located.push((END_EVENT_ID, EVENTS.number << 16));
    }
    for (shelf, width) in BONE_SHELVES {
        let tracks = || set.tracks.iter().filter(|keys| keys.width == width);
        located
            .extend(tracks().zip(0..).map(|(keys, place)| (keys.id, shelf.number << 16 | place)));
        let records: Vec<Draft> =
            tracks().map(|keys| write_track(keys, shelf, clip.length, file)).collect();
        record = record.put(shelf.field(), file.list(shelf.kind, records));
    }
    located.sort_unstable();
    let (ids, locators): (Vec<u32>, Vec<u32>) = located.into_iter().unzip();
    (
        record
            .put(set::IDS, file.array("U32_", &ids))
            .put(set::LOCATORS, file.array("U32_", &locators)),
        ids,
    )
}

fn write_track(keys: &Keys, shelf: Shelf, clip_end: u32, file: &mut Writer) -> Draft {
    let times = file.array("I32_", &keys.times);
    let values = match keys.width {
        3 => file.array::<[f32; 3]>("VEC3", bytemuck::cast_slice(&keys.values)),
        4 => file.array::<[f32; 4]>("QUAT", bytemuck::cast_slice(&keys.values)),
        _ => file.array(
            "FLAG",
            &keys.values.iter().map(|&flag| u32::from(flag != 0.0)).collect::<Vec<_>>(),
        ),
    };
    shelf
        .kind
        .draft()
        .put(track::TIMES, times)
        .put(track::CLIP_END, clip_end)
        .put(track::VALUES, values)
}

/// The track that tells the game a clip is over. Its numbers are those of every real file.
fn write_end_event(clip_end: u32, file: &mut Writer) -> Draft {
    let named = EVENT.draft().put(0, file.text("Evt_SeqEnd"));
    let event = named.put(12, [-1_i16; 3]).put(20, Mat4::IDENTITY.to_cols_array()).put(84, 4_u32);
    EVENTS
        .kind
        .draft()
        .put(track::TIMES, file.array("I32_", &[clip_end]))
        .put(track::FLAGS, 1_u32)
        .put(track::CLIP_END, clip_end)
        .put(track::VALUES, file.list(EVENT, [event]))
}
