"""What Blender plays and an export cannot carry, as far as keys and settings tell it."""

from collections.abc import Iterator
from typing import Any

from .. import curves
from ..problems import Problem
from .parts import Part
from .scope import armature_modifier

_PLACING = {
    "MIRROR",
    "ARRAY",
    "SCREW",
    "BOOLEAN",
    "SHRINKWRAP",
    "LATTICE",
    "CURVE",
    "SIMPLE_DEFORM",
    "ARMATURE",
}
"""Modifiers whose result on a posed mesh is far from their result at rest, posed."""
_NO_SHAPE = ("eval_time", "path_duration", '["')
"""Properties of a curve or a mesh that leave its surface alone."""


def not_carried(obj: Any, message: str, help_text: str) -> Problem:
    return Problem("not-carried", "warning", f'"{obj.name}" {message}', help_text, obj.name)


def changing(block: Any) -> list[str]:
    """The paths that are driven, or keyed with more than one value."""
    if not (block and block.animation_data):
        return []
    drivers = [curve.data_path for curve in block.animation_data.drivers if not curve.mute]
    keyed = (curve for curve in curves.keyed_curves(block) if not curve.mute)
    return drivers + [
        curve.data_path
        for curve in keyed
        if len({point.co.y for point in curve.keyframe_points}) > 1
        or any(modifier.type != "CYCLES" for modifier in curve.modifiers)
    ]


def changes_shape(part: Part) -> bool:
    """Whether keys or drivers reshape it in other ways than by bones and the values of relative
    shape keys.
    """
    obj = part.object
    paths = changing(getattr(obj.data, "shape_keys", None))
    return (
        any(
            not (part.shape_keys and path.endswith(".value"))
            for path in paths
            if not path.startswith('["')
        )
        or any(not path.startswith(_NO_SHAPE) for path in changing(obj.data))
        or (bool(obj.modifiers) and _has_keyed_modifier(obj))
    )


def _has_keyed_modifier(obj: Any) -> bool:
    # A driver on a modifier is mostly a rig's setting that never changes; playing the scene finds
    # the others.
    driven = (
        {curve.data_path for curve in obj.animation_data.drivers} if obj.animation_data else set()
    )
    return any(path.startswith("modifiers[") for path in changing(obj) if path not in driven)


def of_skin(obj: Any, armature: Any) -> Iterator[Problem]:
    modifier = armature_modifier(obj)
    is_bendy = any(bone.use_deform and bone.bbone_segments > 1 for bone in armature.data.bones)
    if is_bendy or (
        modifier and (modifier.use_deform_preserve_volume or modifier.use_bone_envelopes)
    ):
        message = (
            "is deformed with bendy bones, envelopes or Preserve Volume, which games cannot play"
        )
        yield not_carried(
            obj, message, "it follows its vertex groups plainly; turn these off to see how"
        )
    if modifier and modifier.vertex_group in obj.vertex_groups:
        message = (
            f'limits its Armature modifier to the group "{modifier.vertex_group}", which '
            "games cannot play"
        )
        yield not_carried(
            obj,
            message,
            "clear that field, and weight the other vertices to a bone that stays still",
        )
    later = obj.modifiers[obj.modifiers.find(modifier.name) + 1 :] if modifier else obj.modifiers
    if name := next(
        (other.name for other in later if other.show_viewport and other.type in _PLACING), None
    ):
        message = f'has the modifier "{name}" after its armature, but in a game the bones act last'
        yield not_carried(
            obj, message, "move it above the Armature modifier to see what is exported"
        )


def of_loose_actions(blocks: list[Any]) -> Iterator[Problem]:
    """For an export of NLA tracks: active actions that no track holds."""
    for block in blocks:
        action = block.animation_data.action
        if (
            action
            and curves.active_curves(block)
            and all(strip.action != action for _, strip in curves.strips_of(block))
        ):
            message = f'the action "{action.name}" is on no NLA track, so it is left out'
            owner = block.name if block.id_type == "OBJECT" else None
            yield Problem(
                "loose-action",
                "warning",
                message,
                "push it down onto a track in the NLA editor",
                owner,
            )
