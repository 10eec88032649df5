//! The tables of a new model's nodes, and the files that they show.

use std::collections::HashMap;

use glam::DAffine3;

use super::files::NewFiles;
use super::keys::rounded;
use super::materials::Materials;
use super::rest::Rest;
use super::tree::Tree;
use super::{Export, geometry, kept_table};
use crate::diagnostic::{Diagnostics, Refused, Severity};
use crate::export::losses::NOT_CARRIED;
use crate::formats::tpf::codes::BAD_SKIN;
use crate::formats::tpf::lua::{Value, table};
use crate::formats::tpf::mesh::{self, BONES};
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::playback::{inverse, largest_scale};
use crate::scene::{MeshId, NodeId, Primitive};

/// A model's `lods` without any entries, and the reference of each rigid mesh.
pub(super) fn write(
    trees: &[Tree],
    rest: &Rest,
    export: &Export<'_>,
    new_files: &mut NewFiles<'_>,
    log: &mut Diagnostics,
) -> Result<(Value, HashMap<MeshId, String>), Refused> {
    let mut writer = NodeWriter {
        export,
        rest,
        new_files,
        materials: Materials::default(),
        meshes: HashMap::new(),
    };
    let lods = trees.iter().enumerate().map(|(rank, tree)| writer.lod(tree, rank, log));
    Ok((lods.collect::<Result<_, _>>()?, writer.meshes))
}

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
        Ok(table! {
            "node" => tables.remove(0),
            "static" => false,
            "visibleFrom" => tree.from,
            "visibleTo" => tree.to,
        })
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
            .map(|p| geometry::with_bones(&p.transformed(&placement), |joint| bones[joint]))
            .collect();
        if let Some(last) = mesh::bones(&primitives).last().filter(|&&last| last >= BONES) {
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
