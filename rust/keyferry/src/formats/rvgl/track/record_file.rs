//! Edits a track's object and trigger files. Records that are not ours stay byte for byte.

use std::collections::BTreeSet;

use super::mark::checksum;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Context, Output};
use crate::formats::rvgl::binary;
use crate::formats::rvgl::binary::records::{Placement, Records};

/// A `.fob` or `.tri` file, which need not exist yet.
pub(crate) struct RecordFile {
    pub(super) path: String,
    pub(crate) content: Records,
    /// As found; `None` if it was not.
    original: Option<Records>,
    /// Indices of the earlier export's records that nothing has asked for again.
    stale: Vec<usize>,
    wanted: Vec<Vec<u8>>,
}

impl RecordFile {
    /// Opens the track's file of this extension in `folder`, which is empty or ends in a slash.
    pub(crate) fn open(
        cx: &Context<'_>,
        folder: &str,
        extension: &str,
        size: usize,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let name = format!("{}.{extension}", super::name(cx));
        let file = super::find_winner(cx, folder, &name, log)?;
        let original = file
            .as_ref()
            .map(|file| binary::read(file, |bytes| Records::parse(bytes, size), log))
            .transpose()?;
        let path =
            file.map_or_else(|| super::path_of(cx, &format!("{folder}{name}")), |file| file.path);
        Ok(Self {
            path,
            content: original.clone().unwrap_or_default(),
            original,
            stale: Vec::new(),
            wanted: Vec::new(),
        })
    }

    pub(super) fn exists(&self) -> bool {
        self.original.is_some()
    }

    /// Gives up the records with these checksums.
    pub(super) fn release(&mut self, checksums: &BTreeSet<u32>) {
        let records = &self.content.records;
        self.stale = (0..records.len())
            .filter(|&index| checksums.contains(&checksum(&records[index])))
            .collect();
    }

    /// Asks for a record to be in the file.
    pub(super) fn want(&mut self, record: Vec<u8>) {
        self.wanted.push(record);
    }

    /// The records that will be in the file.
    pub(super) fn staying(&self) -> impl Iterator<Item = &Vec<u8>> {
        let kept = self
            .content
            .records
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.stale.contains(index));
        kept.map(|(_, record)| record).chain(&self.wanted)
    }

    /// The copies of a slot that somebody else placed.
    pub(super) fn placed(&self, slot: usize) -> Vec<Placement> {
        self.theirs(slot).map(|(_, placement)| placement).collect()
    }

    /// Lets `edit` change the first of those.
    pub(super) fn edit_placed(&mut self, slot: usize, edit: impl FnOnce(&mut Placement)) {
        let first = self.theirs(slot).next();
        if let Some((index, mut placement)) = first {
            edit(&mut placement);
            self.content.records[index] = placement.to_bytes();
        }
    }

    fn theirs(&self, slot: usize) -> impl Iterator<Item = (usize, Placement)> {
        let kept = self
            .content
            .records
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.stale.contains(index));
        kept.filter_map(move |(index, record)| {
            Some((index, Placement::parse(record).filter(|placed| placed.is_of(slot))?))
        })
    }

    /// The new file, unless there is neither one nor a need for one. `ours` are the checksums of
    /// all earlier exports.
    pub(super) fn finish(mut self, ours: &BTreeSet<u32>) -> Option<Output> {
        let records = &mut self.content.records;
        self.stale.retain(|&index| !self.wanted.contains(&records[index]));
        // A changed record takes its predecessor's place, so that the order stays.
        let mut places = self.stale.into_iter();
        for record in &self.wanted {
            if !records.contains(record) {
                match places.next() {
                    Some(place) => records[place].clone_from(record),
                    None => records.push(record.clone()),
                }
            }
        }
        places.rev().for_each(|place| _ = records.remove(place));
        let original = self.original.unwrap_or_default();
        let replaces_ours = !original.records.is_empty()
            && original.records.iter().all(|record| ours.contains(&checksum(record)));
        (self.content != original || !self.wanted.is_empty())
            .then(|| Output { replaces_ours, ..Output::new(self.path, self.content.to_bytes()) })
    }
}
