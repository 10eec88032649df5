//! Puts a tree wherever the track places its slot, and shows the trigger boxes.

use super::{Importer, LONGEST_NAME};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::rvgl::animation::Animation;
use crate::formats::rvgl::binary::records::Record;
use crate::formats::rvgl::extras::{self, NodeExtras, TriggerBox};
use crate::formats::rvgl::options::Settings;
use crate::formats::rvgl::track::RecordList;
use crate::limits;
use crate::rig::Isometry;
use crate::scene::{Node, NodeId, Segment, Track, Transform};

/// How many copies list all the others, so that one of them can tell which were deleted.
const LISTING_COPIES: usize = 32;

impl Importer<'_> {
    /// Places the tree at `root`, which is the scene's last and moved by its last clip, and adds a
    /// copy of it for each further record.
    pub(super) fn place(
        &mut self,
        animation: &Animation,
        root: NodeId,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        // The records as an untouched tree will give them back.
        let again = |it: &Record| {
            Record::object(animation.slot, it.object_flags(), it.pose(&self.axes), &self.axes)
        };
        let records: Vec<Record> = self.objects.of(animation.slot).iter().map(again).collect();
        let roots = self.copy_tree(root, records.len().max(1), log)?;
        let all = RecordList(records.clone()).lines().join("\n");
        for (index, root) in roots.into_iter().enumerate() {
            let record = records.get(index);
            let pose = record.map_or(Isometry::IDENTITY, |record| record.pose(&self.axes));
            let flags = record.map(Record::object_flags).unwrap_or_default();
            self.scene[root].rest = pose.into();
            let starts_it =
                |it: &Record| animation.needs_trigger && it.is_of(flags.trigger_id.into());
            let mut placed = RecordList(Vec::from_iter(record.copied()));
            placed.0.extend(self.add_boxes(Some(root), starts_it));

            let settings = Settings {
                trigger_id: record.map(|_| flags.trigger_id),
                start_delay: (flags.delay_tenths > 0).then(|| f64::from(flags.delay_tenths) / 10.0),
                hide_in_time_trial: flags.is_hidden_in_time_trial.then_some(true),
                ..Settings::default()
            };
            let remembered = NodeExtras {
                stood: Some((pose.translation.into(), pose.rotation.into())),
                placed: Some(placed.lines().join("\n")),
                copies: (records.len() > 1 && index < LISTING_COPIES).then(|| all.clone()),
                ..NodeExtras::default()
            };
            extras::store(&mut self.scene[root].extras, &settings);
            extras::store(&mut self.scene[root].extras, &remembered);
        }
        Ok(())
    }

    /// The roots of `count` such trees, `root` being the first.
    fn copy_tree(
        &mut self,
        root: NodeId,
        count: usize,
        log: &mut Diagnostics,
    ) -> Result<Vec<NodeId>, Refused> {
        let Some(mut clip) = self.scene.clips.pop() else { return Ok(vec![root]) };
        self.keys += clip.key_count() * (count - 1);
        limits::BAKED_KEYS.check(self.keys, log)?;
        let nodes = self.scene.nodes[root.0..].to_vec();
        let (tracks, segments) = (clip.tracks.clone(), clip.segments.clone());
        let mut roots = vec![root];
        for number in 2..=count {
            let first = self.scene.nodes.len();
            let moved = |node: NodeId| NodeId(node.0 - root.0 + first);
            for node in &nodes {
                let name = self.names.claim(&format!("{} #{number}", node.name), LONGEST_NAME);
                self.scene.add_node(Node { name, parent: node.parent.map(moved), ..node.clone() });
            }
            clip.tracks
                .extend(tracks.iter().map(|it| Track { node: moved(it.node), ..it.clone() }));
            clip.segments.extend(segments.iter().map(|it| Segment { node: moved(it.node), ..*it }));
            roots.push(NodeId(first));
        }
        self.scene.clips.push(clip);
        Ok(roots)
    }

    /// Adds a node under `parent` for each `chosen` box that has none yet. Returns their records,
    /// as untouched nodes will give them back.
    pub(super) fn add_boxes(
        &mut self,
        parent: Option<NodeId>,
        chosen: impl Fn(&Record) -> bool,
    ) -> Vec<Record> {
        let parent_from_world =
            parent.map_or(Isometry::IDENTITY, |it| Isometry::from(self.scene[it].rest).inverse());
        let mut added = Vec::new();
        for found in self.boxes.extract_if(.., |record| chosen(record)) {
            let cube = found.cube(&self.axes);
            let Some(id) = u8::try_from(found.flags[0]).ok().filter(|_| cube.scale.is_finite())
            else {
                continue;
            };
            let lap = found.flags[1] as i16;
            let record = Record::trigger(id, lap, &cube, &self.axes);
            let mut node =
                Node::new(self.names.claim(&format!("Trigger {id}"), LONGEST_NAME), parent);
            node.rest = Transform { scale: cube.scale, ..(parent_from_world * cube.into()).into() };
            let tag = NodeExtras {
                trigger_box: Some(TriggerBox { id: Some(id), lap }),
                placed: Some(RecordList(vec![record]).lines().join("\n")),
                ..NodeExtras::default()
            };
            extras::store(&mut node.extras, &tag);
            self.scene.add_node(node);
            added.push(record);
        }
        added
    }
}
