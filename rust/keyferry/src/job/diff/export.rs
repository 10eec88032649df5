//! The measuring of `diff`, lent to formats that are written outside this crate.

use super::{FileComparison, Outcome};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{ClipReport, Context};
use crate::job::clips::Loaded;
use crate::scene::Scene;

impl Context<'_> {
    /// Plays `written`, which a format has read back from its own output, beside the `source` that
    /// it was given, and reports each clip of that. The job's tolerance applies as it does to the
    /// built-in formats: a miss is refused, a default aim widens, and lost motion is a warning.
    ///
    /// Clips are paired by name and then in order, and vertices by their nodes or their paths. A
    /// format that holds no meshes is judged by its nodes.
    pub fn measure(
        &self,
        source: &Scene,
        written: &Scene,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        written.validate(log)?;
        let [first, second] = [source, written].map(|scene| Loaded::new(scene.clone(), None));
        let conclude = |Outcome { clips, allowance, deviation }: Outcome<'_>, log: &mut _| {
            allowance.report(&deviation, clips[1].key_count(), |miss| miss, log)
        };
        let comparison =
            FileComparison { first: &first, second: &second, least_size: 0.0, cx: *self };
        let mut reports = comparison.run(&[], conclude, log)?;
        log.stop_on_error()?;
        // Without clips the rest pose was compared, which has no report.
        reports.truncate(source.clips.len());
        Ok(reports)
    }
}
