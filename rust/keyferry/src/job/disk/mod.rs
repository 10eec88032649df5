//! The disk: confined reading, and writing that is all or nothing, even across a kill.
//!
//! An export is written under temporary names in its root, and then renamed into place. Its writer
//! holds a [`Lock`] on the main file, and the lock's file is also the journal from which the next
//! writer puts an interrupted export right. All these names begin alike, and none outlasts a job.

mod folder;
mod journal;
mod lock;
mod paths;
mod transaction;
mod workspace;

pub(super) use self::folder::{Fingerprint, Folder, is_plain};
pub(super) use self::lock::Lock;
pub(super) use self::paths::{name_of, read_file, real_path};
pub(super) use self::transaction::{FileChange, Transaction, unwritable};
pub(super) use self::workspace::Workspace;

/// How the names of locks and temporary files begin.
const TEMPORARY: &str = ".keyferry-";
