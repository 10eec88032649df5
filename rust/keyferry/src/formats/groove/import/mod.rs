//! Actors as nodes, and grooves as clips.
//!
//! The node named after an actor has that actor's space, and holds its mesh, its children and its
//! extras. Where one node cannot move as the actor does, helper nodes above it share the work
//! ([`nesting`]).

mod clips;
mod materials;
mod meshes;
mod nesting;
mod segments;

use glam::DVec3;

use self::materials::Materials;
use self::meshes::Meshes;
use self::nesting::Nesting;
use super::binary::{Actor, ActorId};
use super::bound::{BoundGrooves, Mover};
use super::check;
use super::extras::{EXTRAS, Lollipop, NodeExtras, Origin};
use super::load::Loaded;
use super::options::ReadOptions;
use super::pictures::Pictures;
use super::playback::Moment;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::name_of;
use crate::format::Context;
use crate::scene::{Node, NodeId, Scene, Transform};

/// The nodes of an actor that has a groove.
struct Grooved {
    nesting: Nesting,
    /// Outermost first.
    nodes: Vec<NodeId>,
}

pub(super) fn scene(
    loaded: Loaded,
    options: &ReadOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    let Loaded { file, assembly, companions, .. } = loaded;
    let act = companions.act().map(|act| name_of(&act.path).to_owned());
    let pictures = Pictures::find(&file, options.palette.as_deref(), cx, log)?;
    let bound = BoundGrooves::new(&assembly, file.grooves());
    log.extend(check::guesses(&file, &bound));
    let inputs = options.slot_values(log)?;
    let moment = Moment {
        time: options.pose_at,
        inputs: &inputs,
        exact: options.exact && options.pose_at.is_some(),
    };

    let mut scene = Scene::default();
    let materials = Materials::new(&assembly.materials, &pictures, file.game);
    let mut meshes = Meshes::new(&assembly, materials, options.unit);
    let mut grooved = Vec::new();
    let mut origins = Origin::of_all(&bound, &file);
    let mut nodes = vec![NodeId(0); assembly.actors.count()];
    for id in assembly.actors.in_file_order() {
        let (actor, parent) = (&assembly.actors[id], assembly.actors.parent(id));
        let mover = bound
            .mover(id)
            .cloned()
            .unwrap_or_else(|| Mover { rest: actor.matrix, ..Mover::default() });
        let nesting = Nesting::new(mover, options.unit);
        let mut poses = nesting.poses(moment);
        poses.extend(
            options
                .camera
                .and_then(|camera| facing(&bound, id, DVec3::from(camera) / options.unit, moment)),
        );
        let name =
            if actor.name.is_empty() { format!("actor {}", id.0) } else { actor.name.clone() };
        let nested = add_nested(&mut scene, &name, parent.map(|parent| nodes[parent.0]), &poses);
        let node = nested[nested.len() - 1];
        nodes[id.0] = node;

        let origin = Origin {
            file: act.clone().filter(|_| parent.is_none()),
            ..std::mem::take(&mut origins[id.0])
        };
        let groove = bound.mover(id).map(|mover| &mover.groove);
        scene[node].extras = EXTRAS.store(&NodeExtras {
            lollipop: groove.and_then(|groove| groove.lollipop).map(Lollipop::about),
            trigger: groove.map(|groove| groove.trigger),
            actor: Some(origin),
            ..NodeExtras::default()
        });
        scene[node].mesh = meshes.of(id, &mut scene);
        scene[node].visible = actor.style != Actor::HIDDEN;
        grooved.extend(groove.map(|_| Grooved { nesting, nodes: nested }));
    }
    meshes.report(log);
    scene.mend(log);
    scene.validate(log)?;
    if options.pose_at.is_none() {
        scene.clips = clips::bake(&scene, &grooved, &file, options, cx, log)?;
    }
    Ok(scene)
}

fn add_nested(
    scene: &mut Scene,
    name: &str,
    mut parent: Option<NodeId>,
    poses: &[Transform],
) -> Vec<NodeId> {
    let add = |(index, &rest): (usize, &Transform)| {
        let name = match index {
            _ if index + 1 == poses.len() => name.to_owned(),
            0 => format!("{name} pivot"),
            _ => format!("{name} shear {index}"),
        };
        *parent.insert(scene.add_node(Node { rest, ..Node::new(name, parent) }))
    };
    poses.iter().enumerate().map(add).collect()
}

/// The innermost pose of a lollipop.
fn facing(
    bound: &BoundGrooves<'_>,
    id: ActorId,
    camera: DVec3,
    moment: Moment<'_>,
) -> Option<Transform> {
    let groove = Some(&bound.mover(id)?.groove).filter(|groove| groove.lollipop.is_some())?;
    let facing = groove.facing(camera - bound.world(id, moment).translation);
    Some(Transform::from_affine(&glam::DAffine3::from_mat3(facing)))
}
