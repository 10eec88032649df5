//! Transport Fever 1's models: meshes and groups without names, whose tracks lie in their own
//! files.

use super::read::Reader;
use super::{Geometry, Part};
use crate::diagnostic::Refused;
use crate::files::stem_of;
use crate::formats::tpf::lua::{Document, Value};
use crate::formats::tpf::references::Kind;
use crate::formats::tpf::resources::Link;
use crate::limits::Limit;

/// Also what stops a group that contains itself.
const GROUP_DEPTH: Limit = Limit { what: "levels of nested groups", most: 32 };

/// An event, bound to a track that a mesh or group knows under a name of its own.
#[derive(Clone, Copy)]
struct Binding<'a> {
    event: &'a str,
    track: &'a str,
    forward: bool,
}

impl Reader<'_> {
    pub(super) fn first_game_lod(&mut self, file: &Document, lod: &Value) -> Result<(), Refused> {
        let root = self.add(Part { name: Some("RootNode".to_owned()), ..Part::default() })?;
        let events: Vec<_> = lod["events"]
            .fields()
            .map(|(event, _)| Binding { event, track: event, forward: true })
            .collect();
        self.members(file, lod, root, &events, 0)
    }

    /// The children of a level or group. Its `events` pass each binding on to children, counted
    /// from 1.
    fn members(
        &mut self,
        file: &Document,
        owner: &Value,
        parent: usize,
        bound: &[Binding<'_>],
        depth: usize,
    ) -> Result<(), Refused> {
        GROUP_DEPTH.check(depth, self.log)?;
        for (slot, child) in self.children(file, owner) {
            let passed = bound.iter().filter_map(|outer| {
                let inner = owner["events"][outer.track].nth(slot);
                let forward = outer.forward != inner["forward"].is(false);
                Some(Binding { event: outer.event, track: inner["name"].text()?, forward })
            });
            let part = Part {
                parent: Some(parent),
                slot,
                transf: self.transf(file, child),
                ..Part::default()
            };
            self.member(file, child, part, &passed.collect::<Vec<_>>(), depth)?;
        }
        Ok(())
    }

    fn member(
        &mut self,
        file: &Document,
        child: &Value,
        mut part: Part,
        bound: &[Binding<'_>],
        depth: usize,
    ) -> Result<(), Refused> {
        let Some(id) = child["id"].text() else {
            self.malformed(file, child, "id", "is not a file name");
            return Ok(());
        };
        let kind = if child["type"].text() == Some("GROUP") { Kind::Group } else { Kind::Mesh };
        let link = Link::new(self.game, kind, &file.path, id);
        let found = self.resources.document(&link, self.log);
        let found = self.unless_failed(found).flatten();
        if kind == Kind::Group {
            part.name = Some(stem_of(id).to_owned());
        } else {
            // Each submesh lists alternatives; the first is the default.
            let submeshes = found.iter().flat_map(|mesh| mesh.value["subMeshes"].list());
            let first = submeshes.filter_map(|submesh| submesh["materials"].nth(1).text());
            let materials =
                first.map(|name| Link::new(self.game, Kind::Material, &file.path, name)).collect();
            part.mesh = Some(Geometry { mesh: link, materials });
        }
        let Some(own) = found else { return self.add(part).map(drop) };
        for binding in
            bound.iter().filter(|binding| !own.value["animations"][binding.track].is_nil())
        {
            let track = &own.value["animations"][binding.track];
            let subject = format!("{:?} of {id:?}", binding.track);
            let entry = self.entry(&own, track, binding.forward, &subject)?;
            part.entries.insert(binding.event.to_owned(), super::Entry { at: None, ..entry });
        }
        let index = self.add(part)?;
        if kind == Kind::Group {
            self.members(&own, &own.value, index, bound, depth + 1)
        } else {
            Ok(())
        }
    }
}
