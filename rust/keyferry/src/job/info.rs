//! `info`: what a file holds.

use serde::{Deserialize, Serialize};

use super::load::{Reading, Scrutiny};
use super::{Input, Job, Report, UsageError};
use crate::diagnostic::Diagnostics;
use crate::scene::{NodeId, Primitive, Scene};

/// The content of a scene, in figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SceneInfo {
    /// Depth first, each before its children.
    pub nodes: Vec<NodeInfo>,
    /// How many meshes there are; nodes may share one.
    pub meshes: usize,
    /// How many materials there are.
    pub materials: usize,
    /// How many images there are.
    pub images: usize,
    /// In metres, of the bounding box at rest of the trees that move: what a tolerance in per cent
    /// refers to.
    pub diagonal: f64,
}

/// One node of a [`SceneInfo`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeInfo {
    /// As messages call it.
    pub name: String,
    /// 0 for the root of a tree. Its parent is the last node before it of a smaller depth.
    pub depth: usize,
    /// Of its mesh.
    pub vertices: usize,
    /// Of its mesh.
    pub triangles: usize,
    /// Of its skin.
    pub joints: usize,
    /// Of its tracks in all clips.
    pub keys: usize,
}

impl Job<'_> {
    /// Describes one input in [`FileReport::scene`](super::FileReport::scene). Its clips come with
    /// their budgets in the format of [`Settings::to`](super::Settings::to), else in its own.
    pub fn info(&self, input: Input<'_>) -> Result<Report, UsageError> {
        let writer = self.writer()?;
        self.vet(writer)?;
        let source = self.only_source(input)?;
        let reading = Reading::new(self, &source);
        let (report, _) = self.in_pool(|| {
            self.attempt(&source.label, |report, log| {
                let loaded = reading.load(writer, Scrutiny::Read, report, log)?;
                (report.clips, report.scene) =
                    (loaded.clip_reports(), Some(SceneInfo::of(&loaded.scene)));
                let Some(game) = writer.or(loaded.reader).filter(|format| !format.is_gltf()) else {
                    return Ok(());
                };
                // Only an export can count what it needs. Its objections matter only if that format
                // was asked for.
                let mut unheard = Diagnostics::default();
                let written = reading.rehearse(
                    loaded,
                    game,
                    if writer.is_some() { log } else { &mut unheard },
                );
                let exported = written.map(|written| written.clips).unwrap_or_default();
                if exported.len() == report.clips.len() {
                    report
                        .clips
                        .iter_mut()
                        .zip(exported)
                        .for_each(|(clip, exported)| clip.budgets = exported.budgets);
                }
                Ok(())
            })
        })?;
        Ok(Report::new(vec![report]))
    }
}

impl SceneInfo {
    fn of(scene: &Scene) -> Self {
        let mut keys = vec![0; scene.nodes.len()];
        scene
            .clips
            .iter()
            .flat_map(|clip| &clip.tracks)
            .for_each(|track| keys[track.node.0] += track.times.len());
        let node = |id: NodeId| {
            let primitives: &[Primitive] =
                scene[id].mesh.map_or(&[], |mesh| &scene[mesh].primitives);
            NodeInfo {
                name: scene.label(id),
                depth: scene.lineage(id).count() - 1,
                vertices: primitives.iter().map(|primitive| primitive.positions.len()).sum(),
                triangles: primitives.iter().map(|primitive| primitive.triangles.len()).sum(),
                joints: scene[id].skin.map_or(0, |skin| scene[skin].joints.len()),
                keys: keys[id.0],
            }
        };
        Self {
            nodes: scene.parents_first().into_iter().map(node).collect(),
            meshes: scene.meshes.len(),
            materials: scene.materials.len(),
            images: scene.images.len(),
            diagonal: scene.size(&scene.clips).diagonal,
        }
    }
}
