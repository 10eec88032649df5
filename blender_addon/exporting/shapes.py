"""Meshes that change while a clip is played, handed to the builder shape by shape."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..library import keyferry
from ..records import name_of
from .parts import Part
from .playback import Playback
from .scope import armature_of
from .surfaces import Surface


class Shapes:
    def __init__(
        self,
        playback: Playback,
        parts: list[Part],
        rests: dict[Any, Surface],
        read: Callable[[Any, Any], Surface],
    ) -> None:
        """`read` gives the surface of an object's evaluated mesh, as it gave the `rests`."""
        self._playback, self._read = playback, read
        self._nodes: dict[Any, list[int]] = {}
        for part in parts:
            if part.is_reshaped and part.object in rests:
                self._nodes.setdefault(part.object, []).append(part.index)
        self._last = dict(rests)
        self._sources = {obj: playing_copy(playback, obj) for obj in self._nodes}
        if self._sources:
            playback.show(self._sources.values())

    def add_to(self, sampler: keyferry.Sampler) -> None:
        for obj, source in self._sources.items():
            # Blender does not evaluate what is hidden, and nobody sees which shape that keeps.
            if not source.evaluated_get(self._playback.depsgraph).hide_viewport:
                with evaluated_mesh(self._playback, source) as mesh:
                    if mesh:
                        self._last[obj] = self._read(obj, mesh)
            for node in self._nodes[obj]:
                sampler.add_shape(node, name_of(obj.data), **vars(self._last[obj]))


def playing_copy(playback: Playback, obj: Any) -> Any:
    """The object, or a copy that moves alike and shows all that it should."""
    has_nodes = any(modifier.type == "NODES" for modifier in obj.modifiers)
    if not (obj.hide_viewport or has_nodes):
        return obj
    copy = playback.temporary(obj.copy())
    copy.hide_viewport = False
    realize_instances(playback, copy)
    return copy


def realize_instances(playback: Playback, copy: Any) -> None:
    """Makes what the geometry nodes of a temporary object scatter part of its mesh."""
    if not any(modifier.type == "NODES" for modifier in copy.modifiers):
        return
    group = playback.temporary(bpy.data.node_groups.new("Keyferry realize", "GeometryNodeTree"))
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeRealizeInstances", "NodeGroupOutput")
    start, realize, end = map(group.nodes.new, kinds)
    group.links.new(start.outputs[0], realize.inputs[0])
    group.links.new(realize.outputs[0], end.inputs[0])
    copy.modifiers.new(group.name, "NODES").node_group = group


def is_plain(obj: Any) -> bool:
    """Whether its mesh is shown as it is stored."""
    return obj.type == "MESH" and not (obj.modifiers or obj.data.shape_keys or armature_of(obj))


@contextmanager
def evaluated_mesh(playback: Playback, source: Any) -> Iterator[Any]:
    depsgraph = playback.depsgraph
    evaluated = source.evaluated_get(depsgraph)
    try:
        yield evaluated.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph)
    finally:
        evaluated.to_mesh_clear()
