//! What an export hands to a track.

use std::collections::BTreeSet;

use crate::export::outputs::checksum;
use crate::formats::rvgl::animation::{Animation, Assets};
use crate::formats::rvgl::binary::records::{ObjectFlags, Record};
use crate::formats::rvgl::model::Model;
use crate::rig::Isometry;
use crate::scene::axes::Axes;

/// How many nodes a mark remembers an object by.
const REMEMBERED_NODES: usize = 16;

/// Slots that play together, wherever they are placed.
pub(crate) struct Object {
    /// Their model numbers are indices into `models`, and their sound numbers into `sounds`.
    pub(crate) slots: Vec<Animation>,
    pub(crate) models: Vec<Model>,
    /// Metres by which another model may differ from one of these, and still share its file.
    pub(crate) model_slack: f64,
    pub(crate) sounds: Vec<String>,
    /// If it is an import: the numbers that its models and sounds had.
    pub(crate) known_assets: Option<Assets>,
    /// The tree that it was made from, and then that one's copies.
    pub(crate) placements: Vec<Placement>,
    /// `false` leaves the placing to the artist.
    pub(crate) is_placed: bool,
}

/// One tree that an object stands for.
pub(crate) struct Placement {
    /// The index of the clip that moves it.
    pub(crate) clip: usize,
    /// From the object's space to the world.
    pub(crate) pose: Isometry,
    pub(crate) flags: ObjectFlags,
    /// The names of its nodes, parents first.
    pub(crate) nodes: Vec<String>,
}

impl Placement {
    pub(super) fn record(&self, slot: usize, axes: &Axes) -> Record {
        Record::object(slot, self.flags, self.pose, axes)
    }

    pub(super) fn node_sums(&self) -> impl Iterator<Item = u32> {
        self.nodes.iter().map(|name| checksum(name.as_bytes()))
    }
}

impl Object {
    /// From the object's space to the world, for each placed copy.
    pub(crate) fn poses(&self) -> impl Iterator<Item = Isometry> {
        self.placements.iter().map(|placement| placement.pose)
    }

    pub(crate) fn is_of(&self, clip: usize) -> bool {
        self.placements.iter().any(|placement| placement.clip == clip)
    }

    /// The records that are to place it, as slot 0.
    pub(super) fn records(&self, axes: &Axes) -> Vec<Record> {
        let placements = self.placements.iter().filter(|_| self.is_placed);
        placements.map(|placement| placement.record(0, axes)).collect()
    }

    /// Checksums of the names of its first nodes.
    pub(super) fn node_sums(&self) -> BTreeSet<u32> {
        self.placements.iter().flat_map(Placement::node_sums).take(REMEMBERED_NODES).collect()
    }
}
