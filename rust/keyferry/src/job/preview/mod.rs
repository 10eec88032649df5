//! `preview`: a picture or a short film of any input, and the pictures of the HTML report.

mod encoding;
mod shot;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use self::encoding::Kind;
use self::shot::Shot;
use super::clips::Loaded;
use super::destination::{Destination, Overlay, View};
use super::disk::{Workspace, name_of};
use super::load::{Purpose, Reading};
use super::registry::Entry;
use super::{FileReport, Input, Job, Report, Target, UsageError};
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::export::outputs::{EDITED_OUTPUT, Outputs, Ownership};
use crate::format::{ClipReport, Context, Description, Output};
use crate::render::LONGEST_SIDE;

codes! {
    /// The preview shows only its background. At that time everything is hidden, transparent, or
    /// faces away from the camera. Try another time or view, or a GIF.
    EMPTY_PICTURE = Warning "empty-picture";

    /// In a preview with the track's world, floors or walls cover most of the animated objects.
    /// The picture shows them in front all the same. In the game they may be out of sight: check
    /// their height against the floor, which in many tracks is not at 0.
    HIDDEN_BY_WORLD = Warning "hidden-by-world";
}

const REPORT_PICTURE: [u32; 2] = [360, 270];
/// The longest film that may be asked for, in seconds.
const LONGEST_FILM: f64 = 600.0;

/// What [`Job::preview`] draws.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PreviewSettings {
    /// Width and height in pixels, up to 4096. Default: 800 by 600, or 480 by 360 for a GIF.
    pub size: Option<[u32; 2]>,
    /// The time that a PNG shows, and at which a GIF starts, in seconds. Default: 0.
    pub time: Option<f64>,
    /// How long a GIF lasts, in seconds. Default: as the longest clip, but at most 12.
    pub seconds: Option<f64>,
    /// How far the camera has gone round to the right from +Z, and how far it has risen, in
    /// degrees. Default: a view from a corner, from which much is seen.
    pub view: Option<[f64; 2]>,
}

impl PreviewSettings {
    fn check(&self) -> Result<(), UsageError> {
        let is_side = |side: &u32| (1..=LONGEST_SIDE).contains(side);
        let fault = if !self.size.iter().flatten().all(is_side) {
            format!("each side of a preview must be from 1 to {LONGEST_SIDE} pixels")
        } else if self.time.is_some_and(|time| !(0.0..=crate::limits::SECONDS).contains(&time)) {
            "the time of a preview must be a number of seconds from 0 on".to_owned()
        } else if self.seconds.is_some_and(|it| !(it > 0.0 && it <= LONGEST_FILM)) {
            format!("a GIF must last more than 0 seconds, and at most {LONGEST_FILM}")
        } else if !self.view.iter().flatten().all(|angle| angle.is_finite()) {
            "the view of a preview must be two angles in degrees".to_owned()
        } else {
            return Ok(());
        };
        Err(UsageError::new(fault, ""))
    }
}

impl Job<'_> {
    /// Draws one input, as [`Settings::preview`](super::Settings::preview) says, into a PNG or an
    /// animated GIF. Clips that move different things play at once, and of rivals the first. The
    /// report lists those that play.
    pub fn preview(&self, input: Input<'_>, target: Target<'_>) -> Result<Report, UsageError> {
        self.check_settings(None)?;
        self.settings.preview.check()?;
        let kind = Kind::of(&name_of(target.path())).ok_or_else(|| {
            let message = format!("a preview cannot be written to {}", target.path().display());
            UsageError::new(message, "give it a name that ends in .png or .gif")
        })?;
        let input = self.only_input(input)?;
        let reading = Reading::new(self, &input);
        let (report, _) = self.in_pool(|| {
            self.attempt(&input.label, |report, log| {
                let destination = self
                    .destination(target.path(), target, &Description::default())
                    .map_err(|problem| log.refuse(*problem))?;
                let picture = self.draw(&reading, kind, report, log)?;
                self.save_picture(picture, kind, &destination, report, log)
            })
        })?;
        Ok(Report::new(vec![report]))
    }

    fn draw(
        &self,
        reading: &Reading<'_>,
        kind: Kind,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<Bytes, Refused> {
        let mut loaded = reading.load_selection(true, false, Purpose::Read, report, log)?;
        shot::mark_bare_nodes(&mut loaded.scene);
        let shot = Shot::new(&loaded.scene, &self.settings.preview, kind, log)?;
        report.clips = shot.clips.iter().map(|clip| ClipReport::new(clip)).collect();
        if shot.is_empty {
            let problem = EMPTY_PICTURE.with(format!("nothing of {} is seen", report.input));
            log.push(problem.help("try another time or another view"));
        }
        match kind {
            Kind::Png => Ok(encoding::png(shot.frame(0))),
            Kind::Gif => encoding::gif(&shot, || self.checkpoint(log)),
        }
    }

    fn save_picture(
        &self,
        picture: Bytes,
        kind: Kind,
        destination: &Destination<'_>,
        report: &mut FileReport,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let workspace = Workspace::default();
        let mut lock =
            self.lock(destination, &workspace).map_err(|problem| log.refuse(*problem))?;
        let overlay = Overlay::default();
        let view = View::new(destination, &overlay);
        let mut outputs = Outputs::new(&view, &EDITED_OUTPUT);
        let path = destination.main();
        let old = outputs.existing(path).map_or(Ownership::Absent, |old| kind.ownership(&old));
        outputs.replace(path, picture, old);
        let written = outputs.finish(Vec::new(), log);
        let delivery = self.deliver(&written, &view, &workspace, report, log)?;
        if destination.folder().is_none() {
            report.contents = written.files;
        }
        delivery.commit(&mut lock).map_err(|problem| log.refuse(*problem))
    }

    /// A small PNG of an export, as read back from its `files` laid over those of `cx`. `None` if
    /// the settings ask for none, or there is nothing to see.
    pub(super) fn picture_of_export(
        &self,
        writer: &Entry,
        files: &[Output],
        clips: &[ClipReport],
        cx: Context<'_>,
    ) -> Option<Bytes> {
        if !self.settings.pictures {
            return None;
        }
        // Whatever is wrong with the export has been said by its writer.
        let log = &mut Diagnostics::default();
        let mut outputs = Outputs::new(cx.files, &EDITED_OUTPUT);
        files.iter().for_each(|file| outputs.merge(&file.path, file.bytes(), true));
        let cx = Context { files: &outputs, tolerance: None, ..cx };
        let main = cx.files.read(cx.path).ok()??;
        let mut scene = writer.format.read(&main, &cx, log).ok()?;
        scene.mend(log);
        scene.validate(log).ok()?;

        // A track holds the other exports too. A game may add to a clip's name, or cut it short.
        let mut loaded = Loaded::new(scene, Some(writer));
        let is_own = |name: &String| {
            clips.iter().any(|clip| name.starts_with(&clip.name) || clip.name.starts_with(name))
        };
        let own: Vec<bool> = loaded.clip_names.iter().map(is_own).collect();
        if own.contains(&true) {
            loaded.keep_clips(&own, true, log);
        }
        shot::mark_bare_nodes(&mut loaded.scene);
        let settings = PreviewSettings { size: Some(REPORT_PICTURE), ..PreviewSettings::default() };
        let shot = Shot::new(&loaded.scene, &settings, Kind::Png, log).ok()?;
        (!shot.is_empty).then(|| encoding::png(shot.frame(0)))
    }
}
