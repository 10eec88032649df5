//! `diff`: how far apart two files play, whatever their formats and however their nodes were
//! regrouped.

mod export;
mod matching;
mod pairing;
mod shapes;

use rayon::prelude::*;

use self::matching::Side;
use super::clips::Loaded;
use super::load::{NoFiles, Purpose, Reading};
use super::{FileReport, Input, Job, Report, Settings, UsageError};
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::export::allowance::Allowance;
use crate::format::{ClipReport, Context};
use crate::length::Length;
use crate::measure::{Deviation, PartError};
use crate::scene::Clip;
use crate::scene::body::Size;
use crate::schedule::{JUMP_SECONDS, Schedule};
use crate::wording::decimal;

codes! {
    /// The two files given to `diff` play farther apart than the tolerance. The message names the
    /// part and the time of the largest distance, and `--plot FILE.svg` draws it over the whole
    /// clip.
    FILES_DIFFER = Error "files-differ";

    /// A clip of one file given to `diff` has no counterpart in the other. Clips are paired by
    /// name, and the rest in order. It is an error for a clip of the first file and a note for one
    /// of the second, which may be a track that holds more. `--clip` limits the comparison.
    UNPAIRED_CLIP = Error "unpaired-clip";

    /// Two clips that `diff` compares are not equally long. The shorter one holds its last pose
    /// until the longer one ends. Only a game's clip that fits a whole number of times is repeated
    /// instead, with no warning.
    LENGTHS_DIFFER = Warning "lengths-differ";

    /// The vertices of two files could not be paired for the whole of a clip, because they show
    /// different meshes at different times, as a flipbook does. `diff` then compares the visible
    /// shapes at sample times. That figure is a lower bound: the true distance is at least as
    /// large.
    COMPARED_BY_SHAPE = Note "compared-by-shape";
}

/// Readers bake curves to a share of the tolerance, and that share counts against the files.
const READING_TOLERANCE: f64 = 0.1;

impl Job<'_> {
    /// Plays both inputs and reports, for each clip of `first`, how far its vertices are from those
    /// of `second`. The report has one file, which fails if that is more than the tolerance.
    pub fn diff(&self, first: Input<'_>, second: Input<'_>) -> Result<Report, UsageError> {
        self.check_settings(None)?;
        let sources = [self.only_input(first)?, self.only_input(second)?];
        let tolerance = self.settings.tolerance.unwrap_or(Length::DEFAULT_TOLERANCE);
        let finer = match tolerance {
            Length::Metres(metres) => Length::Metres(metres * READING_TOLERANCE),
            Length::Percent(percent) => Length::Percent(percent * READING_TOLERANCE),
        };
        let reader = Job {
            settings: &Settings { tolerance: Some(finer), ..self.settings.clone() },
            ..*self
        };
        let (report, _) = self.in_pool(|| {
            self.attempt(&sources[0].label, |report, log| {
                report.compared_with = Some(sources[1].label.clone());
                let first =
                    Reading::new(&reader, &sources[0]).load_whole(true, Purpose::Read, report, log);
                let mut its_log = Diagnostics::default();
                let second = Reading::new(&reader, &sources[1]);
                let second = second.load_whole(
                    true,
                    Purpose::Read,
                    &mut FileReport::default(),
                    &mut its_log,
                );
                log.extend(its_log.into_iter().map(|mut found| {
                    found.message = format!("in {}: {}", sources[1].label, found.message);
                    found
                }));
                let (mut first, mut second) = (first?, second?);
                pairing::rejoin(&mut first, &second);
                pairing::rejoin(&mut second, &first);
                let cx = Context { tolerance: Some(tolerance), ..self.context("", &NoFiles) };
                let comparison = FileComparison {
                    first: &first,
                    second: &second,
                    least_size: self.least_size([&first, &second]),
                    cx,
                };
                report.clips = comparison.run(&self.settings.clips, report_clip, log)?;
                Ok(())
            })
        })?;
        Ok(Report::new(vec![report]))
    }

    /// By default two files may be as far apart as an export to either's format aims at the least.
    /// That is the default share of a tree of this diagonal, in metres.
    fn least_size(&self, files: [&Loaded<'_>; 2]) -> f64 {
        let readers = files.into_iter().filter_map(|file| file.reader);
        let aims = readers.map(|reader| reader.description.least_aim);
        let aim = aims.filter(|_| self.settings.tolerance.is_none()).fold(0.0, f64::max);
        aim / Length::DEFAULT_TOLERANCE.metres(1.0)
    }
}

/// Two scenes to play side by side.
struct FileComparison<'a> {
    first: &'a Loaded<'a>,
    second: &'a Loaded<'a>,
    /// Metres that every tree counts as being across, at least.
    least_size: f64,
    cx: Context<'a>,
}

