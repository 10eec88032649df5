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

use bytes::Bytes;

use self::model::Model;
use self::options::{ClipOptions, ModelOptions};
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::name_of;
use crate::format::{Context, Description, Format, Written};
use crate::options::schema;
use crate::scene::Scene;

/// The model that the option `base` names, if it names one.
fn base_model(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Option<Model>, Refused> {
    let ClipOptions { base } = cx.options.parse(log)?;
    base.filter(|path| !path.is_empty()).map(|path| named_model("base", &path, cx, log)).transpose()
}

fn named_model(
    option: &str,
    path: &str,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Model, Refused> {
    binary::read(name_of(path), &cx.named_file(option, path, log)?, log)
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
        let added: Vec<Model> =
            paths.map(|path| named_model("animations", path, cx, log)).collect::<Result<_, _>>()?;
        import::read(&model, &added, cx, log)
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        export::model(scene, cx, log)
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
        match base_model(cx, log)? {
            Some(base) => import::read(&Model { sequences: Vec::new(), ..base }, &[clips], cx, log),
            None => import::read(&clips, &[], cx, log),
        }
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let base = base_model(cx, log)?;
        export::clips(scene, base, cx, log)
    }
}
