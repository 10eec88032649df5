"""RVGL's settings as Blender properties, and their way to and from extras.

A property that was never set stays out of the extras: the game tells "absent" from "default".
"""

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

from ...library import formats
from ...options import Option
from ...timebase import Timebase, typed
from ...wording import Wording

Fields = dict[str, Any]

SLOT_FIELDS = (
    "mode",
    "needs_trigger",
    "trigger_once",
    "pre_countdown",
    "trigger_id",
    "start_delay",
    "hide_in_time_trial",
)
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


def _fixed(make: Any, name: str, description: str, **details: Any) -> Any:
    """A property that cannot be keyed, since the game would not play that."""
    return make(name=name, description=description, options=set(), **details)


def kind_property() -> Any:
    return _fixed(EnumProperty, "Effect", "", items=_KINDS)


def _surfaces() -> list[tuple[str, str, str]]:
    schema = (
        formats()["rvgl"].write_options["surface"]
        if "rvgl" in formats()
        else {"type": "string", "const": "default"}
    )
    return Option("surface", schema, Wording()).choices


class KeyferryRvglSlot(bpy.types.PropertyGroup):
    __annotations__ = {
        "slot": _fixed(
            IntProperty,
            "Slot",
            "The animation's number in the track. Whatever holds that number there is replaced",
            min=0,
            max=255,
            update=lambda settings, _context: setattr(settings, "use_slot", True),
        ),
        "use_slot": _fixed(
            BoolProperty,
            "Choose Slot Number",
            "Otherwise it keeps its slot, or takes the first free one",
        ),
        "mode": _fixed(EnumProperty, "Mode", "What happens at the end", items=_MODES),
        "needs_trigger": _fixed(
            BoolProperty, "Wait for Trigger", "Stand still until a car drives into a trigger box"
        ),
        "trigger_id": _fixed(
            IntProperty, "Trigger ID", "The trigger boxes of this ID start it", min=0, max=255
        ),
        "trigger_once": _fixed(
            BoolProperty, "Only Once", "Ignore the trigger after the first time"
        ),
        "pre_countdown": _fixed(
            BoolProperty, "Before Countdown", "In multiplayer, start before the race does"
        ),
        "start_delay": _fixed(
            FloatProperty,
            "Delay (s)",
            "How long it waits before it starts",
            min=0,
            precision=1,
            step=10,
        ),
        "hide_in_time_trial": _fixed(BoolProperty, "Hide in Time Trial", "Show it only in races"),
        "deform": _fixed(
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
        "frame": _fixed(
            FloatProperty, "Frame", "When it starts. It lasts until the next of its kind", step=100
        ),
        "sound": _fixed(
            StringProperty,
            "Sound",
            "A .wav in the track's custom folder, without .wav. Empty stops it",
        ),
        "range": _fixed(
            FloatProperty, "Range", "Multiplies how far the sound carries", min=0, max=100
        ),
        "looping": _fixed(BoolProperty, "Loop", "Repeat the sound until it is stopped"),
        "spark_type": _fixed(
            IntProperty, "Number", "0 to 30 are the game's own particles; -1 stops", min=-1, max=63
        ),
        "spark_kind": _fixed(
            EnumProperty,
            "Type",
            "Which particles it throws",
            items=_SPARKS,
            get=lambda effect: min(effect.spark_type + 1, len(_SPARKS) - 1),
            set=lambda effect, number: setattr(effect, "spark_type", number - 1),
        ),
        "picked_color": _fixed(
            FloatVectorProperty,
            "Color",
            "The color of the light",
            subtype="COLOR_GAMMA",
            min=0,
            max=1,
            get=_picked_color,
            set=_pick_color,
        ),
        "average_speed": _fixed(
            FloatProperty, "Speed", "How fast the particles fly", min=0, max=200
        ),
        "variable_speed": _fixed(
            FloatProperty, "Randomness", "How much their speed varies", min=0, max=200
        ),
        "frequency": _fixed(
            FloatProperty, "Frequency", "How thickly they come; 0 is one burst", min=0, max=200
        ),
        "light_type": _fixed(EnumProperty, "Type", "", items=_LIGHTS),
        "color": _fixed(
            FloatVectorProperty,
            "Red, Green, Blue",
            "255 is bright; below 0 darkens",
            min=-1024,
            max=1024,
        ),
        "reach": _fixed(FloatProperty, "Reach", "How far it shines, in game units", min=0),
        "cone_size": _fixed(
            FloatProperty, "Cone", "The width of a spot, in degrees", min=0, max=180
        ),
        "flicker_speed": _fixed(
            FloatProperty, "Flicker", "How fast it flickers; 0 is steady", min=0, max=255
        ),
    }


class KeyferryRvglPart(bpy.types.PropertyGroup):
    __annotations__ = {
        "animation": PointerProperty(type=KeyferryRvglSlot),
        "collision": _fixed(
            BoolProperty,
            "Collision",
            "Cars bump into this part and can drive on it. Disabled in renders, it is not drawn",
        ),
        "surface": _fixed(EnumProperty, "Surface", "How it grips and sounds", items=_surfaces()),
        "effects": CollectionProperty(type=KeyferryRvglEffect),
        "active_effect": _fixed(IntProperty, "Effect", ""),
        "is_trigger_box": _fixed(
            BoolProperty, "Trigger Box", "A car that drives into this box starts animations"
        ),
        "box_id": _fixed(
            IntProperty,
            "Trigger ID",
            "It starts the animations that wait for this ID",
            min=0,
            max=255,
        ),
        "starts": PointerProperty(
            type=bpy.types.Object, name="Starts", description="The object that this box sets off"
        ),
        "loop_sound": _fixed(BoolProperty, "Loop", "Repeat the speaker's sound for ever"),
        "box_lap": _fixed(IntProperty, "Lap", "0 is every lap, and -1 the last", min=-1, max=32767),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return typed(value)
    return value if isinstance(value, (str, int)) else [typed(number) for number in value]


def _given(settings: Any, names: dict[str, str]) -> Fields:
    return {
        key: _plain(getattr(settings, name))
        for key, name in names.items()
        if settings.is_property_set(name)
    }


def _take(settings: Any, names: dict[str, str], fields: Fields) -> None:
    """Moves fields into properties. One that its property cannot hold stays, for the library to
    judge on export.
    """
    for key in names.keys() & fields.keys():
        try:
            setattr(settings, names[key], fields[key])
        except (TypeError, ValueError):
            continue
        del fields[key]


def _same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def slot_fields(settings: Any) -> Fields:
    return _given(settings, _same_names(*SLOT_FIELDS)) | (
        {"slot": settings.slot} if settings.use_slot else {}
    )


def take_slot_fields(settings: Any, fields: Fields) -> None:
    _take(settings, _same_names("slot", *SLOT_FIELDS), fields)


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


def part_fields(part: Any, timebases: dict[str, Timebase]) -> Fields:
    fields = _given(part, _same_names("collision", "surface"))
    if part.is_trigger_box:
        fields["trigger_box"] = {"id": part.box_id, "lap": part.box_lap}
    effects: dict[float, Fields] = {}
    for effect in sorted(part.effects, key=lambda effect: effect.frame):
        given = _given(effect, EFFECT_FIELDS[effect.kind])
        given |= {"type": int(given["type"])} if "type" in given else {}
        effects.setdefault(effect.frame, _moment(effect.frame, timebases))[effect.kind] = given
    return fields | ({"effects": list(effects.values())} if effects else {})


def take_part_fields(part: Any, fields: Fields, timebase: Timebase) -> None:
    _take(part, _same_names("collision", "surface"), fields)
    if isinstance(fields.get("trigger_box"), dict):
        part.is_trigger_box = True
        _take(part, {"id": "box_id", "lap": "box_lap"}, dict(fields.pop("trigger_box")))
    if _is_effect_list(fields.get("effects")):
        for entry in fields.pop("effects"):
            for kind in (kind for kind in EFFECT_FIELDS if kind in entry):
                effect, given = part.effects.add(), dict(entry[kind])
                effect.kind, effect.frame = kind, timebase.frame(entry["time"])
                given |= {"type": str(given["type"])} if kind == "light" and "type" in given else {}
                _take(effect, EFFECT_FIELDS[kind], given)


def _is_effect_list(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(entry, dict)
        and isinstance(entry.get("time"), (int, float))
        and entry.keys() <= {"time", *EFFECT_FIELDS}
        and all(isinstance(entry.get(kind, {}), dict) for kind in EFFECT_FIELDS)
        for entry in value
    )
