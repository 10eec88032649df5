//! Writes a whole model. Its geometry is written and read back first, and the motion is fitted to
//! that.

use std::collections::HashMap;

use glam::DAffine3;

use super::animation::Animator;
use super::earlier::{self, Edited};
use super::files::NewFiles;
use super::keys::rounded;
use super::materials::Materials;
use super::offset::{self, Match, Matching};
use super::rest::Rest;
use super::tree::{self, Tree};
use super::{Export, driver, edit, geometry, kept_table, metadata};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::files::File;
use crate::format::Written;
use crate::formats::tpf::codes::{BAD_SKIN, LAYOUT};
use crate::formats::tpf::lua::{self, Value, table};
use crate::formats::tpf::mesh::{self, BONES};
use crate::formats::tpf::model::{Model, split_lod};
use crate::formats::tpf::playback::{inverse, largest_scale};
use crate::formats::tpf::references::{Game, Kind};
use crate::scene::{MeshId, NodeId, Primitive};

const NOTICE: &str =
    "-- Exporting again rewrites boundingInfo and lods, and keeps what you add to the rest.\n";

/// `earlier` is this input's own last export.
pub(super) fn write(
    source: &Export<'_>,
    earlier: Option<&File>,
    log: &mut Diagnostics,
) -> Result<Written, Refused> {
    let scene = &geometry::prepared(source.scene, log);
    let export = &Export { scene, ..*source };
    let cx = source.cx;
    let (game, edited) = Edited::open(export, earlier, log)?;
    report_layout(cx.path, game, log);
    let size = scene.size(&scene.clips);
    let mut rest = Rest::of(scene);
    rest.report_hidden(scene, log);
    rest.bind_skins(scene, cx.tolerance_for(size.diagonal) / 10.0, log);
    let trees = tree::trees(export, &rest, game, log)?;

    let mut new_files = NewFiles::new(cx, game);
    let (materials, meshes) = Default::default();
    let mut writer =
        NodeWriter { export, rest: &rest, new_files: &mut new_files, materials, meshes };
    let lods: Vec<Value> = trees
        .iter()
        .enumerate()
        .map(|(rank, tree)| writer.lod(tree, rank, log))
        .collect::<Result<_, _>>()?;
    let mut document = metadata::document(export, &trees, &writer.meshes, game, log)?;
    *document.slot("lods") = lods.into_iter().collect();
    new_files.set_main(lua::resource(&document));
    log.stop_on_error()?;

    let model = export.load(new_files.main(), &new_files, log)?;
    let skins = |tree: &Tree| {
        tree.slots.iter().enumerate().filter_map(|(part, slot)| Some((part, slot.skin?))).collect()
    };
    let animator = Animator {
        export,
        model: &model,
        rest: &rest,
        shapes: export.shapes(&model, &new_files, size.shell, log)?,
        matchings: matchings(export, &trees, &model, &rest),
        skins: trees.iter().map(skins).collect(),
        tolerances: scene
            .clips
            .iter()
            .map(|clip| cx.tolerance_for(scene.size([clip]).diagonal))
            .collect(),
    };
    let levels = animator.fit(&new_files, log)?;

    let mut entries =
        edited.as_ref().map(|edited| edited.foreign_entries(export, &model)).unwrap_or_default();
    entries
        .values()
        .filter_map(|entry| entry["params"]["id"].text())
        .for_each(|reference| new_files.spare(reference));
    let own = animator.entries(&levels, &mut new_files, log)?;
    let claim = earlier::claim(&model, &own);
    entries.extend(own);
    let mut document = edit::with_entries(&model, document, &entries);
    metadata::set_bounds(&mut document, animator.swept(&levels), export);
    let existing = edited.as_ref().map_or(&model, |edited| &edited.model);
    let config =
        driver::configure(export, existing, model.lods.len(), &entries, &mut new_files, log);
    if let Some(edited) = &edited {
        driver::ask_for(config, &edited.model, log);
        new_files.set_main(edited.renewed(export, &document, &model, &trees, &claim, log)?);
    } else {
        if let Some(config) = config {
            *document.slot("metadata").slot("transformatorConfig") = config;
        }
        new_files
            .set_main(new_files.marked(&format!("{claim}{NOTICE}{}", lua::resource(&document))));
    }

    let clips = animator.reports(&levels, &export.review(None, &new_files, log)?, log)?;
    let stale = new_files.stale();
    Ok(new_files.finish(clips, stale, log))
}

