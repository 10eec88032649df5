//! A vehicle's metadata, in each game's form.

use super::figures::{Figures, PASSENGERS};
use super::gear::Gear;
use super::imported::PART_LISTS;
use crate::formats::tpf::events::Carrier;
use crate::formats::tpf::export::metadata::Field;
use crate::formats::tpf::lua::{Value, table};
use crate::formats::tpf::options::WriteOptions;
use crate::formats::tpf::references::Game;
use crate::scene::body::Bounds;

/// Has the game work a figure out.
const COMPUTED: f64 = -1.0;
/// What one passenger, or one unit of cargo, adds to the weight.
const KILOGRAMS_A_UNIT: f64 = 80.0;

/// All that is known of a vehicle.
pub(super) struct Description<'a> {
    pub(super) game: Game,
    pub(super) carrier: Carrier,
    pub(super) options: &'a WriteOptions,
    pub(super) figures: Figures,
    /// For each level of detail, from near to far.
    pub(super) gear: Vec<Gear<'a>>,
    /// They count unless some node is a seat.
    pub(super) imported_seats: Value,
    /// Around the nearest level at rest, in the game's axes.
    pub(super) extent: Bounds,
    pub(super) reversible: bool,
    pub(super) doors: Doors,
    /// The reference of the head of its group.
    pub(super) group: Option<String>,
}

#[derive(Default)]
pub(super) struct Doors {
    /// On the side that has more.
    pub(super) count: usize,
    /// The milliseconds of the slowest opening, and of the slowest closing.
    pub(super) opening: f64,
    pub(super) closing: f64,
}

/// Collects fields.
#[derive(Default)]
struct Fields(Vec<Field>);

impl Fields {
    fn add(&mut self, path: impl Into<String>, value: impl Into<Value>) {
        self.set(false, path, value);
    }

    /// Adds a field that an option can give.
    fn set(&mut self, is_given: bool, path: impl Into<String>, value: impl Into<Value>) {
        self.0.push(Field { path: path.into(), value: value.into(), is_given });
    }
}

