//! The animation that a tree was imported from, which its extras keep as text.

use super::NodeSettings;
use crate::diagnostic::Diagnostics;
use crate::formats::rvgl::animation::{Animation, Assets};
use crate::formats::rvgl::syntax;
use crate::scene::{NodeId, Scene};
use crate::text::Text;

/// The animation that a tree was imported from.
pub(crate) struct Imported {
    pub(super) root: NodeId,
    pub(crate) animation: Animation,
    pub(crate) assets: Assets,
    /// The nodes that its bones became, each with the bone's id.
    pub(crate) bones: Vec<(NodeId, usize)>,
}

impl Imported {
    /// `None` unless the root has an import's text and it still reads; the curves alone are then
    /// used.
    pub(super) fn of(
        scene: &Scene,
        root: NodeId,
        nodes: &[NodeId],
        settings: &[NodeSettings],
    ) -> Option<Self> {
        let text = Text::decode("", settings[root.0].extras.source.as_ref()?.as_bytes());
        let document = syntax::parse(&text, &mut Diagnostics::default()).ok()?;
        let in_tree = nodes.iter().filter(|&&node| scene.lineage(node).last() == Some(root));
        let bones =
            in_tree.filter_map(|&node| Some((node, settings[node.0].extras.bone?))).collect();
        Some(Self {
            root,
            assets: document.names(),
            animation: document.animations.first()?.value.clone(),
            bones,
        })
    }
}
