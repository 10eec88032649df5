//! One node's motion in one event: an offset in the node's own frame, and how the game blends its
//! keys.

use glam::{DAffine3, DMat3, DVec3};

use super::codes::BAD_TRACK;
use super::guesses::{self, blend};
use super::lua::{Document, Value, table};
use crate::diagnostic::{Diagnostics, Refused};
use crate::limits;
use crate::scene::{Transform, angle_between};
use crate::wording::{counted, decimal};

/// The game has no visibility: it scales to nothing.
pub(super) const HIDDEN: DAffine3 = DAffine3::ZERO;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Keys {
    /// In milliseconds, never falling; at least one. Two that are equal make a jump.
    pub(super) times: Vec<f64>,
    poses: Poses,
}

#[derive(Clone, Debug, PartialEq)]
enum Poses {
    Matrices(Vec<DAffine3>),
    /// A pivot, and for each key the degrees about Z, Y and X, and a slide.
    Angles(DVec3, Vec<[DVec3; 2]>),
}

impl Keys {
    pub(super) fn new(times: Vec<f64>, matrices: Vec<DAffine3>) -> Self {
        Self { times, poses: Poses::Matrices(matrices) }
    }

    /// Shows or hides a part for as long as its event is on.
    pub(super) fn switch(shown: bool) -> Self {
        Self::new(vec![0.0], vec![if shown { DAffine3::IDENTITY } else { HIDDEN }])
    }

    /// The track of an `.ani` file.
    pub(super) fn of_file(file: &Document, log: &mut Diagnostics) -> Result<Self, Refused> {
        let times = file.value["times"].list();
        let transfs = file.value["transfs"].list();
        let keys = match times.len() == transfs.len() {
            true => matrices(transfs.iter()).and_then(|poses| Self::checked(times.iter(), poses)),
            false => Err(format!(
                "has {} but {}",
                counted(times.len(), "time"),
                counted(transfs.len(), "transf")
            )),
        };
        keys.map_err(|fault| {
            refuse(&format!("{:?}", file.path), &fault, file, file.value.at(), "times", log)
        })
    }

    /// The track in the `params` of a `KEYFRAME` or `KEYFRAME_MATRIX` entry, which `subject` names.
    pub(super) fn inline(
        entry: &Value,
        subject: &str,
        file: &Document,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let (params, frames) = (&entry["params"], entry["params"]["keyframes"].list());
        let vector = |value: &Value, name: &str| match value {
            Value::Nil => Ok(DVec3::ZERO),
            _ => value
                .vector()
                .ok_or_else(|| format!("has a value of {name} that is not 3 finite numbers")),
        };
        let angles = || {
            let keys = frames
                .iter()
                .map(|key| Ok([vector(&key["rot"], "rot")?, vector(&key["transl"], "transl")?]));
            Ok(Poses::Angles(
                vector(&params["origin"], "origin")?,
                keys.collect::<Result<_, String>>()?,
            ))
        };
        let poses =
            match entry["type"].text() {
                Some("KEYFRAME") => angles(),
                Some("KEYFRAME_MATRIX") => matrices(frames.iter().map(|key| &key["transf"])),
                _ => Err("is neither a FILE_REF with an id, nor a KEYFRAME or KEYFRAME_MATRIX"
                    .to_owned()),
            };
        let keys =
            poses.and_then(|poses| Self::checked(frames.iter().map(|key| &key["time"]), poses));
        keys.map_err(|fault| refuse(subject, &fault, file, entry.at(), "params", log))
    }

