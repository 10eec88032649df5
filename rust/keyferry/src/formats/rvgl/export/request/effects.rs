//! Finds the node for each sound, spark and light, and checks its values.

use std::collections::BTreeSet;

use super::Request;
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::rvgl::codes::{BAD_SETTING, TRACK_NOTE};
use crate::formats::rvgl::effects::Effects;
use crate::formats::rvgl::options::Cue;
use crate::names::{did_you_mean, slug};
use crate::scene::{NodeId, Scene};
use crate::wording::decimal;

/// A [`Cue`] that has found its node.
#[derive(Clone, Debug)]
pub(crate) struct Effect {
    pub(crate) node: NodeId,
    pub(crate) time: f64,
    pub(crate) effects: Effects<String>,
}

/// The request's effects in order of time. Besides its nodes' cues there are those `given` as
/// options, and those `of_clip`.
pub(super) fn gather(
    request: &Request<'_>,
    given: &[Cue],
    of_clip: &[Cue],
    log: &mut Diagnostics,
) -> Vec<Effect> {
    let Request { scene, clip, .. } = *request;
    let nodes = || request.nodes.iter().copied();
    let moves = |node: &NodeId| clip.tracks.iter().any(|track| track.node == *node);
    let first_mover = nodes().find(moves).or(nodes().next());
    let held = nodes().flat_map(|node| {
        request.node_settings[node.0].settings.effects.iter().map(move |cue| (Some(node), cue))
    });

    let mut effects = Vec::new();
    let in_extras = held.chain(of_clip.iter().map(|cue| (first_mover, cue)));
    let in_extras = in_extras.map(|(holder, cue)| (holder, cue, Severity::Warning));
    let in_options = given.iter().map(|cue| (first_mover, cue, Severity::Error));
    for (holder, cue, severity) in in_extras.chain(in_options) {
        if cue.clip.as_ref().is_some_and(|name| *name != clip.name) {
            continue;
        }
        let node = match &cue.node {
            Some(name) => nodes().find(|&node| scene[node].name == *name),
            None => holder,
        };
        match node {
            Some(node) => effects.extend(checked(request, node, cue, severity, log)),
            None => log.extend(unknown_node(scene, cue).map(|problem| problem.severity(severity))),
        }
    }
    effects.sort_by(|a, b| a.time.total_cmp(&b.time));
    if request.import.is_none() {
        warn_of_those_never_started(scene, &effects, log);
    }
    effects
}

fn subject(cue: &Cue, node: &str) -> String {
    format!("the effect at {} s on {node:?}", decimal(cue.time, 3))
}

/// `None` if the node exists, and so belongs to another clip.
fn unknown_node(scene: &Scene, cue: &Cue) -> Option<Diagnostic> {
    let names = || scene.nodes.iter().map(|node| node.name.as_str());
    let wanted = cue.node.as_deref().unwrap_or_default();
    if names().any(|name| name == wanted) {
        return None;
    }
    let help = did_you_mean(wanted, names());
    let help = help.unwrap_or_else(|| "keyferry info lists the nodes".to_owned());
    let message = format!("{} names no node of the model", subject(cue, wanted));
    Some(BAD_SETTING.with(message).help(help))
}

/// `severity` is that of a mistake in the cue.
fn checked(
    request: &Request<'_>,
    node: NodeId,
    cue: &Cue,
    severity: Severity,
    log: &mut Diagnostics,
) -> Option<Effect> {
    let clip = request.clip;
    let name = request.scene.label(node);
    let subject = subject(cue, &name);
    // What a released track says is kept, whatever the manual allows.
    if let (Err(fault), None) = (cue.effects.check_ranges(), &request.import) {
        log.push(BAD_SETTING.with(format!("{subject}: {fault}")).severity(severity).object(name));
        return None;
    }
    if cue.effects.is_empty() {
        log.push(
            BAD_SETTING
                .with(format!("{subject} has no sound, spark or light"))
                .severity(severity)
                .object(name),
        );
        return None;
    }
    if !(0.0..=clip.duration * (1.0 + 1e-6) + 1e-4).contains(&cue.time) {
        let message = format!("{subject} lies outside {:?}, and is left out", clip.name);
        let problem = NOT_CARRIED.with(message).object(name).clip(&clip.name);
        log.push(problem.help("times count from the start of the clip"));
        return None;
    }

    let effects = cue.effects.renamed(|name| {
        let mut imported = request.import.iter().flat_map(|import| import.assets.values());
        if name.is_empty() || imported.any(|known| known == name) {
            name.clone()
        } else {
            sound_name(name)
        }
    });
    if effects != cue.effects
        && let Some(name) = effects.sound.as_ref().and_then(|sound| sound.name.as_ref())
    {
        let message = format!("{subject} plays its sound under the name {name:?}");
        log.push(TRACK_NOTE.with(message).clip(&clip.name));
    }
    Some(Effect { node, time: cue.time, effects })
}

fn warn_of_those_never_started(scene: &Scene, effects: &[Effect], log: &mut Diagnostics) {
    let nodes: BTreeSet<NodeId> = effects.iter().map(|effect| effect.node).collect();
    for node in nodes {
        let own = effects.iter().filter(|effect| effect.node == node).map(|effect| &effect.effects);
        for what in Effects::never_started(own) {
            let name = scene.label(node);
            let problem = BAD_SETTING.with(format!("{name:?} has a {what}, so it never starts"));
            let problem = problem.severity(Severity::Warning).object(name);
            log.push(problem.help("add that to its first entry"));
        }
    }
}

/// What a sound is called in the track, from its name or its path.
pub(crate) fn sound_name(given: &str) -> String {
    let name = crate::files::name_of(given);
    let name = if name.to_ascii_lowercase().ends_with(".wav") {
        crate::files::stem_of(name)
    } else {
        name
    };
    let is_safe = !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_safe { name.to_owned() } else { slug(name, 32) }
}
