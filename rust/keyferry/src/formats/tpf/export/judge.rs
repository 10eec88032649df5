//! Plays fitted or written keys as the game would: how far they stray, and how far they reach.

use std::collections::BTreeMap;

use glam::DAffine3;

use super::Export;
use super::animation::{Stage, Take};
use super::offset::{Offsets, Role};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::ClipReport;
use crate::formats::tpf::model::{Lod, Model};
use crate::formats::tpf::playback::{Playing, key_times};
use crate::formats::tpf::track::Keys;
use crate::measure::{Deviation, Pair, measure};
use crate::scene::body::{Body, Bounds};
use crate::scene::{NodeId, Playback, Player};
use crate::schedule::Schedule;

impl Stage<'_> {
    /// The worst that a clip's takes do in `model`, whose parts play `keys`.
    pub(super) fn deviation<'k>(
        &self,
        index: usize,
        takes: &'k [Take<'_>],
        model: &Model,
        keys: impl Fn(&'k Take<'_>, usize) -> Option<&'k Keys>,
    ) -> Deviation {
        let Export { scene, axes, .. } = self.export;
        let clip = &scene.clips[index];
        let (player, exact) =
            (Player::new(scene, Some(clip)), Offsets::new(scene, Some(clip), axes));
        let of_take = |take: &'k Take<'_>| {
            let lod = &model.lods[take.cast.lod];
            let played: Vec<_> = (0..lod.parts.len()).map(|part| keys(take, part)).collect();
            let mut schedule = Schedule::of(clip);
            schedule.add(key_times(played.iter().flatten().copied()));
            let result = Playing {
                lod,
                axes: *axes,
                offset: |part: usize, time: f64| Some(played[part]?.at(time * 1000.0)),
            };
            // The scene has no vertices for a model that it did not make, so the model's own follow
            // the exact offsets.
            let mut roles = vec![None; lod.parts.len()];
            take.cast
                .roles
                .iter()
                .filter(|role| exact.tracks(role).next().is_some())
                .for_each(|role| roles[role.part] = Some(role));
            let ideal = Playing {
                lod,
                axes: *axes,
                offset: |part: usize, time: f64| Some(exact.at(roles[part]?, time)),
            };
            let source: &dyn Playback = if take.cast.has_geometry { &player } else { &ideal };
            measure(source, &result, &self.pairs(take, lod, &roles), &schedule)
        };
        takes.iter().map(of_take).fold(Deviation::default(), Deviation::max)
    }

    /// What to compare: the vertices of all that moves, and a box around the rest, whose pose was
    /// rounded.
    fn pairs(&self, take: &Take<'_>, lod: &Lod, tracked: &[Option<&Role>]) -> Vec<Pair> {
        let (scene, shapes) = (self.export.scene, &self.shapes[take.cast.lod]);
        let moves = |part: usize| {
            lod.lineage(part).any(|part| tracked[part].is_some() || take.keys.contains_key(&part))
        };
        let judged = |part: usize| !lod.lineage(part).any(|part| take.unjudged.contains(&part));
        let nodes: BTreeMap<usize, NodeId> =
            take.cast.roles.iter().map(|role| (role.part, role.matched.node)).collect();
        let mut pairs = Vec::new();
        for part in (0..lod.parts.len())
            .filter(|&part| judged(part) && (take.cast.has_geometry || moves(part)))
        {
            let mesh = &shapes.bodies[part][0];
            let (source, result) = match nodes.get(&part) {
                _ if !take.cast.has_geometry => (shapes.probe(lod, part), shapes.probe(lod, part)),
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
        for &(part, node) in self.skins[take.cast.lod].iter().filter(|_| take.cast.has_geometry) {
            if lod.subtree(part).any(moves) && lod.subtree(part).all(judged) {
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
    pub(super) fn swept(&self, takes: &[Vec<Take<'_>>]) -> Bounds {
        let of_take = |take: &Take<'_>| {
            let offset = |part: usize, time: f64| Some(take.keys.get(&part)?.at(time * 1000.0));
            let playing =
                Playing { lod: &self.model.lods[take.cast.lod], axes: self.export.axes, offset };
            self.shapes[take.cast.lod].swept(&playing, &key_times(take.keys.values()))
        };
        let boxes =
            takes.iter().flatten().map(of_take).chain(self.shapes.iter().map(|shapes| shapes.rest));
        Bounds::of(
            boxes
                .filter(|bounds| *bounds != Bounds::EMPTY)
                .flat_map(|bounds| [bounds.min, bounds.max]),
        )
    }

    /// How each clip came out in `written`, the model as it was read back.
    pub(super) fn reports(
        &self,
        takes: &[Vec<Take<'_>>],
        written: &Model,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let (mut reports, mut faults) = (Vec::new(), Vec::new());
        for (index, (clip, takes)) in self.export.scene.clips.iter().zip(takes).enumerate() {
            let (event, tolerance) = (&self.export.wishes.events[index], self.tolerances[index]);
            // Other clips of the same event move other parts.
            let keys = |take: &Take<'_>, part: usize| {
                written.lods[take.cast.lod].parts[part]
                    .keys(event)
                    .filter(|_| take.keys.contains_key(&part))
            };
            let worst = self.deviation(index, takes, written, keys);
            faults.extend(
                (worst.total(clip) > tolerance)
                    .then(|| worst.too_far(clip, tolerance, "use --set mode=replace")),
            );
            let count = takes
                .iter()
                .map(|take| take.keys.values().map(|keys| keys.times.len()).sum())
                .max();
            reports.push(worst.report(clip, tolerance, count.unwrap_or(0)));
        }
        log.refuse_all(faults).map(|()| reports)
    }
}
