//! The event names that the game's own scripts fire, and what each one's time means.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::Carrier::{Air, Rail, Road, Ship, Static, Tram};
use self::Timing::{Loop, Once, Other, Slider};
use super::lua::Value;

/// What kind of thing a model is, as far as its animation goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Carrier {
    #[serde(rename = "train")]
    Rail,
    Tram,
    Road,
    Air,
    Ship,
    #[serde(rename = "none")]
    Static,
}

impl Carrier {
    /// The kind of vehicle that a model's metadata describes.
    pub(super) fn of(metadata: &Value) -> Option<Self> {
        let blocks = [
            ("railVehicle", Rail),
            ("roadVehicle", Road),
            ("airVehicle", Air),
            ("waterVehicle", Ship),
        ];
        let by_block = blocks.into_iter().find(|(key, _)| !metadata[*key].is_nil());
        let said = metadata["transportVehicle"]["carrier"].text().and_then(Self::named);
        said.or(by_block.map(|(_, carrier)| carrier))
    }

    /// The kind that the game keeps in a folder such as `vehicle/tram/`.
    pub(super) fn of_folder(path: &str) -> Option<Self> {
        Self::named(path.split_once("vehicle/")?.1.split('/').next()?)
    }

    /// By any of the words that the game has for it.
    pub(super) fn named(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "rail" | "train" | "tiltingtrain" | "waggon" => Some(Rail),
            "tram" => Some(Tram),
            "road" | "bus" | "truck" | "car" => Some(Road),
            "air" | "plane" => Some(Air),
            "ship" | "water" => Some(Ship),
            _ => None,
        }
    }

    pub(super) fn is_on_rails(self) -> bool {
        ON_RAILS.contains(&self)
    }
}

/// A transformator of the base game.
pub(super) struct Stock {
    pub(super) carrier: Carrier,
    /// Its folder under `vehicle/`.
    folder: &'static str,
    /// The word in the name of its script, and the name of that script's table.
    pub(super) word: &'static str,
    /// The name of its `.trf`.
    stem: &'static str,
}

/// The tables of the road's and the air's scripts, and the ship's script, are guesses by analogy.
pub(super) static STOCK: [Stock; 6] = [
    Stock { carrier: Rail, folder: "train/shared", word: "train", stem: "default_train" },
    Stock { carrier: Tram, folder: "tram/shared", word: "tram", stem: "default_tram" },
    Stock { carrier: Road, folder: "shared", word: "road", stem: "default_road" },
    Stock { carrier: Air, folder: "shared", word: "air", stem: "default_air" },
    Stock { carrier: Ship, folder: "ship/shared", word: "ship", stem: "default_ship" },
    Stock { carrier: Rail, folder: "train/shared", word: "tiltingTrain", stem: "tilting_train" },
];
/// Does all that the train's does, and is alone in playing [`TILT`].
pub(super) static TILTING_TRAIN: &Stock = &STOCK[5];
pub(super) const TILT: &str = "tilt";

impl Stock {
    pub(super) fn of(carrier: Carrier) -> Option<&'static Self> {
        STOCK.iter().find(|stock| stock.carrier == carrier)
    }

    /// The one that a model's `transformator.name` names.
    pub(super) fn named(reference: &str) -> Option<&'static Self> {
        STOCK.iter().find(|stock| stock.transformator() == reference)
    }

    pub(super) fn transformator(&self) -> String {
        format!("::/vehicle/{}/{}.trf", self.folder, self.stem)
    }

    /// The events that it plays.
    pub(super) fn events(&self) -> Vec<String> {
        let mut events = fired(Some(self.carrier));
        events.retain(|event| event != TILT || self.word == TILTING_TRAIN.word);
        events
    }

    pub(super) fn script(&self) -> String {
        format!("::/vehicle/{}/transformator_{}.script", self.folder, self.word)
    }
}

/// How the game picks the time in an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing {
    Loop,
    Once,
    /// Anywhere from 0 to 1000 ms.
    Slider,
    Other,
}

const VEHICLES: &[Carrier] = &[Rail, Tram, Road, Air, Ship];
const ON_RAILS: &[Carrier] = &[Rail, Tram];

const EVENTS: &[(&[&str], Timing, &[Carrier])] = &[
    (&["forever"], Loop, &[Rail, Tram, Road, Air, Ship, Static]),
    (&["drive"], Loop, VEHICLES),
    (&["wheels"], Loop, &[Rail]),
    (&["open_all_doors", "open_doors_left", "open_doors_right"], Once, VEHICLES),
    (&["close_all_doors", "close_doors_left", "close_doors_right"], Once, VEHICLES),
    (&["empty_load"], Other, VEHICLES),
    (&["pantograph"], Slider, &[Tram]),
    (&[TILT], Other, &[Rail]),
    (&["paddles"], Loop, &[Ship]),
    (&["rudder"], Slider, &[Ship, Air]),
    (&["elevator", "aileron_left", "aileron_right", "flaps"], Slider, &[Air]),
    (&["pitch", "beacon_lights", "strobe_lights"], Other, &[Air]),
    (&["open_wheels", "close_wheels", "open_doors_cargo", "close_doors_cargo"], Once, &[Air]),
    (&["green", "red", "open", "close"], Once, &[Static]),
    (&["idle_green", "idle_red", "idle_open", "idle_closed"], Loop, &[Static]),
    (&PEOPLE, Loop, &[Static]),
    (&["hours", "minutes", "seconds"], Other, &[Static]),
];

