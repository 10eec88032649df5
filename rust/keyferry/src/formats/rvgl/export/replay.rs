//! Measures an export by printing it, reading it back, and playing it by the game's rules.

use glam::DAffine3;

use super::keys::SlotAnimation;
use super::request::Request;
use super::skeleton::{Member, Skeleton};
use crate::diagnostic::{Diagnostics, Refused};
use crate::formats::rvgl::binary::mesh::Mesh;
use crate::formats::rvgl::binary::records::Placement;
use crate::formats::rvgl::model::Model;
use crate::formats::rvgl::playback::{Performance, Placed};
use crate::formats::rvgl::syntax::{self, print};
use crate::measure::{CURVE_POINTS, Deviation, Pair, measure_except};
use crate::rig::{Piece, SAME_TIME};
use crate::scene::body::Body;
use crate::scene::{Playback, Player, Pose};
use crate::schedule::{JUMP_SECONDS, Jump, Schedule, inner_times};
use crate::text::Text;

/// How far an export is from its source.
#[derive(Default)]
pub(super) struct Replayed {
    /// Of all that must keep the tolerance.
    pub(super) exact: Deviation,
    /// Of the meshes that the user let be approximated.
    pub(super) approximate: Deviation,
}

/// `models` holds each member's.
pub(super) fn replay(
    request: &Request<'_>,
    skeleton: &Skeleton,
    slots: &[SlotAnimation],
    models: &[Option<Model>],
    schedule: &Schedule,
    log: &mut Diagnostics,
) -> Result<Replayed, Refused> {
    let source = Player::new(request.scene, Some(request.clip));
    let record = Placement::new(0, request.placement, &request.axes).to_bytes();
    let placement =
        Placement::parse(&record).map_or(request.placement, |placed| placed.pose(&request.axes));
    let mut replayed = Replayed::default();
    for slot in slots {
        // The track gives models their numbers later, which moves nothing.
        let mut animation = slot.animation.clone();
        animation.references().for_each(|(_, id)| *id = 0);
        let document =
            syntax::parse(&Text::decode("the export", print::block(&animation).as_bytes()), log)?;
        let performance = Performance::new(&document.animations[0].value, &request.axes);
        let (schedule, spared) =
            (with_keyframes(schedule, &performance), spared(request, schedule));
        let result = Placed { performance, placement };
        let deviation = |pairs: &[Pair], schedule: &Schedule| {
            let pass =
                |result: &dyn Playback| measure_except(&source, result, pairs, schedule, &spared);
            match pairs {
                [] => Deviation::default(),
                _ if slot.is_unfolded => pass(&result).max(pass(&Backwards(&result))),
                _ => pass(&result),
            }
        };

        let (mut exact, mut approximate) = (Vec::new(), Vec::new());
        for &(index, id) in &slot.shown {
            let (member, bone) = (
                &skeleton.members[index],
                animation.bones.iter().position(|bone| bone.id == id).unwrap_or(0),
            );
            let pairs = pairs(request, member, bone, models[index].as_ref());
            for window in &member.windows {
                let page =
                    deviation(&pairs, &schedule.between(window.start + 1e-5, window.end - 1e-5));
                replayed.approximate =
                    replayed.approximate.max(spread(page, window, request.clip.duration));
            }
            if !member.windows.is_empty() {
                continue;
            }
            for (piece, pair) in member.pieces.iter().zip(pairs) {
                if skeleton.approximated.contains(&piece.node) {
                    &mut approximate
                } else {
                    &mut exact
                }
                .push(pair);
            }
            exact.extend(shell(request, &source, member, bone));
        }
        replayed = Replayed {
            exact: replayed.exact.max(deviation(&exact, &schedule)),
            approximate: replayed.approximate.max(deviation(&approximate, &schedule)),
        };
    }
    Ok(replayed)
}

