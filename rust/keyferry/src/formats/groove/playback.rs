//! How the games play one groove. Matrices are glam's, whose columns are the games' rows.

use std::f64::consts::TAU;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::definition::{Action, Course, Drive, Groove, Path, Shape};

/// A flash is still high at exactly half its cycle. On a smooth clock it drops this much later, in
/// seconds, which leaves room for a key between the two.
pub(super) const FLASH_LAG: f64 = 0.0002;

/// Everything outside a groove that it depends on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment<'a> {
    /// On the game's clock, in seconds. `None` holds every timed wave at 0.
    pub(super) time: Option<f64>,
    /// Slots and their values; all others are 0.
    pub(super) inputs: &'a [(i32, f64)],
    /// As in the game: whole milliseconds, 16-bit angles, and turns by whole degrees.
    pub(super) exact: bool,
}

impl Shape {
    /// The wave of amplitude 1 at a `rate` other than 0. A negative rate runs the phase from 0 to
    /// -1, which breaks the linear and the flash wave, as it does in the games.
    pub(super) fn at(self, rate: f64, time: f64) -> f64 {
        self.wave(rate, Moment::at(time))
    }

    fn wave(self, rate: f64, moment: Moment<'_>) -> f64 {
        let phase = moment.phase(rate);
        let half = 0.5 + if moment.exact { 0.0 } else { FLASH_LAG * rate };
        match self {
            Self::Continuous => phase,
            Self::Linear if phase < 0.5 => 4.0 * phase - 1.0,
            Self::Linear => 3.0 - 4.0 * phase,
            Self::Harmonic => moment.radians(phase).sin(),
            Self::Flash if rate < 0.0 || phase > half => -1.0,
            Self::Flash => 1.0,
        }
    }
}

impl Moment<'_> {
    /// A time on the smooth clock, with every slot at 0.
    pub(super) fn at(time: f64) -> Self {
        Self { time: Some(time), ..Self::default() }
    }

    fn phase(&self, rate: f64) -> f64 {
        let time = self.time.unwrap_or(0.0);
        let cycles = rate * if self.exact { (time * 1000.0 + 1e-6).floor() / 1000.0 } else { time };
        // Rounding must not leave a whole number of cycles just short of its jump.
        cycles - (cycles * (1.0 + 1e-14)).trunc()
    }

    fn radians(&self, turns: f64) -> f64 {
        TAU * if self.exact { sixteen_bits(turns) } else { turns }
    }

    fn input(&self, slot: i32) -> f64 {
        self.inputs.iter().find(|input| input.0 == slot && slot >= 0).map_or(0.0, |input| input.1)
    }

    /// The value of a parameter.
    pub(super) fn value(&self, drive: &Drive, amplitude: f64) -> f64 {
        match *drive {
            Drive::Timed(..) if self.time.is_none() => 0.0,
            // A guess: the games divide by this rate, and then compare with what comes of it.
            Drive::Timed(Shape::Flash, 0.0) => amplitude,
            Drive::Timed(_, 0.0) | Drive::TextureBits(_) => 0.0,
            Drive::Timed(shape, rate) => amplitude * shape.wave(rate, *self),
            Drive::Controlled(slot) => amplitude * self.input(slot),
            Drive::Absolute(slot) => self.input(slot),
        }
    }
}

/// An angle in turns, cut to the engine's 16 bits and wrapped into one turn.
fn sixteen_bits(turns: f64) -> f64 {
    (turns * 65536.0 * (1.0 + 1e-12)).trunc().rem_euclid(65536.0) / 65536.0
}

/// The only axis along which a straight path moves: each axis of the distance undoes those before
/// it.
pub(super) fn straight_axis(distance: DVec3) -> Option<usize> {
    (0..3).rfind(|&axis| distance[axis] != 0.0)
}

/// Where on a circle about `axis` an actor is at the start, and a quarter of a cycle later.
pub(super) fn circle_arms(axis: usize) -> [DVec3; 2] {
    [[DVec3::Z, DVec3::Y], [DVec3::X, DVec3::Z], [DVec3::Y, DVec3::X]][axis]
}

/// The coordinate in proportion to which a throb or shear slants the other two.
pub(super) fn slant_axis(percent: DVec3) -> usize {
    (0..2).find(|&axis| percent[axis] == 0.0).unwrap_or(2)
}

