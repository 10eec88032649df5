//! Measures an export by printing it, reading it back, and playing it by the game's rules.

use std::collections::HashMap;
use std::ops::Range;

use glam::DVec3;

use super::keys::SlotChain;
use super::request::Request;
use super::skeleton::{Member, Skeleton};
use crate::diagnostic::{Diagnostics, Refused};
use crate::export::allowance::Allowance;
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::binary::records::{ObjectFlags, Record};
use crate::formats::rvgl::model::Model;
use crate::formats::rvgl::playback::{Performance, Placed};
use crate::formats::rvgl::syntax::{self, print};
use crate::measure::{CURVE_POINTS, Deviation, Pair, measure_except};
use crate::rig::{self, Isometry, Piece, SAME_TIME};
use crate::scene::body::Body;
use crate::scene::{Clip, NodeId, Playback, Player, Pose};
use crate::schedule::{JUMP_SECONDS, Jump, Schedule, inner_times};
use crate::text::Text;

/// How far an export is from its source.
#[derive(Clone, Default)]
pub(super) struct Replayed {
    /// Of all that must keep the tolerance.
    pub(super) exact: Deviation,
    /// Of the meshes that the user let be approximated.
    pub(super) approximate: Deviation,
}

impl Replayed {
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            exact: self.exact.max(other.exact),
            approximate: self.approximate.max(other.approximate),
        }
    }
}

/// The tree that a placed object is measured against: the one it was fitted to, or a copy.
pub(super) struct Original<'a> {
    pub(super) clip: &'a Clip,
    pub(super) schedule: &'a Schedule,
    pub(super) allowance: &'a Allowance,
    /// Where its record stands.
    pub(super) placement: Isometry,
    /// For a copy: its counterpart of each node that was fitted.
    pub(super) counterparts: HashMap<NodeId, NodeId>,
}

impl Original<'_> {
    fn node(&self, fitted: usize) -> usize {
        self.counterparts.get(&NodeId(fitted)).map_or(fitted, |node| node.0)
    }

    fn body(&self, fitted: &Body) -> Body {
        let mut body = fitted.clone();
        body.node = self.node(body.node);
        body.anchor = self.node(body.anchor);
        body.joints.iter_mut().for_each(|(joint, _)| *joint = self.node(*joint));
        body
    }
}

/// An object as its bytes read back.
pub(super) struct ReadBack<'a> {
    request: &'a Request<'a>,
    skeleton: &'a Skeleton,
    chains: Vec<(&'a SlotChain, Vec<Performance>)>,
    /// The vertices of each member's model, in metres.
    points: Vec<Vec<DVec3>>,
}

impl<'a> ReadBack<'a> {
    /// `models` holds each member's.
    pub(super) fn new(
        request: &'a Request<'a>,
        skeleton: &'a Skeleton,
        chains: &'a [SlotChain],
        models: &[Option<Model>],
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut read = Vec::new();
        for chain in chains {
            let mut performances = Vec::new();
            for mut animation in chain.slots.iter().cloned() {
                // The track gives models their numbers later, which moves nothing.
                animation.references().for_each(|(_, id)| *id = 0);
                let text = Text::decode("the export", print::block(&animation).as_bytes());
                let document = syntax::parse(&text, log)?;
                performances.push(Performance::new(&document.animations[0].value, &request.axes));
            }
            read.push((chain, performances));
        }
        let points = |(member, model): (&Member, &Option<Model>)| {
            let mesh = model.as_ref().and_then(|model| model.mesh.as_ref());
            match mesh.and_then(|mesh| Mesh::parse(&mesh.to_bytes()).ok()) {
                Some(mesh) => mesh
                    .vertices
                    .iter()
                    .map(|[position, _]| request.axes.point(position.as_dvec3()))
                    .collect(),
                None => member.pieces.iter().flat_map(Piece::points).collect(),
            }
        };
        let points = skeleton.members.iter().zip(models).map(points).collect();
        Ok(Self { request, skeleton, chains: read, points })
    }

