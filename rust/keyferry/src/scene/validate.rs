//! The one check between a reader and everything that trusts a scene.

use std::collections::HashSet;

use super::{Alpha, Clip, Interpolation, Material, NodeId, Primitive, Property, Scene, Track};
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::limits;

codes! {
    /// The input contradicts itself: an index points at nothing, a node is its own ancestor, arrays
    /// that belong together differ in length, or a number is not finite. The message names the
    /// place. Export the model again from the program that made it.
    INVALID_SCENE = Error "invalid-scene";
}

impl Scene {
    /// Checks indices, lengths, cycles and numbers, and reports every fault.
    pub fn validate(&self, log: &mut Diagnostics) -> Result<(), Refused> {
        limits::NODES.check(self.nodes.len(), log)?;
        limits::CLIPS.check(self.clips.len(), log)?;
        let mut faults = Vec::new();
        let mut check = |subject: &dyn Fn() -> String, verdict: Result<(), String>| {
            faults.extend(
                verdict.err().map(|cause| INVALID_SCENE.with(format!("{} {cause}", subject()))),
            );
        };
        for id in self.node_ids() {
            check(&|| format!("node {:?}", self.label(id)), self.check_node(id));
        }
        for (index, mesh) in self.meshes.iter().enumerate() {
            for primitive in &mesh.primitives {
                check(&|| format!("mesh {index} {:?}", mesh.name), self.check_primitive(primitive));
            }
        }
        for (index, material) in self.materials.iter().enumerate() {
            check(
                &|| format!("material {index} {:?}", material.name),
                self.check_material(material),
            );
        }
        for (index, skin) in self.skins.iter().enumerate() {
            let subject = || format!("skin {index}");
            check(
                &subject,
                in_range("joint", skin.joints.iter().map(|joint| joint.0), self.nodes.len()),
            );
            let binds = skin.inverse_binds.len() == skin.joints.len()
                && skin.inverse_binds.iter().all(|m| m.is_finite());
            check(
                &subject,
                require(binds, || "needs one finite inverse bind matrix for each joint".into()),
            );
        }
        for clip in &self.clips {
            check(&|| format!("clip {:?}", clip.name), self.check_clip(clip));
        }
        if faults.is_empty() {
            let placed: HashSet<NodeId> = self.parents_first().into_iter().collect();
            let stray = self.node_ids().find(|id| !placed.contains(id));
            faults.extend(stray.map(|id| {
                INVALID_SCENE.with(format!("the parents of node {:?} form a cycle", self.label(id)))
            }));
        }
        log.refuse_all(faults)?;
        let mut depths = vec![0; self.nodes.len()];
        for id in self.parents_first() {
            depths[id.0] = self[id].parent.map_or(1, |parent| depths[parent.0] + 1);
        }
        limits::DEPTH.check(depths.into_iter().max().unwrap_or(0), log)
    }

    fn check_node(&self, id: NodeId) -> Result<(), String> {
        let node = &self[id];
        in_range("parent", node.parent.map(|id| id.0), self.nodes.len())?;
        in_range("mesh", node.mesh.map(|id| id.0), self.meshes.len())?;
        in_range("skin", node.skin.map(|id| id.0), self.skins.len())?;
        let finite = node.rest.to_affine().is_finite()
            && node.matrix.is_none_or(|matrix| matrix.is_finite());
        require(finite && all_finite(&node.weights), || "has a pose that is not finite".into())?;
        require(node.rest.rotation.is_normalized(), || {
            "has a rotation that is not a unit quaternion".into()
        })?;
        if let (Some(mesh), Some(skin)) = (node.mesh, node.skin) {
            for set in self[mesh].primitives.iter().flat_map(|primitive| &primitive.influences) {
                let slots = set.joints.as_flattened().iter().zip(set.weights.as_flattened());
                let used = slots
                    .filter(|(_, weight)| **weight > 0.0)
                    .map(|(joint, _)| usize::from(*joint));
                in_range("joint", used, self[skin].joints.len())?;
            }
        }
        Ok(())
    }

