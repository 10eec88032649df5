//! Puts the scene's meshes and materials into the DAT and the MAT, beside what those already hold.

use std::collections::{HashMap, HashSet};

use super::geometry;
use super::merge::Target;
use super::naming::Names;
use super::request::Request;
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{ActorId, Library, Material, Model};
use crate::formats::groove::codes::LARGE_MODEL;
use crate::formats::groove::extras::{self, MaterialExtras};
use crate::formats::groove::fit::{SIZER, sizer};
use crate::formats::groove::options::Game;
use crate::names::slug;
use crate::scene::{self, Alpha, MaterialId, MeshId, NodeId};
use crate::texture::{self, linear_from_srgb, srgb_from_linear};

/// What modders report that Carmageddon 2 takes. Whether that is for each model is a guess.
const MOST_C2_TRIANGLES: usize = 1000;

pub(super) struct Models<'a> {
    request: &'a Request<'a>,
    target: &'a Target,
    /// The games hold all models under one set of names, so ours begin with that of the export.
    prefix: String,
    pub(super) model_names: Names,
    pub(super) material_names: Names,
    models: HashMap<MeshId, String>,
    materials: HashMap<MaterialId, String>,
}

impl<'a> Models<'a> {
    pub(super) fn new(request: &'a Request<'a>, target: &'a Target) -> Self {
        let (assembly, earlier) = (&target.assembly, &target.earlier);
        Self {
            request,
            target,
            prefix: slug(&earlier.name, 10).to_ascii_uppercase() + "_",
            model_names: Names::new(
                ".DAT",
                assembly.models.iter().map(|it| it.name.as_str()),
                &earlier.models,
            ),
            material_names: Names::new(
                ".MAT",
                assembly.materials.iter().map(|it| it.name.as_str()),
                &earlier.materials,
            ),
            models: HashMap::new(),
            materials: HashMap::new(),
        }
    }

