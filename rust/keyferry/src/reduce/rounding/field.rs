//! An estimate of the error of every part of a limb at every time, which tracks add to one by one.
//!
//! It is first order, so the effects of tracks simply add up, and one can be tried with other
//! values without playing the limb again.

use std::ops::Range;

use glam::{Affine3A, Mat3A, Quat, Vec3, Vec3A, Vec4};

use crate::reduce::POSE;
use crate::reduce::curve::Curves;
use crate::reduce::limb::Limb;
use crate::scene::Property;

/// The ball of one part at one time, in the world's axes and in metres.
#[derive(Clone, Copy, Default)]
struct Spot {
    centre: Vec3A,
    /// How far the centre has strayed.
    shift: Vec3A,
    /// How far the part has turned astray, as a rotation vector.
    turn: Vec3A,
    radius: f32,
    /// Error of no known direction.
    loose: f32,
    limit: f32,
}

impl Spot {
    fn error(&self) -> f32 {
        self.shift.length() + self.turn.length() * self.radius + self.loose
    }

    /// Whether the error is within the limit, with one root less.
    #[inline]
    fn fits(&self) -> bool {
        let left = self.limit - self.loose - self.turn.length() * self.radius;
        self.shift.length_squared() <= left * left.abs()
    }
}

/// Where the tracks of one part act at one time.
#[derive(Clone, Copy, Default)]
struct Joint {
    /// The linear part of its parent's world matrix.
    parent: Mat3A,
    origin: Vec3,
    /// What undoes the scale of `parent`. A turn keeps its size, and changes its sense in a mirror.
    for_turns: f32,
}

/// What a change of one track's error does in the world.
#[derive(Clone, Copy, Default)]
struct Effect {
    origin: Vec3A,
    shift: Vec3A,
    turn: Vec3A,
    /// For each metre from the origin.
    loose: f32,
}

impl Effect {
    #[inline]
    fn on(&self, spot: &Spot) -> Spot {
        let arm = spot.centre - self.origin;
        let loose = if self.loose == 0.0 { 0.0 } else { self.loose * (arm.length() + spot.radius) };
        Spot {
            shift: spot.shift + self.shift + self.turn.cross(arm),
            turn: spot.turn + self.turn,
            loose: spot.loose + loose,
            ..*spot
        }
    }
}

/// The error of one track in its own terms: a shift or a rotation vector in the parent's space, or
/// for a scale its largest relative change in `x`.
#[inline]
pub(super) fn local_error(property: Property, wanted: Vec4, played: Vec4) -> Vec3A {
    match property {
        Property::Translation => Vec3A::from_vec4(played - wanted),
        Property::Rotation => {
            let between = Vec4::from(Quat::from_vec4(played) * Quat::from_vec4(wanted).conjugate());
            Vec3A::from_vec4(between) * 2.0_f32.copysign(between.w)
        }
        _ => {
            let size = wanted.abs().max(Vec4::splat(1e-20));
            Vec3A::X * ((played - wanted).abs() / size).max_element()
        }
    }
}

pub(super) struct Field {
    /// Time by time, then part by part.
    spots: Vec<Spot>,
    joints: Vec<Joint>,
    /// For each part, itself and all below it.
    families: Vec<Range<usize>>,
}

