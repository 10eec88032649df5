//! Sounds, sparks and lights. A bone has at most one of each, and every field lasts until it is set
//! again, so "absent" and "default" differ.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What changes about a bone's effects. `Name` says which sound: a number in the game's file, text
/// in extras.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, bound(deserialize = "Name: Default + Deserialize<'de>"))]
#[schemars(bound = "Name: Default + Serialize + JsonSchema")]
pub(super) struct Effects<Name> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sound: Option<Sound<Name>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) spark: Option<Spark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) light: Option<Light>,
}

/// A sound that the part plays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, bound(deserialize = "Name: Default + Deserialize<'de>"))]
#[schemars(bound = "Name: Default + Serialize + JsonSchema")]
pub(super) struct Sound<Name> {
    /// The `.wav` in the track's `custom` folder, without extension. Empty for silence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<Name>,
    /// Multiplies how far it carries, 0 to 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) range: Option<f64>,
    /// Whether it repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) looping: Option<bool>,
}

/// Particles that the part throws.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Spark {
    /// Particle type, 0 to 63; -1 for none.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<i32>,
    /// 0 to 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) average_speed: Option<f64>,
    /// 0 to 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) variable_speed: Option<f64>,
    /// 1 to 200; 0 for a single burst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) frequency: Option<f64>,
}

/// A light that the part carries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Light {
    /// 0 omni, 1 omni normal, 2 spot, 3 spot normal; -1 for off.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<i32>,
    /// Red, green and blue, -1024 to 1024; negative darkens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) color: Option<[f64; 3]>,
    /// In game units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reach: Option<f64>,
    /// Degrees, 1 to 180; spots only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cone_size: Option<f64>,
    /// 1 to 255; 0 for steady.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) flicker_speed: Option<f64>,
}

pub(super) const SPARK_TYPES: RangeInclusive<i32> = -1..=63;
pub(super) const LIGHT_TYPES: RangeInclusive<i32> = -1..=3;

impl<Name: Default> Effects<Name> {
    pub(super) fn is_empty(&self) -> bool {
        self.sound.is_none() && self.spark.is_none() && self.light.is_none()
    }

    /// The same effects with the sound named another way.
    pub(super) fn renamed<Other>(&self, rename: impl FnOnce(&Name) -> Other) -> Effects<Other> {
        let sound = self.sound.as_ref().map(|sound| Sound {
            name: sound.name.as_ref().map(rename),
            range: sound.range,
            looping: sound.looping,
        });
        Effects { sound, spark: self.spark.clone(), light: self.light.clone() }
    }

    /// Takes over each field that `later` has, as the game does from keyframe to keyframe.
    pub(super) fn update(&mut self, later: Self) {
        if let Some(new) = later.sound {
            let old = self.sound.take().unwrap_or_default();
            self.sound = Some(Sound {
                name: new.name.or(old.name),
                range: new.range.or(old.range),
                looping: new.looping.or(old.looping),
            });
        }
        if let Some(new) = later.spark {
            let old = self.spark.take().unwrap_or_default();
            self.spark = Some(Spark {
                kind: new.kind.or(old.kind),
                average_speed: new.average_speed.or(old.average_speed),
                variable_speed: new.variable_speed.or(old.variable_speed),
                frequency: new.frequency.or(old.frequency),
            });
        }
        if let Some(new) = later.light {
            let old = self.light.take().unwrap_or_default();
            self.light = Some(Light {
                kind: new.kind.or(old.kind),
                color: new.color.or(old.color),
                reach: new.reach.or(old.reach),
                cone_size: new.cone_size.or(old.cone_size),
                flicker_speed: new.flicker_speed.or(old.flicker_speed),
            });
        }
    }

    /// What goes on after its keyframe: all but a sound that plays once and a single burst.
    pub(super) fn lasting(mut self) -> Self {
        if let Some(sound) = self.sound.as_mut().filter(|sound| sound.looping != Some(true)) {
            sound.name = None;
        }
        if let Some(spark) = self.spark.as_mut().filter(|it| it.frequency.unwrap_or(0.0) == 0.0) {
            spark.kind = None;
        }
        self
    }

    /// Switches off each kind of effect that `other` has and this one leaves unsaid.
    pub(super) fn switch_off(&mut self, other: &Self) {
        if other.sound.is_some() {
            self.sound.get_or_insert_default().name.get_or_insert_default();
        }
        if other.spark.is_some() {
            self.spark.get_or_insert_default().kind.get_or_insert(-1);
        }
        if other.light.is_some() {
            self.light.get_or_insert_default().kind.get_or_insert(-1);
        }
    }

    /// The kinds of effect that one bone's `changes` speak of without ever saying which.
    pub(super) fn never_started<'a>(
        changes: impl Iterator<Item = &'a Self> + Clone,
    ) -> Vec<&'static str>
    where
        Name: 'a,
    {
        let lacks = |says_which: fn(&Self) -> Option<bool>| {
            changes.clone().filter_map(says_which).max() == Some(false)
        };
        let kinds = [
            (lacks(|it| Some(it.sound.as_ref()?.name.is_some())), "sound without a name"),
            (lacks(|it| Some(it.spark.as_ref()?.kind.is_some())), "spark without a type"),
            (lacks(|it| Some(it.light.as_ref()?.kind.is_some())), "light without a type"),
        ];
        kinds.into_iter().filter_map(|(lacks, what)| lacks.then_some(what)).collect()
    }

    /// Names the first value that lies outside the range the game documents.
    pub(super) fn check_ranges(&self) -> Result<(), String> {
        let (spark, light) =
            (self.spark.clone().unwrap_or_default(), self.light.clone().unwrap_or_default());
        let wide = |range: RangeInclusive<i32>| f64::from(*range.start())..=f64::from(*range.end());
        let fields = [
            ("sound range", self.sound.as_ref().and_then(|sound| sound.range), 0.0..=100.0),
            ("spark type", spark.kind.map(f64::from), wide(SPARK_TYPES)),
            ("spark average_speed", spark.average_speed, 0.0..=200.0),
            ("spark variable_speed", spark.variable_speed, 0.0..=200.0),
            ("spark frequency", spark.frequency, 0.0..=200.0),
            ("light type", light.kind.map(f64::from), wide(LIGHT_TYPES)),
            ("light reach", light.reach, 0.0..=1e9),
            ("light cone_size", light.cone_size, 0.0..=180.0),
            ("light flicker_speed", light.flicker_speed, 0.0..=255.0),
        ];
        let colors = light
            .color
            .into_iter()
            .flatten()
            .map(|channel| ("light color", Some(channel), -1024.0..=1024.0));
        fields.into_iter().chain(colors).try_for_each(|(name, value, range)| match value {
            Some(value) if !range.contains(&value) => Err(format!(
                "{name} is {value}, but must be from {} to {}",
                range.start(),
                range.end()
            )),
            _ => Ok(()),
        })
    }
}
