//! What each node's extras say.

use crate::diagnostic::{Diagnostics, Severity};
use crate::format::Context;
use crate::formats::rvgl::codes::BAD_SETTING;
use crate::formats::rvgl::extras::{EXTRAS, NodeExtras};
use crate::formats::rvgl::import::PLACEHOLDER_FACES;
use crate::formats::rvgl::options::Settings;
use crate::formats::rvgl::track;
use crate::scene::Scene;

/// What one node's extras say.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeSettings {
    pub(crate) settings: Settings,
    pub(crate) extras: NodeExtras,
}

impl NodeSettings {
    /// Whether it is the root of an import from the track that is being written.
    pub(super) fn is_from(&self, cx: &Context<'_>) -> bool {
        self.extras.track.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(track::name(cx)))
    }
}

/// Reads every node's extras, and hands collision and surface down the trees.
pub(super) fn read(scene: &Scene, log: &mut Diagnostics) -> Vec<NodeSettings> {
    let mut all = vec![NodeSettings::default(); scene.nodes.len()];
    for id in scene.parents_first() {
        let node = &scene[id];
        let owner = scene.label(id);
        let (mut settings, mut extras): (Settings, NodeExtras) =
            EXTRAS.load_two(&node.extras, &owner, log);
        if node.parent.is_some() {
            warn_of_object_settings(&settings, &owner, log);
        }
        // An imported mesh had its own collision file or none, whatever its parent had.
        if let (Some(parent), None) = (node.parent, &extras.model) {
            let inherited = &all[parent.0].settings;
            settings.collision = settings.collision.or(inherited.collision);
            settings.surface = settings.surface.or(inherited.surface);
        }
        // A mesh modelled in a placeholder's stead is a new model, which must not replace one of
        // the game's own.
        let primitives = node.mesh.iter().flat_map(|&mesh| &scene[mesh].primitives);
        let triangles: usize = primitives.map(|primitive| primitive.triangles.len()).sum();
        if extras.placeholder == Some(true) && triangles != PLACEHOLDER_FACES {
            extras.placeholder = None;
            extras.model = None;
        }
        extras.model = extras.model.filter(|name| is_plain(name));
        all[id.0] = NodeSettings { settings, extras };
    }
    all
}

/// Warns of settings that speak of a whole object, on a node that is only a part of one.
fn warn_of_object_settings(settings: &Settings, owner: &str, log: &mut Diagnostics) {
    let fields = serde_json::json!(settings);
    for (key, value) in fields.as_object().into_iter().flatten() {
        if !value.is_null() && !matches!(key.as_str(), "collision" | "surface" | "effects") {
            let message = format!(
                "the RVGL setting {key} of {owner:?} counts only on a node without a parent"
            );
            let problem = BAD_SETTING.with(message).severity(Severity::Warning).object(owner);
            log.push(problem.help("move it to the top of the tree"));
        }
    }
}

/// Whether a name can stand between the quotes of a `MODEL` or `SFX` line.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_control() || c == '"')
}
