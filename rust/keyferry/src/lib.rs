//! Converts animation between glTF and the formats of games that people still mod, and says how far
//! each result is from its source.
//!
//! Start at [`Job`], which converts, checks and compares files as the command line does. [`scene`]
//! is the model that every format reads into and writes from, and [`Format`] is how to add one.

#![forbid(unsafe_code)]

mod bake;
pub mod builder;
mod diagnostic;
mod edit;
mod export;
mod files;
mod format;
mod formats;
mod job;
mod length;
mod limits;
mod measure;
mod names;
mod options;
mod reduce;
mod render;
mod rig;
pub mod rules;
pub mod scene;
mod schedule;
mod text;
mod texture;
pub mod timeline;
pub mod tokens;
mod wording;

pub use bytes::Bytes;
pub use {glam, schemars};

pub use self::diagnostic::{Advice, Code, Diagnostic, Diagnostics, Location, Refused, Severity};
pub use self::files::{File, Resolver};
pub use self::format::{
    Budget, ClipReport, Context, Description, ExportInfo, Format, Inventory, Output, Written,
};
pub use self::job::{
    FileReport, Input, Job, NodeInfo, PreviewSettings, Progress, Registry, Report, SceneInfo,
    Settings, Status, Target, UsageError,
};
pub use self::length::{Length, ParseLengthError};
pub use self::options::Options;
pub use self::scene::Scene;

/// The codes that belong to no one format or job.
const SHARED_CODES: &[&[Code]] = &[
    builder::CODES,
    edit::CODES,
    export::allowance::CODES,
    export::losses::CODES,
    export::outputs::CODES,
    files::CODES,
    format::CODES,
    limits::CODES,
    measure::CODES,
    options::CODES,
    reduce::CODES,
    rig::CODES,
    rules::CODES,
    scene::mend::CODES,
    scene::validate::CODES,
    texture::CODES,
    timeline::CODES,
    tokens::CODES,
];
