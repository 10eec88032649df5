//! `diff`: how far apart two files play, whatever their formats and however their nodes were regrouped.

mod matching;
mod shapes;

use rayon::prelude::*;

use self::matching::Side;
use super::clips::Loaded;
use super::load::{Reading, Scrutiny};
use super::{FileReport, Input, Job, Report, Settings, UsageError};
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::format::ClipReport;
use crate::length::Length;
use crate::measure::{Deviation, measure};
use crate::scene::body::Size;
use crate::scene::{Clip, Scene};
use crate::schedule::{JUMP_SECONDS, Schedule};
use crate::text::decimal;

codes! {
    /// The two files given to `diff` play farther apart than the tolerance. The message names the part and
    /// the time of the largest distance, and `--plot FILE.svg` draws it over the whole clip.
    FILES_DIFFER = Error "files-differ";

    /// A clip of one file given to `diff` has no counterpart in the other. Clips are paired by name, and
    /// the rest in order. It is an error for a clip of the first file and a note for one of the second, which
    /// may be a track that holds more. `--clip` limits the comparison.
    UNPAIRED_CLIP = Error "unpaired-clip";

    /// Two clips that `diff` compares are not equally long. The shorter one holds its last pose until the
    /// longer one ends.
    LENGTHS_DIFFER = Warning "lengths-differ";

    /// The vertices of two files could not be paired for the whole of a clip, because they show different
    /// meshes at different times, as a flipbook does. `diff` then compares the visible shapes at sample
    /// times. That figure is a lower bound: the true distance is at least as large.
    COMPARED_BY_SHAPE = Note "compared-by-shape";
}

/// Readers bake curves to a share of the tolerance, and that share counts against the files.
const READING_TOLERANCE: f64 = 0.1;

/// A clip of the first file, and the clips of the second that play it together.
type Pairing = (usize, Vec<usize>);

impl Job<'_> {
    /// Plays both inputs and reports, for each clip of `first`, how far its vertices are from those of `second`.
    /// The report has one file, which fails if that is more than the tolerance.
    pub fn diff(&self, first: Input<'_>, second: Input<'_>) -> Result<Report, UsageError> {
        self.vet(None)?;
        let sources = [self.only_source(first)?, self.only_source(second)?];
        let tolerance = self.settings.tolerance.unwrap_or(Length::DEFAULT_TOLERANCE);
        let finer = match tolerance {
            Length::Metres(metres) => Length::Metres(metres * READING_TOLERANCE),
            Length::Percent(percent) => Length::Percent(percent * READING_TOLERANCE),
        };
        let reader = Job { settings: &Settings { tolerance: Some(finer), ..self.settings.clone() }, ..*self };
        let (report, _) = self.in_pool(|| {
            self.attempt(&sources[0].label, |report, log| {
                report.compared_with = Some(sources[1].label.clone());
                let first = Reading::new(&reader, &sources[0]).load_whole(true, Scrutiny::Read, report, log);
                let mut its_log = Diagnostics::default();
                let second = Reading::new(&reader, &sources[1]);
                let second = second.load_whole(true, Scrutiny::Read, &mut FileReport::default(), &mut its_log);
                log.extend(its_log.into_iter().map(|mut found| {
                    found.message = format!("in {}: {}", sources[1].label, found.message);
                    found
                }));
                report.clips = self.compare(&first?, &second?, tolerance, log)?;
                Ok(())
            })
        })?;
        Ok(Report::new(vec![report]))
    }

    fn compare(
        &self,
        first: &Loaded<'_>,
        second: &Loaded<'_>,
        tolerance: Length,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let pairings = self.chosen_pairings(first, second, log)?;
        let size = first.scene.size(pairings.iter().map(|(clip, _)| &first.scene.clips[*clip]));
        let named = |clip: usize| Clip { name: first.clip_names[clip].clone(), ..first.scene.clips[clip].clone() };
        let mut clips: Vec<[Clip; 2]> =
            pairings.iter().map(|(clip, others)| [named(*clip), played_together(&second.scene, others)]).collect();
        if first.scene.clips.is_empty() {
            clips.push([Clip::new("rest pose", Vec::new()), Clip::default()]);
        }
        let compare = |clips: &[Clip; 2]| {
            let mut log = Diagnostics::default();
            let sides = [Side::new(first, &clips[0], second), Side::new(second, &clips[1], first)];
            let report =
                self.checkpoint(&mut log).map(|()| judge(&sides, size, tolerance.metres(size.diagonal), &mut log));
            (report, log)
        };
        let (reports, logs): (Vec<_>, Vec<_>) = clips.par_iter().map(compare).unzip();
        log.extend(logs.into_iter().flatten());
        reports.into_iter().collect()
    }

    /// The pairings that `--clip` selects, by the names and numbers of the first file.
    fn chosen_pairings(
        &self,
        first: &Loaded<'_>,
        second: &Loaded<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<Pairing>, Refused> {
        let selected = first.find_clips(&self.settings.clips, log)?;
        let mut pairings = pair_clips(&first.clip_names, &selected, &second.clip_names);
        for (clip, _) in pairings.extract_if(.., |(_, others)| others.is_empty()) {
            let name = &first.clip_names[clip];
            let problem = UNPAIRED_CLIP.with(format!("the second file has no clip for {name:?}")).clip(name);
            log.push(problem.help("name the clips to compare with --clip"));
        }
        let is_paired = |other: usize| pairings.iter().any(|(_, others)| others.contains(&other));
        let unpaired = second.clip_names.iter().enumerate().filter(|(other, _)| !is_paired(*other));
        for (_, name) in unpaired.filter(|_| self.settings.clips.is_empty()) {
            let note = UNPAIRED_CLIP.with(format!("only the second file has {name:?}, so it was not compared"));
            log.push(note.severity(crate::Severity::Note).clip(name));
        }
        Ok(pairings)
    }
}

