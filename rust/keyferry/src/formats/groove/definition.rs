//! A groove as its text states it, and the lines that state it.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const AXES: [&str; 3] = ["x", "y", "z"];

/// A procedural loop on one actor. Lengths are in game units.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Groove {
    pub(super) actor: String,
    /// The axis about which the actor turns to the camera.
    pub(super) lollipop: Option<usize>,
    pub(super) trigger: Trigger,
    pub(super) path: Option<Path>,
    pub(super) animation: Option<Animation>,
}

/// How near the camera must be for a groove to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Trigger {
    /// Within 6 units, as cars have it.
    #[default]
    Constant,
    /// Within the view distance, as tracks have it.
    Distance,
}

/// Where the actor is, in its parent's space.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Path {
    pub(super) centre: DVec3,
    pub(super) drive: Drive,
    pub(super) course: Course,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Course {
    Straight { distance: DVec3 },
    Circular { radius: f64, axis: Option<usize> },
}

/// How the actor turns or changes shape about a point of its own space.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Animation {
    pub(super) centre: DVec3,
    pub(super) action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// A rock by `degrees`, or a spin without them.
    Turn { drive: Drive, axis: Option<usize>, degrees: Option<f64> },
    /// A throb, or else a shear. The drives share their mode.
    Warp { throb: bool, drives: [Drive; 3], percent: DVec3 },
}

/// What moves one parameter: a mode and the value that goes with it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Drive {
    /// Cycles per second.
    Timed(Shape, f64),
    /// The slot's value times the amplitude.
    Controlled(i32),
    /// The slot's value.
    Absolute(i32),
    /// Letters that stand for states of a Carmageddon 2 car. Played as 0.
    TextureBits(String),
}

/// The wave of a timed mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// A sine.
    Harmonic,
    /// A triangle that starts at its lowest.
    Linear,
    /// A ramp from 0 that jumps back.
    Continuous,
    /// A square that starts high.
    Flash,
}

impl Shape {
    pub(super) const ALL: [Self; 4] = [Self::Harmonic, Self::Linear, Self::Continuous, Self::Flash];

    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::Harmonic => "harmonic",
            Self::Linear => "linear",
            Self::Continuous => "continuous",
            Self::Flash => "flash",
        }
    }

    pub(super) fn jumps(self) -> bool {
        matches!(self, Self::Continuous | Self::Flash)
    }
}

impl Drive {
    pub(super) fn slot(&self) -> Option<i32> {
        match *self {
            Self::Controlled(slot) | Self::Absolute(slot) => Some(slot),
            _ => None,
        }
    }

    pub(super) fn is_timed(&self) -> bool {
        matches!(self, Self::Timed(..))
    }

    fn mode(&self) -> String {
        match self {
            Self::Timed(shape, _) => shape.keyword(),
            Self::Controlled(_) => "controlled",
            Self::Absolute(_) => "absolute",
            Self::TextureBits(_) => "texturebits",
        }
        .to_owned()
    }

    fn value(&self) -> String {
        match self {
            Self::Timed(_, rate) => number(*rate),
            Self::Controlled(slot) | Self::Absolute(slot) => slot.to_string(),
            Self::TextureBits(letters) => letters.clone(),
        }
    }
}

impl Action {
    pub(super) fn drives(&self) -> &[Drive] {
        match self {
            Self::Turn { drive, .. } => std::slice::from_ref(drive),
            Self::Warp { drives, .. } => drives,
        }
    }
}

impl Groove {
    /// Its drives, in the order in which the game binds them to slots.
    pub(super) fn drives(&self) -> impl Iterator<Item = &Drive> {
        self.path
            .iter()
            .map(|path| &path.drive)
            .chain(self.animation.iter().flat_map(|it| it.action.drives()))
    }

    pub(super) fn drives_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Drive> {
        let of_animation =
            self.animation.iter_mut().flat_map(|animation| match &mut animation.action {
                Action::Turn { drive, .. } => std::slice::from_mut(drive),
                Action::Warp { drives, .. } => drives,
            });
        self.path.iter_mut().map(|path| &mut path.drive).chain(of_animation)
    }

    pub(super) fn action(&self) -> Option<&Action> {
        self.animation.as_ref().map(|animation| &animation.action)
    }

    /// Whether the game throws the actor's rest rotation and scale away.
    pub(super) fn discards_rest(&self) -> bool {
        self.animation.is_some() || self.lollipop.is_some()
    }

    /// Its lines, each with a few words on what it means.
    pub(super) fn fields(&self) -> Vec<(String, &'static str)> {
        let lollipop = self
            .lollipop
            .map_or("not a lollipop".to_owned(), |axis| format!("{}lollipop", AXES[axis]));
        let trigger = if self.trigger == Trigger::Distance { "distance" } else { "constant" };
        let mut fields = vec![(self.actor.clone(), ""), (lollipop, ""), (trigger.to_owned(), "")];
        fields.extend(
            self.path.as_ref().map_or_else(|| vec![("no path".to_owned(), "")], Path::fields),
        );
        fields.extend(
            self.animation
                .as_ref()
                .map_or_else(|| vec![("no animation".to_owned(), "")], Animation::fields),
        );
        fields
    }
}

impl Path {
    pub(super) fn line_count(&self) -> usize {
        self.fields().len()
    }

    fn fields(&self) -> Vec<(String, &'static str)> {
        let (keyword, rest) = match self.course {
            Course::Straight { distance } => ("straight", vec![(vector(distance), "distance")]),
            Course::Circular { radius, axis } => {
                ("circular", vec![(number(radius), "radius"), axis_field(axis)])
            }
        };
        let drive = drive_field(std::slice::from_ref(&self.drive));
        [
            vec![
                (keyword.to_owned(), ""),
                (self.drive.mode(), ""),
                (vector(self.centre), "centre"),
                drive,
            ],
            rest,
        ]
        .concat()
    }
}

impl Animation {
    fn fields(&self) -> Vec<(String, &'static str)> {
        let (keyword, rest) = match self.action {
            Action::Turn { axis, degrees: None, .. } => ("spin", vec![axis_field(axis)]),
            Action::Turn { axis, degrees: Some(by), .. } => {
                ("rock", vec![axis_field(axis), (number(by), "degrees")])
            }
            Action::Warp { throb, percent, .. } => {
                (if throb { "throb" } else { "shear" }, vec![(vector(percent), "percent")])
            }
        };
        let drives = self.action.drives();
        let centre = (vector(self.centre), "centre");
        [vec![(keyword.to_owned(), ""), (drives[0].mode(), ""), drive_field(drives), centre], rest]
            .concat()
    }
}

fn drive_field(drives: &[Drive]) -> (String, &'static str) {
    let meaning = match drives[0] {
        Drive::Timed(..) => "cycles per second",
        Drive::TextureBits(_) => "",
        _ => "GroovyFunkRef",
    };
    (drives.iter().map(Drive::value).collect::<Vec<_>>().join(","), meaning)
}

fn axis_field(axis: Option<usize>) -> (String, &'static str) {
    (axis.map_or("none", |axis| AXES[axis]).to_owned(), "axis")
}

/// The shortest plain decimal that reads back as the same number. Adding 0 turns `-0` into `0`.
fn number(value: f64) -> String {
    (value + 0.0).to_string()
}

fn vector(value: DVec3) -> String {
    value.to_array().map(number).join(",")
}
