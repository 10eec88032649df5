//! From an evaluated `.mdl` to a [`Model`], with every fault reported on the way.

use std::collections::HashMap;
use std::sync::Arc;

use glam::DAffine3;

use super::{Entry, Geometry, Lod, Model, Part};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::stem_of;
use crate::formats::tpf::codes::{MALFORMED, UNKNOWN_MODULE};
use crate::formats::tpf::events;
use crate::formats::tpf::lua::{Document, Value};
use crate::formats::tpf::references::{Game, Kind};
use crate::formats::tpf::resources::{Link, Resources};
use crate::formats::tpf::track::Keys;
use crate::limits::{self, Limit};

/// A few lines of Lua can make any number of these, and the work grows with their product.
const PARTS: Limit = Limit { what: "nodes in all levels of detail", most: 10_000 };
const EVENTS: Limit = Limit { what: "events", most: 1_000 };

pub(super) struct Reader<'a> {
    pub(super) resources: &'a Resources<'a>,
    pub(super) game: Game,
    pub(super) log: &'a mut Diagnostics,
    /// Of the level being read.
    pub(super) parts: Vec<Part>,
    /// The tracks of `.ani` files by path, since many entries share one.
    files: HashMap<String, Result<Arc<Keys>, Refused>>,
    /// Parts and keys made so far, in all levels. Shared tables and files can multiply them.
    made: (usize, usize),
    failed: Option<Refused>,
}

impl Model {
    /// Reads a model with its tracks, but not its meshes. A lone `.ani` is a model of one part and
    /// one event.
    pub(crate) fn read(
        document: Document,
        resources: &Resources<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        if is_track(&document.value) {
            let keys = Some(Arc::new(Keys::of_file(&document, log)?));
            let entry = Entry { file: None, forward: true, stored: keys.clone(), keys, at: None };
            let name = stem_of(&document.path).to_owned();
            let part = Part {
                entries: [(name.clone(), entry)].into(),
                name: Some(name),
                ..Part::default()
            };
            let game = if document.path.contains(Kind::Animation.folder()) {
                Game::Tf2
            } else {
                Game::Tf3
            };
            return Ok(Self { lods: vec![Lod::new(vec![part], &Value::Nil)], game, document });
        }
        let game = Game::of(&document.value);
        let lods = &document.value["lods"];
        if let Some(unknown) = lods.unknown() {
            let problem = UNKNOWN_MODULE
                .with(format!("the nodes of {:?} depend on {unknown}", document.path));
            let problem = problem.at(document.locate(document.value.at(), "lods"));
            return Err(
                log.refuse(problem.help("copy the script into the mod, so that it can be run"))
            );
        }
        let mut reader = Reader {
            resources,
            game,
            log,
            parts: Vec::new(),
            files: HashMap::new(),
            made: (0, 0),
            failed: None,
        };
        if lods.is_nil() && document.value["metadata"].is_nil() {
            reader.malformed(&document, &document.value, "lods", "is missing, so this is no model");
        }
        let mut levels = Vec::new();
        for lod in reader.list(&document, &document.value, "lods") {
            match &lod["node"] {
                Value::Nil if lod["children"].is_nil() => {}
                Value::Nil => reader.first_game_lod(&document, lod)?,
                Value::Table(_) => reader.node(&document, &lod["node"], None, 0)?,
                _ => reader.malformed(&document, lod, "node", "is not a table"),
            }
            levels.push(Lod::new(std::mem::take(&mut reader.parts), lod));
        }
        let model = reader.failed.map_or(Ok(Self { document, game, lods: levels }), Err)?;
        EVENTS.check(model.events().len(), log).map(|()| model)
    }

    /// Whether it was read from a lone `.ani`.
    pub(crate) fn is_lone_track(&self) -> bool {
        is_track(&self.document.value)
    }
}

fn is_track(value: &Value) -> bool {
    value["lods"].is_nil() && !(value["times"].is_nil() && value["transfs"].is_nil())
}

