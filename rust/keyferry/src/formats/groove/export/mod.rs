//! A scene as grooves and actors, merged into whatever the output already holds.
//!
//! [`request`] readies the scene, [`keys`] decides how each node will move, [`edit`] makes the
//! actors, and [`replay`] reads the new files back and plays them against the scene.

mod edit;
mod geometry;
mod keys;
mod merge;
mod models;
mod naming;
mod presets;
mod replay;
mod report;
mod request;
mod samples;
mod slots;
mod tree;

use self::edit::Editor;
use self::merge::Target;
use self::request::Request;
use super::options::WriteOptions;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Context, Written};
use crate::scene::Scene;

/// The share of the tolerance that each attempt aims at. Fits are judged at samples and on boxes,
/// so the first may miss.
const ATTEMPTS: [f64; 2] = [0.9, 0.3];

pub(super) fn write(
    scene: &Scene,
    options: &WriteOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let extras = request::extras(scene, log);
    let target = Target::load(&extras, options, cx, log)?;
    let request = Request::new(scene, extras, &target, options, cx, log)?;
    let mut last = None;
    for share in ATTEMPTS {
        let mut findings = Diagnostics::default();
        let outcome = attempt(&request, &target, share, cx, &mut findings);
        let too_far =
            findings.as_slice().iter().any(|it| it.code == crate::measure::TOLERANCE_EXCEEDED.name);
        last = Some((outcome, findings));
        if !too_far {
            break;
        }
    }
    let (outcome, findings) = last.expect("there is at least one attempt");
    log.extend(findings);
    outcome
}

fn attempt(
    request: &Request<'_>,
    target: &Target,
    share: f64,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let plan = keys::make(request, share, cx, log)?;
    report::endings(request, &plan, log);
    let edit = Editor::new(request, target, log)?.apply(&plan, log);
    let files = target.files(&edit);
    let clips =
        replay::measure(request, &plan, &edit, &target.read_back(&files, &edit, log)?, log)?;
    log.stop_on_error()?;
    report::clocks(request, &plan, log);
    Ok(Written { files, clips, ..Written::default() })
}
