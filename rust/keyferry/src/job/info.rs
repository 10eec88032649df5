//! `info`: what a file holds.

use serde::{Deserialize, Serialize};

use super::clips::Loaded;
use super::load::{Purpose, Reading};
use super::registry::Entry;
use super::{Input, Job, Report, UsageError};
use crate::diagnostic::{Budget, Diagnostics};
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
        self.check_settings(writer)?;
        let source = self.only_input(input)?;
        let reading = Reading::new(self, &source);
        let (report, _) = self.in_pool(|| {
            self.attempt(&source.label, |report, log| {
                let loaded = reading.load(writer, Purpose::Describe, report, log)?;
                report.clips = loaded.clip_reports();
                report.scene = Some(SceneInfo::of(&loaded.scene));
                let game = writer.or(loaded.reader).filter(|it| !it.description.keeps_scene);
                let Some(game) = game else { return Ok(()) };
                // Only an export can count what it needs. Its objections matter only if that format
                // was asked for.
                let mut objections = Diagnostics::default();
                let budgets = reading.budgets(&loaded, game, &mut objections);
                for (clip, budgets) in report.clips.iter_mut().zip(budgets) {
                    clip.budgets = budgets;
                }
                if writer.is_some() {
                    log.extend(objections);
                }
                Ok(())
            })
        })?;
        Ok(Report::new(vec![report]))
    }
}

impl Reading<'_> {
    /// What each clip would take of a game's limits, also if the export would be refused.
    fn budgets(
        &self,
        loaded: &Loaded<'_>,
        game: &Entry,
        log: &mut Diagnostics,
    ) -> Vec<Vec<Budget>> {
        let count = loaded.clip_names.len();
        if let Ok(written) = self.rehearse(loaded.clone(), game, log) {
            let clips = written.clips.into_iter().map(|clip| clip.budgets);
            return if clips.len() == count { clips.collect() } else { Vec::new() };
        }
        if count == 1 {
            return vec![exceeded(log)];
        }
        // One clip that does not fit must not hide the budgets of the others.
        let alone = |index: usize| {
            let mut log = Diagnostics::default();
            let mut loaded = loaded.clone();
            loaded.keep_clips(&Vec::from_iter((0..count).map(|it| it == index)), true, &mut log);
            match self.rehearse(loaded, game, &mut log) {
                Ok(written) => written.clips.into_iter().flat_map(|clip| clip.budgets).collect(),
                Err(_) => exceeded(&log),
            }
        };
        (0..count).map(alone).collect()
    }
}

/// The budgets that the first refusal at a limit gives.
fn exceeded(log: &Diagnostics) -> Vec<Budget> {
    let mut budgets = log.as_slice().iter().map(|found| &found.budgets);
    budgets.find(|budgets| !budgets.is_empty()).cloned().unwrap_or_default()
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
