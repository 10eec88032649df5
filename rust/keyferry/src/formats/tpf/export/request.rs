//! What the user asked for, gathered from options and extras and checked once.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::tpf::codes::{BAD_SETTING, IDLE_START, UNKNOWN_NODE};
use crate::formats::tpf::events::{self, STATES, State};
use crate::formats::tpf::extras::{self, ClipExtras, NodeExtras};
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::options::{Driver, WriteOptions};
use crate::names::nearest;
use crate::options::BAD_OPTION;
use crate::scene::{Clip, NodeId, Scene};
use crate::schedule::JUMP_SECONDS;
use crate::wording::decimal;

pub(super) struct Request {
    pub(super) nodes: Vec<NodeExtras>,
    /// For each node, the states in which it shows; empty for one that always does.
    pub(super) states: Vec<Vec<&'static State>>,
    /// For each clip.
    pub(super) events: Vec<String>,
    /// By event, where the user chose one.
    pub(super) drivers: BTreeMap<String, Driver>,
}

impl Request {
    pub(super) fn of(
        scene: &Scene,
        options: &WriteOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut faults = Diagnostics::default();
        let event = |name| {
            Some(events::of_clip(name))
                .filter(|event| !event.is_empty())
                .unwrap_or(cx.name)
                .to_owned()
        };
        let mut request = Self {
            nodes: scene
                .node_ids()
                .map(|id| extras::load(&scene[id].extras, &scene.label(id), &mut faults))
                .collect(),
            states: vec![Vec::new(); scene.nodes.len()],
            events: scene.clips.iter().map(|clip| event(&clip.name)).collect(),
            drivers: BTreeMap::new(),
        };
        request.gather_states(scene, options, &mut faults);
        request.gather_drivers(scene, options, &mut faults);
        if options.top_speed.is_some_and(|speed| !(0.001..1e6).contains(&speed)) {
            faults.push(BAD_OPTION.with("the top speed must be above 0").advise(
                "give it in km/h",
                "top_speed",
                "SPEED",
            ));
        }
        request.report_idle_starts(scene, log);
        log.refuse_all(faults).map(|()| request)
    }

    /// One clip of an event may wait for another, but not all of them.
    fn report_idle_starts(&self, scene: &Scene, log: &mut Diagnostics) {
        let first_key = |clip: &Clip| {
            let changing = clip.tracks.iter().filter(|track| !track.is_constant());
            changing.map(|track| f64::from(track.times[0])).reduce(f64::min)
        };
        let mut starts = BTreeMap::<&String, f64>::new();
        for (event, time) in self
            .events
            .iter()
            .zip(&scene.clips)
            .filter_map(|(event, clip)| Some((event, first_key(clip)?)))
        {
            starts.entry(event).and_modify(|start| *start = start.min(time)).or_insert(time);
        }
        for (event, start) in starts.into_iter().filter(|(_, start)| *start > JUMP_SECONDS) {
            let problem = IDLE_START.with(format!(
                "{event:?} stands still for {} s before its first key",
                decimal(start, 3)
            ));
            log.push(
                problem
                    .clip(event)
                    .time(start)
                    .help("unless that wait is meant, move its keys so that they begin at time 0"),
            );
        }
    }

    fn gather_states(&mut self, scene: &Scene, options: &WriteOptions, faults: &mut Diagnostics) {
        let labels: Vec<String> = scene.node_ids().map(|id| scene.label(id)).collect();
        for (node, case) in marked_cases(&self.nodes, &labels, options, faults) {
            let Some(state) = State::named(case) else {
                let cases = STATES.each_ref().map(State::short_name);
                let all = format!("the cases are {}", cases.join(", "));
                let problem = BAD_SETTING
                    .with(format!("{:?} has the unknown position case {case:?}", labels[node]));
                faults.push(problem.object(&labels[node]).help(suggestion(case, cases, &all)));
                continue;
            };
            if !self.states[node].contains(&state) {
                self.states[node].push(state);
            }
        }
        self.pass_states_to_far_levels(&labels);
    }

    /// `lamp_lod1` shows when `lamp` does. An imported node already says for itself.
    fn pass_states_to_far_levels(&mut self, labels: &[String]) {
        let mut nearest = BTreeMap::new();
        for (label, states) in labels.iter().zip(&self.states) {
            if let (name, None | Some(0)) = split_lod(label)
                && !states.is_empty()
            {
                nearest.insert(name, states.clone());
            }
        }
        for (node, label) in labels.iter().enumerate() {
            let is_unmarked = self.states[node].is_empty() && self.nodes[node].index.is_none();
            if let (name, Some(1..)) = split_lod(label)
                && is_unmarked
            {
                self.states[node] = nearest.get(name).cloned().unwrap_or_default();
            }
        }
    }

    fn gather_drivers(&mut self, scene: &Scene, options: &WriteOptions, faults: &mut Diagnostics) {
        for (clip, event) in scene.clips.iter().zip(&self.events) {
            let stored: ClipExtras = extras::load(&clip.extras, &clip.name, faults);
            self.drivers.extend(stored.driver.map(|driver| (event.clone(), driver)));
        }
        for given in &options.drivers {
            let (event, how) = given.rsplit_once(':').unwrap_or((given, "time"));
            let Ok(driver) = serde_json::from_value(how.trim().to_lowercase().into()) else {
                let problem = BAD_OPTION.with(format!("{event:?} cannot be driven by {how:?}"));
                faults.push(
                    problem.help("write EVENT:time, EVENT:distance, EVENT:speed or EVENT:none"),
                );
                continue;
            };
            if !self.events.iter().any(|known| known == event) {
                let problem = BAD_OPTION
                    .with(format!("a driver is given for {event:?}, which is no clip's event"));
                faults.push(problem.help(suggestion(
                    event,
                    self.events.iter().map(String::as_str),
                    "name a clip",
                )));
            }
            self.drivers.insert(event.to_owned(), driver);
        }
    }

    /// Whether the node came from an import, and so has a place in a model already.
    pub(super) fn is_imported(&self, node: NodeId) -> bool {
        self.nodes[node.0].index.is_some()
    }
}

/// Help that offers the nearest of `known`, or says `otherwise`.
pub(super) fn suggestion<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    nearest(typed, known)
        .map_or_else(|| otherwise.to_owned(), |near| format!("did you mean {near:?}?"))
}

/// Each node's position cases as the user spelled them, in extras and in the option.
fn marked_cases<'a>(
    nodes: &'a [NodeExtras],
    labels: &[String],
    options: &'a WriteOptions,
    faults: &mut Diagnostics,
) -> Vec<(usize, &'a str)> {
    let mut marks = Vec::new();
    for (node, stored) in nodes.iter().enumerate() {
        let cases = stored.position.split(',').map(str::trim).filter(|case| !case.is_empty());
        marks.extend(cases.map(|case| (node, case)));
    }
    for given in &options.positions {
        let (name, case) = given.rsplit_once(':').unwrap_or((given, ""));
        if !labels.iter().any(|label| label == name) {
            let problem = UNKNOWN_NODE
                .with(format!("a position case is given for {name:?}, which is no node"));
            let known = labels.iter().map(String::as_str);
            faults.push(problem.help(suggestion(name, known, "write NODE:CASE")));
        }
        let namesakes = (0..labels.len()).filter(|&node| labels[node] == name);
        marks.extend(namesakes.map(|node| (node, case.trim())));
    }
    marks
}
