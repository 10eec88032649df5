//! Writing with a tolerance: fewer keys, and a report made from the written bytes.

use std::collections::HashMap;

use rayon::prelude::*;

use super::files::Finished;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{ClipReport, Context};
use crate::formats::gltf::{Original, Rope, read};
use crate::length::Length;
use crate::reduce::{Goal, NOT_REDUCED, Reducer};
use crate::scene::{Clip, NodeId, Scene};
use crate::tokens::Properties;

/// `finish` makes the document of a scene.
pub(super) fn write(
    scene: &Scene,
    source: &Original,
    finish: impl Fn(&Scene, &mut Diagnostics) -> Result<Finished, Refused>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(Finished, Vec<ClipReport>), Refused> {
    let reducer = Reducer::new(scene);
    let tolerance = cx.tolerance_for(reducer.diagonal());
    let above_instances = above_instances(scene, source);
    let moves_instances =
        |clip: &Clip| clip.tracks.iter().any(|track| above_instances[track.node.0]);
    for clip in scene.clips.iter().filter(|clip| moves_instances(clip)) {
        let message = format!(
            "{:?} moves GPU instances, whose error is not measured, so it loses only keys that \
             change nothing",
            clip.name
        );
        log.push(
            NOT_REDUCED
                .with(message)
                .clip(&clip.name)
                .help("export the instances as nodes of their own"),
        );
    }
    let reduce = |clip: &Clip| {
        cx.checkpoint(&mut Diagnostics::default()).ok()?;
        let room = if moves_instances(clip) { 0.0 } else { (tolerance - clip.bake_error).max(0.0) };
        // Track sets name channels by their place, and even one that holds still covers the clip
        // playing underneath.
        let is_annotated =
            clip.origin.is_some_and(|origin| source.annotated.get(origin) == Some(&true));
        let keeps_tracks = is_annotated || Properties::has_track_sets(clip);
        Some(reducer.reduce_and_measure(clip, Goal { keeps_tracks, ..Goal::within(room) }))
    };
    let (clips, deviations): (Vec<_>, Vec<_>) =
        scene.clips.par_iter().with_max_len(1).filter_map(reduce).unzip();
    cx.checkpoint(log)?;
    let reduced = Scene { clips, ..scene.clone() };
    let mut finished = finish(&reduced, log)?;

    if size(&finished)
        >= source.json.len() + source.buffers.iter().flatten().map(Rope::len).sum::<usize>()
        || source.inline
    {
        let whole = finish(scene, &mut Diagnostics::default())?;
        if size(&whole) < size(&finished) {
            let note =
                NOT_REDUCED.with("all keys are kept, since the file would be larger with fewer");
            let larger = Length::Metres(10.0 * tolerance).to_string().replace(' ', "");
            log.push(note.advise("remove enough to make it smaller", "tolerance", larger));
            finished = whole;
        }
    }

    let written = read::clips_of(&finished.json, &finished.binary, log)?;
    let (mut reports, mut faults) = (Vec::new(), Vec::new());
    for (((clip, written), planned), deviation) in
        scene.clips.iter().zip(&written).zip(&reduced.clips).zip(deviations)
    {
        // The reducer has played its result already, and the same keys play the same.
        let deviation =
            if same_keys(written, planned) { deviation } else { reducer.deviation(clip, written) };
        if deviation.total(clip) > tolerance {
            faults.push(deviation.too_far(
                clip,
                tolerance,
                "leave the tolerance out to keep every key",
            ));
        }
        reports.push(deviation.report(clip, tolerance, written.key_count()));
    }
    log.refuse_all(faults)?;
    Ok((finished, reports))
}

/// For each node, whether it is or carries one with instances, which a scene does not hold.
fn above_instances(scene: &Scene, source: &Original) -> Vec<bool> {
    let mut above = vec![false; scene.nodes.len()];
    let instanced = |id: &NodeId| {
        scene[*id].origin.is_some_and(|origin| source.instanced.binary_search(&origin).is_ok())
    };
    scene
        .node_ids()
        .filter(instanced)
        .flat_map(|id| scene.lineage(id))
        .for_each(|id| above[id.0] = true);
    above
}

fn size(document: &Finished) -> usize {
    document.files.iter().flat_map(|file| &file.chunks).map(|chunk| chunk.len()).sum()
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
