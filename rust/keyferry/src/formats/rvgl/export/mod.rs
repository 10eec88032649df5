//! A scene into a track.
//!
//! [`request`] gathers what was asked for. [`trees`] takes each clip apart into what moves
//! independently and finds the [`copies`], and [`search`] decides what shares a slot. For each
//! [`portion`], [`skeleton`] makes bones and meshes, [`keys`] makes them move, and [`replay`]
//! measures the result as the game would play it.

mod advice;
mod copies;
mod fit;
mod flipbook;
mod geometry;
mod handover;
mod keys;
mod likeness;
mod materials;
mod object;
mod period;
mod portion;
mod replay;
mod request;
mod search;
mod shading;
mod skeleton;
mod sounds;
mod tiling;
mod trees;
mod verbatim;
mod warnings;

use self::object::{Made, Room};
use self::replay::Replayed;
pub(super) use self::request::AIMS;
use self::request::{Given, Request};
use super::animation::{MOST_BONES, MOST_KEYFRAMES};
use super::codes::NO_ANIMATION;
use super::look::LookOptions;
use super::options::{Settings, Units, WriteOptions};
use super::track::{self, ClipName, ClipRequest, ExportName, Object, SlotChoice, Track, budget};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::export::allowance::TOLERANCE_WIDENED;
use crate::format::{ClipReport, Context, Written};
use crate::names::UniqueNames;
use crate::scene::Scene;
use crate::scene::body::Bounds;

/// Share of the tolerance by which two meshes may differ and still be one model.
const MODEL_SHARING: f64 = 0.005;

pub(super) fn write(
    scene: &Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let axes = Units::axes_for(scene, cx, log)?;
    let world = track::world::bounds(cx, log);
    let given = Given {
        options: cx.options.parse::<WriteOptions>(log)?,
        look: cx.options.parse::<LookOptions>(log)?,
        settings: cx.options.parse::<Settings>(log)?,
        axes,
        world: world.map(|world| Bounds::of([world.min, world.max].map(|it| axes.point(it)))),
    };
    let options = &given.options;
    // With `sync`, an export of nothing takes out all that the source once wrote.
    if scene.clips.is_empty() && !options.sync {
        let problem = NO_ANIMATION.with("the model has no animation, and an RVGL object is one");
        return Err(
            log.refuse(problem.help("export it from your 3D program with its animation included"))
        );
    }
    let scene = &*super::look::without_scenery(scene);
    materials::report_losses(scene, log);
    let requests = Request::all(scene, &given, cx, log)?;
    let sounds = sounds::read(&options.sounds, cx, log)?;
    let name = ExportName {
        name: options.name.as_deref().unwrap_or(cx.name).to_owned(),
        id: options.id.clone().filter(|id| !id.is_empty()),
        adopts: options.adopt.clone(),
    };
    let stays = options.sync.then_some(&options.keep[..]);
    let mut track = Track::for_export(name, clip_requests(&requests), stays, cx, log)?;
    log.extend(advice::overlap(&requests));

    let looks = materials::looks(&requests, &mut track.pages, cx, log)?;
    let room = Room {
        slots: track.free_slots(),
        models: track.free_models(),
        records: track.free_records(),
    };
    let Made { mut objects, errors } = object::make_all(&requests, &looks, room, cx, log)?;
    shading::bake(&mut objects, given.look.shading, &axes);
    warnings::give(&requests, &objects, log);

    let counts: Vec<Counts> = (0..requests.len()).map(|clip| Counts::of(clip, &objects)).collect();
    let gaps = track.add(objects, &sounds, &axes, log)?;
    let reports: Vec<_> = (requests.iter().zip(errors).zip(gaps).zip(counts))
        .map(|(((request, errors), gap), counts)| report(request, errors, gap, counts, log))
        .collect();
    let mut clips = reports.into_iter().collect::<Result<Vec<_>, _>>()?;
    log.stop_on_error()?;
    let (written, models) = track.finish(log)?;
    for clip in &mut clips {
        clip.budgets.push(models.clone());
    }
    Ok(Written { clips, ..written })
}

fn clip_requests<'a>(requests: &'a [Request<'_>]) -> Vec<ClipRequest<'a>> {
    let mut names = UniqueNames::default();
    let clip_request = |request: &'a Request<'_>| {
        let boxes = |is_home: bool| {
            request.triggers.iter().filter(|it| it.is_home == is_home).map(|it| it.record).collect()
        };
        let is_home = matches!(request.slot_choice, SlotChoice::Home(_));
        ClipRequest {
            name: ClipName {
                name: names.claim(&request.clip.name, usize::MAX),
                id: request.id.clone(),
            },
            slot_choice: request.slot_choice,
            source: request.import.as_ref().map(|import| &import.animation),
            imported: request.imported_records().filter(|_| is_home),
            boxes: boxes(false),
            imported_boxes: boxes(true),
        }
    };
    requests.iter().map(clip_request).collect()
}

/// How much of the game's limits a clip's slots take.
struct Counts {
    most_bones: usize,
    most_keyframes: usize,
    keyframes: usize,
}

impl Counts {
    fn of(clip: usize, objects: &[Object]) -> Self {
        let slots =
            || objects.iter().filter(|object| object.is_of(clip)).flat_map(|object| &object.slots);
        Self {
            most_bones: slots().map(|slot| slot.bones.len()).max().unwrap_or(0),
            most_keyframes: slots().map(|slot| slot.keyframes.len()).max().unwrap_or(0),
            keyframes: slots().map(|slot| slot.keyframes.len()).sum(),
        }
    }
}

/// `gap` is the metres by which sharing a model has moved a vertex.
fn report(
    request: &Request<'_>,
    Replayed { exact, approximate }: Replayed,
    gap: f64,
    counts: Counts,
    log: &mut Diagnostics,
) -> Result<ClipReport, Refused> {
    let exact = exact.plus(gap);
    // Within one game unit, a wider aim is how the game's limits are meant to be met.
    let is_within_unit = exact.total(request.clip) <= *AIMS.end();
    let remedy = |miss: Diagnostic| match miss.code == TOLERANCE_WIDENED.name && is_within_unit {
        true => miss.severity(Severity::Note),
        false => miss.help("shorten or simplify the motion"),
    };
    let mut report = request.allowance.report(&exact, counts.keyframes, remedy, log)?;
    if approximate.distance > 0.0 {
        let all = exact.max(approximate.plus(gap)).report(request.clip, report.tolerance, 0);
        report.max_error = report.max_error.max(all.max_error);
        report.error_curve = all.error_curve;
    }
    report.budgets = vec![
        budget("bones", counts.most_bones, MOST_BONES),
        budget("keyframes", counts.most_keyframes, MOST_KEYFRAMES),
    ];
    Ok(report)
}
