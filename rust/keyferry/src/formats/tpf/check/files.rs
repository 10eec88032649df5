//! References, and the meshes and materials behind them.

use std::collections::{BTreeSet, HashSet};

use super::{Checker, listed, warning};
use crate::diagnostic::Diagnostic;
use crate::formats::tpf::codes::{BAD_REFERENCE, BAD_SKIN, DUPLICATE_NAME, MATERIAL_COUNT};
use crate::formats::tpf::material::{self, Class};
use crate::formats::tpf::mesh::{self, BONES, Meshes};
use crate::formats::tpf::model::{Geometry, Lod, Model};
use crate::formats::tpf::playback;
use crate::formats::tpf::references::{Game, Kind, Target};
use crate::formats::tpf::resources::Link;
use crate::scene::axes::Axes;
use crate::wording::counted;

impl Checker<'_> {
    pub(super) fn files(&mut self, model: &Model) {
        let path = &self.document.path;
        if self.game == Game::Tf3 {
            self.log.extend(misspelling(path, &path[self.resources.layout.content.len()..]));
        }
        let mut meshes = Meshes::new(Axes::FROM_Z_UP);
        for lod in &model.lods {
            for (index, part) in lod.parts.iter().enumerate() {
                for entry in part.entries.values() {
                    entry.file.iter().for_each(|link| _ = self.reference(link, entry.at, "params"));
                }
                for (geometry, skinned) in [(&part.mesh, false), (&part.skin, true)] {
                    geometry.iter().for_each(|geometry| {
                        self.geometry(lod, index, geometry, skinned, &mut meshes)
                    });
                }
            }
        }
    }

    /// Checks a reference, which stands at the field `key` of the constructor at `at`. Whether its
    /// file is at hand.
    pub(super) fn reference(&mut self, link: &Link, at: Option<usize>, key: &str) -> bool {
        let reference = &link.reference;
        let found = self.resources.peek(link);
        let is_shared = reference.starts_with('/') && reference.contains("/shared/");
        let (fault, help) = match (self.resources.target(link), &found) {
            _ if reference.split(['/', '\\']).any(|step| step == "..") => (
                "climbs with .., which the game does not follow".to_owned(),
                "start from the mod's folder, with /".to_owned(),
            ),
            _ if reference.contains('\\') => {
                ("has a backslash".to_owned(), "write / between folders".to_owned())
            }
            (Target::Here(path), Some(file)) if file.path != path => (
                format!("differs in letter case from the file {:?}", file.path),
                "spell both in lower case".to_owned(),
            ),
            (Target::Here(_), None) if self.game == Game::Tf3 && is_shared => {
                // A transformator is named without the ending that its file has.
                let spelled = reference
                    .strip_suffix(".lua")
                    .filter(|it| it.ends_with(".trf"))
                    .unwrap_or(reference);
                (
                    "is not in this mod".to_owned(),
                    format!("for the base game's file, write \"::{spelled}\""),
                )
            }
            // Mods are often passed around without their pictures, so those get only the warning
            // below.
            (Target::Here(path), None) if self.game == Game::Tf3 && link.kind != Kind::Texture => (
                format!("leads to {path:?}, which does not exist"),
                "correct it; the base game's files start with ::/".to_owned(),
            ),
            (Target::Elsewhere, _) => return false,
            _ => {
                if let (Game::Tf3, Some(problem)) = (
                    self.game,
                    misspelling(reference, self.resources.layout.without_own_id(reference)),
                ) {
                    self.report(problem, at, key);
                }
                return self.resources.file(link, self.log).is_ok_and(|file| file.is_some());
            }
        };
        let problem = BAD_REFERENCE
            .with(format!("the {} {reference:?} {fault}", link.kind.noun()))
            .help(help);
        self.report(self.since_tf3(problem), at, key);
        found.is_some()
    }

    fn geometry(
        &mut self,
        lod: &Lod,
        index: usize,
        geometry: &Geometry,
        skinned: bool,
        meshes: &mut Meshes,
    ) {
        let part = &lod.parts[index];
        let name = &lod.parts[index].label;
        let (mesh_key, materials_key) =
            if skinned { ("skin", "skinMaterials") } else { ("mesh", "materials") };
        for link in &geometry.materials {
            let file = self
                .reference(link, part.at, materials_key)
                .then(|| self.resources.document(link, self.log));
            let Some(Ok(Some(file))) = file else { continue };
            for texture in material::textures(&file.value) {
                self.reference(
                    &Link::new(self.game, Kind::Texture, &file.path, texture),
                    part.at,
                    materials_key,
                );
            }
            if skinned && !Class::of(&file.value).skinning {
                let problem = BAD_SKIN.with(format!(
                    "the skin of {name:?} has the material {:?}, which does not skin",
                    link.reference
                ));
                self.report_on(
                    problem.help("set its type to SKINNING_PHYS_NRML_MAP"),
                    part,
                    materials_key,
                );
            }
        }
        if !self.reference(&geometry.mesh, part.at, mesh_key)
            || !self.reference(&geometry.mesh.extended(".blob"), part.at, mesh_key)
        {
            return;
        }
        let Ok(Some(primitives)) = meshes.get(&geometry.mesh, self.resources, self.log) else {
            return;
        };
        if primitives.len() != geometry.materials.len() {
            let materials = counted(geometry.materials.len(), "material");
            let submeshes = counted(primitives.len(), "submesh");
            let problem = MATERIAL_COUNT.with(format!(
                "{name:?} lists {materials}, but {:?} has {submeshes}",
                geometry.mesh.reference
            ));
            self.report_on(problem.help("list one material for each submesh"), part, materials_key);
        }
        let bones = mesh::bones(&primitives).len();
        if skinned
            && playback::joints(lod, index, &primitives, &Axes::FROM_Z_UP, self.log).is_ok()
            && bones > BONES
        {
            let problem = BAD_SKIN.with(format!(
                "the skin of {name:?} follows {bones} bones, and the game allows {BONES}"
            ));
            self.report_on(problem.help("split the mesh, or remove bones"), part, mesh_key);
        }
    }

    pub(super) fn names(&mut self, model: &Model) {
        for (index, lod) in model.lods.iter().enumerate() {
            let mut seen = HashSet::new();
            let repeated: Vec<_> = lod
                .parts
                .iter()
                .filter(|part| part.name.as_ref().is_some_and(|name| !seen.insert(name)))
                .collect();
            // The groups of Transport Fever 1 have no text of their own here, and no names but
            // ours.
            let Some(first) =
                repeated.first().filter(|_| !model.document.value["version"].is_nil())
            else {
                continue;
            };
            let names = listed(
                repeated.iter().filter_map(|part| part.name.as_deref()).collect::<BTreeSet<_>>(),
            );
            let problem = DUPLICATE_NAME
                .with(format!("level of detail {index} has several nodes called {names}"));
            self.report_on(
                self.since_tf3(problem.help("Transport Fever 3 needs a name of its own for each")),
                first,
                "name",
            );
        }
    }
}

/// The warning for `path`, if the part of it that the game `sees` is not spelled as it demands.
fn misspelling(path: &str, sees: &str) -> Option<Diagnostic> {
    let fault = match (
        sees.contains(|c: char| c.is_ascii_uppercase()),
        is_plain(&sees.to_ascii_lowercase()),
    ) {
        (false, true) => return None,
        (false, false) => "characters",
        (true, true) => "upper case letters",
        (true, false) => "upper case letters and other characters",
    };
    let problem =
        BAD_REFERENCE.with(format!("the path {path:?} has {fault} that the game does not take"));
    Some(warning(problem).help("use only a-z, 0-9, _ and - in the names of files and folders"))
}

fn is_plain(path: &str) -> bool {
    path.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'.' | b'/'))
}
