//! Clips for a model that exists: in an .m3a, or in the model's own file.
//!
//! A clip that has the name of one of the model's redoes that one, and takes over from it whatever
//! the scene does not say.

use std::collections::{HashMap, HashSet, VecDeque};

use super::base::{self, Fitted};
use super::bounds::Extent;
use super::clips::{ClipWriter, Encoded};
use super::material_keys::Link;
use super::outline::{self, Outline};
use super::replay::Replay;
use super::request::Request;
use super::unchanged::Versions;
use super::{files, within_limit};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::export::outputs::{EDITED_OUTPUT, Outputs, Ownership};
use crate::files::{UNREADABLE_FILE, name_of};
use crate::format::{Context, ExportInfo, Inventory, Written};
use crate::formats::m3::ModelFile;
use crate::formats::m3::binary::{self, Container, Mark, Merged};
use crate::formats::m3::codes::{DAMAGED, SAME_CLIP_NAME};
use crate::formats::m3::model::{BOUNDS_ID, Keys, Model, Sequence, ValueType};
use crate::formats::m3::playback::materials::MaterialPlayer;
use crate::formats::m3::playback::{self, Channels};
use crate::options::BAD_OPTION;
use crate::scene::{Clip, MaterialId, MaterialTrack, Scene};
use crate::tokens::Name;
use crate::wording::counted;

/// Writes an .m3a for `base`.
pub(in crate::formats::m3) fn clips_for(
    source: &Scene,
    base: &ModelFile,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let places = places(source, &base.model);
    let scene = Request::of_clips(source, "M3A", log).scene;
    let fitted = base::fit(scene, &base.model, &redone(&places, &base.model), cx, log)?;
    let (fitted, outlines) = outlines(fitted, &base.model, &places, log);
    let mut namesakes = places.iter().flatten().map(|&place| &base.model.sequences[place].name);
    if let Some(first) = namesakes.next() {
        let clips = counted(1 + namesakes.count(), "clip");
        let message =
            format!("{:?} already has {clips} of these names, such as {first:?}", base.model.file);
        let problem = SAME_CLIP_NAME.with(message).severity(Severity::Note);
        let problem = problem.help("load the .m3a as an override");
        log.push(problem.advise("replace them in the model itself", "mode", "add"));
    }

    let channels = Channels::new(&base.model, &base.model);
    let drives_effects =
        outlines.iter().flat_map(|outline| outline.sequence.tracks()).any(|keys| {
            !matches!(keys.value_type, ValueType::Event | ValueType::Bounds)
                && channels.place_of(keys).is_none()
        });
    let mut model = Model {
        file: name_of(cx.path).to_owned(),
        sequences: Vec::new(),
        batches: Vec::new(),
        animated_ids: HashSet::new(),
        ..base.model.clone()
    };
    let container = if drives_effects {
        Container::CopyOf(&base.bytes)
    } else {
        (model.materials, model.shapes) = Default::default();
        Container::New
    };
    within_limit("bones", model.bones.len(), i16::MAX as usize, log)?;
    let encoded = encode(source, &fitted, model, outlines, container, cx, log)?;
    Ok(files::replace(encoded, Vec::new(), cx, log))
}

/// Puts the clips of `source` into the model at `cx.path`.
pub(in crate::formats::m3) fn add(
    source: &Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let base = existing(cx, log)?;
    if source.clips.is_empty() {
        let problem = BAD_OPTION.with(format!("there is no clip to add to {:?}", base.model.file));
        return Err(log.refuse(problem.advise("write a whole model", "mode", "replace")));
    }
    let places = places(source, &base.model);
    let scene = Request::of_clips(source, "M3", log).scene;
    let mut fitted = base::fit(scene, &base.model, &redone(&places, &base.model), cx, log)?;
    fitted.drop_idle_channels(&base.model);
    let (fitted, outlines) = outlines(fitted, &base.model, &places, log);
    let container = Container::Existing { file: &base.bytes, places: &places };
    let encoded = encode(source, &fitted, base.model.clone(), outlines, container, cx, log)?;
    let (encoded, places) = without_unchanged(encoded, &places, &base, log)?;

    let mut edit = Edit::new(&base, cx);
    if encoded.clips.is_empty() {
        edit.outputs.merge(cx.path, base.bytes.clone(), true);
        return Ok(edit.outputs.finish(encoded.reports, log));
    }
    let replaced: Vec<usize> = places.into_iter().flatten().collect();
    for &place in &replaced {
        let (what, ownership) = edit.take_out(&base.model.sequences[place]);
        edit.outputs.replace_part(cx.path, &what, ownership);
    }
    edit.merged.clips.extend(encoded.clips.iter().map(|clip| (clip.name.clone(), clip.checksum())));
    let outputs = edit.finish(encoded.bytes, &replaced, log)?;
    Ok(outputs.finish(encoded.reports, log))
}

