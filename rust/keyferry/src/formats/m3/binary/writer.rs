//! A file being written, from nothing or from an existing one.
//!
//! References name entries of the index, and records that we know nothing about hold references
//! too. So an existing section keeps its number, its place and its bytes unless it is itself
//! changed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use bytemuck::Pod;

use super::container::{
    Draft, Entry, Fault, HEADER_SIZE, INDEX_OFFSET, Kind, Reader, Ref, SIGNATURE, packed,
};
use super::modl;

const PADDING: u8 = 0xAA;

/// Sections that hold no reference.
const PLAIN: [&str; 20] = [
    "CHAR", "U8__", "I16_", "U16_", "I32_", "U32_", "REAL", "FLAG", "COL", "VEC2", "VEC3", "VEC4",
    "QUAT", "IREF", "BNDS", "REGN", "BAT_", "MSEC", "MATM", "MD34",
];
/// Sections that only clips have, and whose references are known one by one.
const OF_CLIPS: [&str; 18] = [
    "SEQS", "STG_", "STC_", "STS_", "EVNT", "SDEV", "SD2V", "SD3V", "SD4Q", "SDCC", "SDR3", "SDU8",
    "SDS6", "SDU6", "SDS3", "SDU3", "SDFG", "SDMB",
];

#[derive(Clone, Default)]
struct Section<'a> {
    tag: u32,
    count: u32,
    version: u32,
    /// With its padding, if it was read.
    bytes: Cow<'a, [u8]>,
    /// Where it stays; `None` if it goes after all that stay.
    offset: Option<usize>,
}

impl Section<'_> {
    fn is_one_of(&self, tags: &[&str]) -> bool {
        tags.iter().any(|tag| packed(tag) == self.tag)
    }
}

pub(super) struct Writer<'a> {
    /// The start of the existing file, in which nothing moves.
    fixed: &'a [u8],
    /// By their number in the index.
    sections: Vec<Section<'a>>,
    /// The numbers that nothing refers to any more.
    free: BTreeSet<u32>,
    /// The number of the model's record.
    root: u32,
}

impl<'a> Writer<'a> {
    /// Its first two sections are kept for the header and the model's record.
    pub(super) fn new() -> Self {
        let mut writer = Self { fixed: &[], sections: Vec::new(), free: BTreeSet::new(), root: 1 };
        let header = [u32::from_le_bytes(*SIGNATURE), 0, 0, 1, writer.root, 0];
        writer.section("MD34", 11, 1, bytemuck::bytes_of(&header).to_vec());
        writer.list(modl::KIND, [modl::KIND.draft()]);
        writer
    }

    /// Goes on from `file`, whose sections end at byte `end`. Those before byte `fixed` stay where
    /// they are, and the others close up.
    pub(super) fn open(file: &'a [u8], end: usize, fixed: usize) -> Result<Self, Fault> {
        let reader = Reader::open(file)?;
        let mut starts: BTreeSet<usize> = reader.entries().map(|entry| entry[1] as usize).collect();
        starts.extend([end, file.len()]);
        let fixed = starts.range(fixed.min(end)..).next().copied().unwrap_or(end);
        let mut sections = Vec::new();
        for [tag, offset, count, version] in reader.entries() {
            // The size of an unknown record is unknown, so a section reaches up to the next one.
            let start = offset as usize;
            let next = starts.range(start + 1..).next().copied().filter(|_| count > 0);
            let bytes = file.get(start..next.unwrap_or(start)).ok_or_else(|| {
                Fault::Damaged(format!("section {} lies past the end of the file", sections.len()))
            })?;
            reader.header().spend(bytes.len())?;
            let offset = Some(start).filter(|&start| start < fixed);
            sections.push(Section { tag, count, version, bytes: bytes.into(), offset });
        }
        let has_header =
            |first: &Section<'_>| first.bytes.get(..HEADER_SIZE) == file.get(..HEADER_SIZE);
        if !sections.first().is_some_and(has_header) {
            return Err(Fault::Damaged("its index does not begin with its header".into()));
        }
        let [_, root, _] = reader.header().get::<Ref>(modl::IN_HEADER);
        Ok(Self { fixed: &file[..fixed], sections, free: BTreeSet::new(), root })
    }

    pub(super) fn list(&mut self, kind: Kind, records: impl IntoIterator<Item = Draft>) -> Ref {
        self.records(kind.tag, kind.versions[0].0, records)
    }

    pub(super) fn records(
        &mut self,
        tag: &str,
        version: u32,
        records: impl IntoIterator<Item = Draft>,
    ) -> Ref {
        let records: Vec<Vec<u8>> = records.into_iter().map(|record| record.0).collect();
        self.section(tag, version, records.len(), records.concat())
    }

    pub(super) fn array<T: Pod>(&mut self, tag: &str, values: &[T]) -> Ref {
        self.section(tag, 0, values.len(), bytemuck::cast_slice(values).to_vec())
    }

    pub(super) fn text(&mut self, text: &str) -> Ref {
        match text {
            "" => Ref::default(),
            _ => self.array("CHAR", format!("{}\0", text.replace('\0', " ")).as_bytes()),
        }
    }

    /// A new section, under the lowest number that is free.
    pub(super) fn section(&mut self, tag: &str, version: u32, count: usize, bytes: Vec<u8>) -> Ref {
        if count == 0 {
            return Ref::default();
        }
        let number = self.free.pop_first().unwrap_or_else(|| {
            self.sections.push(Section::default());
            self.sections.len() as u32 - 1
        });
        let (tag, count) = (packed(tag), count as u32);
        self.sections[number as usize] =
            Section { tag, count, version, bytes: bytes.into(), offset: None };
        [count, number, 0]
    }

