//! Lists what a track holds, and takes an export out again.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::animation_file::AnimationFile;
use super::mark::{ClipName, ExportName};
use super::placements::Placements;
use super::{Pages, Track, budget, listing, model_path, names};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Budget, Context, ExportInfo, Inventory, UNKNOWN_EXPORT, Written};
use crate::formats::rvgl::animation::{Kind, MOST_ASSETS, MOST_SLOTS};
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::binary::records::{MOST_RECORDS, RecordKind};
use crate::names::UniqueNames;

/// The slots of one export, or one slot that is not ours.
struct Listed {
    /// Differs from that of every other.
    name: String,
    export: Option<ExportName>,
    slots: Vec<usize>,
}

fn list(file: &AnimationFile) -> Vec<Listed> {
    let mut names = UniqueNames::default();
    let mut all: Vec<Listed> = Vec::new();
    for (&slot, mark) in &file.marks {
        match all.iter_mut().find(|it| it.export.as_ref().is_some_and(|it| it.wrote(mark))) {
            Some(listed) => listed.slots.push(slot),
            None => all.push(Listed {
                name: names.claim(&mark.name, usize::MAX),
                export: Some(mark.export()),
                slots: vec![slot],
            }),
        }
    }
    for slot in file.document.slots().into_keys().filter(|slot| !file.marks.contains_key(slot)) {
        let name = names.claim(&format!("slot {slot}"), usize::MAX);
        all.push(Listed { name, export: None, slots: vec![slot] });
    }
    all
}

pub(crate) fn read(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Inventory, Refused> {
    // Reading the track has told of its flaws already.
    let mut flaws = Diagnostics::default();
    let files = AnimationFile::open_all(cx, &mut flaws).inspect_err(|_| log.extend(flaws))?;
    let file = &files[0];
    let placements = Placements::open(cx, log)?;
    let pages = Pages::open(cx, &BTreeSet::new(), &[], &[], log)?.budget();

    let assets = file.document.names();
    let mut budgets = vec![
        budget("slots", file.document.slots().len(), MOST_SLOTS),
        budget("models", names(&assets, Kind::Model).count(), MOST_ASSETS),
        budget("sounds", names(&assets, Kind::Sound).count(), MOST_ASSETS),
        pages.clone(),
    ];
    budgets.extend(placements.budgets());
    let mut inventory = Inventory { budgets, ..Inventory::default() };
    for listed in list(file) {
        let clips = clips(&listed, file, &placements);
        let info = ExportInfo {
            clips: clips.iter().map(|(clip, _)| clip.name.clone()).collect(),
            details: json!({ "clips": clips.into_iter().map(|(_, it)| it).collect::<Vec<_>>() }),
            budgets: share(&listed, file, &placements, &pages, cx),
            id: listed.export.as_ref().and_then(|export| export.id.clone()),
            name: listed.name,
        };
        if listed.export.is_some() { &mut inventory.exports } else { &mut inventory.others }
            .push(info);
    }
    Ok(inventory)
}

/// Each clip with what a host may want to show of it.
fn clips(listed: &Listed, file: &AnimationFile, placements: &Placements) -> Vec<(ClipName, Value)> {
    let mut clips: Vec<(ClipName, Vec<usize>, usize)> = Vec::new();
    for &slot in &listed.slots {
        let placed = placements.of(slot).len();
        let own: Vec<(ClipName, usize)> = match file.marks.get(&slot).map(|mark| &mark.clips[..]) {
            Some([(clip, _)]) => vec![(clip.clone(), placed)],
            Some(shared) => shared
                .iter()
                .map(|(clip, list)| (clip.clone(), list.of_kind(RecordKind::Object).count()))
                .collect(),
            None => {
                let name = file.animation(slot).and_then(|animation| animation.name.clone());
                vec![(
                    ClipName { name: name.unwrap_or_else(|| format!("Slot {slot}")), id: None },
                    placed,
                )]
            }
        };
        for (clip, placed) in own {
            match clips.iter_mut().find(|(known, ..)| *known == clip) {
                Some((_, slots, _)) => slots.push(slot),
                None => clips.push((clip, vec![slot], placed)),
            }
        }
    }
    let describe = |(clip, slots, placed): (ClipName, Vec<usize>, usize)| {
        let waits = file.animation(slots[0]).is_some_and(|animation| animation.needs_trigger);
        let trigger_id = placements
            .of(slots[0])
            .first()
            .filter(|_| waits)
            .map(|it| it.object_flags().trigger_id);
        let details = json!({ "name": clip.name, "id": clip.id, "slots": slots, "placed": placed, "trigger_id": trigger_id });
        (clip, details)
    };
    clips.into_iter().map(describe).collect()
}

/// What its slots use of the track's budgets, `pages` among them.
fn share(
    listed: &Listed,
    file: &AnimationFile,
    placements: &Placements,
    pages: &Budget,
    cx: &Context<'_>,
) -> Vec<Budget> {
    let animations = listed.slots.iter().filter_map(|&slot| file.animation(slot));
    let used: BTreeSet<(Kind, usize)> = animations.flat_map(|animation| animation.used()).collect();
    let mut assets = file.document.names();
    assets.retain(|key, _| used.contains(key));
    let files =
        names(&assets, Kind::Model).filter_map(|name| listing::read(&model_path(name, "m"), cx));
    let polygons =
        files.filter_map(|file| Mesh::parse(&file.bytes).ok()).flat_map(|mesh| mesh.polygons);
    let shown: BTreeSet<i16> =
        polygons.map(|polygon| polygon.page).filter(|&page| page >= 0).collect();
    let marks = listed.slots.iter().filter_map(|slot| file.marks.get(slot));
    let boxes = marks.map(|mark| placements.boxes_of(mark, |_| true).0.len()).sum();
    let objects = listed.slots.iter().map(|&slot| placements.of(slot).len()).sum();
    let mut budgets = vec![
        budget("slots", listed.slots.len(), MOST_SLOTS),
        budget("models", names(&assets, Kind::Model).count(), MOST_ASSETS),
        budget("sounds", names(&assets, Kind::Sound).count(), MOST_ASSETS),
        Budget { used: shown.len(), ..pages.clone() },
        budget("objects", objects, MOST_RECORDS),
        budget("triggers", boxes, MOST_RECORDS),
    ];
    budgets.retain(|budget| budget.used > 0);
    budgets
}

/// Takes out what [`read`] lists as `name`, or only its `clips` if any are given.
pub(crate) fn remove(
    name: &str,
    clips: &[String],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let mut files = AnimationFile::open_all(cx, log)?;
    let Some(listed) = list(&files[0]).into_iter().find(|listed| listed.name == name) else {
        return Err(
            log.refuse(UNKNOWN_EXPORT.with(format!("the track holds no export called {name:?}")))
        );
    };
    let export = listed.export.unwrap_or_else(|| {
        let slot = listed.slots[0];
        let forward = files[0].meaning(slot);
        for file in files.iter_mut().filter(|file| file.meaning(slot) == forward) {
            file.released.insert(slot);
        }
        // No export has an empty id.
        ExportName { id: Some(String::new()), ..ExportName::default() }
    });
    Ok(Track::for_removal(export, clips, files, cx, log)?.finish(log)?.0)
}
