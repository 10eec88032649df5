//! What each node's extras say.

use crate::diagnostic::Diagnostics;
use crate::formats::rvgl::extras::{self, NodeExtras};
use crate::formats::rvgl::import::PLACEHOLDER_FACES;
use crate::formats::rvgl::options::Settings;
use crate::scene::Scene;

/// What one node's extras say.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeSettings {
    pub(crate) settings: Settings,
    pub(crate) extras: NodeExtras,
}

/// Reads every node's extras, and hands collision and surface down the trees.
pub(super) fn read(scene: &Scene, log: &mut Diagnostics) -> Vec<NodeSettings> {
    let mut all = vec![NodeSettings::default(); scene.nodes.len()];
    for id in scene.parents_first() {
        let node = &scene[id];
        let owner = || scene.label(id);
        extras::vet(&node.extras, node.parent.is_some(), owner, log);
        let mut settings: Settings = extras::load(&node.extras, owner, log);
        let mut extras: NodeExtras = extras::load(&node.extras, owner, log);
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

/// Whether a name can stand between the quotes of a `MODEL` or `SFX` line.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_control() || c == '"')
}
