//! `add_clips`: the clips of other files, played on the model's nodes.

use std::collections::BTreeSet;

use super::{EDITED, OTHER_REST_POSE, UNMATCHED_NODE, binding};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::files::{name_of, stem_of};
use crate::limits;
use crate::names::{UniqueNames, nearest};
use crate::scene::{Clip, MaterialId, NodeId, Property, Scene, Track};
use crate::timeline::report_losses;
use crate::tokens::{Properties, is_stock_name};
use crate::wording::{counted, some_of};

/// Adds the clips of each file, given by its path and its valid scene. One that has the name of a
/// clip of the model replaces it, so that adding again changes nothing.
pub(crate) fn add_clips(
    model: &mut Scene,
    files: impl IntoIterator<Item = (String, Scene)>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let mut added = UniqueNames::default();
    for (path, donor) in files {
        let path = path.replace('\\', "/");
        let file = name_of(&path);
        let mut clips = Donor::new(model, &donor, file).clips(log)?;
        let is_stock = |clip: &Clip| is_stock_name(&clip.name) || is_only_action(&donor, clip);
        // Mixamo's files hold a still "Take 001" too, which must not take the file's name.
        clips.sort_by_key(|clip| is_stock(clip) && clip.tracks.iter().all(Track::is_constant));
        let mut names = Vec::new();
        for mut clip in clips {
            let is_unnamed = is_stock(&clip) || added.holds(&clip.name);
            clip.name =
                added.claim(if is_unnamed { stem_of(file) } else { &clip.name }, usize::MAX);
            names.push(clip.name.clone());
            put(model, clip, file, log);
        }
        limits::CLIPS.check(model.clips.len(), log)?;
        if !names.is_empty() {
            log.push(EDITED.with(format!("added {} from {file:?}", some_of(&names))));
        }
    }
    Ok(())
}

/// Whether a file's only clip has the name that Blender makes of its object's, as `RigAction.001`.
fn is_only_action(donor: &Scene, clip: &Clip) -> bool {
    let unnumbered = clip.name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let object = unnumbered.strip_suffix("Action");
    donor.clips.len() == 1 && donor.nodes.iter().any(|node| Some(node.name.as_str()) == object)
}

fn put(model: &mut Scene, clip: Clip, file: &str, log: &mut Diagnostics) {
    // The first clip of a timeline holds all its ranges.
    let mut separate = model.clips.iter_mut().skip(model.timeline.iter().len());
    match separate.find(|old| old.name == clip.name) {
        Some(old) => {
            let message =
                format!("{:?} of {file:?} replaces the model's clip of that name", clip.name);
            log.push(EDITED.with(message).clip(&clip.name));
            *old = clip;
        }
        None => model.clips.push(clip),
    }
}

/// A file of clips beside the model.
struct Donor<'a> {
    model: &'a Scene,
    scene: &'a Scene,
    file: &'a str,
    /// The model's node for each of this file's.
    bound: Vec<Option<NodeId>>,
}

impl<'a> Donor<'a> {
    fn new(model: &'a Scene, scene: &'a Scene, file: &'a str) -> Self {
        Self { model, scene, file, bound: binding::by_name(model, scene) }
    }

    fn clips(&self, log: &mut Diagnostics) -> Result<Vec<Clip>, Refused> {
        let has_tracks = |clip: &Clip| !clip.tracks.is_empty() || !clip.material_tracks.is_empty();
        if !self.scene.clips.iter().any(has_tracks) {
            let problem = EDITED.with(format!("{:?} has no clip to add", self.file));
            log.push(problem.severity(Severity::Warning).help("export it with its animation"));
            return Ok(Vec::new());
        }
        self.scene.clips.iter().for_each(|clip| report_losses(clip, &[], log));
        let clips: Vec<Clip> =
            self.scene.clips.iter().map(|clip| self.rebound(clip)).filter(has_tracks).collect();
        if clips.is_empty() {
            return Err(log.refuse(self.unmatched(&self.strangers(|_| true))));
        }
        let strangers = self.strangers(|track| !track.is_constant());
        if !strangers.is_empty() {
            log.push(self.unmatched(&strangers));
        }
        self.compare_rest_poses(log);
        Ok(clips)
    }

