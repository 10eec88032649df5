//! A track set: it maps animation ids to tracks, which it keeps on one shelf for each type of
//! value.

use glam::Mat4;

use super::container::{Draft, Fault, Kind, Record, Ref};
use super::writer::Writer;
use crate::formats::m3::model::{END_EVENT_IDS, Event, Keys, TrackSet, ValueType};

pub(super) mod set {
    pub(crate) const KIND: super::Kind = super::Kind { tag: "STC_", versions: &[(4, 204)] };
    /// `<clip>_<set>`.
    pub(super) const NAME: usize = 0;
    pub(super) const CONCURRENT: usize = 12;
    pub(super) const PRIORITY: usize = 14;
    /// Stored twice over.
    pub(crate) const ID_LIST: usize = 16;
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

mod event {
    pub(super) const KIND: super::Kind =
        super::Kind { tag: "EVNT", versions: &[(2, 108), (1, 104), (0, 100)] };
    pub(super) const NAME: usize = 0;
    pub(super) const ARGUMENT: usize = 88;
}

#[derive(Clone, Copy)]
struct Shelf {
    value_type: ValueType,
    tracks: Kind,
    values: Kind,
}

/// In the order of their numbers.
const SHELVES: [Shelf; 13] = [
    Shelf::new(ValueType::Event, "SDEV", event::KIND.tag, event::KIND.versions),
    Shelf::new(ValueType::Vec2, "SD2V", "VEC2", &[(0, 8)]),
    Shelf::new(ValueType::Vec3, "SD3V", "VEC3", &[(0, 12)]),
    Shelf::new(ValueType::Rotation, "SD4Q", "QUAT", &[(0, 16)]),
    Shelf::new(ValueType::Color, "SDCC", "COL", &[(0, 4)]),
    Shelf::new(ValueType::Real, "SDR3", "REAL", &[(0, 4)]),
    Shelf::new(ValueType::U8, "SDU8", "U8__", &[(0, 1)]),
    Shelf::new(ValueType::I16, "SDS6", "I16_", &[(0, 2)]),
    Shelf::new(ValueType::U16, "SDU6", "U16_", &[(0, 2)]),
    Shelf::new(ValueType::I32, "SDS3", "I32_", &[(0, 4)]),
    Shelf::new(ValueType::U32, "SDU3", "U32_", &[(0, 4)]),
    Shelf::new(ValueType::Flag, "SDFG", "FLAG", &[(0, 4)]),
    Shelf::new(ValueType::Bounds, "SDMB", "BNDS", &[(0, 28)]),
];

impl Shelf {
    const fn new(
        value_type: ValueType,
        tracks: &'static str,
        values: &'static str,
        versions: &'static [(u32, usize)],
    ) -> Self {
        let tracks = Kind { tag: tracks, versions: &[(0, 32)] };
        Self { value_type, tracks, values: Kind { tag: values, versions } }
    }

    fn field(self) -> usize {
        set::SHELVES + 12 * self.value_type as usize
    }