impl Description<'_> {
    pub(super) fn fields(&self) -> Vec<Field> {
        let mut fields = Fields::default();
        self.add_general(&mut fields);
        self.add_physics(&mut fields);
        self.add_transport(&mut fields);
        self.add_running_gear(&mut fields);
        fields.0
    }

    fn block(&self) -> &'static str {
        if self.carrier.is_on_rails() { "railVehicle" } else { "roadVehicle" }
    }

    fn add_general(&self, fields: &mut Fields) {
        let Self { figures, options, .. } = self;
        fields.set(options.title.is_some(), "description.name", figures.title.as_str());
        fields.add("description.description", figures.title.as_str());
        fields.set(
            options.year_from.is_some(),
            "availability.yearFrom",
            f64::from(figures.year_from),
        );
        fields.set(options.year_to.is_some(), "availability.yearTo", f64::from(figures.year_to));
        fields.add("cost.price", COMPUTED);
        fields.add("maintenance.runningCosts", COMPUTED);
        // Thirty years, in each game's own unit.
        fields
            .add("maintenance.lifespan", if self.game == Game::Tf3 { 43_830.0 } else { 21_915.0 });
        if self.game == Game::Tf3 {
            let [min, max] = [self.extent.min, self.extent.max].map(|it| (it * 1e3).round() / 1e3);
            fields.add("extent", table! { "bbMax" => max, "bbMin" => min });
        } else {
            for key in ["idleEmission", "powerEmission", "speedEmission"] {
                fields.add(format!("emission.{key}"), COMPUTED);
            }
        }
    }

    fn add_physics(&self, fields: &mut Fields) {
        let Self { figures, options, .. } = self;
        let block = if self.game == Game::Tf3 { "landVehicle" } else { self.block() };
        let engine = figures.engine.as_ref().map(|engine| {
            table! { "power" => engine.power, "tractiveEffort" => engine.effort, "type" => engine.kind.as_str() }
        });
        let is_given =
            options.engine.is_some() || options.power.or(options.tractive_effort).is_some();
        if block == "roadVehicle" {
            fields.set(is_given, "roadVehicle.engine", engine.unwrap_or(table! {}));
        } else {
            fields.set(is_given, format!("{block}.engines"), Value::from_iter(engine));
        }
        let metres_a_second = (figures.top_speed / 3.6 * 1e6).round() / 1e6;
        fields.set(options.top_speed.is_some(), format!("{block}.topSpeed"), metres_a_second);
        let is_given = options.weight.is_some();
        if self.game == Game::Tf3 {
            fields.set(is_given, "landVehicle.weightEmpty", (figures.weight * 1e3).round());
            let payload = f64::from(figures.capacity) * KILOGRAMS_A_UNIT;
            fields.set(options.capacity.is_some(), "landVehicle.weightMaxPayload", payload);
        } else {
            fields.set(is_given, format!("{block}.weight"), figures.weight);
        }
    }

    fn add_transport(&self, fields: &mut Fields) {
        let Self { figures, options, doors, .. } = self;
        let (carrier, licence) = match self.carrier {
            Carrier::Rail => ("RAIL", "RAIL"),
            Carrier::Tram => ("TRAM", "TRAM"),
            _ if figures.cargo == PASSENGERS => ("ROAD", "BUS"),
            _ => ("ROAD", "TRUCK"),
        };
        fields.set(options.carrier.is_some(), "transportVehicle.carrier", carrier);
        let is_given = options.capacity.is_some() || options.cargo.is_some();
        fields.set(is_given, "transportVehicle.compartments", self.compartments());
        fields.add("transportVehicle.loadSpeed", doors.count.max(1));
        fields.set(options.reversible.is_some(), "transportVehicle.reversible", self.reversible);
        if doors.count > 0 {
            fields.add("transportVehicle.arrivalDelay", doors.opening.ceil());
            fields.add("transportVehicle.departureDelay", doors.closing.ceil());
        }
        if let Some(group) = &self.group {
            fields.set(
                options.menu_group.is_some(),
                "transportVehicle.groupFileName",
                group.as_str(),
            );
        }
        fields.add("seatProvider.crewModels", table! {});
        fields.add("seatProvider.drivingLicense", licence);
        let reverses = self.reversible && self.carrier.is_on_rails();
        let own = Some(self.gear[0].seats(reverses)).filter(|seats| !seats.list().is_empty());
        fields.add("seatProvider.seats", own.unwrap_or_else(|| self.imported_seats.clone()));
    }

    fn compartments(&self) -> Value {
        let list = |item: Value| Value::from_iter([item]);
        let capacity = f64::from(self.figures.capacity);
        let cargo = self.figures.cargo.as_str();
        if self.game == Game::Tf2 {
            return list(list(list(table! { "capacity" => capacity, "type" => cargo })));
        }
        let types = table! { "cargoClassesIncluded" => list(cargo.into()) };
        let entry = table! { "capacity" => capacity, "cargoTypeSet" => types };
        list(table! { "loadConfigs" => list(table! { "cargoEntry" => entry }) })
    }

    fn add_running_gear(&self, fields: &mut Fields) {
        let block = self.block();
        let on_rails = self.carrier.is_on_rails();
        let ends = [self.extent.min.x, self.extent.max.x];
        let fake_bogies = |gear: &Gear<'_>| gear.fake_bogies(&self.gear[0], on_rails, ends);
        let lists = if on_rails { &PART_LISTS[..1] } else { &PART_LISTS };
        if self.game == Game::Tf3 {
            for &(key, kind) in lists {
                let items = self.gear.iter().flat_map(|gear| gear.list(kind));
                fields.add(format!("{block}.config.{key}"), distinct(items));
            }
            let levels: Value = self.gear.iter().map(fake_bogies).collect();
            return fields.add(format!("{block}.config.fakeBogies"), levels);
        }
        for (level, gear) in (1..).zip(&self.gear) {
            for &(key, kind) in lists {
                fields.add(format!("{block}.configs.{level}.{key}"), distinct(gear.list(kind)));
            }
            fields.add(format!("{block}.configs.{level}.fakeBogies"), fake_bogies(gear));
        }
    }
}

fn distinct(items: impl Iterator<Item = Value>) -> Value {
    let mut list = Vec::new();
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
    Value::from_iter(list)
}
