//! Turns motion given by a formula into glTF tracks, with keys only where it bends.

use glam::DQuat;

use crate::diagnostic::{Diagnostics, Refused};
use crate::limits;
use crate::scene::{Interpolation, NodeId, Property, Track, Transform, angle_between};
use crate::schedule::JUMP_SECONDS;

/// Radians that callers may turn between two knots. At 180° a player could not tell which way
/// round.
pub(crate) const LARGEST_KNOT_TURN: f64 = 2.0 * std::f64::consts::FRAC_PI_3;

/// One node's motion, as a reader knows it.
pub(crate) struct Formula<'a> {
    pub(crate) node: NodeId,
    /// The node's rest pose. A property that never leaves it gets no track.
    pub(crate) rest: Transform,
    /// The local pose at a time in seconds. At a jump it gives the pose after it.
    pub(crate) pose: &'a dyn Fn(f64) -> Transform,
    /// Times that must be keys, in any order: both ends, every corner, and enough more that no
    /// stretch turns over [`LARGEST_KNOT_TURN`] or holds more than a quarter of a wave.
    pub(crate) knots: Vec<f64>,
    /// Times at which the pose leaps.
    pub(crate) jumps: Vec<f64>,
    /// Stretches in which it leaps too, but is seen on its way, for a millisecond at most. In
    /// order, with knots at their ends.
    pub(crate) ramps: Vec<(f64, f64)>,
    /// How far from the node its geometry and its descendants' can lie, in metres.
    pub(crate) reach: f64,
}

/// Tracks, and how far they may carry a vertex from the motion, in metres.
#[derive(Debug, Default)]
pub(crate) struct Baked {
    pub(crate) tracks: Vec<Track>,
    pub(crate) error: f64,
}

#[derive(Clone, Copy)]
struct Key {
    time: f32,
    pose: Transform,
    /// Reached by a leap from the key before.
    leap: bool,
}