/// One for each of a member's pieces, on the vertices that the model's bytes give.
fn pairs(request: &Request<'_>, member: &Member, bone: usize, model: Option<&Model>) -> Vec<Pair> {
    let written = model.and_then(|model| Mesh::parse(&model.mesh.as_ref()?.to_bytes()).ok());
    let points: Vec<_> = match written {
        Some(mesh) => mesh
            .vertices
            .iter()
            .map(|[position, _]| request.axes.point(position.as_dvec3()))
            .collect(),
        None => member.pieces.iter().flat_map(|placeholder| placeholder.points()).collect(),
    };
    let mut points = points.into_iter();
    let pair = |piece: &Piece| {
        piece.pair(
            request.scene,
            Body::rigid(bone, points.by_ref().take(piece.source.points.len()).collect()),
        )
    };
    member.pieces.iter().map(pair).collect()
}

/// For a member without geometry, if its node is rigid and shows at the start.
fn shell(request: &Request<'_>, source: &Player<'_>, member: &Member, bone: usize) -> Option<Pair> {
    let node = member.node.filter(|_| member.pieces.is_empty() && !member.changes_shape)?;
    let world = Some(source.at(0.0)).filter(|start| start.visible[node.0])?.world[node.0];
    let (shell, bone_from_node): (_, DAffine3) =
        (Body::shell(node.0, &world, request.shell), member.world[0].inverse().to_affine() * world);
    let carried = Body::rigid(
        bone,
        shell.points.iter().map(|&point| bone_from_node.transform_point3(point)).collect(),
    );
    Some(Pair::rigid(request.scene.label(node), shell, &carried, bone_from_node).into_shell())
}

/// The source's schedule, with the times that the result needs watching at.
fn with_keyframes(source: &Schedule, result: &Performance) -> Schedule {
    let mut schedule = source.clone();
    let end = source.times[source.times.len() - 1];
    let mut times = result.key_times.clone();
    for (leg, span) in result.key_times.windows(2).enumerate().filter(|(_, span)| span[0] < end) {
        // An imported spin that the curves no longer follow must not hide between their samples.
        let radians = result.legs.iter().map(|legs| legs[leg].radians.abs()).fold(0.0, f64::max);
        let watched = source.times.partition_point(|&time| time <= span[1])
            - source.times.partition_point(|&time| time < span[0]);
        let needed = (radians / std::f64::consts::FRAC_PI_2).min(1e6) as usize;
        times.extend(inner_times(span[0], span[1], if needed > watched { needed } else { 0 }));
    }
    schedule.add(times);
    schedule
}

/// When the export jumps: in the millisecond after the source does, or in the clip's last.
fn spared(request: &Request<'_>, source: &Schedule) -> Vec<(f64, f64)> {
    // Knots this close are one, and an editor may have moved an imported jump a little.
    let play = if request.import.is_some() { JUMP_SECONDS } else { 2.0 * SAME_TIME };
    let ramp = |jump: &Jump| {
        let start = jump.start.min(request.clip.duration - JUMP_SECONDS);
        (start - play, jump.end.max(start + JUMP_SECONDS) + 2.0 * SAME_TIME)
    };
    // The hold before a trigger, and catching up after it.
    let wait = request.needs_trigger().then_some((-JUMP_SECONDS, 2.0 * JUMP_SECONDS));
    wait.into_iter().chain(source.jumps.iter().map(ramp)).collect()
}

/// A flipbook page's deviation, with its curve put on the whole clip's time.
fn spread(page: Deviation, window: &std::ops::Range<f64>, duration: f64) -> Deviation {
    let point = |index: usize| {
        let share = ((index as f64 + 0.5) / CURVE_POINTS as f64 * duration - window.start)
            / (window.end - window.start);
        page.curve
            .get((share * CURVE_POINTS as f64) as usize)
            .filter(|_| share >= 0.0)
            .copied()
            .unwrap_or(0.0)
    };
    Deviation { curve: (0..CURVE_POINTS).map(point).collect(), ..page }
}

/// The second half of an unfolded swing, played against the first half's clock.
struct Backwards<'a>(&'a Placed);

impl Playback for Backwards<'_> {
    fn pose(&self, time: f64, pose: &mut Pose) {
        self.0.pose(self.0.performance.duration() - time, pose);
    }
}
