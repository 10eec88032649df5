//! StarCraft II models (`.m3`) and the files that add clips to them (`.m3a`).
//!
//! `binary` turns bytes into a [`model::Model`] and back, `import` makes a scene of one, and
//! `export` makes one of a scene. What the format leaves to guesswork is gathered in `guesses`.

mod binary;
mod export;
mod guesses;
mod hints;
mod import;
mod model;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;

use self::model::Model;
use crate::diagnostic::{Diagnostics, Refused, codes};
use crate::files::name_of;
use crate::format::{Context, Description, Format, Written};
use crate::options::schema;
use crate::scene::Scene;

codes! {
    /// An .m3 or .m3a file is cut short, or one part of it points at another that is not there.
    /// The message names the part. Get the file again from where it came from.
    DAMAGED = Error "m3-damaged";

    /// The file is not an M3 that Keyferry knows: it is in the format of the StarCraft II beta,
    /// belongs to another game that uses the same extension, or holds a newer version of a record.
    /// Where only the mesh is unknown this is a warning, and the bones and clips are still read.
    UNSUPPORTED = Error "m3-unsupported";

    /// The scene holds more than an M3 file can: 65,536 vertices, 32,767 bones, 65,535 track sets,
    /// or 24 days in one clip. Simplify the model, or export it in several parts.
    OVER_LIMIT = Error "m3-over-limit";

    /// An .m3a file was written without its model. Tracks find their bones by animation id, so it
    /// fits only a model that Keyferry wrote with the same bone names. For any other, give the
    /// model with `--set base=MODEL.m3`.
    NO_BASE = Warning "m3-no-base";

    /// Clips move a bone that their model does not have, so those tracks are left out. It is an
    /// error if the two have no bone in common. Name the bones as the model does; the surest way is
    /// to convert the model to glTF and animate that.
    MISSING_BONE = Warning "m3-missing-bone";

    /// The skeleton of the clips is bound to its mesh differently from the model's, so the model
    /// may not look like the source when it plays them. Its bones point another way or have other
    /// lengths. Animate a glTF made from the model, or retarget the clips onto one.
    OTHER_BIND_POSE = Warning "m3-other-bind-pose";

    /// A fast move turns so sharply between two milliseconds that no M3 can follow it within the
    /// default tolerance. M3 has keys only at whole milliseconds, and frames at 30 per second fall
    /// between them. The clip is written as closely as the format allows, and its report gives the
    /// real error and the wider tolerance. With `--tolerance` nothing is ever widened, and such a
    /// clip is refused instead.
    BETWEEN_MILLISECONDS = Warning "m3-between-milliseconds";

    /// A model names textures that are not beside it, as is usual for those in the game's archives.
    /// The surfaces are plain in glTF, and the references are written back to M3. To see the
    /// pictures, put them beside the model, or under the paths that it names.
    TEXTURE_ELSEWHERE = Note "m3-texture-elsewhere";
}

/// Options for reading a model.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ModelOptions {
    /// The .m3a files whose clips are read together with the model.
    #[schemars(extend("format" = "path"))]
    animations: Vec<String>,
}

/// Options for reading or writing clips.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ClipOptions {
    /// The .m3 model that the clips belong to. Reading shows them on it; writing takes its
    /// animation ids.
    #[schemars(extend("format" = "path"))]
    base: Option<String>,
}

impl ClipOptions {
    fn base_model(cx: &Context<'_>, log: &mut Diagnostics) -> Result<Option<Model>, Refused> {
        let Self { base } = cx.options.parse(log)?;
        base.filter(|path| !path.is_empty())
            .map(|path| named_model("base", &path, cx, log))
            .transpose()
    }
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
            codes: CODES.to_vec(),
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
        match ClipOptions::base_model(cx, log)? {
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
        let base = ClipOptions::base_model(cx, log)?;
        export::clips(scene, base, cx, log)
    }
}
