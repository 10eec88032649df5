//! Names the meshes and sounds that an export puts into the track's `custom` folder, writing each
//! once, and removes those that are no longer needed.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::animation_file::same;
use super::{model_path, path_of};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership, checksum};
use crate::files::{self, File};
use crate::format::Context;
use crate::formats::rvgl::animation::{Assets, Kind};
use crate::formats::rvgl::binary::collision::{self, Surface};
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::guesses::LONGEST_NAME;
use crate::formats::rvgl::model::Model;
use crate::names::{UniqueNames, slug};

/// A file in `custom` replaces the game's own model of that name, so new names get a prefix that
/// none of those has.
const PREFIX: &str = "kf_";

pub(super) struct Catalog<'a> {
    cx: &'a Context<'a>,
    taken: UniqueNames,
    /// Lower-case names that only the blocks being replaced use.
    spare: BTreeSet<(Kind, String)>,
    /// Models of this export's blocks that stay, which its new ones may share.
    staying: Vec<String>,
    /// The models named so far.
    named: Vec<(String, Model)>,
    /// The checksums of all that earlier exports wrote.
    ours: BTreeSet<u32>,
    /// For each model and sound, those of its files that are ours.
    checksums: BTreeMap<(Kind, String), Vec<u32>>,
    /// Each with whose the file was that it replaces.
    written: Vec<(File, Ownership)>,
    removed: Vec<String>,
}

impl<'a> Catalog<'a> {
    /// `spare` and `kept` are the assets of each animation file.
    pub(super) fn open(
        cx: &'a Context<'a>,
        spare: &[Assets],
        kept: &[Assets],
        staying: Vec<String>,
        ours: BTreeSet<u32>,
    ) -> Self {
        let names = |all: &[Assets]| -> BTreeSet<(Kind, String)> {
            all.iter().flatten().map(|((kind, _), name)| (*kind, name.to_lowercase())).collect()
        };
        let kept = names(kept);
        let spare = &names(spare) - &kept;
        let mut taken = UniqueNames::default();
        let listed = cx.files.list(&path_of(cx, "custom"));
        let stems = listed.iter().map(|file| (Kind::Model, files::stem_of(file).to_lowercase()));
        for (_, name) in stems.chain(kept).filter(|key| !spare.contains(key)) {
            taken.reserve(&name);
        }
        Self {
            cx,
            taken,
            spare,
            staying,
            named: Vec::new(),
            ours,
            checksums: BTreeMap::new(),
            written: Vec::new(),
            removed: Vec::new(),
        }
    }

    pub(super) fn checksums(&self, kind: Kind, name: &str) -> impl Iterator<Item = u32> {
        self.checksums.get(&(kind, name.to_owned())).into_iter().flatten().copied()
    }

    fn find(
        &self,
        name: &str,
        extension: &str,
        log: &mut Diagnostics,
    ) -> Result<Option<File>, Refused> {
        self.cx.find(&model_path(name, extension), log)
    }

    fn is_ours(&self, file: &File) -> bool {
        self.ours.contains(&checksum(&file.bytes))
    }

    /// The name of a file with this model's shape to within `slack` game units, and how far off it
    /// is.
    pub(super) fn add_model(
        &mut self,
        model: &Model,
        export: &str,
        slack: f32,
        log: &mut Diagnostics,
    ) -> Result<(String, f32), Refused> {
        let Some(mesh) = &model.mesh else {
            return Ok((model.known_as.clone().unwrap_or_default(), 0.0));
        };
        let twin =
            |(name, other): &(String, Model)| Some((name.clone(), model.gap_to(other, slack)?));
        if let Some(found) = self.named.iter().find_map(twin) {
            return Ok(found);
        }
        let (name, gap) = match self.already_there(model, mesh, slack, log)? {
            Some((name, gap)) => {
                let files = [self.find(&name, "m", log)?, self.find(&name, "ncp", log)?];
                let ours = files.iter().flatten().filter(|file| self.is_ours(file));
                let sums = ours.map(|file| checksum(&file.bytes)).collect();
                self.checksums.insert((Kind::Model, name.clone()), sums);
                (name, gap)
            }
            None => (self.write_model(model, mesh, export, log)?, 0.0),
        };
        self.taken.reserve(&name);
        self.spare.remove(&(Kind::Model, name.to_lowercase()));
        self.named.push((name.clone(), model.clone()));
        Ok((name, gap))
    }