    fn holds_bones(self) -> bool {
        matches!(self.value_type, ValueType::Vec3 | ValueType::Rotation | ValueType::Flag)
    }
}

/// Reads a set of the clip that begins at millisecond `start`. A fault in the track of an effect
/// costs only that track, and is counted in `unreadable`.
pub(super) fn read_set(
    record: Record<'_>,
    clip: &str,
    start: i32,
    unreadable: &mut usize,
) -> Result<TrackSet, Fault> {
    let ids = record.array::<u32>(set::IDS, "U32_")?;
    let locators = record.array::<u32>(set::LOCATORS, "U32_")?;
    if ids.len() != locators.len() {
        let (ids, tracks) = (ids.len(), locators.len());
        return Err(Fault::Damaged(format!("a track set has {ids} ids for {tracks} tracks")));
    }
    *unreadable += locators.iter().filter(|&&it| it as usize >> 16 >= SHELVES.len()).count();
    let mut tracks = Vec::new();
    for shelf in SHELVES {
        let shelved = match record.list(shelf.field(), shelf.tracks) {
            Err(fault) if shelf.holds_bones() => return Err(fault),
            shelved => shelved.ok(),
        };
        let located =
            ids.iter().zip(&locators).filter(|(_, it)| *it >> 16 == shelf.value_type as u32);
        for (&id, &locator) in located {
            let track = shelved.as_ref().map(|shelved| {
                read_track(shelved.get(locator as usize & 0xFFFF)?, id, shelf, start)
            });
            match track {
                Some(Ok(keys)) => tracks.extend(keys),
                Some(Err(fault @ Fault::Inflated)) => return Err(fault),
                Some(Err(fault)) if shelf.holds_bones() => return Err(fault),
                _ => *unreadable += 1,
            }
        }
    }

    let stored_name = record.text(set::NAME)?;
    // Clips get renamed after export, and their sets do not.
    let name = stored_name.strip_prefix(clip).and_then(|rest| rest.strip_prefix('_'));
    Ok(TrackSet {
        name: name.or(stored_name.rsplit('_').next()).unwrap_or_default().to_owned(),
        stored_name: Some(stored_name),
        priority: record.get(set::PRIORITY),
        concurrent: record.get::<u16>(set::CONCURRENT) != 0,
        tracks,
    })
}

/// `None` for a track without keys.
fn read_track(
    record: Record<'_>,
    id: u32,
    shelf: Shelf,
    start: i32,
) -> Result<Option<Keys>, Fault> {
    let mut times = record.array::<i32>(track::TIMES, "I32_")?;
    times.iter_mut().for_each(|time| *time = time.saturating_sub(start));
    let values = record.list(track::VALUES, shelf.values)?;
    let damaged = |cause: &str| Err(Fault::Damaged(format!("track {id:08x} {cause}")));
    if values.len() != times.len() {
        return damaged(&format!("has {} times for {} values", times.len(), values.len()));
    }
    if !times.is_sorted() {
        return damaged("runs backwards in time");
    }
    let mut keys = Keys {
        version: values.version,
        flags: record.get(track::FLAGS),
        values: values.bytes().to_vec(),
        ..Keys::new(id, shelf.value_type, times, &[])
    };
    if shelf.value_type.width() > 0 && !keys.numbers().iter().all(|number| number.is_finite()) {
        return damaged("holds a number that is not finite");
    }
    if shelf.value_type == ValueType::Event {
        keys.values.clear();
        for event in values.iter() {
            let (name, argument) = (event.text(event::NAME)?, event.text(event::ARGUMENT)?);
            keys.events.push(Event { name, argument });
            let bare = event.draft().put(event::NAME, Ref::default());
            keys.values.extend(bare.put(event::ARGUMENT, Ref::default()).0);
        }
    }
    Ok((!keys.times.is_empty()).then_some(keys))
}

/// The number of every section that a set leads to.
pub(super) fn sections_of(record: Record<'_>) -> Vec<u32> {
    let mut sections = record.entries([set::NAME, set::IDS, set::LOCATORS]);
    for shelf in SHELVES {
        sections.extend(record.entries([shelf.field()]));
        for track in record.list(shelf.field(), shelf.tracks).iter().flat_map(|list| list.iter()) {
            sections.extend(track.entries([track::TIMES, track::VALUES]));
            if shelf.value_type == ValueType::Event
                && let Ok(events) = track.list(track::VALUES, event::KIND)
            {
                sections.extend(
                    events.iter().flat_map(|it| it.entries([event::NAME, event::ARGUMENT])),
                );
            }
        }
    }
    sections
}

/// The set's record, and its ids in the ascending order that the game searches them in. `more` are
/// tracks to write besides its own.
pub(super) fn write_set(
    set: &TrackSet,
    more: Option<&Keys>,
    clip: &str,
    clip_end: u32,
    file: &mut Writer<'_>,
) -> (Draft, Vec<u32>) {
    let name = set.stored_name.clone().unwrap_or_else(|| format!("{clip}_{}", set.name));
    let mut record = set::KIND
        .draft()
        .put(set::NAME, file.text(&name))
        .put(set::CONCURRENT, u16::from(set.concurrent))
        .put(set::PRIORITY, set.priority);
    let mut located = Vec::new();
    for shelf in SHELVES {
        let mut records = Vec::new();
        for keys in set.tracks.iter().chain(more).filter(|keys| keys.value_type == shelf.value_type)
        {
            located.push((keys.id, (shelf.value_type as u32) << 16 | records.len() as u32));
            records.push(write_track(keys, shelf, clip_end, file));
        }
        record = record.put(shelf.field(), file.list(shelf.tracks, records));
    }
    located.sort_unstable();
    let (ids, locators): (Vec<u32>, Vec<u32>) = located.into_iter().unzip();
    record = record.put(set::IDS, file.array("U32_", &ids));
    (record.put(set::LOCATORS, file.array("U32_", &locators)), ids)
}

fn write_track(keys: &Keys, shelf: Shelf, clip_end: u32, file: &mut Writer<'_>) -> Draft {
    let times = file.array("I32_", &keys.times);
    let mut values = keys.values.clone();
    let size = values.len() / keys.times.len();
    for (record, Event { name, argument }) in values.chunks_exact_mut(size).zip(&keys.events) {
        let named = Draft(record.to_vec()).put(event::NAME, file.text(name));
        record.copy_from_slice(&named.put(event::ARGUMENT, file.text(argument)).0);
    }
    (shelf.tracks.draft())
        .put(track::TIMES, times)
        .put(track::FLAGS, keys.flags)
        .put(track::CLIP_END, clip_end)
        .put(track::VALUES, file.section(shelf.values.tag, keys.version, keys.times.len(), values))
}

/// The track that tells the game a clip is over. Its numbers are those of every real file.
pub(super) fn end_event(clip_end: u32) -> Keys {
    let record = (event::KIND.draft())
        .put(12, [-1_i16; 3])
        .put(20, Mat4::IDENTITY.to_cols_array())
        .put(84, 4_u32);
    Keys {
        id: END_EVENT_IDS[0],
        value_type: ValueType::Event,
        version: event::KIND.versions[0].0,
        flags: 1,
        times: vec![clip_end as i32],
        values: record.0,
        events: vec![Event { name: "Evt_SeqEnd".into(), argument: String::new() }],
    }
}
