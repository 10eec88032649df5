//! Adds clips to somebody's model. The scene's nodes find their parts by name.

use std::collections::{BTreeMap, HashMap};

use glam::DAffine3;

use super::animation::{Animator, LevelKeys};
use super::entries::Entries;
use super::files::NewFiles;
use super::offset::{self, Match, Matching};
use super::rest::Rest;

use super::{Export, driver, edit, only_errors};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::files::File;
use crate::format::{Context, Written};
use crate::formats::tpf::codes::{
    ADDED, EARLIER_EVENT, NOT_EDITABLE, PASTE, REST_POSE, TWO_POSITIONS, UNKNOWN_NODE,
};
use crate::formats::tpf::events;
use crate::formats::tpf::lua::{self, Document, Value, table};
use crate::formats::tpf::model::{Lod, Model, split_lod};
use crate::formats::tpf::options::Mode;
use crate::formats::tpf::playback::{SHELL, corners, inverse};
use crate::formats::tpf::references::Game;
use crate::formats::tpf::resources::Resources;
use crate::formats::tpf::track::gap;
use crate::length::Length;
use crate::names::nearest;
use crate::scene::body::Bounds;
use crate::scene::{NodeId, Player};

/// Metres between a node and its part within which they rest in the same place.
const SAME_PLACE: f64 = 0.002;

pub(super) fn write(
    export: &Export<'_>,
    file: &File,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let Export { scene, cx, .. } = export;
    let model = export.load(file, cx.files, log)?;
    let near = editable_level(export, &model, log)?;
    let mut rest = Rest::of(scene);
    let matches = matches(export, &model.lods[near], &mut rest, log)?;
    let matching = |(lod, level): (usize, &Lod)| {
        let matches = if lod == near {
            matches.clone()
        } else {
            offset::inherited(&model.lods[near], &matches, level, &export.axes)
        };
        Matching::new(lod, level, &matches, scene, &rest)
    };
    let mut new_files = NewFiles::new(cx, model.game);
    let shapes = export.shapes(&model, cx.files, SHELL, log)?;
    let diagonal = Some(shapes[near].rest.diagonal()).filter(|&diagonal| diagonal > 0.0);
    let tolerance = cx.tolerance_for(diagonal.unwrap_or_else(|| scene.size(&scene.clips).diagonal));
    let animator = Animator {
        export,
        model: &model,
        rest: &rest,
        shapes,
        matchings: model.lods.iter().enumerate().map(matching).collect(),
        skins: vec![Vec::new(); model.lods.len()],
        tolerances: vec![tolerance; scene.clips.len()],
    };
    report_states(&animator, log)?;
    let levels = animator.fit(&new_files, log)?;
    let entries = animator.entries(&levels, &mut new_files, log)?;
    driver::ask_for(
        driver::configure(export, &model, model.lods.len(), &entries, &mut new_files, log),
        &model,
        log,
    );
    report_earlier_events(&animator, &levels, log);
    report_bounds(&animator, animator.swept(&levels), tolerance, log);

    let (bytes, unplaced) = edit::add_entries(&model, entries, cx);
    new_files.set_main(bytes);
    let mut written = export.review(Some(file), &new_files, log)?;
    if !unplaced.is_empty() {
        ask_to_paste(&model, &unplaced, log);
        let value = edit::with_entries(&model, written.document.value.clone(), &unplaced);
        let resources = Resources::new(&Context { files: &new_files, ..**cx });
        written = only_errors(log, |log| {
            Model::read(Document { value, ..written.document }, &resources, log)
        })?;
    }
    let clips = animator.reports(&levels, &written, log)?;
    if export.options.mode == Mode::Auto && !scene.meshes.is_empty() {
        let note = ADDED.with(format!(
            "{:?} is not this input's own export, so only the clips were put into it",
            cx.path
        ));
        log.push(note.advise("write the meshes and nodes too", "mode", "replace"));
    }
    Ok(new_files.finish(clips, Vec::new(), log))
}

/// The most detailed level, which is the one that an import shows.
fn editable_level(
    export: &Export<'_>,
    model: &Model,
    log: &mut Diagnostics,
) -> Result<usize, Refused> {
    let has_nodes = model.document.value["lods"].list().iter().all(|lod| lod["children"].is_nil());
    let fault = match model.nearest_lod() {
        _ if export.scene.clips.is_empty() && export.request.states.iter().all(Vec::is_empty) => {
            "is there already, and the input has no clip to add to it".to_owned()
        }
        _ if !has_nodes => {
            "is in Transport Fever 1's form, whose nodes cannot hold animations".to_owned()
        }
        _ if export.options.game.is_some_and(|game| game != model.game) => {
            format!("is a model for Transport Fever {}", model.game.number())
        }
        Some(lod) if !model.is_lone_track() => return Ok(lod),
        _ => "has no nodes".to_owned(),
    };
    let problem = NOT_EDITABLE.with(format!("{:?} {fault}", model.document.path));
    Err(log.refuse(problem.advise(
        "write a new model in its place, keeping a copy of the old one,",
        "mode",
        "replace",
    )))
}

