//! What a model cannot show of its vehicle. Each figure is the user's, or the one that the metadata
//! has, or an assumption that is reported.

use std::fmt::Display;

use crate::diagnostic::Diagnostics;
use crate::files::stem_of;
use crate::formats::tpf::codes::ASSUMED;
use crate::formats::tpf::events::Carrier;
use crate::formats::tpf::export::Export;
use crate::formats::tpf::export::driver::TOP_SPEED;
use crate::formats::tpf::lua::Value;
use crate::formats::tpf::options::{Engine, parse_word, word_of};

/// Passengers or units of cargo for each metre of a vehicle without seats.
const CAPACITY_A_METRE: f64 = 4.0;
pub(super) const PASSENGERS: &str = "PASSENGERS";

pub(super) struct Figures {
    pub(super) title: String,
    /// `None` for a wagon.
    pub(super) engine: Option<Traction>,
    /// In km/h.
    pub(super) top_speed: f64,
    /// In tonnes.
    pub(super) weight: f64,
    pub(super) capacity: u32,
    pub(super) cargo: String,
    pub(super) year_from: u16,
    pub(super) year_to: u16,
}

pub(super) struct Traction {
    /// In the game's word.
    pub(super) kind: String,
    /// In kW.
    pub(super) power: f64,
    /// In kN.
    pub(super) effort: f64,
}

/// What the model itself shows.
pub(super) struct Shown {
    pub(super) carrier: Carrier,
    pub(super) passenger_seats: usize,
    /// In metres.
    pub(super) length: f64,
}

/// Picks figures, and reports the ones that it assumes.
struct Chooser<'a> {
    /// The metadata of the earlier export, which counts first, and of an import, in either game's form.
    present: [&'a Value; 2],
    log: &'a mut Diagnostics,
}

impl Figures {
    pub(super) fn of(
        export: &Export<'_>,
        shown: &Shown,
        present: [&Value; 2],
        log: &mut Diagnostics,
    ) -> Self {
        let options = export.options;
        let on_rails = shown.carrier.is_on_rails();
        let mut chooser = Chooser { present, log };
        let text = |value: &Value| value.text().map(str::to_owned);
        let year =
            |key: &'static str| move |it: &Value| it["availability"][key].count()?.try_into().ok();
        let kmh = |it: &Value| Some((physics(it)["topSpeed"].number()? * 3.6 * 1e3).round() / 1e3);
        let tonnes = |it: &Value| {
            let kilograms = physics(it)["weightEmpty"].number();
            kilograms.map(|kilograms| kilograms / 1e3).or(physics(it)["weight"].number())
        };
        let cargo = |it: &Value| {
            text(&load(it)["type"])
                .or_else(|| text(load(it)["cargoTypeSet"]["cargoClassesIncluded"].nth(1)))
        };
        let seats = u32::try_from(shown.passenger_seats).ok().filter(|&seats| seats > 0);
        let capacity = |it: &Value| {
            let capacity = load(it)["capacity"].count()?;
            let listed = it["seatProvider"]["seats"].list().iter();
            let listed = listed.filter(|seat| !seat["crew"].is(true)).count();
            // It follows the seats, unless somebody has set it apart from them.
            let is_chosen = listed > 0 && listed != capacity;
            capacity.try_into().ok().filter(|_| seats.is_none() || is_chosen)
        };
        let by_length = (shown.length * CAPACITY_A_METRE).round().max(1.0) as u32;
        let stem = stem_of(export.cx.path).to_owned();
        Self {
            title: chooser.pick(
                "title",
                "",
                options.title.clone(),
                |it| text(&it["description"]["name"]),
                stem,
            ),
            engine: chooser.traction(export, shown.carrier),
            top_speed: chooser.pick("top_speed", " km/h", options.top_speed, kmh, TOP_SPEED),
            weight: chooser.pick(
                "weight",
                " t",
                options.weight,
                tonnes,
                if on_rails { 34.0 } else { 10.0 },
            ),
            capacity: chooser.pick(
                "capacity",
                "",
                options.capacity,
                capacity,
                seats.unwrap_or(by_length),
            ),
            cargo: chooser.pick(
                "cargo",
                "",
                options.cargo.as_ref().map(|it| it.to_uppercase()),
                cargo,
                PASSENGERS.to_owned(),
            ),
            year_from: chooser.pick(
                "year_from",
                ", which is always",
                options.year_from,
                year("yearFrom"),
                0,
            ),
            year_to: chooser.pick(
                "year_to",
                ", which is for ever",
                options.year_to,
                year("yearTo"),
                0,
            ),
        }
    }
}

impl Chooser<'_> {
    /// A default that an earlier export assumed is still an assumption.
    fn pick<T: PartialEq + Display>(
        &mut self,
        option: &str,
        unit: &str,
        given: Option<T>,
        read: impl Fn(&Value) -> Option<T>,
        default: T,
    ) -> T {
        let [earlier, imported] = self.present.map(read);
        let is_imported = imported.as_ref() == Some(&default);
        let present = earlier.or(imported).filter(|it| is_imported || *it != default);
        given.or(present).unwrap_or_else(|| {
            let what = match option {
                "year_from" => "first year".to_owned(),
                "year_to" => "last year".to_owned(),
                _ => option.replace('_', " "),
            };
            let note =
                ASSUMED.with(format!("the vehicle's {what} is assumed to be {default}{unit}"));
            self.log.push(note.advise("give it", option, "VALUE"));
            default
        })
    }

    fn traction(&mut self, export: &Export<'_>, carrier: Carrier) -> Option<Traction> {
        let options = export.options;
        let usual = match carrier {
            Carrier::Tram => Engine::Electric,
            Carrier::Rail if export.cx.path.contains("vehicle/waggon/") => Engine::None,
            _ => Engine::Diesel,
        };
        let kind = |it: &Value| match engine(it)["type"].text() {
            Some(kind) => parse_word::<Engine>(kind).map(word_of),
            None => physics(it)["engines"].table().map(|_| word_of(Engine::None)),
        };
        let kind = self.pick("engine", "", options.engine.map(word_of), kind, word_of(usual));
        if kind == word_of(Engine::None) {
            return None;
        }
        let (power, effort) = if carrier.is_on_rails() { (250.0, 100.0) } else { (150.0, 30.0) };
        let number = |key: &'static str| move |it: &Value| engine(it)[key].number();
        Some(Traction {
            kind: kind.to_uppercase(),
            power: self.pick("power", " kW", options.power, number("power"), power),
            effort: self.pick(
                "tractive_effort",
                " kN",
                options.tractive_effort,
                number("tractiveEffort"),
                effort,
            ),
        })
    }
}

/// The block that holds a vehicle's speed, weight and engines.
fn physics(metadata: &Value) -> &Value {
    let blocks = ["landVehicle", "railVehicle", "roadVehicle"].map(|key| &metadata[key]);
    blocks.into_iter().find(|block| !block.is_nil()).unwrap_or(&Value::Nil)
}

fn engine(metadata: &Value) -> &Value {
    let block = physics(metadata);
    if block["engine"].is_nil() { block["engines"].nth(1) } else { &block["engine"] }
}

/// The first thing that the first compartment can hold.
fn load(metadata: &Value) -> &Value {
    let compartment = metadata["transportVehicle"]["compartments"].nth(1);
    let entry = &compartment["loadConfigs"].nth(1)["cargoEntry"];
    if entry.is_nil() { compartment.nth(1).nth(1) } else { entry }
}
