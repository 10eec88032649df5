//! What users can set.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::definition::Trigger;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::options::BAD_OPTION;

/// The constant of both games' physics.
const METRES_PER_UNIT: f64 = 6.9;

/// Which game a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Game {
    /// Carmageddon.
    C1,
    /// Carmageddon 2.
    C2,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ReadOptions {
    /// The ACT file with the actors. By default, the one named like the text file.
    #[schemars(extend("format" = "path"))]
    pub(super) act: Option<String>,
    /// The DAT file with the models. By default, the one named like the ACT.
    #[schemars(extend("format" = "path"))]
    pub(super) dat: Option<String>,
    /// The MAT file with the materials. By default, the one named like the ACT.
    #[schemars(extend("format" = "path"))]
    pub(super) mat: Option<String>,
    /// The game that the file is for. By default, a car or race file tells.
    #[serde(rename = "carmageddon")]
    pub(super) game: Option<Game>,
    /// The game's palette, for 8-bit pictures and the colours of Carmageddon 1. By default,
    /// `DATA/REG/PALETTES/DRRENDER.PAL` of the game around the file.
    #[schemars(extend("format" = "path"))]
    pub(super) palette: Option<String>,
    /// Metres in one game unit.
    pub(super) unit: f64,
    /// The longest that the clip of the timed grooves may be, in seconds.
    pub(super) max_length: f64,
    /// Turn in whole degrees, as the game does, instead of smoothly.
    pub(super) exact: bool,
    /// Make no clips, but the still pose at this time on the game's clock, in seconds.
    pub(super) pose_at: Option<f64>,
    /// Slot values for `pose_at`, as in `7=20,3=0.01`.
    pub(super) inputs: Vec<String>,
    /// Where lollipops see the camera for `pose_at`, in metres.
    pub(super) camera: Option<[f64; 3]>,
    /// Set by `check` alone, since counting reads further files.
    #[serde(skip)]
    pub(super) checks_limits: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            act: None,
            dat: None,
            mat: None,
            game: None,
            palette: None,
            unit: METRES_PER_UNIT,
            max_length: 120.0,
            exact: false,
            pose_at: None,
            inputs: Vec::new(),
            camera: None,
            checks_limits: false,
        }
    }
}

impl ReadOptions {
    pub(super) fn of(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let options: Self = cx.options.parse(log)?;
        within("unit", options.unit, 1e-6, 1e6, log)?;
        within("max_length", options.max_length, 0.01, 1e6, log)?;
        within("pose_at", options.pose_at.unwrap_or(0.0), 0.0, 1e9, log)?;
        if options.pose_at.is_none() && (options.camera.is_some() || !options.inputs.is_empty()) {
            let problem = BAD_OPTION.with("the options inputs and camera describe a still pose");
            return Err(log.refuse(problem.advise("also give its time", "pose_at", 0)));
        }
        Ok(options)
    }

    pub(super) fn slot_values(&self, log: &mut Diagnostics) -> Result<Vec<(i32, f64)>, Refused> {
        let pair = |input: &str| {
            let (slot, value) = input.split_once('=')?;
            Some((
                slot.trim().parse().ok()?,
                value.trim().parse().ok().filter(|value: &f64| value.abs() < 1e9)?,
            ))
        };
        let wrong = |input| {
            BAD_OPTION.with(format!(
                "the option inputs: {input:?} is not a slot and a value, such as 7=20"
            ))
        };
        self.inputs
            .iter()
            .map(|input| pair(input).ok_or_else(|| log.refuse(wrong(input))))
            .collect()
    }
}

/// Grooves to add by the names of objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Preset {
    /// Only what the objects' own settings ask for.
    #[default]
    None,
    /// Find the wheels, and bind their spin, steering and suspension to slots.
    Car,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WriteOptions {
    /// What the export is called in the file's comments; the next one of this name replaces it. By
    /// default, the input's stem.
    pub(super) name: Option<String>,
    /// The ACT beside the text file that the actors go into, if it is not named like that file.
    #[schemars(extend("format" = "path"))]
    pub(super) act: Option<String>,
    /// The actor to put new ones under. By default, the root, or the nearest column of a track.
    pub(super) parent: Option<String>,
    /// The game that the file is for. By default, a car or race file tells.
    #[serde(rename = "carmageddon")]
    pub(super) game: Option<Game>,
    /// The game's palette, for 8-bit pictures and the colours of Carmageddon 1. By default,
    /// `DATA/REG/PALETTES/DRRENDER.PAL` of the game around the file.
    #[schemars(extend("format" = "path"))]
    pub(super) palette: Option<String>,
    /// Metres in one game unit.
    pub(super) unit: f64,
    /// When new grooves run. By default, `constant` on a car and `distance` elsewhere.
    pub(super) trigger: Option<Trigger>,
    /// Grooves to add by the names of objects.
    pub(super) preset: Preset,
    /// With the car preset: the rear wheels steer too, the other way from the front ones.
    pub(super) rear_steering: bool,
    /// Give a groove that does nothing to each part of a car that is too large for Carmageddon 2 to
    /// dent. The part then keeps its shape in a crash.
    pub(super) idle_grooves: bool,
    /// Accept parts that end elsewhere than they began: a steady turn goes on, and a slide snaps
    /// back.
    pub(super) open_loops: bool,
    /// The most waves that may be nested to follow one path or one angle.
    pub(super) max_waves: u8,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            name: None,
            act: None,
            parent: None,
            game: None,
            palette: None,
            unit: METRES_PER_UNIT,
            trigger: None,
            preset: Preset::None,
            rear_steering: false,
            idle_grooves: false,
            open_loops: false,
            max_waves: 6,
        }
    }
}

impl WriteOptions {
    pub(super) fn of(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let options: Self = cx.options.parse(log)?;
        within("unit", options.unit, 1e-6, 1e6, log)?;
        within("max_waves", options.max_waves.into(), 1.0, 32.0, log)?;
        Ok(options)
    }
}

fn within(
    option: &str,
    value: f64,
    least: f64,
    most: f64,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let problem = || {
        BAD_OPTION.with(format!(
            "the option {option} is {value}, and must lie between {least} and {most}"
        ))
    };
    log.refuse_all((!(least..=most).contains(&value)).then(problem))
}
