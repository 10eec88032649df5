"""Which settings an object's slot goes by, and the trigger boxes that start it."""

from collections.abc import Iterable
from typing import Any

from ... import settings
from ...exporting.scope import has_own_clip, tree_of
from ...library import formats
from ...problems import Refusal
from ...records import own_objects
from . import track

_TRIGGER_IDS = range(256)


def sidebar_source(scene: Any) -> str:
    """Where the sidebar's export takes its clips from."""
    return settings.clip_source(scene, formats()["rvgl"], scene.keyferry_export_rvgl)


def slot_settings(scene: Any, obj: Any, source: str) -> Any:
    """The settings of the slot that an object goes into: its own tree's, or else the scene's."""
    root = obj and tree_of(obj)
    is_own = root and (has_own_clip(root, source) or root.keyferry_rvgl.animation.keys())
    return root.keyferry_rvgl.animation if is_own else scene.keyferry_rvgl


def boxes(objects: Iterable[Any]) -> list[Any]:
    return [obj for obj in objects if obj.keyferry_rvgl.is_trigger_box]


def box_id(scene: Any, box: Any, source: str) -> int:
    """A box that is linked to an object goes by that object's id."""
    part = box.keyferry_rvgl
    return int(slot_settings(scene, part.starts, source).trigger_id if part.starts else part.box_id)


def free_trigger_id(scene: Any, slot: Any) -> int:
    """One that neither the scene nor the track uses, unless the slot has one of its own."""
    source, objects = sidebar_source(scene), own_objects(scene)
    unlinked = {box.keyferry_rvgl.box_id for box in boxes(objects) if not box.keyferry_rvgl.starts}
    slots = {slot_settings(scene, obj, source) for obj in objects} - {slot}
    taken = {other.trigger_id for other in slots if other.needs_trigger}
    targets = (box.keyferry_rvgl.starts for box in boxes(objects))
    linked = {slot_settings(scene, target, source) for target in targets if target}
    # A duplicate comes with the id of its original, which has a box of its own.
    is_borrowed = slot not in linked and any(one.trigger_id == slot.trigger_id for one in linked)
    has_id = slot.is_property_set("trigger_id") or (slot.needs_trigger and 0 in unlinked - taken)
    if has_id and not is_borrowed:
        return int(slot.trigger_id)
    taken |= {box_id(scene, box, source) for box in boxes(objects)}
    taken |= {item.trigger_id for item in track.listing(track.folder_of(scene)).items}
    free = next((number for number in _TRIGGER_IDS if number not in taken), None)
    if free is None:
        raise Refusal("Every trigger ID is in use. Choose one to share under Trigger ID")
    return free
