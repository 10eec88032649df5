//! The files of one export: where each goes, and which of those already there are ours.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::io;

use bytes::Bytes;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::files::{self, File, Resolver, folder_of, name_of, stem_of};
use crate::format::{ClipReport, Context, Output, Written};
use crate::formats::tpf::codes::EDITED_FILE;
use crate::formats::tpf::lua::quote;
use crate::formats::tpf::references::{Game, Kind, Layout};
use crate::names::{UniqueNames, slug};
use crate::text::Text;

/// Keeps whole paths within what Windows takes.
const LONGEST_NAME: usize = 64;
const MARK: &str = "-- Keyferry export of ";

/// The new files, in front of those at the destination.
pub(super) struct Outputs<'a> {
    cx: &'a Context<'a>,
    pub(super) game: Game,
    main: File,
    others: BTreeMap<String, Output>,
    /// For each extension, the references that are taken, without it.
    names: BTreeMap<&'static str, UniqueNames>,
    /// The references of the text files so far, by content.
    known: BTreeMap<String, String>,
    /// About the files that the user has edited.
    warnings: Vec<Diagnostic>,
}

/// Whether the file's first line says that we made it from the input `name`.
pub(super) fn is_export_of(name: &str, bytes: &[u8]) -> bool {
    Text::head(bytes, 4096).starts_with(&format!("{MARK}{} for ", quote(name)))
}

/// Whether a file of ours is still as we wrote it.
pub(super) fn is_untouched(bytes: &[u8]) -> bool {
    let text = Text::decode("", bytes).string.replace('\r', "");
    text.split_once('\n')
        .is_some_and(|(mark, body)| mark.starts_with(MARK) && mark.ends_with(&checksum(body)))
}

fn checksum(body: &str) -> String {
    format!("({:08x})", crc32fast::hash(body.as_bytes()))
}

