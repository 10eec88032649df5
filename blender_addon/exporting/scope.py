"""Which objects an export takes, and which of them can move."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from .. import curves, games
from ..problems import NothingToExport, Refusal
from ..records import is_scenery, own_objects
from ..settings import Request
from .dependencies import Dependencies, active_modifiers, reads_the_clock, reshapes_with_time

_SELF_MOVING_CONSTRAINTS = {
    "FOLLOW_PATH",
    "TRANSFORM_CACHE",
    "ACTION",
    "FOLLOW_TRACK",
    "OBJECT_SOLVER",
}
GEOMETRY = {"MESH", "CURVE", "SURFACE", "FONT", "META"}
_NO_SHAPE = ("eval_time", "path_duration", '["')
"""Properties of a curve or a mesh that leave its surface alone."""
_NOTHING = {
    "MOVING": (
        "Nothing in this scene moves. Add keyframes, or set Objects to Selection or Whole Scene"
    ),
    "SELECTION": (
        "Nothing is selected that can be exported. Select the objects, or set Objects to What Moves"
    ),
    "COLLECTION": "The collection holds nothing that can be exported",
    "SCENE": "The scene holds nothing that can be exported",
}


class Movers:
    """Tells which objects may move, from what drives them and without playing anything."""

    def __init__(self) -> None:
        self.dependencies = Dependencies()
        self._known: dict[Any, bool] = {}
        self._reshaped: dict[Any, bool] = {}

    def may_move(self, obj: Any) -> bool:
        """Whether its place, pose, shape, materials or visibility can change."""
        chain = []
        while obj and obj not in self._known:
            # Marking it first ends a circle of constraints.
            self._known[obj] = False
            chain.append(obj)
            obj = obj.parent
        moves = bool(obj) and self._known[obj]
        for link in reversed(chain):
            moves = self._known[link] = moves or self._moves_by_itself(link)
        return moves

    def is_still_instance(self, obj: Any) -> bool:
        """Whether it shows a collection, and stands still itself."""
        is_carried = obj.parent and self.may_move(obj.parent)
        return bool(instanced_by(obj)) and not (is_carried or self._is_driven(obj))

    def _moves_by_itself(self, obj: Any) -> bool:
        return self._is_driven(obj) or any(map(self.may_move, instanced_by(obj)))

    def _is_driven(self, obj: Any) -> bool:
        if any(curves.all_curves(block) for block in curves.animated_blocks(obj)):
            return True
        if self.changes_shape(obj):
            return True
        if obj.rigid_body and obj.rigid_body.type == "ACTIVE":
            return True
        if obj.parent and (
            obj.parent_type.startswith("VERTEX") or getattr(obj.parent.data, "use_path", False)
        ):
            return True
        holders = [obj, *(obj.pose.bones if obj.pose else ())]
        if any(
            self._constraint_moves(constraint)
            for holder in holders
            for constraint in holder.constraints
        ):
            return True
        return bool(armature_of(obj)) and self.may_move(armature_of(obj))

    def changes_shape(self, obj: Any) -> bool:
        """Whether other things than bones and the values of shape keys may reshape it."""
        if obj not in self._reshaped:
            self._reshaped[obj] = obj.type in GEOMETRY and (
                _has_keyed_shape(obj) or (bool(obj.modifiers) and self._is_modified_in_time(obj))
            )
        return self._reshaped[obj]

    def _is_modified_in_time(self, obj: Any) -> bool:
        if reshapes_with_time(obj):
            return True
        skinning = armature_modifier(obj)
        # On a rig, a driver on a modifier is mostly a setting that never changes, and what a
        # modifier reads moves along. Playing the scene finds the exceptions.
        drivers = list(obj.animation_data.drivers) if skinning and obj.animation_data else []
        keyed = (curve for curve in curves.changing(obj) if curve not in drivers)
        if any(curve.data_path.startswith("modifiers[") for curve in keyed):
            return True
        modifiers = [modifier for modifier in active_modifiers(obj) if modifier != skinning]
        read = self.dependencies.of_modifiers(obj, modifiers)
        objects = [block for block in read if isinstance(block, bpy.types.Object)]
        if skinning:
            return any(map(reshapes_with_time, read))
        is_placed = objects or any(
            getattr(modifier, "texture_coords", "") == "GLOBAL" for modifier in modifiers
        )
        if is_placed:
            read += [obj, *self.dependencies.behind([obj.parent] if obj.parent else [])]
        shaping = (
            block
            for block in read
            if not isinstance(block, bpy.types.Material | bpy.types.ShaderNodeTree)
        )
        return any(reads_the_clock(block) or curves.changing(block) for block in shaping)

    def _constraint_moves(self, constraint: Any) -> bool:
        targets = [
            getattr(constraint, name, None) for name in ("target", "pole_target", "space_object")
        ]
        targets += [entry.target for entry in getattr(constraint, "targets", ())]
        # The shape of a target can move while the target itself stays.
        moving = (self.may_move(target) or target.modifiers for target in targets if target)
        return constraint.type in _SELF_MOVING_CONSTRAINTS or any(moving)


def _has_keyed_shape(obj: Any) -> bool:
    keys = getattr(obj.data, "shape_keys", None)
    are_morphs = obj.type == "MESH" and keys and keys.use_relative
    for path in (curve.data_path for curve in curves.changing(keys)):
        if not (path.startswith('["') or (are_morphs and path.endswith(".value"))):
            return True
    return any(not curve.data_path.startswith(_NO_SHAPE) for curve in curves.changing(obj.data))


def armature_modifier(obj: Any) -> Any:
    """The first Armature modifier that does something."""
    modifiers = (
        modifier
        for modifier in obj.modifiers
        if modifier.type == "ARMATURE" and modifier.show_viewport
    )
    return next(
        (
            one
            for one in modifiers
            if one.object and (one.use_vertex_groups or one.use_bone_envelopes)
        ),
        None,
    )


def armature_of(obj: Any) -> Any:
    """The armature that deforms an object, if any. Old files deform through the parent, with no
    modifier.
    """
    if modifier := armature_modifier(obj):
        return modifier.object
    is_deforming = obj.parent_type == "ARMATURE" and obj.type == "MESH" and obj.parent
    return obj.parent if is_deforming and obj.parent.type == "ARMATURE" else None


def instanced_by(obj: Any) -> list[Any]:
    collection = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    return list(collection.all_objects) if collection else []


def root_of(obj: Any) -> Any:
    while obj.parent:
        obj = obj.parent
    return obj


def tree_of(obj: Any) -> Any:
    """The root that an object is exported under. A skin goes with its armature."""
    root = root_of(obj)
    return root_of(armature_of(root) or root)


def has_own_clip(root: Any, source: str) -> bool:
    """Whether a tree is an animation of its own, with clips from this source."""
    return bool(source == "OBJECTS" or root.keyferry_tree.own_clip)


def objects_in(scene: Any, request: Request, movers: Movers) -> list[Any]:
    """The objects to export, in the order of their names."""
    available = _available(scene)
    children = defaultdict(list)
    for obj in available:
        children[obj.parent].append(obj)

    if request.scope == "SCENE":
        chosen = set(available)
    elif request.scope == "COLLECTION":
        inside = _collection(scene, request.collection).all_objects
        chosen = {obj for obj in inside if not is_scenery(obj)}
    elif request.scope == "SELECTION":
        names = set(request.selection)
        picked = [obj for obj in available if obj.name in names]
        # Half of a separate animation would replace the whole of it in the game.
        whole = [root for root in map(root_of, picked) if has_own_clip(root, request.clips)]
        chosen = set(_with_descendants(picked + whole, children))
    else:
        moving = [
            obj
            for obj in available
            if obj.keyferry_tree.own_clip or (_shows(obj) and movers.may_move(obj))
        ]
        moving += games.of(request.target).changing_effects(available, movers)
        chosen = set(_with_descendants({root_of(obj) for obj in moving}, children))

    chosen.update(filter(None, [armature_of(obj) for obj in chosen]))
    objects = [obj for obj in chosen if _shows(obj) or chosen.intersection(children[obj])]
    if request.clips == "OBJECTS":
        # An empty that only steers another object would be an animation with nothing to see.
        seen = {tree_of(obj) for obj in objects if _is_seen(obj)}
        objects = [obj for obj in objects if tree_of(obj) in seen]
    if not objects:
        raise NothingToExport(_NOTHING[request.scope])
    objects += games.of(request.target).companions(scene, request, objects)
    return sorted(set(objects), key=lambda obj: obj.name_full)


def still_meshes(scene: Any, exported: list[Any]) -> list[Any]:
    """The visible meshes that an export leaves out."""
    taken = set(exported)
    return [
        obj
        for obj in _available(scene)
        if obj.type == "MESH" and not obj.hide_render and obj not in taken
    ]


def _shows(obj: Any) -> bool:
    """Cameras, lights and bare paths are the artist's tools, not part of the model."""
    if obj.type == "CURVE":
        shape = obj.data
        is_filled = shape.dimensions == "2D" and shape.fill_mode != "NONE"
        return bool(
            is_filled or shape.bevel_depth or shape.bevel_object or shape.extrude or obj.modifiers
        )
    return obj.type not in ("CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER", "LATTICE")


def _is_seen(obj: Any) -> bool:
    if obj.keyferry_tree.own_clip or instanced_by(obj):
        return True
    return (obj.type in GEOMETRY and _shows(obj)) or any(
        game.has_effects(obj) for game in games.every()
    )


def _available(scene: Any) -> list[Any]:
    """The scene's objects, without the preview, the backdrop and the originals that are put away
    for instancing.
    """
    instanced = {
        source for obj in scene.objects if obj.instance_collection for source in instanced_by(obj)
    }
    left_out = instanced - {obj for layer in scene.view_layers for obj in layer.objects}
    return [obj for obj in own_objects(scene) if obj not in left_out]


def _collection(scene: Any, name: str) -> Any:
    collection = (
        scene.collection if name == scene.collection.name else bpy.data.collections.get(name)
    )
    if collection is None:
        raise Refusal(
            f'There is no collection called "{name}"' if name else "Choose the collection to export"
        )
    return collection


def _with_descendants(objects: Iterable[Any], children: dict[Any, list[Any]]) -> Iterator[Any]:
    pending = list(objects)
    while pending:
        yield (obj := pending.pop())
        pending += children[obj]
