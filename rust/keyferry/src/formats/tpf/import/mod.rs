//! From a model to a scene: one clip for each event.

mod materials;
mod motion;
mod shear;

use std::collections::{BTreeMap, BTreeSet};

use self::materials::Materials;
use self::motion::PartNodes;
use super::codes::{APPROXIMATED, OTHER_LODS};
use super::events::{self, STATES, State, Timing};
use super::extras::{EXTRAS, LodExtras, NodeExtras};
use super::lua::{self, Document, Value};
use super::mesh::Meshes;
use super::model::{Lod, Model, Part, file_entry, split_lod};
use super::options::{LodChoice, ReadOptions};
use super::playback::{self, SHELL, Shapes};
use super::references::{Game, Kind};
use super::resources::{Link, Resources};
use super::track::Keys;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::export::allowance;
use crate::format::Context;
use crate::length::Length;
use crate::options::BAD_OPTION;
use crate::scene::axes::Axes;
use crate::scene::{Clip, Node, NodeId, Scene, Skin};
use crate::wording::decimal;

struct Importer<'a> {
    model: &'a Model,
    resources: &'a Resources<'a>,
    cx: &'a Context<'a>,
    axes: Axes,
    meshes: Meshes,
    materials: Materials,
    scene: Scene,
    clips: BTreeMap<&'a str, Clip>,
    has_missed: bool,
}

struct Imported {
    scene: Scene,
    /// Some clip strays by more than the tolerance.
    has_missed: bool,
}

impl Imported {
    /// The most that a clip strays, in metres.
    fn error(&self) -> f64 {
        self.scene.clips.iter().map(|clip| clip.bake_error).fold(0.0, f64::max)
    }
}

pub(super) fn scene(
    document: Document,
    resources: &Resources<'_>,
    options: &ReadOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Scene, Refused> {
    let model = Model::read(document, resources, log)?;
    let chosen = chosen_lods(&model, options, log)?;
    let import = |cx: &Context<'_>| {
        let mut found = Diagnostics::default();
        let scene = Importer::new(&model, resources, options, cx).levels(&chosen, &mut found);
        (scene, found)
    };
    let (mut scene, mut found) = import(cx);
    // A finer bake splits other matrices, and now and then ends a little farther off.
    if let Ok(first) = &scene
        && first.has_missed
        && cx.tolerance.is_some()
    {
        let error = first.error();
        let (second, second_found) = import(&Context { tolerance: None, ..*cx });
        if second.as_ref().is_ok_and(|second| second.error() < error) {
            scene = second;
            // A missing file is told of only once.
            let is_of_bake = |problem: &Diagnostic| problem.code == APPROXIMATED.name;
            let of_files = std::mem::take(&mut found).into_iter().filter(|it| !is_of_bake(it));
            found.extend(of_files.chain(second_found.into_iter().filter(is_of_bake)));
        }
    }
    log.extend(found);
    scene.map(|imported| imported.scene)
}

/// From near to far.
fn chosen_lods(
    model: &Model,
    options: &ReadOptions,
    log: &mut Diagnostics,
) -> Result<Vec<usize>, Refused> {
    let count = model.lods.len();
    let number = match &options.lod {
        None => {
            if count > 1 {
                let note = OTHER_LODS.with(format!(
                    "the model has {count} levels of detail, and converting takes the nearest"
                ));
                log.push(note.advise("read every level", "lod", "all"));
            }
            return Ok(Vec::from_iter(model.nearest_lod()));
        }
        Some(LodChoice::Text(text)) if text.eq_ignore_ascii_case("all") => {
            let mut all: Vec<usize> = (0..count).collect();
            all.sort_by(|&a, &b| model.lods[a].from.total_cmp(&model.lods[b].from));
            return Ok(all);
        }
        Some(LodChoice::Text(text)) => text.trim().parse().ok(),
        Some(LodChoice::Number(number)) => Some(*number),
    };
    number.filter(|&number| number < count).map(|number| vec![number]).ok_or_else(|| {
        let problem = BAD_OPTION.with(format!(
            "the model has {count} levels of detail, numbered from 0, and none is the one asked \
             for"
        ));
        log.refuse(problem.advise("read the first", "lod", 0).advise(
            "read every level",
            "lod",
            "all",
        ))
    })
}

impl<'a> Importer<'a> {
    fn new(
        model: &'a Model,
        resources: &'a Resources<'a>,
        options: &ReadOptions,
        cx: &'a Context<'a>,
    ) -> Self {
        let axes = options.front.axes();
        Self {
            model,
            resources,
            cx,
            axes,
            meshes: Meshes::new(axes),
            materials: Materials::default(),
            scene: Scene::default(),
            clips: BTreeMap::new(),
            has_missed: false,
        }
    }

