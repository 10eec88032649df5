//! `trim`: a part of each clip, moved to start at 0.

use serde_json::Value;

use super::{EDITED, clip_name, clips_called};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::names::did_you_mean;
use crate::options::BAD_OPTION;
use crate::scene::{Extras, Scene};
use crate::timeline::trimmed;
use crate::wording::decimal;

const EXAMPLE: &str = "write START..END in seconds or frames: 0.5..2, 10f..40f or Walk:..1.5";

/// One entry of the option.
struct Cut<'a> {
    /// `None` for all.
    clips: Option<&'a str>,
    /// In seconds.
    start: f64,
    end: Option<f64>,
}

impl<'a> Cut<'a> {
    fn parse(text: &'a str, fps: f64) -> Option<Self> {
        let (clips, span) = (clips_named(text), text.rsplit(':').next()?);
        let (start, end) = span.split_once("..")?;
        let time = |text: &str| match text.trim() {
            "" => Some(None),
            text => seconds(text, fps).map(Some),
        };
        Some(Self { clips, start: time(start)?.unwrap_or(0.0), end: time(end)? })
    }
}

fn seconds(text: &str, fps: f64) -> Option<f64> {
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.trim_end_matches(['f', 'm', 's']).len());
    let number = number.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0)?;
    match unit {
        "" | "s" => Some(number),
        "ms" => Some(number / 1000.0),
        "f" => Some(number / fps),
        _ => None,
    }
}

/// The name or pattern with which an entry of the option begins. `None` stands for all clips.
pub(super) fn clips_named(cut: &str) -> Option<&str> {
    cut.rsplit_once(':').map(|(clips, _)| clips.trim())
}

/// Whether an entry of the option depends on the frame rate.
pub(super) fn counts_frames(cut: &str) -> bool {
    cut.rsplit(':').next().is_some_and(|span| span.contains(['f', 'F']))
}

/// Where several entries name one clip, the last counts.
pub(super) fn apply(
    scene: &mut Scene,
    entries: &[String],
    fps: f64,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let names: Vec<String> = (0..scene.clips.len()).map(|index| clip_name(scene, index)).collect();
    let mut spans = vec![None; names.len()];
    for entry in entries {
        let Some(cut) = Cut::parse(entry, fps) else {
            let problem =
                BAD_OPTION.with(format!("the option trim: {entry:?} is no part of a clip"));
            return Err(log.refuse(problem.help(EXAMPLE)));
        };
        let chosen = cut.clips.map_or((0..names.len()).collect(), |it| clips_called(&names, it));
        if chosen.is_empty() {
            let typed = cut.clips.unwrap_or("*");
            let problem = EDITED.with(format!("there is no clip {typed:?} to trim"));
            let help = did_you_mean(typed, names.iter().map(String::as_str)).unwrap_or_default();
            log.push(problem.severity(Severity::Warning).help(help));
        }
        chosen.into_iter().for_each(|index| spans[index] = Some((cut.start, cut.end)));
    }

    let mut faults = Vec::new();
    for (index, (name, span)) in names.iter().zip(spans).enumerate() {
        let Some((start, end)) = span else { continue };
        let clip = &scene.clips[index];
        let end = end.map_or(clip.duration, |end| end.min(clip.duration));
        let [from, to, length] = [start, end, clip.duration].map(|time| decimal(time, 3));
        if start > end {
            let message = format!("trimming from {from} s to {to} s leaves nothing of {name:?}");
            faults.push(BAD_OPTION.with(message).clip(name).help(format!("it lasts {length} s")));
        } else if start > 0.0 || end < clip.duration {
            let message = format!("kept {from} s to {to} s of the {length} s of {name:?}");
            log.push(EDITED.with(message).clip(name));
            if start > 0.0 {
                log.extend(unmoved_times(scene, &clip.extras, name));
                log.extend(clip.has_payload.then(|| unmoved_payload(name)));
            }
            scene.clips[index] = trimmed(scene, clip, [start, end], fps, log);
        } else {
            let message = format!("trimming keeps all the {length} s of {name:?}");
            log.push(EDITED.with(message).clip(name));
        }
    }
    log.refuse_all(faults)
}

fn unmoved_payload(clip: &str) -> Diagnostic {
    let problem = EDITED.with(format!(
        "{clip:?} keeps the extras and extensions that other programs gave it as they were"
    ));
    let help = "if they hold times, move those by what was trimmed off";
    problem.severity(Severity::Warning).clip(clip).help(help)
}

/// The warning for a clip whose settings, or whose nodes', name moments of it.
fn unmoved_times(scene: &Scene, extras: &Extras, clip: &str) -> Option<Diagnostic> {
    fn has_time(value: &Value) -> bool {
        match value {
            Value::Object(fields) => fields.contains_key("time") || fields.values().any(has_time),
            Value::Array(items) => items.iter().any(has_time),
            _ => false,
        }
    }
    let mut all = [extras].into_iter().chain(scene.nodes.iter().map(|node| &node.extras));
    all.any(|extras| extras.values().any(has_time)).then(|| {
        let problem = EDITED.with(format!("the effects and events of {clip:?} keep their times"));
        problem.severity(Severity::Warning).clip(clip).help("move them by what was trimmed off")
    })
}
