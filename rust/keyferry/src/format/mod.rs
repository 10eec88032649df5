//! What a file format must do, and what it is given to do it with.

mod context;
mod inventory;
mod memo;
mod written;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::context::Context;
pub use self::inventory::{ExportInfo, Inventory};
pub(crate) use self::memo::Memo;
pub(crate) use self::written::Displaced;
pub use self::written::{ClipReport, Output, Written};
pub use crate::diagnostic::Budget;
use crate::diagnostic::{Code, Diagnostics, Refused, codes};
use crate::scene::Scene;

codes! {
    /// The job was stopped before it finished. Files already in place are whole, and the others are
    /// untouched.
    CANCELLED = Error "cancelled";

    /// `keyferry remove` was given a name that no export in the destination has, or a format whose
    /// files hold one export each, and are simply deleted. `keyferry info` lists the exports.
    UNKNOWN_EXPORT = Error "unknown-export";
}

/// Reads and writes one file format. It touches no disk and knows no other format.
pub trait Format: Send + Sync {
    /// Its name, options and codes.
    fn describe(&self) -> Description;

    /// Whether a file of this name and content is in this format. Must be quick.
    fn sniff(&self, name: &str, bytes: &[u8]) -> bool;

    /// Reads the file `cx.path`, whose content is `bytes`. The caller validates the scene.
    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused>;

    /// Reports what the game would object to in a file, beyond what reading it reports.
    fn check(
        &self,
        _bytes: &Bytes,
        _cx: &Context<'_>,
        _log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        Ok(())
    }

    /// Makes the files for a valid scene, merged with those already in `cx.files`, and measures
    /// them.
    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused>;

    /// The exports that were merged into `cx.path` and the files around it, and the budgets of the
    /// whole. The main file may be missing. `None` for a format that does not merge.
    fn exports(
        &self,
        _cx: &Context<'_>,
        _log: &mut Diagnostics,
    ) -> Result<Option<Inventory>, Refused> {
        Ok(None)
    }

    /// The changes to `cx.files` that take out the export `name`, spelled as [`Format::exports`]
    /// gave it. If `clips` are given, only those of its clips go.
    fn remove(
        &self,
        name: &str,
        _clips: &[String],
        _cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let format = self.describe().name;
        Err(log.refuse(UNKNOWN_EXPORT.with(format!("{name:?} cannot be taken out of {format}"))))
    }
}

/// What hosts need to know about a format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Description {
    /// As given to `--to` and `--from`.
    pub name: String,
    /// As shown to people.
    pub title: String,
    /// Lower case, without the dot; the first is the one written.
    pub extensions: Vec<String>,
    /// For a format that lives in a folder: the name of the main file in it.
    pub main_file: Option<String>,
    /// The nearest folder of one of these names around a file is its root, instead of its own
    /// folder.
    /// A name such as `DATA/CARS` means a `DATA` through whose `CARS` the way to the file leads.
    pub root_folders: Vec<String>,
    /// Name endings, in lower case, of further files that [`Format::check`] takes unread and that
    /// converting a folder passes over.
    pub companions: Vec<String>,
    /// It cannot be written.
    pub read_only: bool,
    /// It cannot be read, so its exports are not measured.
    pub write_only: bool,
    /// The rule profile applied by default when writing.
    pub rules: Option<String>,
    /// JSON Schema of the options for reading; `null` for none.
    pub read_options: Value,
    /// JSON Schema of the options for writing; `null` for none.
    pub write_options: Value,
    /// The diagnostics that only this format gives.
    pub codes: Vec<Code>,
    /// Its game takes only `a-z`, `0-9`, `_`, `-` and `.` in the names of files and folders.
    #[serde(skip)]
    pub(crate) plain_names: bool,
    /// The only files above one of the `root_folders` that it may use, each as `../NAME`.
    #[serde(skip)]
    pub(crate) beside_root: &'static [&'static str],
    /// It holds a scene as it is, where a game's format makes an object of each clip.
    #[serde(skip)]
    pub(crate) keeps_scene: bool,
    /// Metres that its exports may stray by default, however small the model is.
    #[serde(skip)]
    pub(crate) least_aim: f64,
    /// Whether these options make an export add its clips to those of another model.
    #[serde(skip)]
    pub(crate) adds_clips: Option<fn(&crate::options::Options) -> bool>,
    /// Options that name one place in a merged output, so that several inputs cannot share them.
    #[serde(skip)]
    pub(crate) place_options: &'static [&'static str],
    /// Extensions of files that are named after their folder, and show it to be this format's even
    /// without a main file. That then reads as empty.
    #[serde(skip)]
    pub(crate) folder_signs: &'static [&'static str],
}