fn report_layout(path: &str, game: Game, log: &mut Diagnostics) {
    let is_in_tf2_folder = path.contains(&format!("{}/", Kind::Model.folder()));
    if game == Game::Tf3 && is_in_tf2_folder {
        let problem = LAYOUT.with(format!(
            "{path:?} is written for Transport Fever 3, into a folder of Transport Fever 2"
        ));
        log.push(problem.advise("write for that game", "game", "tf2"));
    } else if game == Game::Tf2 && !is_in_tf2_folder {
        let problem = LAYOUT.with(format!(
            "{path:?} is not under res/models/model/, where Transport Fever 2 looks for it"
        ));
        log.push(problem.help(
            "export to MOD/res/models/model/NAME.mdl; or move it into models/model/, and the \
             folders beside it into res/",
        ));
    }
}

/// Each level moves with its own nodes if a clip moves them, and otherwise with those of the
/// nearest level.
fn matchings(export: &Export<'_>, trees: &[Tree], model: &Model, rest: &Rest) -> Vec<Matching> {
    let own = |tree: &Tree| -> Vec<Option<Match>> {
        let matched = |slot: &tree::Slot| {
            Some(Match { node: slot.node?, frame: DAffine3::IDENTITY, states: slot.states.clone() })
        };
        tree.slots.iter().map(matched).collect()
    };
    let matching = |lod: usize, matches: &[Option<Match>]| {
        Matching::new(lod, &model.lods[lod], matches, export.scene, rest)
    };
    let mut matchings: Vec<Matching> = (0..trees.len())
        .map(|lod| Matching { has_geometry: true, ..matching(lod, &own(&trees[lod])) })
        .collect();
    for lod in 1..trees.len() {
        let mut matches =
            offset::inherited(&model.lods[0], &own(&trees[0]), &model.lods[lod], &export.axes);
        for (matched, slot) in matches.iter_mut().zip(&trees[lod].slots) {
            matched.iter_mut().for_each(|matched| matched.states.clone_from(&slot.states));
        }
        matchings.push(matching(lod, &matches));
    }
    matchings
}

/// Makes the tables of the nodes, and writes the files that they show.
struct NodeWriter<'a, 'o> {
    export: &'a Export<'a>,
    rest: &'a Rest,
    new_files: &'a mut NewFiles<'o>,
    materials: Materials,
    meshes: HashMap<MeshId, String>,
}

impl NodeWriter<'_, '_> {
    fn lod(&mut self, tree: &Tree, rank: usize, log: &mut Diagnostics) -> Result<Value, Refused> {
        let mut tables: Vec<Value> = (0..tree.slots.len())
            .map(|slot| self.node(tree, slot, rank, log))
            .collect::<Result<_, _>>()?;
        for slot in tree.slots.iter().skip(1).rev() {
            let child = tables.pop().unwrap_or_default();
            tables[slot.parent.unwrap_or(0)].slot("children").table_mut().list.insert(0, child);
        }
        Ok(
            table! { "node" => tables.remove(0), "static" => false, "visibleFrom" => tree.from, "visibleTo" => tree.to },
        )
    }

    fn node(
        &mut self,
        tree: &Tree,
        index: usize,
        rank: usize,
        log: &mut Diagnostics,
    ) -> Result<Value, Refused> {
        let scene = self.export.scene;
        let slot = &tree.slots[index];
        let mut node =
            slot.node.map(|id| self.unread(id, tree, log)).transpose()?.unwrap_or_default();
        let local = slot.node.map_or(DAffine3::IDENTITY, |id| self.rest.local[id.0]);
        let above = largest_scale(&self.world(tree, slot.parent));
        *node.slot("name") = slot.name.as_str().into();
        *node.slot("transf") = rounded(&self.export.axes.inverse().matrix(&local), above).into();
        let file_name = |mesh: MeshId| {
            format!(
                "{}_lod{rank}",
                split_lod(if scene[mesh].name.is_empty() { &slot.name } else { &scene[mesh].name })
                    .0
            )
        };
        if let Some(mesh) =
            slot.node.filter(|&id| scene[id].skin.is_none()).and_then(|id| scene[id].mesh)
        {
            let write = || {
                let rigid = |primitive: &Primitive| Primitive {
                    influences: Vec::new(),
                    ..primitive.clone()
                };
                let primitives: Vec<_> = scene[mesh].primitives.iter().map(rigid).collect();
                geometry::write_mesh(&file_name(mesh), &primitives, self.export, self.new_files)
            };
            *node.slot("mesh") = self.meshes.entry(mesh).or_insert_with(write).as_str().into();
            *node.slot("materials") = self.materials(mesh, false, log)?;
        }
        if let Some((source, mesh)) = slot.skin.and_then(|id| Some((id, scene[id].mesh?))) {
            let primitives = self.bound(tree, index, source, mesh, log);
            *node.slot("skin") =
                geometry::write_mesh(&file_name(mesh), &primitives, self.export, self.new_files)
                    .into();
            *node.slot("skinMaterials") = self.materials(mesh, true, log)?;
        }
        Ok(node)
    }

