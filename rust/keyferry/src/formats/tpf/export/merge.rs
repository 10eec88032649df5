//! Adds clips to somebody's model. The scene's nodes find their parts by name.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::{DAffine3, DVec3};

use super::animation::{Animator, ClipKeys};
use super::entries::Entries;
use super::files::NewFiles;
use super::offset::{self, Match, Matching};
use super::rest::Rest;
use super::{
    CARRIED, Export, driver, edit, has_made, load, only_errors, removal, review, shapes, skins,
};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::allowance::Allowance;
use crate::export::losses::NOT_CARRIED;
use crate::files::File;
use crate::format::{Context, Written};
use crate::formats::tpf::codes::{
    ADDED, EARLIER_EVENT, NOT_EDITABLE, PASTE, REST_POSE, TWO_POSITIONS, UNKNOWN_NODE,
};
use crate::formats::tpf::lua::{self, Document, Value, table};
use crate::formats::tpf::model::{Lod, Model, split_lod};
use crate::formats::tpf::options::Mode;
use crate::formats::tpf::playback::{SHELL, Shapes, corners, inverse};
use crate::formats::tpf::references::{Game, Kind};
use crate::formats::tpf::resources::Resources;
use crate::formats::tpf::track::gap;
use crate::formats::tpf::{check, events};
use crate::length::Length;
use crate::names::did_you_mean;
use crate::scene::body::Bounds;
use crate::scene::{Mesh, NodeId, Player, Primitive};

/// Metres between a node and its part within which they rest in the same place.
const SAME_PLACE: f64 = 0.002;

pub(super) fn write(
    export: &Export<'_>,
    file: &File,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let Export { scene, cx, axes, .. } = *export;
    CARRIED.report_clip_losses(scene, log);
    let model = load(file, cx, log)?;
    let near = editable_level(export, &model, log)?;
    let mut rest = Rest::of(scene);
    let matches = matches(export, &model.lods[near], &mut rest, log)?;
    let matching = |(lod, level): (usize, &Lod)| {
        let matches = if lod == near {
            matches.clone()
        } else {
            offset::inherited(&model.lods[near], &matches, level, &axes)
        };
        Matching::new(lod, level, &matches, scene, &rest)
    };
    let matchings: Vec<Matching> = model.lods.iter().enumerate().map(matching).collect();
    let shapes = shapes(&model, axes, SHELL, cx, log)?;
    let animator = Animator {
        export,
        model: &model,
        rest: &rest,
        allowances: allowances(export, &model.lods[near], &matchings[near], &shapes[near]),
        shapes,
        matchings,
        skins: vec![Vec::new(); model.lods.len()],
    };
    report_states(&animator, log)?;

    let mut new_files = NewFiles::new(cx, model.game);
    let clips = animator.fit(&new_files.paths.prefix(Kind::Animation), log)?;
    let entries = animator.entries(&clips, &Entries::new(), &mut new_files, log)?;
    if let Some(config) =
        driver::configure(export, &model, model.lods.len(), &entries, &mut new_files, log)?
    {
        driver::ask_for(&config, &model, log);
    }
    report_earlier_events(&animator, &clips, &entries, log);
    report_bounds(&animator, animator.swept(&clips), log);
    report_displaced(&model, &entries, cx, &mut new_files);
    let (bytes, unplaced) = edit::add_entries(&model, entries, cx);
    new_files.set_model(bytes);

    let mut known = Diagnostics::default();
    _ = check::file(file, cx, &mut known);
    let mut written = review(&new_files, known.as_slice(), log)?;
    if !unplaced.is_empty() {
        ask_to_paste(&model, &unplaced, log);
        let value = edit::with_entries(&model, written.document.value.clone(), &unplaced);
        let document = Document { value, ..written.document };
        let resources = Resources::new(&new_files.context());
        written = only_errors(log, |log| Model::read(document, &resources, log))?;
    }
    let reports = animator.reports(&clips, &written, log)?;
    report_left_out(export, log);
    Ok(new_files.outputs.finish(reports, log))
}

