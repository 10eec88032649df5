//! The files that an export goes into, as they are before it.

use super::naming;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File, Resolver, folder_of, name_of, stem_of};
use crate::format::Context;
use crate::formats::groove::assembly::Assembly;
use crate::formats::groove::bound::BoundGrooves;
use crate::formats::groove::check::limits::{Contents, crush_entries};
use crate::formats::groove::extras::NodeExtras;
use crate::formats::groove::load::{Companions, Kind};
use crate::formats::groove::options::WriteOptions;
use crate::formats::groove::pictures::Pictures;
use crate::formats::groove::syntax::{CrushEntry, GrooveFile, Host, Marker};
use crate::options::BAD_OPTION;

pub(super) struct Target {
    pub(super) path: String,
    /// An empty section if there is no such file yet.
    pub(super) file: GrooveFile,
    /// As the game would hold it.
    pub(super) assembly: Assembly,
    /// As its files hold it.
    pub(super) stored: Assembly,
    pub(super) companions: Companions,
    pub(super) pictures: Pictures,
    /// The names of the files in the folder that Carmageddon 1 would find our pictures in.
    pub(super) c1_picture_files: Vec<String>,
    /// What the WAM of a Carmageddon 2 car lists.
    pub(super) crush_entries: Vec<CrushEntry>,
    /// What the last export of this name added.
    pub(super) earlier: Marker,
}

impl Target {
    /// Whether `path` is one of the files around a text, where that text was meant.
    pub(super) fn is_unfit(path: &str) -> bool {
        let path = path.to_ascii_uppercase();
        [".TWT", ".ACT", ".DAT", ".MAT"].iter().any(|ending| path.ends_with(ending))
    }

    pub(super) fn load(
        extras: &[NodeExtras],
        options: &WriteOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        if Self::is_unfit(cx.path) {
            let problem = BAD_OPTION.with(format!("grooves cannot be written to {:?}", cx.path));
            return Err(log.refuse(problem.help("name the .TXT file; unpack a .TWT archive first")));
        }
        let existing =
            cx.find(name_of(cx.path), log)?.filter(|file| !file.bytes.trim_ascii().is_empty());
        let File { path, bytes } = existing.unwrap_or_else(|| File {
            path: cx.path.to_owned(),
            bytes: GrooveFile::empty().into(),
        });
        let file = GrooveFile::parse(&path, &bytes, options.game, log);

        let mut companions = Companions::find(cx.files, folder_of(&path), stem_of(&path), log)?;
        let remembered = extras.iter().find_map(|extras| extras.actor.as_ref()?.file.as_deref());
        // The ACT of an import counts only beside the grooves that it came with.
        let has_grooves = file.as_ref().is_ok_and(|file| !file.entries.is_empty());
        for act in options
            .act
            .as_deref()
            .into_iter()
            .chain(remembered.filter(|_| has_grooves && companions.act().is_none()))
        {
            let named = Companions::find(cx.files, folder_of(&path), stem_of(act), log)?;
            if named.act().is_some() {
                companions = named;
                break;
            }
        }
        let (stored, file) = (companions.parse(log)?, file?);
        let mut assembly = stored.clone();
        if file.centres_wheels() {
            assembly.centre_wheels();
        }
        let name = naming::export_label(options.name.as_deref().unwrap_or(cx.name));
        let c1_pictures = files::join(folder_of(&path), c1_folder(Kind::Pictures, &path));
        let c1_pictures = files::respell(cx.files, &c1_pictures.unwrap_or_default());
        Ok(Self {
            earlier: file.marker(&name),
            pictures: Pictures::find(&file, options.palette.as_deref(), cx, log)?,
            c1_picture_files: cx.files.list(&c1_pictures),
            crush_entries: crush_entries(&file, cx.files, &path),
            path,
            file,
            assembly,
            stored,
            companions,
        })
    }

    pub(super) fn bound_grooves(&self) -> BoundGrooves<'_> {
        BoundGrooves::new(&self.assembly, self.file.grooves())
    }

    pub(super) fn contents<'a>(&'a self, root: &'a dyn Resolver) -> Contents<'a> {
        Contents {
            file: &self.file,
            path: &self.path,
            root,
            companions: &self.companions,
            assembly: &self.assembly,
            is_car: self.file.header().is_some(),
        }
    }

    /// Whether the text is a whole car or race whose ACT was not found.
    pub(super) fn lacks_act(&self) -> bool {
        self.companions.act().is_none() && !matches!(self.file.host, Host::Bare)
    }

    /// Where a companion is or will be. A new one is named like the ACT or the text, with an
    /// extension in the same letter case.
    pub(super) fn companion_path(&self, kind: Kind, root: &dyn Resolver) -> String {
        if let Some(file) = self.companions.get(kind) {
            return file.path.clone();
        }
        let sibling = self.companions.act().map_or(&self.path, |act| &act.path);
        let stem = stem_of(sibling);
        let name = if name_of(sibling)[stem.len()..].contains(char::is_lowercase) {
            format!("{stem}.{}", kind.extension().to_lowercase())
        } else {
            format!("{stem}.{}", kind.extension())
        };
        let folder = if self.file.has_lists() { c1_folder(kind, &self.path) } else { "." };
        self.path_of(&format!("{folder}/{name}"), root).unwrap_or(name)
    }

    /// The path of a file that is given from the text's folder, spelled as it exists.
    pub(super) fn path_of(&self, reference: &str, root: &dyn Resolver) -> Option<String> {
        Some(files::respell(root, &files::join(folder_of(&self.path), reference)?))
    }
}

/// The folder for a file of Carmageddon 1, from that of the text at `path`: the game's own if the
/// text lies in the game, and else the text's.
pub(super) fn c1_folder(kind: Kind, path: &str) -> &'static str {
    let folder = name_of(folder_of(path)).to_ascii_uppercase();
    if ["CARS", "RACES"].contains(&folder.as_str()) { kind.c1_folder() } else { "." }
}