    /// Plays it beside `original` for the whole of that one's clip.
    pub(super) fn replay(&self, original: &Original<'_>) -> Replayed {
        let Request { scene, axes, repeats, .. } = *self.request;
        let player = Player::new(scene, Some(original.clip));
        let leaders = rig::leaders(scene, original.clip);
        let record = Record::object(0, ObjectFlags::default(), original.placement, &axes);
        let spared = spared(self.request, original);
        let mut replayed = Replayed::default();
        for (chain, performances) in &self.chains {
            let result = Played::new(performances, record.pose(&axes), repeats);
            let schedule = result.with_keyframes(original.schedule);
            let measure = |pairs: &[Pair], schedule: &Schedule, is_exact: bool| {
                let nodes = pairs.iter().flat_map(|pair| [pair.source.node, pair.source.anchor]);
                let source = player.clone().only(&scene.with_ancestors(nodes.map(NodeId)));
                let pass = |result: &dyn Playback| match is_exact {
                    true => {
                        original.allowance.measure_except(&source, result, pairs, schedule, &spared)
                    }
                    false => measure_except(&source, result, pairs, schedule, &spared),
                };
                match pairs {
                    [] => Deviation::default(),
                    _ if chain.is_unfolded => pass(&result).max(pass(&Backwards(&result))),
                    _ => pass(&result),
                }
            };

            let mut exact = Vec::new();
            let mut approximate = Vec::new();
            let mut pages = Deviation::default();
            for &(index, id) in &chain.shown {
                let member = &self.skeleton.members[index];
                let bone = chain.slots[0].bones.iter().position(|bone| bone.id == id).unwrap_or(0);
                let [rigid, bending] = self.pairs(index, bone, original, &player, &leaders);
                for window in self.windows(member) {
                    let page = measure(&bending, &between(&schedule, &window), false);
                    pages = pages.max(spread(page, &window, original.clip.duration));
                }
                if member.windows.is_empty() {
                    exact.extend(
                        rigid.into_iter().chain(self.shell(member, bone, original, &player)),
                    );
                    approximate.extend(bending);
                }
            }
            replayed = replayed.max(Replayed {
                exact: measure(&exact, &schedule, true),
                approximate: pages.max(measure(&approximate, &schedule, false)),
            });
        }
        replayed
    }

    /// The pairs of a member's pieces that keep the tolerance, and of those that are approximated.
    fn pairs(
        &self,
        index: usize,
        bone: usize,
        original: &Original<'_>,
        player: &Player<'_>,
        leaders: &[Option<NodeId>],
    ) -> [Vec<Pair>; 2] {
        let Skeleton { members, samples, approximated, .. } = self.skeleton;
        let member = &members[index];
        let mut points = self.points[index].iter().copied();
        let mut sorted = [Vec::new(), Vec::new()];
        for piece in &member.pieces {
            let written =
                Body::rigid(bone, points.by_ref().take(piece.source.points.len()).collect());
            let bends = !member.windows.is_empty() || approximated.contains(&piece.node);
            sorted[usize::from(bends)].push((piece, original.body(&piece.source), written));
        }
        let first = (0..samples.len() - 1).find(|&k| member.visible[k]);
        let pose = player.at(first.map_or(0.0, |k| samples[k].time.midpoint(samples[k + 1].time)));
        sorted.map(|pieces| rig::pairs(self.request.scene, pieces.into_iter(), leaders, &pose))
    }

    /// For a member without geometry, if its node is rigid and shows at the start.
    fn shell(
        &self,
        member: &Member,
        bone: usize,
        original: &Original<'_>,
        player: &Player<'_>,
    ) -> Option<Pair> {
        let fitted = member.node.filter(|_| member.pieces.is_empty() && !member.changes_shape)?;
        let node = original.node(fitted.0);
        let world = Some(player.at(0.0)).filter(|start| start.visible[node])?.world[node];
        let shell = Body::shell(node, &world, self.request.shell);
        let world_from_bone =
            original.placement * self.request.placement.inverse() * member.world[0];
        let bone_from_node = world_from_bone.inverse().to_affine() * world;
        let carried = shell.points.iter().map(|&point| bone_from_node.transform_point3(point));
        let carried = Body::rigid(bone, carried.collect());
        let name = self.request.scene.label(NodeId(node));
        Some(Pair::rigid(name, shell, &carried, bone_from_node).into_shell())
    }

    /// When a flipbook's page shows, in all repeats.
    fn windows(&self, member: &Member) -> Vec<Range<f64>> {
        let Request { clip, repeats, .. } = *self.request;
        let in_pass = |pass: usize| {
            // The printed period is rounded, so later passes begin a little off.
            let (start, margin) = (pass as f64 * clip.duration, 1e-5 + pass as f64 * 1e-6);
            member.windows.iter().map(move |it| start + it.start + margin..start + it.end - margin)
        };
        (0..repeats).flat_map(in_pass).filter(|window| !window.is_empty()).collect()
    }
}

/// The slots of a chain as the game plays them.
struct Played {
    /// Each with the seconds during which it shows.
    slots: Vec<(Placed, Range<f64>)>,
    repeats: usize,
    /// Of one pass, in seconds.
    length: f64,
}

