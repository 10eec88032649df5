//! What only RVGL has to say.

crate::diagnostic::codes! {
    /// A line of `custom_animations.txt` cannot be understood: a value is missing, is no number, or
    /// lies outside what the game allows. Numbers need a decimal point, not a comma.
    SYNTAX = Error "rvgl-syntax";

    /// The file breaks the format in a way that released tracks do too, such as a missing or
    /// surplus brace or a stray word. The message says how it was read. The game may read it
    /// differently, so correct the line.
    REPAIRED = Warning "rvgl-repaired";

    /// A mesh, collision, object or trigger file of the track is cut short or contradicts itself.
    /// Restore it, or export it again from the program that made it.
    DAMAGED_FILE = Error "rvgl-damaged-file";

    /// A `MODEL` line names a mesh that is not in the track's `custom` folder; it may be one of the
    /// game's own. A placeholder stands in for it. Exporting again keeps the name and writes no
    /// mesh.
    MISSING_MODEL = Warning "missing-model";

    /// An effect plays a sound that is not in the track's `custom` folder. Copy the `.wav` there,
    /// or name it in the option `sounds`.
    MISSING_SOUND = Warning "missing-sound";

    /// The input has no clip, and an RVGL object is an animation. In Blender's glTF exporter, turn
    /// on Animation and set its mode to Scene. Scenery that stands still belongs in the track
    /// itself.
    NO_ANIMATION = Error "no-animation";

    /// The clip loops but does not end where it began, so the object will jump at each repeat. Make
    /// the last pose equal the first, or use `--set mode=ping_pong` or `--set mode=once`.
    OPEN_LOOP = Warning "open-loop";

    /// Several clips show the same mesh. Each clip becomes an object of its own and all play at
    /// once, so the copies stand in each other. If the clips are parts of one animation, set the
    /// animation mode of Blender's glTF exporter to Scene. If they are alternatives, choose one
    /// with `--clip`.
    OVERLAP = Warning "rvgl-overlap";

    /// The `deform` option replaced a bending, scaling or morphing mesh with rigid pieces or a
    /// series of still meshes. The message gives the error, which `max_error` includes and the
    /// tolerance does not limit.
    APPROXIMATED = Warning "approximated";

    /// The export depends on something about the game that is inferred from released tracks and not
    /// confirmed, such as the formula of an easing. The message says what, and how much it could
    /// matter.
    UNCONFIRMED = Warning "rvgl-unconfirmed";

    /// A track has room for 256 animations, 64 models, 64 sounds, 64 texture pages, 1,024 objects
    /// and 1,024 triggers. `keyferry info TRACK` shows what takes that room, and `keyferry remove`
    /// frees it. Parts that move together, and copies of one mesh, take less.
    TRACK_FULL = Error "rvgl-track-full";

    /// Says what the export did to the track, or how it fitted the model into the game's limits.
    TRACK_NOTE = Note "rvgl-track";

    /// The export replaced something that Keyferry did not write or that you have edited, or could
    /// not put the object everywhere it belongs. A file that loses something of yours is copied
    /// first, to a name that ends in `.bak`.
    TRACK_CONFLICT = Warning "rvgl-track-conflict";

    /// An option, or the `rvgl` entry of `extras.keyferry`, has a value that cannot be used, or a
    /// key that has no effect there. In extras it is a warning, and only that value is ignored. The
    /// manual's RVGL page lists the settings.
    BAD_SETTING = Error "rvgl-bad-setting";

    /// The output folder is not a track's own: it is `levels`, the game's folder, or a track's
    /// `custom`. The game does not look for the files there. Export into the folder that holds the
    /// track's `.inf`, and take this export out with `keyferry remove`.
    WRONG_FOLDER = Warning "rvgl-wrong-folder";

    /// The object stands or goes outside the box around the track's world, where the game may hide
    /// it. Most often the model was not made in the track's space, or at another scale.
    OUTSIDE_WORLD = Warning "rvgl-outside-world";

    /// A clip shows no mesh and has no sound, spark or light, so its object will be invisible.
    /// Check that the meshes were exported along with the bones, and are not hidden.
    NOTHING_TO_SEE = Warning "rvgl-nothing-to-see";

    /// The export uses something that older builds of RVGL lack. Sounds, sparks, lights and
    /// triggers that work once came with 21.0905a, and starting before the countdown with 20.0905a.
    NEEDS_VERSION = Note "rvgl-version";
}