impl Path {
    /// The point it moves about, for an actor whose translation at load is `home`.
    pub(super) fn middle(&self, home: DVec3) -> DVec3 {
        match self.course {
            Course::Straight { distance }
                if self.centre == DVec3::ZERO || distance == DVec3::ZERO =>
            {
                home
            }
            // The games' test for "no centre given" reads the wrong fields.
            Course::Circular { .. } if self.centre.z == 0.0 => self.centre.with_z(home.x),
            _ => self.centre,
        }
    }

    fn offset(&self, moment: Moment<'_>) -> DVec3 {
        match self.course {
            Course::Straight { distance } => straight_axis(distance).map_or(DVec3::ZERO, |axis| {
                DVec3::AXES[axis] * moment.value(&self.drive, distance[axis])
            }),
            Course::Circular { radius, axis } => {
                // A slot is taken for the period, in milliseconds.
                let rate = match (&self.drive, self.drive.slot()) {
                    (Drive::Timed(_, rate), _) => *rate,
                    (_, slot) => slot.map_or(0.0, |slot| 1000.0 / moment.input(slot)),
                };
                let moves = rate != 0.0 && rate.is_finite() && moment.time.is_some();
                axis.filter(|_| moves).map(circle_arms).map_or(DVec3::ZERO, |[start, quarter]| {
                    let (sin, cos) = moment.radians(moment.phase(rate)).sin_cos();
                    (start * cos + quarter * sin) * radius
                })
            }
        }
    }
}

/// What an animation does at one moment: scale, then slant, then turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Deformation {
    pub(super) turn: DQuat,
    /// How far a point moves for each unit of its coordinate `slant_axis`; 0 along that axis.
    pub(super) slant: DVec3,
    pub(super) slant_axis: usize,
    pub(super) scale: DVec3,
}

impl Deformation {
    pub(super) const NONE: Self =
        Self { turn: DQuat::IDENTITY, slant: DVec3::ZERO, slant_axis: 0, scale: DVec3::ONE };

    /// A throb or shear by `amounts`, on a model of `size`. The games run on from their throb into
    /// their shear.
    pub(super) fn warp(throb: bool, slant_axis: usize, amounts: DVec3, size: DVec3) -> Self {
        // A guess: the games divide by a size of 0, and crash without a model.
        let slant = |axis| {
            if axis == slant_axis || size[axis] == 0.0 { 0.0 } else { amounts[axis] / size[axis] }
        };
        let scale = if throb { DVec3::ONE + amounts } else { DVec3::ONE };
        Self { slant: [0, 1, 2].map(slant).into(), slant_axis, scale, ..Self::NONE }
    }

    pub(super) fn matrix(&self) -> DMat3 {
        let mut shear = DMat3::IDENTITY;
        *shear.col_mut(self.slant_axis) += self.slant;
        DMat3::from_quat(self.turn) * shear * DMat3::from_diagonal(self.scale)
    }
}

impl Action {
    pub(super) fn deformation(&self, size: DVec3, moment: Moment<'_>) -> Deformation {
        match self {
            Self::Turn { axis: None, .. } => Deformation::NONE,
            Self::Turn { drive, axis: Some(axis), degrees } => {
                let smooth = moment.value(drive, degrees.unwrap_or(360.0));
                let played = if moment.exact {
                    (sixteen_bits(smooth / 360.0) * 360.0).floor()
                } else {
                    smooth
                };
                Deformation {
                    turn: DQuat::from_axis_angle(DVec3::AXES[*axis], played.to_radians()),
                    ..Deformation::NONE
                }
            }
            Self::Warp { throb, drives, percent } => {
                let amounts =
                    [0, 1, 2].map(|axis| moment.value(&drives[axis], percent[axis] / 100.0));
                Deformation::warp(*throb, slant_axis(*percent), amounts.into(), size)
            }
        }
    }
}

impl Groove {
    /// The point of the actor's own space that its animation leaves in place.
    pub(super) fn pivot(&self) -> DVec3 {
        self.animation.as_ref().map_or(DVec3::ZERO, |animation| animation.centre)
    }

    /// Where the path puts an actor whose translation at load is `home`.
    pub(super) fn position(&self, home: DVec3, moment: Moment<'_>) -> DVec3 {
        self.path.as_ref().map_or(home, |path| path.middle(home) + path.offset(moment))
    }

