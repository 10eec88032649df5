"""Actions and their curves, the same in Blender 4.2 and in later versions, whose actions have
slots.
"""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy_extras import anim_utils

HAS_SLOTS = bpy.app.version >= (4, 4)
VISIBILITY = ("hide_render", "hide_viewport")


def slot_of(user: Any) -> Any:
    """The slot that animation data or an NLA strip plays."""
    return user.action_slot if HAS_SLOTS else None


def curves_of(action: Any, slot: Any) -> list[Any]:
    if action is None:
        return []
    if not HAS_SLOTS:
        return list(action.fcurves)
    bag = slot and anim_utils.action_get_channelbag_for_slot(action, slot)
    return list(bag.fcurves) if bag else []


def assign(owner: Any, action: Any, slot: Any = None) -> None:
    animation = owner.animation_data_create()
    animation.action = action
    if action and slot:
        animation.action_slot = slot


def new_curve(owner: Any, path: str, index: int) -> Any:
    """A curve in the action that `owner` plays."""
    action = owner.animation_data.action
    if HAS_SLOTS:
        return action.fcurve_ensure_for_datablock(owner, path, index=index)
    return action.fcurves.new(path, index=index)


def strips_of(owner: Any) -> Iterator[tuple[Any, Any]]:
    """Every NLA strip that plays an action, after its track."""
    for track in owner.animation_data.nla_tracks if owner.animation_data else ():
        pending = list(track.strips)
        while pending:
            strip = pending.pop(0)
            pending += strip.strips
            if strip.action:
                yield track, strip


def active_curves(owner: Any) -> list[Any]:
    animation = owner.animation_data
    return curves_of(animation.action, slot_of(animation)) if animation else []


def keyed_curves(owner: Any) -> list[Any]:
    """The curves of the active action and of every strip."""
    stacked = (curves_of(strip.action, slot_of(strip)) for _, strip in strips_of(owner))
    return active_curves(owner) + [curve for curves in stacked for curve in curves]


def all_curves(owner: Any) -> list[Any]:
    """Keyed curves and drivers."""
    return keyed_curves(owner) + list(owner.animation_data.drivers) if owner.animation_data else []


def playing_curves(block: Any) -> list[Any]:
    """The curves of the active action that have an effect."""
    found = active_curves(block) if hasattr(block, "animation_data") else []
    return [curve for curve in found if not curve.mute]


def drivers_of(block: Any) -> list[Any]:
    animation = getattr(block, "animation_data", None)
    return [curve.driver for curve in animation.drivers if not curve.mute] if animation else []


def changes(curve: Any) -> bool:
    """Whether a keyed curve has more than one value."""
    points = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", points)
    return bool((points[1::2] != points[1:2]).any()) or any(
        modifier.type != "CYCLES" for modifier in curve.modifiers
    )


def changing(block: Any) -> list[Any]:
    """The drivers, and the keyed curves with more than one value."""
    if not getattr(block, "animation_data", None):
        return []
    found = [*block.animation_data.drivers, *filter(changes, keyed_curves(block))]
    return [curve for curve in found if not curve.mute]


def animated_blocks(obj: Any) -> list[Any]:
    """The object, its shape keys and its materials, as far as they have animation."""
    blocks = [obj, getattr(obj.data, "shape_keys", None)]
    for slot in obj.material_slots:
        blocks += [slot.material, slot.material and slot.material.node_tree]
    return [block for block in blocks if block and block.animation_data]


def key_frames(owner: Any) -> set[float]:
    """The scene frames of the keys that play now."""
    frames = _frames(active_curves(owner))
    for track, strip in strips_of(owner):
        if track.mute or strip.mute or not owner.animation_data.use_nla:
            continue
        first, last = strip.action_frame_start, strip.action_frame_end
        inside = [
            frame
            for frame in _frames(curves_of(strip.action, slot_of(strip)))
            if first <= frame <= last
        ]
        offsets = [last - frame if strip.use_reverse else frame - first for frame in inside]
        for repeat in range(int(np.ceil(strip.repeat))):
            placed = (
                strip.frame_start + (offset + repeat * (last - first)) * strip.scale
                for offset in offsets
            )
            frames.update(frame for frame in placed if frame < strip.frame_end)
        frames.update((strip.frame_start, strip.frame_end))
    return frames


def _frames(curves: list[Any]) -> set[float]:
    frames: set[float] = set()
    for curve in curves:
        points = np.empty(2 * len(curve.keyframe_points), np.float32)
        curve.keyframe_points.foreach_get("co", points)
        frames.update(points[::2].tolist())
    return frames


def address(curve: Any) -> str:
    return f"{curve.data_path}[{curve.array_index}]"


class Channel:
    """The one number that a curve drives."""

    def __init__(self, owner: Any, curve: Any) -> None:
        """Raises ValueError where the curve points at nothing that can be set."""
        path = curve.data_path
        self.custom = path.endswith('"]')
        split = path.rfind('["') if self.custom else path.rfind(".")
        self.holder = owner.path_resolve(path[:split]) if split > 0 else owner
        self.name = path[split + 2 : -2] if self.custom else path[split + 1 :]
        value = owner.path_resolve(path)
        self.index = (
            curve.array_index if hasattr(value, "__len__") and not isinstance(value, str) else None
        )
        if self.index is not None and self.index >= len(value):
            raise ValueError(path)

    def _whole(self) -> Any:
        return self.holder[self.name] if self.custom else getattr(self.holder, self.name)

    def get(self) -> Any:
        return self._whole() if self.index is None else self._whole()[self.index]

    def set(self, value: Any) -> None:
        if value == self.get():
            return
        if self.index is not None:
            self._whole()[self.index] = value
        elif self.custom:
            self.holder[self.name] = value
        else:
            setattr(self.holder, self.name, value)


def channels(owner: Any, curves: list[Any]) -> Iterator[tuple[Channel, Any]]:
    """Each curve that drives something, after its channel."""
    for curve in curves:
        try:
            yield Channel(owner, curve), curve
        except ValueError:
            continue
