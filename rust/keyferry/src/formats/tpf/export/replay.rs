//! Plays fitted or written keys as the game would: how far they stray, and how far they reach.

use std::iter::repeat_n;

use glam::DAffine3;

use super::Export;
use super::animation::{Animator, ClipKeys, LevelKeys};
use super::offset::{Matching, MovedPart, Offsets};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::format::ClipReport;
use crate::formats::tpf::model::{Lod, Model};
use crate::formats::tpf::playback::{Playing, key_times};
use crate::formats::tpf::track::Keys;
use crate::measure::{Deviation, Pair};
use crate::scene::body::{Body, Bounds};
use crate::scene::{Playback, Player, Pose};
use crate::schedule::Schedule;

/// The scene has no vertices for a model that it did not make, so the model's own follow the exact
/// offsets. A pose holds the scene's nodes, for their visibility, and then the parts.
struct Ideal<'a, P> {
    parts: P,
    matching: &'a Matching,
    nodes: usize,
}

impl<P: Playback> Playback for Ideal<'_, P> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        self.parts.pose(time, pose);
        pose.world.splice(..0, repeat_n(DAffine3::IDENTITY, self.nodes));
        pose.visible.splice(..0, repeat_n(true, self.nodes));
        for moved in &self.matching.parts {
            pose.visible[moved.matched.node.0] = pose.visible[self.nodes + moved.part];
        }
    }
}

impl LevelKeys<'_> {
    fn moves(&self, lod: &Lod, tracked: &[Option<&MovedPart>], part: usize) -> bool {
        lod.lineage(part).any(|part| tracked[part].is_some() || self.keys.contains_key(&part))
    }

    fn is_measured(&self, lod: &Lod, part: usize) -> bool {
        !lod.lineage(part).any(|part| self.unmeasured.contains(&part))
    }
}

