//! RVGL's custom object animations: `custom_animations.txt` and the files of the track around it.
//!
//! The game is closed source. What is inferred about its playback is in [`playback`], and the
//! default output avoids depending on it.

mod animation;
mod binary;
mod codes;
mod effects;
mod export;
mod extras;
mod guesses;
mod import;
mod look;
mod model;
mod options;
mod playback;
mod syntax;
mod track;

use bytes::Bytes;

use crate::diagnostic::{Diagnostics, Refused};
use crate::format::{Context, Description, Format, Inventory, Written};
use crate::scene::Scene;
use crate::text::Text;

/// The official template opens with 8 kB of comments.
const SNIFFED_BYTES: usize = 64 << 10;

pub(super) struct Rvgl;

impl Format for Rvgl {
    fn describe(&self) -> Description {
        Description {
            name: "rvgl".into(),
            title: "RVGL track animations".into(),
            extensions: vec!["txt".into()],
            main_file: Some(track::MAIN_FILE.into()),
            rules: Some("rvgl".into()),
            read_options: options::read_schema(),
            write_options: options::write_schema(),
            codes: codes::CODES.into(),
            folder_signs: &["inf", "w"],
            place_options: &["slot"],
            least_aim: *export::AIMS.start(),
            ..Description::default()
        }
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        crate::files::name_of(name).eq_ignore_ascii_case(track::MAIN_FILE)
            || syntax::opens_an_animation(&Text::head(bytes, SNIFFED_BYTES))
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        import::read(bytes, cx, log)
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        export::write(scene, cx, log)
    }

    fn exports(
        &self,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Option<Inventory>, Refused> {
        track::inventory::read(cx, log).map(Some)
    }

    fn remove(
        &self,
        name: &str,
        clips: &[String],
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        track::inventory::remove(name, clips, cx, log)
    }
}