impl<'a> Outputs<'a> {
    pub(super) fn new(cx: &'a Context<'a>, game: Game) -> Self {
        let main = File { path: cx.path.to_owned(), bytes: Bytes::new() };
        Self {
            cx,
            game,
            main,
            others: BTreeMap::new(),
            names: BTreeMap::new(),
            known: BTreeMap::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn main(&self) -> &File {
        &self.main
    }

    pub(super) fn set_main(&mut self, bytes: impl Into<Bytes>) {
        self.main.bytes = bytes.into();
    }

    /// `body` under a line that tells later exports whose it is, and whether it has been edited.
    pub(super) fn marked(&self, body: &str) -> String {
        format!("{MARK}{}{}{}\n{body}", quote(self.cx.name), self.owner(), checksum(body))
    }

    fn owner(&self) -> String {
        format!(" for {} ", quote(name_of(self.cx.path)))
    }

    /// The model's name as files may have it.
    pub(super) fn stem(&self) -> String {
        slug(stem_of(self.cx.path), LONGEST_NAME)
    }

    /// How references to this model's files of one kind begin. Models share folders, so each has
    /// its own inside.
    pub(super) fn prefix(&self, kind: Kind) -> String {
        let stem = self.stem();
        match (self.game, kind) {
            (Game::Tf3, Kind::Mesh) => format!("msh/{stem}/"),
            (Game::Tf3, Kind::Material) => format!("mat/{stem}/"),
            (Game::Tf3, Kind::Animation) => format!("ani/{stem}/"),
            // Seen from a material, which cannot refer upwards.
            (Game::Tf3, Kind::Texture) => "tex/".to_owned(),
            (Game::Tf3, _) => String::new(),
            (Game::Tf2, _) => {
                let inside = folder_of(self.cx.path)
                    .split_once(Kind::Model.folder())
                    .map_or("", |(_, inside)| inside);
                let models = if kind == Kind::Texture { "models" } else { "" };
                format!("{models}{inside}/{stem}/").trim_start_matches('/').to_owned()
            }
        }
    }

    fn path(&self, kind: Kind, reference: &str) -> String {
        let beside = self.cx.path.strip_suffix(name_of(self.cx.path)).unwrap_or_default();
        match (self.game, kind) {
            (Game::Tf3, Kind::Texture) => {
                format!("{beside}{}{reference}", self.prefix(Kind::Material))
            }
            (Game::Tf3, _) => format!("{beside}{reference}"),
            (Game::Tf2, _) => {
                format!("{}{}/{reference}", Layout::around(self.cx.path).res, kind.folder())
            }
        }
    }

    fn existing(&self, path: &str) -> Option<Bytes> {
        self.cx.files.read(path).ok().flatten()
    }

    /// Whether some export made this text file for this model.
    pub(super) fn belongs_here(&self, bytes: &[u8]) -> bool {
        Text::head(bytes, 4096)
            .lines()
            .next()
            .is_some_and(|mark| mark.starts_with(MARK) && mark.contains(&self.owner()))
    }

    /// A reference named after `wish` that is free, or held by an earlier export for this model.
    pub(super) fn reserve(&mut self, kind: Kind, wish: &str, extension: &'static str) -> String {
        let wish = format!("{}{}", self.prefix(kind), slug(wish, LONGEST_NAME));
        loop {
            let reference = format!(
                "{}{extension}",
                self.names.entry(extension).or_default().claim(&wish, usize::MAX)
            );
            let is_free = self
                .existing(&self.path(kind, &reference))
                .is_none_or(|bytes| self.belongs_here(&bytes));
            if is_free {
                return reference;
            }
        }
    }

    /// Keeps an `.ani` that the model still plays from being written over by one whose name comes
    /// out the same.
    pub(super) fn spare(&mut self, reference: &str) {
        self.names.entry(".ani").or_default().reserve(reference.trim_end_matches(".ani"));
    }

    /// Writes a Lua file at a reserved reference. Materials and scripts are there to be tuned, so
    /// edits to them stay.
    pub(super) fn put(&mut self, kind: Kind, reference: &str, body: &str) {
        let path = self.path(kind, reference);
        let mut file = Output { replaces_ours: true, ..Output::new(&path, self.marked(body)) };
        match self.existing(&path).filter(|bytes| !is_untouched(bytes)) {
            Some(edited) if matches!(kind, Kind::Material | Kind::Script) => {
                let is_current = Text::head(&edited, 4096)
                    .lines()
                    .next()
                    .is_some_and(|it| it.ends_with(&checksum(body)));
                let problem = EDITED_FILE
                    .with(format!("{path:?} is out of date, but stays as you have edited it"));
                self.warnings.extend(
                    (!is_current).then(|| problem.help("delete it to have it written anew")),
                );
                file = Output::new(&path, edited);
            }
            Some(_) => {
                let problem =
                    EDITED_FILE.with(format!("{path:?} has been edited, and is replaced"));
                self.warnings.push(
                    problem.help("make such changes in the source, or in a file of another name"),
                );
                file.replaces_ours = false;
            }
            None => {}
        }
        self.others.insert(path, file);
    }

    /// Writes a binary file, which has no mark but is ours if the text file `owner` is.
    pub(super) fn put_binary(
        &mut self,
        kind: Kind,
        reference: &str,
        bytes: Bytes,
        owner: (Kind, &str),
    ) {
        let (path, replaces_ours) =
            (self.path(kind, reference), self.existing(&self.path(owner.0, owner.1)).is_some());
        self.others.insert(path.clone(), Output { replaces_ours, ..Output::new(path, bytes) });
    }

    /// Writes an `.ani`, unless the same wish already gave the same file: levels of detail share
    /// theirs.
    pub(super) fn animation(&mut self, wish: &str, body: String) -> String {
        let key = format!("{wish}\0{body}");
        if let Some(reference) = self.known.get(&key) {
            return reference.clone();
        }
        let reference = self.reserve(Kind::Animation, wish, ".ani");
        self.put(Kind::Animation, &reference, &body);
        self.known.entry(key).or_insert(reference).clone()
    }

    /// Files that an earlier export of this input wrote, that nobody has edited, and that nothing
    /// names any more.
    pub(super) fn stale(&self) -> Vec<String> {
        let lua = self
            .others
            .values()
            .filter(|file| !file.path.ends_with(".blob") && !file.path.ends_with(".dds"));
        let texts = lua
            .filter(|file| !file.path.ends_with(".ani"))
            .map(Output::bytes)
            .chain([self.main.bytes.clone()]);
        let texts: String = texts.map(|bytes| Text::decode("", &bytes).string).collect();
        let neighbours = LazyCell::new(|| self.neighbours());
        let unused = |path: &String| {
            let name = name_of(path).trim_end_matches(".lua");
            let named = ['/', '"'].iter().any(|before| texts.contains(&format!("{before}{name}")));
            !named && !self.others.contains_key(path) && *path != self.main.path
        };
        let in_folder = |kind: Kind| {
            let folder = self.path(kind, &self.prefix(kind));
            let names = self.cx.files.list(folder.trim_end_matches('/'));
            names.into_iter().map(move |name| format!("{folder}{name}")).filter(unused)
        };
        let is_borrowed = |path: &str| {
            // A script is named only by its transformator.
            let name = name_of(path).trim_end_matches(".lua").replace(".script", ".trf");
            [format!("{}/{name}", self.stem()), format!("\"{name}")]
                .iter()
                .any(|reference| neighbours.contains(reference))
        };
        let mut stale = Vec::new();
        for path in [Kind::Animation, Kind::Mesh, Kind::Material, Kind::Script]
            .into_iter()
            .flat_map(in_folder)
        {
            let ours = |bytes: &Bytes| {
                is_export_of(self.cx.name, bytes) && self.belongs_here(bytes) && is_untouched(bytes)
            };
            let is_text =
                [".ani", ".msh", ".mtl", ".lua"].iter().any(|ending| path.ends_with(ending));
            let Some(bytes) = is_text.then(|| self.existing(&path)).flatten().filter(ours) else {
                continue;
            };
            if is_borrowed(&path) {
                continue;
            }
            let text = Text::decode("", &bytes).string;
            if path.ends_with(".mtl") {
                stale.extend(
                    in_folder(Kind::Texture)
                        .filter(|texture| text.contains(&format!("/{}\"", name_of(texture)))),
                );
            }
            stale.extend(Some(format!("{path}.blob")).filter(|blob| self.existing(blob).is_some()));
            stale.push(path);
        }
        stale.sort();
        stale.dedup();
        stale
    }

    /// The text of the other models in the folder. A repaint begins as a copy, and goes on using
    /// our files.
    fn neighbours(&self) -> String {
        let (folder, own) = (folder_of(self.cx.path), name_of(self.cx.path));
        let is_other_model = |name: &String| {
            name.to_ascii_lowercase().ends_with(".mdl") && !name.eq_ignore_ascii_case(own)
        };
        let models = self.cx.files.list(folder).into_iter().filter(is_other_model);
        let contents = models.filter_map(|name| self.existing(&files::join(folder, &name)?));
        contents.map(|bytes| Text::decode("", &bytes).string).collect()
    }

    pub(super) fn finish(
        self,
        clips: Vec<ClipReport>,
        removed: Vec<String>,
        log: &mut Diagnostics,
    ) -> Written {
        log.extend(self.warnings.iter().cloned());
        let replaces_ours =
            self.existing(&self.main.path).is_some_and(|bytes| is_untouched(&bytes));
        let main = Output { replaces_ours, ..Output::new(self.main.path, self.main.bytes) };
        Written {
            files: std::iter::once(main).chain(self.others.into_values()).collect(),
            removed,
            clips,
            ..Written::default()
        }
    }
}

impl Resolver for Outputs<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Bytes>> {
        match self.others.get(path) {
            Some(file) => Ok(Some(file.bytes())),
            None if path == self.main.path => Ok(Some(self.main.bytes.clone())),
            None => self.cx.files.read(path),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let mut names = self
            .others
            .keys()
            .map(|path| (path.clone(), Bytes::new()))
            .collect::<BTreeMap<_, _>>()
            .list(folder);
        names.extend(self.cx.files.list(folder));
        names
    }
}