    /// A model of the track that is this one. An imported model's own file holds more than a scene
    /// can: quads, levels of detail.
    fn already_there(
        &self,
        model: &Model,
        mesh: &Mesh,
        slack: f32,
        log: &mut Diagnostics,
    ) -> Result<Option<(String, f32)>, Refused> {
        let imported = model
            .known_as
            .iter()
            .filter(|name| !self.named.iter().any(|(named, _)| same(named, name)));
        for name in imported.chain(&self.staying).filter(|_| model.is_all_drawn()) {
            let file = self.find(name, "m", log)?;
            let Some(gap) =
                file.and_then(|file| mesh.gap_to(&Mesh::parse(&file.bytes).ok()?, slack))
            else {
                continue;
            };
            let surface = self
                .find(name, "ncp", log)?
                .map(|file| Surface::first_in(&file.bytes).unwrap_or_default());
            if model.surfaces.iter().all(|wanted| *wanted == surface) {
                return Ok(Some((name.clone(), gap)));
            }
        }
        Ok(None)
    }

    fn write_model(
        &mut self,
        model: &Model,
        mesh: &Mesh,
        export: &str,
        log: &mut Diagnostics,
    ) -> Result<String, Refused> {
        let fresh = format!("{PREFIX}{}_{}", slug(export, 7), slug(&model.label, LONGEST_NAME));
        let known =
            model.known_as.as_ref().filter(|name| slug(name, LONGEST_NAME) == name.to_lowercase());
        let name = match known.filter(|name| self.taken.reserve(name)) {
            Some(name) => name.clone(),
            None => loop {
                // A host that cannot list folders has not told us of all files, so each name is
                // tried.
                let name = self.taken.claim(&fresh, LONGEST_NAME);
                if self.spare.contains(&(Kind::Model, name.clone()))
                    || self.find(&name, "m", log)?.is_none()
                {
                    break name;
                }
            },
        };
        self.write(Kind::Model, &name, "m", model.drawn(mesh).to_bytes().into(), log)?;
        match collision::of_mesh(mesh, &model.surfaces) {
            Some(bytes) => self.write(Kind::Model, &name, "ncp", bytes.into(), log)?,
            // Collision that the artist made for our mesh stays with it.
            None => {
                let old = self.find(&name, "ncp", log)?.filter(|file| self.is_ours(file));
                self.removed.extend(old.map(|file| file.path));
            }
        }
        Ok(name)
    }

    /// Takes a sound into use, copying it into the track if its `content` is given. Returns whether
    /// the track then has it.
    pub(super) fn add_sound(
        &mut self,
        name: &str,
        content: Option<&Bytes>,
        log: &mut Diagnostics,
    ) -> Result<bool, Refused> {
        let key = (Kind::Sound, name.to_owned());
        let old = self.find(name, "wav", log)?;
        let new = content.filter(|bytes| old.as_ref().is_none_or(|old| old.bytes != **bytes));
        match (new, &old) {
            _ if self.checksums.contains_key(&key) => {}
            (Some(bytes), _) => self.write(Kind::Sound, name, "wav", bytes.clone(), log)?,
            (None, Some(old)) if self.is_ours(old) => {
                _ = self.checksums.insert(key, vec![checksum(&old.bytes)])
            }
            (None, _) => {}
        }
        Ok(content.is_some() || old.is_some())
    }

    fn write(
        &mut self,
        kind: Kind,
        name: &str,
        extension: &str,
        bytes: Bytes,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let old = match self.find(name, extension, log)? {
            None => Ownership::Absent,
            Some(file) if self.is_ours(&file) || file.bytes == bytes => Ownership::Untouched,
            Some(_) if extension == "m" && name.starts_with(PREFIX) => Ownership::Edited,
            Some(_) => Ownership::Foreign,
        };
        self.checksums.entry((kind, name.to_owned())).or_default().push(checksum(&bytes));
        self.written
            .push((File { path: path_of(self.cx, &model_path(name, extension)), bytes }, old));
        Ok(())
    }

    /// Writes the new files, and removes those of ours that nothing in `still_named` refers to. One
    /// that the artist has edited stays, unless the change `is_removal`.
    pub(super) fn finish(
        self,
        still_named: &[Assets],
        is_removal: bool,
        outputs: &mut Outputs<'_>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        for (file, old) in &self.written {
            outputs.replace(&file.path, file.bytes.clone(), *old);
        }
        for path in &self.removed {
            outputs.remove(path, Ownership::Untouched);
        }
        for (kind, name) in &self.spare {
            if still_named.iter().flatten().any(|(key, named)| key.0 == *kind && same(named, name))
            {
                continue;
            }
            let extensions = if *kind == Kind::Model { &["m", "ncp"][..] } else { &["wav"] };
            for extension in extensions {
                match self.find(name, extension, log)? {
                    Some(file) if self.is_ours(&file) => {
                        outputs.remove(&file.path, Ownership::Untouched)
                    }
                    Some(file) if is_removal && name.starts_with(PREFIX) => {
                        outputs.remove(&file.path, Ownership::Edited)
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
