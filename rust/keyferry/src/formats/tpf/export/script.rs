//! The script that plays custom events in Transport Fever 3, and the transformator that runs it.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::formats::tpf::events::Stock;
use crate::formats::tpf::lua::{self, Value, quote, table};
use crate::formats::tpf::options::{Driver, word_of};
use crate::wording::decimal;

/// The table in our script that holds its function.
const TABLE: &str = "keyferry";
const SECONDS_A_DAY: usize = 86_400;

/// The six states of a flight lie evenly along the event, which plays on from each to the next.
const FLIGHT: &str = "\
local function flight_share(info)
	local states = api.type.enum.FlightState
	local order = { states.Taxi0, states.TakeOff, states.Flight, states.Approach, states.Landing, \
                      states.Taxi1, }
	for place = 1, #order do
		if info and info.aircraft and info.aircraft.flightState == order[place] then
			return (place - 1) / (#order - 1)
		end
	end
end

local function play_flight(event, length, state, out)
	local before, now = flight_share(state.previousInfo), flight_share(state.currentInfo)
	if now then
		out:addAnimationState(event, -1, math.floor(now * length), false, false)
	end
	if before and now and before < now then
		out:triggerAnimation(event, math.floor(before * length), math.floor(now * length))
	end
end

";

/// How a script plays one event.
#[derive(Clone, Copy)]
pub(super) struct Drive {
    pub(super) driver: Driver,
    /// The event's milliseconds.
    pub(super) length: f64,
    /// For [`Driver::Speed`], the metres per second at which it is at its end.
    pub(super) top: f64,
}

/// The content of the `.trf.lua` that runs the script `reference`.
pub(super) fn transformator(reference: &str, stock: Option<&Stock>) -> Value {
    let call = |script: &str, table: &str, function: &str| {
        table! { "fileName" => format!("{script}@{table}.{function}"), "params" => table! {} }
    };
    let mut file = table! { "updateScript" => call(reference, TABLE, "updateFn") };
    // Of a tilting train's script, only the function that moves the parts is known.
    if let Some(plain) = stock.and_then(|stock| Stock::of(stock.carrier)) {
        *file.slot("updateParticleSystemScript") =
            call(&plain.script(), plain.word, "updateParticleSystemFn");
    }
    file
}

pub(super) fn text(drives: &BTreeMap<String, Drive>, stock: Option<&Stock>) -> String {
    let mut text = String::new();
    if let Some(stock) = stock {
        let file = quote(&format!("{}.tl", stock.script()));
        _ = writeln!(text, "local stock = ug_require and ug_require {file}\n");
    }
    if drives.values().any(|drive| drive.driver == Driver::Flight) {
        text += FLIGHT;
    }
    text += "local function update(captured, state, out)\n";
    if let Some(stock) = stock {
        text +=
            "\t-- This script replaces the stock one, which plays the doors, wheels and lights.\n";
        _ = writeln!(text, "\tstock.{}.updateFn(captured, state, out)", stock.word);
    }
    text += "\tlocal now = state.currentInfo or { }\n";
    for (event, drive) in drives {
        text += &statement(&quote(event), drive);
    }
    text += "end\n\nfunction data()\nreturn {\n";
    _ = writeln!(text, "\t{TABLE} = {{ updateFn = update, }},");
    text += "\t-- For the next export; the game ignores these.\n";
    for (key, value) in choices(drives, stock).fields() {
        _ = writeln!(text, "\t{},", lua::field(key, value).replace('\n', "\n\t"));
    }
    text + "}\nend\n"
}

/// The lines that play one event, which is given in quotes.
fn statement(event: &str, drive: &Drive) -> String {
    let length = decimal(drive.length, 3);
    // A loop's time keeps growing: wrapping it would make the game blend backwards.
    let (known, time, loops) = match drive.driver {
        Driver::Flight => return format!("\tplay_flight({event}, {length}, state, out)\n"),
        Driver::Distance => (
            "now.landVehicle and now.landVehicle.wheelAnimationInfo",
            "now.landVehicle.wheelAnimationInfo.totalDist * 1000".to_owned(),
            true,
        ),
        Driver::Speed => {
            let top = decimal(drive.top, 6);
            let share = format!("math.min(math.max(now.vehicle.speed / {top}, 0), 1)");
            ("now.vehicle", format!("{share} * {length}"), false)
        }
        Driver::TimeOfDay => {
            ("now.world", format!("now.world.timeOfDaySec / {SECONDS_A_DAY} * {length}"), false)
        }
        Driver::Time | Driver::None => {
            ("now.world", "now.world.gameTime + state.entityId".to_owned(), true)
        }
    };
    let call = format!("out:addAnimationState({event}, -1, {time}, {loops}, false)");
    format!("\tif {known} then\n\t\t{call}\n\tend\n")
}

/// What the next export must know to write the script again.
fn choices(drives: &BTreeMap<String, Drive>, stock: Option<&Stock>) -> Value {
    let mut choices = table! { "drivers" => table! {} };
    if let Some(stock) = stock {
        *choices.slot("stock") = stock.word.into();
    }
    for (event, drive) in drives {
        let kept = choices.slot("drivers").slot(event);
        *kept.slot("by") = word_of(drive.driver).into();
        if !matches!(drive.driver, Driver::Time | Driver::Distance) {
            *kept.slot("length") = drive.length.into();
        }
        if drive.driver == Driver::Speed {
            *kept.slot("top") = drive.top.into();
        }
    }
    choices
}