/// How far apart one clip and its counterpart play.
struct Outcome<'a> {
    clips: [&'a Clip; 2],
    allowance: Allowance,
    deviation: Deviation,
}

impl FileComparison<'_> {
    /// Measures the clips of the first scene that were `typed`, or all. `conclude` makes the report
    /// of each.
    fn run(
        &self,
        typed: &[String],
        conclude: impl Fn(Outcome<'_>, &mut Diagnostics) -> Result<ClipReport, Refused> + Sync,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let Self { first, second, .. } = *self;
        let pairings = pairing::chosen(first, second, typed, log)?;
        let size = first.scene.size(pairings.iter().map(|(clip, _)| &first.scene.clips[*clip]));
        let of_equal_length = |&(clip, other): &(usize, usize)| {
            let ours =
                Clip { name: first.clip_names[clip].clone(), ..first.scene.clips[clip].clone() };
            let theirs = &second.scene.clips[other];
            let theirs =
                pairing::repeated(second, theirs, ours.duration).unwrap_or_else(|| theirs.clone());
            [pairing::repeated(first, &ours, theirs.duration).unwrap_or(ours), theirs]
        };
        let mut clips: Vec<[Clip; 2]> = pairings.iter().map(of_equal_length).collect();
        if first.scene.clips.is_empty() {
            clips.push([Clip::new("rest pose", Vec::new()), Clip::default()]);
        }
        let company = [pairing::company(first, second), pairing::company(second, first)];
        let compare = |clips: &[Clip; 2]| {
            let mut log = Diagnostics::default();
            let sides = [
                Side::new(first, &clips[0], &company[0], second),
                Side::new(second, &clips[1], &company[1], first),
            ];
            let report = self.cx.checkpoint(&mut log).and_then(|()| {
                let outcome = self.measure(&sides, size, &mut log);
                conclude(outcome, &mut log)
            });
            (report, log)
        };
        let (reports, logs): (Vec<_>, Vec<_>) = clips.par_iter().map(compare).unzip();
        log.extend(logs.into_iter().flatten());
        reports.into_iter().collect()
    }

    fn measure<'s>(&self, sides: &[Side<'s>; 2], size: Size, log: &mut Diagnostics) -> Outcome<'s> {
        let [first, second] = sides.each_ref().map(|side| side.clip);
        if (first.duration - second.duration).abs() > 2.0 * JUMP_SECONDS + 1e-6 * first.duration {
            let [ours, theirs] = [first, second].map(|clip| decimal(clip.duration, 3));
            let message = format!(
                "{:?} lasts {ours} s in the first file and {theirs} s in the second",
                first.name
            );
            log.push(LENGTHS_DIFFER.with(message).clip(&first.name));
        }
        // A schedule looks at tracks alone, not at their nodes, so those of both scenes can make
        // one.
        let tracks = first.tracks.iter().chain(&second.tracks).cloned().collect();
        let duration = first.duration.max(second.duration);
        let schedule = Schedule::of(&Clip { duration, tracks, ..Clip::default() });
        let scene = &self.first.scene;
        let allowance_with = |bake_error: f64| {
            Allowance::new(scene, &Clip { bake_error, ..first.clone() }, &self.cx)
                .with_sizes(scene.node_ids().map(|node| (node, self.least_size)))
        };

        let mut allowance = allowance_with(first.bake_error + second.bake_error);
        let deviation = match matching::pairs(sides, &schedule, size, allowance.widest()) {
            Some(pairs) => allowance.measure(&sides[0].player, &sides[1].player, &pairs, &schedule),
            None => {
                let message = format!(
                    "the files show different meshes in {:?}, so its figure is a lower bound",
                    first.name
                );
                log.push(COMPARED_BY_SHAPE.with(message).clip(&first.name));
                allowance = allowance_with(0.0);
                shapes::deviation(sides, &schedule)
            }
        };
        Outcome { clips: [first, second], allowance, deviation }
    }
}

/// The verdict of `diff` on one clip.
fn report_clip(outcome: Outcome<'_>, log: &mut Diagnostics) -> Result<ClipReport, Refused> {
    let Outcome { clips: [first, second], allowance, deviation } = outcome;
    let mut report = allowance.figures(&deviation, second.key_count());
    report.duration = first.duration.max(second.duration);
    // Files that bake to the very same keys are the same.
    if deviation.distance == 0.0 {
        report.max_error = 0.0;
    } else if let Some((PartError { name, distance, time }, limit)) = allowance.miss(&deviation) {
        let (apart, allowed) = (Length::Metres(distance), Length::Metres(limit));
        let message = format!(
            "{name:?} is {apart} off at {} s of {:?}, and the tolerance is {allowed}",
            decimal(time, 3),
            first.name
        );
        let problem =
            FILES_DIFFER.with(message).help("--plot FILE.svg shows the distance over time");
        log.push(problem.object(name).clip(&first.name).time(time).distance(distance));
    }
    Ok(report)
}
