//! A scene as grooves and actors, merged into whatever the output already holds.
//!
//! [`source`] readies the scene, [`plan`] decides how each node will move, [`edit`] makes the
//! actors, and [`verify`] reads the new files back and plays them against the scene.

mod edit;
mod mesh;
mod models;
mod naming;
mod plan;
mod presets;
mod report;
mod sampler;
mod slots;
mod source;
mod target;
mod tree;
mod verify;

use self::edit::Editor;
use self::source::Source;
use self::target::Target;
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
    let hints = source::hints(scene, log);
    let target = Target::load(&hints, options, cx, log)?;
    let source = Source::new(scene, hints, &target, options, cx, log)?;
    let mut last = None;
    for share in ATTEMPTS {
        let mut findings = Diagnostics::default();
        let outcome = attempt(&source, &target, share, cx, &mut findings);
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
    source: &Source<'_>,
    target: &Target,
    share: f64,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let plan = plan::make(source, share, cx, log)?;
    report::endings(source, &plan, log);
    let edit = Editor::new(source, target, log)?.apply(&plan, log);
    let files = target.files(&edit);
    let clips = verify::measure(source, &plan, &edit, &target.read_back(&files, &edit, log)?, log)?;
    log.stop_on_error()?;
    report::clocks(source, &plan, log);
    Ok(Written { files, clips, ..Written::default() })
}
