//! Deforming meshes and changing materials as a series of still meshes, switched by `Visible`, the
//! way artists fake a flag.
//!
//! Each still mesh costs one of the track's 64 models, so they are spent on one period, and frames
//! that look the same are one mesh.

mod changes;
mod frame;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use self::changes::Changes;
pub(super) use self::changes::materials_look_alike;
use super::geometry;
use super::request::Request;
use super::skeleton::{Member, into_models};
use crate::diagnostic::Diagnostics;
use crate::export::losses::NOT_CARRIED;
use crate::formats::rvgl::options::Deform;
use crate::rig::{Cut, Rig};
use crate::scene::{MaterialId, MaterialTrack, NodeId, Player, Scene};
use crate::schedule::inner_times;

const DEFAULT_RATE: u8 = 12;
const FASTEST_RATE: u8 = 60;
/// Unless a rate is asked for, one clip leaves at least half of a track's models to others.
const DEFAULT_MOST_FRAMES: usize = 32;
/// Each change of frame is a keyframe, and this many take eight slots.
const MOST_TURNS: usize = 2000;
/// Times closer than this are one, in seconds.
const SAME_TURN: f64 = 2e-3;

pub(super) fn is_wanted(request: &Request<'_>) -> bool {
    request.deform == Deform::Flipbook
}

/// Twice the request's rate, as far as the option goes.
pub(super) fn smoother_rate(request: &Request<'_>) -> u8 {
    request.look.flipbook_rate.unwrap_or(DEFAULT_RATE).saturating_mul(2).min(FASTEST_RATE)
}

/// The nodes that become still meshes: those that are `bending`, and any whose material changes.
pub(super) fn nodes(request: &Request<'_>, bending: &[NodeId]) -> Vec<NodeId> {
    let changing: BTreeSet<MaterialId> = changing_tracks(request).map(|it| it.material).collect();
    let changes = |node: NodeId| materials_of(request.scene, node).any(|it| changing.contains(&it));
    let is_needed = |node: &NodeId| bending.contains(node) || is_wanted(request) && changes(*node);
    request.nodes.iter().copied().filter(is_needed).collect()
}

/// Warns of the changing materials of a request that asks for no flipbook.
pub(super) fn warn_of_still_materials(request: &Request<'_>, log: &mut Diagnostics) {
    let (scene, clip) = (request.scene, request.clip);
    for track in changing_tracks(request).filter(|_| !is_wanted(request)) {
        let shows = |node: &&NodeId| materials_of(scene, **node).any(|it| it == track.material);
        let Some(&node) = request.nodes.iter().find(shows) else { continue };
        let message = format!(
            "RVGL cannot play the changing {} of {:?} in {:?}",
            track.property.label(),
            scene.material_label(track.material),
            clip.name
        );
        let problem = NOT_CARRIED.with(message).object(scene.label(node)).clip(&clip.name);
        let problem = problem.advise("show it as a series of still meshes", "deform", "flipbook");
        if !log.as_slice().contains(&problem) {
            log.push(problem);
        }
    }
}

/// The time of the clip whose materials a member shows.
pub(super) fn material_time(member: &Member) -> f64 {
    member.windows.first().map_or(0.0, |window| window.start.midpoint(window.end))
}

fn changing_tracks<'a>(request: &'a Request<'_>) -> impl Iterator<Item = &'a MaterialTrack> {
    request.clip.material_tracks.iter().filter(|track| !track.keys().is_constant())
}

fn materials_of(scene: &Scene, node: NodeId) -> impl Iterator<Item = MaterialId> {
    let primitives = scene[node].mesh.into_iter().flat_map(|mesh| &scene[mesh].primitives);
    primitives.filter_map(|primitive| primitive.material)
}

/// All still meshes of one request.
pub(super) struct Flipbook {
    books: Vec<Book>,
    /// The nodes that frames ride on.
    pub(super) carriers: Vec<NodeId>,
    /// When a frame gives way to another, in seconds.
    pub(super) turns: Vec<f64>,
}

