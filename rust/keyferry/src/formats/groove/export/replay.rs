//! Plays the written files by the games' rules, and measures them against the scene.

use std::collections::{HashMap, HashSet};

use glam::DAffine3;

use super::edit::Edit;
use super::keys::{Part, Plan};
use super::merge::Merged;
use super::report;
use super::request::{REST_POSE, Request};
use super::shown::Shown;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::allowance::Allowance;
use crate::export::losses::NOT_CARRIED;
use crate::format::ClipReport;
use crate::formats::groove::binary::ActorId;
use crate::formats::groove::bound::BoundGrooves;
use crate::formats::groove::check;
use crate::formats::groove::codes::{ONE_SHOT, UNFIT_PART};
use crate::formats::groove::playback::Moment;
use crate::formats::groove::timing::{Knots, Sweep};
use crate::length::Length;
use crate::measure::{Deviation, Pair};
use crate::scene::body::Body;
use crate::scene::{Clip, NodeId, Playback, Player, Pose};
use crate::schedule::{Jump, Schedule};

const UNLIKE_A_WAVE: &str = "key it as a steady spin, or as a swing that takes as long each way \
                             and does not pause; parts of one clip must pass their middles or \
                             ends together";
const BENDS: &str = "weight each vertex to one bone";

/// An actor is rigid, so no groove can follow a skin that bends by more than is allowed.
pub(super) fn refuse_blended_skins(
    request: &Request<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let scene = &request.scene;
    let mut pieces: Vec<_> = request.skins.iter().collect();
    pieces.sort_by_key(|(piece, _)| **piece);
    let pair = |(&piece, skin): (&NodeId, &Body)| {
        Pair::deforming(scene.label(piece), skin.clone(), Body::of(scene, piece))
    };
    let pairs: Vec<Pair> = pieces.into_iter().map(pair).collect();
    for (it, allowance) in
        request.loops.iter().zip(&request.allowances).filter(|_| !pairs.is_empty())
    {
        let player = Revealed(Player::new(scene, Some(&it.clip)));
        let deviation = allowance.measure(&player, &player, &pairs, &Schedule::of(&it.clip));
        let explain = |miss: Diagnostic| {
            let message = format!("a blended skin bends, and an actor cannot: {}", miss.message);
            Diagnostic { message, ..miss }.help(BENDS)
        };
        // A skin that passes is measured again, with all else.
        let mut findings = Diagnostics::default();
        allowance
            .report(&deviation, 0, explain, &mut findings)
            .inspect_err(|_| log.extend(findings))?;
    }
    Ok(())
}

/// A report for each clip. What strays too far is an error in `log`.
pub(super) fn measure(
    request: &Request<'_>,
    plan: &Plan,
    edit: &Edit,
    written: &Merged<'_>,
    log: &mut Diagnostics,
) -> Result<Vec<ClipReport>, Refused> {
    let bound = BoundGrooves::new(&written.assembly, written.file.grooves());
    let actors: Vec<Vec<ActorId>> = edit
        .actors
        .iter()
        .map(|actors| actors.iter().map(|id| written.ids[id]).collect())
        .collect();
    let (rest, children) = (Player::new(&request.scene, None).at(0.0), request.scene.children());
    let shown = |(part, actors): (&Part, &Vec<ActorId>)| {
        let is_seen =
            request.scene[part.node()].mesh.is_some() || children[part.node().0].is_empty();
        let (node, actor) = (part.node(), actors[actors.len() - 1]);
        let own = is_seen.then(|| Shown::new(request, &rest, node, actor, &bound));
        own.into_iter().chain(Shown::carried(request, node, actor))
    };
    let shown = plan.parts.iter().zip(&actors).flat_map(shown).collect();
    bystanders(request, edit, written, &bound, log);
    let comparison = Comparison { request, plan, bound: &bound, actors, shown };

    let mut reports = Vec::new();
    for index in 0..request.loops.len() {
        reports.extend(comparison.timed(index, log)?);
    }
    if request.loops.is_empty() {
        let still = Clip::new(REST_POSE, Vec::new());
        let replay = comparison.replay(None);
        let deviation =
            comparison.run(&still, &request.at_rest, &replay, &Schedule::of(&still), |_| true);
        request.at_rest.report(&deviation, 0, |miss| miss.help("apply its transform"), log)?;
    }
    for ((slot, clip), allowance) in request.sweeps.iter().zip(&request.sweep_allowances) {
        reports.extend(comparison.sweep(*slot, clip, allowance, log)?);
    }
    let fitted = plan
        .parts
        .iter()
        .zip(&comparison.actors)
        .filter(|(part, _)| !part.kept)
        .flat_map(|(_, actors)| actors);
    let fitted: HashSet<&String> = fitted.map(|&id| &written.assembly.actors[id].name).collect();
    let objections = check::objections(&written.file, &written.assembly).into_iter();
    let (errors, remarks): (Vec<_>, Vec<_>) = objections
        .filter(|objection| objection.object.as_ref().is_some_and(|name| fitted.contains(name)))
        .partition(|objection| objection.severity == Severity::Error);
    log.extend(errors);
    // Remarks on how the file plays are of no use if there will be no file.
    if log.stop_on_error().is_ok() {
        log.extend(remarks);
        let parts = comparison
            .shown
            .iter()
            .map(|shown| (shown.actor, shown.name.as_str(), &shown.points[..]));
        log.extend(report::ticking(&bound, parts, request.options.unit));
    }
    Ok(reports)
}

