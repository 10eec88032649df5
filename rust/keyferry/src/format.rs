//! What a file format must do, and what it is given to do it with.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnostic::{Code, Diagnostics, Refused, codes};
use crate::files::{self, File, Resolver, UNREADABLE_FILE};
use crate::length::Length;
use crate::options::Options;
use crate::scene::{Clip, MaterialId, Property, Scene};
use crate::text::counted;

codes! {
    /// The job was stopped before it finished. Files already in place are whole, and the others are
    /// untouched.
    CANCELLED = Error "cancelled";

    /// The source holds something that the output format has no place for, such as an animated
    /// material or a camera. The rest is converted. The message says what was left out.
    NOT_CARRIED = Warning "not-carried";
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
}

/// The surroundings of one read or write.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The main file, relative to the root of `files`.
    pub path: &'a str,
    /// What the export is called: the input's stem.
    pub name: &'a str,
    /// The input's root when reading; when writing, what the output's root already holds.
    pub files: &'a dyn Resolver,
    /// The options of the whole job.
    pub options: &'a Options,
    /// The tolerance, if the user gave one.
    pub tolerance: Option<Length>,
    /// The name of the folder that holds the main file.
    pub(crate) folder_name: &'a str,
    /// Files that the user named in an option, by the path they typed. No root confines them.
    pub(crate) named_files: &'a dyn Resolver,
    pub(crate) cancelled: &'a AtomicBool,
}

impl<'a> Context<'a> {
    /// A context for `path` among `files`, with the default tolerance.
    pub fn new(path: &'a str, files: &'a dyn Resolver, options: &'a Options) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let folder_name = files::name_of(files::folder_of(path));
        Self {
            path,
            name: files::stem_of(path),
            files,
            options,
            tolerance: None,
            folder_name,
            named_files: files,
            cancelled: &NEVER,
        }
    }

    /// Reads a file relative to the main one, in whatever letter case it exists; `None` if it does
    /// not. A reference that leaves the root is refused.
    pub fn find(&self, reference: &str, log: &mut Diagnostics) -> Result<Option<File>, Refused> {
        files::find(self.files, files::folder_of(self.path), reference, log)
    }

    /// Stops the work if the job was cancelled. Long loops call it.
    pub fn checkpoint(&self, log: &mut Diagnostics) -> Result<(), Refused> {
        if self.cancelled.load(Ordering::Relaxed) {
            Err(log.refuse(CANCELLED.with("the job was cancelled")))
        } else {
            Ok(())
        }
    }

    /// Reads the file that the user gave as the value of `option`.
    pub(crate) fn named_file(
        &self,
        option: &str,
        path: &str,
        log: &mut Diagnostics,
    ) -> Result<Bytes, Refused> {
        let cause = match self.named_files.read(path) {
            Ok(Some(bytes)) => return Ok(bytes),
            Ok(None) => "there is no such file".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(log.refuse(
            UNREADABLE_FILE
                .with(format!("{path:?}, given as the option {option}, cannot be read: {cause}")),
        ))
    }

    /// The tolerance in metres, for a model whose diagonal is `diagonal` metres.
    pub(crate) fn tolerance_for(&self, diagonal: f64) -> f64 {
        self.tolerance.unwrap_or(Length::DEFAULT_TOLERANCE).metres(diagonal)
    }
}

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

/// A limit of a format, and how much of it is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// What is counted, in the plural: `bones`.
    pub name: String,
    /// How many there are.
    pub used: usize,
    /// How many there may be.
    pub limit: usize,
}

/// What only some game formats carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    Morphs,
    NormalMaps,
}

/// Warns of what no game format carries: channels that move no node, cameras, lights, points and
/// lines, and the finer points of materials. Each [`Feature`] is included unless the format
/// `handles` it.
pub(crate) fn report_not_carried(
    scene: &Scene,
    format: &str,
    handles: &[Feature],
    log: &mut Diagnostics,
) {
    let handles_morphs = handles.contains(&Feature::Morphs);
    for clip in &scene.clips {
        if let Some(first) = clip.other_channels.first() {
            let channels = counted(clip.other_channels.len(), "channel");
            let message = format!(
                "{:?} has {channels} that {format} cannot play, such as {first}",
                clip.name
            );
            log.push(
                NOT_CARRIED
                    .with(message)
                    .clip(&clip.name)
                    .help("only the motion and visibility of nodes is exported"),
            );
        }
        let morphs = clip
            .tracks
            .iter()
            .filter(|track| track.property == Property::Weights && !handles_morphs);
        for name in morphs.map(|track| scene.label(track.node)) {
            let message =
                format!("{format} cannot play the morph targets of {name:?} in {:?}", clip.name);
            log.push(
                NOT_CARRIED
                    .with(message)
                    .object(name)
                    .clip(&clip.name)
                    .help("the mesh keeps its rest shape"),
            );
        }
    }
    for id in scene.node_ids() {
        let primitives = scene[id].mesh.iter().flat_map(|&mesh| &scene[mesh].primitives);
        let lost =
            match primitives.into_iter().any(|p| p.triangles.is_empty() && !p.positions.is_empty())
            {
                true => "points and lines",
                false if scene[id].has_payload => "camera, light or extension data",
                false => continue,
            };
        let name = scene.label(id);
        log.push(
            NOT_CARRIED
                .with(format!("{format} has no place for the {lost} of {name:?}"))
                .object(name),
        );
    }
    let meshes = scene.nodes.iter().filter_map(|node| node.mesh);
    let shown: BTreeSet<MaterialId> =
        meshes.flat_map(|mesh| &scene[mesh].primitives).filter_map(|it| it.material).collect();
    for id in shown {
        let normal = scene[id]
            .normal_texture
            .filter(|_| !handles.contains(&Feature::NormalMaps))
            .map(|_| "normal map");
        let lost: Vec<&str> = normal.into_iter().chain(scene[id].unread.iter().copied()).collect();
        if !lost.is_empty() {
            let name = if scene[id].name.is_empty() {
                id.0.to_string()
            } else {
                format!("{:?}", scene[id].name)
            };
            let problem =
                NOT_CARRIED.with(format!("left out of the material {name}: {}", lost.join(", ")));
            log.push(problem.help("paint or bake what matters into its colour texture"));
        }
    }
}
