//! What a writer finds at its destination, and whether that still holds when it has finished.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Mutex, PoisonError, RwLock};

use bytes::Bytes;

use super::Destination;
use crate::files::{self, Resolver};
use crate::job::disk::Fingerprint;
use crate::job::locked;

/// What earlier inputs wrote, or removed, without it reaching a disk.
pub(crate) type Overlay = RwLock<BTreeMap<String, Option<Bytes>>>;

/// The paths that an export rests on, each with the file that was there on disk.
pub(crate) type Assumptions = HashMap<String, Option<Fingerprint>>;

/// A destination for the time of one export.
pub(crate) struct View<'a> {
    pub(in crate::job) destination: &'a Destination<'a>,
    overlay: &'a Overlay,
    assumptions: Mutex<Assumptions>,
    /// Looking for a name in any letter case lists its folder, and writers look for many.
    listings: Mutex<HashMap<String, Vec<String>>>,
}

impl<'a> View<'a> {
    pub(in crate::job) fn new(destination: &'a Destination<'a>, overlay: &'a Overlay) -> Self {
        Self { destination, overlay, assumptions: Mutex::default(), listings: Mutex::default() }
    }

    /// Notes that the export rests on `path` being as it is now.
    pub(in crate::job) fn assume(&self, path: &str) {
        let mut assumptions = locked(&self.assumptions);
        if !assumptions.contains_key(path) {
            assumptions.insert(path.to_owned(), self.destination.fingerprint(path));
        }
    }

    pub(in crate::job) fn into_assumptions(self) -> Assumptions {
        self.assumptions.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Resolver for View<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        self.assume(path);
        let pending =
            self.overlay.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned();
        pending.map_or_else(|| self.destination.files().read(path), Ok)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let list = || {
            let overlay = self.overlay.read().unwrap_or_else(PoisonError::into_inner);
            files::list_with_changes(self.destination.files(), folder, &overlay)
        };
        locked(&self.listings).entry(folder.to_owned()).or_insert_with(list).clone()
    }
}