/// Carmageddon 2 rearranges wheels and pivots as it loads a car, which must not shift what the
/// scene knows nothing of.
fn bystanders(
    request: &Request<'_>,
    edit: &Edit,
    written: &Merged<'_>,
    bound: &BoundGrooves<'_>,
    log: &mut Diagnostics,
) {
    let meant = BoundGrooves::new(&edit.assembly, written.file.grooves());
    let centre = |bound: &BoundGrooves<'_>, id: ActorId| {
        Some(
            bound
                .world(id, Moment::default())
                .transform_point3(bound.assembly.own_model(id)?.bounds().centre()),
        )
    };
    let ours: HashSet<&ActorId> = edit.actors.iter().flatten().collect();
    let shifted = |id: ActorId| {
        let distance =
            centre(&meant, id)?.distance(centre(bound, written.ids[&id])?) * request.options.unit;
        let name = &edit.assembly.actors[id].name;
        (distance > request.widest).then(|| {
            let problem = UNFIT_PART.with(format!(
                "the game would shift {name:?} by {} as it loads the car",
                Length::Metres(distance)
            ));
            problem.object(name).help("under a wheel's pivot, keep the wheel at the pivot's origin")
        })
    };
    if written.file.centres_wheels() {
        log.extend(
            edit.assembly
                .actors
                .in_file_order()
                .into_iter()
                .filter(|id| !ours.contains(id))
                .filter_map(shifted),
        );
    }
}

/// The written files, playing one clip.
#[derive(Clone)]
struct Replay<'a> {
    bound: &'a BoundGrooves<'a>,
    /// The actors to pose, parents first.
    order: Vec<ActorId>,
    /// The game's clock for each of our actors: its time at the clip's 0, and whether it runs.
    /// Other people's grooves rest.
    clocks: HashMap<ActorId, (f64, bool)>,
    /// The actors whose curves hold the game's whole degrees, and are judged by them.
    ticking: HashSet<ActorId>,
    sweep: Option<Sweep>,
    unit: f64,
}

impl Playback for Replay<'_> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        let actors = &self.bound.assembly.actors;
        pose.world.resize(actors.count(), DAffine3::IDENTITY);
        pose.visible.resize(actors.count(), true);
        let input = self.sweep.as_ref().map(|sweep| sweep.input(time));
        for &id in &self.order {
            let time =
                self.clocks.get(&id).map(|&(start, runs)| if runs { start + time } else { start });
            let moment = Moment { time, inputs: input.as_ref().map_or(&[], |it| it), exact: false };
            let mut local = match self.bound.mover(id).filter(|_| self.ticking.contains(&id)) {
                Some(mover) => mover.ticking(moment),
                None => self.bound.local(id, moment),
            };
            local.translation *= self.unit;
            pose.world[id.0] =
                actors.parent(id).map_or(local, |parent| pose.world[parent.0] * local);
        }
    }
}