impl Formula<'_> {
    /// Linear tracks within `tolerance` metres of the motion; stepped ones for properties that only
    /// leap.
    pub(crate) fn bake(&self, tolerance: f64, log: &mut Diagnostics) -> Result<Baked, Refused> {
        let mut pending = self.first_keys();
        pending.reverse();
        let (mut keys, mut error) = (Vec::from_iter(pending.pop()), 0.0);
        while let (Some(&from), Some(&to)) = (keys.last(), pending.last()) {
            limits::NODE_KEYS.check(keys.len(), log)?;
            let middle = f32::midpoint(from.time, to.time);
            let gap = if to.leap
                || self.ramp_at(f64::midpoint(from.time.into(), to.time.into())).is_some()
            {
                0.0
            } else {
                self.gap(&from, &to)
            };
            if gap > tolerance && from.time < middle && middle < to.time {
                pending.push(self.key(middle));
            } else {
                error = f64::max(error, gap);
                keys.extend(pending.pop());
            }
        }
        let tracks = [Property::Translation, Property::Rotation, Property::Scale]
            .map(|property| self.track(property, &keys));
        Ok(Baked {
            tracks: tracks.into_iter().flatten().collect(),
            error: error + self.rounding(&keys),
        })
    }

    /// Keys are posed at their single-precision time, not at the one asked for, so that they lie on
    /// the motion.
    fn key(&self, time: f32) -> Key {
        Key { time, pose: (self.pose)(time.into()), leap: false }
    }

    fn ramp_at(&self, time: f64) -> Option<(f64, f64)> {
        self.ramps
            .get(self.ramps.partition_point(|ramp| ramp.1 < time - 1e-9))
            .copied()
            .filter(|ramp| ramp.0 <= time + 1e-9)
    }

    /// A ramp is so steep that a key rounded into it would be millimetres off, and so would the
    /// stretch beside it.
    fn knot_time(&self, knot: f64) -> f32 {
        let nearest = knot as f32;
        match self.ramp_at(knot) {
            Some((start, _)) if knot < start + 1e-9 && f64::from(nearest) > knot => {
                nearest.next_down()
            }
            Some((_, end)) if knot > end - 1e-9 && f64::from(nearest) < knot => nearest.next_up(),
            _ => nearest,
        }
    }

    fn first_keys(&self) -> Vec<Key> {
        let end = self.knots.iter().fold(0.0, |end, &knot| f32::max(end, knot as f32));
        let mut keys: Vec<Key> =
            self.knots.iter().map(|&knot| self.key(self.knot_time(knot).min(end))).collect();
        for &jump in self.jumps.iter().filter(|&&jump| jump > 0.0) {
            let after = jump as f32;
            let before = ((jump - JUMP_SECONDS / 10.0) as f32).min(after.next_down()).max(0.0);
            keys.retain(|key| key.leap || key.time <= before || key.time > after);
            keys.extend([
                self.key(before),
                Key { time: after, pose: (self.pose)(jump.max(after.into())), leap: true },
            ]);
        }
        keys.sort_by(|a, b| a.time.total_cmp(&b.time).then(b.leap.cmp(&a.leap)));
        keys.dedup_by_key(|key| key.time);
        keys
    }

    /// How far blending two keys strays from the motion.
    fn gap(&self, from: &Key, to: &Key) -> f64 {
        let (a, b) = (&from.pose, &to.pose);
        let at = |u: f64| {
            let (translation, scale) =
                (a.translation.lerp(b.translation, u), a.scale.lerp(b.scale, u));
            let blend = Transform { translation, rotation: a.rotation.slerp(b.rotation, u), scale };
            self.distance(
                &blend,
                &(self.pose)(
                    f64::from(from.time) + u * (f64::from(to.time) - f64::from(from.time)),
                ),
            )
        };
        // The peak of a cubic lies up to a tenth above the best of three probes.
        1.1 * [0.25, 0.5, 0.75].map(at).into_iter().fold(0.0, f64::max)
    }

    /// How far two poses can put a vertex apart.
    fn distance(&self, a: &Transform, b: &Transform) -> f64 {
        let turn = angle_between(a.rotation, b.rotation) * b.scale.abs().max_element();
        a.translation.distance(b.translation)
            + self.reach * (turn + (a.scale - b.scale).abs().max_element())
    }

    /// What single precision costs: in the stored values, and at corners that fall between two of
    /// its times.
    fn rounding(&self, keys: &[Key]) -> f64 {
        let size = |key: &Key| {
            key.pose.translation.length() + 2.0 * self.reach * key.pose.scale.abs().max_element()
        };
        let is_smooth = |&&knot: &&f64| {
            self.jumps.iter().all(|jump| (jump - knot).abs() > JUMP_SECONDS + knot * 1e-7)
        };
        // The key lies on one side of a corner; mirroring it across the knot gives where that side
        // would have gone on to.
        let cut = |&knot: &f64| {
            let slip = f64::from(knot as f32) - knot;
            let [near, at, far] = [slip, 0.0, -slip].map(|offset| (self.pose)(knot + offset));
            let (translation, scale) =
                (2.0 * at.translation - near.translation, 2.0 * at.scale - near.scale);
            let onward = Transform {
                translation,
                rotation: at.rotation * near.rotation.conjugate() * at.rotation,
                scale,
            };
            self.distance(&onward, &far)
        };
        let corners = self
            .knots
            .iter()
            .filter(is_smooth)
            .filter(|&&knot| self.ramp_at(knot).is_none())
            .map(cut)
            .fold(0.0, f64::max);
        keys.iter().map(size).fold(0.0, f64::max) * f64::from(f32::EPSILON) + corners
    }

    fn track(&self, property: Property, keys: &[Key]) -> Option<Track> {
        let mut hemisphere = self.rest.rotation;
        let mut value = |pose: &Transform| match property {
            Property::Rotation => {
                hemisphere = if pose.rotation.dot(hemisphere) < 0.0 {
                    -pose.rotation
                } else {
                    pose.rotation
                };
                DQuat::as_quat(hemisphere).to_array()
            }
            Property::Scale => pose.scale.as_vec3().extend(0.0).to_array(),
            _ => pose.translation.as_vec3().extend(0.0).to_array(),
        };
        let rest = value(&self.rest);
        let values: Vec<[f32; 4]> = keys.iter().map(|key| value(&key.pose)).collect();
        if values.iter().all(|value| *value == rest) {
            return None;
        }
        let last = keys.len() - 1;
        let stepped = keys.iter().any(|key| key.leap)
            && (1..=last).all(|i| keys[i].leap || values[i] == values[i - 1]);
        let needed = |&i: &usize| {
            i == 0
                || i == last
                || values[i] != values[i - 1]
                || (!stepped && values[i] != values[i + 1])
        };
        let kept: Vec<usize> = (0..=last).filter(needed).collect();
        let width = if property == Property::Rotation { 4 } else { 3 };
        Some(Track::new(
            self.node,
            property,
            if stepped { Interpolation::Step } else { Interpolation::Linear },
            kept.iter().map(|&i| keys[i].time).collect::<Vec<_>>(),
            kept.iter().flat_map(|&i| &values[i][..width]).copied().collect::<Vec<_>>(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;

    fn bake(height: &dyn Fn(f64) -> f64, jumps: Vec<f64>) -> Baked {
        let pose = |time| Transform::rigid(DVec3::Y * height(time), DQuat::IDENTITY);
        let motion = Formula {
            node: NodeId(0),
            rest: Transform::IDENTITY,
            pose: &pose,
            knots: vec![0.0, 1.0],
            jumps,
            ramps: Vec::new(),
            reach: 1.0,
        };
        motion.bake(1e-3, &mut Diagnostics::default()).unwrap()
    }

    #[test]
    fn a_curve_is_followed_within_the_stated_error() {
        let smooth = |t: f64| t * t * (3.0 - 2.0 * t);
        let Baked { tracks, error } = bake(&smooth, vec![]);
        assert!(tracks.len() == 1 && error <= 1e-3);
        for time in (0..=1000).map(|i| f64::from(i) / 1000.0) {
            let mut played = [0.0; 3];
            tracks[0].sample(time, &mut played);
            assert!((played[1] - smooth(time)).abs() <= error, "at {time}");
        }
    }

    #[test]
    fn a_line_needs_no_inner_key_and_a_leap_becomes_a_step() {
        assert_eq!(*bake(&|t| t, vec![]).tracks[0].times, [0.0, 1.0]);
        let leap = &bake(&|t| f64::from(t >= 0.3), vec![0.3]).tracks[0];
        assert_eq!((leap.interpolation, &*leap.times), (Interpolation::Step, &[0.0, 0.3, 1.0][..]));
    }
}
