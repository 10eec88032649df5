//! Clips laid end to end on one clock, as DCC tools author them, and cut apart again.

mod columns;
mod join;
pub(crate) mod keys;
mod mdl;
mod merge;
mod ranges;
mod split;
mod straighten;
pub(crate) mod table;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::join::{join, starts_at_rest};
pub(crate) use self::merge::{Clash, Merger};
use self::split::split;
pub(crate) use self::split::{played_clips, trimmed};
pub(crate) use self::straighten::Straightener;
use crate::diagnostic::{Diagnostics, Refused, Severity, codes};
use crate::export::losses::NOT_CARRIED;
use crate::format::Context;
use crate::limits;
use crate::options::BAD_OPTION;
use crate::scene::{Clip, ClipRange, PointerTrack, Scene, Timeline};
use crate::wording::{counted, decimal};

codes! {
    /// A range list or a rename map has a mistake, at the place shown. A range list is a CSV file
    /// of `name,start,end` in frames, optionally followed by `looping,frequency,move_speed`, or the
    /// `Sequences` of a Warcraft III MDL file. A rename map is a CSV file of `old,new`. Commas,
    /// semicolons and tabs all separate cells, and a header may give another unit: `Start (s)`.
    BAD_LIST = Error "bad-list";

    /// The ranges do not fit the animation they are meant to cut. If they reach past its last key,
    /// the usual cause is the frame rate: Keyferry counts 30 frames a second and a new Blender file
    /// 24, so pass `--set fps=24`.
    BAD_TIMELINE = Error "bad-timeline";

    /// Clips were joined onto one timeline, or cut out of one. The message lists their frames.
    /// Formats other than glTF hold separate clips, so a timeline is always split for them.
    TIMELINE_CHANGED = Note "timeline-changed";
}

