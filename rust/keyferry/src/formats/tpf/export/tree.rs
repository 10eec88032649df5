//! Arranges a scene's nodes as the game wants them: one tree for each level of detail, names that
//! are unique in it, a skin above its bones, and a node of its own for each position case.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Export;
use super::rest::Rest;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::formats::tpf::codes::DUPLICATE_NAME;
use crate::formats::tpf::events::State;
use crate::formats::tpf::extras::LodExtras;
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::references::Game;
use crate::limits::{self, Limit};
use crate::names::UniqueNames;
use crate::scene::NodeId;

/// Lua's parser nests 200 deep, and each node takes two of those.
const DEPTH: Limit = Limit { what: "levels of nested nodes in a Lua file", most: 88 };
pub(super) const ROOT: &str = "RootNode";
/// Where the last level ends, in metres. Each level before it ends at a third of the next.
const FARTHEST: f64 = 2000.0;

pub(super) struct Tree {
    /// Depth first.
    pub(super) slots: Vec<Slot>,
    pub(super) from: f64,
    pub(super) to: f64,
    /// What an import remembered of the level.
    pub(super) origin: Option<LodExtras>,
}

/// A node of the model.
#[derive(Default)]
pub(super) struct Slot {
    pub(super) name: String,
    pub(super) parent: Option<usize>,
    /// `None` for one that only groups others.
    pub(super) node: Option<NodeId>,
    /// The node whose skinned mesh it holds.
    pub(super) skin: Option<NodeId>,
    pub(super) states: Vec<&'static State>,
}

struct Builder<'a> {
    export: &'a Export<'a>,
    rest: &'a Rest,
    game: Game,
    children: &'a [Vec<NodeId>],
    roots: &'a [NodeId],
    /// The skinned meshes that belong above each node; `None` is above all roots.
    skins: HashMap<Option<NodeId>, Vec<NodeId>>,
    has_levels: bool,
    slots: Vec<Slot>,
}

/// From near to far. Roots named `…_lod1`, `…_lod2` make the further levels.
pub(super) fn trees(
    export: &Export<'_>,
    rest: &Rest,
    game: Game,
    log: &mut Diagnostics,
) -> Result<Vec<Tree>, Refused> {
    let Export { scene, request, .. } = export;
    // A skinned mesh goes where its bones are, so its own node has no job left.
    let mut children = scene.children();
    let is_joint = |id: NodeId| scene.skins.iter().any(|skin| skin.joints.contains(&id));
    let spare: Vec<bool> = scene
        .node_ids()
        .map(|id| scene[id].skin.is_some() && children[id.0].is_empty() && !is_joint(id))
        .collect();
    for list in &mut children {
        list.retain(|id| !spare[id.0]);
        // Editors reorder children, and Transport Fever 2 knows nodes by number.
        list.sort_by_key(|id| request.nodes[id.0].index.unwrap_or(usize::MAX));
    }
    let mut levels: BTreeMap<usize, Vec<NodeId>> = BTreeMap::new();
    for root in scene.node_ids().filter(|id| scene[*id].parent.is_none() && !spare[id.0]) {
        levels.entry(split_lod(&scene[root].name).1.unwrap_or(0)).or_default().push(root);
    }
    let mut trees = Vec::<Tree>::new();
    let has_levels = levels.len() > 1;
    for (rank, roots) in levels.values().enumerate() {
        let skins = skins_within(export, roots);
        let mut builder = Builder {
            export,
            rest,
            game,
            children: &children,
            roots,
            skins,
            has_levels,
            slots: Vec::new(),
        };
        let plain = |root: NodeId| {
            request.is_imported(root)
                || (!rest.animated[root.0] && request.states[root.0].is_empty())
        };
        let top = Some(roots[0])
            .filter(|&root| roots.len() == 1 && plain(root) && request.states[root.0].len() < 2);
        builder.add(top, None, 0, log)?;
        make_names_unique(&mut builder.slots, log);
        let origin = roots.iter().find_map(|root| request.nodes[root.0].lod.clone());
        let from = trees.last().map_or(0.0, |nearer| nearer.to);
        let to =
            (FARTHEST / 3.0_f64.powi((levels.len() - 1 - rank) as i32)).round().max(2.0 * from);
        let (from, to) = origin.as_ref().map_or((from, to), |origin| (origin.from, origin.to));
        trees.push(Tree { slots: builder.slots, from, to, origin });
    }
    Ok(trees)
}

