"""RVGL's settings as Blender properties, and their way to and from extras."""

import math
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...fields import Fields, fixed, given, same_names, take
from ...library import formats
from ...options import Option
from ...timebase import Timebase
from ...wording import Wording

SLOT_FIELDS = (
    "mode",
    "needs_trigger",
    "trigger_once",
    "pre_countdown",
    "trigger_id",
    "start_delay",
    "hide_in_time_trial",
)
MATERIAL_FIELDS = ("additive", "environment")
EFFECT_FIELDS = {
    "sound": {"name": "sound", "range": "range", "looping": "looping"},
    "spark": {
        "type": "spark_type",
        **{name: name for name in ("average_speed", "variable_speed", "frequency")},
    },
    "light": {
        "type": "light_type",
        **{name: name for name in ("color", "reach", "cone_size", "flicker_speed")},
    },
}
"""For each kind of effect, the property that holds each field of its extras."""

_MODES = [
    ("loop", "Loop", "Jump back to the start at the end, for ever"),
    ("once", "Once", "Play once, and stay in the last pose"),
    ("ping_pong", "Ping Pong", "Play forwards, then backwards, for ever"),
]
_LIGHTS = [
    ("-1", "Off", "Switch this part's light off"),
    ("0", "Omni", "Shine in all directions"),
    ("1", "Omni Normal", "Shine in all directions, on the faces that are turned to it"),
    ("2", "Spot", "Shine in a cone"),
    ("3", "Spot Normal", "Shine in a cone, on the faces that are turned to it"),
]
_DEFORMS = [
    ("usual", "As the Export", "As Deform is set under Options"),
    ("refuse", "Refuse", "Name the meshes that bend, scale or change"),
    ("rigid", "Rigid", "Cut them into rigid pieces, one for each bone"),
    ("flipbook", "Flipbook", "Show a series of still meshes, one after another"),
]
_STOCK_SPARKS = (
    "Spark, Spark 2, Snow, Popcorn, Gravel, Sand, Grass, Electric, Water, Dirt, Smoke 1, Smoke 2, "
    "Smoke 3, Blue, Big Blue, Small Orange, Small Red, Explosion 1, Explosion 2, Star, "
    "Probe Smoke, Sprinkler, Big Sprinkler, Dolphin, Big Dolphin, Spark 3, Road Dust, Grass Dust, "
    "Soil Dust, Gravel Dust, Sand Dust"
)
_SPARKS = [
    (name.upper().replace(" ", "_"), name, "", number)
    for number, name in enumerate(["Off", *_STOCK_SPARKS.split(", "), "Custom"])
]
"""Each is numbered one above its type.

The track's properties.txt defines those from the last on.
"""
_BRIGHT = 255
_KINDS = [
    ("sound", "Sound", "Play a sound from this part", "SPEAKER", 0),
    ("spark", "Sparks", "Throw particles from this part", "PARTICLES", 1),
    ("light", "Light", "Carry a light on this part", "LIGHT", 2),
]
ICONS = {kind[0]: kind[3] for kind in _KINDS}


def kind_property() -> Any:
    return fixed(EnumProperty, "Effect", "", items=_KINDS)


def _surfaces() -> list[tuple[str, str, str]]:
    schema = (
        formats()["rvgl"].write_options["surface"]
        if "rvgl" in formats()
        else {"type": "string", "const": "default"}
    )
    return Option("surface", schema, Wording()).choices


