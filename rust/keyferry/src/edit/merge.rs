//! `merge_clips`: one clip out of those that play together.

use super::{EDITED, NOT_MERGED, clip_name};
use crate::diagnostic::Diagnostics;
use crate::scene::{Clip, Scene};
use crate::schedule::JUMP_SECONDS;
use crate::timeline::{Clash, Merger, report_losses};
use crate::tokens::Properties;
use crate::wording::{decimal, some_of};

/// The merged clip comes first, followed by those that clash with it.
pub(super) fn apply(scene: &mut Scene, name: &str, log: &mut Diagnostics) {
    let mut merger = Merger::new(name);
    let mut members = Vec::new();
    let mut others = Vec::new();
    for (index, clip) in scene.clips.iter().enumerate() {
        let Err(clash) = merger.add(clip) else {
            members.push(index);
            continue;
        };
        let shared = match clash {
            Clash::Node(node) => scene.label(node),
            Clash::Material(material) => scene.material_label(material),
            Clash::Pointer(pointer) => pointer,
        };
        let own = clip_name(scene, index);
        let message =
            format!("{own:?} stays by itself, since {name:?} already animates {shared:?}");
        let problem = NOT_MERGED.with(message).clip(own).object(shared);
        log.push(problem.advise("choose the clips that play together", "clip", "NAME"));
        others.push(clip.clone());
    }
    let Some(&first) = members.first() else {
        return log.push(EDITED.with("there are no clips to merge"));
    };

    // The first clip lives on under the new name, so what only its source knows of it stays.
    let mut base = scene.clips[first].clone();
    Properties::pin_track_sets(scene, &mut base);
    let Clip { extras, segments, has_payload, origin, .. } = base;
    let mut merged = Clip { extras, segments, has_payload, origin, ..merger.finish() };
    let duration = merged.duration;
    merged.other_channels.extend(base.other_channels);
    merged.other_channels.sort();
    merged.other_channels.dedup();
    for clip in members[1..].iter().map(|&index| &scene.clips[index]) {
        report_losses(clip, &clip.pointer_tracks, log);
        merged.segments.extend(&clip.segments);
        for (key, value) in &clip.extras {
            merged.extras.entry(key).or_insert_with(|| value.clone());
        }
    }
    merged.hold_until(duration as f32);

    let names = |indices: &[usize]| -> Vec<String> {
        indices.iter().map(|&index| clip_name(scene, index)).collect()
    };
    let mut message = format!("merged {} into {name:?}", some_of(&names(&members)));
    members.retain(|&index| scene.clips[index].duration < duration - JUMP_SECONDS);
    if !members.is_empty() {
        let (seconds, shorter) = (decimal(duration, 3), some_of(&names(&members)));
        message +=
            &format!("; it lasts {seconds} s, and holds the last pose of {shorter} until then");
    }
    log.push(EDITED.with(message).clip(name));
    scene.clips = [merged].into_iter().chain(others).collect();
}
