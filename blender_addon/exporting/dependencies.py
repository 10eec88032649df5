"""What objects depend on, and whether any of it changes with time, without playing anything."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import bpy

from .. import curves

_SIMULATING = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "EXPLODE"}
_TIMED_MODIFIERS = {"WAVE", "BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE", *_SIMULATING}
_SIMULATION_NODE = "GeometryNodeSimulationOutput"
_TIMED_NODES = {"GeometryNodeInputSceneTime", _SIMULATION_NODE}
_TIMED_CONSTRAINTS = {"TRANSFORM_CACHE", "FOLLOW_TRACK", "OBJECT_SOLVER"}


class Dependencies:
    @cached_property
    def _uses(self) -> dict[Any, list[Any]]:
        uses = defaultdict(list)
        for used, users in bpy.data.user_map().items():
            # A scene uses everything, and a driver that reads it needs no more than its clock.
            if not isinstance(used, bpy.types.Scene):
                for user in users:
                    uses[user].append(used)
        return uses

    def behind(self, blocks: Iterable[Any]) -> list[Any]:
        """These data blocks and all that they use, with the node trees inside materials."""
        found = list(dict.fromkeys(blocks))
        seen = set(found)
        for block in found:
            fresh = [other for other in self._uses.get(block, ()) if other not in seen]
            seen.update(fresh)
            found += fresh
        return found + [tree for block in found if (tree := getattr(block, "node_tree", None))]

    def of_modifiers(self, obj: Any, modifiers: list[Any]) -> list[Any]:
        """The objects, node groups and textures that these modifiers of an object read."""
        read = [
            value
            for modifier in modifiers
            for field in modifier.bl_rna.properties
            if field.type == "POINTER"
            and isinstance(value := getattr(modifier, field.identifier), bpy.types.ID)
        ]
        if any(modifier.type == "NODES" for modifier in modifiers):
            # Where geometry nodes keep their inputs differs from version to version.
            placing = {obj.parent, *(getattr(one, "target", None) for one in obj.constraints)}
            kinds = bpy.types.Object | bpy.types.Collection
            read += [
                one for one in self._uses[obj] if isinstance(one, kinds) and one not in placing
            ]
        return self.behind(read)


def active_modifiers(block: Any) -> list[Any]:
    return [modifier for modifier in getattr(block, "modifiers", ()) if modifier.show_viewport]


def _node_kinds(block: Any) -> Iterator[str]:
    return (node.bl_idname for node in getattr(block, "nodes", ()) if not node.mute)


def is_simulated(block: Any) -> bool:
    """Whether it moves only when it is played frame after frame, among the rest of its scene."""
    body = getattr(block, "rigid_body", None)
    return (
        bool(body and body.type == "ACTIVE")
        or any(modifier.type in _SIMULATING for modifier in active_modifiers(block))
        or _SIMULATION_NODE in _node_kinds(block)
    )


def reshapes_with_time(block: Any) -> bool:
    """Whether an object's modifiers or a group's nodes read the clock."""
    return any(modifier.type in _TIMED_MODIFIERS for modifier in active_modifiers(block)) or any(
        kind in _TIMED_NODES for kind in _node_kinds(block)
    )


def reads_the_clock(block: Any) -> bool:
    """Whether it changes by other means than keys, so that nothing tells how long that takes."""
    constraints = getattr(block, "constraints", ())
    return (
        is_simulated(block)
        or reshapes_with_time(block)
        or any(constraint.type in _TIMED_CONSTRAINTS for constraint in constraints)
        or any(
            "frame" in driver.expression or may_read_scene(driver)
            for driver in curves.drivers_of(block)
        )
    )


def may_read_scene(driver: Any) -> bool:
    if driver.type == "SCRIPTED" and not driver.is_simple_expression:
        return True
    return any(
        variable.type == "CONTEXT_PROP" or isinstance(target.id, bpy.types.Scene)
        for variable in driver.variables
        for target in variable.targets
    )
