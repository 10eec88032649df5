//! Transport Fever 3 plays events only through a transformator: a stock one, or one written here.

use std::collections::{BTreeMap, BTreeSet};

use super::entries::Entries;
use super::files::NewFiles;
use super::script::{self, Drive};
use super::{Export, mark};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::codes::{DRIVER, PASTE};
use crate::formats::tpf::events::{self, Carrier, STOCK, Stock, TILT, TILTING_TRAIN};
use crate::formats::tpf::lua::{self, Value, table};
use crate::formats::tpf::model::Model;
use crate::formats::tpf::options::{Driver, parse_word, word_of};
use crate::formats::tpf::references::{Game, Kind, Target};
use crate::formats::tpf::resources::{Link, Resources};

/// In km/h.
pub(super) const TOP_SPEED: f64 = 100.0;

/// What plays a model's events before this export.
struct Present {
    /// The stock transformator that the model names.
    stock: Option<&'static Stock>,
    /// The model names a transformator that is neither a stock one nor ours.
    is_foreign: bool,
    /// What our earlier script says of itself; nil if there is none.
    script: Value,
}

/// For each event, the levels and parts that get an entry for it. None for one that only the model
/// has.
type PartsByEvent<'a> = BTreeMap<&'a str, BTreeSet<(usize, usize)>>;

/// Writes the script and transformator that `model` needs once it has `entries`, and returns its
/// `transformatorConfig` if that has to change.
pub(super) fn configure(
    export: &Export<'_>,
    model: &Model,
    lods: usize,
    entries: &Entries,
    new_files: &mut NewFiles<'_>,
    log: &mut Diagnostics,
) -> Result<Option<Value>, Refused> {
    if new_files.paths.game == Game::Tf2 {
        report_undriven(export, log);
        return Ok(None);
    }
    let old = &model.metadata()["transformatorConfig"];
    let present = Present::of(old, export, &new_files.paths.stem());
    let mut events: PartsByEvent<'_> =
        model.events().into_iter().map(|event| (event, BTreeSet::new())).collect();
    for (lod, part, event) in entries.keys() {
        events.entry(event).or_default().insert((*lod, *part));
    }
    let stock = stock(export, model, &present, &events);
    let drives = drives(export, &present, &events, stock);
    refuse_unsuitable(&drives, stock, log)?;
    let wanted = match stock {
        _ if !drives.is_empty() => write_files(&drives, stock, new_files, log),
        Some(stock) if !present.is_foreign => stock.transformator(),
        _ => return Ok(None),
    };
    let mut config = old.clone();
    if config.is_nil() {
        config = table! { "params" => table! {}, "skipFromLod" => lods };
    }
    *config.slot("transformator").slot("name") = wanted.into();
    Ok((config != *old).then_some(config))
}

/// Asks the user to paste a config into a model whose metadata is theirs.
pub(super) fn ask_for(config: &Value, model: &Model, log: &mut Diagnostics) {
    let problem =
        PASTE.with("the events play only once the model's metadata names their transformator");
    let problem = problem.at(model.document.locate(model.document.value.at(), "metadata"));
    let text = lua::field("transformatorConfig", config);
    log.push(problem.help(format!("put this into metadata:\n{text},")));
}

fn report_undriven(export: &Export<'_>, log: &mut Diagnostics) {
    for (event, _) in export.request.drivers.iter().filter(|(_, driver)| **driver != Driver::None) {
        let problem = NOT_CARRIED
            .with(format!("Transport Fever 2 runs no script that could drive {event:?}"));
        let help = "name the clip forever or drive, which the game plays by time and by distance";
        log.push(problem.clip(event).help(help));
    }
}

impl Present {
    fn of(config: &Value, export: &Export<'_>, stem: &str) -> Self {
        let cx = export.cx;
        let resources = Resources::new(cx);
        let link = |reference: &str| Link::new(Game::Tf3, Kind::Script, cx.path, reference);
        let name = config["transformator"]["name"].text();
        let stock = name.and_then(Stock::named);
        let is_foreign = name.filter(|_| stock.is_none()).map(link).is_some_and(|link| {
            let file = resources.peek(&link.extended(".lua"));
            resources.target(&link) == Target::Elsewhere
                || file.is_some_and(|file| !mark::belongs_to(cx.path, &file.bytes))
        });
        let script = resources
            .peek(&link(&format!("{stem}.script.lua")))
            .filter(|file| mark::belongs_to(cx.path, &file.bytes))
            .and_then(|file| resources.evaluate(&file, &mut Diagnostics::default()).ok());
        Self { stock, is_foreign, script: script.map(|script| script.value).unwrap_or_default() }
    }
}

/// The stock transformator of the kind of vehicle that the user or the model says it is, or else of
/// the one that suits its events.
fn stock(
    export: &Export<'_>,
    model: &Model,
    present: &Present,
    events: &PartsByEvent<'_>,
) -> Option<&'static Stock> {
    let carrier = (export.carrier)
        .or(present.stock.map(|stock| stock.carrier))
        .or_else(|| Carrier::of(model.metadata()))
        .or_else(|| Carrier::named(present.script["stock"].text()?))
        .or_else(|| Carrier::of_folder(export.cx.path))
        .or_else(|| suited_carrier(export, events.keys().copied()))?;
    let named = present.stock.filter(|stock| stock.carrier == carrier);
    let needs_tilting = events.get(TILT).is_some_and(|parts| named.is_none() || !parts.is_empty());
    if carrier == Carrier::Rail && needs_tilting {
        Some(TILTING_TRAIN)
    } else {
        named.or(Stock::of(carrier))
    }
}

