//! The target's actors while they are edited: which are ours, which are spoken for, and where they
//! stand.

use std::collections::{HashMap, HashSet};

use glam::{DAffine3, DVec3};

use super::target::Target;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{Actor, ActorId};
use crate::formats::groove::playback::Moment;
use crate::formats::groove::syntax::is_usable_name;
use crate::scene::body::Bounds;

pub(super) struct Tree {
    pub(super) assembly: Assembly,
    /// What the game found for each name before the edit.
    found: HashMap<String, ActorId>,
    /// The actors of our earlier export that this one has not used again.
    leftovers: HashMap<String, ActorId>,
    claimed: HashSet<ActorId>,
    /// The matrix of each actor with a groove, while its waves and slots are at 0.
    grooved: HashMap<ActorId, DAffine3>,
}

impl Tree {
    pub(super) fn new(target: &Target) -> Self {
        let bound = target.bound_grooves();
        let grooved = bound
            .by_name
            .values()
            .filter_map(|&id| Some((id, bound.mover(id)?.at(Moment::default()))))
            .collect();
        let ours = target
            .earlier
            .actors
            .iter()
            .filter_map(|name| Some((name.clone(), *bound.by_name.get(name)?)));
        Self {
            assembly: target.assembly.clone(),
            leftovers: ours.collect(),
            found: bound.by_name,
            claimed: HashSet::new(),
            grooved,
        }
    }

    /// Someone else's actor of this name that no node stands for yet; a child of `parent` if there
    /// is one.
    pub(super) fn claim(&mut self, name: &str, parent: Option<ActorId>) -> Option<ActorId> {
        let actors = &self.assembly.actors;
        let is_free = |id: &ActorId| {
            actors[*id].name == name && !self.claimed.contains(id) && !self.is_leftover(*id)
        };
        let anywhere = self.found.get(name).filter(|_| !name.is_empty());
        let id = actors.children(parent).iter().chain(anywhere).copied().find(is_free)?;
        self.claimed.insert(id);
        Some(id)
    }

    /// Whether a groove of this actor's name moves it, and not a namesake.
    pub(super) fn answers_to_name(&self, id: ActorId) -> bool {
        self.found.get(&self.assembly.actors[id].name).is_none_or(|&found| found == id)
    }

    pub(super) fn can_take_groove(&self, id: ActorId) -> bool {
        let actor = &self.assembly.actors[id];
        actor.placeholder || (self.answers_to_name(id) && is_usable_name(&actor.name))
    }

    /// A blank actor of ours under `parent`. One of that name from our earlier export keeps its
    /// place in the file.
    pub(super) fn add(&mut self, name: String, parent: Option<ActorId>) -> ActorId {
        let id = self
            .leftovers
            .remove(&name)
            .unwrap_or_else(|| self.assembly.actors.add(Actor::default(), parent));
        self.assembly.actors[id] = Actor::named(name);
        self.claimed.insert(id);
        self.attach(id, parent);
        id
    }

    /// A `parent` that descends from the actor is first lifted out of it.
    pub(super) fn attach(&mut self, id: ActorId, parent: Option<ActorId>) {
        let actors = &mut self.assembly.actors;
        if let Some(branch) = parent
            .and_then(|parent| actors.lineage(parent).find(|&it| actors.parent(it) == Some(id)))
        {
            actors.attach(branch, actors.parent(id));
        }
        actors.attach(id, parent);
    }

    /// `neutral` is its matrix with its grooves at rest, if it has any.
    pub(super) fn pose(&mut self, id: ActorId, matrix: DAffine3, neutral: Option<DAffine3>) {
        let stored = &mut self.assembly.actors[id].matrix;
        if !stored.abs_diff_eq(matrix, 1e-9) {
            *stored = matrix;
        }
        self.grooved.remove(&id);
        self.grooved.extend(neutral.map(|neutral| (id, neutral)));
    }

    /// Leaves an actor where its grooves rest.
    pub(super) fn stop(&mut self, name: &str) {
        if let Some(&id) = self.found.get(name) {
            self.pose(id, self.local(id), None);
        }
    }

