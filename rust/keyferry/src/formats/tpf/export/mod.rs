//! From a scene to a model: either a whole new one, or clips added to the text of an existing one.
//!
//! Both ways first get a [`Model`] to put the motion on, and match the scene's nodes to its parts.
//! [`animation`] then fits the keys, and [`replay`] measures them again once the written files are
//! read back.

mod animation;
mod claims;
mod driver;
mod earlier;
mod edit;
mod entries;
mod files;
mod geometry;
mod keys;
mod mark;
mod materials;
mod merge;
mod metadata;
mod new;
mod nodes;
mod numbering;
mod offset;
mod paths;
mod pictures;
pub(super) mod removal;
mod replay;
mod request;
mod rest;
mod script;
mod skins;
mod stale;
mod tree;
mod vehicle;

use self::files::NewFiles;
use self::request::Request;
use super::check;
use super::codes::NOT_EDITABLE;
use super::events::Carrier;
use super::lua::Value;
use super::mesh::Meshes;
use super::model::{Entry, Model};
use super::options::{Mode, WriteOptions};
use super::playback::Shapes;
use super::resources::Resources;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::losses::{Carried, Feature};
use crate::files::{File, find};
use crate::format::{Context, Written};
use crate::scene::axes::Axes;
use crate::scene::{Scene, Wrap};

/// What only some kinds of material carry is reported where the kind is chosen.
const CARRIED: Carried<'_> = Carried {
    format: super::TITLE,
    features: &[
        Feature::Visibility,
        Feature::Unlit,
        Feature::DoubleSided,
        Feature::AlphaMask,
        Feature::AlphaBlend,
        Feature::ColorMaps,
        Feature::NormalMaps,
        Feature::Shine,
        Feature::MetalRoughnessMaps,
        Feature::OcclusionMaps,
        Feature::Emission,
        Feature::EmissionMaps,
        Feature::Wrap(Wrap::Repeat),
        Feature::Wrap(Wrap::Clamp),
    ],
};

/// What every step of an export goes by.
struct Export<'a> {
    scene: &'a Scene,
    options: &'a WriteOptions,
    request: &'a Request,
    /// The kind of vehicle, where the user or a whole vehicle has settled it.
    carrier: Option<Carrier>,
    /// From the game's axes to glTF's.
    axes: Axes,
    cx: &'a Context<'a>,
}

pub(super) fn write(
    scene: &Scene,
    options: &WriteOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let export = Export {
        scene,
        options,
        request: &Request::of(scene, options, cx, log)?,
        carrier: options.carrier,
        axes: options.front.axes(),
        cx,
    };
    let existing = find(cx.files, "", cx.path, log)?.filter(|file| !file.bytes.is_empty());
    let is_ours = existing.as_ref().is_some_and(|file| mark::is_export_of(cx.name, &file.bytes));
    match (options.mode, existing) {
        (Mode::Add, None) => {
            let problem =
                NOT_EDITABLE.with(format!("there is no model {:?} to add the clips to", cx.path));
            let problem = problem.help("export to a model that exists");
            Err(log.refuse(problem.advise("write a new one", "mode", "auto")))
        }
        (Mode::Add, Some(file)) => merge::write(&export, &file, log),
        (Mode::Auto, Some(file)) if !is_ours => merge::write(&export, &file, log),
        (Mode::Auto, earlier) => new::write(&export, earlier.as_ref(), log),
        (Mode::Replace, _) => new::write(&export, None, log),
    }
}

/// Reads a model. Only errors are reported; [`review`] finds the rest.
fn load(file: &File, cx: &Context<'_>, log: &mut Diagnostics) -> Result<Model, Refused> {
    let resources = Resources::new(cx);
    only_errors(log, |log| Model::read(resources.evaluate(file, log)?, &resources, log))
}

/// Whether an entry plays a file that an export of the input `cx.name` wrote.
fn has_made(entry: &Entry, cx: &Context<'_>) -> bool {
    maker_of(entry, cx).is_some_and(|input| input == cx.name)
}

/// The input whose export wrote the file that an entry plays.
fn maker_of(entry: &Entry, cx: &Context<'_>) -> Option<String> {
    mark::input_of(&Resources::new(cx).peek(entry.file.as_ref()?)?.bytes)
}

/// The geometry of each level of detail. `axes` lead from the game's.
fn shapes(
    model: &Model,
    axes: Axes,
    shell: f64,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Shapes>, Refused> {
    let resources = Resources::new(cx);
    let mut meshes = Meshes::new(axes);
    only_errors(log, |log| {
        let of_lod = |lod| Shapes::of(lod, &mut meshes, &resources, &axes, shell, log);
        model.lods.iter().map(of_lod).collect()
    })
}

/// Reads back the written model, and warns of what the checker finds in it beyond the `known`.
fn review(
    new_files: &NewFiles<'_>,
    known: &[Diagnostic],
    log: &mut Diagnostics,
) -> Result<Model, Refused> {
    let cx = new_files.context();
    let resources = Resources::new(&cx);
    let mut found = Diagnostics::default();
    let document = resources.evaluate(&new_files.model(), &mut found);
    let model = document.and_then(|document| Model::read(document, &resources, &mut found));
    let Ok(model) = model else {
        log.extend(found);
        return model;
    };
    check::model(&model, &resources, &mut found);
    for problem in found {
        if !known.iter().chain(log.as_slice()).any(|other| other.message == problem.message) {
            let severity = problem.severity.min(Severity::Warning);
            log.push(problem.severity(severity));
        }
    }
    Ok(model)
}

/// Runs `work`, and passes on only the errors that it reports.
fn only_errors<T>(log: &mut Diagnostics, work: impl FnOnce(&mut Diagnostics) -> T) -> T {
    let mut all = Diagnostics::default();
    let result = work(&mut all);
    log.extend(all.into_iter().filter(|problem| problem.severity == Severity::Error));
    result
}

/// The table in the Lua text that an import left in extras. It is as untrusted as any file.
fn kept_table(
    text: &str,
    owner: &str,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Value, Refused> {
    let file =
        File { path: format!("the custom properties of {owner}"), bytes: text.to_owned().into() };
    Ok(Resources::new(cx).evaluate(&file, log)?.value)
}
