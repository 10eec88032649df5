//! One change to a track: an export that joins it, or one that is taken out.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use glam::{DQuat, DVec3};

use super::animation_file::{AnimationFile, Entry};
use super::catalog::Catalog;
use super::mark::{ClipName, ExportName, Mark};
use super::placements::{Placements, SlotToPlace};
use super::record_file::{Change, is_like};
use super::record_list::{RecordList, UPRIGHT};
use super::slots::{self, ClipRequest, Clips, Fate};
use super::{Object, Pages, Placement, budget, folder, names};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, checksum, warn_of_namesake};
use crate::format::{Budget, Context, Written};
use crate::formats::rvgl::animation::{Assets, Kind, MOST_ASSETS, MOST_SLOTS};
use crate::formats::rvgl::binary::records::{ObjectFlags, Record, RecordKind};
use crate::formats::rvgl::codes::{MISSING_SOUND, TRACK_CONFLICT, UNCONFIRMED};
use crate::rig::Isometry;
use crate::scene::axes::Axes;

/// A track while it is changed.
pub(crate) struct Track<'a> {
    cx: &'a Context<'a>,
    clips: Clips<'a>,
    /// The forward race's, then the reversed one's if it has its own.
    files: Vec<AnimationFile>,
    placements: Placements,
    catalog: Catalog<'a>,
    pub(crate) pages: Pages,
    /// Checksums of what the exports that stay wrote.
    others: BTreeSet<u32>,
    entries: Vec<Entry>,
    /// The clips whose boxes an entry's mark lists already.
    listed_boxes: BTreeSet<usize>,
    /// The clips that wait for a trigger, each with its id.
    waiting: BTreeSet<(usize, u8)>,
}

impl<'a> Track<'a> {
    /// Reads what is there, and sets aside what the `requests` will replace. If a list of what
    /// `stays` is given, the export's other clips go.
    pub(crate) fn for_export(
        export: ExportName,
        requests: Vec<ClipRequest<'a>>,
        stays: Option<&'a [String]>,
        cx: &'a Context<'a>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut files = AnimationFile::open_all(cx, log)?;
        folder::check(cx, files[0].exists, log)?;
        let is_removed =
            Box::new(move |clip: &ClipName| stays.is_some_and(|it| !clip.is_among(it)));
        let mut clips = Clips { export, requests, is_removed };
        clips.release(&mut files, log);
        clips.note_the_others(&files[0], log);
        Self::open(clips, files, cx, log)
    }

    /// Sets aside an export's `clips`, or all of them if none is given.
    pub(super) fn for_removal(
        export: ExportName,
        clips: &'a [String],
        mut files: Vec<AnimationFile>,
        cx: &'a Context<'a>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let is_removed = Box::new(move |clip: &ClipName| clips.is_empty() || clip.is_among(clips));
        let mut clips = Clips { export, requests: Vec::new(), is_removed };
        clips.release(&mut files, log);
        Self::open(clips, files, cx, log)
    }

    fn open(
        clips: Clips<'a>,
        files: Vec<AnimationFile>,
        cx: &'a Context<'a>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut owned = [BTreeSet::new(), BTreeSet::new()];
        for file in &files {
            for (slot, mark) in &file.marks {
                owned[usize::from(file.released.contains(slot))].extend(&mark.owns);
            }
        }
        let [others, released] = owned;
        let (spare, kept): (Vec<Assets>, Vec<Assets>) =
            files.iter().map(AnimationFile::assets).unzip();
        let file = &files[0];
        let own = file
            .marks
            .iter()
            .filter(|(slot, mark)| clips.export.wrote(mark) && !file.released.contains(slot));
        let used = own
            .filter_map(|(&slot, _)| file.animation(slot))
            .flat_map(|animation| animation.used());
        let staying: BTreeSet<&String> =
            used.filter(|key| key.0 == Kind::Model).filter_map(|key| kept[0].get(&key)).collect();
        let catalog = Catalog::open(
            cx,
            &spare,
            &kept,
            staying.into_iter().cloned().collect(),
            &others | &released,
        );
        let pages = Pages::open(cx, &(&released - &others), &spare, &kept, log)?;

        // What goes for good goes first, so that nothing new inherits its records.
        let mut placements = Placements::open(cx, log)?;
        for &slot in
            file.released.iter().chain(file.remarked.keys()).filter(|it| !clips.takes_over(**it))
        {
            let mark = file.marks.get(&slot);
            if file.remarked.contains_key(&slot)
                || mark.is_none_or(|mark| clips.replacing(mark).is_empty())
            {
                placements.clear(slot, mark, |clip| {
                    mark.is_none_or(|it| clips.fate(it, clip) != Fate::Stays)
                });
            }
        }
        Ok(Self {
            cx,
            clips,
            files,
            placements,
            catalog,
            pages,
            others,
            entries: Vec::new(),
            listed_boxes: BTreeSet::new(),
            waiting: BTreeSet::new(),
        })
    }