    fn levels(mut self, chosen: &[usize], log: &mut Diagnostics) -> Result<Imported, Refused> {
        for (rank, &lod) in chosen.iter().enumerate() {
            self.lod(lod, (chosen.len() > 1).then_some(rank), log)?;
        }
        let scene = Scene { clips: self.clips.into_values().collect(), ..self.scene };
        Ok(Imported { scene, has_missed: self.has_missed })
    }

    /// Adds a level's tree and motion. `rank` tells it from the others when several are read.
    fn lod(
        &mut self,
        index: usize,
        rank: Option<usize>,
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        let lod = &self.model.lods[index];
        let shapes = Shapes::of(lod, &mut self.meshes, self.resources, &self.axes, SHELL, log)?;
        let diagonal = shapes.rest.diagonal().max(10.0 * SHELL);
        let tolerance = allowance::for_reading(self.cx, diagonal);
        let accepted = self.cx.tolerance.map_or(tolerance, |given| given.metres(diagonal));
        let first = self.scene.nodes.len();
        let mut nodes = Vec::<PartNodes>::new();
        for (number, part) in lod.parts.iter().enumerate() {
            let name = match rank {
                Some(rank @ 1..) => format!("{}_lod{rank}", split_lod(&part.label).0),
                _ => part.label.clone(),
            };
            let mut node = Node::new(name, part.parent.map(|parent| nodes[parent].node));
            let mut kept = self.node_extras(index, number);
            if number == 0 && !self.model.is_lone_track() {
                kept.lod = Some(self.lod_extras(index, rank.is_some()));
                kept.model = (first == 0).then(|| self.rest_of_model());
            }
            node.extras = EXTRAS.store(&kept);
            nodes.push(PartNodes::new(
                lod,
                number,
                node,
                shapes.reach[number],
                tolerance,
                self.axes,
                &mut self.scene,
            ));
        }
        for (number, own) in nodes.iter().enumerate() {
            self.geometry(lod, number, own.node, &nodes, log)?;
        }
        let events: BTreeSet<&'a String> =
            lod.parts.iter().flat_map(|part| part.entries.keys()).collect();
        for event in events {
            self.cx.checkpoint(log)?;
            let Some(clip) = motion::clip(lod, event, &nodes, &shapes, &self.scene, log)? else {
                continue;
            };
            report_differences(lod, &clip, accepted, log);
            self.has_missed |= clip.bake_error > accepted;
            let whole = self.clips.entry(event).or_insert_with(|| Clip::new(event, Vec::new()));
            whole.tracks.extend(clip.tracks);
            (whole.duration, whole.bake_error) =
                (whole.duration.max(clip.duration), whole.bake_error.max(clip.bake_error));
        }
        Ok(())
    }

    fn geometry(
        &mut self,
        lod: &Lod,
        number: usize,
        node: NodeId,
        nodes: &[PartNodes],
        log: &mut Diagnostics,
    ) -> Result<(), Refused> {
        for (skinned, geometry) in
            [(false, &lod.parts[number].mesh), (true, &lod.parts[number].skin)]
        {
            let Some(geometry) = geometry else { continue };
            let Some(primitives) = self.meshes.get(&geometry.mesh, self.resources, log)? else {
                continue;
            };
            let skinned =
                skinned && primitives.iter().all(|primitive| !primitive.influences.is_empty());
            let joints = skinned
                .then(|| playback::joints(lod, number, &primitives, &self.axes, log))
                .transpose()?;
            let mesh = self.materials.mesh(
                geometry,
                primitives,
                skinned,
                self.resources,
                &mut self.scene,
                log,
            )?;
            if self.scene[node].mesh.is_none() && !skinned {
                self.scene[node].mesh = mesh;
                continue;
            }
            // The skin's own node is its first bone, and editors do not let a mesh be its own bone.
            let name = format!("{} skin", self.scene[node].name);
            let skin = joints.filter(|_| mesh.is_some()).map(|joints| {
                let (joints, inverse_binds) =
                    joints.into_iter().map(|(joint, bind)| (nodes[joint].node, bind)).unzip();
                self.scene.add_skin(Skin { name: name.clone(), joints, inverse_binds })
            });
            self.scene.add_node(Node { mesh, skin, ..Node::new(name, Some(node)) });
        }
        Ok(())
    }