/// The first kind of vehicle that can have the drivers and fires the most of the stock events.
/// `None` if a model that stands would do.
fn suited_carrier<'a>(
    export: &Export<'_>,
    events: impl Iterator<Item = &'a str> + Clone,
) -> Option<Carrier> {
    let faults = |carrier: &Carrier| {
        let fired = events::fired(Some(*carrier));
        let standing = events::fired(Some(Carrier::Static));
        let is_fired = |event: &str| fired.iter().chain(&standing).any(|known| known == event);
        let unfired =
            events.clone().filter(|event| events::timing(event).is_some() && !is_fired(event));
        let unsuited = export.request.drivers.values().filter(|driver| !driver.suits(*carrier));
        (unsuited.count(), unfired.count())
    };
    let vehicle = STOCK.iter().map(|stock| stock.carrier).min_by_key(faults);
    vehicle.filter(|_| faults(&Carrier::Static) != (0, 0))
}

/// The events that a script must play: as the user says, as our earlier script did, or else by
/// time.
fn drives(
    export: &Export<'_>,
    present: &Present,
    events: &PartsByEvent<'_>,
    stock: Option<&Stock>,
) -> BTreeMap<String, Drive> {
    let Export { scene, request, options, .. } = export;
    let known = events::fired(None);
    let mut drives = BTreeMap::new();
    let mut busy = BTreeSet::new();
    for (&event, parts) in events {
        let before = &present.script["drivers"][event];
        // A slip for a stock name should not loop for ever, and two loops on one part would
        // multiply.
        let is_slip =
            |name: &String| strsim::levenshtein(name, &event.to_lowercase()) <= name.len() / 7;
        let is_custom = busy.is_disjoint(parts)
            && events::switch(event).is_none()
            && !known.iter().any(is_slip);
        let is_unplayed = is_custom || (event == "forever" && stock.is_none());
        let by_default =
            (is_unplayed && !present.is_foreign && !parts.is_empty()).then_some(Driver::Time);
        let remembered = before["by"].text().and_then(parse_word);
        let driver = request.drivers.get(event).copied().or(remembered).or(by_default);
        let Some(driver) = driver.filter(|driver| *driver != Driver::None) else { continue };
        let clips = scene.clips.iter().zip(&request.events).filter(|(_, name)| *name == event);
        let length = clips.map(|(clip, _)| clip.duration * 1000.0).reduce(f64::max);
        let length = length.or(before["length"].number()).unwrap_or(0.0);
        let top = options.top_speed.map(|speed| speed / 3.6).or(before["top"].number());
        drives.insert(
            event.to_owned(),
            Drive { driver, length, top: top.unwrap_or(TOP_SPEED / 3.6) },
        );
        busy.extend(parts);
    }
    drives
}

/// A script that asks an aircraft for its wheels' distance would run, and never play the event.
fn refuse_unsuitable(
    drives: &BTreeMap<String, Drive>,
    stock: Option<&Stock>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let carrier = stock.map_or(Carrier::Static, |stock| stock.carrier);
    let unsuitable = drives.iter().filter(|(_, drive)| !drive.driver.suits(carrier));
    log.refuse_all(unsuitable.map(|(event, drive)| {
        let (owners, suited) = match drive.driver {
            Driver::Flight => ("aircraft", "air"),
            Driver::Distance => ("trains, trams and road vehicles", "train"),
            _ => ("vehicles", "train"),
        };
        let message = format!(
            "{event:?} is driven by {}, which only {owners} have, and this model's carrier is {}",
            word_of(drive.driver),
            word_of(carrier)
        );
        let problem = DRIVER.with(message).clip(event);
        problem.advise("drive it by time", "drivers", format!("{event}:time")).advise(
            "write such a vehicle",
            "carrier",
            suited,
        )
    }))
}

/// Returns the transformator's reference.
fn write_files(
    drives: &BTreeMap<String, Drive>,
    stock: Option<&Stock>,
    new_files: &mut NewFiles<'_>,
    log: &mut Diagnostics,
) -> String {
    let stem = new_files.paths.stem();
    let script_file = new_files.reserve(Kind::Script, &stem, ".script.lua");
    let file = new_files.reserve(Kind::Script, &stem, ".trf.lua");
    let transformator = script::transformator(script_file.trim_end_matches(".lua"), stock);
    new_files.put(Kind::Script, &script_file, &script::text(drives, stock), Vec::new());
    new_files.put(Kind::Script, &file, &lua::resource(&transformator), Vec::new());
    let beside = match stock {
        Some(stock) => format!("beside the stock events of the carrier {}", word_of(stock.carrier)),
        None => "with no vehicle's events".to_owned(),
    };
    for (event, drive) in drives {
        let driver = word_of(drive.driver).replace('_', " ");
        let note = DRIVER.with(format!("{script_file} plays {event:?} by {driver}, {beside}"));
        let note = note.clip(event).advise("drive it otherwise", "drivers", format!("{event}:HOW"));
        log.push(note.advise("name another kind of vehicle", "carrier", "KIND"));
    }
    if let Some(stock) = stock.filter(|stock| stock.carrier == Carrier::Ship) {
        let problem =
            DRIVER.with(format!("{script_file} calls {}, a name that is guessed", stock.script()));
        let problem = problem.help("compare it with the game's default_ship.trf.lua");
        log.push(problem.severity(Severity::Warning));
    }
    file.trim_end_matches(".lua").to_owned()
}