    pub(crate) fn free_slots(&self) -> usize {
        MOST_SLOTS.saturating_sub(slots::occupied(&self.files).len())
    }

    pub(crate) fn free_records(&self) -> usize {
        self.placements.free_objects(&self.files[0].released)
    }

    pub(crate) fn free_models(&self) -> usize {
        let used = self.files.iter().map(|file| names(&file.assets().1, Kind::Model).count());
        MOST_ASSETS.saturating_sub(used.max().unwrap_or(0))
    }

    /// Adds all of the export's objects, and the `sounds` that they play. Returns for each clip the
    /// metres by which sharing a model has moved a vertex.
    pub(crate) fn add(
        &mut self,
        objects: Vec<Object>,
        sounds: &BTreeMap<String, Bytes>,
        axes: &Axes,
        log: &mut Diagnostics,
    ) -> Result<Vec<f64>, Refused> {
        self.warn_of_namesakes(&objects, log);
        let suits =
            |slot: usize, object: &Object| self.placements.suits(slot, &object.records(axes));
        let numbers = self.clips.assign(&objects, &self.files, suits, log)?;
        let mut gaps = vec![0.0_f64; self.clips.requests.len()];
        for (mut object, slots) in objects.into_iter().zip(numbers) {
            let slack = (object.model_slack / axes.unit) as f32;
            let mut models = Vec::new();
            for model in &object.models {
                let (name, gap) =
                    self.catalog.add_model(model, &self.clips.export.name, slack, log)?;
                models.push(name);
                for Placement { clip, .. } in &object.placements {
                    gaps[*clip] = gaps[*clip].max(f64::from(gap) * axes.unit);
                }
            }
            self.add_sounds(&object, sounds, log)?;
            self.keep_origin(&mut object, &slots, axes);
            let records = self.place(&object, &slots, axes, log);
            for (index, (slot, records)) in slots.into_iter().zip(records).enumerate() {
                self.add_entry(&object, index, slot, &models, records, axes);
            }
        }
        Ok(gaps)
    }

    /// An export with an id is known by that, whatever its nodes are called.
    fn warn_of_namesakes(&self, objects: &[Object], log: &mut Diagnostics) {
        let marks =
            self.files[0].marks.values().filter(|mark| !self.clips.replacing(mark).is_empty());
        let earlier = marks.filter(|_| self.clips.export.id.is_none()).flat_map(|mark| &mark.nodes);
        let nodes =
            objects.iter().flat_map(|object| &object.placements).flat_map(Placement::node_sums);
        warn_of_namesake(&self.clips.export.name, earlier.copied(), nodes, log);
    }

    fn add_sounds(
        &mut self,
        object: &Object,
        given: &BTreeMap<String, Bytes>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        for sound in &object.sounds {
            let is_there = self.catalog.add_sound(sound, given.get(&sound.to_lowercase()), log)?;
            if !is_there && !object.known_assets.iter().flatten().any(|(_, known)| known == sound) {
                let clip = &self.clips.requests[object.placements[0].clip].name.name;
                let problem =
                    MISSING_SOUND.with(format!("the track has no custom/{sound}.wav")).clip(clip);
                log.push(problem.help("copy the sound there").advise(
                    "have it copied",
                    "sounds",
                    format!("{sound}.wav"),
                ));
            }
        }
        Ok(())
    }

