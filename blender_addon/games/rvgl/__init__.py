"""RVGL: a slot for each animation, with triggers, collision and effects."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy

from ...exporting.clips import Clip
from ...problems import Fix, Problem
from ...records import ClipRecord, Extras, own_objects
from ...timebase import Timebase
from ...wording import Wording
from .. import Game, saved_settings
from . import panels
from .settings import (
    Fields,
    KeyferryRvglEffect,
    KeyferryRvglPart,
    KeyferryRvglSlot,
    part_fields,
    slot_fields,
    take_part_fields,
    take_slot_fields,
)

_KEY = "rvgl"


def _set_mode(context: Any, problem: Problem) -> None:
    panels.slot_settings(
        context.scene, bpy.data.objects.get(problem.object or "")
    ).mode = "ping_pong"
    saved_settings(context).property_unset("mode")


def _use_flipbook(context: Any, _problem: Problem) -> None:
    saved_settings(context).deform = "flipbook"


def _apply_box_size(_context: Any, problem: Problem) -> None:
    box = bpy.data.objects[problem.object]
    box.scale *= box.empty_display_size
    box.empty_display_size = 1


def _has_object(_context: Any, problem: Problem) -> bool:
    return (problem.object or "") in bpy.data.objects


def _boxes(objects: Iterable[Any]) -> list[Any]:
    return [obj for obj in objects if obj.keyferry_rvgl.is_trigger_box]


class Rvgl(Game):
    formats = ("rvgl",)
    classes = (KeyferryRvglSlot, KeyferryRvglEffect, KeyferryRvglPart, *panels.CLASSES)
    settings = {
        "Scene": KeyferryRvglSlot,
        "Object": KeyferryRvglPart,
        "PoseBone": KeyferryRvglPart,
    }
    hidden_options = frozenset(
        (
            "name",
            "slot",
            "mode",
            "needs_trigger",
            "trigger_once",
            "pre_countdown",
            "trigger_id",
            "triggers",
            "effects",
        )
    )
    wording = Wording(advice={r"--set slot=(\d+)": r"Choose Slot Number on and Slot \1"})
    fixes = {
        "open-loop": Fix("Set Mode to Ping Pong", _set_mode),
        "not-rigid": Fix("Export as Flipbook", _use_flipbook),
        "trigger-box-size": Fix("Move Size to Scale", _apply_box_size, _has_object),
    }
    folder_hint = "Open your track's folder, in levels"
    clip_per_tree = True

    def furnish(self, scratch: Path, destination: str) -> None:
        (scratch / "custom").mkdir(parents=True)
        (scratch / f"{scratch.name}.inf").touch()
        for sound in Path(destination).glob("custom/*.[wW][aA][vV]") if destination else ():
            (scratch / "custom" / sound.name).touch()

    def companions(self, scene: Any, objects: list[Any]) -> Iterable[Any]:
        slots = [panels.slot_settings(scene, obj) for obj in objects]
        awaited = {slot.trigger_id for slot in slots if slot.needs_trigger}
        return [box for box in _boxes(own_objects(scene)) if box.keyferry_rvgl.box_id in awaited]

    def export_clips(self, scene: Any, clips: list[Clip]) -> list[Clip]:
        fields = slot_fields(scene.keyferry_rvgl)
        for number, clip in enumerate(clip for clip in clips if fields and not clip.root):
            own = fields | ({"slot": fields["slot"] + number} if "slot" in fields else {})
            clip.extras[_KEY] = _fields(clip.extras) | own
        # To the library a trigger box means waiting, but here a checkbox shows whether a slot
        # waits.
        for clip in clips if _boxes(own_objects(scene)) else ():
            waits = any(
                panels.slot_settings(scene, part.in_scene).needs_trigger for part in clip.parts
            )
            clip.extras[_KEY] = _fields(clip.extras) | {"needs_trigger": waits}
        return clips

    def check(self, scene: Any, objects: list[Any]) -> Iterable[Problem]:
        for box in _boxes(objects):
            if box.type == "EMPTY" and box.empty_display_size != 1:
                message = (
                    f'the trigger box "{box.name}" is drawn at another size than it will '
                    "have in the game"
                )
                yield Problem(
                    "trigger-box-size", "warning", message, "resize it by scaling it", box.name
                )

    def repeat(self, clip: ClipRecord, root: Extras) -> str | None:
        mode = (_fields(root) | _fields(clip.extras)).get("mode", "loop")
        return "REPEAT" if mode == "loop" else "MIRROR" if mode == "ping_pong" else None

    def export_node(self, owner: Any, extras: Extras, timebases: dict[str, Timebase]) -> None:
        part = owner.keyferry_rvgl
        if fields := slot_fields(part.animation) | part_fields(part, timebases):
            extras[_KEY] = _fields(extras) | fields

    def import_node(self, owner: Any, extras: Extras, timebase: Timebase) -> None:
        if not (fields := _fields(extras)):
            return
        part = owner.keyferry_rvgl
        take_slot_fields(part.animation, fields)
        take_part_fields(part, fields, timebase)
        extras[_KEY] = fields
        if part.is_trigger_box and isinstance(owner, bpy.types.Object):
            owner.empty_display_type, owner.empty_display_size = "CUBE", 1


def _fields(extras: Extras) -> Fields:
    found = extras.get(_KEY)
    return dict(found) if isinstance(found, dict) else {}


GAME = Rvgl()
