//! The animation that a tree was imported from, which its extras keep as text.

use glam::DQuat;

use super::{NodeSettings, Request};
use crate::diagnostic::Diagnostics;
use crate::format::Context;
use crate::formats::rvgl::animation::{Animation, Assets};
use crate::formats::rvgl::binary::records::Record;
use crate::formats::rvgl::codes::TRACK_CONFLICT;
use crate::formats::rvgl::syntax;
use crate::formats::rvgl::track::{ImportedRecords, RecordList};
use crate::rig::Isometry;
use crate::scene::{Clip, NodeId, Scene};
use crate::text::Text;

/// The animation that a tree was imported from.
pub(crate) struct Imported {
    pub(crate) root: NodeId,
    pub(crate) animation: Animation,
    pub(crate) assets: Assets,
    /// The nodes that its bones became, each with the bone's id.
    pub(crate) bones: Vec<(NodeId, usize)>,
}

impl Imported {
    /// `None` unless the root has an import's text and it still reads; the curves alone are then
    /// used.
    fn of(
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

/// The import that a clip is: that of the first of its `roots` to have one. The trees of other
/// slots that only stand by are taken out of `nodes` if the track already has them.
pub(super) fn choose(
    scene: &Scene,
    clip: &Clip,
    roots: &[NodeId],
    nodes: &mut Vec<NodeId>,
    settings: &[NodeSettings],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Option<Imported> {
    let source = |root: NodeId| settings[root.0].extras.source.as_ref();
    let import = roots.iter().find_map(|&root| Imported::of(scene, root, nodes, settings))?;
    let animated = scene.animated_trees([clip]);
    for &root in
        roots.iter().filter(|&&it| source(it).is_some() && source(it) != source(import.root))
    {
        if !animated[root.0] && settings[root.0].is_from(cx) {
            nodes.retain(|&node| scene.lineage(node).last() != Some(root));
            continue;
        }
        let name = scene.label(root);
        let message = format!(
            "{name:?}, which was imported from another slot, becomes part of {:?}",
            clip.name
        );
        let help = "give it a clip of its own or leave it out, or it may show twice";
        log.push(TRACK_CONFLICT.with(message).object(name).clip(&clip.name).help(help));
    }
    Some(import)
}

impl Request<'_> {
    /// The records that the imported slot had, as far as this export speaks for them.
    pub(crate) fn imported_records(&self) -> Option<ImportedRecords> {
        let import = self.import.as_ref()?;
        let own = &self.node_settings[import.root.0].extras;
        if own.placed.is_none() {
            // The first release imported only the first copy, and kept only its pose.
            let (translation, rotation) = own.stood?;
            let pose = Isometry {
                translation: translation.into(),
                rotation: DQuat::from_array(rotation).normalize(),
            };
            return Some(ImportedRecords::FirstCopy(Record::object(
                0,
                Default::default(),
                pose,
                &self.axes,
            )));
        }
        // A host that exports a selection leaves out copies that it has not deleted.
        let is_complete = self.options.id.is_none() || self.options.sync;
        let mut all = RecordList::default();
        for extras in
            self.node_settings.iter().map(|it| &it.extras).filter(|it| it.source == own.source)
        {
            all.extend_distinct(RecordList::parse(
                extras.placed.iter().flat_map(|text| text.lines()),
            ));
            if is_complete {
                all.extend_distinct(RecordList::parse(
                    extras.copies.iter().flat_map(|text| text.lines()),
                ));
            }
        }
        Some(ImportedRecords::All(all))
    }
}