    /// Gives the section that `old` names other records. It stays in place if they fit.
    pub(super) fn rewrite(
        &mut self,
        old: Ref,
        tag: &str,
        version: u32,
        records: Vec<Draft>,
    ) -> Ref {
        let [old_count, number, flags] = old;
        if old_count == 0 {
            return self.records(tag, version, records);
        }
        if records.is_empty() {
            self.discard(number);
            return Ref::default();
        }
        let section = &mut self.sections[number as usize];
        section.count = records.len() as u32;
        let bytes: Vec<u8> = records.into_iter().flat_map(|record| record.0).collect();
        if section.offset.is_some() && bytes.len() <= section.bytes.len() {
            section.bytes.to_mut()[..bytes.len()].copy_from_slice(&bytes);
        } else {
            (section.bytes, section.offset) = (bytes.into(), None);
        }
        [section.count, number, flags]
    }

    /// Overwrites the start of a section with a record of no greater size.
    pub(super) fn patch(&mut self, number: u32, record: &Draft) -> Result<(), Fault> {
        let section = self.sections.get_mut(number as usize);
        let start = section.and_then(|section| section.bytes.to_mut().get_mut(..record.0.len()));
        let overlap = || Fault::Damaged(format!("section {number} overlaps the next one"));
        start.ok_or_else(overlap)?.copy_from_slice(&record.0);
        Ok(())
    }

    pub(super) fn put_root(&mut self, root: &Draft) -> Result<(), Fault> {
        self.patch(self.root, root)
    }

    /// Frees the sections of these numbers, except those that some unknown record may share.
    pub(super) fn release(&mut self, numbers: impl IntoIterator<Item = u32>) {
        let numbers: BTreeSet<u32> = numbers.into_iter().collect();
        let referrers = self.referrers();
        for &number in &numbers {
            let mut sharers = referrers.get(&number).into_iter().flatten();
            let is_of_clips =
                self.sections.get(number as usize).is_some_and(|it| it.is_one_of(&OF_CLIPS));
            if is_of_clips || sharers.all(|(section, _)| numbers.contains(section)) {
                self.discard(number);
            }
        }
    }

    pub(super) fn discard(&mut self, number: u32) {
        if let Some(section) = self.sections.get_mut(number as usize)
            && ![0, self.root].contains(&number)
        {
            *section = Section::default();
            self.free.insert(number);
        }
    }

    /// For each section, every place that looks like a reference to it: a section, and a byte
    /// there.
    fn referrers(&self) -> BTreeMap<u32, Vec<(u32, usize)>> {
        let mut referrers: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for (section, number) in self.sections.iter().zip(0..) {
            if section.is_one_of(&PLAIN) || section.is_one_of(&OF_CLIPS) {
                continue;
            }
            for (word, pair) in section.bytes.windows(8).step_by(4).enumerate() {
                let [count, target]: [u32; 2] = bytemuck::pod_read_unaligned(pair);
                let held = self.sections.get(target as usize).map_or(0, |target| target.count);
                if count == held && count > 0 {
                    referrers.entry(target).or_default().push((number, 4 * word));
                }
            }
        }
        referrers
    }

    /// Gives the last sections the numbers that are free, so that the index has no gaps. That needs
    /// certainty, which there is where only one place in the file can be a section's reference.
    /// The file must hold no clips.
    pub(super) fn close_gaps(&mut self) {
        let referrers = self.referrers();
        let mut moves = Vec::new();
        for (&number, places) in referrers.iter().rev().filter(|(number, _)| **number > self.root) {
            if let (&[(referrer, at)], Some(&gap)) = (&places[..], self.free.first())
                && gap < number
            {
                let reference = &mut self.sections[referrer as usize].bytes.to_mut()[at + 4..][..4];
                reference.copy_from_slice(&gap.to_le_bytes());
                self.free.remove(&gap);
                moves.push((number, gap));
            }
        }
        for (number, gap) in moves {
            self.sections.swap(number as usize, gap as usize);
            self.free.insert(number);
        }
    }

    /// The model's record as it now stands.
    pub(super) fn root(&self, size: usize) -> Draft {
        Draft(self.sections[self.root as usize].bytes[..size].to_vec())
    }

    /// How many free numbers lie below one that is in use.
    pub(super) fn gaps(&mut self) -> usize {
        while self.free.remove(&(self.sections.len() as u32 - 1)) {
            self.sections.pop();
        }
        self.free.len()
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        self.gaps();
        let mut file = self.fixed.to_vec();
        let mut index: Vec<Entry> = Vec::new();
        for Section { tag, count, version, bytes, offset } in &self.sections {
            let offset = offset.unwrap_or_else(|| {
                let start = file.len();
                file.resize(start + bytes.len().next_multiple_of(16), PADDING);
                start
            });
            file[offset..][..bytes.len()].copy_from_slice(bytes);
            index.push([*tag, offset as u32, *count, *version]);
        }
        let place = [file.len() as u32, index.len() as u32];
        file[INDEX_OFFSET..][..size_of_val(&place)].copy_from_slice(bytemuck::bytes_of(&place));
        file.extend_from_slice(bytemuck::cast_slice(&index));
        file
    }
}
