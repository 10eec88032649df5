//! Curves that M3 cannot store are sampled.

use std::collections::HashSet;

use super::change::{Change, sized};
use super::{Finding, Profile, Rule, Setting, some_of};
use crate::diagnostic::{Diagnostic, Diagnostics, Severity, codes};
use crate::scene::{Clip, Interpolation, NodeId, Property, Scene, Track};
use crate::timeline::Straightener;
use crate::wording::counted;

codes! {
    /// A track needs keys that M3 cannot store, so it is sampled into linear ones. That is so for
    /// cubic curves, and for a channel that is stepped in one clip and blended in another. The fix
    /// adds keys where the curve bends, until it is followed within 0.0005 units or 0.0002 radians
    /// (a tenth of that on `foot` chains), and gives each step a millisecond. Morph targets and
    /// animated materials cannot be carried at all, which is a warning.
    CODE = Note "sampled-keys";
}

pub(super) const RULE: Rule = Rule { profiles: &[Profile::Sc2], check, fix: Some(fix) };

/// The share of the tolerance left to a protected node.
const PROTECTED_SHARE: f64 = 0.1;

/// For each clip, the indices of the tracks to sample.
fn uncarried(scene: &Scene) -> Vec<Vec<usize>> {
    let poses = |track: &Track| {
        matches!(track.property, Property::Translation | Property::Rotation | Property::Scale)
    };
    let tracks = scene.clips.iter().flat_map(|clip| &clip.tracks);
    let blends =
        tracks.filter(|track| track.interpolation != Interpolation::Step && !track.is_constant());
    let blended: HashSet<(NodeId, Property)> =
        blends.map(|track| (track.node, track.property)).collect();
    let needs_it = |track: &Track| match track.interpolation {
        Interpolation::Cubic => poses(track),
        Interpolation::Step => {
            poses(track) && blended.contains(&(track.node, track.property)) && !track.is_constant()
        }
        Interpolation::Linear => false,
    };
    scene
        .clips
        .iter()
        .map(|clip| (0..clip.tracks.len()).filter(|&i| needs_it(&clip.tracks[i])).collect())
        .collect()
}

fn report(scene: &Scene, clip: &Clip, tracks: &[usize], fate: &str) -> Diagnostic {
    let mut names: Vec<String> =
        tracks.iter().map(|&track| scene.label(clip.tracks[track].node)).collect();
    names.dedup();
    let count = counted(tracks.len(), "cubic or stepped track");
    CODE.with(format!("{fate} {count} of {:?} into linear keys, on {}", clip.name, some_of(&names)))
        .clip(&clip.name)
}

fn lost_channels(scene: &Scene, clip: &Clip) -> Option<Diagnostic> {
    let morphs = clip.tracks.iter().filter(|track| track.property == Property::Weights);
    let lost: Vec<String> = morphs
        .map(|track| scene.label(track.node))
        .chain(clip.other_channels.iter().cloned())
        .collect();
    let message = || {
        format!(
            "M3 cannot play the morph targets or properties that {:?} animates: {}",
            clip.name,
            some_of(&lost)
        )
    };
    (!lost.is_empty()).then(|| {
        CODE.with(message())
            .severity(Severity::Warning)
            .clip(&clip.name)
            .help("animate bones instead")
    })
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let sampled = scene.clips.iter().zip(uncarried(scene)).filter(|(_, tracks)| !tracks.is_empty());
    let notes = sampled.map(|(clip, tracks)| report(scene, clip, &tracks, "exporting samples"));
    // The M3 writer reports its own losses.
    let told = setting.fixing && setting.by_default();
    let losses = scene.clips.iter().filter(|_| !told).filter_map(|clip| lost_channels(scene, clip));
    notes.chain(losses).map(Finding::from).collect()
}

fn fix(scene: &mut Scene, _: &Setting<'_>, log: &mut Diagnostics) {
    let (before, mut straightener) = (scene.clone(), Straightener::new());
    for (index, tracks) in
        uncarried(scene).into_iter().enumerate().filter(|(_, tracks)| !tracks.is_empty())
    {
        let mut nodes = Vec::new();
        for &track in &tracks {
            let track = &mut scene.clips[index].tracks[track];
            *track = straightener.straighten(
                track,
                if before[track.node].protected { PROTECTED_SHARE } else { 1.0 },
            );
            nodes.push(track.node);
        }
        let clip = &mut scene.clips[index];
        clip.duration = clip.duration.max(Clip::new("", clip.tracks.clone()).duration);
        let moved = Change::new(&before, scene, &nodes).in_clip(index);
        log.push(sized(report(scene, &scene.clips[index], &tracks, "sampled"), moved));
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;
    use crate::scene::Interpolation::{Cubic, Linear, Step};

    const HOP: [f32; 6] = [0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

    #[test]
    fn a_curve_is_followed_ten_times_closer_where_protected() {
        for (protected, limit) in [(false, 5e-4), (true, 5e-5)] {
            let mut scene = chain(&["Hip"]);
            scene.nodes[0].protected = protected;
            let mut keys = [0.0; 18];
            keys[13] = 1.0;
            animate(&mut scene, "Jump", 0, Property::Translation, Cubic, &keys);
            assert!(
                fixed(&CODE, &mut scene)[0]
                    .starts_with("sampled 1 cubic or stepped track of \"Jump\"")
            );
            let off =
                |t: f64| (world(&scene, "Hip", t).translation.y - t * t * (3.0 - 2.0 * t)).abs();
            let worst = (0..2000).map(|i| off(f64::from(i) / 2000.0)).fold(0.0, f64::max);
            assert!((limit / 5.0..limit).contains(&worst), "{worst}");
        }
    }

    #[test]
    fn a_step_stays_unless_another_clip_blends_its_channel() {
        let mut scene = chain(&["Hip"]);
        animate(&mut scene, "Stand", 0, Property::Translation, Step, &HOP);
        animate(&mut scene, "Ready", 0, Property::Translation, Linear, &[1.0; 6]);
        assert_eq!(found(&CODE, &scene), NOTHING);
        animate(&mut scene, "Walk", 0, Property::Translation, Linear, &HOP);
        assert_eq!(fixed(&CODE, &mut scene).len(), 1);
        assert_eq!(*scene.clips[0].tracks[0].times, [0.0, 0.999, 1.0]);
    }

    #[test]
    fn morph_animation_is_warned_of() {
        let mut scene = chain(&["Face"]);
        animate(&mut scene, "Talk", 0, Property::Weights, Linear, &[1.0]);
        let expected =
            "M3 cannot play the morph targets or properties that \"Talk\" animates: \"Face\"";
        assert_eq!(found(&CODE, &scene), [expected]);
    }
}
