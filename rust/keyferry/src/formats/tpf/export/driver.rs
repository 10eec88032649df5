//! Transport Fever 3 plays events only through a transformator: the stock one, or one written here.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Export;
use super::entries::Entries;
use super::files::NewFiles;
use crate::diagnostic::{Diagnostics, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::codes::{DRIVER, PASTE};
use crate::formats::tpf::events::{self, Carrier, STOCK, Stock, TILTING_TRAIN};
use crate::formats::tpf::lua::{self, Value, quote, table};
use crate::formats::tpf::model::Model;
use crate::formats::tpf::options::Driver;
use crate::formats::tpf::references::{Game, Kind, Target};
use crate::formats::tpf::resources::{Link, Resources};
use crate::wording::decimal;

/// In km/h.
const TOP_SPEED: f64 = 100.0;
/// The table in our script that holds its function.
const SCRIPT_TABLE: &str = "keyferry";

/// How a script plays one event.
#[derive(Clone, Copy)]
struct Drive {
    driver: Driver,
    /// For [`Driver::Speed`]: the event's milliseconds, and the metres per second at which it is
    /// at its end.
    length: f64,
    top: f64,
}

/// Writes the script and transformator that `model` needs once it has `entries`, and returns its
/// `transformatorConfig` if that has to change.
pub(super) fn configure(
    export: &Export<'_>,
    model: &Model,
    lods: usize,
    entries: &Entries,
    new_files: &mut NewFiles<'_>,
    log: &mut Diagnostics,
) -> Option<Value> {
    if new_files.paths.game == Game::Tf2 {
        for (event, _) in
            export.request.drivers.iter().filter(|(_, driver)| **driver != Driver::None)
        {
            let problem = NOT_CARRIED
                .with(format!("Transport Fever 2 runs no script that could drive {event:?}"));
            log.push(problem.clip(event).help(
                "name the clip forever or drive, which the game plays by time and by distance",
            ));
        }
        return None;
    }
    let old = &model.metadata()["transformatorConfig"];
    let resources = Resources::new(export.cx);
    let link = |reference: &str| Link::new(Game::Tf3, Kind::Script, export.cx.path, reference);
    let name = old["transformator"]["name"].text();
    let is_foreign =
        name.filter(|name| Stock::named(name).is_none()).map(link).is_some_and(|link| {
            let file = resources.peek(&link.extended(".lua"));
            resources.target(&link) == Target::Elsewhere
                || file.is_some_and(|file| !new_files.belongs_here(&file.bytes))
        });
    let script = resources
        .peek(&link(&format!("{}.script.lua", new_files.paths.stem())))
        .filter(|file| new_files.belongs_here(&file.bytes));
    let script =
        script.and_then(|file| resources.evaluate(&file, &mut Diagnostics::default()).ok());
    let earlier = script.map(|script| script.value).unwrap_or_default();

    let events: BTreeSet<&str> =
        entries.keys().map(|(.., event)| event.as_str()).chain(model.events()).collect();
    let stock = export
        .options
        .carrier
        .map_or_else(|| guess(export, model, name, &earlier, &events), Stock::of);
    let drives = drives(export, entries, &events, &earlier, stock, is_foreign);
    let wanted = match stock {
        _ if !drives.is_empty() => write_files(&drives, stock, new_files, log),
        _ if is_foreign
            || (name.and_then(Stock::named).is_some() && export.options.carrier.is_none()) =>
        {
            return None;
        }
        Some(stock) if stock.carrier == Carrier::Rail && events.contains("tilt") => {
            TILTING_TRAIN.to_owned()
        }
        Some(stock) => stock.transformator(),
        None => return None,
    };
    let mut config = if old.is_nil() {
        table! { "params" => table! {}, "skipFromLod" => lods }
    } else {
        old.clone()
    };
    *config.slot("transformator").slot("name") = wanted.into();
    (config != *old).then_some(config)
}

/// Asks the user to paste a config into a model whose metadata is theirs.
pub(super) fn ask_for(config: Option<Value>, model: &Model, log: &mut Diagnostics) {
    let Some(config) = config else { return };
    let problem =
        PASTE.with("the events play only once the model's metadata names their transformator");
    let problem = problem.at(model.document.locate(model.document.value.at(), "metadata"));
    log.push(
        problem.help(format!(
            "put this into metadata:\n{},",
            lua::field("transformatorConfig", &config)
        )),
    );
}

/// The vehicle that the model says it is, or the first that fires all its stock events.
fn guess(
    export: &Export<'_>,
    model: &Model,
    name: Option<&str>,
    script: &Value,
    events: &BTreeSet<&str>,
) -> Option<&'static Stock> {
    let by_word = |word: &str| STOCK.iter().find(|stock| stock.word == word);
    let said = model.metadata()["transportVehicle"]["carrier"].text().map(str::to_lowercase);
    let folder = export.cx.path.split_once("vehicle/").and_then(|(_, rest)| rest.split('/').next());
    let mut words = [said.as_deref(), script["stock"].text(), folder].into_iter().flatten();
    let declared = words.find_map(|word| match word {
        "rail" | "waggon" => by_word("train"),
        "bus" | "truck" | "car" => by_word("road"),
        "plane" => by_word("air"),
        "water" => by_word("ship"),
        word => by_word(word),
    });
    let standing = events::fired(Some(Carrier::Static));
    let telling = || {
        events.iter().filter(|event| {
            events::timing(event).is_some() && !standing.iter().any(|known| known == *event)
        })
    };
    let travels = export
        .request
        .drivers
        .values()
        .any(|driver| matches!(driver, Driver::Distance | Driver::Speed));
    let unfired = |stock: &&Stock| {
        let fired = events::fired(Some(stock.carrier));
        telling().filter(|event| !fired.iter().any(|known| known == *event)).count()
    };
    let fitting =
        STOCK.iter().min_by_key(unfired).filter(|_| travels || telling().next().is_some());
    name.and_then(Stock::named).or(declared).or(fitting)
}

