//! A whole model and its textures, in place of those that an earlier export left.

use bytes::Bytes;

use crate::diagnostic::Diagnostics;
use crate::export::outputs::{DDS_SEAL_AT, EDITED_OUTPUT, Outputs, Ownership, checksum, seal};
use crate::files;
use crate::format::{ClipReport, Context, Written};
use crate::formats::m3::binary::Mark;

/// A DDS file.
pub(super) struct Texture {
    /// In the game, and from the model's folder on disk.
    pub(super) path: String,
    pub(super) bytes: Bytes,
}

pub(super) fn replace(
    model: Vec<u8>,
    textures: Vec<Texture>,
    clips: Vec<ClipReport>,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Written {
    let mut outputs = Outputs::new(cx.files, &EDITED_OUTPUT);
    let old = outputs.existing(cx.path);
    let (old_mark, ownership) =
        old.map_or((Mark::default(), Ownership::Absent), |it| Mark::of(&it));
    // The main file comes first, and is filled in once its mark is complete.
    outputs.replace(cx.path, Bytes::new(), ownership);
    let mut mark = Mark::default();
    for texture in textures {
        let recorded = old_mark.textures.get(&texture.path).copied();
        let sum = add_texture(&texture, recorded, ownership, cx, &mut outputs);
        mark.textures.insert(texture.path, sum);
    }
    outputs.merge(cx.path, mark.sign(model), ownership.is_expendable());
    outputs.finish(clips, log)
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