impl Field {
    /// Without any error yet. `room` is the share of each part's limit to use at each time.
    pub(super) fn new(limb: &Limb, source: &Curves<'_>, times: &[f64], room: &[f32]) -> Self {
        let count = limb.parts.len();
        let mut spots = vec![Spot::default(); count * times.len()];
        let mut joints = vec![Joint::default(); spots.len()];
        let base = Affine3A::from_mat3(limb.base.as_mat3());
        let mut chain = vec![vec![base; times.len()]; limb.height() + 1];
        let mut pose = [(); 3].map(|()| vec![Vec4::ZERO; times.len()]);
        for (index, part) in limb.parts.iter().enumerate() {
            for (values, property) in pose.iter_mut().zip(POSE) {
                let curve = source.curve(part.node, property);
                curve.sample(times, &mut |time, value| values[time] = value.as_vec4());
            }
            let centre = part.ball.centre.as_vec3a();
            for (time, room) in room.iter().enumerate() {
                let [translation, rotation, scale] = pose.each_ref().map(|values| values[time]);
                let parent = chain[part.depth][time];
                let (scale, rotation) = (scale.truncate(), Quat::from_vec4(rotation));
                let local = Affine3A::from_scale_rotation_translation(
                    scale,
                    rotation,
                    translation.truncate(),
                );
                let world = parent * local;
                chain[part.depth + 1][time] = world;
                let place = time * count + index;
                let for_turns = largest_scale(&parent.matrix3).max(1e-20).recip();
                joints[place] = Joint {
                    parent: parent.matrix3,
                    origin: world.translation.into(),
                    for_turns: for_turns.copysign(parent.matrix3.determinant()),
                };
                spots[place] = Spot {
                    centre: world.transform_point3a(centre),
                    radius: part.ball.radius as f32 * largest_scale(&world.matrix3),
                    limit: part.limit() as f32 * room,
                    ..Spot::default()
                };
            }
        }
        Self { spots, joints, families: families(limb) }
    }

    fn places(&self, part: usize, time: usize) -> Range<usize> {
        let (family, start) = (&self.families[part], time * self.families.len());
        start + family.start..start + family.end
    }

    #[inline]
    fn effect(&self, part: usize, time: usize, property: Property, change: Vec3A) -> Effect {
        let Joint { parent, origin, for_turns } = self.joints[time * self.families.len() + part];
        let still = Effect { origin: origin.into(), ..Effect::default() };
        match property {
            Property::Translation => Effect { shift: parent * change, ..still },
            Property::Rotation => Effect { turn: parent * change * for_turns, ..still },
            _ => Effect { loose: change.x, ..still },
        }
    }

    /// Whether the [`local_error`] of a track may change by this much at one time.
    #[inline]
    pub(super) fn allows(
        &self,
        part: usize,
        time: usize,
        property: Property,
        change: Vec3A,
    ) -> bool {
        let effect = self.effect(part, time, property, change);
        // The ends of the chains come last, and are the likeliest to object.
        self.spots[self.places(part, time)].iter().rev().all(|spot| {
            let changed = effect.on(spot);
            changed.fits() || changed.error() <= spot.error()
        })
    }

    #[inline]
    pub(super) fn add(&mut self, part: usize, time: usize, property: Property, change: Vec3A) {
        let (effect, places) = (self.effect(part, time, property, change), self.places(part, time));
        self.spots[places].iter_mut().for_each(|spot| *spot = effect.on(spot));
    }

    /// The share of its limit that a [`local_error`] of 1 in a track takes of some part, at the
    /// worst of a few times.
    pub(super) fn lever(&self, part: usize, property: Property) -> f32 {
        let times = self.spots.len() / self.families.len();
        let mut lever = 0.0_f32;
        for time in (0..times).step_by(times.div_ceil(8)) {
            let Joint { parent, origin, .. } = self.joints[time * self.families.len() + part];
            for spot in &self.spots[self.places(part, time)] {
                let metres = match property {
                    Property::Translation => largest_scale(&parent),
                    _ => spot.centre.distance(origin.into()) + spot.radius,
                };
                lever = lever.max(metres / spot.limit);
            }
        }
        lever
    }

    /// How many parts a part carries, itself included.
    pub(super) fn family_size(&self, part: usize) -> usize {
        self.families[part].len()
    }
}

#[inline]
fn largest_scale(matrix: &Mat3A) -> f32 {
    let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(Vec3A::length_squared);
    x.max(y).max(z).sqrt()
}

pub(super) fn families(limb: &Limb) -> Vec<Range<usize>> {
    let mut families: Vec<Range<usize>> =
        (0..limb.parts.len()).map(|part| part..part + 1).collect();
    for (part, parent) in limb.links().into_iter().rev() {
        families[parent].end = families[parent].end.max(families[part].end);
    }
    families
}
