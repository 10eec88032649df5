//! StarCraft II models (`.m3`) and the files that add clips to them (`.m3a`).
//!
//! `binary` turns bytes into a [`model::Model`] and back, `import` makes a scene of one, and
//! `export` makes one of a scene. What the format leaves to guesswork is gathered in `guesses`.

mod binary;
mod codes;
mod export;
mod extras;
mod guesses;
mod import;
mod model;
mod options;
mod playback;

use bytes::Bytes;

use self::model::Model;
use self::options::{ClipOptions, Mode, ModelOptions, WriteOptions};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::name_of;
use crate::format::{Context, Description, Format, Inventory, Written};
use crate::options::{report_unused, schema};
use crate::scene::Scene;

/// An M3 file, and what was read from it.
struct ModelFile {
    bytes: Bytes,
    model: Model,
}

impl ModelFile {
    fn read(path: &str, bytes: Bytes, log: &mut Diagnostics) -> Result<Self, Refused> {
        Ok(Self { model: binary::read(name_of(path), &bytes, log)?, bytes })
    }

    /// The file that the user gave as the value of `option`.
    fn named(
        option: &str,
        path: &str,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        Self::read(path, cx.named_file(option, path, log)?, log)
    }

    /// The model that the option `base` names, if it names one.
    fn base(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Option<Self>, Refused> {
        let ClipOptions { base } = cx.options.parse(log)?;
        let path = base.filter(|path| !path.is_empty());
        path.map(|path| Self::named("base", &path, cx, log)).transpose()
    }
}

fn description(name: &str, title: &str) -> Description {
    Description {
        name: name.into(),
        title: title.into(),
        extensions: vec![name.into()],
        rules: Some("sc2".into()),
        ..Description::default()
    }
}

/// The two kinds share one layout, and a model need not have a mesh, so only the name tells them
/// apart.
fn is_m3a(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".m3a")
}

pub(super) struct M3;

impl Format for M3 {
    fn describe(&self) -> Description {
        Description {
            read_options: schema::<ModelOptions>(),
            write_options: schema::<WriteOptions>(),
            adds_clips: Some(|options| {
                options.0.contains_key("base")
                    || options.0.get("mode").is_some_and(|mode| mode == "add")
            }),
            codes: codes::CODES.to_vec(),
            ..description("m3", "StarCraft II model")
        }
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        binary::has_signature(bytes) && !is_m3a(name)
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        let ModelOptions { animations } = cx.options.parse(log)?;
        let model = binary::read(name_of(cx.path), bytes, log)?;
        let paths = animations.iter().filter(|path| !path.is_empty());
        let added = paths.map(|path| Ok(ModelFile::named("animations", path, cx, log)?.model));
        let added: Vec<Model> = added.collect::<Result<_, _>>()?;
        import::read(&model, &added, cx, log)
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let WriteOptions { mode, attachments } = cx.options.parse(log)?;
        match mode {
            Mode::Replace => export::model(scene, attachments, cx, log),
            Mode::Add => {
                if attachments {
                    report_unused("attachments", "adds bones, which takes a whole new model", log);
                }
                export::merge::add(scene, cx, log)
            }
        }
    }

    fn exports(
        &self,
        cx: &Context<'_>,
        _log: &mut Diagnostics,
    ) -> Result<Option<Inventory>, Refused> {
        Ok(export::merge::added_clips(cx))
    }

    fn remove(
        &self,
        name: &str,
        _clips: &[String],
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        export::merge::remove(name, cx, log)
    }
}

pub(super) struct M3a;

impl Format for M3a {
    fn describe(&self) -> Description {
        Description {
            read_options: schema::<ClipOptions>(),
            write_options: schema::<ClipOptions>(),
            ..description("m3a", "StarCraft II clips")
        }
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        binary::has_signature(bytes) && is_m3a(name)
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        let clips = binary::read(name_of(cx.path), bytes, log)?;
        match ModelFile::base(cx, log)? {
            Some(base) => {
                import::read(&Model { sequences: Vec::new(), ..base.model }, &[clips], cx, log)
            }
            None => import::read(&clips, &[], cx, log),
        }
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        match ModelFile::base(cx, log)? {
            Some(base) => export::merge::clips_for(scene, &base, cx, log),
            None => export::clips(scene, cx, log),
        }
    }
}
