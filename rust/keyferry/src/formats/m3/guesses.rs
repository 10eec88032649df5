//! What is assumed about the game. M3 has no official description, and nothing here was tried in
//! it.
//!
//! Two more assumptions have no code of their own: a channel that an .m3a leaves alone keeps the
//! model's default, and an .m3a's bones, not the model's, say whether its tracks are stepped.

use std::cmp::Reverse;

use super::model::TrackSet;

/// The most that any real region uses.
pub(super) const BONES_PER_REGION: usize = 63;
/// The most that other exporters allow in a model.
pub(super) const VERTICES: usize = 65_536;

/// Radians between two rotation keys. Other players blend them at a steady pace, as glTF does;
/// should the game blend in a straight line instead, steps this small keep it within 0.04°.
pub(super) const LARGEST_TURN: f64 = std::f64::consts::FRAC_PI_6;

/// Real global loops (`GLstand`) carry this flag, and one concurrent track set of
/// [`GLOBAL_LOOP_PRIORITY`].
pub(super) const GLOBAL_LOOP_FLAG: i32 = 4;
pub(super) const GLOBAL_LOOP_PRIORITY: u16 = 12;

pub(super) fn is_global_loop(clip_name: &str) -> bool {
    crate::tokens::Name::parse(clip_name).is_global_loop()
}

/// The order in which the track sets of a clip claim an id: by priority, then as listed.
pub(super) fn precedence(sets: &[TrackSet]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sets.len()).collect();
    order.sort_by_key(|&set| Reverse(sets[set].priority));
    order
}