    fn check_primitive(&self, p: &Primitive) -> Result<(), String> {
        let count = p.positions.len();
        let optional = [p.normals.len(), p.tangents.len(), p.uvs.len(), p.colors.len()].into_iter();
        let optional = optional
            .chain(p.morphs.iter().map(|offsets| offsets.len()))
            .filter(|&length| length != 0);
        let mut lengths = optional
            .chain(p.influences.iter().flat_map(|set| [set.joints.len(), set.weights.len()]));
        if let Some(length) = lengths.find(|&length| length != count) {
            return Err(format!("has {count} positions but an attribute of {length} values"));
        }
        let attributes = [
            ("position", p.positions.as_flattened()),
            ("normal", p.normals.as_flattened()),
            ("tangent", p.tangents.as_flattened()),
            ("texture coordinate", p.uvs.as_flattened()),
            ("vertex colour", p.colors.as_flattened()),
        ];
        let weights = p.influences.iter().map(|set| ("bone weight", set.weights.as_flattened()));
        let morphs = p.morphs.iter().map(|offsets| ("morphed position", offsets.as_flattened()));
        for (what, numbers) in attributes.into_iter().chain(weights).chain(morphs) {
            require(all_finite(numbers), || {
                let place = numbers.iter().take_while(|number| number.is_finite()).count();
                let vertex = place / (numbers.len() / count);
                format!("has a {what} that is not finite, at vertex {vertex}")
            })?;
        }
        in_range("vertex", p.triangles.as_flattened().iter().map(|&index| index as usize), count)?;
        in_range("material", p.material.map(|id| id.0), self.materials.len())
    }

    pub(crate) fn check_material(&self, material: &Material) -> Result<(), String> {
        let cutoff = if let Alpha::Mask(cutoff) = material.alpha { cutoff } else { 0.0 };
        let factors = [material.metallic, material.roughness, material.emission_strength, cutoff];
        let numbers = [&material.color[..], &material.emission, &factors].concat();
        require(all_finite(&numbers), || "holds a number that is not finite".into())?;
        in_range("image", material.images().map(|image| image.0), self.images.len())
    }

    fn check_material_tracks(&self, clip: &Clip) -> Result<(), String> {
        let materials = clip.material_tracks.iter().map(|track| track.material.0);
        in_range("material", materials, self.materials.len())?;
        let mut driven = HashSet::new();
        for track in &clip.material_tracks {
            let mut check = || {
                require(driven.insert((track.material, track.property)), || "exists twice".into())?;
                let keys = track.keys();
                check_track(&keys, clip.duration)?;
                let width = track.property.width();
                require(keys.width() == width, || format!("needs {width} numbers a key"))
            };
            check().map_err(|cause| {
                let material = self.material_label(track.material);
                format!("has a {} track on {material:?} that {cause}", track.property.label())
            })?;
        }
        Ok(())
    }

    fn check_clip(&self, clip: &Clip) -> Result<(), String> {
        require((0.0..=limits::SECONDS).contains(&clip.duration), || {
            format!("lasts {} s, and the limit is {} s", clip.duration, limits::SECONDS)
        })?;
        let segments = clip.segments.iter().map(|segment| segment.node.0);
        in_range(
            "node",
            clip.tracks.iter().map(|track| track.node.0).chain(segments),
            self.nodes.len(),
        )?;
        let mut driven = HashSet::new();
        for track in &clip.tracks {
            let verdict =
                require(driven.insert((track.node, track.property)), || "exists twice".into());
            verdict.and_then(|()| check_track(track, clip.duration)).map_err(|cause| {
                format!(
                    "has a {} track on {:?} that {cause}",
                    format!("{:?}", track.property).to_lowercase(),
                    self.label(track.node)
                )
            })?;
        }
        self.check_material_tracks(clip)
    }
}

pub(crate) fn check_track(track: &Track, duration: f64) -> Result<(), String> {
    let (times, values) = (&*track.times, &*track.values);
    let last = *times.last().ok_or("has no keys")?;
    require(all_finite(times) && all_finite(values), || {
        "holds a number that is not finite".into()
    })?;
    require(times.is_sorted(), || "runs backwards in time".into())?;
    require(last <= duration as f32, || "goes on after the clip's end".into())?;
    let expected = times.len() * track.values_per_key() * track.width();
    require(values.len() == expected, || {
        format!("has {} numbers for {} keys", values.len(), times.len())
    })?;
    require(
        track.property != Property::Visibility || track.interpolation == Interpolation::Step,
        || "is not stepped".into(),
    )
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause()) }
}

pub(crate) fn in_range(
    kind: &str,
    indices: impl IntoIterator<Item = usize>,
    count: usize,
) -> Result<(), String> {
    let largest = indices.into_iter().max().filter(|&index| index >= count);
    largest.map_or(Ok(()), |index| {
        Err(format!("refers to {kind} {index}, but there are only {count}"))
    })
}

pub(super) fn all_finite(numbers: &[f32]) -> bool {
    // No early exit, so that it vectorises: this reads every key of every file.
    numbers.iter().fold(true, |finite, number| finite & number.is_finite())
}
