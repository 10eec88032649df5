//! A whole model and its textures, in place of those that an earlier export left.

use bytes::Bytes;

use super::clips::Encoded;
use super::textures::Texture;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::export::outputs::{DDS_SEAL_AT, EDITED_OUTPUT, Outputs, Ownership, checksum, seal};
use crate::files;
use crate::format::{Context, Written};
use crate::formats::m3::binary::Mark;
use crate::formats::m3::is_m3a;

pub(super) fn replace(
    model: Encoded,
    textures: Vec<Texture>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Written {
    let mut outputs = Outputs::new(cx.files, &EDITED_OUTPUT);
    let old = outputs.existing(cx.path);
    let (old_mark, mut ownership) =
        old.as_ref().map_or((Mark::default(), Ownership::Absent), |it| Mark::of(it));
    if let Some(old) = old.filter(|_| old_mark.merged.as_ref().is_some_and(|it| !it.only_ours)) {
        ownership = ownership.max(Mark::origin(&old));
    }
    let warning = replacement_warning(&old_mark, ownership, &model, cx.path);
    let only_ours = warning.is_none() && ownership.is_expendable();
    match warning {
        Some(warning) => outputs.keep_copy(cx.path, warning),
        None => outputs.replace_part(cx.path, &format!("{:?}", cx.path), ownership),
    }
    // The main file comes first, and is filled in once its mark is complete.
    outputs.merge(cx.path, Bytes::new(), only_ours);
    let mut mark = Mark::default();
    for texture in textures {
        let recorded = old_mark.textures.get(&texture.path).copied();
        let sum = add_texture(&texture, recorded, ownership, cx, &mut outputs);
        mark.textures.insert(texture.path, sum);
    }
    outputs.merge(cx.path, mark.sign(model.bytes), only_ours);
    outputs.finish(model.reports, log)
}

/// The warning for where the user may rather have meant to change only some clips.
fn replacement_warning(
    old: &Mark,
    ownership: Ownership,
    new: &Encoded,
    path: &str,
) -> Option<Diagnostic> {
    let mut added = old.merged.iter().flat_map(|merged| merged.clips.keys());
    let lost = added.find(|&name| new.clips.iter().all(|clip| clip.name != *name));
    let message = match (ownership, lost) {
        _ if is_m3a(path) => return None,
        (Ownership::Foreign, _) => {
            format!(
                "{path:?} was not written by Keyferry, and is replaced as a whole, with its \
                 effects"
            )
        }
        (Ownership::Untouched, Some(clip)) => {
            format!("{path:?} is replaced as a whole, with the clip {clip:?} that was added to it")
        }
        _ => return None,
    };
    Some(EDITED_OUTPUT.with(message).advise("to change only its clips, add them", "mode", "add"))
}

/// Returns the checksum of what was last written there. A texture that the user has painted over
/// stays, so that a new take of the animation does not undo their work.
fn add_texture(
    texture: &Texture,
    recorded: Option<u32>,
    model: Ownership,
    cx: &Context<'_>,
    outputs: &mut Outputs<'_>,
) -> u32 {
    let path = files::join(files::folder_of(cx.path), &texture.path).expect("its name is a slug");
    let path = files::respell(cx.files, &path);
    let mut bytes = texture.bytes.to_vec();
    seal(&mut bytes, DDS_SEAL_AT);
    let sum = checksum(&bytes);

    let Some(old) = outputs.existing(&path) else {
        outputs.replace(&path, bytes, Ownership::Absent);
        return sum;
    };
    let ownership = match (Ownership::of_seal(&old, DDS_SEAL_AT), recorded) {
        (Some(Ownership::Untouched), _) => Ownership::Untouched,
        (_, Some(recorded)) => {
            outputs.leave(&path, old, recorded != sum);
            return recorded;
        }
        (Some(sealed), None) => sealed,
        // The first release wrote these same bytes without a seal.
        (None, None) if old == texture.bytes => Ownership::Untouched,
        (None, None) if model == Ownership::Unverified => Ownership::Unverified,
        (None, None) => Ownership::Foreign,
    };
    outputs.replace(&path, bytes, ownership);
    sum
}