/// By name, and the rest in order. A clip that a format had to split has its name several times over.
fn pair_clips(first: &[String], selected: &[bool], second: &[String]) -> Vec<Pairing> {
    // Formats change letter case and separators, and cut long names short.
    let plain = |name: &String| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let (first_plain, second_plain): (Vec<_>, Vec<_>) =
        (first.iter().map(plain).collect(), second.iter().map(plain).collect());
    let mut pairings: Vec<Pairing> = (0..first.len()).map(|clip| (clip, Vec::new())).collect();
    let mut free: Vec<usize> = (0..second.len()).collect();
    for (ours, theirs) in [(first, second), (&first_plain, &second_plain)] {
        for (clip, others) in pairings.iter_mut().filter(|(_, others)| others.is_empty()) {
            others.extend(free.iter().position(|&other| theirs[other] == ours[*clip]).map(|at| free.remove(at)));
        }
    }
    for (clip, others) in &mut pairings {
        others.extend(free.extract_if(.., |other| second[*other] == first[*clip]));
    }
    // With fewer clips on the other side, it was most likely exported with the same selection.
    let is_complete = free.len() >= pairings.iter().filter(|(_, others)| others.is_empty()).count();
    let waiting = pairings.iter_mut().filter(|(clip, others)| others.is_empty() && (is_complete || selected[*clip]));
    waiting.zip(free).for_each(|((_, others), other)| others.push(other));
    pairings.retain(|(clip, _)| selected[*clip]);
    pairings
}

fn played_together(scene: &Scene, clips: &[usize]) -> Clip {
    let mut all = Clip::default();
    for clip in clips.iter().map(|&clip| &scene.clips[clip]) {
        (all.duration, all.bake_error) = (all.duration.max(clip.duration), all.bake_error.max(clip.bake_error));
        all.tracks.extend(clip.tracks.iter().cloned());
    }
    all
}

fn judge(sides: &[Side<'_>; 2], size: Size, tolerance: f64, log: &mut Diagnostics) -> ClipReport {
    let [first, second] = sides.each_ref().map(|side| side.clip);
    if (first.duration - second.duration).abs() > 2.0 * JUMP_SECONDS + 1e-6 * first.duration {
        let [ours, theirs] = [first, second].map(|clip| decimal(clip.duration, 3));
        let message = format!("{:?} lasts {ours} s in the first file and {theirs} s in the second", first.name);
        log.push(LENGTHS_DIFFER.with(message).clip(&first.name));
    }
    // A schedule looks at tracks alone, not at their nodes, so those of both scenes can make one.
    let tracks = first.tracks.iter().chain(&second.tracks).cloned().collect();
    let schedule = Schedule::of(&Clip { duration: first.duration.max(second.duration), tracks, ..Clip::default() });
    let (deviation, bake_error): (Deviation, f64) = match matching::pairs(sides, &schedule, size, tolerance) {
        Some(pairs) => {
            (measure(&sides[0].player, &sides[1].player, &pairs, &schedule), first.bake_error + second.bake_error)
        }
        None => {
            let message =
                format!("the files show different meshes in {:?}, so its figure is a lower bound", first.name);
            log.push(COMPARED_BY_SHAPE.with(message).clip(&first.name));
            (shapes::deviation(sides, &schedule), 0.0)
        }
    };
    // Files that bake to the very same keys are the same.
    let bake_error = if deviation.distance > 0.0 { bake_error } else { 0.0 };
    let report = deviation.report(&Clip { bake_error, ..first.clone() }, tolerance, second.key_count());
    if report.max_error > tolerance {
        let Deviation { part, time, .. } = deviation;
        let (apart, allowed) = (Length::Metres(report.max_error), Length::Metres(tolerance));
        let message = format!(
            "{part:?} is {apart} off at {} s of {:?}, and the tolerance is {allowed}",
            decimal(time, 3),
            first.name
        );
        let problem = FILES_DIFFER.with(message).help("--plot FILE.svg shows the distance over time");
        log.push(problem.object(part).clip(&first.name).time(time).distance(report.max_error));
    }
    ClipReport { duration: first.duration.max(second.duration), ..report }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(first: &[&str], selected: &[bool], second: &[&str]) -> Vec<Pairing> {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        pair_clips(&owned(first), selected, &owned(second))
    }

    #[test]
    fn clips_pair_by_name_and_then_in_order() {
        let found = pairs(&["idle", "Walk_Fwd", "Run"], &[true; 3], &["Run", "Stand", "walk fwd", "Run"]);
        assert_eq!(found, [(0, vec![1]), (1, vec![2]), (2, vec![0, 3])]);
    }

    #[test]
    fn a_selected_clip_finds_its_renamed_export_alone_or_among_the_others() {
        assert_eq!(pairs(&["a", "b"], &[false, true], &["y"]), [(1, vec![0])]);
        assert_eq!(pairs(&["a", "b"], &[false, true], &["x", "y"]), [(1, vec![1])]);
    }
}
