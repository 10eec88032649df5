//! What the games have no room for: their fixed tables, and the vertices of a part that dents.

use std::collections::HashSet;

use crate::diagnostic::Diagnostic;
use crate::files::{File, Resolver, folder_of, name_of};
use crate::format::Budget;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::{ActorId, Library, Material, Model, Record};
use crate::formats::groove::codes::{LARGE_MODEL, TABLE_FULL};
use crate::formats::groove::load::{Companions, Kind};
use crate::formats::groove::options::Game;
use crate::formats::groove::pictures::{files_in, peek};
use crate::formats::groove::syntax::{CrushEntry, GrooveFile, Host};

/// The most vertices that Carmageddon 2 can repair in one model of a car.
pub(crate) const MOST_CRUSHABLE_VERTICES: usize = 1024;

/// Pictures, materials and models.
type Table = [usize; 3];
const C1_CAR: Table = [40, 40, 30];
const C1_TRACK: Table = [400, 400, 1000];
const C2_CAR: Table = [200; 3];
const C2_TRACK: Table = [1000; 3];
/// The games read no more materials than this from one file.
const MATERIALS_IN_A_C1_FILE: usize = 200;
const MATERIALS_IN_A_C2_FILE: usize = 500;

/// A car or a track, with what its limits depend on.
pub(crate) struct Contents<'a> {
    pub(crate) file: &'a GrooveFile,
    /// Of the text file.
    pub(crate) path: &'a str,
    pub(crate) root: &'a dyn Resolver,
    pub(crate) companions: &'a Companions,
    pub(crate) assembly: &'a Assembly,
    pub(crate) is_car: bool,
}

impl Contents<'_> {
    /// How much of the game's tables it takes. A file that may be for either game gets those of
    /// Carmageddon 2.
    pub(crate) fn budgets(&self) -> Vec<Budget> {
        let limits = match (self.file.game, self.is_car) {
            (Some(Game::C1), true) => C1_CAR,
            (Some(Game::C1), false) => C1_TRACK,
            (_, true) => C2_CAR,
            (_, false) => C2_TRACK,
        };
        let more_materials = self.others::<Material>(Kind::Materials);
        let more_models = self.others::<Model>(Kind::Models);
        let materials = || self.assembly.materials.iter().chain(&more_materials);
        let models = self.assembly.models.iter().chain(&more_models);
        let used = [
            ("pictures", distinct(materials().filter_map(|it| it.texture.as_deref()))),
            ("materials", distinct(materials().map(Record::name))),
            ("models", distinct(models.map(Record::name))),
        ];
        let budget = |((name, used), limit): ((&str, usize), usize)| Budget {
            name: name.to_owned(),
            used,
            limit,
        };
        used.into_iter().zip(limits).map(budget).collect()
    }

    /// The records of the further files that the game loads, such as other levels of detail.
    fn others<T: Record>(&self, kind: Kind) -> Vec<T> {
        let folder = folder_of(self.path);
        let mut files = match (self.file.game, &self.file.host) {
            (Some(Game::C2), Host::Car(_) | Host::Race) => {
                files_in(self.root, folder, kind.extension())
            }
            _ => kind.listed_files(self.file, self.root, folder),
        };
        let own = self.companions.get(kind).map(|own| name_of(&own.path));
        files.retain(|file| Some(name_of(&file.path)) != own);
        let read = |file: &File| Library::<T>::read(&file.bytes).ok();
        files.iter().filter_map(read).flat_map(|it| Vec::from_iter(it.iter().cloned())).collect()
    }

    pub(crate) fn objections(&self) -> Vec<Diagnostic> {
        let mut found = self.full_tables();
        if self.is_car && self.file.game != Some(Game::C1) {
            found.extend(self.large_models());
        }
        found
    }

    fn full_tables(&self) -> Vec<Diagnostic> {
        let (game, in_a_file) = match self.file.game {
            Some(Game::C1) => ("Carmageddon 1", MATERIALS_IN_A_C1_FILE),
            _ => ("Carmageddon 2", MATERIALS_IN_A_C2_FILE),
        };
        let whole = if self.is_car { "car" } else { "track" };
        let mut found = Vec::new();
        for Budget { name, used, limit } in self.budgets() {
            if used > limit {
                let message = format!(
                    "the {whole} has {used} {name}, and {game} stops loading at more than {limit}"
                );
                found.push(TABLE_FULL.with(message).help(format!("join or share some {name}")));
            }
        }
        let materials = self.assembly.materials.iter().count();
        if materials > in_a_file {
            let message = format!(
                "the MAT has {materials} materials, and {game} reads {in_a_file} from one file"
            );
            found.push(TABLE_FULL.with(message).help("move some into another MAT"));
        }
        found
    }

    fn large_models(&self) -> Vec<Diagnostic> {
        let wam = crush_entries(self.file, self.root, self.path);
        let actors = &self.assembly.actors;
        let objection = |id: ActorId| {
            let name = &actors[id].name;
            let vertices = self.assembly.own_model(id)?.positions.len();
            let is_listed = wam.iter().any(|entry| entry.actor == *name);
            let dents = is_listed || self.file.grooves().all(|groove| groove.actor != *name);
            (dents && vertices > MOST_CRUSHABLE_VERTICES).then(|| {
                let message = format!(
                    "{name:?} has {vertices} vertices, and Carmageddon 2 stops when it repairs a \
                     part with more than {MOST_CRUSHABLE_VERTICES}"
                );
                let problem = LARGE_MODEL.with(message).object(name).help("split the mesh");
                if is_listed {
                    return problem;
                }
                problem.advise("keep it from denting in the export", "idle_grooves", true)
            })
        };
        actors.in_file_order().into_iter().filter_map(objection).collect()
    }
}

/// The entries of the WAM beside a car's text file; none if it is not there.
pub(crate) fn crush_entries(file: &GrooveFile, root: &dyn Resolver, path: &str) -> Vec<CrushEntry> {
    let wam = file.wam_name().and_then(|name| peek(root, folder_of(path), name));
    wam.map(|wam| CrushEntry::read_all(&wam.bytes)).unwrap_or_default()
}

/// The engine ignores letter case in these names.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    names.map(str::to_ascii_lowercase).collect::<HashSet<_>>().len()
}
