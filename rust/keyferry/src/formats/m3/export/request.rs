//! The same scene in terms that M3 has: no shear, no morph targets, no mesh that is a volume, and
//! one node that hides each mesh.

use glam::DQuat;

use super::FEATURES;
use super::shapes::{Volume, take_volumes};
use crate::diagnostic::Diagnostics;
use crate::export::losses::Carried;
use crate::scene::{
    Clip, Interpolation, Mesh, Node, NodeId, Primitive, Property, Scene, Track, Transform,
};

pub(super) struct Request {
    /// The source's nodes keep their ids.
    pub(super) scene: Scene,
    /// For each of the source's nodes, the node whose own visibility decides whether its mesh
    /// shows.
    pub(super) switches: Vec<Option<NodeId>>,
    pub(super) volumes: Vec<Volume>,
}

impl Request {
    /// For a whole model.
    pub(super) fn of_model(source: &Scene, log: &mut Diagnostics) -> Self {
        let mut scene = source.clone();
        let volumes = take_volumes(&mut scene);
        Carried { format: "M3", features: FEATURES }.report_losses(&scene, log);
        Self::new(&scene, volumes)
    }

    /// For clips alone, in the `format` that messages name.
    pub(super) fn of_clips(source: &Scene, format: &str, log: &mut Diagnostics) -> Self {
        let mut scene = source.clone();
        let volumes = take_volumes(&mut scene);
        Carried { format, features: FEATURES }.report_clip_losses(&scene, log);
        Self::new(&scene, volumes)
    }

    fn new(source: &Scene, volumes: Vec<Volume>) -> Self {
        let mut scene = source.clone();
        let mut moves = vec![false; source.nodes.len()];
        let mut hides: Vec<bool> = source.nodes.iter().map(|node| !node.visible).collect();
        for clip in &mut scene.clips {
            clip.tracks.retain(|track| track.property != Property::Weights);
            for track in &clip.tracks {
                let flags =
                    if track.property == Property::Visibility { &mut hides } else { &mut moves };
                flags[track.node.0] = true;
            }
        }
        let mut switches = Vec::new();
        for id in source.node_ids() {
            bake_morphs(&mut scene, id);
            if !moves[id.0] {
                split_shear(&mut scene, id);
            }
            let hiders = source[id]
                .mesh
                .iter()
                .flat_map(|_| source.lineage(id))
                .filter(|node| hides[node.0]);
            switches.push(match hiders.collect::<Vec<_>>()[..] {
                [] => None,
                [only] => Some(only),
                // The game is said to hide a bone along with its parent, but nothing depends on it.
                ref several => Some(add_switch(&mut scene, id, several)),
            });
        }
        Self { scene, switches, volumes }
    }
}

/// Gives a node a mesh of its own in the shape that its resting weights make.
fn bake_morphs(scene: &mut Scene, id: NodeId) {
    let Some(mesh) =
        scene[id].mesh.filter(|&mesh| scene[mesh].primitives.iter().any(|p| !p.morphs.is_empty()))
    else {
        return;
    };
    let weights = std::mem::take(&mut scene[id].weights);
    let baked = |primitive: &Primitive| primitive.morphed(&weights);
    let mesh = Mesh {
        name: scene[mesh].name.clone(),
        primitives: scene[mesh].primitives.iter().map(baked).collect(),
    };
    scene[id].mesh = Some(scene.add_mesh(mesh));
}

/// Two bones make any matrix.
fn split_shear(scene: &mut Scene, id: NodeId) {
    let Some(matrix) = scene[id].matrix.take() else { return };
    let (outer, inner) = Transform::from_sheared(&matrix, &(Transform::IDENTITY, DQuat::IDENTITY));
    let above = Node {
        rest: outer,
        ..Node::new(format!("Shear of {}", scene.label(id)), scene[id].parent)
    };
    scene[id].parent = Some(scene.add_node(above));
    scene[id].rest = Transform { rotation: inner, ..Transform::IDENTITY };
}

/// Adds a node that is visible whenever all of `hiders` are.
fn add_switch(scene: &mut Scene, mesh: NodeId, hiders: &[NodeId]) -> NodeId {
    let resting: Vec<bool> = hiders.iter().map(|&node| scene[node].visible).collect();
    let node = Node::new(format!("Visibility of {}", scene.label(mesh)), None);
    let switch = scene.add_node(Node { visible: !resting.contains(&false), ..node });
    for clip in &mut scene.clips {
        let track = all_visible(clip, hiders, &resting, switch);
        clip.tracks.extend(track);
    }
    switch
}

fn all_visible(clip: &Clip, hiders: &[NodeId], resting: &[bool], switch: NodeId) -> Option<Track> {
    let tracks: Vec<Option<&Track>> =
        hiders.iter().map(|&node| clip.track(node, Property::Visibility)).collect();
    let mut times: Vec<f32> =
        tracks.iter().flatten().flat_map(|track| track.times.iter().copied()).collect();
    times.sort_by(f32::total_cmp);
    times.dedup();
    let shows = |time: f32, track: Option<&Track>, resting: bool| {
        let mut value = [f64::from(resting)];
        track.inspect(|track| track.sample(time.into(), &mut value));
        value[0] != 0.0
    };
    let all = |&time: &f32| {
        f32::from(tracks.iter().zip(resting).all(|(&track, &resting)| shows(time, track, resting)))
    };
    let values: Vec<f32> = times.iter().map(all).collect();
    (!times.is_empty())
        .then(|| Track::new(switch, Property::Visibility, Interpolation::Step, times, values))
}