/// The clips of real StarCraft II models last whole thirtieths of a second.
const DEFAULT_FPS: f64 = 30.0;
const FPS: std::ops::RangeInclusive<f64> = 1.0..=1000.0;
/// Ranges that a message lists before it only counts the rest.
const LISTED_RANGES: usize = 8;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TimelineOptions {
    /// `join` lays all clips on one timeline, `split` cuts a timeline into clips, `keep` does
    /// neither. Default: `split` if `ranges` is given, else `keep`.
    timeline: Option<Arrangement>,
    /// A file that names the frame ranges of the animation: CSV, or a Warcraft III MDL.
    #[schemars(extend("format" = "path"))]
    ranges: Option<String>,
    /// Frames per second of `ranges`, `trim` and a joined timeline. Default: that of the file's
    /// timeline, else 30.
    #[schemars(range(min = 1, max = 1000))]
    fps: Option<f64>,
    /// Frames before and between joined clips.
    #[schemars(range(min = 1))]
    gap: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Arrangement {
    Keep,
    Join,
    Split,
}

impl Default for TimelineOptions {
    fn default() -> Self {
        Self { timeline: None, ranges: None, fps: None, gap: 10 }
    }
}

impl TimelineOptions {
    pub(crate) fn parse(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Self, Refused> {
        let options: Self = cx.options.parse(log)?;
        let fps = options
            .fps
            .filter(|fps| !FPS.contains(fps))
            .map(|_| "the option fps must lie from 1 to 1000");
        let gap = (options.gap == 0)
            .then_some("the option gap must be 1 or more, or clips would share a frame");
        log.refuse_all(fps.into_iter().chain(gap).map(|fault| BAD_OPTION.with(fault)))?;
        Ok(options)
    }

    /// Those of `fps` and `gap` that are given but have nothing to act on in `scene`, each with
    /// what it is for.
    pub(crate) fn idle(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
    ) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let has_frames = scene.timeline.is_some() || self.timeline == Some(Arrangement::Join);
        let given = [
            ("fps", "counts the frames of ranges, timelines and trims, and resamples nothing"),
            ("gap", "is the room between the clips of a joined timeline"),
        ];
        given
            .map(|idle| (!has_frames && cx.options.0.contains_key(idle.0)).then_some(idle))
            .into_iter()
            .flatten()
    }

    /// The frame rate to count in.
    pub(crate) fn fps(&self, scene: &Scene) -> f64 {
        self.fps.or(scene.timeline.as_ref().map(|timeline| timeline.fps)).unwrap_or(DEFAULT_FPS)
    }
}

/// Cuts a scene's timeline into clips if the option `timeline` says so, or if the caller
/// `needs_clips`.
pub fn split_if_due(
    scene: &mut Scene,
    needs_clips: bool,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let asked = TimelineOptions::parse(cx, log)?.timeline == Some(Arrangement::Split);
    if asked && scene.timeline.is_none() {
        let problem = BAD_TIMELINE.with("there is nothing to split: the file has no ranges");
        log.push(problem.severity(Severity::Warning).advise(
            "name a file that lists them",
            "ranges",
            "FILE",
        ));
    }
    if asked || needs_clips { split_aloud(scene, log) } else { Ok(()) }
}

/// Splits for output if `ranges` was given alone. Until then the ranges stay, so that they can be
/// checked.
pub(crate) fn split_if_implied(
    scene: &mut Scene,
    options: &TimelineOptions,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if options.timeline.is_none() && options.ranges.is_some() {
        split_aloud(scene, log)
    } else {
        Ok(())
    }
}

/// Joins for output if the option `timeline` says so.
pub(crate) fn join_if_asked(
    scene: &mut Scene,
    options: &TimelineOptions,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    if options.timeline == Some(Arrangement::Join) && !join::is_joined(scene, options) {
        join(scene, options, log)?;
        log.extend(
            scene
                .timeline
                .iter()
                .map(|joined| TIMELINE_CHANGED.with(format!("joined {}", describe(joined)))),
        );
    }
    Ok(())
}

fn split_aloud(scene: &mut Scene, log: &mut Diagnostics) -> Result<(), Refused> {
    let note = scene
        .timeline
        .as_ref()
        .map(|ranges| format!("split the timeline into {}", describe(ranges)));
    split(scene, log)?;
    log.extend(note.map(|note| TIMELINE_CHANGED.with(note)));
    Ok(())
}

/// Gives a scene the ranges that the options name, and checks whatever timeline it then has.
pub(crate) fn attach(
    scene: &mut Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let options = TimelineOptions::parse(cx, log)?;
    if let Some(path) = &options.ranges {
        let timeline =
            ranges::read(path, &cx.named_file("ranges", path, log)?, options.fps(scene), log)?;
        if scene.timeline.replace(timeline).is_none() {
            merge_parallel_clips(scene, log);
        }
    }
    scene.timeline.take_if(|timeline| timeline.clips.is_empty());
    if let (Some(Timeline { fps, .. }), Some(given)) = (&scene.timeline, options.fps)
        && *fps != given
        && options.timeline != Some(Arrangement::Join)
    {
        let problem = BAD_TIMELINE.with(format!(
            "the ranges are stored at {fps} frames a second, so the option fps is not used"
        ));
        log.push(problem.severity(Severity::Warning).help("leave it out").advise(
            "lay the clips out anew",
            "timeline",
            "join",
        ));
    }
    scene.timeline.as_ref().map_or(Ok(()), |timeline| validate(timeline, scene.clips.first(), log))
}

/// Exporters write one animation per object. Where no two move the same thing, they are one
/// timeline.
fn merge_parallel_clips(scene: &mut Scene, log: &mut Diagnostics) {
    let [first, _, ..] = scene.clips.as_slice() else { return };
    let mut merger = Merger::new(join::NAME);
    if !scene.clips.iter().all(|clip| merger.add(clip).is_ok()) {
        let message = format!(
            "the ranges cut {:?}, the first of {}",
            first.name,
            counted(scene.clips.len(), "clip")
        );
        return log.push(TIMELINE_CHANGED.with(message).clip(&first.name));
    }
    scene.clips.iter().for_each(|clip| report_losses(clip, &clip.pointer_tracks, log));
    let message = format!(
        "the ranges cut all {} clips together, since no two move the same thing",
        scene.clips.len()
    );
    log.push(TIMELINE_CHANGED.with(message));
    scene.clips = vec![merger.finish()];
}

fn validate(
    timeline: &Timeline,
    whole: Option<&Clip>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let Some(whole) = whole else {
        let problem = BAD_TIMELINE.with("there are ranges, but no animation to cut");
        return Err(log.refuse(problem.help("export the model with its animation")));
    };
    let fps = timeline.fps;
    if !FPS.contains(&fps) {
        let problem = BAD_TIMELINE.with(format!("the timeline runs at {fps} frames a second"));
        return Err(log.refuse(problem.help("set its fps to a number from 1 to 1000")));
    }
    limits::CLIPS.check(timeline.clips.len(), log)?;
    let in_reach = |frame: f64| (frame / fps).abs() <= limits::SECONDS / 2.0;
    let absurd =
        timeline.clips.iter().filter(|range| !in_reach(range.start) || !in_reach(range.end));
    log.refuse_all(
        absurd.map(|range| BAD_TIMELINE.with(format!("{:?} lies years from frame 0", range.name))),
    )?;
    for range in timeline.clips.iter().filter(|range| range.end > whole.duration * fps + 1.0) {
        let last = decimal(whole.duration * fps, 1);
        let message = format!(
            "{} reaches past the last key, at frame {last}, so it ends on a still pose",
            span(range)
        );
        let action =
            format!("if the animation was not made at {fps} frames a second, give its rate");
        let problem = BAD_TIMELINE.with(message).severity(Severity::Warning).clip(&range.name);
        log.push(problem.advise(action, "fps", "N"));
    }
    Ok(())
}

/// Warns of what stays behind when the tracks of `clip` go into another one, and with them the
/// pointer tracks `carried`.
pub(crate) fn report_losses(clip: &Clip, carried: &[PointerTrack], log: &mut Diagnostics) {
    let carried: HashSet<&String> = carried.iter().map(|track| &track.pointer).collect();
    let lost: Vec<_> = clip.other_channels.iter().filter(|it| !carried.contains(it)).collect();
    if let Some(first) = lost.first() {
        let channels = counted(lost.len(), "channel");
        let message = format!(
            "{:?} loses {channels} that cannot be moved into another clip, such as {first}",
            clip.name
        );
        log.push(
            NOT_CARRIED
                .with(message)
                .clip(&clip.name)
                .help("only the animation of nodes and materials can be moved"),
        );
    }
    if clip.has_payload {
        let message =
            format!("{:?} loses the extras and extensions that other programs gave it", clip.name);
        log.push(
            NOT_CARRIED
                .with(message)
                .clip(&clip.name)
                .help("they may hold times, which no longer fit"),
        );
    }
}

/// `"Walk" (frames 10 to 40)`
pub(crate) fn span(range: &ClipRange) -> String {
    format!("{:?} (frames {} to {})", range.name, decimal(range.start, 2), decimal(range.end, 2))
}

/// `2 clips at 30 fps: Stand 10-40, Walk 50-65`
pub(crate) fn describe(timeline: &Timeline) -> String {
    let frames = |range: &ClipRange| {
        format!("{} {}-{}", range.name, decimal(range.start, 2), decimal(range.end, 2))
    };
    let mut ranges: Vec<String> = timeline.clips.iter().take(LISTED_RANGES).map(frames).collect();
    ranges.extend((timeline.clips.len() > LISTED_RANGES).then(|| "...".into()));
    format!(
        "{} at {} fps: {}",
        counted(timeline.clips.len(), "clip"),
        decimal(timeline.fps, 3),
        ranges.join(", ")
    )
}