class KeyferryRvglSlot(bpy.types.PropertyGroup):
    __annotations__ = {
        "slot": fixed(
            IntProperty,
            "Slot",
            "The animation's number in the track. Whatever holds that number there is replaced",
            min=0,
            max=255,
            update=lambda settings, _context: setattr(settings, "use_slot", True),
        ),
        "use_slot": fixed(
            BoolProperty,
            "Choose Slot Number",
            "Otherwise it keeps its slot, or takes the first free one",
        ),
        "mode": fixed(EnumProperty, "Mode", "What happens at the end", items=_MODES),
        "needs_trigger": fixed(
            BoolProperty, "Wait for Trigger", "Stand still until a car drives into a trigger box"
        ),
        "trigger_id": fixed(
            IntProperty, "Trigger ID", "The trigger boxes of this ID start it", min=0, max=255
        ),
        "trigger_once": fixed(BoolProperty, "Only Once", "Ignore the trigger after the first time"),
        "pre_countdown": fixed(
            BoolProperty, "Before Countdown", "In multiplayer, start before the race does"
        ),
        "start_delay": fixed(
            FloatProperty,
            "Delay (s)",
            "How long it waits before it starts",
            min=0,
            precision=1,
            step=10,
        ),
        "hide_in_time_trial": fixed(BoolProperty, "Hide in Time Trial", "Show it only in races"),
        "deform": fixed(
            EnumProperty, "Deform", "What to do with meshes that change shape", items=_DEFORMS
        ),
    }


def _picked_color(effect: Any) -> list[float]:
    """The picker shows the hue, and the numbers keep a strength above full or below 0."""
    strength = _strength(effect)
    return [max(value / strength, 0) for value in effect.color]


def _pick_color(effect: Any, picked: Any) -> None:
    strength = _strength(effect)
    effect.color = [round(value * strength) for value in picked]


def _strength(effect: Any) -> float:
    strongest = max(effect.color, key=abs)
    return math.copysign(max(abs(strongest), _BRIGHT), strongest)


class KeyferryRvglEffect(bpy.types.PropertyGroup):
    __annotations__ = {
        "kind": kind_property(),
        "frame": fixed(
            FloatProperty, "Frame", "When it starts. It lasts until the next of its kind", step=100
        ),
        "sound": fixed(
            StringProperty,
            "Sound",
            "A .wav in the track's custom folder, without .wav. Empty stops it",
        ),
        "range": fixed(
            FloatProperty, "Range", "Multiplies how far the sound carries", min=0, max=100
        ),
        "looping": fixed(BoolProperty, "Loop", "Repeat the sound until it is stopped"),
        "spark_type": fixed(
            IntProperty, "Number", "0 to 30 are the game's own particles; -1 stops", min=-1, max=63
        ),
        "spark_kind": fixed(
            EnumProperty,
            "Type",
            "Which particles it throws",
            items=_SPARKS,
            get=lambda effect: min(effect.spark_type + 1, len(_SPARKS) - 1),
            set=lambda effect, number: setattr(effect, "spark_type", number - 1),
        ),
        "picked_color": fixed(
            FloatVectorProperty,
            "Color",
            "The color of the light",
            subtype="COLOR_GAMMA",
            min=0,
            max=1,
            get=_picked_color,
            set=_pick_color,
        ),
        "average_speed": fixed(
            FloatProperty, "Speed", "How fast the particles fly", min=0, max=200
        ),
        "variable_speed": fixed(
            FloatProperty, "Randomness", "How much their speed varies", min=0, max=200
        ),
        "frequency": fixed(
            FloatProperty, "Frequency", "How thickly they come; 0 is one burst", min=0, max=200
        ),
        "light_type": fixed(EnumProperty, "Type", "", items=_LIGHTS),
        "color": fixed(
            FloatVectorProperty,
            "Red, Green, Blue",
            "255 is bright; below 0 darkens",
            min=-1024,
            max=1024,
        ),
        "reach": fixed(FloatProperty, "Reach", "How far it shines, in game units", min=0),
        "cone_size": fixed(
            FloatProperty, "Cone", "The width of a spot, in degrees", min=0, max=180
        ),
        "flicker_speed": fixed(
            FloatProperty, "Flicker", "How fast it flickers; 0 is steady", min=0, max=255
        ),
    }


class KeyferryRvglMaterial(bpy.types.PropertyGroup):
    __annotations__ = {
        "additive": fixed(
            BoolProperty, "Additive", "Add its color to what lies behind, as fire does"
        ),
        "environment": fixed(BoolProperty, "Shiny", "Reflect the track's environment map"),
    }


