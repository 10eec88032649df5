//! The track's world and its instances, as still nodes to see the animations among.

use std::collections::HashMap;

use super::models::Models;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File};
use crate::format::Context;
use crate::formats::rvgl::binary;
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::binary::world::{Instance, World};
use crate::formats::rvgl::codes::MISSING_MODEL;
use crate::formats::rvgl::extras::EXTRAS;
use crate::formats::rvgl::track;
use crate::formats::rvgl::track::listing::Listing;
use crate::limits;
use crate::scene::axes::Axes;
use crate::scene::{MeshId, Node, NodeId, Scene, Transform};

/// Adds one node for the world, with a child for each instance.
pub(super) fn add(
    scene: &mut Scene,
    models: &mut Models,
    axes: &Axes,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let name = track::name(cx);
    let Some(file) = track::find_winner(cx, "", &format!("{name}.w"), log)? else {
        let problem =
            MISSING_MODEL.with(format!("the folder has no {name}.w, so no world is shown"));
        log.push(problem.help("a track's world is named after its folder"));
        return Ok(());
    };
    let world = binary::read(&file, World::parse, log)?;
    let mesh = models.convert("World", &world.meshes, scene, cx, axes, log);
    let root = scene.add_node(scenery("World", None, mesh));

    let file = track::find_winner(cx, "", &format!("{name}.fin"), log)?;
    let instances = file.map(|file| binary::read(&file, Instance::parse_all, log)).transpose()?;
    let instances = instances.unwrap_or_default();
    limits::NODES.check(instances.len(), log)?;
    let listing = Listing::new(cx);
    let mut meshes: HashMap<String, Option<MeshId>> = HashMap::new();
    for instance in instances.iter().filter(|instance| !instance.is_hidden) {
        let name = instance.name.to_lowercase();
        if !meshes.contains_key(&name) {
            let file = model_file(&name, &listing, cx, log)?;
            let mesh = file.map(|file| binary::read(&file, Mesh::parse, log)).transpose()?;
            let mesh = mesh.and_then(|mesh| models.convert(&name, &[mesh], scene, cx, axes, log));
            meshes.insert(name.clone(), mesh);
        }
        if meshes[&name].is_some() {
            let rest = Transform::from_affine(&axes.matrix(&instance.world_from_model));
            scene.add_node(Node { rest, ..scenery(&name, Some(root), meshes[&name]) });
        }
    }
    Ok(())
}

fn scenery(name: &str, parent: Option<NodeId>, mesh: Option<MeshId>) -> Node {
    let extras = EXTRAS.store(&serde_json::json!({"world": true}));
    Node { mesh, extras, ..Node::new(name, parent) }
}

/// The `.prm` of this lower-case name, or else the first that begins so: an instance keeps only
/// eight characters.
fn model_file(
    name: &str,
    listing: &Listing,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Option<File>, Refused> {
    let exact = format!("{name}.prm");
    let names = listing.entries().map(|(_, name)| name);
    let alike = names.filter(|it| !name.is_empty() && it.starts_with(name) && it.ends_with(".prm"));
    let best = alike.min_by_key(|it| (*it != exact, it.clone())).unwrap_or(exact);
    let is_plain = files::name_of(&best) == best && files::join("", &best).is_some();
    let file = if is_plain { track::find_winner(cx, "", &best, log)? } else { None };
    if file.is_none() {
        let message = format!("the track has no mesh for the instance {name:?}, which is left out");
        log.push(MISSING_MODEL.with(message).help("copy its .prm into the track's folder"));
    }
    Ok(file)
}