    /// The model's node that can play `track`.
    fn node_for(&self, track: &Track) -> Option<NodeId> {
        let node = self.bound[track.node.0]?;
        let primitives =
            self.model[node].mesh.iter().flat_map(|&mesh| &self.model[mesh].primitives);
        let targets = || primitives.map(|primitive| primitive.morphs.len()).max();
        (track.property != Property::Weights || targets() == Some(track.width())).then_some(node)
    }

    fn material_for(&self, material: MaterialId) -> Option<MaterialId> {
        let name = &self.scene[material].name;
        self.model.materials.iter().position(|ours| ours.name == *name).map(MaterialId)
    }

    fn rebound(&self, original: &Clip) -> Clip {
        let mut clip = original.clone();
        Properties::pin_track_sets(self.scene, &mut clip);
        clip.tracks.retain(|track| self.node_for(track).is_some());
        Properties::pin_track_sets(self.scene, &mut clip);
        Properties::forget_node_names(&mut clip);

        let moved = |track: &Track| {
            Some(Track { node: self.node_for(track)?, origin: None, ..track.clone() })
        };
        let mut rebound = Clip::new(clip.name, clip.tracks.iter().filter_map(moved).collect());
        for mut track in clip.material_tracks {
            let Some(material) = self.material_for(track.material) else { continue };
            let is_taken = (rebound.material_tracks.iter())
                .any(|known| (known.material, known.property) == (material, track.property));
            track.material = material;
            rebound.material_tracks.extend((!is_taken).then_some(track));
        }
        rebound.duration = clip.duration;
        rebound.extras = clip.extras;
        rebound.bake_error = clip.bake_error;
        rebound.hold_until(original.last_key());
        Properties::pin_track_sets(self.model, &mut rebound);
        rebound
    }

    /// The names of the nodes and materials whose tracks the model cannot play, of those that
    /// count.
    fn strangers(&self, counts: impl Fn(&Track) -> bool) -> Vec<String> {
        let mut nodes = BTreeSet::new();
        let mut materials = BTreeSet::new();
        for clip in &self.scene.clips {
            let lost = clip.tracks.iter().filter(|it| counts(it) && self.node_for(it).is_none());
            nodes.extend(lost.map(|track| track.node));
            let used = clip.material_tracks.iter().map(|track| track.material);
            materials.extend(used.filter(|&material| self.material_for(material).is_none()));
        }
        let materials = materials.into_iter().map(|material| self.scene[material].name.clone());
        nodes.into_iter().map(|node| self.scene.label(node)).chain(materials).collect()
    }

    fn unmatched(&self, names: &[String]) -> Diagnostic {
        let message = format!(
            "the model has no match for {}, which {:?} animates",
            some_of(names),
            self.file
        );
        let taken: BTreeSet<NodeId> = self.bound.iter().flatten().copied().collect();
        let free = self.model.node_ids().filter(|id| !taken.contains(id));
        let help = match nearest(&names[0], free.map(|id| self.model[id].name.as_str())) {
            Some(near) => format!("if {:?} is meant to be {near:?}, rename it", names[0]),
            None => "clips bind by name, so make them on the model's own skeleton".to_owned(),
        };
        UNMATCHED_NODE.with(message).help(help)
    }

    /// Looks at the nodes that the clips move, and those above them.
    fn compare_rest_poses(&self, log: &mut Diagnostics) {
        let mut matters = vec![false; self.scene.nodes.len()];
        for track in self.scene.clips.iter().flat_map(|clip| &clip.tracks) {
            matters[track.node.0] = true;
        }
        let parents_first = self.scene.parents_first();
        for &id in parents_first.iter().rev() {
            if let Some(parent) = self.scene[id].parent {
                matters[parent.0] |= matters[id.0];
            }
        }
        let difference = |theirs: NodeId| {
            let ours = self.bound[theirs.0].filter(|_| matters[theirs.0])?;
            Some((ours, binding::rest_difference(self.model, ours, self.scene, theirs)?))
        };
        let differences: Vec<(NodeId, String)> =
            parents_first.into_iter().filter_map(difference).collect();
        if let Some((node, how)) = differences.first() {
            let (count, name) = (counted(differences.len(), "node"), self.model.label(*node));
            let message = format!(
                "the rest pose of {:?} differs from the model's in {count}: {name:?} {how}",
                self.file
            );
            let help =
                "if the clips look wrong, export them from the model's own rig, or retarget them";
            log.push(OTHER_REST_POSE.with(message).object(name).help(help));
        }
    }
}