    /// The matrix of an actor, or of the world for `None`, with all grooves at rest.
    pub(super) fn world(&self, id: Option<ActorId>) -> DAffine3 {
        self.lineage(id).fold(DAffine3::IDENTITY, |below, id| self.local(id) * below)
    }

    pub(super) fn moves(&self, id: Option<ActorId>) -> bool {
        self.lineage(id).any(|id| self.grooved.contains_key(&id))
    }

    /// An actor's parent, but for the dummies that our earlier export put above it.
    pub(super) fn true_parent(&self, id: ActorId) -> Option<ActorId> {
        self.lineage(Some(id)).skip(1).find(|&above| !self.is_leftover(above))
    }

    /// The one root, if it stands still and will outlast this export.
    pub(super) fn steady_root(&self) -> Option<ActorId> {
        let [root] = self.roots()[..] else { return None };
        Some(root).filter(|_| !self.moves(Some(root)) && !self.is_leftover(root))
    }

    /// Puts a new root above all others.
    pub(super) fn add_root(&mut self, name: String) -> ActorId {
        let roots = self.roots();
        let root = self.add(name, None);
        roots.into_iter().filter(|&old| old != root).for_each(|old| self.attach(old, Some(root)));
        root
    }

    pub(super) fn roots(&self) -> Vec<ActorId> {
        let actors = &self.assembly.actors;
        actors.children(None).iter().copied().filter(|&root| !actors[root].placeholder).collect()
    }

    /// A track is drawn by columns, named by their place in a grid, and stock tracks keep their
    /// moving parts in them.
    pub(super) fn nearest_column(&self, point: DVec3) -> Option<ActorId> {
        let actors = &self.assembly.actors;
        let is_column = |id: &ActorId| {
            actors[*id]
                .name
                .split_once(' ')
                .is_some_and(|(x, z)| x.parse::<u16>().is_ok() && z.parse::<u16>().is_ok())
        };
        let distance = |&id: &ActorId| {
            let ground = self.assembly.own_model(id).map_or(Bounds::EMPTY, |model| model.bounds());
            let theirs = actors
                .children(Some(id))
                .iter()
                .filter(|&&it| !self.is_leftover(it) && self.found.contains_key(&actors[it].name));
            let bounds = ground.with(theirs.map(|&child| actors[child].matrix.translation));
            if bounds == Bounds::EMPTY {
                f64::MAX
            } else {
                (self.world(Some(id)).transform_point3(bounds.centre()) - point)
                    .with_y(0.0)
                    .length()
            }
        };
        actors
            .in_file_order()
            .into_iter()
            .filter(is_column)
            .map(|id| (distance(&id), id))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|it| it.1)
    }

    /// Removes the leftovers and gives their names. What others have put under them stays where it
    /// is.
    pub(super) fn remove_leftovers(&mut self) -> Vec<String> {
        for id in self
            .assembly
            .actors
            .in_file_order()
            .into_iter()
            .filter(|&id| self.is_leftover(id))
            .collect::<Vec<_>>()
        {
            let (local, actors) = (self.local(id), &mut self.assembly.actors);
            for child in actors.children(Some(id)).to_vec() {
                actors[child].matrix = local * actors[child].matrix;
                self.grooved.entry(child).and_modify(|neutral| *neutral = local * *neutral);
                actors.attach(child, actors.parent(id));
            }
            actors.remove(id);
        }
        self.leftovers.drain().map(|(name, _)| name).collect()
    }

    fn is_leftover(&self, id: ActorId) -> bool {
        self.leftovers.get(&self.assembly.actors[id].name) == Some(&id)
    }

    fn local(&self, id: ActorId) -> DAffine3 {
        self.grooved.get(&id).copied().unwrap_or(self.assembly.actors[id].matrix)
    }

    fn lineage(&self, id: Option<ActorId>) -> impl Iterator<Item = ActorId> {
        id.into_iter().flat_map(|id| self.assembly.actors.lineage(id))
    }
}