    pub(super) fn add_sizer(&mut self, assembly: &mut Assembly) -> String {
        if self.model_names.keep(SIZER).is_some() {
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
        if let Some(name) = self.models.get(&mesh) {
            return name.clone();
        }
        let (scene, unit) = (&self.request.scene, self.request.options.unit);
        let model = geometry::model_of(&scene[mesh], unit, |id| {
            self.material(id, &mut assembly.materials, log)
        });
        let wanted = assembly
            .shown_model(actor)
            .filter(|_| self.request.origin(node).is_some())
            .map(str::to_owned);
        let existing = wanted.as_ref().and_then(|wanted| assembly.models.get(wanted));
        let is_unchanged = existing
            .is_some_and(|old| geometry::look_alike(old, &model, assembly.default_material(actor)));
        // Someone else's model is replaced only for the one actor that shows it.
        let users = |of: &Assembly| {
            of.actors
                .in_file_order()
                .into_iter()
                .filter(|&id| of.shown_model(id) == wanted.as_deref())
                .collect::<Vec<_>>()
        };
        let name = match wanted.as_ref().and_then(|wanted| self.model_names.keep(wanted)) {
            Some(name) => name,
            None => match wanted.clone().filter(|_| {
                is_unchanged || (existing.is_some() && users(&self.target.assembly) == [actor])
            }) {
                Some(name) => name,
                None => self.model_names.make(&self.prefix, &scene.label(node)),
            },
        };
        if !is_unchanged {
            if model.faces.len() > MOST_C2_TRIANGLES && self.request.game != Some(Game::C1) {
                let (label, count) = (scene.label(node), model.faces.len());
                let problem = LARGE_MODEL.with(format!(
                    "{label:?} has {count} triangles, and Carmageddon 2 may refuse more than \
                     {MOST_C2_TRIANGLES}"
                ));
                log.push(problem.object(label).help("split or simplify the mesh if it does"));
            }
            let flags = existing.map_or(0, |old| old.flags);
            assembly.models.put(Model { name: name.clone(), flags, ..model });
        }
        self.models.insert(mesh, name.clone());
        name
    }

    fn material(
        &mut self,
        id: MaterialId,
        library: &mut Library<Material>,
        log: &mut Diagnostics,
    ) -> String {
        if let Some(name) = self.materials.get(&id) {
            return name.clone();
        }
        let given = &self.request.scene[id];
        let extras = extras::read::<MaterialExtras>(&given.extras, &given.name, log)
            .filter(|extras| !extras.name.is_empty());
        let (color, sides) =
            (self.color(given, log), if given.double_sided { Material::TWO_SIDED } else { 0 });
        let restyled = |mut material: Material| {
            (material.color, material.flags) =
                (color, (material.flags & !Material::TWO_SIDED) | sides);
            material
        };
        let is_theirs = |name: &String| {
            library.get(name).is_some() && !self.target.earlier.materials.contains(name)
        };
        let name = match extras {
            None if is_theirs(&given.name) => given.name.clone(),
            None => {
                let mut material =
                    restyled(Material::named(self.material_names.make(&self.prefix, &given.name)));
                material.flags &= if given.unlit { !Material::LIT } else { u32::MAX };
                let name = material.name.clone();
                library.put(material);
                name
            }
            // Without flags it stood in for a missing material, of which only the name is kept.
            Some(MaterialExtras { name, flags: None, .. }) => name,
            Some(MaterialExtras { name, flags: Some(flags), color, texture }) => {
                let mut imported = Material::named(name.clone());
                (imported.flags, imported.color, imported.texture) = (flags as u32, color, texture);
                let is_edited = restyled(imported.clone()) != imported;
                self.material_names.keep(&name);
                match library.get(&name).cloned() {
                    Some(_) if !is_edited => {}
                    stored => library.put(restyled(stored.unwrap_or(imported))),
                }
                name
            }
        };
        self.materials.insert(id, name.clone());
        name
    }

    /// The games' textures are pixelmaps, which Keyferry does not write. A texture gives its mean
    /// colour instead.
    fn color(&self, material: &scene::Material, log: &mut Diagnostics) -> [u8; 4] {
        let mut tint = [1.0; 3];
        if let Some(pixels) =
            material.texture.and_then(|image| texture::pixels(&self.request.scene[image], log))
        {
            let count = pixels.pixels().len() as u64;
            tint = [0, 1, 2].map(|channel| {
                linear_from_srgb(
                    (pixels.pixels().map(|it| u64::from(it[channel])).sum::<u64>() / count) as u8,
                )
            });
            let problem = NOT_CARRIED
                .with(format!("the texture of {:?} is written as its mean colour", material.name));
            log.push(
                problem.help(
                    "the UVs are kept, so give the material a pixelmap in a Carmageddon editor",
                ),
            );
        }
        let [red, green, blue] =
            [0, 1, 2].map(|channel| srgb_from_linear(material.color[channel] * tint[channel]));
        [
            red,
            green,
            blue,
            if material.alpha == Alpha::Blend {
                (material.color[3] * 255.0).round() as u8
            } else {
                u8::MAX
            },
        ]
    }

    /// Removes the models and materials of our earlier export that nothing uses any more.
    pub(super) fn sweep(&self, assembly: &mut Assembly) {
        let (actors, earlier) = (&assembly.actors, &self.target.earlier);
        let actors = || actors.in_file_order().into_iter().map(|id| &actors[id]);
        let shown: HashSet<&String> = actors().flat_map(|actor| &actor.model).collect();
        assembly
            .models
            .retain(|model| shown.contains(&model.name) || !earlier.models.contains(&model.name));
        let of_models = assembly.models.iter().flat_map(|model| &model.materials);
        let used: HashSet<&String> =
            of_models.chain(actors().flat_map(|actor| &actor.material)).collect();
        assembly.materials.retain(|material| {
            used.contains(&material.name) || !earlier.materials.contains(&material.name)
        });
    }
}
