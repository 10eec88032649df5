//! The sound files that the user gave, to be copied into the track.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::request::sound_name;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::codes::BAD_SETTING;

/// The content of each of `paths`, by the lower-case name that it gets in the track.
pub(super) fn read(
    paths: &[String],
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<BTreeMap<String, Bytes>, Refused> {
    let mut sounds = BTreeMap::new();
    for path in paths {
        let bytes = cx.named_file("sounds", path, log)?;
        if !bytes.starts_with(b"RIFF") || bytes.get(8..12) != Some(b"WAVE") {
            let problem = BAD_SETTING.with(format!("the sound {path:?} is no WAV file"));
            return Err(log.refuse(problem.help("save it as .wav in a sound editor")));
        }
        let name = sound_name(path).to_lowercase();
        if sounds.insert(name.clone(), bytes.clone()).is_some_and(|other| other != bytes) {
            let problem =
                BAD_SETTING.with(format!("two different sounds would both be custom/{name}.wav"));
            return Err(log.refuse(problem.help(format!("rename {path:?}"))));
        }
    }
    Ok(sounds)
}
