//! Finds and reads the files that belong to a groove section.

use bytes::Bytes;

use super::assembly::Assembly;
use super::binary::twt;
use super::binary::{Actors, Damage, Library};
use super::check::limits::Contents;
use super::codes::{DAMAGED_FILE, PLACEHOLDER, SYNTAX};
use super::options::{Game, ReadOptions};
use super::syntax::{self, GrooveFile};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::files::{self, File, Resolver, folder_of, name_of, stem_of};
use crate::format::Context;
use crate::wording::counted;

/// A kind of file that a car or a race loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Actors,
    Models,
    Materials,
    Pictures,
}

impl Kind {
    /// The kinds of which a text file has one, under its own name.
    pub(super) const COMPANIONS: [Self; 3] = [Self::Actors, Self::Models, Self::Materials];

    pub(super) fn extension(self) -> &'static str {
        ["ACT", "DAT", "MAT", "PIX"][self as usize]
    }

    /// Where Carmageddon 1 keeps this kind, from the folder of its cars or its races.
    pub(super) fn c1_folder(self) -> &'static str {
        ["../ACTORS", "../MODELS", "../MATERIAL", "../PIXELMAP"][self as usize]
    }

    /// A file of this kind in `folder`, or in Carmageddon 1's folder if the root holds that.
    fn find(
        self,
        root: &dyn Resolver,
        folder: &str,
        name: &str,
        log: &mut Diagnostics,
    ) -> Result<Option<File>, Refused> {
        for reference in [name.to_owned(), format!("{}/{name}", self.c1_folder())] {
            if files::join(folder, &reference).is_some()
                && let Some(file) = files::find(root, folder, &reference, log)?
            {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// The files of this kind that a Carmageddon 1 text in `folder` lists, where they can be read.
    pub(super) fn listed_files(
        self,
        text: &GrooveFile,
        root: &dyn Resolver,
        folder: &str,
    ) -> Vec<File> {
        let find = |name| self.find(root, folder, name, &mut Diagnostics::default()).ok().flatten();
        text.listed(self).into_iter().filter_map(find).collect()
    }
}

/// The ACT, the DAT and the MAT, where they exist.
#[derive(Clone, Debug, Default)]
pub(super) struct Companions(pub(super) [Option<File>; 3]);

impl Companions {
    /// The files of `stem`, for a text in `folder`.
    pub(super) fn find(
        root: &dyn Resolver,
        folder: &str,
        stem: &str,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut companions = Self::default();
        for (found, kind) in companions.0.iter_mut().zip(Kind::COMPANIONS) {
            *found = kind.find(root, folder, &format!("{stem}.{}", kind.extension()), log)?;
        }
        Ok(companions)
    }

    pub(super) fn get(&self, kind: Kind) -> Option<&File> {
        self.0.get(kind as usize)?.as_ref()
    }

    pub(super) fn act(&self) -> Option<&File> {
        self.get(Kind::Actors)
    }

    pub(super) fn parse(&self, log: &mut Diagnostics) -> Result<Assembly, Refused> {
        let [act, dat, mat] = &self.0;
        let (actors, models, materials) = (
            parse(act, Actors::read, log),
            parse(dat, Library::read, log),
            parse(mat, Library::read, log),
        );
        Ok(Assembly { actors: actors?, models: models?, materials: materials? })
    }
}

fn parse<T: Default>(
    file: &Option<File>,
    read: fn(&Bytes) -> Result<T, Damage>,
    log: &mut Diagnostics,
) -> Result<T, Refused> {
    file.as_ref().map_or(Ok(T::default()), |file| {
        read(&file.bytes).map_err(|damage| refuse_damaged(&file.path, &damage, log))
    })
}

pub(super) fn refuse_damaged(path: &str, damage: &Damage, log: &mut Diagnostics) -> Refused {
    log.refuse(
        DAMAGED_FILE
            .with(format!("{path:?} cannot be read: {damage}"))
            .help("restore it from a backup"),
    )
}

impl GrooveFile {
    /// Whether the game moves the wheels' origins when it loads this file.
    pub(super) fn centres_wheels(&self) -> bool {
        self.game == Some(Game::C2) && self.header().is_some()
    }
}

/// An input as the game would hold it, with a placeholder for each actor that a groove misses.
pub(super) struct Loaded {
    pub(super) file: GrooveFile,
    pub(super) assembly: Assembly,
    pub(super) companions: Companions,
    /// What the game has no room for, if that was asked.
    pub(super) objections: Vec<Diagnostic>,
}

impl Loaded {
    /// Reads a text file, an archive or an ACT.
    pub(super) fn read(
        bytes: &Bytes,
        options: &ReadOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        if Actors::is_file(bytes) {
            return Self::read_act(bytes, options, cx, log);
        }
        if !twt::is_archive(cx.path, bytes) {
            return Self::read_text(bytes, companions(options, cx, log)?, options, cx, log);
        }
        let packed = twt::unpack(bytes).map_err(|damage| refuse_damaged(cx.path, &damage, log))?;
        let texts = packed.iter().filter(|(_, bytes)| syntax::has_section(bytes));
        let Some((name, bytes)) =
            texts.min_by_key(|(name, _)| !stem_of(name).eq_ignore_ascii_case(stem_of(cx.path)))
        else {
            let problem = SYNTAX.with(format!("no file in {:?} has a groove section", cx.path));
            return Err(log.refuse(problem.help("name the archive of a car or a race")));
        };
        let cx = Context { path: name, files: &packed, ..*cx };
        Self::read_text(bytes, companions(options, &cx, log)?, options, &cx, log)
    }

    /// The actors stand still, unless a text file of their name has grooves for them.
    fn read_act(
        bytes: &Bytes,
        options: &ReadOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut companions = companions(options, cx, log)?;
        companions.0[Kind::Actors as usize] =
            Some(File { path: cx.path.to_owned(), bytes: bytes.clone() });
        let text = cx.find(&format!("{}.TXT", stem_of(cx.path)), log)?;
        let text = text.filter(|text| syntax::has_section(&text.bytes)).unwrap_or_else(|| File {
            path: cx.path.to_owned(),
            bytes: GrooveFile::empty().into(),
        });
        Self::read_text(&text.bytes, companions, options, &Context { path: &text.path, ..*cx }, log)
    }

    fn read_text(
        bytes: &Bytes,
        companions: Companions,
        options: &ReadOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let (file, assembly) =
            (GrooveFile::parse(cx.path, bytes, options.game, log), companions.parse(log));
        let (file, mut assembly) = (file?, assembly?);
        if file.centres_wheels() {
            assembly.centre_wheels();
        }
        let (mut known, mut missing) = (assembly.by_name(), 0);
        for groove in file.grooves() {
            known.entry(groove.actor.clone()).or_insert_with(|| {
                missing += 1;
                assembly.add_placeholder(&groove.actor)
            });
        }
        if companions.act().is_none() && missing > 0 {
            let (stem, actors) = (stem_of(cx.path), counted(missing, "actor"));
            let mut nearby = cx.files.list(folder_of(cx.path));
            nearby.retain(|name| name.to_lowercase().ends_with(".act"));
            let example = nearby.iter().min().map_or("FILE", String::as_str);
            let problem = PLACEHOLDER.with(format!(
                "there is no {stem}.ACT, so boxes at the origin stand in for {actors}"
            ));
            log.push(problem.advise("name the file of the actors", "act", example));
        }
        let contents = Contents {
            file: &file,
            path: cx.path,
            root: cx.files,
            companions: &companions,
            assembly: &assembly,
            is_car: file.header().is_some(),
        };
        let objections = if options.checks_limits { contents.objections() } else { Vec::new() };
        Ok(Self { file, assembly, companions, objections })
    }
}

/// The files that the options name, and for the others those of the same stem.
fn companions(
    options: &ReadOptions,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Companions, Refused> {
    let folder = folder_of(cx.path);
    let mut companions = Companions::find(
        cx.files,
        folder,
        stem_of(options.act.as_deref().unwrap_or(cx.path)),
        log,
    )?;
    let as_typed = |path: String| Some(File { bytes: cx.named_files.read(&path).ok()??, path });
    for ((found, named), kind) in companions
        .0
        .iter_mut()
        .zip([&options.act, &options.dat, &options.mat])
        .zip(Kind::COMPANIONS)
    {
        let (extension, home) = (kind.extension(), kind.c1_folder());
        if let Some(path) = named {
            // A bare name is also looked for beside the text file.
            let beside = if name_of(path) == path {
                cx.find(path, &mut Diagnostics::default()).unwrap_or(None)
            } else {
                None
            };
            *found = match as_typed(path.clone()).or(beside) {
                None => Some(File {
                    bytes: cx.named_file(&extension.to_lowercase(), path, log)?,
                    path: path.clone(),
                }),
                file => file,
            };
        } else if let Some(act) = &options.act {
            let (place, stem) = (&act[..act.len() - name_of(act).len()], stem_of(act));
            let mut siblings =
                [place.to_owned(), format!("{place}{home}/")].into_iter().flat_map(|place| {
                    [extension.to_owned(), extension.to_lowercase()]
                        .map(|extension| format!("{place}{stem}.{extension}"))
                });
            *found = siblings.find_map(as_typed).or(found.take());
        }
    }
    Ok(companions)
}