/// The scene, playing one clip. Nothing counts as hidden, since an actor that is must still be in
/// its place.
struct Revealed<'a>(Player<'a>);

impl Playback for Revealed<'_> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        self.0.sample(time, pose);
        pose.visible.fill(true);
    }
}

struct Comparison<'a> {
    request: &'a Request<'a>,
    plan: &'a Plan,
    bound: &'a BoundGrooves<'a>,
    /// Of each part.
    actors: Vec<Vec<ActorId>>,
    shown: Vec<Shown>,
}

impl Comparison<'_> {
    /// `None` if the loop strays too far, which is then an error in `log`.
    fn timed(&self, index: usize, log: &mut Diagnostics) -> Result<Option<ClipReport>, Refused> {
        let (request, it) = (self.request, &self.request.loops[index]);
        let allowance = &request.allowances[index];
        let own = || {
            self.plan.parts.iter().zip(&self.actors).filter(|(part, _)| part.owner == Some(index))
        };
        let movers: Vec<_> =
            own().flat_map(|(_, actors)| actors).filter_map(|&id| self.bound.mover(id)).collect();
        let mut schedule = Schedule::of(&it.clip).between(it.start, it.clip.duration);
        for mover in &movers {
            let knots = Knots::of(
                &mover.groove,
                self.plan.clocks[index],
                it.clip.duration - it.start,
                log,
            )?;
            schedule.add(knots.times.iter().chain(&knots.jumps).map(|time| time + it.start));
        }
        // A loop leaps from its end to its start, and a wave that leaps there shows its other side
        // at either.
        if movers
            .iter()
            .any(|mover| mover.groove.parameters().iter().any(|parameter| parameter.jumps()))
        {
            schedule.jumps.insert(0, Jump { start: it.start, end: it.start });
            schedule.jumps.push(Jump { start: it.clip.duration, end: it.clip.duration });
        }
        let replay = self.replay(Some(index));
        let moves =
            |shown: &Shown| self.follows(shown, |node| request.owners[node.0] == Some(index));
        let once = schedule.between(it.parked(), it.parked());
        let once = Schedule { jumps: Vec::new(), ..once };
        let still = self.run(&it.clip, allowance, &replay, &once, |shown| !moves(shown));
        let deviation = self.run(&it.clip, allowance, &replay, &schedule, moves).max(still);

        let mut findings = Diagnostics::default();
        let remedy = |miss: Diagnostic| miss.help(UNLIKE_A_WAVE);
        if let Ok(report) = allowance.report(&deviation, movers.len(), remedy, &mut findings) {
            log.extend(findings);
            return Ok(Some(ClipReport { keys_in: it.keys, ..report }));
        }
        // The worst vertex may only be carried by the part whose keys are at fault.
        let mut faults = Vec::new();
        for (part, _) in own().filter(|(part, _)| part.misses() && !part.is_one_shot(request)) {
            let is_carried = |shown: &Shown| self.follows(shown, |node| node == part.node());
            let mut own = self.run(&it.clip, allowance, &replay, &schedule, is_carried);
            for error in own.parts.values_mut() {
                error.name = request.scene.label(part.culprit(request));
            }
            let mut said = Diagnostics::default();
            let is_wrong_itself = part.fit.error * request.options.unit > request.widest;
            if is_wrong_itself && allowance.report(&own, 0, remedy, &mut said).is_err() {
                faults.extend(said);
            }
        }
        // A one-shot part is out of place during every clip, and already has an error that says
        // why.
        if faults.is_empty() && !log.as_slice().iter().any(|found| found.code == ONE_SHOT.name) {
            faults.extend(findings);
        }
        log.extend(faults);
        Ok(None)
    }

    /// A sweep only shows what a slot drives, so it is reported if it still does, and is no error
    /// if not.
    fn sweep(
        &self,
        slot: i32,
        clip: &Clip,
        allowance: &Allowance,
        log: &mut Diagnostics,
    ) -> Result<Option<ClipReport>, Refused> {
        let movers = self.actors.iter().flatten().filter_map(|&id| self.bound.mover(id));
        let sweep = movers
            .flat_map(|it| it.groove.parameters())
            .filter_map(|it| Sweep::of(&it))
            .find(|it| it.slot == slot);
        let mut schedule = Schedule::of(clip);
        schedule.add(
            sweep.as_ref().map(|sweep| sweep.knots(log)).transpose()?.unwrap_or_default().times,
        );
        let moves = |shown: &Shown| {
            self.follows(shown, |node| clip.tracks.iter().any(|track| track.node == node))
        };
        let replay = Replay { sweep, ..self.replay(None) };
        let deviation = self.run(clip, allowance, &replay, &schedule, moves);
        if let Ok(report) =
            allowance.report(&deviation, 1, |miss| miss, &mut Diagnostics::default())
        {
            return Ok(Some(report));
        }
        let problem = NOT_CARRIED.with(format!(
            "{:?} is only a preview of slot {slot}, which does not move {:?} that way",
            clip.name, deviation.part
        ));
        log.push(
            problem
                .object(&deviation.part)
                .clip(&clip.name)
                .help("its keys are not exported; bind a slot in the object's groove settings"),
        );
        Ok(None)
    }

    /// Whether one of the nodes that carry `shown` passes the test.
    fn follows(&self, shown: &Shown, test: impl Fn(NodeId) -> bool) -> bool {
        let joints = self
            .request
            .skins
            .get(&shown.node)
            .into_iter()
            .flat_map(|skin| &skin.joints)
            .map(|joint| NodeId(joint.0));
        joints.chain([shown.node]).any(|node| self.request.scene.lineage(node).any(&test))
    }

    fn replay(&self, running: Option<usize>) -> Replay<'_> {
        let clock = |part: &Part| match part
            .owner
            .map(|owner| (&self.request.loops[owner], self.plan.clocks[owner]))
        {
            Some((it, clock)) if part.owner == running => (clock - it.start, true),
            Some((it, clock)) => (clock - it.start + it.parked(), false),
            None => (0.0, false),
        };
        let clocks = self
            .plan
            .parts
            .iter()
            .zip(&self.actors)
            .flat_map(|(part, actors)| actors.iter().map(move |&id| (id, clock(part))));
        let order = self.bound.assembly.actors.in_file_order();
        let ticking = self.plan.parts.iter().zip(&self.actors).filter(|(part, _)| part.ticks);
        let ticking = ticking.filter_map(|(_, actors)| actors.last().copied()).collect();
        Replay {
            bound: self.bound,
            order,
            clocks: clocks.collect(),
            ticking,
            sweep: None,
            unit: self.request.options.unit,
        }
    }

    /// Measures what is `chosen`, and poses no more than that needs.
    fn run(
        &self,
        clip: &Clip,
        allowance: &Allowance,
        replay: &Replay<'_>,
        schedule: &Schedule,
        chosen: impl Fn(&Shown) -> bool,
    ) -> Deviation {
        let (scene, actors) = (&self.request.scene, &self.bound.assembly.actors);
        let shown: Vec<&Shown> = self.shown.iter().filter(|shown| chosen(shown)).collect();
        let needed: HashSet<ActorId> =
            shown.iter().flat_map(|shown| actors.lineage(shown.actor)).collect();
        let mut replay = replay.clone();
        replay.order.retain(|id| needed.contains(id));
        let mut player = Player::new(scene, Some(clip));
        if self.request.skins.is_empty() {
            player = player.only(
                &shown.iter().flat_map(|shown| scene.lineage(shown.node)).collect::<Vec<_>>(),
            );
        }
        let pairs: Vec<Pair> = shown.iter().map(|shown| shown.pair(replay.unit)).collect();
        allowance.measure(&Revealed(player), &replay, &pairs, schedule)
    }
}
