//! Which clip of one file is which of the other.

use super::UNPAIRED_CLIP;
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::job::clips::Loaded;
use crate::limits;
use crate::scene::{Clip, Track};
use crate::schedule::JUMP_SECONDS;

/// Undoes the split of a clip into several objects of a game. `Wave_2` is more of `Wave` if it moves
/// other trees and is as long, or both repeat within the `other` file's `Wave`, unless that file has
/// it too.
pub(super) fn rejoin(file: &mut Loaded<'_>, other: &Loaded<'_>) {
    for part in (0..file.clip_names.len()).rev() {
        let name = &file.clip_names[part];
        let split = name
            .rsplit_once('_')
            .filter(|(_, number)| number.parse::<u8>().is_ok() && !other.clip_names.contains(name));
        let Some((stem, _)) = split else { continue };
        let Some(whole) = file.clip_names[..part].iter().position(|name| name == stem) else {
            continue;
        };
        let source = other.clip_names.iter().position(|name| name == stem);
        let at_full_length = |index: usize| {
            let clip = &file.scene.clips[index];
            let repeat = |source: usize| repeated(file, clip, other.scene.clips[source].duration);
            source.and_then(repeat).unwrap_or_else(|| clip.clone())
        };
        let [mut ours, theirs] = [whole, part].map(at_full_length);
        let trees = [&ours, &theirs].map(|clip| file.scene.animated_trees([clip]));
        let share_a_tree = trees[0].iter().zip(&trees[1]).any(|(&a, &b)| a && b);
        if !share_a_tree && (ours.duration - theirs.duration).abs() <= JUMP_SECONDS {
            ours.bake_error = ours.bake_error.max(theirs.bake_error);
            ours.tracks.extend(theirs.tracks);
            file.scene.clips[whole] = ours;
            file.clip_names.remove(part);
            file.scene.clips.remove(part);
        }
    }
}

/// A game's clip played over and over for `duration` seconds, if that is a whole number of rounds.
/// A game holds one round of a motion that repeats, however many its source had.
pub(super) fn repeated(file: &Loaded<'_>, clip: &Clip, duration: f64) -> Option<Clip> {
    let rounds = (duration / clip.duration).round();
    let is_whole = rounds >= 2.0 && (rounds * clip.duration - duration).abs() <= 2.0 * JUMP_SECONDS;
    if !file.is_from_game()
        || !is_whole
        || rounds * clip.key_count() as f64 > limits::BAKED_KEYS.most as f64
    {
        return None;
    }
    let repeat = |track: &Track| {
        let starts = (0..rounds as usize).map(|round| round as f64 * clip.duration);
        let times = starts.flat_map(|start| {
            track.times.iter().map(move |&time| (start + f64::from(time).min(clip.duration)) as f32)
        });
        Track {
            times: times.collect::<Vec<_>>().into(),
            values: track.values.repeat(rounds as usize).into(),
            ..track.clone()
        }
    };
    Some(Clip {
        duration: rounds * clip.duration,
        tracks: clip.tracks.iter().map(repeat).collect(),
        ..clip.clone()
    })
}

/// The clips of `first` that `patterns` select, each with its counterpart. Those left over are
/// reported.
pub(super) fn chosen(
    first: &Loaded<'_>,
    second: &Loaded<'_>,
    patterns: &[String],
    log: &mut Diagnostics,
) -> Result<Vec<(usize, usize)>, Refused> {
    let selected = crate::job::clips::select(&first.clip_names, patterns, log)?;
    let partners = partners(&first.clip_names, &selected, &second.clip_names);
    let mut pairs = Vec::new();
    for (clip, name) in first.clip_names.iter().enumerate().filter(|(clip, _)| selected[*clip]) {
        if let Some(other) = partners[clip] {
            pairs.push((clip, other));
        } else {
            let problem =
                UNPAIRED_CLIP.with(format!("the second file has no clip for {name:?}")).clip(name);
            log.push(problem.advise("name the clips to compare", "clip", "NAME"));
        }
    }
    let unpaired =
        second.clip_names.iter().enumerate().filter(|(other, _)| !partners.contains(&Some(*other)));
    for (_, name) in unpaired.filter(|_| patterns.is_empty()) {
        let note = UNPAIRED_CLIP
            .with(format!("only the second file has {name:?}, so it was not compared"));
        log.push(note.severity(Severity::Note).clip(name));
    }
    Ok(pairs)
}

/// The clips of `file` whose casts all show at once in `other`. A game's model is one tree
/// whichever clip it plays, whereas each slot of a track has its own.
pub(super) fn company<'a>(file: &'a Loaded<'_>, other: &Loaded<'_>) -> Vec<&'a Clip> {
    let is_whole = |clip: &Clip| other.scene.cast(clip).len() == other.scene.nodes.len();
    if !other.is_from_game()
        || other.scene.clips.len() < 2
        || !other.scene.clips.iter().all(is_whole)
    {
        return Vec::new();
    }
    let partners =
        partners(&file.clip_names, &vec![true; file.clip_names.len()], &other.clip_names);
    file.scene
        .clips
        .iter()
        .zip(partners)
        .filter_map(|(clip, partner)| partner.map(|_| clip))
        .collect()
}

/// For each of `first`, its place in `second`: by name, and the rest in order.
fn partners(first: &[String], selected: &[bool], second: &[String]) -> Vec<Option<usize>> {
    // Formats change letter case and separators.
    let plain = |names: &[String]| -> Vec<String> {
        names
            .iter()
            .map(|name| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""))
            .collect()
    };
    let mut partners = vec![None; first.len()];
    let mut free: Vec<usize> = (0..second.len()).collect();
    for (ours, theirs) in [(first, second), (&plain(first), &plain(second))] {
        for (name, partner) in
            ours.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
        {
            *partner =
                free.iter().position(|&other| theirs[other] == *name).map(|at| free.remove(at));
        }
    }
    // With fewer clips on the other side, it was most likely exported with the same selection.
    let is_complete = free.len() >= partners.iter().filter(|partner| partner.is_none()).count();
    let waiting = partners
        .iter_mut()
        .zip(selected)
        .filter(|(partner, selected)| partner.is_none() && (is_complete || **selected));
    waiting.zip(free).for_each(|((partner, _), other)| *partner = Some(other));
    partners
}

#[cfg(test)]
mod tests {
    fn partners(first: &[&str], selected: &[bool], second: &[&str]) -> Vec<Option<usize>> {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        super::partners(&owned(first), selected, &owned(second))
    }

    #[test]
    fn clips_pair_by_name_and_then_in_order() {
        let found =
            partners(&["idle", "Walk_Fwd", "Run"], &[true; 3], &["Run", "Stand", "walk fwd"]);
        assert_eq!(found, [Some(1), Some(2), Some(0)]);
    }

    #[test]
    fn a_selected_clip_finds_its_renamed_export_alone_or_among_the_others() {
        assert_eq!(partners(&["a", "b"], &[false, true], &["y"]), [None, Some(0)]);
        assert_eq!(partners(&["a", "b"], &[false, true], &["x", "y"]), [Some(0), Some(1)]);
    }
}
