//! A track's folder: where its files are, and how exported objects join what is already there.

mod animation_file;
mod catalog;
pub(super) mod listing;
mod mark;
pub(super) mod pages;
mod placements;
mod record_file;
mod slots;
pub(super) mod world;

use std::collections::BTreeSet;

use glam::DVec3;

use self::catalog::Catalog;
pub(super) use self::mark::Mark;
use super::model::Model;

use self::animation_file::{AnimationFile, Entry};
pub(super) use self::pages::Pages;
use self::placements::Placements;
pub(super) use self::record_file::RecordFile;
use self::slots::Slots;
pub(super) use self::slots::{SlotChoice, SlotRequest};
use super::animation::{Animation, Assets, Kind, MOST_ASSETS};
use super::binary::records::Trigger;
use super::codes::{MISSING_SOUND, TRACK_CONFLICT, TRACK_NOTE};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership};
use crate::files::{self, File};
use crate::format::{Context, Written};
use crate::rig::Isometry;
use crate::scene::axes::Axes;

pub(super) const MAIN_FILE: &str = "custom_animations.txt";
/// The reversed race may have its own animations, objects and triggers here.
const REVERSED: &str = "reversed/";

/// The game names a track's files after its folder.
pub(super) fn name<'a>(cx: &Context<'a>) -> &'a str {
    if cx.folder_name.is_empty() { "track" } else { cx.folder_name }
}

pub(super) fn model_path(name: &str, extension: &str) -> String {
    format!("custom/{name}.{extension}")
}

/// Where to write a file of the track: in the letter case that it, and its folders, already have.
fn path_of(cx: &Context<'_>, file: &str) -> String {
    files::respell(cx.files, &files::join(files::folder_of(cx.path), file).unwrap_or_default())
}

/// The copy of a file that the game uses: one in `custom` wins. `folder` is empty or ends in a
/// slash.
pub(super) fn find_winner(
    cx: &Context<'_>,
    folder: &str,
    file: &str,
    log: &mut Diagnostics,
) -> Result<Option<File>, Refused> {
    match cx.find(&format!("custom/{folder}{file}"), log)? {
        None => cx.find(&format!("{folder}{file}"), log),
        found => Ok(found),
    }
}

/// One clip, ready for a track.
pub(super) struct Object {
    /// They play together. Their model numbers are indices into `models`, and their sound numbers
    /// into `sounds`.
    pub(super) slots: Vec<Animation>,
    pub(super) models: Vec<Model>,
    pub(super) sounds: Vec<String>,
    /// The numbers that its models and sounds had when it was imported.
    pub(super) known_assets: Assets,
    /// From the object's space to the world.
    pub(super) placement: Isometry,
    /// `false` leaves the placing to the artist.
    pub(super) is_placed: bool,
    /// It is an import that stands where it was found, so a record that has been moved since
    /// stays.
    pub(super) is_unmoved: bool,
    pub(super) trigger_id: Option<u8>,
    pub(super) triggers: Vec<Trigger>,
}

impl Object {
    /// From the object's space to the world, for each placed copy.
    pub(super) fn poses(&self) -> impl Iterator<Item = Isometry> {
        [self.placement].into_iter()
    }
}

/// A track while an export is merged into it.
pub(super) struct Track<'a> {
    cx: &'a Context<'a>,
    axes: Axes,
    /// The forward race's, then the reversed one's if it has its own.
    files: Vec<AnimationFile>,
    placements: Placements,
    slots: Slots,
    catalog: Catalog,
    pub(super) pages: Pages,
    /// Checksums of what the exports that stay wrote.
    others: BTreeSet<u32>,
    entries: Vec<Entry>,
}

