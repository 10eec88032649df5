//! Makes the files of an edit, and reads them back as the game would.

use std::collections::HashMap;

use bytes::Bytes;

use super::edit::Edit;
use super::target::{Target, c1_folder};
use super::{ownership, pictures};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::outputs::{EDITED_OUTPUT, Outputs};
use crate::files::{File, Resolver, folder_of, name_of, stem_of};
use crate::format::{Budget, Context};
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::binary::ActorId;
use crate::formats::groove::check::limits::Contents;
use crate::formats::groove::codes::{NOT_LOADED, STALE_CRUSH_DATA};
use crate::formats::groove::load::{Companions, Kind};
use crate::formats::groove::options::Game;
use crate::formats::groove::pictures::peek;
use crate::formats::groove::syntax::{GrooveFile, Host, Listing, Marker};

/// The target after an export.
pub(super) struct Merged<'a> {
    pub(super) outputs: Outputs<'a>,
    pub(super) file: GrooveFile,
    /// As the game would hold it.
    pub(super) assembly: Assembly,
    /// What became of each actor of the edit.
    pub(super) ids: HashMap<ActorId, ActorId>,
    companions: Companions,
    /// The name of the folder that holds the text.
    folder_name: &'a str,
}

impl<'a> Merged<'a> {
    pub(super) fn new(
        target: &Target,
        edit: &Edit,
        cx: &Context<'a>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut outputs = Outputs::new(cx.files, &EDITED_OUTPUT);
        // The main file comes first, but its marker sums up all the others.
        outputs.merge(&target.path, Bytes::new(), false);

        let mut stored = edit.assembly.clone();
        if target.file.centres_wheels() {
            stored.restore_wheels(&target.stored);
        }
        let companions = write_companions(target, &stored, cx.files, &mut outputs);
        let mut assembly = companions.parse(log)?;
        let mut marker = edit.marker.clone();
        marker.pictures = pictures::merge(target, edit, cx.files, &mut outputs);

        let listings = listings(target, &companions, &stored, &marker);
        let text =
            |marker: &Marker| target.file.spliced(&edit.grooved, &edit.grooves, marker, &listings);
        let unsummed = parse_again(target, &text(&marker), log)?;
        marker.sums = (!marker.is_empty()).then(|| ownership::sums(&unsummed, &assembly, &marker));
        let text = text(&marker);
        let file = parse_again(target, &text, log)?;
        outputs.merge(&target.path, text, ownership::is_all_ours(target, None));
        ownership::declare(target, &file, &stored, &mut outputs);

        if file.centres_wheels() {
            assembly.centre_wheels();
        }
        let ids = match_actors(&edit.assembly, &mut assembly);
        Ok(Self { outputs, file, assembly, ids, companions, folder_name: cx.folder_name })
    }

    /// Says what the game would not load or would misread, and returns how full its tables are.
    pub(super) fn review(
        &self,
        target: &Target,
        edit: &Edit,
        log: &mut Diagnostics,
    ) -> Vec<Budget> {
        let contents = Contents {
            file: &self.file,
            path: &target.path,
            root: &self.outputs,
            companions: &self.companions,
            assembly: &self.assembly,
            is_car: edit.is_car,
        };
        log.extend(contents.objections());
        log.extend(stale_crush_data(target, edit));
        log.extend(self.hiding_archive(target));
        log.extend(misplaced_pictures(target, edit));
        contents.budgets()
    }

    /// Carmageddon 2 reads a folder only if there is no archive of its name.
    fn hiding_archive(&self, target: &Target) -> Option<Diagnostic> {
        let beside_folder = format!("../{}.TWT", self.folder_name);
        let beside_text = format!("{}.TWT", stem_of(&target.path));
        let archive = [beside_folder, beside_text]
            .iter()
            .find_map(|reference| peek(&self.outputs, folder_of(&target.path), reference))?;
        let problem = NOT_LOADED.with(format!(
            "the archive {:?} hides the files of this export from the game",
            name_of(&archive.path)
        ));
        Some(problem.help("unpack it into the folder, and then move it out of the game"))
    }

    /// The files of a removal, less those that hold nothing any more.
    pub(super) fn without_emptied_files(self, target: &Target) -> Outputs<'a> {
        let actors = &self.assembly.actors;
        let is_bare_root =
            |&id: &ActorId| actors[id].name.ends_with("_ROOT.ACT") && actors[id].model.is_none();
        let is_empty = |kind: Kind| match kind {
            Kind::Actors => self.file.is_blank() && actors.in_file_order().iter().all(is_bare_root),
            Kind::Models => self.assembly.models.iter().next().is_none(),
            _ => self.assembly.materials.iter().next().is_none(),
        };
        let mut outputs = self.outputs.clone();
        let old_companions = Kind::COMPANIONS.into_iter().filter(|&kind| is_empty(kind));
        for file in old_companions.filter_map(|kind| target.companions.get(kind)) {
            // One that was empty before is not ours to remove.
            if self.outputs.read(&file.path).ok().flatten() != Some(file.bytes.clone()) {
                outputs.discard(&file.path);
            }
        }
        if self.file.is_blank() && Kind::COMPANIONS.into_iter().all(is_empty) {
            outputs.discard(&target.path);
        }
        outputs
    }
}

