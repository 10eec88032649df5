//! Finds and reads the files that belong to a groove section.

use bytes::Bytes;

use super::assembly::Assembly;
use super::binary::twt;
use super::binary::{Actors, Damage, Library};
use super::codes::{DAMAGED_FILE, PLACEHOLDER, SYNTAX};
use super::options::{Game, ReadOptions};
use super::syntax::{self, GrooveFile};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::{self, File, Resolver, folder_of, name_of, stem_of};
use crate::format::Context;
use crate::wording::counted;

/// The extension of each companion, and the folder in which Carmageddon 1 keeps its kind.
pub(super) const KINDS: [(&str, &str); 3] =
    [("ACT", "ACTORS"), ("DAT", "MODELS"), ("MAT", "MATERIAL")];

/// The ACT, the DAT and the MAT, where they exist.
#[derive(Clone, Debug, Default)]
pub(super) struct Companions(pub(super) [Option<File>; 3]);

impl Companions {
    /// The files of `stem` in `folder`, or in the neighbouring folders of Carmageddon 1 if the root
    /// holds those.
    pub(super) fn find(
        root: &dyn Resolver,
        folder: &str,
        stem: &str,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut companions = Self::default();
        for (found, (extension, home)) in companions.0.iter_mut().zip(KINDS) {
            for reference in
                [format!("{stem}.{extension}"), format!("../{home}/{stem}.{extension}")]
            {
                if found.is_none() && files::join(folder, &reference).is_some() {
                    *found = files::find(root, folder, &reference, log)?;
                }
            }
        }
        Ok(companions)
    }

    pub(super) fn act(&self) -> Option<&File> {
        self.0[0].as_ref()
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
        read(&file.bytes).map_err(|damage| refuse(&file.path, &damage, log))
    })
}

fn refuse(path: &str, damage: &Damage, log: &mut Diagnostics) -> Refused {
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
    /// The name of the ACT, if there is one.
    pub(super) act: Option<String>,
}

impl Loaded {
    pub(super) fn read(
        bytes: &Bytes,
        options: &ReadOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        if !twt::is_archive(cx.path, bytes) {
            return Self::read_text(bytes, options, cx, log);
        }
        let packed = twt::unpack(bytes).map_err(|damage| refuse(cx.path, &damage, log))?;
        let texts = packed.iter().filter(|(_, bytes)| syntax::has_section(bytes));
        let Some((name, bytes)) =
            texts.min_by_key(|(name, _)| !stem_of(name).eq_ignore_ascii_case(stem_of(cx.path)))
        else {
            let problem = SYNTAX.with(format!("no file in {:?} has a groove section", cx.path));
            return Err(log.refuse(problem.help("name the archive of a car or a race")));
        };
        Self::read_text(bytes, options, &Context { path: name, files: &packed, ..*cx }, log)
    }

    fn read_text(
        bytes: &Bytes,
        options: &ReadOptions,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let companions = companions(options, cx, log)?;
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
            let nearby = cx
                .files
                .list(folder_of(cx.path))
                .into_iter()
                .filter(|name| name.to_lowercase().ends_with(".act"));
            let example =
                nearby.min().map_or(String::new(), |name| format!(", such as act={name}"));
            let problem = PLACEHOLDER.with(format!(
                "there is no {stem}.ACT, so boxes at the origin stand in for {actors}"
            ));
            log.push(
                problem.help(format!("name the file of the actors with --set act=FILE{example}")),
            );
        }
        Ok(Self { file, assembly, act: companions.act().map(|act| name_of(&act.path).to_owned()) })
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
    for ((found, named), (extension, home)) in
        companions.0.iter_mut().zip([&options.act, &options.dat, &options.mat]).zip(KINDS)
    {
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
                [place.to_owned(), format!("{place}../{home}/")].into_iter().flat_map(|place| {
                    [extension.to_owned(), extension.to_lowercase()]
                        .map(|extension| format!("{place}{stem}.{extension}"))
                });
            *found = siblings.find_map(as_typed).or(found.take());
        }
    }
    Ok(companions)
}