/// The error is that of the model's geometry, so each node is given the box around what it moves
/// there.
fn allowances(
    export: &Export<'_>,
    level: &Lod,
    matching: &Matching,
    shapes: &Shapes,
) -> Vec<Allowance> {
    let mut scene = export.scene.clone();
    let rest = Player::new(export.scene, None).at(0.0);
    let mut origins = vec![DVec3::ZERO; scene.nodes.len()];
    for moved in &matching.parts {
        origins[moved.matched.node.0] =
            export.axes.point(level.parts[moved.part].world.translation);
    }
    let mut boxes: BTreeMap<NodeId, Vec<[f32; 3]>> = BTreeMap::new();
    for (part, node) in matching.nearest_nodes(level).into_iter().enumerate() {
        let Some(node) = node else { continue };
        let world = export.axes.matrix(&level.parts[part].world);
        let into_node = inverse(&rest.world[node.0]).unwrap_or_default();
        let placed = |corner| {
            into_node
                .transform_vector3(world.transform_point3(corner) - origins[node.0])
                .as_vec3()
                .to_array()
        };
        boxes.entry(node).or_default().extend(shapes.hull(part).points.into_iter().map(placed));
    }
    for (node, corners) in boxes.into_iter().filter(|(_, corners)| !corners.is_empty()) {
        let primitives = vec![Primitive { positions: corners.into(), ..Primitive::default() }];
        scene[node].mesh = Some(scene.add_mesh(Mesh { primitives, ..Mesh::default() }));
        scene[node].skin = None;
    }
    let sizes = || matching.parts.iter().map(|moved| (moved.matched.node, shapes.rest.diagonal()));
    let allowances = Allowance::for_each(&scene, &scene.clips, export.cx).into_iter();
    allowances.map(|allowance| allowance.with_sizes(sizes())).collect()
}

/// Has the model copied if `entries` take the place of any that we did not write as they are.
fn report_displaced(
    model: &Model,
    entries: &Entries,
    cx: &Context<'_>,
    new_files: &mut NewFiles<'_>,
) {
    for (place, old) in model.entries() {
        if entries.get(&place).is_some_and(|new| new != model.entry_table(&place)) {
            let ownership = removal::entry_ownership(model, &place, old, cx);
            new_files.outputs.replace_part(cx.path, &removal::entry_name(model, &place), ownership);
        }
    }
}

fn report_left_out(export: &Export<'_>, log: &mut Diagnostics) {
    let Export { scene, options, cx, .. } = export;
    if options.vehicle == Some(true) {
        let problem = NOT_CARRIED
            .with(format!("only clips are added to {:?}, so no vehicle is written", cx.path));
        log.push(problem.advise("write a new model", "mode", "replace"));
    } else if options.mode == Mode::Auto && !scene.meshes.is_empty() {
        let note = ADDED.with(format!(
            "{:?} is not this input's own export, so only the clips were put into it",
            cx.path
        ));
        log.push(note.advise("write the meshes and nodes too", "mode", "replace"));
    }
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
            let Some(&part) = parts.get(name) else { continue };
            if found[part].is_none() && (is_exact || !found.contains(&Some(id))) {
                found[part] = Some(id);
            }
        }
    }
    // The pieces of a split skin have copies of their bones.
    for (index, part) in level.parts.iter().enumerate() {
        let original = skins::original_of(&part.label).and_then(|name| parts.get(name));
        found[index] = found[index].or_else(|| found[*original?]);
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
        match did_you_mean(&name, level.parts.iter().map(|part| part.label.as_str())) {
            Some(help) => problem.help(help),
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
    clips: &[ClipKeys<'_>],
    entries: &Entries,
    log: &mut Diagnostics,
) {
    let Animator { export, model, .. } = animator;
    let Some(lod) = model.nearest_lod() else { return };
    let mut keyed: BTreeSet<(usize, &str)> = BTreeSet::new();
    for (event, clip) in export.request.events.iter().zip(clips) {
        let levels = clip.levels.iter().filter(|level| level.matching.lod == lod);
        keyed
            .extend(levels.flat_map(|level| level.keys.keys()).map(|&part| (part, event.as_str())));
    }
    for (place, entry) in model.entries().filter(|(place, _)| place.0 == lod) {
        let (index, event) = (place.1, place.2.as_str());
        // The other half of a state's pair is made up, and has no keys either.
        let is_renewed = keyed.contains(&(index, event))
            || entries.contains_key(&place)
            || events::switch(event).is_some();
        let plays_along = || keyed.iter().any(|&(part, name)| part == index || name == event);
        if !is_renewed && plays_along() && has_made(entry, export.cx) {
            let label = &model.lods[lod].parts[index].label;
            let problem = EARLIER_EVENT.with(format!(
                "{label:?} still plays {event:?} as an earlier export of this input made it"
            ));
            let problem = problem.object(label).at(model.document.locate(entry.at, "params"));
            log.push(
                problem.help("if that clip is gone or has another name now, delete this entry"),
            );
        }
    }
}

/// Warns if the new motion leaves both the declared box and the model at rest.
fn report_bounds(animator: &Animator<'_>, swept: Bounds, log: &mut Diagnostics) {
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
    if beyond > SAME_PLACE.max(0.01 * old.diagonal()) {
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
