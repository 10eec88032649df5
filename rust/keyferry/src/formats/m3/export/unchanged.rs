//! Finds the clips that would only replace themselves. A model's clips all come back from an editor,
//! and those that nobody has touched should stay as their author wrote them.

use std::collections::BTreeMap;

use crate::formats::m3::model::{Keys, Sequence, TrackSet, seconds};
use crate::formats::m3::playback::Channels;
use crate::scene::Track;

/// What single precision blurs, as a share of a number or of 1.
const ROUNDING: f64 = 1e-6;

/// A model before and after clips were put into it.
pub(super) struct Versions<'a> {
    pub(super) old: Channels<'a>,
    pub(super) new: Channels<'a>,
}

impl Versions<'_> {
    /// Whether the game would play the two alike.
    pub(super) fn agree_on(&self, old: &Sequence, new: &Sequence) -> bool {
        let settings =
            |it: &Sequence| (it.length, it.looping, it.frequency, it.move_speed, it.settings);
        let end = seconds(old.length.into());
        settings(old) == settings(new)
            && old.sets.len() == new.sets.len()
            && old.sets.iter().zip(&new.sets).all(|(old, new)| self.agree_on_set(old, new, end))
    }

    fn agree_on_set(&self, old: &TrackSet, new: &TrackSet, end: f32) -> bool {
        if (&old.name, old.priority, old.concurrent) != (&new.name, new.priority, new.concurrent) {
            return false;
        }
        let [old, new] = [old, new].map(tracks_by_id);
        old.keys().eq(new.keys())
            && old.values().zip(new.values()).all(|(old, new)| self.agree_on_track(old, new, end))
    }

    fn agree_on_track(&self, old: &Keys, new: &Keys, end: f32) -> bool {
        match self.old.place_of(old).zip(self.new.place_of(new)) {
            Some((old_place, new_place)) => {
                let old = self.old.track(old_place, old);
                is_same_curve(&old, &self.new.track(new_place, new), end)
            }
            None => old == new,
        }
    }
}

fn tracks_by_id(set: &TrackSet) -> BTreeMap<u32, &Keys> {
    set.tracks.iter().filter(|keys| !keys.is_routine()).map(|keys| (keys.id, keys)).collect()
}

/// From 0 to `end` seconds. Real tracks have keys beyond their clip, which never play.
fn is_same_curve(one: &Track, other: &Track, end: f32) -> bool {
    let blends_alike = one.interpolation == other.interpolation || one.is_constant();
    let agree_at = |&time: &f32| {
        let [one, other] = [one, other].map(|track| {
            let mut value = [0.0; 4];
            track.sample(time.clamp(0.0, end).into(), &mut value[..track.width()]);
            value
        });
        one.iter().zip(other).all(|(a, b)| (a - b).abs() <= ROUNDING * a.abs().max(1.0))
    };
    blends_alike && one.times.iter().chain(other.times.iter()).all(agree_at)
}
