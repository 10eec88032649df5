//! A scene into a track: each clip becomes an object of one or more slots.
//!
//! [`request`] gathers what was asked for, [`skeleton`] turns the clip into bones and meshes,
//! [`keys`] makes them move, and [`replay`] measures the result as the game would play it.

mod advice;
mod fit;
mod flipbook;
mod geometry;
mod keys;
mod materials;
mod object;
mod replay;
mod request;
mod shading;
mod skeleton;
mod tiling;

use self::request::{Given, Request};
use super::animation::{MOST_ASSETS, MOST_BONES, MOST_KEYFRAMES};
use super::codes::NO_ANIMATION;
use super::look::LookOptions;
use super::options::{Settings, Units, WriteOptions};
use super::track::{Mark, Object, SlotRequest, Track};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Budget, ClipReport, Context, Written};
use crate::measure::Deviation;
use crate::names::UniqueNames;
use crate::rig;
use crate::scene::Scene;

/// Share of the tolerance by which two meshes may differ and still be one model.
const MODEL_SHARING: f64 = 0.005;

pub(super) fn write(
    scene: &Scene,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let given = Given {
        options: cx.options.parse::<WriteOptions>(log)?,
        look: cx.options.parse::<LookOptions>(log)?,
        settings: cx.options.parse::<Settings>(log)?,
        axes: Units::axes_for(scene, cx, log)?,
    };
    let axes = given.axes;
    if scene.clips.is_empty() {
        let problem = NO_ANIMATION.with("the model has no animation, and an RVGL object is one");
        return Err(
            log.refuse(problem.help("export it from your 3D program with its animation included"))
        );
    }
    let scene = &*super::look::without_scenery(scene);
    materials::report_losses(scene, log);
    let mut requests = Request::all(scene, &given, cx, log)?;
    let (name, mut clip_names) =
        (given.options.name.as_deref().unwrap_or(cx.name), UniqueNames::default());
    let slot_requests = requests.iter().map(|request| SlotRequest {
        mark: Mark::new(name, &clip_names.claim(&request.clip.name, usize::MAX)),
        slot_choice: request.slot_choice,
        source: request.import.as_ref().map(|import| &import.animation),
    });
    let mut track = Track::open(slot_requests.collect(), axes, cx, log)?;
    for (index, request) in
        requests.iter_mut().enumerate().filter(|(_, request)| request.import.is_none())
    {
        request.placement = track.fixed_origin(index).unwrap_or(request.placement);
    }
    log.extend(advice::overlap(&requests));

    let looks = materials::looks(&requests, &mut track.pages, cx, log)?;

    // A clip that fails does not stop the others, so that all problems are told at once.
    let mut free_models = track.free_models();
    let mut results = Vec::new();
    let mut problems = Diagnostics::default();
    for (index, request) in requests.iter().enumerate() {
        cx.checkpoint(log)?;
        let mut own = Diagnostics::default();
        let share = free_models / (requests.len() - index);
        let result = object::make(request, &looks, share, cx, &mut own);
        let used = result.as_ref().map_or(0, |(object, _)| object.models.len());
        free_models = free_models.saturating_sub(used);
        results.push(result);
        problems.extend(own);
    }
    log.extend(rig::once_per_mesh(problems.into_iter().collect()));
    let made = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (mut objects, deviations): (Vec<Object>, Vec<Deviation>) = made.into_iter().unzip();
    shading::bake(&mut objects, given.look.shading, &axes);

    let mut clips = Vec::new();
    for (index, (object, mut deviation)) in objects.into_iter().zip(deviations).enumerate() {
        let request = &requests[index];
        let bones = object.slots.iter().map(|slot| slot.bones.len()).max().unwrap_or(0);
        let keyframes: Vec<usize> = object.slots.iter().map(|slot| slot.keyframes.len()).collect();
        let budgets = vec![
            budget("bones", bones, MOST_BONES),
            budget("keyframes", keyframes.iter().copied().max().unwrap_or(0), MOST_KEYFRAMES),
        ];
        deviation.distance += track.add(index, object, MODEL_SHARING * request.tolerance, log)?;
        let report = deviation.report(request.clip, request.tolerance, keyframes.iter().sum());
        clips.push(ClipReport { budgets, ..report });
    }
    log.stop_on_error()?;
    let (written, models) = track.finish(log)?;
    clips.iter_mut().for_each(|clip| clip.budgets.push(budget("models", models, MOST_ASSETS)));
    Ok(Written { clips, ..written })
}

fn budget(name: &str, used: usize, limit: usize) -> Budget {
    Budget { name: name.to_owned(), used, limit }
}
