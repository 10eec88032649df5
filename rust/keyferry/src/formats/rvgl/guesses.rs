//! What the game does not document, with the value that is assumed. How it plays keyframes is in
//! [`playback`](super::playback).

use glam::DVec3;

use crate::scene::Easing;

/// By a keyframe's `Type`. The shapes are documented; the formulas are a guess.
pub(super) const EASINGS: [Easing; 5] = [
    Easing::Linear,
    Easing::QuadraticIn,
    Easing::QuadraticOut,
    Easing::Smoothstep,
    Easing::Overshoot,
];

/// The share of a step by which the game could differ from an easing, if it uses sines where we
/// guess polynomials.
pub(super) fn doubt(easing: Easing) -> f64 {
    match easing {
        Easing::Linear => 0.0,
        Easing::Smoothstep => 0.01,
        Easing::Overshoot => 0.1,
        _ => 0.056,
    }
}

/// Which of an object's four flags hold its start delay, its time-trial switch and its trigger id.
/// The editors that write the file agree on this; the manual lists them in another order. Zeros are
/// right either way.
pub(super) const DELAY_FLAG: usize = 1;
pub(super) const TIME_TRIAL_FLAG: usize = 2;
pub(super) const TRIGGER_FLAG: usize = 3;

/// The longest name in the official template; the game's own limit is unknown.
pub(super) const LONGEST_NAME: usize = 19;

/// Where the light that is baked into models comes from, in the game's axes. With
/// [`AMBIENT_LIGHT`] it makes tops, sides and undersides about as bright as in released worlds.
pub(super) const SUN_DIRECTION: DVec3 = DVec3::new(0.3, -1.0, 0.12);
/// The brightness of a face that stands edge-on to that light.
pub(super) const AMBIENT_LIGHT: f32 = 0.75;
