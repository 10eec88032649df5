//! Whether anything fires the model's events.

use std::collections::BTreeMap;

use super::{Checker, carrier_of, warning};
use crate::files::File;
use crate::formats::tpf::codes::{LOD_NOT_ANIMATED, TRANSFORMATOR, UNKNOWN_EVENT};
use crate::formats::tpf::events::{self, Carrier, STOCK, Stock};
use crate::formats::tpf::lua::{Document, Value, quote};
use crate::formats::tpf::model::Model;
use crate::formats::tpf::references::{Game, Kind, Target};
use crate::formats::tpf::resources::Link;
use crate::names::{did_you_mean, nearest};
use crate::text::Text;

const SCRIPTS: [&str; 4] = ["updateScript", "updateParticleSystemScript", EMITTABLE, EMITTED];
const EMITTABLE: &str = "getEmittableModelsScript";
const EMITTED: &str = "computeEmittedModelsScript";

/// What fires a model's events.
enum Firing {
    /// No transformator: any event that the game knows.
    Engine,
    Stock(&'static Stock),
    /// The text of the script, or its reference if it is the base game's.
    Script(String),
}

impl Checker<'_> {
    pub(super) fn transformator(&mut self, model: &Model) {
        let config = &model.metadata()["transformatorConfig"];
        // Unset, only the nearest level moves. Base files use -1, presumably for never.
        let skip_from = match config["skipFromLod"].number() {
            _ if self.game == Game::Tf2 => usize::MAX,
            Some(..0.0) => usize::MAX,
            Some(level) => level as usize,
            None => 1,
        };
        let animated =
            |lod: &usize| model.lods[*lod].parts.iter().any(|part| !part.entries.is_empty());
        if self.game == Game::Tf3 && config.is_nil() && !model.events().is_empty() {
            let problem = LOD_NOT_ANIMATED
                .with("the model has animations but no transformatorConfig, so none plays");
            let problem = problem.help("name a transformator in its metadata").advise(
                "have an export do so",
                "carrier",
                "KIND",
            );
            self.report_in(problem, &model.document.value, "metadata");
        } else if let Some(last) =
            (skip_from.min(model.lods.len())..model.lods.len()).rfind(animated)
        {
            let problem = LOD_NOT_ANIMATED.with(format!(
                "level of detail {last} has animations, but none plays from level {skip_from} on"
            ));
            self.report_in(
                problem.help(format!("set skipFromLod = {} in transformatorConfig", last + 1)),
                config,
                "skipFromLod",
            );
        }
        self.levels(model, skip_from);
        let firing = if self.game == Game::Tf3 && !config.is_nil() {
            self.firing(config)
        } else {
            Some(Firing::Engine)
        };
        if let Some(firing) = firing {
            self.unknown_events(model, &firing);
        }
    }

    /// `None` if the transformator is not at hand, so that nothing can be said of the events.
    fn firing(&mut self, config: &Value) -> Option<Firing> {
        let table = &config["transformator"];
        let Some(name) = table["name"].text().filter(|name| name.ends_with(".trf")) else {
            let problem = TRANSFORMATOR.with("transformator.name does not name a .trf");
            self.report_in(
                problem.help("write transformator = { name = \"x.trf\" } for the file x.trf.lua"),
                config,
                "transformator",
            );
            return None;
        };
        let link = self.link(Kind::Script, &format!("{name}.lua"));
        let file = self
            .reference(&link, table.at(), "name")
            .then(|| self.resources.document(&link, self.log));
        match (Stock::named(name), file) {
            (Some(stock), _) => Some(Firing::Stock(stock)),
            (_, Some(Ok(Some(file)))) => self.transformator_file(&file).map(Firing::Script),
            _ => {
                let stock = STOCK.iter().map(Stock::transformator);
                let slips = stock.map(|stock| (strsim::damerau_levenshtein(name, &stock), stock));
                if let Some((..=3, meant)) = slips.min().filter(|_| name.starts_with("::")) {
                    let problem = TRANSFORMATOR
                        .with(format!("{name:?} is none of the known stock transformators"));
                    self.report_in(
                        warning(problem).help(format!("did you mean {meant:?}?")),
                        table,
                        "name",
                    );
                }
                None
            }
        }
    }

