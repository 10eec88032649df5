//! What a document holds beyond its scene that key reduction must respect: cameras, lights, morphs
//! of anything but positions, and channels that drive a single morph weight.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::{Data, clips};
use crate::diagnostic::Diagnostics;
use crate::formats::gltf::Original;
use crate::formats::gltf::extensions::LIGHTS;
use crate::formats::gltf::schema::{self, Root, index};
use crate::reduce::{Details, largest};
use crate::scene::{MeshId, Scene, Track};

/// A camera may miss by one of this many rows of pixels.
const ROWS: f64 = 1080.0;
/// The vertical field of view, in radians, that is assumed of a viewer who watches a light.
const USUAL_VIEW: f64 = 0.7;
/// No zoom counts as narrower than this.
const NARROWEST_VIEW: f64 = 0.001;
/// Steps that can just be seen in 1 of a colour or a normal.
const SHADES: f64 = 255.0;
/// The same for a texture coordinate: the texels of a large picture.
const TEXELS: f64 = 2048.0;

/// The members that [`Root`] leaves out or reads only in part.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Rest {
    cameras: Value,
    meshes: Vec<Value>,
    extensions: Value,
}

/// Only a write with a tolerance needs these, and few files have any, so the document is parsed
/// again for them.
pub(in crate::formats::gltf) fn details(scene: &Scene, original: &Original) -> Details {
    let mut primitives = original.scene.meshes.iter().flat_map(|mesh| &mesh.primitives);
    let may_have_any = original.scene.nodes.iter().any(|node| node.has_payload)
        || primitives.any(|primitive| !primitive.morphs.is_empty());
    let parse = || {
        let root = schema::parse(&original.json, "", &mut Diagnostics::default()).ok()?;
        Some((root, serde_json::from_slice::<Rest>(&original.json).unwrap_or_default()))
    };
    let Some((root, rest)) = may_have_any.then(parse).flatten() else { return Details::default() };
    let data = Data::new(&root, &original.buffers);
    let pointers = pointers(&root, &data);

    let mut details = Details::default();
    for (mesh, json) in rest.meshes.iter().enumerate() {
        details.shading.insert(MeshId(mesh), shading(json, &data));
    }
    for id in scene.node_ids() {
        let Some(origin) = scene[id].origin.filter(|&it| it < root.nodes.len()) else { continue };
        let node = &root.nodes[origin];
        let views = [camera_view(node, &rest, &pointers), light_view(node, &rest)];
        let view = views.into_iter().flatten().reduce(f64::min);
        details.aims.extend(view.map(|view| (id, view.max(NARROWEST_VIEW) / ROWS)));
        if let Some(mesh) = node.mesh {
            let owners = [format!("/nodes/{origin}/weights"), format!("/meshes/{mesh}/weights")];
            let targets = original.scene.meshes[mesh].primitives.iter().map(|it| it.morphs.len());
            let weights = weights(&owners, targets.max().unwrap_or(0), &pointers);
            details.weights.extend((!weights.is_empty()).then_some((id, weights)));
        }
    }
    details
}

/// The keys of all channels that drive something through a pointer.
type Pointers<'a> = BTreeMap<&'a str, Vec<Track>>;

fn pointers<'a>(root: &'a Root, data: &Data<'_>) -> Pointers<'a> {
    let mut pointers = Pointers::new();
    for animation in &root.animations {
        for channel in &animation.channels {
            let Some(pointer) = channel.target.pointer() else { continue };
            let keys = clips::any_keys(&animation.samplers[channel.sampler], data);
            pointers.entry(pointer).or_default().extend(keys);
        }
    }
    pointers
}

/// The narrowest that a node's camera ever sees, in radians.
fn camera_view(node: &schema::Node, rest: &Rest, pointers: &Pointers<'_>) -> Option<f64> {
    let camera = node.camera?;
    let at_rest = rest.cameras[camera]["perspective"]["yfov"].as_f64().unwrap_or(USUAL_VIEW);
    let zooms = pointers.get(&*format!("/cameras/{camera}/perspective/yfov")).into_iter().flatten();
    let views = zooms.flat_map(|zoom| (0..zoom.times.len()).map(|key| f64::from(zoom.key(key)[0])));
    // A wide view has its finest pixels at the edges, and they are no coarser than usual ones.
    Some(views.fold(at_rest.min(USUAL_VIEW), f64::min))
}

/// A point light shines every way, so it has no aim to keep.
fn light_view(node: &schema::Node, rest: &Rest) -> Option<f64> {
    let light = index(&node.extensions.get(LIGHTS)?["light"])?;
    (rest.extensions[LIGHTS]["lights"][light]["type"] != "point").then_some(USUAL_VIEW)
}

/// The size that pointers to the lists of weights `owners`, or into them, give each of `targets`.
/// Empty if there are none.
fn weights(owners: &[String], targets: usize, pointers: &Pointers<'_>) -> Vec<f64> {
    let mut weights: HashMap<usize, f64> = HashMap::new();
    for owner in owners {
        let below = pointers.range(owner.as_str()..);
        for (place, tracks) in
            below.map_while(|(it, tracks)| Some((it.strip_prefix(owner)?, tracks)))
        {
            let first = place.strip_prefix('/').and_then(|it| it.parse().ok()).unwrap_or(0);
            for track in tracks {
                for (target, size) in (first..targets).zip(largest(track)) {
                    let weight = weights.entry(target).or_default();
                    *weight = weight.max(size);
                }
            }
        }
    }
    let count = if weights.is_empty() { 0 } else { targets };
    (0..count).map(|target| weights.get(&target).copied().unwrap_or(0.0)).collect()
}

/// See [`Details::shading`].
fn shading(mesh: &Value, data: &Data<'_>) -> Vec<f64> {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let mut steps: Vec<f64> = Vec::new();
    for (target, json) in
        items(&mesh["primitives"]).flat_map(|it| items(&it["targets"]).enumerate())
    {
        steps.resize(steps.len().max(target + 1), 0.0);
        for (name, accessor) in json.as_object().into_iter().flatten() {
            let per_unit = match name.as_str() {
                "POSITION" => continue,
                name if name.starts_with("TEXCOORD_") => TEXELS,
                _ => SHADES,
            };
            // Offsets that cannot be read count as the full range.
            let offsets = index(accessor).and_then(|accessor| data.floats(accessor).ok());
            let size =
                offsets.map_or(1.0, |all| all.iter().fold(0.0, |most, it| it.abs().max(most)));
            steps[target] = steps[target].max(f64::from(size) * per_unit);
        }
    }
    steps
}