/// Also the values of a seat's `animation`.
pub(super) const PEOPLE: [&str; 5] = ["idle", "walk", "sitting", "driving", "driving_upright"];

/// A condition with an `_on` and an `_off` event.
#[derive(Debug, PartialEq)]
pub(super) struct State {
    /// The events' names without those endings.
    pub(super) name: &'static str,
    carriers: &'static [Carrier],
    /// One of the places in a train, which exclude each other.
    pub(super) is_position: bool,
    /// Transport Fever 2's list of node numbers for it, in a vehicle's `configs`.
    pub(super) list: Option<&'static str>,
}

const fn position(name: &'static str, list: Option<&'static str>) -> State {
    State { name, carriers: ON_RAILS, is_position: true, list }
}

const fn state(
    name: &'static str,
    carriers: &'static [Carrier],
    list: Option<&'static str>,
) -> State {
    State { name, carriers, is_position: false, list }
}

pub(super) const STATES: [State; 20] = [
    position("front_forward_parts", Some("frontForwardParts")),
    position("inner_forward_parts", Some("innerForwardParts")),
    position("back_forward_parts", Some("backForwardParts")),
    position("front_backward_parts", Some("frontBackwardParts")),
    position("inner_backward_parts", Some("innerBackwardParts")),
    position("back_backward_parts", Some("backBackwardParts")),
    position("single_forward_parts", None),
    position("single_backward_parts", None),
    state("forward_parts", ON_RAILS, None),
    state("backward_parts", ON_RAILS, None),
    state("has_previous", ON_RAILS, None),
    state("has_no_previous", ON_RAILS, None),
    state("has_next", ON_RAILS, None),
    state("has_no_next", ON_RAILS, None),
    state("brake_lights", &[Rail, Tram, Road], Some("brakeLights")),
    state("blink_lights_left", &[Tram, Road], Some("blinkLightsLeft0")),
    state("blink_lights_right", &[Tram, Road], Some("blinkLightsRight0")),
    state("landing_light", &[Air], None),
    state("props", &[Air], None),
    state("props_blurred", &[Air], None),
];

const BASE_ANIMATIONS: &str = "::/vehicle/shared/ani/";

impl State {
    /// As people write it: `front_forward` will do for `front_forward_parts`.
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        STATES.iter().find(|state| state.name == name || state.short_name() == name)
    }

    pub(super) fn short_name(&self) -> &'static str {
        self.name.trim_end_matches("_parts")
    }

    pub(super) fn event(&self, on: bool) -> String {
        format!("{}_{}", self.name, if on { "on" } else { "off" })
    }

    /// The base game's file that shows or hides a part, for the states whose file is known to do
    /// only that.
    pub(super) fn base_animation(&self, on: bool) -> Option<String> {
        let plain = self.list.is_some() && !self.name.starts_with("blink");
        plain.then(|| format!("{BASE_ANIMATIONS}{}.ani", self.event(on)))
    }
}

/// Whether a base-game animation shows a part or hides it; `None` for any other reference.
pub(super) fn base_animation_shows(reference: &str) -> Option<bool> {
    let (name, on) = switch(reference.strip_prefix(BASE_ANIMATIONS)?.strip_suffix(".ani")?)?;
    State::named(name)?.base_animation(on).map(|_| on)
}

/// `("x", true)` for `x_on`, `("x", false)` for `x_off`.
pub(super) fn switch(event: &str) -> Option<(&str, bool)> {
    event
        .strip_suffix("_on")
        .map(|name| (name, true))
        .or_else(|| Some((event.strip_suffix("_off")?, false)))
}

/// `x_off` for `x_on`, and the reverse.
pub(super) fn partner(event: &str) -> Option<String> {
    switch(event).map(|(name, on)| format!("{name}_{}", if on { "off" } else { "on" }))
}

/// The `close…` that undoes a stock `open…`.
pub(super) fn closing(event: &str) -> Option<String> {
    event
        .strip_prefix("open")
        .filter(|_| timing(event).is_some())
        .map(|rest| format!("close{rest}"))
}

/// The event of a clip. As in the game's FBX import, `#` and what follows only tell clips apart.
pub(super) fn of_clip(name: &str) -> &str {
    name.split('#').next().unwrap_or(name).trim()
}

/// `None` for a custom event.
pub(super) fn timing(event: &str) -> Option<Timing> {
    let listed =
        EVENTS.iter().find(|(names, ..)| names.contains(&event)).map(|(_, timing, _)| *timing);
    listed.or_else(|| {
        switch(event)
            .filter(|(name, _)| STATES.iter().any(|state| state.name == *name))
            .map(|_| Other)
    })
}

/// The events that the game fires on this kind of model, or on any.
pub(super) fn fired(carrier: Option<Carrier>) -> Vec<String> {
    let fits = |carriers: &[Carrier]| carrier.is_none_or(|carrier| carriers.contains(&carrier));
    let plain =
        EVENTS.iter().filter(|(.., carriers)| fits(carriers)).flat_map(|(names, ..)| *names);
    let states = STATES
        .iter()
        .filter(|state| fits(state.carriers))
        .flat_map(|s| [s.event(true), s.event(false)]);
    plain.map(|&name| name.to_owned()).chain(states).collect()
}
