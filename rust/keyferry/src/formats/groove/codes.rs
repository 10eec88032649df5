//! The diagnostics of grooves.

use crate::diagnostic::codes;

codes! {
    /// A groove section cannot be read: a line is missing, or holds something other than what is
    /// due there. Each field of a groove takes one line, in a fixed order. The game would crash or
    /// read on out of step.
    SYNTAX = Error "groove-syntax";

    /// A marker line is not as the game needs it. `NEXT GROOVE` and `END OF GROOVE` must be the
    /// whole line, in capitals, with no space or comment after them, and a groove must follow every
    /// `NEXT GROOVE`. Keyferry reads such a file; the game stops on it.
    MARKER = Warning "groove-marker";

    /// A keyword has capitals. Carmageddon 1 knows its keywords in lower case only, and takes any
    /// other word for "none". Carmageddon 2 and Keyferry accept any case.
    KEYWORD_CASE = Warning "groove-keyword-case";

    /// A line can be read, but probably not as its author meant: a misspelt keyword, a decimal
    /// comma, or more text than the game's line buffer holds. The message says how it is taken.
    DOUBTFUL_LINE = Warning "groove-doubtful-line";

    /// An ACT, DAT, MAT or TWT file is cut short or contradicts itself. The message gives the byte
    /// at which reading stopped. Restore the file from a backup, or export it again.
    DAMAGED_FILE = Error "groove-damaged-file";

    /// The actors, models or materials of a groove file were not found, so boxes and plain white
    /// stand in for them. Keyferry looks for an ACT, a DAT and a MAT named like the text file; the
    /// options `act`, `dat` and `mat` name others. Stand-ins are never written to a game file.
    PLACEHOLDER = Warning "groove-placeholder";

    /// A groove names an actor that the ACT does not have. A car ignores such a groove; a race
    /// stops loading. Actor names are case-sensitive, and `.ACT` is part of the name.
    UNKNOWN_ACTOR = Warning "groove-unknown-actor";

    /// A slot (GroovyFunkRef) is out of range, bound twice, written by the car but bound by
    /// nothing, or bound but never written. A car has slots 0 to 23 in Carmageddon 1 and 0 to 35 in
    /// Carmageddon 2, and each feeds only the last parameter that names it.
    SLOT = Warning "groove-slot";

    /// The game plays a groove differently from how it reads: a diagonal path moves along one axis,
    /// a negative rate breaks some waves, a throb also shears, and so on. The message says what
    /// happens, and Keyferry plays it the game's way.
    TRAP = Warning "groove-trap";

    /// dethrace, the open rebuild of Carmageddon 1, plays this groove differently from the rules
    /// that Keyferry follows. Exports made with `carmageddon=c1` avoid the paths that it gets
    /// wrong.
    DETHRACE = Warning "groove-dethrace";

    /// A clip and its grooves do not repeat together. Grooves run for ever, and a clip ends: either
    /// the grooves share no period within `max_length`, so that the clip jumps when it loops, or
    /// the clip ends in mid-cycle and the grooves carry on from there.
    SEAM = Warning "groove-seam";

    /// A part ends the clip somewhere else than it began. Grooves repeat for ever and cannot play a
    /// move once. Key the part back to its first pose, or set `open_loops=true` to let a steady
    /// turn go on and a steady slide snap back.
    ONE_SHOT = Error "groove-one-shot";

    /// The game turns actors in whole degrees, so slow spins and rocks tick. No groove can avoid
    /// that, and it is not counted in the reported error. The message gives its size.
    TICKING = Note "groove-ticking";

    /// Grooves have no phase, so the loop was started at another moment of the clip. The game's
    /// clock never restarts, so players cannot tell. Keyferry notes the shift in a comment and
    /// undoes it on import.
    CLOCK_SHIFT = Note "groove-clock-shift";

    /// A part cannot be written as actors and models: its mesh bends, has more than 65,535
    /// vertices, or needs dummy actors in an ACT that was not imported.
    UNFIT_PART = Error "groove-unfit-part";

    /// A node that was not imported has the name of an actor in the target, and so stands for it.
    /// Its mesh or its place differs from the actor's, and replaces that. To add a new actor
    /// instead, rename the node. To give the actor only a motion, import the file and animate what
    /// you get.
    ACTOR_CHANGED = Warning "groove-actor-changed";

    /// A part of a Carmageddon 2 car dents, and has more than 1,024 vertices. The game loads it,
    /// and stops when the car is fully repaired. A part dents if the car's WAM lists it, or else if
    /// it has no groove. Split the mesh, or set `idle_grooves=true` to give it a groove that does
    /// nothing, so that it no longer dents.
    LARGE_MODEL = Warning "groove-large-model";

    /// A car or a track has more pictures, materials or models than the game's fixed tables hold,
    /// all levels of detail together. A car may have 40, 40 and 30 in Carmageddon 1, and 200 of
    /// each in Carmageddon 2; a track 400, 400 and 1,000, and 1,000 of each.
    TABLE_FULL = Warning "groove-table-full";

    /// The export replaces a model of a car whose crush data names that model's vertices by their
    /// numbers. The numbers now mean other vertices, or none. Make the crush data again, or turn
    /// crushing off.
    STALE_CRUSH_DATA = Warning "groove-stale-crush-data";

    /// The game will not load some of the files as they lie. Either a TWT archive of the same name
    /// hides the folder, or Carmageddon 1 needs them in other folders and in the lists of a car or
    /// a race. The message says what to do.
    NOT_LOADED = Warning "groove-not-loaded";

    /// Carmageddon 1 takes every colour from its palette, `DATA/REG/PALETTES/DRRENDER.PAL`, and
    /// without that file Keyferry cannot choose the entries. Write into the game's own folders, or
    /// give the file as the option `palette`. It is a note where nothing tells which game is meant.
    PALETTE = Warning "groove-palette";

    /// The groove settings of an object cannot be used as they are, or a preset did not find what
    /// it needs. The message says what was done instead.
    SETTING = Warning "groove-setting";

    /// Wheels were bound to slots. The car's header must name the same slots; the message lists
    /// them.
    PRESET = Note "groove-preset";
}
