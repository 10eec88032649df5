//! A scene as grooves and actors, merged into whatever the output already holds.
//!
//! [`request`] readies the scene, [`keys`] decides how each node will move, [`edit`] makes the
//! actors, [`merge`] makes the files and reads them back, and [`replay`] plays them against the
//! scene.

mod edit;
mod geometry;
mod keys;
mod materials;
mod merge;
mod models;
mod naming;
mod ownership;
mod pictures;
mod presets;
mod replay;
mod report;
mod request;
mod samples;
mod shown;
mod slots;
mod target;
mod tree;
mod wheel_slots;

use self::edit::Editor;
use self::merge::Merged;
use self::request::Request;
use self::samples::Aim;
use self::target::Target;
use super::options::WriteOptions;
use crate::diagnostic::{Code, Diagnostics, Refused};
use crate::export::allowance::TOLERANCE_WIDENED;
use crate::format::{Budget, Context, ExportInfo, Inventory, UNKNOWN_EXPORT, Written};
use crate::measure::TOLERANCE_EXCEEDED;
use crate::scene::Scene;

/// The shares of the allowance that are aimed at in turn. Fits are judged at samples and on boxes,
/// so the first may miss.
const FIRST_SHARE: f64 = 0.9;
const SECOND_SHARE: f64 = 0.3;

pub(super) fn write(
    scene: &Scene,
    options: &WriteOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let extras = request::extras(scene, log);
    let target = Target::load(&extras, options, cx, log)?;
    let request = Request::new(scene, extras, &target, options, cx, log)?;
    replay::refuse_blended_skins(&request, log)?;
    let mut best = Attempt::better_of_two(&request, &target, 0.0, cx);
    if best.outcome.is_err() && request.can_widen() {
        best = Attempt::better_of_two(&request, &target, request.widest, cx);
    }
    log.extend(best.findings);
    best.outcome
}

/// One try at the whole export, with all that it has to say.
struct Attempt {
    outcome: Result<Written, Refused>,
    findings: Diagnostics,
}

impl Attempt {
    /// No part aims below `floor` metres.
    fn better_of_two(request: &Request<'_>, target: &Target, floor: f64, cx: &Context<'_>) -> Self {
        let attempt = |share: f64| {
            let mut findings = Diagnostics::default();
            let outcome = fit_and_merge(request, target, Aim { share, floor }, cx, &mut findings);
            Self { outcome, findings }
        };
        let first = attempt(FIRST_SHARE);
        let misses_aim = floor == 0.0 && first.found(&TOLERANCE_WIDENED);
        if !first.found(&TOLERANCE_EXCEEDED) && !misses_aim {
            return first;
        }
        let second = attempt(SECOND_SHARE);
        let meets_aim = second.outcome.is_ok() && !second.found(&TOLERANCE_WIDENED);
        if meets_aim || first.outcome.is_err() { second } else { first }
    }

    fn found(&self, code: &Code) -> bool {
        self.findings.as_slice().iter().any(|found| found.code == code.name)
    }
}

fn fit_and_merge(
    request: &Request<'_>,
    target: &Target,
    aim: Aim,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let plan = keys::make(request, aim, cx, log)?;
    report::endings(request, &plan, log);
    let edit = Editor::new(request, target, log)?.apply(&plan, log);
    let merged = Merged::new(target, &edit, cx, log)?;
    let mut clips = replay::measure(request, &plan, &edit, &merged, log)?;
    log.stop_on_error()?;
    report::clocks(request, &plan, log);
    let budgets = merged.review(target, &edit, log);
    for clip in &mut clips {
        clip.budgets.clone_from(&budgets);
    }
    Ok(merged.outputs.finish(clips, log))
}

/// Taking an export out is exporting nothing under its name.
pub(super) fn remove(
    name: &str,
    clips: &[String],
    options: WriteOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let options = WriteOptions { act: options.act, game: options.game, ..WriteOptions::default() };
    let mut target = Target::load(&[], &options, cx, log)?;
    target.earlier = target.file.marker(name);
    let own = target.file.exports().into_iter().filter(|(owner, _)| *owner == name);
    let stays = |clip: &str| clips.iter().all(|chosen| chosen != clip);
    if !clips.is_empty() && own.flat_map(|(_, clips)| clips).any(stays) {
        let problem = UNKNOWN_EXPORT.with(format!("the clips of {name:?} can only go together"));
        return Err(log.refuse(problem.help("export it again without those that should go")));
    }
    let request = Request::new(&Scene::default(), Vec::new(), &target, &options, cx, log)?;
    let edit = Editor::new(&request, &target, log)?.apply(&keys::Plan::default(), log);
    let merged = Merged::new(&target, &edit, cx, log)?;
    Ok(merged.without_emptied_files(&target).finish(Vec::new(), log))
}

/// The exports in the file `cx.path`.
pub(super) fn inventory(
    options: &WriteOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Option<Inventory>, Refused> {
    // An archive or an ACT is read, but never written to.
    if Target::is_unfit(cx.path) {
        return Ok(None);
    }
    // Reading has said all that there is to say, unless the files are damaged.
    let mut findings = Diagnostics::default();
    let target =
        Target::load(&[], options, cx, &mut findings).inspect_err(|_| log.extend(findings))?;
    let budgets = target.contents(cx.files).budgets();
    let export = |(name, clips): (&str, Vec<&str>)| {
        let marker = target.file.marker(name);
        let own = [marker.pictures.len(), marker.materials.len(), marker.models.len()];
        let share = |(whole, used): (&Budget, usize)| Budget { used, ..whole.clone() };
        ExportInfo {
            name: name.to_owned(),
            clips: clips.into_iter().map(str::to_owned).collect(),
            budgets: budgets.iter().zip(own).map(share).collect(),
            ..ExportInfo::default()
        }
    };
    let exports = target.file.exports().into_iter().map(export).collect();
    Ok(Some(Inventory { exports, budgets, ..Inventory::default() }))
}
