"""The nodes of an export: objects, bones, and the objects that collection instances show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .. import curves, records
from .scope import Movers, armature_of, instanced_by


@dataclass(eq=False)
class Part:
    index: int
    """Its node in the builder."""
    object: Any
    bone: str | None
    parent: "Part | None"
    instancer: "Part | None"
    """The collection instance that shows it, if it is seen through one."""
    may_move: bool
    is_detached: bool = False
    """It is exported as a root, although it has a parent."""
    is_reshaped: bool = False
    """Its mesh is taken shape by shape."""
    loses_shapes: bool = False
    """Its mesh changes in a way that is not taken."""
    turn: Any = None
    """A matrix from the node's own axes to the object's, where a game wants others."""

    @property
    def owner(self) -> Any:
        """The object or pose bone that holds its settings."""
        return self.object.pose.bones[self.bone] if self.bone else self.object

    @cached_property
    def name(self) -> str:
        name = records.name_of(self.owner)
        return f"{self.instancer.name}/{name}" if self.instancer else name

    @property
    def instancers(self) -> "list[Part]":
        """Innermost first."""
        return [self.instancer, *self.instancer.instancers] if self.instancer else []

    @property
    def in_scene(self) -> Any:
        """The object that the artist can click on."""
        return self.instancer.in_scene if self.instancer else self.object

    @cached_property
    def hiding_flags(self) -> list[str]:
        """Paths from its object to the switches that hide it."""
        if self.bone:
            return [records.hidden_path(self.owner)] if records.HIDDEN in self.owner else []
        return hiding_flags(self.object)

    @cached_property
    def shape_keys(self) -> Any:
        """Its shape keys if they are animated. Still ones are simply part of its shape."""
        keys = self.object.data.shape_keys if self.object.type == "MESH" else None
        is_animated = (
            keys and keys.use_relative and len(keys.key_blocks) > 1 and curves.all_curves(keys)
        )
        return keys if is_animated else None


def hiding_flags(obj: Any) -> list[str]:
    """The visibility switches that are animated. The others say how the artist works, not what the
    game shows.
    """
    animated = {curve.data_path for curve in curves.all_curves(obj)}
    return [flag for flag in curves.VISIBILITY if flag in animated]


def parts_of(objects: list[Any], movers: Movers) -> list[Part]:
    """Parents come before their children."""
    parts: list[Part] = []
    _add_objects(parts, objects, None, movers)
    return parts


def _add_objects(
    parts: list[Part], objects: list[Any], instancer: Part | None, movers: Movers
) -> None:
    made: dict[tuple[Any, str | None], Part] = {}

    def add(obj: Any, bone: str | None, parent: Part | None) -> Part:
        moves = movers.may_move(obj) and not movers.is_still_instance(obj)
        moves = moves or bool(instancer and instancer.may_move)
        part = made[obj, bone] = Part(len(parts), obj, bone, parent, instancer, moves)
        parts.append(part)
        return part

    for obj in _parents_first(objects):
        above = next((made[place] for place in _places_above(obj) if place in made), instancer)
        own = above if obj.get(records.HOLDER) else add(obj, None, above)
        for bone in _parents_first(_own_bones(obj, objects)) if obj.type == "ARMATURE" else ():
            add(obj, bone.name, made[obj, bone.parent.name] if bone.parent else own)
        if sources := instanced_by(obj):
            _add_objects(parts, sources, own, movers)


def bind_helpers(bone: Any) -> list[Any]:
    """The children that an import gave a pose bone to hold its skins' bind poses."""
    children = (bone.id_data.pose.bones[child.name] for child in bone.bone.children)
    return [child for child in children if child.get(records.BIND_HELPER)]


def _own_bones(armature: Any, objects: list[Any]) -> list[Any]:
    """The bones that become nodes. A bind helper goes back into its skin, unless the artist has
    made more of it.
    """
    helpers = [
        bone for bone in armature.pose.bones if bone.get(records.BIND_HELPER) and bone.parent
    ]
    if not helpers:
        return list(armature.data.bones)
    groups = [set(obj.vertex_groups.keys()) for obj in objects if armature_of(obj) == armature]
    animated = {curve.data_path.rpartition(".")[0] for curve in curves.all_curves(armature)}

    def is_untouched(helper: Any) -> bool:
        # A skin has each joint once, so one mesh cannot have it in two bind poses.
        family = {bone.name for bone in (helper.parent, *bind_helpers(helper.parent))}
        is_shared = any(helper.name in own and len(own & family) > 1 for own in groups)
        return not (
            is_shared or helper.children or helper.constraints or helper.path_from_id() in animated
        )

    folded = {helper.name for helper in helpers if is_untouched(helper)}
    return [bone for bone in armature.data.bones if bone.name not in folded]


def _places_above(obj: Any) -> Iterator[tuple[Any, str | None]]:
    while obj.parent:
        if obj.parent_type == "BONE":
            yield obj.parent, obj.parent_bone
        obj = obj.parent
        yield obj, None


def _parents_first(items: list[Any]) -> Iterator[Any]:
    """Depth first. An item whose parent is missing goes under its nearest ancestor that is not."""
    present, children = set(items), defaultdict(list)
    for item in items:
        parent = item.parent
        while parent and parent not in present:
            parent = parent.parent
        children[parent].append(item)
    pending = children[None][::-1]
    while pending:
        yield (item := pending.pop())
        pending += reversed(children[item])
