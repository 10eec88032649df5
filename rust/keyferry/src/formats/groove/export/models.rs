//! Puts the scene's meshes into the DAT, beside what that already holds.

use std::collections::{HashMap, HashSet};

use super::geometry;
use super::materials::Materials;
use super::naming::{self, Names};
use super::request::Request;
use super::target::Target;
use crate::diagnostic::Diagnostics;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{ActorId, Model};
use crate::formats::groove::fit::{SIZER, sizer};
use crate::scene::{MeshId, NodeId};

pub(super) struct Models<'a> {
    request: &'a Request<'a>,
    target: &'a Target,
    pub(super) names: Names,
    pub(super) materials: Materials<'a>,
    stored: HashMap<MeshId, String>,
}

impl<'a> Models<'a> {
    pub(super) fn new(request: &'a Request<'a>, target: &'a Target, returns_home: bool) -> Self {
        let existing = target.assembly.models.iter().map(|it| it.name.as_str());
        Self {
            request,
            target,
            names: Names::new(".DAT", existing, &target.earlier.models),
            materials: Materials::new(request, target, returns_home),
            stored: HashMap::new(),
        }
    }

    pub(super) fn add_sizer(&mut self, assembly: &mut Assembly) -> String {
        if self.names.keep(SIZER).is_some() {
            assembly.models.put(sizer());
        }
        SIZER.to_owned()
    }

    /// Stores the mesh of `node`, which `actor` is to show, and gives the model's name.
    pub(super) fn store(
        &mut self,
        node: NodeId,
        mesh: MeshId,
        actor: ActorId,
        assembly: &mut Assembly,
        log: &mut Diagnostics,
    ) -> String {
        if let Some(name) = self.stored.get(&mesh) {
            return name.clone();
        }
        let scene = &self.request.scene;
        let model = geometry::model_of(&scene[mesh], self.request.options.unit, |id| {
            self.materials.store(id, &mut assembly.materials, log)
        });
        let is_imported = self.request.origin(node).is_some();
        let wanted = assembly.shown_model(actor).filter(|_| is_imported).map(str::to_owned);
        let existing = wanted.as_ref().and_then(|wanted| assembly.models.get(wanted));
        let is_unchanged = existing
            .is_some_and(|old| geometry::look_alike(old, &model, assembly.default_material(actor)));
        let name = match wanted {
            Some(name) if self.names.keep(&name).is_some() || is_unchanged => name,
            // Someone else's model is replaced only for the one actor that shows it.
            Some(name) if existing.is_some() && self.users_of(&name) == [actor] => name,
            _ => self.names.make(&naming::prefix(&self.target.earlier.name), &scene.label(node)),
        };
        if !is_unchanged {
            let flags = existing.map_or(0, |old| old.flags);
            assembly.models.put(Model { name: name.clone(), flags, ..model });
        }
        self.stored.insert(mesh, name.clone());
        name
    }

    /// The actors of the target that show a model.
    fn users_of(&self, model: &str) -> Vec<ActorId> {
        let assembly = &self.target.assembly;
        let mut actors = assembly.actors.in_file_order();
        actors.retain(|&id| assembly.shown_model(id) == Some(model));
        actors
    }

    /// Removes the models and materials of our earlier export that nothing uses any more.
    pub(super) fn sweep(&self, assembly: &mut Assembly) {
        let actors = &assembly.actors;
        let shown: HashSet<&String> =
            actors.in_file_order().into_iter().flat_map(|id| &actors[id].model).collect();
        let earlier = &self.target.earlier.models;
        assembly.models.retain(|it| shown.contains(&it.name) || !earlier.contains(&it.name));
        self.materials.sweep(assembly);
    }
}