    fn checked<'a>(times: impl Iterator<Item = &'a Value>, poses: Poses) -> Result<Self, String> {
        let valid = |time: &Value| {
            time.number().filter(|time| (0.0..=limits::SECONDS * 1000.0).contains(time))
        };
        let times: Vec<f64> = times
            .map(valid)
            .collect::<Option<_>>()
            .ok_or("has a time that is no number from 0 on")?;
        match times.windows(2).find(|pair| pair[1] < pair[0]) {
            Some(pair) => Err(format!(
                "goes back in time, from {} to {} ms",
                decimal(pair[0], 3),
                decimal(pair[1], 3)
            )),
            None if times.is_empty() => Err("has no keys".to_owned()),
            None => Ok(Self { times, poses }),
        }
    }

    /// The content of an `.ani` file.
    pub(super) fn to_value(&self) -> Value {
        let transfs: Value = (0..self.times.len()).map(|key| self.key(key)).collect();
        table! { "times" => self.times.iter().copied().collect::<Value>(), "transfs" => transfs }
    }

    /// In milliseconds.
    pub(super) fn length(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    pub(super) fn key(&self, key: usize) -> DAffine3 {
        self.blend(key, key, 0.0)
    }

    /// The offset at `time` milliseconds. The first and last key hold outside them.
    pub(super) fn at(&self, time: f64) -> DAffine3 {
        let key = self.times.partition_point(|&key| key <= time).saturating_sub(1);
        match self.times.get(key + 1) {
            Some(next) if time > self.times[key] => {
                self.blend(key, key + 1, (time - self.times[key]) / (next - self.times[key]))
            }
            _ => self.key(key),
        }
    }

    /// The offset at `share` of the way from one key to another.
    fn blend(&self, from: usize, to: usize, share: f64) -> DAffine3 {
        match &self.poses {
            Poses::Matrices(keys) => blend(&keys[from], &keys[to], share),
            Poses::Angles(pivot, keys) => {
                let [degrees, slide] =
                    [0, 1].map(|part| keys[from][part].lerp(keys[to][part], share));
                guesses::keyframe(*pivot, degrees, slide)
            }
        }
    }

    /// Radians turned between a key and the next, as seen through the matrix `frame`.
    pub(super) fn turn_after(&self, key: usize, frame: DMat3) -> f64 {
        match &self.poses {
            Poses::Matrices(keys) => {
                turn_between(&(frame * keys[key].matrix3), &(frame * keys[key + 1].matrix3))
            }
            Poses::Angles(_, keys) => {
                (keys[key + 1][0] - keys[key][0]).abs().element_sum().to_radians()
            }
        }
    }

    /// Whether a turn between two keys shrinks the part on the way.
    pub(super) fn blends_matrices(&self) -> bool {
        matches!(self.poses, Poses::Matrices(_))
    }

    /// The same keys, each holding until the next.
    pub(super) fn stepped(&self) -> Self {
        let slots = 0..2 * self.times.len() - 1;
        let times = slots.clone().map(|slot| self.times[slot.div_ceil(2)]).collect();
        Self::new(times, slots.map(|slot| self.key(slot / 2)).collect())
    }

    /// As `forward = false` plays it.
    pub(super) fn reversed(&self) -> Self {
        // After a late start the first key holds, and so it must at the end of the reverse.
        let held = (self.times[0] > 0.0).then_some((0, 0.0));
        let order = || self.times.iter().copied().enumerate().rev().chain(held);
        let poses = match &self.poses {
            Poses::Matrices(keys) => Poses::Matrices(order().map(|(key, _)| keys[key]).collect()),
            Poses::Angles(pivot, keys) => {
                Poses::Angles(*pivot, order().map(|(key, _)| keys[key]).collect())
            }
        };
        Self {
            times: order().map(|(_, time)| ((self.length() - time) * 1e6).round() / 1e6).collect(),
            poses,
        }
    }
}

/// The farthest apart that two matrices put a point within `reach` of the origin; at most 1.8 times
/// overstated.
pub(super) fn gap(a: &DAffine3, b: &DAffine3, reach: f64) -> f64 {
    let squares: f64 =
        (a.matrix3 - b.matrix3).to_cols_array().iter().map(|number| number * number).sum();
    a.translation.distance(b.translation) + squares.sqrt() * reach
}

/// Radians from one orientation to another; 0 if either is scaled to nothing.
fn turn_between(a: &DMat3, b: &DMat3) -> f64 {
    let from = Transform::from_affine(&DAffine3::from_mat3(*a));
    let to = Transform::from_affine_near(&DAffine3::from_mat3(*b), &from);
    if a.determinant() * b.determinant() > 0.0 {
        angle_between(from.rotation, to.rotation)
    } else {
        0.0
    }
}

fn matrices<'a>(values: impl Iterator<Item = &'a Value>) -> Result<Poses, String> {
    let matrix = |(key, value): (usize, &Value)| {
        value
            .matrix()
            .ok_or_else(|| format!("has a matrix that is not 16 finite numbers in key {}", key + 1))
    };
    values.enumerate().map(matrix).collect::<Result<_, _>>().map(Poses::Matrices)
}

fn refuse(
    subject: &str,
    fault: &str,
    file: &Document,
    at: Option<usize>,
    key: &str,
    log: &mut Diagnostics,
) -> Refused {
    let problem =
        BAD_TRACK.with(format!("the animation {subject} {fault}")).at(file.locate(at, key));
    log.refuse(
        problem.help("give each key one time in milliseconds, in rising order, and one pose"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slides(times: &[f64]) -> Keys {
        Keys::new(
            times.to_vec(),
            (0..times.len()).map(|x| DAffine3::from_translation(DVec3::X * x as f64)).collect(),
        )
    }

    #[test]
    fn reversing_a_late_start_holds_at_the_end() {
        let keys = slides(&[200.0, 600.0, 1000.0]);
        let reversed = slides(&[200.0, 600.0, 1000.0]).reversed();
        assert_eq!(reversed.length(), 1000.0);
        assert!(
            [0.0, 100.0, 500.0, 900.0]
                .iter()
                .all(|time| reversed.at(*time) == keys.at(1000.0 - time))
        );
    }

    #[test]
    fn stepped_keys_hold() {
        let keys = slides(&[0.0, 10.0, 20.0]).stepped();
        assert_eq!(
            [9.9, 10.0, 19.9, 20.0].map(|time| keys.at(time).translation.x),
            [0.0, 1.0, 1.0, 2.0]
        );
    }
}
