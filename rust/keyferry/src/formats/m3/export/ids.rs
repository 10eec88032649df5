//! Animation ids, which differ throughout a file.

use std::collections::HashSet;

use crate::formats::m3::extras::Id;
use crate::formats::m3::model::{BOUNDS_ID, END_EVENT_IDS};

/// The ids that are taken.
pub(super) struct Ids(HashSet<u32>);

impl Default for Ids {
    fn default() -> Self {
        Self(END_EVENT_IDS.into_iter().chain([BOUNDS_ID]).chain(NO_ID).collect())
    }
}

/// What files hold where a value cannot be animated.
pub(super) const NO_ID: [u32; 2] = [0, u32::MAX];

impl Ids {
    /// The id that an import remembers, unless it is taken: a copy carries its original's.
    pub(super) fn claim(&mut self, Id(id): Id) -> Option<u32> {
        self.0.insert(id).then_some(id)
    }

    /// An id that follows from a name such as `Hips.rotation`, so that a model and an .m3a written
    /// apart agree on it.
    pub(super) fn make(&mut self, name: &str) -> u32 {
        let mut id = crc32fast::hash(name.as_bytes()) & 0x7FFF_FFFF;
        while !self.0.insert(id) {
            id += 1;
        }
        id
    }
}
