"""Plays objects with Blender's own evaluation, and reads where they are."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from .. import curves
from .dependencies import is_simulated, may_read_scene
from .parts import Part, hiding_flags

_NAME = "Keyferry export"
_DRIVEN_DATA = ("objects", "shape_keys", "armatures", "curves", "meshes", "lattices", "node_groups")


def _needs_own_scene(scene: Any, blocks: list[Any]) -> bool:
    """Whether these data blocks would move differently in another scene.

    Otherwise they are played in an empty one, which in a full level is over twenty times faster.
    """
    handlers = bpy.app.handlers
    if handlers.frame_change_pre or handlers.frame_change_post:
        return True
    if scene.render.frame_map_old != scene.render.frame_map_new:
        return True
    drivers = (driver for block in blocks for driver in curves.drivers_of(block))
    return any(map(is_simulated, blocks)) or any(map(may_read_scene, drivers))


@contextmanager
def _frame_preserved(scene: Any) -> Iterator[None]:
    """Puts back the frame, and the edits not yet keyed, which changing the frame discards."""
    frame, subframe = scene.frame_current, scene.frame_subframe
    kinds = (*_DRIVEN_DATA, "materials", "cameras", "lights", "worlds")
    blocks = [scene, *(block for kind in kinds for block in getattr(bpy.data, kind))]
    blocks += [tree for block in blocks if (tree := getattr(block, "node_tree", None))]
    keyed = (
        curves.channels(block, curves.keyed_curves(block))
        for block in blocks
        if block.animation_data
    )
    values = [(channel, channel.get()) for found in keyed for channel, _ in found]
    with selection_preserved():
        try:
            yield
        finally:
            scene.frame_set(frame, subframe=subframe)
            for channel, value in values:
                channel.set(value)


@contextmanager
def selection_preserved() -> Iterator[None]:
    """An object loses its selection on a frame that hides it."""
    layer = bpy.context.view_layer
    selected = [obj for obj in layer.objects if obj.select_get()]
    try:
        yield
    finally:
        layer.update()
        for obj in selected:
            obj.select_set(True)


class Playback(ExitStack):
    """A scene to play in, with temporary objects. Leaving it removes them."""

    def __init__(self, scene: Any, blocks: list[Any]) -> None:
        """`blocks` are all that the objects to be played depend on."""
        super().__init__()
        in_own_scene = _needs_own_scene(scene, blocks)
        if in_own_scene:
            self.enter_context(_frame_preserved(scene))
        self._simulated = [block for block in blocks if is_simulated(block)]
        self._temporary: list[Any] = []
        self.callback(lambda: bpy.data.batch_remove(self._temporary))
        self._scene = scene if in_own_scene else self._copy_of(scene)
        self._layer = bpy.context.view_layer if in_own_scene else self._scene.view_layers[0]

    def _copy_of(self, original: Any) -> Any:
        scene = self.temporary(bpy.data.scenes.new(_NAME))
        scene.render.fps, scene.render.fps_base = original.render.fps, original.render.fps_base
        scene.frame_start, scene.frame_end = original.frame_start, original.frame_end
        return scene

    def temporary(self, block: Any) -> Any:
        self._temporary.append(block)
        return block

    def show(self, objects: Iterable[Any]) -> Any:
        """Has these objects evaluated, and returns the collection that lists them."""
        collection = self.temporary(bpy.data.collections.new(_NAME))
        for obj in objects:
            collection.objects.link(obj)
        self._scene.collection.children.link(collection)
        return collection

    def simulate_until(self, frame: float) -> Iterator[int]:
        """Simulations move only when played frame after frame, from their first. Yields each."""
        if not self._simulated:
            return
        world = self._scene.rigidbody_world
        modifiers = (one for block in self._simulated for one in getattr(block, "modifiers", ()))
        caches = [own.point_cache for own in (world, *modifiers) if hasattr(own, "point_cache")]
        first = min([self._scene.frame_start, *(cache.frame_start for cache in caches)])
        for step in range(first, math.ceil(frame) + 1):
            self._scene.frame_set(step)
            yield step

    def go_to(self, frame: float) -> None:
        whole = math.floor(frame)
        self._scene.frame_set(whole, subframe=frame - whole)

    def update(self) -> None:
        self._layer.update()

    @property
    def depsgraph(self) -> Any:
        return self._layer.depsgraph


class Watch:
    """Reads the state of some parts from a playback, as the builder takes it."""

    def __init__(self, playback: Playback, parts: list[Part]) -> None:
        self._playback = playback
        # A part seen through an instance needs that instance's place too.
        self._parts = list(
            dict.fromkeys([*parts, *(instancer for part in parts for instancer in part.instancers)])
        )
        self._count = len(parts)
        rows = {
            obj: row for row, obj in enumerate(dict.fromkeys(part.object for part in self._parts))
        }
        self._collection = playback.show([self._stand_in(obj) for obj in rows])
        self._objects = np.empty((len(rows), 4, 4), np.float32)
        self._rows = np.array([rows[part.object] for part in self._parts], np.intp)
        self._armatures = self._bones_by_armature()
        self._instanced = self._instances()
        turned = ((row, part.turn) for row, part in enumerate(parts) if part.turn)
        self._turns = [(row, np.array(turn.transposed(), np.float32)) for row, turn in turned]
        switches = [
            [(own.object, flag) for own in (part, *part.instancers) for flag in own.hiding_flags]
            for part in parts
        ]
        self._switches = [(row, own) for row, own in enumerate(switches) if own]
        self._shape_keys = [part.shape_keys for part in parts if part.shape_keys]
        playback.show(
            self._playback.temporary(bpy.data.objects.new(_NAME, keys.user))
            for keys in set(self._shape_keys)
        )

    def _stand_in(self, obj: Any) -> Any:
        """An empty that follows the object where reading the object itself would fail or be slow.

        Of a hidden object, Blender evaluates only what something visible depends on, and it would
        evaluate a visible one's modifiers on every sample.
        """
        if not (obj.hide_viewport or obj.modifiers or hiding_flags(obj)):
            return obj
        probe = self._playback.temporary(bpy.data.objects.new(_NAME, None))
        for bone in obj.pose.bones if obj.pose else ():
            follower = probe.constraints.new("COPY_LOCATION")
            follower.target, follower.subtarget = obj, bone.name
        probe.constraints.new("COPY_TRANSFORMS").target = obj
        for flag in hiding_flags(obj):
            driver = probe.driver_add("empty_display_size").driver
            driver.type, source = "SUM", driver.variables.new().targets[0]
            source.id, source.data_path = obj, flag
        return probe

    def _bones_by_armature(self) -> list[tuple[Any, list[int], list[int]]]:
        """Each armature, the rows of its parts, and the numbers of their bones."""
        rows: dict[Any, list[int]] = {}
        for row, part in enumerate(self._parts):
            if part.bone:
                rows.setdefault(part.object, []).append(row)
        return [
            (obj, own, [obj.pose.bones.find(self._parts[row].bone) for row in own])
            for obj, own in rows.items()
        ]

    def _instances(self) -> list[tuple[list[int], int, NDArray[np.float32]]]:
        """For each instance, outer ones first: the rows of what it shows, its own row, and the
        collection's offset.
        """
        rows: dict[Part, list[int]] = {}
        for row, part in enumerate(self._parts):
            if part.instancer:
                rows.setdefault(part.instancer, []).append(row)
        own_rows = {part: row for row, part in enumerate(self._parts)}
        offsets = {
            part: Matrix.Translation(-part.object.instance_collection.instance_offset)
            for part in rows
        }
        return [
            (rows[part], own_rows[part], np.array(offsets[part].transposed(), np.float32))
            for part in sorted(rows, key=lambda part: part.index)
        ]

    def world(self) -> NDArray[np.float32]:
        """Column-major matrices. To numpy each is transposed, so products read from child to
        parent.
        """
        depsgraph = self._playback.depsgraph
        self._collection.evaluated_get(depsgraph).objects.foreach_get(
            "matrix_world", self._objects.ravel()
        )
        world = self._objects[self._rows]
        for armature, rows, numbers in self._armatures:
            bones = armature.evaluated_get(depsgraph).pose.bones
            pose = np.empty((len(bones), 4, 4), np.float32)
            bones.foreach_get("matrix", pose.ravel())
            world[rows] = pose[numbers] @ world[rows]
        for rows, instancer, offset in self._instanced:
            world[rows] = world[rows] @ offset @ world[instancer]
        for row, turn in self._turns:
            world[row] = turn @ world[row]
        return world[: self._count]

    @property
    def has_switches(self) -> bool:
        return bool(self._switches)

    def visible(self) -> NDArray[np.uint8]:
        visible, depsgraph = np.ones(self._count, np.uint8), self._playback.depsgraph
        for row, switches in self._switches:
            visible[row] = not any(
                obj.evaluated_get(depsgraph).path_resolve(flag) for obj, flag in switches
            )
        return visible

    def weights(self) -> NDArray[np.float32] | None:
        """The values of the parts' shape keys, end to end."""
        blocks = [
            keys.evaluated_get(self._playback.depsgraph).key_blocks[1:] for keys in self._shape_keys
        ]
        return (
            np.array([block.value for own in blocks for block in own], np.float32)
            if blocks
            else None
        )