impl Flipbook {
    /// Plans at most `free_models` models for `nodes`. Those that are `bending` change frames
    /// together. The others only change their material, and keep their own motion exactly.
    pub(super) fn plan(
        request: &Request<'_>,
        nodes: &[NodeId],
        bending: &[NodeId],
        free_models: usize,
    ) -> Self {
        let moves = |node: &NodeId| {
            request.clip.tracks.iter().any(|track| track.node == *node && !track.is_constant())
        };
        let mut by_mover: BTreeMap<Option<NodeId>, Vec<NodeId>> = BTreeMap::new();
        for &node in nodes.iter().filter(|node| !bending.contains(node)) {
            by_mover.entry(request.scene.lineage(node).find(moves)).or_default().push(node);
        }
        let mut groups: Vec<&[NodeId]> = by_mover.values().map(Vec::as_slice).collect();
        groups.extend(Some(bending).filter(|nodes| !nodes.is_empty()));
        let share = free_models / groups.len().max(1);
        let books: Vec<Book> =
            groups.into_iter().map(|it| Book::plan(request, it, share)).collect();
        Self {
            carriers: books.iter().filter_map(|book| book.carrier).collect(),
            turns: books.iter().flat_map(|book| &book.turns).copied().collect(),
            books,
        }
    }

    /// A bone for each frame. `rig` must have the carriers as parts and the turns as knots.
    pub(super) fn pages(&self, request: &Request<'_>, rig: &Rig) -> Vec<Member> {
        self.books.iter().flat_map(|book| book.members(request, rig)).collect()
    }
}

/// Meshes that change frames together.
struct Book {
    cuts: Vec<Cut>,
    /// The deepest node that all of them move with. The frames ride on it, so that only the
    /// deformation is stepped.
    carrier: Option<NodeId>,
    /// In seconds.
    turns: Vec<f64>,
    /// Which frame shows before the first turn, and after each.
    frames: Vec<usize>,
}

impl Book {
    fn plan(request: &Request<'_>, nodes: &[NodeId], free_models: usize) -> Self {
        let (scene, clip) = (request.scene, request.clip);
        let largest = geometry::largest_piece(scene, nodes);
        let cut = |by_joint: bool| {
            nodes.iter().flat_map(move |&node| Cut::all(scene, clip, node, by_joint, largest))
        };
        let shared = |a: Option<NodeId>, b: Option<NodeId>| {
            let above_b: Vec<NodeId> = scene.lineage(b?).collect();
            scene.lineage(a?).find(|node| above_b.contains(node))
        };
        let carrier = cut(true).map(|cut| Some(cut.anchor)).reduce(shared).flatten();
        let cuts: Vec<Cut> = cut(false).collect();

        let start = Player::new(scene, Some(clip)).at(0.0);
        let pieces = cuts.iter().map(|cut| cut.bake(scene, &start, &glam::DAffine3::IDENTITY));
        let models_a_frame = into_models(request, pieces.collect()).len().max(1);
        let rate = request.look.flipbook_rate;
        let most = (free_models / models_a_frame)
            .clamp(1, rate.map_or(DEFAULT_MOST_FRAMES, |_| usize::MAX));

        let changes = Changes::new(request, &cuts, carrier);
        let period = changes.period();
        let repeats = ((clip.duration - SAME_TURN) / period).ceil().max(1.0) as usize;
        let wanted = (period * f64::from(rate.unwrap_or(DEFAULT_RATE)) - 1e-3).ceil() as usize;
        let cycle = cycle(&changes, period, wanted, most, MOST_TURNS / repeats);

        let mut book = Self { cuts, carrier, turns: Vec::new(), frames: vec![cycle[0].1] };
        for repeat in 0..repeats {
            for &(start, frame) in &cycle {
                let time = repeat as f64 * period + start;
                if book.frames.last() != Some(&frame) && time < clip.duration - SAME_TURN {
                    book.turns.push(time);
                    book.frames.push(frame);
                }
            }
        }
        book
    }