/// The events that a script must play: as the user says, as our earlier script did, or else by
/// time.
fn drives(
    export: &Export<'_>,
    entries: &Entries,
    events: &BTreeSet<&str>,
    earlier: &Value,
    stock: Option<&Stock>,
    is_foreign: bool,
) -> BTreeMap<String, Drive> {
    let Export { scene, request, options, .. } = export;
    let mut drives = BTreeMap::new();
    let mut busy = BTreeSet::new();
    let known = events::fired(None);
    for &event in events {
        let before = &earlier["drivers"][event];
        let parts: BTreeSet<_> = entries
            .keys()
            .filter(|(.., name)| name == event)
            .map(|(lod, part, _)| (lod, part))
            .collect();
        // A slip for a stock name should not loop for ever, and two loops on one part would
        // multiply.
        let slip =
            |name: &String| strsim::levenshtein(name, &event.to_lowercase()) <= name.len() / 7;
        let is_custom =
            !known.iter().any(slip) && events::switch(event).is_none() && busy.is_disjoint(&parts);
        let by_default = !is_foreign
            && !parts.is_empty()
            && (is_custom || (event == "forever" && stock.is_none()));
        let remembered = before["by"].text().and_then(|by| serde_json::from_value(by.into()).ok());
        let driver = request
            .drivers
            .get(event)
            .copied()
            .or(remembered)
            .or(by_default.then_some(Driver::Time));
        let Some(driver) = driver.filter(|driver| *driver != Driver::None) else { continue };
        let clips = scene.clips.iter().zip(&request.events).filter(|(_, name)| *name == event);
        let length = clips
            .map(|(clip, _)| clip.duration * 1000.0)
            .reduce(f64::max)
            .or(before["length"].number());
        let top = options
            .top_speed
            .map(|speed| speed / 3.6)
            .or(before["top"].number())
            .unwrap_or(TOP_SPEED / 3.6);
        drives.insert(event.to_owned(), Drive { driver, length: length.unwrap_or(0.0), top });
        busy.extend(parts);
    }
    drives
}

