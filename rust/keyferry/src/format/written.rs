//! What a format returns from a write: files, and how each clip came out.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Budget, Diagnostic};
use crate::scene::Clip;

/// The result of a write, not yet on disk.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// Every file of the export, the main one first. Those that already hold these bytes are left
    /// alone.
    pub files: Vec<Output>,
    /// Files of our own earlier export that this one no longer needs.
    pub removed: Vec<String>,
    /// How each clip came out.
    pub clips: Vec<ClipReport>,
    /// Other people's work that goes from these files.
    pub(crate) displaced: Vec<Displaced>,
}

/// A file that must be copied before it changes, and the warning that is then due.
#[derive(Clone, Debug)]
pub(crate) struct Displaced {
    pub(crate) path: String,
    pub(crate) warning: Diagnostic,
}

/// One file to write.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// Relative to the output's root, separated by `/`.
    pub path: String,
    /// Its content in pieces, so that large buffers need not be copied together.
    pub chunks: Vec<Bytes>,
    /// The file it replaces, if any, holds nothing but our own earlier export, so no `.bak` is
    /// due.
    pub replaces_ours: bool,
}

impl Output {
    /// A file whose predecessor, if there is one, will be kept as `.bak`.
    pub fn new(path: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { path: path.into(), chunks: vec![bytes.into()], replaces_ours: false }
    }

    /// Its content in one piece.
    pub fn bytes(&self) -> Bytes {
        match self.chunks.as_slice() {
            [only] => only.clone(),
            chunks => chunks.concat().into(),
        }
    }
}

/// How one clip came out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClipReport {
    /// The clip's name.
    pub name: String,
    /// In seconds.
    pub duration: f64,
    /// Keys of all tracks of the source.
    pub keys_in: usize,
    /// Keys written, as the format counts them.
    pub keys_out: usize,
    /// In metres; 0 for a write that loses nothing.
    pub tolerance: f64,
    /// The farthest any vertex strays, in metres, measured by playing the written bytes. Never
    /// understated.
    pub max_error: f64,
    /// How much of the format's limits it takes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<Budget>,
    /// The largest error in each of equal stretches of the clip, in metres, for plotting.
    #[serde(skip)]
    pub error_curve: Vec<f32>,
}

impl ClipReport {
    /// The report of a clip written without loss.
    pub fn new(clip: &Clip) -> Self {
        let keys = clip.key_count();
        Self {
            name: clip.name.clone(),
            duration: clip.duration,
            keys_in: keys,
            keys_out: keys,
            max_error: clip.bake_error,
            ..Self::default()
        }
    }
}