/// For each part of `level`, the node of its name.
fn matches(
    export: &Export<'_>,
    level: &Lod,
    rest: &mut Rest,
    log: &mut Diagnostics,
) -> Result<Vec<Option<Match>>, Refused> {
    let Export { scene, request, .. } = export;
    let parts: HashMap<&str, usize> =
        level.parts.iter().enumerate().map(|(index, part)| (part.label.as_str(), index)).collect();
    let roots = scene.roots();
    let mut found = vec![None; level.parts.len()];
    let is_far = |id: NodeId| split_lod(&scene[roots[id.0]].name).1.is_some_and(|rank| rank > 0);
    let nodes: Vec<NodeId> = scene.parents_first().into_iter().filter(|&id| !is_far(id)).collect();
    // Exact names first. Blender numbers a name that its file already has: `door.001`.
    for is_exact in [true, false] {
        for &id in nodes.iter().filter(|id| is_exact || rest.animated[id.0]) {
            let label = scene.label(id);
            let unnumbered =
                label.rsplit_once('.').filter(|(_, n)| n.len() == 3 && n.parse::<u16>().is_ok());
            let name = if is_exact {
                &label
            } else {
                split_lod(unnumbered.map_or(&label, |(name, _)| name)).0
            };
            let free = parts
                .get(name)
                .filter(|&&part| found[part].is_none() && (is_exact || !found.contains(&Some(id))));
            free.inspect(|&&part| found[part] = Some(id));
        }
    }
    let mut reaches = vec![false; scene.nodes.len()];
    found.iter().flatten().flat_map(|&id| scene.lineage(id)).for_each(|id| reaches[id.0] = true);
    let is_wanted =
        |id: &&NodeId| !reaches[id.0] && (rest.animated[id.0] || !request.states[id.0].is_empty());
    log.refuse_all(nodes.iter().filter(is_wanted).map(|&id| {
        let name = scene.label(id);
        let problem = UNKNOWN_NODE
            .with(format!("{name:?} is animated, but {:?} has no such node", export.cx.path))
            .object(&name);
        match nearest(&name, level.parts.iter().map(|part| part.label.as_str())) {
            Some(near) => problem.help(format!("did you mean {near:?}?")),
            None => problem.help("name it as in the model").advise(
                "write a new model",
                "mode",
                "replace",
            ),
        }
    }))?;
    let matched = |(part, node): (usize, Option<NodeId>)| {
        let frame = frame(export, node?, &export.axes.matrix(&level.parts[part].world), rest, log);
        Some(Match { node: node?, frame, states: request.states[node?.0].clone() })
    };
    Ok(found.into_iter().enumerate().map(matched).collect())
}

/// From the frame of a part that rests at `target` to its node's, which an editor may have changed.
fn frame(
    export: &Export<'_>,
    id: NodeId,
    target: &DAffine3,
    rest: &mut Rest,
    log: &mut Diagnostics,
) -> DAffine3 {
    let scene = export.scene;
    let above = rest.world(scene, scene[id].parent);
    let fits = |local: &DAffine3| gap(&(above * *local), target, 1.0) < SAME_PLACE;
    if fits(&rest.local[id.0]) {
        return DAffine3::IDENTITY;
    }
    // A file saved in the middle of a clip rests there. One end of some clip is then the true rest
    // pose.
    let moving = scene.clips.iter().filter(|clip| clip.tracks.iter().any(|track| track.node == id));
    let mut ends = moving.flat_map(|clip| {
        [0.0, clip.duration].map(|time| Player::new(scene, Some(clip)).local(id, time).to_affine())
    });
    if let Some(true_rest) = ends.find(fits) {
        rest.local[id.0] = true_rest;
        return DAffine3::IDENTITY;
    }
    let world = above * rest.local[id.0];
    let apart = world.translation.distance(target.translation);
    if apart >= SAME_PLACE && rest.animated[id.0] {
        let name = scene.label(id);
        let message = format!(
            "{name:?} rests {} from the model's node, which stays where it is",
            Length::Metres(apart)
        );
        let note = REST_POSE.with(message).severity(Severity::Note).object(name).distance(apart);
        log.push(
            note.help("the motion is applied along that node's own axes, about its own origin"),
        );
    }
    inverse(&world).filter(|_| apart < SAME_PLACE).map_or(DAffine3::IDENTITY, |undo| undo * *target)
}