/// Returns the transformator's reference.
fn write_files(
    drives: &BTreeMap<String, Drive>,
    stock: Option<&Stock>,
    new_files: &mut NewFiles<'_>,
    log: &mut Diagnostics,
) -> String {
    let stem = new_files.paths.stem();
    let [script_file, file] = [".script.lua", ".trf.lua"]
        .map(|extension| new_files.reserve(Kind::Script, &stem, extension));
    let call = |file: &str, function: String| table! { "fileName" => format!("{file}@{function}"), "params" => table! {} };
    let mut transformator = table! { "updateScript" => call(script_file.trim_end_matches(".lua"), format!("{SCRIPT_TABLE}.updateFn")) };
    if let Some(stock) = stock {
        *transformator.slot("updateParticleSystemScript") =
            call(&stock.script(), format!("{}.updateParticleSystemFn", stock.word));
    }
    new_files.put(Kind::Script, &script_file, &script(drives, stock));
    new_files.put(Kind::Script, &file, &lua::resource(&transformator));
    let beside = stock.map_or("with no vehicle's events".to_owned(), |stock| {
        format!("beside the stock events of the carrier {}", stock.word)
    });
    for (event, drive) in drives {
        let note = DRIVER
            .with(format!("{script_file} plays {event:?} by {}, {beside}", word(drive.driver)));
        log.push(
            note.clip(event)
                .advise("drive it otherwise", "drivers", format!("{event}:HOW"))
                .advise("name another kind of vehicle", "carrier", "KIND"),
        );
    }
    if let Some(stock) = stock.filter(|stock| stock.carrier == Carrier::Ship) {
        let problem =
            DRIVER.with(format!("{script_file} calls {}, a name that is guessed", stock.script()));
        log.push(
            problem
                .severity(Severity::Warning)
                .help("compare it with the game's default_ship.trf.lua"),
        );
    }
    file.trim_end_matches(".lua").to_owned()
}

fn word(driver: Driver) -> String {
    format!("{driver:?}").to_lowercase()
}

fn script(drives: &BTreeMap<String, Drive>, stock: Option<&Stock>) -> String {
    let mut text = String::new();
    let mut settings = table! { "drivers" => table! {} };
    if let Some(stock) = stock {
        _ = writeln!(
            text,
            "local stock = ug_require and ug_require {}\n",
            quote(&format!("{}.tl", stock.script()))
        );
        *settings.slot("stock") = stock.word.into();
    }
    text += "local function update(captured, state, out)\n";
    if let Some(stock) = stock {
        text +=
            "\t-- This script replaces the stock one, which plays the doors, wheels and lights.\n";
        _ = writeln!(text, "\tstock.{}.updateFn(captured, state, out)", stock.word);
    }
    text += "\tlocal now = state.currentInfo or { }\n";
    for (event, Drive { driver, length, top }) in drives {
        let kept = settings.slot("drivers").slot(event);
        *kept = table! { "by" => word(*driver) };
        // A loop's time keeps growing: wrapping it would make the game blend backwards.
        let (known, time, loops) = match driver {
            Driver::Distance => {
                let wheels = "now.landVehicle.wheelAnimationInfo";
                (
                    format!("now.landVehicle and {wheels}"),
                    format!("{wheels}.totalDist * 1000"),
                    true,
                )
            }
            Driver::Speed => {
                (*kept.slot("length"), *kept.slot("top")) = ((*length).into(), (*top).into());
                let share =
                    format!("math.min(math.max(now.vehicle.speed / {}, 0), 1)", decimal(*top, 6));
                ("now.vehicle".to_owned(), format!("{share} * {}", decimal(*length, 3)), false)
            }
            _ => ("now.world".to_owned(), "now.world.gameTime + state.entityId".to_owned(), true),
        };
        _ = writeln!(
            text,
            "\tif {known} then\n\t\tout:addAnimationState({}, -1, {time}, {loops}, false)\n\tend",
            quote(event)
        );
    }
    text += "end\n\nfunction data()\nreturn {\n";
    _ = writeln!(
        text,
        "\t{SCRIPT_TABLE} = {{ updateFn = update, }},\n\t-- For the next export; the game ignores \
         these."
    );
    for (key, value) in settings.fields() {
        _ = writeln!(text, "\t{},", lua::field(key, value).replace('\n', "\n\t"));
    }
    text + "}\nend\n"
}