impl Reader<'_> {
    fn node(
        &mut self,
        file: &Document,
        node: &Value,
        parent: Option<usize>,
        slot: usize,
    ) -> Result<(), Refused> {
        let name = self.text(file, node, "name").filter(|name| !name.is_empty());
        let mut part = Part {
            name: name.map(str::to_owned),
            transf: self.transf(file, node),
            mesh: self.geometry(file, node, "mesh", "materials"),
            skin: self.geometry(file, node, "skin", "skinMaterials"),
            parent,
            slot,
            at: node.at(),
            ..Part::default()
        };
        if !node["animations"].is_nil()
            && node["animations"].table().is_none_or(|table| !table.list.is_empty())
        {
            self.malformed(file, node, "animations", "is not a table of entries by event name");
        }
        for (event, entry) in node["animations"].fields() {
            let subject = format!("{event:?} of {:?}", name.unwrap_or("a node"));
            part.entries.insert(
                event.to_owned(),
                self.entry(file, entry, !entry["forward"].is(false), &subject)?,
            );
        }
        let index = self.add(part)?;
        for (slot, child) in self.children(file, node) {
            self.node(file, child, Some(index), slot)?;
        }
        Ok(())
    }

    pub(super) fn add(&mut self, part: Part) -> Result<usize, Refused> {
        self.made.0 += 1;
        PARTS.check(self.made.0, self.log)?;
        self.parts.push(part);
        Ok(self.parts.len() - 1)
    }

    pub(super) fn entry(
        &mut self,
        file: &Document,
        entry: &Value,
        forward: bool,
        subject: &str,
    ) -> Result<Entry, Refused> {
        let id = entry["params"]["id"].text().filter(|_| entry["type"].text() == Some("FILE_REF"));
        let link = id.map(|id| Link::new(self.game, Kind::Animation, &file.path, id));
        let stored = match &link {
            Some(link) => self.track_file(link),
            None => Keys::inline(entry, subject, file, self.log).map(|keys| Some(Arc::new(keys))),
        };
        let stored = self.unless_failed(stored).flatten();
        self.made.1 += stored.as_ref().map_or(0, |keys| keys.times.len());
        limits::SAMPLES.check(self.made.1, self.log)?;
        let mut keys = stored.clone();
        if entry["interpolation"].text() == Some("NEAREST") {
            keys = keys.map(|keys| Arc::new(keys.stepped()));
        }
        if !forward {
            keys = keys.map(|keys| Arc::new(keys.reversed()));
        }
        Ok(Entry { file: link, forward, stored, keys, at: entry.at() })
    }

    fn track_file(&mut self, link: &Link) -> Result<Option<Arc<Keys>>, Refused> {
        if let Some(shown) = events::base_animation_shows(&link.reference) {
            return Ok(Some(Arc::new(Keys::switch(shown))));
        }
        let Some(file) = self.resources.document(link, self.log)? else { return Ok(None) };
        let read = || Keys::of_file(&file, self.log).map(Arc::new);
        self.files.entry(file.path.clone()).or_insert_with(read).clone().map(Some)
    }

    fn geometry(
        &mut self,
        file: &Document,
        node: &Value,
        mesh: &str,
        materials: &str,
    ) -> Option<Geometry> {
        let mesh = Link::new(
            self.game,
            Kind::Mesh,
            &file.path,
            self.text(file, node, mesh).filter(|m| !m.is_empty())?,
        );
        let references: Option<Vec<&str>> =
            node[materials].list().iter().map(Value::text).collect();
        if references.is_none() || (!node[materials].is_nil() && node[materials].table().is_none())
        {
            self.malformed(file, node, materials, "is not a list of file names");
        }
        let link = |reference| Link::new(self.game, Kind::Material, &file.path, reference);
        Some(Geometry { mesh, materials: references?.into_iter().map(link).collect() })
    }

    pub(super) fn transf(&mut self, file: &Document, node: &Value) -> DAffine3 {
        let matrix = node["transf"].matrix();
        if matrix.is_none() && !node["transf"].is_nil() {
            self.malformed(file, node, "transf", "is not 16 finite numbers");
        }
        matrix.unwrap_or_default()
    }

    pub(super) fn text<'v>(
        &mut self,
        file: &Document,
        table: &'v Value,
        key: &str,
    ) -> Option<&'v str> {
        if !table[key].is_nil() && table[key].text().is_none() {
            self.malformed(file, table, key, "is not text in quotes");
        }
        table[key].text()
    }

    /// The children of a node, each with its key. `condition and { … } or nil` leaves a gap, and
    /// without the `or` it leaves `false`.
    pub(super) fn children<'v>(
        &mut self,
        file: &Document,
        node: &'v Value,
    ) -> Vec<(usize, &'v Value)> {
        let list = &node["children"];
        let children: Vec<_> = list.items().filter(|(_, child)| !child.is(false)).collect();
        let is_list = list.is_nil() || list.table().is_some_and(|list| list.fields.is_empty());
        if is_list && children.iter().all(|(_, child)| child.table().is_some()) {
            return children;
        }
        self.malformed(file, node, "children", "is not a list of tables");
        Vec::new()
    }

    /// A list of tables, which may be absent.
    fn list<'v>(&mut self, file: &Document, table: &'v Value, key: &str) -> &'v [Value] {
        let plain = table[key]
            .table()
            .is_some_and(|list| list.fields.is_empty() && list.numbered.is_empty());
        if table[key].is_nil()
            || (plain && table[key].list().iter().all(|item| item.table().is_some()))
        {
            return table[key].list();
        }
        self.malformed(file, table, key, "is not a list of tables without gaps");
        &[]
    }

    pub(super) fn malformed(&mut self, file: &Document, table: &Value, key: &str, fault: &str) {
        let owner = table["name"].text().map(|name| format!(" of {name:?}")).unwrap_or_default();
        let problem = MALFORMED.with(format!("{key}{owner} in {:?} {fault}", file.path));
        let problem = problem.at(file.locate(table.at(), key)).help("correct it in a text editor");
        self.failed = Some(self.log.refuse(problem));
    }

    /// Notes a failure and carries on, so that all of a model's faults are reported together.
    pub(super) fn unless_failed<T>(&mut self, result: Result<T, Refused>) -> Option<T> {
        result.map_err(|refused| self.failed = Some(refused)).ok()
    }
}