/// The skinned meshes whose first bone is under `roots`, by the nearest node that has all their
/// bones under it.
fn skins_within(export: &Export<'_>, roots: &[NodeId]) -> HashMap<Option<NodeId>, Vec<NodeId>> {
    let scene = export.scene;
    let mut skins = HashMap::<_, Vec<_>>::new();
    for (id, skin) in scene.node_ids().filter_map(|id| Some((id, &scene[scene[id].skin?]))) {
        let Some(&first) = skin.joints.first() else { continue };
        if scene.lineage(first).any(|above| roots.contains(&above)) {
            let holds_all = |above: &NodeId| {
                skin.joints.iter().all(|&joint| scene.lineage(joint).any(|id| id == *above))
            };
            skins.entry(scene.lineage(first).find(holds_all)).or_default().push(id);
        }
    }
    skins
}

impl Builder<'_> {
    /// Adds a node with its subtree; `None` adds a root above all the level's nodes.
    fn add(
        &mut self,
        node: Option<NodeId>,
        mut parent: Option<usize>,
        mut depth: usize,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let mut skins = self.skins.get(&node).cloned().unwrap_or_default();
        // A node holds one skin, and should stand still: how the game moves a skin with its node is
        // not known.
        let can_hold =
            node.is_none_or(|id| self.export.request.is_imported(id) || !self.rest.animated[id.0]);
        let skin = if can_hold { skins.pop() } else { None };
        for mesh in skins {
            let holder =
                Slot { name: self.name(Some(mesh)), parent, skin: Some(mesh), ..Slot::default() };
            (parent, depth) = (Some(self.push(holder, depth, log)?), depth + 1);
        }
        for (copy, states) in self.instances(node).into_iter().enumerate() {
            let name = match states.first().filter(|_| copy > 0) {
                Some(case) => format!("{}_{}", self.name(node), case.short_name()),
                None => self.name(node),
            };
            let slot = self.push(Slot { name, parent, node, skin, states }, depth, log)?;
            for &child in node.map_or(self.roots, |id| &self.children[id.0]) {
                self.add(Some(child), Some(slot), depth + 1, log)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, slot: Slot, depth: usize, log: &mut Diagnostics) -> Result<usize, Refused> {
        DEPTH.check(depth + 1, log)?;
        limits::NODES.check(self.slots.len() + 1, log)?;
        self.slots.push(slot);
        Ok(self.slots.len() - 1)
    }

    /// The states of each instance of a node. In Transport Fever 3 every case that is off hides the
    /// node, so one that serves two cases would never show.
    fn instances(&self, node: Option<NodeId>) -> Vec<Vec<&'static State>> {
        let states = node.map_or(&[][..], |id| &self.export.request.states[id.0]);
        let (cases, others): (Vec<_>, Vec<_>) =
            states.iter().copied().partition(|state| state.is_position);
        if cases.len() < 2 || self.game == Game::Tf2 {
            return vec![states.to_vec()];
        }
        cases.into_iter().map(|case| [&[case], &others[..]].concat()).collect()
    }

    /// A node has the same name in every level.
    fn name(&self, node: Option<NodeId>) -> String {
        let label = node.map(|id| self.export.scene.label(id)).unwrap_or_default();
        let name = if self.has_levels { split_lod(&label).0 } else { &label };
        if name.is_empty() { ROOT.to_owned() } else { name.to_owned() }
    }
}

fn make_names_unique(slots: &mut [Slot], log: &mut Diagnostics) {
    // The user's own names are taken first, so that only namesakes and our own nodes change.
    let mut names = UniqueNames::default();
    let keeps: Vec<bool> =
        slots.iter().map(|slot| slot.node.is_some() && names.reserve(&slot.name)).collect();
    let mut seen = HashSet::new();
    for (slot, keeps) in slots.iter_mut().zip(keeps) {
        let is_original = slot.node.is_some_and(|node| seen.insert(node));
        if !keeps {
            let name = names.claim(&slot.name, usize::MAX);
            if is_original {
                let note = DUPLICATE_NAME.with(format!(
                    "another node is called {:?}, so this one is {name:?}",
                    slot.name
                ));
                log.push(
                    note.severity(Severity::Note)
                        .object(&slot.name)
                        .help("name it yourself if metadata refers to it"),
                );
            }
            slot.name = name;
        }
    }
}