impl Played {
    fn new(performances: &[Performance], placement: Isometry, repeats: usize) -> Self {
        let slot = |(index, performance): (usize, &Performance)| {
            let times = &performance.key_times;
            let is_last = index + 1 == performances.len();
            // Two slots' sums of the same times may differ in their last bit.
            let end = if is_last { f64::INFINITY } else { times[times.len() - 2] - 1e-9 };
            (Placed { performance: performance.clone(), placement }, times[index.min(1)]..end)
        };
        let slots = performances.iter().enumerate().map(slot).collect();
        Self { slots, repeats, length: performances[0].duration() }
    }

    /// The source's schedule, with the times that the result needs watching at.
    fn with_keyframes(&self, source: &Schedule) -> Schedule {
        let end = source.times[source.times.len() - 1];
        let mut times = Vec::new();
        for (Placed { performance, .. }, shown) in &self.slots {
            times.extend(&performance.key_times);
            for (leg, span) in performance.key_times.windows(2).enumerate() {
                if span[0] >= end || !shown.contains(&span[0]) {
                    continue;
                }
                // An imported spin that the curves no longer follow must not hide between their
                // samples.
                let radians =
                    performance.legs.iter().map(|legs| legs[leg].radians.abs()).fold(0.0, f64::max);
                let watched = source.times.partition_point(|&time| time <= span[1])
                    - source.times.partition_point(|&time| time < span[0]);
                let needed = (radians / std::f64::consts::FRAC_PI_2).min(1e6) as usize;
                times.extend(inner_times(
                    span[0],
                    span[1],
                    if needed > watched { needed } else { 0 },
                ));
            }
        }
        if self.repeats > 1 {
            times.push(self.length - 1e-6);
        }
        let passes = (0..self.repeats).map(|pass| pass as f64 * self.length);
        let mut schedule = source.clone();
        schedule.add(passes.flat_map(|start| times.iter().map(move |time| start + time)));
        schedule
    }
}

impl Playback for Played {
    fn pose(&self, time: f64, pose: &mut Pose) {
        let pass = ((time / self.length) as usize).min(self.repeats - 1);
        let time = (time - pass as f64 * self.length).max(0.0);
        let begun = self.slots.partition_point(|(_, shown)| shown.start <= time);
        let (slot, shown) = &self.slots[begun.saturating_sub(1)];
        slot.pose(time.min(shown.end), pose);
    }
}

/// The second half of an unfolded swing, played against the first half's clock.
struct Backwards<'a>(&'a Played);

impl Playback for Backwards<'_> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        self.0.pose(self.0.length - time, pose);
    }
}

/// When the export jumps: in the millisecond after the source does, or in the last of a pass.
fn spared(request: &Request<'_>, original: &Original<'_>) -> Vec<(f64, f64)> {
    // Knots this close are one. An editor may have moved an imported jump a little, and one that
    // ends a period is made just before.
    let is_loose = request.import.is_some() || request.repeats > 1;
    let play = if is_loose { JUMP_SECONDS } else { 2.0 * SAME_TIME };
    let end = original.clip.duration;
    let ramp = |jump: &Jump| {
        let start = jump.start.min(end - JUMP_SECONDS);
        (start - play, jump.end.max(start + JUMP_SECONDS) + 2.0 * SAME_TIME)
    };
    let jumps = &original.schedule.jumps;
    // The hold before a trigger, and catching up after it.
    let wait = request.needs_trigger().then_some((-JUMP_SECONDS, 2.0 * JUMP_SECONDS));
    // If each period ends with a jump back, so does the last, as the source does when it loops.
    let ends_period = |jump: &Jump| (jump.end - request.clip.duration).abs() <= JUMP_SECONDS;
    let last =
        (request.repeats > 1 && jumps.iter().any(ends_period)).then_some(Jump { start: end, end });
    wait.into_iter().chain(jumps.iter().chain(&last).map(ramp)).collect()
}

fn between(schedule: &Schedule, window: &Range<f64>) -> Schedule {
    let first = schedule.times.partition_point(|&time| time <= window.start);
    let inside = schedule.times[first..].iter().copied().take_while(|&time| time < window.end);
    let times = [window.start].into_iter().chain(inside).chain([window.end]).collect();
    Schedule { times, jumps: Vec::new() }
}

/// A flipbook page's deviation, with its curve put on the whole clip's time.
fn spread(page: Deviation, window: &Range<f64>, duration: f64) -> Deviation {
    let point = |index: usize| {
        let time = (index as f64 + 0.5) / CURVE_POINTS as f64 * duration;
        let share = (time - window.start) / (window.end - window.start);
        let point = page.curve.get((share * CURVE_POINTS as f64) as usize);
        point.filter(|_| share >= 0.0).copied().unwrap_or(0.0)
    };
    Deviation { curve: (0..CURVE_POINTS).map(point).collect(), ..page }
}