/// The file again with only the clips that differ from the model's own, and the places of those.
fn without_unchanged(
    encoded: Encoded,
    places: &[Option<usize>],
    base: &ModelFile,
    log: &mut Diagnostics,
) -> Result<(Encoded, Vec<Option<usize>>), Refused> {
    let old = &base.model;
    let new = binary::read_again(&old.file, &encoded.bytes, log)?;
    let versions = Versions { old: Channels::new(old, old), new: Channels::new(&new, &new) };
    let differs = |(clip, place): &(Sequence, Option<usize>)| {
        place.is_none_or(|place| !versions.agree_on(&old.sequences[place], clip))
    };
    let all = encoded.clips.into_iter().zip(places.iter().copied());
    let (clips, changed): (Vec<_>, Vec<_>) = all.filter(differs).unzip();
    if changed.len() == places.len() {
        return Ok((Encoded { clips, ..encoded }, changed));
    }
    let count = counted(places.len() - changed.len(), "clip");
    let message = format!("left {count} of {:?} alone, which the source has not changed", old.file);
    log.push(SAME_CLIP_NAME.with(message).severity(Severity::Note));
    let model = Model { sequences: clips, ..new };
    let container = Container::Existing { file: &base.bytes, places: &changed };
    let bytes = binary::write(&model, container, log)?;
    Ok((Encoded { bytes, clips: model.sequences, ..encoded }, changed))
}

/// The clips that were added to the model at `cx.path`; `None` if there are none.
pub(in crate::formats::m3) fn added_clips(cx: &Context<'_>) -> Option<Inventory> {
    let Merged { clips, .. } = Mark::of(&cx.files.read(cx.path).ok()??).0.merged?;
    let info =
        |name: String| ExportInfo { clips: vec![name.clone()], name, ..ExportInfo::default() };
    Some(Inventory { exports: clips.into_keys().map(info).collect(), ..Inventory::default() })
}

/// Takes the clip `name` out of the model at `cx.path`.
pub(in crate::formats::m3) fn remove(
    name: &str,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let base = existing(cx, log)?;
    let clips = &base.model.sequences;
    let places = Vec::from_iter(clips.iter().rposition(|clip| clip.name == name));
    let bytes = binary::without_clips(&base.model.file, &base.bytes, &places, log)?;
    let mut edit = Edit::new(&base, cx);
    for &place in &places {
        let (what, ownership) = edit.take_out(&clips[place]);
        edit.outputs.remove_part(cx.path, &what, ownership);
    }
    edit.merged.clips.remove(name);
    Ok(edit.finish(bytes, &places, log)?.finish(Vec::new(), log))
}

fn existing(cx: &Context<'_>, log: &mut Diagnostics) -> Result<ModelFile, Refused> {
    let cause = match cx.files.read(cx.path) {
        Ok(Some(bytes)) => return ModelFile::read(cx.path, bytes, log),
        Ok(None) => "there is no such file".to_owned(),
        Err(error) => error.to_string(),
    };
    let problem =
        UNREADABLE_FILE.with(format!("the model {:?} cannot be changed: {cause}", cx.path));
    let problem = problem.help("give the existing model as the output");
    Err(log.refuse(problem.advise("write a whole new one", "mode", "replace")))
}

/// A change to the clips of an existing file.
struct Edit<'a> {
    base: &'a ModelFile,
    path: &'a str,
    outputs: Outputs<'a>,
    mark: Mark,
    merged: Merged,
    /// Whose a clip is that was not added by us.
    others: Ownership,
}

