//! What Keyferry takes for true of the game, where neither its makers nor its files say so.

use glam::{DAffine3, DQuat, DVec3, EulerRot};

use super::playback::inverse;
use super::references::Game;
use crate::scene::Wrap;

/// The game blends the stored numbers of two keys one by one. Zero matrices serve as keys, and
/// published tracks never turn far between two, which only this rule explains.
pub(super) fn blend(from: &DAffine3, to: &DAffine3, share: f64) -> DAffine3 {
    let matrix = from.matrix3 + (to.matrix3 - from.matrix3) * share;
    DAffine3::from_mat3_translation(matrix, from.translation.lerp(to.translation, share))
}

/// A `KEYFRAME` turns about its pivot by Z, Y and X, as the game's helper `rotZYXTransl` does.
pub(super) fn keyframe(pivot: DVec3, degrees: DVec3, slide: DVec3) -> DAffine3 {
    let [z, y, x] = degrees.to_array().map(f64::to_radians);
    let turn = DQuat::from_euler(EulerRot::ZYX, z, y, x);
    DAffine3::from_rotation_translation(turn, pivot + slide - turn * pivot)
}

/// No file holds inverse bind matrices, so a skin must be bound as the model rests, with its
/// vertices in the frame of the node that holds it. Both arguments are rest poses in the model.
pub(super) fn inverse_bind(bone: &DAffine3, holder: &DAffine3) -> DAffine3 {
    inverse(bone).unwrap_or_default() * *holder
}

/// What a texture does beyond its edge where its material does not say. Transport Fever 3 is
/// reported to clamp. For 2 nothing is known, so its textures stay as glTF's are by default.
pub(super) fn default_wrap(game: Game) -> Wrap {
    if game == Game::Tf3 { Wrap::Clamp } else { Wrap::Repeat }
}
