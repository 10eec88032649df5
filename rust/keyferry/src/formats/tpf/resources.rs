//! Finds and runs the files that a model refers to, each once.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::codes::MISSING_FILE;
use super::lua::{Document, Sandbox};
use super::mod_folder::ModFolder;
use super::references::{Game, Kind, Layout, Target};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File, OUTSIDE_ROOT, Resolver};
use crate::format::Context;

/// The mod around one model.
pub(super) struct Resources<'a> {
    pub(super) files: &'a dyn Resolver,
    pub(super) layout: Layout,
    /// The root as scripts see it, which shows nothing of the computer.
    root: String,
    sandbox: Sandbox,
    documents: RefCell<HashMap<String, Result<Rc<Document>, Refused>>>,
    reported: RefCell<HashSet<String>>,
}

/// A reference, with what is needed to follow it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Link {
    pub(super) game: Game,
    pub(super) kind: Kind,
    /// The path of the file that holds it.
    pub(super) from: String,
    pub(super) reference: String,
}

impl Link {
    pub(super) fn new(game: Game, kind: Kind, from: &str, reference: &str) -> Self {
        Self { game, kind, from: from.to_owned(), reference: reference.to_owned() }
    }

    /// The link to the file whose name is this one's and `ending`.
    pub(super) fn extended(&self, ending: &str) -> Self {
        Self { reference: format!("{}{ending}", self.reference), ..self.clone() }
    }
}

impl<'a> Resources<'a> {
    pub(super) fn new(cx: &Context<'a>) -> Self {
        let mod_id = ModFolder::around(cx).and_then(|folder| folder.id(cx));
        Self {
            files: cx.files,
            layout: Layout { mod_id, ..Layout::around(cx.path) },
            root: cx
                .named_root
                .map_or("./".to_owned(), |(above, root)| format!("./{above}/{root}/")),
            sandbox: Sandbox::new(),
            documents: RefCell::default(),
            reported: RefCell::default(),
        }
    }

    pub(super) fn evaluate(&self, file: &File, log: &mut Diagnostics) -> Result<Document, Refused> {
        self.sandbox.evaluate(file, &|name| self.script(&file.path, name), &self.root, log)
    }

    /// `require "a.b"` is `res/scripts/a/b.lua`; a name that ends in `.lua` is a Transport Fever 3
    /// reference.
    fn script(&self, from: &str, name: &str) -> Option<File> {
        if name.ends_with(".lua") {
            return self.peek(&Link::new(Game::Tf3, Kind::Script, from, name));
        }
        let reference = name.replace('.', "/") + ".lua";
        self.peek(&Link::new(Game::Tf2, Kind::Script, from, &reference))
    }

    pub(super) fn target(&self, link: &Link) -> Target {
        self.layout.resolve(link.game, link.kind, &link.from, &link.reference)
    }

    pub(super) fn anchored(&self, link: &Link) -> String {
        self.layout.anchored(link.game, &link.from, &link.reference)
    }

    /// The file, in whatever letter case it exists, if it can be had. Says nothing otherwise.
    pub(super) fn peek(&self, link: &Link) -> Option<File> {
        let Target::Here(path) = self.target(link) else { return None };
        files::find(self.files, "", &path, &mut Diagnostics::default()).ok().flatten()
    }

    /// The file, or `None` with one warning. A reference that leaves the root is refused.
    pub(super) fn file(&self, link: &Link, log: &mut Diagnostics) -> Result<Option<File>, Refused> {
        let noun = link.kind.noun();
        let reference = &link.reference;
        let (found, whereabouts) = match self.target(link) {
            Target::Here(path) => (files::find(self.files, "", &path, log)?, "is not in this mod"),
            Target::Elsewhere => (None, "belongs to the base game or another mod"),
            Target::Outside => {
                let message =
                    format!("the {noun} {reference:?} of {:?} lies outside the mod", link.from);
                return Err(log.refuse(
                    OUTSIDE_ROOT
                        .with(message)
                        .help("move the file into the mod, and name it there"),
                ));
            }
        };
        if found.is_none() && self.reported.borrow_mut().insert(self.anchored(link)) {
            let problem = MISSING_FILE.with(format!("the {noun} {reference:?} {whereabouts}"));
            log.push(
                problem.help(
                    "that is fine if the game has it; to convert it too, copy it into the mod",
                ),
            );
        }
        Ok(found)
    }

    /// Like [`Resources::file`], and evaluated.
    pub(super) fn document(
        &self,
        link: &Link,
        log: &mut Diagnostics,
    ) -> Result<Option<Rc<Document>>, Refused> {
        let key = format!("{:?}", self.target(link));
        if let Some(known) = self.documents.borrow().get(&key) {
            return known.clone().map(Some);
        }
        let Some(file) = self.file(link, log)? else { return Ok(None) };
        let document = self.evaluate(&file, log).map(Rc::new);
        self.documents.borrow_mut().insert(key, document.clone());
        document.map(Some)
    }
}
