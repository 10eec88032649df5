//! The track's world, as far as an export or an import needs it.

use super::listing::Listing;
use crate::diagnostic::{Diagnostics, Severity};
use crate::format::Context;
use crate::formats::rvgl::binary;
use crate::formats::rvgl::binary::world::{Frame, World};
use crate::scene::body::Bounds;

/// `None` if the folder holds no world. Animations can do without one, so a damaged world is only
/// a warning.
pub(crate) fn read(cx: &Context<'_>, log: &mut Diagnostics) -> Option<World> {
    let mut problems = Diagnostics::default();
    let file = super::find_winner(cx, "", &format!("{}.w", super::name(cx)), &mut problems);
    let world = file.ok().flatten().map(|file| binary::read(&file, World::parse, &mut problems));
    log.extend(problems.into_iter().map(|problem| problem.severity(Severity::Warning)));
    world?.ok()
}

/// The box around the world's vertices, in the game's axes and units. `None` if there are none.
pub(crate) fn bounds(cx: &Context<'_>, log: &mut Diagnostics) -> Option<Bounds> {
    let world = read(cx, log)?;
    let vertices = world.meshes.iter().flat_map(|mesh| &mesh.vertices);
    let bounds = Bounds::of(vertices.map(|[position, _]| position.as_dvec3()));
    (bounds != Bounds::EMPTY).then_some(bounds)
}

/// For each of the track's worlds, the [`sum_of`] a texture animation if it has that. The reversed
/// race may have a world of its own. A track without any gives one `None`.
pub(crate) fn animation_sums(animation: u16, cx: &Context<'_>) -> Vec<Option<String>> {
    let files = Listing::new(cx).copies(&format!("{}.w", super::name(cx)), cx);
    let sum = |bytes: &[u8]| World::parse(bytes).ok()?.frames(animation).map(sum_of);
    if files.is_empty() { vec![None] } else { files.iter().map(|file| sum(&file.bytes)).collect() }
}

/// Tells a texture animation from another of the same number.
pub(crate) fn sum_of(frames: &[Frame]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    for frame in frames {
        hasher.update(&frame.page.to_le_bytes());
        frame.uvs.as_flattened().iter().for_each(|it| hasher.update(&it.to_le_bytes()));
    }
    format!("{:08x}", hasher.finalize())
}
