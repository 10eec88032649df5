"""Hands the parts' geometry to the builder, with modifiers applied, and their skins and
shape keys.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from .. import curves, games, records
from ..library import keyferry
from ..problems import Problem
from . import losses
from .baking import tints
from .materials import Materials
from .parts import Part, bind_helpers
from .playback import Playback
from .scope import GEOMETRY, armature_modifier, armature_of
from .shapes import Shapes, evaluated_mesh, is_plain, playing_copy, realize_instances
from .surfaces import Surface, read

_USE_BONES = (
    "it is exported in its first shape; animate it with bones or the values of shape keys instead"
)


class Meshes:
    """The geometry of some parts. Make it before going to the frame at which they rest."""

    def __init__(
        self,
        builder: keyferry.Builder,
        playback: Playback,
        parts: list[Part],
        game: games.Game,
        problems: list[Problem],
    ) -> None:
        self._builder, self._playback = builder, playback
        self._game, self._problems = game, problems
        self.materials = Materials(builder, game, problems)
        self._parts = {(part.instancer, part.object, part.bone): part for part in parts}
        self._added: dict[Any, tuple[int | None, Any]] = {}
        self._rests: dict[Any, Surface] = {}
        self._loose_skins: dict[Any, tuple[Any, Any]] = {}
        self._shown = {
            part.object: part
            for part in parts
            if part.object.type in GEOMETRY and self._is_rendered(part)
        }
        self._sources = {obj: self._source(part) for obj, part in self._shown.items()}
        playback.show(source for source in self._sources.values() if not is_plain(source))

    def _is_rendered(self, part: Part) -> bool:
        obj = part.object
        if not obj.hide_render or part.hiding_flags or self._game.is_collider(obj):
            return True
        message = f'"{obj.name}" is disabled in renders, so its mesh is left out'
        self._problems.append(Problem("not-rendered", "note", message, "", part.in_scene.name))
        return False

    def _source(self, part: Part) -> Any:
        """The object, or a copy of it that is visible and shows its mesh before bones and shape
        keys move it.
        """
        obj = part.object
        if obj.mode == "EDIT":
            obj.update_from_editmode()
        is_hidden = obj.hide_viewport or "hide_viewport" in part.hiding_flags
        is_rigged = not part.is_reshaped and (part.shape_keys or armature_of(obj))
        if is_plain(obj):
            return obj
        if not (is_hidden or is_rigged):
            return playing_copy(self._playback, obj)
        copy = self._playback.temporary(obj.copy())
        realize_instances(self._playback, copy)
        if is_hidden:
            copy.animation_data_clear()
            copy.hide_viewport = False
        if is_rigged:
            self._remove_rig(part, copy)
        return copy

    def _remove_rig(self, part: Part, copy: Any) -> None:
        if modifier := armature_modifier(copy):
            copy.modifiers.remove(modifier)
        elif armature_of(copy):
            copy.parent_type = "OBJECT"
        if part.shape_keys:
            copy.data = self._playback.temporary(part.object.data.copy())
            copy.show_only_shape_key = False
            copy.data.shape_keys.animation_data_clear()
            for key in copy.data.shape_keys.key_blocks:
                key.slider_min, key.slider_max, key.value = 0, 1, 0

    def _warn(self, obj: Any, message: str, help_text: str) -> None:
        self._problems.append(losses.not_carried(obj, message, help_text))

    @contextmanager
    def _evaluated(self, source: Any) -> Iterator[Any]:
        if is_plain(source):
            yield source.data
        else:
            with evaluated_mesh(self._playback, source) as mesh:
                yield mesh

    def _positions(self, source: Any) -> NDArray[np.float32]:
        with self._evaluated(source) as mesh:
            return np.asarray(read(mesh.vertices if mesh else [], "co", np.float32, 3))

    def mesh(self, part: Part) -> int | None:
        """The builder's number for the part's mesh, if it shows one."""
        source = None if part.bone else self._sources.get(part.object)
        if source is None:
            return None
        materials = (slot.material for slot in source.material_slots)
        slots = ((material, tints(source, material)) for material in materials)
        key = (source.data, *slots) if is_plain(source) else source
        if key not in self._added:
            self._added[key] = self._add(part, source), part.object
        index, first_user = self._added[key]
        self.materials.used[part.object] = self.materials.used.setdefault(first_user, {})
        return index

    def _add(self, part: Part, source: Any) -> int | None:
        obj = part.object
        with self._evaluated(source) as mesh:
            # A mesh that is built up over time starts with no faces.
            if not mesh or not (mesh.polygons or part.is_reshaped):
                return None
            surface = self._surface(obj, mesh)
            if part.is_reshaped:
                self._rests[obj] = surface
            elif armature_of(obj):
                surface.joints, surface.weights = self._influences(part, mesh)
        if part.shape_keys:
            surface.morphs = self._morphs(obj, source, surface.positions)
        if not len(surface.triangles):
            return None
        return self._builder.add_mesh(records.name_of(obj.data), **vars(surface))

    def _surface(self, obj: Any, mesh: Any) -> Surface:
        surface = Surface.of(mesh)
        is_stored = is_plain(obj) and mesh == obj.data
        slots = (
            [slot.material for slot in obj.material_slots] if is_stored else _originals(mesh, obj)
        )
        self.materials.paint(surface, mesh, slots, obj)
        return surface

    def shapes(self, playback: Playback, parts: list[Part]) -> Shapes:
        """Follows those of `parts` whose mesh changes."""
        return Shapes(playback, parts, self._rests, self._surface)

    def _morphs(self, obj: Any, source: Any, rest: NDArray[np.float32]) -> NDArray[np.float32]:
        morphs = []
        for key in source.data.shape_keys.key_blocks[1:]:
            key.value = 1
            self._playback.update()
            shaped = self._positions(source)
            key.value = 0
            if shaped.shape != rest.shape:
                self._warn(
                    obj,
                    f'gains or loses vertices in the shape key "{key.name}"',
                    "apply its modifiers",
                )
            morphs.append(shaped - rest if shaped.shape == rest.shape else np.zeros_like(rest))
        self._playback.update()
        return np.array(morphs)

    def _joints(self, part: Part) -> dict[str | None, Part]:
        """The nodes that may deform a part, by the bone that has their weights.

        The last is the armature itself, which holds vertices without weights.
        """
        armature, groups = armature_of(part.object), part.object.vertex_groups
        joints: dict[str | None, Part] = {}
        for bone in armature.data.bones:
            if node := self._parts.get((part.instancer, armature, bone.name)):
                helpers = (helper.bone for helper in bind_helpers(node.owner))
                folded = [
                    helper
                    for helper in helpers
                    if (part.instancer, armature, helper.name) not in self._parts
                ]
                choices = [own.name for own in (*folded, bone) if own.use_deform]
                if choices:
                    joints[next((name for name in choices if name in groups), choices[0])] = node
        if whole := self._parts.get((part.instancer, armature, None)):
            joints[None] = whole
        return joints

    def _influences(self, part: Part, mesh: Any) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
        joints = self._joints(part)
        numbers = {bone: number for number, bone in enumerate(joints)}
        by_group = {
            group.index: numbers[group.name]
            for group in part.object.vertex_groups
            if group.name in numbers
        }
        found = [
            [
                (by_group[entry.group], entry.weight)
                for entry in vertex.groups
                if entry.group in by_group and entry.weight
            ]
            for vertex in mesh.vertices
        ]
        if not all(found) and None not in numbers:
            self._warn(part.object, "has vertices that no bone moves", "give every vertex a weight")
        width = max(1, *map(len, found))
        table = np.array(
            [
                (own or [(len(joints) - 1, 1)]) + [(0, 0)] * (width - (len(own) or 1))
                for own in found
            ]
        )
        weights = table[..., 1] / table[..., 1].sum(axis=1, keepdims=True)
        return table[..., 0].astype(np.uint16), weights.astype(np.float32)

    def skin(self, part: Part) -> int | None:
        armature = armature_of(part.object)
        if not armature or part.is_reshaped or self.mesh(part) is None:
            return None
        if not (joints := self._joints(part)):
            return None
        self._problems += losses.of_skin(part.object, armature)
        into_armature = self._into_armature(self._sources[part.object], armature)
        if not _is_fixed_to(part.object, armature):
            self._loose_skins[part.object] = armature, into_armature
        binds = [
            _into_joint(armature, joint.bone, bone) @ into_armature
            for bone, joint in joints.items()
        ]
        columns = np.array([bind.transposed() for bind in binds], np.float64)
        return self._builder.add_skin(
            records.name_of(armature), [joint.index for joint in joints.values()], columns
        )

    def _into_armature(self, source: Any, armature: Any) -> Any:
        place, own = (obj.evaluated_get(self._playback.depsgraph) for obj in (armature, source))
        if source.parent == armature and source.parent_type == "OBJECT" and not source.constraints:
            # This holds even while the armature is scaled to nothing.
            return own.matrix_parent_inverse @ own.matrix_basis
        return place.matrix_world.inverted_safe() @ own.matrix_world

    def warn_of_slipping_skins(self, playback: Playback, watched: set[Any]) -> None:
        """Names meshes that have left their armature on the playback's frame. In a game, only bones
        move a skin.
        """
        for obj, (armature, into_armature) in list(self._loose_skins.items()):
            if obj in watched and armature in watched:
                place, own = (
                    one.evaluated_get(playback.depsgraph).matrix_world for one in (armature, obj)
                )
                if not np.allclose(place @ into_armature, own, rtol=1e-4, atol=1e-4):
                    help_text = (
                        f'parent it to "{armature.name}", and move that or its bones instead'
                    )
                    self._warn(
                        obj,
                        "moves apart from its armature, but in a game it follows the bones",
                        help_text,
                    )
                    del self._loose_skins[obj]

    def warn_of_lost_geometry(self, frames: list[float]) -> None:
        """Names what modifiers do that one mesh cannot hold.

        It leaves the playback on another frame.
        """
        for obj in (obj for obj, part in self._shown.items() if part.loses_shapes):
            self._warn_of_shapes(obj, "changes shape in a way that bones and shape keys do not")
        modified = {
            obj: source
            for obj, source in self._sources.items()
            if source.modifiers or source.is_instancer
        }
        if not modified:
            return
        instances = self._playback.depsgraph.object_instances
        instancers = {entry.parent.original for entry in instances if _is_instance_of_other(entry)}
        for obj in (obj for obj, source in modified.items() if source in instancers):
            help_text = "use Object > Apply > Make Instances Real"
            self._warn(obj, "scatters instances, which are left out", help_text)
        known = {obj for obj, part in self._shown.items() if part.is_reshaped or part.loses_shapes}
        rests = {obj: self._positions(own) for obj, own in modified.items() if obj not in known}
        for frame in frames:
            self._playback.go_to(frame)
            for obj, rest in list(rests.items()):
                later = self._positions(modified[obj])
                if later.shape != rest.shape or not np.allclose(later, rest, atol=1e-4):
                    self._warn(obj, "changes shape through a modifier", _USE_BONES)
                    del rests[obj]

    def _warn_of_shapes(self, obj: Any, message: str) -> None:
        problem = losses.not_carried(obj, message, _USE_BONES)
        problem.advice = {"deform": "flipbook"}
        self._problems.append(problem)


def _into_joint(armature: Any, joint: str | None, weighted: str | None) -> Any:
    """From the armature at rest into a joint, whose weights are on the bone `weighted`: itself or
    its bind helper.
    """
    if joint is None:
        return Matrix()
    into_joint = armature.data.bones[joint].matrix_local.inverted()
    if weighted == joint:
        return into_joint
    helper = armature.pose.bones[weighted]
    return (
        into_joint
        @ helper.bone.matrix_local
        @ helper.matrix_basis
        @ helper.bone.matrix_local.inverted()
    )


def _is_fixed_to(obj: Any, armature: Any) -> bool:
    is_child = obj.parent == armature and obj.parent_type in ("OBJECT", "ARMATURE")
    return is_child and not obj.constraints and not curves.all_curves(obj)


def _is_instance_of_other(entry: Any) -> bool:
    """Blender also lists the surface of a curve or a text as an instance, of the object itself."""
    if not entry.is_instance:
        return False
    return bool(entry.parent.type == "MESH" or entry.object.original != entry.parent.original)


def _originals(mesh: Any, obj: Any) -> list[Any]:
    """The materials of an evaluated mesh. Modifiers can add some, and an object's slot can override
    one.
    """
    materials = [material and material.original for material in mesh.materials]
    for number, slot in enumerate(obj.material_slots[: len(materials)]):
        if slot.link == "OBJECT":
            materials[number] = slot.material
    return materials
