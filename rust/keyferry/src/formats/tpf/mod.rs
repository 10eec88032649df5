//! Transport Fever 1, 2 and 3: `.mdl` models, whose nodes play one `.ani` track for each named
//! event.
//!
//! Every text file is a Lua program, which [`lua`] runs in a sandbox. [`model`] is what a `.mdl`
//! says, in the game's axes; [`track`] and [`playback`] play it; [`import`], [`export`] and
//! [`check`] build on those.

mod check;
mod codes;
mod events;
mod export;
mod extras;
mod guesses;
mod import;
mod lua;
mod material;
mod mesh;
mod mod_folder;
mod model;
mod options;
mod playback;
mod references;
mod resources;
mod track;

use bytes::Bytes;

use self::options::{ReadOptions, WriteOptions};
use self::resources::Resources;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::File;
use crate::format::{Context, Description, Format, Inventory, Written};
use crate::options::schema;
use crate::scene::Scene;
use crate::text::Text;

/// What messages call the format.
const TITLE: &str = "Transport Fever";
/// Files without a model that are checked with a mod.
const COMPANIONS: [&str; 3] = [".ani", ".mu.lua", ".trf.lua"];

pub(super) struct TransportFever;

impl Format for TransportFever {
    fn describe(&self) -> Description {
        Description {
            name: "tpf".into(),
            title: format!("{TITLE} model"),
            extensions: vec!["mdl".into()],
            companions: COMPANIONS.map(String::from).into(),
            root_folders: vec!["content".into(), "res".into()],
            beside_root: &mod_folder::BESIDE_ROOT,
            rules: Some("tpf".into()),
            read_options: schema::<ReadOptions>(),
            write_options: schema::<WriteOptions>(),
            codes: codes::CODES.to_vec(),
            plain_names: true,
            ..Description::default()
        }
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        let name = name.to_lowercase();
        let head = Text::head(bytes, 4096);
        if name.ends_with(".mdl") || name.ends_with(".ani") {
            // Other programs use these extensions for binary files. Lua bytecode is ours to refuse.
            return !head.contains('\0') || head.starts_with("\u{1b}Lua");
        }
        let resource = head.contains("function data()")
            && (head.contains("lods = {") || head.contains("transfs = {"));
        resource && !name.ends_with(".lua") && !name.ends_with(".bak")
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        let options = cx.options.parse(log)?;
        let resources = Resources::new(cx);
        let document =
            resources.evaluate(&File { path: cx.path.to_owned(), bytes: bytes.clone() }, log)?;
        import::scene(document, &resources, &options, cx, log)
    }

    fn check(&self, bytes: &Bytes, cx: &Context<'_>, log: &mut Diagnostics) -> Result<(), Refused> {
        let mut found = Diagnostics::default();
        let verdict =
            check::file(&File { path: cx.path.to_owned(), bytes: bytes.clone() }, cx, &mut found);
        // Checking loads the model again, and reading has already reported part of what that finds.
        let new: Vec<_> =
            found.into_iter().filter(|problem| !log.as_slice().contains(problem)).collect();
        log.extend(new);
        verdict
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let mut options: WriteOptions = cx.options.parse(log)?;
        let is_given = |key: &str| cx.options.0.get(key).is_some_and(|value| !value.is_null());
        // That edit has turned the model to face +Z.
        if is_given("facing") && !is_given("front") {
            options.front = options::Front::Z;
        }
        export::write(scene, &options, cx, log)
    }

    fn exports(
        &self,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<Inventory>, Refused> {
        let is_model = !COMPANIONS.iter().any(|ending| cx.path.to_lowercase().ends_with(ending));
        is_model.then(|| export::removal::inventory(cx, log)).transpose()
    }

    fn remove(
        &self,
        name: &str,
        clips: &[String],
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        export::removal::remove(clips, &Context { name, ..*cx }, log)
    }
}