impl Animator<'_> {
    /// The worst that a clip's keys do in `model`, whose parts play `keys`.
    pub(super) fn deviation<'k>(
        &self,
        index: usize,
        levels: &'k [LevelKeys<'_>],
        model: &Model,
        keys: impl Fn(&'k LevelKeys<'_>, usize) -> Option<&'k Keys>,
    ) -> Deviation {
        let Export { scene, axes, .. } = self.export;
        let clip = &scene.clips[index];
        let player = Player::new(scene, Some(clip));
        let exact = Offsets::new(scene, Some(clip), axes);
        let of_level = |fitted: &'k LevelKeys<'_>| {
            let lod = &model.lods[fitted.matching.lod];
            let played: Vec<_> = (0..lod.parts.len()).map(|part| keys(fitted, part)).collect();
            let mut schedule = Schedule::of(clip);
            schedule.add(key_times(played.iter().flatten().copied()));
            let result = Playing {
                lod,
                axes: *axes,
                offset: |part: usize, time: f64| Some(played[part]?.at(time * 1000.0)),
            };
            let allowance = &self.allowances[index];
            let mut tracked = vec![None; lod.parts.len()];
            for moved in &fitted.matching.parts {
                tracked[moved.part] = exact.tracks(moved).next().map(|_| moved);
            }
            if fitted.matching.has_geometry {
                let pairs = self.pairs_with_scene(fitted, lod, &tracked);
                return allowance.measure(&player, &result, &pairs, &schedule);
            }
            let offset = |part: usize, time: f64| Some(exact.at(tracked[part]?, time));
            let parts = Playing { lod, axes: *axes, offset };
            let ideal = Ideal { parts, matching: fitted.matching, nodes: scene.nodes.len() };
            allowance.measure(
                &ideal,
                &result,
                &self.pairs_with_ideal(fitted, lod, &tracked),
                &schedule,
            )
        };
        levels.iter().map(of_level).fold(Deviation::default(), Deviation::max)
    }

    /// What to compare: the vertices of all that moves, and a box around the rest, whose pose was
    /// rounded.
    fn pairs_with_scene(
        &self,
        fitted: &LevelKeys<'_>,
        lod: &Lod,
        tracked: &[Option<&MovedPart>],
    ) -> Vec<Pair> {
        let scene = self.export.scene;
        let shapes = &self.shapes[fitted.matching.lod];
        let moves = |part: usize| fitted.moves(lod, tracked, part);
        let measured = |part: usize| fitted.is_measured(lod, part);
        let mut pairs = Vec::new();
        for moved in fitted.matching.parts.iter().filter(|moved| measured(moved.part)) {
            let (part, node) = (moved.part, moved.matched.node);
            let on_node = |body: Body| (Body::rigid(node.0, body.points.clone()), body);
            let (source, result) = if !moves(part) {
                on_node(shapes.hull(part))
            } else if scene[node].mesh.is_some() && scene[node].skin.is_none() {
                (Body::of(scene, node), shapes.bodies[part][0].clone())
            } else {
                on_node(shapes.shell(lod, part))
            };
            pairs.push(Pair::rigid(&lod.parts[part].label, source, &result, DAffine3::IDENTITY));
        }
        for &(part, node) in &self.skins[fitted.matching.lod] {
            if lod.subtree(part).any(moves) && lod.subtree(part).all(measured) {
                let source = Body::of(scene, node);
                pairs.extend(Pair::skinned(&scene.label(node), &source, &shapes.bodies[part][1]));
            }
        }
        pairs
    }

    /// The vertices of each part that moves, which count for the nearest node that moves them.
    fn pairs_with_ideal(
        &self,
        fitted: &LevelKeys<'_>,
        lod: &Lod,
        tracked: &[Option<&MovedPart>],
    ) -> Vec<Pair> {
        let nodes = fitted.matching.nearest_nodes(lod);
        let pair = |part: usize| {
            let result = self.shapes[fitted.matching.lod].probe(lod, part);
            let anchor = self.export.scene.nodes.len() + part;
            let source = Body { node: nodes[part]?.0, anchor, ..result.clone() };
            Some(Pair::rigid(&lod.parts[part].label, source, &result, DAffine3::IDENTITY))
        };
        let counts =
            |&part: &usize| fitted.is_measured(lod, part) && fitted.moves(lod, tracked, part);
        (0..lod.parts.len()).filter(counts).filter_map(pair).collect()
    }

    /// A box around the model at rest and in every clip, in glTF's axes.
    pub(super) fn swept(&self, clips: &[ClipKeys<'_>]) -> Bounds {
        let of_level = |fitted: &LevelKeys<'_>| {
            let offset = |part: usize, time: f64| Some(fitted.keys.get(&part)?.at(time * 1000.0));
            let playing = Playing {
                lod: &self.model.lods[fitted.matching.lod],
                axes: self.export.axes,
                offset,
            };
            self.shapes[fitted.matching.lod].swept(&playing, &key_times(fitted.keys.values()))
        };
        let boxes = clips
            .iter()
            .flat_map(|clip| &clip.levels)
            .map(of_level)
            .chain(self.shapes.iter().map(|shapes| shapes.rest));
        Bounds::of(
            boxes
                .filter(|bounds| *bounds != Bounds::EMPTY)
                .flat_map(|bounds| [bounds.min, bounds.max]),
        )
    }

    /// How each clip came out in `written`, the model as it was read back.
    pub(super) fn reports(
        &self,
        clips: &[ClipKeys<'_>],
        written: &Model,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let pairs = self.model.parts().zip(written.parts());
        let rests_alike = pairs.into_iter().all(|(before, after)| before.transf == after.transf);
        let report = |(index, clip): (usize, &ClipKeys<'_>)| {
            let event = &self.export.request.events[index];
            // Other clips of the same event move other parts.
            let keys = |level: &LevelKeys<'_>, part: usize| {
                let keys = written.lods[level.matching.lod].parts[part].keys(event);
                keys.filter(|_| level.keys.contains_key(&part))
            };
            let reads_as_fitted = |level: &LevelKeys<'_>| {
                level.keys.iter().all(|(&part, fitted)| keys(level, part) == Some(fitted))
            };
            // Numbers that read back as the very ones that were measured would measure the same.
            let deviation = if rests_alike && clip.levels.iter().all(reads_as_fitted) {
                clip.deviation.clone()
            } else {
                self.deviation(index, &clip.levels, written, keys)
            };
            let count =
                |level: &LevelKeys<'_>| level.keys.values().map(|keys| keys.times.len()).sum();
            let keys_out = clip.levels.iter().map(count).max().unwrap_or(0);
            let remedy = |miss: Diagnostic| {
                miss.help("animate only bones and objects, with up to 4 weights a vertex")
            };
            self.allowances[index].report(&deviation, keys_out, remedy, log)
        };
        // Every clip has its say before the first refusal counts.
        let reports: Vec<_> = clips.iter().enumerate().map(report).collect();
        reports.into_iter().collect()
    }
}