    /// The references to files that the import did not find.
    fn unread(&self, id: NodeId, tree: &Tree, log: &mut Diagnostics) -> Result<Value, Refused> {
        let name = self.export.scene.label(id);
        let mut kept = table! {};
        let Some(text) = &self.export.request.nodes[id.0].unread else { return Ok(kept) };
        if let Some(origin) = tree.origin.as_ref().filter(|it| it.game != self.new_files.paths.game)
        {
            let problem = NOT_CARRIED
                .with(format!("{name:?} referred to files of another game, which are left out"));
            log.push(
                problem.object(name).help("copy its files into the mod and import again").advise(
                    "write for that game",
                    "game",
                    format!("tf{}", origin.game.number()),
                ),
            );
            return Ok(kept);
        }
        let unread = kept_table(text, &name, self.export.cx, log)?;
        for key in ["mesh", "materials", "skin", "skinMaterials", "animations"] {
            *kept.slot(key) = unread[key].clone();
        }
        Ok(kept)
    }

    fn world(&self, tree: &Tree, slot: Option<usize>) -> DAffine3 {
        let mut lineage = std::iter::successors(slot, |&slot| tree.slots[slot].parent);
        self.rest.world(self.export.scene, lineage.find_map(|slot| tree.slots[slot].node))
    }

    fn materials(
        &mut self,
        mesh: MeshId,
        skinning: bool,
        log: &mut Diagnostics,
    ) -> Result<Value, Refused> {
        let primitives = self.export.scene[mesh].primitives.iter();
        primitives
            .map(|p| {
                self.materials.material(p.material, skinning, self.export, self.new_files, log)
            })
            .collect()
    }

    /// A skinned mesh in the frame of the slot `holder`, with its bones counted from there.
    fn bound(
        &self,
        tree: &Tree,
        holder: usize,
        source: NodeId,
        mesh: MeshId,
        log: &mut Diagnostics,
    ) -> Vec<Primitive> {
        let scene = self.export.scene;
        let name = self.export.scene.label(source);
        let number =
            |joint: &NodeId| tree.slots[holder..].iter().position(|slot| slot.node == Some(*joint));
        let joints = scene[source].skin.iter().flat_map(|&skin| &scene[skin].joints);
        let bones: Vec<u16> = joints.map(|joint| number(joint).unwrap_or(0) as u16).collect();
        let into_holder = inverse(&self.world(tree, Some(holder))).unwrap_or_default();
        let placement = into_holder * self.rest.placement(scene, source).unwrap_or_default();
        let primitives: Vec<_> = scene[mesh]
            .primitives
            .iter()
            .map(|p| geometry::bound(p, &placement, |joint| bones[joint]))
            .collect();
        let used = mesh::bones(&primitives);
        if used.len() > BONES {
            let problem = BAD_SKIN.with(format!(
                "{name:?} follows {} bones, and the game allows {BONES} for a mesh",
                used.len()
            ));
            log.push(
                problem.object(name).help("split the mesh into several objects, or remove bones"),
            );
        } else if let Some(last) = used.last().filter(|&&last| last >= BONES) {
            let message = format!(
                "{name:?} follows the bone numbered {last}; the game's limit of {BONES} may count \
                 all before it"
            );
            log.push(
                BAD_SKIN
                    .with(message)
                    .severity(Severity::Warning)
                    .object(name)
                    .help("remove bones that move nothing"),
            );
        }
        primitives
    }
}
