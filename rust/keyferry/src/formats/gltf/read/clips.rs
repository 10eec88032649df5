//! Animations.

use gltf_json::animation::Interpolation as Stored;
use gltf_json::validation::Checked;

use super::{Data, Fault, each, item};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::gltf::extensions::{POINTER, node_pointer, property_at};
use crate::formats::gltf::schema::{Animation, Root, Sampler, Target};
use crate::scene::{Clip, Interpolation, NodeId, Property, Track};

pub(super) fn read(
    root: &Root,
    data: &Data<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<Clip>, Refused> {
    each("animation", &root.animations, log, |index, animation, _| {
        Ok(Clip {
            origin: Some(index),
            has_payload: animation.has_payload(),
            ..clip(animation, root, data)?
        })
    })
}

fn clip(animation: &Animation, root: &Root, data: &Data<'_>) -> Result<Clip, Fault> {
    let mut clip = Clip::new(
        animation.name.clone().unwrap_or_default(),
        Vec::with_capacity(animation.channels.len()),
    );
    for sampler in &animation.samplers {
        data.shape(sampler.output)?;
        let end = data.floats(sampler.input)?.last().copied().unwrap_or(0.0);
        clip.duration = clip.duration.max(end.into());
    }
    for (index, channel) in animation.channels.iter().enumerate() {
        let sampler = item("sampler", &animation.samplers, channel.sampler)?;
        match aim(&channel.target) {
            Aim::Node(node, property) => {
                item("node", &root.nodes, node.0)?;
                clip.tracks
                    .push(Track { origin: Some(index), ..track(node, property, sampler, data)? });
            }
            Aim::Other(pointer) => clip.other_channels.push(pointer),
            Aim::Nothing => {}
        }
    }
    Ok(clip)
}

/// What a channel drives.
enum Aim {
    Node(NodeId, Property),
    Other(String),
    Nothing,
}

fn aim(target: &Target) -> Aim {
    let pointer =
        target.extensions.as_ref().and_then(|extensions| extensions[POINTER]["pointer"].as_str());
    let place = pointer.map_or(target.node.map(|node| (node, target.path.as_str())), node_pointer);
    match (place.map(|(node, path)| (node, path, property_at(path))), pointer) {
        (Some((node, _, Some(property))), _) => Aim::Node(NodeId(node), property),
        (_, Some(pointer)) => Aim::Other(pointer.to_owned()),
        (Some((node, path, None)), None) => Aim::Other(format!("/nodes/{node}/{path}")),
        (None, None) => Aim::Nothing,
    }
}

fn track(
    node: NodeId,
    property: Property,
    sampler: &Sampler,
    data: &Data<'_>,
) -> Result<Track, Fault> {
    let interpolation = match sampler.interpolation {
        Checked::Valid(Stored::Step) => Interpolation::Step,
        Checked::Valid(Stored::Linear) if property == Property::Visibility => Interpolation::Step,
        Checked::Valid(Stored::Linear) => Interpolation::Linear,
        Checked::Valid(Stored::CubicSpline) => Interpolation::Cubic,
        Checked::Invalid => return Err("it has a sampler with an unknown interpolation".into()),
    };
    Ok(Track::new(
        node,
        property,
        interpolation,
        data.floats(sampler.input)?,
        data.floats(sampler.output)?,
    ))
}
