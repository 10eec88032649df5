//! Writing with a tolerance: fewer keys, and a report made from the written bytes.

use std::collections::HashMap;

use rayon::prelude::*;

use super::files::Finished;
use super::{Opened, Writer};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::format::ClipReport;
use crate::formats::gltf::extensions::MESHOPT;
use crate::formats::gltf::options::Pack;
use crate::formats::gltf::{Rope, read};
use crate::length::Length;
use crate::measure::Deviation;
use crate::reduce::rounding::Storage;
use crate::reduce::{ClipSet, NOT_REDUCED, Reducer};
use crate::scene::{Clip, NodeId, Scene};
use crate::tokens::Properties;

/// Clips whose allowances are held at once. Each takes memory for every node.
const CLIPS_AT_ONCE: usize = 256;
/// Adding up a limit again must not take it over itself by rounding.
const JUST_UNDER: f64 = 1.0 - 1e-9;

impl Writer<'_> {
    pub(super) fn reduced(
        &self,
        scene: &Scene,
        log: &mut Diagnostics,
    ) -> Result<(Finished, Vec<ClipReport>), Refused> {
        let reducer = Reducer::with_details(scene, read::details(scene, self.original));
        let storage = match self.options.pack {
            Pack::None => Storage::Floats,
            Pack::Quantize => Storage::Shorts,
            Pack::Meshopt => Storage::Deltas,
        };
        let at_rest = Clip::default();
        let usual_rooms = rooms(scene, &Allowance::new(scene, &at_rest, self.cx), &at_rest);
        let is_exact = self.clips_that_move_instances(scene, log);
        // Opening the document needs no keys, so it is done while they are chosen.
        let (opened, (set, found)) = rayon::join(
            || Opened::new(self.original).with_channels(),
            || {
                let set =
                    ClipSet::new(&reducer, &usual_rooms, self.options.still_channels, storage);
                let found = self.reduce(scene, &set, &is_exact);
                (set, found)
            },
        );
        self.cx.checkpoint(log)?;
        let (clips, deviations): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
        let reduced = Scene { clips, ..scene.clone() };
        let mut finished = self.document(&reduced, opened, log)?;
        if let Some(whole) = self.smaller_with_all_keys(scene, &finished)? {
            log.push(self.all_keys_kept(&usual_rooms));
            finished = whole;
        }

        let written = written_clips(&finished, &reduced.clips, log)?;
        let report = |index: usize, allowance: &Allowance| {
            let (clip, written) = (&set.clips()[index], &written[index]);
            // The reducer has played its result already, and the same keys play the same.
            let deviation = if same_keys(written, &reduced.clips[index]) {
                set.in_company(index, &deviations, &rooms(scene, allowance, clip))
            } else {
                reducer.deviation(&scene.clips[index], written)
            };
            let deviation = allowance.with_travels(deviation, scene, clip, written);
            let remedy = |miss: Diagnostic| miss.help("leave the tolerance out to keep every key");
            let mut log = Diagnostics::default();
            (allowance.report(&deviation, written.key_count(), remedy, &mut log), log)
        };
        let (reports, logs): (Vec<_>, Vec<_>) =
            self.each_clip(scene, &set, report).into_iter().unzip();
        log.extend(logs.into_iter().flatten());
        Ok((finished, reports.into_iter().collect::<Result<_, _>>()?))
    }

    /// Does `work` on the index and the allowance of every clip.
    fn each_clip<T: Send>(
        &self,
        scene: &Scene,
        set: &ClipSet<'_>,
        work: impl Fn(usize, &Allowance) -> T + Sync,
    ) -> Vec<T> {
        let mut results = Vec::with_capacity(set.clips().len());
        for clips in set.clips().chunks(CLIPS_AT_ONCE) {
            let (first, allowances) = (results.len(), Allowance::for_each(scene, clips, self.cx));
            let each = allowances.par_iter().with_max_len(1).enumerate();
            results.par_extend(each.map(|(index, allowance)| work(first + index, allowance)));
        }
        results
    }

    /// `None` for the clips that come after the job is cancelled.
    fn reduce(
        &self,
        scene: &Scene,
        set: &ClipSet<'_>,
        is_exact: &[bool],
    ) -> Vec<Option<(Clip, Deviation)>> {
        self.each_clip(scene, set, |index, allowance| {
            self.cx.checkpoint(&mut Diagnostics::default()).ok()?;
            let clip = &scene.clips[index];
            let mut rooms = rooms(scene, allowance, clip);
            if is_exact[index] {
                rooms.fill(0.0);
            }
            // Track sets and extensions name channels by their place, and even one that holds still
            // covers the clip playing underneath.
            let is_annotated =
                clip.origin.is_some_and(|it| self.original.annotated.get(it) == Some(&true));
            Some(set.reduce(index, &rooms, is_annotated || Properties::has_track_sets(clip)))
        })
    }

    /// For each clip, whether it moves a node with instances, which a scene does not hold.
    fn clips_that_move_instances(&self, scene: &Scene, log: &mut Diagnostics) -> Vec<bool> {
        let is_instanced = |id: &NodeId| {
            scene[*id].origin.is_some_and(|it| self.original.instanced.binary_search(&it).is_ok())
        };
        let mut is_above = vec![false; scene.nodes.len()];
        for id in scene.node_ids().filter(is_instanced).flat_map(|id| scene.lineage(id)) {
            is_above[id.0] = true;
        }
        let check = |clip: &Clip| {
            let moves_instances = clip.tracks.iter().any(|track| is_above[track.node.0]);
            if moves_instances {
                let name = &clip.name;
                let note = NOT_REDUCED.with(format!(
                    "{name:?} moves GPU instances, whose error is not measured, so it loses only \
                     keys that change nothing"
                ));
                log.push(note.clip(name).help("export the instances as nodes of their own"));
            }
            moves_instances
        };
        scene.clips.iter().map(check).collect()
    }

    /// The document without any reduction, if that is smaller. Compression that was asked for is
    /// never taken back: it pays once the file is zipped for the web, even where it does not yet.
    fn smaller_with_all_keys(
        &self,
        scene: &Scene,
        reduced: &Finished,
    ) -> Result<Option<Finished>, Refused> {
        let original = self.original;
        let buffers: usize = original.buffers.iter().flatten().map(Rope::len).sum();
        let has_shrunk = reduced.size() < original.json.len() + buffers && !original.inline;
        if has_shrunk || self.options.pack == Pack::Meshopt {
            return Ok(None);
        }
        let whole = self.document(scene, Opened::new(original), &mut Diagnostics::default())?;
        Ok(Some(whole).filter(|whole| whole.size() < reduced.size()))
    }

    fn all_keys_kept(&self, rooms: &[f64]) -> Diagnostic {
        let note = NOT_REDUCED.with("all keys are kept, since the file would be larger with fewer");
        let json = str::from_utf8(&self.original.json).unwrap_or_default();
        if MESHOPT.iter().any(|name| json.contains(name)) {
            return note.advise("compress the new keys as well", "pack", "meshopt");
        }
        let larger = Length::Metres(10.0 * rooms.iter().copied().fold(0.0, f64::max));
        note.advise(
            "remove enough to make it smaller",
            "tolerance",
            larger.to_string().replace(' ', ""),
        )
    }
}

