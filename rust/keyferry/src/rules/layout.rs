//! The fix that the three rules on timelines share: cut the clips out, and join them again.

use super::{Setting, frame_zero, non_positive_range, overlapping_ranges};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::scene::Scene;
use crate::timeline::{self, TIMELINE_CHANGED};

type Breaches = fn(&Scene) -> Vec<Diagnostic>;

/// Lays the timeline out again if it breaks a rule, and reports each breach that this mends.
pub(super) fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    let rules: [(_, Breaches); 3] = [
        (&non_positive_range::CODE, non_positive_range::early_ranges),
        (&overlapping_ranges::CODE, overlapping_ranges::overlaps),
        (&frame_zero::CODE, frame_zero::moved_nodes),
    ];
    let running = rules.into_iter().filter(|(code, _)| setting.runs(code));
    let breaches: Vec<Diagnostic> = running.flat_map(|(_, find)| find(scene)).collect();
    let (mut result, mut notes) = (scene.clone(), Diagnostics::default());
    // If it cannot be done, the breaches are still there for the checks to report.
    if breaches.is_empty() || timeline::join(&mut result, &setting.timeline, &mut notes).is_err() {
        return;
    }
    *scene = result;
    for breach in breaches {
        let message = format!("{}, so the timeline was laid out again", breach.message);
        log.push(Diagnostic {
            message,
            severity: Severity::Warning,
            help: String::new(),
            ..breach
        });
    }
    log.extend(notes);
    log.extend(
        scene
            .timeline
            .iter()
            .map(|new| TIMELINE_CHANGED.with(format!("it now holds {}", timeline::describe(new)))),
    );
}