impl<'a> Track<'a> {
    /// Reads what is there, and sets aside what the clips will replace.
    pub(super) fn open(
        slot_requests: Vec<SlotRequest<'_>>,
        axes: Axes,
        cx: &'a Context<'a>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        if name(cx).eq_ignore_ascii_case(REVERSED.trim_end_matches('/')) {
            let problem = TRACK_CONFLICT.with(
                "this is a track's reversed folder, and its models and textures belong one folder \
                 up",
            );
            return Err(log.refuse(problem.help(
                "export to the track's own folder; the reversed race then gets the object too",
            )));
        }
        let main = cx.find(files::name_of(cx.path), log)?;
        if main.is_none() && cx.find(&format!("{}.inf", name(cx)), log)?.is_none() {
            let note = TRACK_NOTE.with(format!(
                "the folder has no {}.inf, so it does not look like a track",
                name(cx)
            ));
            log.push(note.help(
                "export into the track's own folder under levels: its name and its texture pages \
                 decide what is written",
            ));
        }
        let mut files = vec![AnimationFile::open(cx.path, main, log)?];
        if let Some(file) = cx.find(&format!("{REVERSED}{MAIN_FILE}"), log)? {
            files.push(AnimationFile::open("", Some(file), log)?);
        }
        let slots = Slots::claim(slot_requests, &mut files, log);

        let owned = |released: bool| -> BTreeSet<u32> {
            let marks = files.iter().flat_map(|file| {
                file.marks.iter().filter(move |(slot, _)| file.released.contains(slot) == released)
            });
            marks.flat_map(|(_, mark)| mark.owns.iter().copied()).collect()
        };
        let (others, released) = (owned(false), &owned(true) - &owned(false));
        let placements = Placements::open(cx, axes, &released, log)?;
        let (spare, kept): (Vec<Assets>, Vec<Assets>) =
            files.iter().map(AnimationFile::assets).unzip();
        let catalog = Catalog::open(
            cx,
            spare.iter().flat_map(models),
            kept.iter().flat_map(models),
            &others | &released,
        );
        Ok(Self {
            cx,
            axes,
            files,
            placements,
            slots,
            catalog,
            pages: Pages::open(cx, &released, kept.iter().flat_map(models), log)?,
            others,
            entries: Vec::new(),
        })
    }

    /// How many more models there is room for.
    pub(super) fn free_models(&self) -> usize {
        let used =
            self.files.iter().map(|file| models(&file.assets().1).count()).max().unwrap_or(0);
        MOST_ASSETS.saturating_sub(used + self.catalog.len())
    }

    /// The origin of a clip's earlier export, if the artist has placed that by hand. Another would
    /// shift the object.
    pub(super) fn fixed_origin(&self, clip: usize) -> Option<Isometry> {
        let file = &self.files[0];
        let slot = *file.slots_of(&self.slots.claims[clip].mark).first()?;
        let origin = DVec3::from(file.marks[&slot].origin.map(|units| units as f64));
        self.placements.is_placed_by_hand(slot).then(|| Isometry::at(self.axes.point(origin)))
    }

