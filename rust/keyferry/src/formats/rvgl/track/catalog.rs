//! Names the meshes that an export puts into the track's `custom` folder, writing each shape once.

use std::collections::{BTreeMap, BTreeSet};

use super::animation_file::same;
use super::mark::checksum;
use super::{model_path, path_of};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File};
use crate::format::{Context, Output};
use crate::formats::rvgl::binary::collision::{self, Surface};
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::codes::TRACK_CONFLICT;
use crate::formats::rvgl::guesses::LONGEST_NAME;
use crate::formats::rvgl::model::Model;
use crate::names::{UniqueNames, slug};

pub(super) struct Catalog {
    taken: UniqueNames,
    /// Lower-case names that only the export being replaced uses.
    spare: BTreeSet<String>,
    /// The models named so far.
    named: Vec<(String, Model)>,
    /// The checksums of all that earlier exports wrote.
    ours: BTreeSet<u32>,
    /// By a model's name, those of its files that are ours.
    checksums: BTreeMap<String, Vec<u32>>,
    outputs: Vec<Output>,
    removed: Vec<String>,
}

impl Catalog {
    pub(super) fn open<'a>(
        cx: &Context<'_>,
        spare: impl Iterator<Item = &'a str>,
        kept: impl Iterator<Item = &'a str>,
        ours: BTreeSet<u32>,
    ) -> Self {
        let (mut taken, mut spare) =
            (UniqueNames::default(), spare.map(str::to_lowercase).collect::<BTreeSet<_>>());
        for name in kept {
            taken.reserve(name);
            spare.remove(&name.to_lowercase());
        }
        for file in cx
            .files
            .list(&path_of(cx, "custom"))
            .iter()
            .filter(|file| !spare.contains(&files::stem_of(file).to_lowercase()))
        {
            taken.reserve(files::stem_of(file));
        }
        Self {
            taken,
            spare,
            named: Vec::new(),
            ours,
            checksums: BTreeMap::new(),
            outputs: Vec::new(),
            removed: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.named.len()
    }

    pub(super) fn checksums(&self, name: &str) -> impl Iterator<Item = u32> {
        self.checksums.get(name).into_iter().flatten().copied()
    }

    /// A model's file of this extension, and whether it is as an export wrote it.
    fn find(
        &self,
        name: &str,
        extension: &str,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<(File, bool)>, Refused> {
        let file = cx.find(&model_path(name, extension), log)?;
        Ok(file
            .map(|file| (self.ours.contains(&checksum(&file.bytes)), file))
            .map(|(is_ours, file)| (file, is_ours)))
    }

    /// The name of a file with this model's shape to within `slack` game units, and how far off it
    /// is.
    pub(super) fn add(
        &mut self,
        model: &Model,
        export: &str,
        slack: f32,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<(String, f32), Refused> {
        let Some(mesh) = &model.mesh else {
            return Ok((model.known_as.clone().unwrap_or_default(), 0.0));
        };
        let mut twins = self.named.iter().filter(|(_, other)| {
            other.known_as == model.known_as && other.surfaces == model.surfaces
        });
        let alike = |(name, other): &(String, Model)| {
            Some((name.clone(), mesh.gap_to(other.mesh.as_ref()?, slack)?))
        };
        if let Some(found) = twins.find_map(alike) {
            return Ok(found);
        }
        let (name, gap) = match self.unchanged(model, mesh, slack, cx, log)? {
            Some(found) => {
                let files =
                    [self.find(&found.0, "m", cx, log)?, self.find(&found.0, "ncp", cx, log)?];
                let ours = files.into_iter().flatten().filter(|(_, is_ours)| *is_ours);
                self.checksums
                    .insert(found.0.clone(), ours.map(|(file, _)| checksum(&file.bytes)).collect());
                found
            }
            None => (self.write(model, mesh, export, cx, log)?, 0.0),
        };
        self.taken.reserve(&name);
        self.spare.remove(&name.to_lowercase());
        self.named.push((name.clone(), model.clone()));
        Ok((name, gap))
    }

    /// An imported model that the track still has as it was. Its file holds more than a scene can:
    /// quads, levels of detail.
    fn unchanged(
        &self,
        model: &Model,
        mesh: &Mesh,
        slack: f32,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<(String, f32)>, Refused> {
        let Some(name) = model
            .known_as
            .as_ref()
            .filter(|name| !self.named.iter().any(|(named, _)| same(named, name)))
        else {
            return Ok(None);
        };
        let file = cx.find(&model_path(name, "m"), log)?;
        let gap = file.and_then(|file| mesh.gap_to(&Mesh::parse(&file.bytes).ok()?, slack));
        let surface = cx
            .find(&model_path(name, "ncp"), log)?
            .map(|file| Surface::first_in(&file.bytes).unwrap_or_default());
        let collides_alike = model.surfaces.iter().all(|wanted| *wanted == surface);
        Ok(gap.filter(|_| collides_alike).map(|gap| (name.clone(), gap)))
    }

    fn write(
        &mut self,
        model: &Model,
        mesh: &Mesh,
        export: &str,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<String, Refused> {
        // A file in `custom` replaces the game's own model of that name, so new names get a prefix
        // that none of those has.
        let fresh = format!("kf_{}_{}", slug(export, 7), slug(&model.label, LONGEST_NAME));
        let known =
            model.known_as.as_ref().filter(|name| slug(name, LONGEST_NAME) == name.to_lowercase());
        let name = match known.filter(|name| self.taken.reserve(name)) {
            Some(name) => name.clone(),
            None => loop {
                // A host that cannot list folders has not told us of all files, so each name is
                // tried.
                let name = self.taken.claim(&fresh, LONGEST_NAME);
                if self.spare.contains(&name) || cx.find(&model_path(&name, "m"), log)?.is_none() {
                    break name;
                }
            },
        };
        for (extension, bytes) in
            [("m", Some(mesh.to_bytes())), ("ncp", collision::of_mesh(mesh, &model.surfaces))]
        {
            let (path, old) =
                (path_of(cx, &model_path(&name, extension)), self.find(&name, extension, cx, log)?);
            let Some(bytes) = bytes else {
                // Collision that the artist made for our mesh stays with it.
                self.removed.extend(old.filter(|(_, is_ours)| *is_ours).map(|(file, _)| file.path));
                continue;
            };
            let is_theirs = old.is_some_and(|(file, is_ours)| !is_ours && file.bytes != bytes);
            if is_theirs {
                let problem =
                    TRACK_CONFLICT.with(format!("{path} has been edited, and is replaced"));
                log.push(problem.help("make such changes in the model that you export"));
            }
            self.checksums.entry(name.clone()).or_default().push(checksum(&bytes));
            self.outputs.push(Output { replaces_ours: !is_theirs, ..Output::new(path, bytes) });
        }
        Ok(name)
    }

    /// The files to write, and those of the earlier export to remove because nothing in
    /// `still_named` refers to them.
    pub(super) fn finish(
        mut self,
        still_named: &[String],
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<(Vec<Output>, Vec<String>), Refused> {
        for name in
            self.spare.iter().filter(|name| !still_named.iter().any(|named| same(named, name)))
        {
            for extension in ["m", "ncp"] {
                let unused = self.find(name, extension, cx, log)?.filter(|(_, is_ours)| *is_ours);
                self.removed.extend(unused.map(|(file, _)| file.path));
            }
        }
        Ok((self.outputs, self.removed))
    }
}
