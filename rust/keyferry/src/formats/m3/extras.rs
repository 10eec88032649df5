//! What glTF cannot say about a model, as it rides in extras under the key `m3`.

use serde::{Deserialize, Serialize};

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
}

/// A node called `Ref_...` is an attachment point of that name.
pub(super) fn attachments_by_name(name: &str) -> Vec<String> {
    name.get(..4)
        .filter(|prefix| prefix.eq_ignore_ascii_case("ref_"))
        .map(|_| name.to_owned())
        .into_iter()
        .collect()
}

/// An animation id. It travels as hexadecimal text, since Blender's integers end at 2³¹.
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
            .map_err(|_| format!("{text:?} is not a hexadecimal animation id"))
    }
}

/// On a clip: the settings that no other part of Keyferry looks at.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ClipExtras {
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
}