    fn node_extras(&self, lod: usize, number: usize) -> NodeExtras {
        let part = &self.model.lods[lod].parts[number];
        let cases = STATES
            .iter()
            .filter(|state| self.shows_in(state, lod, number, part))
            .map(State::short_name);
        let times = |event: &String| Some((event.clone(), part.keys(event)?.times.clone()));
        NodeExtras {
            position: cases.collect::<Vec<_>>().join(","),
            index: Some(number),
            mesh: part.mesh.as_ref().map(|geometry| self.resources.anchored(&geometry.mesh)),
            unread: Some(self.unread(part))
                .filter(|kept| kept.fields().next().is_some())
                .map(|kept| lua::resource(&kept)),
            keys: part.entries.keys().filter_map(times).collect(),
            ..NodeExtras::default()
        }
    }

    /// The part's references to missing files, which an export writes back.
    fn unread(&self, part: &Part) -> Value {
        let mut kept = Value::Nil;
        let resources = self.resources;
        for (geometry, mesh, materials) in
            [(&part.mesh, "mesh", "materials"), (&part.skin, "skin", "skinMaterials")]
        {
            let Some(geometry) =
                geometry.as_ref().filter(|g| resources.peek(&g.mesh.extended(".blob")).is_none())
            else {
                continue;
            };
            *kept.slot(mesh) = resources.anchored(&geometry.mesh).into();
            *kept.slot(materials) =
                geometry.materials.iter().map(|link| resources.anchored(link)).collect();
        }
        for (event, entry) in part.entries.iter().filter(|(_, entry)| entry.keys.is_none()) {
            let Some(link) = &entry.file else { continue };
            let table = kept.slot("animations").slot(event);
            *table = file_entry(&resources.anchored(link));
            if !entry.forward {
                *table.slot("forward") = false.into();
            }
        }
        kept
    }

    /// Whether the part is simply shown in this state and hidden out of it.
    fn shows_in(&self, state: &State, lod: usize, number: usize, part: &Part) -> bool {
        if self.model.game == Game::Tf3 {
            let plain = |on| part.keys(&state.event(on)) == Some(&Keys::switch(on));
            return plain(true) && plain(false);
        }
        let configs =
            self.model.metadata().fields().map(|(_, vehicle)| vehicle["configs"].nth(lod + 1));
        let mut listed =
            configs.flat_map(|config| state.list.into_iter().flat_map(|list| config[list].list()));
        listed.any(|listed| listed.count() == Some(number))
    }

    fn lod_extras(&self, index: usize, with_others: bool) -> LodExtras {
        let Model { lods, game, document } = self.model;
        // A level that comes alone must stand in for all.
        let farthest = lods.iter().map(|lod| lod.to).fold(0.0, f64::max);
        let (from, to) =
            if with_others { (lods[index].from, lods[index].to) } else { (0.0, farthest) };
        LodExtras { index, from, to, game: *game, translates: document.translates }
    }

    /// All that the model holds beside its nodes, with references that work from any folder.
    fn rest_of_model(&self) -> String {
        let Model { document, game, .. } = self.model;
        let mut rest = document.value.clone();
        *rest.slot("lods") = Value::Nil;
        rest.visit_fields(&mut |key, value| {
            let reference = match key {
                "transformator" => value.slot("name"),
                "groupFileName" => value,
                _ => return,
            };
            if let Some(text) = reference.text().filter(|text| !text.is_empty()) {
                *reference = self
                    .resources
                    .anchored(&Link::new(*game, Kind::Model, &document.path, text))
                    .into();
            }
        });
        lua::resource(&rest)
    }
}

fn report_differences(lod: &Lod, clip: &Clip, tolerance: f64, log: &mut Diagnostics) {
    let name = &clip.name;
    if clip.bake_error > tolerance {
        let message =
            format!("glTF follows {name:?} only within {}", Length::Metres(clip.bake_error));
        let problem = APPROXIMATED.with(message).clip(name).distance(clip.bake_error);
        log.push(
            problem.help("its matrices shear or turn far between keys; add keys to the animation"),
        );
    }
    let lengths =
        lod.parts.iter().filter_map(|part| Some((part, part.keys(name)?.length() / 1000.0)));
    let mut shorter = lengths.filter(|(_, length)| (0.001..clip.duration - 0.001).contains(length));
    if let Some((part, length)) =
        shorter.next().filter(|_| events::timing(name) == Some(Timing::Loop))
    {
        let label = &part.label;
        let length = decimal(length, 3);
        let message = format!(
            "{label:?} repeats {name:?} every {length} s, but in glTF it waits for the longest \
             track"
        );
        let problem = APPROXIMATED.with(message).object(label).clip(name);
        log.push(problem.help(
            "an export gives it its own length back, as long as the node keeps its custom \
             properties",
        ));
    }
}
