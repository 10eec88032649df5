"""What Blender plays and an export cannot carry, as far as keys and settings tell it."""

from collections.abc import Iterator
from typing import Any

from .. import curves
from ..problems import Problem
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


def not_carried(obj: Any, message: str, help_text: str) -> Problem:
    return Problem("not-carried", "warning", f'"{obj.name}" {message}', help_text, obj.name)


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