class KeyferryRvglPart(bpy.types.PropertyGroup):
    __annotations__ = {
        "animation": PointerProperty(type=KeyferryRvglSlot),
        "collision": fixed(
            BoolProperty,
            "Collision",
            "Cars bump into this part and can drive on it. Disabled in renders, it is not drawn",
        ),
        "surface": fixed(EnumProperty, "Surface", "How it grips and sounds", items=_surfaces()),
        "effects": CollectionProperty(type=KeyferryRvglEffect),
        "active_effect": fixed(IntProperty, "Effect", ""),
        "is_trigger_box": fixed(
            BoolProperty, "Trigger Box", "A car that drives into this box starts animations"
        ),
        "box_id": fixed(
            IntProperty,
            "Trigger ID",
            "It starts the animations that wait for this ID",
            min=0,
            max=255,
        ),
        "starts": PointerProperty(
            type=bpy.types.Object, name="Starts", description="The object that this box sets off"
        ),
        "loop_sound": fixed(BoolProperty, "Loop", "Repeat the speaker's sound for ever"),
        "box_lap": fixed(IntProperty, "Lap", "0 is every lap, and -1 the last", min=-1, max=32767),
    }


def slot_fields(settings: Any) -> Fields:
    return given(settings, same_names(*SLOT_FIELDS)) | (
        {"slot": settings.slot} if settings.use_slot else {}
    )


def take_slot_fields(settings: Any, fields: Fields) -> None:
    take(settings, same_names("slot", *SLOT_FIELDS), fields)


def _moment(frame: float, timebases: dict[str, Timebase]) -> Fields:
    """Where clips follow one another on the timeline, an effect belongs to the one that its frame
    lies in.
    """
    ordered = sorted(timebases.items(), key=lambda entry: entry[1].start)
    name, timebase = next(
        (entry for entry in reversed(ordered) if entry[1].start <= frame), ordered[0]
    )
    return {"time": timebase.seconds(frame)} | (
        {"clip": name} if ordered[0][1] != ordered[-1][1] else {}
    )


def collision_fields(part: Any) -> Fields:
    return given(part, same_names("collision", "surface"))


def part_fields(part: Any, timebases: dict[str, Timebase]) -> Fields:
    fields = collision_fields(part)
    if part.is_trigger_box:
        fields["trigger_box"] = {"id": part.box_id, "lap": part.box_lap}
    effects: dict[float, Fields] = {}
    for effect in sorted(part.effects, key=lambda effect: effect.frame):
        said = given(effect, EFFECT_FIELDS[effect.kind])
        said |= {"type": int(said["type"])} if "type" in said else {}
        effects.setdefault(effect.frame, _moment(effect.frame, timebases))[effect.kind] = said
    return fields | ({"effects": list(effects.values())} if effects else {})


def take_part_fields(part: Any, fields: Fields, timebase: Timebase) -> None:
    take(part, same_names("collision", "surface"), fields)
    if isinstance(fields.get("trigger_box"), dict):
        part.is_trigger_box = True
        take(part, {"id": "box_id", "lap": "box_lap"}, dict(fields.pop("trigger_box")))
    if _is_effect_list(fields.get("effects")):
        for entry in fields.pop("effects"):
            for kind in (kind for kind in EFFECT_FIELDS if kind in entry):
                effect, said = part.effects.add(), dict(entry[kind])
                effect.kind, effect.frame = kind, timebase.frame(entry["time"])
                said |= {"type": str(said["type"])} if kind == "light" and "type" in said else {}
                take(effect, EFFECT_FIELDS[kind], said)


def _is_effect_list(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(entry, dict)
        and isinstance(entry.get("time"), (int, float))
        and entry.keys() <= {"time", *EFFECT_FIELDS}
        and all(isinstance(entry.get(kind, {}), dict) for kind in EFFECT_FIELDS)
        for entry in value
    )
