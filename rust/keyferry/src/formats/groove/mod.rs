//! Carmageddon 1 and 2 GROOVEs, with the actors, models and materials that they move.
//!
//! A groove is a procedural loop: no keys, no phase, no start and no end. Reading plays grooves and
//! bakes the result ([`import`]). Writing searches sampled motion for their waves ([`fit`]), then
//! edits the text and the ACT in place and plays them again to measure the error ([`export`]).
//! Everything between the two ends is in game units.

mod assembly;
mod binary;
mod bound;
mod check;
mod codes;
mod definition;
mod export;
mod extras;
mod fit;
mod guesses;
mod import;
mod load;
mod options;
mod pictures;
mod playback;
mod syntax;
mod timing;

use bytes::Bytes;

use self::binary::{Actors, twt};
use self::load::Loaded;
use self::options::{ReadOptions, WriteOptions};
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Context, Description, Format, Inventory, Written};
use crate::options::schema;
use crate::scene::Scene;

const NAME: &str = "groove";

pub(super) struct GrooveFormat;

impl Format for GrooveFormat {
    fn describe(&self) -> Description {
        Description {
            name: NAME.to_owned(),
            title: "Carmageddon GROOVEs".to_owned(),
            extensions: vec!["txt".to_owned(), "twt".to_owned()],
            root_folders: vec!["DATA/CARS".to_owned(), "DATA/RACES".to_owned()],
            rules: Some(NAME.to_owned()),
            read_options: schema::<ReadOptions>(),
            write_options: schema::<WriteOptions>(),
            codes: codes::CODES.to_vec(),
            ..Description::default()
        }
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        twt::is_archive(name, bytes) || Actors::is_file(bytes) || syntax::has_section(bytes)
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        let options = ReadOptions::of(cx, log)?;
        import::scene(Loaded::read(bytes, &options, cx, log)?, &options, cx, log)
    }

    fn check(&self, bytes: &Bytes, cx: &Context<'_>, log: &mut Diagnostics) -> Result<(), Refused> {
        let options = ReadOptions { checks_limits: true, ..ReadOptions::of(cx, log)? };
        // Reading has said all that there is to say about loading.
        let loaded = Loaded::read(bytes, &options, cx, &mut Diagnostics::default())?;
        log.extend(check::objections(&loaded.file, &loaded.assembly));
        log.extend(loaded.objections);
        log.stop_on_error()
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        export::write(scene, &WriteOptions::of(cx, log)?, cx, log)
    }

    fn exports(
        &self,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<Inventory>, Refused> {
        export::inventory(&WriteOptions::of(cx, log)?, cx, log)
    }

    fn remove(
        &self,
        name: &str,
        clips: &[String],
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        export::remove(name, clips, WriteOptions::of(cx, log)?, cx, log)
    }
}
