//! The options and extras that decide how meshes look.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::extras::EXTRAS;
use crate::scene::{Node, Scene};

/// Options for writing meshes and their pictures.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct LookOptions {
    /// The light that is baked into vertex colours, since the game has no sun.
    pub(super) shading: Shading,
    /// Still meshes per second of a flipbook, as far as the track's 64 models allow. Default: 12.
    #[schemars(range(min = 1, max = 60))]
    pub(super) flipbook_rate: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Shading {
    /// Light from above, as bright as the worlds of released tracks.
    #[default]
    Sun,
    /// The same, and darker in each part's own corners and hollows.
    Occlusion,
    /// Colours as they are.
    None,
}

/// Options for reading what stands around the animations.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct SceneryOptions {
    /// Also bring the track's world and its instances, as still scenery that an export never
    /// writes.
    pub(super) world: bool,
}

/// What a material's extras say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MaterialExtras {
    /// The page of the track that it shows, or the number of its texture animation.
    pub(super) page: Option<u16>,
    /// Of its polygons, as the game stores them.
    pub(super) flags: Option<u16>,
    /// A checksum of the frames that its texture animation had when it was imported.
    pub(super) frames: Option<String>,
    pub(super) translucent: Option<bool>,
    pub(super) additive: Option<bool>,
    /// Whether it reflects the environment.
    pub(super) environment: Option<bool>,
    /// Whether light is baked into its colours.
    pub(super) shaded: Option<bool>,
}

impl MaterialExtras {
    /// Whether the material comes from the game's own files, and so has its final colours.
    pub(super) fn is_from_game(&self) -> bool {
        self.page.is_some() || self.flags.is_some()
    }
}

/// The scene without the meshes of an imported world, which the track has already.
pub(super) fn without_scenery(scene: &Scene) -> Cow<'_, Scene> {
    let is_scenery =
        |node: &Node| node.extras.get(EXTRAS.key).is_some_and(|it| it["world"] == true);
    if !scene.nodes.iter().any(is_scenery) {
        return Cow::Borrowed(scene);
    }
    let mut scene = scene.clone();
    for node in scene.nodes.iter_mut().filter(|node| is_scenery(node)) {
        node.mesh = None;
    }
    Cow::Owned(scene)
}
