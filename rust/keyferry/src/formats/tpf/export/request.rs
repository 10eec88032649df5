//! What the user asked for, gathered from options and extras and checked once.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::tpf::codes::{BAD_SETTING, IDLE_START, UNKNOWN_NODE};
use crate::formats::tpf::events::{self, STATES, State};
use crate::formats::tpf::extras::{ClipExtras, EXTRAS, NodeExtras};
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::options::{Driver, PartKind, WriteOptions, parse_word};
use crate::names::did_you_mean;
use crate::options::BAD_OPTION;
use crate::scene::{Clip, NodeId, Scene};
use crate::schedule::JUMP_SECONDS;
use crate::wording::decimal;

#[derive(Clone)]
pub(super) struct Request {
    pub(super) nodes: Vec<NodeExtras>,
    /// For each node, the states in which it shows; empty for one that always does.
    pub(super) states: Vec<Vec<&'static State>>,
    /// For each node, what the user says it is in a vehicle.
    pub(super) parts: Vec<Option<PartKind>>,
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
                .map(|id| EXTRAS.load(&scene[id].extras, &scene.label(id), log))
                .collect(),
            states: vec![Vec::new(); scene.nodes.len()],
            events: scene.clips.iter().map(|clip| event(&clip.name)).collect(),
            parts: Vec::new(),
            drivers: BTreeMap::new(),
        };
        let labels: Vec<String> = scene.node_ids().map(|id| scene.label(id)).collect();
        request.gather_states(&labels, options, &mut faults, log);
        request.gather_parts(&labels, options, &mut faults);
        request.gather_drivers(scene, options, &mut faults, log);
        check_amounts(options, &mut faults);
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

    fn gather_states(
        &mut self,
        labels: &[String],
        options: &WriteOptions,
        faults: &mut Diagnostics,
        log: &mut Diagnostics,
    ) {
        let cases = STATES.each_ref().map(State::short_name);
        let mut mark = |node: usize, case: &str, log: &mut Diagnostics| match State::named(case) {
            Some(state) if self.states[node].contains(&state) => {}
            Some(state) => self.states[node].push(state),
            None => {
                let message = format!("{:?} has the unknown position case {case:?}", labels[node]);
                let help = did_you_mean(case, cases)
                    .unwrap_or_else(|| format!("the cases are {}", cases.join(", ")));
                log.push(BAD_SETTING.with(message).object(&labels[node]).help(help));
            }
        };
        for (node, stored) in self.nodes.iter().enumerate() {
            for case in stored.position.split(',').map(str::trim).filter(|case| !case.is_empty()) {
                mark(node, case, log);
            }
        }
        for (node, case) in named_nodes(&options.positions, labels, "position case", "CASE", faults)
        {
            mark(node, case, faults);
        }
        self.pass_states_to_far_levels(labels);
    }

    fn gather_parts(
        &mut self,
        labels: &[String],
        options: &WriteOptions,
        faults: &mut Diagnostics,
    ) {
        self.parts = self.nodes.iter().map(|node| node.part).collect();
        for (node, word) in named_nodes(&options.parts, labels, "kind of part", "KIND", faults) {
            self.parts[node] = parse_word(word);
            if self.parts[node].is_none() {
                let message =
                    format!("{:?} is given the unknown kind of part {word:?}", labels[node]);
                let kinds = PartKind::NAMES;
                let help = did_you_mean(word, kinds)
                    .unwrap_or_else(|| format!("the kinds are {}", kinds.join(", ")));
                faults.push(BAD_SETTING.with(message).object(&labels[node]).help(help));
            }
        }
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

    fn gather_drivers(
        &mut self,
        scene: &Scene,
        options: &WriteOptions,
        faults: &mut Diagnostics,
        log: &mut Diagnostics,
    ) {
        for (clip, event) in scene.clips.iter().zip(&self.events) {
            let stored: ClipExtras = EXTRAS.load(&clip.extras, &clip.name, log);
            if let Some(driver) = stored.driver {
                self.drivers.insert(event.clone(), driver);
            }
        }
        for given in &options.drivers {
            let (event, how) = given.rsplit_once(':').unwrap_or((given, "time"));
            let Some(driver) = parse_word(how) else {
                let problem = BAD_OPTION.with(format!("{event:?} cannot be driven by {how:?}"));
                let help = "after EVENT: write time, distance, speed, flight, time_of_day or none";
                faults.push(problem.help(help));
                continue;
            };
            if !self.events.iter().any(|known| known == event) {
                let problem = BAD_OPTION
                    .with(format!("a driver is given for {event:?}, which is no clip's event"));
                let help = did_you_mean(event, self.events.iter().map(String::as_str));
                faults.push(problem.help(help.unwrap_or("name a clip".to_owned())));
            }
            self.drivers.insert(event.to_owned(), driver);
        }
    }

    /// Makes room for the nodes that an export has added, of which nothing is asked.
    pub(super) fn extend_to(&mut self, scene: &Scene) {
        self.nodes.resize(scene.nodes.len(), NodeExtras::default());
        self.states.resize(scene.nodes.len(), Vec::new());
        self.parts.resize(scene.nodes.len(), Some(PartKind::None));
    }

    /// Whether the node came from an import, and so has a place in a model already.
    pub(super) fn is_imported(&self, node: NodeId) -> bool {
        self.nodes[node.0].index.is_some()
    }
}

/// The nodes that the items `NODE:WORD` of an option name, each with the word.
fn named_nodes<'a>(
    items: &'a [String],
    labels: &[String],
    what: &str,
    placeholder: &str,
    faults: &mut Diagnostics,
) -> Vec<(usize, &'a str)> {
    let mut named = Vec::new();
    for item in items {
        let (name, word) = item.rsplit_once(':').unwrap_or((item, ""));
        if !labels.iter().any(|label| label == name) {
            let problem =
                UNKNOWN_NODE.with(format!("a {what} is given for {name:?}, which is no node"));
            let help = did_you_mean(name, labels.iter().map(String::as_str));
            faults.push(problem.help(help.unwrap_or_else(|| format!("write NODE:{placeholder}"))));
        }
        let namesakes = (0..labels.len()).filter(|&node| labels[node] == name);
        named.extend(namesakes.map(|node| (node, word.trim())));
    }
    named
}

fn check_amounts(options: &WriteOptions, faults: &mut Diagnostics) {
    let amounts = [
        (options.top_speed, "top_speed", "km/h"),
        (options.power, "power", "kW"),
        (options.tractive_effort, "tractive_effort", "kN"),
        (options.weight, "weight", "tonnes"),
    ];
    for (amount, option, unit) in amounts {
        if amount.is_some_and(|amount| !(0.001..1e6).contains(&amount)) {
            let problem = BAD_OPTION.with(format!(
                "the {} must be above 0 and below a million",
                option.replace('_', " ")
            ));
            faults.push(problem.advise(format!("give it in {unit}"), option, "NUMBER"));
        }
    }
    if let (Some(from), Some(to @ 1..)) = (options.year_from, options.year_to)
        && to < from
    {
        let problem = BAD_OPTION.with(format!("the last year, {to}, is before the first, {from}"));
        faults.push(problem.advise("keep the vehicle for ever", "year_to", 0));
    }
}