    /// Adds the object made of clip number `clip`. A model within `slack` metres of an existing one
    /// shares its file; returns by how much that moves a vertex.
    pub(super) fn add(
        &mut self,
        clip: usize,
        mut object: Object,
        slack: f64,
        log: &mut Diagnostics,
    ) -> Result<f64, Refused> {
        let slots = self.slots.assign(clip, object.slots.len(), log)?;
        let claim = self.slots.claims[clip].clone();
        let (mut names, mut gap) = (Vec::new(), 0.0_f32);
        for model in &object.models {
            let (name, off) = self.catalog.add(
                model,
                &claim.mark.name,
                (slack / self.axes.unit) as f32,
                self.cx,
                log,
            )?;
            gap = gap.max(off);
            names.push(name);
        }
        for sound in &object.sounds {
            let path = format!("custom/{sound}.wav");
            if self.cx.find(&path, log)?.is_none()
                && !object.known_assets.values().any(|known| known == sound)
            {
                log.push(
                    MISSING_SOUND
                        .with(format!("the track has no {path}"))
                        .clip(&claim.mark.clip)
                        .help("copy the sound there"),
                );
            }
        }
        let polygons = object
            .models
            .iter()
            .filter_map(|model| model.mesh.as_ref())
            .flat_map(|mesh| &mesh.polygons);
        let mut shared = self.pages.checksums(
            &polygons.filter_map(|polygon| u8::try_from(polygon.page).ok()).collect(),
            &self.others,
        );
        let home = slots.first().filter(|&&slot| claim.slot_choice == SlotChoice::Home(slot));
        let earlier = home.map(|slot| {
            self.files[0].marks.get(slot).map(|mark| mark.owns.clone()).unwrap_or_default()
        });
        shared.extend(self.placements.add_triggers(
            &object,
            earlier.as_ref(),
            &claim.mark.clip,
            log,
        ));
        let records = self.placements.place(&slots, &object, home.is_some(), &claim.mark.clip, log);

        for ((mut animation, slot), records) in
            std::mem::take(&mut object.slots).into_iter().zip(slots).zip(records)
        {
            animation.slot = slot;
            let (mut assets, mut owns) = (Assets::new(), &shared | &records);
            for (kind, id) in animation.references() {
                let name = if kind == Kind::Model { &names[*id] } else { &object.sounds[*id] };
                let known =
                    object.known_assets.iter().find(|(key, known)| key.0 == kind && *known == name);
                *id = known.map_or(MOST_ASSETS + *id, |(key, _)| key.1);
                assets.insert((kind, *id), name.clone());
                owns.extend(self.catalog.checksums(name).filter(|_| kind == Kind::Model));
            }
            let is_homecoming = claim.slot_choice == SlotChoice::Home(slot);
            let mut mark = Mark { owns, ..claim.mark_of(slot) };
            if !is_homecoming {
                mark.origin = self
                    .axes
                    .inverse()
                    .point(object.placement.translation)
                    .round()
                    .as_i64vec3()
                    .into();
            }
            self.entries.push(Entry { animation, assets, mark, is_homecoming });
        }
        Ok(f64::from(gap) * self.axes.unit)
    }

    /// All files, and how many models the track then has.
    pub(super) fn finish(mut self, log: &mut Diagnostics) -> Result<(Written, usize), Refused> {
        let (mut written, mut named, mut model_count) = (Written::default(), Vec::new(), 0);
        let mut ours = BTreeSet::new();
        for file in &self.files {
            let has_room = |entry: &&Entry| {
                file.released.contains(&entry.animation.slot)
                    || !(entry.is_homecoming || file.has(entry.animation.slot))
            };
            let (output, assets) = file
                .merged(&self.entries.iter().filter(has_room).cloned().collect::<Vec<_>>(), log)?;
            written.files.push(output);
            model_count = model_count.max(models(&assets).count());
            named.extend(models(&assets).map(str::to_owned));
            ours.extend(file.marks.values().flat_map(|mark| &mark.owns));
        }
        let (meshes, removed) = self.catalog.finish(&named, self.cx, log)?;
        let given_up = self.files[0]
            .released
            .iter()
            .filter(|&&slot| self.entries.iter().all(|entry| entry.animation.slot != slot));
        self.placements.warn_of_orphans(given_up.copied(), log);
        let records = self.placements.finish(&ours);
        let mut outputs = Outputs::new(self.cx.files, &TRACK_CONFLICT);
        for file in written.files.into_iter().chain(meshes).chain(records) {
            outputs.merge(&file.path, file.bytes(), file.replaces_ours);
        }
        for path in removed {
            outputs.remove(&path, Ownership::Untouched);
        }
        self.pages.finish(&mut outputs, self.cx, log);
        Ok((outputs.finish(Vec::new(), log), model_count))
    }
}

fn models(assets: &Assets) -> impl Iterator<Item = &str> {
    assets.iter().filter(|(key, _)| key.0 == Kind::Model).map(|(_, name)| name.as_str())
}
