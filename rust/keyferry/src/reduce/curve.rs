//! A clip's tracks by node, played at many times in one sweep.

use glam::{DVec4, Vec4};

use super::algebra::Quaternion;
use super::lossless::holds_still;
use crate::scene::{Interpolation, NodeId, Property, Scene, Track};

/// The tracks of one clip, each with its index there.
#[derive(Clone)]
pub(super) struct Curves<'a> {
    pub(super) scene: &'a Scene,
    /// By node, then by [`slot`].
    tracks: Vec<[Option<Entry<'a>>; 4]>,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    track: &'a Track,
    index: u32,
    is_still: bool,
    keeps_length: bool,
}

/// What a plan does to a track.
pub(super) struct Change<'a> {
    pub(super) track: &'a Track,
    /// `None` where the rest pose is close enough.
    pub(super) result: Option<Track>,
    /// Whether the result's values were rounded.
    pub(super) is_rounded: bool,
}

fn slot(property: Property) -> Option<usize> {
    match property {
        Property::Translation => Some(0),
        Property::Rotation => Some(1),
        Property::Scale => Some(2),
        Property::Weights => Some(3),
        Property::Visibility => None,
    }
}

impl<'a> Curves<'a> {
    pub(super) fn of(scene: &'a Scene, tracks: impl IntoIterator<Item = &'a Track>) -> Self {
        let mut curves = Self { scene, tracks: vec![[None; 4]; scene.nodes.len()] };
        for (track, index) in tracks.into_iter().zip(0..) {
            curves.put(track, Some(track), index);
        }
        curves
    }

    pub(super) fn changed(&self, changes: &'a [Change<'_>]) -> Self {
        let mut curves = self.clone();
        for change in changes {
            curves.put(change.track, change.result.as_ref(), self.index(change.track) as u32);
        }
        curves
    }

    /// The same as players show it that do not normalise rounded rotations. three.js is one.
    pub(super) fn unnormalized(mut self, changes: &[Change<'_>]) -> Self {
        for change in changes.iter().filter(|change| change.is_rounded) {
            if let (Property::Rotation, Some(entry)) =
                (change.track.property, &mut self.tracks[change.track.node.0][1])
            {
                entry.keeps_length = true;
            }
        }
        self
    }

    fn put(&mut self, place: &Track, track: Option<&'a Track>, index: u32) {
        if let Some(slot) = slot(place.property) {
            self.tracks[place.node.0][slot] = track.map(|track| Entry {
                track,
                index,
                is_still: holds_still(track),
                keeps_length: false,
            });
        }
    }

    fn entry(&self, node: NodeId, property: Property) -> Option<Entry<'a>> {
        self.tracks[node.0][slot(property)?]
    }

    pub(super) fn track(&self, node: NodeId, property: Property) -> Option<&'a Track> {
        self.entry(node, property).map(|entry| entry.track)
    }

    /// The index of the track that drives what `other` drives.
    pub(super) fn index(&self, other: &Track) -> usize {
        self.entry(other.node, other.property).map_or(usize::MAX, |entry| entry.index as usize)
    }

    pub(super) fn poses(&self, node: NodeId) -> bool {
        self.tracks[node.0][..3].iter().any(Option::is_some)
    }

    /// Whether the keys of a track are played at the length that they are stored with.
    pub(super) fn keeps_length(&self, node: NodeId, property: Property) -> bool {
        property != Property::Rotation || self.entry(node, property).is_some_and(|e| e.keeps_length)
    }

    /// One of [`super::POSE`].
    pub(super) fn curve(&self, node: NodeId, property: Property) -> Curve<'a> {
        match self.entry(node, property) {
            Some(entry) if !entry.is_still => Curve::Moving(entry.track),
            Some(entry) if entry.keeps_length => Curve::Still(stored(entry.track.key(0)).into()),
            Some(entry) => Curve::Still(value(entry.track.key(0))),
            None => Curve::Still(rest(self.scene, node, property)),
        }
    }
}

/// What plays without a track, as a [`Curve`] gives it.
pub(super) fn rest(scene: &Scene, node: NodeId, property: Property) -> DVec4 {
    let rest = &scene[node].rest;
    match property {
        Property::Rotation => rest.rotation.into(),
        Property::Scale => rest.scale.extend(0.0),
        _ => rest.translation.extend(0.0),
    }
}

/// A translation or scale with 0 for `w`, or a unit quaternion, over time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Curve<'a> {
    Still(DVec4),
    Moving(&'a Track),
}

/// A key of three or four numbers as four.
#[inline]
pub(super) fn stored(key: &[f32]) -> Vec4 {
    match *key {
        [x, y, z, w] => Vec4::new(x, y, z, w),
        [x, y, z] => Vec4::new(x, y, z, 0.0),
        _ => Vec4::ZERO,
    }
}

/// A stored key as a [`Curve`] gives it.
#[inline]
pub(super) fn value(key: &[f32]) -> DVec4 {
    let value = stored(key).as_dvec4();
    if key.len() == 4 { Quaternion(value.to_array()).normalized().0.into() } else { value }
}

impl<'a> Curve<'a> {
    pub(super) fn moving(self) -> Option<&'a Track> {
        if let Self::Moving(track) = self { Some(track) } else { None }
    }

    /// Gives `put` the index and the value of each of `times`, which never fall.
    pub(super) fn sample(self, times: &[f64], put: &mut dyn FnMut(usize, DVec4)) {
        match self {
            Self::Still(value) => (0..times.len()).for_each(|index| put(index, value)),
            Self::Moving(track) if track.interpolation == Interpolation::Cubic => {
                for (index, &time) in times.iter().enumerate() {
                    let mut value = [0.0; 4];
                    track.sample(time, &mut value[..track.width()]);
                    put(index, value.into());
                }
            }
            Self::Moving(track) => sweep(track, times, put),
        }
    }
}

/// Samples a linear or stepped track.
fn sweep(track: &Track, times: &[f64], put: &mut dyn FnMut(usize, DVec4)) {
    let (keys, values, width) = (&*track.times, &*track.values, track.width());
    let key_value = |key: usize| Quaternion(value(&values[key * width..][..width]).to_array());
    let mut from = key_value(0);
    let mut index = 0;
    for key in 0..keys.len() - 1 {
        let (begin, end) = (f64::from(keys[key]), f64::from(keys[key + 1]));
        let to = key_value(key + 1);
        while let Some(&time) = times.get(index).filter(|&&time| time < end) {
            let share = (time - begin) / (end - begin);
            let blend = match track.property {
                _ if time <= begin || track.interpolation == Interpolation::Step => from,
                Property::Rotation => from.slerp::<5>(to, share),
                _ => from.lerp(to, share),
            };
            put(index, blend.0.into());
            index += 1;
        }
        from = to;
    }
    (index..times.len()).for_each(|index| put(index, from.0.into()));
}