    fn members(&self, request: &Request<'_>, rig: &Rig) -> Vec<Member> {
        let player = Player::new(request.scene, Some(request.clip));
        let last = rig.samples.len() - 1;
        let carrier = self.carrier.and_then(|node| rig.part_of(node)).unwrap_or(0);
        let world = &rig.parts[carrier].world;

        // A mesh shows or hides as a whole, so a frame needs one for each set of its parts that
        // is ever seen. Each is listed with the runs of samples during which it shows.
        let mut meshes: BTreeMap<(usize, Vec<bool>), Vec<Range<usize>>> = BTreeMap::new();
        for sample in 0..last {
            let time = rig.samples[sample].time;
            let frame = self.frames[self.turns.partition_point(|&turn| turn <= time + 1e-4)];
            let pose = rig.source_pose(&player, sample);
            let shown = self.cuts.iter().map(|cut| pose.visible[cut.node.0]).collect();
            let runs = meshes.entry((frame, shown)).or_default();
            match runs.last_mut() {
                Some(run) if run.end == sample => run.end += 1,
                _ => runs.push(sample..sample + 1),
            }
        }

        let mut members = Vec::new();
        for ((_, shown), runs) in meshes {
            let seconds =
                |run: &Range<usize>| rig.samples[run.start].time..rig.samples[run.end].time;
            let windows: Vec<Range<f64>> = runs.iter().map(seconds).collect();
            // The middle of its time halves the error.
            let middle = windows[0].start.midpoint(windows[0].end);
            let middle = rig.samples.partition_point(|sample| sample.time < middle - 1e-4);
            let middle = middle.clamp(runs[0].start, runs[0].end - 1);
            let pose = rig.source_pose(&player, middle);
            let carrier_from_world = world[middle].inverse().to_affine();
            let cuts = self.cuts.iter().zip(shown).filter(|(_, is_shown)| *is_shown);
            let pieces =
                cuts.map(|(cut, _)| frame::freeze(cut, request.scene, &pose, &carrier_from_world));
            let mut visible = vec![false; last];
            for run in runs {
                visible[run].fill(true);
            }
            visible.extend(visible.last().copied());
            for pieces in into_models(request, pieces.collect()) {
                let member =
                    Member::fixed_to(carrier, world, visible.iter().copied().collect(), pieces);
                members.push(Member { windows: windows.clone(), ..member });
            }
        }
        members
    }
}

/// When each frame of one period begins, and which it is. There are `wanted` even steps if that
/// keeps within `most` different frames and `most_turns` turns.
fn cycle(
    changes: &Changes<'_>,
    period: f64,
    wanted: usize,
    most: usize,
    most_turns: usize,
) -> Vec<(f64, usize)> {
    let jumps = changes.jumps(period);
    let with_steps = |steps: usize, jumps: &[f64]| {
        let is_apart = |time: &f64| jumps.iter().all(|jump| (jump - time).abs() > SAME_TURN);
        let even = inner_times(0.0, period, steps.max(1)).filter(is_apart);
        let mut starts: Vec<f64> =
            [0.0].into_iter().chain(even).chain(jumps.iter().copied()).collect();
        starts.sort_by(f64::total_cmp);
        let ends = starts[1..].iter().chain([&period]);
        let frames = changes.frames_at(starts.iter().zip(ends).map(|(a, b)| a.midpoint(*b)));
        let mut cycle: Vec<(f64, usize)> = starts.into_iter().zip(frames).collect();
        cycle.dedup_by_key(|(_, frame)| *frame);
        cycle
    };
    let fits = |cycle: &Vec<(f64, usize)>| {
        cycle.len() <= most_turns && cycle.iter().all(|&(_, frame)| frame < most)
    };
    // A change that is over at once, such as a picture that switches, gets a turn at its very time.
    // Pauses and returns cost no frames, so there may be room for more steps than frames.
    let steps = [wanted.min(most_turns), wanted.min(most.saturating_sub(jumps.len()))];
    let exact =
        steps.into_iter().filter(|_| jumps.len() < most_turns).map(|it| with_steps(it, &jumps));
    exact
        .into_iter()
        .find(fits)
        .unwrap_or_else(|| with_steps(wanted.min(most).min(most_turns), &[]))
}