/// What the output holds of each of `clips`. One that moves no node may have gone with the meshes.
fn written_clips(
    finished: &Finished,
    clips: &[Clip],
    log: &mut Diagnostics,
) -> Result<Vec<Clip>, Refused> {
    let moves_nodes = |clip: &Clip| !clip.tracks.is_empty();
    let written = read::clips_of(&finished.json, &finished.binary, log)?;
    let mut written = written.into_iter().filter(moves_nodes);
    let find = |clip: &Clip| if moves_nodes(clip) { written.next() } else { Some(clip.clone()) };
    Ok(clips.iter().map(find).map(Option::unwrap_or_default).collect())
}

/// The metres that reducing `clip` may move the vertices of each node.
fn rooms(scene: &Scene, allowance: &Allowance, clip: &Clip) -> Vec<f64> {
    let left = |id: NodeId| allowance.room(id).min(allowance.of(id) - clip.bake_error).max(0.0);
    scene.node_ids().map(|id| left(id) * JUST_UNDER).collect()
}

fn same_keys(a: &Clip, b: &Clip) -> bool {
    fn keys(clip: &Clip) -> impl PartialEq {
        let all = clip
            .tracks
            .iter()
            .map(|t| ((t.node, t.property), (t.interpolation, &t.times, &t.values)));
        all.collect::<HashMap<_, _>>()
    }
    keys(a) == keys(b)
}
