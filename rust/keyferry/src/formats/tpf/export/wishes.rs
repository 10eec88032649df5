//! What the user asked for, gathered from options and extras and checked once.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::tpf::codes::{BAD_SETTING, IDLE_START, UNKNOWN_NODE};
use crate::formats::tpf::events::{self, STATES, State};
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::settings::{self, ClipSettings, Driver, NodeSettings, WriteOptions};
use crate::names::nearest;
use crate::options::BAD_OPTION;
use crate::scene::{Clip, NodeId, Scene};
use crate::schedule::JUMP_SECONDS;
use crate::wording::decimal;

pub(super) struct Wishes {
    pub(super) nodes: Vec<NodeSettings>,
    /// For each node, the states in which it shows; empty for one that always does.
    pub(super) states: Vec<Vec<&'static State>>,
    /// For each clip.
    pub(super) events: Vec<String>,
    /// By event, where the user chose one.
    pub(super) drivers: BTreeMap<String, Driver>,
}

impl Wishes {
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
        let mut wishes = Self {
            nodes: scene
                .node_ids()
                .map(|id| settings::read(&scene[id].extras, &scene.label(id), &mut faults))
                .collect(),
            states: vec![Vec::new(); scene.nodes.len()],
            events: scene.clips.iter().map(|clip| event(&clip.name)).collect(),
            drivers: BTreeMap::new(),
        };
        wishes.gather_states(scene, options, &mut faults);
        wishes.gather_drivers(scene, options, &mut faults);
        if options.top_speed.is_some_and(|speed| !(0.001..1e6).contains(&speed)) {
            faults.push(BAD_OPTION.with("the option top_speed must be a speed above 0, in km/h"));
        }
        wishes.report_idle_starts(scene, log);
        log.refuse_all(faults).map(|()| wishes)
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
        let mut marks: Vec<(usize, &str)> = Vec::new();
        for (node, settings) in self.nodes.iter().enumerate() {
            marks.extend(
                settings
                    .position
                    .split(',')
                    .map(str::trim)
                    .filter(|case| !case.is_empty())
                    .map(|case| (node, case)),
            );
        }
        for wish in &options.positions {
            let (name, case) = wish.rsplit_once(':').unwrap_or((wish, ""));
            let before = marks.len();
            marks.extend(
                (0..labels.len())
                    .filter(|&node| labels[node] == name)
                    .map(|node| (node, case.trim())),
            );
            if marks.len() == before {
                let problem = UNKNOWN_NODE
                    .with(format!("the option positions names {name:?}, which is no node"));
                faults.push(problem.help(suggestion(
                    name,
                    labels.iter().map(String::as_str),
                    "write NODE:CASE",
                )));
            }
        }
        for (node, case) in marks {
            match State::named(case) {
                Some(state) if !self.states[node].contains(&state) => self.states[node].push(state),
                Some(_) => {}
                None => {
                    let cases = || STATES.iter().map(State::short_name);
                    let all = format!("the cases are {}", cases().collect::<Vec<_>>().join(", "));
                    let problem = BAD_SETTING
                        .with(format!("{:?} has the unknown position case {case:?}", labels[node]));
                    faults.push(problem.object(&labels[node]).help(suggestion(
                        case,
                        cases(),
                        &all,
                    )));
                }
            }
        }
        // `lamp_lod1` shows when `lamp` does. An imported node already says for itself.
        let marked: BTreeMap<&str, Vec<&State>> = (0..labels.len())
            .filter(|&node| {
                !self.states[node].is_empty() && split_lod(&labels[node]).1.unwrap_or(0) == 0
            })
            .map(|node| (split_lod(&labels[node]).0, self.states[node].clone()))
            .collect();
        for (node, label) in
            labels.iter().enumerate().filter(|(node, _)| self.nodes[*node].index.is_none())
        {
            if let ((name, Some(1..)), true) = (split_lod(label), self.states[node].is_empty()) {
                self.states[node] = marked.get(name).cloned().unwrap_or_default();
            }
        }
    }

    fn gather_drivers(&mut self, scene: &Scene, options: &WriteOptions, faults: &mut Diagnostics) {
        for (clip, event) in scene.clips.iter().zip(&self.events) {
            let settings: ClipSettings = settings::read(&clip.extras, &clip.name, faults);
            self.drivers.extend(settings.driver.map(|driver| (event.clone(), driver)));
        }
        for wish in &options.drivers {
            let (event, how) = wish.rsplit_once(':').unwrap_or((wish, "time"));
            let Ok(driver) = serde_json::from_value(how.trim().to_lowercase().into()) else {
                let problem = BAD_OPTION
                    .with(format!("the option drivers cannot drive {event:?} by {how:?}"));
                faults.push(
                    problem.help("write EVENT:time, EVENT:distance, EVENT:speed or EVENT:none"),
                );
                continue;
            };
            if !self.events.iter().any(|known| known == event) {
                let problem = BAD_OPTION
                    .with(format!("the option drivers names {event:?}, which is no clip's event"));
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
