//! What can be wrong with a Transport Fever file, or with an export to one.

use crate::diagnostic::codes;

codes! {
    /// A Transport Fever file is a Lua program, and this one does not run, or has no `data()` that
    /// returns a table. The message is Lua's own. A missing comma or brace is the usual cause.
    LUA_ERROR = Error "tpf-lua-error";

    /// A file uses a part of Lua that Keyferry does not offer: `os`, `io`, `debug` (but for
    /// `getinfo`), `package`, `coroutine`, loading code from text or files, bytecode, or
    /// finalizers. A model from a stranger must not reach your computer, and a model needs none of
    /// these. Remove the call.
    LUA_FORBIDDEN = Error "tpf-lua-forbidden";

    /// A file ran too long, took too much memory, or returned a table without end. The limits lie
    /// far above what models need, so look for an endless loop or a table that contains itself.
    LUA_LIMIT = Error "tpf-lua-limit";

    /// A file requires a module that is neither built in (`transf`, `vec2`, `vec3`, `vec4`)
    /// nor among the mod's scripts. Whatever the module would compute is left out, which
    /// is an error only if the nodes depend on it. Copy the script into the mod to have it run.
    UNKNOWN_MODULE = Warning "tpf-unknown-module";

    /// A model, mesh or group has a field of the wrong shape, such as a `transf` that is not 16
    /// numbers, or a byte range outside the mesh's blob. The message names the field.
    MALFORMED = Error "tpf-malformed";

    /// An animation needs at least one key, as many times as matrices, 16 finite numbers in each
    /// matrix, and rising times. Two keys at one time are read as a jump, but `check` objects to
    /// them.
    BAD_TRACK = Error "tpf-bad-track";

    /// An animation's first key is not at time 0. Transport Fever 3 refuses that; 2 tolerates it.
    /// Repeat the first key at time 0. Do not shift the keys, or the part moves early.
    LATE_START = Error "tpf-late-start";

    /// A mesh, material, texture or animation is not in this mod. That is normal for files of the
    /// base game and of other mods. The model is converted without it, and the reference is kept.
    MISSING_FILE = Warning "tpf-missing-file";

    /// A reference would not load, and one such reference loses the whole model. Transport Fever 3
    /// demands the exact letter case, names of `a-z 0-9 _ -`, and no `..`. A path that starts with
    /// `/` is in this mod; the base game's files start with `::/`.
    BAD_REFERENCE = Error "tpf-bad-reference";

    /// The model has several levels of detail, and one was read. `--set lod=N` picks another, and
    /// `--set lod=all` reads each into a tree of its own, which an export turns into levels again.
    OTHER_LODS = Note "tpf-other-lods";

    /// glTF cannot play this part of an event quite as the game does. The message says how it
    /// differs.
    APPROXIMATED = Warning "tpf-approximated";

    /// A node must list exactly one material for each submesh of its mesh.
    MATERIAL_COUNT = Error "tpf-material-count";

    /// A skinned mesh may follow at most 40 bones, all inside the subtree of its node, and needs a
/// material of a `SKINNING` type. An export splits a mesh that has more, and says so in a note.
    BAD_SKIN = Error "tpf-bad-skin";

    /// Transport Fever 3 finds nodes by name, so names must be unique within a level of detail. An
    /// export numbers the namesakes.
    DUPLICATE_NAME = Error "tpf-duplicate-name";

    /// A state such as `brake_lights` needs both its `_on` and its `_off` event on the same node.
    /// With only one, the part never changes back. An export fills in the rest pose for the other.
    UNPAIRED_EVENT = Error "tpf-unpaired-event";

    /// A node has the events of two position cases, such as `front_forward_parts` and
    /// `back_backward_parts`. One of them is always off, so the node never shows. Give each case a
    /// node of its own with the same mesh; an export does so for a node marked with both. As a
    /// warning, it also concerns a node that serves as two lights.
    TWO_POSITIONS = Error "tpf-two-positions";

    /// A vehicle has parts or seats for running backward, or leads, ends or powers a reversible
    /// unit, but `transportVehicle.reversible` is not `true`. A plain coach does not need the flag.
    NOT_REVERSIBLE = Warning "tpf-not-reversible";

    /// A seat, axle, camera, option or clip names a node that the model does not have.
    UNKNOWN_NODE = Error "tpf-unknown-node";

    /// A seat's `animation` is none that people play: `idle`, `walk`, `sitting`, `driving`,
    /// `driving_upright`.
    SEAT_ANIMATION = Warning "tpf-seat-animation";

    /// In Transport Fever 3, `config.fakeBogies` holds one list for each level of detail, and each
    /// entry has a node as `group` and the numbers `position` and `offset`. A node takes at most
    /// two bogies, at different pivots, and fake ones replace real ones.
    FAKE_BOGIES = Error "tpf-fake-bogies";

    /// `groupFileName` must name the model that heads the group in the buy menu, in lower case:
    /// upper case crashes the game. The head belongs to no group itself, and one that exists only
    /// for the menu sets `multipleUnitOnly = true`.
    MENU_GROUP = Error "tpf-menu-group";

    /// A transformator `x.trf` is stored as `x.trf.lua`. Its keys are `updateScript`,
    /// `updateParticleSystemScript`, `getEmittableModelsScript` and `computeEmittedModelsScript`,
    /// and each names a function as `x.script@table.function`, in `x.script.lua` or `x.script.tl`.
    TRANSFORMATOR = Error "tpf-transformator";

    /// Nothing fires an event of this name, so it never plays. Correct the spelling, or in
    /// Transport Fever 3 have a script drive it: `--set drivers=EVENT:time`.
    UNKNOWN_EVENT = Warning "tpf-unknown-event";

    /// Animation stops at some distance, or never starts. Transport Fever 3 plays events only
    /// through `transformatorConfig`, and only in levels of detail before `skipFromLod`, which is 1
    /// unless set. Each level needs its own copy of every entry.
    LOD_NOT_ANIMATED = Warning "tpf-lod-not-animated";

    /// The game picks a time from 0 to 1000 ms in this event, like a slider, so it should last
    /// exactly one second.
    EVENT_LENGTH = Warning "tpf-event-length";

    /// An event that repeats ends in another pose than it starts in, so the part jumps each time
    /// round. That is harmless only if the part looks the same in both, as a wheel may.
    OPEN_LOOP = Warning "tpf-open-loop";

    /// An `open` event has no `close` event on the same node, or the closing does not start where
    /// the opening ends, so the part stays open or jumps.
    OPEN_CLOSE = Warning "tpf-open-close";

    /// A part turns more than 15 degrees between two keys. The game appears to blend matrices
    /// number by number, which shrinks the part on the way: by 29 % at 90 degrees. Add keys; an
    /// export does.
    COARSE_ROTATION = Warning "tpf-coarse-rotation";

    /// Doors take longer to open than `transportVehicle.arrivalDelay`, or longer to close than
    /// `departureDelay`, so people board, or the vehicle leaves, while they move.
    DOOR_DELAY = Warning "tpf-door-delay";

    /// Two clips belong to the same event (their names agree up to `#`) and move the same node. A
    /// node has one track for each event. Rename one of the clips, or join them.
    EVENT_CLASH = Error "tpf-event-clash";

    /// The model rests in another pose than the source. The game has no way to hide a part until an
    /// event shows it, and binds skins in their rest pose. The events play as authored.
    REST_POSE = Warning "tpf-rest-pose";

    /// A Transport Fever setting in a node's or clip's `extras.keyferry.tpf` is unknown or has a
    /// value it cannot take, and is ignored. A position case or a kind of part that an option
    /// spells wrongly is an error.
BAD_SETTING = Warning "tpf-bad-setting";

    /// The model is not where this game looks for it: under `content/` in Transport Fever 3, under
    /// `res/models/model/` in 2. Export straight into the mod, and the other files land right too.
    LAYOUT = Warning "tpf-layout";

    /// The game's own scripts do not know this event, so a script was written that plays it, and a
    /// transformator that runs the script. Choose how with `--set drivers=EVENT:HOW`. It is an
    /// error if that kind of model lacks what would drive the event: only land vehicles count their
    /// distance, and only aircraft fly.
    DRIVER = Note "tpf-driver";

    /// A part has an `open` event, and the source has no clip for its `close` event, so the opening
    /// was written backwards as that. Add a clip of that name to close the part otherwise.
DERIVED_CLOSE = Note "tpf-derived-close";

/// A vehicle's metadata needs a value that the model cannot show, such as its power, and no option
/// gave one. Give the option, or edit the value in the `.mdl`: later exports keep it.
ASSUMED = Note "tpf-assumed";

/// Which nodes were taken for a vehicle's axles, wheels and seats. As a warning, something keeps
/// the game from turning a part as meant: it rolls each about the node's own sideways axis, through
/// its origin. A vehicle that is wider than it is long gets the warning too.
VEHICLE_PARTS = Note "tpf-vehicle-parts";

/// The output is a model that somebody else, or another input, made. The clips were added to
    /// it, and its meshes, nodes and metadata are as they were. `--set mode=replace` writes a new
    /// model instead.
    ADDED = Note "tpf-added";

    /// You have edited a file that an export wrote, and this export would change it. A material,
/// script or transformator stays as you left it; delete it to have it written anew. A value of the
/// metadata stays too. A repainted texture stays until its picture in the source changes. That, a
/// mesh, an animation and the model's nodes are replaced, and a copy ending in `.bak` is kept every
/// time.
    EDITED_FILE = Warning "tpf-edited-file";

    /// An earlier export of this input added an event to the model, and this one does not renew it.
    /// The entry stays, since the clip may only have been left out this time. If the clip was
    /// renamed or removed, delete the entry from the model.
    EARLIER_EVENT = Warning "tpf-earlier-event";

    /// Nothing in a clip moves until some time has passed, because its first key is late. The game
    /// plays an event from time 0, so a loop stalls each time round and a door waits. Blender's
    /// scenes begin at frame 1: in its glTF exporter, tick "Set All glTF Animation Starting at 0".
    IDLE_START = Warning "tpf-idle-start";

    /// The model needs a change that Keyferry leaves to you, because the place is computed by Lua
    /// code or lies in the metadata. The help holds the text to paste; the files it names are
    /// written.
    PASTE = Warning "tpf-paste";

    /// The model's text cannot be edited in place: it is in Transport Fever 1's form, or none of
    /// the clips would play in it. `--set mode=replace` writes a new model and keeps the old as
    /// `.bak`.
    NOT_EDITABLE = Error "tpf-not-editable";
}
