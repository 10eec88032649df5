"""Carmageddon: the settings of a groove that curves cannot express."""

from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty

from ..fields import USUAL
from ..panels import Sidebar, paragraph
from ..problems import Fix, Problem
from ..records import ClipRecord, Extras, entry, extras_of, own_objects
from ..timebase import Timebase
from ..wording import Wording
from . import Game, saved_settings

_KEY = "groove"
_NO_SLOT = -1
_HIGHEST_SLOT = 35

_CHOICES = {
    "trigger": (
        "Runs",
        "How near the camera must be for the groove to run",
        [
            (
                USUAL,
                "As Usual",
                "Near the camera on a car, and within the view distance on a track",
            ),
            ("distance", "In View Distance", "The trigger distance, as tracks have it"),
            (
                "constant",
                "Near the Camera",
                "The trigger constant: within 6 game units, as cars have it",
            ),
        ],
    ),
    "lollipop": (
        "Face Camera",
        "Turn this part to the camera, as a lollipop",
        [
            (USUAL, "No", "Keep its own rotation"),
            (
                "y",
                "About Z",
                "An upright billboard whose -Y side faces the camera: the game's ylollipop",
            ),
            ("x", "About X", "The game's xlollipop, which turns the wrong way for a billboard"),
            ("z", "About Y", "The game's zlollipop, which turns the wrong way for a billboard"),
        ],
    ),
    "wheel": (
        "Wheel",
        "Let the car's physics spin, spring and steer this part. The car must face +Y",
        [
            (USUAL, "No", "Not a wheel"),
            ("front-left", "Front Left", "Becomes FLWHEEL.ACT under FLPIVOT.ACT"),
            ("front-right", "Front Right", "Becomes FRWHEEL.ACT under FRPIVOT.ACT"),
            ("rear-left", "Rear Left", "Becomes RLWHEEL.ACT"),
            ("rear-right", "Rear Right", "Becomes RRWHEEL.ACT"),
        ],
    ),
    "steering": (
        "Steers",
        "How this wheel follows the steering",
        [
            (USUAL, "As Usual", "Front wheels steer, and the others do not"),
            ("none", "No", "It stays straight"),
            ("normal", "With the Front", "It turns as the front wheels do"),
            ("opposite", "The Other Way", "It turns against the front wheels"),
        ],
    ),
}
_SLOTS = {
    "suspension_slot": ("Suspension Slot", "moves this part along its parent's Z"),
    "steering_slot": ("Steering Slot", "turns this part about its Z, in degrees"),
    "spin_slot": ("Spin Slot", "turns this part about its X, in whole turns"),
}


class KeyferryGroovePart(bpy.types.PropertyGroup):
    # None of them can be keyed, since the game would not play that.
    __annotations__ = {
        field: EnumProperty(name=name, description=description, items=items, options=set())
        for field, (name, description, items) in _CHOICES.items()
    } | {
        field: IntProperty(
            name=name,
            description=(
                f"The GroovyFunkRef that {effect}. With -1 there is none, or a wheel "
                "takes the car's"
            ),
            default=_NO_SLOT,
            min=_NO_SLOT,
            max=_HIGHEST_SLOT,
            options=set(),
        )
        for field, (name, effect) in _SLOTS.items()
    }


def _imported_grooves(extras: Extras) -> list[list[str]]:
    """The lines of each groove that a part was imported with."""
    actor = entry(extras, _KEY).get("actor")
    grooves = actor.get("grooves") if isinstance(actor, dict) else None
    stored = grooves if isinstance(grooves, list) else []
    return [
        str(groove.get("text", "")).splitlines() for groove in stored if isinstance(groove, dict)
    ]


class KEYFERRY_PT_groove_part(Sidebar, bpy.types.Panel):
    bl_label = "Groove"
    bl_order = 10
    formats = ("groove",)

    def draw(self, context: Any) -> None:
        layout, owner = self.form(), context.active_pose_bone or context.object
        if not owner:
            paragraph(layout, context, "Select a part to give it groove settings")
            return
        layout.label(text=owner.name, icon="OBJECT_DATA")
        for fields in (_CHOICES, _SLOTS):
            column = layout.column(align=fields is _SLOTS)
            if fields is _SLOTS:
                column.label(text="Moved by the car (-1 for none):")
            for field in fields:
                column.prop(owner.keyferry_groove, field)
        for lines in _imported_grooves(extras_of(owner)):
            paragraph(layout, context, f"Imported as: {' | '.join(lines[3:])}", "INFO")


def _allow_open_loops(context: Any, _problem: Problem) -> None:
    saved_settings(context).open_loops = True


def _add_idle_grooves(context: Any, _problem: Problem) -> None:
    saved_settings(context).idle_grooves = True


class Groove(Game):
    formats = ("groove",)
    classes = (KeyferryGroovePart, KEYFERRY_PT_groove_part)
    settings = {"Object": KeyferryGroovePart, "PoseBone": KeyferryGroovePart}
    fixes = {
        "groove-one-shot": Fix("Repeat It Anyway", _allow_open_loops),
        "idle_grooves=true": Fix("Add Idle Grooves", _add_idle_grooves),
    }
    has_morphs = False
    further_extensions = ("act",)
    place_options = frozenset(("act", "parent"))
    wording = Wording(
        labels={
            "name": "Export Name",
            "act": "ACT File",
            "dat": "DAT File",
            "mat": "MAT File",
            "parent": "Parent Actor",
            "carmageddon": "Game",
            "carmageddon=c1": "Carmageddon 1",
            "carmageddon=c2": "Carmageddon 2",
            "unit": "Game Unit (m)",
            "max_length": "Max Length (s)",
            "exact": "Whole Degrees",
            "pose_at": "Pose At (s)",
            "inputs": "Slot Values",
            "trigger": "Runs",
            "trigger=constant": "Near the Camera",
            "trigger=distance": "In View Distance",
            "preset": "Find Wheels",
            "preset=none": "No",
            "preset=car": "By Their Names",
        },
    )

    def clip_source(self, scene: Any) -> str:
        # The slots of an imported car lie on NLA tracks, and must not be taken for timed motion.
        animated = (obj for obj in own_objects(scene) if obj.animation_data)
        tracks = (track for obj in animated for track in obj.animation_data.nla_tracks)
        return "NLA" if any(" (slot " in track.name for track in tracks) else "SCENE"

    def repeat(self, clip: ClipRecord, root: Extras) -> str | None:
        return "REPEAT"

    def export_node(self, owner: Any, extras: Extras, timebases: dict[str, Timebase]) -> None:
        values = {field: getattr(owner.keyferry_groove, field) for field in (*_CHOICES, *_SLOTS)}
        chosen = {field: value for field, value in values.items() if value not in (USUAL, _NO_SLOT)}
        # Left unsaid, the lollipop of an imported groove would stay.
        was_lollipop = any("not a lollipop" not in lines for lines in _imported_grooves(extras))
        if fields := ({"lollipop": "none"} if was_lollipop else {}) | chosen:
            extras[_KEY] = entry(extras, _KEY) | fields

    def import_node(self, owner: Any, extras: Extras, timebase: Timebase) -> None:
        if not (fields := entry(extras, _KEY)):
            return
        allowed: dict[str, list[Any]] = {
            field: [item[0] for item in _CHOICES[field][2]] for field in _CHOICES
        }
        allowed |= {field: list(range(_HIGHEST_SLOT + 1)) for field in _SLOTS}
        for field, values in allowed.items():
            if fields.get(field) in values:
                setattr(owner.keyferry_groove, field, values[values.index(fields.pop(field))])
        extras[_KEY] = fields


GAME = Groove()
