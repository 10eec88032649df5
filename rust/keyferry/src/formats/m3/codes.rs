//! The diagnostics that only M3 gives.

use crate::diagnostic::codes;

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

    /// The skeleton of the clips is bound to its mesh differently from the model's: its bones point
    /// another way or have other lengths. As a note, Keyferry has found how the two fit, and has
    /// corrected the keys. As a warning, the model may not look like the source when it plays
    /// them. Animate a glTF made from the model, or retarget the clips onto one.
    OTHER_BIND_POSE = Warning "m3-other-bind-pose";

    /// A fast move turns so sharply between two milliseconds that no M3 can follow it within the
    /// default tolerance. M3 has keys only at whole milliseconds, and frames at 30 per second fall
    /// between them. The clip is written as closely as the format allows, and its report gives the
    /// real error and the wider tolerance. With `--tolerance` nothing is ever widened, and such a
    /// clip is refused instead.
    BETWEEN_MILLISECONDS = Warning "m3-between-milliseconds";

    /// Two files of one model have a clip of the same name. The game keeps both, unless it loads
    /// the .m3a as an override. To change a clip for good, write it into the model with
    /// `--set mode=add`. That leaves alone each clip that would play as it already does.
    SAME_CLIP_NAME = Warning "m3-same-clip-name";

    /// A unit needs the attachment points `Ref_Origin`, `Ref_Center`, `Ref_Overhead` and
    /// `Ref_Target`, where the game puts effects, its health bar and the hits that it takes. Add
    /// empty objects of those names, or have them placed with `--set attachments=true`. A doodad
    /// needs none.
    ATTACHMENT_POINTS = Note "m3-attachment-points";

    /// The model has no clip, so it was given a `Stand` in which it holds still. That is what the
    /// game asks every model to play.
    ADDED_STAND = Note "m3-added-stand";

    /// A model names textures that are not beside it, as is usual for those in the game's archives.
    /// The surfaces are plain in glTF, and the references are written back to M3. To see the
    /// pictures, put them beside the model, or give the folder of their mod with `--root`.
    TEXTURE_ELSEWHERE = Note "m3-texture-elsewhere";
}