/// Position cases that would take a new node, or a change to the metadata.
fn report_states(animator: &Animator<'_>, log: &mut Diagnostics) -> Result<(), Refused> {
    let model = animator.model;
    let mut faults = Vec::new();
    for (lod, moved) in animator
        .matchings
        .iter()
        .flat_map(|matching| matching.parts.iter().map(|moved| (matching.lod, moved)))
    {
        let name = &model.lods[lod].parts[moved.part].label;
        let states = &moved.matched.states;
        if model.game == Game::Tf3 && states.iter().filter(|state| state.is_position).count() > 1 {
            let problem = TWO_POSITIONS.with(format!(
                "{name:?} has two position cases, which takes a second node in the model"
            ));
            faults.push(
                problem
                    .object(name)
                    .help("copy the node in the model's text, and give each copy one case"),
            );
        }
        // The cases of an imported node came from these lists, level by level.
        let is_new = model.game == Game::Tf2
            && (Some(lod) == model.nearest_lod()
                || !animator.export.request.is_imported(moved.matched.node));
        for list in states.iter().filter(|_| is_new).filter_map(|state| state.list) {
            let mut listed = model
                .metadata()
                .fields()
                .flat_map(|(_, vehicle)| vehicle["configs"].nth(lod + 1)[list].list());
            if !listed.any(|number| number.count() == Some(moved.part)) {
                let problem = PASTE.with(format!(
                    "Transport Fever 2 shows {name:?} by position only if the metadata lists it"
                ));
                log.push(problem.object(name).help(format!(
                    "add {} to {list} in item {} of the vehicle's configs",
                    moved.part,
                    lod + 1
                )));
            }
        }
    }
    faults.dedup();
    log.refuse_all(faults)
}

/// Warns of what an earlier export of this input added and this one has no keys for, where the two
/// would play together.
fn report_earlier_events(
    animator: &Animator<'_>,
    levels: &[Vec<LevelKeys<'_>>],
    log: &mut Diagnostics,
) {
    let (Animator { export, model, .. }, Some(lod)) = (animator, animator.model.nearest_lod())
    else {
        return;
    };
    let keyed = |(event, levels): (&'_ String, &Vec<LevelKeys<'_>>)| -> Vec<(usize, String)> {
        let parts = levels
            .iter()
            .filter(|fitted| fitted.matching.lod == lod)
            .flat_map(|fitted| fitted.keys.keys());
        parts.map(|&part| (part, event.clone())).collect()
    };
    let keyed: Vec<(usize, String)> =
        export.request.events.iter().zip(levels).flat_map(keyed).collect();
    for (index, part) in model.lods[lod].parts.iter().enumerate() {
        // The other half of a state's pair is made up, and has no keys either.
        for (event, entry) in
            part.entries.iter().filter(|(event, _)| events::switch(event).is_none())
        {
            let same_part = |it: &(usize, _)| it.0 == index;
            let same_event = |it: &(_, String)| it.1 == *event;
            let is_renewed = keyed.iter().any(|it| same_part(it) && same_event(it));
            if !is_renewed
                && keyed.iter().any(|it| same_part(it) || same_event(it))
                && export.has_made(entry)
            {
                let message = format!(
                    "{:?} still plays {event:?} as an earlier export of this input made it",
                    part.label
                );
                let problem = EARLIER_EVENT
                    .with(message)
                    .object(&part.label)
                    .at(model.document.locate(entry.at, "params"));
                log.push(
                    problem.help("if that clip is gone or has another name now, delete this entry"),
                );
            }
        }
    }
}

/// Warns if the new motion leaves both the declared box and the model at rest.
fn report_bounds(animator: &Animator<'_>, swept: Bounds, tolerance: f64, log: &mut Diagnostics) {
    let document = &animator.model.document;
    let to_game = animator.export.axes.inverse();
    let [Some(min), Some(max)] =
        ["bbMin", "bbMax"].map(|key| document.value["boundingInfo"][key].vector())
    else {
        return;
    };
    let resting = animator.shapes.iter().flat_map(|shapes| corners(&shapes.rest));
    let old = Bounds::of([min, max]).with(resting.map(|corner| to_game.point(corner)));
    let new = old.with(corners(&swept).map(|corner| to_game.point(corner)));
    let beyond = (new.max - old.max).max(old.min - new.min).max_element();
    if beyond > tolerance.max(0.01 * old.diagonal()) {
        let bounds = table! { "bbMax" => (new.max * 100.0).ceil() / 100.0, "bbMin" => (new.min * 100.0).floor() / 100.0 };
        let message = format!(
            "the motion leaves the bounding box by {}, so the game may hide the model too early",
            Length::Metres(beyond)
        );
        let problem = PASTE.with(message).at(document.locate(document.value.at(), "boundingInfo"));
        log.push(
            problem.help(format!("replace it with:\n{},", lua::field("boundingInfo", &bounds))),
        );
    }
}

fn ask_to_paste(model: &Model, unplaced: &Entries, log: &mut Diagnostics) {
    let mut by_part: BTreeMap<(usize, usize), Value> = BTreeMap::new();
    for ((lod, part, event), entry) in unplaced {
        *by_part.entry((*lod, *part)).or_default().slot(event) = entry.clone();
    }
    for ((lod, part), animations) in by_part {
        let part = &model.lods[lod].parts[part];
        let problem = PASTE.with(format!(
            "{:?} in level of detail {lod} is computed by Lua code, so its text was left alone",
            part.label
        ));
        let help = format!(
            "give that node, and no other, these entries:\n{},",
            lua::field("animations", &animations)
        );
        log.push(problem.object(&part.label).at(model.document.locate(part.at, "name")).help(help));
    }
}