impl<'a> Edit<'a> {
    fn new(base: &'a ModelFile, cx: &Context<'a>) -> Self {
        let (mut mark, ownership) = Mark::of(&base.bytes);
        let first = Merged {
            only_ours: true,
            fixed_bytes: Mark::fixed_bytes(&base.bytes),
            ..Merged::default()
        };
        let mut merged = mark.merged.take().unwrap_or(first);
        merged.only_ours &= ownership == Ownership::Untouched;
        let others =
            if merged.only_ours { ownership } else { Mark::origin(&base.bytes).max(ownership) };
        let outputs = Outputs::new(cx.files, &EDITED_OUTPUT);
        Self { base, path: cx.path, outputs, mark, merged, others }
    }

    /// What to call a clip that goes, and whose it is.
    fn take_out(&self, clip: &Sequence) -> (String, Ownership) {
        let ownership = match self.merged.clips.get(&clip.name) {
            Some(&sum) if sum == clip.checksum() => Ownership::Untouched,
            Some(_) => Ownership::Edited,
            None => self.others,
        };
        (format!("the clip {:?} of {:?}", clip.name, self.base.model.file), ownership)
    }

    /// Signs the new file, after making sure that all clips but those that were at the places
    /// `gone` are still the same. A damaged file can hide a section within another.
    fn finish(
        mut self,
        bytes: Vec<u8>,
        gone: &[usize],
        log: &mut Diagnostics,
    ) -> Result<Outputs<'a>, Refused> {
        let old = &self.base.model;
        let new = binary::read_again(&old.file, &bytes, log)?;
        let sums: HashSet<u32> = new.sequences.iter().map(Sequence::checksum).collect();
        let mut staying =
            old.sequences.iter().enumerate().filter(|(place, _)| !gone.contains(place));
        if let Some((_, clip)) = staying.find(|(_, clip)| !sums.contains(&clip.checksum())) {
            let message =
                format!("{:?} is damaged: changing it would also change {:?}", old.file, clip.name);
            return Err(log
                .refuse(DAMAGED.with(message).help("get the file again from where it came from")));
        }
        let only_ours = self.merged.only_ours;
        self.mark.merged = Some(self.merged);
        self.outputs.merge(self.path, self.mark.sign(bytes), only_ours);
        Ok(self.outputs)
    }
}

/// For each clip of the scene, the place of the model's clip that the game would take for the same.
fn places(scene: &Scene, base: &Model) -> Vec<Option<usize>> {
    let key = |text: &str| {
        let name = Name::parse(text);
        (name.group_key(), name.variation)
    };
    let mut namesakes: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (place, clip) in base.sequences.iter().enumerate() {
        namesakes.entry(key(&clip.name)).or_default().push_back(place);
    }
    let mut take = |name: &str| {
        let places = namesakes.get_mut(&key(name))?;
        let exact = places.iter().position(|&place| base.sequences[place].name == name);
        places.remove(exact.unwrap_or(0))
    };
    scene.clips.iter().map(|clip| take(&clip.name)).collect()
}

fn redone<'a>(places: &[Option<usize>], base: &'a Model) -> Vec<Option<&'a Sequence>> {
    places.iter().map(|place| place.map(|place| &base.sequences[place])).collect()
}

