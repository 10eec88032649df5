//! What rides in `extras.keyferry.groove`, because curves cannot say it.

use image::RgbaImage;
use serde::{Deserialize, Serialize};

use super::NAME;
use super::binary::ActorId;
use super::bound::BoundGrooves;
use super::codes::SETTING;
use super::definition::{Groove, Trigger};
use super::syntax::{Corner, GrooveFile};
use crate::export::outputs::checksum;
use crate::scene::extras::Entry;

pub(super) const EXTRAS: Entry = Entry { key: NAME, code: SETTING };

/// The material of the boxes that stand in for missing models. Its name marks them even without
/// extras.
pub(super) const PLACEHOLDER_MATERIAL: &str = "Groove placeholder";

/// The settings of a node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NodeExtras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) lollipop: Option<Lollipop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trigger: Option<Trigger>,
    /// Makes it a car's wheel, with the actors and slots that go with that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) wheel: Option<Corner>,
    /// How it steers, if it is a wheel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) steering: Option<Steering>,
    /// The game writes the opposite of the wheel's travel to its suspension slot.
    #[serde(skip)]
    pub(super) negates_suspension: bool,
    /// Moves it along its parent's Y.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) suspension_slot: Option<u16>,
    /// Turns it about its Y, in degrees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) steering_slot: Option<u16>,
    /// Turns it about its X, in turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) spin_slot: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) actor: Option<Origin>,
}

impl NodeExtras {
    pub(super) fn binds_slots(&self) -> bool {
        self.suspension_slot.or(self.steering_slot).or(self.spin_slot).is_some()
    }

    /// Whether its node must become an actor even if it shows nothing.
    pub(super) fn needs_actor(&self) -> bool {
        self.actor.is_some()
            || self.binds_slots()
            || self.lollipop.and_then(Lollipop::axis).is_some()
    }
}

/// Which way a wheel turns when the car steers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Steering {
    None,
    /// As the front wheels of an ordinary car do.
    Normal,
    Opposite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Lollipop {
    X,
    Y,
    Z,
    None,
}

impl Lollipop {
    pub(super) fn about(axis: usize) -> Self {
        [Self::X, Self::Y, Self::Z][axis]
    }

    pub(super) fn axis(self) -> Option<usize> {
        (self != Self::None).then_some(self as usize)
    }
}

/// The actor that a node was made from, in game units.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Origin {
    pub(super) name: String,
    /// Its place in the ACT.
    pub(super) order: u32,
    pub(super) matrix: [f64; 12],
    #[serde(skip_serializing_if = "is_default")]
    pub(super) kind: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) style: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) material: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) bounds: Option<[f32; 6]>,
    /// No ACT had it.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) placeholder: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) grooves: Vec<StoredGroove>,
    /// The time on the game's clock at which the clip begins, in seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) clock: f64,
    /// On a root: the name of the ACT.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) file: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredGroove {
    /// Its place in the section.
    pub(super) order: u32,
    /// Its lines.
    #[serde(rename = "text", with = "as_text")]
    pub(super) groove: Groove,
}

impl Origin {
    /// The origin of every actor, by its id.
    pub(super) fn of_all(bound: &BoundGrooves<'_>, file: &GrooveFile) -> Vec<Self> {
        let (actors, clock) = (&bound.assembly.actors, file.clock());
        let origin = |index: usize| {
            let actor = actors[ActorId(index)].clone();
            Self {
                name: actor.name,
                order: index as u32,
                matrix: actor.matrix.to_cols_array(),
                kind: actor.kind,
                style: actor.style,
                model: actor.model,
                material: actor.material,
                bounds: actor.bounds,
                placeholder: actor.placeholder,
                ..Self::default()
            }
        };
        let mut origins: Vec<Self> = (0..actors.count()).map(origin).collect();
        for (order, groove) in (0..).zip(file.grooves()) {
            if let Some(origin) = bound.by_name.get(&groove.actor).map(|id| &mut origins[id.0]) {
                origin.grooves.push(StoredGroove { order, groove: groove.clone() });
                origin.clock = clock;
            }
        }
        origins
    }

    /// Whether an import could have made it. Its name goes into the game's text only if the parser
    /// has read it there.
    pub(super) fn is_consistent(&self) -> bool {
        self.grooves.iter().all(|stored| stored.groove.actor == self.name)
            && !(self.placeholder && self.grooves.is_empty())
    }

    /// Its grooves as one.
    pub(super) fn groove(&self) -> Option<Groove> {
        self.grooves.iter().map(|stored| stored.groove.clone()).reduce(Groove::then)
    }
}

/// What a material was in its MAT.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MaterialExtras {
    pub(super) name: String,
    /// Absent if no MAT had it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) flags: Option<i32>,
    pub(super) color: [u8; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) texture: Option<String>,
    /// The [`fingerprint`] of that picture, if it was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) picture: Option<String>,
}

/// Tells whether a picture was repainted, however an editor has saved it. It is text, since
/// Blender's integers end at 2³¹.
pub(super) fn fingerprint(pixels: &RgbaImage) -> String {
    format!("{:08x}", checksum(pixels.as_raw()))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A groove as the lines that the game reads, so that one parser checks both.
mod as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Groove, GrooveFile};

    pub(super) fn serialize<S: Serializer>(
        groove: &Groove,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(
            &groove.fields().into_iter().map(|(line, _)| line).collect::<Vec<_>>().join("\n"),
        )
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Groove, D::Error> {
        let groove = GrooveFile::lone_groove(&String::deserialize(deserializer)?);
        groove.ok_or_else(|| serde::de::Error::custom("these are not the lines of one groove"))
    }
}
