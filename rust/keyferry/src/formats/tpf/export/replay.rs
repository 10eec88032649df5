//! Plays fitted or written keys as the game would: how far they stray, and how far they reach.

use std::collections::BTreeMap;

use glam::DAffine3;

use super::Export;
use super::animation::{Animator, LevelKeys};
use super::offset::{MovedPart, Offsets};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::ClipReport;
use crate::formats::tpf::model::{Lod, Model};
use crate::formats::tpf::playback::{Playing, key_times};
use crate::formats::tpf::track::Keys;
use crate::measure::{Deviation, Pair, measure};
use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Playback, Player};
use crate::schedule::Schedule;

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
            // The scene has no vertices for a model that it did not make, so the model's own follow
            // the exact offsets.
            let mut parts = vec![None; lod.parts.len()];
            fitted
                .matching
                .parts
                .iter()
                .filter(|moved| exact.tracks(moved).next().is_some())
                .for_each(|moved| parts[moved.part] = Some(moved));
            let ideal = Playing {
                lod,
                axes: *axes,
                offset: |part: usize, time: f64| Some(exact.at(parts[part]?, time)),
            };
            let source: &dyn Playback = if fitted.matching.has_geometry { &player } else { &ideal };
            measure(source, &result, &self.pairs(fitted, lod, &parts), &schedule)
        };
        levels.iter().map(of_level).fold(Deviation::default(), Deviation::max)
    }

    /// What to compare: the vertices of all that moves, and a box around the rest, whose pose was
    /// rounded.
    fn pairs(
        &self,
        fitted: &LevelKeys<'_>,
        lod: &Lod,
        tracked: &[Option<&MovedPart>],
    ) -> Vec<Pair> {
        let scene = self.export.scene;
        let shapes = &self.shapes[fitted.matching.lod];
        let moves = |part: usize| {
            lod.lineage(part).any(|part| tracked[part].is_some() || fitted.keys.contains_key(&part))
        };
        let measured =
            |part: usize| !lod.lineage(part).any(|part| fitted.unmeasured.contains(&part));
        let nodes: BTreeMap<usize, NodeId> =
            fitted.matching.parts.iter().map(|moved| (moved.part, moved.matched.node)).collect();
        let mut pairs = Vec::new();
        for part in (0..lod.parts.len())
            .filter(|&part| measured(part) && (fitted.matching.has_geometry || moves(part)))
        {
            let mesh = &shapes.bodies[part][0];
            let (source, result) = match nodes.get(&part) {
                _ if !fitted.matching.has_geometry => {
                    (shapes.probe(lod, part), shapes.probe(lod, part))
                }
                Some(node) if !moves(part) => {
                    (Body::rigid(node.0, shapes.hull(part).points), shapes.hull(part))
                }
                Some(&node) if scene[node].mesh.is_some() && scene[node].skin.is_none() => {
                    (Body::of(scene, node), mesh.clone())
                }
                Some(node) => {
                    (Body::rigid(node.0, shapes.shell(lod, part).points), shapes.shell(lod, part))
                }
                None => continue,
            };
            pairs.push(Pair::rigid(&lod.parts[part].label, source, &result, DAffine3::IDENTITY));
        }
        for &(part, node) in
            self.skins[fitted.matching.lod].iter().filter(|_| fitted.matching.has_geometry)
        {
            if lod.subtree(part).any(moves) && lod.subtree(part).all(measured) {
                pairs.extend(Pair::skinned(
                    &scene.label(node),
                    &Body::of(scene, node),
                    &shapes.bodies[part][1],
                ));
            }
        }
        pairs
    }

    /// A box around the model at rest and in every clip, in glTF's axes.
    pub(super) fn swept(&self, levels: &[Vec<LevelKeys<'_>>]) -> Bounds {
        let of_level = |fitted: &LevelKeys<'_>| {
            let offset = |part: usize, time: f64| Some(fitted.keys.get(&part)?.at(time * 1000.0));
            let playing = Playing {
                lod: &self.model.lods[fitted.matching.lod],
                axes: self.export.axes,
                offset,
            };
            self.shapes[fitted.matching.lod].swept(&playing, &key_times(fitted.keys.values()))
        };
        let boxes = levels
            .iter()
            .flatten()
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
        levels: &[Vec<LevelKeys<'_>>],
        written: &Model,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let mut reports = Vec::new();
        let mut faults = Vec::new();
        for (index, (clip, levels)) in self.export.scene.clips.iter().zip(levels).enumerate() {
            let event = &self.export.request.events[index];
            let tolerance = self.tolerances[index];
            // Other clips of the same event move other parts.
            let keys = |fitted: &LevelKeys<'_>, part: usize| {
                written.lods[fitted.matching.lod].parts[part]
                    .keys(event)
                    .filter(|_| fitted.keys.contains_key(&part))
            };
            let worst = self.deviation(index, levels, written, keys);
            if worst.total(clip) > tolerance {
                faults.push(worst.too_far(
                    clip,
                    tolerance,
                    "write a new model with --set mode=replace",
                ));
            }
            let count = levels
                .iter()
                .map(|fitted| fitted.keys.values().map(|keys| keys.times.len()).sum())
                .max();
            reports.push(worst.report(clip, tolerance, count.unwrap_or(0)));
        }
        log.refuse_all(faults).map(|()| reports)
    }
}