fn outlines(
    mut fitted: Fitted,
    base: &Model,
    places: &[Option<usize>],
    log: &mut Diagnostics,
) -> (Fitted, Vec<Outline>) {
    let redone = redone(places, base);
    let links = links(&fitted.scene, base, log);
    let mut spoken_for = Vec::new();
    for (clip, old) in fitted.scene.clips.iter_mut().zip(&redone) {
        spoken_for.push(
            old.map(|old| keep_unchanged_materials(clip, old, &links, base)).unwrap_or_default(),
        );
    }
    let scene = &fitted.scene;
    let material_keys = outline::material_keys(scene, &links, base, log);
    let extent = Extent::of_model(base, &fitted.nodes);

    let mut outlines = Vec::new();
    for (index, (clip, keys)) in scene.clips.iter().zip(material_keys).enumerate() {
        let mut outline = Outline::new(scene, clip, log);
        let old = redone[index];
        if let Some(old) = old {
            let ids: Vec<_> = clip.tracks.iter().map(|track| fitted.id_of(track, base)).collect();
            outline.redo(old, clip, &ids, &(&fitted.spoken_for | &spoken_for[index]));
            report_unreadable(old, base, log);
        }
        keys.into_iter().for_each(|keys| outline.put(keys, old));
        // The old bounds may hold effects, which reach farther than the mesh.
        let boxes = [extent.around(scene, Some(clip)), old.and_then(|old| old.bounds)];
        let bounds =
            boxes.into_iter().flatten().reduce(|a, b| a.with([b.min, b.max])).or(base.bounds);
        outline.sequence.bounds = bounds;
        if base.animated_ids.contains(&BOUNDS_ID) && !base.batches.is_empty() {
            outline.put(
                Keys::new(BOUNDS_ID, ValueType::Bounds, vec![0], &binary::stored_bounds(bounds)),
                old,
            );
        }
        outlines.push(outline);
    }
    (fitted, outlines)
}

fn report_unreadable(old: &Sequence, base: &Model, log: &mut Diagnostics) {
    if old.unreadable > 0 {
        let tracks = counted(old.unreadable, "effect track");
        let message =
            format!("left out of {:?}: {tracks} of {:?} that cannot be read", old.name, base.file);
        log.push(NOT_CARRIED.with(message).clip(&old.name));
    }
}

/// Ties each material that some clip changes to its namesake in the model.
fn links(scene: &Scene, base: &Model, log: &mut Diagnostics) -> Vec<Link> {
    let tracks = scene.clips.iter().flat_map(|clip| &clip.material_tracks);
    let changed: HashSet<MaterialId> = tracks.map(|track| track.material).collect();
    let mut free: Vec<usize> = (0..base.materials.len()).collect();
    let mut links = Vec::new();
    for (id, material) in scene.materials.iter().enumerate().map(|(id, it)| (MaterialId(id), it)) {
        // A material without a name got one by its place.
        let name = if material.name.is_empty() {
            format!("Material {}", id.0)
        } else {
            material.name.clone()
        };
        let place = free.iter().position(|&it| base.materials[it].name.eq_ignore_ascii_case(&name));
        match place.map(|place| free.remove(place)) {
            Some(index) => links.push(Link::to_existing(scene, id, &base.materials[index], index)),
            None if changed.contains(&id) => {
                let message = format!(
                    "{:?} has no material {name:?}, so its changes are left out",
                    base.file
                );
                log.push(NOT_CARRIED.with(message).help("name the material as the model does"));
            }
            None => {}
        }
    }
    links
}

/// Takes out of `clip` the material tracks that are still what `old` gave when it was read, so that
/// the model's own stay, which may say more. Returns the ids that the others take the place of.
fn keep_unchanged_materials(
    clip: &mut Clip,
    old: &Sequence,
    links: &[Link],
    base: &Model,
) -> HashSet<u32> {
    let player = MaterialPlayer { file: base, winners: playback::winners(old), length: old.length };
    let mut superseded = HashSet::new();
    clip.material_tracks.retain(|track| {
        let link = links.iter().find(|link| link.source == Some(track.material));
        let read = link.and_then(|link| {
            player.track(track.material, &base.materials[link.index], track.property)
        });
        let Some((read, ids)) = read else { return true };
        let is_changed = !plays_alike(track, &read);
        superseded.extend(ids.into_iter().filter(|_| is_changed));
        is_changed
    });
    superseded
}

fn plays_alike(one: &MaterialTrack, other: &MaterialTrack) -> bool {
    let mut times = one.times.iter().chain(other.times.iter()).map(|&time| f64::from(time));
    times.all(|time| glam::Vec4::from(one.at(time)).abs_diff_eq(other.at(time).into(), 1e-4))
}

fn encode(
    source: &Scene,
    fitted: &Fitted,
    model: Model,
    outlines: Vec<Outline>,
    container: Container<'_>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Encoded, Refused> {
    let Fitted { scene, bones, .. } = fitted;
    let replay = |written: &Model| Replay::of_bones(scene, bones, written);
    ClipWriter { source, scene, bones, container, cx }.run(model, outlines, replay, log)
}