/// Writes each companion that exists or has something to hold.
fn write_companions(
    target: &Target,
    new: &Assembly,
    root: &dyn Resolver,
    outputs: &mut Outputs<'_>,
) -> Companions {
    let bytes_of = |assembly: &Assembly, kind: Kind| match kind {
        Kind::Actors => assembly.actors.write(),
        Kind::Models => assembly.models.write(),
        _ => assembly.materials.write(),
    };
    let write = |kind: Kind| {
        let bytes = bytes_of(new, kind);
        let file = if bytes == bytes_of(&target.stored, kind) {
            target.companions.get(kind)?.clone()
        } else {
            File { path: target.companion_path(kind, root), bytes: bytes.into() }
        };
        outputs.merge(&file.path, file.bytes.clone(), ownership::is_all_ours(target, Some(kind)));
        Some(file)
    };
    Companions(Kind::COMPANIONS.map(write))
}

/// What Carmageddon 1 must be told to load, and to load no longer.
fn listings(
    target: &Target,
    companions: &Companions,
    new: &Assembly,
    marker: &Marker,
) -> Vec<Listing> {
    let listing =
        |kind, path: &str, is_listed| Listing { kind, name: name_of(path).to_owned(), is_listed };
    let earlier = &target.earlier;
    let mut listings = Vec::new();
    for (kind, ours, ours_before, count) in [
        (Kind::Models, &marker.models, &earlier.models, new.models.iter().count()),
        (Kind::Materials, &marker.materials, &earlier.materials, new.materials.iter().count()),
    ] {
        let is_emptied = count == 0 && !ours_before.is_empty();
        if let Some(file) = companions.get(kind).filter(|_| !ours.is_empty() || is_emptied) {
            listings.push(listing(kind, &file.path, !is_emptied));
        }
    }
    for (path, _) in &marker.pictures {
        listings.push(listing(Kind::Pictures, path, true));
    }
    for (path, _) in &earlier.pictures {
        if marker.pictures.iter().all(|(kept, _)| kept != path) {
            listings.push(listing(Kind::Pictures, path, false));
        }
    }
    listings
}

/// Its warnings were given when the target was read. An error would be ours, and must show.
fn parse_again(target: &Target, text: &[u8], log: &mut Diagnostics) -> Result<GrooveFile, Refused> {
    let mut findings = Diagnostics::default();
    GrooveFile::parse(&target.path, text, target.file.game, &mut findings)
        .inspect_err(|_| log.extend(findings))
}

/// Finds each actor of `edited` among those `read` back, to which it adds the placeholders.
fn match_actors(edited: &Assembly, read: &mut Assembly) -> HashMap<ActorId, ActorId> {
    let actors = &edited.actors;
    let is_written = |id: &ActorId| actors.lineage(*id).all(|id| !actors[id].placeholder);
    let (real, placeholders): (Vec<ActorId>, Vec<ActorId>) =
        actors.in_file_order().into_iter().partition(is_written);
    let mut ids: HashMap<ActorId, ActorId> = real.into_iter().zip((0..).map(ActorId)).collect();
    ids.extend(placeholders.into_iter().map(|id| (id, read.add_placeholder(&actors[id].name))));
    ids
}

/// Warns of each part of a car whose vertices have changed under its crush data.
fn stale_crush_data(target: &Target, edit: &Edit) -> Vec<Diagnostic> {
    let (before, after) = (&target.assembly, &edit.assembly);
    let is_changed = |&id: &ActorId| {
        let [old, new] = [before, after].map(|it| it.own_model(id).map(|model| &model.positions));
        old.is_some() && old != new
    };
    let stale = |id: ActorId| {
        let name = &before.actors[id].name;
        let message =
            format!("the model of {name:?} is replaced, but its crush data names the old vertices");
        STALE_CRUSH_DATA.with(message).object(name)
    };
    let mut found = Vec::new();
    let is_c1_car = target.file.game == Some(Game::C1) && target.file.header().is_some();
    if let Some(line) = target.file.crush_points_line().filter(|_| is_c1_car) {
        let help = "make the crush data again, or replace each block's points with a count of 0";
        let bodies = before.actors.children(None).iter().copied().filter(is_changed);
        found.extend(bodies.map(|id| stale(id).at(target.file.document.locate(line)).help(help)));
    }
    let by_name = before.by_name();
    let entries = target.crush_entries.iter().filter(|entry| entry.names_vertices);
    let parts = entries.filter_map(|entry| by_name.get(&entry.actor).copied()).filter(is_changed);
    let help = "correct its entry in the car's WAM, or change that entry's type to boring";
    found.extend(parts.map(|id| stale(id).help(help)));
    found
}

/// Carmageddon 1 loads only the pictures that are listed, and only from its own folder.
fn misplaced_pictures(target: &Target, edit: &Edit) -> Option<Diagnostic> {
    let is_pix = |picture: &&pictures::PictureFile| picture.reference.ends_with(".PIX");
    let names: Vec<&str> =
        edit.pictures.iter().filter(is_pix).map(|it| name_of(&it.reference)).collect();
    let is_in_game = c1_folder(Kind::Pictures, &target.path) != ".";
    let help = match (target.file.has_lists(), is_in_game) {
        _ if names.is_empty() => return None,
        (true, true) => return None,
        (true, false) => {
            "copy them into DATA/PIXELMAP; the game stops on a listed file that is missing"
        }
        (false, _) => {
            "put them into DATA/PIXELMAP, and into each list of pictures of the car or race"
        }
    };
    let message = format!("Carmageddon 1 will not find these pictures yet: {}", names.join(", "));
    let is_whole = !matches!(target.file.host, Host::Bare);
    let severity = if is_whole { Severity::Warning } else { Severity::Note };
    Some(NOT_LOADED.with(message).severity(severity).help(help))
}