    /// Checks a `.trf.lua`, and returns the text of its `updateScript` if that can be had.
    pub(super) fn transformator_file(&mut self, file: &Document) -> Option<String> {
        let mut problems = Vec::new();
        let mut update = Some(String::new());
        for (key, entry) in file.value.fields() {
            if !SCRIPTS.contains(&key) {
                let help = did_you_mean(key, SCRIPTS)
                    .unwrap_or_else(|| format!("its keys are {}", SCRIPTS.join(", ")));
                problems.push((
                    TRANSFORMATOR
                        .with(format!("{:?} has the unknown key {key:?}", file.path))
                        .help(help),
                    key,
                ));
                continue;
            }
            let script = self.script(file, entry["fileName"].text().unwrap_or_default());
            if let Err((fault, help)) = &script {
                problems.push((
                    TRANSFORMATOR.with(format!("{key} in {:?} {fault}", file.path)).help(help),
                    key,
                ));
            }
            if key == SCRIPTS[0] {
                update = script.ok().flatten();
            }
        }
        if !file.value[EMITTED].is_nil() && file.value[EMITTABLE].is_nil() {
            let problem =
                TRANSFORMATOR.with(format!("{:?} has {EMITTED} but no {EMITTABLE}", file.path));
            problems.push((
                warning(problem).help("add it, so that the game loads the models to emit"),
                EMITTED,
            ));
        }
        self.log.extend(
            problems
                .into_iter()
                .map(|(problem, key)| problem.at(file.locate(file.value.at(), key))),
        );
        update
    }

    /// The text behind `x.script@table.function`; otherwise what is wrong, and what to do.
    fn script(&self, file: &Document, name: &str) -> Result<Option<String>, (String, String)> {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let parts = name
            .split_once('@')
            .filter(|(script, key)| script.ends_with(".script") && key.split('.').all(is_word));
        let Some((script, _)) = parts else {
            return Err((
                format!("has the fileName {name:?}"),
                "write it as \"x.script@table.function\"".to_owned(),
            ));
        };
        let link = Link::new(Game::Tf3, Kind::Script, &file.path, script);
        let exact = |ending: &str| {
            let is_exact = |file: &File| {
                self.resources.target(&link.extended(ending)) == Target::Here(file.path.clone())
            };
            self.resources
                .peek(&link.extended(ending))
                .filter(is_exact)
                .filter(|_| !script.contains(".."))
        };
        match exact(".lua").or_else(|| exact(".tl")) {
            Some(file) => Ok(Some(Text::decode("", &file.bytes).string)),
            None if script.contains("::") => {
                Ok(STOCK.iter().map(Stock::script).find(|stock| stock == script))
            }
            None => {
                let help = match script.starts_with("/vehicle/") {
                    true => format!("for the base game's script, write \"::{name}\""),
                    false => format!(
                        "add {script}.lua or {script}.tl, in that letter case and without .."
                    ),
                };
                Err((format!("names the script {script:?}, which is not in this mod"), help))
            }
        }
    }

    fn unknown_events(&mut self, model: &Model, firing: &Firing) {
        let (mut fired, by) = match firing {
            Firing::Engine => {
                (events::fired(None), format!("Transport Fever {}", self.game.number()))
            }
            Firing::Stock(stock) => {
                (stock.events(), format!("the stock {} transformator", stock.word))
            }
            Firing::Script(text) => {
                let called = STOCK
                    .iter()
                    .filter(|stock| text.contains(&format!("transformator_{}.", stock.word)));
                (called.flat_map(|stock| stock.events()).collect(), "the model's script".to_owned())
            }
        };
        // A slip on an aircraft is no slip for an event of trains.
        let suitable = events::fired(carrier_of(model));
        let fallback = if matches!(firing, Firing::Script(_)) { &suitable[..] } else { &[] };
        // Before Transport Fever 3, states are lists in the metadata.
        fired.retain(|event| self.game == Game::Tf3 || events::switch(event).is_none());
        let mut first_parts = BTreeMap::new();
        for part in model.parts() {
            for event in part.entries.keys() {
                first_parts.entry(event).or_insert(part);
            }
        }
        for (event, part) in first_parts {
            // A script may put `_on` and `_off` together.
            let spelled = quote(events::switch(event).map_or(event, |(name, _)| name));
            if fired.contains(event)
                || matches!(firing, Firing::Script(text) if text.contains(&spelled[1..spelled.len() - 1]))
            {
                continue;
            }
            let offered = fired.iter().filter(|name| suitable.contains(name));
            let near = nearest(event, offered.map(String::as_str))
                .or_else(|| nearest(event, fallback.iter().map(String::as_str)));
            let problem = UNKNOWN_EVENT.with(format!("{by} never fires {event:?}")).clip(event);
            let problem = match (near, events::timing(event), firing) {
                (.., Firing::Stock(stock))
                    if event == events::TILT && stock.carrier == Carrier::Rail =>
                {
                    problem.help(format!(
                        "name {:?} as the transformator",
                        events::TILTING_TRAIN.transformator()
                    ))
                }
                (_, Some(_), Firing::Script(_)) => problem
                    .help("a script replaces the stock transformator, so it must call that too"),
                (_, Some(_), Firing::Stock(_)) => problem.advise(
                    "export for the kind of model that has this event",
                    "carrier",
                    "KIND",
                ),
                (Some(near), ..) => problem.help(format!("did you mean {near:?}?")),
                _ if self.game == Game::Tf2 => {
                    problem.help("use one of the game's event names, such as forever")
                }
                _ => problem.advise(
                    "export a script that plays it",
                    "drivers",
                    format!("{event}:time"),
                ),
            };
            self.report_on(problem, part, "animations");
        }
    }
}
