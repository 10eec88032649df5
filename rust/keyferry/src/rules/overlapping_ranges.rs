//! No frame belongs to two clips.

use super::{Finding, Profile, Rule, Setting, layout};
use crate::diagnostic::{Diagnostic, codes};
use crate::scene::{ClipRange, Scene};
use crate::wording::decimal;

codes! {
    /// Two clips of a timeline use the same frame. Ranges include both their ends, so 1-30 and
    /// 30-60 overlap: a key on frame 30 cannot end one clip and start the other. The fix gives each
    /// clip a copy of its frames and lays the timeline out again.
    CODE = Error "overlapping-ranges";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(layout::fix) };

/// Each range that starts inside an earlier one, paired with the one that reaches farthest.
pub(super) fn overlaps(scene: &Scene) -> Vec<Diagnostic> {
    let ranges = scene.timeline.iter().flat_map(|timeline| &timeline.clips);
    let mut ranges: Vec<&ClipRange> = ranges.filter(|range| range.start <= range.end).collect();
    ranges.sort_by(|a, b| a.start.total_cmp(&b.start));
    let (mut farthest, mut overlaps) = (None::<&ClipRange>, Vec::new());
    for range in ranges {
        if let Some(earlier) = farthest.filter(|earlier| range.start <= earlier.end) {
            let (first, last) = (decimal(range.start, 2), decimal(range.end.min(earlier.end), 2));
            let frames = if first == last {
                format!("frame {first}")
            } else {
                format!("frames {first} to {last}")
            };
            let problem =
                CODE.with(format!("{:?} and {:?} both use {frames}", earlier.name, range.name));
            overlaps.push(
                problem
                    .clip(&range.name)
                    .help("start each clip at least a frame after the last one ends"),
            );
        }
        farthest = farthest.filter(|earlier| earlier.end >= range.end).or(Some(range));
    }
    overlaps
}

fn check(scene: &Scene, _: &Setting<'_>) -> Vec<Finding> {
    overlaps(scene).into_iter().map(Finding::from).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn a_shared_end_frame_is_an_overlap() {
        assert_eq!(found(&CODE, &timeline(&[("Walk", 31.0, 60.0), ("Stand", 1.0, 30.0)])), NOTHING);
        let mut scene = timeline(&[("Walk", 30.0, 60.0), ("Stand", 1.0, 30.0)]);
        assert_eq!(found(&CODE, &scene), ["\"Stand\" and \"Walk\" both use frame 30"]);
        assert_eq!(
            fixed(&CODE, &mut scene)[1],
            "it now holds 2 clips at 30 fps: Walk 10-40, Stand 50-79"
        );
    }

    #[test]
    fn a_long_range_overlaps_all_that_it_holds() {
        let scene = timeline(&[("All", 1.0, 90.0), ("A", 5.0, 9.0), ("B", 20.0, 29.0)]);
        assert_eq!(found(&CODE, &scene)[1], "\"All\" and \"B\" both use frames 20 to 29");
    }
}