    /// The mark that `slot` had, if its records are still there for an object to take over.
    fn earlier_mark<'b>(
        files: &'b [AnimationFile],
        clips: &Clips<'_>,
        slot: usize,
    ) -> Option<&'b Mark> {
        files[0]
            .marks
            .get(&slot)
            .filter(|mark| clips.takes_over(slot) || !clips.replacing(mark).is_empty())
    }

    /// Counts an object's bones from the origin that they had, if the artist has placed it by hand.
    /// Another would shift it.
    fn keep_origin(&self, object: &mut Object, slots: &[usize], axes: &Axes) {
        let marks = slots
            .iter()
            .filter_map(|&slot| Some((slot, Self::earlier_mark(&self.files, &self.clips, slot)?)));
        let mut marks = marks.filter(|(_, mark)| !self.clips.replacing(mark).is_empty());
        let Some((_, mark)) =
            marks.find(|(slot, mark)| self.placements.is_placed_by_hand(*slot, mark))
        else {
            return;
        };
        let before: Vec<Record> =
            mark.clips.iter().flat_map(|(_, list)| list.of_kind(RecordKind::Object)).collect();
        let [placement] = &mut object.placements[..] else { return };
        let was_alone = before.len() <= 1 && before.iter().all(|record| record.axes == UPRIGHT);
        if !was_alone || placement.pose.rotation != DQuat::IDENTITY || object.known_assets.is_some()
        {
            return;
        }
        let origin = DVec3::from(mark.origin.map(|units| units as f64));
        let shift = axes.inverse().point(placement.pose.translation).round() - origin;
        placement.pose = Isometry::at(axes.point(origin));
        for slot in &mut object.slots {
            let offset = &mut slot.bones[0].offset.translation;
            *offset = ((*offset + shift) * 1e6).round() / 1e6 + 0.0;
        }
    }

    /// Returns for each slot the checksums of our records.
    fn place(
        &mut self,
        object: &Object,
        slots: &[usize],
        axes: &Axes,
        log: &mut Diagnostics,
    ) -> Vec<BTreeSet<u32>> {
        let request = &self.clips.requests[object.placements[0].clip];
        let clip = &request.name.name;
        let is_home = request.home() == Some(slots[0]);
        let has_flags = object.placements.iter().any(|it| it.flags != ObjectFlags::default());
        if !is_home && object.is_placed && has_flags {
            let message = format!(
                "sources disagree on the order of an object's start delay, time-trial switch and \
                 trigger id, and {clip:?} sets one"
            );
            let help =
                "check it in the game's editor (MAKEITGOOD, Objects); zeros are right either way";
            log.push(UNCONFIRMED.with(message).clip(clip).help(help));
        }
        if !is_home && object.slots[0].needs_trigger {
            let trigger = |it: &Placement| (it.clip, it.flags.trigger_id);
            self.waiting.extend(object.placements.iter().map(trigger));
        }
        let to_place = |&slot: &usize| SlotToPlace {
            slot,
            earlier: Self::earlier_mark(&self.files, &self.clips, slot),
        };
        let slots: Vec<SlotToPlace<'_>> = slots.iter().map(to_place).collect();
        let imported = request.imported.as_ref().filter(|_| is_home);
        self.placements.place(&slots, &object.records(axes), imported, clip, log)
    }

    /// Makes the entry for the object's animation at `index`. `models` are the names of the
    /// object's, and `owns` the checksums of the slot's records.
    fn add_entry(
        &mut self,
        object: &Object,
        index: usize,
        slot: usize,
        models: &[String],
        mut owns: BTreeSet<u32>,
        axes: &Axes,
    ) {
        let mut animation = object.slots[index].clone();
        animation.slot = slot;
        let mut assets = Assets::new();
        let mut pages = BTreeSet::new();
        for (kind, id) in animation.references() {
            let name = if kind == Kind::Model { &models[*id] } else { &object.sounds[*id] };
            if kind == Kind::Model {
                let polygons = object.models[*id].mesh.iter().flat_map(|mesh| &mesh.polygons);
                pages.extend(polygons.filter_map(|polygon| u8::try_from(polygon.page).ok()));
            }
            let mut known = object.known_assets.iter().flatten();
            let known = known.find(|(key, known)| key.0 == kind && *known == name);
            *id = known.map_or(MOST_ASSETS + *id, |(key, _)| key.1);
            assets.insert((kind, *id), name.clone());
            owns.extend(self.catalog.checksums(kind, name));
        }
        owns.extend(self.pages.checksums(&pages, &self.others));

        let first = object.placements[0].clip;
        let is_homecoming = self.clips.requests[first].home() == Some(slot);
        let mut mark = if is_homecoming {
            self.home_mark(object, slot)
        } else {
            self.new_mark(object, slot, axes)
        };
        let boxes = mark.clips.iter().flat_map(|(_, list)| list.of_kind(RecordKind::Trigger));
        owns.extend(boxes.map(|record| checksum(&record.to_bytes())));
        mark.owns.extend(owns);
        self.entries.push(Entry { animation, assets, mark, is_homecoming });
    }

    fn new_mark(&mut self, object: &Object, slot: usize, axes: &Axes) -> Mark {
        let mut lists: BTreeMap<usize, RecordList> = BTreeMap::new();
        for placement in &object.placements {
            let list = &mut lists.entry(placement.clip).or_default().0;
            list.extend(object.is_placed.then(|| placement.record(slot, axes)));
        }
        let clip = |(index, mut list): (usize, RecordList)| {
            let request = &self.clips.requests[index];
            if self.listed_boxes.insert(index) {
                list.0.extend(&request.boxes);
            }
            (request.marked_name(), list)
        };
        Mark {
            clips: lists.into_iter().map(clip).collect(),
            name: self.clips.export.name.clone(),
            id: self.clips.export.id.clone(),
            nodes: object.node_sums(),
            owns: BTreeSet::new(),
            origin: axes
                .inverse()
                .point(object.placements[0].pose.translation)
                .round()
                .as_i64vec3()
                .into(),
        }
    }

    /// A slot that an import comes home to keeps its mark, and its records stay whose they were.
    fn home_mark(&mut self, object: &Object, slot: usize) -> Mark {
        let index = object.placements[0].clip;
        let request = &self.clips.requests[index];
        let mut mark = self.files[0].marks.get(&slot).cloned().unwrap_or_else(|| Mark {
            name: self.clips.export.name.clone(),
            id: self.clips.export.id.clone(),
            clips: vec![(request.name.clone(), RecordList::default())],
            nodes: object.node_sums(),
            ..Mark::default()
        });
        if self.listed_boxes.insert(index) && !request.boxes.is_empty() {
            let list = &mut mark.clips[0].1.0;
            list.retain(|record| {
                record.kind == RecordKind::Object || was_imported(request, record)
            });
            list.extend(&request.boxes);
        }
        mark
    }

    /// Puts the export's trigger boxes in place of its earlier ones.
    fn change_boxes(&mut self, log: &mut Diagnostics) {
        let Self { clips, placements, files, .. } = self;
        let mut imported = RecordList::default();
        let mut wanted = RecordList::default();
        let mut brought_home = Vec::new();
        for request in &clips.requests {
            imported.extend_distinct(RecordList(
                request.imported.iter().flat_map(|it| it.boxes()).collect(),
            ));
            wanted.extend_distinct(RecordList(request.boxes.clone()));
            brought_home.extend(&request.imported_boxes);
        }
        placements.change_boxes(Change {
            kept: &[],
            earlier: &imported.0,
            wanted: &brought_home,
            is_import: true,
        });

        let mut kept = RecordList::default();
        let mut earlier = RecordList::default();
        for (&slot, mark) in &files[0].marks {
            let home = clips.requests.iter().find(|request| request.home() == Some(slot));
            let stays =
                |clip: &ClipName| !clips.takes_over(slot) && clips.fate(mark, clip) == Fate::Stays;
            kept.extend_distinct(placements.boxes_of(mark, stays));
            // An import that has been given boxes of its own replaces those that it did not show.
            let (shown, leaving) =
                placements.boxes_of(mark, |clip| !stays(clip)).0.into_iter().partition(|it| {
                    home.is_some_and(|home| home.boxes.is_empty() || was_imported(home, it))
                });
            kept.extend_distinct(RecordList(shown));
            earlier.extend_distinct(RecordList(leaving));
        }
        // A box that two exports share is one record, which stays for as long as either does.
        earlier.0.retain(|record| !kept.0.contains(record));
        kept.0.retain(|record| !wanted.0.contains(record));
        placements.change_boxes(Change {
            kept: &kept.0,
            earlier: &earlier.0,
            wanted: &wanted.0,
            is_import: false,
        });

        for &(clip, id) in &self.waiting {
            let request = &clips.requests[clip];
            let boxes = if request.boxes.is_empty() { &[][..] } else { &wanted.0 };
            placements.check_trigger(id.into(), boxes, &request.name.name, log);
        }
    }

    /// All files, and the budget of models that the track then has.
    pub(crate) fn finish(mut self, log: &mut Diagnostics) -> Result<(Written, Budget), Refused> {
        let is_removal = self.clips.requests.is_empty();
        self.change_boxes(log);
        let file = &self.files[0];
        for (&slot, mark) in &file.marks {
            if !file.released.contains(&slot) {
                if !is_removal {
                    self.placements.restore(slot, file.remarked.get(&slot).unwrap_or(mark), log);
                }
            } else if self.entries.iter().all(|entry| entry.animation.slot != slot) {
                self.placements.give_up(slot, mark, log);
            }
        }

        let mut outputs = Outputs::new(self.cx.files, &TRACK_CONFLICT);
        let mut named = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let has_room = |entry: &&Entry| {
                let slot = entry.animation.slot;
                file.released.contains(&slot)
                    || !entry.is_homecoming && file.animation(slot).is_none()
            };
            let entries: Vec<&Entry> = self.entries.iter().filter(has_room).collect();
            named.push(file.merge(&entries, index == 0, &mut outputs, log)?);
        }
        self.catalog.finish(&named, is_removal, &mut outputs, log)?;
        let marks = self.files.iter().flat_map(|file| file.marks.values());
        self.placements.finish(
            &marks.flat_map(|mark| &mark.owns).copied().collect(),
            &mut outputs,
            log,
        )?;
        self.pages.finish(&mut outputs, self.cx, log);
        let models = named.iter().map(|assets| names(assets, Kind::Model).count()).max();
        Ok((outputs.finish(Vec::new(), log), budget("models", models.unwrap_or(0), MOST_ASSETS)))
    }
}

fn was_imported(request: &ClipRequest<'_>, record: &Record) -> bool {
    request.imported.iter().flat_map(|it| it.boxes()).any(|imported| is_like(&imported, record))
}
