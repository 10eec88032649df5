//! A clip's tracks by node, played at many times in one sweep.

use glam::{DVec2, DVec4, Vec4};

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
    index: usize,
    still: bool,
}

/// What a plan does to a track.
pub(super) struct Change<'a> {
    pub(super) track: &'a Track,
    /// `None` where the rest pose is close enough.
    pub(super) thinned: Option<Track>,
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
    pub(super) fn of(scene: &'a Scene, tracks: &'a [Track]) -> Self {
        let mut curves = Self { scene, tracks: vec![[None; 4]; scene.nodes.len()] };
        tracks.iter().zip(0..).for_each(|(track, index)| curves.put(track, Some(track), index));
        curves
    }

    pub(super) fn changed(&self, changes: &'a [Change<'_>]) -> Self {
        let mut curves = self.clone();
        changes.iter().for_each(|change| {
            curves.put(change.track, change.thinned.as_ref(), self.index(change.track))
        });
        curves
    }

    fn put(&mut self, place: &Track, track: Option<&'a Track>, index: usize) {
        if let Some(slot) = slot(place.property) {
            self.tracks[place.node.0][slot] =
                track.map(|track| Entry { track, index, still: holds_still(track) });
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
        self.entry(other.node, other.property).map_or(usize::MAX, |entry| entry.index)
    }

    pub(super) fn poses(&self, node: NodeId) -> bool {
        self.tracks[node.0][..3].iter().any(Option::is_some)
    }

    /// One of [`super::POSE`].
    pub(super) fn curve(&self, node: NodeId, property: Property) -> Curve<'a> {
        match self.entry(node, property) {
            Some(Entry { track, still: false, .. }) => Curve::Moving(track),
            Some(Entry { track, .. }) => Curve::Still(value(track.key(0))),
            None => Curve::Still(self.rest(node, property)),
        }
    }

    pub(super) fn rest(&self, node: NodeId, property: Property) -> DVec4 {
        let rest = &self.scene[node].rest;
        match property {
            Property::Rotation => rest.rotation.into(),
            Property::Scale => rest.scale.extend(0.0),
            _ => rest.translation.extend(0.0),
        }
    }
}

/// A translation or scale with 0 for `w`, or a unit quaternion, over time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Curve<'a> {
    Still(DVec4),
    Moving(&'a Track),
}

/// A stored key as a [`Curve`] gives it.
#[inline]
pub(super) fn value(key: &[f32]) -> DVec4 {
    match *key {
        [x, y, z, w] => unit(Vec4::new(x, y, z, w).as_dvec4()),
        [x, y, z] => Vec4::new(x, y, z, 0.0).as_dvec4(),
        _ => DVec4::ZERO,
    }
}

#[inline]
fn unit(rotation: DVec4) -> DVec4 {
    // Stored rotations are off by rounding alone, and there one step of Newton's is exact.
    match rotation.length_squared() - 1.0 {
        excess if excess.abs() < 1e-6 => rotation * (1.0 - 0.5 * excess),
        _ => rotation.normalize_or(DVec4::W),
    }
}

impl<'a> Curve<'a> {
    pub(super) fn moving(self) -> Option<&'a Track> {
        if let Self::Moving(track) = self { Some(track) } else { None }
    }

    /// Gives `put` the index and the value of each of `times`, which never fall.
    #[inline]
    pub(super) fn sample(self, times: &[f64], mut put: impl FnMut(usize, DVec4)) {
        match self {
            Self::Still(value) => (0..times.len()).for_each(|index| put(index, value)),
            Self::Moving(track) if track.interpolation == Interpolation::Cubic => {
                for (index, &time) in times.iter().enumerate() {
                    let mut value = [0.0; 4];
                    track.sample(time, &mut value[..track.width()]);
                    put(index, value.into());
                }
            }
            Self::Moving(track) if track.property == Property::Rotation => {
                sweep::<4>(track, times, put)
            }
            Self::Moving(track) => sweep::<3>(track, times, put),
        }
    }
}

#[inline]
fn sweep<const WIDTH: usize>(track: &Track, times: &[f64], mut put: impl FnMut(usize, DVec4)) {
    let (keys, values) = (&*track.times, track.values.as_chunks::<WIDTH>().0);
    let Some(&first) = times.first() else { return };
    let start = keys.partition_point(|&key| f64::from(key) <= first).saturating_sub(1);
    let (mut from, mut index) = (value(&values[start]), 0);
    for key in start..keys.len() - 1 {
        let (begin, end, to) =
            (f64::from(keys[key]), f64::from(keys[key + 1]), value(&values[key + 1]));
        while let Some(&time) = times.get(index).filter(|&&time| time < end) {
            let blends = time > begin && track.interpolation == Interpolation::Linear;
            put(
                index,
                if blends {
                    blend::<WIDTH>(from, to, (time - begin) / (end - begin))
                } else {
                    from
                },
            );
            index += 1;
        }
        if index == times.len() {
            return;
        }
        from = to;
    }
    (index..times.len()).for_each(|index| put(index, from));
}

#[inline]
fn blend<const WIDTH: usize>(from: DVec4, to: DVec4, share: f64) -> DVec4 {
    if WIDTH == 3 {
        return from + (to - from) * share;
    }
    let cosine = from.dot(to);
    let [before, after] = arc_weights::<5>(cosine.abs(), share);
    from * before + to * after.copysign(cosine)
}

/// The weights of spherical interpolation, `sin(uθ) / sin θ` for `1 - share` and `share`.
///
/// The small steps of baked motion get the first `TERMS` of a power series in `cos θ - 1`. Each
/// term is less than a hundredth of the one before.
#[inline(always)]
pub(super) fn arc_weights<const TERMS: usize>(cosine: f64, share: f64) -> [f64; 2] {
    let shares = DVec2::new(1.0 - share, share);
    if cosine < 0.98 {
        return wide_arc_weights(cosine, shares);
    }
    let horner = |sum: DVec2, i: f64| {
        1.0 + sum * (shares * shares - i * i) * ((cosine - 1.0) * (i * (2.0 * i + 1.0)).recip())
    };
    (shares * (1..=TERMS).rev().map(|i| i as f64).fold(DVec2::ONE, horner)).into()
}

#[cold]
fn wide_arc_weights(cosine: f64, shares: DVec2) -> [f64; 2] {
    let angle = cosine.acos();
    shares.to_array().map(|share| (share * angle).sin() / (1.0 - cosine * cosine).sqrt())
}
