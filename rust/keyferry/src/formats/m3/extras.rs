//! What glTF cannot say about a model, as it rides in extras under the key `m3`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::model::{Field, Form, Purpose, Slot};
use crate::export::losses::NOT_CARRIED;
use crate::scene::extras::Entry;

pub(super) const EXTRAS: Entry = Entry { key: "m3", code: NOT_CARRIED };

/// On the node of a bone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct BoneExtras {
    /// Of translation, rotation, scale and visibility.
    pub(super) ids: Option<[Id; 4]>,
    /// The attachment points here, if they are not what [`attachments_by_name`] gives.
    pub(super) attachments: Option<Vec<String>>,
    /// The shapes that an imported model has here.
    pub(super) shapes: Option<Vec<ShapeExtras>>,
    /// The form of a node that is a shape by its name. Default: whichever fits its mesh best.
    pub(super) shape: Option<Form>,
}

/// The fields of a [`Shape`](super::model::Shape).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ShapeExtras {
    pub(super) purpose: Purpose,
    pub(super) form: Form,
    pub(super) size: [f32; 3],
    /// Column by column.
    pub(super) matrix: [f32; 16],
}

/// A node called `Ref_...` is an attachment point of that name.
pub(super) fn attachments_by_name(name: &str) -> Vec<String> {
    Vec::from_iter(after_prefix(name, "Ref_").map(|_| name.to_owned()))
}

/// The rest of a name that starts with `prefix` in any letter case.
pub(super) fn after_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = name.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// An animation id, or 32 flags. It travels as hexadecimal text, since Blender's integers end at
/// 2³¹.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Id(pub(super) u32);

impl From<Id> for String {
    fn from(Id(id): Id) -> Self {
        format!("{id:08x}")
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u32::from_str_radix(&text, 16)
            .map(Self)
            .map_err(|_| format!("{text:?} is not a hexadecimal number"))
    }
}

/// On a clip: the settings that no other part of Keyferry looks at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ClipExtras {
    /// All but the one for looping.
    pub(super) flags: i32,
    /// The least and the most times it plays before another variation is drawn.
    pub(super) replay: [i32; 2],
    pub(super) blend_ms: i32,
}

impl Default for ClipExtras {
    fn default() -> Self {
        Self { flags: 0, replay: [1, 1], blend_ms: 100 }
    }
}

/// On a material.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MaterialExtras {
    /// The diffuse texture's path in the game. It is written when the material has no picture.
    pub(super) texture: String,
    /// Tells the kinds of blending apart, of which glTF has one.
    pub(super) blend: u16,
    /// Its light is added to what lies behind.
    pub(super) additive: bool,
    /// The alpha of the colour texture is not opacity, but lets the team's colour through.
    pub(super) team_color: bool,
    /// All but those for two sides and for no shading.
    pub(super) flags: Option<Id>,
    pub(super) specular_power: Option<f32>,
    pub(super) specular_strength: Option<f32>,
    pub(super) layers: BTreeMap<Slot, LayerExtras>,
}

/// The fields of a layer that Keyferry animates, and whose ids it therefore keeps.
pub(super) const STORED_FIELDS: [Field; 3] = [Field::Color, Field::Multiply, Field::Offset];

/// What an imported layer keeps, so that it can be written without its picture.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LayerExtras {
    /// Its path in the game.
    pub(super) texture: String,
    pub(super) channels: u32,
    pub(super) inverted: bool,
    /// Of its [`STORED_FIELDS`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ids: Option<[Id; 3]>,
    /// How a team glow is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mode: Option<u32>,
    /// What the texture is multiplied by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) strength: Option<f32>,
}