    /// The matrix of an actor that was loaded at `rest` and whose own model measures `size`, before
    /// any lollipop.
    pub(super) fn play(&self, rest: &DAffine3, size: DVec3, moment: Moment<'_>) -> DAffine3 {
        let linear = match self.action() {
            Some(action) => action.deformation(size, moment).matrix(),
            None if self.discards_rest() => DMat3::IDENTITY,
            None => rest.matrix3,
        };
        let position = self.position(rest.translation, moment);
        DAffine3::from_mat3_translation(linear, position + self.pivot() - linear * self.pivot())
    }

    /// What a lollipop does to the model ahead of the animation, with the camera at `to_camera`
    /// from the actor.
    pub(super) fn facing(&self, to_camera: DVec3) -> DMat3 {
        let frame = |axis: usize| {
            let fixed = DVec3::AXES[axis];
            let across = to_camera.cross(fixed).try_normalize()?;
            let mut rows = vec![across, fixed.cross(across)];
            rows.insert(axis, fixed);
            Some(DMat3::from_cols(rows[0], rows[1], rows[2]).transpose())
        };
        self.lollipop.and_then(frame).unwrap_or(DMat3::IDENTITY)
    }

    /// The one groove that plays like this one followed by `later` on the same actor.
    pub(super) fn then(mut self, later: Self) -> Self {
        if later.discards_rest() {
            return later;
        }
        if later.path.is_some() {
            // A path sets the whole translation, and so undoes the earlier animation's pivot.
            self.animation.iter_mut().for_each(|animation| animation.centre = DVec3::ZERO);
            self.path = later.path;
        }
        self
    }

    /// The parameters that move the actor, in no particular order.
    pub(super) fn parameters(&self) -> Vec<Parameter<'_>> {
        let of_path = self.path.iter().filter_map(|path| {
            let (effect, amplitude) = match path.course {
                Course::Straight { distance } => {
                    straight_axis(distance).map(|it| (Effect::Slide(it), distance[it]))?
                }
                Course::Circular { radius, axis } => axis.map(|_| (Effect::Circle, radius))?,
            };
            Some(Parameter { drive: &path.drive, effect, amplitude })
        });
        let of_action = self.action().into_iter().flat_map(|action| match action {
            Action::Turn { drive, axis, degrees } => {
                let turn = |axis| Parameter {
                    drive,
                    effect: Effect::Turn(axis),
                    amplitude: degrees.unwrap_or(360.0),
                };
                axis.map(turn).into_iter().collect()
            }
            Action::Warp { throb, drives, percent } => (0..3)
                .filter(|&axis| *throb || axis != slant_axis(*percent))
                .map(|it| Parameter {
                    drive: &drives[it],
                    effect: Effect::Warp(it),
                    amplitude: percent[it] / 100.0,
                })
                .collect::<Vec<_>>(),
        });
        let moves = |parameter: &Parameter<'_>| match *parameter.drive {
            Drive::Absolute(slot) => slot >= 0,
            Drive::Controlled(slot) => slot >= 0 && parameter.amplitude != 0.0,
            Drive::Timed(shape, rate) => {
                parameter.amplitude != 0.0 && (rate != 0.0 || shape == Shape::Flash)
            }
            Drive::TextureBits(_) => false,
        };
        of_path.chain(of_action).filter(moves).collect()
    }
}

/// One thing that a groove varies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parameter<'a> {
    pub(super) drive: &'a Drive,
    pub(super) effect: Effect,
    /// In units, in degrees, or as a fraction.
    pub(super) amplitude: f64,
}

/// What a parameter does, and along or about which axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Slide(usize),
    Circle,
    Turn(usize),
    Warp(usize),
}

impl Parameter<'_> {
    /// The wave and its rate, if it changes with time. A circle ignores its mode.
    pub(super) fn wave(&self) -> Option<(Shape, f64)> {
        match *self.drive {
            Drive::Timed(_, 0.0) => None,
            Drive::Timed(_, rate) if self.effect == Effect::Circle => Some((Shape::Harmonic, rate)),
            Drive::Timed(shape, rate) => {
                Some((shape, rate)).filter(|_| shape != Shape::Flash || rate > 0.0)
            }
            _ => None,
        }
    }

    /// Whether its wave leaps visibly; a leap by whole turns does not show.
    pub(super) fn jumps(&self) -> bool {
        let leap = match self.wave() {
            Some((Shape::Continuous, _)) => 1.0,
            Some((Shape::Flash, _)) => 2.0,
            Some((Shape::Linear, rate)) if rate < 0.0 => 4.0,
            _ => return false,
        };
        !matches!(self.effect, Effect::Turn(_)) || (leap * self.amplitude) % 360.0 != 0.0
    }
}
