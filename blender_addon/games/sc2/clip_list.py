"""The clip list: what each of the scene's animations is called in the game, and how it plays there.

The list only overrides. An animation that it lacks is exported under its own name, with the
defaults.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)

from ...exporting.clips import Clip, clips_of
from ...exporting.parts import parts_of
from ...exporting.scope import Movers, objects_in
from ...fields import given, same_names
from ...problems import Refusal
from ...records import ClipRecord, Extras
from ...settings import Request
from ...timebase import Timebase
from . import names

_LOOPING = [
    ("BY_NAME", "By Name", "Loop unless the name says that it plays once, as Attack and Death do"),
    ("YES", "Yes", "Repeat the clip"),
    ("NO", "No", "Play the clip once"),
]
_LARGEST_FREQUENCY = 2**31 - 1


def _tokens_property(name: str, description: str) -> Any:
    def search(_owner: Any, _context: Any, text: str) -> list[tuple[str, str]]:
        return names.completions(text)

    return StringProperty(
        name=name, description=description, search=search, search_options={"SUGGESTION"}
    )


class KeyferrySc2Clip(bpy.types.PropertyGroup):
    """`name` is that of the marker, action or track, with `#2` for a namesake."""

    __annotations__ = {
        "tokens": _tokens_property(
            "Game Name", "What the game calls this clip. Empty keeps its name in Blender"
        ),
        "use": BoolProperty(
            name="Export", description="Export this clip", default=True, options=set()
        ),
        "looping": EnumProperty(name="Loop", items=_LOOPING, options=set()),
        "frequency": IntProperty(
            name="Frequency",
            description=(
                "How often it is drawn, against the clips that differ from it only in their number"
            ),
            default=100,
            min=0,
            options=set(),
        ),
        "move_speed": FloatProperty(
            name="Move Speed",
            description=(
                "The ground speed that it was animated for, in map cells per second times 100"
            ),
            soft_min=0,
            step=100,
            options=set(),
        ),
    }


class KeyferrySc2Scene(bpy.types.PropertyGroup):
    __annotations__ = {
        "clips": CollectionProperty(type=KeyferrySc2Clip),
        "active": IntProperty(name="Clip", min=0, options=set()),
        "request": _tokens_property(
            "Request", "Tokens that the game might ask for, to see which clip it would play"
        ),
        "collapse": BoolProperty(
            name="Collapse Empties",
            description=(
                "Leave out objects that only hold their children. Nothing moves, and the "
                "model has fewer bones"
            ),
            options=set(),
        ),
    }


def game_name(entry: Any) -> str:
    """The name that the export hands to the rules."""
    return str(entry.tokens.strip() or entry.name.rsplit(" #", 1)[0])


def add_entry(scene: Any, key: str, extras: Extras) -> Any:
    """Lists a clip with the settings in its extras, in place of any entry of that name."""
    listed = scene.keyferry_sc2.clips
    if key in listed:
        listed.remove(listed.find(key))
    entry = listed.add()
    entry.name = key
    if extras.get("looping") in (True, False):
        entry.looping = "YES" if extras["looping"] else "NO"
    if isinstance(extras.get("frequency"), int):
        entry.frequency = max(0, min(extras["frequency"], _LARGEST_FREQUENCY))
    if isinstance(extras.get("move_speed"), int | float):
        entry.move_speed = extras["move_speed"]
    return entry


def add_imported(scene: Any, record: ClipRecord, has_actions: bool) -> None:
    """A clip that moves no bone has no action, so its entry is all that Blender holds of it."""
    entry = add_entry(scene, record.name, record.extras)
    if not has_actions:
        record.keep(entry)


def still_clips(scene: Any) -> list[Clip]:
    timebase, records = (
        Timebase.of(scene),
        filter(None, map(ClipRecord.of, scene.keyferry_sc2.clips)),
    )
    return [
        Clip(one.name, timebase.start, timebase.frame(one.seconds), [], one.extras, one.seconds)
        for one in records
    ]


def found_clips(context: Any) -> list[Clip]:
    """What the sidebar's export would find, before the list has its say."""
    scene, request, movers = context.scene, Request.of_sidebar(context), Movers()
    parts = parts_of(objects_in(scene, request, movers), movers)
    return _completed(scene, clips_of(scene, parts, request.clips, movers.dependencies))


def refresh(context: Any) -> None:
    """Makes the list that of the scene's clips. Those that are still there keep their settings."""
    found, listed = dict(_keyed(found_clips(context))), context.scene.keyferry_sc2.clips
    for index in reversed(range(len(listed))):
        if listed[index].name not in found:
            listed.remove(index)
    for place, (key, clip) in enumerate(found.items()):
        if key not in listed:
            add_entry(context.scene, key, clip.extras)
        listed.move(listed.find(key), place)


def as_listed(scene: Any, found: list[Clip]) -> list[Clip]:
    """The clips that the list exports, with its names and settings."""
    kept = []
    for key, clip in list(_keyed(_completed(scene, found))):
        entry = scene.keyferry_sc2.clips.get(key)
        if entry:
            _apply(entry, clip)
        if not entry or entry.use:
            kept.append(clip)
    if found and not kept:
        raise Refusal("Every clip is switched off. Tick one in the Clips panel")
    return kept


def _apply(entry: Any, clip: Clip) -> None:
    extras = {key: value for key, value in clip.extras.items() if key != "looping"}
    if entry.tokens.strip() not in ("", clip.name):
        clip.name = entry.tokens.strip()
        # Only the name that the game's own file had is excused from the rules.
        extras.pop("as_imported", None)
    if entry.looping != "BY_NAME":
        extras["looping"] = entry.looping == "YES"
    # What is not set keeps the value of the model that a clip is added to.
    clip.extras = extras | given(entry, same_names("frequency", "move_speed"))


def _keyed(clips: list[Clip]) -> Iterator[tuple[str, Clip]]:
    seen: Counter[str] = Counter()
    for clip in clips:
        seen[clip.name] += 1
        yield clip.name + (f" #{seen[clip.name]}" if seen[clip.name] > 1 else ""), clip


def _completed(scene: Any, clips: list[Clip]) -> list[Clip]:
    taken = {clip.name for clip in clips}
    return _paired(scene, clips) + [clip for clip in still_clips(scene) if clip.name not in taken]


def _paired(scene: Any, clips: list[Clip]) -> list[Clip]:
    """Scenes made for the Warcraft III exporter put a marker of the clip's name at both
    its ends.
    """
    markers = {(marker.name, marker.frame) for marker in scene.timeline_markers}
    in_pairs = set(Counter(clip.name for clip in clips).values()) == {2}
    if not in_pairs or any((clip.name, clip.start) not in markers for clip in clips):
        return clips
    openings: dict[str, Clip] = {}
    for clip in clips:
        openings.setdefault(clip.name, clip).end = clip.start
    return list(openings.values())
