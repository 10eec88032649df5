//! The actors of a car or track, with their models and materials.

use std::collections::HashMap;

use glam::{DVec3, Vec3};

use super::binary::{Actor, ActorId, Actors, Library, Material, Model};

/// How the names of the wheels and pivots that Carmageddon 2 adjusts begin.
const WHEEL_PREFIXES: [&str; 6] = ["FL", "FR", "RL", "RR", "IRL", "IRR"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Assembly {
    pub(super) actors: Actors,
    pub(super) models: Library<Model>,
    pub(super) materials: Library<Material>,
}

impl Assembly {
    /// The actor that the games find for each name.
    pub(super) fn by_name(&self) -> HashMap<String, ActorId> {
        self.actors
            .in_search_order()
            .into_iter()
            .rev()
            .map(|id| (self.actors[id].name.clone(), id))
            .collect()
    }

    /// Adds a stand-in, which the search for its name finds before any other actor.
    pub(super) fn add_placeholder(&mut self, name: &str) -> ActorId {
        self.actors.add(Actor { placeholder: true, kind: Actor::MODEL, ..Actor::named(name) }, None)
    }

    pub(super) fn own_model(&self, id: ActorId) -> Option<&Model> {
        self.models.get(self.actors[id].model.as_ref()?)
    }

    /// The name of the model that an actor shows, which may be an ancestor's.
    pub(super) fn shown_model(&self, id: ActorId) -> Option<&str> {
        self.inherited(id, |actor| &actor.model).filter(|_| self.actors[id].kind == Actor::MODEL)
    }

    /// The material of an actor's faces that have none.
    pub(super) fn default_material(&self, id: ActorId) -> Option<&str> {
        self.inherited(id, |actor| &actor.material)
    }

    fn inherited(&self, id: ActorId, field: fn(&Actor) -> &Option<String>) -> Option<&str> {
        self.actors.lineage(id).find_map(|id| field(&self.actors[id]).as_deref())
    }

    /// Does what Carmageddon 2 does to a car before it loads the grooves. Doing it again changes
    /// nothing.
    pub(super) fn centre_wheels(&mut self) {
        for wheel in self.wheel_parts("WHEEL") {
            let Some(mut model) = self.own_model(wheel).cloned() else { continue };
            let centre = model.bounds().centre();
            if centre.length() > 1e-6 * model.size().length() {
                model
                    .positions
                    .iter_mut()
                    .for_each(|it| *it = (Vec3::from(*it) - centre.as_vec3()).to_array());
                self.models.put(model);
                self.actors[wheel].matrix.translation += centre;
            }
        }
        for pivot in self.wheel_parts("PIVOT") {
            if let Some(&child) = self.actors.children(Some(pivot)).last() {
                let offset =
                    std::mem::replace(&mut self.actors[child].matrix.translation, DVec3::ZERO);
                self.actors[pivot].matrix.translation += offset;
            }
        }
    }

    /// A pivot takes over the translation of its last child, and its other children would move with
    /// it. So this puts last a child that has none to give, as the wheel of a car that was
    /// centred.
    pub(super) fn steady_pivots(&mut self) {
        for pivot in self.wheel_parts("PIVOT") {
            let children = self.actors.children(Some(pivot));
            if let Some(&centred) =
                children.iter().rfind(|&&it| self.actors[it].matrix.translation == DVec3::ZERO)
            {
                self.actors.put_last(centred);
            }
        }
    }

    /// Undoes [`Assembly::centre_wheels`] on an edited copy of `original`, unless the edit
    /// concerned a wheel.
    pub(super) fn restore_wheels(&mut self, original: &Self) {
        let mut centred = original.clone();
        centred.centre_wheels();
        let last_child = |of: &Self, id: ActorId| of.actors.children(Some(id)).last().copied();
        let pivots = original.wheel_parts("PIVOT");
        let carried = pivots.iter().flat_map(|&pivot| last_child(original, pivot));
        let parts: Vec<ActorId> =
            carried.chain(original.wheel_parts("WHEEL")).chain(pivots.iter().copied()).collect();
        let untouched = |&id: &ActorId| {
            self.actors[id] == centred.actors[id]
                && self.own_model(id) == centred.own_model(id)
                && (!pivots.contains(&id) || last_child(self, id) == last_child(&centred, id))
        };
        if parts.iter().all(untouched) {
            for id in parts {
                self.actors[id] = original.actors[id].clone();
                original.actors[id]
                    .model
                    .iter()
                    .for_each(|name| self.models.restore(name, &original.models));
            }
        }
    }

    fn wheel_parts(&self, part: &str) -> Vec<ActorId> {
        let found = self.by_name();
        WHEEL_PREFIXES
            .iter()
            .filter_map(|prefix| found.get(&format!("{prefix}{part}.ACT")).copied())
            .collect()
    }
}
