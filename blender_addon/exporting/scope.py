"""Which objects an export takes, and which of them can move."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from .. import curves, games
from ..problems import Refusal
from ..records import own_objects, previewed
from ..settings import Request

_SELF_MOVING_CONSTRAINTS = {
    "FOLLOW_PATH",
    "TRANSFORM_CACHE",
    "ACTION",
    "FOLLOW_TRACK",
    "OBJECT_SOLVER",
}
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
        self._known: dict[Any, bool] = {}

    def may_move(self, obj: Any) -> bool:
        """Whether its place, pose, shape keys or visibility can change."""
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

    def _moves_by_itself(self, obj: Any) -> bool:
        if any(curves.all_curves(block) for block in curves.animated_blocks(obj)):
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
        followed = [armature_of(obj), *instanced_by(obj)]
        return any(self.may_move(other) for other in followed if other)

    def _constraint_moves(self, constraint: Any) -> bool:
        targets = [
            getattr(constraint, name, None) for name in ("target", "pole_target", "space_object")
        ]
        targets += [entry.target for entry in getattr(constraint, "targets", ())]
        # The shape of a target can move while the target itself stays.
        moving = (self.may_move(target) or target.modifiers for target in targets if target)
        return constraint.type in _SELF_MOVING_CONSTRAINTS or any(moving)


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


def objects_in(scene: Any, request: Request, movers: Movers) -> list[Any]:
    """The objects to export, in the order of their names."""
    available = _available(scene)
    children = defaultdict(list)
    for obj in available:
        children[obj.parent].append(obj)

    if request.scope == "SCENE":
        chosen = set(available)
    elif request.scope == "COLLECTION":
        chosen = set(_collection(scene, request.collection).all_objects) - previewed(scene)
    elif request.scope == "SELECTION":
        names = set(request.selection)
        picked = [obj for obj in available if obj.name in names]
        # Half of a separate animation would replace the whole of it in the game.
        whole = [root for root in map(root_of, picked) if root.keyferry_tree.own_clip]
        chosen = set(_with_descendants(picked + whole, children))
    else:
        moving = (
            obj
            for obj in available
            if obj.keyferry_tree.own_clip or (_shows(obj) and movers.may_move(obj))
        )
        chosen = set(_with_descendants({root_of(obj) for obj in moving}, children))

    chosen.update(filter(None, [armature_of(obj) for obj in chosen]))
    objects = [obj for obj in chosen if _shows(obj) or chosen.intersection(children[obj])]
    if not objects:
        raise Refusal(_NOTHING[request.scope])
    objects += games.of(request.target).companions(scene, objects)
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


def _available(scene: Any) -> list[Any]:
    """The scene's objects, without the preview and the originals that are put away for
    instancing.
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
