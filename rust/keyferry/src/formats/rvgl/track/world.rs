//! The track's world, as far as an export or an import needs it.

use crate::diagnostic::{Diagnostics, Severity};
use crate::format::Context;
use crate::formats::rvgl::binary;
use crate::formats::rvgl::binary::world::World;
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
